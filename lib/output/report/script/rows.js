// Tables of any length, and the cells that several of them have.

import { button, make, refill } from "./dom.js";
import { percent, plural, showAmount } from "./format.js";

/** The length of a table at first. */
export const TABLE_ROWS = Number(document.body.dataset.rows) || Infinity;
/** Rows are made this many at a time, when they come near the window. */
const BATCH = 200;
const USUAL_ROW_HEIGHT = 27;

/**
 * @param {string} text
 * @param {string} kind
 */
export function heading(text, kind = "") {
  return make("th", { scope: "col", class: kind }, text);
}

/**
 * A function's name, which can be clicked.
 * @param {string} name
 * @param {(name: string) => void} choose
 */
export function nameCell(name, choose) {
  return make("td", { class: "name" }, button(name, () => choose(name), { class: "link", "data-key": name }));
}

/**
 * A weight, and its share over a bar.
 * @param {number} weight
 * @param {number} whole
 * @param {{unit: string, mark?: string, colour?: string}} look `mark` goes before each figure
 */
export function weightCells(weight, whole, { unit, mark = "", colour = "var(--bar)" }) {
  const style = `--share:${percent(Math.max(0, Math.min(1, weight / whole || 0)))};--fill:${colour}`;
  return [
    make("td", { class: "wide", title: String(weight) }, mark + showAmount(weight, unit)),
    make("td", { class: "bar", style }, mark + percent(weight / whole)),
  ];
}

/** It shows its first rows, says how many are left, and shows those when asked. */
export class LongTable {
  /**
   * @param {string} label
   * @param {number} length
   * @param {string} kind
   */
  constructor(label, length, kind = "") {
    this.attributes = { "aria-label": label, class: kind };
    this.length = length;
    this.element = make("div");
    /** @type {IntersectionObserver | undefined} */
    this.watcher = undefined;
  }

  /**
   * @template Row
   * @param {HTMLElement[]} headings
   * @param {Row[]} rows
   * @param {(row: Row) => HTMLElement} writeRow
   */
  show(headings, rows, writeRow) {
    const table = make("table", this.attributes, make("thead", {}, make("tr", {}, ...headings)));
    table.append(...this.batches(rows.slice(0, this.length), writeRow));
    const lengthen = (/** @type {string} */ text, /** @type {number} */ length) => {
      const action = () => {
        this.length = length;
        this.show(headings, rows, writeRow);
      };
      return button(text, action, { "data-key": text });
    };
    const more = make("p", { class: "more" });
    if (rows.length > this.length) more.append(plural(rows.length - this.length, "more row"));
    if (rows.length > 4 * this.length) more.append(lengthen("Show more", 4 * this.length));
    if (rows.length > this.length) more.append(lengthen("Show all", Infinity));
    refill(this.element, table, more);
  }

  /**
   * @template Row
   * @param {Row[]} rows
   * @param {(row: Row) => HTMLElement} writeRow
   */
  batches(rows, writeRow) {
    // A batch takes the room of the one that it replaces, so that the page stays where it is.
    const old = rows.length > BATCH ? [...this.element.querySelectorAll("tbody")] : [];
    const bodies = Array.from({ length: Math.ceil(rows.length / BATCH) }, () => make("tbody"));
    const rowsOf = (/** @type {number} */ index) => rows.slice(index * BATCH, (index + 1) * BATCH);
    const fill = (/** @type {number} */ index) => {
      this.watcher?.unobserve(bodies[index]);
      bodies[index].replaceChildren(...rowsOf(index).map(writeRow));
    };
    const fillNear = (/** @type {IntersectionObserverEntry[]} */ entries) => {
      const near = entries.filter((entry) => entry.isIntersecting).map((entry) => entry.target);
      bodies.forEach((body, index) => near.includes(body) && fill(index));
    };
    this.watcher?.disconnect();
    this.watcher = new IntersectionObserver(fillNear, { rootMargin: "100%" });
    for (const [index, body] of bodies.entries()) {
      if (index === 0 || old[index]?.contains(document.activeElement)) {
        fill(index);
        continue;
      }
      const height = old[index]?.offsetHeight || rowsOf(index).length * USUAL_ROW_HEIGHT;
      body.append(make("tr", { class: "pending", style: `height:${height}px` }, make("td")));
      this.watcher.observe(body);
    }
    return bodies;
  }
}
