//! What every reader of a format is to the loop that drives it.

use super::convert::Outlet;
use super::table::Format;
use crate::io::{Diagnostics, Input, Result};
use crate::record::Sample;

/// Takes each sample in turn. The loop behind it adds the user's tags and writes the record.
pub type Sink<'a> = &'a mut dyn FnMut(&Sample) -> Result<()>;

/// Turns inputs into samples. One reader gets all the inputs of a run, one after another.
pub trait Reader {
    /// The formats that it reads. Without any, it is given every input, whatever that looks like.
    fn formats(&self) -> &[Format];

    /// Gives `sink` the samples of `input`. If that is damaged, the samples before the damage come
    /// first and then the error. If nothing in it is of this format, the error is
    /// [`Error::unrecognised`](crate::Error::unrecognised).
    fn read(&mut self, input: Input, sink: Sink<'_>) -> Result<()>;

    /// What the loop calls. A reader whose threads make finished records hands those over too.
    fn convert(&mut self, input: Input, outlet: &mut Outlet<'_>) -> Result<()> {
        self.read(input, &mut |sample| outlet.add_sample(sample))
    }

    /// Does what can only be done after the last input.
    fn finish(&mut self, _diagnostics: &Diagnostics, _sink: Sink<'_>) -> Result<()> {
        Ok(())
    }
}
