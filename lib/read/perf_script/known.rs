//! First lines that have been parsed before.
//!
//! In one second, those of one thread on one CPU differ only in the decimals of the time and in
//! the period. No digit there has a say in how the line is read, so the rest need not be parsed.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::header::{Header, HeaderFields};
use crate::record::{Time, number};
use crate::tally::is_same;

const SLOTS: usize = 256;
const LONGEST: usize = 128;

#[derive(Default)]
pub(super) struct KnownHeaders {
    /// Each in the place that its text up to the first dot gives.
    slots: Vec<Option<KnownHeader>>,
}

struct KnownHeader {
    line: Vec<u8>,
    previous: Option<HeaderFields>,
    header: Header,
    decimals: Range<usize>,
    /// Empty, and right after the decimals, if there is no period.
    period: Range<usize>,
}

impl KnownHeaders {
    /// Gives what [`Header::parse`] does.
    #[inline]
    pub fn parse(&mut self, line: &[u8], previous: Option<HeaderFields>) -> Option<Header> {
        // A longer line has a payload or a frame, which would differ.
        let dot = (line.len() <= LONGEST).then(|| memchr::memchr(b'.', line)).flatten();
        let Some(dot) = dot.filter(|_| line.ends_with(b" ")) else {
            return Header::parse(line, previous);
        };
        self.slots.resize_with(SLOTS, || None);
        let slot = &mut self.slots[FixedState::default().hash_one(&line[..dot]) as usize % SLOTS];
        if let Some(header) = slot.as_ref().and_then(|known| known.read(line, previous)) {
            return Some(header);
        }
        let header = Header::parse(line, previous)?;
        let room = slot.take().map(|known| known.line).unwrap_or_default();
        *slot = KnownHeader::new(line, previous, header, room);
        Some(header)
    }
}

impl KnownHeader {
    /// `None` unless the time and the period are as perf prints them.
    fn new(
        line: &[u8],
        previous: Option<HeaderFields>,
        header: Header,
        mut room: Vec<u8>,
    ) -> Option<KnownHeader> {
        let decimals = header.decimals.range();
        let is_plain = header.period.is_empty() || number::is_decimal(header.period.of(line));
        if !matches!(decimals.len(), 6 | 9) || !is_plain {
            return None;
        }
        let none = decimals.end..decimals.end;
        let period = if header.period.is_empty() { none } else { header.period.range() };
        line.clone_into(&mut room);
        Some(KnownHeader { line: room, previous, header, decimals, period })
    }

    #[inline]
    fn read(&self, line: &[u8], previous: Option<HeaderFields>) -> Option<Header> {
        let KnownHeader { decimals, period, .. } = self;
        let same = |part: Range<usize>| is_same(&line[part.clone()], &self.line[part]);
        let is_alike = line.len() == self.line.len()
            && previous == self.previous
            && same(0..decimals.start)
            && same(decimals.end..period.start)
            && same(period.end..line.len())
            && line[period.clone()].iter().all(u8::is_ascii_digit)
            && line[decimals.start].is_ascii_digit();
        let time = self.header.time.filter(|_| is_alike)?;
        let time = Time::with_fraction(time, number::parse(&line[decimals.clone()])?)?;
        Some(Header { time: Some(time), ..self.header })
    }
}

#[cfg(test)]
mod tests {
    use super::{Header, KnownHeaders};

    #[test]
    fn a_known_line_is_read_as_a_new_one_is() {
        const LINES: [&str; 5] = [
            "pool 2 worker   812/815   [003]  5021.000417:     250000 cpu-clock: ",
            "python3.11 12 18446744073.709551615: cycles:u: ",
            "1.000000: 7 1.000000: 10 a: ",
            "dd 812 5.000001:      1,001 cycles: ",
            "dd 812 5.000001:            55321 ",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut known, mut previous) = (KnownHeaders::default(), None);
        for _ in 0..50_000 {
            let mut line = rng.choice(LINES).unwrap().as_bytes().to_vec();
            for _ in 0..rng.usize(..3) {
                let place = rng.usize(..line.len());
                line[place] = rng.choice(*b"0123456789 -.:a").unwrap();
            }
            let wanted = Header::parse(&line, previous);
            assert_eq!(format!("{:?}", known.parse(&line, previous)), format!("{wanted:?}"));
            if rng.u8(..20) == 0 {
                previous = wanted.map(|header| header.shape());
            }
        }
    }
}
