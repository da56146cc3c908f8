//! System calls, from their entry to their exit.

use std::borrow::Cow;

use super::start::{OPEN_TAG, Span, Start, WaitWriter, push_open, push_plain};
use super::unpaired::Unpaired;
use super::{Map, Moment, Pairing, lacks_field, payload_of, tid_of};
use crate::io::{Diagnostics, Error, Result};
use crate::record::{Record, Tags, event, payload, span};
use crate::tally::KeyTable;

const OWN_TAGS: &[&str] = &["syscall", "ret", OPEN_TAG];

/// The id in the exit of `rt_sigreturn`, which has replaced the registers by then.
const NO_ID: i64 = -1;

/// Whose numbers the system calls have.
#[derive(Clone, Copy)]
pub enum Arch {
    X86_64,
    Aarch64,
}

impl Arch {
    /// The machine that the kernel's frames in `record` are from, or else this one.
    fn of(record: &Record<'_>) -> Option<Arch> {
        let shown = record.symbols().find_map(|symbol| match symbol.as_encoded() {
            b"do_syscall_64" => Some(Arch::X86_64),
            b"el0_svc" => Some(Arch::Aarch64),
            _ => None,
        });
        shown.or(match std::env::consts::ARCH {
            "x86_64" => Some(Arch::X86_64),
            "aarch64" => Some(Arch::Aarch64),
            _ => None,
        })
    }

    fn name(self, id: i64) -> Option<&'static str> {
        let id = usize::try_from(id).ok()?;
        match self {
            Arch::X86_64 => syscalls::x86_64::Sysno::new(id).map(|call| call.name()),
            Arch::Aarch64 => syscalls::aarch64::Sysno::new(id).map(|call| call.name()),
        }
    }
}

#[derive(Clone, Copy)]
pub enum SyscallEvent {
    Enter(Tracepoints),
    Exit(Tracepoints),
}

#[derive(Clone, Copy)]
pub enum Tracepoints {
    /// `raw_syscalls`, whose payload has the call's number.
    Raw,
    /// `syscalls:*`, with the place of the call's name in [`Syscalls::names`].
    Named(u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Which {
    Number(i64),
    Name(u32),
}

struct Call {
    which: Which,
    since: Moment,
    start: Start,
}

pub struct Syscalls {
    arch: Option<Arch>,
    /// For each name, whether the exit of such a call has been met.
    names: KeyTable<bool>,
    /// Whether a `raw_syscalls` event has been met. Any `syscalls:*` then only repeat those.
    has_raw: bool,
    has_entries: bool,
    has_exits: bool,
    /// By thread.
    open: Map<i64, Call>,
    /// The memory of the last call that ended, for the next.
    spare: Start,
    unpaired: Unpaired,
    tags: Tags,
}

impl Syscalls {
    /// Without `arch`, the first system call's stack tells it.
    pub fn new(arch: Option<Arch>) -> Syscalls {
        Syscalls {
            arch,
            names: KeyTable::new(),
            has_raw: false,
            has_entries: false,
            has_exits: false,
            open: Map::default(),
            spare: Start::default(),
            unpaired: Unpaired::default(),
            tags: Tags::default(),
        }
    }

    #[inline]
    fn name(&self, which: Which) -> Cow<'_, [u8]> {
        match which {
            Which::Name(name) => self.names.key(name).into(),
            Which::Number(id) => match self.arch.and_then(|arch| arch.name(id)) {
                Some(name) => name.as_bytes().into(),
                None => format!("syscall_{id}").into_bytes().into(),
            },
        }
    }

    fn enter(&mut self, which: Which, record: &Record<'_>, now: Moment) -> Result<()> {
        let tid = tid_of(record)?;
        let earlier = match &*self.name(which) {
            b"exit" | b"exit_group" => self.open.remove(&tid),
            _ => {
                let mut start = std::mem::take(&mut self.spare);
                start.set(record, OWN_TAGS);
                self.open.insert(tid, Call { which, since: now, start })
            }
        };
        let is_repeated = |call: &Call| self.has_raw && matches!(call.which, Which::Name(_));
        if let Some(earlier) = earlier.filter(|call| !is_repeated(call)) {
            self.unpaired.miss_end(earlier.since, now);
        }
        Ok(())
    }

    fn exit(
        &mut self,
        which: Which,
        ret: Option<&[u8]>,
        tid: i64,
        now: Moment,
        out: &mut WaitWriter,
    ) -> Result<()> {
        let Some(call) = self.open.remove(&tid) else {
            let makes_thread =
                matches!(&*self.name(which), b"clone" | b"clone3" | b"fork" | b"vfork");
            let is_new_thread = makes_thread && ret.and_then(payload::integer) == Some(0);
            self.unpaired.without_start += u64::from(!is_new_thread);
            return Ok(());
        };
        let is_its_exit = which == call.which || which == Which::Number(NO_ID);
        let Some(nanos) = now.since(call.since).filter(|_| is_its_exit) else {
            self.unpaired.miss_end(call.since, now);
            return Ok(());
        };
        self.set_name_tag(call.which);
        push_ret(ret, &mut self.tags);
        self.write(&call, nanos, out)?;
        self.spare = call.start;
        Ok(())
    }

    #[inline]
    fn set_name_tag(&mut self, which: Which) {
        let mut tags = std::mem::take(&mut self.tags);
        tags.clear();
        match which {
            Which::Number(_) => push_plain(&mut tags, "syscall", self.name(which)),
            Which::Name(_) => tags.push("syscall", self.name(which)),
        }
        self.tags = tags;
    }

    #[inline]
    fn write(&self, call: &Call, nanos: u64, out: &mut WaitWriter) -> Result<()> {
        let (event, time) = (span::SYSCALL, call.since.time);
        out.write(&call.start, &Span { event, time, nanos, category: "", tags: &self.tags })
    }

    /// Whether the recording would have the exit of this call if it had ended. Even a thread that
    /// is killed leaves its call first, but one that runs another program may change its id.
    fn would_show_exit(&self, which: Which) -> bool {
        let is_recorded = match which {
            Which::Number(_) => true,
            Which::Name(name) => self.names[name] && !self.has_raw,
        };
        is_recorded && !self.name(which).starts_with(b"execve")
    }
}

/// Adds the tag `ret`, in decimal however the payload spelled it.
pub(super) fn push_ret(ret: Option<&[u8]>, tags: &mut Tags) {
    let Some(ret) = ret else { return };
    match payload::integer(ret) {
        Some(number) => push_plain(tags, "ret", itoa::Buffer::new().format(number)),
        None => tags.push("ret", ret),
    }
}

impl Pairing for Syscalls {
    type Meaning = SyscallEvent;

