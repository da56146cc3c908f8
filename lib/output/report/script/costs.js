// The costs of functions and of the calls between them, as pscat-top and pscat-calls count them.
//
// A sample counts once for a function or a call however often that recurs. So a node adds its
// total only if it lies past the end of the last branch that did.

import { CATEGORIES, NO_FUNCTION, ROOT, Sums, sumsBy } from "./profile.js";

/** @import { Profile } from "./profile.js" */
/** @import { SampleSelection } from "./selection.js" */
/** @typedef {{id: number, name: string, own: number, total: number}} CostRow */

/** The id of the row for the samples whose stacks start with the function. */
export const NO_CALLER = -1;

class Ledger {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.own = new Float64Array(profile.frames.length);
    this.total = new Float64Array(profile.frames.length);
    /** Not zero for a function that was added to. */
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
   * @param {Float64Array} costs what they are ranked by
   */
  rows(costs) {
    /** @type {CostRow[][]} */
    const [positive, zero, negative] = [[], [], []];
    for (const id of this.profile.functionsByName) {
      if (this.countedUntil[id] === 0) continue;
      const row = { id, name: this.profile.names[id], own: this.own[id], total: this.total[id] };
      (costs[id] > 0 ? positive : costs[id] < 0 ? negative : zero).push(row);
    }
    // Most have no cost of their own, and are in order already.
    const byCost = (/** @type {CostRow} */ a, /** @type {CostRow} */ b) => costs[b.id] - costs[a.id];
    return positive.sort(byCost).concat(zero, negative.sort(byCost));
  }
}

/**
 * This is `ledger.add` for each node that has selected portions. It is most of the time that a
 * selection takes, so it is written out, for only the nodes that can add anything.
 * @param {Ledger} ledger
 * @param {Int32Array} spans see {@link Profile.spans}
 * @param {Float64Array} sums the running sums of the weights
 * @param {Float64Array} counts those of the portions
 */
function addAllNodes({ own, total, countedUntil }, spans, sums, counts) {
  for (let at = 0; at < spans.length; at += 4) {
    const id = spans[at];
    const first = spans[at + 1];
    const end = spans[at + 3];
    own[id] += sums[spans[at + 2]] - sums[first];
    total[id] += sums[end] - sums[first];
    countedUntil[id] |= Number(counts[end] > counts[first]);
  }
}

/**
 * @param {Profile} profile
 * @param {number} id
 */
function nodesOfFunction({ frameOf, functionOf }, id) {
  const nodes = [];
  for (let node = 1; node < frameOf.length; node++) {
    if (functionOf[frameOf[node]] === id) nodes.push(node);
  }
  return nodes;
}

/**
 * For each function, the waits that are charged to it, and those together with its own running.
 * There is nothing if no wait is selected.
 * @param {Profile} profile
 * @param {Uint8Array} marks
 */
function chargeWaits({ frames, frameOf, functionOf, firstPortionOf, waiterOf, weightOf }, marks) {
  if (!waiterOf.some((frame, portion) => frame !== ROOT && marks[portion])) return undefined;
  const [waiting, both] = [new Float64Array(frames.length), new Float64Array(frames.length)];
  for (let node = 1; node < frameOf.length; node++) {
    for (let portion = firstPortionOf[node]; portion < firstPortionOf[node + 1]; portion++) {
      const [weight, isWait] = [marks[portion] * weightOf[portion], waiterOf[portion] !== ROOT];
      const id = functionOf[isWait ? waiterOf[portion] : frameOf[node]];
      both[id] += weight;
      if (isWait) waiting[id] += weight;
    }
  }
  return { waiting, both };
}

export class FunctionCosts {
  /** @param {SampleSelection} selection */
  constructor({ profile, marks, weights }) {
    this.profile = profile;
    this.weights = weights;
    this.portions = new Sums(profile, profile.ones, marks);
    this.ledger = new Ledger(profile);
    addAllNodes(this.ledger, profile.spans, weights.running, this.portions.running);
    this.waits = profile.hasWaits ? chargeWaits(profile, marks) : undefined;
  }

  /**
   * The callers and the callees of a function. The total of each is that of the call.
   * @param {number} id
   */
  calls(id) {
    const { frameOf, functionOf, callerOf, endOf } = this.profile;
    const [callers, callees] = [new Ledger(this.profile), new Ledger(this.profile)];
    const called = [];
    const uncalled = { id: NO_CALLER, name: "[no caller]", own: 0, total: 0 };
    for (const node of nodesOfFunction(this.profile, id)) {
      if (this.portions.total(node) === 0) continue;
      const caller = functionOf[frameOf[callerOf[node]]];
      if (caller === NO_FUNCTION) uncalled.total += this.weights.total(node);
      else callers.add(caller, node, this.weights);
      for (let callee = node + 1; callee < endOf[node]; callee = endOf[callee]) called.push(callee);
    }
    for (const node of Int32Array.from(called).sort()) {
      if (this.portions.total(node) > 0) callees.add(functionOf[frameOf[node]], node, this.weights);
    }
    const callerRows = callers.rows(callers.total).concat(uncalled.total === 0 ? [] : [uncalled]);
    return { callers: callerRows.sort((a, b) => b.total - a.total), callees: callees.rows(callees.total) };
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
  const count = key === "thread" ? profile.frames.length : CATEGORIES;
  const [totals, portions] = [profile.weightOf, profile.ones].map((values) => sumsBy(column, count, values, marks));
  const chosen = key === "thread" ? selection.threads : selection.categories;
  // What is chosen needs its row even if it is empty, so that it can be let go of.
  const ids = key === "thread" ? profile.threads : selection.allCategories();
  const rows = ids.filter((id) => portions[id] > 0 || chosen.has(id)).map((id) => {
    const name = key === "thread" ? profile.threadName(id) : profile.categories[id].name;
    return { id, name, own: 0, total: totals[id] };
  });
  return rows.sort((a, b) => b.total - a.total || (a.name < b.name ? -1 : 1));
}
