//! The two-level report: weight by category, then by function within each category.
//!
//! The layout is that of Ruby's `yjit_perf.py`, down to rows that are a column wider than their
//! heading. Equal sums stay in the order in which they were first met, so everything is held in
//! memory, which follows the number of distinct leaf functions.

use std::cmp::Reverse;

use super::{Totals, Weighing};
use crate::io::{Output, Result, printable};
use crate::record::{Record, Text, UNKNOWN, Unit, dso};
use crate::tally::Table;

const NAME_WIDTH: usize = 50;

pub struct Breakdown {
    totals: Totals,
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
    pub fn new(weighing: &Weighing) -> Breakdown {
        Breakdown { totals: Totals::new(weighing), leaves: Table::new(), key: Vec::new() }
    }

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
        self.totals.add(record, weight);
        Ok(())
    }

    /// Prints nothing if the total is zero, since there are then no shares.
    pub fn write(self, out: &Output) -> Result<()> {
        let (total, unit) = (self.totals.weight, self.totals.tagged_unit().cloned());
        let sheet = Sheet { out, unit };
        let mut groups = self.groups();
        let mut order: Vec<u32> = groups.ids().collect();
        order.sort_by_key(|&id| Reverse(groups[id].sum));
        if total == 0 {
            return Ok(());
        }
        writeln!(out, "Aggregated Event Data:")?;
        sheet.write_heading("[symbol or category]")?;
        for &id in &order {
            sheet.write_row(groups[id].dso(), groups.key(id), groups[id].sum, total)?;
        }
        for id in order {
            let Group { sum, mut leaves } = std::mem::take(&mut groups[id]);
            let name @ [b'[', .., b']'] = groups.key(id) else { continue };
            writeln!(out, "\nCategory: {} ({:.2}%)", printable(name), percent(sum, total))?;
            sheet.write_heading("[symbol]")?;
            leaves.sort_by_key(|leaf| Reverse(leaf.sum));
            for leaf in leaves {
                sheet.write_row(&leaf.dso, &leaf.symbol, leaf.sum, sum)?;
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

struct Sheet<'a> {
    out: &'a Output,
    /// What a tag said. Without one, sums are whole numbers and called cycles, as in the original.
    unit: Option<Unit>,
}

impl Sheet<'_> {
    fn write_heading(&self, name: &str) -> Result<()> {
        let sum = match &self.unit {
            None => "[num cycles]".into(),
            Some(Unit::Nanoseconds) => "[time]".into(),
            Some(unit) => format!("[{}]", printable(&unit.word().decode())),
        };
        writeln!(self.out, "{:20} {name:NAME_WIDTH$} [top-most cycle ratio] {sum:>15}", "[dso]")
    }

    fn write_row(&self, dso: &[u8], name: &[u8], sum: i128, total: i128) -> Result<()> {
        let (dso, mut name) = (printable(dso), printable(name));
        if name.chars().count() > NAME_WIDTH {
            name = name.chars().take(NAME_WIDTH - 3).chain("...".chars()).collect();
        }
        let share = percent(sum, total);
        let sum = match &self.unit {
            Some(unit) if !unit.is_count() => unit.show(sum),
            _ => sum.to_string(),
        };
        writeln!(self.out, "{dso:20} {name:NAME_WIDTH$} {share:20.2}% {sum:>15}")
    }
}

fn percent(part: i128, whole: i128) -> f64 {
    if part == 0 || whole == 0 { 0.0 } else { part as f64 / whole as f64 * 100.0 }
}
