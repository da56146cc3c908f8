//! Sums for each group.

use std::iter::once;

use bstr::ByteSlice;

use super::naming::{Numbering, UNNAMED, push_shared, set_name};
use super::threads::ThreadNames;
use super::{Key, Keys};
use crate::filter::select::remedy;
use crate::io::{Diagnostics, Result};
use crate::record::{Column, Frame, Record, Separators, Text, number, symbol};
use crate::summary::ledger::Ledger;
use crate::tally::{KeyTable, LastStack, Sums, Tally};

/// Keeps `N` sums for each group. Beyond its budget it holds a name for each pid or tid, if the
/// keys call for those.
pub struct Groups<const N: usize> {
    keys: Keys,
    /// The per-frame columns that the keys come from.
    columns: Vec<Column>,
    /// For each key, whether some record had it.
    had: Vec<bool>,
    had_records: bool,
    had_frames: bool,
    /// Whether a thread had to stand for its process, which nothing in its record told.
    guessed_process: bool,
    processes: Option<ThreadNames>,
    threads: Option<ThreadNames>,
    numbering: Numbering,
    last_stack: LastStack,
    /// The sums of the groups in `numbering`.
    ledger: Ledger<N>,
    /// Takes over when those two are full.
    spilled: Tally<N>,
    budget: usize,
    time: u64,
    /// The parts of the current record's name that all its frames share, each ended by a tab.
    shared: Vec<u8>,
}

impl<const N: usize> Groups<N> {
    /// Groups that spill rather than use more than `budget` bytes.
    pub fn new(keys: &Keys, budget: usize) -> Groups<N> {
        Groups {
            keys: keys.clone(),
            columns: keys.as_slice().iter().filter_map(Key::column).collect(),
            had: vec![false; keys.as_slice().len()],
            had_records: false,
            had_frames: false,
            guessed_process: false,
            processes: (keys.has(&Key::Pid) || keys.has(&Key::Process)).then(ThreadNames::default),
            threads: keys.has(&Key::Tid).then(ThreadNames::default),
            numbering: Numbering::default(),
            last_stack: LastStack::default(),
            ledger: Ledger::default(),
            spilled: Tally::new(budget / 4),
            budget,
            time: 0,
            shared: Vec::new(),
        }
    }

    /// Groups functions and files by the names that `pscat-edit --normalize` would give them.
    pub fn normalizing(mut self) -> Groups<N> {
        if self.keys.is_per_frame() {
            self.columns.push(Column::Dsos);
            self.numbering.normalized = Some(KeyTable::new());
        }
        self
    }

    /// Sets the [`Key::Time`] of the next records. Its part of a name is 20 decimal digits.
    pub fn set_time(&mut self, nanos: u64) {
        self.time = nanos;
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
        self.had_records = true;
        self.had_frames |= !record.text(Column::Stack).is_empty();
        if self.keys.as_slice() == [Key::Symbol] && self.numbering.normalized.is_none() {
            self.add_symbols(record, leaf, callers);
        } else {
            self.add_frames(record, leaf, callers)?;
        }
        if self.numbering.size() + self.ledger.size() > self.budget / 6 {
            self.spill()
        } else {
            Ok(())
        }
    }

    /// The usual case, in which each name can be looked up where it stands in the line.
    #[inline]
    fn add_symbols(&mut self, record: &Record<'_>, leaf: Sums<N>, callers: Option<Sums<N>>) {
        let stack = record.text(Column::Stack).as_encoded();
        self.had[0] |= !stack.is_empty();
        let mut find = |symbol: Text<'_>| self.numbering.groups.intern(symbol.as_encoded(), || ());
        let Some(callers) = callers.filter(|_| !stack.is_empty()) else {
            return self.ledger.add_sums(find(record.leaf_symbol()), leaf);
        };
        let first = self.last_stack.start(stack);
        let (mut start, mut separators) = (first, Separators::new(b';', &stack[first..]));
        while start <= stack.len() {
            let end = separators.next().map_or(stack.len(), |at| first + at);
            self.last_stack.push(end, find(symbol(&stack[start..end])));
            start = end + 1;
        }
        self.ledger.add(self.last_stack.ids().iter().rev().copied(), leaf, callers);
    }

