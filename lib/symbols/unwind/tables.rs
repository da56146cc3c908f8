//! The tables of rules that compilers write: `.eh_frame` and `.debug_frame`.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use foldhash::HashSet;
use gimli::{
    BaseAddresses, CfaRule, CieOrFde, DebugFrame, EhFrame, FrameDescriptionEntry, LittleEndian,
    Register, RegisterRule, UnwindContext, UnwindContextStorage, UnwindSection, UnwindTableRow,
};

use super::registers::{COUNT, number};
use super::rule::{Recipe, UnwindRule};
use crate::symbols::dwarf::Slice;
use crate::symbols::elf::{Arch, Elf};
use crate::symbols::ranges::RangeMap;

/// The most rows that are remembered for one file. Past that it starts again.
const MOST_ROWS: usize = 1 << 15;

pub struct FrameTable<S> {
    section: S,
    bases: BaseAddresses,
    sorted: Option<LinkersIndex>,
    /// Without that, the offset of the entry for each function.
    scanned: OnceCell<RangeMap<usize>>,
    /// See [`Elf::code_start`].
    code_start: u64,
    arch: Arch,
    scratch: RefCell<UnwindContext<usize, SmallRows>>,
    /// One row covers most of a function's body, so the rows that were found are kept.
    rows: RefCell<RangeMap<Row>>,
    row_count: Cell<usize>,
    /// Those of the rows. They are so few that they stay in the processor's cache.
    rules: RefCell<HashSet<Rc<UnwindRule>>>,
}

/// What a table says about a stretch of instructions.
#[derive(Clone)]
pub struct Row {
    pub rule: Rc<UnwindRule>,
    pub function: Range<u64>,
}

impl Row {
    /// Whether the code at `address` is sure not to be the stub that returns from a signal.
    pub fn has_inside(&self, address: u64) -> bool {
        !self.rule.is_signal && self.function.start < address && address < self.function.end
    }
}

/// gimli copies whole rows as it goes, and its own have room for 192 registers.
struct SmallRows;

impl UnwindContextStorage<usize> for SmallRows {
    type Rules = [(Register, RegisterRule<usize>); 40];
    type Stack = Box<[UnwindTableRow<usize, SmallRows>; 4]>;
}

/// `.eh_frame_hdr`: the start of each function and the place of its entry, sorted.
struct LinkersIndex {
    /// The numbers count from here.
    address: u64,
    eh_frame: u64,
    entries: &'static [[[u8; 4]; 2]],
}

impl LinkersIndex {
    /// Takes only the encoding that all linkers use, which can be searched in place.
    fn new(elf: &Elf<'static>) -> Option<LinkersIndex> {
        let (index, eh_frame) = (elf.section(".eh_frame_hdr")?, elf.section(".eh_frame")?.address);
        let [[1, 0x1b, 0x03, 0x3b], _, count, words @ ..] = index.bytes.as_chunks().0 else {
            return None;
        };
        let entries = words.as_chunks().0.get(..u32::from_le_bytes(*count) as usize)?;
        (!entries.is_empty()).then_some(LinkersIndex { address: index.address, eh_frame, entries })
    }

    fn entry_offset(&self, address: u64) -> Option<usize> {
        let absolute = |word| self.address.wrapping_add_signed(i32::from_le_bytes(word).into());
        let after = self.entries.partition_point(|[start, _]| absolute(*start) <= address);
        let [_, entry] = self.entries[..after].last()?;
        absolute(*entry).checked_sub(self.eh_frame)?.try_into().ok()
    }
}

impl FrameTable<EhFrame<Slice>> {
    pub fn of_eh_frame(elf: &Elf<'static>) -> Option<Self> {
        let address = |name| elf.section(name).map_or(0, |section| section.address);
        let bases = BaseAddresses::default()
            .set_eh_frame(address(".eh_frame"))
            .set_eh_frame_hdr(address(".eh_frame_hdr"))
            .set_text(address(".text"))
            .set_got(address(".got"));
        let mut section = EhFrame::new(elf.section(".eh_frame")?.bytes, LittleEndian);
        section.set_address_size(8);
        section.set_vendor(vendor(elf));
        Some(FrameTable { sorted: LinkersIndex::new(elf), bases, ..FrameTable::new(section, elf) })
    }
}

impl FrameTable<DebugFrame<Slice>> {
    pub fn of_debug_frame(elf: &Elf<'static>, bytes: &'static [u8]) -> Self {
        let mut section = DebugFrame::new(bytes, LittleEndian);
        section.set_address_size(8);
        section.set_vendor(vendor(elf));
        FrameTable::new(section, elf)
    }
}

impl<S: UnwindSection<Slice>> FrameTable<S> {
    fn new(section: S, elf: &Elf<'_>) -> FrameTable<S> {
        let (bases, sorted, scanned, rows, row_count, rules) = Default::default();
        let scratch = UnwindContext::new_in().into();
        let (code_start, arch) = (elf.code_start(), elf.arch);
        FrameTable {
            section,
            bases,
            sorted,
            scanned,
            code_start,
            arch,
            scratch,
            rows,
            row_count,
            rules,
        }
    }

