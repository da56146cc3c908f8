//! The period of a sample, as perf prints it or as a person or awk rewrote it.

use crate::io::{Error, Result, quote};
use crate::record::{Decimal, number};

#[inline]
pub(super) fn parse(text: &[u8]) -> Result<i64> {
    if let Some(period) = number::parse(text) {
        return Ok(period);
    }
    let fault = match whole_number(text).map(i64::try_from) {
        Some(Ok(period)) => return Ok(period),
        None if !number::is_decimal(text) => "is not a whole number; write it in plain digits",
        _ => "is too large for a record",
    };
    Err(Error::invalid(format!("the period {} {fault}", quote(text))))
}

/// Whether `word` is a period that perf would not print so: `1,001,001` or `1.5e+06`.
pub(super) fn is_typed(word: &[u8]) -> bool {
    number::without_groups(word).is_some()
        || word.windows(2).any(|pair| pair == b"e+") && whole_number(word).is_some()
}

fn whole_number(text: &[u8]) -> Option<i128> {
    // 1.250 may be a fraction or 1250, but 1.250.000 is plain.
    let digits = number::without_groups(text).filter(|_| Decimal::parse(text).is_none());
    let rounded = Decimal::parse(digits.as_deref().unwrap_or(text))?.round()?;
    let is_ambiguous = digits.is_none() && number::without_groups(text).is_some();
    (rounded.was_whole() && !is_ambiguous).then_some(rounded.whole)
}
