//! Folded stacks with two weights, the input of a differential flame graph.
//!
//! ```text
//! db;main;scan 350 410
//! ```

use bstr::ByteSlice;

use super::pools::LoneThreads;
use super::{Collector, Method, RecordCost, Runs};
use crate::io::{Diagnostics, Result, quote};
use crate::profile::Names;
use crate::profile::folded::{Folder, Style};
use crate::record::Record;
use crate::tally::{Budget, PathTally};

/// The other runs are scaled to the first, so sums are kept in parts of a unit.
const PARTS: i128 = 1 << 20;

pub struct Pairs {
    names: Names,
    current: Folder<1>,
    /// For each stack: the sums of the baselines and of the new runs, in `PARTS`.
    ended: PathTally<2>,
    lone: LoneThreads,
    budget: Budget,
}

impl Pairs {
    pub fn new(&Method { names, .. }: &Method, budget: &Budget) -> Pairs {
        let current = Folder::new(Style::default(), names, budget);
        let (ended, lone) = (PathTally::new(budget), LoneThreads::default());
        Pairs { names, current, ended, lone, budget: budget.clone() }
    }

    fn take_current(&mut self) -> Folder<1> {
        std::mem::replace(
            &mut self.current,
            Folder::new(Style::default(), self.names, &self.budget),
        )
    }

    fn with_lone_threads_named(self) -> Result<PathTally<2>> {
        if self.lone.is_empty() {
            return Ok(self.ended);
        }
        let mut named = PathTally::new(&self.budget);
        self.ended.finish(|stack, sums| {
            let mut frames = stack.split_str(";");
            for frame in frames.next().map(|root| self.lone.name(root)).into_iter().chain(frames) {
                named.push(frame, |name| name.extend_from_slice(frame));
            }
            named.add(sums, 0).map(drop)
        })?;
        Ok(named)
    }

    /// Calls `visit` for each stack, in byte order, with the means of the baselines and of the
    /// new runs. What rounding takes from one mean goes to the next, so the totals are right.
    pub fn finish(
        self,
        runs: &Runs,
        diagnostics: &Diagnostics,
        mut visit: impl FnMut(&[u8], [i128; 2]) -> Result<()>,
    ) -> Result<()> {
        let divisors = [runs.bases.len().max(1), runs.new_count()].map(|n| PARTS * n as i128);
        let mut carried = divisors.map(|divisor| divisor / 2);
        self.with_lone_threads_named()?.finish(|stack, [base, new]| {
            if base < 0 || new < 0 {
                let message = format!("leaving out {}, whose sum is negative", quote(stack));
                diagnostics.warn("negative sums", message);
                return Ok(());
            }
            let sums = [base + carried[0], new + carried[1]];
            let weights = [0, 1].map(|side| sums[side] / divisors[side]);
            carried = [0, 1].map(|side| sums[side] % divisors[side]);
            if weights == [0; 2] { Ok(()) } else { visit(stack, weights) }
        })
    }
}

impl Collector for Pairs {
    fn add(&mut self, record: &Record<'_>, RecordCost { weight, .. }: RecordCost) -> Result<()> {
        if LoneThreads::may_concern(record.comm().as_encoded()) {
            let frame = |names| self.current.thread_frame(record, names);
            self.lone.note(&frame(self.names), &frame(Names::AS_RECORDED));
        }
        self.current.add(record, [weight])
    }

    fn end_run(&mut self, runs: &Runs) -> Result<()> {
        const MOST: f64 = 1e30;
        let factor = runs.new.divisor / runs.latest().divisor;
        self.take_current().finish(|stack, [sum]| {
            let scaled = match factor {
                1.0 => sum * PARTS,
                _ => ((sum * PARTS) as f64 * factor).clamp(-MOST, MOST) as i128,
            };
            let sums = if runs.bases.is_empty() { [0, scaled] } else { [scaled, 0] };
            for frame in stack.split_str(";") {
                self.ended.push(frame, |name| name.extend_from_slice(frame));
            }
            self.ended.add(sums, 0).map(drop)
        })
    }

    fn drop_run(&mut self) {
        self.take_current();
    }
}
