//! Finds the code at an address of a process. Mostly that is the file which is mapped there.

use std::ops::Range;

use super::dso::{Context, Dso};
use super::machine::{Mapping, Process};

pub struct Finder<'a> {
    process: Option<&'a Process>,
    /// Neighbouring frames are mostly in one file, so the last map is kept.
    last: Option<(Range<u64>, &'a Mapping)>,
}

/// What has the names and rules for an address.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub dso: &'a Dso,
    /// See [`Mapping::bias`].
    pub bias: u64,
}

impl<'a> From<&'a Mapping> for Code<'a> {
    fn from(mapping: &'a Mapping) -> Code<'a> {
        Code { dso: &mapping.dso, bias: mapping.bias }
    }
}

impl<'a> Finder<'a> {
    pub fn new(process: Option<&'a Process>) -> Finder<'a> {
        Finder { process, last: None }
    }

    pub fn is_in_exec(&self) -> bool {
        self.process.is_some_and(Process::is_in_exec)
    }

    #[inline]
    pub fn locate(&mut self, address: u64, context: &mut Context<'_>) -> Option<Code<'a>> {
        let process = self.process?;
        if !self.last.as_ref().is_some_and(|(range, _)| range.contains(&address)) {
            self.last = process.find(address);
        }
        let mapped = Code::from(self.last.as_ref()?.1);
        let is_bare = mapped.dso.is_memory && !mapped.dso.has_symbols(context);
        Some(if is_bare { in_memory(process, mapped, address, context) } else { mapped })
    }
}

/// The code at `address` in a map that has no file with symbols behind it.
fn in_memory<'a>(
    process: &'a Process,
    mapped: Code<'a>,
    address: u64,
    context: &mut Context<'_>,
) -> Code<'a> {
    // A program that moves its code to huge pages keeps it at the same addresses. A library does
    // not get this trust: it may have been unloaded, which is not recorded.
    let program = process.program.as_ref().map(Code::from).filter(|program| {
        let offset = address.wrapping_add(program.bias);
        program.dso.binary(context).is_some_and(|binary| binary.is_program_code(offset))
    });
    let is_own = process.jit.as_deref().is_some_and(|own| std::ptr::eq(own, mapped.dso));
    if is_own && program.is_none() {
        return mapped;
    }
    // A forked process may compile into memory that it has inherited. And some compilers map a
    // memfd twice, so that no page can be both written and run.
    match process.jits().find(|jit| jit.has_name(address, context)) {
        Some(dso) => Code { dso, bias: 0 },
        None => program.unwrap_or(mapped),
    }
}
