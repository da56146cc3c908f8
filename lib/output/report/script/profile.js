// The profile that data/pack.rs put in the page.
//
// It is a call tree in arrays, each node before its callees. A node's samples are in portions, one
// for each event, category and tick of time. Portions are in the order of their nodes, so those of
// a whole branch lie in a row.

import { nameHash } from "./names.js";

/** @import { Sheet } from "./sheets.js" */
/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {"thread" | "pruned"} [kind] absent for a function
 * @property {string} [file] of a function that is unknown, or whose name is in other files too
 * @property {string} [word] a thread's name, quoted for a shell
 *
 * @typedef {object} ProfileEvent
 * @property {string} name
 * @property {string} label what it is, in plain words where there are any
 * @property {string} title the page's heading, unless the user gave one
 * @property {boolean} isZero whether its weights add up to nothing
 * @property {boolean} hasNegatives
 * @property {boolean} isGrowth whether its weights are changes in the live heap
 * @property {string | null} word its name, quoted for a shell
 * @property {string} unit
 * @property {string} noun what its counts count
 * @property {number | null} span nanoseconds from its first sample to its last
 * @property {number} whole what the shares of all its samples are of
 * @property {string | null} caveat what its figures are easily mistaken for
 * @property {boolean} isLeftOut
 * @property {number} [divisor] in a comparison, what the weights are divided by
 *
 * @typedef {object} Category
 * @property {string} name
 * @property {string} colour
 * @property {string} [word] its name, quoted for a shell
 * @property {boolean} [isRest] whether it stands for many
 *
 * @typedef {object} Comparison
 * @property {string} event
 * @property {boolean} knowsNoise whether there are enough runs to tell a change from noise
 * @property {Sheet} changes
 * @property {Sheet | null} trend
 * @property {string[]} threads by the numbers that the portions have in place of ticks
 * @property {string[]} categories
 *
 * @typedef {object} Preface
 * @property {Frame[]} frames
 * @property {ProfileEvent[]} events
 * @property {Record<number, Category>} categories
 * @property {Comparison} [comparison]
 * @property {boolean} [hasUntimed] whether some record of any event had no time
 * @property {boolean} [hasDefaultCategories] whether pscat-cat gives those without any flags
 * @property {number} nodes
 * @property {number} portions
 * @property {{start: string, interval: string, count: number} | null} ticks
 */

/** The number of the root node, and of its frame. As a thread it stands for those without a name. */
export const ROOT = 0;
export const NO_FUNCTION = -1;
/** The number of a category is less than this. */
export const CATEGORIES = 256;

class VarintReader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  /**
   * @template {Int32Array | Float64Array} Column
   * @param {Column} column
   */
  fill(column) {
    const { bytes } = this;
    let { at } = this;
    for (let index = 0; index < column.length; index++) {
      let byte = bytes[at++];
      const isNegative = byte & 1;
      let size = (byte & 0x7f) >> 1;
      for (let scale = 64; byte & 0x80; scale *= 128) {
        byte = bytes[at++];
        size += (byte & 0x7f) * scale;
      }
      column[index] = isNegative ? -size - 1 : size;
    }
    this.at = at;
    return column;
  }
}

export class Profile {
  /** @param {string} base64 */
  static async unpack(base64) {
    const text = atob(base64);
    const packed = new Uint8Array(text.length);
    for (let index = 0; index < text.length; index++) packed[index] = text.charCodeAt(index);
    const stream = new DecompressionStream("gzip");
    const unpacked = new Response(stream.readable).arrayBuffer();
    const writer = stream.writable.getWriter();
    const [buffer] = await Promise.all([unpacked, writer.write(packed), writer.close()]);
    const bytes = new Uint8Array(buffer);
    const end = bytes.indexOf(10);
    const preface = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
    return new Profile(preface, new VarintReader(bytes.subarray(end + 1)));
  }

