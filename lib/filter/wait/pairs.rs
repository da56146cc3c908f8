//! Any two events that the user names.

use super::start::{Span, Start, WaitWriter};
use super::syscalls::push_ret;
use super::unpaired::Unpaired;
use super::{Map, Moment, Pairing, lacks_field, payload_of, tid_of};
use crate::io::{Diagnostics, Error, Result, printable, quote};
use crate::record::{Record, Tags, event, number, payload};

const OWN_TAGS: &[&str] = &["depth", "ret"];

/// A flush has no sector. The kernel gives it 0 when it is issued, and this when it is complete.
const NO_SECTOR: &[u8] = b"18446744073709551615";

#[derive(Clone, Copy)]
pub enum PairEvent {
    From,
    To,
}

/// What it means if something starts while another with its key is open.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Again {
    /// A call within a call, which ends first.
    Nested,
    /// The same wait, as when a thread stops spinning for a mutex and goes to sleep.
    Continued,
    /// There is no telling which end is whose.
    Ambiguous,
}

/// What is open under one key.
#[derive(Default)]
struct Pile {
    /// Oldest first, and never empty.
    open: Vec<Open>,
    is_ambiguous: bool,
}

struct Open {
    since: Moment,
    start: Start,
}

pub struct Pairs {
    from: Vec<u8>,
    to: Vec<u8>,
    /// The fields that a start and its end have in common. `tid` is the record's thread.
    fields: Vec<Vec<u8>>,
    again: Again,
    has_starts: bool,
    has_ends: bool,
    piles: Map<Vec<u8>, Pile>,
    unpaired: Unpaired,
    /// The key of the current record.
    key: Vec<u8>,
    tags: Tags,
}

impl Pairs {
    pub fn new(from: Vec<u8>, to: Vec<u8>, mut fields: Vec<Vec<u8>>) -> Pairs {
        let is_lock = from == b"lock:contention_begin";
        let implied: &[&str] = match fields[..] {
            _ if is_lock => &["tid", "lock_addr"],
            [] if from.starts_with(b"block:") => &["dev", "sector"],
            [] => &["tid"],
            _ => &[],
        };
        fields.extend(implied.iter().map(|name| name.as_bytes().to_vec()));
        let again = match &fields[..] {
            _ if is_lock => Again::Continued,
            [only] if only == b"tid" => Again::Nested,
            _ => Again::Ambiguous,
        };
        Pairs {
            from,
            to,
            fields,
            again,
            has_starts: false,
            has_ends: false,
            piles: Map::default(),
            unpaired: Unpaired::default(),
            key: Vec::new(),
            tags: Tags::default(),
        }
    }

    fn set_key(&mut self, record: &Record<'_>, text: &[u8]) -> Result<()> {
        self.key.clear();
        for name in &self.fields {
            if name == b"tid" {
                // Each CPU has an idle thread of its own, and they all have the id 0.
                match tid_of(record)? {
                    0 => number::push(&mut self.key, -i64::from(record.cpu().unwrap_or(0)) - 2),
                    tid => number::push(&mut self.key, tid),
                }
            } else {
                let value = payload::get(text, name).ok_or_else(|| lacks_field(record, name))?;
                match payload::integer(value) {
                    _ if value == NO_SECTOR && name == b"sector" => self.key.push(b'0'),
                    Some(number) => number::push(&mut self.key, number),
                    None => self.key.extend_from_slice(value),
                }
            }
            self.key.push(0);
        }
        Ok(())
    }

    fn open(&mut self, record: &Record<'_>, now: Moment) {
        let pile = self.piles.entry(self.key.clone()).or_default();
        if pile.open.last().is_some_and(|last| now.since(last.since).is_none()) {
            self.unpaired.broken += std::mem::take(pile).open.len() as u64;
        }
        match self.again {
            Again::Continued if !pile.open.is_empty() => return,
            Again::Ambiguous => pile.is_ambiguous |= !pile.open.is_empty(),
            _ => {}
        }
        pile.open.push(Open { since: now, start: Start::of(record, OWN_TAGS) });
    }

    fn close(&mut self, text: &[u8], now: Moment, out: &mut WaitWriter) -> Result<()> {
        let found = self.piles.get_mut(&self.key).and_then(|pile| Some((pile.open.pop()?, pile)));
        let Some((Open { since, start }, pile)) = found else {
            self.unpaired.without_start += 1;
            return Ok(());
        };
        let (depth, is_ambiguous) = (pile.open.len() + 1, pile.is_ambiguous);
        if depth == 1 {
            self.piles.remove(&self.key);
        }
        match now.since(since) {
            None => self.unpaired.broken += 1,
            Some(_) if is_ambiguous => self.unpaired.overlapping += 1,
            Some(nanos) => {
                self.tags.clear();
                if self.again == Again::Nested {
                    self.tags.push("depth", itoa::Buffer::new().format(depth));
                }
                push_ret(payload::get(text, "ret"), &mut self.tags);
                let (event, time, tags) = ("duration_ns", since.time, &self.tags);
                out.write(&start, &Span { event, time, nanos, category: "", tags })?;
            }
        }
        Ok(())
    }
}

impl Pairing for Pairs {
    type Meaning = PairEvent;

    fn part(&mut self, event: &[u8]) -> Option<PairEvent> {
        if event::selects(&self.from, event) {
            self.has_starts = true;
            Some(PairEvent::From)
        } else if event::selects(&self.to, event) {
            self.has_ends = true;
            Some(PairEvent::To)
        } else {
            None
        }
    }

    #[inline]
    fn add(
        &mut self,
        part: PairEvent,
        record: &Record<'_>,
        now: Moment,
        out: &mut WaitWriter,
    ) -> Result<()> {
        let text = payload_of(record);
        self.set_key(record, &text)?;
        match part {
            PairEvent::From => self.open(record, now),
            PairEvent::To => self.close(&text, now, out)?,
        }
        Ok(())
    }

    fn finish(mut self, end: Moment, _: &mut WaitWriter, diagnostics: &Diagnostics) -> Result<()> {
        if !(self.has_starts && self.has_ends) {
            let missing = quote(if self.has_starts { &self.to } else { &self.from });
            let [from, to] = [&self.from, &self.to].map(|event| printable(event));
            let scope = if from.starts_with("block:") { "-a " } else { "" };
            return Err(Error::invalid(format!(
                "the input has no {missing}; \
                record with `perf record {scope}-e {from} -e {to} -g COMMAND`"
            )));
        }
        for open in self.piles.values().flat_map(|pile| &pile.open) {
            self.unpaired.leave_open(open.since, end);
        }
        self.unpaired.warn("pair", diagnostics);
        Ok(())
    }
}
