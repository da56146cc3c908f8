//! Adds up the samples that differ only in what `--merge` drops, before any becomes text.
//!
//! Equal stacks may still come out apart, as when the sums were full. The merging proper is done
//! later, as for any records.

use std::cmp::Ordering;
use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;

use super::place::FrameNames;
use crate::format::Sink;
use crate::io::Result;
use crate::record::{Cursor, Sample, Tags, Text, TextBuf};
use crate::tally::{self, KeyTable};

/// About what a branch takes, with its share of a table that is growing.
const BRANCH_SIZE: usize = 80;

/// So many branches are handed over at a time. Their records mostly fit in a pipe.
const HANDED_OVER: usize = 2048;

/// The number of a stack of names, under the labels of its samples.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct StackNumber(u32);

/// A call tree for each set of labels.
pub struct StackSums {
    /// A caller comes before its callees.
    branches: Vec<Branch>,
    /// Most branches have one callee, which is then the next branch. These are the others.
    callees: HashMap<(StackNumber, *const FrameNames), StackNumber>,
    labels: KeyTable<Labels>,
    /// Room to put a key of `labels` together.
    key: Vec<u8>,
    budget: usize,
    /// The branches before this one have been handed over once.
    unsent: usize,
}

struct Branch {
    /// For a root, the number of its labels.
    caller: StackNumber,
    /// Absent for a root.
    names: Option<Rc<FrameNames>>,
    value: i64,
    count: u64,
}

/// What a sample keeps beside its stack.
struct Labels {
    event: TextBuf,
    comm: TextBuf,
    tags: Tags,
    root: StackNumber,
}

impl StackSums {
    pub(super) fn new(budget: usize) -> StackSums {
        let (branches, callees, key) = Default::default();
        StackSums { branches, callees, labels: KeyTable::new(), key, budget, unsent: 0 }
    }

    /// The stack without frames that has the labels of `sample`.
    #[inline]
    pub(super) fn root(&mut self, sample: &Sample) -> StackNumber {
        let Sample { event, comm, tags, .. } = sample;
        self.key.clear();
        for part in [event.as_text().as_encoded(), comm.as_text().as_encoded(), tags.as_encoded()] {
            self.key.extend_from_slice(part);
            self.key.push(b'\t');
        }
        let number = StackNumber(self.labels.len() as u32);
        let id = self.labels.intern(&self.key, || {
            let root = grow(&mut self.branches, number, None);
            Labels { event: event.clone(), comm: comm.clone(), tags: tags.clone(), root }
        });
        self.labels[id].root
    }

    /// The stack in which `caller` calls `names`.
    #[inline]
    pub(super) fn call(&mut self, caller: StackNumber, names: &Rc<FrameNames>) -> StackNumber {
        let StackSums { branches, callees, .. } = self;
        let next = StackNumber(caller.0 + 1);
        match branches.get(next.0 as usize) {
            None => grow(branches, caller, Some(names)),
            Some(Branch { caller: theirs, names: Some(it), .. })
                if *theirs == caller && Rc::ptr_eq(it, names) =>
            {
                next
            }
            Some(_) => {
                let new = || grow(branches, caller, Some(names));
                *callees.entry((caller, Rc::as_ptr(names))).or_insert_with(new)
            }
        }
    }

    /// Adds one sample. Returns false instead if the sum would be too large.
    #[inline]
    pub(super) fn add(&mut self, node: StackNumber, value: i64) -> bool {
        let branch = &mut self.branches[node.0 as usize];
        let Some(sum) = branch.value.checked_add(value) else { return false };
        (branch.value, branch.count) = (sum, branch.count + 1);
        true
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.branches.len() * BRANCH_SIZE + 2 * self.labels.size() > self.budget
    }

    /// Gives `sink` the sums so far of stacks that have been here for a while, each only once.
    /// Most stacks never come again, so whoever reads them has little left to do at the end.
    #[inline]
    pub(super) fn hand_over_some(&mut self, sink: Sink<'_>) -> Result<()> {
        if self.branches.len() < self.unsent + 2 * HANDED_OVER {
            return Ok(());
        }
        let some = self.unsent..self.unsent + HANDED_OVER;
        self.write(self.leaves(some.clone()), sink)?;
        self.unsent = some.end;
        self.branches[some].iter_mut().for_each(|branch| (branch.value, branch.count) = (0, 0));
        Ok(())
    }

