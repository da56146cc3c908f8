//! The second reading of a chunk, which makes samples of its events.

use std::collections::BTreeMap;
use std::mem;

use super::allocations::is_of_older_thread;
use super::events::{Measure, SampleType};
use super::fields::{self, SampleFields};
use super::metadata::FieldValue;
use super::pools::Pools;
use super::rates::Rates;
use super::stacks::StackTraces;
use super::survey::{Survey, SurveyedChunk};
use crate::format::Sink;
use crate::io::{Error, Result, Window};
use crate::record::event::MAIN_TAG;
use crate::record::marker::Limit;
use crate::record::{Loss, Sample, Time, Unit};

/// Counts of samples that are not all that they should be.
#[derive(Default)]
pub struct Flaws {
    pub truncated: u64,
    /// Written with frames missing or unnamed, since a whole chunk lacks their constants.
    pub with_gaps: u64,
    /// Not written, since their constants were in what is cut off or damaged.
    pub left_out: u64,
    /// What the recorder says that it has lost.
    pub lost_bytes: u64,
    pub lost_samples: u64,
    pub rates: Rates,
}

pub struct Converter<'a> {
    survey: &'a Survey,
    part: &'a SurveyedChunk,
    pools: &'a Pools,
    stacks: StackTraces<'a>,
    sample: Sample,
    /// The event whose name `sample` has.
    named: Option<Measure>,
    /// Whether `pools` has all that the recorder wrote.
    pub has_all_constants: bool,
}

