//! The one way to print a table: aligned for people, or as TSV, CSV or JSON for programs.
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
mod screen;

use self::aligned::Aligned;
pub use self::cell::{Cell, percent};
use self::exact::Exact;
pub use self::screen::Screen;
use crate::cli::Value;
use crate::io::{Output, Result};

/// What `--format` says.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Table,
    Tsv,
    Csv,
    /// CSV with `--no-formula-guard`.
    UnguardedCsv,
    /// An array with one object for each row.
    Json,
}

impl Format {
    pub const WORDS: &[&str] = &["table", "tsv", "csv", "json"];

    pub fn parse(word: &Value) -> Result<Format> {
        use Format::*;
        word.one_of(&[("table", Table), ("tsv", Tsv), ("csv", Csv), ("json", Json)])
    }
}

/// The name and kind of one column.
#[derive(Clone)]
pub struct Heading {
    name: String,
    is_text: bool,
    /// Whether only the aligned form has this column.
    is_picture: bool,
}

impl Heading {
    /// Aligned left, and shortened to fit the terminal. Put these last.
    pub fn text(name: impl Into<String>) -> Heading {
        Heading { name: name.into(), is_text: true, is_picture: false }
    }

    /// Aligned right and never shortened. The aligned form shows `self_percent` as `self%`.
    pub fn number(name: impl Into<String>) -> Heading {
        Heading { is_text: false, ..Heading::text(name) }
    }

    /// For [`Cell::Bar`]. The exact formats leave it out.
    pub fn bar() -> Heading {
        Heading { is_picture: true, ..Heading::number("") }
    }
}

/// A table that is being printed. It is not complete until [`Table::finish`].
pub struct Table(Form);

enum Form {
    Aligned(Aligned),
    Exact(Exact),
}

impl Table {
    /// A table for standard output, fitted to its terminal if it has one.
    pub fn new(out: &Output, format: Format, headings: Vec<Heading>) -> Result<Table> {
        Ok(match format {
            Format::Table => Table::aligned(out, Screen::stdout(), headings),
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
            Form::Exact(table) => table.row(cells.into_iter()),
        }
    }

    /// Ends the table. Only the aligned form has a footer, and without rows it has nothing else.
    pub fn finish(self, footer: &[String]) -> Result<()> {
        match self.0 {
            Form::Aligned(table) => table.finish(footer),
            Form::Exact(table) => table.finish(),
        }
    }
}
