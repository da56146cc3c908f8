//! What the tracers say when they have lost something.
//!
//! ```text
//! Lost 12 events
//! Possibly lost 12 samples
//! dtrace: 12 aggregation drops on CPU 0
//! WARNING: 3 stack traces could not be displayed.
//! WARNING: hash table full. Consider increasing --hash-storage-size.
//! stdin:1:17-27: WARNING: Map full; can't update element.
//! ```

use bstr::ByteSlice;

use crate::record::Loss;
use crate::record::number;

/// The loss that `line` tells of.
pub fn loss(line: &[u8]) -> Option<Loss> {
    let line = line.strip_prefix(b"^C").unwrap_or(line);
    // Frames are indented, and a message in JSON may quote anything.
    if matches!(line.first()?, b' ' | b'\t' | b'{') {
        return None;
    }
    let words: Vec<&[u8]> = line.trim_ascii_end().splitn_str(8, " ").collect();
    let missed = match words[..] {
        [b"Lost", count, b"events"] | [b"Possibly", b"lost", count, b"samples"] => {
            Some(number::parse(count)?)
        }
        [b"dtrace:", count, ..] if line.contains_str(" drop") => Some(number::parse(count)?),
        // One stack may stand for any number of samples.
        [b"WARNING:", _, b"stack", b"traces", ..] => None,
        [b"WARNING:", b"hash", b"table", b"full.", ..] => None,
        _ if line.contains_str("WARNING: Map full") => None,
        _ => return None,
    };
    Some(Loss::overflow(missed))
}
