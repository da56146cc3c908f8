//! The two-level report: weight by category, then by function within each category.
//!
//! The layout is that of Ruby's `yjit_perf.py`, down to rows that are a column wider than their
//! heading. Equal sums stay in the order in which they were first met.
//!
//! Programs get one table instead, with a row for each function in each category, and whole paths.
//!
//! There may be more leaves than fit in memory, so the report takes two sorts: one brings the sums
//! of each group together, and one puts the finished lines in order.

use bstr::ByteSlice;

use crate::io::{Output, Result, printable};
use crate::profile::{Events, Functions, Names, Totals};
use crate::record::{Record, Text, UNKNOWN, Unit, dso, event};
use crate::table::{Cell, Heading, Table, TableFormat, markdown};
use crate::tally::{Budget, KeyTable, Tally};

const NAME_WIDTH: usize = 50;

pub struct Breakdown {
    /// Absent for people, since the original knows a file only by its base name.
    functions: Option<Functions>,
    format: TableFormat,
    /// The latest leaves, by encoded category, dso and symbol, joined by tabs.
    leaves: KeyTable<i128>,
    /// How many leaves have left that table.
    moved: u64,
    /// Their sums, by [`Share`].
    shares: Tally<1>,
    budget: Budget,
    key: Vec<u8>,
}

/// Part of the sum of a leaf, or of a whole group if `leaf` is empty. In the order of their keys a
/// group comes before its leaves, and the earliest part of each comes first.
struct Share<'a> {
    /// As it is shown: a category in brackets, or a function that has none.
    group: &'a [u8],
    leaf: &'a [u8],
    /// How many leaves were met before.
    first_met: u64,
}

/// A group or a leaf, with its shares added up.
struct CategoryRow {
    key: Vec<u8>,
    first_met: u64,
    sum: i128,
}

/// Turns shares, in order, into the lines of the report.
struct CategoryTables {
    total: i128,
    layout: Layout,
    group: Option<CategoryRow>,
    /// The file of the group's leaves so far.
    dso: Option<Vec<u8>>,
    leaf: Option<CategoryRow>,
    /// Each line, after its [`Position`]. For programs, each leaf with its sum and its group's.
    lines: Tally<2>,
}

/// How a line of the report looks.
struct Layout {
    /// What a tag said. Without one, sums are whole numbers, as in the original.
    unit: Option<Unit>,
    sum_title: String,
    format: TableFormat,
}

/// Orders the lines: by the rank of the group whose table it is in, then by its rank there.
type Position = [Rank; 2];
type Rank = [u8; 24];

/// Before every row's rank: the first table, or the heading of a table.
const TOP: Rank = [0; 24];

impl Breakdown {
    pub fn new(format: TableFormat, budget: &Budget) -> Breakdown {
        let functions =
            (!format.is_for_people()).then(|| Functions::new(Names::AS_RECORDED, budget));
        let (leaves, shares) = (KeyTable::new(), Tally::new(budget));
        Breakdown {
            functions,
            format,
            leaves,
            moved: 0,
            shares,
            budget: budget.clone(),
            key: Vec::new(),
        }
    }

    #[inline]
    pub fn add(&mut self, record: &Record<'_>, category: Text<'_>, weight: i128) -> Result<()> {
        let known = |name: &Text<'_>| !name.is_empty() && *name != UNKNOWN;
        let (dso, symbol) = (record.leaf_dso()?, record.leaf_symbol());
        let dso = match &mut self.functions {
            Some(functions) => {
                let leaf = functions.of(record)?.last().copied();
                leaf.map_or(&b""[..], |leaf| functions.get(leaf).file.as_encoded())
            }
            None if known(&dso) => dso::base_name(dso.as_encoded()),
            None => b"Unknown_dso",
        };
        let symbol = if known(&symbol) { symbol } else { UNKNOWN };
        self.key.clear();
        for part in [category.as_encoded(), b"\t", dso, b"\t", symbol.as_encoded()] {
            self.key.extend_from_slice(part);
        }
        let id = self.leaves.intern(&self.key, || 0);
        self.leaves[id] += weight;
        // To move them is to copy them, so there must be room for that too.
        let size = 2 * self.leaves.size() + self.functions.as_ref().map_or(0, Functions::size);
        if self.budget.is_exceeded_by(size) { self.move_leaves() } else { Ok(()) }
    }

