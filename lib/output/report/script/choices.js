// The bar that stays at the top of the window, with the event, the threads and the categories.
//
// The boxes to tick are in panels that float over the page. So they are at hand beside any graph,
// and stay under the pointer however the page changes below them.

import { sharesBy } from "./costs.js";
import { make, required, swatch } from "./dom.js";
import { LongTable, TABLE_ROWS, heading, weightCells } from "./rows.js";

/** @import { Address } from "./address.js" */
/** @import { Profile, ProfileEvent } from "./profile.js" */
/** @import { SampleSelection } from "./selection.js" */

export class Choices {
  /**
   * @param {Profile} profile
   * @param {Address} address
   */
  constructor(profile, address) {
    const hasThreads = profile.frames.some(({ kind }) => kind === "thread");
    const hasCategories = document.querySelector(".still .categories") !== null;
    this.panels = [
      ...(hasThreads ? [new SharePanel("thread", "Threads", address)] : []),
      ...(hasCategories ? [new SharePanel("category", "Categories", address)] : []),
    ];
    const events = profile.events.filter((event) => !event.isLeftOut);
    const option = (/** @type {ProfileEvent} */ { name, label }) =>
      make("option", { value: name }, label === name ? name : `${label} (${name})`);
    this.eventMenu = make("select", { "aria-label": "Event" }, ...events.map(option));
    this.eventMenu.addEventListener("change", () => address.go({ event: this.eventMenu.value }));
    const panels = this.panels.flatMap(({ opener, element }) => [opener, element]);
    required("#choices").append(...(events.length > 1 ? [this.eventMenu] : []), ...panels);
  }

  /** @param {SampleSelection} selection */
  render(selection) {
    this.eventMenu.value = selection.event.name;
    for (const panel of this.panels) panel.render(selection);
  }
}

class SharePanel {
  /**
   * @param {"thread" | "category"} key
   * @param {string} label
   * @param {Address} address
   */
  constructor(key, label, address) {
    this.key = key;
    this.label = label;
    this.address = address;
    // Each colour needs its row.
    this.table = new LongTable(label, Math.max(TABLE_ROWS, 9));
    const id = label.toLowerCase();
    const note = make("p", { class: "note" }, "Tick some to select them. Shares are of all that are listed.");
    this.opener = make("button", { type: "button", popovertarget: id });
    this.element = make("div", { id, popover: "", class: "panel" }, note, this.table.element);
    this.element.addEventListener("beforetoggle", () => {
      this.element.style.setProperty("--top", `${required("#choices").getBoundingClientRect().bottom + 4}px`);
    });
  }

  /** @param {SampleSelection} selection */
  render(selection) {
    const { key, address } = this;
    const chosen = key === "thread" ? selection.threads : selection.categories;
    const rows = sharesBy(selection, key);
    this.opener.textContent = chosen.size > 0 ? `${this.label} ${chosen.size}/${rows.length}` : this.label;
    this.opener.classList.toggle("active", chosen.size > 0);
    const whole = selection.isWhole ? selection.basis : rows.reduce((sum, row) => sum + Math.abs(row.total), 0);
    const headings = [heading("Name", "name"), heading("Cost", "wide"), heading("Share")];
    this.table.show(headings, rows, ({ id, name, total }) => {
      const box = make("input", { type: "checkbox", "data-key": name });
      box.checked = chosen.has(id);
      box.addEventListener("change", () => {
        const others = address.all(key).filter((other) => other !== name);
        address.go({ [key]: box.checked ? [...others, name] : others });
      });
      const colour = key === "category" ? selection.profile.categories[id].colour : undefined;
      const label = make("label", {}, box, colour ? swatch(colour) : "", make("span", {}, name));
      const isOut = chosen.size > 0 && !box.checked;
      const cells = weightCells(total, whole, { unit: selection.event.unit, colour });
      return make("tr", { class: isOut ? "unselected" : "" }, make("td", { class: "name" }, label), ...cells);
    });
  }
}
