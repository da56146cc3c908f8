// Finding frames by name.

import { ROOT } from "./profile.js";

/** @import { Branch } from "./branches.js" */
/** @import { Profile, Sums } from "./profile.js" */

/**
 * A query without capitals ignores case. Throws a SyntaxError for a bad regular expression.
 * @param {string} query
 * @param {{isRegex: boolean}} syntax
 */
export function searchPattern(query, { isRegex }) {
  // The tables cut a very long name in the middle, and it must still be found when pasted.
  const plain = () => query.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace("…", ".*");
  return new RegExp(isRegex ? query : plain(), query === query.toLowerCase() ? "i" : "");
}

export class Matches {
  /**
   * @param {Branch} root
   * @param {RegExp} pattern
   */
  constructor(root, pattern) {
    const { profile } = root.widths;
    this.frames = profile.frames.map((_, frame) => isMatch(profile, frame, pattern));
    /** Marks the portions that have a match anywhere in their stack. */
    this.marks = profile.portionsUnder((frame) => this.frames[frame]);
    /** @type {Sums} */
    this.widths = root.widths.only(this.marks);
    /** The matches that have been stepped to. @type {Branch[]} */
    this.found = [];
    /** The branches still to be looked in, with the most matched width last. */
    this.waiting = [{ branch: root, matched: this.widths.whole }];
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
