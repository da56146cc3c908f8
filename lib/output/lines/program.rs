//! Finds the addresses of the records in a program or library, and checks that it is that build.
//!
//! A record does not say what kind its addresses are. pscat-data gives offsets in the file, and so
//! does perf in a call chain. Without one, perf gives the address in the running process, as
//! other profilers do; that is the linker's address only if the program is not relocatable.

use std::ops::Range;
use std::path::Path;
use std::rc::Rc;
use std::time::SystemTime;

use super::function::{Activity, FunctionCost, Site};
use crate::io::{Diagnostics, printable};
use crate::record::{UNKNOWN, dso};
use crate::symbols::{Binary, Detail, FileLine, Library, Scope, Search, Wanted, demangle};

/// Files are mapped at multiples of this.
const PAGE: u64 = 4096;

pub struct Programs(Library);

pub struct Program {
    binary: Rc<Binary>,
    pub modified: Option<SystemTime>,
}

/// Why the addresses of a function cannot be found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Misfit {
    OtherBuild,
    /// Nothing tells which of several places they mean.
    Unclear,
}

impl Programs {
    pub fn new(search: Search) -> Programs {
        Programs(Library::new(search))
    }

    /// An error says why the code of `dso` cannot be had.
    pub fn open(&mut self, dso: &[u8]) -> Result<Program, String> {
        let name = printable(dso);
        if dso.is_empty() || dso == UNKNOWN.as_encoded() {
            return Err("the records do not say which file the code is in".into());
        }
        if dso.starts_with(b"[") || dso::is_jit(dso) && !dso.ends_with(b".so") {
            return Err(format!("the code of {name} is not in a file"));
        }
        let wanted = Wanted { path: dso.to_vec(), build_id: None, arch: None, is_local: true };
        let binary = (self.0.binary(&wanted))
            .map_err(|_| format!("{name} was not found; name its directory with --symfs"))?;
        let modified = binary.path().metadata().and_then(|metadata| metadata.modified()).ok();
        Ok(Program { binary, modified })
    }

    /// Warns about the files that were damaged.
    pub fn warn(&self, diagnostics: &Diagnostics) {
        self.0.take_faults().for_each(|fault| diagnostics.warn("damaged files", fault));
    }
}

impl Program {
    pub fn path(&self) -> &Path {
        self.binary.path()
    }

    /// The addresses of the function that `address` is in.
    pub fn function_at(&self, address: u64) -> Option<Range<u64>> {
        let start = self.binary.symbol(address)?.start;
        Some(start..self.binary.symbol_end(start)?)
    }

    /// The start of an instruction at or before `address`, in code without symbols.
    pub fn instruction_before(&self, address: u64) -> Option<u64> {
        self.binary.function_start(address)
    }

    /// The innermost source line of `address`.
    pub fn line_at(&self, address: u64) -> Option<FileLine> {
        self.scopes(address).pop()?.line
    }

    fn scopes(&self, address: u64) -> Vec<Scope> {
        self.binary.scopes(address, Detail::NamesAndLines)
    }

    /// Whether this is surely not the build in which `function` was sampled.
    pub fn contradicts(&self, function: &FunctionCost) -> bool {
        // Without offsets or symbols, there is too little to go by.
        function.sites.iter().all(|site| site.offset.is_some())
            && !self.binary.is_stripped()
            && self.locate(function) == Err(Misfit::OtherBuild)
    }

    /// For each site of `function` that has an address, the linker's address of a byte of its
    /// instruction.
    pub fn locate(&self, function: &FunctionCost) -> Result<Vec<Option<u64>>, Misfit> {
        if function.symbol == UNKNOWN.as_encoded() {
            return self.locate_unnamed(&function.sites);
        }
        let mut shift = 0;
        let locate = |site: &Site| {
            let Some(address) = site.address else { return Ok(None) };
            let fits = |linked: &u64| self.fits(function, site, *linked);
            let likely = [self.binary.address_of(address), Some(address.wrapping_add(shift))];
            let linked = match likely.into_iter().flatten().find(fits) {
                Some(linked) => linked,
                None => only(self.each_page(address % PAGE).filter(fits))?,
            };
            shift = linked.wrapping_sub(address);
            // perf may give a caller the line after its call, so those prove nothing.
            if site.activity != Activity::Calling && self.has_line(site, linked) == Some(false) {
                return Err(Misfit::OtherBuild);
            }
            Ok(Some(inside(site, linked)))
        };
        function.sites.iter().map(locate).collect()
    }

    /// With no name to check, the addresses have to fit the file in just one way.
    fn locate_unnamed(&self, sites: &[Site]) -> Result<Vec<Option<u64>>, Misfit> {
        let base = self.binary.address_of(0).unwrap_or(0);
        let starting_at = |start: u64| {
            let locate = |site: &Site| match site.address {
                Some(address) => {
                    Some(Some(inside(site, self.binary.address_of(address.checked_sub(start)?)?)))
                }
                None => Some(None),
            };
            sites.iter().map(locate).collect::<Option<Vec<_>>>()
        };
        let starts = std::iter::once(0).chain((base > 0).then_some(base));
        only(starts.filter_map(starting_at)).map_err(|_| Misfit::Unclear)
    }

    /// The linker's address for the byte at `offset` in each page of the file.
    fn each_page(&self, offset: u64) -> impl Iterator<Item = u64> {
        let offsets = (offset..self.binary.size()).step_by(PAGE as usize);
        offsets.filter_map(|offset| self.binary.address_of(offset))
    }

    /// Whether `site` can be at the linker's address `linked`.
    fn fits(&self, function: &FunctionCost, site: &Site, linked: u64) -> bool {
        let is_named = |name: &[u8]| *demangle(name) == *function.symbol;
        let byte = inside(site, linked);
        let symbol = self.binary.symbol(byte).or_else(|| self.binary.symbol(linked));
        let Some(symbol) = symbol else { return false };
        if site.offset.is_some_and(|offset| linked.checked_sub(offset) != Some(symbol.start)) {
            return false;
        }
        is_named(symbol.name)
            || self.scopes(byte).iter().filter_map(|scope| scope.name.as_deref()).any(is_named)
            // Profilers spell names in their own ways, and users edit them.
            || site.offset.is_some() && self.has_line(site, byte) == Some(true)
    }

    /// Whether the line of `site` is one of those at `linked`, if both are known.
    fn has_line(&self, site: &Site, linked: u64) -> Option<bool> {
        let wanted = site.line?;
        let lines = self.scopes(linked).into_iter().filter_map(|scope| scope.line);
        lines.map(|line| line.number == u64::from(wanted)).max()
    }
}

/// A byte of the instruction of `site`, given the linker's address for it.
fn inside(site: &Site, linked: u64) -> u64 {
    // Hand-written code may return to a label, and a signal handler to a function's start.
    let follows_call = site.activity == Activity::Calling && site.offset != Some(0);
    linked.saturating_sub(follows_call.into())
}

fn only<T>(mut places: impl Iterator<Item = T>) -> Result<T, Misfit> {
    let first = places.next().ok_or(Misfit::OtherBuild)?;
    if places.next().is_some() { Err(Misfit::Unclear) } else { Ok(first) }
}
