//! Where a field lies in a payload, and what it holds.

use bstr::ByteSlice;

use super::print::Notation;
use crate::record::number;

pub struct FieldFormat {
    pub name: Vec<u8>,
    /// The type of the field, or of each element if it is an array.
    kind: Vec<u8>,
    offset: usize,
    size: usize,
    pub is_signed: bool,
    storage: Storage,
}

#[derive(Clone, Copy, PartialEq)]
enum Storage {
    Single,
    /// An array in the field itself. A size of 0 means that it runs to the end.
    Array {
        len: Option<usize>,
    },
    /// The field has the length of an array, and its offset in the payload.
    Elsewhere,
    /// The same, with the offset counted from the end of the field.
    Further,
}

impl FieldFormat {
    /// `unsigned long args[6]; offset:16; size:48; signed:0;`
    pub fn parse(line: &[u8]) -> Option<FieldFormat> {
        let mut parts = line.split_str(";").map(<[u8]>::trim_ascii);
        let declaration = parts.next()?;
        let mut next = |key: &[u8]| number::parse::<u16>(parts.next()?.strip_prefix(key)?);
        let (offset, size) = (next(b"offset:")?.into(), next(b"size:")?.into());
        let is_signed = next(b"signed:") == Some(1);

        let (mut storage, mut declaration) = (Storage::Single, declaration);
        if let Some((before, len)) =
            declaration.strip_suffix(b"]").and_then(|it| it.split_once_str("["))
        {
            (storage, declaration) = (Storage::Array { len: number::parse(len) }, before);
        }
        let (mut kind, name) = declaration.split_at(declaration.rfind_byteset(" *")? + 1);
        for (prefix, place) in
            [(b"__data_loc ".as_slice(), Storage::Elsewhere), (b"__rel_loc ", Storage::Further)]
        {
            if let Some(rest) = kind.strip_prefix(prefix) {
                (storage, kind) = (place, rest);
            }
        }
        let kind = kind.trim_end_with(|c| "[] ".contains(c));
        let kind = kind.strip_prefix(b"const ").unwrap_or(kind).to_vec();
        Some(FieldFormat { name: name.to_vec(), kind, offset, size, is_signed, storage })
    }

    /// How it is written if nothing else is known.
    pub fn notation(&self) -> Notation {
        match &self.kind[..] {
            _ if self.is_text() => Notation::Text,
            _ if !self.is_number() => Notation::List,
            b"dev_t" => Notation::Device,
            [.., b'*'] => Notation::Hex { bits: 64 },
            _ if self.name.starts_with(b"__probe_") => Notation::Hex { bits: 64 },
            _ if self.is_signed => Notation::Signed { bits: 64 },
            _ => Notation::Unsigned { bits: 64 },
        }
    }

    pub fn is_text(&self) -> bool {
        self.kind == b"char" && (self.storage != Storage::Single || self.size == 0)
    }

    pub fn is_number(&self) -> bool {
        self.storage == Storage::Single && matches!(self.size, 1 | 2 | 4 | 8)
    }

    /// The size of each element of an array. What is not known is shown byte by byte.
    pub fn element_size(&self) -> usize {
        let has = |words: &[&str]| words.iter().any(|word| self.kind.ends_with(word.as_bytes()));
        match self.storage {
            Storage::Array { len: Some(len @ 1..) } if matches!(self.size / len, 1 | 2 | 4 | 8) => {
                self.size / len
            }
            _ if has(&["64", "long", "*"]) => 8,
            _ if has(&["32", "int"]) => 4,
            _ if has(&["16", "short"]) => 2,
            _ => 1,
        }
    }

    /// Up to 8 little-endian bytes of this field as a number.
    pub fn widen(&self, bytes: &[u8]) -> i64 {
        let is_negative = self.is_signed && bytes.last().is_some_and(|top| *top >= 0x80);
        bytes.iter().rfold(-i64::from(is_negative), |sum, &byte| sum << 8 | i64::from(byte))
    }
}

/// The raw data of one sample, with its format. `None` means that it is too short.
pub struct Payload<'a> {
    pub fields: &'a [FieldFormat],
    pub raw: &'a [u8],
}

impl<'a> Payload<'a> {
    pub fn bytes(&self, index: usize) -> Option<&'a [u8]> {
        let FieldFormat { offset, size, storage, .. } = self.fields[index];
        let rest = self.raw.get(offset..)?;
        let base = match storage {
            Storage::Single | Storage::Array { .. } if size == 0 => return Some(rest),
            Storage::Single | Storage::Array { .. } => return rest.get(..size),
            Storage::Elsewhere => 0,
            Storage::Further => offset + size,
        };
        let place = u32::from_le_bytes(*rest.first_chunk()?) as usize;
        self.raw.get(base + (place & 0xffff)..)?.get(..place >> 16)
    }

    pub fn number(&self, index: usize) -> Option<i64> {
        self.bytes(index).map(|bytes| self.fields[index].widen(bytes))
    }

    pub fn text(&self, index: usize) -> Option<&'a [u8]> {
        self.bytes(index).map(|bytes| &bytes[..bytes.find_byte(0).unwrap_or(bytes.len())])
    }
}
