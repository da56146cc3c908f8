// The tables: top functions, callers and callees, threads and categories.

import { sharesBy } from "./costs.js";
import { button, make, refill, required, swatch } from "./dom.js";
import { grouped, percent, showAmount } from "./format.js";
import { lowerBound } from "./subjects.js";

/** @import { Address } from "./address.js" */
/** @import { CostRow, FunctionCosts } from "./costs.js" */
/** @import { SampleSelection } from "./selection.js" */

/** The length of a table at first; 0 is no limit. */
const TABLE_ROWS = Number(document.body.dataset.rows) || Infinity;
const CALL_ROWS = 10;

/**
 * @param {string} text
 * @param {string} kind
 */
function heading(text, kind = "") {
  return make("th", { scope: "col", class: kind }, text);
}

export class Tables {
  /** @param {Address} address */
  constructor(address) {
    this.address = address;
    /** The rows that came with the page, which are exact even if its data was pruned. */
    this.written = [...document.querySelectorAll("#functions tr:has(td)")].map((row) => {
      const [own, total] = [...row.querySelectorAll("td[title]")].map((cell) => Number(cell.getAttribute("title")));
      return { id: -1, name: row.firstElementChild?.textContent ?? "", own, total };
    });
    /** How long the reader has made each table. @type {Record<string, number>} */
    this.lengths = {};
  }

  /**
   * @param {SampleSelection} selection
   * @param {FunctionCosts} costs
   */
  render(selection, costs) {
    new TableWriter(this, selection, costs).write();
  }
}

class TableWriter {
  /**
   * @param {Tables} tables
   * @param {SampleSelection} selection
   * @param {FunctionCosts} costs
   */
  constructor({ address, written, lengths }, selection, costs) {
    this.address = address;
    this.lengths = lengths;
    this.selection = selection;
    this.costs = costs;
    const fitsWritten = selection.pruned && selection.isWhole && selection.eventNumber === 0;
    /** The functions whose figures are known exactly though frames were pruned. */
    this.exact = new Map((fitsWritten ? written : []).map((row) => [row.name, row]));
    this.ranked = address.get("sort") === "total" ? this.byTotalCost() : this.byOwnCost();
  }

  byTotalCost() {
    const rows = this.costs.ledger.rows("total").map((row) => this.exact.get(row.name) ?? row);
    return rows.sort((a, b) => b.total - a.total);
  }

  byOwnCost() {
    const rows = this.costs.ledger.rows("own");
    if (this.exact.size === 0) return rows;
    // Among exact rows, one for what was pruned would count some weight twice.
    const { prunedFrame } = this.selection.profile;
    return [...this.exact.values(), ...rows.filter(({ id, name }) => id !== prunedFrame && !this.exact.has(name))];
  }

  write() {
    this.writeFunctions();
    this.writeCalls();
    this.writeShares("thread", "#threads .rows");
    if (document.querySelector("#categories")) this.writeShares("category", "#categories .rows");
  }

  /**
   * A weight, and its share over a bar.
   * @param {number} weight
   * @param {number} whole
   * @param {{mark?: string, colour?: string}} look
   */
  cells(weight, whole, { mark = "", colour = "var(--bar)" }) {
    const style = `--share:${percent(Math.max(0, Math.min(1, weight / whole || 0)))};--fill:${colour}`;
    return [
      make("td", { class: "wide", title: String(weight) }, mark + showAmount(weight, this.selection.event.unit)),
      make("td", { class: "bar", style }, mark + percent(weight / whole)),
    ];
  }

  /**
   * A table of the first of `rows`, and a button for more.
   * @param {{key: string, label: string, length: number}} table
   * @param {HTMLElement[]} headings
   * @param {CostRow[]} rows
   * @param {(row: CostRow) => HTMLElement} writeRow
   */
  table({ key, label, length }, headings, rows, writeRow) {
    const shown = this.lengths[key] ?? length;
    const body = make("tbody");
    for (const row of rows.slice(0, shown)) body.append(writeRow(row));
    const table = make("table", { "aria-label": label }, make("thead", {}, make("tr", {}, ...headings)), body);
    if (rows.length <= shown) return [table];
    const lengthen = () => {
      this.lengths[key] = 4 * shown;
      this.write();
    };
    const text = `Show more (${grouped(rows.length - shown)} left)`;
    return [table, button(text, lengthen, { class: "more", "data-key": `more ${key}` })];
  }

  /** @param {string} name */
  functionCell(name) {
    const choose = () => {
      this.address.go({ function: name });
      required("#calls").scrollIntoView({ block: "nearest" });
    };
    return make("td", { class: "name" }, button(name, choose, { class: "link", "data-key": name }));
  }

  /** What goes before a figure that lacks the pruned frames. */
  get mark() {
    if (!this.selection.pruned) return "";
    return this.selection.profile.hasNegatives ? "~" : "≥";
  }

