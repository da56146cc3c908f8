//! A table with one row for each group.

use super::{Cell, Heading, Screen, Table, TableFormat, markdown};
use crate::io::{Output, Result, plural, printable};
use crate::profile::key::Keys;

/// Where and how to print groups. Each summary adds its own tables to this.
pub struct Printer<'a> {
    pub out: &'a Output,
    pub format: TableFormat,
    pub keys: &'a Keys,
    /// The most rows of a ranking; 0 for all.
    pub limit: usize,
}

impl Printer<'_> {
    pub fn rows(
        &self,
        screen: Screen,
        figures: impl IntoIterator<Item = Heading>,
    ) -> Result<Rows<'_>> {
        let Printer { out, format, keys, .. } = *self;
        let has_keys_first = !format.is_for_people();
        let headings = if has_keys_first {
            keys.headings().chain(figures).collect()
        } else {
            figures.into_iter().chain(keys.headings()).collect()
        };
        Ok(Rows { table: Table::on_screen(out, format, screen, headings)?, keys, has_keys_first })
    }

    /// Starts the report of a gate: a title for people, and a table that is fit to be mailed.
    pub fn alarm(&self, title: &str, figures: impl Iterator<Item = Heading>) -> Result<Rows<'_>> {
        match self.format {
            TableFormat::Table => writeln!(self.out, "{}\n", printable(title.as_bytes()))?,
            TableFormat::Markdown => writeln!(self.out, "**{}**\n", markdown::prose(title))?,
            _ => {}
        }
        self.rows(Screen::default(), figures)
    }
}

/// People get the figures first, since names are ragged. Programs get the keys first.
pub struct Rows<'a> {
    table: Table,
    keys: &'a Keys,
    has_keys_first: bool,
}

impl Rows<'_> {
    pub fn row<'b>(
        &mut self,
        name: &'b [u8],
        figures: impl IntoIterator<Item = Cell<'b>>,
    ) -> Result<()> {
        self.print(self.keys.cells(name), figures.into_iter())
    }

    /// Adds a row for all groups together.
    pub fn total<'b>(&mut self, figures: impl IntoIterator<Item = Cell<'b>>) -> Result<()> {
        self.print(self.keys.headings().map(|_| Cell::text("[total]")), figures.into_iter())
    }

    fn print<'b>(
        &mut self,
        keys: impl Iterator<Item = Cell<'b>>,
        figures: impl Iterator<Item = Cell<'b>>,
    ) -> Result<()> {
        if self.has_keys_first {
            self.table.row(keys.chain(figures))
        } else {
            self.table.row(figures.chain(keys))
        }
    }

    /// Ends the table, saying how many rows `-n` left out.
    pub fn finish(self, mut footer: Vec<String>, left_out: u64) -> Result<()> {
        if left_out > 0 {
            footer.push(format!("{}; -n 0 shows all", plural(left_out, "more row")));
        }
        self.table.finish(&footer)
    }
}
