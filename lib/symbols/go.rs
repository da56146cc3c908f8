//! The table by which a Go program prints its own stacks. `strip` has to leave it in.
//!
//! This reads the layout of Go 1.18 and later, for 64-bit machines. It has each function's name,
//! and for each of its instructions the source line and the size of the frame.

use bstr::ByteSlice;

use super::dwarf::FileLine;
use super::elf::{Arch, Elf, Section};
use super::table::Symbol;
use super::unwind::UnwindRule;
use crate::io::protobuf::varint;

/// Offsets in the record of a function.
const NAME: usize = 4;
const FRAME_SIZES: usize = 16;
const FILES: usize = 20;
const LINES: usize = 24;
const UNIT: usize = 32;

/// A function's flags.
const IS_ROOT: u8 = 1;
const SWITCHES_STACKS: u8 = 2;

/// What the table says about finding a frame's caller.
pub(super) enum GoFrame {
    Unwinds(UnwindRule),
    /// There is no telling where the caller is.
    SwitchesStacks,
}

pub(super) struct GoTable {
    /// What the starts of functions count from.
    text: u64,
    /// The length of the shortest instruction.
    quantum: u64,
    /// Where the flags are in the record of a function.
    flags_at: usize,
    /// For each function its start and the offset of its record, and then the end of the last.
    starts: &'static [[u8; 8]],
    records: &'static [u8],
    names: &'static [u8],
    /// For each file of each unit, an offset in `paths`.
    units: &'static [u8],
    paths: &'static [u8],
    /// Lists of values that change along a function's code.
    values: &'static [u8],
}

struct GoFunction {
    start: u64,
    /// Where the next one starts.
    end: u64,
    record: &'static [u8],
}

impl GoTable {
    pub fn find(elf: &Elf<'static>) -> Option<GoTable> {
        if let Some(own) = elf.section(".gopclntab").or(elf.section(".data.rel.ro.gopclntab")) {
            return GoTable::parse(elf, own.address, own.bytes);
        }
        // The system's linker merges it into another section.
        elf.section(".go.buildinfo")?;
        let merged = elf.section(".data.rel.ro")?;
        merged.bytes.find_iter(b"\xff\xff\xff\0\0").find_map(|at| {
            let at = at.checked_sub(1)?;
            GoTable::parse(elf, merged.address.checked_add(at as u64)?, &merged.bytes[at..])
        })
    }

    fn parse(elf: &Elf<'static>, address: u64, bytes: &'static [u8]) -> Option<GoTable> {
        let &[version @ (0xf0 | 0xf1), 0xff, 0xff, 0xff, 0, 0, quantum @ 1..=4, 8, ..] = bytes
        else {
            return None;
        };
        let word = |index: usize| bytes.as_chunks().0.get(index).copied().map(u64::from_le_bytes);
        let part = |index| bytes.get(usize::try_from(word(index)?).ok()?..);
        let (count, records) = (usize::try_from(word(1)?).ok()?, part(8)?);
        Some(GoTable {
            starts: records.as_chunks().0.get(..=count)?,
            text: match word(3)? {
                0 => text_start(elf, address, address.checked_add(word(4)?)?)?,
                text => text,
            },
            quantum: quantum.into(),
            flags_at: if version == 0xf0 { 37 } else { 41 },
            records,
            names: part(4)?,
            units: part(5)?,
            paths: part(6)?,
            values: part(7)?,
        })
    }