    fn part(&mut self, event: &[u8]) -> Option<SyscallEvent> {
        let event = event::base_name(event);
        let mut named = |prefix: &str| {
            let name = event.strip_prefix(prefix.as_bytes())?;
            Some(Tracepoints::Named(self.names.intern(name, || false)))
        };
        let part = match &*event {
            b"raw_syscalls:sys_enter" => SyscallEvent::Enter(Tracepoints::Raw),
            b"raw_syscalls:sys_exit" => SyscallEvent::Exit(Tracepoints::Raw),
            _ => (named("syscalls:sys_enter_").map(SyscallEvent::Enter))
                .or_else(|| named("syscalls:sys_exit_").map(SyscallEvent::Exit))?,
        };
        if let SyscallEvent::Exit(Tracepoints::Named(name)) = part {
            self.names[name] = true;
        }
        self.has_raw |= matches!(
            part,
            SyscallEvent::Enter(Tracepoints::Raw) | SyscallEvent::Exit(Tracepoints::Raw)
        );
        self.has_entries |= matches!(part, SyscallEvent::Enter(_));
        self.has_exits |= matches!(part, SyscallEvent::Exit(_));
        Some(part)
    }

    #[inline]
    fn add(
        &mut self,
        part: SyscallEvent,
        record: &Record<'_>,
        now: Moment,
        out: &mut WaitWriter,
    ) -> Result<()> {
        let (SyscallEvent::Enter(source) | SyscallEvent::Exit(source)) = part;
        let text = payload_of(record);
        let mut fields = payload::fields(&text);
        let mut next = |name: &[u8]| fields.find(|field| field.name == name).map(|it| it.value);
        let which = match source {
            Tracepoints::Named(_) if self.has_raw => return Ok(()),
            Tracepoints::Named(name) => Which::Name(name),
            Tracepoints::Raw => {
                self.arch = self.arch.or_else(|| Arch::of(record));
                let id = next(b"id").and_then(payload::integer);
                Which::Number(id.ok_or_else(|| lacks_field(record, b"id"))?)
            }
        };
        // The idle threads make no calls, so this id stands for all threads that have none.
        if record.tid() == Some(0) {
            self.unpaired.outside_namespace += u64::from(matches!(part, SyscallEvent::Enter(_)));
            return Ok(());
        }
        match part {
            SyscallEvent::Enter(_) => self.enter(which, record, now),
            SyscallEvent::Exit(_) => self.exit(which, next(b"ret"), tid_of(record)?, now, out),
        }
    }

    fn finish(
        mut self,
        end: Moment,
        out: &mut WaitWriter,
        diagnostics: &Diagnostics,
    ) -> Result<()> {
        if !(self.has_entries && self.has_exits) {
            return Err(Error::invalid(
                "the input lacks the entries or exits of system calls; record with \
                `perf record -e raw_syscalls:sys_enter -e raw_syscalls:sys_exit -g COMMAND`",
            ));
        }
        let mut calls: Vec<(i64, Call)> = self.open.drain().collect();
        calls.sort_unstable_by_key(|(tid, _)| *tid);
        for (_, call) in calls {
            match end.since(call.since).filter(|_| self.would_show_exit(call.which)) {
                None => self.unpaired.leave_open(call.since, end),
                Some(0) => {}
                Some(nanos) => {
                    self.set_name_tag(call.which);
                    push_open(&mut self.tags);
                    self.write(&call, nanos, out)?;
                }
            }
        }
        self.unpaired.warn("system call", diagnostics);
        Ok(())
    }
}
