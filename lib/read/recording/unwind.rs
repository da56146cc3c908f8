//! Follows a copied stack from its leaf to its root, and counts the stacks that end sooner.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::dso::{AddressRole, Context};
use super::event::{Mode, UserState};
use super::finder::Finder;
use super::path::{Call, CallKind};
use crate::io::{plural, printable};
use crate::record::marker::Limit;
use crate::record::{Text, TextBuf, UNKNOWN};
use crate::symbols::{Arch, Caller, Position, Registers, StackCopy, follow_frame_pointer};

/// perf copies at most 64 KiB of stack, and a frame takes at least 8 bytes.
const DEEPEST: usize = 8192;

/// perf's number for aarch64's link register.
const LINK_REGISTER: u32 = 30;

/// How the stacks that were unwound have ended.
#[derive(Default)]
pub struct Endings {
    whole: u64,
    past_the_copy: u64,
    /// By the file of the last frame that is known.
    early: HashMap<TextBuf, u64>,
}

/// Adds the user part of the stack to `calls`, as far as it can be followed, and a marker if that is
/// not to its root. `None` if it cannot be unwound on this kind of machine.
pub fn unwind(
    user: &UserState<'_>,
    finder: &mut Finder<'_>,
    context: &mut Context<'_>,
    calls: &mut Vec<Call>,
    endings: &mut Endings,
) -> Option<()> {
    let arch = arch_of(user, context);
    let mut registers = Registers::new(arch, |it| user.register(it)).filter(|_| user.is_64)?;
    let stack = StackCopy { start: registers.stack_pointer()?, bytes: user.stack? };
    let unwound = |address| Call {
        address,
        mode: Mode::User,
        role: AddressRole::Unwound,
        kind: CallKind::Exact,
    };
    let mut position = Position::Running(registers.instruction_pointer()?);
    calls.push(unwound(position.inside()));
    let Some(mut code) = finder.locate(position.inside(), context) else {
        // Until an exec returns, the registers are those of a program that is gone.
        if !finder.is_in_exec() {
            calls.push(Call::truncated(None));
            endings.add_early(UNKNOWN);
        }
        return Some(());
    };
    while calls.len() < DEEPEST {
        let in_file = position.at(position.address().wrapping_add(code.bias));
        let by_rule =
            code.dso.binary(context).and_then(|it| it.step(in_file, &mut registers, stack));
        let caller = match by_rule {
            Some(caller) => caller,
            None if context.settings.guess_frames => follow_frame_pointer(&mut registers, stack),
            None => Caller::Unknown,
        };
        let next = match caller {
            Caller::At(next) => next,
            Caller::PastTheCopy(wanted) => {
                // A copy also stops at a page that is not in memory, which more room does not mend.
                let has_outgrown = wanted.saturating_sub(stack.start) >= user.room;
                calls.push(Call::truncated(has_outgrown.then_some(Limit::StackCopy)));
                endings.past_the_copy += 1;
                return Some(());
            }
            Caller::None => {
                endings.whole += 1;
                return Some(());
            }
            Caller::Unknown => break,
        };
        if let (Position::Running(_), Some(last)) = (next, calls.last_mut()) {
            // A signal handler returns to a stub, which made no call to step back into.
            last.address = position.address();
        }
        // What is not in any code is not a return address, so the rule was wrong.
        let in_code = |it: Position| Some((it, finder.locate(it.inside(), context)?));
        let Some(found) = unsigned(arch, next).find_map(in_code) else { break };
        (position, code) = found;
        calls.push(unwound(position.inside()));
    }
    calls.push(Call::truncated(None));
    let offset = position.inside().wrapping_add(code.bias);
    match code.dso.binary(context).is_some_and(|binary| binary.switches_stacks(offset)) {
        true => endings.past_the_copy += 1,
        false => endings.add_early(code.dso.name.as_text()),
    }
    Some(())
}

