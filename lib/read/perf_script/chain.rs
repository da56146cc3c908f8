//! The frames of a call chain, from their lines to the columns of a record.

use memchr::memmem::Finder;

use super::frame::Printed;
use super::last_callers::{LastCallers, SharedLines};
use super::words::Span;
use crate::record::{Frame, Mark, Stack, Text, TextBuf, UNKNOWN};
use crate::tally::{Recall, Recent};

/// How far the end of a chain is looked for.
const LONGEST_KEPT: usize = 32 << 10;

/// Threads whose ids differ by a multiple of this share their [`LastCallers`].
const THREADS: usize = 16;

/// Samples differ mostly in and near their leaves. So of the lines after a leaf, none is parsed
/// if they keep coming back as a whole, and otherwise only those that the thread's last sample
/// did not have.
pub(super) struct Chain {
    /// Leaf first: the lines that were parsed.
    pub frames: Vec<Printed>,
    callers: Callers,
    recent: Recent<Mark>,
    threads: [LastCallers; THREADS],
    empty_line: Finder<'static>,
    /// Room to encode a symbol, a dso and a source.
    scratch: [TextBuf; 3],
}

/// The lines after the leaf and the functions that it was inlined into.
enum Callers {
    /// They are in [`Chain::frames`] like any others.
    Parsed,
    Recalled(u32),
    /// All of `lines` are as perf prints frames. Those that are not `shared` were parsed, to the
    /// frames from `first` on.
    Usual {
        lines: Span,
        first: usize,
        thread: usize,
        shared: SharedLines,
        is_repeated: bool,
    },
}

/// How far [`Chain::read_usual`] got.
pub(super) struct LinesRead {
    pub end: usize,
    pub lines: usize,
}

impl Chain {
    /// `budget` is for the callers that are kept.
    pub fn new(budget: usize) -> Chain {
        Chain {
            frames: Vec::new(),
            callers: Callers::Parsed,
            recent: Recent::new(budget),
            threads: Default::default(),
            empty_line: Finder::new(b"\n\n"),
            scratch: Default::default(),
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.frames.clear();
        self.callers = Callers::Parsed;
    }

    /// Reads the lines from offset `at` that [`Printed::read_usual`] can.
    #[inline]
    pub fn read_usual(&mut self, text: &[u8], mut at: usize, tid: Option<i64>) -> LinesRead {
        let before = self.frames.len();
        if before == 0 {
            at = Printed::read_leaf(text, at, &mut self.frames);
            let thread = tid.unwrap_or(0) as usize % THREADS;
            if let Some(progress) = self.read_callers(text, &mut at, thread) {
                return progress;
            }
        }
        let end = Printed::read_usual(text, at, &mut self.frames);
        LinesRead { end, lines: self.frames.len() - before }
    }

    /// Reads from `at` to the end of the chain. If that cannot be done, the lines before `at`
    /// have been parsed.
    #[inline]
    fn read_callers(&mut self, text: &[u8], at: &mut usize, thread: usize) -> Option<LinesRead> {
        let callers = self.find_callers(text, *at)?;
        let (end, first) = (*at + callers.len(), self.frames.len());
        let is_repeated = match self.recent.is_worth_asking().then(|| self.recent.recall(callers)) {
            Some(Recall::Kept(id)) => {
                self.callers = Callers::Recalled(id);
                return Some(LinesRead { end, lines: first + self.recent.get(id).1.depth() });
            }
            recall => matches!(recall, Some(Recall::Repeated)),
        };
        let lines = Span::new(*at, end);
        let mut shared = self.threads[thread].shared_with(callers);
        *at = Printed::read_usual(&text[..end - shared.len], *at, &mut self.frames);
        // An inlined frame takes its file from its neighbours, so they must be parsed with it.
        if self.frames[first..].iter().any(|frame| frame.inlined) {
            (*at, shared) =
                (Printed::read_usual(text, *at, &mut self.frames), SharedLines::default());
        }
        if *at != end - shared.len {
            return None;
        }
        self.callers = Callers::Usual { lines, first, thread, shared, is_repeated };
        Some(LinesRead { end, lines: self.frames.len() + shared.frames })
    }

    /// The lines from `at`, which is after the leaf, up to an empty one.
    #[inline]
    fn find_callers<'a>(&self, text: &'a [u8], at: usize) -> Option<&'a [u8]> {
        let rest = &text[at..text.len().min(at + LONGEST_KEPT)];
        if self.frames.is_empty() || !rest.starts_with(b"\t") {
            return None;
        }
        Some(&rest[..=self.empty_line.find(rest)?])
    }

    /// The outermost frame, if it was parsed.
    #[inline]
    pub fn root(&self) -> Option<&Printed> {
        match self.callers {
            Callers::Recalled(_)
            | Callers::Usual { shared: SharedLines { frames: 1.., .. }, .. } => None,
            _ => self.frames.last(),
        }
    }

    /// Takes off [`Chain::root`].
    pub fn drop_root(&mut self) {
        self.frames.pop();
        self.callers = Callers::Parsed;
    }

    /// Makes `stack` of the frames, or of `lone` if there are none.
    #[inline]
    pub fn fill(&mut self, text: &[u8], lone: Option<Printed>, stack: &mut Stack) {
        let Chain { frames, callers, recent, threads, scratch, .. } = self;
        let mut frames = if frames.is_empty() { lone.as_slice() } else { frames };
        match *callers {
            Callers::Parsed => stack.clear(),
            Callers::Recalled(id) => {
                let (columns, mark) = recent.get(id);
                stack.restore(columns, mark);
            }
            Callers::Usual { lines, first, thread, shared, is_repeated } => {
                let (last, new) = (&mut threads[thread], &frames[first..]);
                if new.iter().any(|frame| frame.inlined) {
                    stack.clear();
                    push_frames(text, new, scratch, stack, |_, _| {});
                } else {
                    let (own, cursor) = last.start(lines.of(text), shared);
                    push_frames(text, new, scratch, own, |frame, own| {
                        cursor.step(lines.range().end - frame.usual_start(), own);
                    });
                    stack.copy_from(own);
                }
                if is_repeated {
                    recent.keep(lines.of(text), |out| stack.save(out));
                }
                frames = &frames[..first];
            }
        }
        push_frames(text, frames, scratch, stack, |_, _| {});
    }
}

