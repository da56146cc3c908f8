//! A program or library, together with the files that hold its debug information.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::thread::JoinHandle;

use gimli::{DebugFrame, EhFrame};

use super::dwarf::{Detail, Dwarf, Scope, Slice, SplitFiles};
use super::elf::{Damage, Elf};
use super::file::as_path;
use super::go::{GoFrame, GoTable};
use super::plt;
use super::table::{Symbol, SymbolTable};
use super::unwind::{
    self, Caller, FrameTable, Instructions, Link, Position, PositionCache, Registers, Row,
    StackCopy, UnwindRule,
};
use crate::io::printable;

pub(super) struct ElfFile {
    pub path: PathBuf,
    pub elf: Elf<'static>,
}

/// Messages about files, each kept once.
#[derive(Clone, Default)]
pub(super) struct Faults {
    pub damaged: Rc<RefCell<BTreeSet<String>>>,
    /// About the files that debug information refers to, and that were not found.
    pub absent: Rc<RefCell<BTreeSet<String>>>,
}

impl Faults {
    pub fn check<T>(&self, path: &Path, result: Result<T, Damage>) -> Option<T> {
        let note = |Damage { offset, what }| {
            let path = printable(path.as_os_str().as_encoded_bytes());
            let message = format!("{path}: byte {offset}: {what}; replace the file");
            self.damaged.borrow_mut().insert(message);
        };
        result.map_err(note).ok()
    }

    pub fn note_absent(&self, part: &Path) {
        let part = printable(part.as_os_str().as_encoded_bytes());
        self.absent.borrow_mut().insert(format!(
            "{part} is missing or of another build, so some debug information is left out; \
            put it beside its program"
        ));
    }
}

/// Each part is parsed when it is first needed.
pub struct Binary {
    /// If the program itself is not to be had, its debug file.
    code: Rc<ElfFile>,
    /// The file with the most to say about `code`, which may be the same one.
    debug: Rc<ElfFile>,
    shared_debug: Option<Rc<ElfFile>>,
    split_debug: SplitFiles,
    faults: Faults,
    is_stripped: bool,
    has_code: bool,
    symbols: OnceCell<SymbolTable>,
    stubs: OnceCell<SymbolTable>,
    go: OnceCell<Option<GoTable>>,
    dwarf: OnceCell<Option<RefCell<Dwarf>>>,
    /// The threads that read ahead.
    symbols_ahead: Cell<Option<JoinHandle<Option<SymbolTable>>>>,
    dwarf_ahead: Cell<Option<JoinHandle<Option<Dwarf>>>>,
    eh_frame: OnceCell<Option<FrameTable<EhFrame<Slice>>>>,
    debug_frame: OnceCell<FrameTable<DebugFrame<Slice>>>,
    rules: RefCell<PositionCache<Option<Rc<UnwindRule>>>>,
}

impl Binary {
    pub(super) fn new(
        code: Rc<ElfFile>,
        debug: Rc<ElfFile>,
        shared_debug: Option<Rc<ElfFile>>,
        split_debug: SplitFiles,
        faults: Faults,
    ) -> Binary {
        Binary {
            is_stripped: !debug.elf.has_symtab() && code.elf.section(".gnu_debugdata").is_none(),
            has_code: code.elf.has_code(),
            code,
            debug,
            shared_debug,
            split_debug,
            faults,
            symbols: OnceCell::new(),
            stubs: OnceCell::new(),
            go: OnceCell::new(),
            dwarf: OnceCell::new(),
            symbols_ahead: Cell::new(None),
            dwarf_ahead: Cell::new(None),
            eh_frame: OnceCell::new(),
            debug_frame: OnceCell::new(),
            rules: PositionCache::new().into(),
        }
    }

    /// A file on its own, for fuzzing. `None` if it is not a sound ELF file.
    pub fn from_bytes(bytes: &'static [u8]) -> Option<Binary> {
        let file = Rc::new(ElfFile { path: PathBuf::new(), elf: Elf::parse(bytes).ok()?? });
        Some(Binary::new(Rc::clone(&file), file, None, SplitFiles::default(), Faults::default()))
    }

