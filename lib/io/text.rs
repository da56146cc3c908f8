//! Tells text from binary data by its first bytes.

use std::borrow::Cow;

use super::utf16;

/// How many bytes decide.
pub(super) const JUDGED: usize = 16;

/// The start of an input as UTF-8 without a byte-order mark, if it is UTF-16 or has one.
pub fn decode_start(bytes: &[u8]) -> Cow<'_, [u8]> {
    let Some(unit) = utf16::byte_order(bytes) else {
        return bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).into();
    };
    let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    String::from_utf16_lossy(&units).trim_start_matches('\u{feff}').as_bytes().to_vec().into()
}

/// Judges by the first 16 bytes, or by the first line if that is shorter, so that a live stream
/// is not kept waiting. A protobuf may start with a newline, which thus ends no line.
pub fn is_binary(start: &[u8]) -> bool {
    let start = &start[..start.len().min(JUDGED)];
    let is_control = |byte: &u8| matches!(byte, 0..=8 | 0x0e..=0x1a);
    match start {
        [] => false,
        [0x7f, b'E', b'L', b'F', ..] | [0x89, b'P', b'N', b'G', ..] => true,
        // Protobuf uses control bytes for its low field numbers. Elsewhere a name may hold one.
        [first, ..] if *first == b'\n' || is_control(first) => start.iter().any(is_control),
        _ => start.iter().take_while(|byte| **byte != b'\n').any(|byte| *byte == 0),
    }
}
