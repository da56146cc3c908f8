//! Any two events that the user names.

use super::start::{OPEN_TAG, Span, Start, WaitWriter, push_open, push_plain};
use super::syscalls::push_ret;
use super::unpaired::Unpaired;
use super::{Map, Moment, Pairing, lacks_field, payload_of, tid_of};
use crate::io::{Diagnostics, Error, Result, printable, quote};
use crate::record::{Record, Tags, event, number, payload, span};

const OWN_TAGS: &[&str] = &["depth", "ret", OPEN_TAG];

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
    /// A call within a call, which ends first. Its time is part of the outer one's.
    Nested,
    /// The same wait, as when a thread stops spinning for a mutex and goes to sleep.
    Continued,
    /// System calls do not nest, so the earlier one had no end, as a `read` that no `write` follows.
    Restarted,
    /// There is no telling which end is whose.
    Ambiguous,
}

/// What is open under one key.
struct Pile {
    /// The oldest start.
    since: Moment,
    start: Start,
    /// How many starts await their ends. Never 0.
    open: u64,
    /// How many there have been after the oldest.
    later: u64,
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
        let is_syscall = from.starts_with(b"syscalls:") || from.starts_with(b"raw_syscalls:");
        let implied: &[&str] = match fields[..] {
            _ if is_lock => &["tid", "lock_addr"],
            [] if from.starts_with(b"block:") => &["dev", "sector"],
            [] => &["tid"],
            _ => &[],
        };
        fields.extend(implied.iter().map(|name| name.as_bytes().to_vec()));
        let again = match &fields[..] {
            _ if is_lock => Again::Continued,
            [only] if only == b"tid" && is_syscall => Again::Restarted,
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
        match self.piles.get_mut(&self.key).filter(|pile| now.since(pile.since).is_some()) {
            Some(_) if self.again == Again::Continued => {}
            Some(pile) if self.again == Again::Restarted => {
                self.unpaired.mismatched += 1;
                pile.since = now;
                pile.start.set(record, OWN_TAGS);
            }
            Some(pile) => (pile.open, pile.later) = (pile.open + 1, pile.later + 1),
            None => {
                let pile =
                    Pile { since: now, start: Start::of(record, OWN_TAGS), open: 1, later: 0 };
                if let Some(broken) = self.piles.insert(self.key.clone(), pile) {
                    self.unpaired.broken += 1 + broken.later;
                }
            }
        }
    }

    fn close(&mut self, text: &[u8], now: Moment, out: &mut WaitWriter) -> Result<()> {
        if let Some(pile) = self.piles.get_mut(&self.key).filter(|pile| pile.open > 1) {
            pile.open -= 1;
            return Ok(());
        }
        let Some(pile) = self.piles.remove(&self.key) else {
            self.unpaired.without_start += 1;
            return Ok(());
        };
        match now.since(pile.since) {
            None => self.unpaired.broken += 1 + pile.later,
            Some(_) if self.again == Again::Ambiguous && pile.later > 0 => {
                self.unpaired.overlapping += 1 + pile.later;
            }
            Some(nanos) => {
                self.tags.clear();
                if matches!(self.again, Again::Nested | Again::Restarted) {
                    push_plain(&mut self.tags, "depth", "1");
                }
                push_ret(payload::get(text, "ret"), &mut self.tags);
                self.write(&pile, nanos, out)?;
            }
        }
        Ok(())
    }

    fn write(&self, pile: &Pile, nanos: u64, out: &mut WaitWriter) -> Result<()> {
        let (event, time) = (span::DURATION, pile.since.time);
        out.write(&pile.start, &Span { event, time, nanos, category: "", tags: &self.tags })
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

    fn finish(
        mut self,
        end: Moment,
        out: &mut WaitWriter,
        diagnostics: &Diagnostics,
    ) -> Result<()> {
        if !(self.has_starts && self.has_ends) {
            let missing = quote(if self.has_starts { &self.to } else { &self.from });
            let [from, to] = [&self.from, &self.to].map(|event| printable(event));
            let scope = if from.starts_with("block:") { "-a " } else { "" };
            return Err(Error::invalid(format!(
                "the input has no {missing}; \
                record with `perf record {scope}-e {from} -e {to} -g COMMAND`"
            )));
        }
        let mut piles: Vec<(Vec<u8>, Pile)> = self.piles.drain().collect();
        piles.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        self.tags.clear();
        push_open(&mut self.tags);
        for (_, pile) in piles {
            match (end.since(pile.since), self.again) {
                // A thread cannot end while it waits for a lock of the kernel's. It can in a call.
                (Some(nanos), Again::Continued) => self.write(&pile, nanos, out)?,
                (None, _) => self.unpaired.broken += 1 + pile.later,
                (Some(_), again) => {
                    self.unpaired.leave_open(pile.since, end);
                    match again {
                        Again::Nested => self.unpaired.inside_untimed += pile.later,
                        _ => self.unpaired.overlapping += pile.later,
                    }
                }
            }
        }
        self.unpaired.warn("pair", diagnostics);
        Ok(())
    }
}
