// Unpacks the page's data, and draws the page again whenever its address changes.

import { Address } from "./address.js";
import { Calls } from "./calls.js";
import { Choices } from "./choices.js";
import { ComparisonView } from "./comparison.js";
import { FunctionCosts } from "./costs.js";
import { required } from "./dom.js";
import { FlameGraph } from "./flame.js";
import { FunctionTable, Ranking } from "./functions.js";
import { Overview } from "./overview.js";
import { Profile } from "./profile.js";
import { SELECTION_KEYS, SampleSelection } from "./selection.js";
import { ProfileSubject } from "./subjects.js";

/**
 * Returns a function that calls `work` only if `keys` have changed in the address since it last did.
 * @template Result
 * @param {Address} address
 * @param {string[]} keys
 * @param {() => Result} work
 */
function remembered(address, keys, work) {
  /** @type {{values: string, result: Result} | undefined} */
  let last;
  return () => {
    const values = JSON.stringify(keys.map((key) => address.all(key)));
    if (last?.values !== values) last = { values, result: work() };
    return last.result;
  };
}

/**
 * Returns the function that draws the selected samples, and gives their selection.
 * @param {Profile} profile
 * @param {Address} address
 */
function setUpProfile(profile, address) {
  const showCalls = () => {
    calls.reveal();
    calls.section.focus({ preventScroll: true });
  };
  const choose = (/** @type {string} */ name) => {
    address.go({ function: name });
    calls.reveal();
  };
  const [overview, choices] = [new Overview(profile, address), new Choices(profile, address)];
  const flame = new FlameGraph(required("#flame"), address, { prefix: "", showCalls });
  const functions = new FunctionTable(address, choose);
  const calls = new Calls({ choose, find: (name) => flame.goTo(name) });

  const selected = remembered(address, SELECTION_KEYS, () => {
    const selection = new SampleSelection(profile, address);
    const costs = new FunctionCosts(selection);
    overview.render(selection, costs);
    choices.render(selection);
    return { selection, costs, subject: new ProfileSubject(selection) };
  });
  const rankingKeys = [...SELECTION_KEYS, "sort"];
  const ranking = remembered(address, rankingKeys, () => {
    return new Ranking(selected().selection, selected().costs, { isByTotal: address.get("sort") === "total" });
  });
  const chosen = () => address.get("function") || ranking().topName();
  const renderFunctions = remembered(address, [...rankingKeys, "filter"], () => functions.render(ranking()));
  const renderCalls = remembered(address, [...rankingKeys, "function"], () => calls.render(ranking(), chosen()));
  return () => {
    const { selection, subject } = selected();
    flame.render(subject);
    renderFunctions();
    renderCalls();
    functions.markChosen(chosen());
    functions.markZoom(flame.isZoomed);
    const isKnown = !address.get("function") || profile.functions.has(chosen()) || ranking().exact.has(chosen());
    overview.markAbsent([...selection.absent, ...(isKnown ? [] : [`function ${chosen()}`])]);
    return selection;
  };
}

async function start() {
  const data = [...document.querySelectorAll("script[type='application/gzip']")];
  const [profile, ...compared] = await Promise.all(data.map(({ textContent }) => Profile.unpack(textContent ?? "")));
  document.body.classList.add("scripted");
  const address = new Address();
  const renderProfile = setUpProfile(profile, address);
  const comparison = compared.length > 0 ? new ComparisonView(compared, address) : undefined;
  address.onChange = () => {
    const selection = renderProfile();
    comparison?.render(selection);
  };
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
