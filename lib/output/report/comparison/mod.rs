//! What changed since the baseline runs, in each event: the tables of changes and of trends, and
//! the data of a differential flame graph.

pub(super) mod changes;
mod sheet;
mod trends;

use serde::Serialize;

use self::sheet::Sheet;
use self::trends::Trends;
use super::DATA_BYTES;
use super::data::ComparedStacks;
use crate::compare::{Collector, Costs, EventReaders, Method, RecordCost, Runs};
use crate::io::{Diagnostics, Result};
use crate::record::Record;
use crate::tally::Budget;

/// All that is added up for the comparison of one event.
pub struct Compared((Costs, (Trends, ComparedStacks)));

impl Compared {
    /// For this many baselines and new runs.
    pub fn readers(
        method: &Method,
        [bases, news]: [usize; 2],
        budget: &Budget,
        diagnostics: &Diagnostics,
    ) -> EventReaders<Compared> {
        let (own_method, budget) = (method.clone(), budget.clone());
        let start = move || {
            let trends = Trends::new(&own_method, bases, news, &budget);
            Compared((Costs::new(&own_method, &budget), (trends, ComparedStacks::new(&budget))))
        };
        EventReaders::new(method, start, diagnostics)
    }
}

impl Collector for Compared {
    #[inline]
    fn add(&mut self, record: &Record<'_>, cost: RecordCost) -> Result<()> {
        self.0.add(record, cost)
    }

    fn warn(&self, diagnostics: &Diagnostics) {
        self.0.warn(diagnostics);
    }

    fn end_run(&mut self, runs: &Runs) -> Result<()> {
        self.0.end_run(runs)
    }

    fn drop_run(&mut self) {
        self.0.drop_run();
    }
}

pub struct Comparisons {
    /// The sections of the main event, for readers without scripts.
    pub(super) changes: String,
    /// Empty unless the baselines are a history.
    pub(super) trend: String,
    /// The packed comparison of each event that has one, the main one first.
    pub(super) data: Vec<String>,
    /// The other events, each with the reason.
    pub(super) set_aside: Vec<(String, String)>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Tables {
    event: String,
    /// Whether there are enough runs to tell a change from noise.
    knows_noise: bool,
    changes: Sheet,
    trend: Option<Sheet>,
}

impl Comparisons {
    /// `rows` is the length of each table at first; 0 for no limit.
    pub fn new(readers: EventReaders<Compared>, rows: usize) -> Result<Comparisons> {
        let (changes, trend) = Default::default();
        let mut all = Comparisons { changes, trend, data: Vec::new(), set_aside: Vec::new() };
        let events = readers.finish()?;
        let (mut room, mut left) =
            (DATA_BYTES / 2, events.iter().filter(|it| it.runs.is_ok()).count());
        for of_event in events {
            let (mut runs, Compared((costs, (trends, stacks)))) = match of_event.runs {
                Ok(compared) => compared,
                Err(reason) => {
                    all.set_aside.push((of_event.event, without_directories(&reason)));
                    continue;
                }
            };
            // The page is for mailing.
            runs.drop_directories();
            // The earlier events get more, and what they do not need goes to the later ones.
            let allowance = 2 * room / (left + 1);
            // A baseline that is an outlier is still part of the history.
            let mut trend = trends.sheet(&runs, rows)?;
            let mut changes = changes::sheet(&mut runs, costs, rows)?;
            trend.iter_mut().for_each(|trend| trends::note_changes(trend, &changes));
            if all.data.is_empty() {
                all.changes = changes.html("changes", "Changes");
                all.trend = trend.iter().map(|trend| trend.html("trend", "Trend")).collect();
            }
            for sheet in trend.iter_mut().chain([&mut changes]) {
                sheet.fit(allowance / 4)?;
            }
            let tables =
                Tables { event: of_event.event, knows_noise: runs.show_noise(), changes, trend };
            let data = stacks.pack(&runs, &tables, allowance)?;
            (room, left) = (room.saturating_sub(data.len()), left - 1);
            all.data.push(data);
        }
        Ok(all)
    }

    pub(super) fn data_len(&self) -> usize {
        self.data.iter().map(String::len).sum()
    }
}

/// A message that starts with a file's path, with only the base name of that.
fn without_directories(message: &str) -> String {
    let path_len = message.find(": ").unwrap_or(0);
    message[message[..path_len].rfind('/').map_or(0, |slash| slash + 1)..].into()
}
