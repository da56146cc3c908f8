//! Tells the binary formats that have no magic number, by their structure.

use super::head::{Fit, Head};
use crate::io::protobuf::{FieldStart, WireValue};

/// One field of a protobuf message.
struct SeenField<'a> {
    number: u64,
    /// What is there of its bytes, unless it is a number.
    bytes: Option<&'a [u8]>,
}

/// The fields, for as long as they are well formed. The last may be cut short.
fn fields(mut message: &[u8]) -> impl Iterator<Item = SeenField<'_>> {
    std::iter::from_fn(move || {
        let FieldStart { number, shape } = FieldStart::take(&mut message).ok()?;
        let bytes = match shape {
            WireValue::Number(_) => None,
            WireValue::Bytes(len) => {
                Some(message.split_off(..len.min(message.len() as u64) as usize)?)
            }
            WireValue::Fixed(_) => return None,
        };
        Some(SeenField { number, bytes })
    })
}

/// Whether `field` is a message of numbers, in fields up to the number `last`.
fn has_only_numbers(field: &SeenField<'_>, last: u64) -> bool {
    let is_number = |part: SeenField<'_>| part.number <= last && part.bytes.is_none();
    field.bytes.is_some_and(|bytes| fields(bytes).all(is_number))
}

/// Whether `field` has the type that profile.proto gives to its number.
fn is_of_pprof(field: &SeenField<'_>) -> bool {
    match field.number {
        1 | 11 => has_only_numbers(field, 3),
        3 => has_only_numbers(field, 10),
        5 => has_only_numbers(field, 5),
        2 | 4 => field.bytes.is_some_and(|bytes| fields(bytes).all(|part| part.number <= 5)),
        6 => field.bytes.is_some(),
        7..=10 | 12 | 14 | 15 => field.bytes.is_none(),
        number => number == 13,
    }
}

pub(super) fn pprof(head: &Head<'_>) -> Fit {
    let known = || fields(head.bytes).take_while(is_of_pprof);
    let is_type = |field: SeenField<'_>| {
        matches!(field.number, 1 | 11) && fields(field.bytes.unwrap_or_default()).next().is_some()
    };
    // A type only points into the table of strings, so something else has to be there too.
    let is_table = |field: SeenField<'_>| (2..=6).contains(&field.number);
    let is_cut = || head.is_complete && fields(head.bytes).all(|field| is_of_pprof(&field));
    // Some writers put the types last, after more than can be seen from here.
    let is_long_run = head.is_complete && known().nth(7).is_some() && known().any(is_table);
    let is_quipper = || fields(head.bytes).take(64).any(|field| is_event(&field));
    // Go's files start with a letter and have no zero byte soon, so they can pass for text.
    let has_types = known().any(is_type) && (known().any(is_table) || is_cut());
    Fit::sure_if(has_types || is_long_run && head.is_binary() && !is_quipper())
}

/// quipper's events start with a header of exactly a type, flags and a size.
fn is_event(field: &SeenField<'_>) -> bool {
    let mut parts = fields(field.bytes.filter(|_| field.number == 2).unwrap_or_default());
    let header = parts.next().filter(|part| part.number == 1).and_then(|part| part.bytes);
    let numbers = fields(header.unwrap_or_default()).map(|it| (it.number, it.bytes.is_none()));
    numbers.take(2).eq([(1, true), (2, true)])
}

/// quipper's field 1 holds the attributes of an event, which start with its type and their size.
fn is_attributes(field: &SeenField<'_>) -> bool {
    let mut parts = fields(field.bytes.filter(|_| field.number == 1).unwrap_or_default());
    let attributes = parts.next().filter(|part| part.number == 1);
    attributes.is_some_and(|it| {
        has_only_numbers(&it, 64) && fields(it.bytes.unwrap_or_default()).next().is_some()
    })
}

pub(super) fn perfprofd(head: &Head<'_>) -> Fit {
    let Some(first) = fields(head.bytes).next().filter(|_| head.is_binary()) else {
        return Fit::No;
    };
    let has_events = |message| {
        let starts_well = fields(message).next().is_some_and(|field| is_attributes(&field));
        starts_well || fields(message).take(64).any(|field| is_event(&field))
    };
    // The nested layout has an id, and then quipper's message in field 2.
    let is_nested = first.number == 1 && first.bytes.is_none();
    let nested = fields(head.bytes).find(|field| is_nested && field.number == 2);
    let message = nested.as_ref().and_then(|field| field.bytes).unwrap_or(head.bytes);
    // Android's own fields may come first. A pickle starts like the field 32 too.
    let is_own = matches!(first.number, 32 | 33) && first.bytes.is_some();
    // The first layout of all, which the reader names as it refuses it.
    let is_old = nested.is_some_and(|field| field.bytes.is_none());
    Fit::sure_if(has_events(message)).max(Fit::likely_if(is_own || is_old))
}

pub(super) fn protobuf(head: &Head<'_>) -> Fit {
    let is_one = head.is_binary() && fields(head.bytes).nth(2).is_some();
    // The reader of perfprofd's records would pass over every field, and find no fault.
    let is_foreign = is_one && head.is_complete && perfprofd(head) == Fit::No;
    Fit::likely_if(is_one).max(Fit::sure_if(is_foreign))
}

/// Python's marshal of a dictionary whose first key is a tuple of three. The top bit of a type
/// says that the object is referred to again.
pub(super) fn pstats(head: &Head<'_>) -> Fit {
    Fit::sure_if(matches!(head.bytes, [b'{' | 0xfb, b')' | 0xa9 | b'(' | 0xa8, 3, ..]))
}

pub(super) fn other(head: &Head<'_>) -> Fit {
    Fit::likely_if(head.is_binary())
}
