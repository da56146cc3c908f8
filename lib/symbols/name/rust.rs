//! Rust's names, as old versions of perf leave them.

use std::borrow::Cow;

use bstr::ByteSlice;

use crate::record::number;

/// What comes before the `h` and 16 digits that `name` ends in, if it does.
pub(super) fn before_hash(name: &[u8]) -> Option<&[u8]> {
    let (stem, hash) = name.split_last_chunk::<16>()?;
    stem.strip_suffix(b"h").filter(|_| number::is_hex(hash))
}

/// Undoes what is left of Rust's old mangling in a name that ends with its hash:
/// `_$LT$a..B$GT$::f::h0123456789abcdef` is `<a::B>::f`.
pub fn unmangle(symbol: &[u8]) -> Cow<'_, [u8]> {
    let Some(name @ [_, ..]) = before_hash(symbol) else { return symbol.into() };
    let name = name.strip_suffix(b"::").unwrap_or(name);
    let mut rest = if name.starts_with(b"_$") { &name[1..] } else { name };
    let mut out = Vec::with_capacity(rest.len());
    while let Some((&byte, after)) = rest.split_first() {
        let (piece, len) = match (byte, after) {
            (b'.', [b'.', ..]) => (&b"::"[..], 2),
            (b'$', _) => match after
                .split_once_str("$")
                .and_then(|(code, _)| Some((escaped(code)?, code.len())))
            {
                Some((byte, len)) => {
                    out.push(byte);
                    (&b""[..], len + 2)
                }
                None => (rest, rest.len()),
            },
            _ => (&rest[..1], 1),
        };
        out.extend_from_slice(piece);
        rest = &rest[len..];
    }
    out.into()
}

/// The character that `$code$` stands for.
fn escaped(code: &[u8]) -> Option<u8> {
    Some(match code {
        b"LT" => b'<',
        b"GT" => b'>',
        b"LP" => b'(',
        b"RP" => b')',
        b"RF" => b'&',
        b"BP" => b'*',
        b"SP" => b'@',
        b"C" => b',',
        [b'u', hex @ ..] if hex.len() == 2 => {
            Some(number::parse_hex(hex)? as u8).filter(|byte| matches!(byte, b' '..=b'~'))?
        }
        _ => return None,
    })
}
