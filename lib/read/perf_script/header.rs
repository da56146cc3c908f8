//! The first line of a sample, up to the event's name.
//!
//! ```text
//! pool 2 worker   812/815   [003] K      5021.000417:     250000 cpu-clock: ...
//! comm            ids       cpu   misc   time             period event
//! ```
//!
//! Any field may be missing, and a thread's name may look like any of them. So we find the time,
//! or failing that the event, and work leftwards: what is left over is the name.

use std::ops::Range;

use bstr::ByteSlice;

use super::period;
use super::words::{Span, Word, is_blank};
use crate::record::{Time, event, number};

/// The kernel cuts a thread's name to this many bytes.
const COMM_LEN: usize = 15;

/// The widths that perf pads to.
const COMM_WIDTH: usize = 16;
const LATENCY_COMM_WIDTH: usize = 8;
const ID_WIDTH: usize = 5;
const WIDE_ID_WIDTH: usize = 7;
const MISC_WIDTH: usize = 6;
const SECONDS_WIDTH: usize = 5;
const PERIOD_WIDTH: usize = 10;

/// Spans and offsets count from the start of the line.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Header {
    pub comm: Span,
    pub pid: Option<i64>,
    /// The second id of a pair, or a lone one.
    pub id: Option<i64>,
    pub cpu: Option<u32>,
    pub time: Option<Time>,
    /// The digits after the dot in the time.
    pub decimals: Span,
    /// Digits, which may be too many for a record, or whatever a person typed in their place.
    pub period: Span,
    pub event: Span,
    /// Where the fields above end.
    pub end: usize,
    /// Whether a `PERF_RECORD_` name follows: this is a side-band record and not a sample.
    pub side_band: bool,
    pub proof: Proof,
}

/// How sure we are that a line is a header. With few fields, any short text could be one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Proof {
    /// It is one if frames follow.
    #[default]
    Weak,
    /// It is padded exactly as perf would pad it.
    Aligned,
    /// It has fields that other text does not.
    Certain,
}

/// Which fields a header has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct HeaderFields {
    pub id: bool,
    pub cpu: bool,
    pub time: bool,
    pub period: bool,
    pub event: bool,
}

/// What a number at the end of a thread's name is, if it is not padded like an id.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unpadded {
    Id,
    PartOfName,
}

impl Unpadded {
    /// Headers go on as they began. The first is judged by whether perf has padded it.
    fn judge(previous: Option<HeaderFields>, is_padded: impl FnOnce() -> bool) -> Unpadded {
        if previous.map_or_else(is_padded, |shape| !shape.id) {
            Unpadded::PartOfName
        } else {
            Unpadded::Id
        }
    }
}

/// What became of the fields before the time.
struct Lead<'a> {
    comm: &'a [u8],
    comm_end: usize,
    /// Whether there is more than a name, and all of it is padded as perf pads.
    padded: bool,
}

impl Header {
    /// Reads `line`, given the shape of the header before it.
    #[inline]
    pub fn parse(line: &[u8], previous: Option<HeaderFields>) -> Option<Header> {
        match find_time(line) {
            Some((word, time)) => Header::with_time(line, word, time, previous),
            None => Header::without_time(line, previous),
        }
    }

    pub fn shape(&self) -> HeaderFields {
        HeaderFields {
            id: self.id.is_some(),
            cpu: self.cpu.is_some(),
            time: self.time.is_some(),
            period: !self.period.is_empty(),
            event: !self.event.is_empty(),
        }
    }

