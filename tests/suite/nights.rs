//! Made-up runs of one program on a machine whose speed varies.

use crate::util::{Script, record, records, sh};

/// Each function's usual samples, and how much it feels the machine.
const PROGRAM: [(&str, f64, f64); 8] = [
    ("probe", 3000.0, 1.6),
    ("digest", 2000.0, 0.5),
    ("scan", 1500.0, 0.8),
    ("sort", 1000.0, 1.0),
    ("fill", 900.0, 0.6),
    ("parse", 700.0, 1.1),
    ("print", 500.0, 1.2),
    ("copy", 400.0, 0.9),
];

pub struct Nights(fastrand::Rng);

impl Nights {
    pub fn new(seed: u64) -> Nights {
        Nights(fastrand::Rng::with_seed(seed))
    }

    /// Close to a standard normal number.
    pub fn normal(&mut self) -> f64 {
        (0..12).map(|_| self.0.f64()).sum::<f64>() - 6.0
    }

    /// A run on a machine that is `slower` by this fraction, with `work` times each function's work.
    pub fn at(&mut self, slower: f64, work: impl Fn(&str) -> f64) -> String {
        records(PROGRAM.map(|(name, usual, feels)| {
            let mean = usual * work(name) * (1.0 + slower).powf(feels);
            let count = (mean + self.normal() * mean.sqrt()).round();
            format!("event=cpu-clock value={count}000 count={count} stack=main;{name}")
        }))
    }

    /// The same on a machine that varies by 10%.
    pub fn run(&mut self, work: impl Fn(&str) -> f64) -> String {
        let slower = (0.1 * self.normal()).exp_m1();
        self.at(slower, work)
    }

    pub fn unchanged(&mut self, count: usize) -> Vec<String> {
        (0..count).map(|_| self.run(|_| 1.0)).collect()
    }
}

/// The record of so many samples that the recorder dropped.
pub fn lost(missed: u32) -> String {
    record(&format!("event=lost value=0 count=0 tags=loss=overflow;missed={missed}"))
}

/// `factor` times the work in one function.
pub fn only(function: &str, factor: f64) -> impl Fn(&str) -> f64 {
    move |name| if name == function { factor } else { 1.0 }
}

/// `script`, beside a folder of numbered files for each list of runs.
pub fn with_runs(script: &str, folders: &[(&str, &[String])]) -> Script {
    let mut script = sh(script);
    for (folder, runs) in folders {
        for (run, number) in runs.iter().zip(1..) {
            script = script.file(&format!("{folder}/{number}.rec"), run);
        }
    }
    script
}

/// The first column of a gate's TSV, after checking that its status agrees.
pub fn alarms(script: Script) -> Vec<String> {
    let outcome = script.run();
    let status = if outcome.stdout.is_empty() { 0 } else { 3 };
    assert_eq!((outcome.status, outcome.stderr.as_str()), (status, ""));
    crate::util::cut(&outcome.text(), &[1]).into_iter().skip(1).collect()
}
