//! How often pscat-diff and pscat-trend are right about real runs.
//!
//! `NIGHTS` names a folder with a folder of runs for each program, as `nights/record.sh` makes it.
//! `NN-same` is the unchanged program on night NN, and the others are slower in a known function.

use std::fs;
use std::path::{Path, PathBuf};

use crate::inputs::Inputs;
use crate::measure::{quoted, shell};

/// Parts of the names of the functions that get more work, unless `SLOWED` lists others.
const SLOWED: &str = "checksum,digest_block,score,sre_";
const BASELINES: usize = 14;
const SIDE: usize = 10;

pub fn run(_: &Inputs) {
    let Some(folder) = std::env::var_os("NIGHTS") else {
        return println!("(NIGHTS names no folder of runs, so the verdicts are left out)");
    };
    entries(Path::new(&folder)).iter().filter(|path| path.is_dir()).for_each(|path| judge(path));
}

struct Night {
    number: usize,
    kind: String,
    /// Quoted for the shell.
    file: String,
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    paths
}

fn nights(folder: &Path) -> Vec<Night> {
    let night = |path: &PathBuf| {
        let (number, rest) = path.file_name()?.to_str()?.split_once('-')?;
        let kind = rest.split('.').next()?.into();
        Some(Night { number: number.parse().ok()?, kind, file: quoted(path) })
    };
    let mut nights: Vec<Night> = entries(folder).iter().filter_map(night).collect();
    nights.sort_by_key(|night| night.number);
    nights
}

fn judge(folder: &Path) {
    println!("\nVerdicts on {}", folder.display());
    let nights = nights(folder);
    let files = |kind: &str| -> Vec<String> {
        nights.iter().filter(|night| night.kind == kind).map(|night| night.file.clone()).collect()
    };
    let same = files("same");
    let gate = |kind: &str| -> Vec<Verdict> {
        let against_history = |night: &Night| {
            let earlier = nights.iter().filter(|it| it.kind == "same" && it.number < night.number);
            let bases = &same[earlier.count().checked_sub(BASELINES)?..][..BASELINES];
            Some(diff("--gate", bases, std::slice::from_ref(&night.file)))
        };
        nights.iter().filter(|night| night.kind == kind).filter_map(against_history).collect()
    };
    show("gate, false alarms", gate("same").iter().map(Verdict::names_any));
    let with_second_run = same.windows(BASELINES + 2).map(|runs| {
        let (bases, news) = runs.split_at(BASELINES);
        diff("--gate", bases, &news[..1]).agrees(|| diff("--gate", bases, &news[1..]))
    });
    show("  that the next run confirms", with_second_run);
    show("gate, +15% found", gate("plus15").iter().map(Verdict::names_slowed));
    show("gate, +30% found", gate("plus30").iter().map(Verdict::names_slowed));
    let all_over = same.windows(BASELINES + 1).map(|runs| {
        diff("--gate", &runs[..BASELINES], &[scaled(&runs[BASELINES], "", 1.3)]).names_any()
    });
    show("gate, all costs times 1.3", all_over);
    for (bases, news) in [(1, 1), (BASELINES, 1), (SIDE, SIDE)] {
        let tables =
            same.windows(bases + news).map(|runs| diff("", &runs[..bases], &runs[bases..]));
        show(&format!("{bases} against {news}, false marks"), tables.map(|it| it.names_any()));
    }
    compare_sides(&same, &files("plus10"));
    follow_trends(&same, &files("drift"));
}

/// `slower` was recorded on the last nights of `same`.
fn compare_sides(same: &[String], slower: &[String]) {
    let blocks = || same.windows(2 * SIDE).map(|runs| runs.split_at(SIDE));
    let alarms = blocks().map(|(bases, news)| diff("--gate", bases, news).names_any());
    show("ten a side, false alarms", alarms);
    let in_turn = same.windows(2 * SIDE).map(|runs| {
        let side = |first: usize| runs[first..].iter().step_by(2).cloned().collect::<Vec<_>>();
        diff("", &side(0), &side(1)).names_any()
    });
    show("ten a side in turn, false marks", in_turn);
    for (flags, verb) in [("--gate", "found"), ("", "marked")] {
        let made_up = blocks().map(|(bases, news)| {
            let news: Vec<String> = news.iter().map(|run| scaled(run, &slowed(), 1.1)).collect();
            diff(flags, bases, &news).names_slowed()
        });
        show(&format!("ten a side, cost times 1.1 {verb}"), made_up);
        let beside = same[same.len().saturating_sub(slower.len())..].windows(SIDE);
        let real = beside.zip(slower.windows(SIDE)).map(|(bases, news)| diff(flags, bases, news));
        show(&format!("ten a side, +10% {verb}"), real.map(|it| it.names_slowed()));
    }
}

