//! What a value is measured in, and how people read an amount of it.

use bstr::ByteSlice;

use super::{Record, Tags, Text, TextBuf, event};

/// What the values of an event measure. The tag `unit` says so, or else the event's name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    #[default]
    Count,
    Nanoseconds,
    Bytes,
    /// A count of something else, under the source's own word, such as `cycles`.
    Other(TextBuf),
}

impl Unit {
    /// The key of the reserved tag.
    pub const TAG: &str = "unit";

    /// The unit that `word` names. Nothing is scaled, so `ms` is just another word.
    pub fn named(word: Text<'_>) -> Unit {
        match word.as_encoded() {
            b"count" => Unit::Count,
            b"ns" | b"nanoseconds" => Unit::Nanoseconds,
            b"bytes" => Unit::Bytes,
            _ => Unit::Other(word.into()),
        }
    }

    /// The value of its tag.
    pub fn word(&self) -> Text<'_> {
        match self {
            Unit::Count => Text::from_encoded(b"count"),
            Unit::Nanoseconds => Text::from_encoded(b"ns"),
            Unit::Bytes => Text::from_encoded(b"bytes"),
            Unit::Other(word) => word.as_text(),
        }
    }

    /// The word in the tag of `record`; absent if it has none.
    #[inline]
    pub fn tag_of<'a>(record: &Record<'a>) -> Text<'a> {
        record.tag(Unit::TAG).unwrap_or_default()
    }

    /// The unit of the value of `record`.
    pub fn of_record(record: &Record<'_>) -> Unit {
        match Unit::tag_of(record) {
            word if word.is_empty() => Unit::of_event(&record.event().decode()),
            word => Unit::named(word),
        }
    }

    /// The unit that the name `event`, which is decoded, implies.
    pub fn of_event(event: &[u8]) -> Unit {
        const CLOCKS: &[&str] = &["cpu-clock", "task-clock", "offcpu-time"];
        let name = event::base_name(event);
        let has_word = |words: &[&str]| {
            name.split(|byte| !byte.is_ascii_alphanumeric())
                .any(|word| words.iter().any(|known| word == known.as_bytes()))
        };
        if event::is_tracepoint(event) {
            Unit::Count
        } else if CLOCKS.iter().any(|clock| *name == *clock.as_bytes()) || name.ends_with_str("_ns")
        {
            Unit::Nanoseconds
        } else if has_word(&["bytes", "requested", "actual"]) {
            Unit::Bytes
        } else {
            Unit::Count
        }
    }

    /// Adds the tag that says this unit.
    pub fn push_tag(&self, tags: &mut Tags) {
        tags.push_encoded(Text::from_encoded(Unit::TAG.as_bytes()), self.word());
    }

    /// Whether an amount is a bare number, rather than a time or a size.
    pub fn is_count(&self) -> bool {
        matches!(self, Unit::Count | Unit::Other(_))
    }

    /// `412ms`, `1.50MiB`, `98304` or `2.31G`.
    pub fn show(&self, amount: i128) -> String {
        self.show_real(amount as f64)
    }

    /// The same for a number that need not be whole.
    pub fn show_real(&self, mut amount: f64) -> String {
        let (step, names): (f64, &[&str]) = match self {
            _ if amount == 0.0 => return "0".into(),
            _ if !amount.is_finite() => return amount.to_string(),
            _ if self.is_count() && amount.abs() < 999_999.5 => (1e3, &[""]),
            Unit::Count | Unit::Other(_) => (1e3, &["", "k", "M", "G", "T", "P", "E"]),
            Unit::Nanoseconds => (1e3, &["ns", "us", "ms", "s"]),
            Unit::Bytes => (1024.0, &["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]),
        };
        let mut index = 0;
        while amount.abs() >= step - 0.5 && index + 1 < names.len() {
            (amount, index) = (amount / step, index + 1);
        }
        let name = names[index];
        let decimals = match amount.abs() {
            size if index == 0 && size.fract() == 0.0 => 0,
            ..0.001 => return format!("{amount:.2e}{name}"),
            ..0.01 => 5,
            ..0.1 => 4,
            ..0.9995 => 3,
            ..9.995 => 2,
            ..99.95 => 1,
            _ => 0,
        };
        format!("{amount:.decimals$}{name}")
    }
}