    /// Gives `sink` a sample for each sum, and starts again. No [`StackNumber`] holds after this.
    pub(super) fn flush(&mut self, sink: Sink<'_>) -> Result<()> {
        let sums = std::mem::replace(self, StackSums::new(self.budget));
        sums.write(sums.leaves(0..sums.branches.len()), sink)
    }

    /// Gives `sink` a sample for each sum, in the order that their records would have if they were
    /// sorted from `event` as far as `symbol`.
    pub fn finish(mut self, sink: Sink<'_>) -> Result<()> {
        self.callees = HashMap::default();
        let mut labels: Vec<u32> = Vec::with_capacity(self.branches.len());
        for Branch { caller, names, .. } in &self.branches {
            labels.push(if names.is_some() { labels[caller.0 as usize] } else { caller.0 });
        }
        // Far fewer texts have to be compared once the leaves that share theirs are together.
        let names = |leaf: usize| self.branches[leaf].names.as_ref();
        let mut leaves: Vec<_> = self
            .leaves(0..self.branches.len())
            .map(|leaf| ((labels[leaf], names(leaf).map(Rc::as_ptr)), leaf))
            .collect();
        leaves.sort_unstable();
        let mut groups: Vec<_> = (leaves.chunk_by(|(a, _), (b, _)| a == b))
            .map(|group| {
                let ((number, _), leaf) = group[0];
                let Labels { event, comm, .. } = &self.labels[number];
                let symbol = names(leaf).map(|names| names.innermost()).unwrap_or_default();
                ([event.as_text(), comm.as_text(), symbol], group)
            })
            .collect();
        groups.sort_unstable_by(|(a, _), (b, _)| {
            let mut orders = a.iter().zip(b).map(|(&a, &b)| compare_columns(a, b));
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        });
        self.write(groups.into_iter().flat_map(|(_, group)| group).map(|&(_, leaf)| leaf), sink)
    }

    /// Those of `branches` that have samples of their own.
    fn leaves(&self, branches: Range<usize>) -> impl Iterator<Item = usize> {
        branches.filter(|&index| self.branches[index].count > 0)
    }

    fn write(&self, leaves: impl Iterator<Item = usize>, sink: Sink<'_>) -> Result<()> {
        let StackSums { branches, labels, .. } = self;
        let (mut sample, mut cursor) = (Sample::default(), Cursor::default());
        let branch = |node: u32| &branches[node as usize];
        let caller_of = |node| branch(node).names.is_some().then_some(branch(node).caller.0);
        for leaf in leaves {
            cursor.aim(leaf as u32, caller_of, &mut sample.stack);
            while let Some(node) = cursor.descend(&sample.stack) {
                if let Branch { caller, names: Some(names), .. } = branch(node) {
                    let caller = branch(caller.0).names.as_deref();
                    names.push_to(&mut sample.stack, Text::default(), caller);
                }
            }
            let (root, _) = cursor.steps()[0];
            let Labels { event, comm, tags, .. } = &labels[branch(root).caller.0];
            sample.event.copy_from(event.as_text());
            sample.comm.copy_from(comm.as_text());
            sample.tags.clear();
            sample.tags.append(tags);
            (sample.value, sample.count) = (branches[leaf].value, Some(branches[leaf].count));
            sink(&sample)?;
        }
        Ok(())
    }
}

/// Orders two texts as they are ordered in a line, where each is followed by a tab.
#[inline]
fn compare_columns(a: Text<'_>, b: Text<'_>) -> Ordering {
    let (a, b) = (a.or_dash(), b.or_dash());
    if std::ptr::eq(a, b) {
        return Ordering::Equal;
    }
    let shared = tally::common_len(a, b);
    let next = |text: &[u8]| text.get(shared).copied().unwrap_or(b'\t');
    next(a).cmp(&next(b))
}

fn grow(
    branches: &mut Vec<Branch>,
    caller: StackNumber,
    names: Option<&Rc<FrameNames>>,
) -> StackNumber {
    branches.push(Branch { caller, names: names.cloned(), value: 0, count: 0 });
    StackNumber(branches.len() as u32 - 1)
}
