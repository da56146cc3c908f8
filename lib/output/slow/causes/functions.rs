//! Which function of a stack the user would recognise.
//!
//! That is the innermost of the program's own. But a helper that was inlined into many, and that
//! typical spans use too, says nothing, so its caller takes its place.

use std::borrow::Cow;

use crate::filter::runtime;
use crate::io::Result;
use crate::output::slow::print::difference;
use crate::output::slow::{SLOW, TYPICAL, Times, Verdict};
use crate::profile::{Function, Labels};
use crate::record::{Frame, NO_STACK, Record, SourceLine, Text, UNKNOWN, dso};
use crate::tally::{self, Budget, KeyTable};

/// Calls `visit` with the program's own frames, root first. If there is none, it gets the innermost
/// with a name outside the kernel, or else the leaf.
#[inline]
pub fn own_frames<'a>(record: &Record<'a>, mut visit: impl FnMut(Frame<'a>)) -> Result<()> {
    let (mut has_own, mut stand_in) = (false, None);
    for frame in record.frames()?.take_while(|frame| !runtime::is_kernel(frame)) {
        if runtime::is_own(&frame) {
            has_own = true;
            visit(frame);
        } else if frame.symbol != UNKNOWN || !frame.dso.is_empty() {
            stand_in = Some(frame);
        }
    }
    if !has_own {
        stand_in.or(record.frames()?.last()).into_iter().for_each(visit);
    }
    Ok(())
}

#[derive(Default)]
struct Uses {
    /// In it and in what it calls.
    total: Times,
    /// The last stack that went into that.
    counted: u64,
    caller: Option<u32>,
    has_other_callers: bool,
    /// The fewest frames that were seen outside it.
    depth: usize,
}

/// Memory follows the number of distinct functions.
pub struct OwnFunctions {
    /// By [`Function::push_key`].
    table: KeyTable<Uses>,
    stacks: u64,
    key: Vec<u8>,
    budget: Budget,
}

/// The functions in a packed stack, root first, and whether each was inlined.
fn unpack(stack: &[u8]) -> impl DoubleEndedIterator<Item = (u32, bool)> + Clone {
    stack.as_chunks().0.iter().map(|it| u32::from_be_bytes(*it)).map(|it| (it >> 1, it & 1 == 1))
}

impl OwnFunctions {
    pub fn new(budget: &Budget) -> OwnFunctions {
        OwnFunctions { table: KeyTable::new(), stacks: 0, key: Vec::new(), budget: budget.clone() }
    }

    #[inline]
    pub fn pack(&mut self, record: &Record<'_>, out: &mut Vec<u8>) -> Result<()> {
        own_frames(record, |Frame { symbol, dso, source, inlined, .. }| {
            let file = match dso.is_empty() {
                true => SourceLine::split(source).file.as_encoded(),
                false => dso::path(dso.as_encoded()),
            };
            self.key.clear();
            let function =
                Function { symbol, file: Text::from_encoded(file), is_in_source: dso.is_empty() };
            function.push_key(&mut self.key);
            let id = self.table.intern(&self.key, Uses::default);
            out.extend((id << 1 | u32::from(inlined)).to_be_bytes());
        })?;
        self.budget.hold(self.table.size());
        Ok(())
    }

    /// Notes a stack that has time in the spans.
    #[inline]
    pub fn add(&mut self, stack: &[u8], times: Times) {
        self.stacks += 1;
        let mut caller = None;
        for (depth, (id, _)) in unpack(stack).enumerate() {
            let uses = &mut self.table[id];
            uses.depth = if uses.counted == 0 { depth } else { depth.min(uses.depth) };
            if std::mem::replace(&mut uses.counted, self.stacks) != self.stacks {
                tally::add(&mut uses.total, times);
            }
            if let Some(caller) = caller.replace(id) {
                uses.has_other_callers |= *uses.caller.get_or_insert(caller) != caller;
            }
        }
    }

    pub fn naming<'a>(&'a self, verdict: &'a Verdict) -> Naming<'a> {
        let used = self.table.ids().filter(|id| self.table[*id].counted > 0);
        let labels = Labels::among(used.map(|id| self.table.key(id)).collect());
        Naming { table: &self.table, labels, verdict }
    }
}

pub struct Naming<'a> {
    table: &'a KeyTable<Uses>,
    labels: Labels,
    verdict: &'a Verdict,
}

impl<'a> Naming<'a> {
    /// The function that stands for `stack`, and its nearest caller that only slow spans are in.
    pub fn names(&self, stack: &[u8]) -> (Cow<'a, [u8]>, Cow<'a, [u8]>) {
        let frames = unpack(stack).rev();
        let is_helper = |id: u32| self.table[id].has_other_callers && !self.is_only_slow(id);
        let inlined = frames.clone().take_while(|(_, is_inlined)| *is_inlined).enumerate();
        let helpers = inlined.filter(|(_, (id, _))| is_helper(*id)).last().map_or(0, |it| it.0 + 1);
        let mut outwards = frames.clone().skip(helpers).map(|(id, _)| id);
        let Some(function) = outwards.next().or(unpack(stack).next().map(|(id, _)| id)) else {
            return (NO_STACK.as_encoded().into(), Cow::default());
        };
        let caller = outwards.find(|id| *id != function && self.is_only_slow(*id));
        (self.label(function), caller.map(|id| self.label(id)).unwrap_or_default())
    }

    /// Of the functions that only slow spans are in, the innermost that has about as much of the
    /// difference as any, with what it calls; and how much that is.
    pub fn greatest_cause(&self) -> Option<(Cow<'a, [u8]>, f64)> {
        let size = |id: u32| difference(self.verdict.means(self.table[id].total));
        let causes = self.table.ids().filter(|id| self.is_only_slow(*id));
        let most = causes.clone().map(size).fold(0.0, f64::max);
        let great = causes.filter(|id| size(*id) >= 0.9 * most);
        let innermost = great.max_by_key(|id| (self.table[*id].depth, self.table.key(*id)))?;
        Some((self.label(innermost), size(innermost)))
    }

    /// Whether the function has under 1% of a typical span, and far more time in a slow one.
    fn is_only_slow(&self, id: u32) -> bool {
        let (means, lengths) = (self.verdict.means(self.table[id].total), self.verdict.lengths());
        means[TYPICAL] < (lengths[TYPICAL] / 100.0).min(means[SLOW] / 20.0)
    }

    fn label(&self, id: u32) -> Cow<'a, [u8]> {
        let key = self.table.key(id);
        match Function::split_key(key) {
            // As in folded stacks, code without a name goes by its file.
            (name, file @ [_, ..]) if name == UNKNOWN.as_encoded() => match dso::base_name(file) {
                file @ [b'[', ..] => file.into(),
                file => [b"[", file, b"]"].concat().into(),
            },
            _ => self.labels.get(key),
        }
    }
}
