//! Reads speedscope's format, which its `file-format-schema.json` defines.
//!
//! ```text
//! {"shared":{"frames":[{"name":"main","file":"app.py","line":3},{"name":"parse"}]},
//!  "profiles":[
//!    {"type":"sampled","name":"one","unit":"seconds","samples":[[0,1],[0]],"weights":[0.01,0.02]},
//!    {"type":"evented","name":"two","unit":"milliseconds",
//!     "events":[{"type":"O","frame":0,"at":0},{"type":"C","frame":0,"at":2.5}]}]}
//! ```
//!
//! Both kinds of profile become a run of stacks with a weight for each.

mod events;
mod heading;
mod profiles;

use self::heading::ProfileHeading;
use self::profiles::{ListedProfile, ProfileList, UNREADABLE};
use crate::format::{Format, Sink};
use crate::io::{Error, Input, Result, plural};
use crate::read::json::{
    BILLION, FirstDamage, Json, JsonReader, Spooled, StackCursor, StackId, dotnet, frame_at,
    rounded, time_stamp,
};
use crate::read::room::Room;
use crate::record::{FrameBuf, Sample, event};

pub const SPEEDSCOPE_FILES: JsonReader = JsonReader { format: Format::SPEEDSCOPE, read };

struct SpeedscopeFile {
    exporter: Vec<u8>,
    frames: Vec<FrameBuf>,
    profiles: ProfileList,
    has_profiles: bool,
}

fn read(json: &mut Json, sink: Sink<'_>) -> Result<()> {
    let (room, exporter, frames) = Default::default();
    let (profiles, mut damage) = (ProfileList::new(&room), FirstDamage::new(&room));
    let mut file = SpeedscopeFile { exporter, frames, profiles, has_profiles: false };
    let parsed = file.read(json, &room, &mut damage);
    damage.note(parsed)?;
    if !file.has_profiles {
        damage.add(|| Error::unrecognised("this is not a speedscope file: it has no profiles"));
    }
    file.write(json.input(), &mut damage, sink)?;
    damage.into_result()
}

impl SpeedscopeFile {
    fn read(&mut self, json: &mut Json, room: &Room, damage: &mut FirstDamage) -> Result<()> {
        json.each_field(|json, key| match key {
            b"exporter" => json.label(&mut self.exporter),
            b"shared" => json.each_field(|json, key| match key {
                b"frames" => {
                    json.each_item(|json| read_frame(json, room).map(|it| self.frames.push(it)))
                }
                _ => json.skip(),
            }),
            b"profiles" => {
                self.has_profiles = true;
                json.each_item(|json| {
                    damage.read_or_skip(json, |json, it| self.profiles.read_one(json, it)).map(drop)
                })
            }
            _ => json.skip(),
        })?;
        json.end()
    }

    /// With several processes, rbspy gives each profile the weights of all: the times between any
    /// two samples. Each process is sampled at the same rate, so this returns that period, from
    /// the process with the most samples.
    fn rbspy_period(&self) -> Option<i128> {
        let profiles = &self.profiles.profiles;
        let all_samples: u64 = profiles.iter().map(|profile| profile.stacks).sum();
        let shares_weights = self.exporter.starts_with(b"rbspy")
            && profiles.len() > 1
            && profiles.iter().all(|profile| profile.weights == all_samples);
        let longest = profiles.iter().max_by_key(|profile| profile.stacks)?;
        longest.total.checked_div(longest.stacks.into()).filter(|_| shares_weights)
    }

    /// The first profile has the main event. This is that, if it takes a tag to be chosen.
    fn tagged_main(&self) -> Option<Vec<u8>> {
        let profiles = self.profiles.profiles.iter().filter(|profile| !profile.unit.is_empty());
        let mut events = profiles.map(|it| ProfileHeading::new(it, &self.exporter).event);
        let main = events.next()?;
        event::needs_main_tag(main, events).then(|| main.to_vec())
    }