    #[inline]
    fn with_time(
        line: &[u8],
        stamp: Word<'_>,
        time: Time,
        previous: Option<HeaderFields>,
    ) -> Option<Header> {
        let mut header =
            Header { time: Some(time), end: stamp.end, proof: Proof::Certain, ..Header::default() };
        let period = header.take_period_and_event(line);

        let seconds = stamp.text.find_byte(b'.')?;
        let decimals = stamp.text.len() - seconds - 2;
        header.decimals = Span::new(stamp.end - 1 - decimals, stamp.end - 1);
        let after_tabs = period.is_some_and(|word| {
            line[word.gap] == b'\t' || word.padding() > 7 && word.width() != PERIOD_WIDTH
        });
        if decimals < 6 && after_tabs {
            // The oldest simpleperf printed the microseconds without their leading zeros.
            let micros = number::parse::<u64>(&stamp.text[seconds + 1..][..decimals])?;
            let whole = time.nanos() - time.nanos() % 1_000_000_000;
            header.time = Some(Time::new(whole.checked_add(micros * 1000)?, 6));
        }

        // In `worker 12   1.000000:` the 12 is no id, since perf would have padded it. That only
        // holds if perf did the padding, and not a person or simpleperf.
        let is_exact =
            |padding: usize, len: usize, width: usize| padding == width.saturating_sub(len);
        let misc = Word::before(line, stamp.start)
            .filter(|word| is_misc(word.text) && !is_whole_name(*word));
        let misc_padding = misc.map_or(0, |word| MISC_WIDTH - word.text.len() - 1);
        let by_perf = is_exact(stamp.padding().wrapping_sub(misc_padding), seconds, SECONDS_WIDTH)
            && period.is_none_or(|word| is_exact(word.padding(), word.text.len(), PERIOD_WIDTH));
        let has_padding = stamp.padding() > 0 || period.is_some_and(|word| word.padding() > 0);
        let unpadded = Unpadded::judge(previous, || by_perf && has_padding);

        let field =
            stamp.start.saturating_sub(SECONDS_WIDTH.saturating_sub(seconds)).max(stamp.gap);
        let lead = header.take_lead(line, field, unpadded);
        let is_usual = lead.comm.len() <= COMM_LEN && matches!(decimals, 6 | 9);
        (is_usual || header.id.is_some() || header.cpu.is_some()).then_some(header)
    }

