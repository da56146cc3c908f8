//! A format's last line, which is a call of `printf`: the name and notation of each argument.

use std::io::Write;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use bstr::ByteSlice;

use super::NameOf;
use super::expression::Expression;
use super::field::{FieldFormat, Payload};
use super::token::{self, Token};
use crate::record::number;

#[derive(Clone, Copy, PartialEq)]
pub enum Notation {
    Signed {
        bits: u32,
    },
    Unsigned {
        bits: u32,
    },
    Hex {
        bits: u32,
    },
    /// `8,0`
    Device,
    /// `kfree`
    Function,
    /// `kfree+0x65`
    Instruction,
    Text,
    /// `[0x1,0x2]`
    List,
    /// `10.0.0.1`, `::1` or `10.0.0.1:80`, by the size of the field.
    Network,
}

pub struct Argument {
    pub value: Expression,
    pub notation: Notation,
}

/// What one word of the line prints: `state=%s%s`. The label is empty if it has none.
pub struct Labelled {
    pub label: Vec<u8>,
    pub parts: Vec<Argument>,
}

/// The words of `line` that are understood.
pub fn parse(line: &[u8], fields: &[FieldFormat]) -> Vec<Labelled> {
    let tokens = token::split(line);
    let mut items = token::items(&tokens);
    let literals = items.next().unwrap_or_default().iter().map(|token| match token {
        Token::Text(text) => *text,
        _ => b"",
    });
    // A system call has `flags: %s`. Its `fd: 0x%08lx` is no label, and so comes out in decimal.
    let template = bstr::concat(literals).replace("%%", "").replace(": %s", "=%s");
    let mut words = Vec::new();
    for word in template.split_str(" ") {
        let mut pieces = word.split_str("%");
        let lead = pieces.next().unwrap_or_default();
        let mut is_plain = true;
        let mut argument = |piece: &[u8]| {
            let Conversion { notation, stars, rest } = Conversion::parse(piece);
            let value = Expression::parse(items.nth(stars)?, fields)?;
            // What stands between two conversions, as in `%d:%d`, is part of the value.
            let follows_text = !is_plain;
            is_plain = rest.is_empty();
            let argument = Argument { value, notation: notation.filter(|_| stars == 0)? };
            (!follows_text && argument.fits(fields)).then_some(argument)
        };
        // Each conversion takes its argument, whatever becomes of the others.
        let parts: Vec<Option<Argument>> = pieces.map(&mut argument).collect();
        let Some(parts) = parts.into_iter().collect::<Option<Vec<_>>>() else { continue };
        let is_text = !parts.is_empty() && parts.iter().all(|part| part.notation == Notation::Text);
        if parts.len() == 1 || is_text {
            words.push(Labelled { label: label(lead).unwrap_or_default().to_vec(), parts });
        }
    }
    words
}

/// The name in `(flags=`, `pfn=0x` or `path=\"`.
fn label(lead: &[u8]) -> Option<&[u8]> {
    let (name, prefix) = lead.trim_start_with(|c| "([".contains(c)).split_once_str("=")?;
    let is_name = name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    (is_name && matches!(prefix, b"" | b"0x" | b"\\\"" | b"'")).then_some(name)
}

/// What follows a `%`.
struct Conversion<'a> {
    notation: Option<Notation>,
    /// How many arguments give its width.
    stars: usize,
    rest: &'a [u8],
}

impl Conversion<'_> {
    fn parse(piece: &[u8]) -> Conversion<'_> {
        let len = piece.find_not_byteset("-+#0123456789.*hlLzZtj").unwrap_or(piece.len());
        let (flags, letters) = piece.split_at(len);
        let bits = match flags {
            [.., b'h', b'h'] => 8,
            [.., b'h'] => 16,
            [.., b'l' | b'L' | b'z' | b'Z' | b't' | b'j'] => 64,
            _ => 32,
        };
        let notation = match letters {
            [b'd' | b'i', ..] => Some(Notation::Signed { bits }),
            [b'u', ..] => Some(Notation::Unsigned { bits }),
            [b'x' | b'X', ..] => Some(Notation::Hex { bits }),
            [b's', ..] => Some(Notation::Text),
            [b'p', b's' | b'f', ..] => Some(Notation::Function),
            [b'p', b'S' | b'F', ..] => Some(Notation::Instruction),
            [b'p', b'I', b'4' | b'6' | b'S', ..] => Some(Notation::Network),
            [b'p', ..] => Some(Notation::Hex { bits: 64 }),
            _ => None,
        };
        let stars = flags.iter().filter(|flag| **flag == b'*').count();
        Conversion { notation, stars, rest: letters.get(1..).unwrap_or_default() }
    }
}