/// On aarch64, a function that has not saved its return address is missed by the frame pointers:
/// they lead to its caller's caller. So perf records the link register too.
pub fn add_leaf_caller(
    user: &UserState<'_>,
    finder: &mut Finder<'_>,
    context: &mut Context<'_>,
    calls: &mut Vec<Call>,
) -> Option<()> {
    let link = user.register(LINK_REGISTER).filter(|_| arch_of(user, context) == Arch::Aarch64)?;
    let leaf = calls.iter().position(|call| call.mode == Mode::User).filter(|_| user.is_64)?;
    let code = finder.locate(calls[leaf].address, context)?;
    let offset = calls[leaf].address.wrapping_add(code.bias);
    code.dso.binary(context).filter(|binary| binary.returns_by_link_register(offset))?;
    let is_code = |it: &Position| finder.locate(it.inside(), context).is_some();
    let address = unsigned(Arch::Aarch64, Position::Calling(link)).find(is_code)?.address();
    calls[leaf].kind = CallKind::Exact;
    if calls.get(leaf + 1).is_none_or(|next| next.address != address) {
        let (role, kind) = (AddressRole::Return, CallKind::Chained);
        calls.insert(leaf + 1, Call { address, mode: Mode::User, role, kind });
    }
    Some(())
}

fn arch_of(user: &UserState<'_>, context: &Context<'_>) -> Arch {
    // A file that was cut short does not name its machine, but x86 has no register 30.
    let guess = || if user.mask >> LINK_REGISTER & 1 == 1 { Arch::Aarch64 } else { Arch::X86_64 };
    context.host.arch.unwrap_or_else(guess)
}

/// What a return address may be without the signature that aarch64 puts in its unused bits. How
/// many those are depends on how the kernel was built.
#[inline]
fn unsigned(arch: Arch, position: Position) -> impl Iterator<Item = Position> {
    let widths: &[u32] = if arch == Arch::Aarch64 { &[52, 48, 47, 42, 39] } else { &[64] };
    widths.iter().map(move |bits| position.at(position.address() & u64::MAX >> (64 - bits)))
}

impl Endings {
    fn add_early(&mut self, file: Text<'_>) {
        *self.early.entry(file.into()).or_default() += 1;
    }

    pub fn merge(&mut self, other: Endings) {
        self.whole += other.whole;
        self.past_the_copy += other.past_the_copy;
        other
            .early
            .into_iter()
            .for_each(|(file, count)| *self.early.entry(file).or_default() += count);
    }

    /// For `--stats`, if any stack was unwound.
    pub fn counts(&self) -> Option<String> {
        let Endings { whole, past_the_copy, .. } = self;
        let early: u64 = self.early.values().sum();
        (whole + past_the_copy + early > 0).then(|| {
            format!("whole_stacks={whole} past_the_copy={past_the_copy} ended_early={early}")
        })
    }

    /// Gives the share of `samples` whose stacks end early, and the files where most of them do.
    pub fn warning(&self, samples: u64) -> Option<String> {
        const SHOWN: usize = 3;
        let early = Some(self.early.values().sum::<u64>()).filter(|early| *early > 0)?;
        let mut files: Vec<_> = self.early.iter().collect();
        files.sort_by_key(|&(file, count)| (Reverse(count), file));
        let name = |(file, _): &(&TextBuf, _)| printable(&file.as_text().decode());
        let mut list = files.iter().take(SHOWN).map(name).collect::<Vec<_>>().join(", ");
        if files.len() > SHOWN {
            list += &format!(" and {}", plural(files.len() - SHOWN, "more file"));
        }
        let (share, early) = (super::gaps::share(early, samples), plural(early, "sample"));
        Some(format!(
            "the stack ends early in {early} ({share}), for lack of sound unwinding rules in \
            {list}; where there are none, pscat-data --guess-frames follows frame pointers"
        ))
    }
}
