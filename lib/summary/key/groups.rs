//! Sums for each group.

use std::iter::once;

use bstr::ByteSlice;

use super::threads::{self, Names};
use super::{Key, Keys, push_number};
use crate::filter::select::remedy;
use crate::io::{Diagnostics, Result};
use crate::record::{Column, Frame, Record, Text, TextBuf, number, payload};
use crate::summary::ledger::Ledger;
use crate::symbols::name::normalize;
use crate::tally::{Sums, Table, Tally};

/// Starts a process that is known by its pid until the end. Encoded text never has this byte.
const UNNAMED: u8 = 1;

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
    processes: Option<Names>,
    threads: Option<Names>,
    held: Numbering,
    /// The sums of the groups in `held`.
    ledger: Ledger<N>,
    /// Takes over when those two are full.
    spilled: Tally<N>,
    budget: usize,
    interval: u64,
    /// The parts of the current record's name that all its frames share, each ended by a tab.
    shared: Vec<u8>,
}

/// Gives each group a number.
#[derive(Default)]
struct Numbering {
    groups: Table<()>,
    /// If names are normalized: the group for each name as the records have it, with its file.
    normalized: Option<Table<u32>>,
    /// Room to put a name together.
    name: Vec<u8>,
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
            processes: (keys.has(&Key::Pid) || keys.has(&Key::Process)).then(Names::default),
            threads: keys.has(&Key::Tid).then(Names::default),
            held: Numbering::default(),
            ledger: Ledger::default(),
            spilled: Tally::new(budget / 4),
            budget,
            interval: 1,
            shared: Vec::new(),
        }
    }

    /// Groups functions and files by the names that `pscat-edit --normalize` would give them.
    pub fn normalizing(mut self) -> Groups<N> {
        if self.keys.is_per_frame() {
            self.columns.push(Column::Dsos);
            self.held.normalized = Some(Table::new());
        }
        self
    }

    /// Rounds [`Key::Time`] down to a multiple of `nanos` from now on. Its part of a name is 20
    /// decimal digits.
    pub fn set_interval(&mut self, nanos: u64) {
        self.interval = nanos.max(1);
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
        if self.keys.as_slice() == [Key::Symbol] && self.held.normalized.is_none() {
            self.add_symbols(record, leaf, callers);
        } else {
            self.add_frames(record, leaf, callers)?;
        }
        if self.held.size() + self.ledger.size() > self.budget / 6 { self.spill() } else { Ok(()) }
    }

    /// The usual case, in which each name can be looked up where it stands in the line.
    #[inline]
    fn add_symbols(&mut self, record: &Record<'_>, leaf: Sums<N>, callers: Option<Sums<N>>) {
        let mut symbols = record.symbols();
        let last = symbols.next_back().unwrap_or_default();
        self.had[0] |= !last.is_empty();
        let mut find = |symbol: Text<'_>| self.held.groups.intern(symbol.as_encoded(), || ());
        let last = find(last);
        match callers {
            Some(callers) => self.ledger.add(once(last).chain(symbols.map(find)), leaf, callers),
            None => self.ledger.add_sums(last, leaf),
        }
    }

    fn add_frames(
        &mut self,
        record: &Record<'_>,
        leaf: Sums<N>,
        callers: Option<Sums<N>>,
    ) -> Result<()> {
        self.share(record);
        let Groups { keys, columns, had, held, ledger, shared, .. } = self;
        let mut find = |frame: Frame<'_>| {
            held.find(&frame, |frame, name| set_name(keys, frame, shared, had, name))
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
        let Groups { keys, columns, had, held, shared, .. } = self;
        let leaf = match columns[..] {
            [] => None,
            _ => record.frames_with(columns)?.nth(record.depth().saturating_sub(1)),
        };
        let leaf = leaf.unwrap_or_default();
        Ok(held.find(&leaf, |frame, name| set_name(keys, frame, shared, had, name)))
    }

    /// The bytes that the numbered groups take.
    pub fn size(&self) -> usize {
        self.held.size()
    }

    /// Takes over the sums that `details` gives for each numbered group. [`Groups::finish`] hands
    /// them back under the group's name, a tab and the detail.
    pub fn spill_details<D: AsRef<[u8]>, I: Iterator<Item = (D, Sums<N>)>>(
        &mut self,
        mut details: impl FnMut(u32) -> I,
    ) -> Result<()> {
        let groups = std::mem::take(&mut self.held.groups);
        self.held.normalized.iter_mut().for_each(Table::clear);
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
        let Groups { keys, had, shared, processes, threads, interval, .. } = self;
        processes.iter_mut().for_each(|names| names.learn_process(record));
        threads.iter_mut().for_each(|names| names.learn_thread(record));
        shared.clear();
        for (key, had) in keys.as_slice().iter().zip(had).filter(|(key, _)| key.column().is_none())
        {
            let start = shared.len();
            push_shared(key, record, *interval, shared);
            *had |= shared.len() > start;
            shared.push(b'\t');
        }
    }

    #[cold]
    fn spill(&mut self) -> Result<()> {
        let (groups, ledger) =
            (std::mem::take(&mut self.held.groups), std::mem::take(&mut self.ledger));
        self.held.normalized.iter_mut().for_each(Table::clear);
        groups.ids().try_for_each(|id| self.spilled.add(groups.key(id), ledger.sums(id)))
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

impl Numbering {
    /// The number of the group of `frame`, whose name `set_name` spells.
    #[inline]
    fn find(
        &mut self,
        frame: &Frame<'_>,
        mut set_name: impl FnMut(&Frame<'_>, &mut Vec<u8>),
    ) -> u32 {
        let Numbering { groups, normalized, name } = self;
        set_name(frame, name);
        let Some(normalized) = normalized else { return groups.intern(name, || ()) };
        name.push(b'\t');
        name.extend_from_slice(frame.dso.as_encoded());
        let known = normalized.intern(name, || {
            let mut lasting = Vec::new();
            with_lasting_names(*frame, |frame| set_name(&frame, &mut lasting));
            groups.intern(&lasting, || ())
        });
        normalized[known]
    }

    fn size(&self) -> usize {
        self.groups.size() + self.normalized.as_ref().map_or(0, Table::size)
    }
}

/// Makes `name` that of the group of `frame`, and notes in `had` which of its parts are there.
#[inline]
fn set_name(keys: &Keys, frame: &Frame<'_>, shared: &[u8], had: &mut [bool], name: &mut Vec<u8>) {
    let mut shared = shared.split(|&byte| byte == b'\t');
    name.clear();
    for (key, had) in keys.as_slice().iter().zip(had) {
        let part = match key {
            Key::Symbol => frame.symbol.as_encoded(),
            Key::Dso => frame.dso.as_encoded(),
            Key::Source => frame.source.as_encoded(),
            Key::Address => frame.address.as_encoded(),
            _ => shared.next().unwrap_or_default(),
        };
        *had |= !part.is_empty();
        name.extend_from_slice(part);
        name.push(b'\t');
    }
    name.pop();
}

/// Calls `visit` with `frame` as `pscat-edit --normalize` would leave it.
fn with_lasting_names<T>(frame: Frame<'_>, visit: impl FnOnce(Frame<'_>) -> T) -> T {
    let symbol = normalize::symbol(frame.symbol.as_encoded(), frame.dso.as_encoded());
    let dso = normalize::dso(frame.dso.as_encoded());
    visit(Frame { symbol: Text::from_encoded(&symbol), dso: Text::from_encoded(&dso), ..frame })
}

/// Appends the part for a key that is the same for all frames.
fn push_shared(key: &Key, record: &Record<'_>, interval: u64, out: &mut Vec<u8>) {
    let mut id = |id: Option<i64>| id.into_iter().for_each(|id| push_number(id, out));
    let text = match key {
        Key::Symbol | Key::Dso | Key::Source | Key::Address => return,
        Key::Pid => return id(record.pid()),
        Key::Tid => return id(record.tid()),
        Key::Cpu => return id(record.cpu().map(i64::from)),
        Key::Time => {
            let Some(time) = record.time() else { return };
            let mut buffer = itoa::Buffer::new();
            let digits = buffer.format(time.nanos() - time.nanos() % interval);
            return out.extend(std::iter::repeat_n(b'0', 20 - digits.len()).chain(digits.bytes()));
        }
        Key::Comm => record.comm(),
        Key::Event => record.event(),
        Key::Category => record.category(),
        Key::Tag(name) => record.tag(name).unwrap_or_default(),
        Key::Field(name) => {
            let value = payload::get(&payload::of(record), name).map(TextBuf::new);
            return out.extend_from_slice(value.unwrap_or_default().as_text().as_encoded());
        }
        Key::Process => match (record.tag("process").filter(|name| !name.is_empty()), record.pid())
        {
            (Some(name), _) => name,
            (None, Some(pid)) if !threads::is_main(record) => {
                out.push(UNNAMED);
                return number::push(out, pid);
            }
            (None, _) => record.comm(),
        },
    };
    out.extend_from_slice(text.as_encoded());
}
