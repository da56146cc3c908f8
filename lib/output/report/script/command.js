// The command that selects the same records as the page.

import { timeWindow } from "./selection.js";

/** @import { SampleSelection } from "./selection.js" */

/** psfilter refuses to test a record that has no time. Those of losses must go on all the same. */
const KEEP_TIMED = `awk -F '\\t' '$1 != "-" || $7 == "lost"'`;

/**
 * There is none if psfilter has no words for the records.
 * @param {SampleSelection} selection
 */
export function commandFor(selection) {
  const { profile, event, range } = selection;
  const threads = profile.threads.map((id) => ({
    word: profile.frames[id].word,
    hidesNames: id === profile.prunedFrame && profile.threadOf.includes(id),
    isChosen: selection.threads.has(id),
  }));
  const categories = selection.allCategories().map((id) => ({
    word: profile.categories[id].word,
    hidesNames: Boolean(profile.categories[id].isRest) && profile.categoryOf.includes(id),
    isChosen: selection.categories.has(id),
  }));
  if (!event.word && profile.events.length > 1) return undefined;
  const options = event.word ? [`--event ${event.word}`] : [];
  const exclusions = [];
  for (const [flag, choices] of Object.entries({ "--comm": threads, "--category": categories })) {
    const chosen = choices.filter((choice) => choice.isChosen);
    if (chosen.every((choice) => choice.word)) {
      options.push(...chosen.map((choice) => `${flag} ${choice.word}`));
      continue;
    }
    // The records that have no name are selected by dropping all the others.
    if (choices.some((choice) => choice.hidesNames)) return undefined;
    const others = choices.filter((choice) => !choice.isChosen && choice.word);
    const dropped = others.map((choice) => `${flag} ${choice.word}`);
    if (dropped.length > 0) exclusions.push(`psfilter -v ${dropped.join(" ")}`);
  }
  if (range) options.push(`--time ${timeWindow(profile, range)}`);
  return [
    ...(selection.categories.size > 0 && profile.hasDefaultCategories ? ["pscat-cat"] : []),
    ...(range && profile.hasUntimed ? [KEEP_TIMED] : []),
    ["psfilter", ...options].join(" "),
    ...exclusions,
  ].join(" | ");
}

/**
 * What to pipe into the command.
 * @param {SampleSelection} selection
 */
export function inputFor({ profile, categories }) {
  return categories.size > 0 && !profile.hasDefaultCategories
    ? "Pipe in the records that this page was made of, after the pscat-cat or pscat-wait that gave them categories."
    : "Pipe in the records that this page was made of.";
}
