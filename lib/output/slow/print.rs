//! The table of pscat-slow.

use super::{Pair, SLOW, Slowest, TYPICAL, Verdict};
use crate::io::{Result, plural};
use crate::profile::key::Ranking;
use crate::record::Unit;
use crate::table::{Cell, Heading, Printer, Table, TableFormat, markdown};
use crate::tally::Budget;

const TIME: &Unit = &Unit::Nanoseconds;

/// The first byte of the name of a row that is no group of records. Encoded text never has it.
const OURS: u8 = 3;
const UNRECORDED: &[u8] = b"\x03[no record]";
const UNSAMPLED: &[u8] = b"\x03[no sample]";
const OTHERS: &[u8] = b"\x03[other]";

/// Rows in the order of how much they differ.
pub(super) struct Rows<'a> {
    verdict: &'a Verdict,
    /// The sums are the bits of the means.
    ranking: Ranking<2>,
}

pub(super) fn difference([slow, typical]: Pair<f64>) -> f64 {
    slow - typical
}

impl<'a> Rows<'a> {
    pub fn new(verdict: &'a Verdict, budget: &Budget) -> Rows<'a> {
        Rows { verdict, ranking: Ranking::new(0, budget) }
    }

    /// Each name may come only once.
    pub fn add(&mut self, name: &[u8], means: Pair<f64>) -> Result<()> {
        if means == [0.0; 2] || self.verdict.chosen.counts[SLOW] == 0 {
            return Ok(());
        }
        let score = Ranking::<2>::score(difference(means).abs());
        self.ranking.add(0, score, name, means.map(|mean| mean.to_bits().into()))
    }

    /// `cells` gives one for each of `headings`, of which that at `state` is the thread's state.
    /// `remark` gets the difference of the first row.
    pub fn print(
        mut self,
        printer: &Printer<'_>,
        headings: Vec<Heading>,
        state: Option<usize>,
        cells: impl Fn(&[u8]) -> Vec<Cell<'_>>,
        remark: impl FnOnce(f64) -> Option<String>,
    ) -> Result<()> {
        let (verdict, width) = (self.verdict, headings.len());
        self.add(UNRECORDED, verdict.unrecorded())?;
        self.add(UNSAMPLED, verdict.unsampled())?;
        let mut table = Layout::new(printer, verdict, headings)?;
        let mut row = |name: &[u8], means| {
            let [OURS, label @ ..] = name else { return table.row(cells(name), means) };
            let blank = if printer.format.is_for_people() { Cell::text("") } else { Cell::Absent };
            let mut cells = vec![blank; width];
            cells[0] = Cell::text(label);
            if let Some(state) = state.filter(|_| name == UNSAMPLED) {
                cells[state] = Cell::text("running");
            }
            table.row(cells, means)
        };
        let (mut first, mut count, mut left_out, mut others) = (None, 0, 0, [0.0; 2]);
        self.ranking.finish(|name, bits| {
            let means = bits.map(|bits| f64::from_bits(bits as u64));
            first.get_or_insert(difference(means));
            count += 1;
            if printer.limit == 0 || count <= printer.limit {
                return row(name, means);
            }
            left_out += 1;
            others = [SLOW, TYPICAL].map(|group| others[group] + means[group]);
            Ok(())
        })?;
        let mut footer = Vec::from_iter(first.and_then(remark));
        footer.extend(verdict.brevity(TYPICAL).filter(|_| verdict.has_enough_typical_samples()));
        if left_out > 0 {
            row(OTHERS, others)?;
            footer.push(format!("[other] is {}; -n 0 shows all", plural(left_out, "more row")));
        }
        table.table.finish(&footer)
    }
}

/// People get a heading, and the figures first. Programs get the names first, and the heading's
/// figures in each row.
struct Layout<'a> {
    table: Table,
    verdict: &'a Verdict,
    is_for_people: bool,
}

impl<'a> Layout<'a> {
    fn new(printer: &Printer<'_>, verdict: &'a Verdict, names: Vec<Heading>) -> Result<Layout<'a>> {
        let Printer { out, format, .. } = *printer;
        match format {
            TableFormat::Table => writeln!(out, "{}\n", heading(verdict).join("\n"))?,
            TableFormat::Markdown => {
                let items = heading(verdict).map(|line| format!("- {}", markdown::prose(&line)));
                writeln!(out, "{}\n", items.join("\n"))?;
            }
            _ => {}
        }
        let figures = ["slow", "typical", "difference", "share_percent"].map(Heading::number);
        let groups =
            ["slow_spans", "slow_mean", "typical_spans", "typical_mean"].map(Heading::number);
        let is_for_people = format.is_for_people();
        let headings = match is_for_people {
            true => [&figures, &names[..]].concat(),
            false => [&names[..], &figures, &groups].concat(),
        };
        Ok(Layout { table: Table::new(out, format, headings)?, verdict, is_for_people })
    }

    fn row(&mut self, names: Vec<Cell<'_>>, means: Pair<f64>) -> Result<()> {
        let (lengths, counts) = (self.verdict.lengths(), self.verdict.chosen.counts);
        let whole = difference(lengths);
        let figures = [
            Cell::Real(means[SLOW], TIME),
            Cell::Real(means[TYPICAL], TIME),
            Cell::Change(difference(means), TIME),
            if whole > 0.0 { Cell::Share(difference(means) / whole) } else { Cell::Absent },
        ];
        if self.is_for_people {
            return self.table.row(figures.into_iter().chain(names));
        }
        let group = |it: usize| [Cell::Integer(counts[it].into()), Cell::Real(lengths[it], TIME)];
        self.table.row(names.into_iter().chain(figures).chain(group(SLOW)).chain(group(TYPICAL)))
    }
}

fn heading(verdict: &Verdict) -> [String; 3] {
    let (chosen, lengths) = (&verdict.chosen, verdict.lengths());
    let which = match chosen.slowest {
        Slowest::Percent(percent) => format!("the slowest {percent}%"),
        Slowest::AtLeast(least) => format!("{} or longer", TIME.show(least.into())),
    };
    let group = |it: usize| match chosen.counts[it] {
        0 => "no spans".into(),
        count => format!("{}, mean {}", plural(count, "span"), TIME.show_real(lengths[it])),
    };
    let whole = if chosen.counts[SLOW] > 0 { difference(lengths) } else { f64::NAN };
    [
        format!(
            "slow:       {} ({which} of {} of {})",
            group(SLOW),
            plural(chosen.all, "span"),
            chosen.name
        ),
        format!("typical:    {} (around the median)", group(TYPICAL)),
        format!("difference: {}", Cell::Real(whole, TIME).readable()),
    ]
}
