//! The frames that `--root` puts above the thread's name.

use bstr::ByteSlice;

use super::text;
use crate::io::{Diagnostics, Result};
use crate::profile::key::{Key, Keys, RecordParts};
use crate::profile::{Names, Stacks};
use crate::record::{Column, Record, Text};
use crate::tally::{Budget, Sums, Tally};

pub(super) struct Roots {
    keys: Vec<Key>,
    parts: RecordParts,
    /// The per-frame columns of the keys. Those keys are of the leaf.
    columns: Vec<Column>,
}

impl Roots {
    pub fn new(keys: &Keys, names: Names) -> Roots {
        let given = if keys.is_given() { keys.as_slice() } else { &[] };
        let columns = given.iter().filter_map(Key::column).collect();
        Roots { keys: given.to_vec(), parts: RecordParts::new(keys, names), columns }
    }

    /// Appends the frames for `record`, each followed by a `;`.
    #[inline]
    pub fn push(&mut self, record: &Record<'_>, out: &mut Vec<u8>) -> Result<()> {
        if self.keys.is_empty() {
            return Ok(());
        }
        let leaf = match self.columns[..] {
            [] => None,
            _ => record.frames_with(&self.columns)?.last(),
        };
        let mut parts = self.parts.of(record).split_str("\t");
        for key in &self.keys {
            let part = match key.is_per_frame() {
                true => key.of_frame(&leaf.unwrap_or_default()).as_encoded(),
                false => parts.next().unwrap_or_default(),
            };
            push_name(key, part, out);
            out.push(b';');
        }
        Ok(())
    }

    /// Calls `visit` for each of `stacks` in byte order. Only now is it known what each process is
    /// called.
    pub fn name_processes<const N: usize>(
        &self,
        stacks: Stacks<N>,
        budget: &Budget,
        visit: impl FnMut(&[u8], Sums<N>) -> Result<()>,
    ) -> Result<()> {
        let Some(place) = self.keys.iter().position(|key| *key == Key::Process) else {
            return stacks.finish(visit);
        };
        let mut named = Tally::new(budget);
        stacks.finish(|stack, sums| {
            let mut frames: Vec<&[u8]> = stack.splitn_str(place + 2, ";").collect();
            let (part, mut name) = (Text::from_encoded(frames[place]).decode(), Vec::new());
            let process = self.parts.process(&part);
            if *process != *part {
                push_name(&Key::Process, process, &mut name);
                text::escape_controls(&mut name, 0);
                frames[place] = &name;
            }
            named.add(&frames.join(&b';'), sums)
        })?;
        named.finish(visit)
    }

    pub fn warn(&self, diagnostics: &Diagnostics) {
        self.parts.warn(diagnostics);
    }
}

/// `cpu3`, `GC` or `[no category]`.
fn push_name(key: &Key, part: &[u8], out: &mut Vec<u8>) {
    if key.is_number() && !part.is_empty() {
        out.extend_from_slice(key.word().as_bytes());
    }
    text::push_frame(&key.shown(part), out);
}
