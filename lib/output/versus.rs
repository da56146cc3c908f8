//! The verdict of pscat-versus, the functions that account for it, and the totals.

use serde_json::{Value, json};

use super::verdict;
use crate::compare::stats::{mean, median};
use crate::compare::versus::{Culprit, Judgement, SIDES, Timing, Total, Trial};
use crate::compare::{Estimate, Verdict};
use crate::io::{Error, Result, plural, printable, valid_unicode};
use crate::profile::key::Key;
use crate::record::Unit;
use crate::table::{Cell, Heading, Printer, Screen, TableFormat, markdown};

const TIME: &Unit = &Unit::Nanoseconds;

impl Printer<'_> {
    pub fn versus(&self, trial: &Trial, judgement: &Judgement) -> Result<()> {
        if self.format == TableFormat::Json {
            let text = serde_json::to_string_pretty(&to_json(trial, judgement));
            return writeln!(self.out, "{}", text.map_err(|err| Error::writing(err.into()))?);
        }
        let words = verdict::words(judgement.verdict);
        verdict::print(self.out, self.format, &words, &grounds(trial, judgement))?;
        let headings = ["old", "new", "change", "change_percent", "of_total_percent"];
        let mut rows = self.rows(Screen::stdout(), headings.map(Heading::number))?;
        let shown = if self.limit == 0 { usize::MAX } else { self.limit };
        for Culprit { name, old, amount, of_total } in judgement.culprits.iter().take(shown) {
            let times = [Cell::Real(*old, TIME), Cell::Real(old + amount, TIME)];
            let growth = if *old > 0.0 { Cell::ShareChange(amount / old) } else { Cell::Absent };
            let changes = [Cell::Change(*amount, TIME), growth, Cell::ShareChange(of_total.change)];
            rows.row(name, times.into_iter().chain(changes))?;
        }
        let left_out = judgement.culprits.len().saturating_sub(shown);
        rows.finish(footer(trial, judgement), left_out as u64)?;
        SIDES.iter().zip(&trial.setting.commands).try_for_each(|(side, command)| {
            let command = printable(command.as_bytes());
            match self.format {
                // Outside a table, a bar needs no backslash.
                TableFormat::Markdown => {
                    writeln!(self.out, "\n{side}: {}", markdown::code(&command).replace("\\|", "|"))
                }
                _ => writeln!(self.out, "{side}: {command}"),
            }
        })
    }
}

/// `CPU time +4.1% (+2.9% to +5.3%)`.
pub fn grounds(trial: &Trial, judgement: &Judgement) -> String {
    if trial.pairs.is_empty() {
        return "no pair of runs was finished".into();
    }
    let name = if judgement.is_of_wall { "wall time" } else { "CPU time" };
    format!("{name} {}", verdict::change(&judgement.total().estimate))
}

/// What to do about an undecided verdict.
pub fn advice(trial: &Trial) -> &'static str {
    match (trial.pairs.len(), trial.setting.together) {
        (..3, _) => {
            "it takes at least three pairs; allow more --time or --pairs, or use a shorter command"
        }
        (_, true) => "allow more --time, or accept a larger --min-change",
        (_, false) => {
            "if the two commands can run at the same time, --together has far less noise; \
            otherwise allow more --time"
        }
    }
}

fn footer(trial: &Trial, judgement: &Judgement) -> Vec<String> {
    if trial.pairs.is_empty() {
        return Vec::new();
    }
    let time = |name: &str, Total { means, estimate, .. }: &Total| {
        let [old, new] = means.map(|mean| TIME.show_real(mean));
        format!("{name}: {old} to {new}, {}", verdict::change(estimate))
    };
    let mut lines = Vec::from_iter(about_functions(trial, judgement));
    let moves = judgement.moved.iter().map(|names| names.each_ref().map(|name| shown(name)));
    lines.extend(moves.map(|[from, to]| format!("work only moved from {from} to {to}")));
    lines.push(time("CPU time", &judgement.cpu));
    lines.push(match &judgement.wall {
        Some(wall) => time("wall time", wall) + &about_queue(trial, wall),
        None => "wall time: not measured, since --together cannot see waiting".into(),
    });
    let [old, new] = peaks(trial);
    let growth = Cell::ShareChange(new / old - 1.0).readable();
    let [old, new] = [old, new].map(|bytes| Unit::Bytes.show_real(bytes));
    lines.push(format!("peak memory: {old} to {new}, {growth}"));
    let manner = if trial.setting.together { "together on one CPU" } else { "in turn" };
    let (pairs, seconds) = (plural(trial.pairs.len(), "pair"), trial.seconds());
    lines.push(format!("{pairs} of runs {manner}, in {seconds:.0} s; the intervals are of 95%"));
    lines
}

