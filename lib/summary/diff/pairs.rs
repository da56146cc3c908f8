//! Folded stacks with two weights, the input of a differential flame graph.
//!
//! ```text
//! db;main;scan 350 410
//! ```

use bstr::ByteSlice;

use super::{Collector, Cost, Method, Runs};
use crate::filter::edit::{Edited, Editor, Step};
use crate::io::{Diagnostics, Result, quote};
use crate::record::Record;
use crate::summary::fold::{Folder, Style};
use crate::tally::Stacks;

/// The other runs are scaled to the first, so sums are kept in parts of a unit.
const PARTS: i128 = 1 << 20;

pub struct Pairs {
    folder: Folder,
    /// Names are normalized before they are tidied, as in `pscat-edit --normalize | pscat-fold`.
    normalizer: Option<Editor>,
    current: Stacks<1>,
    /// For each stack: the sums of the baselines and of the new runs, in `PARTS`.
    ended: Stacks<2>,
    budget: usize,
    /// Room for a record with normalized names.
    line: Vec<u8>,
}

impl Pairs {
    pub fn new(method: &Method, budget: usize) -> Pairs {
        Pairs {
            folder: Folder::new(Style::default()),
            normalizer: (!method.verbatim).then(|| Editor::new(vec![Step::Normalize])),
            current: Stacks::new(budget / 2),
            ended: Stacks::new(budget / 2),
            budget,
            line: Vec::new(),
        }
    }

    fn take_current(&mut self) -> Stacks<1> {
        std::mem::replace(&mut self.current, Stacks::new(self.budget / 2))
    }

    /// Calls `visit` for each stack, in byte order, with the means of the baselines and of the
    /// new runs. What rounding takes from one mean goes to the next, so the totals are right.
    pub fn finish(
        self,
        runs: &Runs,
        diagnostics: &Diagnostics,
        mut visit: impl FnMut(&[u8], [i128; 2]) -> Result<()>,
    ) -> Result<()> {
        let divisors = [runs.bases.len().max(1), runs.new_count()].map(|n| PARTS * n as i128);
        let mut carried = divisors.map(|divisor| divisor / 2);
        self.ended.finish(|stack, [base, new]| {
            if base < 0 || new < 0 {
                let message = format!("leaving out {}, whose sum is negative", quote(stack));
                diagnostics.warn("negative sums", message);
                return Ok(());
            }
            let sums = [base + carried[0], new + carried[1]];
            let weights = [0, 1].map(|side| sums[side] / divisors[side]);
            carried = [0, 1].map(|side| sums[side] % divisors[side]);
            if weights == [0; 2] { Ok(()) } else { visit(stack, weights) }
        })
    }
}

impl Collector for Pairs {
    fn add(&mut self, record: &Record<'_>, Cost { weight, .. }: Cost) -> Result<()> {
        let Pairs { folder, normalizer, current, line, .. } = self;
        match normalizer.as_mut().map(|editor| editor.edit(record)).transpose()? {
            Some(Edited::Changed(sample)) => {
                line.clear();
                sample.write_to(line)?;
                line.pop();
                folder.push(&Record::parse(line)?, current)?;
            }
            _ => folder.push(record, current)?,
        }
        current.add([weight])
    }

    fn end_run(&mut self, runs: &Runs) -> Result<()> {
        const MOST: f64 = 1e30;
        let factor = runs.new.divisor / runs.latest().divisor;
        self.take_current().finish(|stack, [sum]| {
            let scaled = match factor {
                1.0 => sum * PARTS,
                _ => ((sum * PARTS) as f64 * factor).clamp(-MOST, MOST) as i128,
            };
            let sums = if runs.bases.is_empty() { [0, scaled] } else { [scaled, 0] };
            for frame in stack.split_str(";") {
                self.ended.push(frame, |name| name.extend_from_slice(frame));
            }
            self.ended.add(sums)
        })
    }

    fn drop_run(&mut self) {
        self.take_current();
    }
}
