//! Percent-encoded text, as it stands in a record.

use std::borrow::Cow;
use std::fmt;

use wide::i8x16;

use crate::io::valid_unicode;

/// A name as it is stored: percent-encoded, so that it holds no tab, newline or `;`.
/// Empty text stands for an absent one.
///
/// Two `Text`s are equal when their stored forms are. A comparison with a `str`, and `Display`, use
/// the original name; there, bytes that are not UTF-8 are shown as `%FF`.
#[derive(Clone, Copy, Default, Eq, PartialOrd, Ord, Hash)]
#[allow(
    clippy::derived_hash_with_manual_eq,
    reason = "the comparison is the derived one, only quicker"
)]
pub struct Text<'a>(&'a [u8]);

/// An owned [`Text`] that can be refilled without allocating.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TextBuf(Vec<u8>);

impl<'a> Text<'a> {
    /// Wraps bytes that are already encoded. A lone `-` is absent.
    #[doc(hidden)]
    #[inline]
    pub const fn from_encoded(bytes: &'a [u8]) -> Text<'a> {
        Text(if matches!(bytes, b"-") { b"" } else { bytes })
    }

    /// The stored form.
    #[inline]
    pub fn as_encoded(self) -> &'a [u8] {
        self.0
    }

    /// Whether the text is absent.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// The original bytes, which need not be UTF-8.
    #[inline]
    pub fn decode(self) -> Cow<'a, [u8]> {
        if memchr::memchr(b'%', self.0).is_none() {
            return Cow::Borrowed(self.0);
        }
        let mut out = Vec::with_capacity(self.0.len());
        self.decode_into(&mut out);
        Cow::Owned(out)
    }

    /// Appends the original bytes to `out`.
    pub fn decode_into(self, out: &mut Vec<u8>) {
        let mut rest = self.0;
        while let Some(at) = memchr::memchr(b'%', rest) {
            out.extend_from_slice(&rest[..at]);
            rest = &rest[at + 1..];
            match rest.get(..2).and_then(super::number::parse_hex) {
                Some(byte) => {
                    out.push(byte as u8);
                    rest = &rest[2..];
                }
                None => out.push(b'%'),
            }
        }
        out.extend_from_slice(rest);
    }

    /// The stored form, or `-` if absent.
    #[doc(hidden)]
    #[inline]
    pub fn or_dash(self) -> &'a [u8] {
        if self.is_empty() { b"-" } else { self.0 }
    }
}

impl TextBuf {
    /// Encodes `raw`.
    pub fn new(raw: impl AsRef<[u8]>) -> TextBuf {
        let mut text = TextBuf::default();
        text.set(raw);
        text
    }

    /// Replaces the contents with `raw`, encoded.
    #[inline]
    pub fn set(&mut self, raw: impl AsRef<[u8]>) {
        self.0.clear();
        encode(raw.as_ref(), &mut self.0);
    }

    /// Replaces the contents with `text`.
    #[inline]
    pub fn copy_from(&mut self, text: Text<'_>) {
        self.0.clear();
        self.0.extend_from_slice(text.0);
    }

    /// Borrows the contents.
    #[inline]
    pub fn as_text(&self) -> Text<'_> {
        Text(&self.0)
    }
}

impl From<Text<'_>> for TextBuf {
    fn from(text: Text<'_>) -> TextBuf {
        TextBuf(text.0.to_vec())
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&valid_unicode(&self.decode()))
    }
}

impl fmt::Display for TextBuf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.as_text(), f)
    }
}

/// Absent texts are compared for every record. They point nowhere, and glibc's `memcmp` for AVX-512
/// takes some 300 ns over such a pointer, even for no bytes.
impl PartialEq for Text<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0.len() == other.0.len() && (self.0.is_empty() || self.0 == other.0)
    }
}

impl PartialEq<str> for Text<'_> {
    fn eq(&self, name: &str) -> bool {
        *self.decode() == *name.as_bytes()
    }
}

impl PartialEq<str> for TextBuf {
    fn eq(&self, name: &str) -> bool {
        self.as_text() == *name
    }
}

