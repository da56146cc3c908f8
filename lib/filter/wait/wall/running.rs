//! Time on a CPU.
//!
//! Clock samples give it with stacks. Without them it is measured from each switch in to the next
//! switch out, and has none. Nothing says which kind of recording this is until a clock sample
//! comes, so the first measured runs are held back.

use super::clock::Coverage;
use super::thread::{DROPPED_TAGS, State};
use crate::filter::wait::Moment;
use crate::filter::wait::start::{Start, WaitWriter};
use crate::filter::wait::unpaired::Unpaired;
use crate::io::{Diagnostics, Error, Result, plural};
use crate::record::{Record, Tags, Time};

/// After this much running without a sample, in time or in records, there is taken to be no clock.
const HELD_NANOS: u64 = 1_000_000_000;
const HELD_BYTES: usize = 4 << 20;

/// Whether running time is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnCpu {
    Included,
    LeftOut,
}

enum Basis {
    Unwanted,
    Undecided { held: Vec<u8>, nanos: u64 },
    Samples,
    Switches,
}

pub struct Running {
    basis: Basis,
    pub coverage: Coverage,
    pub unpaired: Unpaired,
    /// Clock samples that came after runs had been written.
    late_samples: u64,
    start: Start,
    tags: Tags,
}

impl Running {
    pub fn new(on_cpu: OnCpu) -> Running {
        let basis = match on_cpu {
            OnCpu::Included => Basis::Undecided { held: Vec::new(), nanos: 0 },
            OnCpu::LeftOut => Basis::Unwanted,
        };
        let (coverage, unpaired, start, tags) = Default::default();
        Running { basis, coverage, unpaired, late_samples: 0, start, tags }
    }

    /// `unsampled` is how long the thread is known to have been running without a sample.
    #[inline]
    pub fn add_sample(
        &mut self,
        record: &Record<'_>,
        unsampled: u64,
        now: Moment,
        out: &mut WaitWriter,
    ) -> Result<()> {
        match self.basis {
            Basis::Unwanted => return Ok(()),
            Basis::Switches => {
                self.late_samples += 1;
                return Ok(());
            }
            Basis::Undecided { .. } => self.basis = Basis::Samples,
            Basis::Samples => {}
        }
        let Ok(period @ 2..) = u64::try_from(record.value()) else {
            return Err(Error::invalid(
                "this clock sample has no period; use `perf script -F+period,+ip,+sym,+dso`, or --off-cpu",
            ));
        };
        // An idle CPU is no thread's time.
        if record.tid() == Some(0) {
            return Ok(());
        }
        self.start.set(record, DROPPED_TAGS);
        let (periods, mut more) =
            (self.coverage.periods(record, period, unsampled)?, Tags::default());
        let mut time = now.time;
        if periods > 1 {
            time = Time::new(time.nanos() - (periods - 1) * period, 9);
            more.push("periods", itoa::Buffer::new().format(periods));
        }
        let span = State::Running.span(time, periods * period, &more, &mut self.tags);
        out.write_uncounted(&self.start, &span)
    }

    /// Adds the run of the thread `who` from `since` until `now`.
    #[inline]
    pub fn add_run(
        &mut self,
        who: &Start,
        since: Moment,
        now: Moment,
        out: &mut WaitWriter,
    ) -> Result<()> {
        if now.since(since).is_some() {
            out.note_run(who.tid, since.time.nanos()..now.time.nanos())?;
        }
        if matches!(self.basis, Basis::Unwanted | Basis::Samples) {
            return Ok(());
        }
        let Some(length) = now.since(since) else {
            self.unpaired.broken += 1;
            return Ok(());
        };
        self.start.set_without_frames(who);
        let span = State::Running.span(since.time, length, &Tags::default(), &mut self.tags);
        let Basis::Undecided { held, nanos } = &mut self.basis else {
            return out.write(&self.start, &span);
        };
        self.start.write_to(&span, held)?;
        *nanos = nanos.saturating_add(length);
        if *nanos > HELD_NANOS || held.len() > HELD_BYTES { self.release(out) } else { Ok(()) }
    }

    /// Writes the runs that were held back, and so settles that no clock is used.
    pub fn release(&mut self, out: &mut WaitWriter) -> Result<()> {
        if let Basis::Undecided { held, .. } = &self.basis {
            out.write_lines(held)?;
            self.basis = Basis::Switches;
        }
        Ok(())
    }

    pub fn warn(&self, diagnostics: &Diagnostics) {
        match self.basis {
            Basis::Switches => {}
            Basis::Samples => return self.coverage.warn(diagnostics),
            Basis::Unwanted | Basis::Undecided { .. } => return,
        }
        let remedy = match self.late_samples {
            0 => "add `-e cpu-clock` for those".into(),
            late => format!(
                "left out {} that began too late; sample more often",
                plural(late, "clock sample")
            ),
        };
        let message = format_args!("running time is from the switches and has no stacks; {remedy}");
        diagnostics.warn("missing stacks", message);
        self.unpaired.warn("run", diagnostics);
    }
}
