//! Makes a sample's frames: finds the addresses, then names them.

use super::callers::Callers;
use super::dso::{Address, AddressRole, Context, Dso};
use super::event::{Mode, RawSample};
use super::finder::{Code, Finder};
use super::machine::{Machine, Process};
use super::report::{Report, Undecoded};
use super::unwind::{add_leaf_caller, unwind};
use crate::record::{Frame, Stack, Text, UNKNOWN};
use crate::symbols::Missing;

#[derive(Default)]
pub struct StackBuilder {
    /// Leaf first.
    calls: Vec<Call>,
    callers: Callers,
}

#[derive(Clone, Copy)]
pub struct Call {
    pub address: u64,
    pub mode: Mode,
    pub role: AddressRole,
}

impl Call {
    fn key(&self) -> (u64, u8) {
        (self.address, (self.mode as u8) << 4 | self.role as u8)
    }
}

impl StackBuilder {
    /// Call it when the machine's maps may have changed.
    pub fn forget(&mut self) {
        self.callers.clear();
    }

    pub fn fill(
        &mut self,
        taken: &RawSample<'_>,
        machine: &Machine,
        context: &mut Context<'_>,
        report: &mut Report,
        stack: &mut Stack,
    ) {
        let process = taken.pid.and_then(|pid| machine.process(pid));
        let mut finder = Finder::new(process);
        for jit in process.iter().flat_map(|it| [&it.jit, &it.parents_jit]).flatten() {
            if jit.advance(taken.time, context) {
                self.forget();
            }
        }
        self.follow_chain(taken);
        if let Some(user) = &taken.user {
            let calls = &mut self.calls;
            if calls.last().is_some_and(|call| call.mode == Mode::User) {
                add_leaf_caller(user, &mut finder, context, calls);
            } else if user.stack.is_some()
                && unwind(user, &mut finder, context, calls, &mut report.endings).is_none()
            {
                report.undecoded.insert(Undecoded::StackBuilder);
            }
        }
        if self.calls.is_empty() {
            let running = |address| Call { address, mode: taken.mode, role: AddressRole::Running };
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
                Mode::User => (finder.locate(address, context), UNKNOWN),
                Mode::Kernel => (
                    machine.find_in_kernel(address).map(Code::from),
                    Text::from_encoded(b"[kernel]"),
                ),
                Mode::GuestKernel => (None, Text::from_encoded(b"[guest.kernel.kallsyms]")),
                Mode::Elsewhere => (None, UNKNOWN),
            };
            let Some(Code { dso, bias }) = mapping else {
                let address = Address::new(address);
                stack.push(Frame { dso: unmapped, address: address.as_text(), ..Frame::default() });
                (last, is_mapped) = (None, false);
                continue;
            };
            let follows_own = last.replace(dso).is_some_and(|last| std::ptr::eq(last, dso));
            // Nearly every stack passes through the hidden functions of some system library, so
            // a stripped file is worth a warning only where it is the leaf.
            let has_name =
                dso.push_frames(address.wrapping_add(bias), role, follows_own, context, stack);
            is_lasting &= has_name || dso.missing().is_none_or(|why| why == Missing::Stripped);
            if !has_name
                && let Some(why) =
                    dso.missing().filter(|why| *why != Missing::Stripped || depth == 0)
                && dso.last_missed.replace(report.samples) != report.samples
            {
                // In a process that compiles code, a memfd without symbols is most likely that code.
                let jit = process.and_then(|it| it.jit.as_ref()?.jit());
                let of_jit = jit.and_then(|jit| jit.borrow().missing_map());
                let is_memfd = dso.name.as_text().as_encoded().starts_with(b"/memfd:");
                report.gaps.add(&dso.name, of_jit.filter(|_| is_memfd).unwrap_or(why), 1);
            }
        }
        report.mapped += u64::from(is_mapped);
    }

    fn follow_chain(&mut self, taken: &RawSample<'_>) {
        self.calls.clear();
        let (mut mode, mut role) = (taken.mode, AddressRole::Running);
        for address in taken.chain.iter().copied().map(u64::from_le_bytes) {
            match Mode::of_marker(address) {
                None => {
                    self.calls.push(Call { address, mode, role });
                    role = AddressRole::Return;
                }
                Some(marked) => (mode, role) = (marked, AddressRole::Running),
            }
        }
    }
}
