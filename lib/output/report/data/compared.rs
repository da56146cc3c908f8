//! The stacks of new runs and their baselines, for a differential flame graph.
//!
//! They are made of what the table of changes compares: functions by their normalized names,
//! whatever their files were called. Threads and categories are no frames, but can be selected by.

use foldhash::HashMap;
use serde::Serialize;

use super::tree::{Alike, PageTree};
use super::{Numbering, frames, pack};
use crate::compare::{Collector, RecordCost, Runs, Scale};
use crate::io::{Result, printable};
use crate::profile::{Names, Stacks};
use crate::record::Record;
use crate::tally::Budget;

const MOST_THREADS: u16 = 4096;

pub struct ComparedStacks {
    /// Each stack ends with its [`Group`], and then the number of its run.
    stacks: Stacks<1>,
    threads: Numbering,
    categories: Numbering,
    /// The number of the run that is being read.
    number: usize,
}

/// The numbers of a thread's name and of a category.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Group {
    thread: u16,
    category: u8,
}

/// The weights of one stack, in the new run's terms.
#[derive(Clone, Copy, Default)]
pub struct Sides {
    /// The mean of the baselines.
    pub base: f64,
    pub new: f64,
}

/// What the script needs besides the tree.
#[derive(Serialize)]
struct About<'a, Tables> {
    events: [serde_json::Value; 2],
    comparison: Described<'a, Tables>,
}

#[derive(Serialize)]
struct Described<'a, Tables> {
    #[serde(flatten)]
    tables: &'a Tables,
    /// By their numbers.
    threads: Vec<String>,
    categories: Vec<String>,
}

impl ComparedStacks {
    pub fn new(budget: &Budget) -> ComparedStacks {
        ComparedStacks {
            stacks: Stacks::new(Names::LASTING, budget),
            threads: Numbering::new(MOST_THREADS),
            categories: Numbering::new(u8::MAX.into()),
            number: 0,
        }
    }

    /// Calls `visit` for each group of each stack, in byte order. Each frame is followed by a `;`.
    pub fn finish(self, runs: &Runs, mut visit: impl FnMut(&[u8], Group, Sides)) -> Result<()> {
        // For each run: whether it is a new one, and what scales it to the first.
        let inputs: HashMap<usize, (bool, f64)> = (runs.all().enumerate())
            .map(|(at, run)| (run.number, (at < runs.new_count(), runs.new.divisor / run.divisor)))
            .collect();
        let (mut current, mut current_group, mut sums) =
            (Vec::new(), Group::default(), Sides::default());
        let mut end_group = |stack: &[u8], group, Sides { base, new }| {
            if base != 0.0 || new != 0.0 {
                let (bases, news) = (runs.bases.len() as f64, runs.new_count() as f64);
                visit(stack, group, Sides { base: base / bases, new: new / news });
            }
        };
        self.stacks.finish(|stack, [weight]| {
            let (stack, [high, low, category, input @ ..]) = frames::split_suffix::<11>(stack);
            let group = Group { thread: u16::from_be_bytes([high, low]), category };
            if (stack, group) != (&current[..], current_group) {
                end_group(&current, current_group, std::mem::take(&mut sums));
                stack.clone_into(&mut current);
                current_group = group;
            }
            match inputs.get(&(u64::from_be_bytes(input) as usize)) {
                Some((true, factor)) => sums.new += weight as f64 * factor,
                Some((false, factor)) => sums.base += weight as f64 * factor,
                None => {}
            }
            Ok(())
        })?;
        end_group(&current, current_group, sums);
        Ok(())
    }

    /// Packs the stacks and `tables` into at most `allowance` bytes. The tree has two events: the
    /// new run and the base.
    pub fn pack(self, runs: &Runs, tables: &impl Serialize, allowance: usize) -> Result<String> {
        // Packed weights are whole, so a mean goes in parts of a unit.
        let parts = match (&runs.scale, runs.new_count()) {
            (Scale::Absolute, news) => [news as f64, runs.bases.len() as f64],
            (_, 1) => [1.0, 65536.0],
            _ => [65536.0; 2],
        };
        let unit = match runs.scale {
            Scale::Shares => "share".into(),
            _ => printable(runs.unit().word().as_encoded()),
        };
        let side = |parts| serde_json::json!({ "unit": unit, "divisor": runs.new.divisor * parts });
        let names = |all: &Numbering, absent: &str| {
            let shown =
                |name: Vec<u8>| if name.is_empty() { absent.into() } else { printable(&name) };
            all.names().map(shown).collect()
        };
        let (threads, categories) =
            (names(&self.threads, "[no name]"), names(&self.categories, "[no category]"));
        let about = About {
            events: parts.map(side),
            comparison: Described { tables, threads, categories },
        };
        let whole = runs.new.totals.weight.abs().max(1) as f64;
        let mut tree = PageTree::new(None);
        self.finish(runs, |stack, Group { thread, category }, Sides { base, new }| {
            for (event, weight) in (0..).zip([new, base]).filter(|(_, weight)| *weight != 0.0) {
                let packed = (weight * parts[event as usize]).round();
                let portion =
                    Alike { event, category, tick: thread, weight: packed, ..Alike::default() };
                tree.add(stack, portion, weight.abs() / whole);
            }
        })?;
        pack::within(allowance, tree, &about)
    }
}

impl Collector for ComparedStacks {
    #[inline]
    fn add(&mut self, record: &Record<'_>, RecordCost { weight, .. }: RecordCost) -> Result<()> {
        let mut suffix = [0; 11];
        suffix[..2].copy_from_slice(&self.threads.number(record.comm()).to_be_bytes());
        suffix[2] = self.categories.number(record.category()) as u8;
        suffix[3..].copy_from_slice(&(self.number as u64).to_be_bytes());
        frames::push_functions(record, false, &mut self.stacks)?;
        frames::push_suffix(&suffix, &mut self.stacks);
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
