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
use self::profiles::{ListedProfile, ProfileList};
use crate::format::{Format, Reader, Sink};
use crate::io::{Error, Input, Result, plural};
use crate::read::json::{BILLION, FirstDamage, Json, StackCursor, StackId, rounded, time_stamp};
use crate::record::{FrameBuf, Sample};

pub struct SpeedscopeFiles;

#[derive(Default)]
struct SpeedscopeFile {
    exporter: Vec<u8>,
    frames: Vec<FrameBuf>,
    profiles: ProfileList,
    has_profiles: bool,
}

impl Reader for SpeedscopeFiles {
    fn formats(&self) -> &[Format] {
        &[Format::SPEEDSCOPE]
    }

    fn read(&mut self, input: Input, sink: Sink<'_>) -> Result<()> {
        let (place, mut json) = (input.place(), Json::new(input)?);
        let (mut file, mut damage) = (SpeedscopeFile::default(), FirstDamage::default());
        damage.note(file.read(&mut json));
        if !file.has_profiles {
            damage.add(|| Error::unrecognised("this is not a speedscope file: it has no profiles"));
        }
        file.write(json.input(), damage, sink).map_err(|err| err.at(place))
    }
}

impl SpeedscopeFile {
    fn read(&mut self, json: &mut Json) -> Result<()> {
        json.each_field(|json, key| match key {
            b"exporter" => json.label(&mut self.exporter),
            b"shared" => json.each_field(|json, key| match key {
                b"frames" => json.each_item(|json| read_frame(json).map(|it| self.frames.push(it))),
                _ => json.skip(),
            }),
            b"profiles" => {
                self.has_profiles = true;
                json.each_item(|json| self.profiles.read_one(json))
            }
            _ => json.skip(),
        })?;
        json.end()
    }

    fn write(self, input: &Input, mut damage: FirstDamage, sink: Sink<'_>) -> Result<()> {
        let ProfileList { profiles, tree, stacks, weights, .. } = self.profiles;
        let (mut stacks, mut weights) = (stacks.unspool()?, weights.unspool()?);
        let mut cursor = StackCursor::new(&tree, &self.frames);
        let (mut sample, mut fractions) = (Sample::default(), 0u64);
        for profile in &profiles {
            let heading = ProfileHeading::new(profile, &self.exporter);
            heading.describe(&mut sample);
            let mut clock = profile.first_event;
            for _ in 0..profile.len {
                let (Some(stack), Some(weight)) = (stacks.pop()?, weights.pop()?) else { break };
                let (id, since) = (StackId(stack.value as u32), clock);
                clock = clock.map(|time| time + weight.value);
                // Between two calls, nothing was running.
                if since.is_some() && id == StackId::EMPTY {
                    continue;
                }
                if !cursor.move_to(id, &mut sample.stack)? {
                    damage.add(|| Error::damaged(stack.offset, "a frame is not in shared.frames"));
                } else if weigh(profile, &heading, since, weight.value, &mut sample).is_none() {
                    damage.add(|| Error::damaged(weight.offset, "a weight is out of range"));
                } else {
                    fractions += u64::from(!profile.is_of_time() && weight.value % BILLION != 0);
                    sink(&sample)?;
                }
            }
        }
        if fractions > 0 {
            let (place, weights) = (input.place(), plural(fractions, "weight"));
            let message = format_args!("{place}: rounded {weights} with a fraction");
            input.diagnostics().warn("rounded weights", message);
        }
        damage.into_result()
    }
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

fn read_frame(json: &mut Json) -> Result<FrameBuf> {
    let (mut frame, mut file, mut line) = (FrameBuf::default(), Vec::new(), 0);
    json.each_field(|json, key| match key {
        b"name" => json.string().map(|name| frame.symbol.set(name)),
        b"file" => json.label(&mut file),
        b"line" => json.integer().map(|number| line = number),
        _ => json.skip(),
    })?;
    frame.dso.set(&file);
    if line > 0 && !file.is_empty() {
        frame.source.set([&file, format!(":{line}").as_bytes()].concat());
    }
    Ok(frame)
}
