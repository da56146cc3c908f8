//! What bcc's `profile` and `offcputime` print without `-f`. The kernel's frames come first, and
//! only with `-d` is there a line between them and the user's.
//!
//! ```text
//! Tracing off-CPU time (us) of PID 812 by user + kernel stack for 5 secs.
//!
//!     schedule
//!     entry_SYSCALL_64_after_hwframe
//!     --
//!     epoll_wait
//!     -                nginx (812)
//!         4012
//! ```

use bstr::ByteSlice;

use super::entry::{MapEntry, SAMPLES, Side};
use super::frame::Printed;
use super::{Dialect, Outlet, is_greeting, is_integer, too_large};
use crate::io::Result;
use crate::record::number;

/// perf's name for the same quantity, which says that it is in nanoseconds.
const OFF_CPU: &[u8] = b"offcpu-time";

#[derive(Default)]
pub struct BccReader {
    entry: MapEntry,
    is_off_cpu: bool,
    /// Whose frames all are, if the heading says that there is only one kind.
    only: Option<Side>,
    /// Whether the current entry has had its `--`, and its thread.
    is_parted: bool,
    has_thread: bool,
}

impl Dialect for BccReader {
    const ADVICE: &str = "of bcc's tools, profile and offcputime are read";

    fn line(&mut self, line: &[u8], out: &mut Outlet<'_, '_>) -> Result<()> {
        let text = line.trim_ascii();
        if text.is_empty() {
            if self.entry.is_started() {
                out.skip("skipping an entry without a value, which comes before");
            }
            self.clear();
        } else if is_greeting(line) {
            self.read_heading(text);
        } else if !line.starts_with(b" ") {
            out.skip_line();
        } else if self.has_thread && is_integer(text) {
            self.end(number::parse(text).ok_or_else(too_large)?, out)?;
        } else if let Some((name, id)) = thread(text) {
            self.has_thread = true;
            self.entry.comm.set(name);
            // offcputime prints the thread's id, and profile that of its process.
            *if self.is_off_cpu { &mut self.entry.tid } else { &mut self.entry.pid } = Some(id);
        } else if text == b"--" {
            self.is_parted = true;
            self.entry.stacks.iter_mut().for_each(|stack| stack.side = Some(Side::Kernel));
            self.entry.end_stack();
        } else {
            // Some releases print Python's notation for bytes.
            let quoted = text.strip_prefix(b"b'").and_then(|text| text.strip_suffix(b"'"));
            self.entry.push_frame(&Printed::of_bpf(quoted.unwrap_or(text)));
        }
        Ok(())
    }

    fn entry(&self) -> &MapEntry {
        &self.entry
    }
}

impl BccReader {
    fn read_heading(&mut self, text: &[u8]) {
        let Some((what, stacks)) = text.rsplit_once_str(" by ") else { return };
        self.is_off_cpu = what.contains_str("off-CPU time (us)");
        self.only = match stacks {
            _ if stacks.starts_with(b"kernel stack") => Some(Side::Kernel),
            _ if stacks.starts_with(b"user stack") => Some(Side::User),
            _ => None,
        };
    }

    fn end(&mut self, value: i64, out: &mut Outlet<'_, '_>) -> Result<()> {
        let (event, factor) = if self.is_off_cpu { (OFF_CPU, 1000) } else { (SAMPLES, 1) };
        self.entry.event.set(event);
        self.entry.weigh(value.checked_mul(factor).ok_or_else(too_large)?);
        if self.only.is_some() {
            self.entry.stacks.iter_mut().for_each(|stack| stack.side = self.only);
        } else if !self.is_parted {
            self.entry.split_off_kernel();
        }
        let result = out.write(&self.entry);
        self.clear();
        result
    }

    fn clear(&mut self) {
        self.entry.clear();
        (self.is_parted, self.has_thread) = (false, false);
    }
}

/// The name and id in `-                nginx (812)`.
fn thread(text: &[u8]) -> Option<(&[u8], i64)> {
    let (name, id) = text.strip_prefix(b"- ")?.strip_suffix(b")")?.rsplit_once_str(" (")?;
    Some((name.trim_ascii(), number::parse(id)?))
}
