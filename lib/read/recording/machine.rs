//! The state of the recorded machine: its threads, their names, and what each process has mapped.

use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;

use super::Settings;
use super::dso::{Context, Dso, Host, KERNEL, Kind, SymbolBase, VDSO32};
use super::event::{Event, Fork, Map, Mode, RawSample};
use super::identity::Inode;
use super::jit::Jit;
use crate::record::TextBuf;
use crate::symbols::{BuildId, Library, RangeMap};

/// Samples can follow an exit, so this many threads are remembered after theirs.
const LINGERING: usize = 1024;

/// A program is mapped first, and then its most important libraries.
const MOST_NEW_FILES: usize = 8;

/// How many forks back a process looks for compiled code.
const GENERATIONS: usize = 4;

#[derive(Clone)]
pub struct Mapping {
    pub dso: Rc<Dso>,
    /// Added to an address, this gives the offset in the file. It is 0 where there is no file.
    pub bias: u64,
}

/// Shared between a parent and its child until one of them maps something.
type Maps = Rc<RangeMap<Mapping>>;

#[derive(Default)]
pub struct Process {
    /// The name of the main thread.
    pub name: Option<Rc<TextBuf>>,
    maps: Maps,
    /// The maps from before an exec. Until that returns, the user part of a stack is in these.
    former: Option<Maps>,
    /// One for all of its anonymous code.
    pub jit: Option<Rc<Dso>>,
    inherited: InheritedCode,
    /// The first file that it mapped.
    pub program: Option<Mapping>,
    threads: usize,
    /// The time of its fork or its last exec, if that was recorded.
    started: Option<u64>,
    /// Some of the files that it has mapped since they were last asked for.
    new_files: Vec<Rc<Dso>>,
}

/// The compiled code of the processes that one was forked from, the nearest first.
#[derive(Default)]
struct InheritedCode {
    at_fork: Vec<Rc<Dso>>,
    /// For memory that they share, and for JIT maps, which have no times.
    now: Vec<Rc<Dso>>,
}

pub struct Thread {
    pub name: Option<Rc<TextBuf>>,
    pid: i32,
    /// The number of its exit among all exits.
    exit: Option<u64>,
}

pub struct Machine {
    threads: HashMap<i32, Thread>,
    processes: HashMap<i32, Process>,
    exited: VecDeque<(i32, u64)>,
    exits: u64,
    /// Old kernels claim all addresses, so modules are kept apart and searched first.
    kernel: RangeMap<Mapping>,
    modules: RangeMap<Mapping>,
    files: HashMap<FileKey, Rc<Dso>>,
}

/// A path may stand for several files in turn, or in several containers.
type FileKey = (Vec<u8>, Option<BuildId>, Option<Inode>);

impl Process {
    pub fn is_in_exec(&self) -> bool {
        self.former.is_some()
    }

    #[inline]
    pub fn find(&self, address: u64) -> Option<(Range<u64>, &Mapping)> {
        self.maps.get(address).or_else(|| {
            // The range is cut down, since new maps hide parts of it.
            let (_, mapping) = self.former.as_ref()?.get(address)?;
            Some((address..address, mapping))
        })
    }

    /// Its own compiled code, and then what it has inherited.
    #[inline]
    pub fn jits(&self) -> impl Iterator<Item = &Dso> {
        let InheritedCode { at_fork, now } = &self.inherited;
        self.jit.iter().chain(at_fork).chain(now).map(|dso| &**dso)
    }

    /// Brings that code up to `time`. Returns whether it has changed.
    #[inline]
    pub fn advance_code(&self, time: Option<u64>, context: &Context<'_>) -> bool {
        self.jits().fold(false, |has_changed, jit| jit.advance(time, context) | has_changed)
    }

    /// The process `pid` that it forks at `time`.
    fn child(&self, pid: i32, time: Option<u64>, context: &Context<'_>) -> Process {
        let frozen = self.jit.as_ref().and_then(|jit| jit.frozen_at(time, context)).map(Rc::new);
        let before = |own: Option<&Rc<Dso>>, older: &[Rc<Dso>]| {
            own.into_iter().chain(older).take(GENERATIONS).cloned().collect()
        };
        let own =
            self.jit.as_ref().and_then(|dso| dso.jit()).map(|jit| jit.borrow().child(pid, time));
        Process {
            maps: Rc::clone(&self.maps),
            jit: own.map(|jit| Dso::of_jit(jit).into()),
            inherited: InheritedCode {
                at_fork: before(frozen.as_ref(), &self.inherited.at_fork),
                now: before(self.jit.as_ref(), &self.inherited.now),
            },
            program: self.program.clone(),
            ..Process::default()
        }
    }
}

