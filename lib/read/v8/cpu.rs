//! Reads a `.cpuprofile`.
//!
//! ```text
//! {"nodes":[...],"startTime":5000,"endTime":9000,"samples":[2,3],"timeDeltas":[1100,1050]}
//! {"head":{...},"startTime":0.005,"endTime":0.009,"samples":[2,3],"timestamps":[6100,7150]}
//! ```
//!
//! Times are in microseconds, except for the start and end of the second and older form.

use super::functions::ScriptFunctions;
use super::nodes::CallNodes;
use super::playback::{Playback, ProfiledThread, TracedNames, cpu_sample};
use crate::format::{Format, Reader, Sink};
use crate::io::{Error, Input, Result, plural};
use crate::read::json::{
    FirstDamage, Json, Spool, Spooled, StackCursor, StackId, StackTree, rounded,
};
use crate::record::{Sample, TextBuf};

pub struct CpuProfiles;

/// The fields of a CPU profile, or of a chunk of one.
#[derive(Default)]
pub(super) struct CpuFields {
    pub nodes: CallNodes,
    pub is_old_form: bool,
    /// In billionths of their unit.
    pub start: Option<i128>,
    pub end: Option<i128>,
    /// The id of each sample's node.
    samples: Spool,
    /// The nanoseconds before each sample.
    deltas: Spool,
    /// Set if the deltas were made from time stamps, so that the first counts from 0.
    last_timestamp: Option<i64>,
}

/// Billionths of a microsecond as nanoseconds.
#[inline]
pub(super) fn nanos(billionths: i128) -> Option<i64> {
    rounded(billionths, 1_000_000)
}

impl CpuFields {
    pub fn read(&mut self, json: &mut Json, functions: &mut ScriptFunctions) -> Result<()> {
        json.each_field(|json, key| match key {
            b"nodes" => self.nodes.read_list(json, functions),
            b"head" => {
                self.is_old_form = true;
                self.nodes.read_tree(json, functions)
            }
            b"startTime" => json.billionths().map(|time| self.start = Some(time)),
            b"endTime" => json.billionths().map(|time| self.end = Some(time)),
            b"samples" => {
                json.each_item(|json| self.samples.push(json.offset(), json.integer()?.into()))
            }
            // Some converters write both.
            b"timeDeltas" if self.deltas.is_empty() => self.read_deltas(json),
            b"timestamps" if self.deltas.is_empty() => self.read_timestamps(json),
            _ => json.skip(),
        })
    }

    pub fn read_deltas(&mut self, json: &mut Json) -> Result<()> {
        self.last_timestamp = None;
        json.each_item(|json| self.deltas.push(json.offset(), read_nanos(json)?.into()))
    }

    fn read_timestamps(&mut self, json: &mut Json) -> Result<()> {
        json.each_item(|json| {
            let (offset, time) = (json.offset(), read_nanos(json)?);
            let previous = self.last_timestamp.replace(time).unwrap_or(0);
            self.deltas.push(offset, i128::from(time) - i128::from(previous))
        })
    }

    /// A time stamp more than there are samples is where the last one ends.
    fn closing_timestamp(&self) -> Option<i64> {
        self.last_timestamp.filter(|_| self.deltas.len() == self.samples.len() + 1)
    }

    /// Calls `visit` with each sample's node and delta, for as long as there are both.
    pub fn each_sample(self, mut visit: impl FnMut(Spooled, i128) -> Result<()>) -> Result<()> {
        let (samples, times) = (self.samples.len(), self.deltas.len());
        let is_matched = samples == times || self.closing_timestamp().is_some();
        let offset = self.samples.last_offset().max(self.deltas.last_offset());
        let (mut nodes, mut deltas) = (self.samples.unspool()?, self.deltas.unspool()?);
        while let (Some(node), Some(delta)) = (nodes.pop()?, deltas.pop()?) {
            visit(node, delta.value)?;
        }
        if is_matched {
            return Ok(());
        }
        let (samples, times) = (plural(samples, "sample"), plural(times, "time"));
        Err(Error::damaged(offset, format_args!("the profile has {samples} and {times}")))
    }

