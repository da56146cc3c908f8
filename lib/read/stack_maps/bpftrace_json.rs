//! What `bpftrace -f json` prints: a message on each line. A map's keys are the text that it would
//! print otherwise, so each entry is handed on as that text.
//!
//! ```text
//! {"type": "map", "data": {"@": {"\nread+16\nmain+40\n,cat": 12}}}
//! {"type": "lost_events", "count": 3, "data": {"events": 3}}
//! ```
//!
//! Two entries may have the same key, and a key may be long, so neither a `serde_json::Map` nor
//! the parser in `read::json`, which cuts keys short, will do.

use std::fmt;

use bstr::ByteSlice;
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};

use super::Outlet;
use super::bpftrace::Maps;
use crate::io::{Error, Result};
use crate::record::Loss;

#[derive(Deserialize)]
#[serde(untagged)]
enum Value {
    Object(#[serde(deserialize_with = "fields")] Vec<(String, Value)>),
    Number(serde_json::Number),
    Text(String),
    Other(IgnoredAny),
}

pub fn is_message(line: &[u8]) -> bool {
    line.starts_with(br#"{"type":"#)
}

pub fn read(line: &[u8], maps: &mut Maps, out: &mut Outlet<'_, '_>) -> Result<()> {
    let message: Value = match serde_json::from_str(&line.to_str_lossy()) {
        Ok(message) => message,
        Err(_) if !out.lines.is_terminated() => {
            return Err(Error::unreadable("the last message is left out; the file is cut short"));
        }
        Err(_) => {
            out.skip("skipping a line that is not sound JSON");
            return Ok(());
        }
    };
    let data = message.get("data");
    match message.get("type").text().as_str() {
        kind @ ("map" | "stats" | "hist" | "tseries") => {
            data.fields().iter().try_for_each(|(name, map)| read_map(kind, name, map, maps, out))
        }
        "lost_events" => {
            let counts = [message.get("count"), data.get("events")];
            out.lose(Loss::overflow(counts.iter().find_map(|count| count.text().parse().ok())))
        }
        "helper_error" if message.get("helper").text().ends_with("map_update_elem") => {
            out.lose(Loss::overflow(None))
        }
        _ => Ok(()),
    }
}

fn read_map(
    kind: &str,
    name: &str,
    map: &Value,
    maps: &mut Maps,
    out: &mut Outlet<'_, '_>,
) -> Result<()> {
    if !matches!(map, Value::Object(_)) {
        return maps.text_line(format!("{name}: 0").as_bytes(), out);
    }
    for (key, value) in map.fields() {
        // Since 0.24 the keys of JSON lose their spaces.
        if key.contains("\n\t") && !key.contains(' ') {
            out.skip("skipping a map of stacks in perf mode, whose addresses run into their names");
            break;
        }
        let value = match (kind, value) {
            ("map", Value::Number(_) | Value::Text(_)) => value.text(),
            ("stats", Value::Object(_)) => {
                format!("count {}, total {}", value.get("count").text(), value.get("total").text())
            }
            // An average, a histogram or a tuple.
            _ => kind.into(),
        };
        let entry = format!("{name}[{key}]: {value}");
        entry.lines().try_for_each(|line| maps.text_line(line.as_bytes(), out))?;
    }
    maps.text_line(b"", out)
}

impl Value {
    fn fields(&self) -> &[(String, Value)] {
        if let Value::Object(fields) = self { fields } else { &[] }
    }

    fn get(&self, name: &str) -> &Value {
        let field = self.fields().iter().find(|(key, _)| key == name);
        field.map_or(&Value::Other(IgnoredAny), |(_, value)| value)
    }

    /// A number that a double cannot hold is printed as a string.
    fn text(&self) -> String {
        match self {
            Value::Number(number) => number.to_string(),
            Value::Text(text) => text.clone(),
            _ => String::new(),
        }
    }
}

fn fields<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<(String, Value)>, D::Error> {
    struct Fields;

    impl<'de> Visitor<'de> for Fields {
        type Value = Vec<(String, Value)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Self::Value, M::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }

    json.deserialize_map(Fields)
}