    pub fn row(&self, address: u64) -> Option<Row> {
        let mut rows = self.rows.borrow_mut();
        if let Some((_, row)) = rows.get(address) {
            return Some(row.clone());
        }
        let (addresses, row) = self.find_row(address)?;
        self.row_count.set((self.row_count.get() + 1) % MOST_ROWS);
        if self.row_count.get() == 0 {
            *rows = RangeMap::default();
            self.rules.take();
        }
        rows.insert(addresses, row.clone());
        Some(row)
    }

    fn find_row(&self, address: u64) -> Option<(Range<u64>, Row)> {
        let FrameTable { section, bases, .. } = self;
        let entry = self.entry(address)?;
        let scratch = &mut self.scratch.borrow_mut();
        let row = entry.unwind_info_for_address(section, bases, scratch, address).ok()?;
        let recipe = |own: u16, rule: &RegisterRule<usize>| {
            Some(match rule {
                RegisterRule::Undefined => Recipe::Undefined,
                RegisterRule::SameValue => Recipe::Register { number: own, plus: 0 },
                RegisterRule::Offset(offset) => Recipe::Saved(*offset),
                RegisterRule::ValOffset(offset) => Recipe::Cfa { plus: *offset },
                RegisterRule::Register(other) => Recipe::Register { number: other.0, plus: 0 },
                RegisterRule::Expression(it) => Recipe::SavedAt(it.get(section).ok()?),
                RegisterRule::ValExpression(it) => Recipe::Computed(it.get(section).ok()?),
                _ => return None,
            })
        };
        let column = entry.cie().return_address_register();
        let return_address = match row.register(column) {
            Some(rule) => recipe(column.0, &rule)?,
            None if self.arch == Arch::X86_64 && column.0 == number::RIP => return None,
            None => Recipe::Register { number: column.0, plus: 0 },
        };
        let changed = (row.registers())
            .filter(|(register, _)| *register != column && usize::from(register.0) < COUNT)
            .map(|(it, rule)| (it.0, recipe(it.0, rule).unwrap_or(Recipe::Undefined)));
        let cfa = match row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => {
                Recipe::Register { number: register.0, plus: *offset }
            }
            CfaRule::Expression(expression) => Recipe::Computed(expression.get(section).ok()?),
        };
        let is_signal = entry.is_signal_trampoline();
        let rule =
            self.share(UnwindRule { cfa, return_address, changed: changed.collect(), is_signal });
        let function = entry.initial_address()..entry.end_address();
        Some((row.start_address()..row.end_address().min(function.end), Row { rule, function }))
    }

    fn share(&self, rule: UnwindRule) -> Rc<UnwindRule> {
        let mut rules = self.rules.borrow_mut();
        rules.get(&rule).cloned().unwrap_or_else(|| {
            let rule = Rc::new(rule);
            rules.insert(Rc::clone(&rule));
            rule
        })
    }

    /// The first instruction of the function that `address` is in.
    pub fn function_start(&self, address: u64) -> Option<u64> {
        self.function_range(address).map(|range| range.start)
    }

    pub fn function_range(&self, address: u64) -> Option<Range<u64>> {
        // The entry for a signal's stub starts a byte early.
        let entry = self.entry(address).filter(|it| !it.is_signal_trampoline())?;
        Some(entry.initial_address()..entry.end_address())
    }

    /// Whether the function at `address` makes a frame and never takes it down.
    pub fn never_returns(&self, address: u64) -> Option<bool> {
        let (entry, scratch) = (self.entry(address)?, &mut self.scratch.borrow_mut());
        let mut rows = entry.rows(&self.section, &self.bases, scratch).ok()?;
        let at_entry = rows.next_row().ok()??.cfa().clone();
        let mut has_frame = false;
        while let Some(row) = rows.next_row().ok()? {
            if *row.cfa() == at_entry && has_frame {
                return Some(false);
            }
            has_frame |= *row.cfa() != at_entry;
        }
        Some(has_frame)
    }

    fn entry(&self, address: u64) -> Option<FrameDescriptionEntry<Slice>> {
        let offset = self.entry_offset(address)?.into();
        let entry = self.section.fde_from_offset(&self.bases, offset, S::cie_from_offset).ok()?;
        entry.contains(address).then_some(entry)
    }

    /// Where the entry is that may cover `address`.
    fn entry_offset(&self, address: u64) -> Option<usize> {
        let Some(index) = &self.sorted else {
            return self.scanned.get_or_init(|| self.scan()).get(address).map(|(_, at)| *at);
        };
        index.entry_offset(address)
    }

    fn scan(&self) -> RangeMap<usize> {
        let (mut entries, mut offsets) = (self.section.entries(&self.bases), RangeMap::default());
        while let Ok(Some(entry)) = entries.next() {
            if let CieOrFde::Fde(entry) = entry
                && let Ok(entry) = entry.parse(S::cie_from_offset)
                && entry.initial_address() >= self.code_start
            {
                offsets.insert(entry.initial_address()..entry.end_address(), entry.offset());
            }
        }
        offsets
    }
}

fn vendor(elf: &Elf<'_>) -> gimli::Vendor {
    if elf.arch == Arch::Aarch64 { gimli::Vendor::AArch64 } else { gimli::Vendor::Default }
}
