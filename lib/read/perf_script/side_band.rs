//! The lines of `--show-switch-events` and `--show-lost-events`.
//!
//! ```text
//! app  8937 [001]  485.474447: PERF_RECORD_SWITCH OUT preempt
//! app  8937 [001]  485.475311: PERF_RECORD_SWITCH_CPU_WIDE IN           prev pid/tid:    15/15
//! app  8937 [001]  485.478121: PERF_RECORD_LOST lost 36
//! ```

use bstr::ByteSlice;

use crate::read::switches::{self, Direction, OtherThread, Switch};
use crate::record::{Loss, Sample, number};

#[derive(Clone, Copy)]
pub(super) enum SideBand {
    Switch(Switch),
    /// A buffer was full.
    Lost(u64),
    /// The hardware dropped samples. Without a time, this is the total of all that a counter lost.
    LostSamples(u64),
}

impl SideBand {
    /// Whether `text`, which starts with `PERF_RECORD_`, is meant to be a loss.
    pub fn is_loss(text: &[u8]) -> bool {
        text.starts_with(b"PERF_RECORD_LOST")
    }

    pub fn is_switch(text: &[u8]) -> bool {
        text.starts_with(b"PERF_RECORD_SWITCH")
    }

    pub fn parse(text: &[u8]) -> Option<SideBand> {
        let mut words = text.split(u8::is_ascii_whitespace).filter(|it| !it.is_empty()).peekable();
        let name = words.next()?;
        if SideBand::is_loss(name) {
            let count = number::parse(words.next_back()?.rsplit_str(":").next()?)?;
            let is_of_samples = name.starts_with(b"PERF_RECORD_LOST_SAMPLES");
            return Some(if is_of_samples {
                SideBand::LostSamples(count)
            } else {
                SideBand::Lost(count)
            });
        }
        let direction = match words.next()? {
            b"IN" => Direction::In,
            b"OUT" if words.next_if(|word| *word == b"preempt").is_some() => Direction::Preempted,
            b"OUT" => Direction::Out,
            _ => return None,
        };
        let other = match name {
            b"PERF_RECORD_SWITCH_CPU_WIDE" => {
                let (pid, tid) = text.split_once_str("pid/tid:")?.1.split_once_str("/")?;
                // Some versions print -1, the id of a thread that has exited, as unsigned.
                let id =
                    |digits: &[u8]| number::parse::<i64>(digits.trim_ascii()).map(|id| id as i32);
                Some(OtherThread { pid: id(pid)?, tid: id(tid)? })
            }
            _ if words.next().is_some() => return None,
            _ => None,
        };
        Some(SideBand::Switch(Switch { direction, other }))
    }

    pub fn describe(&self, has_switches: bool, sample: &mut Sample) {
        match self {
            SideBand::Switch(switch) => switch.describe(sample),
            SideBand::Lost(count) | SideBand::LostSamples(count) => {
                switches::describe_loss(Loss::overflow(Some(*count)), has_switches, sample);
            }
        }
    }
}
