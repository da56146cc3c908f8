//! A mapped file, and the frames at each address in it.

use std::cell::{OnceCell, RefCell, RefMut};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Settings;
use super::clock::FileTimes;
use super::event::{Map, Mode};
use super::identity::{Change, Inode};
use super::jit::Jit;
use super::known::{Found, KnownPlace, KnownPlaces};
use super::place::{Address, Encoded, FrameNames, Function, NamedPlace, encode};
use crate::record::{Text, TextBuf, dso};
use crate::symbols::{
    Arch, Binary, BuildId, Detail, FileLine, Kernel, KernelSymbols, Library, Missing, RangeMap,
    Scope, Symbol, SymbolTable, Wanted, as_path, demangle,
};
use crate::tally::KeyTable;

pub const KERNEL: &[u8] = b"[kernel.kallsyms]";
pub const VDSO32: &[u8] = b"[vdso32]";

/// Symbols that came with the recording: names, by offset in the file.
pub type DeviceSymbols = RangeMap<Arc<[u8]>>;

/// What the addresses of a file's [`DeviceSymbols`] count from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SymbolBase {
    File,
    Map,
    Memory,
}

/// What a recording says about the machine that it was made on.
#[derive(Clone, Default)]
pub struct Host {
    pub arch: Option<Arch>,
    pub kernel: Kernel,
    pub build_ids: HashMap<Vec<u8>, BuildId>,
    /// The paths that have a build id more than once, as perf lists one for each inode.
    pub listed_twice: HashSet<Vec<u8>>,
    pub symbols: HashMap<Vec<u8>, Arc<DeviceSymbols>>,
    /// The default is the file.
    pub symbol_bases: HashMap<Vec<u8>, SymbolBase>,
    /// Whether it is surely another machine, whose paths mean nothing here.
    pub is_foreign: bool,
    /// Whether its times are those of `CLOCK_MONOTONIC`, as in a jitdump file.
    pub has_monotonic_times: bool,
    /// The times of its file, if it is read from one.
    pub recorded: Option<FileTimes>,
    /// As `hostname` prints it.
    pub name: Option<Vec<u8>>,
}

impl Host {
    /// Whether it is this machine, for all that the recording says.
    pub fn is_here(&self) -> bool {
        let agrees = |recorded: &Option<Vec<u8>>, path| {
            let own = || std::fs::read(path).unwrap_or_default();
            recorded.as_ref().is_none_or(|recorded| recorded == own().trim_ascii())
        };
        !self.is_foreign
            && agrees(&self.name, "/proc/sys/kernel/hostname")
            && agrees(&self.kernel.release, "/proc/sys/kernel/osrelease")
    }

    pub fn add_build_id(&mut self, name: &[u8], mode: Mode, id: BuildId) {
        // perf lists the kernel under the path of its vmlinux, if it found one.
        if name.starts_with(KERNEL)
            || mode == Mode::Kernel && dso::base_name(name).starts_with(b"vmlinux")
        {
            self.kernel.build_id = Some(id);
        } else if self.build_ids.insert(name.to_vec(), id).is_some() {
            self.listed_twice.insert(name.to_vec());
        }
    }
}

/// Everything that looking up an address may need.
pub struct Context<'a> {
    pub settings: &'a Settings,
    pub host: &'a Host,
    pub library: &'a mut Library,
}

pub enum Kind {
    File { build_id: Option<BuildId>, inode: Option<Inode> },
    Vdso32 { build_id: Option<BuildId> },
    Jit(Box<RefCell<Jit>>),
    Kernel,
    Module { place: Range<u64>, build_id: Option<BuildId> },
}

/// How an address came to be in a stack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AddressRole {
    /// The processor was about to run it.
    Running,
    /// A call will return to it. That call is the instruction before, perhaps in another function.
    Return,
    /// The unwinder found it, and has stepped back into the call if there was one.
    Unwound,
}

pub struct Dso {
    pub name: Rc<TextBuf>,
    kind: Kind,
    /// Whether its name is that of memory rather than of a file on a disk.
    pub is_memory: bool,
    source: OnceCell<SymbolSource>,
    places: RefCell<KnownPlaces>,
    /// The names of an address that has none.
    nameless: Rc<FrameNames>,
    /// The others in `places`, each stored once: by their mangled form if that is all there is to
    /// them, and otherwise as they are.
    by_symbol: RefCell<KeyTable<Rc<FrameNames>>>,
    detailed: RefCell<HashSet<Rc<FrameNames>>>,
}

