//! The page's markup, one section after another.

use super::flame::Flame;
use super::html::{escaped, grouped, name_or};
use super::palette::Hue;
use super::{Changes, Findings, Ranked};
use crate::io::{Output, Result, plural};
use crate::record::{Time, Unit};
use crate::summary::table::percent;

/// The policy has the browser enforce that nothing is fetched.
const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
"#;

pub(super) fn write(
    out: &Output,
    title: &str,
    findings: &Findings,
    flame: Option<Flame>,
    changes: Option<Changes>,
) -> Result<()> {
    let (title, style) = (escaped(title), include_str!("page.css"));
    writeln!(
        out,
        "{HEAD}<title>{title}</title>\n<style>\n{style}</style>\n</head>\n<body>\n<h1>{title}</h1>"
    )?;
    let page = Page { out, findings };
    if crate::io::interrupt::has_come() {
        writeln!(
            out,
            "<p><strong>The input was interrupted, so this page may not cover the whole run.</strong></p>"
        )?;
    }
    page.totals()?;
    if let Some(changes) = &changes {
        changes.write_table(out)?;
    }
    if let Some(flame) = flame {
        let hint = "Callers are above their callees, and width is cost.";
        page.flame("Flame graph", hint, &page.legend(), flame)?;
    }
    if let Some(flame) = changes.and_then(|changes| changes.flame) {
        let hint = "Width is the cost now. A function is red if its own cost there grew, and blue if it shrank.";
        page.flame("Differential flame graph", hint, "", flame)?;
    }
    page.timeline()?;
    page.functions()?;
    writeln!(out, "<div class=\"columns\">")?;
    if !findings.palette.is_empty() {
        page.shares("Categories", &findings.categories, "[no category]", |name| {
            findings.palette.hue(name).css()
        })?;
    }
    page.shares("Threads", &findings.threads, "[no name]", |_| "var(--bar)".into())?;
    writeln!(out, "</div>")?;
    page.trust()?;
    writeln!(out, "<script>\n{}</script>\n</body>\n</html>", include_str!("page.js"))
}

struct Page<'a> {
    out: &'a Output,
    findings: &'a Findings,
}

