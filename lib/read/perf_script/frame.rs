//! Frames and their source lines.
//!
//! ```text
//! <tab>            11f8 H<int (char)>::run+0x1e (/opt/my dir (x86)/app)
//!   app.cc:10
//! <tab>            11f8 step+0x1e
//!   app.cc:11 (inlined)
//! ```
//!
//! Symbols and paths may both hold spaces and parentheses, so the file is found by matching the
//! last parenthesis, and the offset by looking back from there.

use bstr::ByteSlice;
use wide::u8x16;

use super::trailer;
use super::words::{Span, Word};
use crate::record::{number, plain_len};
use crate::tally::is_same;

/// The parts of a frame in the buffered text.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Printed {
    pub address: Span,
    pub symbol: Span,
    pub offset: Span,
    pub dso: Span,
    pub source: Span,
    pub inlined: bool,
    /// Whether the symbol, and the dso, are known to need no encoding.
    pub plain_symbol: bool,
    pub plain_dso: bool,
    /// Whether the file was printed as `()`, as perf 3.0 prints one that it does not know.
    pub has_empty_file: bool,
}

/// The end of a frame's line, and what it says.
#[derive(Default)]
struct File<'a> {
    printed: &'a [u8],
    dso: Span,
    inlined: bool,
    is_plain: bool,
}

/// A tab, an address 16 wide and a space.
const LEAD_LEN: usize = 18;

impl Printed {
    /// Reads lines from offset `at` for as long as they are complete and exactly as perf prints a
    /// frame with a file. Returns where it stopped. Nearly all of the input goes through here.
    #[inline(never)]
    pub fn read_usual(text: &[u8], mut at: usize, chain: &mut Vec<Printed>) -> usize {
        let mut file = File::default();
        while let Some((frame, next)) = Printed::usual(text, at, &mut file) {
            chain.push(frame);
            at = next;
        }
        at
    }

    /// The same for the lines at the first address: the leaf, and what it was inlined into.
    pub fn read_leaf(text: &[u8], mut at: usize, chain: &mut Vec<Printed>) -> usize {
        let lead = |at: usize| text[at..].first_chunk::<LEAD_LEN>();
        let (first, mut file) = (lead(at), File::default());
        while lead(at) == first
            && let Some((frame, next)) = Printed::usual(text, at, &mut file)
        {
            chain.push(frame);
            at = next;
        }
        at
    }

    /// The same for just the line at `at`.
    pub fn one_usual(text: &[u8], at: usize) -> Option<Printed> {
        Printed::usual(text, at, &mut File::default()).map(|(frame, _)| frame)
    }

    /// `file` is the end of the line before, such as ` (/usr/bin/app)`. Most lines end the same,
    /// and checking that is quicker than searching.
    #[inline(always)]
    fn usual<'a>(text: &'a [u8], at: usize, file: &mut File<'a>) -> Option<(Printed, usize)> {
        let (lead, rest) = text[at..].split_first_chunk::<LEAD_LEN>()?;
        let [b'\t', column @ .., b' '] = lead else { return None };
        let address = at + 1 + address_padding(column)?;
        let mut len = plain_len(rest);
        let plain = *rest.get(len)? == b'\n';
        if !plain {
            len += memchr::memchr(b'\n', &rest[len..])?;
        }
        let line = &rest[..len];
        if file.printed.is_empty() || !ends_with(line, file.printed) {
            let (place, dso) = usual_dso(line)?;
            let parts = Printed::from_parts(text, b"", b"", dso);
            let is_plain = plain || plain_len(dso) == dso.len();
            *file = File {
                printed: &line[place.len() - 1..],
                dso: parts.dso,
                inlined: parts.inlined,
                is_plain,
            };
        }
        let (start, end) = (at + LEAD_LEN, at + LEAD_LEN + len - file.printed.len());
        // The last 16 bytes may reach back into the address, but a space comes between.
        let digits = (hex_digits(text[..end].last_chunk()?) << 16).leading_ones() as usize;
        let symbol_end = match text[..end - digits].ends_with(b"+0x") {
            true if digits > 0 => end - digits - 3,
            _ => end,
        };
        if digits == 16 || text[start] == b' ' || text[symbol_end - 1] == b' ' {
            return None;
        }
        let frame = Printed {
            address: Span::new(address, start - 1),
            symbol: Span::new(start, symbol_end),
            offset: Span::new((symbol_end + 3).min(end), end),
            dso: file.dso,
            source: Span::default(),
            inlined: file.inlined,
            plain_symbol: plain,
            plain_dso: file.is_plain,
            has_empty_file: false,
        };
        Some((frame, start + len + 1))
    }

    /// Reads `line`, a slice of `text`, if it is a frame with any padding and any of its parts.
    pub fn parse(text: &[u8], line: &[u8]) -> Option<Printed> {
        let address = Word::after(line, 0)?;
        if address.text.len() > 16 || !number::is_hex(address.text) {
            return None;
        }
        let frame = Printed::after_address(text, address.text, &line[address.end..]);
        // Prose can start with a word such as `bad`, but it is not laid out like this.
        let has_tab =
            line[..address.start].contains(&b'\t') || line.get(address.end) == Some(&b'\t');
        let has_file = address.start > 0 && frame.has_file() || usual_dso(line).is_some();
        let is_wide = address.end > 16 || address.text.len() == 16;
        (has_tab || has_file || is_wide || frame.inlined || !frame.offset.is_empty())
            .then_some(frame)
    }

    /// Reads the symbol and file in `rest`.
    pub fn after_address(text: &[u8], address: &[u8], rest: &[u8]) -> Printed {
        let rest = rest.trim_ascii();
        match split_dso(rest) {
            Some((place, dso)) => Printed {
                has_empty_file: dso.is_empty(),
                ..Printed::from_parts(text, address, place, dso)
            },
            None => Printed::from_parts(text, address, rest, b""),
        }
    }

    fn from_parts(text: &[u8], address: &[u8], place: &[u8], dso: &[u8]) -> Printed {
        let (symbol, offset) = split_offset(place.trim_ascii());
        let inlined = dso == b"inlined";
        Printed {
            address: Span::locate(text, address),
            symbol: Span::locate(text, symbol),
            offset: Span::locate(text, offset),
            dso: Span::locate(text, if inlined { b"" } else { split_offset(dso).0 }),
            inlined,
            ..Printed::default()
        }
    }

    /// Where its line starts, if that is a usual one.
    #[inline]
    pub fn usual_start(&self) -> usize {
        self.address.range().end + 1 - LEAD_LEN
    }

    /// Whether the line named a file, or said `(inlined)` in its place.
    pub fn has_file(&self) -> bool {
        self.inlined || self.has_empty_file || !self.dso.is_empty()
    }
}