/// Calls `before_each` before it pushes a frame.
#[inline(never)]
fn push_frames(
    text: &[u8],
    frames: &[Printed],
    scratch: &mut [TextBuf; 3],
    stack: &mut Stack,
    mut before_each: impl FnMut(&Printed, &Stack),
) {
    let [symbol, dso, source] = scratch;
    let mut host = Host::default();
    for (index, printed) in frames.iter().enumerate().rev() {
        before_each(printed, stack);
        let mut frame = Frame {
            symbol: match printed.symbol.of(text) {
                plain if printed.plain_symbol && plain != b"-" => Text::from_encoded(plain),
                raw => encoded(raw, symbol),
            },
            address: Text::from_encoded(printed.address.of(text)),
            offset: Text::from_encoded(printed.offset.of(text)),
            ..Frame::default()
        };
        let is_like = |caller: &Printed| caller.dso == printed.dso && !caller.inlined;
        let is_simple = printed.source.is_empty() && !printed.inlined;
        if is_simple && frames.get(index + 1).is_some_and(is_like) {
            stack.push_in_same_file(frame);
            continue;
        }
        frame.dso = match printed.dso.of(text) {
            _ if printed.inlined => {
                host.dso(text, frames, index).map_or(UNKNOWN, |file| encoded(file.of(text), dso))
            }
            // A file that is known to be plain starts with `/` or `[`, so it is no lone dash.
            plain if printed.plain_dso => Text::from_encoded(plain),
            raw => encoded(raw, dso),
        };
        frame.inlined = printed.inlined;
        if !printed.source.is_empty() {
            frame.source = encoded(printed.source.of(text), source);
        }
        stack.push(frame);
    }
}

#[inline(always)]
fn encoded<'a>(raw: &[u8], scratch: &'a mut TextBuf) -> Text<'a> {
    scratch.set(raw);
    scratch.as_text()
}

/// Finds the file of an inlined frame: that of the real frame next to it at the same address.
#[derive(Default)]
struct Host {
    /// The run of inlined frames that was looked at last, and the answer for all of them.
    run: std::ops::Range<usize>,
    dso: Option<Span>,
}

impl Host {
    /// Call it root first, so that `index` is the outermost frame of a new run.
    fn dso(&mut self, text: &[u8], frames: &[Printed], index: usize) -> Option<Span> {
        if !self.run.contains(&index) {
            let is_here =
                |frame: &&Printed| frame.address.of(text) == frames[index].address.of(text);
            let inner =
                frames[..index].iter().rev().take_while(|frame| frame.inlined && is_here(frame));
            self.run = index - inner.count()..index + 1;
            let neighbours = [frames.get(index + 1), frames[..self.run.start].last()];
            self.dso = neighbours.into_iter().flatten().find(is_here).map(|frame| frame.dso);
        }
        self.dso
    }
}