    /// Reads rightwards from the time, and returns the period.
    #[inline]
    fn take_period_and_event<'a>(&mut self, line: &'a [u8]) -> Option<Word<'a>> {
        let mut next = Word::after(line, self.end);
        let mut period = None;
        if let Some(typed) = next.and_then(|word| typed_period(line, word)) {
            (self.period, self.end) = (Span::new(typed.start, typed.end), typed.end);
            next = Word::after(line, typed.end);
        } else if let Some(word) = next.filter(|word| number::is_decimal(word.text)) {
            next = Word::after(line, word.end);
            // An address may have only decimal digits, but it is wider and no event follows it.
            if word.is_address() && !next.is_some_and(is_event) {
                return None;
            }
            (self.period, self.end, period) = (Span::locate(line, word.text), word.end, Some(word));
        }
        match next {
            Some(word) if is_side_band(word) => self.side_band = true,
            Some(word) if is_event(word) => self.take_event(line, word),
            _ => {}
        }
        period
    }

    fn take_event(&mut self, line: &[u8], word: Word<'_>) {
        (self.event, self.end) = (Span::locate(line, &word.text[..word.text.len() - 1]), word.end);
    }

    fn without_time(line: &[u8], previous: Option<HeaderFields>) -> Option<Header> {
        let fields = || Word::all(line, 0).take(24).take_while(|word| !is_address(line, *word));
        if let Some(word) = fields().find(|word| is_side_band(*word)) {
            let proof = Proof::Certain;
            return Some(Header { end: word.gap, side_band: true, proof, ..Header::default() });
        }
        // A name may hold a word that ends in a colon, and so may a payload: take the best.
        let mut best: Option<Header> = None;
        let first = Word::after(line, 0)?.start;
        for word in fields().filter(|word| is_event(*word)) {
            let mut header = Header::default();
            header.take_event(line, word);
            let is_valid = header.take_timeless_lead(line, word.gap, word.start, previous);
            if is_valid && best.is_none_or(|best| header.proof as u8 > best.proof as u8) {
                best = Some(header);
            }
            if word.end > first + COMM_LEN || is_valid && header.proof == Proof::Certain {
                break;
            }
        }
        let end = fields().last().map_or(0, |word| word.end);
        let next = Word::after(line, end).map_or(line.len(), |word| word.start);
        let mut plain = Header { end, ..Header::default() };
        let is_valid = end > 0 && plain.take_timeless_lead(line, end, next, previous);
        // `a: b  1234 ` is a name and an id, not the event `a`.
        let is_better =
            |best: Header| best.proof == Proof::Weak && plain.shape() != HeaderFields::default();
        if is_valid && best.is_none_or(is_better) { Some(plain) } else { best }
    }

    /// Reads leftwards from `end`, where the next field starts at `next`, and weighs the proof.
    /// Returns false if this cannot be a header.
    fn take_timeless_lead(
        &mut self,
        line: &[u8],
        end: usize,
        next: usize,
        previous: Option<HeaderFields>,
    ) -> bool {
        let is_id_or_cpu = |word: Word<'_>| ids(word.text).is_some() || cpu(word.text).is_some();
        let period = Word::before(line, end).filter(|word| {
            let is_typed = !self.event.is_empty() && period::is_typed(word.text);
            is_typed && !is_whole_name(*word) && word.gap > 0
                || number::is_decimal(word.text)
                    && !is_whole_name(*word)
                    && !follows_empty_name(*word, &[ID_WIDTH, WIDE_ID_WIDTH])
                    && (word.width() >= PERIOD_WIDTH
                        || latency_cpu(line, *word).is_none()
                            && Word::before(line, word.start).is_some_and(|before| {
                                is_id_or_cpu(before)
                                    && (word.width() < ID_WIDTH || !number::is_decimal(before.text))
                            }))
        });
        let mut field = next;
        if let Some(word) = period {
            self.period = Span::locate(line, word.text);
            field = word.end.saturating_sub(PERIOD_WIDTH.max(word.text.len())).max(word.gap);
        }
        let has_event = !self.event.is_empty();
        let unpadded = Unpadded::judge(previous, || {
            !has_event || period.is_some_and(|word| word.padding() > 0)
        });
        let lead = self.take_lead(line, field, unpadded);

        let has_numbers = lead.padded || period.is_some_and(|word| word.width() >= PERIOD_WIDTH);
        let after = Word::after(line, self.end);
        let is_tracepoint = event::is_tracepoint(self.event.of(line));
        let ends_well = after.is_none_or(|word| word.is_address() || word.padding() > 0);
        let is_aligned = match lead.comm {
            b"" => has_numbers || has_event,
            _ if has_numbers => lead.comm_end >= COMM_WIDTH || lead.comm_end == LATENCY_COMM_WIDTH,
            _ => lead.comm_end == COMM_WIDTH,
        };
        self.proof = if has_event && has_numbers && (ends_well || is_tracepoint) {
            Proof::Certain
        } else if is_aligned && line.len() > self.end && (ends_well || is_tracepoint || has_numbers)
        {
            Proof::Aligned
        } else {
            Proof::Weak
        };
        lead.comm.len() <= COMM_LEN
    }

    /// Reads the fields before offset `end`.
    #[inline]
    fn take_lead<'a>(&mut self, line: &'a [u8], end: usize, unpadded: Unpadded) -> Lead<'a> {
        let mut word = Word::before(line, end);
        let before = |word: Word<'_>| Word::before(line, word.start);
        let (mut end, mut padded) = (end, false);

        if let Some(clock) = word.filter(|word| has_form(word.text, b"00:00:00."))
            && let Some(date) = before(clock).filter(|word| has_form(word.text, b"0000-00-00"))
        {
            (word, end, padded) = (before(date), date.start, true);
        }
        if let Some(misc) = word.filter(|word| is_misc(word.text) && !is_whole_name(*word)) {
            let follows_number = before(misc)
                .is_some_and(|word| ids(word.text).is_some() || cpu(word.text).is_some());
            if follows_number || end >= misc.start + MISC_WIDTH {
                word = before(misc);
                padded |= word.is_none();
            }
        }
        if let Some(field) = word
            && let Some(number) = cpu(field.text)
                .filter(|_| {
                    field.text.len() >= 5 || before(field).is_some_and(|w| ids(w.text).is_some())
                })
                .or_else(|| latency_cpu(line, field))
        {
            (self.cpu, word, padded) = (Some(number), before(field), true);
        }
        if let Some(field) = word
            && let Some((pid, id)) = ids(field.text)
        {
            let digits = field.text.find_byte(b'/').unwrap_or(field.text.len());
            let is_padded = field.padding() + digits >= ID_WIDTH || line[field.gap] == b'\t';
            let fits_in_name = line[..field.end].trim_ascii_start().len() <= COMM_LEN;
            if !(unpadded == Unpadded::PartOfName
                && fits_in_name
                && (!is_padded || is_whole_name(field)))
            {
                (self.pid, self.id, word) = (pid, Some(id), before(field));
                padded |= is_padded || pid.is_some();
            }
        }
        let comm_end = word.map_or(0, |word| word.end);
        let comm = without_guest(line[..comm_end].trim_ascii_start());
        self.comm = Span::locate(line, comm);
        Lead { comm, comm_end, padded }
    }
}

