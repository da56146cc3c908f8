//! `perf script` text, as pscat's flags have it read.

use super::{ChainPart, PerfScript};
use crate::format::{Format, Reader, Sink};
use crate::io::{Diagnostics, Input, Result};
use crate::read::deferred::{self, Deferral, Joiner};
use crate::read::weight::Weight;
use crate::record::Sample;

/// What the number after the thread's name is, where perf printed only one.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum LoneId {
    Pid,
    #[default]
    Tid,
}

#[derive(Clone, Default, PartialEq)]
pub struct PerfText {
    pub lone_id: LoneId,
    pub weight: Option<Weight>,
    /// Whether context switches become records, and an overflow has its size as its value.
    pub switches: bool,
}

impl PerfText {
    /// Reads `input`, and calls `skip` after each sample unless one is held back. It may move the
    /// parser on.
    pub(super) fn read_with(
        &mut self,
        input: Input,
        sink: Sink<'_>,
        skip: impl FnMut(&mut PerfScript, &PerfText) -> Result<()>,
    ) -> Result<()> {
        let (file, diagnostics) = (input.place(), input.diagnostics().clone());
        let (mut script, mut joiner) = (PerfScript::new(input)?, Joiner::default());
        script.wants_switches = self.switches;
        let result = self.read_samples(&mut script, &mut joiner, sink, skip);
        let flushed = joiner.finish(sink);
        deferred::warn_of_unjoined(joiner.unjoined, file, &diagnostics);
        result.and(flushed)
    }

    fn read_samples(
        &mut self,
        script: &mut PerfScript,
        joiner: &mut Joiner,
        sink: Sink<'_>,
        mut skip: impl FnMut(&mut PerfScript, &PerfText) -> Result<()>,
    ) -> Result<()> {
        let mut sample = Sample::default();
        while script.read_part(&mut sample)? {
            self.take(&mut sample, script.part, joiner, sink)
                .map_err(|err| err.at(script.place()))?;
            if joiner.is_empty() {
                skip(script, self)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn take(
        &mut self,
        sample: &mut Sample,
        part: ChainPart,
        joiner: &mut Joiner,
        sink: Sink<'_>,
    ) -> Result<()> {
        let tid = sample.tid;
        let deferral = match part {
            ChainPart::Whole => None,
            ChainPart::Kernel(cookie) => Some(Deferral { tid, cookie, replaces: false }),
            ChainPart::User(cookie) => return joiner.join(tid, cookie, &sample.stack, sink),
        };
        self.adjust(sample)?;
        joiner.add(sample, deferral, sink)
    }

    /// Does to `sample` what the flags ask for.
    #[inline]
    pub(super) fn adjust(&mut self, sample: &mut Sample) -> Result<()> {
        if self.lone_id == LoneId::Pid && sample.pid.is_none() {
            sample.pid = sample.tid.take();
        }
        self.weight.as_mut().map_or(Ok(()), |weight| weight.apply(sample))
    }
}

impl Reader for PerfText {
    fn formats(&self) -> &[Format] {
        &[Format::PERF_SCRIPT]
    }

    fn read(&mut self, input: Input, sink: Sink<'_>) -> Result<()> {
        self.read_with(input, sink, |_, _| Ok(()))
    }

    fn finish(&mut self, diagnostics: &Diagnostics, _: Sink<'_>) -> Result<()> {
        self.weight.take().map_or(Ok(()), |weight| weight.finish(diagnostics))
    }
}
