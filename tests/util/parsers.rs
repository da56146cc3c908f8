//! Feeds any bytes to each parser. The fuzz targets and `tests/fuzzed.rs` share this.
//!
//! An error is a fine answer. A panic is not, and neither is a sample that is not a sound record.

use std::io::{Cursor, Read};

use pscat::filter::category::{Matcher, Rules};
use pscat::read::alloc::{Choice, Reports};
use pscat::read::folded::{self, Folded};
use pscat::read::recording::{self, Settings};
use pscat::read::snapshot::Snapshot;
use pscat::read::timers::{Contexts, Timers};
use pscat::summary::fold::{Folder, Style};
use pscat::symbols::Search;
use pscat::tally::Stacks;
use pscat::{Input, PerfScript, Record, Records, Result, Sample};

pub type Parser = fn(&[u8]) -> Result<()>;

pub const ALL: &[(&str, Parser)] = &[
    ("perf_text", perf_text),
    ("records", records),
    ("rules", rules),
    ("allocations", allocations),
    ("folded", folded),
    ("perf_data", perf_data),
    ("protobuf", protobuf),
    ("timers", timers),
    ("pickle", pickle),
];

fn input(bytes: &[u8]) -> Input {
    Input::new("fuzz", Cursor::new(bytes.to_vec())).on_warning(|_| {})
}

/// Writes `sample` and checks that it reads back as itself.
fn check(sample: &Sample) -> Result<Vec<u8>> {
    let (mut line, mut again, mut copy) = (Vec::new(), Vec::new(), Sample::default());
    sample.write_to(&mut line)?;
    let text = &line[..line.len() - 1];
    assert!(std::str::from_utf8(text).is_ok() && !text.contains(&b'\n'));
    copy.load(&Record::parse(text).unwrap()).unwrap();
    copy.write_to(&mut again).unwrap();
    assert_eq!(String::from_utf8_lossy(&again), String::from_utf8_lossy(&line));
    Ok(line)
}

/// Gives out a few bytes at a time.
struct Trickle(Cursor<Vec<u8>>);

impl Read for Trickle {
    fn read(&mut self, buf: &mut [u8]) -> std::io::Result<usize> {
        let len = buf.len().min(7);
        self.0.read(&mut buf[..len])
    }
}

/// Also checks that the answer does not depend on where reads end.
pub fn perf_text(bytes: &[u8]) -> Result<()> {
    let read = |input: Input| -> Result<String> {
        let (mut reader, mut sample, mut all) =
            (PerfScript::new(input)?, Sample::default(), Vec::new());
        while reader.read(&mut sample)? {
            all.extend(check(&sample)?);
        }
        Ok(String::from_utf8_lossy(&all).into())
    };
    let slowly = Input::new("fuzz", Trickle(Cursor::new(bytes.to_vec()))).on_warning(|_| {});
    let at_once = read(input(bytes));
    assert_eq!(at_once.as_ref().ok(), read(slowly).as_ref().ok());
    at_once.map(drop)
}

pub fn records(bytes: &[u8]) -> Result<()> {
    let detailed =
        Style { kernel: true, addrs: true, srcline: true, tid: true, ..Style::default() };
    let mut folders = [Folder::new(Style::default()), Folder::new(detailed)];
    let mut stacks = [Stacks::new(1 << 30), Stacks::new(1 << 30)];
    let (mut sample, mut line) = (Sample::default(), Vec::new());
    Records::new(input(bytes))?.for_each(|record| {
        pscat::record::event::base_name(&record.event().decode());
        for (folder, stacks) in folders.iter_mut().zip(&mut stacks) {
            folder.push(record, stacks)?;
            stacks.add([record.value().into()])?;
        }
        sample.load(record)?;
        assert_eq!(sample.stack.len(), record.depth());
        assert_eq!(record.leaf_dso()?, record.frames()?.last().unwrap_or_default().dso);
        sample.write_to(&mut line)
    })?;
    let mut previous: Option<Vec<u8>> = None;
    let [stacks, _] = stacks;
    stacks.finish(|stack, _| {
        assert!(previous.replace(stack.to_vec()).is_none_or(|previous| *previous < *stack));
        Ok(())
    })
}

pub fn rules(bytes: &[u8]) -> Result<()> {
    let mut rules = Rules::default();
    rules.read(input(bytes))?;
    let line = b"-\t-\t-\t-\t1\t1\tcycles\tdb\t-\t-\t-\tmain;gc_mark\t/bin/db;/lib/c.so\t-\t-\t-";
    Matcher::new(rules).first_match(&Record::parse(line)?).map(drop)
}

pub fn allocations(bytes: &[u8]) -> Result<()> {
    let kind = pscat::read::alloc::Kind::named(b"alloc").filter(|_| bytes.starts_with(b"%MSG"));
    let mut reports = Reports::new(Choice { kind, ..Choice::default() });
    reports.read(input(bytes), |trace| {
        trace.write_verbatim(&mut Vec::new());
        assert!(trace.entries().all(|entry| !entry.name.is_empty()));
        Ok(())
    })?;
    reports.finish()
}

pub fn folded(bytes: &[u8]) -> Result<()> {
    let options =
        folded::Options { comm_first: bytes.len().is_multiple_of(2), ..Default::default() };
    let (mut reader, mut sample) = (Folded::new(input(bytes), options)?, Sample::default());
    while reader.read(&mut sample)? {
        check(&sample)?;
    }
    Ok(())
}

pub fn perf_data(bytes: &[u8]) -> Result<()> {
    if bytes.starts_with(b"PERFILE2") { recording(bytes) } else { Ok(()) }
}

pub fn protobuf(bytes: &[u8]) -> Result<()> {
    if bytes.starts_with(b"PERFILE2") { Ok(()) } else { recording(bytes) }
}

fn recording(bytes: &[u8]) -> Result<()> {
    // The paths in a recording are looked up where there is nothing but our own programs.
    let search =
        Search::new(Some("tests/data/recordings".into()), None).expect("run from the root");
    let mut reader = recording::Reader::new(Settings { search, ..Settings::default() });
    reader.read(input(bytes), &mut |sample| check(sample).map(drop)).1
}

pub fn timers(bytes: &[u8]) -> Result<()> {
    let (mut timers, mut sample) = (Timers::default(), Sample::default());
    let mut contexts = Contexts::read(input(bytes)).unwrap_or_default();
    let outcome = timers.read(input(bytes));
    timers.samples(&mut contexts, None, &mut sample, &mut |sample| check(sample).map(drop))?;
    contexts.orphans(None, &mut sample, &mut |sample| check(sample).map(drop)).and(outcome)
}

pub fn pickle(bytes: &[u8]) -> Result<()> {
    Snapshot::parse(bytes).map(drop)
}
