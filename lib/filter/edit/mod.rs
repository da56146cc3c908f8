//! Rewrites stacks, one step after another. A record that no step changed is copied as it is.

mod draft;
mod memo;
mod step;

use std::borrow::Cow;

use self::draft::{EditedFrame, EditedStack};
use self::memo::Memo;
pub use self::step::{Cut, Step};
use crate::filter::select::Patterns;
use crate::io::{Diagnostics, Result};
use crate::record::{Column, Loss, Record, Sample, Text, event};
use crate::symbols::name::normalize;

/// What the caches of all steps may use between them.
const MEMO_BUDGET: usize = 5 << 20;

/// The tag with the name of the thread that ended a wait.
const WAKER: &str = "waker";

pub struct Editor {
    stages: Vec<Stage>,
    merges_pools: bool,
    sample: Sample,
}

/// What became of a record.
pub enum Edited<'a> {
    Dropped,
    Same,
    Changed(&'a Sample),
}

/// A step, and what it has learnt so far.
struct Stage {
    step: Step,
    /// Whether the step's pattern matches a symbol.
    verdicts: Memo<bool>,
    /// The new name of a symbol, if the step gives it one.
    names: Memo<Option<Vec<u8>>>,
    had_frames: bool,
    /// Whether the step has found a frame to work on.
    matched: bool,
}

impl Editor {
    pub fn new(steps: Vec<Step>) -> Editor {
        let has_memo =
            |step: &&Step| matches!(step, Step::Cut(..) | Step::Rename(_) | Step::Normalize);
        let budget = MEMO_BUDGET / steps.iter().filter(has_memo).count().max(1);
        let stage = |step| {
            let (verdicts, names) = (Memo::new(budget), Memo::new(budget));
            Stage { step, verdicts, names, had_frames: false, matched: false }
        };
        let merges_pools = steps.iter().any(|step| matches!(step, Step::Pools));
        Editor {
            stages: steps.into_iter().map(stage).collect(),
            merges_pools,
            sample: Sample::default(),
        }
    }

