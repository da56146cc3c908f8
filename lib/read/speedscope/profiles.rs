//! Reads the profiles of a file into one run of stacks and weights.

use super::events::{FrameEvents, frame_index};
use crate::io::{Error, Result, plural};
use crate::read::json::{BILLION, Json, Spool, StackId, StackTree};

#[derive(Default)]
pub(super) struct ProfileList {
    pub profiles: Vec<ListedProfile>,
    pub tree: StackTree,
    /// The id of each sample's stack, profile after profile.
    pub stacks: Spool,
    /// In billionths of the profile's unit.
    pub weights: Spool,
    /// The last sample, root first. The next one usually starts like it.
    previous: Vec<Called>,
}

struct Called {
    frame: u32,
    /// The stack that ends in this frame.
    stack: StackId,
}

#[derive(Default)]
pub(super) struct ListedProfile {
    pub name: Vec<u8>,
    pub unit: Vec<u8>,
    /// How many of the stacks and weights are its own.
    pub len: u64,
    /// If it is evented, when its first stack begins. Each of the others follows without a gap.
    pub first_event: Option<i128>,
}

impl ListedProfile {
    /// What its billionths are divided by to give a record's value.
    pub fn divisor(&self) -> i128 {
        match &self.unit[..] {
            b"seconds" => 1,
            b"milliseconds" => 1000,
            b"microseconds" => 1_000_000,
            _ => BILLION,
        }
    }

    pub fn is_of_time(&self) -> bool {
        self.divisor() != BILLION || self.unit == b"nanoseconds"
    }
}

impl ProfileList {
    /// Reads a profile. After an error, what can be used of it is listed, and no other may follow.
    pub fn read_one(&mut self, json: &mut Json) -> Result<()> {
        let (offset, before) = (json.offset(), self.stacks.len());
        let (mut profile, mut events) = (ListedProfile::default(), FrameEvents::new());
        let mut has_list = false;
        let parsed = json.each_field(|json, key| {
            has_list |= matches!(key, b"samples" | b"events");
            match key {
                b"name" => json.label(&mut profile.name),
                b"unit" => json.string().map(|unit| profile.unit = unit.to_vec()),
                b"samples" => json.each_item(|json| self.read_stack(json)),
                b"weights" => {
                    json.each_item(|json| self.weights.push(json.offset(), json.billionths()?))
                }
                b"events" => json.each_item(|json| events.read_one(json)),
                _ => json.skip(),
            }
        });
        if profile.unit.is_empty() || !has_list {
            parsed?;
            let lacking = if has_list { "unit" } else { "samples or events" };
            return Err(Error::damaged(offset, format_args!("a profile has no {lacking}")));
        }
        let mut played = Ok(());
        if self.stacks.len() == before && self.weights.len() == before {
            profile.first_event = events.earliest();
            played = events.play(&mut self.tree, |offset, stack, duration| {
                self.stacks.push(offset, stack.0.into())?;
                self.weights.push(offset, duration)
            });
        } else if events.earliest().is_some() {
            played = Err(Error::damaged(offset, "a profile has both samples and events"));
        }
        let (samples, weights) = (self.stacks.len() - before, self.weights.len() - before);
        self.profiles.push(ListedProfile { len: samples.min(weights), ..profile });
        parsed.and(played)?;
        if samples == weights {
            return Ok(());
        }
        let (samples, weights) = (plural(samples, "sample"), plural(weights, "weight"));
        Err(Error::damaged(offset, format_args!("a profile has {samples} and {weights}")))
    }

    fn read_stack(&mut self, json: &mut Json) -> Result<()> {
        let (offset, mut stack, mut depth) = (json.offset(), StackId::EMPTY, 0);
        json.each_item(|json| {
            let frame = frame_index(json)?;
            if self.previous.get(depth).is_none_or(|called| called.frame != frame) {
                self.previous.truncate(depth);
                self.previous.push(Called { frame, stack: self.tree.call(stack, frame, offset)? });
            }
            (stack, depth) = (self.previous[depth].stack, depth + 1);
            Ok(())
        })?;
        self.stacks.push(offset, stack.0.into())
    }
}
