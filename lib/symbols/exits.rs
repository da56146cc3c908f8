//! Where the calls of a function begin and end.
//!
//! The kernel's return probe replaces a call's return address. Stacks then end there, and an
//! exception or a panic that meets it aborts the program. So on x86-64 the function's own `ret`
//! instructions are found instead. A return probe is left for where the function ends by jumping
//! to code that cannot be followed, and is set at that jump, with the return address on top of the
//! stack as at a function's start.

use std::collections::BTreeSet;
use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Register};

use super::{Arch, Binary, Code};

/// How many other functions are followed that one ends by jumping to.
const MOST_FOLLOWED: usize = 16;

/// A kind of place to probe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Site {
    Entry,
    /// An entry that the function also jumps to, as in a loop.
    LoopingEntry,
    /// An instruction that returns.
    Return,
    /// Where a return probe has to stand in for those.
    Handover,
}

struct Search<'a> {
    binary: &'a Binary,
    /// The starts of the stretches of code that were read, or are about to be.
    met: BTreeSet<u64>,
    unread: Vec<Range<u64>>,
    /// How many more tail calls may be followed.
    allowance: usize,
    jump_targets: BTreeSet<u64>,
    exits: Vec<(Site, u64)>,
}

impl Binary {
    /// The places to probe for the calls of `code`, as offsets in the file.
    pub fn sites(&self, code: &Code) -> Vec<(Site, u64)> {
        // A function that is jumped to may have other callers, which its probes would slow down.
        // That is worth it only where an exception may come out of it.
        let can_throw = self.elf().has_exceptions();
        let mut search = Search {
            binary: self,
            met: BTreeSet::new(),
            unread: Vec::new(),
            allowance: if can_throw { MOST_FOLLOWED } else { 0 },
            jump_targets: BTreeSet::new(),
            exits: Vec::new(),
        };
        let is_read = self.elf().arch == Arch::X86_64 && search.read_all(code).is_some();
        let mut sites = if is_read { search.exits } else { Vec::new() };
        for &entry in &code.entries {
            let loops = search.jump_targets.contains(&entry);
            sites.push((if loops { Site::LoopingEntry } else { Site::Entry }, entry));
            sites.extend((!is_read).then_some((Site::Handover, entry)));
        }
        let in_file = |(site, address)| Some((site, self.offset_of_code(address)?));
        sites.into_iter().filter_map(in_file).collect()
    }
}

impl Search<'_> {
    /// `None` if some of the code cannot be understood.
    fn read_all(&mut self, code: &Code) -> Option<()> {
        for &start in code.entries.iter().chain(&code.cold_parts) {
            self.follow(start)?;
        }
        while let Some(range) = self.unread.pop() {
            let bytes = self.binary.code_at(range.clone())?;
            for instruction in Decoder::with_ip(64, bytes, range.start, DecoderOptions::NONE) {
                self.read(&instruction)?;
            }
        }
        Some(())
    }

    fn follow(&mut self, address: u64) -> Option<()> {
        let range = self.binary.function_range(address)?;
        if self.met.insert(range.start) {
            self.unread.push(range);
        }
        Some(())
    }

    fn read(&mut self, instruction: &Instruction) -> Option<()> {
        let here = instruction.ip();
        match instruction.flow_control() {
            _ if instruction.is_invalid() => return None,
            FlowControl::Return => self.exits.push((Site::Return, here)),
            FlowControl::UnconditionalBranch | FlowControl::ConditionalBranch => {
                self.jump(here, instruction.near_branch_target())?;
            }
            // With a frame still there, or with the prefix `notrack`, it is a `switch`.
            FlowControl::IndirectBranch
                if instruction.segment_prefix() != Register::DS
                    && self.binary.is_frameless_at(here)? =>
            {
                self.exits.push((Site::Handover, here));
            }
            _ => {}
        }
        Some(())
    }

    fn jump(&mut self, from: u64, to: u64) -> Option<()> {
        self.jump_targets.insert(to);
        let start = self.binary.function_range(to).map(|range| range.start);
        if start.is_some_and(|start| self.met.contains(&start)) {
            return Some(());
        }
        if !self.binary.is_frameless_at(from)? {
            return self.follow(to);
        }
        if self.allowance > 0 && start.is_some() && !self.binary.elf().is_stub(to) {
            self.allowance -= 1;
            return self.follow(to);
        }
        self.exits.push((Site::Handover, from));
        Some(())
    }
}
