//! A record that has been read: a checked view of its line.

use super::frames::symbol;
use super::{Frames, List, Separators, Text, Time, number, tags};
use crate::io::{Error, Result, plural, quote};

const COLUMNS: usize = 16;

/// The columns of a record, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    Time,
    Cpu,
    Pid,
    Tid,
    Value,
    Count,
    Event,
    Comm,
    Category,
    Symbol,
    Dso,
    Stack,
    Dsos,
    Addrs,
    Sources,
    Tags,
}

impl Column {
    /// The names of all columns, in order.
    pub const NAMES: [&str; COLUMNS] = [
        "time", "cpu", "pid", "tid", "value", "count", "event", "comm", "category", "symbol",
        "dso", "stack", "dsos", "addrs", "sources", "tags",
    ];

    pub fn name(self) -> &'static str {
        Column::NAMES[self as usize]
    }
}

/// One sample, borrowed from the line that holds it.
///
/// The columns have been counted and the numbers parsed. The per-frame lists are looked at only
/// when asked for.
#[derive(Clone, Debug)]
pub struct Record<'a> {
    line: &'a [u8],
    /// Where each column starts, and where a seventeenth would.
    starts: [usize; COLUMNS + 1],
    time: Option<Time>,
    cpu: Option<u32>,
    pid: Option<i64>,
    tid: Option<i64>,
    value: i64,
    count: Option<u64>,
}

impl<'a> Record<'a> {
    /// Checks one line, given without its newline.
    #[inline]
    pub fn parse(line: &'a [u8]) -> Result<Record<'a>> {
        let mut starts = [0; COLUMNS + 1];
        // The columns before the stack are short, and those from there on long.
        let (short, long) = starts[1..COLUMNS].split_at_mut(Column::Stack as usize);
        let (mut tabs, mut end) = (Separators::new(b'\t', line), 0);
        for start in short {
            end = tabs.next().ok_or_else(|| wrong_width(line))? + 1;
            *start = end;
        }
        let mut tabs = memchr::memchr_iter(b'\t', &line[end..]);
        for start in long {
            *start = end + tabs.next().ok_or_else(|| wrong_width(line))? + 1;
        }
        if tabs.next().is_some() {
            return Err(wrong_width(line));
        }
        starts[COLUMNS] = line.len() + 1;
        let mut record = Record {
            line,
            starts,
            time: None,
            cpu: None,
            pid: None,
            tid: None,
            value: 0,
            count: None,
        };
        record.time = record.number(Column::Time, Time::parse)?;
        record.cpu = record.number(Column::Cpu, number::parse)?;
        record.pid = record.number(Column::Pid, number::parse)?;
        record.tid = record.number(Column::Tid, number::parse)?;
        record.count = record.number(Column::Count, number::parse)?;
        record.value = number::parse(record.column(Column::Value))
            .ok_or_else(|| record.not_a_number(Column::Value))?;
        Ok(record)
    }

    /// The whole line, without its newline.
    pub fn as_bytes(&self) -> &'a [u8] {
        self.line
    }

    /// When the sample was taken.
    pub fn time(&self) -> Option<Time> {
        self.time
    }

    /// The processor that it was taken on.
    pub fn cpu(&self) -> Option<u32> {
        self.cpu
    }

    /// The process id.
    pub fn pid(&self) -> Option<i64> {
        self.pid
    }

    /// The thread id.
    pub fn tid(&self) -> Option<i64> {
        self.tid
    }

    /// The weight, in the unit of the event.
    pub fn value(&self) -> i64 {
        self.value
    }

    /// How many samples the line stands for, if known.
    pub fn count(&self) -> Option<u64> {
        self.count
    }

    /// What the value measures.
    pub fn event(&self) -> Text<'a> {
        self.text(Column::Event)
    }

    /// The thread's name.
    pub fn comm(&self) -> Text<'a> {
        self.text(Column::Comm)
    }

    /// The category that `pscat-cat` gave it.
    pub fn category(&self) -> Text<'a> {
        self.text(Column::Category)
    }

    /// The functions on the stack, root first.
    #[inline]
    pub fn symbols(&self) -> impl DoubleEndedIterator<Item = Text<'a>> + Clone + use<'a> {
        self.list(Column::Stack).map(symbol)
    }

    /// The whole frames, root first. Fails if a per-frame column has the wrong length.
    pub fn frames(&self) -> Result<Frames<'a>> {
        self.frames_with(&[Column::Dsos, Column::Addrs, Column::Sources])
    }

    /// The tags as keys and values.
    pub fn tags(&self) -> impl Iterator<Item = (Text<'a>, Text<'a>)> + use<'a> {
        tags::split(self.column(Column::Tags))
    }

    /// The value of the first tag named `key`.
    pub fn tag(&self, key: impl AsRef<[u8]>) -> Option<Text<'a>> {
        tags::find(self.column(Column::Tags), key.as_ref())
    }
}

