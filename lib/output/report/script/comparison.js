// The part of the page that compares runs. It follows as much of the selection as it can.

import { ChangeSubject, frameName } from "./changes.js";
import { make, required } from "./dom.js";
import { FlameGraph } from "./flame.js";
import { smallPercent } from "./format.js";
import { SheetView } from "./sheets.js";

/** @import { Address } from "./address.js" */
/** @import { Comparison, Profile } from "./profile.js" */
/** @import { SampleSelection } from "./selection.js" */
/** @import { Sheet } from "./sheets.js" */

/**
 * Marks the portions of a comparison that are in the selected threads and categories.
 * @param {Profile} profile
 * @param {Comparison} comparison
 * @param {SampleSelection} selection
 */
function follow(profile, comparison, { profile: page, threads, categories }) {
  const threadNames = [...threads].map((id) => page.threadName(id));
  const categoryNames = [...categories].map((id) => page.categories[id].name);
  const choices = [
    { what: "threads", column: profile.tickOf, names: comparison.threads, chosen: threadNames },
    { what: "categories", column: profile.categoryOf, names: comparison.categories, chosen: categoryNames },
  ];
  let marks = profile.allPortions;
  const notices = [];
  for (const { what, column, names, chosen } of choices.filter(({ chosen }) => chosen.length > 0)) {
    const isNamed = names.map((name) => name !== "[no name]" && name !== "[no category]");
    const isChosen = names.map((name) => chosen.includes(name));
    if (!column.some((id, portion) => profile.eventOf[portion] === 1 && isNamed[id])) {
      notices.push(`The baselines have no ${what}, so the comparison cannot follow the selected ones.`);
    } else if (!chosen.every((name) => names.includes(name))) {
      notices.push(`The comparison does not keep the selected ${what} apart, so it is of all of them.`);
    } else {
      marks = marks.map((mark, portion) => mark & Number(isChosen[column[portion]] ?? false));
    }
  }
  return { marks, notices };
}

/**
 * The table of changes for some threads or categories.
 * @param {ChangeSubject} subject
 * @param {Sheet} whole
 * @returns {Sheet}
 */
function sheetOfSelection(subject, whole) {
  const pruned = subject.isPruned ? " These figures lack the frames that were pruned." : "";
  return {
    ...whole,
    notes: [whole.notes[0], `total of the selection: ${subject.change((sums) => sums.whole)}`],
    columns: whole.columns.slice(0, 4),
    rows: subject.rows(),
    leftOut: 0,
    key: `Noise is known only for whole runs. In colour: a change that stands out there, and shows here too.${pruned}`,
  };
}

export class ComparisonView {
  /**
   * @param {Profile[]} profiles one for each event that was compared, the main one first
   * @param {Address} address
   */
  constructor(profiles, address) {
    this.compared = profiles.flatMap((profile) => {
      return profile.comparison ? [{ profile, comparison: profile.comparison }] : [];
    });
    this.section = required("#differential");
    this.flame = new FlameGraph(this.section, address, { prefix: "diff-" });
    this.prunedNotice = make("p", { class: "notice" });
    this.section.append(this.prunedNotice);
    /** @type {SampleSelection | undefined} */
    this.selection = undefined;
    /** @type {ChangeSubject | undefined} */
    this.subject = undefined;
    const choose = (/** @type {string} */ name) => {
      if (this.subject) this.flame.goTo(frameName(this.subject.profile, name));
    };
    const { changes, trend } = this.compared[0].comparison;
    this.changes = new SheetView("changes", "Changes", changes, choose);
    this.trend = trend && new SheetView("trend", "Trend", trend, choose);
  }

  /** @param {SampleSelection} selection */
  render(selection) {
    if (selection !== this.selection) this.select(selection);
    this.selection = selection;
    this.section.hidden = !this.subject;
    if (this.subject) this.flame.render(this.subject);
  }

  /** @param {SampleSelection} selection */
  select(selection) {
    const { event, eventNumber, range, isWhole } = selection;
    const named = this.compared.find(({ comparison }) => comparison.event === event.name);
    const found = named ?? (eventNumber === 0 ? this.compared[0] : undefined);
    if (!found) {
      const reason = document.querySelector(`.set-aside[data-event="${CSS.escape(event.name)}"]`)?.textContent;
      const notice = `The runs were not compared by ${event.name}: ${reason ?? "the first new run has none of it"}.`;
      for (const view of [this.changes, this.trend]) view?.render(undefined, [notice], "");
      this.subject = undefined;
      return;
    }
    const { profile, comparison } = found;
    const { marks, notices } = follow(profile, comparison, selection);
    const subject = (this.subject = new ChangeSubject(profile, comparison, marks));
    if (range) notices.push("The comparison is of whole runs, and cannot follow the selected time.");
    const isAll = marks === profile.allPortions;
    if (!isAll && !subject.sums.before.marks.includes(1)) notices.push("No baseline has samples in this selection.");
    const { unit } = profile.events[0];
    this.changes.render(isAll ? comparison.changes : sheetOfSelection(subject, comparison.changes), notices, unit);
    const ofWhole = isWhole ? [] : ["The trend is of whole runs, and cannot follow the selection."];
    this.trend?.render(comparison.trend ?? undefined, ofWhole, unit);

    this.prunedNotice.textContent = "";
    if (!subject.isPruned) return;
    const pruned = subject.widths.only(profile.portionsUnder((frame) => frame === profile.prunedFrame));
    const share = smallPercent(pruned.whole / subject.widths.whole);
    this.prunedNotice.textContent =
      `To keep this page small, the lightest frames, ${share} of the width, are drawn as [pruned].`;
  }
}
