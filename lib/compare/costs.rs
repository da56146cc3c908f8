//! Each group's cost in each run.

use std::borrow::Cow;

use bstr::ByteSlice;
use foldhash::HashMap;

use super::pools::LoneThreads;
use super::renames::{InFile, Renames};
use super::{Collector, Method, RecordCost, Run, Runs};
use crate::io::{Diagnostics, Result};
use crate::profile::key::{Groups, Key, Keys, Ranking};
use crate::profile::{Function, distinct_ends, with_file};
use crate::record::Record;
use crate::tally::{Budget, Sums, Tally};

/// A [`RecordCost`], and then the part of its weight in which the group was the leaf.
type Parts = Sums<4>;

/// What a group, or everything, cost in one run. Real numbers are divided as the scale says.
#[derive(Clone, Copy, Default)]
pub struct RunCost {
    pub cost: f64,
    /// The cost before it was divided.
    pub weight: i128,
    /// Zero for a cost that was measured rather than sampled.
    pub samples: f64,
    /// The part of the cost whose leaf is in the kernel.
    pub kernel: f64,
    /// The part of the cost that is not in what the group calls.
    pub own: f64,
}

impl RunCost {
    fn new([weight, samples, kernel, own]: Parts, run: &Run) -> RunCost {
        let [cost, kernel, own] = [weight, kernel, own].map(|part| part as f64 / run.divisor);
        RunCost { cost, weight, samples: samples as f64, kernel, own }
    }

    /// The total of each run.
    pub fn totals<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Vec<RunCost> {
        let total = |run: &Run| {
            let weight = run.totals.weight;
            RunCost::new([weight, run.totals.counted(), run.kernel, weight], run)
        };
        runs.into_iter().map(total).collect()
    }

    /// A cost made of k samples is uncertain by a part in the square root of k.
    pub fn sampling_variance(&self) -> f64 {
        if self.samples == 0.0 { 0.0 } else { self.cost * self.cost / self.samples }
    }

    pub fn times(self, factor: f64) -> RunCost {
        let [cost, kernel, own] = [self.cost, self.kernel, self.own].map(|part| part * factor);
        RunCost { cost, kernel, own, ..self }
    }
}

/// One figure of each run.
pub fn each(costs: &[RunCost], figure: impl Fn(&RunCost) -> f64) -> Vec<f64> {
    costs.iter().map(figure).collect()
}

/// One group's costs in some runs. Most groups of a long history are in few of its runs, so this
/// holds only those, and callers should rule a group out before they ask for [`Series::dense`].
pub struct Series<'a> {
    runs: &'a [&'a Run],
    /// By index in `runs`, in no particular order.
    entries: Vec<(usize, Parts)>,
}

/// An entry of a [`Series`] is packed as its index and its parts.
const PACKED_NUMBERS: usize = 5;

impl<'a> Series<'a> {
    /// The runs that have the group, by index, with its cost.
    pub fn present(&self) -> impl ExactSizeIterator<Item = (usize, RunCost)> {
        self.entries.iter().map(|&(index, parts)| (index, RunCost::new(parts, self.runs[index])))
    }

    /// The cost in every run.
    pub fn dense(&self) -> Vec<RunCost> {
        let mut costs = vec![RunCost::default(); self.runs.len()];
        self.present().for_each(|(index, cost)| costs[index] = cost);
        costs
    }

    fn pack(&self, bytes: &mut Vec<u8>) {
        for &(index, parts) in &self.entries {
            bytes.extend((index as i128).to_be_bytes());
            bytes.extend(parts.iter().flat_map(|part| part.to_be_bytes()));
        }
    }

    fn unpack(bytes: &[u8], runs: &'a [&'a Run]) -> Series<'a> {
        let entry = |numbers: &[[u8; 16]; PACKED_NUMBERS]| {
            let [index, parts @ ..] = numbers.map(i128::from_be_bytes);
            (index as usize, parts)
        };
        Series { runs, entries: bytes.as_chunks().0.as_chunks().0.iter().map(entry).collect() }
    }
}

pub struct Costs {
    method: Method,
    /// The cost of each group in the current run.
    current: Groups<4>,
    /// The same for the runs that have ended, by the group's name without the file of its function,
    /// a zero, that file, and [`Run::number`].
    ended: Tally<4>,
    renames: Renames,
    lone: LoneThreads,
    budget: Budget,
}

impl Costs {
    pub fn new(method: &Method, budget: &Budget) -> Costs {
        let current = Groups::new(&method.keys, method.names, budget);
        let (ended, (renames, lone)) = (Tally::new(budget), Default::default());
        Costs { method: method.clone(), current, ended, renames, lone, budget: budget.clone() }
    }

    /// Whether a sample counts for several groups, so that their costs do not add up.
    pub fn overlap(&self) -> bool {
        self.method.total
    }

    fn take_current(&mut self) -> Groups<4> {
        let next = Groups::new(&self.method.keys, self.method.names, &self.budget);
        std::mem::replace(&mut self.current, next)
    }

