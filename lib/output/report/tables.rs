//! The totals and the tables of the first event, as they are written into the page.
//!
//! They are exact even if the page's data was pruned. The script replaces them when the reader
//! selects something.

use super::data::EventTimes;
use super::faults::StackFaults;
use super::html::{escaped, grouped, name_cell, name_or};
use super::palette::Palette;
use super::ranked::Ranked;
use crate::io::{Output, Result, percent, plural};
use crate::profile::Totals;
use crate::record::{Unit, dso};

const PLAIN_BAR: &str = "var(--bar)";

pub(super) struct StaticTables {
    pub totals: Totals,
    /// The event in plain words.
    pub label: String,
    pub times: EventTimes,
    /// A sentence for each kind of loss.
    pub losses: Vec<String>,
    pub palette: Palette,
    pub functions: Ranked,
    /// The functions that waits are charged to.
    pub waiters: Ranked,
    pub threads: Ranked,
    pub categories: Ranked,
    /// The files of the leaves that have no name.
    pub nameless: Ranked,
    pub faults: StackFaults,
}

impl StaticTables {
    pub fn write_totals(&self, out: &Output) -> Result<()> {
        let (totals, EventTimes { span, untimed_samples, untimed_weight, .. }) =
            (&self.totals, &self.times);
        let figure = |label: &str, figure: String| {
            writeln!(out, "<div><dt>{}</dt><dd>{figure}</dd></div>", escaped(label))
        };
        writeln!(out, "<dl id=\"totals\">")?;
        figure(&self.label, totals.unit().show(totals.weight))?;
        figure(if totals.uncounted > 0 { "records" } else { "samples" }, grouped(totals.samples))?;
        let is_partly_timed = self.times.is_partly_timed();
        if let Some(span) = span {
            let label = if is_partly_timed { "time span, where known" } else { "time span" };
            figure(label, Unit::Nanoseconds.show((span.end() - span.start()).into()))?;
        }
        // The samples without one have a row too.
        figure(
            "functions",
            grouped(self.functions.count() - i128::from(totals.faults.without_stack > 0)),
        )?;
        let has_unnamed = self.threads.rows.iter().any(|row| row.name.is_empty());
        figure("thread names", grouped(self.threads.count() - i128::from(has_unnamed)))?;
        let caveat = totals
            .caveat()
            .or(totals.basis_of_shares())
            .map(|it| format!("Note: {it}."))
            .unwrap_or_default();
        writeln!(out, "</dl>\n<p id=\"caveat\" class=\"notice\">{caveat}</p>")?;
        for loss in &self.losses {
            writeln!(out, "<p class=\"notice\">Samples are missing: {}.</p>", escaped(loss))?;
        }
        write!(out, "<p id=\"untimed\" class=\"note\">")?;
        if is_partly_timed {
            let samples = plural(grouped(*untimed_samples), "sample");
            let share = totals.share(*untimed_weight).readable();
            write!(out, "Left out for lack of a time: {samples}, {share} of the total.")?;
        } else if span.is_none() {
            write!(out, "The records have no times, so there is no timeline.")?;
        }
        writeln!(out, "</p>")
    }

    pub fn write(&self, out: &Output) -> Result<()> {
        if !self.waiters.rows.is_empty() {
            writeln!(
                out,
                "<section class=\"still\">\n<h2>Where it waited</h2>\n<p class=\"note\">A wait \
                counts for the last function before the kernel and the runtime.</p>"
            )?;
            self.write_shares(out, &self.waiters, "[no stack]", |_| PLAIN_BAR.into())?;
        }
        writeln!(out, "<div class=\"columns functions\">")?;
        self.write_functions(out)?;
        writeln!(
            out,
            "<section id=\"calls\" class=\"live\" aria-label=\"Callers and callees\"></section>"
        )?;
        writeln!(out, "</div>\n<div class=\"columns still\">")?;
        if !self.palette.is_empty() {
            writeln!(out, "<section class=\"categories\">\n<h2>Categories</h2>")?;
            let colour = |name: &[u8]| self.palette.hue(name).css();
            self.write_shares(out, &self.categories, "[no category]", colour)?;
        }
        writeln!(out, "<section>\n<h2>Threads</h2>")?;
        self.write_shares(out, &self.threads, "[no name]", |_| PLAIN_BAR.into())?;
        writeln!(out, "</div>")?;
        self.write_faults(out)
    }

    fn write_functions(&self, out: &Output) -> Result<()> {
        writeln!(
            out,
            "<section id=\"functions\">\n<header><h2>Top functions</h2></header>\n<div class=\"rows\">\
            <p class=\"note\">Self is the cost in the function's own code; total adds what it \
            calls.</p>\n<table>\n\
            <tr><th class=\"name\">Function</th><th class=\"wide\">Self</th><th>Self %</th>\
            <th class=\"wide\">Total</th><th>Total %</th></tr>"
        )?;
        for row in &self.functions.rows {
            let [own, total] = [row.own, row.total].map(|sum| self.weight_cells(sum, PLAIN_BAR));
            writeln!(out, "<tr>{}{own}{total}</tr>", name_cell(&row.name, "[no stack]"))?;
        }
        end_table(out, &self.functions)
    }

