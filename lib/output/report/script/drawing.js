// The zoom and the search of the SVG that drawing/svg.rs writes.
//
// Every figure comes from the weights in the markup, and none from what is on the screen.

import { showAmount, smallPercent } from "./format.js";
import { fitted, searchPattern } from "./names.js";

/** The width of a letter in a frame. */
const LETTER = 7.3;

/** @param {string} selector */
function found(selector) {
  const element = document.querySelector(selector);
  if (!element) throw new Error(`the drawing has no ${selector}`);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
function html(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

class DrawnFrame {
  /** @param {Element} group */
  constructor(group) {
    const [title, rect, text] = group.children;
    const number = (/** @type {string} */ name) => Number(rect.getAttribute(name));
    const longName = document.getElementById(rect.getAttribute("fg:name") ?? "");
    this.group = group;
    this.rect = rect;
    this.text = text;
    this.name = longName?.textContent ?? (title.textContent ?? "").replace(/ \([^()]*\)$/, "");
    /** The root, or frames too narrow to draw. */
    this.isStub = group.classList.contains("stub");
    this.y = number("y");
    this.start = number("fg:x");
    this.weight = number("fg:w");
    /** The weight in it that a search may miss. */
    this.unseen = longName?.classList.contains("cut") ? this.weight : number("fg:cut");
  }

  /**
   * Whether all the stacks of `other` go through this frame.
   * @param {DrawnFrame} other
   */
  holds({ y, start, weight }) {
    return this.y <= y && this.start <= start && start + weight <= this.start + this.weight;
  }

  /**
   * @param {DrawnFrame} zoom
   * @param {number} pixels the width of the graph
   */
  place(zoom, pixels) {
    const [isInside, isCaller] = [zoom.holds(this), this !== zoom && this.holds(zoom)];
    this.group.setAttribute("display", isInside || isCaller ? "inline" : "none");
    this.group.classList.toggle("caller", isCaller);
    if (!isInside && !isCaller) return;
    const [left, share] = isInside ? [(this.start - zoom.start) / zoom.weight, this.weight / zoom.weight] : [0, 1];
    for (const element of [this.rect, this.text]) element.setAttribute("x", `${100 * left}%`);
    this.rect.setAttribute("width", `${100 * share}%`);
    this.text.textContent = fitted(this.name, Math.floor((share * pixels - 6) / LETTER));
  }
}

class Drawing {
  constructor() {
    this.graph = found("#frames");
    /** Each comes before its callees. */
    this.frames = [...this.graph.children].map((group) => new DrawnFrame(group));
    this.zoom = this.frames[0];
    this.input = /** @type {HTMLInputElement} */ (
      html("input", { type: "search", placeholder: "Search", "aria-label": "Search", spellcheck: "false" })
    );
    this.regex = html("button", { title: "Regular expression", "aria-pressed": "false" }, ".*");
    this.reset = html("button", {}, "Reset zoom");
    this.result = html("output", { "aria-label": "Search result" });
    const box = document.createElementNS("http://www.w3.org/2000/svg", "foreignObject");
    for (const [name, value] of Object.entries({ x: "1%", y: "27", width: "98%", height: "57" })) {
      box.setAttribute(name, value);
    }
    box.append(html("div", {}, html("div", { class: "controls" }, this.input, this.regex, this.reset), this.result));
    found("#bar").append(box, html("meta", { name: "viewport", content: "width=device-width, initial-scale=1" }));
    this.listen();
    this.zoomTo(this.zoom);
  }

  get isRegex() {
    return this.regex.getAttribute("aria-pressed") === "true";
  }

  listen() {
    this.input.addEventListener("input", () => this.search());
    this.regex.addEventListener("click", () => {
      this.regex.setAttribute("aria-pressed", String(!this.isRegex));
      this.search();
    });
    this.reset.addEventListener("click", () => this.zoomTo(this.frames[0]));
    addEventListener("click", ({ target, detail }) => {
      const frame = this.frames.find(({ rect }) => rect === target);
      // The second click of a double one lands on whatever the first has moved there.
      if (frame && detail < 2) this.zoomTo(frame);
    });
    addEventListener("keydown", (event) => {
      if (event.target === this.input) return;
      if (event.key === "Escape") this.zoomTo(this.frames[0]);
      if (event.key !== "/") return;
      event.preventDefault();
      this.input.focus();
    });
    addEventListener("resize", () => this.zoomTo(this.zoom));
    addEventListener("scroll", () => found("#bar").setAttribute("transform", `translate(0 ${scrollY})`));
  }

  /** @param {DrawnFrame} zoom */
  zoomTo(zoom) {
    this.zoom = zoom;
    this.reset.toggleAttribute("disabled", zoom === this.frames[0]);
    const pixels = 0.98 * document.documentElement.getBoundingClientRect().width;
    for (const frame of this.frames) frame.place(zoom, pixels);
    this.search();
  }

  search() {
    /** @type {RegExp | undefined} */
    let pattern;
    this.result.textContent = "";
    try {
      if (this.input.value.trim()) pattern = searchPattern(this.input.value, this);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      this.result.textContent = "Not a valid regular expression";
    }
    /** The matches that are not inside another, and the frames outside those that may hide one. */
    const [matches, unseen] = /** @type {DrawnFrame[][]} */ ([[], []]);
    for (const frame of this.frames) {
      const isMatch = !frame.isStub && pattern !== undefined && pattern.test(frame.name);
      frame.group.classList.toggle("match", isMatch);
      if (matches.at(-1)?.holds(frame)) continue;
      if (isMatch) matches.push(frame);
      else if (frame.unseen > 0) unseen.push(frame);
    }
    if (pattern) this.result.textContent = this.measure(matches, unseen);
  }

  /**
   * @param {DrawnFrame[]} matches
   * @param {DrawnFrame[]} unseen
   */
  measure(matches, unseen) {
    const { zoom, frames: [root] } = this;
    if (matches.length === 0) return unseen.length > 0 ? "No match in the frames that were drawn" : "No match";
    const sum = (/** @type {DrawnFrame[]} */ frames) => frames.reduce((sum, { weight }) => sum + weight, 0);
    const bound = (/** @type {DrawnFrame[]} */ frames) => (frames.length > 0 ? "at least " : "");
    const amount = showAmount(sum(matches), this.graph.getAttribute("fg:unit") ?? "");
    const ofAll = `${bound(unseen)}${smallPercent(sum(matches) / root.weight)} of the whole (${amount})`;
    if (zoom === root) return ofAll;
    if (matches.some((match) => match.holds(zoom))) return `${ofAll}; 100.0% of the zoom`;
    const inZoom = sum(matches.filter((match) => zoom.holds(match)));
    // Narrow frames hide what their caller says.
    const hiding = zoom.isStub ? [zoom] : unseen.filter((frame) => zoom.holds(frame));
    const share = inZoom === 0 && hiding.length === 0 ? "none" : bound(hiding) + smallPercent(inZoom / zoom.weight);
    return `${ofAll}; ${share} of the zoom`;
  }
}

new Drawing();