impl Notation {
    pub fn is_address(self) -> bool {
        matches!(self, Notation::Function | Notation::Instruction | Notation::Network)
    }
}

impl Argument {
    fn fits(&self, fields: &[FieldFormat]) -> bool {
        match (self.notation, &self.value) {
            (Notation::Text, value) => value.is_text(fields),
            (Notation::Network, Expression::Field(index)) => !fields[*index].is_number(),
            (Notation::Network, _) => false,
            (_, value) => value.is_number(fields),
        }
    }

    /// `None` if the payload is too short.
    pub fn write(
        &self,
        payload: &Payload<'_>,
        name_of: NameOf<'_>,
        out: &mut Vec<u8>,
    ) -> Option<()> {
        let unsigned = |bits: u32| {
            Some(self.value.number(payload)?.cast_unsigned() << (64 - bits) >> (64 - bits))
        };
        match (self.notation, &self.value) {
            (Notation::Text, value) => value.write_text(payload, out)?,
            (Notation::Signed { bits }, value) => {
                number::push(out, value.number(payload)? << (64 - bits) >> (64 - bits));
            }
            (Notation::Unsigned { bits }, _) => number::push(out, unsigned(bits)?),
            (Notation::Hex { bits }, _) => write!(out, "{:#x}", unsigned(bits)?).ok()?,
            (Notation::Device, _) => {
                let device = unsigned(32)?;
                write!(out, "{},{}", device >> 20, device & 0xf_ffff).ok()?;
            }
            (Notation::Instruction, _) => name_of(unsigned(64)?, out),
            (Notation::Function, _) => {
                let start = out.len();
                name_of(unsigned(64)?, out);
                out.truncate(out[start..].rfind("+0x").map_or(out.len(), |at| start + at));
            }
            (Notation::List | Notation::Network, &Expression::Field(index)) => {
                let bytes = payload.bytes(index)?;
                match network_address(bytes).filter(|_| self.notation == Notation::Network) {
                    Some(address) => out.extend_from_slice(address.as_bytes()),
                    None => write_list(&payload.fields[index], bytes, out)?,
                }
            }
            (Notation::List | Notation::Network, _) => return None,
        }
        Some(())
    }
}

fn write_list(field: &FieldFormat, bytes: &[u8], out: &mut Vec<u8>) -> Option<()> {
    out.push(b'[');
    for (index, element) in bytes.chunks(field.element_size()).enumerate() {
        out.extend_from_slice(if index > 0 { b"," } else { b"" });
        match field.widen(element) {
            number if field.is_signed => number::push(out, number),
            number => write!(out, "{number:#x}").ok()?,
        }
    }
    out.push(b']');
    Some(())
}

fn network_address(bytes: &[u8]) -> Option<String> {
    const INET: u8 = 2;
    const INET6: u8 = 10;
    let v4 = |at: usize| bytes.get(at..)?.first_chunk::<4>().copied().map(Ipv4Addr::from);
    let v6 = |at: usize| bytes.get(at..)?.first_chunk::<16>().copied().map(Ipv6Addr::from);
    let port = || bytes.get(2..)?.first_chunk().copied().map(u16::from_be_bytes);
    Some(match (bytes.len(), *bytes.first()?) {
        (4, _) => v4(0)?.to_string(),
        (16, _) => v6(0)?.to_string(),
        (_, INET) => SocketAddr::from((v4(4)?, port()?)).to_string(),
        (_, INET6) => SocketAddr::from((v6(8)?, port()?)).to_string(),
        _ => return None,
    })
}
