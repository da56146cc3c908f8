//! A mapped file, and the frames at each address in it.
//!
//! A recording returns to the same addresses again and again, so each is looked up once and kept
//! as the encoded text of its frames.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;

use super::Settings;
use super::event::Map;
use super::identity::Inodes;
use super::jit::Jit;
use crate::io::printable;
use crate::record::{Frame, Stack, Text, TextBuf, dso};
use crate::symbols::{
    Arch, Binary, BuildId, Detail, Kernel, KernelSymbols, Library, Line, Missing, RangeMap, Scope,
    Symbol, SymbolTable, Wanted, as_path, demangle,
};

pub const KERNEL: &[u8] = b"[kernel.kallsyms]";
pub const VDSO32: &[u8] = b"[vdso32]";

/// The most addresses remembered for one file. Past that it starts again.
const REMEMBERED: usize = 1 << 18;

/// Symbols that came with the recording: names, by offset in the file.
pub type DeviceSymbols = RangeMap<Rc<[u8]>>;

/// What the addresses of a file's [`DeviceSymbols`] count from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SymbolBase {
    File,
    Map,
    Memory,
}

/// What a recording says about the machine that it was made on.
#[derive(Default)]
pub struct Host {
    pub arch: Option<Arch>,
    pub kernel: Kernel,
    pub build_ids: HashMap<Vec<u8>, BuildId>,
    pub symbols: HashMap<Vec<u8>, Rc<DeviceSymbols>>,
    /// The default is the file.
    pub symbol_bases: HashMap<Vec<u8>, SymbolBase>,
    /// Whether it is surely another machine, whose paths mean nothing here.
    pub is_foreign: bool,
    /// Whether its times are those of `CLOCK_MONOTONIC`, as in a jitdump file.
    pub has_monotonic_times: bool,
}

impl Host {
    pub fn add_build_id(&mut self, name: &[u8], in_kernel: bool, id: BuildId) {
        // perf lists the kernel under the path of its vmlinux, if it found one.
        if name.starts_with(KERNEL) || in_kernel && dso::base_name(name).starts_with(b"vmlinux") {
            self.kernel.build_id = Some(id);
        } else {
            self.build_ids.insert(name.to_vec(), id);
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
    File { build_id: Option<BuildId> },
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
    pub name: TextBuf,
    kind: Kind,
    /// Whether its name is that of memory rather than of a file on a disk.
    pub is_memory: bool,
    inodes: Inodes,
    source: OnceCell<Source>,
    /// By role, then by offset.
    places: RefCell<[HashMap<u64, Resolved>; 3]>,
    /// The names in `places` by their mangled form, so that each is demangled and stored once.
    names: RefCell<HashMap<Box<[u8]>, Encoded>>,
    /// The number of the last sample that lacked a name in this file.
    pub last_missed: Cell<u64>,
}

enum Source {
    Device(Rc<DeviceSymbols>),
    File(Rc<Binary>),
    Kernel(KernelSymbols),
    /// The names are with [`Kind::Jit`], since they change.
    Jit,
    Missing(Missing),
}

/// The frames at one address.
struct Resolved {
    address: Address,
    function: Function,
    /// Outermost first.
    inlined: Box<[Function]>,
}

/// The bytes of a [`Text`].
type Encoded = Rc<[u8]>;

#[derive(Default)]
struct Function {
    name: Option<Encoded>,
    source: Option<Encoded>,
}

/// An entry of the `addrs` column: `11f8` or `11f8+0x1e`.
pub struct Address {
    text: [u8; 35],
    len: u8,
}

impl Address {
    pub fn new(address: u64) -> Address {
        let mut new = Address { text: [0; 35], len: 0 };
        new.append(b"", address);
        new
    }

    fn append(&mut self, prefix: &[u8], number: u64) {
        let digit = |at: u32| b"0123456789abcdef"[(number >> (4 * at)) as usize & 15];
        for byte in prefix.iter().copied().chain((0..=(number | 1).ilog2() / 4).rev().map(digit)) {
            self.text[usize::from(self.len)] = byte;
            self.len += 1;
        }
    }

    #[inline]
    pub fn as_text(&self) -> Text<'_> {
        Text::from_encoded(&self.text[..self.len.into()])
    }
}

impl Dso {
    pub fn new(name: &[u8], kind: Kind) -> Dso {
        const MEMORY: [&[u8]; 3] = [b"/memfd:", b"/dev/", b"[anon"];
        let is_memory = matches!(kind, Kind::Jit(_))
            || MEMORY.iter().any(|start| name.starts_with(start))
            || name.ends_with(b" (deleted)");
        Dso {
            name: TextBuf::new(name),
            kind,
            is_memory,
            inodes: Default::default(),
            source: Default::default(),
            places: Default::default(),
            names: Default::default(),
            last_missed: Default::default(),
        }
    }

