//! The JSON of one chain.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, Deserialize, Deserializer, Visitor};

use super::figures::{Figures, Number, figures};
use crate::io::{Error, Result, printable};

/// One timer on a chain. A figure that is left out is zero, and other fields are ignored.
#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a timer with an Id and a Key")]
pub(super) struct Link<'a> {
    #[serde(rename = "Id")]
    pub id: i64,
    #[serde(rename = "Key", borrow, deserialize_with = "any_bytes")]
    pub key: Cow<'a, [u8]>,
    h_time: Option<Number>,
    r_time: Option<Number>,
    k_time: Option<Number>,
    u_time: Option<Number>,
    n_calls: Option<Number>,
    n_switches: Option<Number>,
    n_blocks: Option<Number>,
    n_bytes: Option<Number>,
}

impl Link<'_> {
    pub fn figures(&self) -> Result<Figures> {
        let Link { h_time, r_time, k_time, u_time, n_calls, n_switches, n_blocks, n_bytes, .. } =
            *self;
        let fields = [h_time, r_time, k_time, u_time, n_calls, n_switches, n_blocks, n_bytes];
        figures(fields.map(|field| field.unwrap_or(Number::Integer(0))))
    }

    /// Whether this is the empty timer that the engine's scripts put above all chains.
    pub fn is_added_root(&self) -> bool {
        self.id == -2
            && *self.key == *b"root"
            && self.figures().is_ok_and(|figures| figures == Figures::default())
    }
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

/// A JSON string that need not be UTF-8.
fn any_bytes<'a, D: Deserializer<'a>>(json: D) -> Result<Cow<'a, [u8]>, D::Error> {
    struct Bytes;
    impl<'a> Visitor<'a> for Bytes {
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
    json.deserialize_bytes(Bytes)
}

impl<'a> Deserialize<'a> for Number {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Number, D::Error> {
        let number = serde_json::Number::deserialize(json)?;
        let float = || Number::Float(number.as_f64().unwrap_or(f64::NAN));
        Ok(number.as_i64().map_or_else(float, Number::Integer))
    }
}
