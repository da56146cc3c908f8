//! Turns addresses into names, and copied stacks into addresses.
//!
//! A [`Library`] finds the files that a recording names. Nothing in one is parsed until an
//! address falls in it, and it then stays in memory for the rest of the run.

mod binary;
mod build_id;
mod demangle;
mod dwarf;
mod elf;
mod jit;
mod kallsyms;
mod kernel;
mod library;
mod plt;
mod ranges;
mod respell;
mod table;
mod unwind;

pub use binary::Binary;
pub use build_id::BuildId;
pub use demangle::demangle;
pub use dwarf::Scope;
pub use elf::{Arch, Elf};
pub use jit::JitMap;
pub use kallsyms::Kallsyms;
pub use kernel::{Kernel, KernelSymbols};
pub use library::{Library, Missing, Search, Wanted};
pub use ranges::RangeMap;
pub use table::{Symbol, Table};
pub use unwind::{Caller, Registers, Unwinder};