    /// Prints nothing if the total is zero, since there are then no shares.
    pub fn write(mut self, events: &Events, out: &Output) -> Result<()> {
        let (totals, format) = (events.main_totals(), self.format);
        let total = totals.whole();
        if total == 0 && format.is_for_people() {
            return Ok(());
        }
        self.move_leaves()?;
        let lines = Tally::new(&self.budget);
        let layout =
            Layout { unit: totals.tagged_unit().cloned(), sum_title: sum_title(&totals), format };
        let mut tables =
            CategoryTables { total, layout, group: None, dso: None, leaf: None, lines };
        self.shares.finish(|key, [sum]| tables.add(&Share::from_key(key), sum))?;
        tables.end_group()?;
        if !format.is_for_people() {
            return write_leaves(tables.lines, &totals, format, out);
        }
        writeln!(
            out,
            "{}",
            tables.layout.heading("Aggregated Event Data:", "[symbol or category]")
        )?;
        tables.lines.finish(|key, _| out.write_line(&key[size_of::<Position>()..]))?;
        let notes = events.loss_sentences().into_iter().chain(totals.basis_of_shares());
        notes.into_iter().try_for_each(|note| writeln!(out, "\n{note}"))
    }

    #[cold]
    fn move_leaves(&mut self) -> Result<()> {
        self.budget.hold(self.leaves.size());
        for id in self.leaves.ids() {
            let leaf = self.leaves.key(id);
            let group = match names(leaf) {
                [category, _, symbol] if category.is_empty() => symbol,
                [category, ..] => [b"[", &category[..], b"]"].concat(),
            };
            for leaf in [b"", leaf] {
                Share { group: &group, leaf, first_met: self.moved }.write_key(&mut self.key);
                self.shares.add(&self.key, [self.leaves[id]])?;
            }
            self.moved += 1;
        }
        self.leaves.clear();
        self.functions.iter_mut().for_each(Functions::clear);
        self.budget.hold(0);
        Ok(())
    }
}

impl Share<'_> {
    fn write_key(&self, key: &mut Vec<u8>) {
        key.clear();
        for name in [self.group, self.leaf] {
            key.extend((name.len() as u32).to_be_bytes());
            key.extend_from_slice(name);
        }
        key.extend(self.first_met.to_be_bytes());
    }

    fn from_key(mut key: &[u8]) -> Share<'_> {
        let [group, leaf] = std::array::from_fn(|_| {
            let (len, rest) = key.split_first_chunk().unwrap_or((&[0; 4], key));
            let name;
            (name, key) = rest.split_at(u32::from_be_bytes(*len) as usize);
            name
        });
        Share { group, leaf, first_met: u64::from_be_bytes(key.try_into().unwrap_or_default()) }
    }
}

impl CategoryRow {
    /// The greatest sum first, and then the first met.
    fn rank(&self) -> Rank {
        let mut rank = TOP;
        rank[..16].copy_from_slice(&i128::MAX.abs_diff(self.sum).to_be_bytes());
        rank[16..].copy_from_slice(&self.first_met.to_be_bytes());
        rank
    }

    /// Whether this group has a table of its own.
    fn has_table(&self) -> bool {
        matches!(self.key[..], [b'[', .., b']'])
    }
}

impl CategoryTables {
    fn add(&mut self, share: &Share<'_>, sum: i128) -> Result<()> {
        if self.group.as_ref().is_some_and(|group| group.key != share.group) {
            self.end_group()?;
        } else if self.leaf.as_ref().is_some_and(|leaf| leaf.key != share.leaf) {
            self.end_leaf()?;
        }
        let (row, key) = match share.leaf {
            b"" => (&mut self.group, share.group),
            leaf => (&mut self.leaf, leaf),
        };
        let start = || CategoryRow { key: key.to_vec(), first_met: share.first_met, sum: 0 };
        row.get_or_insert_with(start).sum += sum;
        Ok(())
    }

    fn end_leaf(&mut self) -> Result<()> {
        let (Some(group), Some(leaf)) = (&self.group, self.leaf.take()) else { return Ok(()) };
        if !self.layout.format.is_for_people() {
            let key = [[group.rank(), leaf.rank()].as_flattened(), &leaf.key].concat();
            return self.lines.add(&key, [leaf.sum, group.sum]);
        }
        let [_, dso, symbol] = names(&leaf.key);
        if group.has_table() {
            let line = self.layout.row(&dso, &symbol, leaf.sum, group.sum);
            self.push([group.rank(), leaf.rank()], &line)?;
        }
        let is_another = self.dso.as_ref().is_some_and(|known| *known != dso);
        self.dso = Some(if is_another { b"Multiple DSOs".into() } else { dso });
        Ok(())
    }