  /**
   * @param {Preface} preface
   * @param {VarintReader} reader
   */
  constructor({ frames, events, categories, nodes, portions, ticks, ...about }, reader) {
    this.frames = frames;
    this.events = events;
    this.categories = categories;
    this.comparison = about.comparison;
    this.hasUntimed = about.hasUntimed;
    this.hasDefaultCategories = about.hasDefaultCategories;
    this.ticks = ticks && { ...ticks, start: BigInt(ticks.start), interval: BigInt(ticks.interval) };

    // By node.
    this.frameOf = reader.fill(new Int32Array(nodes));
    const rises = reader.fill(new Int32Array(nodes));
    const lengths = reader.fill(new Int32Array(nodes));
    this.callerOf = new Int32Array(nodes);
    /** The first node after its branch. */
    this.endOf = new Int32Array(nodes).fill(nodes);
    this.firstPortionOf = new Int32Array(nodes + 1);

    // By portion.
    this.eventOf = reader.fill(new Int32Array(portions));
    this.categoryOf = reader.fill(new Int32Array(portions));
    /** From 1; 0 is no time. */
    this.tickOf = reader.fill(new Int32Array(portions));
    this.samplesOf = reader.fill(new Float64Array(portions));
    this.weightOf = reader.fill(new Float64Array(portions));
    /** For a wait, the frame that it is charged to; otherwise the root. */
    this.waiterOf = reader.fill(new Int32Array(portions));
    /** The frame of the thread, or that of pruned frames if it may be among those. */
    this.threadOf = new Int32Array(portions);

    this.depth = this.link(rises, lengths);
    this.hasWaits = this.waiterOf.some((frame) => frame !== ROOT);
    this.prunedFrame = frames.findIndex((frame) => frame.kind === "pruned");

    /** The frames that `threadOf` can hold. */
    this.threads = frames.flatMap(({ kind }, frame) => (kind || frame === ROOT ? [frame] : []));
    /** A 1 for each portion, to count them by, and to mark them all. */
    this.ones = new Float64Array(portions).fill(1);
    this.allPortions = new Uint8Array(portions).fill(1);

    /** What the tables call each frame. */
    this.names = this.nameFrames();
    /** The first frame with each name stands for the function. @type {Map<string, number>} */
    this.functions = new Map();
    this.functionOf = Int32Array.from(this.names, (name, frame) => {
      if (frame === ROOT || frames[frame].kind === "thread") return NO_FUNCTION;
      if (!this.functions.has(name)) this.functions.set(name, frame);
      return this.functions.get(name) ?? frame;
    });
    /** The functions in the order of their names, which breaks ties in the tables. */
    this.functionsByName = [...this.functions.keys()].sort().map((name) => this.functions.get(name) ?? ROOT);
    /**
     * Four numbers for each node that has portions of its own or is not inside another call of its
     * function: that function, its first portion, the end of its own, and the end of those that it
     * adds to the function's total.
     */
    this.spans = this.findSpans();
  }

  /** As in pscat-top, a function's file is named only if there are several of its name. */
  nameFrames() {
    const unknown = this.frames.filter(({ name, kind }) => name === "[unknown]" && !kind).length;
    return this.frames.map(({ name }, frame) => (name === "[unknown]" && unknown === 1 ? name : this.label(frame)));
  }

  findSpans() {
    const { frameOf, functionOf, endOf, firstPortionOf } = this;
    const spans = new Int32Array(4 * frameOf.length);
    const countedUntil = new Int32Array(this.frames.length);
    let length = 0;
    for (let node = 1; node < frameOf.length; node++) {
      const id = functionOf[frameOf[node]];
      const first = firstPortionOf[node];
      const isOutermost = id !== NO_FUNCTION && node >= countedUntil[id];
      if (!isOutermost && (id === NO_FUNCTION || firstPortionOf[node + 1] === first)) continue;
      if (isOutermost) countedUntil[id] = endOf[node];
      spans[length++] = id;
      spans[length++] = first;
      spans[length++] = firstPortionOf[node + 1];
      spans[length++] = isOutermost ? firstPortionOf[endOf[node]] : first;
    }
    return spans.slice(0, length);
  }