impl<'a> Converter<'a> {
    pub fn new(survey: &'a Survey, part: &'a SurveyedChunk, pools: &'a Pools) -> Converter<'a> {
        let stacks = StackTraces::new(pools, part.settings().depth_limit);
        let sample = Sample { pid: part.contents.pid, ..Sample::default() };
        Converter {
            survey,
            part,
            pools,
            stacks,
            sample,
            named: None,
            has_all_constants: part.chunk.is_whole(),
        }
    }

    /// Gives `sink` the samples of the events that are `wanted`.
    pub fn run(
        &mut self,
        file: &mut Window,
        wanted: impl Fn(Measure) -> bool,
        flaws: &mut Flaws,
        sink: Sink<'_>,
    ) -> Result<()> {
        let (part, layouts) = (self.part, fields::layouts(&self.pools.metadata));
        let rate_limits = self.rate_limits();
        part.chunk.for_each_event(file, |offset, event| {
            let Some(layout) = layouts.get(&event.type_id) else { return Ok(()) };
            let event = layout.decode(event.body)?;
            let measure = self.measure(layout.sample_type, &event);
            if !wanted(measure) || self.predates_recording(measure, offset, &event) {
                return Ok(());
            }
            if measure == Measure::Lost {
                return self.write_loss(layout.sample_type, &event, flaws, sink);
            }
            self.weigh(layout.sample_type, measure, &event)
                .ok_or_else(|| Error::damaged(offset, "the weight of a sample is impossible"))?;
            self.describe(measure, &event);
            if rate_limits.contains_key(&measure)
                && let Some(time) = self.sample.time
            {
                flaws.rates.entry(measure).or_default().add(time.nanos());
            }
            self.write(&event, flaws, sink)
        })?;
        for (measure, limit) in rate_limits {
            flaws.rates.entry(measure).or_default().compare(limit);
        }
        Ok(())
    }

    fn rate_limits(&self) -> BTreeMap<Measure, u64> {
        let (settings, present) = (self.part.settings(), &self.survey.present);
        let limits = settings.rate_limits.iter();
        limits
            .map(|(sample_type, &limit)| (sample_type.measure(settings, present), limit))
            .collect()
    }

    fn predates_recording(&self, measure: Measure, offset: u64, event: &SampleFields) -> bool {
        measure == Measure::Alloc
            && self.survey.first_allocations.contains(&offset)
            && is_of_older_thread(event, self.pools)
    }

    fn measure(&self, sample_type: SampleType, event: &SampleFields) -> Measure {
        let settings = self.part.settings();
        // Of async-profiler's two samplers, only the wall clock's looks at the thread's state.
        if sample_type == SampleType::Execution
            && settings.has_wall_sampler()
            && self
                .pools
                .text(FieldValue::Constant(event.state))
                .is_some_and(|it| *it != *b"STATE_DEFAULT")
        {
            return Measure::Wall;
        }
        sample_type.measure(settings, &self.survey.present)
    }

    /// Sets the event, value, count and unit.
    fn weigh(
        &mut self,
        sample_type: SampleType,
        measure: Measure,
        event: &SampleFields,
    ) -> Option<()> {
        let (settings, clock) = (self.part.settings(), self.part.chunk.clock);
        let SampleFields { amount, tlab_size, start_ticks, .. } = *event;
        let count = if sample_type == SampleType::WallClock { amount } else { 1 };
        let intervals = settings.intervals;
        let (value, unit) = match sample_type {
            _ if self.survey.without_period.contains(&measure) => (count, Unit::Count),
            SampleType::CpuTime => (clock.span(amount)?, Unit::Nanoseconds),
            SampleType::MonitorEnter | SampleType::ThreadPark => {
                (clock.span(amount)?.max(intervals.lock), Unit::Nanoseconds)
            }
            SampleType::Execution | SampleType::Native | SampleType::WallClock => {
                let value = measure.period(settings, start_ticks)?.checked_mul(count)?;
                (value, if measure == Measure::Counter { Unit::Count } else { Unit::Nanoseconds })
            }
            // The object that did not fit stands for all that will fill the new buffer.
            SampleType::InNewTlab if tlab_size != 0 => {
                (tlab_size.max(intervals.alloc), Unit::Bytes)
            }
            SampleType::InNewTlab | SampleType::OutsideTlab => {
                (amount.max(intervals.alloc), Unit::Bytes)
            }
            SampleType::AllocationSample => (amount, Unit::Bytes),
            SampleType::Malloc => (amount.max(intervals.malloc), Unit::Bytes),
            SampleType::DataLoss | SampleType::SamplesLost => return None,
        };
        let sample = &mut self.sample;
        (sample.value, sample.count) = (value, Some(count.try_into().ok()?));
        if self.named.replace(measure) != Some(measure) {
            sample.event.set(measure.name(settings));
        }
        sample.tags.clear();
        if unit != Unit::Count {
            unit.push_tag(&mut sample.tags);
        }
        if self.survey.tagged_main == Some(measure) {
            sample.tags.push(MAIN_TAG, "1");
        }
        Some(())
    }

    /// Sets the time, the thread and the other tags.
    fn describe(&mut self, measure: Measure, event: &SampleFields) {
        let sample = &mut self.sample;
        sample.time = self.part.chunk.clock.time(event.start_ticks).map(|it| Time::new(it, 9));
        let thread = self.stacks.thread(event.thread);
        sample.comm.copy_from(thread.name.as_text());
        sample.tid = thread.tid;
        sample.tags.append(self.stacks.class_tag(event.class));
        if measure == Measure::Wall
            && let Some(state) = self.pools.text(FieldValue::Constant(event.state))
        {
            let state = state.strip_prefix(b"STATE_").unwrap_or(&state);
            sample.tags.push("state", state.to_ascii_lowercase());
        }
    }

    fn write(&mut self, event: &SampleFields, flaws: &mut Flaws, sink: Sink<'_>) -> Result<()> {
        let trace = self.stacks.trace(event.stack)?;
        if trace.has_gaps && !self.has_all_constants {
            flaws.left_out += 1;
            return Ok(());
        }
        flaws.with_gaps += u64::from(trace.has_gaps);
        if trace.is_truncated {
            flaws.truncated += 1;
            self.sample.tags.push(Limit::TAG, Limit::JavaDepth.word());
        }
        // The stack is lent, not copied.
        mem::swap(&mut self.sample.stack, &mut trace.stack);
        let written = sink(&self.sample);
        mem::swap(&mut self.sample.stack, &mut trace.stack);
        written
    }

    fn write_loss(
        &mut self,
        sample_type: SampleType,
        event: &SampleFields,
        flaws: &mut Flaws,
        sink: Sink<'_>,
    ) -> Result<()> {
        let amount = event.amount.unsigned_abs();
        let (sum, missed) = match sample_type {
            SampleType::SamplesLost => (&mut flaws.lost_samples, Some(amount)),
            // Nobody knows how many samples were among those bytes.
            _ => (&mut flaws.lost_bytes, None),
        };
        *sum = sum.saturating_add(amount);
        self.describe(Measure::Lost, event);
        self.named = Some(Measure::Lost);
        Loss::overflow(missed).describe(&mut self.sample);
        sink(&self.sample)
    }
}
