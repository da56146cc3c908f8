//! What the slowest spans did that typical ones did not.
//!
//! Spans are ranked by length, and two groups of them chosen. Their starts and ends are then sorted
//! in among the records of wall time, by thread and time. One pass over that clips the records, and
//! holds just one of them, however the spans nest.

mod causes;
mod clipped;
mod join;
mod keyed;
mod print;
mod spans;
mod verdict;

use std::ops::Range;

pub use self::causes::Causes;
pub use self::clipped::Clipped;
use self::join::Timeline;
pub use self::keyed::Keyed;
pub use self::spans::Slowest;
use self::spans::Spans;
use self::verdict::Coverage;
pub use self::verdict::Verdict;
use crate::filter::wait::stretch::Stretch;
use crate::io::{Diagnostics, Result};
use crate::record::{Loss, Record};
use crate::tally::{Budget, Sums};

/// One for the slow spans, and one for the typical ones.
type Pair<T> = [T; 2];
const SLOW: usize = 0;
const TYPICAL: usize = 1;

/// Nanoseconds in spans, as a [`Pair`] each: those that were measured, those that samples claim,
/// and the whole weight of the samples that were taken there. [`Verdict::means`] makes times of them.
type Times = Sums<6>;
const MEASURED: usize = 0;
const CLAIMED: usize = 2;
const SAMPLED: usize = 4;

/// What becomes of the records in the spans.
pub trait View {
    /// Appends all that is needed of a record of wall time. The other methods get that back.
    fn pack(&mut self, record: &Record<'_>, out: &mut Vec<u8>) -> Result<()>;

    /// Takes a record that has some time in the spans.
    fn add(&mut self, _packed: &[u8], _times: Times) -> Result<()> {
        Ok(())
    }

    /// Takes a part of a record that is in slow spans.
    fn add_part(&mut self, _packed: &[u8], _part: Part) -> Result<()> {
        Ok(())
    }
}

pub enum Part {
    Measured(Range<u64>),
    /// What a sample claims.
    Claimed(Range<u64>),
    /// The whole of a sample that was taken `within` slow spans.
    Sampled {
        times: Range<u64>,
        within: Range<u64>,
    },
}

pub struct Slow<V> {
    view: V,
    spans: Spans,
    /// Whether the spans come from files of their own.
    has_span_files: bool,
    timeline: Timeline,
    coverage: Coverage,
    packed: Vec<u8>,
}

impl<V: View> Slow<V> {
    /// `event` is that of the spans, if the user has chosen one.
    pub fn new(view: V, event: Option<Vec<u8>>, budget: &Budget) -> Slow<V> {
        let (spans, timeline) = (Spans::new(event, budget), Timeline::new(budget));
        let (coverage, packed) = Default::default();
        Slow { view, spans, has_span_files: false, timeline, coverage, packed }
    }

    /// Takes no spans from the other inputs. Call this before [`Slow::add`].
    pub fn expect_span_files(&mut self) {
        self.has_span_files = true;
    }

    /// Takes a record from a file of spans.
    pub fn add_span(&mut self, record: &Record<'_>) -> Result<()> {
        if Stretch::is_one(record) || Loss::is_one(record) {
            return Ok(());
        }
        self.spans.add(record)
    }

    #[inline]
    pub fn add(&mut self, record: &Record<'_>) -> Result<()> {
        if Stretch::is_one(record) {
            let Some(stretch) = self.coverage.place(Stretch::of(record)?) else { return Ok(()) };
            self.packed.clear();
            self.view.pack(record, &mut self.packed)?;
            self.timeline.add_record(stretch, &self.packed)
        } else if let Some(loss) = Loss::of(record) {
            self.coverage.losses.add(loss);
            Ok(())
        } else if !self.has_span_files && self.spans.could_be_one(record) {
            self.spans.add(record)
        } else {
            self.coverage.other_events.add(record.event().or_dash());
            Ok(())
        }
    }

    pub fn has_spans_and_wall_time(&self) -> bool {
        !self.spans.is_empty() && !self.coverage.is_empty()
    }

    /// Fills the view, and warns of whatever makes the result doubtful.
    pub fn finish(self, slowest: Slowest, diagnostics: &Diagnostics) -> Result<(V, Verdict)> {
        let Slow { mut view, spans, mut timeline, coverage, .. } = self;
        let recorded = coverage.check(&spans, diagnostics)?;
        let groups =
            spans.choose(slowest, recorded, diagnostics, |group, tid, times, copies| {
                timeline.add_span(group, tid, times, copies)
            })?;
        let totals = timeline.join(coverage.period(), &mut view)?;
        let verdict = Verdict::new(groups, totals, &coverage);
        verdict.check(diagnostics)?;
        Ok((view, verdict))
    }
}
