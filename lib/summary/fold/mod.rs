//! Folded stacks, the input of flame graphs.
//!
//! ```text
//! db;main;scan 350
//! ```
//!
//! Tidying a name costs far more than looking it up, so each distinct frame is tidied once: the
//! tally is given a key that holds all that the name depends on, and asks for the name only if
//! that key is new.

pub mod folded;
mod style;

use self::style::Language;
pub use self::style::{Root, Style};
use crate::filter::select::remedy;
use crate::io::{Diagnostics, Result, quote};
use crate::record::{Column, Frame, Record, Text, UNKNOWN, payload};
use crate::tally::{Stacks, is_same};

/// Turns the stacks of records into the frames of a tally.
pub struct Folder {
    style: Style,
    /// The per-frame columns that names are made from, without and with the marks of inlining.
    columns: Vec<Column>,
    columns_with_marks: Vec<Column>,
    /// Room to put a key together.
    key: Vec<u8>,
    /// What the options need and the records had: for each root, then pids, and sources.
    had_roots: Vec<bool>,
    had_pids: bool,
    had_sources: bool,
    had_records: bool,
    /// Whether `--skip-after` has found one of its functions.
    had_new_root: bool,
}

/// The first byte of a key says what the rest is.
#[derive(Clone, Copy)]
enum Kind {
    /// The finished names of the frames above the stack.
    Roots,
    /// A symbol.
    Caller,
    Leaf,
    /// A symbol with its file, address and source.
    DetailedCaller,
    DetailedLeaf,
}

impl Kind {
    fn tag(self, language: Language) -> u8 {
        (self as u8) << 1 | language as u8
    }
}

/// Where a frame is in its stack.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Caller,
    Leaf,
}

impl Folder {
    pub fn new(style: Style) -> Folder {
        Folder {
            columns: style.columns(),
            columns_with_marks: [style.columns(), vec![Column::Addrs]].concat(),
            key: Vec::new(),
            had_roots: vec![false; style.roots.len()],
            had_pids: false,
            had_sources: false,
            had_records: false,
            had_new_root: false,
            style,
        }
    }

    /// Pushes the frames of `record` onto the current stack of `stacks`.
    #[inline]
    pub fn push<const N: usize>(
        &mut self,
        record: &Record<'_>,
        stacks: &mut Stacks<N>,
    ) -> Result<()> {
        self.had_records = true;
        self.had_pids |= record.pid().is_some();
        self.had_sources |= !record.text(Column::Sources).is_empty();
        let skipped = self.skipped(record);
        self.had_new_root |= skipped.is_some();
        self.push_roots(record, skipped, stacks);
        if record.text(Column::Stack).is_empty() {
            return Ok(());
        }
        let language = Language::of(record);
        // Records made from folded stacks have no addresses, and may have marks to give back.
        let has_marks = matches!(record.column(Column::Addrs), b"~" | [b'-' | b'~', b';', ..]);
        if skipped.is_some() || has_marks || self.style.is_detailed() {
            let columns = if has_marks { &self.columns_with_marks } else { &self.columns };
            let mut frames = record.frames_with(columns)?.skip(skipped.unwrap_or(0)).peekable();
            while let Some(frame) = frames.next() {
                let level = if frames.peek().is_some() { Level::Caller } else { Level::Leaf };
                self.push_frame(frame, language, level, stacks);
            }
            return Ok(());
        }
        // `[unknown]` is named after its file, and perhaps its address.
        let last = if self.style.addrs { Column::Addrs } else { Column::Dsos };
        let text = record.columns(Column::Stack, last);
        stacks.push_all(text, language as u8, |stacks| self.push_symbols(record, language, stacks))
    }

