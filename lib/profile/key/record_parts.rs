//! The parts of a group's name that all frames of a record share.

use bstr::ByteSlice;

use super::threads::{self, ThreadNames};
use super::{Key, Keys};
use crate::filter::select::remedy;
use crate::io::Diagnostics;
use crate::profile::Names;
use crate::record::{Column, Record, TextBuf, number, payload};
use crate::tally::KeyTable;

/// Starts a process that is known by its pid until the end. Encoded text never has this byte.
const UNNAMED: u8 = 1;

/// Gives a number to each distinct set of those parts.
pub(in crate::profile) struct RecordParts {
    keys: Keys,
    names: Names,
    /// For each key, whether some record had it.
    had: Vec<bool>,
    had_records: bool,
    /// Whether a thread had to stand for its process, which nothing in its record told.
    guessed_process: bool,
    processes: Option<ThreadNames>,
    threads: Option<ThreadNames>,
    /// See [`Key::Time`].
    pub time: u64,
    /// Each part is followed by a tab.
    parts: KeyTable<()>,
    key: Vec<u8>,
}

impl RecordParts {
    pub fn new(keys: &Keys, names: Names) -> RecordParts {
        RecordParts {
            names,
            keys: keys.clone(),
            had: keys.as_slice().iter().map(Key::is_per_frame).collect(),
            had_records: false,
            guessed_process: false,
            processes: (keys.has(&Key::Pid) || keys.has(&Key::Process)).then(ThreadNames::default),
            threads: keys.has(&Key::Tid).then(ThreadNames::default),
            time: 0,
            parts: KeyTable::new(),
            key: Vec::new(),
        }
    }

    #[inline]
    pub fn number(&mut self, record: &Record<'_>) -> u32 {
        self.of(record);
        self.parts.intern(&self.key, || ())
    }

    /// The parts of `record`, each followed by a tab.
    #[inline]
    pub fn of(&mut self, record: &Record<'_>) -> &[u8] {
        self.had_records = true;
        self.guessed_process |= self.keys.has(&Key::Process)
            && record.pid().is_none()
            && record.tid().is_some()
            && record.tag("process").is_none();
        self.processes.iter_mut().for_each(|names| names.learn_process(record));
        self.threads.iter_mut().for_each(|names| names.learn_thread(record));
        self.key.clear();
        let keys = self.keys.as_slice().iter().zip(&mut self.had);
        for (key, had) in keys.filter(|(key, _)| !key.is_per_frame()) {
            let start = self.key.len();
            push_part(key, record, self.time, self.names, &mut self.key);
            *had |= self.key.len() > start;
            self.key.push(b'\t');
        }
        &self.key
    }

    pub fn parts(&self, id: u32) -> &[u8] {
        self.parts.key(id)
    }

    pub fn len(&self) -> usize {
        self.parts.len()
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.parts.size()
    }

    /// Starts the numbers again.
    pub fn clear(&mut self) {
        self.parts.clear();
    }

    /// Whether names need [`RecordParts::add_names`].
    pub fn learns_names(&self) -> bool {
        self.processes.is_some() || self.threads.is_some()
    }

    /// The name of the process that `part` stands for, which is final only after the last record.
    pub fn process<'a>(&'a self, part: &'a [u8]) -> &'a [u8] {
        match (part, &self.processes) {
            ([UNNAMED, pid @ ..], Some(names)) => names.get(number::parse(pid)).as_encoded(),
            _ => part,
        }
    }

    /// Makes `name` of `unnamed`, with the name of each process and beside each id.
    pub fn add_names(&self, unnamed: &[u8], name: &mut Vec<u8>) {
        name.clear();
        let mut parts = unnamed.splitn_str(self.keys.as_slice().len() + 1, "\t");
        for (key, part) in self.keys.as_slice().iter().zip(&mut parts) {
            name.extend_from_slice(if *key == Key::Process { self.process(part) } else { part });
            name.push(b'\t');
            let names = if *key == Key::Pid { &self.processes } else { &self.threads };
            if let (Some(names), Some(_)) = (names, self.keys.companion(key)) {
                name.extend_from_slice(
                    names.get(part.get(1..).and_then(number::parse)).as_encoded(),
                );
                name.push(b'\t');
            }
        }
        match parts.next() {
            Some(detail) => name.extend_from_slice(detail),
            None => name.truncate(name.len() - 1),
        }
    }

    /// Warns about the keys that no record had.
    pub fn warn(&self, diagnostics: &Diagnostics) {
        for (key, had) in self.keys.as_slice().iter().zip(&self.had) {
            if self.had_records && !had {
                diagnostics.warn("missing columns", key.missing());
            }
        }
        if self.guessed_process {
            let fix = remedy(Column::Pid);
            let message = format_args!("without pids, each thread name counts as a process; {fix}");
            diagnostics.warn("missing columns", message);
        }
    }
}

fn push_part(key: &Key, record: &Record<'_>, time: u64, names: Names, out: &mut Vec<u8>) {
    let mut id = |id: Option<i64>| id.into_iter().for_each(|id| push_number(id, out));
    let text = match key {
        Key::Symbol | Key::Dso | Key::Source | Key::Address => return,
        Key::Pid => return id(record.pid()),
        Key::Tid => return id(record.tid()),
        Key::Cpu => return id(record.cpu().map(i64::from)),
        Key::Time => {
            let mut buffer = itoa::Buffer::new();
            let digits = buffer.format(time);
            return out.extend(std::iter::repeat_n(b'0', 20 - digits.len()).chain(digits.bytes()));
        }
        Key::Comm => return out.extend_from_slice(&names.thread(record.comm().as_encoded())),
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

/// Appends a number as part of a name. A letter for its length makes 9 sort before 10.
fn push_number(number: i64, out: &mut Vec<u8>) {
    out.push(b'a' + number.checked_ilog10().map_or(0, |log| log as u8 + 1));
    number::push(out, number);
}
