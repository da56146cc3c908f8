// A flame graph with its controls: zoom, search, turning over, and the keys.

import { Branch } from "./branches.js";
import { FlameCanvas } from "./canvas.js";
import { button, make, required, swatch } from "./dom.js";
import { NO_FUNCTION } from "./profile.js";
import { Matches, searchPattern } from "./search.js";

/** @import { Address } from "./address.js" */
/** @import { Scene } from "./canvas.js" */
/** @import { Profile } from "./profile.js" */
/** @import { Subject } from "./subjects.js" */

/** A frame that the keys go to is zoomed in on until it is this share of the width. */
const LEAST_VISIBLE_SHARE = 0.02;
const KEYS_HINT = "Click a frame to zoom in, or use the arrow keys and Enter; Escape zooms out.";

export class FlameGraph {
  /**
   * @param {HTMLElement} section
   * @param {Profile} profile
   * @param {Address} address
   * @param {{prefix: string, showCalls?: () => void}} options `prefix` starts its keys in the
   *   address; with `showCalls`, a click also chooses the function
   */
  constructor(section, profile, address, { prefix, showCalls }) {
    this.profile = profile;
    this.address = address;
    this.choosesFunction = showCalls !== undefined;
    const [zoom, search, regex, inverted] = ["zoom", "search", "regex", "inverted"].map((key) => prefix + key);
    this.keys = { zoom, search, regex, inverted };
    /** @type {Scene | undefined} */
    this.scene = undefined;
    /** What the matches were last worked out for, and what to say if that could not be done. */
    this.search = { text: "", fault: "", index: -1 };

    this.input = make("input", { type: "search", placeholder: "Search", "aria-label": "Search", spellcheck: "false" });
    this.regexButton = button(".*", () => this.toggle(regex, {}), {
      "aria-label": "Regular expression",
      title: "Regular expression",
    });
    this.stepButtons = [
      button("‹", () => this.step(-1), { "aria-label": "Previous match", title: "Previous match (Shift+Enter)" }),
      button("›", () => this.step(1), { "aria-label": "Next match", title: "Next match (Enter)" }),
    ];
    this.invertButton = button("Leaves first", () => this.toggle(inverted, { [zoom]: "" }));
    this.resetButton = button("Reset zoom", () => this.zoomOut());
    this.result = make("output", { class: "result", "aria-label": "Search result" });
    this.hint = make("p", { class: "note", id: `${section.id}-hint` });
    this.legend = make("ul", { class: "legend", "aria-label": "Colours" });
    this.name = make("div", { class: "frame-name" });
    this.figures = make("div", { class: "figures" });
    this.callsButton = button("Callers", () => {
      if (this.scene) address.go(this.choice(this.scene.cursor));
      showCalls?.();
    });
    this.canvas = new FlameCanvas(profile.depth);

    const graph = this.canvas.element;
    graph.tabIndex = 0;
    graph.setAttribute("role", "application");
    graph.setAttribute("aria-labelledby", `${section.id}-heading`);
    graph.setAttribute("aria-describedby", this.hint.id);
    const finder = make("div", { class: "finder" }, this.input, this.regexButton, ...this.stepButtons);
    required("header", section).append(this.result, finder, this.invertButton, this.resetButton);
    const words = make("div", { role: "status", "aria-label": "Frame", tabindex: "0" }, this.name, this.figures);
    const detail = make("div", { class: "detail" }, words, ...(showCalls ? [this.callsButton] : []));
    section.append(this.hint, this.legend, make("div", {}, graph, detail));
    this.listen();
  }

  listen() {
    const { canvas, input, address, keys } = this;
    input.addEventListener("input", () => {
      const isNew = address.get(keys.search) === "";
      address[isNew ? "go" : "amend"]({ [keys.search]: input.value });
    });
    input.addEventListener("keydown", ({ key, shiftKey }) => {
      if (key === "Enter") this.step(shiftKey ? -1 : 1);
    });
    canvas.element.addEventListener("keydown", (event) => this.press(event));
    canvas.canvas.addEventListener("click", (event) => this.zoomIn(canvas.branchAt(event)));
    canvas.canvas.addEventListener("mousemove", (event) => this.hover(canvas.branchAt(event)));
    canvas.canvas.addEventListener("mouseleave", () => this.hover(undefined));
  }

  /**
   * Shows `subject` as the address says.
   * @param {Subject} subject
   */
  render(subject) {
    const { address, keys, scene: old } = this;
    const isInverted = address.get(keys.inverted) !== "";
    const isRegex = address.get(keys.regex) !== "";
    const query = address.get(keys.search);
    const isSameTree = old?.subject === subject && old.zoom.isInverted === isInverted;
    const root = isSameTree ? old.zoom.lineage()[0] : Branch.root(subject.widths, { isInverted });
    const zoom = root.follow(address.get(keys.zoom));
    const text = `${isRegex} ${query}`;
    let matches = old?.matches;
    if (!isSameTree || text !== this.search.text) {
      this.search = { text, fault: "", index: -1 };
      try {
        matches = query.trim() ? new Matches(root, searchPattern(query, { isRegex })) : undefined;
      } catch (error) {
        if (!(error instanceof SyntaxError)) throw error;
        matches = undefined;
        this.search.fault = "Not a valid regular expression";
      }
    }
    const cursor = old?.zoom === zoom ? old.cursor : zoom;
    const chosen = this.choosesFunction ? this.profile.functions.get(address.get("function")) : undefined;
    this.scene = { subject, zoom, cursor, matches, chosen };

    if (this.input.value !== query) this.input.value = query;
    this.regexButton.setAttribute("aria-pressed", String(isRegex));
    this.invertButton.setAttribute("aria-pressed", String(isInverted));
    this.resetButton.setAttribute("aria-disabled", String(zoom === root));
    for (const step of this.stepButtons) step.disabled = !matches?.widths.whole;
    const order = isInverted ? "Each function is above its callers." : "Callers are above their callees.";
    this.hint.textContent = root.width > 0 ? `${order} ${subject.hint} ${KEYS_HINT}` : "There is nothing to draw.";
    const entries = subject.legend().map(({ colour, name }) => make("li", {}, swatch(colour), name));
    this.legend.replaceChildren(...entries);
    this.report(this.scene);
    this.canvas.show(this.scene);
    this.describe();
  }

