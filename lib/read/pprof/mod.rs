//! Reads pprof's profiles, as profile.proto in google/pprof defines them.
//!
//! A sample refers to locations, those to functions, and everything to strings, which Go writes
//! last. So a first pass collects the tables, and a second makes records of the samples. Memory
//! follows the tables and not the samples.

pub mod labels;
mod locations;
mod quantities;
mod tables;

use std::ops::Range;

use self::locations::Locations;
use self::quantities::Quantities;
use self::tables::{SAMPLE, Tables};
use crate::format::{Format, Reader, Sink};
use crate::io::protobuf::{self, Field, FieldStart, FieldValue, Malformed};
use crate::io::{Error, ErrorKind, Input, Result, Window, plural};
use crate::record::{Sample, Tags};

pub use self::quantities::{NO_EVENT, SAMPLES};

pub struct Pprof;

impl Reader for Pprof {
    fn formats(&self) -> &[Format] {
        &[Format::PPROF]
    }

    fn read(&mut self, input: Input, sink: Sink<'_>) -> Result<()> {
        let place = input.place();
        read(input, sink).map_err(|err| err.at(place))
    }
}

fn read(mut input: Input, sink: Sink<'_>) -> Result<()> {
    let (len, failure) = input.make_seekable()?;
    let failure = failure.map(|err| err.and(format_args!("the profile stops at byte {len}")));
    let window = &mut Window::new(input);

    // The second pass stops where this one does.
    let (mut tables, mut sound_len) = (Tables::default(), 0);
    let collected =
        walk(window, 0..len, |field, at| tables.add(field, at.start).map(|()| sound_len = at.end));
    tables.room.check()?;
    let damage = match collected {
        Err(err) if err.kind() != ErrorKind::Unreadable => return Err(err),
        _ => failure.or(collected.err()),
    };
    if tables.has_functions_without_ids {
        let what = "its functions have no ids, so they are taken to be numbered in order";
        window.input().warn("guesses", what);
    }
    if tables.samples == 0 {
        return damage.map_or(Ok(()), Err);
    }
    let Some(quantities) = Quantities::new(&tables) else {
        let unnamed = Error::damaged(sound_len, "the names of the sample types are missing");
        return Err(with_loss(damage.unwrap_or(unnamed), tables.samples));
    };

    // The first record has to be of the main event, and zeros are not written.
    let start = quantities.first_of_main();
    let mut converter = Converter::new(&tables, quantities, Locations::new(&tables, len)?);
    for stretch in [start..sound_len, 0..start] {
        walk(window, stretch, |field, at| match field {
            Field { number: SAMPLE, value: FieldValue::Bytes(message) } => {
                converter.convert(message, at.start, sink)
            }
            _ => Ok(()),
        })?;
    }
    let fault = damage.or(converter.first_fault);
    fault.map_or(Ok(()), |fault| Err(with_loss(fault, converter.left_out)))
}

/// Calls `visit` with each field in `stretch` of the file, and its place.
fn walk(
    window: &mut Window,
    stretch: Range<u64>,
    mut visit: impl FnMut(Field<'_>, Range<u64>) -> Result<()>,
) -> Result<()> {
    window.seek(stretch.start)?;
    while window.offset() < stretch.end {
        let at = window.offset();
        let start = FieldStart::read(window)?;
        let end = window.offset().saturating_add(start.shape.remaining());
        let value = start.read_value(window, at, stretch.end)?;
        visit(Field { number: start.number, value }, at..end)?;
    }
    Ok(())
}

/// `fault`, and how many of the samples that were found it has cost.
fn with_loss(fault: Error, left_out: u64) -> Error {
    match left_out {
        0 => fault,
        _ => fault.and(format_args!("left out {}", plural(left_out, "sample"))),
    }
}

/// Makes records of the samples.
struct Converter<'a> {
    tables: &'a Tables,
    quantities: Quantities,
    locations: Locations,
    /// The location ids of the current sample, leaf first, its values and its labels.
    ids: Vec<u64>,
    values: Vec<u64>,
    tags: Tags,
    sample: Sample,
    /// A sample that cannot be made sense of does not stop those after it.
    first_fault: Option<Error>,
    left_out: u64,
}

/// Why a sample is left out.
enum Flaw {
    Malformed(Malformed),
    Values,
    Location(u64),
    Label,
    TooLarge,
}

impl From<Malformed> for Flaw {
    fn from(fault: Malformed) -> Flaw {
        Flaw::Malformed(fault)
    }
}

impl<'a> Converter<'a> {
    fn new(tables: &'a Tables, quantities: Quantities, locations: Locations) -> Converter<'a> {
        Converter {
            tables,
            quantities,
            locations,
            ids: Default::default(),
            values: Default::default(),
            tags: Default::default(),
            sample: Sample::default(),
            first_fault: None,
            left_out: 0,
        }
    }

    fn convert(&mut self, message: &[u8], at: u64, sink: Sink<'_>) -> Result<()> {
        let Err(flaw) = self.decode(message) else {
            return self.quantities.write(&self.values, &self.tags, &mut self.sample, sink);
        };
        self.left_out += 1;
        self.first_fault.get_or_insert_with(|| match flaw {
            Flaw::Malformed(fault) => Error::damaged(at, fault),
            Flaw::Values => Error::damaged(at, "a sample has not one value for each type"),
            Flaw::Location(id) => {
                Error::damaged(at, format_args!("location {id} is missing or lacks a part"))
            }
            Flaw::Label => Error::damaged(at, "the text of a label is missing"),
            Flaw::TooLarge => Error::damaged(at, "a sample is over the limit of 16 MiB"),
        });
        Ok(())
    }

    /// Fills in all that does not depend on the event.
    fn decode(&mut self, message: &[u8]) -> Result<(), Flaw> {
        self.ids.clear();
        self.values.clear();
        labels::clear(&mut self.sample, &mut self.tags);
        for field in protobuf::fields(message) {
            match field? {
                Field { number: 1, value } => value.append_to(&mut self.ids)?,
                Field { number: 2, value } => value.append_to(&mut self.values)?,
                Field { number: 3, value: FieldValue::Bytes(label) } => {
                    labels::add(label, &self.tables.strings, &mut self.sample, &mut self.tags)?
                }
                _ => {}
            }
        }
        if self.values.len() != self.tables.types.len() {
            return Err(Flaw::Values);
        }
        self.locations.fill(&self.ids, &mut self.sample.stack)
    }
}
