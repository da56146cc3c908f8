//! Rewrites stacks, one step after another.
//!
//! A record is taken apart into whole frames, so that its per-frame columns cannot fall out of
//! step. One that no step changed is copied as it is.

mod memo;
pub mod normalize;
mod step;

use std::borrow::Cow;

use self::memo::Memo;
pub use self::step::{Cut, Step};
use crate::filter::select::Patterns;
use crate::io::{Diagnostics, Output, Result};
use crate::record::{Column, Frame, Record, Sample, Text, UNKNOWN, dso};

/// What the caches of all steps may use between them.
const MEMO_BUDGET: usize = 4 << 20;

pub struct Editor {
    stages: Vec<Stage>,
    sample: Sample,
}

/// A step, and what it has learnt so far.
struct Stage {
    step: Step,
    verdicts: Verdicts,
    renamed: Memo<Option<Box<[u8]>>>,
    had_frames: bool,
    /// Whether the step has found a frame to work on.
    matched: bool,
}

/// Whether a step's pattern matches.
struct Verdicts {
    symbols: Memo<bool>,
    dsos: Memo<bool>,
}

/// A frame whose names, which are encoded, can be replaced.
struct Draft<'a> {
    symbol: Cow<'a, [u8]>,
    dso: Cow<'a, [u8]>,
    address: Text<'a>,
    offset: Text<'a>,
    source: Text<'a>,
    inlined: bool,
}

#[derive(PartialEq, Eq)]
enum Effect {
    /// Frames may have been removed, and the rest are as they were.
    Trimmed,
    Rewritten,
    Dropped,
}

impl Editor {
    pub fn new(steps: Vec<Step>) -> Editor {
        let uses_memo = |step: &&Step| matches!(step, Step::Cut(..) | Step::Rename(_));
        let budget = MEMO_BUDGET / steps.iter().filter(uses_memo).count().max(1);
        let stage = |step| Stage {
            step,
            verdicts: Verdicts { symbols: Memo::new(budget), dsos: Memo::new(budget / 8) },
            renamed: Memo::new(budget),
            had_frames: false,
            matched: false,
        };
        Editor { stages: steps.into_iter().map(stage).collect(), sample: Sample::default() }
    }

    /// Writes `record` with its new stack, unless a step drops it.
    pub fn edit(&mut self, record: &Record<'_>, out: &Output) -> Result<()> {
        let depth = record.depth();
        let mut frames = Vec::with_capacity(depth);
        frames.extend(record.frames()?.map(Draft::new));
        let mut is_rewritten = false;
        for stage in &mut self.stages {
            match stage.apply(&mut frames) {
                Effect::Dropped => return Ok(()),
                effect => is_rewritten |= effect == Effect::Rewritten,
            }
        }
        let leaf = frames.last().map(Draft::frame).unwrap_or_default();
        let copies = (record.text(Column::Symbol), record.text(Column::Dso));
        if !is_rewritten && frames.len() == depth && copies == (leaf.symbol, leaf.dso) {
            return out.write_line(record.as_bytes());
        }
        self.sample.load_without_frames(record);
        self.sample.stack.extend(frames.iter().map(Draft::frame));
        self.sample.write(out)
    }

    /// Warns about the steps that were given frames and found none to work on.
    pub fn finish(self, diagnostics: &Diagnostics) {
        let idle = self.stages.iter().filter(|stage| stage.had_frames && !stage.matched);
        for complaint in idle.filter_map(|stage| stage.step.complaint()) {
            diagnostics.warn("patterns", complaint);
        }
    }
}

