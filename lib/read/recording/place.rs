//! The frames at one address.

use std::rc::Rc;

use crate::record::{Frame, Stack, Text, TextBuf, UNKNOWN};

/// The bytes of a [`Text`].
pub type Encoded = Rc<[u8]>;

/// All but the address, so that the places in one function share it.
#[derive(PartialEq, Eq, Hash)]
pub struct FrameNames {
    pub dso: Encoded,
    pub function: Function,
    /// Outermost first.
    pub inlined: Box<[Function]>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Function {
    pub name: Option<Encoded>,
    pub source: Option<Encoded>,
}

#[derive(Clone)]
pub struct NamedPlace {
    pub names: Rc<FrameNames>,
    /// From the start of the symbol.
    pub offset: Option<u32>,
}

pub fn encode(raw: &[u8]) -> Encoded {
    TextBuf::new(raw).as_text().as_encoded().into()
}

impl FrameNames {
    /// Those of a function that has nothing inlined into it.
    pub fn plain(dso: &Encoded, name: Option<Encoded>) -> Rc<FrameNames> {
        let function = Function { name, source: None };
        Rc::new(FrameNames { dso: Rc::clone(dso), function, inlined: Box::default() })
    }

    /// Those of a marker frame, which has no file.
    pub fn marker(name: Text<'_>) -> Rc<FrameNames> {
        FrameNames::plain(&Encoded::default(), Some(name.as_encoded().into()))
    }

    /// The symbol of its last frame.
    pub fn innermost(&self) -> Text<'_> {
        let symbol = self.inlined.last().unwrap_or(&self.function).frame(Text::default()).symbol;
        if symbol.is_empty() { UNKNOWN } else { symbol }
    }

    /// Pushes the frames, each with `address`. `caller` is what was pushed last.
    #[inline]
    pub fn push_to(&self, stack: &mut Stack, address: Text<'_>, caller: Option<&FrameNames>) {
        let frame = self.function.frame(address);
        if caller.is_some_and(|caller| Rc::ptr_eq(&caller.dso, &self.dso)) {
            stack.push_in_same_file(frame);
        } else {
            stack.push(Frame { dso: Text::from_encoded(&self.dso), ..frame });
        }
        // The mark goes with the address, so a sum has neither.
        let inlined = !address.is_empty();
        for function in &self.inlined {
            stack.push_in_same_file(Frame { inlined, ..function.frame(address) });
        }
    }
}

impl Function {
    #[inline]
    fn frame<'a>(&'a self, address: Text<'a>) -> Frame<'a> {
        let text = |text: &'a Option<Encoded>| Text::from_encoded(text.as_deref().unwrap_or(b""));
        Frame { symbol: text(&self.name), source: text(&self.source), address, ..Frame::default() }
    }
}

/// Room for an entry of the `addrs` column: `11f8` or `11f8+0x1e`.
pub struct Address {
    text: [u8; 36],
    len: usize,
}

impl Address {
    pub fn new() -> Address {
        Address { text: [0; 36], len: 0 }
    }

    #[inline]
    pub fn format(&mut self, address: u64, offset: Option<u32>) -> Text<'_> {
        self.len = 0;
        self.append_hex(address);
        if let Some(offset) = offset {
            self.text[self.len..][..3].copy_from_slice(b"+0x");
            self.len += 3;
            self.append_hex(offset.into());
        }
        Text::from_encoded(&self.text[..self.len])
    }

    /// Writes all 16 digits, the zeros last, since that takes no branch.
    #[inline(always)]
    fn append_hex(&mut self, number: u64) {
        let zeros = (number | 1).leading_zeros() / 4;
        let number = number << (4 * zeros);
        self.text[self.len..][..8].copy_from_slice(&hex_digits((number >> 32) as u32));
        self.text[self.len + 8..][..8].copy_from_slice(&hex_digits(number as u32));
        self.len += 16 - zeros as usize;
    }
}

/// Spreads the digits over the bytes of a word, and makes letters of those over 9.
#[inline]
fn hex_digits(number: u32) -> [u8; 8] {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let mut digits = u64::from(number);
    digits = (digits << 16 | digits) & 0x0000_ffff_0000_ffff;
    digits = (digits << 8 | digits) & 0x00ff_00ff_00ff_00ff;
    digits = (digits << 4 | digits) & (0xf * EACH);
    let letters = (digits + 6 * EACH) >> 4 & EACH;
    (digits + u64::from(b'0') * EACH + u64::from(b'a' - b'9' - 1) * letters).to_be_bytes()
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn addresses_are_written_as_the_standard_library_writes_them() {
        let mut rng = fastrand::Rng::with_seed(1);
        for bits in (0..64).cycle().take(2000) {
            let (address, offset) = (rng.u64(..) >> bits, rng.u32(..) >> (bits / 2));
            assert_eq!(Address::new().format(address, None), &*format!("{address:x}"));
            let both = format!("{address:x}+0x{offset:x}");
            assert_eq!(Address::new().format(address, Some(offset)), &*both);
        }
    }
}
