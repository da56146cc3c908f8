//! The flame graph as an SVG file.

mod flame;
mod visible;

use bstr::ByteSlice;

use self::flame::{ColourBy, Flame};
use self::visible::{Visible, Weights};
use super::data::ComparedStacks;
use super::palette::{Hue, Palette};
use super::ranked::{self, Ranked};
use super::{default_title, warn_of_negative};
use crate::compare::Runs;
use crate::io::{Diagnostics, Error, Output, Result};
use crate::output::top::Top;
use crate::profile::folded::{Folder, Style};
use crate::profile::key::Key;
use crate::profile::{Events, Function, Names, Totals, Weighed};
use crate::record::{Record, Text};
use crate::tally::Budget;

pub struct Drawing {
    /// Each stack ends with its category.
    stacks: Folder<1>,
    categories: Top,
}

impl Drawing {
    pub fn new(budget: &Budget) -> Drawing {
        let stacks =
            Folder::new(Style { files: true, ..Style::default() }, Names::AS_RECORDED, budget);
        Drawing { stacks, categories: ranked::top(Key::Category, budget) }
    }

    pub fn add(&mut self, record: &Record<'_>, weighed: Weighed) -> Result<()> {
        self.categories.add(record, weighed)?;
        self.stacks.add_with_suffix(record, record.category().as_encoded(), [weighed.weight])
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
        let mut tree = Visible::new(totals.weight);
        self.stacks.finish(|key, [weight]| {
            let (stack, category) = key.rsplit_once_str(";").unwrap_or_default();
            let hue = palette.hue(&Text::from_encoded(&category[1..]).decode());
            match weight {
                1.. => tree.add(&key[..=stack.len()], Weights { new: weight, base: 0, hue }),
                0 => {}
                _ => warn_of_negative(&Function::without_files(stack), diagnostics),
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
        let mut tree = Visible::new(runs.new.totals.weight);
        // What rounding takes from one mean goes to the next, so the total is right.
        let mut carried = 0.0;
        stacks.finish(runs, |stack, sides| {
            if sides.base < 0.0 || sides.new < 0.0 {
                return warn_of_negative(stack.strip_suffix(b";").unwrap_or_default(), diagnostics);
            }
            let base = (sides.base + carried).round().max(0.0);
            carried += sides.base - base;
            // A `;` inside a name must not end its frame.
            let stack = stack.replace("%3B", ":");
            let stack = Text::from_encoded(&stack).decode();
            tree.add(
                &stack,
                Weights { new: sides.new as i128, base: base as i128, hue: Hue::NONE },
            );
        })?;
        write(tree, ColourBy::Change, &runs.new.totals, title, out)
    }
}

fn write(
    tree: Visible,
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
