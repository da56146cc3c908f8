//! Feeds any bytes to each parser. The fuzzer and `tests/suite/fuzzed.rs` share this.
//!
//! An error is a fine answer. A panic is not, and neither is a sample that is not a sound record.

#[path = "trickle.rs"]
pub mod trickle;

use std::io::Cursor;

use pscat::filter::category::{Matcher, Rules};
use pscat::format::{self, Format, Reader};
use pscat::profile::Names;
use pscat::profile::folded::{Folder, Style};
use pscat::read::import::{Import, ImportOptions};
use pscat::read::recording::Settings;
use pscat::read::snapshot::Snapshot;
use pscat::read::timers::Contexts;
use pscat::symbols::{
    Arch, Binary, Detail, JitDump, JitMap, Kallsyms, Position, Registers, Search, StackCopy,
    demangle,
};
use pscat::tally::Budget;
use pscat::{Input, Record, Records, Result, Sample};

type Parser = fn(&[u8]) -> Result<()>;

/// The parsers that pscat-import does not reach.
const OTHERS: &[(&str, Parser)] = &[
    ("demangle", names),
    ("elf", program),
    ("guess", |bytes| format::identify(&mut input(bytes)).map(drop)),
    ("jit-map", jit_map),
    ("jitdump", jitdump),
    ("kallsyms", kallsyms),
    ("memory-contexts", |bytes| Contexts::read(input(bytes)).map(drop)),
    ("records", records),
    ("rules", rules),
    ("snapshot", |bytes| Snapshot::parse(bytes).map(drop)),
];

/// The name of every target.
pub fn targets() -> impl Iterator<Item = &'static str> {
    Format::readable().map(|format| format.name).chain(OTHERS.iter().map(|(name, _)| *name))
}

pub fn feed(target: &str, bytes: &[u8]) -> Result<()> {
    match Format::readable().find(|format| format.name == target) {
        Some(format) => samples(format, bytes),
        None => OTHERS.iter().find(|(name, _)| *name == target).expect(target).1(bytes),
    }
}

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

/// Also checks that the answer does not depend on where reads end.
fn samples(format: Format, bytes: &[u8]) -> Result<()> {
    let read = |input: Input| -> Result<String> {
        // The paths in a recording are looked up where there is nothing but our own programs.
        let search =
            Search::new(Some("tests/data/recordings".into()), None).expect("run from the root");
        let srcline = bytes.len().is_multiple_of(2);
        let recordings = Settings { srcline, search, ..Settings::default() };
        let (mut import, mut all) = (
            Import::new(ImportOptions { from: Some(format), recordings, growth: true }),
            Vec::new(),
        );
        import.read(input, &mut |sample| check(sample).map(|line| all.extend(line)))?;
        Ok(String::from_utf8_lossy(&all).into())
    };
    let rng = fastrand::Rng::with_seed(bytes.len() as u64);
    let slowly = Input::new("fuzz", trickle::Trickle::new(bytes.to_vec(), rng)).on_warning(|_| {});
    let at_once = read(input(bytes));
    assert_eq!(at_once.as_ref().ok(), read(slowly).as_ref().ok());
    at_once.map(drop)
}

fn records(bytes: &[u8]) -> Result<()> {
    let detailed =
        Style { kernel: true, addrs: true, srcline: true, tid: true, ..Style::default() };
    let budget = Budget::new(1 << 30);
    let mut folders = [(Style::default(), Names::AS_RECORDED), (detailed, Names::LASTING)]
        .map(|(style, names)| Folder::new(style, names, &budget));
    let (mut sample, mut line) = (Sample::default(), Vec::new());
    Records::new(input(bytes))?.for_each(|record| {
        pscat::record::event::base_name(&record.event().decode());
        folders.iter_mut().try_for_each(|folder| folder.add(record, [record.value().into()]))?;
        sample.load(record)?;
        assert_eq!(sample.stack.len(), record.depth());
        assert_eq!(record.leaf_dso()?, record.frames()?.last().unwrap_or_default().dso);
        sample.write_to(&mut line)
    })?;
    let mut previous: Option<Vec<u8>> = None;
    let [stacks, _] = folders;
    stacks.finish(|stack, _| {
        assert!(previous.replace(stack.to_vec()).is_none_or(|previous| *previous < *stack));
        Ok(())
    })
}

fn rules(bytes: &[u8]) -> Result<()> {
    let mut rules = Rules::default();
    rules.read(input(bytes))?;
    let line = b"-\t-\t-\t-\t1\t1\tcycles\tdb\t-\t-\t-\tmain;gc_mark\t/bin/db;/lib/c.so\t-\t-\t-";
    Matcher::new(rules).first_match(&Record::parse(line)?).map(drop)
}

fn names(bytes: &[u8]) -> Result<()> {
    for name in bytes.split(|&byte| byte == b'\n') {
        demangle(name);
    }
    Ok(())
}

/// Names, finds the lines of, and unwinds from addresses all over an ELF file.
fn program(bytes: &[u8]) -> Result<()> {
    let copy = Box::into_raw(Box::<[u8]>::from(bytes));
    // SAFETY: a `Binary` wants its file for good, which a fuzzer has no memory for. Nothing that
    // borrows the copy outlives this `if`.
    if let Some(binary) = Binary::from_bytes(unsafe { &*copy }) {
        let stack = StackCopy { start: 0x9000, bytes };
        for offset in (0..bytes.len() as u64).step_by(bytes.len() / 1000 + 1) {
            let Some(address) = binary.address_of(offset) else { continue };
            binary.is_program_code(offset);
            binary.symbol(address);
            binary.scopes(address, Detail::NamesAndLines);
            for arch in [Arch::X86_64, Arch::Aarch64] {
                let mut registers = Registers::new(arch, |_| Some(stack.start)).unwrap();
                binary.step(Position::Running(offset), &mut registers, stack);
            }
        }
    }
    // SAFETY: it came from `into_raw`, and is no longer borrowed.
    drop(unsafe { Box::from_raw(copy) });
    Ok(())
}

fn jit_map(bytes: &[u8]) -> Result<()> {
    let mut map = JitMap::default();
    for len in [bytes.len() / 2, bytes.len()] {
        map.read(Cursor::new(&bytes[..len]));
        assert!(map.find(0x1010).is_none_or(|symbol| symbol.start <= 0x1010));
    }
    Ok(())
}

fn jitdump(bytes: &[u8]) -> Result<()> {
    for mut dump in [JitDump::timed(), JitDump::default()] {
        for (len, time) in [(bytes.len() / 2, 15), (bytes.len(), u64::MAX)] {
            dump.read(Cursor::new(&bytes[..len]), len as u64);
            dump.advance(time);
            assert!(dump.find(0x1010).is_none_or(|symbol| symbol.start <= 0x1010));
        }
    }
    Ok(())
}

fn kallsyms(bytes: &[u8]) -> Result<()> {
    Kallsyms::parse(bytes);
    Ok(())
}
