//! Time stamps: exact, and printed as they were read.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use bstr::ByteSlice;

use super::number;

const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// A time in seconds with up to nine decimals. Times are compared by [`Time::nanos`], so `1.5`
/// equals `1.500`.
#[derive(Clone, Copy, Debug)]
pub struct Time {
    nanos: u64,
    /// How many decimals are printed, 9 at most.
    decimals: u8,
}

impl Time {
    /// A time that is printed with `decimals` decimals (9 at most); further digits are dropped.
    pub fn new(nanos: u64, decimals: u8) -> Time {
        let decimals = decimals.min(9);
        Time { nanos: nanos - nanos % step(decimals), decimals }
    }

    /// Parses `12`, `12.5` or `12.000000001`.
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Time> {
        let (whole, fraction) = match text.iter().position(|&byte| byte == b'.') {
            Some(dot) => (&text[..dot], Some(&text[dot + 1..])),
            None => (text, None),
        };
        let unsigned = |digits: &[u8]| number::parse::<u64>(digits).filter(|_| digits[0] != b'-');
        let decimals = u8::try_from(fraction.map_or(0, <[u8]>::len)).ok().filter(|n| *n <= 9)?;
        let fraction = fraction.map_or(Some(0), unsigned)? * step(decimals);
        let nanos = unsigned(whole)?.checked_mul(NANOS_PER_SECOND)?.checked_add(fraction)?;
        Some(Time { nanos, decimals })
    }

    /// The same second, with `fraction` as its decimals.
    #[inline]
    pub(crate) fn with_fraction(self, fraction: u64) -> Option<Time> {
        let whole = self.nanos - self.nanos % NANOS_PER_SECOND;
        Some(Time { nanos: whole.checked_add(fraction * step(self.decimals))?, ..self })
    }

    /// The time in nanoseconds.
    #[inline]
    pub fn nanos(self) -> u64 {
        self.nanos
    }

    #[inline]
    pub(crate) fn write(self, out: &mut Vec<u8>) {
        number::push(out, self.nanos / NANOS_PER_SECOND);
        if self.decimals > 0 {
            // The extra leading 1 keeps the zeros, and gives way to the dot.
            let dot = out.len();
            number::push(out, NANOS_PER_SECOND + self.nanos % NANOS_PER_SECOND);
            out[dot] = b'.';
            out.truncate(dot + 1 + usize::from(self.decimals));
        }
    }
}

/// The nanoseconds in one unit of the last decimal.
#[inline]
fn step(decimals: u8) -> u64 {
    const STEPS: [u64; 10] =
        [1_000_000_000, 100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1000, 100, 10, 1];
    STEPS[usize::from(decimals)]
}

impl PartialEq for Time {
    fn eq(&self, other: &Time) -> bool {
        self.nanos == other.nanos
    }
}

impl Eq for Time {}

impl PartialOrd for Time {
    fn partial_cmp(&self, other: &Time) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Time {
    fn cmp(&self, other: &Time) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}

impl Hash for Time {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.nanos.hash(state);
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.write(&mut text);
        f.pad(&text.to_str_lossy())
    }
}
