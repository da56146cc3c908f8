//! Each function's CPU time in each pair.

use bstr::ByteSlice;

use super::Timing;
use crate::compare::{Costs, Method, Run, RunReader, Scale};
use crate::filter::runtime;
use crate::io::{Diagnostics, Input, Result};
use crate::profile::key::Keys;
use crate::profile::{Names, Weighing};
use crate::record::{Frame, Loss, Records, Sample, Text};
use crate::tally::Budget;

/// The CPU time of a run that its samples do not account for.
pub(super) const NOT_SAMPLED: &[u8] = b"[not sampled]";

/// Smaller functions, as a share of all CPU time, are not tested.
const LEAST_SHARE: f64 = 0.0005;

pub(super) struct Function {
    /// As a table takes it.
    pub name: Vec<u8>,
    /// In each pair, in nanoseconds.
    pub costs: Vec<[f64; 2]>,
    /// What one of its samples weighs.
    pub period: f64,
}

/// Each run is read as a new one, so that a function is followed even if its file was renamed.
pub(super) struct FunctionCosts(RunReader<Costs>);

impl FunctionCosts {
    pub fn new(budget: &Budget) -> FunctionCosts {
        let method = Method {
            keys: Keys::default(),
            total: false,
            names: Names::LASTING,
            scale: Scale::Absolute,
            weighing: Weighing::default(),
        };
        let silent = Diagnostics::handler(|_| ());
        FunctionCosts(RunReader::new(&method, Costs::new(&method, budget), &silent))
    }

    /// Charges each sample to its innermost function in the program's own code.
    pub fn add(&mut self, run: &Timing) -> Result<()> {
        let (mut charged, mut sample) = (Vec::new(), Sample::default());
        let mut unsampled = i64::try_from(run.cpu).unwrap_or(i64::MAX);
        sample.event.set("cpu");
        if let Some(path) = &run.records {
            Records::new(Input::open(path)?)?.for_each(|record| {
                if Loss::is_one(record) {
                    return Ok(());
                }
                (sample.value, sample.count) = (record.value(), record.count());
                unsampled = unsampled.saturating_sub(sample.value);
                sample.stack.clear();
                sample.stack.extend(innermost_own(record.frames()?));
                sample.write_to(&mut charged)
            })?;
        }
        (sample.value, sample.count) = (unsampled.max(0), Some(0));
        sample.stack.clear();
        sample.stack.push(Frame { symbol: Text::from_encoded(NOT_SAMPLED), ..Frame::default() });
        sample.write_to(&mut charged)?;
        self.0.read_new(Input::from_bytes("a run", charged))
    }

    /// Nothing if there are no samples.
    pub fn all(&mut self) -> Result<Vec<Function>> {
        let Some((runs, costs)) = self.0.so_far() else { return Ok(Vec::new()) };
        let (runs, mut all): (Vec<&Run>, _) = (runs.all().collect(), Vec::new());
        let total: f64 = runs.iter().map(|run| run.totals.weight as f64).sum();
        let samples: f64 = runs.iter().map(|run| run.totals.counted() as f64).sum();
        if samples == 0.0 {
            return Ok(all);
        }
        costs.survey(&runs, |name, series| {
            if series.present().map(|(_, run)| run.cost).sum::<f64>() >= LEAST_SHARE * total {
                let pairs = series.dense();
                let costs = pairs.as_chunks().0.iter().map(|pair| pair.map(|run| run.cost));
                all.push(Function {
                    name: name.into(),
                    costs: costs.collect(),
                    period: total / samples,
                });
            }
        })?;
        Ok(all)
    }
}

/// The innermost frame that is not the kernel's, the runtime's or in one of the system's libraries.
/// Failing that, the leaf.
fn innermost_own<'a>(frames: impl Iterator<Item = Frame<'a>>) -> Option<Frame<'a>> {
    const SYSTEM: &[&str] = &["/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"];
    let is_own = |frame: &&Frame<'_>| {
        let file = frame.dso.as_encoded();
        let is_library = runtime::starts_with_any(file, SYSTEM) && file.contains_str(".so");
        !is_library && !runtime::is_kernel(frame) && runtime::is_own(frame)
    };
    let frames: Vec<Frame<'a>> = frames.collect();
    frames.iter().rfind(is_own).or(frames.last()).copied()
}
