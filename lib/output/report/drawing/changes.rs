//! The differential flame graph, which has the shape of the new run.
//!
//! Its colours follow the same rules as those of `script/changes.js`.

use foldhash::HashMap;

use super::visible::{Placed, Visible, Weights};
use crate::compare::{Collector, Costs, Method, RecordCost, Runs};
use crate::io::{Diagnostics, Output, Result};
use crate::output::diff;
use crate::output::report::comparison::changes;
use crate::output::report::data::ComparedStacks;
use crate::output::report::palette::{Colour, Hue};
use crate::output::report::warn_of_negative;
use crate::record::Record;
use crate::tally::Budget;

/// A frame shares in its function's change if it moved the same way, by this part as much.
const LEAST_PART: f64 = 0.2;
/// While the noise is not known, a change of this share of the total gets a pale colour.
const LEAST_DOUBTFUL: f64 = 0.005;

pub struct ChangeDrawing((Costs, ComparedStacks));

impl ChangeDrawing {
    pub fn new(method: &Method, budget: &Budget) -> ChangeDrawing {
        ChangeDrawing((Costs::new(method, budget), ComparedStacks::new(budget)))
    }

    pub fn write(
        self,
        mut runs: Runs,
        title: Option<&str>,
        out: &Output,
        diagnostics: &Diagnostics,
    ) -> Result<()> {
        let ChangeDrawing((costs, stacks)) = self;
        runs.drop_directories();
        let table = changes::sheet(&mut runs, costs, 1)?;
        // A row may name the function's file too, which the frames do not.
        let mut shifts = HashMap::<&str, Vec<f64>>::default();
        for (row, shift) in table.rows.iter().filter_map(|row| Some((row, row.shift?))) {
            let without_file = row.name.strip_suffix(')').and_then(|it| it.rsplit_once(" ("));
            for name in without_file.map(|(name, _)| name).into_iter().chain([&row.name[..]]) {
                shifts.entry(name).or_default().push(shift.into());
            }
        }
        let (tree, gone) = grow(stacks, &runs, diagnostics)?;
        let whole = runs.new.totals.weight as f64;
        let colour = |name: &str, &Placed { own: (new, base), weight, .. }: &Placed| {
            let change = new as f64 - base;
            let shift = change / base.max(new as f64);
            let strength = match shifts.get(name) {
                Some(all) if all.iter().any(|whole| shift / whole >= LEAST_PART) => {
                    0.5 + 0.5 * (change.abs() / weight as f64).min(1.0)
                }
                _ if !runs.show_noise() && change.abs() >= LEAST_DOUBTFUL * whole => 0.18,
                _ => 0.0,
            };
            Colour::PLAIN.blend(if change > 0.0 { Colour::GREW } else { Colour::SHRANK }, strength)
        };
        let mut notes = diff::footer(&runs);
        notes.push(format!(
            "Red: its own cost grew. Blue: it shrank. In {}colour: {}.",
            if runs.show_noise() { "" } else { "strong " },
            diff::meaning_of_mark(&runs)
        ));
        if gone > 0 {
            notes.push(format!(
                "{} of the base is in stacks that have gone.",
                runs.unit().show(gone)
            ));
        }
        super::write(tree, colour, notes, &runs.new.totals, title, out)
    }
}

/// The tree, and the baseline's weight in the stacks that have none now.
fn grow(stacks: ComparedStacks, runs: &Runs, diagnostics: &Diagnostics) -> Result<(Visible, i128)> {
    let (mut tree, mut gone) = (Visible::new(runs.new.totals.weight), 0.0);
    let mut end_stack = |stack: &[u8], (new, base): (f64, f64)| {
        if base < 0.0 || new < 0.0 {
            warn_of_negative(stack.strip_suffix(b";").unwrap_or_default(), diagnostics);
        } else if !stack.is_empty() {
            gone += if new == 0.0 { base } else { 0.0 };
            tree.add(stack, Weights { new: new as i128, base, hue: Hue::NONE });
        }
    };
    let (mut current, mut sums) = (Vec::new(), (0.0, 0.0));
    stacks.finish(runs, |stack, _, sides| {
        if stack != current {
            end_stack(&current, std::mem::take(&mut sums));
            stack.clone_into(&mut current);
        }
        sums = (sums.0 + sides.new, sums.1 + sides.base);
    })?;
    end_stack(&current, sums);
    Ok((tree, gone.round() as i128))
}

impl Collector for ChangeDrawing {
    #[inline]
    fn add(&mut self, record: &Record<'_>, cost: RecordCost) -> Result<()> {
        self.0.add(record, cost)
    }

    fn end_run(&mut self, runs: &Runs) -> Result<()> {
        self.0.end_run(runs)
    }

    fn drop_run(&mut self) {
        self.0.drop_run();
    }
}