#[doc(hidden)]
impl<'a> Record<'a> {
    /// A column as it stands in the line.
    #[inline]
    pub fn column(&self, column: Column) -> &'a [u8] {
        self.columns(column, column)
    }

    /// The columns from `first` to `last` as they stand in the line, with the tabs between them.
    #[inline]
    pub fn columns(&self, first: Column, last: Column) -> &'a [u8] {
        &self.line[self.starts[first as usize]..self.starts[last as usize + 1] - 1]
    }

    #[inline]
    pub fn text(&self, column: Column) -> Text<'a> {
        Text::from_encoded(self.column(column))
    }

    /// The frames with only their symbols and the parts from `columns`, which is cheaper than
    /// [`Record::frames`] and does not depend on the other columns being right.
    #[inline]
    pub fn frames_with(&self, columns: &[Column]) -> Result<Frames<'a>> {
        let mut depth = None;
        let mut checked = |column| {
            if !columns.contains(&column) || self.text(column).is_empty() {
                return Ok(List::new(b""));
            }
            self.checked_list(column, *depth.get_or_insert_with(|| self.depth()))
        };
        let lists = [
            self.list(Column::Stack),
            checked(Column::Dsos)?,
            checked(Column::Addrs)?,
            checked(Column::Sources)?,
        ];
        Ok(Frames::new(lists))
    }

    /// Whether a column starts with a quote, as none that the tools write does.
    #[inline]
    pub(super) fn has_quoted_column(&self) -> bool {
        let texts = &self.starts[Column::Event as usize..COLUMNS];
        texts.iter().any(|&start| self.line.get(start) == Some(&b'"'))
    }

    /// The number of frames.
    #[inline]
    pub fn depth(&self) -> usize {
        self.list(Column::Stack).remaining()
    }

    /// The leaf's function, taken from the stack. Absent if there are no frames.
    #[inline]
    pub fn leaf_symbol(&self) -> Text<'a> {
        self.symbols().next_back().unwrap_or_default()
    }

    /// The leaf's file, taken from the per-frame list.
    #[inline]
    pub fn leaf_dso(&self) -> Result<Text<'a>> {
        let mut dsos = self.checked_list(Column::Dsos, self.depth())?;
        Ok(dsos.rfind(|dso| !dso.is_empty()).map(Text::from_encoded).unwrap_or_default())
    }

    #[inline]
    fn list(&self, column: Column) -> List<'a> {
        List::new(self.column(column))
    }

    #[inline]
    fn checked_list(&self, column: Column, depth: usize) -> Result<List<'a>> {
        let list = self.list(column);
        match list.remaining() {
            len if len == 0 || len == depth => Ok(list),
            len => Err(Error::invalid(format!(
                "{} is {len} long but the stack has {}; change all per-frame columns together, or \
                 set this one to -",
                column.name(),
                plural(depth, "frame"),
            ))),
        }
    }

    #[inline]
    fn number<T>(&self, column: Column, parse: fn(&[u8]) -> Option<T>) -> Result<Option<T>> {
        match self.column(column) {
            b"-" | b"" => Ok(None),
            digits => parse(digits).map(Some).ok_or_else(|| self.not_a_number(column)),
        }
    }

    #[cold]
    fn not_a_number(&self, column: Column) -> Error {
        let text = self.column(column);
        let too_large = number::is_decimal(text.strip_prefix(b"-").unwrap_or(text));
        let fault = if too_large { "is out of range" } else { "is not a number" };
        Error::invalid(format!("{} {fault}: {}", column.name(), quote(text)))
    }
}

#[cold]
fn wrong_width(line: &[u8]) -> Error {
    let columns = memchr::memchr_iter(b'\t', line).count() + 1;
    let words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).count();
    let remedy = if columns == 1 && words >= COLUMNS {
        r"if awk wrote it, keep the tabs with -F '\t' -v OFS='\t'"
    } else {
        "see pscat-record(5)"
    };
    Error::invalid(format!(
        "a record has 16 tab-separated columns, and this line has {columns}: {}; {remedy}",
        quote(line)
    ))
}
