//! Finds the first rule that a record matches.
//!
//! A profile repeats a few thousand names without end, so each name is tested against the
//! conditions once and the verdicts are remembered. After that a record costs one look-up for each
//! name that the rules ask about, however many rules there are.

use std::ops::Range;

use super::condition::{Condition, TestedColumn};
use super::rules::{Rule, Rules};
use super::sieve::Sieve;
use crate::filter::select::remedy;
use crate::io::{Diagnostics, Result};
use crate::record::{Column, Record, Text};
use crate::tally::KeyTable;

/// When the remembered verdicts outgrow this, they are forgotten.
const MEMORY: usize = 6 << 20;

pub struct Matcher {
    rules: Vec<Rule>,
    conditions: Vec<Condition>,
    /// By condition, the index of its rule.
    owners: Vec<usize>,
    probes: Vec<Probe>,
    sieve: Option<Sieve>,
    /// The conditions that hold if no name passes any test: the negated ones.
    negated: Bits,
    /// The conditions that hold for the current record.
    holding: Bits,
    /// Whether some record had addresses, and whether some had files.
    had_addresses: bool,
    had_dsos: bool,
}

/// The conditions that look at the same names.
struct Probe {
    field: TestedColumn,
    any: bool,
    conditions: Vec<usize>,
    /// By encoded name, its part of `admitting`.
    names: KeyTable<Range<usize>>,
    /// Lists of the conditions that admit a name.
    admitting: Vec<usize>,
}

impl Matcher {
    pub fn new(Rules { rules, conditions, .. }: Rules) -> Matcher {
        let mut probes: Vec<Probe> = Vec::new();
        let mut negated = Bits(vec![0; conditions.len().div_ceil(64)]);
        for (index, condition) in conditions.iter().enumerate() {
            let Condition { field, any, .. } = *condition;
            negated.set(index, condition.negated);
            match probes.iter_mut().find(|probe| (probe.field, probe.any) == (field, any)) {
                Some(probe) => probe.conditions.push(index),
                None => {
                    let (names, admitting) = Default::default();
                    probes.push(Probe { field, any, conditions: vec![index], names, admitting });
                }
            }
        }
        let owners = (rules.iter().enumerate())
            .flat_map(|(index, rule)| rule.conditions.clone().map(move |_| index))
            .collect();
        let sieve =
            Sieve::new(conditions.iter().filter(|it| it.any && it.field == TestedColumn::Symbol));
        Matcher {
            rules,
            conditions,
            owners,
            probes,
            sieve,
            holding: negated.clone(),
            negated,
            had_addresses: false,
            had_dsos: false,
        }
    }

    #[inline]
    pub fn first_match(&mut self, record: &Record<'_>) -> Result<Option<&Rule>> {
        let Matcher {
            rules,
            conditions,
            owners,
            probes,
            sieve,
            negated,
            holding,
            had_addresses,
            had_dsos,
        } = self;
        if !*had_dsos {
            *had_addresses |= !record.text(Column::Addrs).is_empty();
            *had_dsos = !record.text(Column::Dsos).is_empty();
        }
        if probes.iter().map(Probe::size).sum::<usize>() > MEMORY {
            probes.iter_mut().for_each(Probe::forget);
        }
        holding.0.copy_from_slice(&negated.0);
        for probe in probes {
            let (field, any) = (probe.field, probe.any);
            let mut try_name = |name: Text<'_>| {
                for &index in probe.admitting(name, conditions) {
                    holding.set(index, !conditions[index].negated);
                }
            };
            match (field, any) {
                (TestedColumn::Symbol, false) => try_name(record.leaf_symbol()),
                (TestedColumn::Symbol, true) => {
                    let stack = record.text(Column::Stack).as_encoded();
                    match sieve.as_ref().and_then(|sieve| sieve.sift(stack)) {
                        Some(symbols) => symbols.for_each(try_name),
                        None => record.symbols().for_each(try_name),
                    }
                }
                (TestedColumn::Dso, false) => try_name(record.leaf_dso()?),
                (TestedColumn::Dso, true) => {
                    let mut last = None;
                    let dsos = record.frames_with(&[Column::Dsos])?.map(|frame| frame.dso);
                    dsos.filter(|dso| last.replace(*dso) != Some(*dso)).for_each(try_name);
                }
                (TestedColumn::Comm, _) => try_name(record.comm()),
                (TestedColumn::Event, _) => try_name(record.event()),
            }
        }
        let mut candidates = holding.ones().map(|index| &rules[owners[index]]);
        Ok(candidates.find(|rule| rule.conditions.clone().all(|index| holding.get(index))))
    }

    /// Warns if rules asked for the files of frames that never named any. Frames without
    /// addresses are not perf's, and had no files to give.
    pub fn warn(&self, diagnostics: &Diagnostics) {
        let asks = self.probes.iter().any(|probe| probe.field == TestedColumn::Dso);
        if asks && self.had_addresses && !self.had_dsos {
            let fix = remedy(Column::Dsos);
            let message = format_args!("some rules test the dso, and the records have none; {fix}");
            diagnostics.warn("missing columns", message);
        }
    }
}

