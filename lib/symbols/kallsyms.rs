//! The kernel's list of its own symbols.
//!
//! ```text
//! ffffffff81000000 T _text
//! ffffffffc0a01010 t ext4_map_blocks     [ext4]
//! ```

use std::rc::Rc;

use bstr::ByteSlice;
use foldhash::HashMap;

use super::table::{Binding, End, SymbolTable};
use crate::record::number::{parse_address, parse_hex};

/// No function is this long, so an address further past a symbol is not in it.
const LONGEST: u64 = 1 << 20;

pub struct Kallsyms {
    pub(super) core: Rc<SymbolTable>,
    /// The code of each module, by its name without brackets.
    pub(super) modules: HashMap<Vec<u8>, Rc<SymbolTable>>,
}

impl Kallsyms {
    /// `None` if no symbol has an address, which is what a user without privilege is shown.
    pub fn parse(text: &[u8]) -> Option<Kallsyms> {
        let (mut core, mut modules) =
            (SymbolTable::default(), HashMap::<_, SymbolTable>::default());
        core.reserve(text.len() / 32, text.len() * 2 / 3);
        for (start, kind, rest) in text.lines().filter_map(parse_line) {
            let bracket = rest.ends_with(b"]").then(|| rest.rfind_byte(b'[')).flatten();
            let (table, name) =
                match (kind.to_ascii_lowercase(), bracket.map(|at| rest.split_at(at))) {
                    (b't' | b'w', Some((name, [_, module @ .., _]))) => {
                        let name = name.trim_ascii_end();
                        (modules.entry(module).or_default(), name)
                    }
                    (b't' | b'w' | b'd' | b'b', None) => (&mut core, rest),
                    _ => continue,
                };
            // ARM marks code and data with `$a`, `$x` and so on.
            if start != 0 && !name.starts_with(b"$") {
                let end = End::NoLaterThan(start.saturating_add(LONGEST));
                table.push(name, start, end, Binding::Global);
            }
        }
        let finished = |mut table: SymbolTable| {
            table.finish();
            Rc::new(table)
        };
        core.lowest_address()?;
        let modules = modules.into_iter().map(|(name, table)| (name.to_vec(), finished(table)));
        Some(Kallsyms { core: finished(core), modules: modules.collect() })
    }
}

fn parse_line(line: &[u8]) -> Option<(u64, u8, &[u8])> {
    // Nearly all addresses have 16 digits, and the length lets them be read without a loop.
    if let Some((address, [b' ', kind, b' ', rest @ ..])) = line.split_first_chunk::<16>()
        && let Some(address) = parse_hex(address)
    {
        return Some((address, *kind, rest));
    }
    match line.split_at(line.find_byte(b' ')?) {
        (address, [_, kind, b' ', rest @ ..]) => Some((parse_address(address)?, *kind, rest)),
        _ => None,
    }
}
