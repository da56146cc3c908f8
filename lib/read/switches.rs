//! The records that `--switches` adds, which both of perf's readers write alike.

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
        start(sample, event, 1);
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

/// Makes `sample`, which has its time and its CPU, say that `count` records were lost before it.
pub fn describe_loss(count: u64, sample: &mut Sample) {
    start(sample, "lost", i64::try_from(count).unwrap_or(i64::MAX));
}

/// Whether `sample` is one of these records.
pub fn is_added(sample: &Sample) -> bool {
    matches!(sample.event.as_text().as_encoded(), b"switch-in" | b"switch-out" | b"lost")
}

fn start(sample: &mut Sample, event: &str, value: i64) {
    sample.event.set(event);
    sample.value = value;
    sample.stack.clear();
    sample.tags.clear();
}
