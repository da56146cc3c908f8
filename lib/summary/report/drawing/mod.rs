//! The flame graph as an SVG file.

mod flame;
mod tree;

use bstr::ByteSlice;

use self::flame::{ColourBy, Flame};
use self::tree::Tree;
use super::data::ComparedStacks;
use super::palette::{Hue, Palette};
use super::ranked::{self, Ranked};
use super::{default_title, warn_of_negative};
use crate::io::{Diagnostics, Error, Output, Result};
use crate::record::{Record, Text};
use crate::summary::diff::Runs;
use crate::summary::fold::{Folder, Style};
use crate::summary::key::Key;
use crate::summary::top::Top;
use crate::summary::{Events, Totals, Weighed};
use crate::tally::Stacks;

/// The most markup in a drawing.
const MOST_BYTES: usize = 4_000_000;
/// Starts the key of the category that follows each stack; no key of a `Folder` does.
const CATEGORY: u8 = 0xff;

pub struct Drawing {
    folder: Folder,
    /// Each stack with its category as one more frame.
    stacks: Stacks<1>,
    key: Vec<u8>,
    categories: Top,
}

impl Drawing {
    pub fn new(budget: usize) -> Drawing {
        Drawing {
            folder: Folder::new(Style::default()),
            stacks: Stacks::new(budget / 2),
            key: Vec::new(),
            categories: ranked::top(Key::Category, budget / 32),
        }
    }

    pub fn add(&mut self, record: &Record<'_>, weighed: Weighed) -> Result<()> {
        self.categories.add(record, weighed)?;
        self.folder.push(record, &mut self.stacks)?;
        self.key.clear();
        self.key.push(CATEGORY);
        self.key.extend_from_slice(record.category().as_encoded());
        self.stacks.push(&self.key, |out| out.extend_from_slice(&self.key[1..]));
        self.stacks.add([weighed.weight])
    }

    pub fn write(
        self,
        events: &Events,
        title: Option<&str>,
        out: &Output,
        diagnostics: &Diagnostics,
    ) -> Result<()> {
        let totals = events.main_totals();
        let categories = Ranked::new(self.categories, events, Hue::COUNT)?;
        let palette = Palette::new(categories.rows.into_iter().map(|row| row.name).collect());
        let mut tree = Tree::new(totals.weight, MOST_BYTES);
        self.stacks.finish(|key, [weight]| {
            let (stack, category) = key.rsplit_once_str(";").unwrap_or_default();
            let hue = palette.hue(&Text::from_encoded(category).decode());
            match weight {
                1.. => tree.add(stack, [weight, 0], hue),
                0 => {}
                _ => warn_of_negative(stack, diagnostics),
            }
            Ok(())
        })?;
        let colouring = if palette.is_empty() { ColourBy::Name } else { ColourBy::Category };
        write(tree, colouring, &totals, title, out)
    }

    /// Writes the differential flame graph, which has the shape of the new run.
    pub fn write_changes(
        runs: &Runs,
        stacks: ComparedStacks,
        title: Option<&str>,
        out: &Output,
        diagnostics: &Diagnostics,
    ) -> Result<()> {
        let mut tree = Tree::new(runs.new.totals.weight, MOST_BYTES);
        // What rounding takes from one mean goes to the next, so the total is right.
        let mut carried = 0.0;
        stacks.finish(runs, |stack, sides| {
            let stack = Text::from_encoded(stack.strip_suffix(b";").unwrap_or_default());
            if sides.base < 0.0 || sides.new < 0.0 {
                return warn_of_negative(stack.as_encoded(), diagnostics);
            }
            let base = (sides.base + carried).round().max(0.0);
            carried += sides.base - base;
            // A `;` inside a name must not end its frame.
            let stack = stack.as_encoded().replace("%3B", ":");
            let stack = Text::from_encoded(&stack).decode();
            tree.add(&stack, [sides.new as i128, base as i128], Hue::NONE);
        })?;
        write(tree, ColourBy::Change, &runs.new.totals, title, out)
    }
}

fn write(
    tree: Tree,
    colouring: ColourBy,
    totals: &Totals,
    title: Option<&str>,
    out: &Output,
) -> Result<()> {
    let flame = Flame::new(tree, colouring, totals.unit())
        .ok_or_else(|| Error::invalid("no stack has a positive weight to draw"))?;
    let title = title.map_or_else(|| default_title(totals), str::to_string);
    out.write_line(flame.document(&title)?.as_bytes())
}
