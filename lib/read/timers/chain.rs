//! The JSON of one chain.

use std::borrow::Cow;
use std::fmt;

use bstr::ByteSlice;
use serde::de::{self, Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};

use super::figures::{Figures, Number, figures};
use crate::io::{Error, Result, printable, quote};

/// The names of the figures, in the order that [`figures`] takes them.
const FIELDS: [&str; 8] =
    ["hTime", "rTime", "kTime", "uTime", "nCalls", "nSwitches", "nBlocks", "nBytes"];

/// One timer on a chain. A figure that is left out is zero.
pub(super) struct Link<'a> {
    pub id: i64,
    pub key: Cow<'a, [u8]>,
    fields: [TimerField; FIELDS.len()],
    /// The names of the fields that are not ours.
    others: Vec<Cow<'a, [u8]>>,
}

#[derive(Clone, Copy)]
enum TimerField {
    LeftOut,
    Null,
    Given(Number),
}

impl Link<'_> {
    pub fn figures(&self) -> Result<Figures> {
        figures(self.fields.map(|field| match field {
            TimerField::Given(number) => number,
            TimerField::LeftOut | TimerField::Null => Number::Integer(0),
        }))
    }

    /// Why a figure is zero that was probably not meant to be.
    pub fn warning(&self) -> Option<String> {
        let fields = || FIELDS.into_iter().zip(self.fields);
        if let Some((name, _)) = fields().find(|(_, field)| matches!(field, TimerField::Null)) {
            return Some(format!("{name} is null, and counts as 0"));
        }
        let left_out = || fields().filter(|(_, field)| matches!(field, TimerField::LeftOut));
        self.others.iter().find_map(|other| {
            let nearest = left_out().map(|(name, _)| (slips(other, name), name)).min()?;
            let (other, (slips, name)) = (quote(other), nearest);
            if slips <= 2 {
                Some(format!("the field {other} is ignored; should it be {name}?"))
            } else if left_out().count() == FIELDS.len() {
                Some(format!("the field {other} is ignored; the figures are {}", FIELDS.join(", ")))
            } else {
                None
            }
        })
    }

    /// Whether this is the empty timer that the engine's scripts put above all chains.
    pub fn is_added_root(&self) -> bool {
        self.id == -2
            && *self.key == *b"root"
            && self.figures().is_ok_and(|figures| figures == Figures::default())
    }
}

/// How many letters must be added, dropped or changed to make `name` of `typed`, whatever their
/// case and punctuation.
fn slips(typed: &[u8], name: &str) -> usize {
    let mut row: Vec<usize> = (0..=name.len()).collect();
    for letter in typed.iter().filter(|byte| byte.is_ascii_alphanumeric()) {
        let mut diagonal = row[0];
        row[0] += 1;
        for (at, wanted) in name.bytes().enumerate() {
            let changed = diagonal + usize::from(!letter.eq_ignore_ascii_case(&wanted));
            diagonal = row[at + 1];
            row[at + 1] = changed.min(diagonal + 1).min(row[at] + 1);
        }
    }
    row[name.len()]
}

pub(super) fn parse(line: &[u8]) -> Result<Vec<Link<'_>>> {
    serde_json::from_slice(line).map_err(|err| {
        let fault = format!("{} at column {}", json_fault(&err), err.column());
        Error::unreadable(format!("{fault}; each line must be a JSON array of timers"))
    })
}

/// What serde_json found wrong, without its place and with any input that it quotes shortened.
pub(super) fn json_fault(err: &serde_json::Error) -> String {
    let text = err.to_string();
    let fault = text.rsplit_once(" at line ").map_or(&*text, |(fault, _)| fault);
    printable(fault.as_bytes()).chars().take(120).collect()
}

impl<'a> Deserialize<'a> for Link<'a> {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Link<'a>, D::Error> {
        json.deserialize_map(LinkVisitor)
    }
}

struct LinkVisitor;

impl<'a> Visitor<'a> for LinkVisitor {
    type Value = Link<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a timer with an Id and a Key")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Link<'a>, M::Error> {
        let (mut id, mut key, mut others) = (None, None, Vec::new());
        let mut fields = [TimerField::LeftOut; FIELDS.len()];
        while let Some(AnyBytes(name)) = map.next_key()? {
            let is_repeat = match FIELDS.iter().position(|field| *field.as_bytes() == *name) {
                Some(index) => {
                    let field =
                        map.next_value::<Option<_>>()?.map_or(TimerField::Null, TimerField::Given);
                    !matches!(std::mem::replace(&mut fields[index], field), TimerField::LeftOut)
                }
                None if *name == *b"Id" => id.replace(map.next_value::<Number>()?).is_some(),
                None if *name == *b"Key" => key.replace(map.next_value::<AnyBytes>()?.0).is_some(),
                None => {
                    map.next_value::<IgnoredAny>()?;
                    others.push(name);
                    continue;
                }
            };
            if is_repeat {
                return Err(de::Error::custom(format_args!(
                    "duplicate field `{}`",
                    name.as_bstr()
                )));
            }
        }
        let id = id.ok_or_else(|| de::Error::missing_field("Id"))?;
        let id = id.count("Id").map_err(de::Error::custom)?;
        let key = key.ok_or_else(|| de::Error::missing_field("Key"))?;
        Ok(Link { id, key, fields, others })
    }
}

/// A JSON string that need not be UTF-8.
struct AnyBytes<'a>(Cow<'a, [u8]>);

impl<'a> Deserialize<'a> for AnyBytes<'a> {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<AnyBytes<'a>, D::Error> {
        json.deserialize_bytes(AnyBytesVisitor).map(AnyBytes)
    }
}

struct AnyBytesVisitor;

impl<'a> Visitor<'a> for AnyBytesVisitor {
    type Value = Cow<'a, [u8]>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_bytes<E: de::Error>(self, bytes: &'a [u8]) -> Result<Self::Value, E> {
        Ok(bytes.into())
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Ok(bytes.to_vec().into())
    }
}

impl<'a> Deserialize<'a> for Number {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Number, D::Error> {
        let number = serde_json::Number::deserialize(json)?;
        let float = || Number::Float(number.as_f64().unwrap_or(f64::NAN));
        Ok(number.as_i64().map_or_else(float, Number::Integer))
    }
}
