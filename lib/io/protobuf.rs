//! The wire format of protocol buffers, for messages that are too large to decode at once, or that
//! may be cut short.

use std::fmt;

use super::{Error, LIMIT, Result, Window};

/// What is wrong with some bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Malformed {
    EndlessNumber,
    NumberZero,
    NoType,
    PastTheEnd { len: u64 },
    OverTheLimit,
}

/// How a field starts.
#[derive(Clone, Copy)]
pub struct FieldStart {
    pub number: u64,
    pub shape: WireValue,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WireValue {
    /// The whole value. Nothing follows.
    Number(u64),
    /// So many bytes follow: text, a message, or packed numbers.
    Bytes(u64),
    /// A number of so many bytes follows.
    Fixed(u64),
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub number: u64,
    pub value: FieldValue<'a>,
}

#[derive(Clone, Copy)]
pub enum FieldValue<'a> {
    Number(u64),
    Bytes(&'a [u8]),
    /// No format that is read has a use for these.
    Fixed,
}

/// Takes a number from the front of `bytes`: seven bits to a byte, lowest first.
#[inline]
pub fn varint(bytes: &mut &[u8]) -> Result<u64, Malformed> {
    if let [first @ ..0x80, rest @ ..] = *bytes {
        *bytes = rest;
        return Ok(u64::from(*first));
    }
    let mut number = 0;
    for (index, byte) in bytes.iter().take(10).enumerate() {
        number |= u64::from(byte & 0x7f) << (7 * index);
        if byte & 0x80 == 0 {
            *bytes = &bytes[index + 1..];
            return Ok(number);
        }
    }
    Err(Malformed::EndlessNumber)
}

/// The fields of `message`. An error is the last item.
#[inline]
pub fn fields(mut message: &[u8]) -> impl Iterator<Item = Result<Field<'_>, Malformed>> {
    std::iter::from_fn(move || {
        (!message.is_empty()).then(|| Field::take(&mut message).inspect_err(|_| message = b""))
    })
}

/// The values of those fields of `message` from 1 to `N` that are numbers; 0 for the others.
#[inline]
pub fn numbers<const N: usize>(message: &[u8]) -> Result<[u64; N], Malformed> {
    let mut numbers = [0; N];
    for field in fields(message) {
        if let Field { number, value: FieldValue::Number(value) } = field?
            && number <= N as u64
        {
            numbers[number as usize - 1] = value;
        }
    }
    Ok(numbers)
}

impl FieldStart {
    /// Takes it from the front of `bytes`.
    #[inline(always)]
    pub fn take(bytes: &mut &[u8]) -> Result<FieldStart, Malformed> {
        let key = varint(bytes)?;
        let shape = match key & 7 {
            _ if key >> 3 == 0 => return Err(Malformed::NumberZero),
            0 => WireValue::Number(varint(bytes)?),
            1 => WireValue::Fixed(8),
            2 => WireValue::Bytes(varint(bytes)?),
            5 => WireValue::Fixed(4),
            _ => return Err(Malformed::NoType),
        };
        Ok(FieldStart { number: key >> 3, shape })
    }

    /// Reads the one that is next in `window`.
    #[inline]
    pub fn read(window: &mut Window) -> Result<FieldStart> {
        let at = window.offset();
        let mut bytes = window.peek(20)?;
        let before = bytes.len();
        let start = FieldStart::take(&mut bytes).map_err(|fault| Error::damaged(at, fault))?;
        let len = before - bytes.len();
        window.take(len)?;
        Ok(start)
    }

    /// Reads the rest of a field that started at the offset `at`, and has to stop by `end`.
    #[inline]
    pub fn read_value(self, window: &mut Window, at: u64, end: u64) -> Result<FieldValue<'_>> {
        let len = self.shape.remaining();
        if window.offset().saturating_add(len) > end {
            return Err(Error::damaged(at, Malformed::PastTheEnd { len }));
        }
        if len > LIMIT as u64 {
            return Err(Error::damaged(at, Malformed::OverTheLimit));
        }
        Ok(self.shape.with(window.take(len as usize)?))
    }
}

impl WireValue {
    /// How many bytes of the field follow its start.
    #[inline]
    pub fn remaining(self) -> u64 {
        match self {
            WireValue::Number(_) => 0,
            WireValue::Bytes(len) | WireValue::Fixed(len) => len,
        }
    }

    #[inline]
    fn with(self, bytes: &[u8]) -> FieldValue<'_> {
        match self {
            WireValue::Number(number) => FieldValue::Number(number),
            WireValue::Bytes(_) => FieldValue::Bytes(bytes),
            WireValue::Fixed(_) => FieldValue::Fixed,
        }
    }
}

impl<'a> Field<'a> {
    #[inline]
    fn take(bytes: &mut &'a [u8]) -> Result<Field<'a>, Malformed> {
        let FieldStart { number, shape } = FieldStart::take(bytes)?;
        let len = shape.remaining();
        let rest = usize::try_from(len).ok().and_then(|len| bytes.split_off(..len));
        Ok(Field { number, value: shape.with(rest.ok_or(Malformed::PastTheEnd { len })?) })
    }
}

impl FieldValue<'_> {
    /// Appends the entries of a list of numbers, which a writer may or may not have packed.
    #[inline]
    pub fn append_to(self, list: &mut Vec<u64>) -> Result<(), Malformed> {
        match self {
            FieldValue::Number(number) => list.push(number),
            // Most ids are small enough for one byte each.
            FieldValue::Bytes(packed) if packed.is_ascii() => {
                list.extend(packed.iter().copied().map(u64::from));
            }
            FieldValue::Bytes(mut packed) => {
                while !packed.is_empty() {
                    list.push(varint(&mut packed)?);
                }
            }
            FieldValue::Fixed => return Err(Malformed::NoType),
        }
        Ok(())
    }
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Malformed::EndlessNumber => f.write_str("a number has no end"),
            Malformed::NumberZero => f.write_str("a field has the number 0"),
            Malformed::NoType => f.write_str("a field has no valid type"),
            Malformed::PastTheEnd { len } => write!(f, "a field of {len} bytes runs past the end"),
            Malformed::OverTheLimit => f.write_str("a field is over the limit of 16 MiB"),
        }
    }
}
