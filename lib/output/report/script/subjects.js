// What a flame graph is of: the selected samples, or the changes since the baseline. A subject says
// how wide each frame is, what colour it has, and what its figures are.

import { percent, showAmount, smallPercent } from "./format.js";
import { HueSums, huesOf } from "./hues.js";
import { ROOT, Sums } from "./profile.js";

/** @import { Branch } from "./branches.js" */
/** @import { Profile } from "./profile.js" */
/** @import { SampleSelection } from "./selection.js" */
/**
 * @typedef {object} Paint
 * @property {string} fill light enough for dark text
 * @property {{colour: string, share: number}[]} [stripes] drawn along its lower edge
 * @property {boolean} [isGone]
 *
 * @typedef {ProfileSubject | ChangeSubject} Subject
 */

const PLAIN_FILL = "#d5dae1";

/**
 * A number from 0 to 1 that depends on the name alone, to tell neighbouring frames apart.
 * @param {string} name
 */
function nameShade(name) {
  let hash = 7;
  for (let index = 0; index < Math.min(name.length, 200); index++) {
    hash = Math.imul(hash ^ name.charCodeAt(index), 0x01000193);
  }
  return (hash >>> 8) / 2 ** 24;
}

/**
 * @param {string} from a colour such as #6eaff0
 * @param {string} to
 * @param {number} part how far to go, from 0 to 1
 */
function blend(from, to, part) {
  const channel = (/** @type {number} */ at) => {
    const [a, b] = [from, to].map((colour) => parseInt(colour.slice(at, at + 2), 16));
    return Math.round(a + (b - a) * part);
  };
  return `rgb(${[1, 3, 5].map(channel).join(",")})`;
}

/**
 * The words for a figure that leaves out what was pruned.
 * @param {Profile} profile
 */
export function lowerBound(profile) {
  return profile.hasNegatives ? "without pruned frames, " : "at least ";
}

export class ProfileSubject {
  /** @param {SampleSelection} selection */
  constructor(selection) {
    const { profile, weights } = selection;
    this.selection = selection;
    this.profile = profile;
    this.isPruned = selection.pruned !== undefined;
    this.widths = profile.hasNegatives ? weights.only(this.positiveStacks()) : weights;
    this.hues = this.findHues();
    const undrawn = weights.whole - this.widths.whole;
    this.hint =
      "Width is cost." +
      (undrawn < 0 ? ` Stacks with a negative sum, ${this.show(undrawn)} in all, are not drawn.` : "");
  }

  positiveStacks() {
    const { firstPortionOf, frameOf, weightOf } = this.profile;
    const marks = new Uint8Array(weightOf.length);
    for (let node = 0; node < frameOf.length; node++) {
      if (this.selection.weights.own(node) <= 0) continue;
      marks.fill(1, firstPortionOf[node], firstPortionOf[node + 1]);
    }
    return marks;
  }

  /** The weights for each colour that has some; none if the records have no categories. */
  findHues() {
    const hues = huesOf(this.profile).map((hue) => ({ ...hue, widths: new HueSums(this.widths, hue) }));
    return hues.filter((hue) => hue.widths.whole > 0).sort((a, b) => b.widths.whole - a.widths.whole);
  }

  legend() {
    return this.hues;
  }

  /** @param {number} weight */
  show(weight) {
    return showAmount(weight, this.selection.event.unit);
  }

  /** @param {Branch} branch */
  mix(branch) {
    const parts = this.hues.map(({ colour, name, widths }) => {
      return { colour, name, share: branch.sum(widths) / branch.width };
    });
    return parts.filter((part) => part.share > 0).sort((a, b) => b.share - a.share);
  }

  /**
   * @param {Branch} branch
   * @returns {Paint}
   */
  paint(branch) {
    const { name, kind } = this.profile.frames[branch.frame];
    const shade = nameShade(name);
    if (this.hues.length === 0) {
      const isCode = branch.frame !== ROOT && !kind;
      return { fill: isCode ? blend("#f59a62", "#fad77a", shade) : PLAIN_FILL };
    }
    const mix = this.mix(branch);
    const colour = mix[0]?.share > 0.5 ? mix[0].colour : PLAIN_FILL;
    const fill = blend(colour, "#ffffff", 0.1 + 0.3 * shade);
    return { fill, stripes: mix.length > 1 ? mix : undefined };
  }

  /** @param {Branch} branch */
  describe(branch) {
    const { weights } = this.selection;
    const cost = (/** @type {number} */ weight) =>
      `${this.show(weight)} (${smallPercent(weight / this.selection.basis)})`;
    const mix = this.mix(branch).map(({ name, share }) => `${name} ${smallPercent(share)}`);
    const bound = this.isPruned && branch.parent ? lowerBound(this.profile) : "";
    const costs = branch.isInverted
      ? [`${bound}${cost(branch.sum(weights))} by this path`]
      : [`total ${cost(branch.sum(weights))}`, `self ${cost(branch.own(weights))}`];
    return [...costs, mix.join(", ")].filter(Boolean).join(" · ");
  }

