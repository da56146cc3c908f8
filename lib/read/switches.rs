//! The records of context switches and losses, which both of perf's readers write alike.

use crate::record::loss::{Cause, Loss};
use crate::record::{Sample, payload};

/// A thread leaves a CPU, or comes onto one.
#[derive(Clone, Copy)]
pub struct Switch {
    pub direction: Direction,
    /// The thread that comes next or came before, if the whole CPU was recorded.
    pub other: Option<OtherThread>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    In,
    Out,
    /// Out, though it could have run on.
    Preempted,
}

#[derive(Clone, Copy)]
pub struct OtherThread {
    pub pid: i32,
    pub tid: i32,
}

impl Switch {
    /// Makes `sample`, which has its time and its thread, the record of this switch.
    pub fn describe(&self, sample: &mut Sample) {
        let (event, side) = match self.direction {
            Direction::In => ("switch-in", "prev"),
            Direction::Out | Direction::Preempted => ("switch-out", "next"),
        };
        sample.event.set(event);
        (sample.value, sample.count) = (1, Some(1));
        sample.stack.clear();
        sample.tags.clear();
        let preempt = if self.direction == Direction::Preempted { "preempt=1" } else { "" };
        match self.other {
            Some(OtherThread { pid, tid }) => {
                let fields = format!("{preempt} {side}_pid={pid} {side}_tid={tid}");
                sample.tags.push(payload::TAG, fields.trim_start());
            }
            None if preempt.is_empty() => {}
            None => sample.tags.push(payload::TAG, preempt),
        }
    }
}

/// Makes `sample` the record of `loss`. Under `--switches` an overflow is a sample in its own
/// right, whose value is the number lost.
pub fn describe_loss(loss: Loss, has_switches: bool, sample: &mut Sample) {
    loss.describe(sample);
    if let (true, Cause::Overflow, Some(missed)) = (has_switches, loss.cause, loss.missed) {
        (sample.value, sample.count) = (i64::try_from(missed).unwrap_or(i64::MAX), Some(1));
    }
}

/// Whether `sample` is one of these records.
pub fn is_added(sample: &Sample) -> bool {
    matches!(sample.event.as_text().as_encoded(), b"switch-in" | b"switch-out" | b"lost")
}
