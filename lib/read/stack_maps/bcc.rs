//! What the stack tools of bcc and libbpf-tools print without `-f`. The kernel's frames come first,
//! and only with `-d` is there a line between them and the user's.
//!
//! ```text
//! profile, offcputime       offwaketime            wakeuptime          stackcount
//!
//!     schedule                  waker:   cat 811       target:  web      vfs_read
//!     --                        pipe_write             pipe_write        read
//!     epoll_wait                --       --            ksys_write          web [812]
//!     -      web (812)          schedule               waker:   cat        12
//!         4012                  target:  web 812           4012
//!                                   4012
//! ```

use bstr::ByteSlice;

use super::entry::{MapEntry, SAMPLES, Side};
use super::frame::Printed;
use super::{Dialect, Outlet, is_greeting, is_integer, too_large};
use crate::io::Result;
use crate::record::number;

#[derive(Default)]
pub struct BccReader {
    entry: MapEntry,
    quantity: Quantity,
    /// Whose frames all are, if the heading says that there is only one kind.
    only: Option<Side>,
    /// Whether the current entry has had its `--`.
    is_parted: bool,
    part: Part,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Quantity {
    #[default]
    Samples,
    /// Microseconds, by the stack that waited.
    OffCpu,
    /// Microseconds, by the stack that ended the wait.
    Wakeups,
    Calls,
}

/// Which part of an entry comes next.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Part {
    #[default]
    Frames,
    /// These did not call the target's frames, so they are left out.
    WakersFrames,
    Value,
}

impl Dialect for BccReader {
    const ADVICE: &str =
        "of bcc's tools, profile, offcputime, offwaketime, wakeuptime and stackcount are read";

    fn line(&mut self, line: &[u8], out: &mut Outlet<'_, '_>) -> Result<()> {
        let text = line.trim_ascii();
        let is_value_due = self.part == Part::Value
            || self.quantity == Quantity::Calls && line.starts_with(b"    ");
        if text.is_empty() {
            if self.entry.is_started() {
                out.skip("skipping an entry without a value, which comes before");
            }
            self.clear();
        } else if is_greeting(line) {
            self.read_heading(text);
        } else if !line[0].is_ascii_whitespace() {
            if text != b"Detaching..." && !is_time_of_day(text) {
                out.skip_line();
            }
        } else if is_value_due && is_integer(text) {
            self.end(number::parse(text).ok_or_else(too_large)?, out)?;
        } else if let Some(waker) = text.strip_prefix(b"waker: ") {
            self.read_waker(waker.trim_ascii());
        } else if let Some(target) = text.strip_prefix(b"target: ") {
            self.read_target(target.trim_ascii());
        } else if self.part == Part::WakersFrames {
            if text.starts_with(b"-- ") {
                self.part = Part::Frames;
            }
        } else if let Some((name, id)) = thread(text).or_else(|| process(text, is_value_due)) {
            self.part = Part::Value;
            self.entry.comm.set(without_quotes(name));
            // offcputime prints the thread's id, and the others that of its process.
            match self.quantity {
                Quantity::OffCpu => self.entry.tid = Some(id),
                _ => self.entry.pid = Some(id),
            }
        } else if text == b"--" || text == b"-" {
            self.is_parted = true;
            self.entry.stacks.iter_mut().for_each(|stack| stack.side = Some(Side::Kernel));
            self.entry.end_stack();
        } else {
            // Only stackcount indents its frames so little.
            if line.strip_prefix(b"  ") == Some(text) {
                self.quantity = Quantity::Calls;
            }
            self.entry.push_frame(&Printed::of_bpf(without_quotes(text)));
        }
        Ok(())
    }

    fn entry(&self) -> &MapEntry {
        &self.entry
    }
}

