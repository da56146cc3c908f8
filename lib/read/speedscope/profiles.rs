//! Reads the profiles of a file into one run of stacks and weights.

use super::events::{self, frame_index};
use crate::io::{Error, Result};
use crate::read::json::{BILLION, FirstDamage, Json, Spans, Spool, StackId, StackTree, Stretch};
use crate::read::room::Room;

/// Stands in a spool for a stack or weight that cannot be read, so that the others stay paired.
pub(super) const UNREADABLE: i128 = i128::MIN;

pub(super) struct ProfileList {
    pub profiles: Vec<ListedProfile>,
    pub tree: StackTree,
    /// The id of each sample's stack, profile after profile.
    pub stacks: Spool,
    /// In billionths of the profile's unit.
    pub weights: Spool,
    /// The last sample, root first. The next one usually starts like it.
    previous: Vec<Called>,
    room: Room,
}

struct Called {
    frame: u32,
    /// The stack that ends in this frame.
    stack: StackId,
}

#[derive(Default)]
pub(super) struct ListedProfile {
    pub offset: u64,
    pub name: Vec<u8>,
    /// Empty if it has none, so that nothing can be made of its weights.
    pub unit: Vec<u8>,
    /// How many of the stacks and weights are its own.
    pub stacks: u64,
    pub weights: u64,
    /// The sum of the weights that it lists.
    pub total: i128,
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
    pub fn new(room: &Room) -> ProfileList {
        let (profiles, stacks, weights, previous) = Default::default();
        let (tree, room) = (StackTree::new(room), room.clone());
        ProfileList { profiles, tree, stacks, weights, previous, room }
    }

    /// Reads a profile, and lists what can be used of it even after an error.
    pub fn read_one(&mut self, json: &mut Json, damage: &mut FirstDamage) -> Result<()> {
        let (offset, stacks, weights) = (json.offset(), self.stacks.len(), self.weights.len());
        let mut profile = ListedProfile { offset, ..ListedProfile::default() };
        let (mut spans, mut has_list) = (Spans::new(&self.room), false);
        let parsed = json.each_field(|json, key| {
            has_list |= matches!(key, b"samples" | b"events");
            let read_field = |json: &mut Json, damage: &mut FirstDamage| match key {
                b"name" => json.label(&mut profile.name),
                b"unit" => json.string().map(|unit| profile.unit = unit.to_vec()),
                b"samples" => json.each_item(|json| self.read_sample(json, damage)),
                b"weights" => json.each_item(|json| self.read_weight(json, &mut profile, damage)),
                b"events" => json.each_item(|json| events::read_one(json, &mut spans)),
                _ => json.skip(),
            };
            damage.read_or_skip(json, read_field).map(drop)
        });
        let is_whole = parsed.is_ok();
        let mut fault = |what: &str| {
            if is_whole {
                damage.add(|| Error::damaged(offset, format_args!("a profile has {what}")));
            }
        };
        let is_sampled = (self.stacks.len(), self.weights.len()) != (stacks, weights);
        let mut played = Ok(());
        if !has_list {
            fault("no samples or events");
        } else if profile.unit.is_empty() {
            fault("no unit");
        } else if is_sampled && !spans.is_empty() {
            fault("both samples and events");
        } else if is_whole {
            played = self.play(spans, &mut profile, damage);
        } else {
            // The spans that the cut has left open are not to blame.
            played = self.play(spans, &mut profile, &mut FirstDamage::new(&self.room));
        }
        profile.stacks = self.stacks.len() - stacks;
        profile.weights = self.weights.len() - weights;
        self.room.add::<ListedProfile>(profile.name.len() + profile.unit.len())?;
        self.profiles.push(profile);
        parsed.and(played)
    }

    fn read_sample(&mut self, json: &mut Json, damage: &mut FirstDamage) -> Result<()> {
        let offset = json.offset();
        let stack = damage.read_or_skip(json, |json, _| self.read_stack(json))?;
        self.stacks.push(offset, stack.map_or(UNREADABLE, |stack| stack.0.into()))
    }

    fn read_weight(
        &mut self,
        json: &mut Json,
        profile: &mut ListedProfile,
        damage: &mut FirstDamage,
    ) -> Result<()> {
        let (offset, weight) = (json.offset(), damage.read_or_skip(json, |it, _| it.billionths())?);
        profile.total = profile.total.saturating_add(weight.unwrap_or(0));
        self.weights.push(offset, weight.unwrap_or(UNREADABLE))
    }

    fn read_stack(&mut self, json: &mut Json) -> Result<StackId> {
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
        Ok(stack)
    }

    /// Lists a stack and a duration for each stretch of an evented profile, and for each gap.
    fn play(
        &mut self,
        mut spans: Spans,
        profile: &mut ListedProfile,
        damage: &mut FirstDamage,
    ) -> Result<()> {
        events::pair(&mut spans, damage)?;
        let mut now = None;
        let mut list = |offset, stack: StackId, duration| {
            self.stacks.push(offset, stack.0.into())?;
            self.weights.push(offset, duration)
        };
        let played = spans.play(&mut self.tree, StackId::EMPTY, None, |_, stretch| {
            let Stretch { span, stack } = stretch;
            match now.replace(span.end) {
                None => profile.first_event = Some(span.start),
                Some(now) if now < span.start => {
                    list(span.offset, StackId::EMPTY, span.start - now)?
                }
                Some(_) => {}
            }
            list(span.offset, stack, span.end - span.start)
        });
        played.map(drop)
    }
}
