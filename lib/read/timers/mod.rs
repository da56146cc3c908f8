//! Reads tasklet timer chains: each line is one path from a root of the call tree to a leaf.
//!
//! ```text
//! [{"Id":1,"Key":"Tick","hTime":1.0,"rTime":3.5},{"Id":2,"Key":"Idle","hTime":2.0,"rTime":2.25}]
//! ```
//!
//! A node is repeated on every path through it, and must count once. Its real time, unlike its
//! other figures, includes that of its children, which may come on any later line. So the tree
//! is read whole before a sample is made, and memory follows the number of distinct nodes.

mod chain;
mod contexts;
pub mod figures;

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use self::chain::Link;
pub use self::contexts::Contexts;
use self::figures::{EVENTS, Figures, REAL};
use crate::format::{Format, Reader, Sink};
use crate::io::{Diagnostics, Error, Input, Lines, Result, quote};
use crate::record::{Frame, Sample, TextBuf};

/// Each node's record holds its whole path, so the output grows with the square of the depth.
const DEEPEST: usize = 1000;

/// Reads dumps, each of which is a call tree of its own.
#[derive(Default)]
pub struct Timers {
    /// The only event to write, as a place in `EVENTS`.
    pub mode: Option<usize>,
    pub contexts: Contexts,
}

impl Reader for Timers {
    fn formats(&self) -> &[Format] {
        &[Format::TIMERS]
    }

    fn read(&mut self, input: Input, sink: Sink<'_>) -> Result<()> {
        let (mut tree, place) = (TimerTree::default(), input.place());
        let outcome = tree.read(input);
        tree.samples(&mut self.contexts, self.mode, sink).map_err(|err| err.at(place))?;
        outcome
    }

    fn finish(&mut self, diagnostics: &Diagnostics, sink: Sink<'_>) -> Result<()> {
        // A context may belong to a timer that could not be read.
        if diagnostics.has_failed() { Ok(()) } else { self.contexts.orphans(self.mode, sink) }
    }
}

/// The timers of one dump. Ids mean nothing outside it.
#[derive(Default)]
struct TimerTree {
    /// In order of arrival, so a parent comes before its children.
    nodes: Vec<TimerNode>,
    by_id: HashMap<i64, usize>,
}

struct TimerNode {
    id: i64,
    key: TextBuf,
    parent: Option<usize>,
    /// As they were read.
    figures: Figures,
    /// The real time that is not in its children.
    own_real: i64,
    /// Where it was first met.
    line: u64,
}

impl TimerTree {
    /// Adds the chains of `input`. After an error, those before it are still there.
    fn read(&mut self, input: Input) -> Result<()> {
        let mut lines = Lines::new(input)?;
        while lines.advance()? {
            let line = lines.line();
            if line.trim_ascii().is_empty() || line.starts_with(b"#") {
                continue;
            }
            let is_first = self.nodes.is_empty();
            let judge = |err: Error| if is_first { err.into_unrecognised() } else { err };
            let chain = chain::parse(line).map_err(|err| judge(err).at(lines.place()))?;
            self.add(&chain, &lines).map_err(|err| err.at(lines.place()))?;
        }
        Ok(())
    }

    fn add(&mut self, chain: &[Link<'_>], lines: &Lines) -> Result<()> {
        let chain = &chain[usize::from(chain.first().is_some_and(Link::is_added_root))..];
        if chain.len() > DEEPEST {
            let depth = chain.len();
            let message = format!("a chain of {depth} timers is over the limit of {DEEPEST}");
            return Err(Error::unreadable(message));
        }
        let (mut parent, mut key) = (None, TextBuf::default());
        for link in chain {
            let (id, figures, line) = (link.id, link.figures()?, lines.number());
            key.set(&link.key);
            let index = match self.by_id.entry(id) {
                Entry::Occupied(known) => {
                    self.nodes[*known.get()].check_repeat(&key, parent, &figures, lines)?;
                    *known.get()
                }
                Entry::Vacant(unknown) => {
                    if let Some(warning) = link.warning() {
                        lines.warn("doubtful fields", format_args!("timer {id}: {warning}"));
                    }
                    if let Some(TimerNode { own_real, .. }) = parent.map(|at| &mut self.nodes[at]) {
                        *own_real = (own_real.checked_sub(figures[REAL]))
                            .ok_or_else(|| figures::out_of_range("the children's rTime"))?;
                    }
                    let (key, own_real) = (key.clone(), figures[REAL]);
                    self.nodes.push(TimerNode { id, key, parent, figures, own_real, line });
                    *unknown.insert(self.nodes.len() - 1)
                }
            };
            parent = Some(index);
        }
        Ok(())
    }

    /// Makes a sample for each node and each event, or only the event numbered `mode`.
    fn samples(&self, contexts: &mut Contexts, mode: Option<usize>, emit: Sink<'_>) -> Result<()> {
        let sample = &mut Sample::default();
        let events = mode.map_or(0..EVENTS.len(), |event| event..event + 1);
        let mut path = Vec::new();
        for node in &self.nodes {
            path.extend(std::iter::successors(Some(node), |node| Some(&self.nodes[node.parent?])));
            sample.stack.clear();
            for node in path.drain(..).rev() {
                sample.stack.push(Frame { symbol: node.key.as_text(), ..Frame::default() });
            }
            let mut figures = node.figures;
            figures[REAL] = node.own_real;
            contexts.claim(node.id, &mut figures);
            emit_events(&figures, events.clone(), sample, emit)?;
        }
        Ok(())
    }
}

impl TimerNode {
    fn check_repeat(
        &self,
        key: &TextBuf,
        parent: Option<usize>,
        figures: &Figures,
        lines: &Lines,
    ) -> Result<()> {
        let differs = |what: &str| {
            let (name, TimerNode { id, line, .. }) = (quote(key.as_text().decode()), self);
            format!("timer {id}, {name}, had {what} on line {line}")
        };
        if self.key != *key || self.parent != parent {
            let fault = differs(if self.key == *key { "another caller" } else { "another key" });
            return Err(Error::unreadable(format!("{fault}; keep each dump in a file of its own")));
        }
        if self.figures != *figures {
            lines.warn(
                "repeated timers",
                format_args!("{}; keeping those", differs("other figures")),
            );
        }
        Ok(())
    }
}

fn emit_events(
    figures: &Figures,
    mut events: impl Iterator<Item = usize>,
    sample: &mut Sample,
    emit: Sink<'_>,
) -> Result<()> {
    // A timer is not sampled, so its line stands for no known number of samples.
    sample.count = None;
    events.try_for_each(|event| {
        sample.event.set(EVENTS[event]);
        sample.value = figures[event];
        emit(sample)
    })
}