impl Machine {
    pub fn new() -> Machine {
        let mut machine = Machine {
            threads: Default::default(),
            processes: Default::default(),
            exited: Default::default(),
            exits: 0,
            kernel: Default::default(),
            modules: Default::default(),
            files: Default::default(),
        };
        machine.comm(0, 0, b"swapper");
        machine
    }

    pub fn thread(&self, tid: i32) -> Option<&Thread> {
        self.threads.get(&tid)
    }

    /// The programs and libraries that have been mapped.
    pub fn files(&self) -> impl Iterator<Item = &Dso> {
        self.files.values().map(|dso| &**dso)
    }

    pub fn process(&self, pid: i32) -> Option<&Process> {
        self.processes.get(&pid)
    }

    #[inline]
    pub fn find_in_kernel(&self, address: u64) -> Option<&Mapping> {
        self.modules.get(address).or_else(|| self.kernel.get(address)).map(|(_, mapping)| mapping)
    }

    #[inline]
    pub fn take_new_files(&mut self, pid: i32) -> Vec<Rc<Dso>> {
        self.processes.get_mut(&pid).map(|it| std::mem::take(&mut it.new_files)).unwrap_or_default()
    }

    /// Returns the thread that has now been forgotten, if any.
    pub fn apply(
        &mut self,
        event: &Event<'_>,
        settings: &Settings,
        host: &mut Host,
        library: &mut Library,
    ) -> Option<i32> {
        match *event {
            Event::Map(ref map) => self.map(map, host),
            Event::Comm { pid, tid, name, is_exec: true, time } => self.exec(pid, tid, name, time),
            Event::Comm { pid, tid, name, is_exec: false, .. } => self.comm(pid, tid, name),
            Event::Fork(fork) => self.fork(fork, &Context { settings, host, library }),
            Event::Exit { tid, .. } => return self.exit(tid),
            Event::KernelCode { ref range, name } => self.kernel_code(range.clone(), name),
            _ => {}
        }
        None
    }

    /// Brings the process of a sample up to its time. Returns whether compiled code has changed.
    #[inline]
    pub fn advance_to(&mut self, taken: &RawSample<'_>, context: &Context<'_>) -> bool {
        let Some(process) = taken.pid.and_then(|pid| self.processes.get_mut(&pid)) else {
            return false;
        };
        if taken.mode == Mode::User {
            // It is running its own code, and so is past any exec.
            process.former = None;
        }
        process.advance_code(taken.time, context)
    }

    fn comm(&mut self, pid: i32, tid: i32, name: &[u8]) {
        self.start_thread(pid, tid, Some(Rc::new(TextBuf::new(name))));
    }

    /// The process starts another program, called `name`.
    fn exec(&mut self, pid: i32, tid: i32, name: &[u8], time: Option<u64>) {
        let process = self.start_thread(pid, tid, Some(Rc::new(TextBuf::new(name))));
        process.started = time;
        process.former = Some(std::mem::take(&mut process.maps));
        (process.jit, process.inherited, process.program) = Default::default();
    }

    fn fork(&mut self, fork: Fork, context: &Context<'_>) {
        let Fork { pid, tid, parent_pid, parent_tid, is_new, time } = fork;
        let name = self.thread(parent_tid).and_then(|parent| parent.name.clone());
        if pid == tid && pid != parent_pid {
            let parent = self.process(parent_pid).filter(|_| is_new);
            let child = parent.map(|parent| parent.child(pid, time, context)).unwrap_or_default();
            // The threads of an earlier process with this id may linger.
            let process = self.processes.entry(pid).or_default();
            *process =
                Process { threads: process.threads, started: time.filter(|_| is_new), ..child };
        }
        self.start_thread(pid, tid, name);
    }

    /// Returns the thread that has now been forgotten, if any.
    fn exit(&mut self, tid: i32) -> Option<i32> {
        self.exits += 1;
        self.threads.get_mut(&tid)?.exit = Some(self.exits);
        self.exited.push_back((tid, self.exits));
        if self.exited.len() <= LINGERING {
            return None;
        }
        let (oldest, exit) = self.exited.pop_front()?;
        // Its id may have gone to a new thread since.
        self.thread(oldest).filter(|thread| thread.exit == Some(exit))?;
        let pid = self.threads.remove(&oldest)?.pid;
        self.leave(pid);
        Some(oldest)
    }