impl Stage {
    fn apply(&mut self, frames: &mut Vec<Draft<'_>>) -> Effect {
        let Stage { step, verdicts, renamed, had_frames, matched } = self;
        let depth = frames.len();
        // Even a sample without frames is lost to `--show-from`, which is worth a warning.
        *had_frames |= depth > 0 || matches!(step, Step::Cut(Cut::ShowFrom, _));
        let mut is_rewritten = false;
        match step {
            Step::Cut(Cut::Hide, patterns) => {
                frames.retain(|frame| !verdicts.on_frame(patterns, frame));
                *matched |= frames.len() < depth;
            }
            Step::Cut(Cut::Show, patterns) => {
                frames.retain(|frame| verdicts.on_frame(patterns, frame));
                *matched |= !frames.is_empty();
            }
            Step::Cut(Cut::ShowFrom, patterns) => {
                let found = frames.iter().position(|frame| verdicts.on_frame(patterns, frame));
                let Some(root) = found else { return Effect::Dropped };
                frames.drain(..root);
                *matched = true;
            }
            Step::Cut(Cut::PruneFrom, patterns) => {
                let found = frames.iter().rposition(|frame| verdicts.on_symbol(patterns, frame));
                frames.truncate(found.map_or(depth, |leaf| leaf + 1));
                *matched |= found.is_some();
            }
            Step::Rename(rename) => {
                for frame in frames {
                    let symbol = frame.frame().symbol;
                    let name = renamed.get(symbol, || {
                        let name: Option<Box<[u8]>> =
                            rename.apply(symbol).map(|name| name.as_text().as_encoded().into());
                        let size = name.as_ref().map_or(0, |name| name.len());
                        (name, size)
                    });
                    if let Some(name) = name {
                        (frame.symbol, is_rewritten) = (name.to_vec().into(), true);
                    }
                }
                *matched |= is_rewritten;
            }
            Step::Normalize => {
                for Draft { symbol, dso, .. } in frames {
                    is_rewritten |= replace(symbol, |name| normalize::symbol(name, dso));
                    is_rewritten |= replace(dso, normalize::dso);
                }
            }
            Step::DropKernelTop => {
                let leaf = frames.iter().rposition(|frame| !frame.is_kernel());
                frames.truncate(leaf.unwrap_or(0) + 1);
            }
            Step::UserOnly => frames.retain(|frame| !frame.is_kernel()),
            Step::KernelOnly => {
                frames.retain(Draft::is_kernel);
                *matched |= !frames.is_empty();
            }
            Step::NoInlines => is_rewritten = remove_inlined(frames),
            Step::CollapseRecursion => collapse_recursion(frames),
            Step::MaxDepth(most) => frames.truncate(*most),
        }
        if is_rewritten { Effect::Rewritten } else { Effect::Trimmed }
    }
}

/// Returns whether `name` changed.
fn replace(name: &mut Cow<'_, [u8]>, new: impl FnOnce(&[u8]) -> Cow<'_, [u8]>) -> bool {
    let new = new(name);
    let differs = new != *name;
    if differs {
        *name = new.into_owned().into();
    }
    differs
}

/// perf marks a function as inlined whenever its debug information and its symbol disagree on
/// the name. Such a frame is the first at its address and has no file; it is a real call, and
/// stays. Returns whether there was one.
fn remove_inlined(frames: &mut Vec<Draft<'_>>) -> bool {
    let (mut previous, mut unmarked) = (Text::default(), false);
    frames.retain_mut(|frame| {
        let is_first = std::mem::replace(&mut previous, frame.address) != frame.address;
        if frame.inlined && is_first && !frame.address.is_empty() && frame.frame().dso == UNKNOWN {
            (frame.inlined, unmarked) = (false, true);
        }
        !frame.inlined
    });
    unmarked
}

/// Keeps the innermost of each run, so that a leaf keeps its address and source line.
fn collapse_recursion(frames: &mut Vec<Draft<'_>>) {
    frames.dedup_by(|callee, caller| {
        let is_named = callee.frame().symbol != UNKNOWN;
        let is_same_place = !callee.address.is_empty() && callee.address == caller.address;
        let is_same = callee.symbol == caller.symbol
            && callee.dso == caller.dso
            && (is_named || is_same_place);
        if is_same {
            callee.inlined &= caller.inlined;
            std::mem::swap(callee, caller);
        }
        is_same
    });
}

impl Verdicts {
    #[inline]
    fn on_symbol(&mut self, patterns: &Patterns, frame: &Draft<'_>) -> bool {
        let symbol = frame.frame().symbol;
        *self.symbols.get(symbol, || (patterns.matches(symbol), 0))
    }

    /// [`Patterns::matches_frame`], remembered.
    #[inline]
    fn on_frame(&mut self, patterns: &Patterns, frame: &Draft<'_>) -> bool {
        let Frame { dso, source, .. } = frame.frame();
        self.on_symbol(patterns, frame)
            || *self.dsos.get(dso, || (patterns.matches_dso(dso), 0))
            || patterns.matches(source)
    }
}

impl<'a> Draft<'a> {
    #[inline]
    fn new(Frame { symbol, dso, address, offset, inlined, source }: Frame<'a>) -> Draft<'a> {
        let (symbol, dso) = (symbol.as_encoded().into(), dso.as_encoded().into());
        Draft { symbol, dso, address, offset, source, inlined }
    }

    #[inline]
    fn frame(&self) -> Frame<'_> {
        let Draft { address, offset, source, inlined, .. } = *self;
        let (symbol, dso) = (Text::from_encoded(&self.symbol), Text::from_encoded(&self.dso));
        Frame { symbol, dso, address, offset, inlined, source }
    }

    /// Without the right to read the kernel's symbols perf names no file, and only the address
    /// tells. All ones is no address, but the end of a stack that could not be unwound.
    fn is_kernel(&self) -> bool {
        if !self.dso.is_empty() && self.frame().dso != UNKNOWN {
            return dso::is_kernel(&self.dso);
        }
        let address = self.address.as_encoded();
        address.len() == 16 && address.starts_with(b"ffff") && address != b"ffffffffffffffff"
    }
}
