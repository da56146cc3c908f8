//! Makes one row of a wait, whoever ended it, and names the waker that ended most of it.

use super::parts;
use crate::io::Result;
use crate::output::slow::{Pair, Times, Verdict};
use crate::tally;

/// A function in a thread, or in a pool of them.
#[derive(Default)]
struct Waker {
    function: Vec<u8>,
    pool: Vec<u8>,
    /// The pool's name, once there are several.
    thread: Vec<u8>,
    weight: f64,
}

/// Takes keys in order: function, state, caller, waking function, pool and thread. Gives `emit`
/// names: function, state, caller, thread, waking function and its [`share`].
pub struct Wakers<'a, F> {
    verdict: &'a Verdict,
    emit: F,
    /// The first three parts.
    row: Vec<u8>,
    times: Times,
    current: Waker,
    best: Waker,
}

/// How much of a row's time its waker ended.
pub fn share(part: &[u8]) -> Option<f64> {
    str::from_utf8(part).ok()?.parse().ok()
}

impl<'a, F: FnMut(&[u8], Pair<f64>) -> Result<()>> Wakers<'a, F> {
    pub fn new(verdict: &'a Verdict, emit: F) -> Wakers<'a, F> {
        let (row, times, current, best) = Default::default();
        Wakers { verdict, emit, row, times, current, best }
    }

    pub fn add(&mut self, key: &[u8], times: Times) -> Result<()> {
        let [own @ .., function, pool, thread] = parts::<6>(key);
        let row = own.join(&b'\t');
        if row != self.row {
            self.end_row()?;
            self.row = row;
        }
        tally::add(&mut self.times, times);
        if (function, pool) == (&self.current.function[..], &self.current.pool[..]) {
            self.current.thread = pool.into();
        } else {
            self.end_waker();
            let [function, pool, thread] = [function, pool, thread].map(Vec::from);
            self.current = Waker { function, pool, thread, weight: 0.0 };
        }
        self.current.weight += self.verdict.means(times).iter().sum::<f64>();
        Ok(())
    }

    fn end_waker(&mut self) {
        let waker = std::mem::take(&mut self.current);
        if !waker.thread.is_empty() && waker.weight > self.best.weight {
            self.best = waker;
        }
    }

    fn end_row(&mut self) -> Result<()> {
        self.end_waker();
        let Waker { function, thread, weight, .. } = std::mem::take(&mut self.best);
        let means = self.verdict.means(std::mem::take(&mut self.times));
        let share =
            (weight > 0.0).then(|| (weight / means.iter().sum::<f64>()).min(1.0).to_string());
        let name =
            [&self.row[..], &thread, &function, share.unwrap_or_default().as_bytes()].join(&b'\t');
        (self.emit)(&name, means)
    }

    pub fn finish(mut self) -> Result<()> {
        self.end_row()
    }
}
