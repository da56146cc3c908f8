//! The leaves with which dotnet-trace ends every stack, in speedscope's format and in Chrome's.
//!
//! They are no functions: they say whether the thread was in managed code, or else in native code
//! or waiting. As frames they would take all self time, so they become the tag `state`.

use super::{StackId, StackTree};
use crate::record::FrameBuf;

pub const STATE_TAG: &str = "state";

/// The stack `id` without such a leaf, and the value of the tag if it had one.
#[inline]
pub fn split_state(
    tree: &StackTree,
    frames: &[FrameBuf],
    id: StackId,
) -> (StackId, Option<&'static str>) {
    let Some((callers, leaf)) = tree.split_last(id) else { return (id, None) };
    match frames.get(leaf as usize).map(|leaf| leaf.symbol.as_text().as_encoded()) {
        Some(b"CPU_TIME") => (callers, Some("managed")),
        Some(b"UNMANAGED_CODE_TIME") => (callers, Some("unmanaged")),
        _ => (id, None),
    }
}