impl Page<'_> {
    fn show(&self, weight: i128) -> String {
        self.findings.whole.unit().show(weight)
    }

    fn share(&self, weight: i128) -> f64 {
        weight as f64 / self.findings.whole.weight.max(1) as f64
    }

    fn totals(&self) -> Result<()> {
        let Findings { whole, axis, untimed, threads, functions, .. } = self.findings;
        let count = |ranked: &Ranked| {
            let named = ranked.rows.iter().filter(|row| !row.name.is_empty()).count();
            grouped(named as i128 + i128::from(ranked.left_out))
        };
        let mut figures = vec![
            (
                escaped(whole.measure()).to_string(),
                self.show(whole.weight),
                whole.weight.to_string(),
            ),
            (
                if whole.uncounted > 0 { "records" } else { "samples" }.into(),
                grouped(whole.samples),
                String::new(),
            ),
        ];
        figures.extend(axis.map(|axis| {
            let span = Unit::Nanoseconds.show((axis.latest - axis.earliest).into());
            let label = if untimed.is_empty() { "time span" } else { "time span, where known" };
            (
                label.into(),
                span,
                format!("{} to {}", Time::new(axis.earliest, 6), Time::new(axis.latest, 6)),
            )
        }));
        figures.push(("functions".into(), count(functions), String::new()));
        figures.push(("thread names".into(), count(threads), String::new()));
        writeln!(self.out, "<dl class=\"totals\">")?;
        for (label, figure, exact) in figures {
            writeln!(self.out, "<div title=\"{exact}\"><dt>{label}</dt><dd>{figure}</dd></div>")?;
        }
        writeln!(self.out, "</dl>")?;
        whole.caveat().map_or(Ok(()), |it| writeln!(self.out, "<p class=\"note\">Note: {it}.</p>"))
    }

    fn legend(&self) -> String {
        let Findings { palette, categories, .. } = self.findings;
        if palette.is_empty() {
            return String::new();
        }
        let mut entries: Vec<(Hue, &[u8])> =
            categories.rows.iter().map(|row| (palette.hue(&row.name), &row.name[..])).collect();
        entries.sort();
        entries.dedup_by_key(|(hue, _)| *hue);
        let items = entries.into_iter().map(|(hue, name)| {
            let name =
                if hue == Hue::OTHER { escaped("other") } else { name_or(name, "no category") };
            format!("<li><i style=\"background:{}\"></i>{name}</li>", hue.css())
        });
        format!("<ul class=\"legend\">{}</ul>", items.collect::<String>())
    }

    fn flame(&self, heading: &str, hint: &str, legend: &str, flame: Flame) -> Result<()> {
        writeln!(
            self.out,
            "<section class=\"flame\">\n<header><h2>{heading}</h2><output></output>\
            <input type=\"search\" placeholder=\"Search (regex)\" aria-label=\"Search\">\
            <button disabled>Reset zoom</button></header>\n\
            <p class=\"note\">{hint} Click a frame to zoom in.\
            <span hidden> Scroll for deeper frames.</span></p>{legend}\n\
            <div class=\"canvas\">{}</div>\n<p class=\"detail\"></p>\n</section>",
            flame.element()?
        )
    }

    fn timeline(&self) -> Result<()> {
        let Findings { axis: Some(axis), buckets, whole, .. } = self.findings else {
            return Ok(());
        };
        if buckets.len() < 2 {
            return Ok(());
        }
        let (unit, interval) = (whole.unit(), Unit::Nanoseconds.show(axis.interval.into()));
        let heaviest = buckets.values().map(|mix| mix.sum()).fold(1.0, f64::max);
        writeln!(
            self.out,
            "<section>\n<h2>Timeline</h2>\n<p class=\"note\">Each bar is {interval}, and the tallest is {}. \
            Point at one for its <code>psfilter --time</code> range.{}</p>{}\n<div class=\"timeline\">",
            unit.show_real(heaviest),
            self.untimed_note(),
            self.legend()
        )?;
        let first = axis.start(axis.earliest);
        let starts =
            (0..=(axis.latest - first) / axis.interval).map(|bar| first + bar * axis.interval);
        for start in starts {
            let mix = buckets.get(&start).copied().unwrap_or_default();
            let (from, to) =
                (Time::new(start, 9), Time::new(start.saturating_add(axis.interval - 1), 9));
            write!(self.out, "<div title=\"{} in {from},{to}\">", unit.show_real(mix.sum()))?;
            for (hue, weight) in mix.parts() {
                let colour =
                    if self.findings.palette.is_empty() { "var(--bar)".into() } else { hue.css() };
                write!(
                    self.out,
                    "<i style=\"height:{:.2}%;background:{colour}\"></i>",
                    100.0 * weight / heaviest
                )?;
            }
            writeln!(self.out, "</div>")?;
        }
        let (from, to) = (Time::new(axis.earliest, 3), Time::new(axis.latest, 3));
        writeln!(
            self.out,
            "</div>\n<p class=\"axis\"><span>{from} s</span><span>{to} s</span></p>\n</section>"
        )
    }

    fn untimed_note(&self) -> String {
        let untimed = &self.findings.untimed;
        if untimed.is_empty() {
            return String::new();
        }
        format!(
            " <b>Left out for lack of a time: {}, {} of the total.</b>",
            plural(grouped(untimed.samples), "sample"),
            percent(self.share(untimed.weight))
        )
    }

    fn functions(&self) -> Result<()> {
        writeln!(
            self.out,
            "<section>\n<h2>Top functions</h2>\n<p class=\"note\">Self is the cost in the function's own code; \
            total adds what it calls.</p>\n<table>\n<tr><th class=\"name\">Function</th><th class=\"wide\">Self</th><th>Self %</th>\
            <th class=\"wide\">Total</th><th>Total %</th></tr>"
        )?;
        for row in &self.findings.functions.rows {
            let (own, total) = (
                self.weight_cells(row.own, "var(--bar)"),
                self.weight_cells(row.total, "var(--bar)"),
            );
            writeln!(self.out, "<tr>{}{own}{total}</tr>", name_cell(&row.name, "[no stack]"))?;
        }
        self.end_table(&self.findings.functions)
    }

    fn shares(
        &self,
        heading: &str,
        ranked: &Ranked,
        absent: &str,
        colour: impl Fn(&[u8]) -> String,
    ) -> Result<()> {
        writeln!(
            self.out,
            "<section>\n<h2>{heading}</h2>\n<table>\n<tr><th class=\"name\">Name</th><th class=\"wide\">Cost</th><th>Share</th></tr>"
        )?;
        for row in &ranked.rows {
            let cells = self.weight_cells(row.own, &colour(&row.name));
            writeln!(self.out, "<tr>{}{cells}</tr>", name_cell(&row.name, absent))?;
        }
        self.end_table(ranked)
    }

    /// A weight, and its share over a bar.
    fn weight_cells(&self, weight: i128, colour: &str) -> String {
        let share = self.share(weight);
        format!(
            "<td class=\"wide\" title=\"{weight}\">{}</td><td class=\"bar\" style=\"--share:{:.1}%;--fill:{colour}\">{}</td>",
            self.show(weight),
            100.0 * share.clamp(0.0, 1.0),
            percent(share)
        )
    }

    fn end_table(&self, ranked: &Ranked) -> Result<()> {
        writeln!(self.out, "</table>")?;
        if ranked.left_out > 0 {
            let more = grouped(ranked.left_out.into());
            writeln!(
                self.out,
                "<p class=\"note\">{more} more; <code>pscat-top</code> lists them all.</p>"
            )?;
        }
        writeln!(self.out, "</section>")
    }

    fn trust(&self) -> Result<()> {
        /// From this share of the samples on, a fault is worth acting on.
        const WORRYING: f64 = 0.05;
        let Findings { whole, trust, nameless, .. } = self.findings;
        let files: Vec<String> = nameless
            .rows
            .iter()
            .map(|row| format!("<code>{}</code>", name_or(&row.name, "[unknown]")))
            .collect();
        let needs_symbols = format!(
            "Most are in {}; install debug symbols, or have the runtime write a perf map.",
            files.join(", ")
        );
        let checks = [
            (
                "have no stack",
                whole.without_stack,
                "They count in the totals, but under no function.",
            ),
            ("have an unknown symbol as their leaf", whole.with_unknown_leaf, &needs_symbols),
            (
                "have an unknown symbol anywhere",
                trust.with_unknown_frame,
                "If the leaves are known, frame pointers are probably missing; try <code>--call-graph dwarf</code>.",
            ),
            (
                "have just one frame",
                trust.with_one_frame,
                "Their callers are missing; record with <code>-g</code> and build with frame pointers.",
            ),
            (
                "stop at 127 frames",
                trust.at_depth_limit,
                "Their roots are probably cut off; raise <code>kernel.perf_event_max_stack</code>.",
            ),
        ];
        writeln!(self.out, "<section>\n<h2>How far to trust the data</h2>\n<ul class=\"trust\">")?;
        for (what, samples, advice) in checks {
            let share = samples as f64 / whole.samples.max(1) as f64;
            let (class, advice) = if share >= WORRYING { ("bad", advice) } else { ("good", "") };
            let share = percent(share);
            writeln!(
                self.out,
                "<li class=\"{class}\"><b>{share}</b><span>of the samples {what}. <small>{advice}</small></span></li>"
            )?;
        }
        writeln!(self.out, "</ul>")?;
        if whole.uncounted == 0 && whole.samples > 0 {
            // Two standard errors of a binomial share of a tenth.
            let error = 100.0 * 2.0 * (0.09 / whole.samples as f64).sqrt();
            let samples = plural(grouped(whole.samples), "sample");
            writeln!(
                self.out,
                "<p class=\"note\">With {samples}, chance alone moves a share of 10% by up to {error:.1} points either way.</p>"
            )?;
        }
        writeln!(self.out, "</section>")
    }
}

pub(super) fn name_cell(name: &[u8], absent: &str) -> String {
    let name = name_or(name, absent);
    format!("<td class=\"name\" title=\"{name}\">{name}</td>")
}
