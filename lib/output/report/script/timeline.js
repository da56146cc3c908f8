// Weight over time, in which a stretch can be selected by dragging or with two handles.

import { make, startDrawing, themeColour, whenLookChanges } from "./dom.js";
import { showAmount, showTime } from "./format.js";
import { timeWindow } from "./selection.js";

/** @import { Address } from "./address.js" */
/** @import { Profile } from "./profile.js" */
/** @import { SampleSelection, TickRange } from "./selection.js" */

const NARROWEST_BAR = 6;
/** Bars with fewer samples than this, on average, would show only chance. */
const SAMPLES_PER_BAR = 10;

export class Timeline {
  /**
   * @param {Profile} profile
   * @param {NonNullable<Profile["ticks"]>} ticks
   * @param {Address} address
   */
  constructor(profile, ticks, address) {
    this.profile = profile;
    this.ticks = ticks;
    this.address = address;
    this.unit = "";
    /** Whether the bars are the sums so far, as for changes in the live heap. */
    this.isLevel = false;
    const samples = profile.samplesOf.reduce((a, b) => a + b, 0);
    this.mostBars = Math.max(samples / SAMPLES_PER_BAR, 40);
    /** The weight in each tick, by colour. @type {Map<string, Float64Array>} */
    this.layers = new Map();
    /** @type {TickRange} */
    this.range = { first: 1, last: ticks.count };
    this.canvas = make("canvas", { role: "img", "aria-label": "Timeline" });
    this.handles = { first: this.makeHandle("first", "Start"), last: this.makeHandle("last", "End") };
    this.caption = make("span");
    this.plot = make("div", { class: "timeline" }, this.canvas, this.handles.first, this.handles.last);
    const [start, end] = [0, ticks.count].map((tick) => make("span", {}, this.timeAfter(tick)));
    this.element = make("div", {}, this.plot, make("p", { class: "axis" }, start, this.caption, end));
    this.plot.addEventListener("pointerdown", (event) => this.drag(event));
    whenLookChanges(this.plot, () => this.draw());
  }

  /** @param {number} tick */
  timeAfter(tick) {
    return `${showTime(this.ticks.start + BigInt(tick) * this.ticks.interval)} s`;
  }

  /**
   * @param {"first" | "last"} side
   * @param {string} name
   */
  makeHandle(side, name) {
    const { count } = this.ticks;
    const handle = make("div", {
      class: `handle ${side}`,
      role: "slider",
      tabindex: "0",
      "aria-label": `${name} of the selected time`,
      "aria-valuemin": "1",
      "aria-valuemax": String(count),
    });
    handle.addEventListener("keydown", (event) => {
      const stride = event.shiftKey ? 1 : Math.ceil(count / 100);
      const page = Math.ceil(count / 10);
      /** @type {Record<string, number | undefined>} */
      const steps = {
        ArrowLeft: -stride, ArrowDown: -stride, PageDown: -page, Home: -count,
        ArrowRight: stride, ArrowUp: stride, PageUp: page, End: count,
      };
      const step = steps[event.key];
      if (step === undefined || event.altKey) return;
      event.preventDefault();
      const { first, last } = this.range;
      const [least, most] = side === "first" ? [1, last] : [first, count];
      const range = { ...this.range, [side]: Math.min(Math.max(this.range[side] + step, least), most) };
      this.address[event.repeat ? "amend" : "go"](this.changeFor(range));
    });
    return handle;
  }

  /** @param {TickRange} range */
  changeFor(range) {
    const isAll = range.first === 1 && range.last === this.ticks.count;
    return { time: isAll ? "" : timeWindow(this.profile, range) };
  }

  /**
   * A drag selects, or moves a handle. A click selects all again.
   * @param {PointerEvent} down
   */
  drag(down) {
    if (down.button !== 0) return;
    const { count } = this.ticks;
    const tickAt = (/** @type {PointerEvent} */ { clientX }) => {
      const { left, width } = this.canvas.getBoundingClientRect();
      return Math.min(Math.max(Math.ceil(((clientX - left) / width) * count), 1), count);
    };
    const before = this.range;
    const { first, last } = this.handles;
    const anchor = down.target === first ? before.last : down.target === last ? before.first : tickAt(down);
    let hasMoved = false;
    const listening = new AbortController();
    const { signal } = listening;
    this.plot.setPointerCapture(down.pointerId);
    this.plot.addEventListener("pointermove", (event) => {
      hasMoved ||= Math.abs(event.clientX - down.clientX) > 2;
      if (!hasMoved) return;
      this.range = { first: Math.min(anchor, tickAt(event)), last: Math.max(anchor, tickAt(event)) };
      this.draw();
    }, { signal });
    this.plot.addEventListener("pointerup", () => {
      listening.abort();
      if (hasMoved) this.address.go(this.changeFor(this.range));
      else if (down.target === this.canvas) this.address.go({ time: "" });
    }, { signal });
    this.plot.addEventListener("pointercancel", () => {
      listening.abort();
      this.range = before;
      this.draw();
    }, { signal });
  }

