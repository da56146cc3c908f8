// Unpacks the page's data, and draws the page again whenever its address changes.

import { Address } from "./address.js";
import { FunctionCosts } from "./costs.js";
import { make, required } from "./dom.js";
import { FlameGraph } from "./flame.js";
import { smallPercent } from "./format.js";
import { Overview } from "./overview.js";
import { Profile } from "./profile.js";
import { SELECTION_KEYS, SampleSelection } from "./selection.js";
import { ChangeSubject, ProfileSubject } from "./subjects.js";
import { Tables } from "./tables.js";

/** @param {string} selector */
function unpackFrom(selector) {
  return Profile.unpack(required(selector).textContent ?? "");
}

/**
 * Returns the function that draws the selected samples.
 * @param {Profile} profile
 * @param {Address} address
 */
function setUpProfile(profile, address) {
  const [overview, tables] = [new Overview(profile, address), new Tables(address)];
  const showCalls = () => {
    const calls = required("#calls");
    calls.tabIndex = -1;
    calls.focus();
  };
  const flame = new FlameGraph(required("#flame"), profile, address, { prefix: "", showCalls });
  const valuesOf = (/** @type {string[]} */ keys) => JSON.stringify(keys.map((key) => address.all(key)));
  const select = () => {
    const selection = new SampleSelection(profile, address);
    const costs = new FunctionCosts(selection);
    overview.render(selection, costs);
    return { values: valuesOf(SELECTION_KEYS), selection, costs, subject: new ProfileSubject(selection) };
  };
  // Each part is worked out again only if its part of the address has changed.
  let [selected, tableValues] = [select(), ""];
  return () => {
    if (selected.values !== valuesOf(SELECTION_KEYS)) selected = select();
    flame.render(selected.subject);
    const values = selected.values + valuesOf(["function", "sort"]);
    if (tableValues !== values) tables.render(selected.selection, selected.costs);
    tableValues = values;
  };
}

/**
 * Returns the function that draws the comparison.
 * @param {Profile} profile
 * @param {Address} address
 */
function setUpComparison(profile, address) {
  const [section, subject] = [required("#differential"), new ChangeSubject(profile)];
  if (subject.isPruned) {
    const pruned = subject.widths.only(profile.portionsUnder((frame) => frame === profile.prunedFrame));
    const share = smallPercent(pruned.whole / subject.widths.whole);
    const text = `To keep this page small, the lightest frames, ${share} of the width, are drawn as [pruned].`;
    section.append(make("p", { class: "notice" }, text));
  }
  const flame = new FlameGraph(section, profile, address, { prefix: "diff-" });
  return () => flame.render(subject);
}

async function start() {
  const compares = document.querySelector("#differential") !== null;
  const [profile, comparison] = await Promise.all([
    unpackFrom("#profile-data"),
    compares ? unpackFrom("#differential-data") : undefined,
  ]);
  document.body.classList.add("scripted");
  const address = new Address();
  const parts = [setUpProfile(profile, address)];
  if (comparison) parts.push(setUpComparison(comparison, address));
  address.onChange = () => parts.forEach((render) => render());
  address.onChange();
  document.body.classList.add("drawn");
}

start().catch((error) => {
  document.body.classList.remove("scripted");
  const notice = required("#notice");
  notice.textContent = `This browser could not draw the graphs (${error}). The tables are still right.`;
  notice.hidden = false;
  throw error;
});
