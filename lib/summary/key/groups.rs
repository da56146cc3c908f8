//! Sums for each group.
//!
//! A function counts once in a sample however often it recurs. So each group remembers the last
//! sample that it was seen in, which keeps the time in step with the depth of the stack.

use bstr::ByteSlice;

use super::threads::{self, Names};
use super::{Key, Keys, push_number};
use crate::filter::select::remedy;
use crate::io::{Diagnostics, Result};
use crate::record::{Column, Frame, Record, Text, number};
use crate::symbols::name::normalize;
use crate::tally::{self, Sums, Table, Tally};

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
    had_frames: bool,
    /// Whether a thread had to stand for its process, which nothing in its record told.
    guessed_process: bool,
    processes: Option<Names>,
    threads: Option<Names>,
    held: Held<N>,
    /// If names are normalized: the group for each name as the records have it, with its file.
    normalized: Option<Table<u32>>,
    /// Takes over from `held` when that is full.
    spilled: Tally<N>,
    budget: usize,
    interval: u64,
    /// Room to put a name together.
    name: Vec<u8>,
    /// The parts of the current record's name that all its frames share, each ended by a tab.
    shared: Vec<u8>,
}

struct Held<const N: usize> {
    groups: Table<Group<N>>,
    /// The number of the current sample, from 1.
    sample: u64,
}

struct Group<const N: usize> {
    sums: Sums<N>,
    last_sample: u64,
}

impl<const N: usize> Groups<N> {
    /// Groups that spill rather than use more than `budget` bytes.
    pub fn new(keys: &Keys, budget: usize) -> Groups<N> {
        Groups {
            keys: keys.clone(),
            columns: keys.as_slice().iter().filter_map(Key::column).collect(),
            had: vec![false; keys.as_slice().len()],
            had_frames: false,
            guessed_process: false,
            processes: (keys.has(&Key::Pid) || keys.has(&Key::Process)).then(Names::default),
            threads: keys.has(&Key::Tid).then(Names::default),
            held: Held { groups: Table::new(), sample: 0 },
            normalized: None,
            spilled: Tally::new(budget / 4),
            budget,
            interval: 1,
            name: Vec::new(),
            shared: Vec::new(),
        }
    }

    /// Groups functions and files by the names that `pscat-edit --normalize` would give them.
    pub fn normalizing(mut self) -> Groups<N> {
        if self.keys.is_per_frame() {
            self.columns.push(Column::Dsos);
            self.normalized = Some(Table::new());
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
        self.held.sample += 1;
        self.had_frames |= !record.text(Column::Stack).is_empty();
        if self.keys.as_slice() == [Key::Symbol] && self.normalized.is_none() {
            self.add_symbols(record, leaf, callers);
        } else {
            self.add_frames(record, leaf, callers)?;
        }
        let size = self.held.groups.size() + self.normalized.as_ref().map_or(0, Table::size);
        if size > self.budget / 6 {
            self.spill()?;
        }
        Ok(())
    }

    /// The usual case, in which each name can be looked up where it stands in the line.
    #[inline]
    fn add_symbols(&mut self, record: &Record<'_>, leaf: Sums<N>, callers: Option<Sums<N>>) {
        let Groups { held, had, .. } = self;
        let mut symbols = record.symbols();
        let last = symbols.next_back().unwrap_or_default();
        had[0] |= !last.is_empty();
        held.add_named(last.as_encoded(), leaf);
        if let Some(sums) = callers {
            symbols.for_each(|symbol| held.add_named(symbol.as_encoded(), sums));
        }
    }

    fn add_frames(
        &mut self,
        record: &Record<'_>,
        leaf: Sums<N>,
        callers: Option<Sums<N>>,
    ) -> Result<()> {
        self.share(record);
        if self.columns.is_empty() {
            self.add_frame(&Frame::default(), leaf);
            return Ok(());
        }
        let frames = record.frames_with(&self.columns)?;
        let last = frames.clone().nth(record.depth().saturating_sub(1));
        self.add_frame(&last.unwrap_or_default(), leaf);
        if let Some(sums) = callers {
            frames.for_each(|frame| self.add_frame(&frame, sums));
        }
        Ok(())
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

    #[inline]
    fn add_frame(&mut self, frame: &Frame<'_>, sums: Sums<N>) {
        let Groups { keys, had, held, normalized, name, shared, .. } = self;
        let mut set_name = |frame: &Frame<'_>, name: &mut Vec<u8>| {
            let mut shared = shared.split(|&byte| byte == b'\t');
            name.clear();
            for (key, had) in keys.as_slice().iter().zip(&mut *had) {
                let part = match key {
                    Key::Symbol => frame.symbol.as_encoded(),
                    Key::Dso => frame.dso.as_encoded(),
                    Key::Source => frame.source.as_encoded(),
                    _ => shared.next().unwrap_or_default(),
                };
                *had |= !part.is_empty();
                name.extend_from_slice(part);
                name.push(b'\t');
            }
            name.pop();
        };
        set_name(frame, name);
        let Some(normalized) = normalized else { return held.add_named(name, sums) };
        name.push(b'\t');
        name.extend_from_slice(frame.dso.as_encoded());
        let known = normalized.intern(name, || {
            let mut lasting = Vec::new();
            with_lasting_names(*frame, |frame| set_name(&frame, &mut lasting));
            held.find(&lasting)
        });
        held.add(normalized[known], sums);
    }

    #[cold]
    fn spill(&mut self) -> Result<()> {
        let groups = &mut self.held.groups;
        groups.ids().try_for_each(|id| self.spilled.add(groups.key(id), groups[id].sums))?;
        groups.clear();
        self.normalized.iter_mut().for_each(Table::clear);
        Ok(())
    }

    /// Warns about the keys that no record had. If none had a frame at all, the keys of frames are
    /// left to [`Events::warn`](crate::summary::Events::warn).
    pub fn warn(&self, diagnostics: &Diagnostics) {
        for (key, had) in self.keys.as_slice().iter().zip(&self.had) {
            let was_sought =
                if key.column().is_some() { self.had_frames } else { self.held.sample > 0 };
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
        let Groups { keys, spilled, processes, threads, budget, mut name, .. } = self;
        if processes.is_none() && threads.is_none() {
            return spilled.finish(visit);
        }
        let (processes, threads) = (processes.unwrap_or_default(), threads.unwrap_or_default());
        let mut named = Tally::new(budget / 4);
        spilled.finish(|unnamed, sums| {
            name.clear();
            for (key, part) in keys.as_slice().iter().zip(unnamed.split_str("\t")) {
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
            name.pop();
            named.add(&name, sums)
        })?;
        named.finish(visit)
    }
}

impl<const N: usize> Held<N> {
    #[inline]
    fn find(&mut self, name: &[u8]) -> u32 {
        self.groups.intern(name, || Group { sums: [0; N], last_sample: 0 })
    }

    #[inline]
    fn add_named(&mut self, name: &[u8], sums: Sums<N>) {
        let id = self.find(name);
        self.add(id, sums);
    }

    /// Adds to a group, unless the current sample has done so.
    #[inline]
    fn add(&mut self, id: u32, sums: Sums<N>) {
        let group = &mut self.groups[id];
        if std::mem::replace(&mut group.last_sample, self.sample) != self.sample {
            tally::add(&mut group.sums, sums);
        }
    }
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
        Key::Symbol | Key::Dso | Key::Source => return,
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
