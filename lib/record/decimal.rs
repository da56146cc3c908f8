//! Numbers as awk, Miller, pandas and profilers print them, in exact decimal arithmetic: 0.07
//! times 100 has to be 7.

use bstr::ByteSlice;

use super::number;

/// More digits than any 64-bit integer or float has. Further ones are dropped.
const MOST_DIGITS: usize = 24;

/// `digits` times ten to the power of `exponent`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decimal {
    /// Does not end in a zero, unless it is zero.
    digits: i128,
    exponent: i64,
}

/// The whole number nearest to a [`Decimal`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rounded {
    pub whole: i128,
    /// How far away that is: from 0 to 0.5.
    pub loss: f64,
}

impl Decimal {
    pub const ONE: Decimal = Decimal::power_of_ten(0);

    pub const fn power_of_ten(exponent: i64) -> Decimal {
        Decimal { digits: 1, exponent }
    }

    /// Parses `12`, `-0.5`, `+3.` or `1.5e+06`.
    pub fn parse(text: &[u8]) -> Option<Decimal> {
        let (text, exponent) = match text.find_byteset(b"eE") {
            Some(at) => {
                let exponent = &text[at + 1..];
                let exponent = exponent.strip_prefix(b"+").unwrap_or(exponent);
                (&text[..at], number::parse::<i32>(exponent)?)
            }
            None => (text, 0),
        };
        let (sign, text) = match text {
            [b'-', rest @ ..] => (-1, rest),
            [b'+', rest @ ..] => (1, rest),
            _ => (1, text),
        };
        let (whole, fraction) = text.split_once_str(".").unwrap_or((text, b""));
        let all = || whole.iter().chain(fraction);
        if all().next().is_none() || !all().all(u8::is_ascii_digit) {
            return None;
        }
        let significant = || all().skip_while(|digit| **digit == b'0');
        let kept = significant().take(MOST_DIGITS);
        let digits = kept.fold(0i128, |sum, digit| 10 * sum + i128::from(digit - b'0'));
        let dropped = significant().skip(MOST_DIGITS).count() as i64;
        Some(Decimal::new(sign * digits, i64::from(exponent) + dropped - fraction.len() as i64))
    }

    fn new(mut digits: i128, mut exponent: i64) -> Decimal {
        if digits == 0 {
            return Decimal { digits, exponent: 0 };
        }
        while digits % 10 == 0 {
            (digits, exponent) = (digits / 10, exponent + 1);
        }
        Decimal { digits, exponent }
    }

    pub fn is_positive(self) -> bool {
        self.digits > 0
    }

    /// The product, which is exact up to 38 digits.
    pub fn times(self, other: Decimal) -> Decimal {
        let (long, short) =
            if self.digits.abs() > other.digits.abs() { (self, other) } else { (other, self) };
        match long.digits.checked_mul(short.digits) {
            Some(digits) => Decimal::new(digits, long.exponent + short.exponent),
            None => Decimal::new(long.digits / 10, long.exponent + 1).times(short),
        }
    }

    /// Halves go away from zero. `None` if the number is too large.
    pub fn round(self) -> Option<Rounded> {
        let power = u32::try_from(self.exponent.abs()).ok().and_then(|n| 10i128.checked_pow(n));
        if self.exponent >= 0 {
            return Some(Rounded { whole: self.digits.checked_mul(power?)?, loss: 0.0 });
        }
        let Some(power) = power else {
            let loss = self.digits.abs() as f64 * 10f64.powf(self.exponent as f64);
            return Some(Rounded { whole: 0, loss });
        };
        let (down, rest) = (self.digits / power, (self.digits % power).abs());
        let whole = if rest >= power - rest { down + self.digits.signum() } else { down };
        Some(Rounded { whole, loss: rest.min(power - rest) as f64 / power as f64 })
    }
}

impl Rounded {
    /// Whether the number was whole, or would have been but for the last bits of a float, as
    /// `1100000.0000000002`.
    pub fn was_whole(self) -> bool {
        self.loss <= (self.whole.abs() as f64 * 1e-14).min(0.01)
    }
}

#[cfg(test)]
mod tests {
    use super::Decimal;

    fn rounded(text: &str, scale: &str) -> Option<(i128, bool)> {
        let [number, scale] = [text, scale].map(|text| Decimal::parse(text.as_bytes()).unwrap());
        number.times(scale).round().map(|rounded| (rounded.whole, rounded.was_whole()))
    }

    #[test]
    fn products_are_exact_and_round_to_the_nearest() {
        assert_eq!(rounded("0.07", "100"), Some((7, true)));
        assert_eq!(rounded("2.5", "1"), Some((3, false)));
        assert_eq!(rounded("-2.5", "1"), Some((-3, false)));
        assert_eq!(rounded("2.49", "1"), Some((2, false)));
        assert_eq!(rounded("2.9999999999999996", "1"), Some((3, true)));
        assert_eq!(rounded("1234567890123456.5", "1"), Some((1234567890123457, false)));
        assert_eq!(rounded("1e-50", "1"), Some((0, false)));
        assert_eq!(rounded("0e99", "1"), Some((0, true)));
        assert_eq!(rounded("1e99", "1"), None);
        let third = format!("0.{}", "3".repeat(60));
        assert_eq!(rounded(&third, &format!("2.{}e9", "9".repeat(60))), Some((1000000000, true)));
    }
}