/// The other ways to write the comparison of `$text` with a string.
macro_rules! compare_with_strings {
    ($text:ty) => {
        impl PartialEq<&str> for $text {
            fn eq(&self, name: &&str) -> bool {
                *self == **name
            }
        }

        impl PartialEq<$text> for str {
            fn eq(&self, text: &$text) -> bool {
                *text == *self
            }
        }

        impl PartialEq<$text> for &str {
            fn eq(&self, text: &$text) -> bool {
                *text == **self
            }
        }
    };
}

compare_with_strings!(Text<'_>);
compare_with_strings!(TextBuf);

impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        bstr::BStr::new(self.0).fmt(f)
    }
}

impl fmt::Debug for TextBuf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_text().fmt(f)
    }
}

/// Appends `raw` to `out`, encoded.
pub(super) fn encode(raw: &[u8], out: &mut Vec<u8>) {
    if raw == b"-" {
        return escape(b'-', out);
    }
    let mut rest = raw;
    loop {
        let (plain, special) = rest.split_at(plain_len(rest));
        out.extend_from_slice(plain);
        let Some(&first) = special.first() else { return };
        rest = match bstr::decode_utf8(special) {
            (Some(_), len @ 2..) => {
                out.extend_from_slice(&special[..len]);
                &special[len..]
            }
            _ => {
                escape(first, out);
                &special[1..]
            }
        };
    }
}

fn escape(byte: u8, out: &mut Vec<u8>) {
    const DIGITS: &[u8; 16] = b"0123456789ABCDEF";
    out.extend([b'%', DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]]);
}

/// How many bytes at the start are printable ASCII that needs no encoding.
///
/// A newline is not plain, so one scan can find the end of a line and prove that the line may be
/// copied as it is.
#[inline(always)]
pub fn plain_len(bytes: &[u8]) -> usize {
    let (pairs, tail) = bytes.as_chunks::<32>();
    for (index, pair) in pairs.iter().enumerate() {
        let halves = pair.as_chunks().0;
        let special = special_bytes(&halves[0]) | special_bytes(&halves[1]) << 16;
        if special != 0 {
            return index * 32 + special.trailing_zeros() as usize;
        }
    }
    let start = pairs.len() * 32;
    let Some(last) = bytes.last_chunk() else {
        return bytes.iter().position(|&byte| !is_plain(byte)).unwrap_or(bytes.len());
    };
    // The last 16 bytes may overlap those before, which are plain.
    match (tail.first_chunk().map_or(0, special_bytes), special_bytes(last)) {
        (0, 0) => bytes.len(),
        (0, special) => bytes.len() - 16 + special.trailing_zeros() as usize,
        (special, _) => start + special.trailing_zeros() as usize,
    }
}

#[inline(always)]
fn is_plain(byte: u8) -> bool {
    matches!(byte, b' '..=b'~') && !matches!(byte, b'%' | b';' | b'"')
}

/// One bit for each byte that is not plain.
#[inline(always)]
fn special_bytes(chunk: &[u8; 16]) -> u32 {
    let lanes = i8x16::from_array(chunk.map(u8::cast_signed));
    let is = |byte: u8| lanes.simd_eq(i8x16::splat(byte.cast_signed()));
    // One more than 0x7f, or than any byte above it, is negative or zero as a signed number.
    let unprintable = (lanes + i8x16::splat(1)).simd_lt(i8x16::splat(0x21));
    (unprintable | is(b'%') | is(b';') | is(b'"')).to_bitmask()
}

#[cfg(test)]
mod tests {
    use super::{is_plain, plain_len};

    #[test]
    fn every_byte_is_judged_alike_in_every_place() {
        for len in 1..80 {
            for (place, byte) in (0..len).flat_map(|place| (0..=255).map(move |it| (place, it))) {
                let mut text = [b'a'; 80];
                text[place] = byte;
                assert_eq!(plain_len(&text[..len]), if is_plain(byte) { len } else { place });
            }
        }
    }
}
