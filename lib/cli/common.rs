//! The flags that several tools have. Each is declared here once, and means the same everywhere.

use std::ffi::OsString;
use std::path::PathBuf;

use super::Flag;
use super::comparing::Comparing;
use super::completions::SHELLS;
use crate::io::{Error, Result, refuse};
use crate::profile::Weighing;
use crate::profile::key::{Key, Keys};
use crate::record::{Argument, Tags};
use crate::table::TableFormat;
use crate::table::csv::Guard;

/// What those flags and the operands say.
#[derive(Default)]
pub struct Common {
    /// The first operand of a tool that takes one before its files.
    pub subject: Option<Argument>,
    /// The operands of a tool that runs a command.
    pub command: Vec<OsString>,
    pub(super) paths: Vec<PathBuf>,
    pub tags: Tags,
    pub weighing: Weighing,
    pub keys: Keys,
    pub limit: Option<usize>,
    /// One of the choices of the tool's [`FORMAT`].
    pub format: Option<&'static str>,
    pub guard: Guard,
    pub weight: Option<Vec<u8>>,
    pub switches: bool,
    pub symfs: Option<PathBuf>,
    /// 0 for as many as there are CPUs.
    pub jobs: Option<usize>,
    pub comparing: Comparing,
    pub(super) memory: Option<usize>,
    pub(super) quiet: bool,
    pub(super) strict: bool,
    /// Whether another tool started this one, and speaks for it.
    pub relay: bool,
    pub(super) request: Option<Request>,
}

/// Something to print instead of running.
pub(super) enum Request {
    Help,
    Version,
    Completions(&'static str),
}

pub const EVENT: Flag<Common> =
    Flag::value("event", "NAME", "take this event (default: the main one)", |o, name| {
        set_event(&mut o.weighing.event, name)
    });

pub const SAMPLES: Flag<Common> =
    Flag::switch("samples", "weigh by the number of samples", |o| o.weighing.samples = true);

pub const BY: Flag<Common> = Flag::value(
    "by",
    "KEY[,KEY]",
    "symbol (default), dso, source, address, comm,\n\
     process, pid, tid, cpu, event, category,\n\
     tag:NAME or field:NAME",
    |o: &mut Common, keys| o.keys.add(&keys),
)
.choices(Key::WORDS);

pub const LIMIT: Flag<Common> =
    Flag::value("limit", "N", "print N rows (default 25; 0 for all)", |o: &mut Common, rows| {
        rows.integer().map(|rows| o.limit = Some(rows))
    })
    .short('n');

/// A tool with other formats gives it other choices.
pub const FORMAT: Flag<Common> = Flag::choice(
    "format",
    "FORMAT",
    "table (default), markdown, tsv, csv or json",
    TableFormat::WORDS,
    |o, word| o.format = Some(word),
);

pub const GUARD: Flag<Common> =
    Flag::switch("no-formula-guard", "in CSV, put no ' before a cell such as =A1", |o| {
        o.guard = Guard::Off
    });

pub const WEIGHT: Flag<Common> =
    Flag::value("weight", "FIELD", "take the value from a tracepoint's payload", |o, field| {
        o.weight = Some(field.into_bytes());
        Ok(())
    });

pub const SWITCHES: Flag<Common> =
    Flag::switch("switches", "write context switches too", |o| o.switches = true);

pub const SYMFS: Flag<Common> =
    Flag::path("symfs", "DIR", "look for programs under DIR", |o, path| o.symfs = Some(path));

pub const JOBS: Flag<Common> =
    Flag::value("jobs", "N", "work on N threads; 0 for all CPUs", |o: &mut Common, jobs| {
        jobs.integer().map(|jobs| o.jobs = Some(jobs))
    })
    .short('j');

pub(super) const TAG: Flag<Common> =
    Flag::value("tag", "KEY=VALUE", "add a tag to every record", |o, tag| {
        let (key, value) = tag.key_value()?;
        refuse([(o.tags.get(key).is_some(), "a record can have each key only once")])?;
        o.tags.push(key, value);
        Ok(())
    });

pub(super) const MEMORY: Flag<Common> =
    Flag::value("memory", "SIZE", "use no more than this (default 96M)", |o, size| {
        size.size().map(|size| o.memory = Some(size))
    });

pub(super) const EVERYWHERE: [Flag<Common>; 5] = [
    Flag::switch("quiet", "print no warnings", |o| o.quiet = true),
    Flag::switch("strict", "fail if there was a warning", |o| o.strict = true),
    Flag::switch("help", "", |o: &mut Common| o.request = Some(Request::Help)).short('h'),
    Flag::switch("version", "", |o| o.request = Some(Request::Version)),
    Flag::choice("completions", "SHELL", "", SHELLS, |o, word| {
        o.request = Some(Request::Completions(word))
    }),
];

/// Sets an event that can be given only once.
pub fn set_event(event: &mut Option<Vec<u8>>, name: Argument) -> Result<()> {
    match event.replace(name.into_bytes()) {
        Some(earlier) if event.as_ref() != Some(&earlier) => {
            Err(Error::usage("only one event can be added up"))
        }
        _ => Ok(()),
    }
}
