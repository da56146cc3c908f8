// The costs of functions and of the calls between them, as pscat-top and pscat-calls count them.
//
// A sample counts once for a function or a call however often that recurs. So a node adds its
// total only if it lies past the end of the last branch that did.

import { NO_FUNCTION, Sums } from "./profile.js";

/** @import { Profile } from "./profile.js" */
/** @import { SampleSelection } from "./selection.js" */
/** @typedef {{id: number, name: string, own: number, total: number}} CostRow */

class Ledger {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.own = new Float64Array(profile.frames.length);
    this.total = new Float64Array(profile.frames.length);
    this.countedUntil = new Int32Array(profile.frames.length);
  }

  /**
   * Adds `node` to the account of a function. Nodes must come in order.
   * @param {number} id
   * @param {number} node
   * @param {Sums} weights
   */
  add(id, node, weights) {
    this.own[id] += weights.own(node);
    if (node < this.countedUntil[id]) return;
    this.countedUntil[id] = this.profile.endOf[node];
    this.total[id] += weights.total(node);
  }

  /**
   * The functions that were added to, heaviest first.
   * @param {"own" | "total"} order
   */
  rows(order) {
    /** @type {CostRow[]} */
    const rows = [];
    this.profile.frames.forEach(({ name }, id) => {
      if (this.countedUntil[id]) rows.push({ id, name, own: this.own[id], total: this.total[id] });
    });
    return rows.sort((a, b) => b[order] - a[order] || (a.name < b.name ? -1 : 1));
  }
}

export class FunctionCosts {
  /** @param {SampleSelection} selection */
  constructor({ profile, marks, weights }) {
    this.profile = profile;
    this.weights = weights;
    this.portions = new Sums(profile, marks);
    this.ledger = new Ledger(profile);
    const { frameOf, functionOf } = profile;
    for (let node = this.nextNode(1); node < frameOf.length; node = this.nextNode(node + 1)) {
      const id = functionOf[frameOf[node]];
      if (id !== NO_FUNCTION) this.ledger.add(id, node, weights);
    }
  }

  /**
   * The first node from `node` on that a selected sample went through.
   * @param {number} node
   */
  nextNode(node) {
    const { endOf } = this.profile;
    while (node < endOf.length && this.portions.total(node) === 0) node = endOf[node];
    return node;
  }

  /**
   * The callers and the callees of a function. The total of each is that of the call.
   * @param {number} id
   */
  calls(id) {
    const { frameOf, functionOf, callerOf } = this.profile;
    const [callers, callees] = [new Ledger(this.profile), new Ledger(this.profile)];
    for (let node = this.nextNode(1); node < frameOf.length; node = this.nextNode(node + 1)) {
      const callee = functionOf[frameOf[node]];
      const caller = functionOf[frameOf[callerOf[node]]];
      if (callee === id && caller !== NO_FUNCTION) callers.add(caller, node, this.weights);
      if (caller === id) callees.add(callee, node, this.weights);
    }
    return { callers: callers.rows("total"), callees: callees.rows("total") };
  }
}

/**
 * The weight of each thread or category, heaviest first.
 * @param {SampleSelection} selection
 * @param {"thread" | "category"} key
 */
export function sharesBy(selection, key) {
  const { profile } = selection;
  const column = key === "thread" ? profile.threadOf : profile.categoryOf;
  const marks = selection.marksWithout(key);
  /** @type {Map<number, CostRow>} */
  const rows = new Map();
  const rowOf = (/** @type {number} */ id) => {
    const name = key === "thread" ? profile.threadName(id) : profile.categories[id].name;
    const row = { id, name, own: 0, total: 0 };
    rows.set(id, row);
    return row;
  };
  // What is chosen needs its row even if it is empty, so that it can be let go of.
  (key === "thread" ? selection.threads : selection.categories).forEach(rowOf);
  for (let portion = 0; portion < marks.length; portion++) {
    if (!marks[portion]) continue;
    (rows.get(column[portion]) ?? rowOf(column[portion])).total += profile.weightOf[portion];
  }
  return [...rows.values()].sort((a, b) => b.total - a.total || (a.name < b.name ? -1 : 1));
}