enum SymbolSource {
    Device(Arc<DeviceSymbols>),
    File(Rc<Binary>),
    Kernel(KernelSymbols),
    /// The names are with [`Kind::Jit`], since they change.
    Jit,
    Missing(Missing),
}

impl Dso {
    pub fn new(name: &[u8], kind: Kind) -> Dso {
        const MEMORY: [&[u8]; 3] = [b"/memfd:", b"/dev/", b"[anon"];
        let is_memory = matches!(kind, Kind::Jit(_))
            || MEMORY.iter().any(|start| name.starts_with(start))
            || name.ends_with(b" (deleted)");
        Dso {
            name: TextBuf::new(name).into(),
            kind,
            is_memory,
            source: Default::default(),
            places: Default::default(),
            nameless: FrameNames::plain(&encode(name), None),
            by_symbol: RefCell::new(KeyTable::new()),
            detailed: Default::default(),
        }
    }

    pub fn of_jit(jit: Jit) -> Dso {
        let name = format!("/tmp/perf-{}.map", jit.pid());
        Dso::new(name.as_bytes(), Kind::Jit(Box::new(jit.into())))
    }

    pub fn of_one_function(name: &[u8], function: &[u8], range: Range<u64>) -> Dso {
        let symbols = KernelSymbols::Listed(Rc::new(SymbolTable::single(function, range)), 0);
        Dso { source: SymbolSource::Kernel(symbols).into(), ..Dso::new(name, Kind::Kernel) }
    }