  /**
   * Works out what the packed columns only imply. Returns the depth of the tree.
   * @param {Int32Array} rises
   * @param {Int32Array} lengths
   */
  link(rises, lengths) {
    const { frameOf, callerOf, endOf, firstPortionOf, tickOf, threadOf, waiterOf } = this;
    const path = new Int32Array(frameOf.length);
    let [depth, deepest, newFrames, thread] = [0, 0, 0, ROOT];
    for (let node = 0; node < frameOf.length; node++) {
      frameOf[node] = frameOf[node] === 0 ? newFrames++ : frameOf[node] - 1;
      for (let rise = rises[node]; rise > 0; rise--) endOf[path[--depth]] = node;
      callerOf[node] = depth > 0 ? path[depth - 1] : ROOT;
      if (depth === 1) thread = this.frames[frameOf[node]].kind ? frameOf[node] : ROOT;
      path[depth++] = node;
      deepest = Math.max(deepest, depth);
      const first = firstPortionOf[node];
      firstPortionOf[node + 1] = first + lengths[node];
      for (let portion = first; portion < first + lengths[node]; portion++) {
        if (portion > first) tickOf[portion] += tickOf[portion - 1];
        threadOf[portion] = thread;
        waiterOf[portion] = frameOf[path[Math.min(waiterOf[portion], depth - 1)]];
      }
    }
    return deepest;
  }

  /** @param {number} frame */
  label(frame) {
    const { name, file } = this.frames[frame];
    return file ? `${name} (${file})` : name;
  }

  /**
   * What a link calls a frame. It comes from the name, so it holds in a page of another run too.
   * @param {number} frame
   */
  linkName(frame) {
    return nameHash((this.frames[frame].kind ?? "") + this.label(frame)).toString(36);
  }

  /** @param {number} thread */
  threadName(thread) {
    return thread === ROOT ? "[no name]" : this.frames[thread].name;
  }

  /**
   * Marks the portions whose stacks have a frame that is wanted.
   * @param {(frame: number) => boolean} isWanted
   */
  portionsUnder(isWanted) {
    const { frameOf, endOf, firstPortionOf } = this;
    const marks = new Uint8Array(this.weightOf.length);
    for (let node = 1; node < frameOf.length; ) {
      const isMarked = isWanted(frameOf[node]);
      if (isMarked) marks.fill(1, firstPortionOf[node], firstPortionOf[endOf[node]]);
      node = isMarked ? endOf[node] : node + 1;
    }
    return marks;
  }
}

/**
 * @param {Uint8Array} marks
 * @param {Uint8Array} others
 */
function both(marks, others) {
  const shared = new Uint8Array(marks.length);
  for (let index = 0; index < marks.length; index++) shared[index] = marks[index] & others[index];
  return shared;
}

/**
 * @param {Float64Array} values
 * @param {Uint8Array} marks
 */
function runningSums(values, marks) {
  const running = new Float64Array(values.length + 1);
  for (let index = 0; index < values.length; index++) {
    running[index + 1] = running[index] + marks[index] * values[index];
  }
  return running;
}

/**
 * The sum of the marked values for each of the `count` numbers that `column` can hold.
 * @param {Int32Array} column
 * @param {number} count
 * @param {Float64Array} values
 * @param {Uint8Array} marks
 */
export function sumsBy(column, count, values, marks) {
  const sums = new Float64Array(count);
  for (let index = 0; index < marks.length; index++) sums[column[index]] += marks[index] * values[index];
  return sums;
}

/** A value for each portion, added up so that the sum for any node takes one subtraction. */
export class Sums {
  /**
   * @param {Profile} profile
   * @param {Float64Array} values
   * @param {Uint8Array} [marks] if given, only the portions that have a 1 here count
   */
  constructor(profile, values, marks = profile.allPortions) {
    this.profile = profile;
    this.values = values;
    this.marks = marks;
    this.running = runningSums(values, marks);
    this.whole = this.running[values.length];
  }

  /** @param {number} node */
  own(node) {
    const { firstPortionOf } = this.profile;
    return this.running[firstPortionOf[node + 1]] - this.running[firstPortionOf[node]];
  }

  /** @param {number} node */
  total(node) {
    const { firstPortionOf, endOf } = this.profile;
    return this.running[firstPortionOf[endOf[node]]] - this.running[firstPortionOf[node]];
  }

  /**
   * The same sums over fewer portions.
   * @param {Uint8Array} marks
   * @returns {Sums}
   */
  only(marks) {
    return new Sums(this.profile, this.values, both(this.marks, marks));
  }
}
