//! Makes a sample's frames: finds the addresses, then names them.

use std::ops::Range;

use super::callers::Callers;
use super::dso::{Address, Context, Dso, Role};
use super::event::{Mode, Taken, UserState};
use super::machine::{Machine, Mapping, Process};
use super::report::{Report, Undecoded};
use crate::record::{Frame, Stack, Text, UNKNOWN};
use crate::symbols::{Arch, Caller, Missing, Registers, Unwinder};

/// Marks a chain whose user part comes in a later record. A cookie follows it, not a frame.
const DEFERRED: u64 = 640u64.wrapping_neg();

/// Stands for the callers that the copy of the stack does not reach, as it does in perf.
const CUT_OFF: u64 = u64::MAX;

/// perf copies at most 64 KiB of stack, and a frame takes at least 8 bytes.
const DEEPEST: usize = 8192;

#[derive(Default)]
pub struct Stacks {
    /// Leaf first.
    calls: Vec<Call>,
    /// For code that has no unwinding rules.
    frame_pointers: Unwinder,
    callers: Callers,
}

#[derive(Clone, Copy)]
struct Call {
    address: u64,
    mode: Mode,
    role: Role,
}

impl Call {
    fn key(&self) -> (u64, u8) {
        (self.address, (self.mode as u8) << 4 | self.role as u8)
    }
}

/// A process's maps. Neighbouring frames are mostly in one file, so the last answer is kept.
struct Finder<'a> {
    process: Option<&'a Process>,
    last: Option<(Range<u64>, &'a Mapping)>,
}

impl<'a> Finder<'a> {
    #[inline]
    fn find(&mut self, address: u64) -> Option<&'a Mapping> {
        if !self.last.as_ref().is_some_and(|(range, _)| range.contains(&address)) {
            self.last = self.process?.find(address);
        }
        self.last.as_ref().map(|(_, mapping)| *mapping)
    }
}

impl Stacks {
    /// Call it when the machine's maps may have changed.
    pub fn forget(&mut self) {
        self.callers.clear();
    }

    pub fn fill(
        &mut self,
        taken: &Taken<'_>,
        machine: &Machine,
        context: &mut Context<'_>,
        report: &mut Report,
        stack: &mut Stack,
    ) {
        let process = taken.pid.and_then(|pid| machine.process(pid));
        let mut finder = Finder { process, last: None };
        self.follow_chain(taken, report);
        if let Some(user) = &taken.user
            && self.calls.last().is_none_or(|call| call.mode != Mode::User)
            && self.unwind(user, &mut finder, context).is_none()
        {
            report.undecoded.insert(Undecoded::Stacks);
        }
        if self.calls.is_empty() {
            let running = |address| Call { address, mode: taken.mode, role: Role::Running };
            self.calls.extend(taken.ip.map(running));
        }
        let mut calls = &self.calls[..];
        while let [leaf, callers @ ..] = calls
            && context.settings.drop_kernel_top
            && leaf.mode == Mode::Kernel
            && !callers.is_empty()
        {
            calls = callers;
        }

        let (mut last, mut is_mapped): (Option<&Dso>, _) = (None, true);
        let above = calls.get(1..).unwrap_or_default();
        let is_recalled = self.callers.recall(taken.pid, above.iter().map(Call::key), stack);
        // In the middle of an exec, addresses are about to change their meaning.
        let mut is_lasting = !is_recalled && !process.is_some_and(Process::is_in_exec);
        let calls = if is_recalled { &calls[..calls.len().min(1)] } else { calls };
        for (depth, &Call { address, mode, role }) in calls.iter().enumerate().rev() {
            if depth == 0 && is_lasting && is_mapped {
                self.callers.keep(stack);
            }
            let (mapping, unmapped) = match mode {
                Mode::User => (finder.find(address), UNKNOWN),
                Mode::Kernel => (machine.find_in_kernel(address), Text::from_encoded(b"[kernel]")),
                Mode::GuestKernel => (None, Text::from_encoded(b"[guest.kernel.kallsyms]")),
                Mode::Elsewhere => (None, UNKNOWN),
            };
            let Some(Mapping { dso, bias }) = mapping else {
                let address = Address::new(address);
                stack.push(Frame { dso: unmapped, address: address.as_text(), ..Frame::default() });
                (last, is_mapped) = (None, false);
                continue;
            };
            let follows_own = last.replace(dso).is_some_and(|last| std::ptr::eq(last, &**dso));
            // Nearly every stack passes through the hidden functions of some system library, so
            // a stripped file is worth a warning only where it is the leaf.
            let has_name =
                dso.push_frames(address.wrapping_add(*bias), role, follows_own, context, stack);
            is_lasting &= has_name || dso.missing().is_none_or(|why| why == Missing::Stripped);
            if !has_name
                && let Some(why) =
                    dso.missing().filter(|why| *why != Missing::Stripped || depth == 0)
                && dso.last_missed.replace(report.samples) != report.samples
            {
                report.gaps.add(&dso.name, why, 1);
            }
        }
        report.mapped += u64::from(is_mapped);
    }

