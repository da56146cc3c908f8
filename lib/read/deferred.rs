//! Joins the two parts of the call chains of `perf record --call-graph fp,defer`.
//!
//! Such a sample has only its kernel frames, and a cookie. The user frames come once, with the same
//! cookie, when the thread leaves the kernel. That may be much later, so all samples behind one
//! that waits are held back, on disk if need be, and come out in their order.

use std::collections::BTreeSet;
use std::fmt::Display;

use foldhash::HashMap;

use crate::format::Sink;
use crate::io::{Diagnostics, Result, plural};
use crate::record::{Record, Sample, Stack};
use crate::tally::Sorter;

/// The bytes of the samples that wait, and of those held behind them.
const MOST_WAITING: usize = 32 << 20;
const MOST_HELD: usize = 4 << 20;

/// Says that the user frames of a sample come later.
#[derive(Clone, Copy)]
pub struct Deferral {
    pub tid: Option<i64>,
    pub cookie: u64,
    /// Whether the sample's own frames only stand in for them until then.
    pub replaces: bool,
}

/// Samples are numbered as they arrive.
pub struct Joiner {
    next_in: u64,
    next_out: u64,
    /// A thread is in the kernel only once at a time, so its samples have one cookie.
    threads: HashMap<Option<i64>, Vec<Waiting>>,
    /// The number of each thread's first sample there.
    firsts: BTreeSet<(u64, Option<i64>)>,
    size: usize,
    /// Complete samples that are not yet due, as lines.
    held: Sorter,
    line: Vec<u8>,
    /// Samples whose user frames never came.
    pub unjoined: u64,
}

struct Waiting {
    number: u64,
    deferral: Deferral,
    sample: Sample,
}

impl Default for Joiner {
    fn default() -> Joiner {
        Joiner {
            next_in: 0,
            next_out: 0,
            threads: HashMap::default(),
            firsts: BTreeSet::new(),
            size: 0,
            held: Sorter::new(MOST_HELD),
            line: Vec::new(),
            unjoined: 0,
        }
    }
}

impl Joiner {
    #[inline]
    pub fn add(
        &mut self,
        sample: &Sample,
        deferral: Option<Deferral>,
        sink: Sink<'_>,
    ) -> Result<()> {
        let number = self.next_in;
        self.next_in += 1;
        match deferral {
            None => self.pass_on(number, sample, sink),
            Some(deferral) => self.hold(Waiting { number, deferral, sample: sample.clone() }, sink),
        }
    }

    /// Whether every sample so far has been passed on.
    pub fn is_empty(&self) -> bool {
        self.next_out == self.next_in
    }

    /// How many samples wait for these user frames.
    pub fn waiting(&self, tid: Option<i64>, cookie: u64) -> usize {
        self.threads.get(&tid).filter(|all| all[0].deferral.cookie == cookie).map_or(0, Vec::len)
    }

    /// Takes in the user frames for a cookie.
    pub fn join(
        &mut self,
        tid: Option<i64>,
        cookie: u64,
        user: &Stack,
        sink: Sink<'_>,
    ) -> Result<()> {
        if self.waiting(tid, cookie) == 0 {
            return Ok(());
        }
        for Waiting { number, deferral, mut sample } in self.remove(tid) {
            if !user.is_empty() {
                let own = std::mem::replace(&mut sample.stack, user.clone());
                sample.stack.extend(own.frames().filter(|_| !deferral.replaces));
            }
            self.pass_on(number, &sample, sink)?;
        }
        self.release(sink)
    }

    /// Lets the samples of a thread go as they are.
    pub fn give_up(&mut self, tid: Option<i64>, sink: Sink<'_>) -> Result<()> {
        self.pass_unjoined(tid, sink)?;
        self.release(sink)
    }

    /// Lets all samples go.
    pub fn finish(&mut self, sink: Sink<'_>) -> Result<()> {
        while let Some(&(_, tid)) = self.firsts.first() {
            self.pass_unjoined(tid, sink)?;
        }
        self.release(sink)
    }

    fn hold(&mut self, new: Waiting, sink: Sink<'_>) -> Result<()> {
        let tid = new.deferral.tid;
        if self.waiting(tid, new.deferral.cookie) == 0 {
            self.pass_unjoined(tid, sink)?;
            self.firsts.insert((new.number, tid));
        }
        self.size += new.size();
        self.threads.entry(tid).or_default().push(new);
        while self.size > MOST_WAITING
            && let Some(&(_, oldest)) = self.firsts.first()
        {
            self.pass_unjoined(oldest, sink)?;
        }
        self.release(sink)
    }

    fn pass_unjoined(&mut self, tid: Option<i64>, sink: Sink<'_>) -> Result<()> {
        let all = self.remove(tid);
        self.unjoined += all.len() as u64;
        all.iter().try_for_each(|waiting| self.pass_on(waiting.number, &waiting.sample, sink))
    }

    fn remove(&mut self, tid: Option<i64>) -> Vec<Waiting> {
        let Some(all) = self.threads.remove(&tid) else { return Vec::new() };
        self.firsts.remove(&(all[0].number, tid));
        self.size -= all.iter().map(Waiting::size).sum::<usize>();
        all
    }

    #[inline]
    fn pass_on(&mut self, number: u64, sample: &Sample, sink: Sink<'_>) -> Result<()> {
        if number == self.next_out {
            self.next_out += 1;
            return sink(sample);
        }
        self.line.clear();
        sample.write_to(&mut self.line)?;
        self.held.push(number, &self.line[..self.line.len() - 1])
    }

    /// Writes the held samples up to the first that waits.
    fn release(&mut self, sink: Sink<'_>) -> Result<()> {
        let end = self.firsts.first().map_or(self.next_in, |(first, _)| *first);
        if std::mem::replace(&mut self.next_out, end) == end {
            return Ok(());
        }
        let mut sample = Sample::default();
        self.held.drain(end - 1, |_, line| {
            sample.load(&Record::parse(line)?)?;
            sink(&sample)
        })
    }
}

impl Waiting {
    fn size(&self) -> usize {
        size_of::<Waiting>() + self.sample.stack.size()
    }
}

pub fn warn_of_unjoined(samples: u64, file: impl Display, diagnostics: &Diagnostics) {
    if samples > 0 {
        let samples = plural(samples, "sample");
        let message = format_args!(
            "{file}: the deferred call chains of {samples} never came, so their user frames are \
            missing"
        );
        diagnostics.warn("deferred call chains", message);
    }
}
