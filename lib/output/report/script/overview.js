// The top of the page: the totals, and what is selected.

import { commandFor, inputFor } from "./command.js";
import { button, make, refill, required } from "./dom.js";
import { grouped, percent, plural, showAmount, smallPercent } from "./format.js";
import { ROOT, sumsBy } from "./profile.js";
import { timeWindow } from "./selection.js";
import { Timeline } from "./timeline.js";

/** @import { Address } from "./address.js" */
/** @import { FunctionCosts } from "./costs.js" */
/** @import { Profile } from "./profile.js" */
/** @import { SampleSelection } from "./selection.js" */

export class Overview {
  /**
   * @param {Profile} profile
   * @param {Address} address
   */
  constructor(profile, address) {
    this.profile = profile;
    this.address = address;
    this.totals = required("#totals");
    /** Those of the first event, which are exact even if the page's data was pruned. */
    this.writtenTotals = [...this.totals.children];
    this.timeline = profile.ticks && profile.ticks.count > 1 ? new Timeline(profile, profile.ticks, address) : undefined;

    this.chips = make("div", { class: "chips" });
    this.command = make("code", { id: "command" });
    this.copyButton = button("Copy", () => this.copy(), { "aria-label": "Copy the command" });
    const header = make("header", {}, make("h2", {}, this.timeline ? "Timeline" : "Selection"), this.chips);
    this.commandNote = make("small");
    const footer = make("p", { class: "command" }, this.command, this.copyButton, this.commandNote);
    required("#selection").append(header, this.timeline?.element ?? "", required("#untimed"), footer);
  }

  async copy() {
    // If the browser refuses, the command is at least ready for Ctrl-C.
    getSelection()?.selectAllChildren(this.command);
    const copying = navigator.clipboard?.writeText(this.command.textContent ?? "") ?? Promise.reject();
    const isCopied = await copying.then(() => true, () => false);
    this.copyButton.textContent = isCopied ? "Copied" : "Press Ctrl-C";
  }

  /**
   * @param {SampleSelection} selection
   * @param {FunctionCosts} costs
   */
  render(selection, costs) {
    const isWritten = selection.isWhole && selection.eventNumber === 0;
    this.totals.replaceChildren(...(isWritten ? this.writtenTotals : this.makeTotals(selection, costs)));
    refill(required("#untimed"), ...this.describeUntimed(selection));
    const { caveat, label, title } = selection.event;
    const passedOver = `The total of ${this.profile.events[0].label} is zero, so the page opens with ${label}.`;
    const caveats = [selection.isSecondChoice && passedOver, caveat && `Note: ${caveat}.`];
    required("#caveat").textContent = caveats.filter(Boolean).join(" ");
    if (document.body.dataset.ownTitle !== "true") document.title = required("h1").textContent = title;
    this.timeline?.render(selection);
    this.writeChips(selection);
    const command = commandFor(selection);
    this.command.textContent = command ?? "No psfilter command selects just these records.";
    this.copyButton.textContent = "Copy";
    this.copyButton.hidden = command === undefined;
    this.commandNote.textContent = command === undefined ? "" : inputFor(selection);

    const notice = required("#notice");
    notice.hidden = !selection.pruned;
    if (!selection.pruned) return;
    const share = smallPercent(selection.pruned.whole / selection.basis);
    notice.textContent =
      `To keep this page small, the lightest and deepest frames were pruned: ${share} of the weight is in ` +
      "stacks that now end in [pruned]. Totals and the widths of frames are exact; a figure that may " +
      "lack some of that weight is marked.";
  }

  /** @param {string[]} absent what the address asks for that the page does not have */
  markAbsent(absent) {
    const text = absent.length > 0 ? `This link asks for what is not in this page: the ${absent.join(", the ")}.` : "";
    if (required("#link").textContent !== text) required("#link").textContent = text;
  }

  /** @param {SampleSelection} selection */
  describeUntimed(selection) {
    if (selection.event.span === null) return this.describeNoTimeline();
    const { ticks, tickOf, weightOf, samplesOf } = this.profile;
    const marks = selection.marksWithout("time");
    const [weights, [samples]] = [weightOf, samplesOf].map((it) => sumsBy(tickOf, (ticks?.count ?? 0) + 1, it, marks));
    const [weight, whole] = [weights[0], weights.reduce((a, b) => a + b)];
    if (samples === 0 && weight === 0) return [];
    return [`Left out for lack of a time: ${plural(samples, "sample")}, ${percent(weight / whole)} of the total.`];
  }

  describeNoTimeline() {
    const timed = this.profile.events.find(({ span, isLeftOut }) => span !== null && !isLeftOut);
    if (!timed) return ["The records have no times, so there is no timeline."];
    const text = `Show the timeline of ${timed.isGrowth ? "the live heap" : timed.label}`;
    return ["This event has no times. ", button(text, () => this.address.go({ event: timed.name }))];
  }

  /**
   * @param {SampleSelection} selection
   * @param {FunctionCosts} costs
   */
  makeTotals({ event, range, weights, samples, marks, pruned }, costs) {
    const { ticks, frames, ones, threadOf, prunedFrame, functions, functionsByName } = this.profile;
    const portions = sumsBy(threadOf, frames.length, ones, marks);
    const threads = new Set(this.profile.threads.filter((thread) => portions[thread] > 0));
    threads.delete(ROOT);
    const lacksThreads = threads.delete(prunedFrame);
    const stubs = [prunedFrame, functions.get("[no stack]")];
    const met = functionsByName.filter((id) => costs.ledger.countedUntil[id] > 0 && !stubs.includes(id));
    const figures = [
      [event.label, showAmount(weights.whole, event.unit)],
      [`${event.noun}s`, grouped(samples)],
    ];
    if (range && ticks) {
      figures.push(["selected time", showAmount((range.last - range.first + 1) * Number(ticks.interval), "ns")]);
    } else if (event.span !== null) {
      figures.push(["time span of the event", showAmount(event.span, "ns")]);
    }
    figures.push(["functions", (pruned ? "≥" : "") + grouped(met.length)]);
    figures.push(["thread names", (lacksThreads ? "≥" : "") + grouped(threads.size)]);
    return figures.map(([label, figure]) => make("div", {}, make("dt", {}, label), make("dd", {}, figure)));
  }

  /** @param {SampleSelection} selection */
  writeChips({ range, threads, categories }) {
    const { profile, address } = this;
    const chip = (/** @type {string} */ key, /** @type {string} */ value, text = value) => {
      const drop = () => address.go({ [key]: key === "time" ? "" : address.all(key).filter((other) => other !== value) });
      return button(text, drop, { class: "chip", "aria-label": `Stop selecting ${key} ${text}` });
    };
    const window = range && timeWindow(profile, range);
    refill(
      this.chips,
      ...(window ? [chip("time", window, `from ${window.split(",")[0]} s`)] : []),
      ...[...threads].map((id) => chip("thread", profile.threadName(id))),
      ...[...categories].map((id) => chip("category", profile.categories[id].name)),
    );
  }
}