    /// From the start to the end, in nanoseconds.
    fn duration(&self) -> Option<i64> {
        let billionths = self.end? - self.start?;
        let duration = if self.is_old_form { rounded(billionths, 1) } else { nanos(billionths) };
        duration.filter(|duration| *duration > 0)
    }
}

#[inline]
fn read_nanos(json: &mut Json) -> Result<i64> {
    let offset = json.offset();
    let time = nanos(json.billionths()?);
    time.ok_or_else(|| Error::damaged(offset, "a time is out of range"))
}

impl Reader for CpuProfiles {
    fn formats(&self) -> &[Format] {
        &[Format::CPUPROFILE]
    }

    fn read(&mut self, input: Input, sink: Sink<'_>) -> Result<()> {
        let place = input.place();
        read(&mut Json::new(input)?, sink).map_err(|err| err.at(place))
    }
}

fn read(json: &mut Json, sink: Sink<'_>) -> Result<()> {
    let (mut fields, mut functions) = (CpuFields::default(), ScriptFunctions::default());
    let (mut tree, mut damage) = (StackTree::default(), FirstDamage::default());
    damage.note(fields.read(json, &mut functions).and_then(|()| json.end()));
    if fields.nodes.is_empty() {
        damage.into_result()?;
        return Err(Error::unrecognised("this is not a V8 CPU profile: it has no nodes"));
    }
    let stacks = fields.nodes.stacks(&functions, &mut tree, &mut damage);
    let mut thread = ProfiledThread { stacks, ..ProfiledThread::default() };
    let frames = functions.frames();
    let cursor = StackCursor::new(&tree, &frames);
    if fields.deltas.is_empty() {
        write_untimed(fields, &thread, cursor, json.input(), &mut damage, sink)?;
        return damage.into_result();
    }
    // The old form's start and end are often rounded to the second.
    let exact = |time: Option<i128>| time.filter(|_| !fields.is_old_form).and_then(nanos);
    thread.start = fields.last_timestamp.map_or(exact(fields.start), |_| Some(0));
    thread.end = fields.closing_timestamp().or(exact(fields.end));
    let mut playback = Playback::new(vec![thread], TracedNames::default());
    let added = fields.each_sample(|node, delta| playback.add(0, node, delta, &mut damage));
    damage.note(added);
    if damage.is_found() {
        playback.forget_ends();
    }
    playback.finish(cursor, sink)?;
    damage.into_result()
}

/// Without times, the samples share the profile's duration equally. If that or their number is
/// not known either, they are only counted.
fn write_untimed(
    fields: CpuFields,
    thread: &ProfiledThread,
    mut cursor: StackCursor<'_>,
    input: &Input,
    damage: &mut FirstDamage,
    sink: Sink<'_>,
) -> Result<()> {
    let total: i128 = match fields.samples.len() {
        0 => fields.nodes.iter().map(|node| i128::from(node.weight)).sum(),
        len => len.into(),
    };
    let duration = fields.duration().filter(|_| !damage.is_found() && total <= i64::MAX.into());
    let mut sample = match duration {
        Some(_) => cpu_sample(),
        None => Sample { event: TextBuf::new("samples"), ..Sample::default() },
    };
    if duration.is_some() && total > 0 {
        let what = "the samples have no times, so each has an equal share of the profile's";
        input
            .diagnostics()
            .warn("samples without times", format_args!("{}: {what}", input.place()));
    }
    let mut written = 0;
    let mut write = |stack: Option<StackId>, count: u64| {
        let (Some(stack), 1..) = (stack, count) else { return Ok(()) };
        // Rounding the running sum keeps the total exact.
        let share = |samples| duration.map_or(samples, |it| i128::from(it) * samples / total);
        let value = share(written + i128::from(count)) - share(written);
        (sample.value, sample.count) = (value as i64, Some(count));
        written += i128::from(count);
        cursor.move_to(stack, &mut sample.stack)?;
        sink(&sample)
    };
    if fields.samples.is_empty() {
        let mut nodes = fields.nodes.iter().zip(&thread.stacks.in_order);
        return nodes.try_for_each(|(node, stack)| write(*stack, node.weight));
    }
    let mut nodes = fields.samples.unspool()?;
    while let Some(node) = nodes.pop()? {
        write(thread.stack(node, damage), 1)?;
    }
    Ok(())
}
