//! The inside of a JSON string, from after its opening quote.

use super::parser::cut_short;
use crate::io::{Error, LIMIT, Result, Window};
use crate::record::number;

/// The text without its escapes. It is lent by `window` if it can be, and else built in `text`.
#[inline]
pub(super) fn read<'a>(window: &'a mut Window, text: &'a mut Vec<u8>) -> Result<&'a [u8]> {
    let len = plain_len(window.buffered());
    if window.buffered().get(len) == Some(&b'"') {
        return Ok(&window.consume(len + 1)[..len]);
    }
    read_in_pieces(window, text)?;
    Ok(text)
}

fn read_in_pieces(window: &mut Window, text: &mut Vec<u8>) -> Result<()> {
    let start = window.offset() - 1;
    text.clear();
    while text.len() <= LIMIT {
        text.extend_from_slice(window.consume(plain_len(window.buffered())));
        match next_byte(window)? {
            b'"' => return Ok(()),
            b'\\' => unescape(window, text)?,
            byte => text.push(byte),
        }
    }
    Err(Error::damaged(start, "a string is over the limit of 16 MiB"))
}

#[inline]
pub(super) fn skip(window: &mut Window) -> Result<()> {
    loop {
        window.consume(plain_len(window.buffered()));
        match next_byte(window)? {
            b'"' => return Ok(()),
            b'\\' => next_byte(window).map(drop)?,
            _ => {}
        }
    }
}

/// How many bytes come before the first quote or backslash.
#[inline]
fn plain_len(bytes: &[u8]) -> usize {
    memchr::memchr2(b'"', b'\\', bytes).unwrap_or(bytes.len())
}

#[inline]
fn next_byte(window: &mut Window) -> Result<u8> {
    let byte = window.take(1)?.first().copied();
    byte.ok_or_else(|| cut_short(window.offset()))
}

fn unescape(window: &mut Window, text: &mut Vec<u8>) -> Result<()> {
    let start = window.offset() - 1;
    let bad_escape = || Error::damaged(start, "a string has a bad escape");
    let byte = match next_byte(window)? {
        byte @ (b'"' | b'\\' | b'/') => byte,
        b'b' => 8,
        b'f' => 12,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'u' => {
            let mut digits = [0; 4];
            for digit in &mut digits {
                *digit = next_byte(window)?;
            }
            push_utf16(number::parse_hex(&digits).ok_or_else(bad_escape)? as u32, text);
            return Ok(());
        }
        _ => return Err(bad_escape()),
    };
    text.push(byte);
    Ok(())
}

/// Half of a surrogate pair is written as if it were a character, until its other half comes. If
/// that never does, as JavaScript allows, names that differ in it still differ.
fn push_utf16(unit: u32, text: &mut Vec<u8>) {
    let mut code = unit;
    if let (0xdc00..=0xdfff, &[.., 0xed, middle @ 0xa0..=0xaf, last]) = (unit, &text[..]) {
        let high = u32::from(middle & 0x0f) << 6 | u32::from(last & 0x3f);
        code = 0x10000 + (high << 10 | unit & 0x3ff);
        text.truncate(text.len() - 3);
    }
    match char::from_u32(code) {
        Some(character) => text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        None => text.extend([0xed, 0x80 | (code >> 6 & 0x3f) as u8, 0x80 | (code & 0x3f) as u8]),
    }
}
