// A flame graph with its controls: zoom, search, turning over, and the keys.

import { Branch } from "./branches.js";
import { FlameCanvas } from "./canvas.js";
import { button, make, required, swatch } from "./dom.js";
import { grouped, plural } from "./format.js";
import { NO_FUNCTION } from "./profile.js";
import { Matches } from "./search.js";

/** @import { Address } from "./address.js" */
/** @import { Scene } from "./canvas.js" */
/** @import { Subject } from "./subjects.js" */

/** A frame that the keys go to is zoomed in on until it is this many pixels wide. */
const LEAST_VISIBLE = 24;
const KEYS_HINT = ", or use the arrow keys and Enter; Escape zooms out";
const SEARCH_LEGEND = [
  { colour: "var(--match)", name: "a match" },
  { colour: "linear-gradient(var(--dimmed) 65%, var(--match) 0)", name: "the part that leads to a match" },
];

/**
 * The least zoom in which `branch` can be seen, unless it can in `zoom` already.
 * @param {Branch} branch
 * @param {Branch} zoom
 * @param {FlameCanvas} canvas
 */
function zoomFor(branch, zoom, { element }) {
  const shows = (/** @type {Branch} */ { width }) => branch.width * element.clientWidth >= LEAST_VISIBLE * width;
  const lineage = branch.lineage();
  const isInView = (lineage.includes(zoom) && shows(zoom)) || zoom.lineage().includes(branch);
  return isInView ? zoom : (lineage.find(shows) ?? branch);
}

/**
 * The match at the end of `path`, with its place among them.
 * @param {Branch} root
 * @param {Matches | undefined} matches
 * @param {string} path
 */
function findMatch(root, matches, path) {
  const branch = root.follow(path);
  const index = path && matches?.frames[branch.frame] && branch.path() === path ? matches.indexOf(branch) : -1;
  return index < 0 ? undefined : { branch, index };
}

export class FlameGraph {
  /**
   * @param {HTMLElement} section
   * @param {Address} address
   * @param {{prefix: string, showCalls?: () => void}} options `prefix` starts its keys in the
   *   address; with `showCalls`, a click also chooses the function
   */
  constructor(section, address, { prefix, showCalls }) {
    this.section = section;
    this.address = address;
    this.choosesFunction = showCalls !== undefined;
    const keys = ["zoom", "search", "match", "regex", "inverted"];
    const [zoom, search, match, regex, inverted] = keys.map((key) => prefix + key);
    this.keys = { zoom, search, match, regex, inverted };
    /** @type {Scene | undefined} */
    this.scene = undefined;
    /** What the matches were last worked out for, and what to say if that could not be done. */
    this.search = { text: "", fault: "" };
    /** The match that was stepped to, and its place. @type {{branch: Branch, index: number} | undefined} */
    this.current = undefined;

    this.input = make("input", { type: "search", placeholder: "Search", "aria-label": "Search", spellcheck: "false" });
    this.regexButton = button(".*", () => this.toggle(regex, { [match]: "" }), {
      "aria-label": "Regular expression",
      title: "Regular expression",
    });
    this.stepButtons = [
      button("‹", () => this.step(-1), { "aria-label": "Previous match", title: "Previous match (Shift+Enter)" }),
      button("›", () => this.step(1), { "aria-label": "Next match", title: "Next match (Enter)" }),
    ];
    this.invertButton = button("Leaves first", () => this.toggle(inverted, { [zoom]: "", [match]: "" }));
    this.resetButton = button("Reset zoom", () => this.zoomOut());
    this.result = make("output", { class: "result", "aria-label": "Search result" });
    this.hint = make("p", { class: "note", id: `${section.id}-hint` });
    this.notice = make("p", { class: "notice" });
    this.legend = make("ul", { class: "legend", "aria-label": "Colours" });
    this.name = make("div", { class: "frame-name" });
    this.figures = make("div", { class: "figures" });
    this.callsButton = button("Callers", () => {
      if (this.scene) address.go(this.choice(this.scene.cursor));
      showCalls?.();
    });
    this.canvas = new FlameCanvas();

    const graph = this.canvas.element;
    graph.tabIndex = 0;
    graph.setAttribute("role", "application");
    graph.setAttribute("aria-labelledby", `${section.id}-heading`);
    graph.setAttribute("aria-describedby", this.hint.id);
    const finder = make("div", { class: "finder" }, this.input, this.regexButton, ...this.stepButtons);
    required("header", section).append(finder, this.invertButton, this.resetButton);
    const words = make("div", { role: "status", "aria-label": "Frame", tabindex: "0" }, this.figures, this.name);
    const detail = make("div", { class: "detail" }, words, ...(showCalls ? [this.callsButton] : []));
    this.view = make("div", {}, graph, detail);
    section.append(this.result, this.hint, this.notice, this.legend, this.view);
    this.listen();
  }