    pub fn of_jit(pid: i32) -> Dso {
        let kind = Kind::Jit(Box::new(Jit::new(pid).into()));
        Dso::new(format!("/tmp/perf-{pid}.map").as_bytes(), kind)
    }

    pub fn of_one_function(name: &[u8], function: &[u8], range: Range<u64>) -> Dso {
        let symbols = KernelSymbols::Listed(Rc::new(SymbolTable::single(function, range)), 0);
        Dso { source: Source::Kernel(symbols).into(), ..Dso::new(name, Kind::Kernel) }
    }

    /// Pushes the frames at `offset`, and returns whether they have a name. `follows_own` says
    /// that the last frame of `stack` is in this file too.
    #[inline]
    pub fn push_frames(
        &self,
        offset: u64,
        role: AddressRole,
        follows_own: bool,
        context: &mut Context<'_>,
        stack: &mut Stack,
    ) -> bool {
        self.with_place(offset, role, context, |place| {
            let frame = place.frame(&place.function);
            if follows_own {
                stack.push_in_same_file(frame);
            } else {
                stack.push(Frame { dso: self.name.as_text(), ..frame });
            }
            for function in &place.inlined {
                stack.push_in_same_file(Frame { inlined: true, ..place.frame(function) });
            }
            place.function.name.is_some()
        })
    }

    /// Appends `function+0x1e` for an address in a tracepoint's payload, or else the address.
    pub fn push_name(&self, offset: u64, context: &mut Context<'_>, out: &mut Vec<u8>) {
        self.with_place(offset, AddressRole::Running, context, |place| {
            let address = place.address.as_text().as_encoded();
            match (&place.function.name, memchr::memchr(b'+', address)) {
                (Some(name), Some(plus)) => {
                    Text::from_encoded(name).decode_into(out);
                    out.extend_from_slice(&address[plus..]);
                }
                _ => out.extend([b"0x", address].concat()),
            }
        });
    }

