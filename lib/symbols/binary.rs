//! A program or library, together with the files that hold its debug information.

use std::cell::{Cell, OnceCell, RefCell, RefMut};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::thread::JoinHandle;

use super::dwarf::{Dwarf, Scope, for_good};
use super::elf::{Damage, Elf};
use super::plt;
use super::table::{Symbol, Table};
use super::unwind::Unwinder;
use crate::io::printable;

pub(super) struct ElfFile {
    pub path: PathBuf,
    pub elf: Elf<'static>,
}

/// Messages about damaged files, each kept once.
#[derive(Clone, Default)]
pub(super) struct Faults(pub Rc<RefCell<BTreeSet<String>>>);

impl Faults {
    pub fn check<T>(&self, path: &Path, result: Result<T, Damage>) -> Option<T> {
        let note = |Damage { offset, what }| {
            let path = printable(path.as_os_str().as_encoded_bytes());
            let message = format!("{path}: byte {offset}: {what}; replace the file");
            self.0.borrow_mut().insert(message);
        };
        result.map_err(note).ok()
    }
}

/// Each part is parsed when it is first needed.
pub struct Binary {
    code: Rc<ElfFile>,
    /// The file with the most to say about `code`, which may be the same one.
    debug: Rc<ElfFile>,
    shared_debug: Option<Rc<ElfFile>>,
    faults: Faults,
    symbols: OnceCell<Table>,
    stubs: OnceCell<Table>,
    dwarf: OnceCell<Option<Dwarf>>,
    /// The thread of [`Binary::read_ahead`].
    dwarf_ahead: Cell<Option<JoinHandle<Option<Dwarf>>>>,
    unwinder: OnceCell<RefCell<Unwinder>>,
}

impl Binary {
    pub(super) fn new(
        code: Rc<ElfFile>,
        debug: Rc<ElfFile>,
        shared_debug: Option<Rc<ElfFile>>,
        faults: Faults,
    ) -> Binary {
        let (symbols, stubs, dwarf, dwarf_ahead, unwinder) = Default::default();
        Binary { code, debug, shared_debug, faults, symbols, stubs, dwarf, dwarf_ahead, unwinder }
    }

    /// See [`Elf::address_of`].
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        self.code.elf.address_of(offset)
    }

    /// The file from `offset` on.
    pub fn bytes_at(&self, offset: u64) -> &[u8] {
        usize::try_from(offset).ok().and_then(|at| self.code.elf.bytes.get(at..)).unwrap_or(&[])
    }

    /// Whether only the functions that it exports have names.
    pub fn is_stripped(&self) -> bool {
        !self.debug.elf.has_symtab() && self.code.elf.section(".gnu_debugdata").is_none()
    }

    pub fn symbol(&self, address: u64) -> Option<Symbol<'_>> {
        self.symbols().find(address).or_else(|| self.stubs().find(address))
    }

    /// Starts decompressing the debug information on another thread. If that fails, it is done
    /// again when needed, and the fault is reported then.
    pub fn read_ahead(&self) {
        let elf = &self.debug.elf;
        let is_slow = elf.section(".debug_info").is_some_and(|section| section.is_compressed);
        if is_slow && self.dwarf.get().is_none() && elf.section(".gnu_debugaltlink").is_none() {
            let bytes = elf.bytes;
            let load = move || Dwarf::load(&Elf::parse(bytes).ok()??, None).ok();
            let start = || std::thread::Builder::new().spawn(load).ok();
            self.dwarf_ahead.set(self.dwarf_ahead.take().or_else(start));
        }
    }

    /// The functions at `address`, outermost first; none without debug information.
    pub fn scopes(&self, address: u64) -> Vec<Scope<'_>> {
        if self.stubs.get().is_some_and(|stubs| stubs.find(address).is_some()) {
            return Vec::new();
        }
        let ElfFile { path, elf } = &*self.debug;
        let dwarf = self.dwarf.get_or_init(|| {
            if let ready @ Some(_) =
                self.dwarf_ahead.take().and_then(|thread| thread.join().ok()?)
            {
                return ready;
            }
            let shared = self.shared_debug.as_ref().map(|file| &file.elf);
            let is_whole = shared.is_some() || elf.section(".gnu_debugaltlink").is_none();
            let loaded = (elf.has_dwarf() && is_whole).then(|| Dwarf::load(elf, shared));
            self.faults.check(path, loaded?)
        });
        let scopes = dwarf.as_ref().and_then(|it| self.faults.check(path, it.scopes(address)));
        scopes.unwrap_or_default()
    }

    pub fn unwinder(&self) -> RefMut<'_, Unwinder> {
        let load = || {
            let rules =
                self.faults.check(&self.debug.path, self.debug.elf.contents(".debug_frame"));
            RefCell::new(Unwinder::new(&self.code.elf, for_good(rules.unwrap_or_default())))
        };
        self.unwinder.get_or_init(load).borrow_mut()
    }

    pub(super) fn symbols(&self) -> &Table {
        self.symbols.get_or_init(|| {
            let (code, debug, mut table) = (&self.code, &self.debug, Table::default());
            self.faults.check(&debug.path, debug.elf.add_symbols(".symtab", &mut table));
            if !debug.elf.has_symtab() {
                self.faults.check(&code.path, code.elf.add_packed_symbols(&mut table));
            }
            self.faults.check(&code.path, code.elf.add_symbols(".dynsym", &mut table));
            table.finish();
            table
        })
    }

    fn stubs(&self) -> &Table {
        self.stubs.get_or_init(|| {
            let mut stubs = Table::default();
            let added = plt::add_stubs(&self.code.elf, self.symbols(), &mut stubs);
            self.faults.check(&self.code.path, added);
            stubs.finish();
            stubs
        })
    }
}
