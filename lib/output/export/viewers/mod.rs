//! The files of two timeline viewers. Both list each thread's samples in time order, and refer to
//! tables of stacks and functions.
//!
//! The tables and the threads stay in memory. The samples go through an external sort.

mod call_tree;
mod gecko;
mod speedscope;
mod timeline;

pub use gecko::Gecko;
pub use speedscope::Speedscope;

use crate::io::{Output, Result};

/// Appends a JSON string.
fn push_str(text: &str, out: &mut Vec<u8>) {
    // Neither a string nor a vector can make this fail.
    let _ = serde_json::to_writer(out, text);
}

/// A JSON array that is being written, one item to a line.
struct Items {
    out: Output,
    is_empty: bool,
}

impl Items {
    fn new(out: &Output) -> Items {
        Items { out: out.clone(), is_empty: true }
    }

    /// Starts the next item with what `append` appends.
    #[inline]
    fn push(&mut self, append: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let separator: &[u8] = if std::mem::take(&mut self.is_empty) { b"\n" } else { b",\n" };
        self.out.with(|out| {
            out.extend_from_slice(separator);
            append(out);
        })
    }

    /// Writes `text`, which ends this array and may begin another.
    fn end(&mut self, text: &str) -> Result<()> {
        self.is_empty = true;
        self.out.write(text.as_bytes())
    }
}