  /** @param {SampleSelection} selection */
  render(selection) {
    const { categories, categoryOf, tickOf, weightOf } = this.profile;
    const hasCategories = Object.values(categories).some((category) => category.word);
    this.layers.clear();
    /** @type {Float64Array[]} */
    const layerOf = [];
    // What has no category goes on top, so that the colours start from the axis.
    const order = Object.entries(categories).sort(([, a], [, b]) => Number(!a.word) - Number(!b.word));
    for (const [id, category] of order) {
      const colour = hasCategories ? category.colour : "";
      layerOf[+id] = this.layers.get(colour) ?? new Float64Array(this.ticks.count + 1);
      this.layers.set(colour, layerOf[+id]);
    }
    const marks = selection.marksWithout("time");
    for (let portion = 0; portion < marks.length; portion++) {
      if (marks[portion]) layerOf[categoryOf[portion]][tickOf[portion]] += weightOf[portion];
    }
    this.unit = selection.event.unit;
    this.isLevel = selection.event.isGrowth;
    for (const weights of this.isLevel ? this.layers.values() : []) {
      for (let tick = 2; tick < weights.length; tick++) weights[tick] += weights[tick - 1];
    }
    this.range = selection.range ?? { first: 1, last: this.ticks.count };
    this.element.hidden = selection.event.span === null;
    this.draw();
  }

  draw() {
    const context = startDrawing(this.canvas);
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const { count, interval } = this.ticks;
    if (width === 0) return;
    const ticksPerBar = Math.ceil(count / Math.min(width / NARROWEST_BAR, this.isLevel ? count : this.mostBars));
    const bars = [];
    for (let first = 1; first <= count; first += ticksPerBar) {
      const [start, end] = this.ticksOfBar(first, Math.min(first + ticksPerBar, count + 1));
      const parts = [...this.layers].map(([colour, weights]) => {
        const weight = weights.subarray(start, end).reduce((a, b) => a + b, 0);
        return { colour: colour || themeColour("bar"), weight: Math.max(weight, 0) };
      });
      bars.push({ first, parts, weight: parts.reduce((sum, part) => sum + part.weight, 0) });
    }
    const tallest = Math.max(...bars.map((bar) => bar.weight));
    const xAfter = (/** @type {number} */ tick) => Math.round((tick / count) * width);
    for (const { first, parts } of bars) {
      const [x, end] = [xAfter(first - 1), xAfter(first - 1 + ticksPerBar)];
      let y = height;
      for (const { colour, weight } of parts) {
        const rise = (weight / (tallest || 1)) * height;
        context.fillStyle = colour;
        context.fillRect(x, (y -= rise), end - x - 1, rise);
      }
    }
    const { first, last } = this.range;
    context.globalAlpha = 0.72;
    context.fillStyle = themeColour("card");
    context.fillRect(0, 0, xAfter(first - 1), height);
    context.fillRect(xAfter(last), 0, width, height);
    this.place(this.handles.first, first, first - 1);
    this.place(this.handles.last, last, last);
    const bar = showAmount(Number(interval) * ticksPerBar, "ns");
    const most = showAmount(tallest, this.unit);
    this.caption.textContent = this.isLevel
      ? `The live heap; the tallest bar is ${most}. Drag to see what grew.`
      : `Drag to select. A bar is ${bar}; the tallest is ${most}.`;
  }

  /**
   * The ticks that a bar adds up, of those from `start` up to `end`. For a level it is the highest.
   * @param {number} start
   * @param {number} end
   */
  ticksOfBar(start, end) {
    if (!this.isLevel) return [start, end];
    const layers = [...this.layers.values()];
    const level = (/** @type {number} */ tick) => layers.reduce((sum, weights) => sum + weights[tick], 0);
    let highest = start;
    for (let tick = start; tick < end; tick++) if (level(tick) > level(highest)) highest = tick;
    return [highest, highest + 1];
  }

  /**
   * @param {HTMLElement} handle
   * @param {number} tick
   * @param {number} edge the number of ticks to its left
   */
  place(handle, tick, edge) {
    handle.style.left = `${(100 * edge) / this.ticks.count}%`;
    handle.setAttribute("aria-valuenow", String(tick));
    handle.setAttribute("aria-valuetext", this.timeAfter(edge));
  }
}
