//! The value of a flag, and the ways to read one.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::{Time, number};
use crate::io::{Error, Result, quote};

/// What the user wrote after a flag. The name of the flag is added to any error later.
#[derive(Clone)]
pub struct Argument(Vec<u8>);

impl Argument {
    pub(crate) fn new(value: OsString) -> Argument {
        Argument(value.into_vec())
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }

    pub fn into_path(self) -> PathBuf {
        OsString::from_vec(self.0).into()
    }

    /// The error for a value that is not `what` it should be.
    pub fn is_not(&self, what: &str) -> Error {
        Error::usage(format!("{} is not {what}", quote(&self.0)))
    }

    /// The parts between `separator`s, empty ones included.
    pub fn split(&self, separator: u8) -> impl Iterator<Item = Argument> {
        self.0.split(move |&byte| byte == separator).map(|part| Argument(part.to_vec()))
    }

    /// The items of a list with commas, without the empty ones.
    pub fn list(&self) -> impl Iterator<Item = Argument> {
        self.split(b',').filter(|item| !item.0.is_empty())
    }

    /// The value without `suffix`, if it ends in that.
    pub fn without_suffix(&self, suffix: &str) -> Argument {
        Argument(self.0.strip_suffix(suffix.as_bytes()).unwrap_or(&self.0).to_vec())
    }

    pub fn integer<T: TryFrom<i128>>(&self) -> Result<T> {
        number::parse(&self.0).ok_or_else(|| self.is_not("a whole number in range"))
    }

    /// A finite number that is not negative.
    pub fn amount(&self) -> Result<f64> {
        let parsed = self.0.to_str().ok().and_then(|text| text.parse::<f64>().ok());
        parsed
            .filter(|x| x.is_finite() && *x >= 0.0)
            .ok_or_else(|| self.is_not("a number from 0 up"))
    }

    /// The meaning of the one word in `table` that this is.
    pub fn one_of<T: Clone>(&self, table: &[(&str, T)]) -> Result<T> {
        match table.iter().find(|(word, _)| word.as_bytes() == self.0) {
            Some((_, meaning)) => Ok(meaning.clone()),
            None => {
                let words: Vec<&str> = table.iter().map(|(word, _)| *word).collect();
                Err(self.is_not(&format!("one of {}", words.join(", "))))
            }
        }
    }

    /// `KEY=VALUE`, split at the first `=`.
    pub fn key_value(&self) -> Result<(&[u8], &[u8])> {
        let pair = self.0.split_once_str("=").filter(|(key, _)| !key.is_empty());
        pair.ok_or_else(|| self.is_not("of the form KEY=VALUE"))
    }

    /// A time or duration in nanoseconds, from seconds or a number with `s`, `ms`, `us` or `ns`.
    pub fn nanos(&self) -> Result<u64> {
        const UNITS: [(&str, u64); 5] =
            [("ns", 1_000_000_000), ("us", 1_000_000), ("ms", 1000), ("s", 1), ("", 1)];
        if self.0.starts_with(b"-") {
            return Err(Error::usage(format!("{} is negative", quote(&self.0))));
        }
        let exact = UNITS.iter().find_map(|&(unit, per_second)| {
            let digits = self.0.strip_suffix(unit.as_bytes())?;
            let (whole, fraction) = digits.split_once_str(".").unwrap_or((digits, b"0"));
            let whole =
                if whole.is_empty() && digits.len() > 1 { 0 } else { number::parse(whole)? };
            let fraction = Time::parse(&[b"0.", fraction].concat())?.nanos();
            let nanos = u64::checked_mul(whole, 1_000_000_000 / per_second)?;
            nanos.checked_add(fraction / per_second).filter(|_| fraction % per_second == 0)
        });
        exact.ok_or_else(|| self.is_not("a time in whole nanoseconds, such as 12.5, 250ms or 40us"))
    }

    /// A size in bytes, with an optional `K`, `M` or `G` for powers of 1024.
    pub fn size(&self) -> Result<usize> {
        let text = self.0.to_ascii_uppercase();
        let (digits, unit) = text.split_at(text.iter().take_while(|b| b.is_ascii_digit()).count());
        let shift = match unit {
            b"" | b"B" => Some(0),
            [prefix] | [prefix, b'B'] | [prefix, b'I', b'B'] => {
                b"KMG".find_byte(*prefix).map(|index| 10 * (index + 1))
            }
            _ => None,
        };
        let size = shift.and_then(|shift| number::parse::<usize>(digits)?.checked_mul(1 << shift));
        size.filter(|size| *size > 0).ok_or_else(|| self.is_not("a size such as 64M or 2G"))
    }
}
