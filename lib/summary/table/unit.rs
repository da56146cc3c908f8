//! Numbers as people read them.

use bstr::ByteSlice;

use crate::record::event;

/// What the values of an event measure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    #[default]
    Count,
    Nanoseconds,
    Bytes,
}

impl Unit {
    /// The unit of `event`, which is decoded.
    fn of(event: &[u8]) -> Unit {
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

    /// The unit of a `sum` over `samples` samples of `event`. A sample that was printed without
    /// its period has the value 1, so a sum of those is a count whatever the event.
    pub fn of_sum(event: &[u8], sum: i128, samples: i128) -> Unit {
        if sum == samples { Unit::Count } else { Unit::of(event) }
    }

    /// `412ms`, `1.50MiB`, `98304` or `2.31G`.
    pub fn show(self, amount: i128) -> String {
        self.show_real(amount as f64)
    }

    /// The same for a number that need not be whole.
    pub fn show_real(self, mut amount: f64) -> String {
        let (step, names): (f64, &[&str]) = match self {
            _ if amount == 0.0 => return "0".into(),
            _ if !amount.is_finite() => return amount.to_string(),
            Unit::Count if amount.abs() < 999_999.5 => (1e3, &[""]),
            Unit::Count => (1e3, &["", "k", "M", "G", "T", "P", "E"]),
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

/// `38.1%` for 0.381.
pub fn percent(fraction: f64) -> String {
    // Adding zero turns a negative zero positive.
    if fraction.is_finite() {
        format!("{:.1}%", 100.0 * fraction + 0.0)
    } else {
        fraction.to_string()
    }
}
