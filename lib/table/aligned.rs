//! The table for people.

use std::iter::repeat_n;

use unicode_width::UnicodeWidthStr;

use super::{Cell, Heading, Screen};
use crate::io::{Output, Result, printable};

/// How much is held back to measure the columns. A wider cell further down sticks out.
const HELD_ROWS: usize = 1000;
const HELD_BYTES: usize = 1 << 20;

const GAP: usize = 2;
/// Text is not shortened to less than this, even if the table is then too wide.
const NARROWEST: usize = 8;
/// Without a terminal nothing is shortened, but one long name should not pad every row.
const MOST_PADDED: usize = 60;

/// Each cell's text and style.
type StyledRow = Vec<(String, Option<&'static str>)>;

pub struct Aligned {
    out: Output,
    screen: Screen,
    headings: Vec<Heading>,
    held: Vec<StyledRow>,
    held_bytes: usize,
    /// Empty until the held rows have been printed.
    widths: Vec<usize>,
}

impl Aligned {
    pub fn new(out: &Output, screen: Screen, headings: Vec<Heading>) -> Aligned {
        let title = |heading: &Heading| (heading.title(), Some("1"));
        let held = vec![headings.iter().map(title).collect()];
        Aligned { out: out.clone(), screen, headings, held, held_bytes: 0, widths: Vec::new() }
    }

    pub fn row<'a>(&mut self, cells: impl Iterator<Item = Cell<'a>>) -> Result<()> {
        let row: StyledRow = cells.map(|cell| (cell.readable(), cell.colour())).collect();
        if !self.widths.is_empty() {
            return self.print(&row);
        }
        self.held_bytes += row.iter().map(|(text, _)| text.len()).sum::<usize>();
        self.held.push(row);
        if self.held.len() > HELD_ROWS || self.held_bytes > HELD_BYTES {
            self.release()?;
        }
        Ok(())
    }

    pub fn finish(mut self, footer: &[String]) -> Result<()> {
        if self.held.len() > 1 {
            self.release()?;
        }
        if !self.widths.is_empty() && !footer.is_empty() {
            self.out.write(b"\n")?;
        }
        footer
            .iter()
            .try_for_each(|line| self.out.write_line(printable(line.as_bytes()).as_bytes()))
    }

    fn release(&mut self) -> Result<()> {
        let held = std::mem::take(&mut self.held);
        self.widths = vec![0; self.headings.len()];
        for row in &held {
            for (width, (text, _)) in self.widths.iter_mut().zip(row) {
                *width = text.width().max(*width);
            }
        }
        self.fit();
        held.iter().try_for_each(|row| self.print(row))
    }

    /// Lets the text columns share the room that the numbers leave, the narrowest choosing first.
    fn fit(&mut self) {
        let Aligned { widths, headings, screen, .. } = self;
        let (mut texts, numbers): (Vec<usize>, Vec<usize>) =
            (0..widths.len()).partition(|&column| headings[column].is_text);
        let Some(width) = screen.width else {
            return texts.iter().for_each(|&text| widths[text] = widths[text].min(MOST_PADDED));
        };
        let taken: usize = numbers.iter().map(|&number| widths[number]).sum();
        let mut room = width.saturating_sub(taken + GAP * widths.len().saturating_sub(1));
        texts.sort_by_key(|&text| widths[text]);
        for (done, &text) in texts.iter().enumerate() {
            let left = texts.len() - done;
            let share = (room / left).max(NARROWEST);
            // Room to spare is for longer names further down, where it moves no other column.
            let is_last = left == 1 && text + 1 == widths.len();
            widths[text] = if is_last { share } else { share.min(widths[text]) };
            room = room.saturating_sub(widths[text]);
        }
    }

    fn print(&self, row: &StyledRow) -> Result<()> {
        let mut line = String::new();
        // Spaces are owed until there is text after them, so that no line ends in any.
        let mut owed = 0;
        for (((text, style), heading), &width) in row.iter().zip(&self.headings).zip(&self.widths) {
            let must_fit = heading.is_text && self.screen.width.is_some();
            let text = if must_fit { Screen::shorten(text, width) } else { text.into() };
            let padding = width.saturating_sub(text.width());
            let (before, after) = if heading.is_text { (0, padding) } else { (padding, 0) };
            owed += before;
            if !text.is_empty() {
                line.extend(repeat_n(' ', std::mem::take(&mut owed)));
                line.push_str(&self.screen.paint(&text, *style));
            }
            owed += after + GAP;
        }
        self.out.write_line(line.as_bytes())
    }
}