    /// Applies a map. One of the kernel itself also tells `host` where that lies.
    fn map(&mut self, map: &Map<'_>, host: &mut Host) {
        let range = map.start..map.start.saturating_add(map.len);
        let unshifted = |name: &[u8], kind| Mapping { dso: Rc::new(Dso::new(name, kind)), bias: 0 };
        let base = host.symbol_bases.get(map.name);
        // Android's interpreter has its frames in bytecode, which is mapped as data.
        if !map.is_code && base.is_none() || matches!(map.mode, Mode::GuestKernel | Mode::Elsewhere)
        {
            // No frame is in data, and a guest's process ids are not ours.
        } else if map.mode == Mode::User && map.pid != -1 {
            let offset = match base {
                Some(SymbolBase::Map) => 0,
                Some(SymbolBase::Memory) => map.start,
                Some(SymbolBase::File) | None => map.offset,
            };
            self.map_user(&Map { offset, ..*map }, range, host);
        } else if let Some(anchor) = map.name.strip_prefix(KERNEL) {
            // With addresses hidden from it, perf writes zeros. quipper moves the map to 0 too,
            // but keeps its length.
            let is_hidden = map.offset == 0 && (map.len == 0 || map.len > 1 << 31);
            let address = if map.offset == 0 { map.start } else { map.offset };
            let anchor = if anchor.is_empty() { b"_text" } else { anchor };
            let kernel = &mut host.kernel;
            kernel.anchor = (!is_hidden || address != 0).then(|| (anchor.to_vec(), address));
            kernel.build_id = map.build_id.or(kernel.build_id);
            kernel.end = range.end;
            let range = if map.len == 0 { map.start..u64::MAX } else { range };
            self.kernel.insert(range, unshifted(KERNEL, Kind::Kernel));
        } else {
            let kind = Kind::Module { place: range.clone(), build_id: map.build_id };
            let bias = if base == Some(&SymbolBase::Map) { map.start.wrapping_neg() } else { 0 };
            self.modules.insert(range, Mapping { bias, ..unshifted(map.name, kind) });
        }
    }

    fn kernel_code(&mut self, range: Range<u64>, name: &[u8]) {
        let file: &[u8] = if name.starts_with(b"bpf_") { b"[bpf]" } else { KERNEL };
        let dso = Rc::new(Dso::of_one_function(file, name, range.clone()));
        self.modules.insert(range, Mapping { dso, bias: 0 });
    }

    fn map_user(&mut self, map: &Map<'_>, range: Range<u64>, host: &Host) {
        const ANONYMOUS: [&str; 6] =
            ["//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "[stack", "[heap]"];
        let process = self.processes.entry(map.pid).or_default();
        let is_anonymous = ANONYMOUS.iter().any(|name| map.name.starts_with(name.as_bytes()));
        let new = || Dso::of_jit(Jit::new(map.pid, process.started)).into();
        let jit = process.jit.get_or_insert_with(new);
        jit.note(map);
        let mapping = if is_anonymous && !host.symbols.contains_key(map.name) {
            Mapping { dso: Rc::clone(jit), bias: 0 }
        } else {
            // Only a 32-bit process has its vdso this low, and perf files that under this name.
            let is_vdso32 = map.name == b"[vdso]" && range.end <= 1 << 32;
            let key = if is_vdso32 { VDSO32 } else { map.name };
            let (build_id, inode) = (map.build_id, map.inode.filter(|inode| inode.number != 0));
            let kind =
                if is_vdso32 { Kind::Vdso32 { build_id } } else { Kind::File { build_id, inode } };
            let new = || Rc::new(Dso::new(map.name, kind));
            let dso = self.files.entry((key.to_vec(), build_id, inode)).or_insert_with(new);
            if process.new_files.len() < MOST_NEW_FILES {
                process.new_files.push(Rc::clone(dso));
            }
            // Old kernels give the vdso its own address as an offset.
            let offset = if map.name == b"[vdso]" { 0 } else { map.offset };
            let mapping = Mapping { dso: Rc::clone(dso), bias: offset.wrapping_sub(map.start) };
            if process.program.is_none() && map.name.starts_with(b"/") {
                process.program = Some(mapping.clone());
            }
            mapping
        };
        Rc::make_mut(&mut process.maps).insert(range, mapping);
    }

    fn start_thread(&mut self, pid: i32, tid: i32, name: Option<Rc<TextBuf>>) -> &mut Process {
        self.processes.entry(pid).or_default().threads += 1;
        if let Some(old) = self.threads.insert(tid, Thread { name: name.clone(), pid, exit: None })
        {
            self.leave(old.pid);
        }
        let process = self.processes.entry(pid).or_default();
        if pid == tid {
            process.name = name;
        }
        process
    }

    /// A process is forgotten with its last thread. Its main thread may be long gone by then.
    fn leave(&mut self, pid: i32) {
        if let Some(process) = self.processes.get_mut(&pid) {
            process.threads -= 1;
            if process.threads == 0 {
                self.processes.remove(&pid);
            }
        }
    }
}
