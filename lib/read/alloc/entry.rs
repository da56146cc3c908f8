//! One entry of a `std::stacktrace`, as libstdc++ prints it.
//!
//! ```text
//! GCC 14                          GCC 16
//! main at /src/app.cpp:24         main at /src/app.cpp:24 [0x5564d55ebb65]
//! _start at :0                    _start [0x5564d55eb704]
//!      at :0                      <unknown> [0x7f403018d18a]
//! ```

use std::sync::LazyLock;

use bstr::ByteSlice;
use memchr::memmem::Finder;

use crate::record::{UNKNOWN, number};

static AT: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(" at "));

/// The parts of an entry. Those that it lacks are empty, but the name is then `[unknown]`.
pub struct TraceEntry<'a> {
    pub name: &'a [u8],
    /// `file:line`.
    pub source: &'a [u8],
    /// In hexadecimal, without `0x`.
    pub address: &'a [u8],
}

impl TraceEntry<'_> {
    #[inline]
    pub fn parse(text: &[u8]) -> TraceEntry<'_> {
        let text = text.trim_ascii();
        let (text, address) = split_address(text).unwrap_or((text, b""));
        let (name, source) = split_source(text).unwrap_or((text, b""));
        let name = match name.trim_ascii_end() {
            b"" | b"<unknown>" => UNKNOWN.as_encoded(),
            name => name,
        };
        TraceEntry { name, source: if source == b":0" { b"" } else { source }, address }
    }
}

/// All before the last ` at `, which is what edmAllocProfilerFoldStacks.py takes for the name.
#[inline]
pub fn verbatim_name(text: &[u8]) -> &[u8] {
    let mut spaces = memchr::memrchr_iter(b' ', text);
    &text[..spaces.find(|&at| text[at..].starts_with(b" at ")).unwrap_or(text.len())]
}

#[inline]
fn split_address(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (rest, address) = split_suffix(text.strip_suffix(b"]")?, u8::is_ascii_hexdigit);
    let rest = rest.strip_suffix(b"[0x").filter(|_| !address.is_empty())?;
    Some((rest.trim_ascii_end(), address))
}

/// Both a path and a name may hold ` at `, but a name only in parentheses, as in
/// `f<(lambda at app.cpp:3:9)>`.
#[inline]
fn split_source(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (rest, line) = split_suffix(text, u8::is_ascii_digit);
    if !rest.ends_with(b":") || !number::is_decimal(line) {
        return None;
    }
    if let Some(source) = text.strip_prefix(b"at ").filter(|rest| !rest.starts_with(b"at ")) {
        return Some((b"", source));
    }
    let mut at = AT.find(text)?;
    let (mut counted, mut depth) = (0, 0);
    while let Some(next) = AT.find(&text[at + 1..]) {
        let count = |byte| text[counted..at].find_iter(&[byte]).count().cast_signed();
        depth += count(b'(') - count(b')');
        if depth <= 0 {
            break;
        }
        (counted, at) = (at, at + 1 + next);
    }
    Some((&text[..at], &text[at + " at ".len()..]))
}

#[inline]
fn split_suffix(text: &[u8], belongs: impl Fn(&u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().rposition(|byte| !belongs(byte)).map_or(0, |last| last + 1))
}