    /// The frames at `offset`, and what else is known of it.
    #[inline]
    pub fn known(
        &self,
        offset: u64,
        role: AddressRole,
        context: &mut Context<'_>,
    ) -> RefMut<'_, KnownPlace> {
        let find = || self.find(offset, role, context);
        RefMut::map(self.places.borrow_mut(), |places| places.get(offset, role, find))
    }

    /// Appends `function+0x1e` for an address in a tracepoint's payload, or else the address.
    pub fn push_name(&self, offset: u64, context: &mut Context<'_>, out: &mut Vec<u8>) {
        let place = &self.known(offset, AddressRole::Running, context).place;
        let number = match (&place.names.function.name, place.offset) {
            (Some(name), Some(in_function)) => {
                Text::from_encoded(name).decode_into(out);
                out.push(b'+');
                in_function.into()
            }
            _ => offset,
        };
        out.extend_from_slice(b"0x");
        out.extend_from_slice(Address::new().format(number, None).as_encoded());
    }

    /// Learns from any map of the process whose compiled code this is.
    pub fn note(&self, map: &Map<'_>) {
        if self.jit().is_some_and(|jit| jit.borrow_mut().note(map)) {
            self.forget_places();
        }
    }

    /// Brings compiled code up to `time`. Returns whether the frames at an address have changed.
    #[inline]
    pub fn advance(&self, time: Option<u64>, context: &Context<'_>) -> bool {
        let has_changed = self.jit().is_some_and(|jit| jit.borrow_mut().advance(time, context));
        if has_changed {
            self.forget_places();
        }
        has_changed
    }

    /// Compiled code as it is at `time`, whatever happens to it later. `None` without a jitdump.
    pub fn frozen_at(&self, time: Option<u64>, context: &Context<'_>) -> Option<Dso> {
        self.advance(time, context);
        self.jit()?.borrow().frozen().map(Dso::of_jit)
    }

    fn forget_places(&self) {
        self.places.take();
    }

    pub fn jit(&self) -> Option<&RefCell<Jit>> {
        if let Kind::Jit(jit) = &self.kind { Some(jit) } else { None }
    }

    /// Whether a file or the recording has symbols for it.
    pub fn has_symbols(&self, context: &mut Context<'_>) -> bool {
        !matches!(self.source(context), SymbolSource::Jit | SymbolSource::Missing(_))
    }

    pub fn has_name(&self, offset: u64, context: &mut Context<'_>) -> bool {
        self.known(offset, AddressRole::Running, context).place.names.function.name.is_some()
    }

    /// Why an address in this file has no name, if the user could do something about it.
    pub fn missing(&self) -> Option<Missing> {
        // The likes of the vdso and `[vsyscall]` never have more symbols than we can find.
        let is_special = matches!(self.kind, Kind::File { .. } | Kind::Vdso32 { .. })
            && self.name.as_text().as_encoded().starts_with(b"[");
        match self.source.get().filter(|_| !is_special)? {
            SymbolSource::Missing(missing) => Some(*missing),
            SymbolSource::File(binary) if binary.is_stripped() => Some(Missing::Stripped),
            SymbolSource::Jit => self.jit()?.borrow().missing(),
            _ => None,
        }
    }

    /// The file that was mapped, if it was sampled and got names.
    pub fn named_inode(&self) -> Option<Inode> {
        let Kind::File { inode, .. } = self.kind else { return None };
        let is_sampled = !self.places.borrow().is_empty();
        inode.filter(|_| is_sampled && matches!(self.source.get(), Some(SymbolSource::File(_))))
    }

    pub fn binary(&self, context: &mut Context<'_>) -> Option<&Binary> {
        match self.source(context) {
            SymbolSource::File(binary) => Some(binary),
            _ => None,
        }
    }

    fn source(&self, context: &mut Context<'_>) -> &SymbolSource {
        self.source.get_or_init(|| self.find_source(context).unwrap_or_else(SymbolSource::Missing))
    }

    /// What to look for, if it is a program or a library on a disk.
    pub fn wanted(&self, host: &Host) -> Option<Wanted> {
        let Kind::File { build_id, .. } = self.kind else { return None };
        let path = self.name.as_text().decode().into_owned();
        let build_id = build_id.or_else(|| host.build_ids.get(&path).copied());
        (path.starts_with(b"/") && !self.is_memory && !host.symbols.contains_key(&path))
            .then_some(Wanted { path, build_id, arch: host.arch, is_local: !host.is_foreign })
    }

    fn find_source(&self, context: &mut Context<'_>) -> Result<SymbolSource, Missing> {
        let Context { host, library, .. } = context;
        let path = self.name.as_text().decode().into_owned();
        if let Some(symbols) = host.symbols.get(&path) {
            return Ok(SymbolSource::Device(Arc::clone(symbols)));
        }
        let wanted = |build_id: Option<BuildId>| Wanted {
            build_id: build_id.or_else(|| host.build_ids.get(&path).copied()),
            path: path.clone(),
            arch: host.arch,
            is_local: false,
        };
        match self.kind {
            Kind::File { build_id, inode } => {
                let is_local = path != b"[vdso]" || library.is_running(&host.kernel);
                let mut wanted =
                    Wanted { is_local: is_local && !host.is_foreign, ..wanted(build_id) };
                let change =
                    inode.filter(|_| host.is_here()).and_then(|it| it.change_at(&path, host));
                if wanted.build_id.is_none() {
                    // Whoever brings the files of another machine does not mean those of this one.
                    let is_surely_here = || host.name.is_some() && host.is_here();
                    wanted.is_local &=
                        change.is_none() && (!library.has_symfs() || is_surely_here());
                }
                let is_replaced = |found: &Result<Rc<Binary>, Missing>| match found {
                    Ok(binary) => {
                        change == Some(Change::WhileRecording)
                            && wanted.build_id.is_some()
                            && binary.path() == as_path(&path)
                    }
                    Err(_) => change.is_some() && wanted.build_id.is_none(),
                };
                let found = library.binary(&wanted);
                if is_replaced(&found) {
                    library.note_replaced(&path);
                    return Err(Missing::OtherBuild);
                }
                found.map(SymbolSource::File)
            }
            Kind::Vdso32 { build_id } => {
                // On a 64-bit machine, what is listed as `[vdso]` is the other one.
                let is_native = matches!(host.arch, Some(Arch::X86 | Arch::Arm));
                let path = if is_native { path.clone() } else { VDSO32.to_vec() };
                let build_id = build_id.or_else(|| host.build_ids.get(&path).copied());
                let wanted = Wanted { path, build_id, arch: host.arch, is_local: false };
                library.binary(&wanted).map(SymbolSource::File)
            }
            Kind::Jit(_) => Ok(SymbolSource::Jit),
            Kind::Kernel => library.kernel(&host.kernel).map(SymbolSource::Kernel),
            Kind::Module { ref place, build_id } => {
                library.module(&host.kernel, &wanted(build_id), place).map(SymbolSource::Kernel)
            }
        }
    }

    #[inline(never)]
    fn find(&self, offset: u64, role: AddressRole, context: &mut Context<'_>) -> Found {
        let settings = context.settings;
        match self.source(context) {
            // Their ranges span only what was sampled, so they give no offset.
            SymbolSource::Device(symbols) => {
                let names = self.names_of(symbols.get(offset).map(|(_, name)| &**name));
                Found { place: NamedPlace { names, offset: None }, unbroken: 0 }
            }
            SymbolSource::File(binary) => match binary.address_of(offset) {
                Some(address) => self.describe(binary, address, role, settings),
                None => self.place_in(None, offset),
            },
            SymbolSource::Kernel(KernelSymbols::Linked(binary, shift)) => {
                self.describe(binary, offset.wrapping_add(*shift), role, settings)
            }
            // These pad their functions, so a return address is never in the next one. And the
            // kernel does not say which of its frames were interrupted rather than called from.
            SymbolSource::Kernel(KernelSymbols::Listed(table, shift)) => {
                let address = offset.wrapping_add(*shift);
                self.place_in(table.find(address), address)
            }
            SymbolSource::Jit => {
                let mut jit = self.jit().map(RefCell::borrow_mut);
                self.place_in(jit.as_mut().and_then(|jit| jit.code(context)?.find(offset)), offset)
            }
            SymbolSource::Missing(_) => self.place_in(None, offset),
        }
    }

    fn describe(&self, binary: &Binary, at: u64, role: AddressRole, how: &Settings) -> Found {
        let inside = at.saturating_sub(u64::from(role == AddressRole::Return));
        // Hand-written code may return to a label, and a signal handler to a function's start.
        let symbol = match binary.symbol(inside) {
            Some(caller) if caller.is_sized => Some(caller),
            caller if inside == at => caller,
            caller => binary.symbol(at).or(caller),
        };
        let found = self.place_in(symbol, at);
        if !how.srcline && (how.no_inline || !binary.has_dwarf()) {
            return found;
        }
        let mut place = found.place;
        let detail = if how.srcline { Detail::NamesAndLines } else { Detail::Names };
        let scopes = binary.scopes(inside, detail);
        if let Some(names) = self.with_scopes(&place.names, &scopes, role, how) {
            place.names = names;
        }
        Found { place, unbroken: 0 }
    }

    /// The names of a symbol, with what the debug information adds. `None` if that is nothing.
    fn with_scopes(
        &self,
        plain: &FrameNames,
        scopes: &[Scope],
        role: AddressRole,
        how: &Settings,
    ) -> Option<Rc<FrameNames>> {
        let source = |scope: &Scope| {
            let FileLine { file, number } = scope.line.as_ref()?;
            Some(encode(
                &[&file[..], b":", itoa::Buffer::new().format(*number).as_bytes()].concat(),
            ))
        };
        let (outer, inner) = scopes.split_first()?;
        let (mut function, mut inlined) = (plain.function.clone(), Box::default());
        if how.no_inline {
            function.source = source(scopes.last()?);
        } else {
            // In the stacks that it unwinds, perf prefers the name in the debug information.
            if role == AddressRole::Unwound && outer.is_whole || function.name.is_none() {
                function.name = self.name_of(outer).or(function.name);
            }
            function.source = source(outer);
            let call = |scope| Function { name: self.name_of(scope), source: source(scope) };
            inlined = inner.iter().map(call).collect();
        }
        let names = FrameNames { dso: Rc::clone(&plain.dso), function, inlined };
        if names == *plain {
            return None;
        }
        let mut detailed = self.detailed.borrow_mut();
        detailed.get(&names).cloned().or_else(|| {
            let names = Rc::new(names);
            detailed.insert(Rc::clone(&names));
            Some(names)
        })
    }

    fn place_in(&self, symbol: Option<Symbol<'_>>, address: u64) -> Found {
        let place = NamedPlace {
            names: self.names_of(symbol.map(|symbol| symbol.name)),
            offset: symbol.and_then(|symbol| u32::try_from(address - symbol.start).ok()),
        };
        Found { place, unbroken: symbol.map_or(0, |symbol| symbol.unbroken) }
    }

    fn names_of(&self, mangled: Option<&[u8]>) -> Rc<FrameNames> {
        let Some(mangled) = mangled else { return Rc::clone(&self.nameless) };
        let mut by_symbol = self.by_symbol.borrow_mut();
        let new = || FrameNames::plain(&self.nameless.dso, Some(encode(&demangle(mangled))));
        let id = by_symbol.intern(mangled, new);
        Rc::clone(&by_symbol[id])
    }

    fn name_of(&self, scope: &Scope) -> Option<Encoded> {
        self.names_of(scope.name.as_deref()).function.name.clone()
    }
}
