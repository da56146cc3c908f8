//! The two-level report: weight by category, then by function within each category.
//!
//! The layout is that of Ruby's `yjit_perf.py`, down to rows that are a column wider than their
//! heading. Equal sums stay in the order in which they were first met, so everything is held in
//! memory, which follows the number of distinct leaf functions.

use std::cmp::Reverse;

use crate::io::{Output, Result, printable};
use crate::record::{Record, Text, UNKNOWN, dso};
use crate::tally::Table;

const NAME_WIDTH: usize = 50;

#[derive(Default)]
pub struct Breakdown {
    /// By encoded category, dso and symbol, joined by tabs.
    leaves: Table<i128>,
    key: Vec<u8>,
}

/// A row of the first table: a category, or a function that has none.
#[derive(Default)]
struct Group {
    sum: i128,
    leaves: Vec<Leaf>,
}

struct Leaf {
    dso: Vec<u8>,
    symbol: Vec<u8>,
    sum: i128,
}

impl Breakdown {
    #[inline]
    pub fn add(&mut self, record: &Record<'_>, category: Text<'_>, weight: i128) -> Result<()> {
        let known = |name: &Text<'_>| !name.is_empty() && *name != UNKNOWN;
        let (dso, symbol) = (record.leaf_dso()?, record.leaf_symbol());
        let dso = if known(&dso) { dso::base_name(dso.as_encoded()) } else { b"Unknown_dso" };
        let symbol = if known(&symbol) { symbol } else { UNKNOWN };
        self.key.clear();
        for part in [category.as_encoded(), b"\t", dso, b"\t", symbol.as_encoded()] {
            self.key.extend_from_slice(part);
        }
        let id = self.leaves.intern(&self.key, || 0);
        self.leaves[id] += weight;
        Ok(())
    }

    /// Prints nothing if the total is zero, since there are then no shares.
    pub fn write(self, out: &Output) -> Result<()> {
        let mut groups = self.groups();
        let mut order: Vec<u32> = groups.ids().collect();
        order.sort_by_key(|&id| Reverse(groups[id].sum));
        let total: i128 = order.iter().map(|&id| groups[id].sum).sum();
        if total == 0 {
            return Ok(());
        }
        writeln!(out, "Aggregated Event Data:")?;
        write_heading(out, "[symbol or category]")?;
        for &id in &order {
            write_row(out, groups[id].dso(), groups.key(id), groups[id].sum, total)?;
        }
        for id in order {
            let Group { sum, mut leaves } = std::mem::take(&mut groups[id]);
            let name @ [b'[', .., b']'] = groups.key(id) else { continue };
            writeln!(out, "\nCategory: {} ({:.2}%)", printable(name), percent(sum, total))?;
            write_heading(out, "[symbol]")?;
            leaves.sort_by_key(|leaf| Reverse(leaf.sum));
            for leaf in leaves {
                write_row(out, &leaf.dso, &leaf.symbol, leaf.sum, sum)?;
            }
        }
        Ok(())
    }

    /// The groups by the name that is shown for them.
    fn groups(self) -> Table<Group> {
        let mut groups = Table::<Group>::new();
        for id in self.leaves.ids() {
            let mut parts = self.leaves.key(id).split(|&byte| byte == b'\t');
            let [category, dso, symbol] = std::array::from_fn(|_| {
                Text::from_encoded(parts.next().unwrap_or_default()).decode().into_owned()
            });
            let name = match &category[..] {
                b"" => symbol.clone(),
                category => [b"[", category, b"]"].concat(),
            };
            let (group, sum) = (groups.intern(&name, Group::default), self.leaves[id]);
            groups[group].sum += sum;
            groups[group].leaves.push(Leaf { dso, symbol, sum });
        }
        groups
    }
}

impl Group {
    fn dso(&self) -> &[u8] {
        match &self.leaves[..] {
            [first, rest @ ..] if rest.iter().all(|leaf| leaf.dso == first.dso) => &first.dso,
            _ => b"Multiple DSOs",
        }
    }
}

fn write_heading(out: &Output, name: &str) -> Result<()> {
    writeln!(out, "{:20} {name:NAME_WIDTH$} [top-most cycle ratio] {:>15}", "[dso]", "[num cycles]")
}

fn write_row(out: &Output, dso: &[u8], name: &[u8], sum: i128, total: i128) -> Result<()> {
    let (dso, mut name) = (printable(dso), printable(name));
    if name.chars().count() > NAME_WIDTH {
        name = name.chars().take(NAME_WIDTH - 3).chain("...".chars()).collect();
    }
    writeln!(out, "{dso:20} {name:NAME_WIDTH$} {:20.2}% {sum:15}", percent(sum, total))
}

fn percent(part: i128, whole: i128) -> f64 {
    if part == 0 || whole == 0 { 0.0 } else { part as f64 / whole as f64 * 100.0 }
}