    /// Pushes a stack whose names depend on their symbols alone, `[unknown]` aside.
    #[inline(never)]
    fn push_symbols<const N: usize>(
        &mut self,
        record: &Record<'_>,
        language: Language,
        stacks: &mut Stacks<N>,
    ) -> Result<()> {
        let caller = Kind::Caller.tag(language);
        let (text, thread) = (record.column(Column::Stack), record.tid().unwrap_or(0) as usize);
        let (shared, offset) = stacks.push_shared(thread, text, caller);
        let mut rest = &text[offset..];
        // Opened at the first `[unknown]`, with the number of frames that it has given.
        let mut details = None;
        for index in shared.. {
            let guessed = stacks.push_guess(|key| match key.split_first()? {
                (&tag, symbol) if tag == caller && rest.get(symbol.len()) == Some(&b';') => {
                    is_same(&rest[..symbol.len()], symbol).then_some(symbol.len())
                }
                _ => None,
            });
            let len = guessed.or_else(|| memchr::memchr(b';', rest)).unwrap_or(rest.len());
            if guessed.is_none() {
                let mut frame =
                    Frame { symbol: Text::from_encoded(&rest[..len]), ..Frame::default() };
                if frame.symbol.is_empty() || frame.symbol == UNKNOWN {
                    let (frames, given) = match &mut details {
                        Some(details) => details,
                        None => details.insert((record.frames_with(&self.columns)?, 0)),
                    };
                    frame =
                        frames.nth(index - std::mem::replace(given, index + 1)).unwrap_or(frame);
                }
                let level = if len < rest.len() { Level::Caller } else { Level::Leaf };
                self.push_frame(frame, language, level, stacks);
            }
            let Some(more) = rest.get(len + 1..) else { break };
            if details.is_none() {
                stacks.share(thread, text.len() - more.len() - 1);
            }
            rest = more;
        }
        Ok(())
    }

    /// How many frames `--skip-after` leaves out, if it matches.
    fn skipped(&self, record: &Record<'_>) -> Option<usize> {
        if self.style.skip_after.is_empty() {
            return None;
        }
        let from_leaf = record.symbols().rev().position(|symbol| self.style.is_new_root(symbol))?;
        Some(record.depth() - 1 - from_leaf)
    }

    #[inline]
    fn push_roots<const N: usize>(
        &mut self,
        record: &Record<'_>,
        skipped: Option<usize>,
        stacks: &mut Stacks<N>,
    ) {
        let Folder { style, key, had_roots, .. } = self;
        let is_bare = record.text(Column::Stack).is_empty();
        key.clear();
        key.push(Kind::Roots.tag(Language::Any));
        for (root, had) in style.roots.iter().zip(had_roots) {
            *had |= root.name(record, key);
            key.push(b';');
        }
        if skipped.is_none() && !style.no_comm && !record.comm().is_empty() {
            style.thread_name(record, key);
        } else if !style.roots.is_empty() {
            key.pop();
        } else if is_bare {
            // A line needs a name, and the sample must keep its weight.
            key.extend_from_slice(UNKNOWN.as_encoded());
        } else {
            return;
        }
        if is_bare {
            folded::protect_leaf(&mut key[1..]);
        }
        stacks.push(key, |out| {
            let start = out.len();
            out.extend_from_slice(&key[1..]);
            style.escape(out, start);
        });
    }

    #[inline]
    fn push_frame<const N: usize>(
        &mut self,
        mut frame: Frame<'_>,
        language: Language,
        level: Level,
        stacks: &mut Stacks<N>,
    ) {
        let Folder { style, key, .. } = self;
        // The peers do not mark the frames that perf calls inlined.
        frame.inlined &= frame.address.is_empty();
        let is_detailed = frame.symbol == UNKNOWN || frame.inlined || style.is_detailed();
        let kind = match level {
            Level::Caller if is_detailed => Kind::DetailedCaller,
            Level::Leaf if is_detailed => Kind::DetailedLeaf,
            Level::Caller => Kind::Caller,
            Level::Leaf => Kind::Leaf,
        };
        if frame.symbol != UNKNOWN || !style.addrs {
            frame.address = Text::default();
        }
        key.clear();
        key.push(kind.tag(language));
        key.extend_from_slice(frame.symbol.as_encoded());
        if is_detailed {
            key.push(u8::from(frame.inlined));
            for part in [frame.dso, frame.address, frame.source] {
                key.push(b'\t');
                key.extend_from_slice(part.as_encoded());
            }
        }
        stacks.push(key, |out| {
            let start = out.len();
            style.frame_name(&frame, language, out);
            style.escape(out, start);
            if level == Level::Leaf {
                folded::protect_leaf(&mut out[start..]);
            }
        });
    }

    /// Warns about options that had nothing to work with.
    pub fn finish(&self, diagnostics: &Diagnostics) {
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
        for (root, _) in style.roots.iter().zip(&self.had_roots).filter(|(_, had)| !**had) {
            match root {
                Root::Category => lacks("category", Column::Category),
                Root::Cpu => lacks("cpu", Column::Cpu),
                Root::Event => lacks("event", Column::Event),
                Root::Tag(name) => lacks(&format!("tag {}", quote(name)), Column::Tags),
                Root::Field(name) => diagnostics.warn("missing columns", payload::missing(name)),
            }
        }
    }
}
