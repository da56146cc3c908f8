// The table of the top functions.

import { button, make, refill, required } from "./dom.js";
import { searchPattern } from "./names.js";
import { LongTable, TABLE_ROWS, heading, nameCell, weightCells } from "./rows.js";

/** @import { Address } from "./address.js" */
/** @import { CostRow, FunctionCosts } from "./costs.js" */
/** @import { SampleSelection } from "./selection.js" */

/** The rows that came with the page, which are exact even if its data was pruned. */
const WRITTEN_ROWS = [...document.querySelectorAll("#functions tr:has(td)")].map((row) => {
  const [own, total] = [...row.querySelectorAll("td[title]")].map((cell) => Number(cell.getAttribute("title")));
  return { id: -1, name: row.firstElementChild?.textContent ?? "", own, total };
});

/** The functions of a selection, in the order that the reader chose. */
export class Ranking {
  /**
   * @param {SampleSelection} selection
   * @param {FunctionCosts} costs
   * @param {{isByTotal: boolean}} order
   */
  constructor(selection, costs, { isByTotal }) {
    const { pruned, isWhole, eventNumber, event } = selection;
    this.selection = selection;
    this.costs = costs;
    this.isByTotal = isByTotal;
    const fitsWritten = pruned && isWhole && eventNumber === 0 && !costs.waits;
    /** The functions whose figures are known exactly though frames were pruned. */
    this.exact = new Map((fitsWritten ? WRITTEN_ROWS : []).map((row) => [row.name, row]));
    /** What goes before a figure that lacks the pruned frames. */
    this.mark = !pruned ? "" : event.hasNegatives ? "~" : "≥";
    this.rows = isByTotal ? this.byTotalCost() : this.byOwnCost();
  }

  byTotalCost() {
    const { ledger } = this.costs;
    const rows = ledger.rows(ledger.total).map((row) => this.exact.get(row.name) ?? row);
    return rows.sort((a, b) => b.total - a.total);
  }

  byOwnCost() {
    const { ledger, waits } = this.costs;
    const rows = ledger.rows(waits?.both ?? ledger.own);
    if (this.exact.size === 0) return rows;
    // Among exact rows, one for what was pruned would count some weight twice.
    const { prunedFrame } = this.selection.profile;
    return [...this.exact.values(), ...rows.filter(({ id, name }) => id !== prunedFrame && !this.exact.has(name))];
  }

  /** The function whose calls are shown until the reader chooses. */
  topName() {
    return (this.rows.find(({ name }) => !name.startsWith("[")) ?? this.rows[0])?.name ?? "";
  }
}

export class FunctionTable {
  /**
   * @param {Address} address
   * @param {(name: string) => void} choose
   */
  constructor(address, choose) {
    this.address = address;
    this.choose = choose;
    this.chosen = "";
    this.input = make("input", { type: "search", placeholder: "Filter", "aria-label": "Filter", spellcheck: "false" });
    this.input.addEventListener("input", () => address.type("filter", this.input.value));
    this.note = make("p", { class: "note" });
    this.zoomNote = make("p", { class: "notice" });
    this.table = new LongTable("Top functions", TABLE_ROWS);
    this.noMatch = make("p", { class: "note" });
    required("#functions header").append(this.input);
    refill(required("#functions .rows"), this.note, this.zoomNote, this.table.element, this.noMatch);
  }

  /** @param {Ranking} ranking */
  render(ranking) {
    const query = this.address.get("filter");
    if (this.input.value !== query) this.input.value = query;
    const pattern = searchPattern(query, { isRegex: false });
    const rows = query.trim() ? ranking.rows.filter(({ name }) => pattern.test(name)) : ranking.rows;
    this.note.textContent = ranking.costs.waits
      ? "Running is the time in the function's own code. A wait counts for the last function before " +
        "the kernel and the runtime. Total adds all that it calls."
      : "Self is the cost in the function's own code; total adds what it calls.";
    this.noMatch.textContent = rows.length > 0 || !query.trim() ? "" : "No function matches the filter.";
    this.table.show(this.headings(ranking), rows, (row) => {
      const cells = [nameCell(row.name, this.choose), ...this.cells(ranking, row)];
      return make("tr", { "aria-current": String(row.name === this.chosen) }, ...cells);
    });
  }

  /**
   * Marks a row, which is far quicker than to make them all again.
   * @param {string} name
   */
  markChosen(name) {
    this.chosen = name;
    const { element } = this.table;
    element.querySelector("[aria-current=true]")?.setAttribute("aria-current", "false");
    element.querySelector(`td [data-key="${CSS.escape(name)}"]`)?.closest("tr")?.setAttribute("aria-current", "true");
  }

  /** @param {boolean} isZoomed */
  markZoom(isZoomed) {
    this.zoomNote.textContent = isZoomed ? "The tables count all stacks, not only those in the graph's zoom." : "";
  }

  /** @param {Ranking} ranking */
  headings({ isByTotal, costs }) {
    const sorter = (/** @type {string} */ text, /** @type {string} */ order) => {
      const sort = button(text, () => this.address.go({ sort: order }), { class: "link", "data-key": `by ${text}` });
      const isSorted = isByTotal === (order === "total");
      return make("th", { scope: "col", "aria-sort": isSorted ? "descending" : "none" }, sort);
    };
    const own = costs.waits
      ? [heading("Running", "wide"), heading("Waiting"), sorter("Both %", "")]
      : [heading("Self", "wide"), sorter("Self %", "")];
    return [heading("Function", "name"), ...own, heading("Total", "wide"), sorter("Total %", "total")];
  }

  /**
   * @param {Ranking} ranking
   * @param {CostRow} row
   */
  cells({ selection, costs: { waits }, exact, mark }, { id, name, own, total }) {
    const isExact = exact.has(name) || id === selection.profile.prunedFrame;
    const look = { unit: selection.event.unit, mark: isExact ? "" : mark };
    const cells = (/** @type {number} */ weight) => weightCells(weight, selection.basis, look);
    if (!waits) return [...cells(own), ...cells(total)];
    const [running] = cells(waits.both[id] - waits.waiting[id]);
    const [waiting] = cells(waits.waiting[id]);
    const [, both] = cells(waits.both[id]);
    waiting.className = "";
    return [running, waiting, both, ...cells(total)];
  }
}