    /// See [`Elf::address_of`].
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        self.code.elf.address_of(offset)
    }

    /// See [`Elf::is_program_code`].
    pub fn is_program_code(&self, offset: u64) -> bool {
        self.code.elf.is_program_code(offset)
    }

    /// Where it was found.
    pub fn path(&self) -> &Path {
        &self.code.path
    }

    /// The size of that file.
    pub fn size(&self) -> u64 {
        self.code.elf.bytes.len() as u64
    }

    /// The end of the symbol that begins at `start`, if a table has it.
    pub fn symbol_end(&self, start: u64) -> Option<u64> {
        let in_go = || self.go()?.end_of(start);
        self.symbols().end_of(start).or_else(in_go).or_else(|| self.stubs().end_of(start))
    }

    /// The start of the function at `address`, by its unwinding rules, which stripping leaves.
    pub fn function_start(&self, address: u64) -> Option<u64> {
        self.eh_frame()?.function_start(address)
    }

    /// The addresses of that function, or of the part of it that `address` is in.
    pub(super) fn function_range(&self, address: u64) -> Option<Range<u64>> {
        self.eh_frame()?.function_range(address)
    }

    /// See [`UnwindRule::is_frameless`].
    pub(super) fn is_frameless_at(&self, address: u64) -> Option<bool> {
        Some(self.eh_frame()?.row(address)?.rule.is_frameless())
    }

    pub(super) fn elf(&self) -> &Elf<'static> {
        &self.code.elf
    }

    /// See [`Elf::offset_of_code`].
    pub(super) fn offset_of_code(&self, address: u64) -> Option<u64> {
        self.code.elf.offset_of_code(address)
    }

    pub(super) fn code_at(&self, addresses: Range<u64>) -> Option<&[u8]> {
        let len = usize::try_from(addresses.end.checked_sub(addresses.start)?).ok()?;
        self.code_from(self.offset_of_code(addresses.start)?)?.get(..len)
    }

    pub fn is_go(&self) -> bool {
        [".go.buildinfo", ".gopclntab", ".note.go.buildid"]
            .iter()
            .any(|it| self.elf().section(it).is_some())
    }

    /// Whether only the functions that it exports have names.
    pub fn is_stripped(&self) -> bool {
        self.is_stripped
    }

    pub fn symbol(&self, address: u64) -> Option<Symbol<'_>> {
        let in_go = || self.go()?.symbol(address);
        // Another symbol may begin inside a stub.
        let stubs = || self.elf().is_stub(address).then(|| self.stubs());
        let in_stub = || Some(Symbol { unbroken: 0, ..stubs()?.find(address)? });
        self.symbols().find(address).or_else(in_go).or_else(in_stub)
    }

    /// Starts sorting the symbols on another thread. If that fails, it is done again when needed,
    /// and the fault is reported then.
    pub fn read_symbols_ahead(&self) {
        /// A smaller file is read in less time than it takes to hand it over.
        const SMALLEST: usize = 256 << 10;
        let (code, debug) = (self.code.elf.bytes, self.debug.elf.bytes);
        if code.len().max(debug.len()) >= SMALLEST && self.symbols.get().is_none() {
            let load = move || {
                let (code, debug) = (Elf::parse(code).ok()??, Elf::parse(debug).ok()??);
                let (table, results) = read_symbols(&code, &debug);
                results.iter().all(Result::is_ok).then_some(table)
            };
            let start = || std::thread::Builder::new().spawn(load).ok();
            self.symbols_ahead.set(self.symbols_ahead.take().or_else(start));
        }
    }

    /// Likewise starts decompressing the debug information, and making its index.
    pub fn read_dwarf_ahead(&self) {
        /// The index of less is made in no time.
        const SMALLEST: u64 = 4 << 20;
        let elf = &self.debug.elf;
        let is_slow =
            elf.section(".debug_info").is_some_and(|it| it.is_compressed || it.size >= SMALLEST);
        if is_slow
            && elf.has_dwarf()
            && self.dwarf.get().is_none()
            && elf.shared_debug_link().is_none()
        {
            let bytes = elf.bytes;
            let load = move || Dwarf::load(&Elf::parse(bytes).ok()??, None).ok();
            let start = || std::thread::Builder::new().spawn(load).ok();
            self.dwarf_ahead.set(self.dwarf_ahead.take().or_else(start));
        }
    }

    pub fn has_dwarf(&self) -> bool {
        self.dwarf().is_some()
    }

    /// The functions at `address`, outermost first; none without debug information.
    pub fn scopes(&self, address: u64, detail: Detail) -> Vec<Scope> {
        if self.stubs.get().is_some_and(|stubs| stubs.find(address).is_some()) {
            return Vec::new();
        }
        let Some(dwarf) = self.dwarf() else {
            let line = self.go().filter(|_| detail == Detail::NamesAndLines);
            return vec![Scope { line: line.and_then(|go| go.line(address)), ..Scope::default() }];
        };
        let scopes = dwarf.borrow_mut().scopes(address, detail, &self.split_debug);
        self.faults.check(&self.debug.path, scopes).unwrap_or_default()
    }

    /// Steps out of the function at `position`, an offset in the file. `None` if it has no rule.
    #[inline]
    pub fn step(
        &self,
        position: Position,
        registers: &mut Registers,
        stack: StackCopy<'_>,
    ) -> Option<Caller> {
        let mut rules = self.rules.borrow_mut();
        Some(rules.get(position, || self.find_rule(position)).as_ref()?.apply(registers, stack))
    }

    /// Whether the callers of the function at `offset` are on another stack, as at Go's `systemstack`.
    pub fn switches_stacks(&self, offset: u64) -> bool {
        let frame = self.address_of(offset).and_then(|at| self.go()?.rule(self.elf().arch, at));
        matches!(frame, Some(GoFrame::SwitchesStacks))
    }

    /// See [`UnwindRule::returns_by_link_register`].
    pub fn returns_by_link_register(&self, offset: u64) -> bool {
        let (mut rules, position) = (self.rules.borrow_mut(), Position::Running(offset));
        rules
            .get(position, || self.find_rule(position))
            .as_deref()
            .is_some_and(UnwindRule::returns_by_link_register)
    }

    /// What a chain of frame pointers holds after `position`, an offset in the file.
    pub fn link(&self, position: Position) -> Link {
        self.find_link(position).unwrap_or(Link::Caller)
    }

    /// See [`FrameTable::never_returns`]. A call returns to `offset`.
    pub fn never_returns(&self, offset: u64) -> bool {
        let address = self.address_of(Position::Calling(offset).inside());
        address.and_then(|address| self.eh_frame()?.never_returns(address)) == Some(true)
    }

    /// Whether `offset` is what a pointer to a function holds.
    pub fn is_function_start(&self, offset: u64) -> bool {
        self.address_of(offset).is_some_and(|address| self.function_start(address) == Some(address))
    }

    /// See [`unwind::looks_like_entry`].
    pub fn looks_like_entry(&self, offset: u64) -> bool {
        self.code_from(offset).is_some_and(unwind::looks_like_entry)
    }

    /// Empty if only the debug file is at hand.
    fn code_from(&self, offset: u64) -> Option<&[u8]> {
        if self.has_code {
            self.code.elf.bytes.get(usize::try_from(offset).ok()?..)
        } else {
            Some(&[])
        }
    }

    /// Leaves out `.debug_frame`, which may have to be decompressed.
    fn find_link(&self, position: Position) -> Option<Link> {
        let (elf, next) = (&self.code.elf, self.code_from(position.address())?);
        let address = elf.address_of(position.inside())?;
        if let Some(frame) = self.go().and_then(|go| go.rule(elf.arch, address)) {
            let GoFrame::Unwinds(rule) = frame else { return None };
            return Some(rule.link_in_go(next));
        }
        let listed = self.eh_frame().and_then(|table| table.row(address));
        // The usual case needs no look at the code, whose pages would have to be mapped.
        if listed.as_ref().is_some_and(|row| row.rule.counts_from_frame_record(elf.arch)) {
            return Some(Link::Caller);
        }
        let back = listed.as_ref().and_then(|row| address.checked_sub(row.function.start));
        let first = back.and_then(|back| self.code_from(position.inside().checked_sub(back)?));
        let rule = (self.signal_return(position, listed.as_ref()))
            .or(listed.map(|row| row.rule))
            .or_else(|| unwind::without_table(elf, address).map(Rc::new))?;
        Some(rule.link(elf.arch, Instructions { first: first.unwrap_or_default(), next }))
    }

    #[cold]
    fn find_rule(&self, position: Position) -> Option<Rc<UnwindRule>> {
        let (elf, address) = (&self.code.elf, self.address_of(position.inside()));
        let listed = address.and_then(|address| self.eh_frame()?.row(address));
        if let Some(rule) = self.signal_return(position, listed.as_ref()) {
            return Some(rule);
        }
        let address = address?;
        // Only Go's own table says which of its functions switch to another stack.
        match self.go().and_then(|go| go.rule(elf.arch, address)) {
            Some(GoFrame::Unwinds(rule)) => return Some(Rc::new(rule)),
            Some(GoFrame::SwitchesStacks) => return None,
            None => {}
        }
        let listed = listed.or_else(|| self.debug_frame().row(address));
        listed.map(|row| row.rule).or_else(|| unwind::without_table(elf, address).map(Rc::new))
    }

    /// See [`unwind::signal_return`]. The `listed` row mostly spares a look at the code.
    fn signal_return(&self, position: Position, listed: Option<&Row>) -> Option<Rc<UnwindRule>> {
        let address = self.address_of(position.address());
        if listed.zip(address).is_some_and(|(row, address)| row.has_inside(address)) {
            return None;
        }
        unwind::signal_return(self.code.elf.arch, self.code_from(position.address())?).map(Rc::new)
    }

    fn eh_frame(&self) -> Option<&FrameTable<EhFrame<Slice>>> {
        self.eh_frame.get_or_init(|| FrameTable::of_eh_frame(&self.code.elf)).as_ref()
    }

    fn debug_frame(&self) -> &FrameTable<DebugFrame<Slice>> {
        self.debug_frame.get_or_init(|| {
            let has_it = self.debug.elf.section(".debug_frame").is_some();
            let ElfFile { path, elf } = if has_it { &*self.debug } else { &*self.code };
            let bytes = self.faults.check(path, elf.contents(".debug_frame")).unwrap_or_default();
            FrameTable::of_debug_frame(elf, bytes)
        })
    }

    pub(super) fn dwarf(&self) -> Option<&RefCell<Dwarf>> {
        let ElfFile { path, elf } = &*self.debug;
        let load = || {
            let shared = self.shared_debug.as_ref().map(|file| &file.elf);
            if !elf.has_dwarf() {
                return None;
            }
            if let (None, Some((name, _))) = (shared, elf.shared_debug_link()) {
                self.faults.note_absent(&path.with_file_name(as_path(name)));
                return None;
            }
            self.faults.check(path, Dwarf::load(elf, shared))
        };
        let ready = || self.dwarf_ahead.take()?.join().ok()?;
        self.dwarf.get_or_init(|| ready().or_else(load).map(RefCell::new)).as_ref()
    }

    fn go(&self) -> Option<&GoTable> {
        self.go.get_or_init(|| GoTable::find(&self.code.elf)).as_ref()
    }

    pub(super) fn symbols(&self) -> &SymbolTable {
        self.symbols.get_or_init(|| {
            if let Some(table) = self.symbols_ahead.take().and_then(|thread| thread.join().ok()?) {
                return table;
            }
            let (table, results) = read_symbols(&self.code.elf, &self.debug.elf);
            for (file, result) in [&self.debug, &self.code, &self.code].into_iter().zip(results) {
                self.faults.check(&file.path, result);
            }
            table
        })
    }

    fn stubs(&self) -> &SymbolTable {
        self.stubs.get_or_init(|| {
            let mut stubs = SymbolTable::default();
            let added = plt::add_stubs(&self.code.elf, self.symbols(), &mut stubs);
            self.faults.check(&self.code.path, added);
            stubs.finish();
            stubs
        })
    }
}

/// The symbols of a program, and how reading went: first in `debug`, then twice in `code`.
fn read_symbols(
    code: &Elf<'static>,
    debug: &Elf<'static>,
) -> (SymbolTable, [Result<(), Damage>; 3]) {
    let mut table = SymbolTable::default();
    let results = [
        debug.add_symbols(".symtab", &mut table),
        if debug.has_symtab() { Ok(()) } else { code.add_packed_symbols(&mut table) },
        code.add_symbols(".dynsym", &mut table),
    ];
    table.finish();
    (table, results)
}
