//! The flame graph as an SVG file. It has the same frames as that of the page.

mod changes;
mod svg;
mod visible;

pub use self::changes::ChangeDrawing;
use self::svg::Svg;
use self::visible::{Placed, Visible, Weights};
use super::data::{Numbering, frames};
use super::origin::Origin;
use super::palette::{Colour, Hue, Palette};
use super::ranked::{self, Ranked};
use super::warn_of_negative;
use crate::io::{Diagnostics, Error, Output, Result, percent};
use crate::output::top::Top;
use crate::profile::key::Key;
use crate::profile::{Events, Function, Names, Stacks, Totals, Weighed};
use crate::record::Record;
use crate::tally::Budget;

const MOST_CATEGORIES: u16 = 4096;

pub struct Drawing {
    /// Each stack ends with the number of its category.
    stacks: Stacks<1>,
    categories: Numbering,
    heaviest: Top,
}

impl Drawing {
    pub fn new(budget: &Budget) -> Drawing {
        Drawing {
            stacks: Stacks::new(Names::AS_RECORDED, budget),
            categories: Numbering::new(MOST_CATEGORIES),
            heaviest: ranked::top(Key::Category, budget),
        }
    }

    #[inline]
    pub fn add(&mut self, record: &Record<'_>, weighed: Weighed) -> Result<()> {
        self.heaviest.add(record, weighed)?;
        let category = self.categories.number(record.category());
        frames::push_thread(record, &mut self.stacks);
        frames::push_functions(record, true, &mut self.stacks)?;
        frames::push_suffix(&category.to_be_bytes(), &mut self.stacks);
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
        let heaviest = Ranked::new(self.heaviest, events, Hue::COUNT)?;
        let palette = Palette::new(heaviest.rows.into_iter().map(|row| row.name).collect());
        let hues: Vec<Hue> = self.categories.names().map(|name| palette.hue(&name)).collect();
        let mut tree = Visible::new(totals.weight);
        self.stacks.finish(|key, [weight]| {
            let (stack, category) = frames::split_suffix(key);
            let hue = hues.get(usize::from(u16::from_be_bytes(category))).unwrap_or(&Hue::OTHER);
            match weight {
                1.. => tree.add(stack, Weights { new: weight, base: 0.0, hue: *hue }),
                0 => {}
                _ => warn_of_negative(
                    &Function::without_files(&stack[..stack.len() - 1]),
                    diagnostics,
                ),
            }
            Ok(())
        })?;
        let colour = |name: &str, placed: &Placed| match palette.is_empty() {
            true => Colour::warm(name),
            false => placed.mix.majority().unwrap_or(Hue::NONE).shade(name),
        };
        write(tree, colour, Vec::new(), &totals, title, out)
    }
}

/// `colour` is asked about the frames that have a name.
fn write(
    mut tree: Visible,
    colour: impl Fn(&str, &Placed) -> Colour,
    mut notes: Vec<String>,
    totals: &Totals,
    title: Option<&str>,
    out: &Output,
) -> Result<()> {
    tree.close();
    let (names, boxes) = (tree.names(), tree.boxes());
    if boxes[0].weight == 0 {
        return Err(Error::invalid("no stack has a positive weight to draw"));
    }
    let cut = boxes.iter().map(|it| it.cut).sum::<i128>() as f64 / boxes[0].weight as f64;
    if cut > 0.0 {
        let share = percent((cut * 1000.0).ceil() / 1000.0);
        notes.push(format!(
            "Search misses frames too narrow or deep to draw in up to {share}. The HTML page shows more."
        ));
    }
    let title = title.map_or_else(|| Origin::default().title(totals), str::to_string);
    let svg = Svg { title: &title, notes, unit: totals.unit(), names: &names, boxes: &boxes };
    svg.write(|it| it.name.map_or(Colour::PLAIN, |id| colour(&names[id], it)), out)
}
