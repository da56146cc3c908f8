// The colours of the categories, and how much of a frame has each.

import { CATEGORIES } from "./profile.js";

/** @import { Profile, Sums } from "./profile.js" */
/**
 * @typedef {object} Hue
 * @property {string} colour
 * @property {string} name
 * @property {Int32Array} portions those that have it
 * @property {Int32Array} before for each portion, how many of those come before it
 */

/** @type {WeakMap<Profile, Hue[]>} */
const knownHues = new WeakMap();

/**
 * One for each colour; none if the records have no categories.
 * @param {Profile} profile
 */
export function huesOf(profile) {
  const hues = knownHues.get(profile) ?? findHues(profile);
  knownHues.set(profile, hues);
  return hues;
}

/** @param {Profile} profile */
function findHues({ categories, categoryOf }) {
  const all = Object.values(categories);
  if (!all.some((category) => category.word)) return [];
  return [...new Set(all.map((category) => category.colour))].map((colour) => {
    const owners = Object.entries(categories).filter(([, category]) => category.colour === colour);
    const isOwner = new Uint8Array(CATEGORIES);
    for (const [id] of owners) isOwner[+id] = 1;
    const name = owners.length > 1 ? "other categories" : owners[0][1].name;
    return { colour, name, ...listPortions(categoryOf, isOwner) };
  });
}

/**
 * @param {Int32Array} categoryOf
 * @param {Uint8Array} isWanted
 */
function listPortions(categoryOf, isWanted) {
  const portions = new Int32Array(categoryOf.length);
  const before = new Int32Array(categoryOf.length + 1);
  for (let portion = 0; portion < categoryOf.length; portion++) {
    portions[before[portion]] = portion;
    before[portion + 1] = before[portion] + isWanted[categoryOf[portion]];
  }
  return { portions: portions.slice(0, before[categoryOf.length]), before };
}

/** The part of some sums that has one hue. All hues together take one pass over the portions. */
export class HueSums {
  /**
   * @param {Sums} sums
   * @param {Hue} hue
   */
  constructor({ profile, values, marks }, { portions, before }) {
    this.profile = profile;
    this.before = before;
    this.running = runningSumsOf(portions, values, marks);
    this.whole = this.running[portions.length];
  }

  /** @param {number} node */
  own(node) {
    return this.upTo(node + 1) - this.upTo(node);
  }

  /** @param {number} node */
  total(node) {
    return this.upTo(this.profile.endOf[node]) - this.upTo(node);
  }

  /** @param {number} node */
  upTo(node) {
    return this.running[this.before[this.profile.firstPortionOf[node]]];
  }
}

/**
 * @param {Int32Array} portions
 * @param {Float64Array} values
 * @param {Uint8Array} marks
 */
function runningSumsOf(portions, values, marks) {
  const running = new Float64Array(portions.length + 1);
  for (let index = 0; index < portions.length; index++) {
    running[index + 1] = running[index] + marks[portions[index]] * values[portions[index]];
  }
  return running;
}
