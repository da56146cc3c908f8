// Draws a flame graph. The canvas is only as high as its window, and stays put while that scrolls.

import { make, startDrawing, whenLookChanges } from "./dom.js";
import { grouped, plural } from "./format.js";
import { Pen, ROW_HEIGHT } from "./pen.js";

/** @import { Branch } from "./branches.js" */
/** @import { Matches } from "./search.js" */
/** @import { Paint, Subject } from "./subjects.js" */
/**
 * @typedef {object} Scene
 * @property {Subject} subject
 * @property {Branch} zoom
 * @property {Branch} cursor the frame that the keys move
 * @property {Matches | undefined} matches
 * @property {number | undefined} chosen the function whose callers are shown
 *
 * @typedef {object} Box
 * @property {Branch} branch
 * @property {number} x
 * @property {number} width
 * @property {Branch[]} [narrow] if given, it stands for these children of `branch`
 */

/** Narrower frames are drawn together. */
const NARROWEST = 2;
const INK = "#15191e";

export class FlameCanvas {
  constructor() {
    this.canvas = make("canvas", { "aria-hidden": "true" });
    this.sheet = make("div", {}, this.canvas);
    this.element = make("div", { class: "graph" }, this.sheet);
    /** @type {Scene | undefined} */
    this.scene = undefined;
    /** @type {Branch | undefined} */
    this.hovered = undefined;
    /** @type {Box[][]} */
    this.rows = [];
    /** @type {WeakMap<Branch, Paint>} */
    this.paints = new WeakMap();
    this.element.addEventListener("scroll", () => this.draw());
    whenLookChanges(this.element, () => {
      this.layOut();
      this.draw();
    });
  }

  /** @param {Scene} scene */
  show(scene) {
    const before = this.scene?.zoom;
    this.scene = scene;
    if (scene.zoom !== before) {
      this.element.style.setProperty("--full", `${scene.subject.profile.depth * ROW_HEIGHT}px`);
      this.hovered = undefined;
      this.layOut();
      // A few callers stay in view, to go back by.
      this.element.scrollTop = (scene.zoom.depth - 3) * ROW_HEIGHT;
    }
    this.draw();
  }

  layOut() {
    if (!this.scene) return;
    const { zoom } = this.scene;
    const width = this.element.clientWidth;
    this.rows = zoom.lineage().map((branch) => [{ branch, x: 0, width }]);
    for (;;) {
      const row = this.rows[this.rows.length - 1].flatMap((box) => childBoxes(box));
      if (row.length === 0) break;
      this.rows.push(row);
    }
    this.sheet.style.height = `${this.rows.length * ROW_HEIGHT}px`;
    this.canvas.style.height = `${this.element.clientHeight}px`;
  }

  /**
   * The frame under the pointer. For frames too narrow to draw it is the one nearest to it, of
   * those that lead to a match if any does.
   * @param {MouseEvent} event
   */
  branchAt({ clientX, clientY }) {
    const { left, top } = this.sheet.getBoundingClientRect();
    const x = clientX - left;
    const box = this.rows[Math.floor((clientY - top) / ROW_HEIGHT)]?.find(
      (box) => x >= box.x && x < box.x + box.width,
    );
    if (!box?.narrow) return box?.branch;
    const matched = withMatches(box.narrow, this.scene?.matches);
    const branches = matched.length > 0 ? matched : box.narrow;
    let rest = ((x - box.x) / box.width) * branches.reduce((sum, { width }) => sum + width, 0);
    return branches.find(({ width }) => (rest -= width) < 0);
  }

  /**
   * The frame that is drawn next to `branch`.
   * @param {Branch} branch
   * @param {number} step 1 to the right, -1 to the left
   */
  neighbour(branch, step) {
    const row = (this.rows[branch.depth] ?? []).filter((box) => !box.narrow);
    const index = row.findIndex((box) => box.branch === branch);
    return index < 0 ? undefined : row[index + step]?.branch;
  }

