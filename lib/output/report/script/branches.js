// The frames of a flame graph, either way up. They are made only when they are looked at.

import { ROOT } from "./profile.js";

/** @import { Sums } from "./profile.js" */

export class Branch {
  /**
   * The root of a graph.
   * @param {Sums} widths
   * @param {{isInverted: boolean}} direction
   */
  static root(widths, { isInverted }) {
    if (!isInverted) return new Branch(widths, undefined, ROOT, [ROOT], undefined);
    const leaves = [];
    for (let node = 1; node < widths.profile.frameOf.length; node++) {
      if (widths.own(node) > 0) leaves.push(node);
    }
    return new Branch(widths, undefined, ROOT, leaves, leaves);
  }

  /**
   * @param {Sums} widths
   * @param {Branch | undefined} parent
   * @param {number} frame
   * @param {number[]} nodes its one node; or, leaves first, those in which its samples end
   * @param {number[] | undefined} next leaves first: for each of those, the node to be drawn next
   */
  constructor(widths, parent, frame, nodes, next) {
    this.widths = widths;
    this.parent = parent;
    this.frame = frame;
    this.nodes = nodes;
    this.next = next;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.width = this.sum(widths);
    /** @type {Branch[] | undefined} */
    this.madeChildren = undefined;
  }

  get isInverted() {
    return this.next !== undefined;
  }

  /**
   * The sum over all its samples.
   * @param {Pick<Sums, "own" | "total">} sums
   */
  sum(sums) {
    return this.isInverted ? this.own(sums) : sums.total(this.nodes[0]);
  }

  /**
   * The sum over the samples that end in it; or, leaves first, in the leaf that it leads to.
   * @param {Pick<Sums, "own" | "total">} sums
   */
  own(sums) {
    let sum = 0;
    for (const node of this.nodes) sum += sums.own(node);
    return sum;
  }

  /**
   * Widest first.
   * @returns {Branch[]}
   */
  children() {
    this.madeChildren ??= (this.next ? this.callers(this.next) : this.callees()).sort(
      (a, b) => b.width - a.width || a.frame - b.frame,
    );
    return this.madeChildren;
  }

  /** @returns {Branch[]} */
  callees() {
    const { frameOf, endOf } = this.widths.profile;
    const callees = [];
    for (let node = this.nodes[0] + 1; node < endOf[this.nodes[0]]; node = endOf[node]) {
      if (this.widths.total(node) <= 0) continue;
      callees.push(new Branch(this.widths, this, frameOf[node], [node], undefined));
    }
    return callees;
  }

  /**
   * @param {number[]} next
   * @returns {Branch[]}
   */
  callers(next) {
    const { frameOf, callerOf } = this.widths.profile;
    /** @type {Map<number, {leaves: number[], next: number[]}>} */
    const groups = new Map();
    next.forEach((node, index) => {
      if (node === ROOT) return;
      let group = groups.get(frameOf[node]);
      if (!group) groups.set(frameOf[node], (group = { leaves: [], next: [] }));
      group.leaves.push(this.nodes[index]);
      group.next.push(callerOf[node]);
    });
    return [...groups].map(
      ([frame, group]) => new Branch(this.widths, this, frame, group.leaves, group.next),
    );
  }

  /** The branches from the root to this one. */
  lineage() {
    const lineage = [];
    for (let branch = /** @type {Branch | undefined} */ (this); branch; branch = branch.parent) {
      lineage.push(branch);
    }
    return lineage.reverse();
  }

  /** Its name in the address. */
  path() {
    return this.lineage().slice(1).map(({ frame }) => this.widths.profile.linkName(frame)).join(".");
  }

  /**
   * The branch at the end of `path`, or the last one on the way that is there.
   * @param {string} path
   */
  follow(path) {
    /** @type {Branch} */
    let branch = this;
    for (const step of path ? path.split(".") : []) {
      const child = branch.children().find(({ frame }) => this.widths.profile.linkName(frame) === step);
      if (!child) break;
      branch = child;
    }
    return branch;
  }
}
