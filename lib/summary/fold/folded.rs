//! The folded format itself: `root;caller;leaf 123`.

use crate::io::{Diagnostics, Output, Result, quote};
use crate::record::{TextBuf, number};
use crate::tally::Stacks;

/// Appends `name` as one frame: a `;` would end it and a line ending would end the stack.
pub fn push_frame(name: &[u8], out: &mut Vec<u8>) {
    let mut rest = name;
    while let Some(at) = memchr::memchr3(b';', b'\n', b'\r', rest) {
        out.extend_from_slice(&rest[..at]);
        out.extend_from_slice(match rest[at] {
            b';' => b":",
            b'\n' => b"%0A",
            _ => b"%0D",
        });
        rest = &rest[at + 1..];
    }
    out.extend_from_slice(rest);
}

/// Percent-encodes the bytes of `out` from `start` on that are not UTF-8, such as the end of a
/// thread's name that was cut inside a character. An SVG file cannot hold them.
pub fn escape_invalid(out: &mut Vec<u8>, start: usize) {
    if std::str::from_utf8(&out[start..]).is_err() {
        for chunk in out.split_off(start).utf8_chunks() {
            out.extend_from_slice(chunk.valid().as_bytes());
            out.extend_from_slice(TextBuf::new(chunk.invalid()).as_text().as_encoded());
        }
    }
}

/// Changes a last frame such as `worker 2` to `worker_2`. flamegraph.pl would take that number
/// for the first weight of a differential.
pub fn protect_leaf(name: &mut [u8]) {
    let Some(space) = name.iter().rposition(u8::is_ascii_whitespace) else { return };
    let mut parts = name[space + 1..].splitn(2, |&byte| byte == b'.');
    if parts.next().is_some_and(number::is_decimal) && parts.flatten().all(u8::is_ascii_digit) {
        name[space] = b'_';
    }
}

/// Prints each stack with its sum. A flame graph cannot show a sum of zero or less.
pub fn write(stacks: Stacks<1>, out: &Output, diagnostics: &Diagnostics) -> Result<()> {
    stacks.finish(|stack, [sum]| {
        if sum < 0 {
            let message =
                format_args!("leaving out {}, whose sum is negative: {sum}", quote(stack));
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
    })
}
