//! Sums for each group.

use bstr::ByteSlice;

use super::frame_parts::FrameParts;
use super::record_parts::RecordParts;
use super::{Key, Keys};
use crate::io::{Diagnostics, Result};
use crate::profile::{Homonyms, Labels, Ledger, Names};
use crate::record::Record;
use crate::tally::{Budget, KeyTable, Sums, Tally};

/// Keeps `N` sums for each group. Beyond its budget it holds a name for each pid or tid, if the
/// keys call for those.
pub struct Groups<const N: usize> {
    keys: Keys,
    /// The parts of a group's name that come from its frame, and those from its record.
    frames: FrameParts,
    records: RecordParts,
    /// The groups by the numbers of those two, if the keys have both kinds. Otherwise the one
    /// number is that of the group.
    pairs: Option<KeyTable<[u32; 2]>>,
    ledger: Ledger<N>,
    budget: Budget,
    /// Takes over when all of that is too large.
    spilled: Tally<N>,
    homonyms: Homonyms,
}

impl<const N: usize> Groups<N> {
    pub fn new(keys: &Keys, names: Names, budget: &Budget) -> Groups<N> {
        let has_both = keys.is_per_frame() && keys.as_slice().iter().any(|key| !key.is_per_frame());
        Groups {
            keys: keys.clone(),
            frames: FrameParts::new(keys, names, budget),
            records: RecordParts::new(keys, names),
            pairs: has_both.then(KeyTable::new),
            ledger: Ledger::default(),
            budget: budget.clone(),
            spilled: Tally::new(budget),
            homonyms: Homonyms::new(budget),
        }
    }

    /// Sets the [`Key::Time`] of the next records. Its part of a name is 20 decimal digits.
    pub fn set_time(&mut self, nanos: u64) {
        self.records.time = nanos;
    }

    /// Adds `leaf` to the group of the record's leaf, and `callers`, if given, once to each other
    /// group in its stack.
    #[inline]
    pub fn add(
        &mut self,
        record: &Record<'_>,
        leaf: Sums<N>,
        callers: Option<Sums<N>>,
    ) -> Result<()> {
        match callers.filter(|_| self.keys.is_per_frame()) {
            None => {
                let group = self.number(record)?;
                self.ledger.add_sums(group, leaf);
            }
            Some(callers) => {
                let frames = self.frames.of_stack(record)?.iter().rev().copied();
                match &mut self.pairs {
                    None => self.ledger.add(frames, leaf, callers),
                    Some(pairs) => {
                        let shared = self.records.number(record);
                        self.ledger.add(
                            frames.map(|frame| pair(pairs, frame, shared)),
                            leaf,
                            callers,
                        );
                    }
                }
            }
        }
        if self.is_full(0) { self.spill() } else { Ok(()) }
    }

    /// The number of the group of the record's leaf, for a caller that keeps more than sums. The
    /// numbers count from 0, and start again after [`Groups::spill_details`].
    #[inline]
    pub fn number(&mut self, record: &Record<'_>) -> Result<u32> {
        if !self.keys.is_per_frame() {
            return Ok(self.records.number(record));
        }
        let frame = self.frames.of_leaf(record)?;
        Ok(match &mut self.pairs {
            Some(pairs) => pair(pairs, frame, self.records.number(record)),
            None => frame,
        })
    }

    /// Whether the groups, with `more` bytes that the caller keeps for them, must spill.
    #[inline]
    pub fn is_full(&mut self, more: usize) -> bool {
        let pairs = self.pairs.as_ref().map_or(0, KeyTable::size);
        let size = self.frames.size() + self.records.size() + pairs + self.ledger.size();
        // To spill is to copy, so there must be room for that too.
        self.budget.is_exceeded_by(2 * (size + more))
    }