#[inline(always)]
fn ends_with(line: &[u8], end: &[u8]) -> bool {
    line.len().checked_sub(end.len()).is_some_and(|start| is_same(&line[start..], end))
}

/// The number of spaces in a column that holds spaces and then hex digits.
#[inline(always)]
fn address_padding(column: &[u8; 16]) -> Option<usize> {
    let padding =
        u8x16::from_array(*column).simd_eq(u8x16::splat(b' ')).to_bitmask().trailing_ones();
    (padding < 16 && hex_digits(column) == 0xffff >> padding << padding).then_some(padding as usize)
}

/// One bit for each byte that is a hex digit as perf prints them.
#[inline(always)]
fn hex_digits(chunk: &[u8; 16]) -> u32 {
    let lanes = u8x16::from_array(*chunk);
    let within =
        |first: u8, last: u8| lanes.max(u8x16::splat(first)).min(u8x16::splat(last)).simd_eq(lanes);
    (within(b'0', b'9') | within(b'a', b'f')).to_bitmask()
}

/// Splits `symbol (dso)` where the dso is plainly one: a path or a `[name]` with no parentheses.
#[inline(always)]
pub(super) fn usual_dso(rest: &[u8]) -> Option<(&[u8], &[u8])> {
    let inner = rest.strip_suffix(b")")?;
    let (place, dso) = inner.split_at(memchr::memrchr2(b'(', b')', inner)?);
    match (place, dso) {
        ([.., b' '], [b'(', b'/' | b'[', ..] | b"(inlined") => Some((place, &dso[1..])),
        _ => None,
    }
}

/// Splits `symbol (dso)` at the parenthesis that matches the last one.
fn split_dso(rest: &[u8]) -> Option<(&[u8], &[u8])> {
    let inner = rest.strip_suffix(b")")?;
    let mut depth = 1;
    let matching = memchr::memrchr2_iter(b'(', b')', inner).find(|&at| {
        depth += if inner[at] == b')' { 1 } else { -1 };
        depth == 0
    });
    let matching = matching.filter(|&at| at == 0 || inner[at - 1] == b' ');
    let open = match matching {
        Some(at) if matches!(inner.get(at + 1), Some(b'/' | b'[')) => at,
        // The parentheses of a path need not balance.
        _ => inner.rfind(" (/").map(|space| space + 1).or(matching)?,
    };
    // Newer perf prints `(cookie)` as a symbol.
    (&inner[open..] != b"(cookie").then(|| (&inner[..open], &inner[open + 1..]))
}

/// Splits `name+0x1f` into `name` and `1f`.
fn split_offset(text: &[u8]) -> (&[u8], &[u8]) {
    let digits = text.iter().rev().take_while(|byte| byte.is_ascii_hexdigit()).count();
    let (name, offset) = text.split_at(text.len() - digits);
    match name.strip_suffix(b"+0x") {
        Some(name) if digits > 0 => (name, offset),
        _ => (text, b""),
    }
}

/// The line that `-F+srcline` adds after a frame.
pub(super) struct SourceNote {
    /// Empty if perf did not know.
    pub place: Span,
    pub inlined: bool,
}

impl SourceNote {
    /// Reads `line`, a slice of `text`.
    pub fn parse(text: &[u8], line: &[u8]) -> Option<SourceNote> {
        let place = trailer::strip(line).trim_ascii();
        let (place, inlined) =
            place.strip_suffix(b" (inlined)").map_or((place, false), |p| (p, true));
        let place = place.rsplit_once_str(" (discriminator ").map_or(place, |(place, _)| place);
        let known = if let Some(lookup) = place.strip_suffix(b"]") {
            // `dso[address]`
            number::is_hex(lookup.rsplit_once_str("[")?.1).then_some(false)?
        } else {
            let (file, number) = place.rsplit_once_str(":")?;
            (number == b"?" || number::is_decimal(number))
                .then_some(!matches!(file, b"" | b"??"))?
        };
        // Without its indentation, only a single word is told from a stray message.
        let is_source = line.starts_with(b" ") || line.starts_with(b"\t") || !place.contains(&b' ');
        is_source.then(|| SourceNote {
            place: Span::locate(text, if known { place } else { b"" }),
            inlined,
        })
    }
}