/// Finds the word that is the time. One with an unusual number of decimals might be part of a
/// name, so it counts only if there is no other.
#[inline]
fn find_time(line: &[u8]) -> Option<(Word<'_>, Time)> {
    let mut unusual = None;
    for colon in memchr::memchr_iter(b':', line) {
        if !line.get(colon + 1).is_none_or(is_blank) {
            continue;
        }
        let word = Word::before(line, colon + 1)?;
        let digits = &line[word.start..colon];
        let decimals = digits.iter().rev().position(|&byte| byte == b'.');
        match (decimals, Time::parse(digits)) {
            (Some(6 | 9), Some(time)) => return Some((word, time)),
            (Some(_), Some(time)) => unusual = Some((word, time)),
            // Past the name this is the event, unless simpleperf's tab says that the name goes on.
            _ if line[..colon].trim_ascii_start().len() > COMM_LEN
                && (unusual.is_some() || !line[colon..].contains(&b'\t')) =>
            {
                break;
            }
            _ => {}
        }
    }
    unusual
}

/// Where the period is, if it starts with `first` and is not plain digits: `1,001,001`,
/// `1 001 001` or `1.5e+06`. Before an event's name, all that starts like a number is taken for it,
/// so that a slip is an error and not a period of 1.
#[inline]
fn typed_period(line: &[u8], first: Word<'_>) -> Option<Range<usize>> {
    let is_numeric = |word: &Word<'_>| {
        matches!(word.text, [b'0'..=b'9', ..] | [b'-' | b'+', b'0'..=b'9', ..]) && !is_event(*word)
    };
    let last = Word::all(line, first.gap).take_while(is_numeric).last()?;
    let text = &line[first.start..last.end];
    let is_period = match Word::after(line, last.end) {
        _ if number::is_decimal(text) => false,
        Some(next) if is_event(next) => !last.is_address() && !first.is_address(),
        _ if !period::is_typed(first.text) => false,
        _ => {
            let is_alone = Word::after(line, first.end).is_none_or(|next| next.is_address());
            return is_alone.then_some(first.start..first.end);
        }
    };
    is_period.then_some(first.start..last.end)
}

#[inline]
fn is_event(word: Word<'_>) -> bool {
    word.text.len() > 1 && word.text.ends_with(b":")
}

