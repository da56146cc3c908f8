//! How often pscat-versus is right, and how soon, on replayed pairs of real runs.
//!
//! `PAIRS` names a folder that `versus/record.sh` has filled. A trial draws its pairs from one
//! recording at random, with replacement. If the programs are the same, it swaps the sides at random
//! too, since a recording's own mean is not quite zero.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::inputs::Inputs;
use crate::measure::{quoted, runs, shell};

/// More pairs than a minute has room for.
const DRAWN: usize = 80;
const CHANGED: [&str; 2] = ["checksum", "score"];

pub fn run(_: &Inputs) {
    let Some(folder) = std::env::var_os("PAIRS") else {
        return println!("(PAIRS names no folder of pairs, so pscat-versus is left out)");
    };
    let mut recordings: Vec<_> =
        fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    recordings.sort();
    println!("\npscat-versus, in percent of the trials, and the median seconds");
    let titles = ["slower", "named", "in 30 s", "faster", "same", "covers", "s", "noise%"];
    println!("  {:20}{}", "", titles.map(|title| format!("{title:>8}")).concat());
    recordings.iter().for_each(|recording| replay(recording));
}

fn replay(recording: &Path) {
    let name = recording.file_name().unwrap().to_string_lossy();
    let is_same = name.ends_with("-0");
    let kept: Value =
        serde_json::from_slice(&fs::read(recording.join("versus.json")).unwrap()).unwrap();
    let pairs = kept["pairs"].as_array().unwrap();
    let cpu = |pair: &Value, side: usize| pair["runs"][side]["cpu"].as_f64().unwrap();
    let ratios: Vec<f64> = pairs.iter().map(|pair| (cpu(pair, 1) / cpu(pair, 0)).ln()).collect();
    let mean = ratios.iter().sum::<f64>() / ratios.len() as f64;
    let variance = ratios.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / ratios.len() as f64;
    let truth = if is_same { 0.0 } else { 100.0 * mean.exp_m1() };

    let trials = runs(if is_same { 200 } else { 100 });
    let (mut random, folder) = (fastrand::Rng::with_seed(1), tempfile::tempdir().unwrap());
    for side in ["old", "new"] {
        std::os::unix::fs::symlink(recording.join(side), folder.path().join(side)).unwrap();
    }
    let mut trial = || -> Value {
        let draw = |place: usize| {
            let mut pair = pairs[random.usize(..pairs.len())].clone();
            // The first pair has the warm-up's time.
            pair["seconds"] =
                pairs[if place == 0 { 0 } else { random.usize(1..pairs.len()) }]["seconds"].clone();
            if is_same && random.bool() {
                pair["runs"].as_array_mut().unwrap().reverse();
            }
            pair
        };
        let mut drawn = kept.clone();
        drawn["pairs"] = (0..DRAWN).map(draw).collect();
        fs::write(folder.path().join("versus.json"), drawn.to_string()).unwrap();
        let flags = "--quiet --time 60 --format json --replay";
        let output =
            shell(&format!("pscat-versus {flags} {}", quoted(folder.path()))).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap()
    };
    let results: Vec<Value> = (0..trials).map(|_| trial()).collect();

    let number = |result: &Value, name: &str| result[name].as_f64().unwrap_or(f64::NAN);
    let is_named = |it: &Value| {
        it["verdict"] == "slower"
            && CHANGED.iter().any(|name| it["functions"][0]["symbol"] == *name)
    };
    let share = |test: &dyn Fn(&Value) -> bool| {
        100.0 * results.iter().filter(|it| test(it)).count() as f64 / results.len() as f64
    };
    let mut seconds: Vec<f64> = results.iter().map(|it| number(it, "seconds")).collect();
    seconds.sort_by(f64::total_cmp);
    let figures = [
        share(&|it| it["verdict"] == "slower"),
        share(&is_named),
        share(&|it| is_named(it) && number(it, "seconds") <= 30.0),
        share(&|it| it["verdict"] == "faster"),
        share(&|it| it["verdict"] == "same"),
        share(&|it| (number(it, "low_percent")..=number(it, "high_percent")).contains(&truth)),
        seconds[seconds.len() / 2],
        100.0 * variance.sqrt(),
    ];
    let figures = figures.map(|figure| format!("{figure:8.1}")).concat();
    println!("  {name:20}{figures}  (the recording has {truth:+.1}%)");
}
