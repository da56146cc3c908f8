//! How to get from a function's registers to its caller's.
//!
//! A rule first gives the canonical frame address, or CFA: the stack pointer as it was before the
//! call. Most of what the function has saved is found from there.

use gimli::{EvaluationResult, Expression, Location, Piece, Value};

use super::Position;
use super::registers::{Registers, StackCopy, number};
use crate::symbols::dwarf::Slice;
use crate::symbols::elf::Arch;

/// Compilers write a dozen operations at most, but an expression can loop.
const MOST_OPERATIONS: u32 = 1000;

pub enum Caller {
    At(Position),
    /// There is one, but to say which takes the word at this address, which was not copied.
    PastTheCopy(u64),
    /// The rules are missing, or lead nowhere.
    Unknown,
    /// This is the first function of its thread.
    None,
}

#[derive(PartialEq, Eq, Hash)]
pub struct UnwindRule {
    pub(super) cfa: Recipe,
    pub(super) return_address: Recipe,
    /// The registers that do not have their caller's values.
    pub(super) changed: Box<[(u16, Recipe)]>,
    /// Whether a signal interrupted the next function, which then made no call.
    pub(super) is_signal: bool,
}

/// Where a value comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Recipe {
    /// Saved at this distance from the CFA.
    Saved(i64),
    /// Saved at the address that this gives.
    SavedAt(Expression<Slice>),
    Cfa {
        plus: i64,
    },
    Register {
        number: u16,
        plus: i64,
    },
    Computed(Expression<Slice>),
    Undefined,
}

/// Why a value cannot be had.
#[derive(Clone, Copy)]
enum Lack {
    AboveTheCopy(u64),
    /// Its place is not on the stack, or no longer.
    OffTheStack,
    Other,
}

/// What a recipe works from.
#[derive(Clone, Copy)]
struct Callee<'a> {
    registers: &'a Registers,
    stack: StackCopy<'a>,
    cfa: Option<u64>,
}

impl UnwindRule {
    /// Whether the return address is still in aarch64's link register.
    pub fn returns_by_link_register(&self) -> bool {
        matches!(self.return_address, Recipe::Register { number: number::LR, plus: 0 })
    }

    /// Whether the return address is on top of an x86-64 stack.
    pub fn is_frameless(&self) -> bool {
        matches!(self.cfa, Recipe::Register { number: number::RSP, plus: 8 })
    }

    /// Makes `registers` the caller's.
    #[inline]
    pub fn apply(&self, registers: &mut Registers, stack: StackCopy<'_>) -> Caller {
        if matches!(self.return_address, Recipe::Undefined) {
            return Caller::None;
        }
        match self.restore(registers, stack) {
            // A call through a null pointer is interrupted at address 0.
            Ok(address) if self.is_signal => Caller::At(Position::Running(address)),
            Ok(0) => Caller::None,
            Ok(address) => Caller::At(Position::Calling(address)),
            Err(Lack::AboveTheCopy(address)) => Caller::PastTheCopy(address),
            Err(Lack::OffTheStack | Lack::Other) => Caller::Unknown,
        }
    }

    /// Returns the address to which the function returns.
    #[inline]
    fn restore(&self, registers: &mut Registers, stack: StackCopy<'_>) -> Result<u64, Lack> {
        let before = (registers.stack_pointer(), registers.instruction_pointer());
        let cfa = Some(Callee { registers, stack, cfa: None }.value(&self.cfa)?);
        let address = Callee { registers, stack, cfa }.value(&self.return_address)?;
        // Nearly all values are on the stack, and then none depends on a register that is set here.
        let reads_registers = self.changed.iter().any(|(_, it)| !matches!(it, Recipe::Saved(_)));
        let old = reads_registers.then(|| Box::new(registers.clone()));
        registers.set(registers.stack_pointer_number(), cfa);
        for (number, recipe) in &self.changed {
            let callee = Callee { registers: old.as_deref().unwrap_or(registers), stack, cfa };
            match callee.value(recipe) {
                // Compilers leave a register's rule in place after the epilogue has popped it.
                Err(Lack::OffTheStack) => {}
                value => registers.set(*number, value.ok()),
            }
        }
        registers.set(registers.instruction_pointer_number(), Some(address));
        if self.is_signal {
            return Ok(address);
        }
        if registers.arch() == Arch::Aarch64 {
            // The call overwrote it.
            registers.set(number::LR, None);
        }
        // Only a return address that is in a register takes no room on the stack.
        let is_in_register = matches!(self.return_address, Recipe::Register { .. });
        let (before, after, has_moved) =
            (before.0, registers.stack_pointer(), before.1 != Some(address));
        if after > before || after == before && is_in_register && has_moved {
            Ok(address)
        } else {
            Err(Lack::Other)
        }
    }
}

impl Callee<'_> {
    #[inline(always)]
    fn value(&self, recipe: &Recipe) -> Result<u64, Lack> {
        let plus = |base: Option<u64>, offset| base?.checked_add_signed(offset);
        match *recipe {
            Recipe::Saved(offset) => self.read(plus(self.cfa, offset).ok_or(Lack::Other)?, 8),
            Recipe::Cfa { plus: offset } => plus(self.cfa, offset).ok_or(Lack::Other),
            Recipe::Register { number, plus: offset } => {
                plus(self.registers.get(number), offset).ok_or(Lack::Other)
            }
            Recipe::SavedAt(expression) => match self.evaluate(expression)? {
                // gcc finds a realigned frame's saved frame pointer through the frame pointer,
                // even once that is the caller's again.
                address if self.registers.frame_pointer() == Some(address) => {
                    let is_own = self.cfa.is_some_and(|cfa| address < cfa);
                    if is_own { self.read(address, 8) } else { Err(Lack::OffTheStack) }
                }
                address => self.read(address, 8),
            },
            Recipe::Computed(expression) => self.evaluate(expression),
            Recipe::Undefined => Err(Lack::Other),
        }
    }

    #[inline(always)]
    fn read(&self, address: u64, size: usize) -> Result<u64, Lack> {
        let lack = if address < self.stack.start {
            Lack::OffTheStack
        } else {
            Lack::AboveTheCopy(address)
        };
        self.stack.read(address, size).ok_or(lack)
    }

    #[cold]
    fn evaluate(&self, expression: Expression<Slice>) -> Result<u64, Lack> {
        let encoding =
            gimli::Encoding { address_size: 8, format: gimli::Format::Dwarf32, version: 4 };
        let mut evaluation = expression.evaluation(encoding);
        evaluation.set_max_iterations(MOST_OPERATIONS);
        if let Some(cfa) = self.cfa {
            evaluation.set_initial_value(cfa);
        }
        let mut state = evaluation.evaluate();
        loop {
            state = match state.map_err(|_| Lack::Other)? {
                EvaluationResult::Complete => break,
                EvaluationResult::RequiresMemory { address, size, .. } => {
                    evaluation.resume_with_memory(Value::Generic(self.read(address, size.into())?))
                }
                EvaluationResult::RequiresRegister { register, .. } => {
                    let value = self.registers.get(register.0).ok_or(Lack::Other)?;
                    evaluation.resume_with_register(Value::Generic(value))
                }
                _ => return Err(Lack::Other),
            };
        }
        match evaluation.as_result() {
            [Piece { location: Location::Address { address }, .. }] => Ok(*address),
            _ => Err(Lack::Other),
        }
    }
}