    fn write_shares(
        &self,
        out: &Output,
        ranked: &Ranked,
        absent: &str,
        colour: impl Fn(&[u8]) -> String,
    ) -> Result<()> {
        writeln!(
            out,
            "<div class=\"rows\"><table>\n\
            <tr><th class=\"name\">Name</th><th class=\"wide\">Cost</th><th>Share</th></tr>"
        )?;
        for row in &ranked.rows {
            let cells = self.weight_cells(row.own, &colour(&row.name));
            writeln!(out, "<tr>{}{cells}</tr>", name_cell(&row.name, absent))?;
        }
        end_table(out, ranked)
    }

    /// A weight, and its share over a bar.
    fn weight_cells(&self, weight: i128, colour: &str) -> String {
        let totals = &self.totals;
        let bar = (weight as f64 / totals.whole().max(1) as f64).clamp(0.0, 1.0);
        let [amount, share] = totals.with_share(weight).map(|cell| cell.readable());
        format!(
            "<td class=\"wide\" title=\"{weight}\">{amount}</td>\
            <td class=\"bar\" style=\"--share:{};--fill:{colour}\">{share}</td>",
            percent(bar)
        )
    }

    fn write_faults(&self, out: &Output) -> Result<()> {
        /// From this share of the samples on, a fault is worth acting on.
        const WORRYING: f64 = 0.05;
        let StaticTables { totals, losses, faults, nameless, .. } = self;
        let files: Vec<String> = nameless
            .rows
            .iter()
            .filter(|row| row.own != 0)
            .map(|row| format!("<code>{}</code>", name_or(dso::base_name(&row.name), "[unknown]")))
            .collect();
        let needs_symbols = format!(
            "Most are in {}; install debug symbols, or have the runtime write a perf map.",
            files.join(", ")
        );
        let sentence = |remedy: &str| format!("To see them, {}.", escaped(remedy));
        let skipped_remedy = sentence(crate::profile::StackFaults::SKIPPED_REMEDY);
        let truncated_remedy = sentence(&totals.faults.truncated_remedy());
        let checks = [
            (
                "have no stack",
                totals.faults.without_stack,
                "They count in the totals, but under no function.",
            ),
            (
                "have an unknown symbol as their leaf",
                totals.faults.with_unknown_leaf,
                &needs_symbols,
            ),
            (
                "have an unknown symbol anywhere",
                faults.with_unknown_frame,
                "If the leaves are known, frame pointers are probably missing; try <code>--call-graph dwarf</code>.",
            ),
            (
                "lack callers where it says [skipped]",
                totals.faults.with_skipped_callers,
                &skipped_remedy,
            ),
            (
                "lack their outer frames, as [truncated] says",
                totals.faults.truncated,
                &truncated_remedy,
            ),
            (
                "have just one frame",
                faults.with_one_frame,
                "Their callers are missing; record with <code>-g</code> and build with frame pointers.",
            ),
            (
                "stop at 127 frames",
                faults.at_depth_limit,
                "Their roots are probably cut off; raise <code>kernel.perf_event_max_stack</code>.",
            ),
        ];
        writeln!(
            out,
            "<section>\n<h2>How far to trust the data</h2>\n\
            <p class=\"note\">For all of {}, whatever is selected.</p>\n<ul class=\"faults\">",
            escaped(&self.label)
        )?;
        for loss in losses {
            writeln!(out, "<li class=\"bad\"><b>lost</b><span>{}.</span></li>", escaped(loss))?;
        }
        // Not every reader can tell where a marker belongs, so their absence proves nothing.
        for (what, samples, advice) in
            checks.into_iter().filter(|it| it.1 > 0 || !it.0.starts_with("lack"))
        {
            let share = samples as f64 / totals.samples.max(1) as f64;
            let (class, advice) = if share >= WORRYING { ("bad", advice) } else { ("good", "") };
            let share = percent(share);
            writeln!(
                out,
                "<li class=\"{class}\"><b>{share}</b><span>of the samples {what}. <small>{advice}</small></span></li>"
            )?;
        }
        writeln!(out, "</ul>")?;
        if totals.uncounted == 0 && totals.samples > 0 {
            // Two standard errors of a binomial share of a tenth.
            let error = 100.0 * 2.0 * (0.09 / totals.samples as f64).sqrt();
            let samples = plural(grouped(totals.samples), "sample");
            writeln!(
                out,
                "<p class=\"note\">With {samples}, chance alone moves a share of 10% by up to {error:.1} points either way.</p>"
            )?;
        }
        writeln!(out, "</section>")
    }
}

fn end_table(out: &Output, ranked: &Ranked) -> Result<()> {
    writeln!(out, "</table>")?;
    if ranked.left_out > 0 {
        let more = grouped(ranked.left_out.into());
        writeln!(out, "<p class=\"note\">{more} more; <code>pscat-top</code> lists them all.</p>")?;
    }
    writeln!(out, "</div>\n</section>")
}
