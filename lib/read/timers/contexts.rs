//! The table of memory contexts: bytes and blocks by the id of a timer.
//!
//! ```text
//! {"1": [4096, 4], "77": [5000000000, 90000]}
//! ```

use std::collections::BTreeMap;

use super::chain::json_fault;
use super::emit_events;
use super::figures::{BLOCKS, BYTES, EVENTS, Figures};
use crate::format::Sink;
use crate::io::{Error, Input, Lines, Result};
use crate::record::{Frame, Sample, TextBuf};

/// The contexts that no timer has claimed yet.
#[derive(Default)]
pub struct Contexts(BTreeMap<i64, (i64, i64)>);

impl Contexts {
    pub fn read(input: Input) -> Result<Contexts> {
        const SHAPE: &str = r#"memory contexts look like {"ID": [BYTES, BLOCKS], ...}"#;
        let (mut lines, mut text) = (Lines::new(input)?, Vec::new());
        while lines.advance()? {
            text.extend_from_slice(lines.line());
            text.push(b'\n');
            if text.len() > 64 << 20 {
                let message = format!("this file is over the limit of 64 MiB; {SHAPE}");
                return Err(Error::unreadable(message).at(lines.input().place()));
            }
        }
        serde_json::from_slice(text.trim_ascii_end()).map(Contexts).map_err(|err| {
            let place = lines.input().place_at(err.line() as u64);
            Error::unreadable(format!("{}; {SHAPE}", json_fault(&err))).at(place)
        })
    }

    /// Moves the context `id`, if there is one, into `figures`.
    pub(super) fn claim(&mut self, id: i64, figures: &mut Figures) {
        if let Some(memory) = self.0.remove(&id) {
            (figures[BYTES], figures[BLOCKS]) = memory;
        }
    }

    /// Makes samples of the contexts that belong to no timer.
    pub(super) fn orphans(&mut self, mode: Option<usize>, emit: Sink<'_>) -> Result<()> {
        let sample = &mut Sample::default();
        let events = [BYTES, BLOCKS].into_iter().filter(|event| mode.is_none_or(|m| m == *event));
        while let Some((&id, _)) = self.0.first_key_value() {
            let mut figures = [0; EVENTS.len()];
            self.claim(id, &mut figures);
            let name = TextBuf::new(format!("[orphaned mem ctxt]::{id}"));
            sample.stack.clear();
            sample.stack.push(Frame { symbol: name.as_text(), ..Frame::default() });
            emit_events(&figures, events.clone(), sample, emit)?;
        }
        Ok(())
    }
}