    /// Takes over the sums that `details` gives for each numbered group. [`Groups::finish`] hands
    /// them back under the group's name, a tab and the detail.
    pub fn spill_details<D: AsRef<[u8]>, I: Iterator<Item = (D, Sums<N>)>>(
        &mut self,
        mut details: impl FnMut(u32) -> I,
    ) -> Result<()> {
        self.spill_each(|id, name, spilled| {
            details(id).try_for_each(|(detail, sums)| {
                spilled.add(&[name, b"\t", detail.as_ref()].concat(), sums)
            })
        })
    }

    #[cold]
    fn spill(&mut self) -> Result<()> {
        let ledger = std::mem::take(&mut self.ledger);
        self.spill_each(|id, name, spilled| spilled.add(name, ledger.sums(id)))
    }

    /// Calls `keep` with the number and the name of each group, and starts the numbers again.
    fn spill_each(
        &mut self,
        mut keep: impl FnMut(u32, &[u8], &mut Tally<N>) -> Result<()>,
    ) -> Result<()> {
        let Groups { keys, frames, records, pairs, spilled, homonyms, .. } = self;
        let count = match pairs {
            Some(pairs) => pairs.len(),
            None if keys.is_per_frame() => frames.len(),
            None => records.len(),
        };
        // The room that was kept for the copy is the tally's to use.
        self.budget.hold(frames.size() + records.size());
        let mut name = Vec::new();
        for id in 0..count as u32 {
            let [frame, record] = pairs.as_ref().map_or([id; 2], |pairs| pairs[id]);
            let of_frame = if keys.is_per_frame() { frames.parts(frame) } else { Vec::new() };
            let of_record = if records.len() > 0 { records.parts(record) } else { b"" };
            let (mut of_frame, mut of_record) =
                (of_frame.split_str("\t"), of_record.split_str("\t"));
            name.clear();
            for key in keys.as_slice() {
                let part = if key.is_per_frame() { of_frame.next() } else { of_record.next() };
                let part = part.unwrap_or_default();
                if *key == Key::Symbol {
                    homonyms.add(part)?;
                }
                name.extend_from_slice(part);
                name.push(b'\t');
            }
            keep(id, &name[..name.len() - 1], spilled)?;
        }
        frames.clear();
        records.clear();
        pairs.iter_mut().for_each(KeyTable::clear);
        self.budget.hold(0);
        Ok(())
    }

    /// Warns about the keys that no record had.
    pub fn warn(&self, diagnostics: &Diagnostics) {
        self.frames.warn(diagnostics);
        self.records.warn(diagnostics);
    }

    /// Calls `visit` once for each group, in the order of their names.
    pub fn finish(mut self, mut visit: impl FnMut(&[u8], Sums<N>) -> Result<()>) -> Result<()> {
        self.spill()?;
        let homonyms = std::mem::replace(&mut self.homonyms, Homonyms::new(&self.budget));
        // A column of files tells the functions of one name apart already.
        let labels =
            if self.keys.has(&Key::Dso) { Labels::default() } else { homonyms.finish()? };
        let (keys, mut labelled) = (self.keys.clone(), Vec::new());
        self.finish_unlabelled(|name, sums| {
            keys.replace_function(name, |key| labels.get(key), &mut labelled);
            visit(&labelled, sums)
        })
    }

    /// The same, but a function in a name is its [`Function::push_key`](crate::profile::Function).
    pub fn finish_unlabelled(
        mut self,
        visit: impl FnMut(&[u8], Sums<N>) -> Result<()>,
    ) -> Result<()> {
        self.spill()?;
        let Groups { records, spilled, budget, homonyms, .. } = self;
        drop(homonyms);
        if !records.learns_names() {
            return spilled.finish(visit);
        }
        let (mut named, mut name) = (Tally::new(&budget), Vec::new());
        spilled.finish(|unnamed, sums| {
            records.add_names(unnamed, &mut name);
            named.add(&name, sums)
        })?;
        named.finish(visit)
    }
}

#[inline]
fn pair(pairs: &mut KeyTable<[u32; 2]>, frame: u32, record: u32) -> u32 {
    pairs.intern([frame, record].map(u32::to_ne_bytes).as_flattened(), || [frame, record])
}