  get isZoomed() {
    return this.scene?.zoom.parent !== undefined;
  }

  listen() {
    const { canvas, input, address, keys } = this;
    input.addEventListener("input", () => address.type(keys.search, input.value, { [keys.match]: "" }));
    input.addEventListener("keydown", ({ key, shiftKey }) => {
      if (key === "Enter") this.step(shiftKey ? -1 : 1);
    });
    canvas.element.addEventListener("keydown", (event) => this.press(event));
    canvas.canvas.addEventListener("click", (event) => {
      // The second click of a double one lands on whatever the first has moved there.
      if (event.detail < 2) this.zoomIn(canvas.branchAt(event));
    });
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
      this.search = { text, fault: "" };
      try {
        matches = query.trim() ? new Matches(root, query, { isRegex }) : undefined;
      } catch (error) {
        if (!(error instanceof SyntaxError)) throw error;
        matches = undefined;
        this.search.fault = "Not a valid regular expression";
      }
    }
    const before = this.current?.branch;
    this.current = findMatch(root, matches, address.get(keys.match));
    const stepped = this.current?.branch === before ? undefined : this.current?.branch;
    const cursor = stepped ?? (old?.zoom === zoom ? old.cursor : zoom);
    const chosen = this.choosesFunction ? subject.profile.functions.get(address.get("function")) : undefined;
    this.scene = { subject, zoom, cursor, matches, chosen };

