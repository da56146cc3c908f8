// The tables of changes and of trends, as comparison/sheet.rs wrote them.

import { button, make, refill, required } from "./dom.js";
import { grouped, showAmount } from "./format.js";
import { LongTable, heading, nameCell } from "./rows.js";

/**
 * @typedef {object} Sheet
 * @property {string[]} notes
 * @property {string} key what goes below the table
 * @property {string[][]} columns the heading and the class of each
 * @property {SheetRow[]} rows
 * @property {number} length how many rows are shown at first; 0 for all
 * @property {number} leftOut how many more there are
 * @property {string} tool the command that lists those
 * @property {string[]} runs the names of the runs in a history
 *
 * @typedef {object} SheetRow
 * @property {string} name
 * @property {string} look its classes
 * @property {string[]} cells
 * @property {number} [shift] a change that stands out, as a part of the larger of its two costs
 * @property {number[]} [costs] one for each run of a history
 * @property {boolean} [isTotal]
 */

export class SheetView {
  /**
   * @param {string} id that of its section
   * @param {string} label
   * @param {Sheet} first the sheet that the page opens with
   * @param {(name: string) => void} choose
   */
  constructor(id, label, { length }, choose) {
    this.choose = choose;
    this.element = required(`#${id} .rows`);
    this.table = new LongTable(label, length || Infinity, "sheet");
  }

  /**
   * @param {Sheet | undefined} sheet
   * @param {string[]} notices
   * @param {string} unit
   */
  render(sheet, notices, unit) {
    const note = (/** @type {string} */ text) => make("p", { class: "note" }, text);
    const above = [...(sheet?.notes ?? []).map(note), ...notices.map((text) => make("p", { class: "notice" }, text))];
    if (!sheet) return refill(this.element, ...above);
    const { columns, rows, leftOut, tool, key } = sheet;
    if (rows.length === 0) return refill(this.element, ...above, make("p", {}, "No function's own cost changed."));
    const headings = [heading("Function", "name"), ...columns.map(([text, kind]) => heading(text, kind))];
    this.table.show(headings, rows, (row) => this.writeRow(row, sheet, unit));
    const rest = leftOut > 0 ? `Another ${grouped(leftOut)} rows are not in this page; ${tool} lists them all.` : "";
    const hint = sheet.runs.length > 0 ? " Click the bars for the name and the cost of each run." : "";
    refill(this.element, ...above, this.table.element, note(rest), note(key + hint));
  }

  /**
   * @param {SheetRow} row
   * @param {Sheet} sheet
   * @param {string} unit
   */
  writeRow({ name, look, cells, costs, isTotal }, { columns, runs }, unit) {
    const first = isTotal ? make("td", { class: "name total" }, name) : nameCell(name, this.choose);
    const row = make("tr", { class: look }, first);
    row.addEventListener("click", ({ target }) => {
      const isFigure = target instanceof HTMLTableCellElement && getSelection()?.isCollapsed;
      if (isFigure && !isTotal) this.choose(name);
    });
    const figures = () => runs.map((run, at) => [run, showAmount(costs?.[at] ?? 0, unit)]);
    for (const [index, [, kind]] of columns.entries()) {
      const content = kind === "sparks" && costs ? sparkline(costs, figures, row) : cells[index];
      row.append(make("td", { class: kind }, content));
    }
    return row;
  }
}

/**
 * A bar for each run, from zero. Pointing at one names it, and a click lists them all below `row`.
 * @param {number[]} costs
 * @param {() => string[][]} figures the name and the cost of each run
 * @param {HTMLTableRowElement} row
 */
function sparkline(costs, figures, row) {
  const highest = Math.max(...costs) || 1;
  const gap = costs.length > 60 ? 0 : 0.2;
  const corners = costs.flatMap((cost, run) => {
    const [left, right] = [run, run + 1 - gap].map((x) => `${(100 * x) / costs.length}%`);
    const top = `${100 - Math.max((100 * cost) / highest, 4)}%`;
    return [`${left} 100%`, `${left} ${top}`, `${right} ${top}`, `${right} 100%`];
  });
  const toggle = () => {
    const isOpen = element.getAttribute("aria-expanded") === "true";
    element.setAttribute("aria-expanded", String(!isOpen));
    if (isOpen) return row.nextElementSibling?.remove();
    const items = figures().map(([run, cost]) => make("li", {}, make("span", {}, run), make("b", {}, cost)));
    const colspan = String([...row.cells].filter((cell) => cell.offsetParent).length);
    row.after(make("tr", { class: "runs" }, make("td", { colspan }, make("ol", {}, ...items))));
  };
  const element = button("", toggle, { class: "link", "aria-label": "The cost in each run", "aria-expanded": "false" });
  element.append(make("i", { style: `clip-path:polygon(${corners.join(",")})` }));
  element.addEventListener("pointermove", ({ clientX }) => {
    const { left, width } = element.getBoundingClientRect();
    element.title = figures()[Math.floor(((clientX - left) / width) * costs.length)]?.join(": ") ?? "";
  });
  return element;
}
