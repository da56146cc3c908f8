//! Reads a `.cpuprofile`.
//!
//! ```text
//! {"nodes":[...],"startTime":5000,"endTime":9000,"samples":[2,3],"timeDeltas":[1100,1050]}
//! {"head":{...},"startTime":0.005,"endTime":0.009,"samples":[2,3],"timestamps":[6100,7150]}
//! ```
//!
//! Times are in microseconds, except for the start and end of the second and older form.

use super::functions::ScriptFunctions;
use super::nodes::{CallNodes, NodeStack, NodeStacks};
use super::playback::{Playback, ProfiledThread};
use super::threads::Threads;
use super::writer::{SampleWriter, Sampled};
use crate::format::{Format, Sink};
use crate::io::{Error, Input, Result, plural};
use crate::read::json::{
    BILLION, FirstDamage, Json, JsonReader, Spool, Spooled, StackTree, rounded,
};

pub const CPU_PROFILES: JsonReader = JsonReader { format: Format::CPUPROFILE, read };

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
    /// The line of each sample, which only a trace gives.
    lines: Spool,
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
            b"timeDeltas" => self.read_deltas(json),
            b"timestamps" if self.deltas.is_empty() => self.read_timestamps(json),
            b"lines" => self.read_lines(json),
            _ => json.skip(),
        })
    }

    /// Some converters write the times twice: as time stamps too, or inside and beside a chunk.
    pub fn read_deltas(&mut self, json: &mut Json) -> Result<()> {
        if !self.deltas.is_empty() {
            return json.skip();
        }
        self.last_timestamp = None;
        json.each_item(|json| self.deltas.push(json.offset(), read_nanos(json)?.into()))
    }

    /// Other events of a trace may use this key for anything.
    pub fn read_lines(&mut self, json: &mut Json) -> Result<()> {
        if !self.lines.is_empty() || json.peek()? != b'[' {
            return json.skip();
        }
        json.each_item(|json| self.lines.push(0, json.any_billionths()?.unwrap_or(0) / BILLION))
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

    /// Calls `visit` with each sample's node and delta, for as long as there are both, and with
    /// its line or 0.
    pub fn each_sample(
        self,
        mut visit: impl FnMut(Spooled, i128, u32) -> Result<()>,
    ) -> Result<()> {
        let (samples, times) = (self.samples.len(), self.deltas.len());
        let is_matched = samples == times || self.closing_timestamp().is_some();
        let offset = self.samples.last_offset().max(self.deltas.last_offset());
        let (mut nodes, mut deltas) = (self.samples.unspool()?, self.deltas.unspool()?);
        let mut lines =
            if self.lines.len() == samples { self.lines } else { Spool::default() }.unspool()?;
        while let (Some(node), Some(delta)) = (nodes.pop()?, deltas.pop()?) {
            let line = lines.pop()?.and_then(|line| line.value.try_into().ok());
            visit(node, delta.value, line.unwrap_or(0))?;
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

fn read(json: &mut Json, sink: Sink<'_>) -> Result<()> {
    let (mut fields, mut functions) = (CpuFields::default(), ScriptFunctions::default());
    let (mut tree, mut damage) =
        (StackTree::new(&functions.room), FirstDamage::new(&functions.room));
    damage.note(fields.read(json, &mut functions).and_then(|()| json.end()))?;
    if fields.nodes.is_empty() {
        damage.into_result()?;
        return Err(Error::unrecognised("this is not a V8 CPU profile: it has no nodes"));
    }
    let nodes = std::mem::take(&mut fields.nodes).stacks(&functions, &mut tree, &mut damage)?;
    let frames = functions.frames()?;
    let mut writer = SampleWriter::new(&tree, &frames, sink);
    if fields.deltas.is_empty() {
        write_untimed(fields, nodes, json.input(), &mut damage, &mut writer)?;
    } else {
        write_timed(fields, nodes, &mut damage, &mut writer)?;
    }
    writer.finish()?;
    damage.into_result()
}

fn write_timed(
    fields: CpuFields,
    nodes: NodeStacks,
    damage: &mut FirstDamage,
    writer: &mut SampleWriter<'_>,
) -> Result<()> {
    // The old form's start and end are often rounded to the second.
    let exact = |time: Option<i128>| time.filter(|_| !fields.is_old_form).and_then(nanos);
    let profile = ProfiledThread {
        start: fields.last_timestamp.map_or(exact(fields.start), |_| Some(0)),
        end: fields.closing_timestamp().or(exact(fields.end)),
        ..ProfiledThread::default()
    };
    let mut playback = Playback::new(vec![profile], vec![nodes]);
    let added = fields.each_sample(|node, delta, line| playback.add(0, node, delta, line, damage));
    damage.note(added)?;
    if damage.is_found() {
        playback.forget_ends();
    }
    playback.finish(&Threads::default(), writer)
}

/// Without times, the samples share the profile's duration equally. If that or their number is
/// not known either, they are only counted.
fn write_untimed(
    fields: CpuFields,
    mut nodes: NodeStacks,
    input: &Input,
    damage: &mut FirstDamage,
    writer: &mut SampleWriter<'_>,
) -> Result<()> {
    let total: i128 = match fields.samples.len() {
        0 => nodes.in_order.iter().map(|node| i128::from(node.weight)).sum(),
        len => len.into(),
    };
    let duration = fields.duration().filter(|_| !damage.is_found() && total <= i64::MAX.into());
    if duration.is_none() {
        writer.count_only(nodes.in_order.iter().any(|node| node.is_idle));
    } else if total > 0 {
        let what = "the samples have no times, so each has an equal share of the profile's";
        input.warn("samples without times", what);
    }
    let mut written = 0;
    let mut write = |sampled: Option<Sampled>, count: u64| {
        let (Some(sampled), 1..) = (sampled, count) else { return Ok(()) };
        // Rounding the running sum keeps the total exact.
        let share = |samples| duration.map_or(samples, |it| i128::from(it) * samples / total);
        let value = share(written + i128::from(count)) - share(written);
        (writer.sample.value, writer.sample.count) = (value as i64, Some(count));
        written += i128::from(count);
        writer.write(sampled)
    };
    if !fields.samples.is_empty() {
        let mut samples = fields.samples.unspool()?;
        while let Some(node) = samples.pop()? {
            write(nodes.sample(node, 0, damage), 1)?;
        }
        return Ok(());
    }
    for NodeStack { stack, is_idle, weight, lines, .. } in nodes.in_order {
        let mut left = weight;
        let ticks = lines.iter().flat_map(|lines| lines.counts());
        for (line, count) in ticks.chain([(0, weight)]) {
            let count = count.min(left);
            left -= count;
            write(stack.map(|stack| Sampled { stack, line, is_idle }), count)?;
        }
    }
    Ok(())
}
