//! Two commands that are run in pairs, and judged after each pair.
//!
//! Whatever comes in twos here is of the old command and then of the new one.

mod costs;
mod culprits;
mod judge;
mod kept;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use self::costs::FunctionCosts;
pub use self::culprits::Culprit;
use self::judge::Judge;
pub use self::judge::{Judgement, Total};
pub use self::kept::Keeper;
use crate::io::Result;
use crate::tally::Budget;

pub const SIDES: [&str; 2] = ["old", "new"];

/// One run of one command. The times are in nanoseconds.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Timing {
    /// In user code and in the kernel, with the processes that it waited for.
    pub cpu: u64,
    pub wall: u64,
    /// The part of `wall` that is due to other programs' use of the CPUs.
    pub queued: u64,
    pub peak_bytes: u64,
    /// Its samples, whose values are CPU time.
    pub records: Option<PathBuf>,
}

impl Timing {
    /// The wall time that it would have taken if other programs had left it a CPU.
    pub fn elapsed(&self) -> u64 {
        self.wall.saturating_sub(self.queued)
    }

    /// The wall time in which it had no use for a CPU.
    pub fn waiting(&self) -> u64 {
        self.elapsed().saturating_sub(self.cpu)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Pair {
    pub runs: [Timing; 2],
    /// What it took of the user's time. The first pair has that of the warm-up too.
    pub seconds: f64,
}

/// What was run, and how.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Setting {
    pub commands: [String; 2],
    /// Whether the two share one CPU at the same time.
    pub together: bool,
    /// Why there are no samples, if no recorder works.
    pub unrecorded: Option<String>,
}

pub struct Trial {
    pub setting: Setting,
    pub pairs: Vec<Pair>,
    costs: FunctionCosts,
    judge: Judge,
}

impl Trial {
    /// `min_change` is the smallest change of interest, as a fraction.
    pub fn new(setting: Setting, min_change: Option<f64>, budget: &Budget) -> Trial {
        let judge = Judge::new(min_change, setting.together);
        Trial { setting, pairs: Vec::new(), costs: FunctionCosts::new(budget), judge }
    }

    pub fn add(&mut self, pair: Pair) -> Result<()> {
        pair.runs.iter().try_for_each(|run| self.costs.add(run))?;
        self.pairs.push(pair);
        Ok(())
    }

    pub fn seconds(&self) -> f64 {
        self.pairs.iter().map(|pair| pair.seconds).sum()
    }

    /// Whether another pair would end within `limit` seconds.
    pub fn has_time(&self, limit: f64) -> bool {
        let after_first = self.pairs.iter().skip(1).map(|pair| pair.seconds);
        self.seconds() + after_first.reduce(f64::min).unwrap_or(0.0) < limit
    }

    /// Whether it is time to judge. A look takes longer the more pairs there are, and one more of
    /// hundreds changes little.
    pub fn is_look_due(&self) -> bool {
        self.pairs.len().is_multiple_of((self.pairs.len() / 50).next_power_of_two())
    }

    /// Judges the pairs so far. More will come if the judgement is not settled.
    pub fn look(&mut self) -> Result<Judgement> {
        Ok(self.judge.judge(&self.pairs, &self.costs.all()?, false))
    }

    /// Judges the pairs when no more will come.
    pub fn conclude(&mut self) -> Result<Judgement> {
        Ok(self.judge.judge(&self.pairs, &self.costs.all()?, true))
    }
}
