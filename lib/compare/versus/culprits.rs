//! Finds the functions that changed.
//!
//! The machine's speed differs between the two runs of a pair, and most functions follow it. So a
//! function is tested both as it was measured and against the functions that did not change. Those
//! are found by forward selection: the clearest change leaves the reference, and the rest are tested
//! again.

use super::Pair;
use super::costs::{Function, NOT_SAMPLED};
use crate::compare::Estimate;
use crate::compare::sequential::{LIKELY, Values};
use crate::compare::stats::mean;

const MOST_CULPRITS: usize = 32;
/// A reference with less than this share of a run's time says nothing about the machine.
const LEAST_REFERENCE: f64 = 0.05;

/// A function that changed. The times are means, in nanoseconds.
#[derive(Clone)]
pub struct Culprit {
    pub name: Vec<u8>,
    pub old: f64,
    /// What it gained, on a machine as fast as in the old runs.
    pub amount: f64,
    /// The same as a fraction of the old runs' total.
    pub of_total: Estimate,
}

#[derive(Default)]
pub(super) struct Culprits {
    /// The largest change first.
    pub found: Vec<Culprit>,
    /// The logarithm of the evidence that any function changed.
    pub log_evidence: f64,
    /// What they gained together, as a fraction of the total, if that is likely not nothing.
    pub net: Option<f64>,
}

struct Test {
    /// In each pair, as a fraction of its mean total.
    gains: Vec<f64>,
    values: Values,
    /// Less Bonferroni's correction, in which a function's weight is its share of the time.
    log_evidence: f64,
}

struct Search<'a> {
    functions: &'a [Function],
    totals: Vec<[f64; 2]>,
    /// The sampled cost of all but the `chosen` functions.
    reference: Vec<[f64; 2]>,
    chosen: Vec<usize>,
    /// The change in the total, if that is certain. One function may well be all of it.
    expected: Option<f64>,
}

impl Culprits {
    pub fn among(functions: &[Function], pairs: &[Pair], expected: Option<f64>) -> Culprits {
        let totals: Vec<_> =
            pairs.iter().map(|pair| [0, 1].map(|side| pair.runs[side].cpu.max(1) as f64)).collect();
        let mut search = Search {
            functions,
            reference: sampled(functions, pairs.len()),
            totals,
            chosen: Vec::new(),
            expected,
        };
        let log_evidence = search.clearest(|_| true).map_or(0.0, |(_, test)| test.log_evidence);
        search.select();
        search.finish(log_evidence)
    }
}

/// What the samples of each pair add up to. How much of a run a recorder misses varies, and says
/// nothing about the machine.
fn sampled(functions: &[Function], pairs: usize) -> Vec<[f64; 2]> {
    let sampled = functions.iter().filter(|function| function.name != NOT_SAMPLED);
    let sum = |pair: usize, side: usize| sampled.clone().map(|it| it.costs[pair][side]).sum();
    (0..pairs).map(|pair| [sum(pair, 0), sum(pair, 1)]).collect()
}

impl Search<'_> {
    fn select(&mut self) {
        // If one function gains, all others lose against it, and only the total tells which it was.
        let has_risen = self.totals.iter().map(|[old, new]| (new / old).ln()).sum::<f64>() > 0.0;
        let agrees = |test: &Test| (test.values.mean > 0.0) == has_risen;
        let is_likely = |(_, test): &(usize, Test)| test.log_evidence >= LIKELY.ln();
        while self.chosen.len() < MOST_CULPRITS {
            let agreeing = self.clearest(agrees).filter(is_likely);
            let Some((index, _)) = agreeing.or_else(|| self.clearest(|_| true).filter(is_likely))
            else {
                break;
            };
            self.reference = self.reference_without(index);
            self.chosen.push(index);
        }
    }

    /// The function with the most evidence, of those that are not chosen yet.
    fn clearest(&self, is_wanted: impl Fn(&Test) -> bool) -> Option<(usize, Test)> {
        let others = (0..self.functions.len()).filter(|index| !self.chosen.contains(index));
        let tests = others.map(|index| (index, self.test(index, &self.reference_without(index))));
        let wanted = tests.filter(|(_, test)| is_wanted(test));
        wanted.max_by(|a, b| a.1.log_evidence.total_cmp(&b.1.log_evidence))
    }

    fn reference_without(&self, index: usize) -> Vec<[f64; 2]> {
        let Function { name, costs, .. } = &self.functions[index];
        if name == NOT_SAMPLED {
            return self.reference.clone();
        }
        let pairs = self.reference.iter().zip(costs);
        pairs.map(|(all, own)| [all[0] - own[0], all[1] - own[1]]).collect()
    }

    /// The steadier of a function's two tests.
    fn test(&self, index: usize, reference: &[[f64; 2]]) -> Test {
        let Function { costs, period, .. } = &self.functions[index];
        let sum = |costs: &[[f64; 2]]| costs.as_flattened().iter().sum::<f64>();
        let (share, total) = (sum(costs) / sum(&self.totals), mean(self.totals.as_flattened()));
        let test = |slowness: &dyn Fn(usize) -> f64| {
            let gain = |pair: usize| {
                let ([old, new], root) = (costs[pair], slowness(pair).sqrt());
                let [old_total, new_total] = self.totals[pair];
                (new / root - old * root) / f64::midpoint(new_total / root, old_total * root)
            };
            let gains: Vec<f64> = (0..costs.len()).map(gain).collect();
            let values = Values::new(&gains, period / total).predicting(self.expected);
            Test { gains, values, log_evidence: values.log_evidence(0.0) + (share / 2.0).ln() }
        };
        let measured = test(&|_| 1.0);
        if reference.as_flattened().iter().any(|cost| *cost < LEAST_REFERENCE * total) {
            return measured;
        }
        let relative = test(&|pair| reference[pair][1] / reference[pair][0]);
        if relative.values.variance() < measured.values.variance() { relative } else { measured }
    }

    /// Keeps the chosen functions that still stand out against the last reference.
    fn finish(self, log_evidence: f64) -> Culprits {
        let mut tests: Vec<_> =
            self.chosen.iter().map(|&index| (index, self.test(index, &self.reference))).collect();
        tests.retain(|(_, test)| test.log_evidence >= LIKELY.ln());
        tests.sort_by(|a, b| b.1.values.mean.abs().total_cmp(&a.1.values.mean.abs()));
        let in_pair = |pair: usize| tests.iter().map(|(_, test)| test.gains[pair]).sum();
        let net = Values::new(&(0..self.totals.len()).map(in_pair).collect::<Vec<_>>(), 1e-9);
        // The gains are fractions of the mean of both sides, and people want them of the old one.
        let of_old = |gain: f64| gain / (1.0 - net.mean / 2.0).max(1e-3);
        let old = |costs: &[[f64; 2]]| mean(&costs.iter().map(|it| it[0]).collect::<Vec<_>>());
        let culprit = |(index, Test { values, .. }): &(usize, Test)| {
            let Function { name, costs, .. } = &self.functions[*index];
            let [change, low, high] =
                [0.0, -1.0, 1.0].map(|side| of_old(values.mean + side * values.margin()));
            let amount = match costs.iter().all(|[_, new]| *new == 0.0) {
                true => -old(costs),
                false => (change * old(&self.totals)).max(-old(costs)),
            };
            let of_total = Estimate { change, low, high };
            Culprit { name: name.clone(), old: old(costs), amount, of_total }
        };
        Culprits {
            found: tests.iter().map(culprit).collect(),
            log_evidence,
            net: net.differ_from_zero(LIKELY).then(|| of_old(net.mean)),
        }
    }
}
