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
    this.portions = new Sums(profile, profile.ones, marks);
    this.ledger = new Ledger(profile);
    const { frameOf, functionOf, endOf, firstPortionOf } = profile;
    // This is `ledger.add` for each node, written out since it is most of the time that a
    // selection takes.
    const { own, total, countedUntil } = this.ledger;
    const [sums, counts] = [weights.running, this.portions.running];
    for (let node = 1; node < frameOf.length; ) {
      const first = firstPortionOf[node];
      const end = firstPortionOf[endOf[node]];
      if (counts[end] === counts[first]) {
        node = endOf[node];
        continue;
      }
      const id = functionOf[frameOf[node]];
      if (id !== NO_FUNCTION) {
        own[id] += sums[firstPortionOf[node + 1]] - sums[first];
        if (node >= countedUntil[id]) {
          countedUntil[id] = endOf[node];
          total[id] += sums[end] - sums[first];
        }
      }
      node++;
    }
  }

  /**
   * The callers and the callees of a function. The total of each is that of the call.
   * @param {number} id
   */
  calls(id) {
    const { frameOf, functionOf, callerOf, endOf } = this.profile;
    const [callers, callees] = [new Ledger(this.profile), new Ledger(this.profile)];
    const called = [];
    for (let node = 1; node < frameOf.length; node++) {
      if (functionOf[frameOf[node]] !== id || this.portions.total(node) === 0) continue;
      const caller = functionOf[frameOf[callerOf[node]]];
      if (caller !== NO_FUNCTION) callers.add(caller, node, this.weights);
      for (let callee = node + 1; callee < endOf[node]; callee = endOf[callee]) called.push(callee);
    }
    for (const node of Int32Array.from(called).sort()) {
      if (this.portions.total(node) > 0) callees.add(functionOf[frameOf[node]], node, this.weights);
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