fn about_functions(trial: &Trial, judgement: &Judgement) -> Option<String> {
    match (&trial.setting.unrecorded, judgement.verdict.is_change(), &judgement.culprits[..]) {
        (Some(reason), ..) => Some(format!("only the totals were judged: {reason}")),
        (None, true, []) => Some("no function stands out as the cause".into()),
        (None, false, [_, ..]) => Some("these functions changed, but not surely the total".into()),
        _ => None,
    }
}

fn about_queue(trial: &Trial, wall: &Total) -> String {
    let queued = mean(&[0, 1].map(|side| mean(&each(trial, side, |run| run.queued))));
    match queued > 0.1 * mean(&wall.means) {
        true => format!(", without {} of waiting for a CPU", TIME.show_real(queued)),
        false => String::new(),
    }
}

fn shown(name: &[u8]) -> String {
    valid_unicode(&Key::Symbol.shown(name)).into()
}

fn each(trial: &Trial, side: usize, figure: fn(&Timing) -> u64) -> Vec<f64> {
    trial.pairs.iter().map(|pair| figure(&pair.runs[side]) as f64).collect()
}

fn peaks(trial: &Trial) -> [f64; 2] {
    [0, 1].map(|side| median(&each(trial, side, |run| run.peak_bytes)))
}

/// What is not known, or is infinite, is null.
fn to_json(trial: &Trial, judgement: &Judgement) -> Value {
    const CHANGE: [&str; 3] = ["change_percent", "low_percent", "high_percent"];
    const OF_TOTAL: [&str; 3] =
        ["of_total_percent", "of_total_low_percent", "of_total_high_percent"];
    let has_pairs = !trial.pairs.is_empty();
    let with_percents = |mut object: Value, names: [&str; 3], estimate: &Estimate| {
        let end = |end: f64| estimate.has_interval().then_some(100.0 * end);
        object[names[0]] = json!(has_pairs.then_some(100.0 * estimate.change));
        object[names[1]] = json!(end(estimate.low));
        object[names[2]] = json!(end(estimate.high));
        object
    };
    let total = |Total { means: [old, new], estimate, .. }: &Total| {
        has_pairs.then(|| with_percents(json!({"old": old, "new": new}), CHANGE, estimate))
    };
    let function = |Culprit { name, old, amount, of_total }: &Culprit| {
        let object = json!({
            "symbol": shown(name),
            "old": old,
            "new": old + amount,
            "change_percent": 100.0 * amount / old,
        });
        with_percents(object, OF_TOTAL, of_total)
    };
    let moved = |[from, to]: &[Vec<u8>; 2]| json!({"from": shown(from), "to": shown(to)});
    let within = match judgement.verdict {
        Verdict::Same { within } => Some(100.0 * within),
        _ => None,
    };
    let ([old, new], [old_peak, new_peak]) = (&trial.setting.commands, peaks(trial));
    let object = json!({
        "verdict": judgement.verdict.word(),
        "within_percent": within,
        "judged": if judgement.is_of_wall { "wall_ns" } else { "cpu_ns" },
        "functions": judgement.culprits.iter().map(function).collect::<Vec<_>>(),
        "moved": judgement.moved.iter().map(moved).collect::<Vec<_>>(),
        "cpu_ns": total(&judgement.cpu),
        "wall_ns": judgement.wall.as_ref().and_then(total),
        "peak_bytes": has_pairs.then(|| json!({"old": old_peak, "new": new_peak})),
        "commands": {"old": old, "new": new},
        "together": trial.setting.together,
        "unrecorded": trial.setting.unrecorded,
        "pairs": trial.pairs.len(),
        "seconds": trial.seconds(),
    });
    with_percents(object, CHANGE, &judgement.total().estimate)
}