    /// Applies each step to the stack of `record`.
    pub fn edit(&mut self, record: &Record<'_>) -> Result<Edited<'_>> {
        if Loss::is_one(record) {
            return Ok(Edited::Same);
        }
        let depth = record.depth();
        let mut draft = EditedStack::new(record.frames()?, depth);
        if !self.stages.iter_mut().all(|stage| stage.apply(&mut draft)) {
            return Ok(Edited::Dropped);
        }
        // Time that was spent in a function was spent in its caller too, but its calls are its own.
        let has_lost_leaf = depth > 0 && !draft.frames.last().is_some_and(|it| it.was_leaf);
        if has_lost_leaf && record.event() == event::CALLS {
            return Ok(Edited::Dropped);
        }
        let leaf = draft.finished().next_back().unwrap_or_default();
        let copies = (record.text(Column::Symbol), record.text(Column::Dso));
        let is_numbered = |name: Text<'_>| name.as_encoded().iter().any(u8::is_ascii_digit);
        let is_pooled = self.merges_pools
            && (is_numbered(record.comm()) || record.tag(WAKER).is_some_and(is_numbered));
        if !is_pooled
            && !draft.is_rewritten
            && draft.frames.len() == depth
            && copies == (leaf.symbol, leaf.dso)
        {
            return Ok(Edited::Same);
        }
        self.sample.load_without_frames(record);
        self.sample.stack.extend(draft.finished());
        if is_pooled {
            name_pools(record, &mut self.sample);
        }
        Ok(Edited::Changed(&self.sample))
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
    /// Returns whether the sample is kept.
    fn apply(&mut self, draft: &mut EditedStack<'_>) -> bool {
        let Stage { step, verdicts, names, had_frames, matched } = self;
        // Even a sample without frames is lost to `--show-from`, which is worth a warning.
        *had_frames |= !draft.frames.is_empty() || matches!(step, Step::Cut(Cut::ShowFrom, _));
        match step {
            Step::Cut(how, patterns) => {
                let found = cut(*how, patterns, verdicts, draft);
                *matched |= found;
                return found || *how != Cut::ShowFrom;
            }
            Step::Rename(rename) => {
                for frame in &mut draft.frames {
                    if let Some(name) = new_name(names, frame.symbol(), |old| rename.apply(old)) {
                        (frame.symbol, draft.is_rewritten, *matched) = (name.into(), true, true);
                    }
                }
            }
            Step::Normalize => normalize(names, draft),
            Step::Pools => {}
            Step::DropKernelTop => {
                let is_kernel = draft.is_kernel();
                let leaf = draft.frames.iter().rposition(|frame| !is_kernel(frame));
                draft.frames.truncate(leaf.unwrap_or(0) + 1);
            }
            Step::UserOnly | Step::KernelOnly => {
                let (is_kernel, wanted) = (draft.is_kernel(), matches!(step, Step::KernelOnly));
                draft.frames.retain(|frame| is_kernel(frame) == wanted);
                *matched |= !draft.frames.is_empty();
            }
            Step::NoInlines => draft.remove_inlined(),
            Step::CollapseRecursion => draft.collapse_recursion(),
            Step::MaxDepth(most) => draft.frames.truncate(*most),
        }
        true
    }
}

/// Returns whether any frame matched.
fn cut(
    how: Cut,
    patterns: &Patterns,
    verdicts: &mut Memo<bool>,
    draft: &mut EditedStack<'_>,
) -> bool {
    // pprof prunes by the function alone, and otherwise tries its file and its source too.
    let is_wide = how != Cut::PruneFrom;
    let files = draft.judge_files(|file| is_wide && patterns.matches_dso(file));
    let mut found = false;
    let mut matches = |frame: &EditedFrame<'_>| {
        let symbol = frame.symbol();
        let matches = files[frame.file]
            || *verdicts.get(symbol, || (patterns.matches(symbol), 0))
            || is_wide && patterns.matches(frame.source);
        found |= matches;
        matches
    };
    let frames = &mut draft.frames;
    match how {
        Cut::Hide => frames.retain(|frame| !matches(frame)),
        Cut::Show => frames.retain(matches),
        Cut::ShowFrom => drop(frames.drain(..frames.iter().position(matches).unwrap_or(0))),
        Cut::PruneFrom => {
            frames.truncate(frames.iter().rposition(matches).map_or(usize::MAX, |leaf| leaf + 1))
        }
    }
    found
}

fn normalize(names: &mut Memo<Option<Vec<u8>>>, draft: &mut EditedStack<'_>) {
    let changed = |old: &[u8], new: Cow<'_, [u8]>| (new != old).then(|| new.into_owned());
    for frame in &mut draft.frames {
        let file = &draft.files[frame.file];
        let make =
            |old: Text<'_>| changed(old.as_encoded(), normalize::symbol(old.as_encoded(), file));
        let name = match frame.symbol() {
            old if normalize::depends_on_file(old.as_encoded()) => make(old),
            old => new_name(names, old, make),
        };
        if let Some(name) = name {
            (frame.symbol, draft.is_rewritten) = (name.into(), true);
        }
    }
    for file in &mut draft.files {
        if let Some(name) = changed(file, normalize::dso(file)) {
            (*file, draft.is_rewritten) = (name.into(), true);
        }
    }
}

/// Gives `sample`, a copy of `record`, the names of its thread's pool and of its waker's.
fn name_pools(record: &Record<'_>, sample: &mut Sample) {
    sample.comm.copy_from(Text::from_encoded(&normalize::thread(record.comm().as_encoded())));
    sample.tags.clear();
    for (key, value) in record.tags() {
        let value = value.as_encoded();
        let value = if key == WAKER { normalize::thread(value) } else { value.into() };
        sample.tags.push_encoded(key, Text::from_encoded(&value));
    }
}

/// What `make` gives for `old`, remembered.
#[inline]
fn new_name(
    names: &mut Memo<Option<Vec<u8>>>,
    old: Text<'_>,
    make: impl FnOnce(Text<'_>) -> Option<Vec<u8>>,
) -> Option<Vec<u8>> {
    let make = || {
        let name = make(old);
        let size = name.as_ref().map_or(0, Vec::capacity);
        (name, size)
    };
    names.get(old, make).clone()
}
