//! Java Flight Recorder files, from the JDK and from async-profiler.
//!
//! A file is a row of chunks. Each has its own types and constants, which mostly come after the
//! events that refer to them. So a [`Survey`] first finds what is where; then the samples of the
//! main event are written, and then all others. One chunk's constants are in memory at a time.

mod allocations;
mod chunk;
mod cursor;
mod events;
mod fields;
mod metadata;
mod names;
mod pools;
mod rates;
mod samples;
mod settings;
mod stacks;
mod survey;

use chunk::Ending;
use events::Measure;
use samples::{Converter, Flaws};
use survey::Survey;

use crate::format::{Format, Reader, Sink};
use crate::io::{Error, Input, Result, Window, plural, printable};
use crate::record::Loss;
use crate::record::marker::Limit;

#[derive(Default)]
pub struct Jfr;

struct Reading {
    file: Window,
    survey: Survey,
    flaws: Flaws,
    /// The first damage to constants. The samples that do not need those are still written.
    damage: Option<Error>,
}

impl Reader for Jfr {
    fn formats(&self) -> &[Format] {
        &[Format::JFR]
    }

    fn read(&mut self, mut input: Input, sink: Sink<'_>) -> Result<()> {
        let place = input.place();
        let start = input.peek(chunk::MAGIC.len())?;
        if start.is_empty() {
            return Ok(());
        }
        if !start.starts_with(chunk::MAGIC) {
            return Err(Error::unrecognised("this is no Java Flight Recorder file").at(place));
        }
        let (len, failure) = input.make_seekable()?;
        let mut file = Window::new(input);
        file.seek(0)?;
        let survey = Survey::new(&mut file, len).map_err(|err| err.at(place.clone()))?;
        let mut reading = Reading { file, survey, flaws: Flaws::default(), damage: None };
        reading.write_all(sink).map_err(|err| err.at(place.clone()))?;
        reading.warn();
        reading.finish(failure).map_err(|err| err.at(place))
    }
}

impl Reading {
    fn write_all(&mut self, sink: Sink<'_>) -> Result<()> {
        let main = self.survey.parts.iter().flat_map(|part| self.survey.measures(part)).min();
        self.write(|measure| Some(measure) == main, sink)?;
        self.write(|measure| Some(measure) != main, sink)?;
        if self.flaws.rates.values().any(|rate| rate.reached.is_some()) {
            sink(&Loss::overflow(None).to_sample())?;
        }
        Ok(())
    }

    fn write(&mut self, wanted: impl Fn(Measure) -> bool, sink: Sink<'_>) -> Result<()> {
        let Reading { file, survey, flaws, damage } = self;
        for part in &survey.parts {
            if !survey.measures(part).into_iter().any(&wanted) {
                continue;
            }
            let mut pools = survey.pools(file, &part.chunk)?;
            let failure = pools.load(file, &part.chunk, survey.file_len)?;
            let mut converter = Converter::new(survey, part, &pools);
            converter.has_all_constants &= failure.is_none();
            *damage = damage.take().or(failure);
            converter.run(file, &wanted, flaws, sink)?;
        }
        Ok(())
    }

    fn warn(&self) {
        let (input, omissions) = (self.file.input(), &self.survey.omissions);
        let warn = |count: u64, noun: &str, what: &str| {
            if count > 0 {
                input.warn("Java recordings", format_args!("{} {what}", plural(count, noun)));
            }
        };
        let remedy = Limit::JavaDepth.remedy();
        let cut_off = format!("lost the outer frames, and got the root [truncated]; {remedy}");
        warn(self.flaws.truncated, "sample", &cut_off);
        warn(self.flaws.with_gaps, "sample", "had a stack or method that the file does not define");
        warn(self.flaws.lost_samples, "sample", "got lost in the recorder; sample less often");
        warn(
            self.flaws.lost_bytes,
            "byte",
            "of events got lost in the recorder; record with a larger \
             -XX:FlightRecorderOptions:memorysize",
        );
        for (measure, rate) in &self.flaws.rates {
            let Some((limit, part)) = rate.reached.zip(self.survey.parts.first()) else { continue };
            let (place, event) = (input.place(), printable(measure.name(part.settings())));
            let message = format!(
                "{place}: {event} reached async-profiler's --ratelimit of {limit} a second, so the \
                 busiest moments weigh too little; raise the limit, or sample less often"
            );
            input.diagnostics().warn("Java recordings", message);
        }
        warn(omissions.undescribed, "event", "had a type that the file does not define");
        for (name, &count) in &omissions.unread {
            warn(count, "event", &format!("of the type {name} cannot be imported"));
        }
        let is_sound = self.survey.damage.is_none()
            && self.survey.parts.iter().all(|part| part.chunk.is_whole());
        if is_sound && self.survey.present.is_empty() && omissions.unread.is_empty() {
            input.warn("Java recordings", "no samples; record with settings=profile");
        }
    }

    /// Reports all that kept the file from being read whole. `failure` ended the input early.
    fn finish(self, failure: Option<Error>) -> Result<()> {
        let Reading { file, survey, flaws, damage } = self;
        let endings = survey.parts.into_iter().filter_map(|part| match part.chunk.ending {
            Ending::Finished => None,
            Ending::Unfinished => Some(Error::unreadable(format!(
                "byte {}: the chunk that starts here is unfinished, so its last samples are \
                 missing; stop or dump the recording before reading it",
                part.chunk.start
            ))),
            Ending::Damaged(err) => Some(err),
        });
        let mut errors: Vec<Error> =
            failure.into_iter().chain(damage).chain(endings).chain(survey.damage).collect();
        if flaws.left_out > 0 {
            let samples = plural(flaws.left_out, "sample");
            errors.push(Error::unreadable(format!("left out {samples} whose stacks are lost")));
        }
        let (input, last) = (file.input(), errors.pop());
        errors.into_iter().for_each(|err| input.diagnostics().fail(err.at(input.place())));
        last.map_or(Ok(()), Err)
    }
}
