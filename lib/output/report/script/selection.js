// The samples that the reader has selected.

import { parseTime, showTime } from "./format.js";
import { CATEGORIES, Sums, sumsBy } from "./profile.js";

/** @import { Address } from "./address.js" */
/** @import { Profile } from "./profile.js" */
/** @typedef {{first: number, last: number}} TickRange */

/** The keys of the address that a selection is made from. */
export const SELECTION_KEYS = ["event", "time", "thread", "category"];

/**
 * The times that `range` covers, as `psfilter --time` takes them.
 * @param {Profile} profile
 * @param {TickRange} range
 */
export function timeWindow({ ticks }, { first, last }) {
  if (!ticks) return "";
  const end = (/** @type {number} */ tick) => ticks.start + BigInt(tick) * ticks.interval;
  return `${showTime(end(first - 1))},${showTime(end(last) - 1n)}`;
}

/**
 * @param {Profile} profile
 * @param {string} window
 * @returns {TickRange | undefined}
 */
function parseWindow({ ticks }, window) {
  const [from, to] = window.split(",").map(parseTime);
  if (!ticks || from === undefined || to === undefined || from > to) return undefined;
  const tick = (/** @type {bigint} */ time) => Number((time - ticks.start) / ticks.interval) + 1;
  const [first, last] = [Math.max(tick(from), 1), Math.min(tick(to), ticks.count)];
  return first <= last ? { first, last } : undefined;
}

/**
 * A 1 for each of `count` numbers that is chosen, or for all if none is.
 * @param {number} count
 * @param {Set<number>} chosen
 */
function markChosen(count, chosen) {
  const marks = new Uint8Array(count).fill(chosen.size === 0 ? 1 : 0);
  for (const id of chosen) marks[id] = 1;
  return marks;
}

/**
 * It takes the same steps for any selection, so what the browser compiled for the first serves all.
 * @param {Profile} profile
 * @param {number} event
 * @param {number} first the first tick
 * @param {number} last
 * @param {Uint8Array} threads
 * @param {Uint8Array} categories
 */
function markPortions({ eventOf, tickOf, threadOf, categoryOf }, event, first, last, threads, categories) {
  const marks = new Uint8Array(eventOf.length);
  for (let portion = 0; portion < marks.length; portion++) {
    const isInTime = Number(tickOf[portion] >= first) & Number(tickOf[portion] <= last);
    const isChosen = threads[threadOf[portion]] & categories[categoryOf[portion]];
    marks[portion] = Number(eventOf[portion] === event) & isInTime & isChosen;
  }
  return marks;
}

export class SampleSelection {
  /**
   * @param {Profile} profile
   * @param {Address} address
   */
  constructor(profile, address) {
    this.profile = profile;
    const named = profile.events.findIndex(({ name, isLeftOut }) => name === address.get("event") && !isLeftOut);
    const withWeight = profile.events.findIndex(({ isZero, isLeftOut }) => !isZero && !isLeftOut);
    this.eventNumber = named >= 0 ? named : Math.max(withWeight, 0);
    /** Whether the page passed over its first event, which would have left it empty. */
    this.isSecondChoice = named < 0 && this.eventNumber > 0;
    this.event = profile.events[this.eventNumber];
    const range = parseWindow(profile, address.get("time"));
    // The time that was selected in another event would leave nothing of one that has no times.
    this.range = this.event.span === null ? undefined : range;
    // Either set is empty if all are selected.
    const [threads, categories] = [address.all("thread"), address.all("category")];
    this.threads = new Set(profile.threads.filter((id) => threads.includes(profile.threadName(id))));
    this.categories = new Set(
      this.allCategories().filter((id) => categories.includes(profile.categories[id].name)),
    );
    this.isWhole = !this.range && this.threads.size === 0 && this.categories.size === 0;
    const threadNames = [...this.threads].map((id) => profile.threadName(id));
    const categoryNames = [...this.categories].map((id) => profile.categories[id].name);
    /** What the address asks for that the page does not have. */
    this.absent = [
      ...(named < 0 && address.get("event") ? [`event ${address.get("event")}`] : []),
      ...(!range && address.get("time") ? [`time ${address.get("time")}`] : []),
      ...threads.filter((name) => !threadNames.includes(name)).map((name) => `thread ${name}`),
      ...categories.filter((name) => !categoryNames.includes(name)).map((name) => `category ${name}`),
    ];

    this.marks = this.mark(undefined);
    this.weights = new Sums(profile, profile.weightOf, this.marks);
    this.samples = sumsBy(profile.eventOf, profile.events.length, profile.samplesOf, this.marks)[this.eventNumber];
    /** What shares are of. Weights of both signs would cancel, so they count without their signs. */
    this.basis = this.event.hasNegatives ? this.magnitude() : this.weights.whole;
    /** The selected samples whose stacks were cut short. */
    this.pruned = profile.prunedFrame < 0 ? undefined : this.prunedWeights();
  }

  magnitude() {
    if (this.isWhole) return this.event.whole;
    // What came and went again is no part of what a heap grew by.
    if (this.event.isGrowth && this.weights.whole > 0) return this.weights.whole;
    return this.profile.weightOf.reduce((sum, weight, portion) => sum + this.marks[portion] * Math.abs(weight), 0);
  }

  allCategories() {
    return Object.keys(this.profile.categories).map(Number);
  }

  prunedWeights() {
    const marks = this.profile.portionsUnder((frame) => frame === this.profile.prunedFrame);
    const isAny = marks.some((mark, portion) => mark && this.marks[portion]);
    return isAny ? this.weights.only(marks) : undefined;
  }

  /**
   * Marks the portions that would be selected but for one choice. A control shows those, so that
   * what it leaves out can still be seen and added.
   * @param {"time" | "thread" | "category"} lifted
   */
  marksWithout(lifted) {
    const isChosen = { time: this.range, thread: this.threads.size, category: this.categories.size };
    return isChosen[lifted] ? this.mark(lifted) : this.marks;
  }

  /** @param {"time" | "thread" | "category" | undefined} lifted */
  mark(lifted) {
    const { profile } = this;
    const range = (lifted === "time" ? undefined : this.range) ?? { first: 0, last: profile.ticks?.count ?? 0 };
    const threads = markChosen(profile.frames.length, lifted === "thread" ? new Set() : this.threads);
    const categories = markChosen(CATEGORIES, lifted === "category" ? new Set() : this.categories);
    return markPortions(profile, this.eventNumber, range.first, range.last, threads, categories);
  }
}