    fn end_group(&mut self) -> Result<()> {
        self.end_leaf()?;
        let (Some(group), Some(dso)) = (self.group.take(), self.dso.take()) else { return Ok(()) };
        if group.has_table() {
            let (name, share) = (printable(&group.key), percent(group.sum, self.total));
            let title = format!("Category: {name} ({share:.2}%)");
            let title = format!("\n{}", self.layout.heading(&title, "[symbol]"));
            self.push([group.rank(), TOP], &title)?;
        }
        self.push([TOP, group.rank()], &self.layout.row(&dso, &group.key, group.sum, self.total))
    }

    fn push(&mut self, position: Position, text: &str) -> Result<()> {
        self.lines.add(&[position.as_flattened(), text.as_bytes()].concat(), [0; 2])
    }
}

fn write_leaves(
    leaves: Tally<2>,
    totals: &Totals,
    format: TableFormat,
    out: &Output,
) -> Result<()> {
    let figures = ["self", "self_percent", "category_percent"].map(Heading::number);
    let headings = ["category", "dso", "symbol"].map(Heading::text).into_iter().chain(figures);
    let mut table = Table::new(out, format, headings.collect())?;
    leaves.finish(|key, [sum, group_sum]| {
        let names = names(&key[size_of::<Position>()..]);
        let part = if names[0].is_empty() { Cell::Absent } else { Cell::share(sum, group_sum) };
        let names = names.into_iter().map(|name| Cell::Text(name.into()));
        table.row(names.chain(totals.with_share(sum)).chain([part]))
    })?;
    table.finish(&[])
}

/// The category, dso and symbol in the key of a leaf, decoded.
fn names(leaf: &[u8]) -> [Vec<u8>; 3] {
    let mut parts = leaf.split_str("\t");
    std::array::from_fn(|_| Text::from_encoded(parts.next().unwrap_or_default()).decode().into())
}

impl Layout {
    fn heading(&self, title: &str, name: &str) -> String {
        let sum = &self.sum_title;
        if self.format == TableFormat::Markdown {
            let [dso, name] = ["[dso]", name].map(Heading::text);
            let [share, sum] = ["[top-most cycle ratio]", sum].map(Heading::number);
            let head = markdown::head(&[dso, name, share, sum]);
            return format!("{}\n\n{head}", markdown::prose(title));
        }
        format!("{title}\n{:20} {name:NAME_WIDTH$} [top-most cycle ratio] {sum:>15}", "[dso]")
    }

    fn row(&self, dso: &[u8], name: &[u8], sum: i128, total: i128) -> String {
        let (dso, mut name) = (printable(dso), printable(name));
        let share = percent(sum, total);
        let sum = match &self.unit {
            Some(unit) if !unit.is_count() => unit.show(sum),
            _ => sum.to_string(),
        };
        if self.format == TableFormat::Markdown {
            let [dso, name] = [&dso, &name].map(|text| markdown::code(text));
            return markdown::line([dso, name, format!("{share:.2}%"), sum]);
        }
        if name.chars().count() > NAME_WIDTH {
            name = name.chars().take(NAME_WIDTH - 3).chain("...".chars()).collect();
        }
        format!("{dso:20} {name:NAME_WIDTH$} {share:20.2}% {sum:>15}")
    }
}

/// The heading of the sums, which says what they are sums of.
fn sum_title(totals: &Totals) -> String {
    let event = event::base_name(&totals.event);
    match (totals.tagged_unit(), totals.unit()) {
        (Some(Unit::Nanoseconds), _) => "[time]".into(),
        (Some(unit), _) => format!("[{}]", printable(&unit.word().decode())),
        (None, Unit::Nanoseconds) => "[nanoseconds]".into(),
        (None, Unit::Bytes) => "[num bytes]".into(),
        (None, _) if totals.weight == totals.counted() => "[num samples]".into(),
        (None, _) if event.is_empty() => "[weight]".into(),
        (None, _) => format!("[num {}]", printable(&event)),
    }
}

fn percent(part: i128, whole: i128) -> f64 {
    if part == 0 || whole == 0 { 0.0 } else { part as f64 / whole as f64 * 100.0 }
}