  /** @param {Branch} branch */
  scrollTo({ depth }) {
    const { scrollTop, clientHeight } = this.element;
    const lowest = (depth + 2) * ROW_HEIGHT - clientHeight;
    this.element.scrollTop = Math.min(Math.max(scrollTop, lowest), (depth - 1) * ROW_HEIGHT);
  }

  draw() {
    const { scene } = this;
    if (!scene) return;
    const pen = new Pen(startDrawing(this.canvas));
    const { scrollTop, clientHeight } = this.element;
    const last = Math.min(this.rows.length - 1, (scrollTop + clientHeight) / ROW_HEIGHT);
    for (let depth = Math.floor(scrollTop / ROW_HEIGHT); depth <= last; depth++) {
      for (const box of this.rows[depth] ?? []) {
        pen.moveTo(box.x, Math.round(depth * ROW_HEIGHT - scrollTop), box.width);
        if (box.narrow) drawNarrow(pen, box.narrow, scene.matches);
        else this.drawFrame(pen, box.branch, scene);
      }
    }
  }

  /**
   * @param {Pen} pen
   * @param {Branch} branch
   * @param {Scene} scene
   */
  drawFrame(pen, branch, { subject, zoom, cursor, matches, chosen }) {
    const { match, dimmed, text } = pen.colours;
    const paint = this.paintOf(subject, branch);
    const isDimmed = matches ? !matches.frames[branch.frame] : branch.depth < zoom.depth;
    const ink = isDimmed ? text : INK;
    pen.fill(isDimmed ? dimmed : matches ? match : paint.fill);
    // In a search, an underline leads to the matches that are out of sight.
    const matched = matches && matchedShare([branch], matches);
    if (matched) pen.underline([{ colour: match, share: Math.max(matched, 1 / pen.width) }]);
    if (!matches) pen.underline(paint.stripes ?? []);
    pen.write(subject.profile.label(branch.frame), ink, paint);
    if (branch === cursor && branch.parent) pen.ring();
    else if (branch === this.hovered) pen.outline(ink, 1);
    else if (subject.profile.functionOf[branch.frame] === chosen) pen.outline(ink, 1);
  }

  /**
   * @param {Subject} subject
   * @param {Branch} branch
   */
  paintOf(subject, branch) {
    const paint = this.paints.get(branch) ?? subject.paint(branch);
    this.paints.set(branch, paint);
    return paint;
  }
}

/**
 * @param {Pen} pen
 * @param {Branch[]} branches
 * @param {Matches | undefined} matches
 */
function drawNarrow(pen, branches, matches) {
  const matched = matches ? matchedShare(branches, matches) : 0;
  pen.fill(pen.colours.narrow);
  // Only a frame that matches by itself is filled, and these have no room for that.
  if (matched > 0) pen.underline([{ colour: pen.colours.match, share: Math.max(matched, 1 / pen.width) }]);
  const leading = matched > 0 ? `, ${grouped(withMatches(branches, matches).length)} with a match` : "";
  if (pen.width > 150) pen.write(plural(branches.length, "narrow frame") + leading, pen.colours.text, {});
}

/**
 * @param {Branch[]} branches
 * @param {Matches | undefined} matches
 */
function withMatches(branches, matches) {
  return matches ? branches.filter((branch) => branch.sum(matches.widths) > 0) : [];
}

/** @param {Box} box */
function childBoxes({ branch, x, width, narrow }) {
  /** @type {Box[]} */
  const boxes = [];
  const children = narrow ? [] : branch.children();
  const scale = width / branch.width;
  for (const child of children) {
    if (child.width * scale < NARROWEST) {
      const rest = children.slice(boxes.length);
      const restWidth = rest.reduce((sum, other) => sum + other.width, 0) * scale;
      boxes.push({ branch, x, width: restWidth, narrow: rest });
      break;
    }
    boxes.push({ branch: child, x, width: child.width * scale });
    x += child.width * scale;
  }
  return boxes;
}

/**
 * @param {Branch[]} branches
 * @param {Matches} matches
 */
function matchedShare(branches, matches) {
  const matched = branches.reduce((sum, branch) => sum + branch.sum(matches.widths), 0);
  return matched / branches.reduce((sum, branch) => sum + branch.width, 0);
}
