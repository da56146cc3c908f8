//! The lines that make up a report, taken apart.

use bstr::ByteSlice;

use crate::record::number;

/// The index and the entry of `  12# main at app.cpp:9 `. The entry keeps its trailing space.
#[inline]
pub fn frame(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let line = line.trim_ascii_start();
    let (index, rest) = line.split_at(line.iter().position(|byte| !byte.is_ascii_digit())?);
    let entry = rest.strip_prefix(b"#").filter(|_| !index.is_empty())?;
    Some((index, entry.trim_ascii_start()))
}

/// The names and numbers of `count 2 requested 16 actual 48`. A word that no whole number
/// follows is passed over.
pub fn quantities(line: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut words = words(line).peekable();
    std::iter::from_fn(move || {
        loop {
            let name = words.next()?;
            if let Some(number) = words.next_if(|word| is_integer(word)) {
                return Some((name, number));
            }
        }
    })
}

/// The first word, if a whole number follows it.
pub fn leading_quantity(line: &[u8]) -> Option<&[u8]> {
    let mut words = words(line);
    words.next().filter(|_| words.next().is_some_and(is_integer))
}

/// The value of a number from [`quantities`], unless it needs more than 64 bits and a sign.
pub fn integer(word: &[u8]) -> Option<i128> {
    let word = word.strip_prefix(b"+").unwrap_or(word);
    number::parse(word).or_else(|| number::parse(&word.replace("_", "")))
}

/// As Python reads one: `-24`, `+1_000`.
fn is_integer(word: &[u8]) -> bool {
    let digits = word.strip_prefix(b"+").or(word.strip_prefix(b"-")).unwrap_or(word);
    digits.split(|&byte| byte == b'_').all(number::is_decimal)
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// The label in `%MSG-s ModuleAllocProfiler:  TrackProducer:tracks  01-Jan-2026 ...`, perhaps
/// empty. Messages from anything but the profilers give `None`.
pub fn profiler_label(line: &[u8]) -> Option<&[u8]> {
    let mut words = words(line).skip(1);
    words.next().filter(|category| category.ends_with(b"AllocProfiler:"))?;
    Some(words.next().filter(|word| !word[0].is_ascii_digit()).unwrap_or_default())
}

/// The name in `Ending tracing for "Track building".`
pub fn measurement(line: &[u8]) -> Option<&[u8]> {
    let (_, rest) = line.split_once_str("Ending tracing for \"")?;
    Some(rest.rsplit_once_str("\"").map_or(rest, |(name, _)| name))
}
