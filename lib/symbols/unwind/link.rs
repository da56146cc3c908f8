//! What a chain of frame pointers holds after the frame of one function.
//!
//! The kernel follows the frame pointer register to a saved frame pointer and a return address,
//! and so on. That gives a function's caller only if the function has made such a frame record.
//! Its unwinding rule tells whether it has, and what it has done with the register.

use super::registers::number::{RBP, RSP, X29};
use super::rule::{Recipe, UnwindRule};
use crate::symbols::elf::Arch;

const ENDBR64: &[u8] = b"\xf3\x0f\x1e\xfa";
const PUSH_RBP: &[u8] = b"\x55";
const MOV_RBP_RSP: &[u8] = b"\x48\x89\xe5";

/// Compilers put at most this many bytes of other code between saving the frame pointer and
/// setting it.
const PROLOGUE: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Link {
    /// The function's caller, for all that is known.
    Caller,
    /// The register is still that of an outer function, so the chain goes on with the caller of
    /// that one.
    Skips,
    /// The function has saved the register to use it for its own data. Until it does, this is as
    /// [`Link::Skips`], and from then on the rest of the chain can be anything.
    Doubtful,
    /// Nothing called this function.
    Root,
}

/// The instructions of a function, from its start and from the place in question.
#[derive(Clone, Copy)]
pub struct Instructions<'a> {
    pub first: &'a [u8],
    pub next: &'a [u8],
}

impl UnwindRule {
    pub fn link(&self, arch: Arch, code: Instructions<'_>) -> Link {
        if matches!(self.return_address, Recipe::Undefined) {
            return Link::Root;
        }
        match arch {
            // The chain has the callers of the interrupted function, but not the function.
            _ if self.is_signal => Link::Skips,
            _ if self.counts_from_frame_record(arch) => Link::Caller,
            Arch::X86_64 => self.link_on_x86_64(code),
            Arch::Aarch64 => self.link_on_aarch64(code),
            _ => Link::Caller,
        }
    }

    /// Whether the rule alone shows that the link is [`Link::Caller`].
    pub fn counts_from_frame_record(&self, arch: Arch) -> bool {
        arch == Arch::X86_64
            && matches!(self.cfa, Recipe::Register { number: RBP, plus: 16 })
            && !matches!(self.return_address, Recipe::Undefined)
            && !self.is_signal
    }

    /// The link for a rule from Go's table. Go makes a frame record in every frame that has a size.
    pub fn link_in_go(&self, next: &[u8]) -> Link {
        match (self.return_address, self.cfa) {
            (Recipe::Undefined, _) => Link::Root,
            (_, Recipe::Register { plus: 8, .. }) => Link::Skips,
            _ if next.starts_with(MOV_RBP_RSP) => Link::Skips,
            _ => Link::Caller,
        }
    }

    fn link_on_x86_64(&self, code: Instructions<'_>) -> Link {
        let frame_size = match self.cfa {
            Recipe::Register { number: RSP, plus } => Some(plus),
            _ => None,
        };
        let is_about_to_set = || {
            let ahead = &code.next[..code.next.len().min(PROLOGUE)];
            // After another push, it is the next function that sets it.
            let at = ahead.windows(MOV_RBP_RSP.len()).position(|code| code == MOV_RBP_RSP);
            at.is_some_and(|at| !ahead[..at].contains(&PUSH_RBP[0]))
        };
        let has_set = || {
            let first = code.first.strip_prefix(ENDBR64).unwrap_or(code.first);
            first.strip_prefix(PUSH_RBP).is_some_and(|it| it.starts_with(MOV_RBP_RSP))
        };
        match self.recipe_for(RBP) {
            // gcc realigns a frame this way, and copies the return address into the record.
            Some(Recipe::SavedAt(_)) => Link::Caller,
            // The rule stays in place after the epilogue has popped the register.
            Some(Recipe::Saved(at)) if frame_size.is_some_and(|size| at < size.wrapping_neg()) => {
                Link::Skips
            }
            _ if frame_size == Some(8) || frame_size == Some(16) && is_about_to_set() => {
                Link::Skips
            }
            // Hand-written rules may count from the stack pointer though there is a record.
            _ if frame_size.is_some() && has_set() => Link::Caller,
            None => Link::Skips,
            Some(_) => Link::Doubtful,
        }
    }

    /// Here rules count from the stack pointer in any case, and a record is two adjacent slots.
    fn link_on_aarch64(&self, code: Instructions<'_>) -> Link {
        // `add x29, sp, #N`, which is also `mov x29, sp`.
        let sets_it = |word: &[u8; 4]| u32::from_le_bytes(*word) & 0xffc0_03ff == 0x9100_03fd;
        let mut start = code.first.as_chunks().0.iter().take(PROLOGUE);
        let passed = code.first.len().saturating_sub(code.next.len()) / 4;
        let is_still_to_set = start.position(sets_it).is_some_and(|at| at >= passed);
        match (self.recipe_for(X29), self.return_address) {
            (None, _) => Link::Skips,
            (Some(Recipe::Saved(at)), Recipe::Saved(above)) if above.wrapping_sub(at) == 8 => {
                if is_still_to_set {
                    Link::Skips
                } else {
                    Link::Caller
                }
            }
            _ => Link::Doubtful,
        }
    }

    /// `None` if the register has its caller's value.
    fn recipe_for(&self, register: u16) -> Option<Recipe> {
        let (_, recipe) = self.changed.iter().find(|(number, _)| *number == register)?;
        let is_same = matches!(*recipe, Recipe::Register { number, plus: 0 } if number == register);
        (!is_same).then_some(*recipe)
    }
}

/// Whether the kernel takes `code` for the start of a function when a uprobe is hit there.
pub fn looks_like_entry(code: &[u8]) -> bool {
    code.starts_with(PUSH_RBP) || code.starts_with(ENDBR64)
}
