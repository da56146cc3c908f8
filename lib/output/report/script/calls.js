// The callers and the callees of one function.

import { NO_CALLER } from "./costs.js";
import { button, make, required } from "./dom.js";
import { percent, showAmount } from "./format.js";
import { LongTable, heading, nameCell, weightCells } from "./rows.js";
import { lowerBound } from "./subjects.js";

/** @import { CostRow } from "./costs.js" */
/** @import { Ranking } from "./functions.js" */

const CALL_ROWS = 10;

export class Calls {
  /** @param {{choose: (name: string) => void, find: (name: string) => void}} actions */
  constructor({ choose, find }) {
    this.choose = choose;
    this.section = required("#calls");
    this.section.tabIndex = -1;
    this.name = make("p", { class: "frame-name", role: "status" });
    this.figures = make("p", { class: "note" });
    this.sides = ["Callers", "Callees"].map((label) => {
      return { label, table: new LongTable(label, CALL_ROWS), none: make("p", { class: "note" }) };
    });
    const findButton = button("Search for it", () => find(this.name.textContent ?? ""));
    const header = make("header", {}, make("h2", {}, "Callers and callees"), findButton);
    const lists = this.sides.flatMap(({ table, none }) => [table.element, none]);
    this.section.append(header, this.name, this.figures, ...lists);
  }

  /** Scrolls as little as it takes to show the main caller. */
  reveal() {
    this.section.scrollTop = 0;
    const { top } = this.section.getBoundingClientRect();
    if (top < 0 || top > innerHeight - 240) this.section.scrollIntoView({ block: "start" });
  }

  /**
   * @param {Ranking} ranking
   * @param {string} name
   */
  render({ selection, costs, exact, mark }, name) {
    const { profile, basis, event, pruned } = selection;
    const id = profile.functions.get(name) ?? -1;
    const { own, total } = exact.get(name) ?? { own: costs.ledger.own[id] ?? 0, total: costs.ledger.total[id] ?? 0 };
    const bound = pruned && !exact.has(name) ? lowerBound(selection) : "";
    const cost = (/** @type {number} */ weight) =>
      `${bound}${showAmount(weight, event.unit)} (${percent(weight / basis)})`;
    const waiting = costs.waits?.waiting[id] ? `, waiting ${cost(costs.waits.waiting[id])}` : "";
    const kept = pruned ? " among the frames that were kept" : "";
    this.name.textContent = name;
    this.figures.textContent =
      id < 0 && !exact.has(name)
        ? `This page has no such function${kept}.`
        : `Self ${cost(own)}${waiting}, total ${cost(total)}. The shares below are of that total.`;

    const writeRow = (/** @type {CostRow} */ row) => {
      // A share of a total that is itself too low would be no bound.
      const [amount, share] = weightCells(row.total, bound ? NaN : total, { unit: event.unit, mark });
      amount.className = "";
      if (bound) share.textContent = "-";
      const first = row.id === NO_CALLER ? make("td", { class: "name" }, row.name) : nameCell(row.name, this.choose);
      return make("tr", {}, first, amount, share);
    };
    const { callers, callees } = id < 0 ? { callers: [], callees: [] } : costs.calls(id);
    for (const [index, rows] of [callers, callees].entries()) {
      const { label, table, none } = this.sides[index];
      table.show([heading(label, "name"), heading("Cost"), heading("Share")], rows, writeRow);
      table.element.hidden = rows.length === 0;
      none.textContent = rows.length > 0 ? "" : `No ${label.toLowerCase()}${kept}.`;
    }
  }
}