  /**
   * Whether any of the marked portions is selected, whatever it weighs.
   * @param {Uint8Array} marks
   */
  hasAny(marks) {
    return marks.some((mark, portion) => mark && this.selection.marks[portion]);
  }

  /**
   * How much the marked portions are.
   * @param {Uint8Array} marks
   * @param {Branch} zoom
   */
  measure(marks, zoom) {
    const { weights, isWhole, basis } = this.selection;
    const matched = weights.only(marks);
    const bound = this.isPruned ? lowerBound(this.profile) : "";
    const share = smallPercent(matched.whole / basis);
    const ofAll = `${bound}${share} of the ${isWhole ? "whole" : "selection"} (${this.show(matched.whole)})`;
    if (!zoom.parent) return ofAll;
    const inZoom = zoom.sum(matched);
    // Leaves first, the zoom itself lacks what was pruned, so a share of it is no bound.
    const ofZoom = zoom.isInverted && this.isPruned ? this.show(inZoom) : smallPercent(inZoom / zoom.sum(weights));
    return `${ofAll}; ${inZoom === 0 && !bound ? "none" : bound + ofZoom} of the zoom`;
  }
}

const [GREW, SHRANK] = ["#f4706b", "#5fa3f0"];

export class ChangeSubject {
  /** @param {Profile} profile its two events are the new run and the mean of the baselines */
  constructor(profile) {
    const { weightOf, eventOf, firstPortionOf, frameOf, events } = profile;
    this.profile = profile;
    this.isPruned = profile.prunedFrame >= 0;
    this.hint = "Width is the larger of the costs before and now, so code that has gone is there too.";
    const side = (/** @type {number} */ event) =>
      new Sums(profile, weightOf, Uint8Array.from(eventOf, (other) => Number(other === event)));
    /** Whole numbers, which are divided only after they have been added up. */
    this.sums = { now: side(0), before: side(1) };
    this.divisors = { now: events[0].divisor ?? 1, before: events[1].divisor ?? 1 };
    const widths = new Float64Array(weightOf.length);
    for (let node = 0; node < frameOf.length; node++) {
      if (firstPortionOf[node] === firstPortionOf[node + 1]) continue;
      const { before, now } = this.sides((sums) => sums.own(node));
      widths[firstPortionOf[node]] = Math.max(before, now, 0);
    }
    this.widths = new Sums(profile, widths);
  }

  /** @param {(sums: Sums) => number} pick */
  sides(pick) {
    const before = pick(this.sums.before) / this.divisors.before;
    const now = pick(this.sums.now) / this.divisors.now;
    // A baseline that was scaled has been rounded too.
    const isSame = Math.abs(now - before) < 1e-9 * Math.abs(now) + 0.5 / this.divisors.before;
    return { before: isSame ? now : before, now };
  }

  legend() {
    return [
      { colour: GREW, name: "own cost grew" },
      { colour: SHRANK, name: "own cost shrank (struck out: gone)" },
      { colour: PLAIN_FILL, name: "no change of its own" },
    ];
  }

  /**
   * @param {Branch} branch
   * @returns {Paint}
   */
  paint(branch) {
    const { before, now } = this.sides((sums) => branch.own(sums));
    const strength = Math.min(1, 0.1 + Math.sqrt(Math.abs(now - before) / branch.width));
    const fill = now === before ? PLAIN_FILL : blend(PLAIN_FILL, now > before ? GREW : SHRANK, strength);
    return { fill, isGone: branch.sum(this.sums.now) === 0 };
  }

  /**
   * Writes a change as the table of changes does.
   * @param {(sums: Sums) => number} pick
   */
  change(pick) {
    const { before, now } = this.sides(pick);
    const show = (/** @type {number} */ amount) => showAmount(amount, this.profile.events[0].unit);
    if (before === now) return `${show(now)}, unchanged`;
    const sign = now > before ? "+" : "";
    const growth = before === 0 ? "new" : now === 0 ? "gone" : sign + percent((now - before) / Math.abs(before));
    return `${show(before)} to ${show(now)} (${sign}${show(now - before)}, ${growth})`;
  }

  /** @param {Branch} branch */
  describe(branch) {
    const own = this.change((sums) => branch.own(sums));
    if (branch.isInverted) return `${own} by this path${this.isPruned ? ", without pruned frames" : ""}`;
    return `self ${own} · total ${this.change((sums) => branch.sum(sums))}`;
  }

  /** @param {Uint8Array} marks */
  hasAny(marks) {
    return marks.includes(1);
  }

  /**
   * @param {Uint8Array} marks
   * @param {Branch} zoom
   */
  measure(marks, zoom) {
    const parts = [`${this.change((sums) => sums.only(marks).whole)} in the whole`];
    if (zoom.parent) parts.push(`${this.change((sums) => zoom.sum(sums.only(marks)))} in the zoom`);
    return (this.isPruned ? "without pruned frames, " : "") + parts.join("; ");
  }
}