/// `drifting` was recorded on the last nights of `same`.
fn follow_trends(same: &[String], drifting: &[String]) {
    for length in [10, 20, 40] {
        let alarms = same.windows(length).map(|runs| trend(runs).names_any());
        show(&format!("trend, false alarms in {length} nights"), alarms);
    }
    let made_up = same.windows(20).map(|runs| {
        let grown =
            runs.iter().zip(0..).map(|(run, night)| scaled(run, &slowed(), 1.04f64.powi(night)));
        trend(&grown.collect::<Vec<_>>()).names_slowed()
    });
    show("trend, cost times 1.04 a night found", made_up);
    let calm = &same[..same.len().saturating_sub(drifting.len())];
    let is_found = |nights: &usize| trend(&[calm, &drifting[..*nights]].concat()).names_slowed();
    match (1..=drifting.len()).find(is_found) {
        Some(nights) => println!("  trend, 4% more work a night found on night {nights}"),
        None if drifting.is_empty() => {}
        None => println!("  trend, 4% more work a night not found"),
    }
}

fn show(label: &str, outcomes: impl Iterator<Item = bool>) {
    let outcomes: Vec<bool> = outcomes.collect();
    if !outcomes.is_empty() {
        let count = outcomes.iter().filter(|outcome| **outcome).count();
        println!("  {label:40} {count:3} of {}", outcomes.len());
    }
}

fn slowed() -> String {
    std::env::var("SLOWED").unwrap_or(SLOWED.into())
}

/// A run in which the functions that have one of `names` in theirs cost `factor` times as much.
fn scaled(run: &str, names: &str, factor: f64) -> String {
    let scale = format!(r#"$5 = sprintf("%.0f", $5 * {factor}); $6 = int($6 * {factor} + 0.5)"#);
    let program = format!("$10 ~ /{}/ {{ {scale} }} 1", names.replace(',', "|"));
    format!(r"<(psfilter {run} | awk -F '\t' -v OFS='\t' '{program}')")
}

/// The functions that a gate named, or that a table marked.
struct Verdict(Vec<String>);

impl Verdict {
    fn of(command: &str) -> Verdict {
        let output = shell(&format!("{command} --quiet -n 0 --format tsv")).output().unwrap();
        let is_gate = command.contains(" --gate ");
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(matches!(output.status.code(), Some(0 | 3)), "{command}: {complaint}");
        let table = String::from_utf8_lossy(&output.stdout);
        let rows = table.lines().skip(1).filter(|row| is_gate || row.ends_with("\ttrue"));
        Verdict(rows.map(|row| row.split('\t').next().unwrap().into()).collect())
    }

    fn names_any(&self) -> bool {
        !self.0.is_empty()
    }

    fn names_slowed(&self) -> bool {
        slowed().split(',').any(|part| self.0.iter().any(|name| name.contains(part)))
    }

    /// Whether nightly.sh would speak, given the verdict on a second run.
    fn agrees(&self, second: impl FnOnce() -> Verdict) -> bool {
        let is_same = |a: &String, b: &String| a == b || a == "[total]" || b == "[total]";
        self.names_any() && second().0.iter().any(|a| self.0.iter().any(|b| is_same(a, b)))
    }
}

fn diff(flags: &str, bases: &[String], news: &[String]) -> Verdict {
    let (bases, news) = (bases.join(" --base "), news.join(" --new "));
    Verdict::of(&format!("pscat-diff {flags} --base {bases} --new {news}"))
}

fn trend(runs: &[String]) -> Verdict {
    Verdict::of(&format!("pscat-trend --gate {}", runs.join(" ")))
}
