//! The rows by default: a function of the program's own, its state, and who woke it.

mod functions;
mod wakers;

use bstr::ByteSlice;

use self::functions::OwnFunctions;
pub(super) use self::functions::own_frames;
use self::wakers::Wakers;
use super::print::{Rows, difference};
use super::{Times, Verdict, View};
use crate::filter::wait::stretch::state_of;
use crate::io::{Result, percent, printable};
use crate::record::{Record, Text};
use crate::symbols::name::normalize;
use crate::table::{Cell, Heading, Printer};
use crate::tally::{Budget, Tally};

pub struct Causes {
    functions: OwnFunctions,
    /// By state, waking function and waking thread, each followed by a tab, and then the stack.
    stacks: Tally<6>,
    budget: Budget,
}

impl View for Causes {
    #[inline]
    fn pack(&mut self, record: &Record<'_>, out: &mut Vec<u8>) -> Result<()> {
        let [function, thread] =
            ["waker_function", "waker"].map(|it| record.tag(it).unwrap_or_default());
        for text in [state_of(record), function, thread] {
            out.extend_from_slice(text.as_encoded());
            out.push(b'\t');
        }
        self.functions.pack(record, out)
    }

    #[inline]
    fn add(&mut self, packed: &[u8], times: Times) -> Result<()> {
        let [.., stack] = parts::<4>(packed);
        self.functions.add(stack, times);
        self.stacks.add(packed, times)
    }
}

/// The first parts of `key` between tabs, and the rest.
fn parts<const N: usize>(key: &[u8]) -> [&[u8]; N] {
    let mut parts = key.splitn_str(N, "\t");
    [(); N].map(|()| parts.next().unwrap_or_default())
}

impl Causes {
    pub fn new(budget: &Budget) -> Causes {
        let (functions, stacks) = (OwnFunctions::new(budget), Tally::new(budget));
        Causes { functions, stacks, budget: budget.clone() }
    }

    pub fn print(self, verdict: &Verdict, printer: &Printer<'_>) -> Result<()> {
        let Causes { functions, stacks, budget } = self;
        let (naming, mut named, mut has_callers) =
            (functions.naming(verdict), Tally::new(&budget), false);
        stacks.finish(|packed, times| {
            let [state, waking, thread, stack] = parts(packed);
            let (function, caller) = naming.names(stack);
            has_callers |= !caller.is_empty() && verdict.means(times) != [0.0; 2];
            let pool = normalize::thread(thread);
            named.add(&[&function, state, &caller, waking, &pool, thread].join(&b'\t'), times)
        })?;
        let mut rows = Rows::new(verdict, &budget);
        let mut wakers = Wakers::new(verdict, |name: &[u8], means| rows.add(name, means));
        named.finish(|key, times| wakers.add(key, times))?;
        wakers.finish()?;
        let remark = |first: f64| {
            let (function, own) = naming.greatest_cause()?;
            let whole = difference(verdict.lengths());
            // More than all of it only shows that typical spans had too few samples.
            (own - first > whole / 20.0 && own < whole * 1.05).then(|| {
                let (name, share) =
                    (printable(&Text::from_encoded(&function).decode()), percent(own / whole));
                format!("{share} of the difference is in {name} and what it calls")
            })
        };
        if printer.format.is_for_people() {
            let mut headings = ["symbol", "state", "under", "woken by"].map(Heading::text).to_vec();
            headings.drain(2..3 - usize::from(has_callers));
            rows.print(printer, headings, Some(1), |name| readable(name, has_callers), remark)
        } else {
            let texts = ["symbol", "state", "under", "waker", "waker_function"].map(Heading::text);
            let headings = texts.into_iter().chain([Heading::number("waker_percent")]).collect();
            rows.print(printer, headings, Some(1), exact, remark)
        }
    }
}

/// The cells of a name from [`Wakers`], for programs.
fn exact(name: &[u8]) -> Vec<Cell<'_>> {
    let [texts @ .., share] = parts::<6>(name);
    let cell = |text| match Text::from_encoded(text) {
        text if text.is_empty() => Cell::Absent,
        text => Cell::Text(text.decode()),
    };
    texts
        .into_iter()
        .map(cell)
        .chain([wakers::share(share).map_or(Cell::Absent, Cell::Share)])
        .collect()
}

fn readable(name: &[u8], has_callers: bool) -> Vec<Cell<'_>> {
    let [function, state, caller, thread, waking, share] = parts(name);
    let decoded = |text| Text::from_encoded(text).decode();
    let mut waker = decoded(thread).into_owned();
    if !waking.is_empty() {
        waker.extend([b" in ", &*decoded(waking)].concat());
    }
    match wakers::share(share) {
        Some(share @ ..0.95) => waker.extend(format!(" ({})", percent(share)).bytes()),
        None if matches!(state, b"sleeping" | b"uninterruptible") => waker.extend(b"[unseen]"),
        _ => {}
    }
    let texts = [function, state].into_iter().chain(has_callers.then_some(caller));
    texts.map(decoded).chain([waker.into()]).map(Cell::Text).collect()
}