impl BccReader {
    fn read_heading(&mut self, text: &[u8]) {
        let text = text.strip_prefix(b"^C").unwrap_or(text);
        self.quantity = match text {
            _ if text.starts_with(b"Sampling ") => Quantity::Samples,
            _ if text.contains_str(" functions for ") => Quantity::Calls,
            _ if text.contains_str(" time (us)") => Quantity::OffCpu,
            _ => return,
        };
        self.only = match text.rsplit_once_str(" by ").unwrap_or_default().1 {
            stacks if stacks.starts_with(b"user + kernel") => None,
            stacks if stacks.starts_with(b"kernel") => Some(Side::Kernel),
            stacks if stacks.starts_with(b"user") => Some(Side::User),
            _ => None,
        };
    }

    /// The waker starts an entry of offwaketime, and ends one of wakeuptime.
    fn read_waker(&mut self, waker: &[u8]) {
        if self.quantity == Quantity::Wakeups && self.entry.is_started() {
            self.entry.comm.set(waker);
            self.part = Part::Value;
            return;
        }
        let (name, tid) = waker.rsplit_once_str(" ").unwrap_or((waker, b""));
        self.entry.push_tag("waker", name);
        self.entry.push_tag("waker_tid", tid);
        (self.quantity, self.part) = (Quantity::OffCpu, Part::WakersFrames);
    }

    /// The target ends an entry of offwaketime, and starts one of wakeuptime.
    fn read_target(&mut self, target: &[u8]) {
        if !self.entry.is_started() {
            self.entry.push_tag("target", target);
            self.quantity = Quantity::Wakeups;
            return;
        }
        let (name, tid) = target.rsplit_once_str(" ").unwrap_or((target, b""));
        self.entry.comm.set(name);
        self.entry.tid = number::parse(tid);
        self.part = Part::Value;
    }

    fn end(&mut self, value: i64, out: &mut Outlet<'_, '_>) -> Result<()> {
        let (event, factor): (&[u8], i64) = match self.quantity {
            Quantity::Samples => (SAMPLES, 1),
            // perf's name for the same quantity, which says that it is in nanoseconds.
            Quantity::OffCpu => (b"offcpu-time", 1000),
            Quantity::Wakeups => (b"wakeup_ns", 1000),
            Quantity::Calls => (b"calls", 1),
        };
        self.entry.event.set(event);
        self.entry.weigh(value.checked_mul(factor).ok_or_else(too_large)?);
        if self.quantity == Quantity::Calls {
            self.entry.count = value.try_into().ok();
        }
        if self.only.is_some() {
            self.entry.stacks.iter_mut().for_each(|stack| stack.side = self.only);
        } else if !self.is_parted {
            self.entry.split_off_kernel();
        }
        if self.quantity == Quantity::Samples {
            self.entry.drop_repeated_kernel_leaf();
        }
        let result = out.write(&self.entry);
        self.clear();
        result
    }

    fn clear(&mut self) {
        self.entry.clear();
        (self.is_parted, self.part) = (false, Part::Frames);
    }
}

/// The name and id in `-                nginx (812)`.
fn thread(text: &[u8]) -> Option<(&[u8], i64)> {
    let (name, id) = text.strip_prefix(b"- ")?.strip_suffix(b")")?.rsplit_once_str(" (")?;
    Some((name.trim_ascii(), number::parse(id)?))
}

/// The name and id in stackcount's `nginx [812]`, which is indented like the value.
fn process(text: &[u8], is_value_due: bool) -> Option<(&[u8], i64)> {
    let (name, id) = text.strip_suffix(b"]").filter(|_| is_value_due)?.rsplit_once_str(" [")?;
    Some((name, number::parse(id)?))
}

/// Some releases print Python's notation for bytes.
fn without_quotes(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"b'").and_then(|text| text.strip_suffix(b"'")).unwrap_or(text)
}

/// `stackcount -T` starts each interval with the time.
fn is_time_of_day(text: &[u8]) -> bool {
    text.len() == "12:00:00".len() && text.split_str(":").all(number::is_decimal)
}