  /** The function whose calls are shown: the top one, until the reader chooses. */
  chosenName() {
    const isKnown = (/** @type {CostRow} */ { name }) => !name.startsWith("[");
    return this.address.get("function") || (this.ranked.find(isKnown) ?? this.ranked[0])?.name;
  }

  writeFunctions() {
    const isByTotal = this.address.get("sort") === "total";
    const sorter = (/** @type {string} */ text, /** @type {string} */ order) => {
      const sort = button(text, () => this.address.go({ sort: order }), { class: "link", "data-key": `by ${text}` });
      const isSorted = isByTotal === (order === "total");
      return make("th", { scope: "col", "aria-sort": isSorted ? "descending" : "none" }, sort);
    };
    const headings = [
      heading("Function", "name"),
      heading("Self", "wide"),
      sorter("Self %", ""),
      heading("Total", "wide"),
      sorter("Total %", "total"),
    ];
    const whole = this.selection.basis;
    const chosen = this.chosenName();
    const table = { key: "functions", label: "Top functions", length: TABLE_ROWS };
    const parts = this.table(table, headings, this.ranked, (row) => {
      const exact = this.exact.get(row.name);
      const { own, total } = exact ?? row;
      const look = { mark: exact || row.id === this.selection.profile.prunedFrame ? "" : this.mark };
      const cells = [...this.cells(own, whole, look), ...this.cells(total, whole, look)];
      return make("tr", row.name === chosen ? { "aria-current": "true" } : {}, this.functionCell(row.name), ...cells);
    });
    refill(required("#functions .rows"), ...parts);
  }

  writeCalls() {
    const { profile, basis, event, pruned } = this.selection;
    const name = this.chosenName() ?? "";
    const id = profile.functions.get(name) ?? -1;
    const exact = this.exact.get(name);
    const { ledger } = this.costs;
    const { own, total } = exact ?? { own: ledger.own[id] ?? 0, total: ledger.total[id] ?? 0 };
    const bound = pruned && !exact ? lowerBound(profile) : "";
    const cost = (/** @type {number} */ weight) =>
      `${bound}${showAmount(weight, event.unit)} (${percent(weight / basis)})`;
    const { callers, callees } = id < 0 ? { callers: [], callees: [] } : this.costs.calls(id);
    // A share of a total that is itself too low would be no bound.
    const whole = bound ? NaN : total;
    const list = (/** @type {string} */ label, /** @type {CostRow[]} */ rows) => {
      if (rows.length === 0) {
        return [make("p", { class: "note" }, `No ${label.toLowerCase()}${pruned ? " among the frames that were kept" : ""}.`)];
      }
      const headings = [heading(label, "name"), heading("Cost"), heading("Share")];
      return this.table({ key: label, label, length: CALL_ROWS }, headings, rows, (row) => {
        const [amount, share] = this.cells(row.total, whole, { mark: this.mark });
        amount.className = "";
        if (bound) share.textContent = "-";
        return make("tr", {}, this.functionCell(row.name), amount, share);
      });
    };
    const find = () => {
      this.address.go({ search: name, regex: "" });
      required("#flame input").focus();
    };
    refill(
      required("#calls"),
      make("header", {}, make("h2", {}, "Callers and callees"), button("Search for it", find, { "data-key": "find" })),
      make("p", { class: "frame-name", role: "status" }, name),
      make("p", { class: "note" }, `Self ${cost(own)}, total ${cost(total)}. The shares below are of that total.`),
      ...list("Callers", callers),
      ...list("Callees", callees),
    );
  }

  /**
   * @param {"thread" | "category"} key
   * @param {string} selector
   */
  writeShares(key, selector) {
    const { selection, address } = this;
    const chosen = key === "thread" ? selection.threads : selection.categories;
    const rows = sharesBy(selection, key);
    const whole = selection.isWhole ? selection.basis : rows.reduce((sum, row) => sum + Math.abs(row.total), 0);
    const headings = [heading("Name", "name"), heading("Cost", "wide"), heading("Share")];
    const table = { key, label: key === "thread" ? "Threads" : "Categories", length: Math.max(TABLE_ROWS, 9) };
    const parts = this.table(table, headings, rows, ({ id, name, total }) => {
      const box = make("input", { type: "checkbox", "data-key": name });
      box.checked = chosen.has(id);
      box.addEventListener("change", () => {
        const others = address.all(key).filter((other) => other !== name);
        address.go({ [key]: box.checked ? [...others, name] : others });
      });
      const colour = key === "category" ? selection.profile.categories[id].colour : undefined;
      const label = make("label", {}, box, colour ? swatch(colour) : "", make("span", {}, name));
      const isOut = chosen.size > 0 && !box.checked;
      const cells = this.cells(total, whole, { colour });
      return make("tr", { class: isOut ? "unselected" : "" }, make("td", { class: "name" }, label), ...cells);
    });
    const note = make("p", { class: "note" }, "Tick some to select them. Shares are of all that are listed.");
    refill(required(selector), note, ...parts);
  }
}
