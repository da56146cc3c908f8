//! How labels stand in a record. pscat-export follows the same rules the other way.
//!
//! | Label | Record |
//! |---|---|
//! | `comm`, `category`, as text | the column |
//! | `cpu`, `pid`, `tid`, as a number whose unit is the key | the column |
//! | other text | `route=/cart` |
//! | another number | `size=64;size.unit=bytes` |

use super::Flaw;
use super::tables::Strings;
use crate::io::{LIMIT, protobuf};
use crate::record::{Sample, Tags, Text, Unit};

/// Added to a key, this makes the tag that follows a number, and tells it from text.
pub const UNIT_SUFFIX: &str = ".unit";

/// The value of that tag if the number has no unit.
pub const NO_UNIT: &str = "none";

/// The tag for a label called `unit`, which must not be taken for the unit of the value.
pub const UNIT_LABEL: &str = "unit_label";

/// Removes all that [`add`] may have set.
pub(super) fn clear(sample: &mut Sample, tags: &mut Tags) {
    (sample.cpu, sample.pid, sample.tid) = (None, None, None);
    sample.comm.copy_from(Text::default());
    sample.category.copy_from(Text::default());
    tags.clear();
}

/// Puts the label in `message` into a column of `sample`, or else among `tags`.
pub(super) fn add(
    message: &[u8],
    strings: &Strings,
    sample: &mut Sample,
    tags: &mut Tags,
) -> Result<(), Flaw> {
    let [key, text, number, unit] = protobuf::numbers(message)?;
    let string = |index| strings.get(index).ok_or(Flaw::Label);
    let (key, text, unit) = (string(key)?, string(text)?, string(unit)?);
    let key = if key == Unit::TAG.as_bytes() { UNIT_LABEL.as_bytes() } else { key };
    if !text.is_empty() {
        add_text(key, text, sample, tags);
    } else if number != 0 || !unit.is_empty() {
        add_number(key, number.cast_signed(), unit, sample, tags);
    }
    if tags.size() > LIMIT { Err(Flaw::TooLarge) } else { Ok(()) }
}

fn add_text(key: &[u8], text: &[u8], sample: &mut Sample, tags: &mut Tags) {
    match key {
        b"comm" if sample.comm.as_text().is_empty() => sample.comm.set(text),
        b"category" if sample.category.as_text().is_empty() => sample.category.set(text),
        _ => tags.push(key, text),
    }
}

fn add_number(key: &[u8], number: i64, unit: &[u8], sample: &mut Sample, tags: &mut Tags) {
    let cpu = u32::try_from(number).ok();
    match key {
        b"cpu" if unit == key && sample.cpu.is_none() && cpu.is_some() => sample.cpu = cpu,
        b"pid" if unit == key && sample.pid.is_none() => sample.pid = Some(number),
        b"tid" if unit == key && sample.tid.is_none() => sample.tid = Some(number),
        _ => {
            tags.push(key, itoa::Buffer::new().format(number));
            let unit = if unit.is_empty() { NO_UNIT.as_bytes() } else { unit };
            tags.push([key, UNIT_SUFFIX.as_bytes()].concat(), unit);
        }
    }
}
