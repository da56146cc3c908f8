//! Makes labels of columns and tags, such that [`crate::read::pprof::labels`] gets them back.

use bstr::ByteSlice;

use super::proto::Label;
use super::writer::ProfileWriter;
use crate::io::Result;
use crate::read::pprof::labels::{NO_UNIT, UNIT_LABEL, UNIT_SUFFIX};
use crate::record::{Column, Record, Unit, event, heap, number};

const NUMBER_COLUMNS: [Column; 3] = [Column::Cpu, Column::Pid, Column::Tid];
const TEXT_COLUMNS: [Column; 2] = [Column::Comm, Column::Category];

/// Appends what becomes the labels of `record`. The unit, and which event is the main one,
/// belong to the sample types instead, and two dumps of one heap never get this far.
pub fn push(record: &Record<'_>, key: &mut Vec<u8>) {
    for column in NUMBER_COLUMNS.into_iter().chain(TEXT_COLUMNS) {
        key.extend_from_slice(record.text(column).as_encoded());
        key.push(b'\t');
    }
    const OWN: [&str; 4] = [Unit::TAG, event::MAIN_TAG, heap::DUMP_TAG, heap::DUMP_START_TAG];
    let tags = record.text(Column::Tags).as_encoded();
    let is_own = |tag: &[u8]| {
        let name = tag.split_str("=").next();
        OWN.iter().any(|own| name == Some(own.as_bytes()))
    };
    for (index, tag) in tags.split_str(";").filter(|tag| !is_own(tag)).enumerate() {
        key.extend_from_slice(if index > 0 { b";" } else { b"" });
        key.extend_from_slice(tag);
    }
}

/// The labels for what [`push`] appended.
pub fn of(columns: &[u8], out: &mut ProfileWriter) -> Result<Vec<Label>> {
    let mut labels = Vec::new();
    let mut columns = columns.split(|&byte| byte == b'\t');
    for (column, digits) in NUMBER_COLUMNS.iter().zip(&mut columns) {
        if let Some(number) = number::parse(digits) {
            // pprof drops a label that is 0 unless it has a unit.
            let key = out.string(column.name())?;
            labels.push(Label { key, number, unit: key, text: 0 });
        }
    }
    let named: Vec<(&[u8], &[u8])> =
        TEXT_COLUMNS.iter().map(|column| column.name().as_bytes()).zip(&mut columns).collect();
    let tags = columns.flat_map(|tags| tags.split_str(";")).filter_map(|t| t.split_once_str("="));
    let mut pairs = named.into_iter().chain(tags).filter(|(_, text)| !text.is_empty()).peekable();
    while let Some((name, text)) = pairs.next() {
        let key =
            out.string(if name == UNIT_LABEL.as_bytes() { Unit::TAG.as_bytes() } else { name })?;
        let is_its_unit =
            |(next, _): &(&[u8], &[u8])| next.strip_prefix(name) == Some(UNIT_SUFFIX.as_bytes());
        if let Some(number) = number::parse(text)
            && let Some((_, unit)) = pairs.next_if(is_its_unit)
        {
            let unit =
                if unit == NO_UNIT.as_bytes() && number != 0 { 0 } else { out.string(unit)? };
            labels.push(Label { key, number, unit, text: 0 });
        } else {
            labels.push(Label { key, text: out.string(text)?, number: 0, unit: 0 });
        }
    }
    Ok(labels)
}
