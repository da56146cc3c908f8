//! Integers to and from bytes.

use bstr::ByteSlice;

/// Parses decimal digits, with a leading `-` where `T` allows it. Anything else, or a value out
/// of range, gives `None`.
#[inline]
pub fn parse<T: TryFrom<i128>>(bytes: &[u8]) -> Option<T> {
    let (sign, digits) = match bytes {
        [b'-', digits @ ..] => (-1, digits),
        _ => (1, bytes),
    };
    if digits.is_empty() {
        return None;
    }
    let digit = |byte: &u8| Some(u64::from(byte.wrapping_sub(b'0'))).filter(|digit| *digit < 10);
    // So few digits cannot overflow.
    let (first, rest) = digits.split_at(digits.len().min(19));
    let start = first.iter().try_fold(0u64, |sum, byte| Some(sum * 10 + digit(byte)?))?;
    let magnitude =
        rest.iter().try_fold(start, |sum, byte| sum.checked_mul(10)?.checked_add(digit(byte)?))?;
    T::try_from(sign * i128::from(magnitude)).ok()
}

/// Parses hexadecimal digits, without `0x`.
#[inline]
pub fn parse_hex(digits: &[u8]) -> Option<u64> {
    /// The value of each byte as a digit, or more than any digit has.
    const VALUES: [u8; 256] = {
        let (mut values, mut byte) = ([u8::MAX; 256], 0);
        while byte < values.len() {
            if let Some(value) = (byte as u8 as char).to_digit(16) {
                values[byte] = value as u8;
            }
            byte += 1;
        }
        values
    };
    let (zeros, last) = digits.split_at(digits.len().saturating_sub(16));
    let values = last.iter().map(|digit| VALUES[usize::from(*digit)]);
    let (sum, all) = values.fold((0, 0), |(sum, all), it| (sum << 4 | u64::from(it), all | it));
    (all < 16 && !last.is_empty() && zeros.iter().all(|digit| *digit == b'0')).then_some(sum)
}

/// Parses hexadecimal digits, with or without `0x`.
pub fn parse_address(word: &[u8]) -> Option<u64> {
    parse_hex(word.strip_prefix(b"0x").unwrap_or(word))
}

/// The digits of a number whose thousands are set apart, as in `1,001,001` or `1'001'001`.
pub fn without_groups(text: &[u8]) -> Option<Vec<u8>> {
    const SEPARATORS: [&str; 7] = [",", ".", "'", "_", " ", "\u{a0}", "\u{202f}"];
    let separator = SEPARATORS.into_iter().find(|separator| text.contains_str(separator))?;
    let groups: Vec<&[u8]> = text.split_str(separator).collect();
    let is_grouped = groups[0].len() <= 3
        && !text.starts_with(b"0")
        && groups[1..].iter().all(|group| group.len() == 3)
        && groups.iter().all(|group| is_decimal(group));
    is_grouped.then(|| groups.concat())
}

#[inline]
pub fn is_decimal(bytes: &[u8]) -> bool {
    !bytes.is_empty() && bytes.iter().all(u8::is_ascii_digit)
}

#[inline]
pub fn is_hex(bytes: &[u8]) -> bool {
    !bytes.is_empty() && bytes.iter().all(u8::is_ascii_hexdigit)
}

/// Appends `number` in decimal.
#[inline]
pub fn push(out: &mut Vec<u8>, number: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}
