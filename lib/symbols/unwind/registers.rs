//! The state of a thread that unwinding works on.

use crate::symbols::elf::Arch;

/// DWARF's numbers for the registers that have a part in every call.
pub(super) mod number {
    pub const RBP: u16 = 6;
    pub const RSP: u16 = 7;
    pub const RIP: u16 = 16;
    pub const X29: u16 = 29;
    pub const LR: u16 = 30;
    pub const SP: u16 = 31;
    pub const PC: u16 = 32;
}

use number::{PC, RBP, RIP, RSP, SP, X29};

pub(super) const COUNT: usize = 33;

/// perf's number for each x86-64 register, in DWARF's order. On aarch64 the two agree.
const PERF_X86_64: [u32; 17] = [0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8];

/// The general registers, by DWARF's numbers.
#[derive(Clone)]
pub struct Registers {
    arch: Arch,
    values: [u64; COUNT],
    /// A bit for each register whose value is known.
    known: u64,
}

/// The top of a thread's stack.
#[derive(Clone, Copy)]
pub struct StackCopy<'a> {
    pub start: u64,
    pub bytes: &'a [u8],
}

impl Registers {
    /// `get` takes perf's number for a register. `None` if `arch` cannot be unwound.
    pub fn new(arch: Arch, get: impl Fn(u32) -> Option<u64>) -> Option<Registers> {
        let mut registers = Registers { arch, values: [0; COUNT], known: 0 };
        match arch {
            Arch::X86_64 => {
                (0..).zip(PERF_X86_64).for_each(|(ours, perfs)| registers.set(ours, get(perfs)));
            }
            Arch::Aarch64 => (0..=PC).for_each(|it| registers.set(it, get(it.into()))),
            _ => return None,
        }
        Some(registers)
    }

    pub fn instruction_pointer(&self) -> Option<u64> {
        self.get(self.instruction_pointer_number())
    }

    #[inline]
    pub fn stack_pointer(&self) -> Option<u64> {
        self.get(self.stack_pointer_number())
    }

    pub(super) fn frame_pointer(&self) -> Option<u64> {
        self.get(if self.arch == Arch::X86_64 { RBP } else { X29 })
    }

    pub(super) fn arch(&self) -> Arch {
        self.arch
    }

    #[inline]
    pub(super) fn instruction_pointer_number(&self) -> u16 {
        if self.arch == Arch::X86_64 { RIP } else { PC }
    }

    #[inline]
    pub(super) fn stack_pointer_number(&self) -> u16 {
        if self.arch == Arch::X86_64 { RSP } else { SP }
    }

    #[inline]
    pub(super) fn get(&self, number: u16) -> Option<u64> {
        self.values.get(usize::from(number)).copied().filter(|_| self.known >> number & 1 == 1)
    }

    #[inline]
    pub(super) fn set(&mut self, number: u16, value: Option<u64>) {
        if let Some(slot) = self.values.get_mut(usize::from(number)) {
            *slot = value.unwrap_or(0);
            self.known = self.known & !(1 << number) | u64::from(value.is_some()) << number;
        }
    }
}

impl StackCopy<'_> {
    /// The `size` bytes at `address`, as a number.
    #[inline]
    pub(super) fn read(&self, address: u64, size: usize) -> Option<u64> {
        let at = usize::try_from(address.checked_sub(self.start)?).ok()?;
        let mut word = [0; 8];
        word.get_mut(..size)?.copy_from_slice(self.bytes.get(at..)?.get(..size)?);
        Some(u64::from_le_bytes(word))
    }
}
