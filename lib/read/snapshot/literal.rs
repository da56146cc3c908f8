//! The strings of pickle's protocol 0, which stand on lines of text.

use crate::record::number::parse_hex;

/// Undoes Python 2's `repr` of a byte string: `'it\'s \xc3\xa9'`.
pub(super) fn bytes(line: &[u8]) -> Option<Vec<u8>> {
    let ([b'\'', inner @ .., b'\''] | [b'"', inner @ .., b'"']) = line else { return None };
    let (mut rest, mut out) = (inner, Vec::with_capacity(inner.len()));
    while let Some(&byte) = rest.split_off_first() {
        out.push(match byte {
            b'\\' => match *rest.split_off_first()? {
                b'n' => b'\n',
                b'r' => b'\r',
                b't' => b'\t',
                b'x' => parse_hex(rest.split_off(..2)?)? as u8,
                quoted @ (b'\\' | b'\'' | b'"') => quoted,
                _ => return None,
            },
            plain => plain,
        });
    }
    Some(out)
}

/// Turns `raw-unicode-escape` into UTF-8: bytes are Latin-1, and `\u` and `\U` escape the rest.
pub(super) fn unicode(mut line: &[u8]) -> Option<Vec<u8>> {
    // Python on Windows may write a character as two surrogates, so go by way of UTF-16.
    let mut units = Vec::with_capacity(line.len());
    while let Some(&byte) = line.split_off_first() {
        match (byte, line.first()) {
            (b'\\', Some(b'u')) => units.push(parse_hex(&line.split_off(..5)?[1..])? as u16),
            (b'\\', Some(b'U')) => {
                let wide = char::from_u32(parse_hex(&line.split_off(..9)?[1..])? as u32)?;
                units.extend_from_slice(wide.encode_utf16(&mut [0; 2]));
            }
            _ => units.push(byte.into()),
        }
    }
    Some(String::from_utf16_lossy(&units).into_bytes())
}