    fn write(self, input: &Input, damage: &mut FirstDamage, sink: Sink<'_>) -> Result<()> {
        let (period, tagged_main) = (self.rbspy_period(), self.tagged_main());
        let ProfileList { profiles, tree, stacks, weights, .. } = self.profiles;
        let (mut stacks, mut weights) = (stacks.unspool()?, weights.unspool()?);
        let mut cursor = StackCursor::new(&self.frames);
        let (mut sample, mut fractions) = (Sample::default(), 0u64);
        for profile in &profiles {
            if profile.stacks != profile.weights && period.is_none() {
                damage.add(|| unequal_lists(profile));
            }
            let mut heading = ProfileHeading::new(profile, &self.exporter);
            heading.has_main_tag = tagged_main.as_deref() == Some(heading.event);
            let (mut clock, mut tagged_state) = (profile.first_event, None);
            heading.describe(&mut sample, None);
            for index in 0..profile.stacks.max(profile.weights) {
                let stack = if index < profile.stacks { stacks.pop()? } else { None };
                let weight = if index < profile.weights { weights.pop()? } else { None };
                let is_usable = |it: &Spooled| it.value != UNREADABLE && !profile.unit.is_empty();
                let (Some(stack), Some(weight)) =
                    (stack.filter(is_usable), weight.filter(is_usable))
                else {
                    continue;
                };
                let (id, since) = (StackId(stack.value as u32), clock);
                let amount = period.unwrap_or(weight.value);
                clock = clock.map(|time| time + amount);
                // Between two calls, nothing was running.
                if since.is_some() && id == StackId::EMPTY {
                    continue;
                }
                let (id, state) = dotnet::split_state(&tree, &self.frames, id);
                if std::mem::replace(&mut tagged_state, state) != state {
                    heading.describe(&mut sample, state);
                }
                if !cursor.move_to(&tree, id, &mut sample.stack)? {
                    damage.add(|| Error::damaged(stack.offset, "a frame is not in shared.frames"));
                } else if weigh(profile, &heading, since, amount, &mut sample).is_none() {
                    damage.add(|| Error::damaged(weight.offset, "a weight is out of range"));
                } else {
                    fractions += u64::from(!profile.is_of_time() && amount % BILLION != 0);
                    // Events that rounding has swapped make a false stack, which lasts no time.
                    if since.is_none() || sample.value != 0 {
                        sink(&sample)?;
                    }
                }
            }
        }
        if fractions > 0 {
            let weights = plural(fractions, "weight");
            input.warn("rounded weights", format_args!("rounded {weights} with a fraction"));
        }
        Ok(())
    }
}

fn unequal_lists(profile: &ListedProfile) -> Error {
    let (samples, weights) = (plural(profile.stacks, "sample"), plural(profile.weights, "weight"));
    Error::damaged(profile.offset, format_args!("a profile has {samples} and {weights}"))
}

/// Sets the time, value and count of `sample`, unless one is too large. `since` is when it began,
/// if it is of an evented profile.
fn weigh(
    profile: &ListedProfile,
    heading: &ProfileHeading<'_>,
    since: Option<i128>,
    weight: i128,
    sample: &mut Sample,
) -> Option<()> {
    // Rounding both ends, rather than what is between them, lets no error add up.
    let (divisor, start) = (profile.divisor(), since.unwrap_or(0));
    let end = start + if heading.is_negated { -weight } else { weight };
    let (start, end) = (rounded(start, divisor)?, rounded(end, divisor)?);
    sample.value = end.checked_sub(start)?;
    sample.time = since.filter(|_| profile.is_of_time()).and(time_stamp(start));
    sample.count = heading.count(sample.value).filter(|_| since.is_none());
    Some(())
}

fn read_frame(json: &mut Json, room: &Room) -> Result<FrameBuf> {
    let (mut name, mut file, mut line) = (Vec::new(), Vec::new(), 0);
    json.each_field(|json, key| match key {
        b"name" => json.string().map(|text| text.clone_into(&mut name)),
        b"file" => json.label(&mut file),
        b"line" => json.integer().map(|number| line = number),
        _ => json.skip(),
    })?;
    frame_at(&name, &file, line, room)
}
