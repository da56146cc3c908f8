//! The stacks of a new run and its baselines, for a differential flame graph.
//!
//! They are made of what the table of changes compares: functions by their normalized names,
//! whatever thread ran them and whatever their files were called.

use foldhash::HashMap;
use serde_json::json;

use super::tree::{Alike, PageTree};
use super::{frames, pack};
use crate::compare::{Collector, RecordCost, Runs, Scale};
use crate::io::{Result, printable};
use crate::profile::{Names, Stacks};
use crate::record::Record;
use crate::tally::Budget;

pub struct ComparedStacks {
    /// Each stack ends with the number of its run.
    stacks: Stacks<1>,
    /// The number of the run that is being read.
    number: usize,
}

/// The weights of one stack, in the new run's terms.
#[derive(Clone, Copy, Default)]
pub(in crate::output::report) struct Sides {
    /// The mean of the baselines.
    pub base: f64,
    pub new: f64,
}

impl ComparedStacks {
    pub fn new(budget: &Budget) -> ComparedStacks {
        ComparedStacks { stacks: Stacks::new(Names::LASTING, budget), number: 0 }
    }

    /// Calls `visit` for each stack in byte order. Each of its frames is followed by a `;`.
    pub(in crate::output::report) fn finish(
        self,
        runs: &Runs,
        mut visit: impl FnMut(&[u8], Sides),
    ) -> Result<()> {
        // For each run: whether it is a new one, and what scales it to the first.
        let inputs: HashMap<usize, (bool, f64)> = (runs.all().enumerate())
            .map(|(at, run)| (run.number, (at < runs.new_count(), runs.new.divisor / run.divisor)))
            .collect();
        let (mut current, mut sums) = (Vec::new(), Sides::default());
        let mut end_stack = |stack: &[u8], Sides { base, new }| {
            if base != 0.0 || new != 0.0 {
                visit(
                    stack,
                    Sides {
                        base: base / runs.bases.len() as f64,
                        new: new / runs.new_count() as f64,
                    },
                );
            }
        };
        self.stacks.finish(|stack, [weight]| {
            let (stack, input) = frames::split_suffix(stack);
            if stack != current {
                end_stack(&current, std::mem::take(&mut sums));
                stack.clone_into(&mut current);
            }
            let input = usize::from_be_bytes(input);
            match inputs.get(&input) {
                Some((true, factor)) => sums.new += weight as f64 * factor,
                Some((false, factor)) => sums.base += weight as f64 * factor,
                None => {}
            }
            Ok(())
        })?;
        end_stack(&current, sums);
        Ok(())
    }

    /// Packs the stacks into at most `allowance` bytes, as two events: the new run and the base.
    pub(in crate::output::report) fn pack(self, runs: &Runs, allowance: usize) -> Result<String> {
        // Packed weights are whole, so a mean goes in parts of a unit.
        let parts = match (&runs.scale, runs.new_count()) {
            (Scale::Absolute, news) => [news as f64, runs.bases.len() as f64],
            (_, 1) => [1.0, 65536.0],
            _ => [65536.0; 2],
        };
        let whole = runs.new.totals.weight.abs().max(1) as f64;
        let mut tree = PageTree::new(None);
        self.finish(runs, |stack, Sides { base, new }| {
            for (event, weight) in (0..).zip([new, base]).filter(|(_, weight)| *weight != 0.0) {
                let packed = (weight * parts[event as usize]).round();
                let portion = Alike { event, weight: packed, ..Alike::default() };
                tree.add(stack, portion, weight.abs() / whole);
            }
        })?;
        let unit = match runs.scale {
            Scale::Shares => "share".into(),
            _ => printable(runs.unit().word().as_encoded()),
        };
        let side = |divisor: f64| json!({ "unit": unit, "divisor": divisor });
        let events = parts.map(|parts| side(runs.new.divisor * parts));
        pack::within(allowance, tree, &json!({ "events": events, "categories": {} }))
    }
}

impl Collector for ComparedStacks {
    #[inline]
    fn add(&mut self, record: &Record<'_>, RecordCost { weight, .. }: RecordCost) -> Result<()> {
        frames::push_functions(record, false, &mut self.stacks)?;
        frames::push_suffix(&self.number.to_be_bytes(), &mut self.stacks);
        self.stacks.add([weight])
    }

    fn end_run(&mut self, _: &Runs) -> Result<()> {
        self.number += 1;
        Ok(())
    }

    fn drop_run(&mut self) {
        self.number += 1;
    }
}
