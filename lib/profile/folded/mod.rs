//! Folded stacks, the input of flame graphs.
//!
//! ```text
//! db;main;scan 350
//! ```

mod roots;
mod style;
pub mod text;

use self::roots::Roots;
use self::style::Language;
pub use self::style::Style;
use super::{Names, Naming, Stacks};
use crate::filter::select::remedy;
use crate::io::{Diagnostics, Result, quote};
use crate::record::{Column, Frame, Record, Text, UNKNOWN};
use crate::tally::{Budget, Sums};

/// The first byte of the key of a frame that is no plain function.
const ROOTS: u8 = 0;
const DETAILED: u8 = 1;

/// Keeps `N` sums for each folded stack.
pub struct Folder<const N: usize> {
    style: Style,
    names: Names,
    roots: Roots,
    stacks: Stacks<N>,
    budget: Budget,
    /// Room to put a key together.
    key: Vec<u8>,
    /// What the options need, and the records had.
    had_records: bool,
    had_pids: bool,
    had_sources: bool,
    had_new_root: bool,
}

impl<const N: usize> Folder<N> {
    pub fn new(style: Style, names: Names, budget: &Budget) -> Folder<N> {
        Folder {
            roots: Roots::new(&style.roots, names),
            style,
            names,
            stacks: Stacks::new(names, budget),
            budget: budget.clone(),
            key: Vec::new(),
            had_records: false,
            had_pids: false,
            had_sources: false,
            had_new_root: false,
        }
    }

    #[inline]
    pub fn add(&mut self, record: &Record<'_>, sums: Sums<N>) -> Result<()> {
        self.push(record)?;
        self.stacks.add(sums)
    }

    /// The frame that the thread of `record` would be under `names`.
    pub fn thread_frame(&self, record: &Record<'_>, names: Names) -> Vec<u8> {
        let mut frame = Vec::new();
        self.style.thread_name(record, names, &mut frame);
        self.style.escape(&mut frame, 0);
        frame
    }

    /// Calls `visit` once for each stack, in byte order.
    pub fn finish(self, visit: impl FnMut(&[u8], Sums<N>) -> Result<()>) -> Result<()> {
        self.roots.name_processes(self.stacks, &self.budget, visit)
    }

    #[inline]
    fn push(&mut self, record: &Record<'_>) -> Result<()> {
        self.had_records = true;
        self.had_pids |= record.pid().is_some();
        self.had_sources |= !record.text(Column::Sources).is_empty();
        let skipped = self.style.callers_to_skip(record);
        self.had_new_root |= skipped.is_some();
        self.push_roots(record, skipped.is_none())?;
        let language = Language::of(record);
        // Records made from folded stacks have no addresses, and may have marks to give back.
        let has_marks = matches!(record.column(Column::Addrs), b"~" | [b'-' | b'~', b';', ..]);
        let is_detailed = skipped.is_some() || has_marks || self.style.is_detailed();
        if is_detailed && !record.text(Column::Stack).is_empty() {
            let frames = record.frames_with(&self.style.columns(has_marks))?;
            frames.skip(skipped.unwrap_or(0)).for_each(|frame| self.push_frame(frame, language));
        } else {
            let naming = if language == Language::Java { Naming::Second } else { Naming::First };
            self.stacks.push_functions(record, naming, |function, out| {
                self.style.function_name(function, language, out);
            })?;
        }
        self.stacks.rename_leaf(text::protected_leaf);
        Ok(())
    }

    /// Pushes the frames of `--root` and the thread's name as one.
    #[inline]
    fn push_roots(&mut self, record: &Record<'_>, may_have_thread: bool) -> Result<()> {
        let Folder { style, names, roots, key, .. } = self;
        key.clear();
        key.push(ROOTS);
        roots.push(record, key)?;
        if may_have_thread && !style.no_comm && !record.comm().is_empty() {
            style.thread_name(record, *names, key);
        } else if style.roots.is_given() {
            key.pop();
        } else if record.text(Column::Stack).is_empty() {
            // A line needs a name, and the sample must keep its weight.
            key.extend_from_slice(UNKNOWN.as_encoded());
        } else {
            return Ok(());
        }
        self.stacks.push(key, |out| {
            let start = out.len();
            out.extend_from_slice(&key[1..]);
            style.escape(out, start);
        });
        Ok(())
    }

    /// Pushes a frame whose name depends on more than its function.
    #[inline]
    fn push_frame(&mut self, mut frame: Frame<'_>, language: Language) {
        // The peers do not mark the frames that perf calls inlined.
        frame.inlined &= frame.address.is_empty();
        if frame.symbol != UNKNOWN || !self.style.addrs {
            frame.address = Text::default();
        }
        self.key.clear();
        self.key.extend([DETAILED, language as u8, frame.inlined.into()]);
        for part in [frame.symbol, frame.dso, frame.address, frame.source] {
            self.key.extend_from_slice(part.as_encoded());
            self.key.push(b'\t');
        }
        self.stacks.push(&self.key, |out| {
            let [symbol, dso] = [frame.symbol, frame.dso].map(|text| text.as_encoded());
            let (symbol, dso) = (self.names.symbol(symbol, dso), self.names.dso(dso));
            let [symbol, dso] = [&symbol, &dso].map(|text| Text::from_encoded(text));
            self.style.frame_name(&Frame { symbol, dso, ..frame }, language, out);
        });
    }

    /// Warns about options that had nothing to work with.
    pub fn warn(&self, diagnostics: &Diagnostics) {
        let Folder { style, had_records: true, .. } = self else { return };
        let lacks = |what: &str, column: Column| {
            let message = format_args!("the records have no {what}; {}", remedy(column));
            diagnostics.warn("missing columns", message);
        };
        if (style.pid || style.tid) && !self.had_pids {
            lacks("pid, so it is shown as ?", Column::Pid);
        }
        if style.srcline && !self.had_sources {
            lacks("source lines", Column::Sources);
        }
        if !style.skip_after.is_empty() && !self.had_new_root {
            let names: Vec<String> = style.skip_after.iter().map(quote).collect();
            let message = format!(
                "--skip-after found no function named {}; give the whole name, as --raw shows it",
                names.join(" or ")
            );
            diagnostics.warn("patterns", message);
        }
        self.roots.warn(diagnostics);
    }
}
