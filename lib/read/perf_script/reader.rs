//! `perf script` text, as pscat's flags have it read.

use super::PerfScript;
use crate::format::{Format, Reader, Sink};
use crate::io::{Diagnostics, Input, Result};
use crate::read::weight::Weight;
use crate::record::Sample;

/// What the number after the thread's name is, where perf printed only one.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum LoneId {
    Pid,
    #[default]
    Tid,
}

#[derive(Default)]
pub struct PerfText {
    pub lone_id: LoneId,
    pub weight: Option<Weight>,
    /// Whether context switches and losses become records.
    pub switches: bool,
}

impl Reader for PerfText {
    fn formats(&self) -> &[Format] {
        &[Format::PERF_SCRIPT]
    }

    fn read(&mut self, input: Input, sink: Sink<'_>) -> Result<()> {
        let (mut script, mut sample) = (PerfScript::new(input)?, Sample::default());
        script.wants_switches = self.switches;
        while script.read(&mut sample)? {
            if self.lone_id == LoneId::Pid && sample.pid.is_none() {
                sample.pid = sample.tid.take();
            }
            if let Some(weight) = &mut self.weight {
                weight.apply(&mut sample).map_err(|err| err.at(script.place()))?;
            }
            sink(&sample).map_err(|err| err.at(script.place()))?;
        }
        Ok(())
    }

    fn finish(&mut self, diagnostics: &Diagnostics, _: Sink<'_>) -> Result<()> {
        self.weight.take().map_or(Ok(()), |weight| weight.finish(diagnostics))
    }
}