    fn follow_chain(&mut self, taken: &Taken<'_>, report: &mut Report) {
        self.calls.clear();
        let (mut mode, mut role) = (taken.mode, Role::Running);
        for address in taken.chain.iter().copied().map(u64::from_le_bytes) {
            match Mode::of_marker(address) {
                None => {
                    self.calls.push(Call { address, mode, role });
                    role = Role::Return;
                }
                Some(_) if address == DEFERRED => {
                    report.undecoded.insert(Undecoded::DeferredChains);
                    break;
                }
                Some(marked) => (mode, role) = (marked, Role::Running),
            }
        }
    }

    /// Adds the user part of the stack, as far as it can be followed. `None` if it cannot be
    /// unwound on this kind of machine.
    fn unwind(
        &mut self,
        user: &UserState<'_>,
        finder: &mut Finder<'_>,
        context: &mut Context<'_>,
    ) -> Option<()> {
        // A file that was cut short does not name its machine, but only x86 skips registers.
        let guess = if user.mask == (1 << 33) - 1 { Arch::Aarch64 } else { Arch::X86_64 };
        let arch = context.host.arch.unwrap_or(guess);
        let (mut address, base, mut registers) =
            Registers::new(arch, |number| user.register(number)).filter(|_| user.is_64)?;
        let read = |address: u64| {
            let at = usize::try_from(address.checked_sub(base)?).ok()?;
            user.stack.get(at..)?.first_chunk().copied().map(u64::from_le_bytes)
        };
        let mut is_return = false;
        while self.calls.len() < DEEPEST {
            let inside = address - u64::from(is_return);
            self.calls.push(Call { address: inside, mode: Mode::User, role: Role::Unwound });
            let Some(Mapping { dso, bias }) = finder.find(inside) else { break };
            let offset = address.wrapping_add(*bias);
            let linked = dso.binary(context).and_then(|it| Some((it, it.address_of(offset)?)));
            let caller = match linked {
                Some((binary, linked)) => {
                    if let Some(resumed) = registers.leave_signal(binary.bytes_at(offset), read) {
                        // Nothing called from here, so there is no call to step back into.
                        self.calls.last_mut()?.address = address;
                        (address, is_return) = (resumed, false);
                        continue;
                    }
                    binary.unwinder().step(linked, is_return, &mut registers, read)
                }
                None if context.settings.guess_frames => {
                    self.frame_pointers.step(address, is_return, &mut registers, read)
                }
                None => break,
            };
            (address, is_return) = match caller {
                Caller::At(address) => (address, true),
                Caller::None => break,
                Caller::PastTheCopy => (CUT_OFF, false),
            };
        }
        Some(())
    }
}
