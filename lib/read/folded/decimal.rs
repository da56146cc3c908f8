//! Exact decimal numbers, since 0.07 times 100 has to be 7.

use bstr::ByteSlice;

use crate::record::number;

/// `digits` times ten to the power of `exponent`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decimal {
    /// Does not end in a zero, unless it is zero. `None` if there are too many to hold.
    digits: Option<i128>,
    exponent: i64,
}

/// Why a number cannot be a record's value.
pub(super) enum Unfit {
    Fraction,
    TooLarge,
}

impl Decimal {
    pub const ONE: Decimal = Decimal { digits: Some(1), exponent: 0 };

    /// Parses `12`, `-0.5` or `1.5e+06`, which is how awk prints a large sum.
    pub fn parse(text: &[u8]) -> Option<Decimal> {
        let (text, exponent) = match text.find_byteset(b"eE") {
            Some(at) => {
                let exponent = &text[at + 1..];
                let exponent = exponent.strip_prefix(b"+").unwrap_or(exponent);
                (&text[..at], number::parse::<i32>(exponent)?)
            }
            None => (text, 0),
        };
        let (sign, text) = text.strip_prefix(b"-").map_or((1, text), |rest| (-1, rest));
        let (whole, fraction) = text.split_once_str(".").unwrap_or((text, b""));
        let all = || whole.iter().chain(fraction);
        if all().next().is_none() || !all().all(u8::is_ascii_digit) {
            return None;
        }
        let zeros = all().rev().take_while(|digit| **digit == b'0').count();
        let digits =
            all().take(whole.len() + fraction.len() - zeros).try_fold(0i128, |sum, digit| {
                sum.checked_mul(10)?.checked_add(sign * i128::from(digit - b'0'))
            });
        let exponent = i64::from(exponent) + zeros as i64 - fraction.len() as i64;
        Some(Decimal { digits, exponent })
    }

    pub fn is_positive(self) -> bool {
        self.digits.is_some_and(|digits| digits > 0)
    }

    pub(super) fn times(self, other: Decimal) -> Result<i64, Unfit> {
        let exponent = self.exponent + other.exponent;
        let unfit = || if exponent < 0 { Unfit::Fraction } else { Unfit::TooLarge };
        let digits = self.digits.zip(other.digits).and_then(|(a, b)| a.checked_mul(b));
        let power = u32::try_from(exponent.abs()).ok().and_then(|n| 10i128.checked_pow(n));
        let product = match (digits.ok_or_else(unfit)?, power) {
            (0, _) => Some(0),
            (digits, Some(power)) if exponent >= 0 => digits.checked_mul(power),
            (digits, Some(power)) if digits % power == 0 => Some(digits / power),
            _ => return Err(unfit()),
        };
        product.and_then(|product| product.try_into().ok()).ok_or(Unfit::TooLarge)
    }
}
