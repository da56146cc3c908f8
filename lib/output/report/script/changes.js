// The changes since the baselines in some threads and categories, as a flame graph and as rows.
//
// Which changes are real is settled in compare/, for whole runs. Nothing here judges noise.

import { percent, showAmount } from "./format.js";
import { Sums } from "./profile.js";
import { PLAIN_FILL, blend } from "./subjects.js";

/** @import { Branch } from "./branches.js" */
/** @import { Comparison, Profile } from "./profile.js" */
/** @import { SheetRow } from "./sheets.js" */
/** @import { Paint } from "./subjects.js" */
/** @typedef {{before: number, now: number}} Sides */

const [GREW, SHRANK] = ["#f4706b", "#5fa3f0"];
/** A part of a function shares in its change if it moved the same way, by this part as much. */
const LEAST_PART = 0.2;
/** While the noise is not known, a change of this share of the total gets a pale colour. */
const LEAST_DOUBTFUL = 0.005;
const PALE = 0.18;

/**
 * What the frames of a row's function are called. The row may name its file too.
 * @param {Profile} profile
 * @param {string} name
 */
export function frameName(profile, name) {
  return profile.functions.has(name) ? name : name.replace(/ \((?:(?! \().)*\)$/, "");
}

export class ChangeSubject {
  /**
   * @param {Profile} profile its two events are the new run and the mean of the baselines
   * @param {Comparison} comparison
   * @param {Uint8Array} marks the portions that are selected
   */
  constructor(profile, { changes, knowsNoise }, marks) {
    const { weightOf, eventOf, firstPortionOf, frameOf, events } = profile;
    this.profile = profile;
    this.marks = marks;
    this.knowsNoise = knowsNoise;
    this.isPruned = profile.prunedFrame >= 0;
    this.hint = "Width is the larger of the costs before and now, so code that has gone is there too.";
    const side = (/** @type {number} */ event) =>
      new Sums(profile, weightOf, marks.map((mark, portion) => mark & Number(eventOf[portion] === event)));
    /** Whole numbers, which are divided only after they have been added up. */
    this.sums = { now: side(0), before: side(1) };
    this.divisors = { now: events[0].divisor ?? 1, before: events[1].divisor ?? 1 };
    this.whole = this.sides((sums) => sums.whole);
    const widths = new Float64Array(weightOf.length);
    for (let node = 0; node < frameOf.length; node++) {
      if (firstPortionOf[node] === firstPortionOf[node + 1]) continue;
      const { before, now } = this.sides((sums) => sums.own(node));
      widths[firstPortionOf[node]] = Math.max(before, now, 0);
    }
    this.widths = new Sums(profile, widths);
    /** The changes that stand out, by the name of their frames. @type {Map<string, number[]>} */
    this.shifts = new Map();
    for (const row of changes.rows) {
      if (!row.shift) continue;
      const name = frameName(profile, row.name);
      this.shifts.set(name, [...(this.shifts.get(name) ?? []), row.shift]);
    }
  }

  /** @param {(sums: Sums) => number} pick */
  sides(pick) {
    const before = pick(this.sums.before) / this.divisors.before;
    const now = pick(this.sums.now) / this.divisors.now;
    // A baseline that was scaled has been rounded too.
    const isSame = Math.abs(now - before) < 1e-9 * Math.abs(now) + 0.5 / this.divisors.before;
    return { before: isSame ? now : before, now };
  }

  /**
   * Whether this change in a part of a function belongs to one that stands out.
   * @param {number} frame
   * @param {Sides} sides
   */
  isReal(frame, { before, now }) {
    const shift = (now - before) / Math.max(Math.abs(before), Math.abs(now));
    return this.shifts.get(this.profile.frames[frame].name)?.some((whole) => shift / whole >= LEAST_PART) ?? false;
  }

  legend() {
    const doubtful = [
      { colour: blend(PLAIN_FILL, GREW, PALE), name: "grew, perhaps by chance" },
      { colour: blend(PLAIN_FILL, SHRANK, PALE), name: "shrank, perhaps by chance" },
    ];
    return [
      { colour: GREW, name: "own cost grew" },
      { colour: SHRANK, name: "own cost shrank" },
      ...(this.knowsNoise ? [] : doubtful),
      { colour: PLAIN_FILL, name: "no change that stands out (struck out: gone)" },
    ];
  }

  /**
   * @param {Branch} branch
   * @returns {Paint}
   */
  paint(branch) {
    const own = this.sides((sums) => branch.own(sums));
    const size = Math.abs(own.now - own.before);
    const isDoubtful = !this.knowsNoise && size > 0 && size >= LEAST_DOUBTFUL * this.whole.now;
    // Leaves first, all the frames of a path have the cost of its leaf.
    const { frame } = branch.isInverted ? (branch.lineage()[1] ?? branch) : branch;
    let strength = isDoubtful && branch.parent ? PALE : 0;
    if (this.isReal(frame, own)) strength = 0.5 + 0.5 * Math.min(1, size / branch.width);
    const fill = blend(PLAIN_FILL, own.now > own.before ? GREW : SHRANK, strength);
    return { fill, isGone: branch.sum(this.sums.now) === 0 };
  }

  /**
   * Before, now, the change, and that as a percentage.
   * @param {Sides} sides
   */
  cells({ before, now }) {
    const show = (/** @type {number} */ amount) => showAmount(amount, this.profile.events[0].unit);
    const sign = now > before ? "+" : "";
    const growth = before === 0 ? "new" : now === 0 ? "gone" : sign + percent((now - before) / Math.abs(before));
    return [show(before), show(now), sign + show(now - before), growth];
  }

  /** @param {(sums: Sums) => number} pick */
  change(pick) {
    const sides = this.sides(pick);
    const [before, now, change, growth] = this.cells(sides);
    return sides.before === sides.now ? `${now}, unchanged` : `${before} to ${now} (${change}, ${growth})`;
  }

  /**
   * The functions whose own cost changed, in the order of the table for whole runs.
   * @returns {SheetRow[]}
   */
  rows() {
    const { frames, frameOf } = this.profile;
    const [before, now] = [this.sums.before, this.sums.now].map((sums) => {
      const own = new Float64Array(frames.length);
      for (let node = 1; node < frameOf.length; node++) own[frameOf[node]] += sums.own(node);
      return own;
    });
    const rows = this.profile.functionsByName.map((frame) => {
      const sides = this.sides((sums) => (sums === this.sums.now ? now : before)[frame]);
      const rise = sides.now - sides.before;
      const look = this.isReal(frame, sides) ? (rise > 0 ? "grew" : "shrank") : "";
      const isLargeRise = rise > Math.max(0.01 * this.whole.before, 0.1 * sides.before);
      const place = { grew: 0, shrank: 2, "": isLargeRise ? 1 : 3 }[look];
      return { name: frames[frame].name, look, sides, place, size: Math.abs(rise) };
    });
    const changed = rows.filter((row) => row.size > 0).sort((a, b) => a.place - b.place || b.size - a.size);
    return changed.map(({ name, look, sides }) => ({ name, look, cells: this.cells(sides) }));
  }

  /** @param {Branch} branch */
  describe(branch) {
    const own = this.change((sums) => branch.own(sums));
    if (branch.isInverted) return `${own} by this path${this.isPruned ? ", without pruned frames" : ""}`;
    return `self ${own} · total ${this.size(branch)}`;
  }

  /** @param {Branch} branch */
  size(branch) {
    return this.change((sums) => branch.sum(sums));
  }

  /** @param {Uint8Array} marks */
  hasAny(marks) {
    return marks.some((mark, portion) => mark && this.marks[portion]);
  }

  /**
   * @param {Uint8Array} marks
   * @param {Branch} zoom
   */
  measure(marks, zoom) {
    const all = this.marks === this.profile.allPortions ? "whole" : "selection";
    const parts = [`${this.change((sums) => sums.only(marks).whole)} in the ${all}`];
    if (zoom.parent) parts.push(`${this.change((sums) => zoom.sum(sums.only(marks)))} in the zoom`);
    return (this.isPruned ? "without pruned frames, " : "") + parts.join("; ");
  }
}