#[inline]
fn is_side_band(word: Word<'_>) -> bool {
    word.text.starts_with(b"PERF_RECORD_")
}

/// Whether `word` is all of a right-aligned name, whatever else it looks like.
#[inline]
fn is_whole_name(word: Word<'_>) -> bool {
    word.gap == 0 && word.start > 0 && word.end == COMM_WIDTH
}

/// Whether `word` is a number of one of `widths` after a right-aligned name that is empty.
fn follows_empty_name(word: Word<'_>, widths: &[usize]) -> bool {
    let width = word.end.saturating_sub(COMM_WIDTH + 1);
    word.gap == 0 && widths.contains(&width) && number::is_decimal(word.text)
}

/// Whether `word` is an address, and not a number that the padding before it makes as wide.
fn is_address(line: &[u8], word: Word<'_>) -> bool {
    let follows_pair = Word::before(line, word.start).is_some_and(|pair| {
        let slash = pair.text.find_byte(b'/').filter(|_| ids(pair.text).is_some());
        slash.is_some_and(|slash| word.end - (pair.start + slash) < WIDE_ID_WIDTH + 16)
    });
    let is_first_field = follows_empty_name(word, &[ID_WIDTH, WIDE_ID_WIDTH, PERIOD_WIDTH]);
    word.is_address() && word.end > COMM_WIDTH && !follows_pair && !is_first_field
}

/// The letters of `-F+misc`, such as `U` for user mode.
#[inline]
fn is_misc(text: &[u8]) -> bool {
    text.len() < MISC_WIDTH && text.iter().all(|letter| b"KUHGgMESp".contains(letter))
}

/// `tid` or `pid/tid`.
#[inline]
fn ids(text: &[u8]) -> Option<(Option<i64>, i64)> {
    let id = |digits| number::parse(digits).filter(|id| (-1..=i64::from(u32::MAX)).contains(id));
    match text.iter().position(|&byte| byte == b'/') {
        Some(slash) => Some((Some(id(&text[..slash])?), id(&text[slash + 1..])?)),
        None => Some((None, id(text)?)),
    }
}

/// `[003]`.
#[inline]
fn cpu(text: &[u8]) -> Option<u32> {
    number::parse(text.strip_prefix(b"[")?.strip_suffix(b"]")?)
}

/// The bare cpu of `perf script -L`: three wide, after a name of exactly eight or after its ids.
#[inline]
fn latency_cpu(line: &[u8], word: Word<'_>) -> Option<u32> {
    if word.text.len() > 3 {
        return None;
    }
    let before = Word::before(line, word.start)?;
    let fits = match ids(before.text) {
        Some((pid, _)) if before.gap >= LATENCY_COMM_WIDTH => {
            let is_cut = line[..before.gap].trim_ascii_start().len() <= LATENCY_COMM_WIDTH;
            is_cut && (pid.is_some() || before.width() >= ID_WIDTH && word.width() == 3)
        }
        _ => before.end == LATENCY_COMM_WIDTH && word.width() == 3 && word.padding() > 0,
    };
    number::parse(word.text).filter(|_| fits)
}

/// Whether `text` starts like `form`, in which `0` stands for any digit.
#[inline]
fn has_form(text: &[u8], form: &[u8]) -> bool {
    let fits = |(&byte, &want): (&u8, &u8)| byte == want || want == b'0' && byte.is_ascii_digit();
    text.len() >= form.len() && text.iter().zip(form).all(fits)
}

/// Drops `VM: 1234 VCPU:001 ` from before the name of a guest's thread.
#[inline]
fn without_guest(mut comm: &[u8]) -> &[u8] {
    for label in [&b"VM:"[..], b"VCPU:"] {
        if let Some(rest) = comm.strip_prefix(label)
            && let Some(word) = Word::after(rest, 0)
            && word.width() >= 3
            && number::is_decimal(word.text)
        {
            comm = rest[word.end..].trim_ascii_start();
        }
    }
    comm
}
