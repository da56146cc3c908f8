//! What a profile's name and unit say about its samples.
//!
//! ```text
//! Thread 812 "MainThread"                   py-spy
//! Process 811 Thread 0x7F3A "worker"        py-spy --subprocesses
//! rbspy profile - pid 811                   rbspy
//! Wall time profile for 811:0:812           austin2speedscope
//! nginx 811/812: cycles, negative values    pscat-export
//! ```
//!
//! Any other name is taken whole as that of a thread.

use bstr::ByteSlice;

use super::profiles::ListedProfile;
use crate::read::json::dotnet;
use crate::record::event::MAIN_TAG;
use crate::record::{Sample, TextBuf, Unit, number};

/// The event whose weights are numbers of samples.
const SAMPLES: &[u8] = b"samples";

#[derive(Default)]
pub(super) struct ProfileHeading<'a> {
    pub event: &'a [u8],
    pub has_main_tag: bool,
    unit: Unit,
    thread: &'a [u8],
    pid: Option<i64>,
    tid: Option<i64>,
    /// Whether the weights have lost a minus sign.
    pub is_negated: bool,
    /// Whether its writer is known not to merge samples.
    lists_every_sample: bool,
}

impl<'a> ProfileHeading<'a> {
    pub fn new(profile: &'a ListedProfile, exporter: &[u8]) -> ProfileHeading<'a> {
        let (event, unit): (&[u8], _) = match &profile.unit[..] {
            _ if profile.is_of_time() => (b"time", Unit::Nanoseconds),
            b"bytes" => (b"bytes", Unit::Bytes),
            b"none" => (SAMPLES, Unit::Count),
            word => (word, Unit::Count),
        };
        let mut heading = ProfileHeading { event, unit, thread: &profile.name, ..Self::default() };
        match exporter.split_str("@").next() {
            Some(b"py-spy") => {
                heading.lists_every_sample = true;
                heading.split_py_spy_name();
            }
            Some(b"rbspy") => {
                heading.lists_every_sample = true;
                heading.pid =
                    profile.name.strip_prefix(b"rbspy profile - pid ").and_then(number::parse);
            }
            Some(b"pscat-export") => heading.split_own_name(),
            _ => heading.split_austin_name(),
        }
        heading
    }

    fn split_py_spy_name(&mut self) {
        let Some((ids, name)) = self.thread.split_once_str(" \"") else { return };
        let (pid, tid) = match ids.split_str(" ").collect::<Vec<_>>()[..] {
            [b"Thread", tid] => (None, tid),
            [b"Process", pid, b"Thread", tid] => (number::parse(pid), tid),
            _ => return,
        };
        let hex = |digits: &[u8]| i64::try_from(number::parse_hex(digits)?).ok();
        (self.pid, self.tid) =
            (pid, tid.strip_prefix(b"0x").map_or_else(|| number::parse(tid), hex));
        self.thread = name.strip_suffix(b"\"").unwrap_or(name);
    }

    /// Austin has a profile for each quantity of a thread, and they must not be added up.
    fn split_austin_name(&mut self) {
        let Some((quantity, thread)) = self.thread.split_once_str(" profile for ") else { return };
        self.event = match quantity {
            b"CPU time" => b"cpu",
            b"Wall time" => b"wall",
            b"Memory allocation" => b"alloc",
            b"Memory deallocation" => b"dealloc",
            _ => return,
        };
        let mut ids = thread.split_str(":").map(number::parse);
        (self.thread, self.pid, self.tid) = (thread, ids.next().flatten(), ids.last().flatten());
    }

    /// Two events may have one unit, and must not be added up.
    fn split_own_name(&mut self) {
        let Some((thread, mut measure)) = self.thread.rsplit_once_str(": ") else { return };
        if let Some(rest) = measure.strip_suffix(b", negative values") {
            (measure, self.is_negated) = (rest, true);
        }
        (self.thread, self.event) = (thread, measure);
        if let Some((event, word)) =
            measure.strip_suffix(b")").and_then(|it| it.split_once_str(" ("))
        {
            (self.event, self.unit) = (event, Unit::named(TextBuf::new(word).as_text()));
        }
        // A lone number could be the pid, the tid or a part of the name, so it stays there.
        if let Some((name, ids)) = thread.rsplit_once_str(" ")
            && let Some((pid, tid)) = ids.split_once_str("/")
            && let (Some(pid), Some(tid)) = (number::parse(pid), number::parse(tid))
        {
            (self.thread, self.pid, self.tid) = (name, Some(pid), Some(tid));
        }
        if self.thread == b"[no comm]" {
            self.thread = b"";
        }
    }

    /// Sets what is the same for all samples of the profile, and dotnet-trace's `state`.
    pub fn describe(&self, sample: &mut Sample, state: Option<&str>) {
        (sample.pid, sample.tid) = (self.pid, self.tid);
        sample.event.set(self.event);
        sample.comm.set(self.thread);
        sample.tags.clear();
        if self.unit != Unit::of_event(self.event) {
            self.unit.push_tag(&mut sample.tags);
        }
        if self.has_main_tag {
            sample.tags.push(MAIN_TAG, "1");
        }
        if let Some(state) = state {
            sample.tags.push(dotnet::STATE_TAG, state);
        }
    }

    /// How many samples an entry of this value stands for. Most writers merge equal neighbours.
    pub fn count(&self, value: i64) -> Option<u64> {
        if self.event == SAMPLES {
            return value.try_into().ok();
        }
        self.lists_every_sample.then_some(1)
    }
}
