//! Turns addresses into names, and copied stacks into addresses.
//!
//! A [`Library`] finds the files that a recording names. Nothing in one is parsed until an
//! address falls in it, and it then stays in memory for the rest of the run.

mod binary;
mod build_id;
mod debuginfod;
mod dwarf;
mod elf;
mod exits;
mod file;
mod go;
mod jit;
mod kallsyms;
mod kernel;
mod library;
mod lookup;
mod misfit;
pub mod name;
mod plt;
mod ranges;
mod shrunk;
pub mod sources;
mod symfs;
mod table;
mod unpack;
mod unwind;

pub use binary::Binary;
pub use build_id::BuildId;
pub use dwarf::{Detail, FileLine, Scope};
pub use elf::{Arch, Elf};
pub use exits::Site;
pub use file::as_path;
pub use jit::{JitCode, JitDump, JitMap, JitProcess, Runtime};
pub use kallsyms::Kallsyms;
pub use kernel::{Kernel, KernelSymbols};
pub use library::{Library, Missing, Search, Wanted};
pub use lookup::{Code, TypedName};
pub use name::demangle;
pub use ranges::RangeMap;
pub use table::{Symbol, SymbolTable};
pub use unwind::{Caller, Link, Position, Registers, StackCopy, follow_frame_pointer};