    pub fn symbol(&self, address: u64) -> Option<Symbol<'static>> {
        let function = self.function(address)?;
        // C functions may lie between Go's. A list of values ends where its function does.
        self.value(&function, FRAME_SIZES, address)?;
        let name = text(self.names, number(function.record, NAME)?)?;
        Some(Symbol { name, start: function.start, is_sized: true, unbroken: 0 })
    }

    /// The end of the function that begins at `start`.
    pub fn end_of(&self, start: u64) -> Option<u64> {
        self.function(start).filter(|function| function.start == start).map(|function| function.end)
    }

    pub fn line(&self, address: u64) -> Option<FileLine> {
        let function = self.function(address)?;
        let file = usize::try_from(self.value(&function, FILES, address)?).ok()?;
        let index = number(function.record, UNIT)?.checked_add(file)?;
        let file = text(self.paths, number(self.units, index.checked_mul(4)?)?)?.into();
        Some(FileLine { file, number: self.value(&function, LINES, address)?.try_into().ok()? })
    }

    /// `None` if the table does not say.
    pub fn rule(&self, arch: Arch, address: u64) -> Option<GoFrame> {
        let function = self.function(address).filter(|_| arch == Arch::X86_64)?;
        let size = self.value(&function, FRAME_SIZES, address)?;
        let is_mcall =
            || self.symbol(address).is_some_and(|it| it.name.starts_with(b"runtime.mcall"));
        Some(match function.record.get(self.flags_at)? {
            flags if flags & IS_ROOT != 0 => GoFrame::Unwinds(UnwindRule::of_root()),
            // It leaves a goroutine for good, so the scheduler's stack starts there.
            flags if flags & SWITCHES_STACKS != 0 && is_mcall() => {
                GoFrame::Unwinds(UnwindRule::of_root())
            }
            flags if flags & SWITCHES_STACKS != 0 => GoFrame::SwitchesStacks,
            _ => GoFrame::Unwinds(UnwindRule::of_frame_size(size.into())),
        })
    }

    fn function(&self, address: u64) -> Option<GoFunction> {
        let offset = usize::try_from(address.checked_sub(self.text)?).ok()?;
        let below = self.starts.partition_point(|entry| number(entry, 0) <= Some(offset));
        let entry = self.starts[..below].last()?;
        let end = self.text.checked_add(number(self.starts.get(below)?, 0)? as u64)?;
        let start = self.text.checked_add(number(entry, 0)? as u64).filter(|it| *it <= address)?;
        Some(GoFunction { start, end, record: self.records.get(number(entry, 4)?..)? })
    }

    /// The value at `address` in the list whose offset is at `field` in the function's record.
    /// A list is pairs of a change in the value and the length of code that it holds for.
    fn value(&self, function: &GoFunction, field: usize, address: u64) -> Option<i32> {
        let mut list = self.values.get(number(function.record, field).filter(|at| *at > 0)?..)?;
        let (mut value, mut end) = (-1i32, function.start);
        while end <= address {
            let change =
                varint(&mut list).ok().filter(|it| *it != 0 || end == function.start)? as u32;
            value = value.wrapping_add((change >> 1).cast_signed() ^ -(change & 1).cast_signed());
            end = end.checked_add(varint(&mut list).ok()?.checked_mul(self.quantum)?)?;
        }
        Some(value)
    }
}

/// Since Go 1.26 the start of the code is only in the runtime's record of the module, which
/// begins with the addresses of the `table` and of its `names`.
fn text_start(elf: &Elf<'_>, table: u64, names: u64) -> Option<u64> {
    const TEXT_FIELD: u64 = 22 * 8;
    fn words<'a>(section: &Section<'a>) -> impl Iterator<Item = u64> + use<'a> {
        section.bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes)
    }
    // Each pointer with its own address. Some linkers leave them to the loader.
    let pointers = || {
        let data = [".go.module", ".noptrdata"].into_iter().filter_map(|name| elf.section(name));
        let written = data.flat_map(|section| {
            (0..).map(|index: u64| section.address.wrapping_add(8 * index)).zip(words(section))
        });
        let relocations = [".rela.dyn", ".rela"].into_iter().filter_map(|name| elf.section(name));
        written.chain(
            relocations.flat_map(|it| words(it).step_by(3).zip(words(it).skip(2).step_by(3))),
        )
    };
    let at = |place: u64| pointers().find(|it| it.0 == place && it.1 != 0).map(|it| it.1);
    let mut modules =
        pointers().filter(|(_, value)| *value == table).map(|(place, _)| place).take(8);
    let module = modules.find(|module| at(module.wrapping_add(8)) == Some(names))?;
    at(module.wrapping_add(TEXT_FIELD))
}

fn number(bytes: &[u8], at: usize) -> Option<usize> {
    u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?).try_into().ok()
}

fn text(bytes: &[u8], at: usize) -> Option<&[u8]> {
    bytes.get(at..)?.split_once_str("\0").map(|(text, _)| text).filter(|text| !text.is_empty())
}
