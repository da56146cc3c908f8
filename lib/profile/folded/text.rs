//! The folded format itself: `root;caller;leaf 123`.

use bstr::ByteSlice;

use crate::io::{Diagnostics, Output, Result, quote};
use crate::record::{TextBuf, number};

/// Appends `name` as one frame, which a `;` would end.
pub fn push_frame(name: &[u8], out: &mut Vec<u8>) {
    out.extend(name.iter().map(|&byte| if byte == b';' { b':' } else { byte }));
}

/// Appends `name` as one frame, with its control characters encoded.
pub fn push_escaped_frame(name: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    push_frame(name, out);
    escape_controls(out, start);
}

/// Percent-encodes the control characters of `out` from `start` on. A line ending would end the
/// stack, an escape would command a terminal, and XML forbids most, as it does U+FFFE and U+FFFF.
pub fn escape_controls(out: &mut Vec<u8>, start: usize) {
    // Not `all`, whose early exit keeps the loop from being vectorized.
    if out[start..].iter().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~')) {
        return;
    }
    let names = out.split_off(start);
    for (from, to, c) in names.char_indices() {
        if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') {
            out.extend(names[from..to].iter().flat_map(|byte| format!("%{byte:02X}").into_bytes()));
        } else {
            out.extend_from_slice(&names[from..to]);
        }
    }
}

/// Percent-encodes the bytes of `out` from `start` on that are not UTF-8, such as the end of a
/// thread's name that was cut inside a character. An SVG file cannot hold them.
pub fn escape_invalid(out: &mut Vec<u8>, start: usize) {
    if std::str::from_utf8(&out[start..]).is_err() {
        for chunk in <[u8]>::utf8_chunks(&out.split_off(start)) {
            out.extend_from_slice(chunk.valid().as_bytes());
            out.extend_from_slice(TextBuf::new(chunk.invalid()).as_text().as_encoded());
        }
    }
}

/// `worker_2` for a last frame such as `worker 2`. flamegraph.pl would take that number for the
/// first weight of a differential.
#[inline]
pub fn protected_leaf(name: &[u8]) -> Option<Vec<u8>> {
    let space = name.iter().rposition(|byte| !byte.is_ascii_digit() && *byte != b'.')?;
    let mut parts = name[space + 1..].splitn(2, |&byte| byte == b'.');
    let is_number =
        parts.next().is_some_and(number::is_decimal) && parts.flatten().all(u8::is_ascii_digit);
    (is_number && name[space].is_ascii_whitespace())
        .then(|| [&name[..space], b"_", &name[space + 1..]].concat())
}

/// Prints a stack with its sum. A flame graph cannot show a sum of zero or less.
#[inline]
pub fn write_line(stack: &[u8], sum: i128, out: &Output, diagnostics: &Diagnostics) -> Result<()> {
    if sum < 0 {
        let message = format_args!("leaving out {}, whose sum is negative: {sum}", quote(stack));
        diagnostics.warn("negative sums", message);
    }
    if sum <= 0 {
        return Ok(());
    }
    out.with(|out| {
        out.extend_from_slice(stack);
        out.push(b' ');
        number::push(out, sum);
        out.push(b'\n');
    })
}