    /// Learns from a map of this file, or from any map of the process whose compiled code this is.
    pub fn note(&self, map: &Map<'_>) {
        match (&self.kind, map.inode) {
            (Kind::Jit(jit), _) if jit.borrow_mut().note(map) => self.forget_places(),
            (Kind::File { .. }, Some(inode)) => self.inodes.note(inode),
            _ => {}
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

    fn forget_places(&self) {
        self.places.take();
    }

    pub fn jit(&self) -> Option<&RefCell<Jit>> {
        if let Kind::Jit(jit) = &self.kind { Some(jit) } else { None }
    }

    /// Whether a file or the recording has symbols for it.
    pub fn has_symbols(&self, context: &mut Context<'_>) -> bool {
        !matches!(self.source(context), Source::Jit | Source::Missing(_))
    }

    pub fn has_name(&self, offset: u64, context: &mut Context<'_>) -> bool {
        self.with_place(offset, AddressRole::Running, context, |place| {
            place.function.name.is_some()
        })
    }

    #[inline]
    fn with_place<T>(
        &self,
        offset: u64,
        role: AddressRole,
        context: &mut Context<'_>,
        apply: impl FnOnce(&Resolved) -> T,
    ) -> T {
        let places = &mut self.places.borrow_mut()[role as usize];
        apply(match places.get(&offset) {
            Some(place) => place,
            None => {
                if places.len() == REMEMBERED {
                    places.clear();
                }
                places.entry(offset).or_insert(self.look_up(offset, role, context))
            }
        })
    }

    /// Why an address in this file has no name, if the user could do something about it.
    pub fn missing(&self) -> Option<Missing> {
        // The likes of the vdso and `[vsyscall]` never have more symbols than we can find.
        let is_special = matches!(self.kind, Kind::File { .. } | Kind::Vdso32 { .. })
            && self.name.as_text().as_encoded().starts_with(b"[");
        match self.source.get().filter(|_| !is_special)? {
            Source::Missing(missing) => Some(*missing),
            Source::File(binary) if binary.is_stripped() => Some(Missing::Stripped),
            Source::Jit => self.jit()?.borrow().missing(),
            _ => None,
        }
    }

    /// Its path, if it gave names to frames that may have been in another build.
    pub fn doubtful_path(&self, host: &Host) -> Option<String> {
        let Some(Source::File(binary)) = self.source.get() else { return None };
        let path = self.name.as_text().decode();
        let is_unchecked = binary.path() == as_path(&path) && !host.build_ids.contains_key(&*path);
        let is_doubtful =
            self.inodes.are_several() || is_unchecked && self.inodes.is_replaced_at(binary.path());
        let is_sampled = self.places.borrow().iter().any(|places| !places.is_empty());
        (is_doubtful && is_sampled).then(|| printable(&path))
    }

    pub fn binary(&self, context: &mut Context<'_>) -> Option<&Binary> {
        match self.source(context) {
            Source::File(binary) => Some(binary),
            _ => None,
        }
    }

    fn source(&self, context: &mut Context<'_>) -> &Source {
        self.source.get_or_init(|| self.find_source(context).unwrap_or_else(Source::Missing))
    }

    /// What to look for, if it is a program or a library on a disk.
    pub fn wanted(&self, host: &Host) -> Option<Wanted> {
        let Kind::File { build_id } = self.kind else { return None };
        let path = self.name.as_text().decode().into_owned();
        let build_id = build_id.or_else(|| host.build_ids.get(&path).copied());
        (path.starts_with(b"/") && !self.is_memory && !host.symbols.contains_key(&path))
            .then_some(Wanted { path, build_id, arch: host.arch, is_local: !host.is_foreign })
    }

    fn find_source(&self, context: &mut Context<'_>) -> Result<Source, Missing> {
        let Context { host, library, .. } = context;
        let path = self.name.as_text().decode().into_owned();
        if let Some(symbols) = host.symbols.get(&path) {
            return Ok(Source::Device(Rc::clone(symbols)));
        }
        let wanted = |build_id: Option<BuildId>| Wanted {
            build_id: build_id.or_else(|| host.build_ids.get(&path).copied()),
            path: path.clone(),
            arch: host.arch,
            is_local: false,
        };
        match self.kind {
            Kind::File { build_id } => {
                let is_local = path != b"[vdso]" || library.is_running(&host.kernel);
                let is_local = is_local && !host.is_foreign;
                library.binary(&Wanted { is_local, ..wanted(build_id) }).map(Source::File)
            }
            Kind::Vdso32 { build_id } => {
                // On a 64-bit machine, what is listed as `[vdso]` is the other one.
                let is_native = matches!(host.arch, Some(Arch::X86 | Arch::Arm));
                let path = if is_native { path.clone() } else { VDSO32.to_vec() };
                let build_id = build_id.or_else(|| host.build_ids.get(&path).copied());
                let wanted = Wanted { path, build_id, arch: host.arch, is_local: false };
                library.binary(&wanted).map(Source::File)
            }
            Kind::Jit(_) => Ok(Source::Jit),
            Kind::Kernel => library.kernel(&host.kernel).map(Source::Kernel),
            Kind::Module { ref place, build_id } => {
                library.module(&host.kernel, &wanted(build_id), place).map(Source::Kernel)
            }
        }
    }

    #[cold]
    fn look_up(&self, offset: u64, role: AddressRole, context: &mut Context<'_>) -> Resolved {
        let settings = context.settings;
        let (function, inlined) = Default::default();
        let mut place = Resolved { address: Address::new(offset), function, inlined };
        match self.source(context) {
            Source::Device(symbols) => {
                // Their ranges span only what was sampled, so they give no offset.
                place.function.name = symbols.get(offset).map(|(_, name)| self.name_of(name));
            }
            Source::File(binary) => {
                if let Some(address) = binary.address_of(offset) {
                    self.describe(&mut place, binary, address, role, settings);
                }
            }
            Source::Kernel(KernelSymbols::Linked(binary, shift)) => {
                self.describe(&mut place, binary, offset.wrapping_add(*shift), role, settings);
            }
            // These pad their functions, so a return address is never in the next one. And the
            // kernel does not say which of its frames were interrupted rather than called from.
            Source::Kernel(KernelSymbols::Listed(table, shift)) => {
                let address = offset.wrapping_add(*shift);
                self.name_place(&mut place, table.find(address), address);
            }
            Source::Jit => {
                let mut jit = self.jit().map(RefCell::borrow_mut);
                let symbol = jit.as_mut().and_then(|jit| jit.code(context)?.find(offset));
                self.name_place(&mut place, symbol, offset);
            }
            Source::Missing(_) => {}
        }
        place
    }

    fn describe(
        &self,
        place: &mut Resolved,
        binary: &Binary,
        at: u64,
        role: AddressRole,
        how: &Settings,
    ) {
        let inside = at.saturating_sub(u64::from(role == AddressRole::Return));
        // Hand-written code may return to a label, and a signal handler to a function's start.
        let caller = binary.symbol(inside);
        let symbol = caller.filter(|it| it.is_sized).or_else(|| binary.symbol(at)).or(caller);
        self.name_place(place, symbol, at);
        if how.no_inline && !how.srcline {
            return;
        }
        let source = |scope: &Scope| {
            let Line { file, number } = scope.line.as_ref()?;
            let file = if how.full_source_path { file } else { dso::base_name(file) };
            Some(encode(&[file, b":", itoa::Buffer::new().format(*number).as_bytes()].concat()))
        };
        let detail = if how.srcline { Detail::NamesAndLines } else { Detail::Names };
        let scopes = binary.scopes(inside, detail);
        let (Some((outer, inner)), Some(innermost)) = (scopes.split_first(), scopes.last()) else {
            return;
        };
        if how.no_inline {
            place.function.source = source(innermost);
            return;
        }
        // In the stacks that it unwinds, perf prefers the name in the debug information.
        if let Some(name) = &outer.name
            && (role == AddressRole::Unwound && outer.is_whole || place.function.name.is_none())
        {
            place.function.name = Some(self.name_of(name));
        }
        place.function.source = source(outer);
        let function = |scope: &Scope| Function {
            name: scope.name.as_ref().map(|name| self.name_of(name)),
            source: source(scope),
        };
        place.inlined = inner.iter().map(function).collect();
    }

    fn name_place(&self, place: &mut Resolved, symbol: Option<Symbol<'_>>, address: u64) {
        if let Some(Symbol { name, start, .. }) = symbol {
            place.function.name = Some(self.name_of(name));
            place.address.append(b"+0x", address - start);
        }
    }

    fn name_of(&self, mangled: &[u8]) -> Encoded {
        let mut names = self.names.borrow_mut();
        names.get(mangled).cloned().unwrap_or_else(|| {
            let name = encode(&demangle(mangled));
            names.insert(mangled.into(), Rc::clone(&name));
            name
        })
    }
}

fn encode(raw: &[u8]) -> Encoded {
    TextBuf::new(raw).as_text().as_encoded().into()
}

impl Resolved {
    #[inline]
    fn frame<'a>(&'a self, function: &'a Function) -> Frame<'a> {
        let text = |text: &'a Option<Encoded>| Text::from_encoded(text.as_deref().unwrap_or(b""));
        Frame {
            symbol: text(&function.name),
            dso: Text::default(),
            address: self.address.as_text(),
            offset: Text::default(),
            inlined: false,
            source: text(&function.source),
        }
    }
}