    fn add_frames(
        &mut self,
        record: &Record<'_>,
        leaf: Sums<N>,
        callers: Option<Sums<N>>,
    ) -> Result<()> {
        self.share(record);
        let Groups { keys, columns, had, numbering, ledger, shared, .. } = self;
        let mut find = |frame: Frame<'_>| {
            numbering.find(&frame, |frame, name| set_name(keys, frame, shared, had, name))
        };
        if columns.is_empty() {
            ledger.add_sums(find(Frame::default()), leaf);
            return Ok(());
        }
        let frames = record.frames_with(columns)?;
        let last = find(frames.clone().nth(record.depth().saturating_sub(1)).unwrap_or_default());
        match callers {
            Some(callers) => ledger.add(once(last).chain(frames.map(find)), leaf, callers),
            None => ledger.add_sums(last, leaf),
        }
        Ok(())
    }

    /// The number of the group of the record's leaf, for a caller that keeps more than sums. The
    /// numbers count from 0, and start again after [`Groups::spill_details`].
    #[inline]
    pub fn number(&mut self, record: &Record<'_>) -> Result<u32> {
        self.had_records = true;
        self.had_frames |= !record.text(Column::Stack).is_empty();
        self.share(record);
        let Groups { keys, columns, had, numbering, shared, .. } = self;
        let leaf = match columns[..] {
            [] => None,
            _ => record.frames_with(columns)?.nth(record.depth().saturating_sub(1)),
        };
        let leaf = leaf.unwrap_or_default();
        Ok(numbering.find(&leaf, |frame, name| set_name(keys, frame, shared, had, name)))
    }

    /// The bytes that the numbered groups take.
    pub fn size(&self) -> usize {
        self.numbering.size()
    }

    /// Takes over the sums that `details` gives for each numbered group. [`Groups::finish`] hands
    /// them back under the group's name, a tab and the detail.
    pub fn spill_details<D: AsRef<[u8]>, I: Iterator<Item = (D, Sums<N>)>>(
        &mut self,
        mut details: impl FnMut(u32) -> I,
    ) -> Result<()> {
        let groups = self.take_groups();
        groups.ids().try_for_each(|id| {
            details(id).try_for_each(|(detail, sums)| {
                self.spilled.add(&[groups.key(id), b"\t", detail.as_ref()].concat(), sums)
            })
        })
    }

    /// Fills in `shared`, and learns the names of the record's ids.
    fn share(&mut self, record: &Record<'_>) {
        self.guessed_process |= self.keys.has(&Key::Process)
            && record.pid().is_none()
            && record.tid().is_some()
            && record.tag("process").is_none();
        let Groups { keys, had, shared, processes, threads, time, .. } = self;
        processes.iter_mut().for_each(|names| names.learn_process(record));
        threads.iter_mut().for_each(|names| names.learn_thread(record));
        shared.clear();
        for (key, had) in keys.as_slice().iter().zip(had).filter(|(key, _)| key.column().is_none())
        {
            let start = shared.len();
            push_shared(key, record, *time, shared);
            *had |= shared.len() > start;
            shared.push(b'\t');
        }
    }

    #[cold]
    fn spill(&mut self) -> Result<()> {
        let (groups, ledger) = (self.take_groups(), std::mem::take(&mut self.ledger));
        groups.ids().try_for_each(|id| self.spilled.add(groups.key(id), ledger.sums(id)))
    }

    /// Starts the numbers again, and returns the groups that had them.
    fn take_groups(&mut self) -> KeyTable<()> {
        self.last_stack = LastStack::default();
        self.numbering.normalized.iter_mut().for_each(KeyTable::clear);
        std::mem::take(&mut self.numbering.groups)
    }

    /// Warns about the keys that no record had. If none had a frame at all, the keys of frames are
    /// left to [`Events::warn`](crate::summary::Events::warn).
    pub fn warn(&self, diagnostics: &Diagnostics) {
        for (key, had) in self.keys.as_slice().iter().zip(&self.had) {
            let was_sought =
                if key.column().is_some() { self.had_frames } else { self.had_records };
            if !had && was_sought {
                diagnostics.warn("missing columns", key.missing());
            }
        }
        if self.guessed_process {
            let fix = remedy(Column::Pid);
            let message = format_args!("without pids, each thread name counts as a process; {fix}");
            diagnostics.warn("missing columns", message);
        }
    }

    /// Calls `visit` once for each group, in the order of their names. By then no more than a
    /// quarter of the budget is in use.
    pub fn finish(mut self, visit: impl FnMut(&[u8], Sums<N>) -> Result<()>) -> Result<()> {
        self.spill()?;
        let Groups { keys, spilled, processes, threads, budget, .. } = self;
        if processes.is_none() && threads.is_none() {
            return spilled.finish(visit);
        }
        let (processes, threads) = (processes.unwrap_or_default(), threads.unwrap_or_default());
        let (mut named, mut name) = (Tally::new(budget / 4), Vec::new());
        spilled.finish(|unnamed, sums| {
            name.clear();
            let mut parts = unnamed.splitn_str(keys.as_slice().len() + 1, "\t");
            for (key, part) in keys.as_slice().iter().zip(&mut parts) {
                let id = part.get(1..).and_then(number::parse);
                let is_unnamed = *key == Key::Process && part.first() == Some(&UNNAMED);
                name.extend_from_slice(if is_unnamed {
                    processes.get(id).as_encoded()
                } else {
                    part
                });
                name.push(b'\t');
                if keys.companion(key).is_some() {
                    let names = if *key == Key::Pid { &processes } else { &threads };
                    name.extend_from_slice(names.get(id).as_encoded());
                    name.push(b'\t');
                }
            }
            match parts.next() {
                Some(detail) => name.extend_from_slice(detail),
                None => name.truncate(name.len() - 1),
            }
            named.add(&name, sums)
        })?;
        named.finish(visit)
    }
}