  /** @param {Scene} scene */
  report({ subject, zoom, matches }) {
    const { fault, index } = this.search;
    if (!matches) {
      this.result.textContent = fault;
    } else if (matches.widths.whole === 0 && !subject.hasAny(matches.marks)) {
      this.result.textContent = subject.isPruned ? "No match in the frames that were kept" : "No match";
    } else {
      const place = index < 0 ? "" : `Match ${index + 1}${matches.at(index + 1) ? "" : ", the last"} · `;
      this.result.textContent = place + subject.measure(matches.marks, zoom);
    }
  }

  /** Says what the pointer is on, or else the cursor. */
  describe() {
    if (!this.scene) return;
    const { subject, cursor } = this.scene;
    const branch = this.canvas.hovered ?? cursor;
    const isThread = this.profile.frames[branch.frame].kind === "thread";
    this.name.textContent = (isThread ? "thread " : "") + this.profile.label(branch.frame);
    this.figures.textContent = subject.describe(branch);
    this.callsButton.disabled = this.profile.functionOf[cursor.frame] === NO_FUNCTION;
  }

  /** @param {Branch | undefined} branch */
  hover(branch) {
    if (branch === this.canvas.hovered) return;
    this.canvas.hovered = branch;
    this.canvas.draw();
    this.describe();
  }

  /**
   * @param {string} key
   * @param {Record<string, string>} others what else changes with it
   */
  toggle(key, others) {
    this.address.go({ [key]: this.address.get(key) ? "" : "1", ...others });
  }

  /**
   * The change to the address that chooses the function of `branch`.
   * @param {Branch} branch
   * @returns {Record<string, string>}
   */
  choice({ frame }) {
    const isFunction = this.choosesFunction && this.profile.functionOf[frame] !== NO_FUNCTION;
    return isFunction ? { function: this.profile.frames[frame].name } : {};
  }

  /** @param {Branch | undefined} branch */
  zoomIn(branch) {
    if (!branch) return;
    this.address.go({ [this.keys.zoom]: branch.path(), ...this.choice(branch) });
    this.moveCursor(branch);
  }

  zoomOut() {
    this.address.go({ [this.keys.zoom]: "" });
    if (this.scene) this.moveCursor(this.scene.zoom);
  }

  /**
   * Puts the cursor on `branch`, and zooms as little as it takes to see it.
   * @param {Branch | undefined} branch
   */
  moveCursor(branch) {
    if (!branch || !this.scene) return;
    const shows = (/** @type {Branch} */ zoom) => branch.width >= LEAST_VISIBLE_SHARE * zoom.width;
    const [lineage, { zoom }] = [branch.lineage(), this.scene];
    const isInView = (lineage.includes(zoom) && shows(zoom)) || zoom.lineage().includes(branch);
    if (!isInView) this.address.go({ [this.keys.zoom]: (lineage.find(shows) ?? branch).path() });
    this.scene.cursor = branch;
    this.canvas.hovered = undefined;
    this.canvas.scrollTo(branch);
    this.canvas.draw();
    this.describe();
  }

  /** @param {number} step 1 for the next match, -1 for the one before */
  step(step) {
    const matches = this.scene?.matches;
    if (!this.scene || !matches) return;
    const index = Math.max(this.search.index + step, 0);
    this.search.index = matches.at(index) ? index : 0;
    this.moveCursor(matches.at(this.search.index));
    this.report(this.scene);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (!this.scene || event.altKey || event.ctrlKey || event.metaKey) return;
    const { cursor, zoom } = this.scene;
    const siblings = cursor.parent?.children() ?? [];
    const beside = (/** @type {number} */ step) =>
      siblings[siblings.indexOf(cursor) + step] ?? this.canvas.neighbour(cursor, step);
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowUp: () => this.moveCursor(cursor.parent),
      ArrowDown: () => this.moveCursor(zoom.lineage()[cursor.depth + 1] ?? cursor.children()[0]),
      ArrowLeft: () => this.moveCursor(beside(-1)),
      ArrowRight: () => this.moveCursor(beside(1)),
      Enter: () => this.zoomIn(cursor),
      Escape: () => this.zoomOut(),
      "/": () => this.input.focus(),
    };
    if (!Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    // The detail line would cover what lies below the window's edge.
    this.canvas.element.parentElement?.scrollIntoView({ block: "nearest" });
    actions[event.key]();
  }
}
