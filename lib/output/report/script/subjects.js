// What a flame graph is of: the selected samples, or the changes since the baseline. A subject says
// how wide each frame is, what colour it has, and what its figures are.

import { showAmount, smallPercent } from "./format.js";
import { HueSums, huesOf } from "./hues.js";
import { nameHash } from "./names.js";
import { ROOT } from "./profile.js";

/** @import { Branch } from "./branches.js" */
/** @import { ChangeSubject } from "./changes.js" */
/** @import { SampleSelection } from "./selection.js" */
/**
 * @typedef {object} Paint
 * @property {string} fill light enough for dark text
 * @property {{colour: string, share: number}[]} [stripes] drawn along its lower edge
 * @property {boolean} [isGone]
 *
 * @typedef {ProfileSubject | ChangeSubject} Subject
 */

export const PLAIN_FILL = "#d5dae1";

/**
 * @param {string} from a colour such as #6eaff0
 * @param {string} to
 * @param {number} part how far to go, from 0 to 1
 */
export function blend(from, to, part) {
  const channel = (/** @type {number} */ at) => {
    const [a, b] = [from, to].map((colour) => parseInt(colour.slice(at, at + 2), 16));
    return Math.round(a + (b - a) * part);
  };
  return `rgb(${[1, 3, 5].map(channel).join(",")})`;
}

/**
 * The words for a figure that leaves out what was pruned.
 * @param {SampleSelection} selection
 */
export function lowerBound({ event }) {
  return event.hasNegatives ? "without pruned frames, " : "at least ";
}

export class ProfileSubject {
  /** @param {SampleSelection} selection */
  constructor(selection) {
    const { profile, weights } = selection;
    this.selection = selection;
    this.profile = profile;
    this.isPruned = selection.pruned !== undefined;
    this.widths = selection.event.hasNegatives ? weights.only(this.positiveStacks()) : weights;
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
    const share = (/** @type {HueSums} */ { whole }) => smallPercent(whole / this.widths.whole);
    return this.hues.map(({ colour, name, widths }) => ({ colour, name: `${name} ${share(widths)}` }));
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
    // It tells neighbouring frames apart.
    const shade = nameHash(name.slice(0, 200)) / 2 ** 32;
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
    const bound = this.isPruned && branch.parent ? lowerBound(this.selection) : "";
    const costs = branch.isInverted
      ? [`${bound}${cost(branch.sum(weights))} by this path`]
      : [`total ${cost(branch.sum(weights))}`, `self ${cost(branch.own(weights))}`];
    return [...costs, mix.join(", ")].filter(Boolean).join(" · ");
  }

  /** @param {Branch} branch */
  size(branch) {
    const { weights, basis } = this.selection;
    const bound = this.isPruned && branch.isInverted ? lowerBound(this.selection) : "";
    return `${bound}${smallPercent(branch.sum(weights) / basis)} (${this.show(branch.sum(weights))})`;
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
    const bound = this.isPruned ? lowerBound(this.selection) : "";
    const share = smallPercent(matched.whole / basis);
    const ofAll = `${bound}${share} of the ${isWhole ? "whole" : "selection"} (${this.show(matched.whole)})`;
    if (!zoom.parent) return ofAll;
    const inZoom = zoom.sum(matched);
    // Leaves first, the zoom itself lacks what was pruned, so a share of it is no bound.
    const ofZoom = zoom.isInverted && this.isPruned ? this.show(inZoom) : smallPercent(inZoom / zoom.sum(weights));
    return `${ofAll}; ${inZoom === 0 && !bound ? "none" : bound + ofZoom} of the zoom`;
  }
}