impl Probe {
    /// Those of this probe's conditions that admit `name`.
    #[inline]
    fn admitting(&mut self, name: Text<'_>, all: &[Condition]) -> &[usize] {
        let id = self.names.intern(name.as_encoded(), || {
            let (name, start) = (name.decode(), self.admitting.len());
            self.admitting.extend(self.conditions.iter().filter(|&&at| all[at].admits(&name)));
            start..self.admitting.len()
        });
        &self.admitting[self.names[id].clone()]
    }

    #[inline]
    fn size(&self) -> usize {
        self.names.size() + size_of_val(&self.admitting[..])
    }

    fn forget(&mut self) {
        (self.names, self.admitting) = Default::default();
    }
}

#[derive(Clone)]
struct Bits(Vec<u64>);

impl Bits {
    #[inline]
    fn get(&self, index: usize) -> bool {
        self.0[index / 64] >> (index % 64) & 1 == 1
    }

    #[inline]
    fn set(&mut self, index: usize, on: bool) {
        let word = &mut self.0[index / 64];
        *word = *word & !(1 << (index % 64)) | u64::from(on) << (index % 64);
    }

    /// The indices of the bits that are set, in order.
    #[inline]
    fn ones(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(|(number, &(mut word))| {
            std::iter::from_fn(move || {
                let bit = (word != 0).then_some(word.trailing_zeros() as usize)?;
                word &= word - 1;
                Some(number * 64 + bit)
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::io::Input;
    use crate::record::Records;

    /// The category of each of the `folded` stacks, or `-`.
    fn categories(rules: &str, folded: &[&str]) -> Vec<String> {
        let mut all = Rules::default();
        all.read(Input::from_bytes("rules", rules)).unwrap();
        let mut matcher = Matcher::new(all);
        let mut text = Vec::new();
        let folded: String = folded.iter().map(|stack| format!("{stack} 1\n")).collect();
        crate::import(Input::from_bytes("stacks", folded), |sample| {
            sample.write_into(&mut text).unwrap();
            Ok(())
        })
        .unwrap();
        let mut records = Records::new(Input::from_bytes("records", text)).unwrap();
        let mut found = Vec::new();
        while let Some(record) = records.read().unwrap() {
            found.push(match matcher.first_match(&record).unwrap() {
                Some(rule) => String::from_utf8_lossy(rule.category().as_encoded()).into_owned(),
                None => "-".to_string(),
            });
        }
        found
    }

    #[test]
    fn the_first_rule_whose_conditions_all_hold_wins() {
        let rules = "[A]\nsymbol is read and not any symbol is gc\n[B]\nany symbol is gc\n[C]\nsymbol is scan\n";
        // The repeats are answered from what was remembered.
        let stacks = ["main;read", "gc;read", "gc;scan", "main;scan", "read;main"].repeat(2);
        assert_eq!(categories(rules, &stacks), ["A", "B", "B", "C", "-"].repeat(2));
    }

    #[test]
    fn conditions_beyond_one_word_of_bits_count() {
        let rules: String = (0..200).map(|n| format!("[c{n}]\nany symbol is f{n}\n")).collect();
        let stacks = ["f199", "f128;f64", "f64;f63", "f200", "f1;f0"];
        assert_eq!(categories(&rules, &stacks), ["c199", "c64", "c63", "-", "c0"]);
    }
}