    /// Calls `visit` for each group that is in any of `runs`, by name.
    pub fn survey(
        &mut self,
        runs: &[&Run],
        mut visit: impl FnMut(&[u8], &Series<'_>),
    ) -> Result<()> {
        let ended = std::mem::replace(&mut self.ended, Tally::new(&self.budget));
        let keep = |key: &[u8], parts| self.ended.add(key, parts);
        gather(ended, &self.method.keys, &self.renames, &self.lone, runs, keep, |name, series| {
            visit(name, series);
            Ok(())
        })
    }

    /// Calls `visit` for the `limit` groups with the highest scores, or for all that have a score
    /// if that is 0. Returns how many were left out.
    pub fn rank(
        self,
        runs: &[&Run],
        score: impl Fn(&[u8], &Series<'_>) -> Option<i128>,
        limit: usize,
        mut visit: impl FnMut(&[u8], &Series<'_>) -> Result<()>,
    ) -> Result<u64> {
        let (mut ranking, mut key) = (Ranking::new(limit, &self.budget), Vec::new());
        let add = |name: &[u8], series: &Series<'_>| {
            let Some(score) = score(name, series) else { return Ok(()) };
            // The series follows the name in the key, since its size is not fixed.
            name.clone_into(&mut key);
            key.push(0);
            series.pack(&mut key);
            ranking.add(0, score, &key, [name.len() as i128])
        };
        gather(self.ended, &self.method.keys, &self.renames, &self.lone, runs, |_, _| Ok(()), add)?;
        ranking.finish(|key, [name_length]| {
            let (name, rest) = key.split_at(name_length as usize);
            visit(name, &Series::unpack(&rest[1..], runs))
        })
    }
}

/// A score for [`Costs::rank`] that orders as the magnitude of `amount` does. It is below 2^64.
pub fn score_by_size(amount: f64) -> i128 {
    Ranking::<1>::score(amount.abs())
}

/// Hands each entry of `ended` to `keep`, and the entries of each group together to `visit`.
fn gather(
    ended: Tally<4>,
    keys: &Keys,
    renames: &Renames,
    lone: &LoneThreads,
    runs: &[&Run],
    mut keep: impl FnMut(&[u8], Parts) -> Result<()>,
    mut visit: impl FnMut(&[u8], &Series<'_>) -> Result<()>,
) -> Result<()> {
    let indices: HashMap<usize, usize> = runs.iter().map(|run| run.number).zip(0..).collect();
    let (mut group, mut files, mut labelled) =
        (Vec::new(), Vec::<InFile<Parts>>::new(), Vec::new());
    let mut end_group = |name: &[u8], files: &mut Vec<InFile<Parts>>| {
        let name = match keys.parts().position(|key| *key == Key::Comm) {
            Some(place) => {
                let parts = name.split_str("\t").enumerate();
                bstr::join("\t", parts.map(|(at, it)| if at == place { lone.name(it) } else { it }))
                    .into()
            }
            None => Cow::from(name),
        };
        let name = &*name;
        if files.len() > 1 {
            renames.join(files, |[weight, ..]| *weight);
        }
        if let [InFile { costs: entries, .. }] = &mut files[..] {
            visit(name, &Series { runs, entries: std::mem::take(entries) })?;
        } else {
            let (paths, all): (Vec<_>, Vec<_>) =
                files.drain(..).map(|it| (it.file, it.costs)).unzip();
            let paths: Vec<&[u8]> = paths.iter().map(Vec::as_slice).collect();
            for (file, entries) in distinct_ends(&paths).into_iter().zip(all) {
                keys.replace_function(name, |symbol| with_file(symbol, file), &mut labelled);
                visit(&labelled, &Series { runs, entries })?;
            }
        }
        files.clear();
        Ok::<(), crate::Error>(())
    };
    ended.finish(|key, parts| {
        let (names, number) = key.split_last_chunk().unwrap_or((key, &[0; _]));
        let (name, file) = names.rsplit_once_str(&[0]).unwrap_or_default();
        if name != group {
            end_group(&group, &mut files)?;
            name.clone_into(&mut group);
        }
        if let Some(&index) = indices.get(&usize::from_be_bytes(*number)) {
            match files.last_mut() {
                Some(last) if last.file == file => last.costs.push((index, parts)),
                _ => files.push(InFile { file: file.into(), costs: vec![(index, parts)] }),
            }
        }
        keep(key, parts)
    })?;
    end_group(&group, &mut files)
}

impl Collector for Costs {
    #[inline]
    fn add(
        &mut self,
        record: &Record<'_>,
        RecordCost { weight, samples, kernel }: RecordCost,
    ) -> Result<()> {
        let thread = record.comm().as_encoded();
        if self.method.keys.has(&Key::Comm) && LoneThreads::may_concern(thread) {
            self.lone.note(&self.method.names.thread(thread), thread);
        }
        let callers = self.method.total.then_some([weight, samples, kernel, 0]);
        self.current.add(record, [weight, samples, kernel, weight], callers)
    }

    fn warn(&self, diagnostics: &Diagnostics) {
        self.current.warn(diagnostics);
    }

    fn end_run(&mut self, runs: &Runs) -> Result<()> {
        let (groups, mut key) = (self.take_current(), Vec::new());
        groups.finish_unlabelled(|name, sums| {
            let mut file = &b""[..];
            let take_file = |function| {
                let symbol;
                (symbol, file) = Function::split_key(function);
                self.renames.note(symbol, file);
                symbol.into()
            };
            self.method.keys.replace_function(name, take_file, &mut key);
            key.push(0);
            key.extend_from_slice(file);
            key.extend(runs.latest().number.to_be_bytes());
            self.ended.add(&key, sums)
        })
    }

    fn drop_run(&mut self) {
        self.take_current();
    }
}
