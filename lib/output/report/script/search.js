// Finding frames by name.

import { exactName, searchPattern } from "./names.js";
import { NO_FUNCTION, ROOT } from "./profile.js";

/** @import { Branch } from "./branches.js" */
/** @import { Profile, Sums } from "./profile.js" */

export class Matches {
  /**
   * Throws a SyntaxError for a bad regular expression.
   * @param {Branch} root
   * @param {string} query
   * @param {{isRegex: boolean}} syntax
   */
  constructor(root, query, { isRegex }) {
    const { profile } = root.widths;
    const pattern = searchPattern(query, { isRegex });
    const test = !isRegex && exactName(query) !== undefined ? isThatFunction : isMatch;
    this.frames = profile.frames.map((_, frame) => test(profile, frame, pattern));
    /** Marks the portions that have a match anywhere in their stack. */
    this.marks = profile.portionsUnder((frame) => this.frames[frame]);
    /** @type {Sums} */
    this.widths = root.widths.only(this.marks);
    /** The matches that have been stepped to. @type {Branch[]} */
    this.found = [];
    /** The branches still to be looked in, with the most matched width last. */
    this.waiting = [{ branch: root, matched: this.widths.whole }];
    /** How many there are to step to. */
    this.count = root.isInverted ? countFromLeaves(this.widths, this.frames) : countFromRoot(this.widths, this.frames);
    /** How many different names match. */
    this.names = countNames(this.widths, this.frames);
  }

  /**
   * The index at which {@link Matches.at} gives `branch`, or -1.
   * @param {Branch} branch
   */
  indexOf(branch) {
    for (let index = 0; (this.at(index)?.width ?? 0) >= branch.width * (1 - 1e-9); index++) {
      if (this.at(index) === branch) return index;
    }
    return -1;
  }

  /**
   * The match that is `index` places after the widest. Those inside another one are passed over.
   * @param {number} index
   * @returns {Branch | undefined}
   */
  at(index) {
    while (this.found.length <= index) {
      const next = this.waiting.pop();
      if (!next) break;
      if (this.frames[next.branch.frame]) this.found.push(next.branch);
      else next.branch.children().forEach((child) => this.wait(child));
    }
    return this.found[index];
  }

  /** @param {Branch} branch */
  wait(branch) {
    const matched = branch.sum(this.widths);
    if (matched <= 0) return;
    let [low, high] = [0, this.waiting.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.waiting[middle].matched <= matched) low = middle + 1;
      else high = middle;
    }
    this.waiting.splice(low, 0, { branch, matched });
  }
}

/**
 * @param {Sums} widths
 * @param {boolean[]} isMatched by frame
 */
function countFromRoot(widths, isMatched) {
  const { frameOf, endOf } = widths.profile;
  let count = 0;
  for (let node = 1; node < frameOf.length; node = isMatched[frameOf[node]] ? endOf[node] : node + 1) {
    if (isMatched[frameOf[node]] && widths.total(node) > 0) count++;
  }
  return count;
}

/**
 * Leaves first, there is a match for each different way from a leaf to the nearest matching frame.
 * @param {Sums} widths
 * @param {boolean[]} isMatched by frame
 */
function countFromLeaves(widths, isMatched) {
  const { frameOf, callerOf, frames } = widths.profile;
  /** Numbers the ways from 1, each by the way to its caller and its frame. @type {Map<number, number>} */
  const ways = new Map();
  const [wayTo, fromLeaves] = [new Int32Array(frameOf.length), new Set()];
  for (let node = 1; node < frameOf.length; node++) {
    const before = isMatched[frameOf[node]] ? 0 : wayTo[callerOf[node]];
    if (before === 0 && !isMatched[frameOf[node]]) continue;
    const key = before * frames.length + frameOf[node];
    wayTo[node] = ways.get(key) ?? ways.size + 1;
    ways.set(key, wayTo[node]);
    if (widths.own(node) > 0) fromLeaves.add(wayTo[node]);
  }
  return fromLeaves.size;
}

/**
 * @param {Sums} widths
 * @param {boolean[]} isMatched by frame
 */
function countNames(widths, isMatched) {
  const { frameOf } = widths.profile;
  const isDrawn = new Uint8Array(isMatched.length);
  for (let node = 1; node < frameOf.length; node++) {
    if (isMatched[frameOf[node]] && widths.total(node) > 0) isDrawn[frameOf[node]] = 1;
  }
  return isDrawn.reduce((a, b) => a + b, 0);
}

/**
 * @param {Profile} profile
 * @param {number} frame
 * @param {RegExp} pattern
 */
function isThatFunction({ functionOf, names }, frame, pattern) {
  return functionOf[frame] !== NO_FUNCTION && pattern.test(names[frame]);
}

/**
 * @param {Profile} profile
 * @param {number} frame
 * @param {RegExp} pattern
 */
function isMatch(profile, frame, pattern) {
  const { name, kind, file } = profile.frames[frame];
  // A search for "run" must not count what was pruned, so that takes its whole name.
  if (kind === "pruned") return pattern.source === String.raw`\[pruned\]`;
  if (frame === ROOT) return false;
  return pattern.test(name) || (file !== undefined && pattern.test(profile.label(frame)));
}
