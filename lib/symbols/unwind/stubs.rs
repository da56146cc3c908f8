//! Rules for code that often has none in the tables, but whose frame is known all the same.

use super::registers::number::{LR, RBP, RSP, SP, X29};
use super::rule::{Recipe, UnwindRule};
use crate::symbols::elf::{Arch, Elf};

/// The code at a program's entry point is no longer than this.
const ENTRY_CODE: u64 = 128;

impl UnwindRule {
    /// For an x86-64 function that has put `size` bytes on the stack since it was called.
    pub fn of_frame_size(size: i64) -> UnwindRule {
        UnwindRule::plain(Recipe::Register { number: RSP, plus: size + 8 }, Recipe::Saved(-8))
    }

    /// For the first function of a thread.
    pub fn of_root() -> UnwindRule {
        UnwindRule::plain(Recipe::Undefined, Recipe::Undefined)
    }

    fn plain(cfa: Recipe, return_address: Recipe) -> UnwindRule {
        UnwindRule { cfa, return_address, changed: Box::default(), is_signal: false }
    }
}

pub(super) fn frame_pointer(arch: Arch) -> UnwindRule {
    let number = if arch == Arch::X86_64 { RBP } else { X29 };
    let rule = UnwindRule::plain(Recipe::Register { number, plus: 16 }, Recipe::Saved(-8));
    UnwindRule { changed: [(number, Recipe::Saved(-16))].into(), ..rule }
}

/// If `code` is the stub that returns from a signal handler, the rule that restores the registers
/// from the kernel's `ucontext_t`.
pub fn signal_return(arch: Arch, code: &[u8]) -> Option<UnwindRule> {
    /// The DWARF number of each register that is saved before the instruction pointer.
    const X86_64: [u16; 16] = [8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7];
    let (stack_pointer, first, numbers): (u16, i64, Vec<u16>) = match arch {
        Arch::X86_64 if code.starts_with(b"\x48\xc7\xc0\x0f\0\0\0\x0f\x05") => {
            (RSP, 40, X86_64.into())
        }
        Arch::Aarch64 if code.starts_with(b"\x68\x11\x80\xd2\x01\0\0\xd4") => {
            (SP, 312, (0..=SP).collect())
        }
        _ => return None,
    };
    let saved = |index: usize| Recipe::Saved(first + 8 * index as i64);
    Some(UnwindRule {
        cfa: Recipe::Register { number: stack_pointer, plus: 0 },
        return_address: saved(numbers.len()),
        changed: numbers.iter().enumerate().map(|(index, &it)| (it, saved(index))).collect(),
        is_signal: true,
    })
}

/// The rule at `address` in the PLT, at the entry point, or at the start of a constructor.
pub fn without_table(elf: &Elf<'_>, address: u64) -> Option<UnwindRule> {
    if elf.entry != 0 && address.checked_sub(elf.entry).is_some_and(|it| it < ENTRY_CODE) {
        return Some(UnwindRule::of_root());
    }
    if is_called_by_loader(elf, address) {
        return at_start(elf.arch);
    }
    let (section, offset) = [".plt", ".plt.sec", ".plt.got", ".iplt"].iter().find_map(|name| {
        let section = elf.section(name)?;
        Some((section, address.checked_sub(section.address).filter(|at| *at < section.size)?))
    })?;
    // The head of `.plt` calls the dynamic linker, and has a frame.
    let is_lazy = section.name == b".plt";
    match elf.arch {
        Arch::X86_64 => {
            // A stub has pushed nothing when it starts, or when it jumps through its slot.
            let code = section.bytes.get(usize::try_from(offset).ok()?..)?;
            let is_bare = offset % 16 == 0 || matches!(code, [0xff, 0x25, ..] | [0xf2, 0xff, ..]);
            (!is_lazy || offset >= 16 && is_bare).then(|| UnwindRule::of_frame_size(0))
        }
        Arch::Aarch64 if !is_lazy || offset >= 32 => at_start(elf.arch),
        _ => None,
    }
}

/// The compiler's own constructors and destructors have no rules, and short processes are often
/// caught in the page fault on their first instruction.
fn is_called_by_loader(elf: &Elf<'_>, address: u64) -> bool {
    let sections = |names: [&'static str; 2]| names.into_iter().filter_map(|it| elf.section(it));
    let mut listed = sections([".init_array", ".fini_array"]).flat_map(|it| it.bytes.as_chunks().0);
    sections([".init", ".fini"]).any(|section| section.address == address)
        || listed.any(|entry| u64::from_le_bytes(*entry) == address)
}

/// The rule at the first instruction of any function.
fn at_start(arch: Arch) -> Option<UnwindRule> {
    let register = |number| Recipe::Register { number, plus: 0 };
    match arch {
        Arch::X86_64 => Some(UnwindRule::of_frame_size(0)),
        Arch::Aarch64 => Some(UnwindRule::plain(register(SP), register(LR))),
        _ => None,
    }
}
