//! The one way to print a table: aligned or in Markdown for people, or as TSV, CSV or JSON for programs.
//!
//! ```text
//!    self  self%  symbol
//! 412.4ms  38.1%  make_text
//! ```
//!
//! Rows are printed as they come, except that the aligned form holds back its first thousand to
//! learn how wide the columns are.

mod aligned;
mod cell;
pub mod csv;
mod exact;
mod figures;
pub mod markdown;
mod rows;
mod screen;

use self::aligned::Aligned;
pub use self::cell::{Cell, SPARKS};
use self::exact::Exact;
use self::markdown::Markdown;
pub use self::rows::{Printer, Rows};
pub use self::screen::Screen;
use crate::io::{Output, Result, printable};

/// What `--format` says.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum TableFormat {
    #[default]
    Table,
    Markdown,
    Tsv,
    Csv,
    /// CSV with `--no-formula-guard`.
    UnguardedCsv,
    /// An array with one object for each row.
    Json,
}

impl TableFormat {
    pub const WORDS: &[&str] = &["table", "markdown", "tsv", "csv", "json"];

    pub fn named(word: &str) -> Option<TableFormat> {
        use TableFormat::*;
        let place = TableFormat::WORDS.iter().position(|known| *known == word);
        place.map(|place| [Table, Markdown, Tsv, Csv, Json][place])
    }

    /// Whether figures are rounded to be read, and there is a footer.
    pub fn is_for_people(self) -> bool {
        matches!(self, TableFormat::Table | TableFormat::Markdown)
    }
}

/// The name and kind of one column.
#[derive(Clone)]
pub struct Heading {
    name: String,
    is_text: bool,
    /// Whether only people get this column.
    is_picture: bool,
    /// Whether only programs get its name.
    is_untitled: bool,
}

impl Heading {
    /// Aligned left, and shortened to fit the terminal. Put these last.
    pub fn text(name: impl Into<String>) -> Heading {
        Heading { name: name.into(), is_text: true, is_picture: false, is_untitled: false }
    }

    /// Aligned right and never shortened. The aligned form shows `self_percent` as `self%`.
    pub fn number(name: impl Into<String>) -> Heading {
        Heading { is_text: false, ..Heading::text(name) }
    }

    /// For [`Cell::Bar`]. The exact formats leave it out.
    pub fn bar() -> Heading {
        Heading { is_picture: true, ..Heading::number("") }
    }

    /// For [`Cell::Mark`].
    pub fn mark(name: impl Into<String>) -> Heading {
        Heading { is_untitled: true, ..Heading::number(name) }
    }

    /// The name as people see it.
    fn title(&self) -> String {
        let name = if self.is_untitled { String::new() } else { printable(self.name.as_bytes()) };
        name.strip_suffix("_percent").map_or(name.clone(), |of| format!("{of}%"))
    }
}

/// A table that is being printed. It is not complete until [`Table::finish`].
pub struct Table(Form);

enum Form {
    Aligned(Aligned),
    Markdown(Markdown),
    Exact(Exact),
}

impl Table {
    /// A table for standard output, fitted to its terminal if it has one.
    pub fn new(out: &Output, format: TableFormat, headings: Vec<Heading>) -> Result<Table> {
        Table::on_screen(out, format, Screen::stdout(), headings)
    }

    /// The same, with the aligned form fitted to `screen`.
    pub fn on_screen(
        out: &Output,
        format: TableFormat,
        screen: Screen,
        headings: Vec<Heading>,
    ) -> Result<Table> {
        Ok(match format {
            TableFormat::Table => Table::aligned(out, screen, headings),
            TableFormat::Markdown => Table(Form::Markdown(Markdown::new(out, headings))),
            _ => Table(Form::Exact(Exact::new(out, format, headings)?)),
        })
    }

    pub fn aligned(out: &Output, screen: Screen, headings: Vec<Heading>) -> Table {
        Table(Form::Aligned(Aligned::new(out, screen, headings)))
    }

    /// Adds a row, with one cell for each heading.
    pub fn row<'a>(&mut self, cells: impl IntoIterator<Item = Cell<'a>>) -> Result<()> {
        match &mut self.0 {
            Form::Aligned(table) => table.row(cells.into_iter()),
            Form::Markdown(table) => table.row(cells.into_iter()),
            Form::Exact(table) => table.row(cells.into_iter()),
        }
    }

    /// Ends the table. Only people get the footer, and without rows they get nothing else.
    pub fn finish(self, footer: &[String]) -> Result<()> {
        match self.0 {
            Form::Aligned(table) => table.finish(footer),
            Form::Markdown(table) => table.finish(footer),
            Form::Exact(table) => table.finish(),
        }
    }
}
