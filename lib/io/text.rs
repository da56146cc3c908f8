//! Tells text from binary data by its first bytes.

/// How many bytes decide.
pub(super) const JUDGED: usize = 16;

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