    if (this.input.value !== query) this.input.value = query;
    this.regexButton.setAttribute("aria-pressed", String(isRegex));
    this.invertButton.setAttribute("aria-pressed", String(isInverted));
    this.resetButton.setAttribute("aria-disabled", String(!address.get(keys.zoom)));
    for (const step of this.stepButtons) step.disabled = !matches?.widths.whole;
    const order = isInverted ? "Each function is above its callers." : "Callers are above their callees.";
    const keysHint = make("span", { class: "wide" }, KEYS_HINT);
    const hint = [`${order} ${subject.hint} Click a frame to zoom in`, keysHint, "."];
    this.hint.replaceChildren(...(root.width > 0 ? hint : ["There is nothing to draw."]));
    this.notice.textContent = this.describeAbsent(zoom);
    const legend = matches ? SEARCH_LEGEND : subject.legend();
    const entries = legend.map(({ colour, name }) => make("li", {}, swatch(colour), name));
    this.legend.replaceChildren(...entries);
    this.report(this.scene);
    if (stepped) this.canvas.hovered = undefined;
    this.canvas.show(this.scene);
    if (stepped) this.canvas.scrollTo(stepped);
    this.describe();
  }

  /**
   * Says what the address asks for that is not in the graph.
   * @param {Branch} zoom
   */
  describeAbsent(zoom) {
    const { address, keys } = this;
    const where = "is not in this page, or not in what is selected";
    if (zoom.path() !== address.get(keys.zoom)) return `The frame to zoom in on ${where}. This is the nearest that is.`;
    return address.get(keys.match) && !this.current ? `The match to go to ${where}.` : "";
  }

  /** @param {Scene} scene */
  report({ subject, zoom, matches }) {
    if (!matches) {
      this.result.textContent = this.search.fault;
    } else if (matches.widths.whole === 0 && !subject.hasAny(matches.marks)) {
      this.result.textContent = subject.isPruned ? "No match in the frames that were kept" : "No match";
    } else {
      const { count, names } = matches;
      const together = subject.measure(matches.marks, zoom);
      if (!this.current || count === 1) {
        const number = count === 1 ? "1 match" : `${grouped(count)} matches of ${plural(names, "name")}`;
        this.result.textContent = count > 0 ? `${together} · ${number}` : together;
      } else {
        const { branch, index } = this.current;
        const place = `Match ${grouped(index + 1)} of ${grouped(count)}`;
        this.result.textContent = `${place}: ${subject.size(branch)} · all together: ${together}`;
      }
    }
  }

  /** Says what the pointer is on, or else the cursor. */
  describe() {
    if (!this.scene) return;
    const { subject, cursor } = this.scene;
    const { profile } = subject;
    const branch = this.canvas.hovered ?? cursor;
    const isThread = profile.frames[branch.frame].kind === "thread";
    this.name.textContent = (isThread ? "thread " : "") + profile.label(branch.frame);
    this.figures.textContent = subject.describe(branch);
    this.callsButton.disabled = profile.functionOf[cursor.frame] === NO_FUNCTION;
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
  choice({ frame, widths: { profile } }) {
    const isFunction = this.choosesFunction && profile.functionOf[frame] !== NO_FUNCTION;
    return isFunction ? { function: profile.names[frame] } : {};
  }

  /** @param {Branch | undefined} branch */
  zoomIn(branch) {
    if (!branch) return;
    this.address.go({ [this.keys.zoom]: branch.path(), [this.keys.match]: "", ...this.choice(branch) });
    this.moveCursor(branch);
  }

  zoomOut() {
    this.address.go({ [this.keys.zoom]: "", [this.keys.match]: "" });
    if (this.scene) this.moveCursor(this.scene.zoom);
  }

  /**
   * Puts the cursor on `branch`, and zooms as little as it takes to see it.
   * @param {Branch | undefined} branch
   */
  moveCursor(branch) {
    if (!branch || !this.scene) return;
    const zoom = zoomFor(branch, this.scene.zoom, this.canvas);
    if (zoom !== this.scene.zoom) this.address.go({ [this.keys.zoom]: zoom.path(), [this.keys.match]: "" });
    this.scene.cursor = branch;
    this.canvas.hovered = undefined;
    this.canvas.scrollTo(branch);
    this.canvas.draw();
    this.describe();
  }

  /** @param {number} step 1 for the next match, -1 for the one before */
  step(step) {
    const { matches, zoom } = this.scene ?? {};
    const branch = matches?.at(Math.max((this.current?.index ?? -1) + step, 0)) ?? matches?.at(0);
    if (branch && zoom) {
      const { address, keys, canvas } = this;
      address.amend({ [keys.match]: branch.path(), [keys.zoom]: zoomFor(branch, zoom, canvas).path() });
      this.moveCursor(branch);
    }
    // If the window has no room for both, the graph matters more than its controls.
    for (const part of [this.section, this.view]) part.scrollIntoView({ block: "nearest" });
  }

  /**
   * Searches for just this function, and goes to its heaviest frame.
   * @param {string} name
   */
  goTo(name) {
    const { search, regex, zoom, match } = this.keys;
    this.address.go({ [search]: `"${name}"`, [regex]: "", [zoom]: "", [match]: "" });
    this.step(1);
    this.canvas.element.focus({ preventScroll: true });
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
    this.view.scrollIntoView({ block: "nearest" });
    actions[event.key]();
  }
}
