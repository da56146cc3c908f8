//! The rows that `--by` asks for.

use super::causes::own_frames;
use super::print::Rows;
use super::{Times, Verdict, View};
use crate::io::{Diagnostics, Result};
use crate::profile::Names;
use crate::profile::key::{Groups, Key, Keys};
use crate::record::{Record, Sample};
use crate::table::{Cell, Printer};
use crate::tally::Budget;

pub struct Keyed {
    groups: Groups<6>,
    has_frames: bool,
    sample: Sample,
    budget: Budget,
}

impl View for Keyed {
    /// The record, with just the frame that stands for it.
    fn pack(&mut self, record: &Record<'_>, out: &mut Vec<u8>) -> Result<()> {
        self.sample.load_without_frames(record);
        if self.has_frames {
            let mut innermost = None;
            own_frames(record, |frame| innermost = Some(frame))?;
            self.sample.stack.extend(innermost);
        }
        self.sample.write_to(out)
    }

    fn add(&mut self, line: &[u8], times: Times) -> Result<()> {
        self.groups.add(&Record::parse(line.trim_ascii_end())?, times, None)
    }
}

impl Keyed {
    pub fn new(keys: &Keys, budget: &Budget) -> Keyed {
        let (groups, has_frames) =
            (Groups::new(keys, Names::AS_RECORDED, budget), keys.is_per_frame());
        Keyed { groups, has_frames, sample: Sample::default(), budget: budget.clone() }
    }

    pub fn print(
        self,
        verdict: &Verdict,
        printer: &Printer<'_>,
        diagnostics: &Diagnostics,
    ) -> Result<()> {
        self.groups.warn(diagnostics);
        let (keys, mut rows) = (printer.keys, Rows::new(verdict, &self.budget));
        self.groups.finish(|name, times| rows.add(name, verdict.means(times)))?;
        let is_state = |key: &Key| *key == Key::Category || *key == Key::Tag(b"state".into());
        let state = keys.parts().position(is_state);
        let headings = keys.headings().collect();
        rows.print(
            printer,
            headings,
            state,
            |name| keys.cells(name).collect::<Vec<Cell<'_>>>(),
            |_| None,
        )
    }
}
