//! Reads jemalloc's dumps.
//!
//! ```text
//! heap_v2/524288                    the mean bytes between samples
//!   t*: 9: 4096 [0: 0]              totals, which are not the sum of the stacks
//! @ 0x7ff5758a2630 0x562bcb74e216
//!   t*: 1: 4096 [0: 0]              objects and bytes in use, and then allocated
//!   t3: 1: 4096 [0: 0]              the same again, for each thread
//! ```
//!
//! With `prof_unbias`, the figures are chosen so that jeprof's correction gives jemalloc's own
//! estimate. So they are always corrected.

use bstr::ByteSlice;

use super::dump::{Body, Content, Dump, parse_addresses, split_amounts};
use crate::io::Result;
use crate::record::{TextBuf, number};
use crate::symbols::name::{demangle, unmangle_rust};

/// The default of `prof_bt_max`.
const DEPTH_LIMIT: usize = 128;

struct Jemalloc {
    period: u64,
    /// The addresses of the stack whose figures are to come.
    stack: Option<Vec<u64>>,
    has_totals: bool,
    /// The total bytes in use and allocated, less those of the stacks so far.
    unlisted: [i128; 2],
}

pub(super) fn body(header: &[u8], dump: &mut Dump) -> Option<Box<dyn Body>> {
    let period = number::parse(header.strip_prefix(b"heap_v2/")?)?;
    (dump.depth_limit, dump.starts_in_allocator) = (Some(DEPTH_LIMIT), true);
    Some(Box::new(Jemalloc { period, stack: None, has_totals: false, unlisted: [0; 2] }))
}

impl Body for Jemalloc {
    fn read_line(&mut self, line: &[u8], dump: &mut Dump) -> Result<bool> {
        if let Some(addresses) = line.strip_prefix(b"@") {
            let unfinished = std::mem::replace(&mut self.stack, parse_addresses(addresses));
            return Ok(unfinished.is_none() && self.stack.is_some());
        }
        let Some((label, figures)) = line.split_once_str(":") else { return Ok(false) };
        if label != b"t*" {
            let is_thread = label.strip_prefix(b"t").is_some_and(number::is_decimal);
            // Newer versions also list each live sample and each size class.
            return Ok(is_thread || label == b"f" || label == b"frag_util");
        }
        let stack = self.stack.take();
        let Some((amounts @ [_, allocated], _)) = split_amounts(figures) else { return Ok(false) };
        // Only `prof_accum` counts these.
        if allocated.objects != 0 {
            dump.content = Content::InUseAndAllocated;
        }
        let sign = if stack.is_some() { -1 } else { 1 };
        for (unlisted, amount) in self.unlisted.iter_mut().zip(amounts) {
            *unlisted += sign * i128::from(amount.bytes);
        }
        self.has_totals = true;
        stack.map_or(Ok(dump.entries.is_empty()), |stack| dump.add(amounts, self.period, &stack))
    }

    /// The totals are seldom the sum of the stacks. But if they are, no stack is missing.
    fn is_whole(&self, dump: &Dump, is_terminated: bool) -> bool {
        let adds_up = self.has_totals && self.unlisted == [0, 0];
        is_terminated && self.stack.is_none() && (adds_up || dump.has_all_names_in_use())
    }
}

/// Reads a line of jeprof's table, such as `0x4011a9 work<0000000000001190>--outer--inner`, and
/// gives the names innermost first.
pub(super) fn parse_symbol(line: &[u8]) -> Option<(u64, Vec<TextBuf>)> {
    let (address, mut rest) = line.strip_prefix(b"0x")?.split_once_str(" ")?;
    let mut names = Vec::new();
    while let Some(end) = separator(rest) {
        names.push(tidy(&rest[..end]));
        rest = &rest[end + 2..];
    }
    names.push(tidy(rest));
    names.reverse();
    Some((number::parse_hex(address)?, names))
}

fn separator(names: &[u8]) -> Option<usize> {
    names.find_iter("--").find(|&at| !names[..at].ends_with(b"operator"))
}

/// jeprof adds the function's address to a name that might not be unique.
fn tidy(name: &[u8]) -> TextBuf {
    let stem = name.strip_suffix(b">").and_then(|name| name.rsplit_once_str("<"));
    let stem = stem.filter(|(_, address)| address.len() == 16 && number::is_hex(address));
    match stem.map_or(name, |(stem, _)| stem) {
        b"??" => TextBuf::default(),
        name => TextBuf::new(unmangle_rust(&demangle(name))),
    }
}
