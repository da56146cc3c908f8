//! The sum of all samples of an event, its unit, and how far their stacks can be trusted.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::Weighing;
use crate::io::{percent, plural, printable};
use crate::record::marker::{self, Limit};
use crate::record::{Column, Record, UNKNOWN, Unit, event, heap};

/// pprof's label for the samples that `-diff_base` subtracted.
const BASE_TAG: &str = "pprof::base";

/// All records that are added must be of one event in one unit, as [`Events`](super::Events)
/// ensures.
#[derive(Clone, Default)]
pub struct Totals {
    /// Decoded. Unless it was named beforehand, the event of the first record.
    pub event: Vec<u8>,
    pub weight: i128,
    /// The sum of the weights without their signs.
    pub magnitude: i128,
    /// The same for the records of a subtracted profile.
    base_magnitude: i128,
    /// A record that does not say how many samples it stands for counts as one, here and below.
    pub samples: i128,
    /// How many such records there were.
    pub uncounted: i128,
    pub has_frames: bool,
    /// Empty unless [`Totals::examine`] is called.
    pub faults: StackFaults,
    unit: Unit,
    basis: Basis,
}

/// How many samples have each fault.
#[derive(Clone, Default)]
pub struct StackFaults {
    pub without_stack: i128,
    pub with_unknown_leaf: i128,
    pub with_skipped_callers: i128,
    pub truncated: i128,
    /// The limits that the truncated stacks outgrew, as far as their records say.
    limits: Vec<Limit>,
}

impl StackFaults {
    pub const SKIPPED_REMEDY: &str = "record with --call-graph dwarf, since -fno-omit-frame-pointer \
        spares leaf functions and does not reach libraries";

    pub fn truncated_remedy(&self) -> String {
        let limits = Limit::ALL.into_iter().filter(|limit| self.limits.contains(limit));
        match limits.map(Limit::remedy).collect::<Vec<_>>().join(", and ") {
            none if none.is_empty() => "let the recorder keep deeper stacks".into(),
            remedies => remedies,
        }
    }
}

/// What the unit is known from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Basis {
    /// The first record will tell.
    #[default]
    Pending,
    /// The weights are numbers of samples.
    Samples,
    Tag,
    Name,
}

impl Totals {
    pub fn new(weighing: &Weighing) -> Totals {
        let basis = if weighing.samples { Basis::Samples } else { Basis::Pending };
        Totals { basis, ..Totals::default() }
    }

    /// Gives the event a name other than that of its first record.
    pub fn named(self, event: &[u8]) -> Totals {
        let unit = if self.basis == Basis::Pending { Unit::of_event(event) } else { self.unit };
        Totals { event: event.to_vec(), unit, ..self }
    }

    #[inline]
    pub fn add(&mut self, record: &Record<'_>, weight: i128) {
        if self.basis == Basis::Pending || self.event.is_empty() {
            self.meet(record);
        }
        self.weight += weight;
        self.magnitude += weight.abs();
        if weight < 0 && record.tag(BASE_TAG).is_some() {
            self.base_magnitude -= weight;
        }
        self.samples += i128::from(record.count().unwrap_or(1));
        self.uncounted += i128::from(record.count().is_none());
        self.has_frames |= !record.text(Column::Stack).is_empty();
    }

    /// Counts the faults of the stack of a record that was added.
    #[inline]
    pub fn examine(&mut self, record: &Record<'_>) {
        static SKIPPED: LazyLock<Finder<'static>> =
            LazyLock::new(|| Finder::new(marker::SKIPPED.as_encoded()));
        let (faults, samples) = (&mut self.faults, i128::from(record.count().unwrap_or(1)));
        let stack = record.text(Column::Stack).as_encoded();
        // The last byte spares most stacks the search for their leaf.
        match stack.last() {
            None => faults.without_stack += samples,
            Some(b']' | b';' | b'-') if record.leaf_symbol() == UNKNOWN => {
                faults.with_unknown_leaf += samples
            }
            _ => {}
        }
        if SKIPPED.find(stack).is_some() {
            faults.with_skipped_callers += samples;
        }
        // In the text of `perf script`, a stack that perf could not unwind ends at this address.
        let is_unfinished = record.column(Column::Addrs).starts_with(b"ffffffffffffffff;");
        if is_unfinished || stack.starts_with(marker::TRUNCATED.as_encoded()) {
            faults.truncated += samples;
            let limit = record.tag(Limit::TAG).and_then(Limit::named);
            faults.limits.extend(limit.filter(|limit| !faults.limits.contains(limit)));
        }
    }

    fn meet(&mut self, record: &Record<'_>) {
        if self.event.is_empty() {
            record.event().decode_into(&mut self.event);
        }
        if self.basis == Basis::Pending {
            self.unit = Unit::of_record(record);
            self.basis = if Unit::tag_of(record).is_empty() { Basis::Name } else { Basis::Tag };
        }
    }

    /// The samples of the records that say how many they stand for. Costs that were measured
    /// rather than sampled have none.
    pub fn counted(&self) -> i128 {
        self.samples - self.uncounted
    }

    /// The unit of the weights. A sample that was printed without its period has the value 1, so
    /// a sum of those is a count whatever the event's name.
    pub fn unit(&self) -> &Unit {
        let lacks_periods = self.uncounted == 0 && self.weight == self.samples;
        if self.basis == Basis::Name && lacks_periods { &Unit::Count } else { &self.unit }
    }

    /// The unit of the weights, if it took a tag to tell it.
    pub fn tagged_unit(&self) -> Option<&Unit> {
        (self.basis == Basis::Tag).then_some(&self.unit)
    }

    /// What shares are of. As in pprof, that is the subtracted profile if there is one, and
    /// otherwise all weights without their signs, which cannot cancel.
    pub fn whole(&self) -> i128 {
        match self.base_magnitude {
            // What came and went again is no part of what a heap grew by.
            0 if self.weight > 0 && heap::is_growth(&self.event) => self.weight,
            // A snapshot has a total but no records.
            0 => self.magnitude.max(self.weight),
            base => base,
        }
    }

    /// The event's name for a sentence.
    pub fn event_name(&self) -> String {
        if self.event.is_empty() { "[no event]".into() } else { printable(&self.event) }
    }

    /// The event's name, with the unit if neither the name nor an amount shows it: `work (cycles)`.
    pub fn measure(&self) -> String {
        match self.unit() {
            Unit::Other(word) if *word.as_text().decode() != *self.event => {
                format!("{} ({})", self.event_name(), printable(&word.as_text().decode()))
            }
            _ => self.event_name(),
        }
    }

    /// `total: 34.8s of wall_ns`
    pub fn headline(&self) -> String {
        format!("total: {} of {}", self.unit().show(self.weight), self.measure())
    }

    /// What the shares are of, unless that is the total.
    pub fn basis_of_shares(&self) -> Option<String> {
        let what = match self.base_magnitude {
            0 => "the sum of the weights without their signs",
            _ => "the total of the base profile",
        };
        let whole = self.unit().show(self.whole());
        (self.whole() != self.weight).then(|| format!("shares are of {whole}, {what}"))
    }

    /// What to say beside figures that are easily taken for something else. A thread that naps
    /// often has many more switches than one that waits long.
    pub fn caveat(&self) -> Option<String> {
        const SWITCHES: [&[u8]; 5] =
            [b"sched:sched_switch", b"context-switches", b"cs", b"switch-out", b"switch-in"];
        let is_count = self.basis == Basis::Samples || self.unit.is_count();
        (is_count && SWITCHES.contains(&&*event::base_name(&self.event))).then(|| {
            "these are counts of context switches, not times; pscat-wait gives the times".into()
        })
    }

    /// The total, and what a reader should know before trusting the figures above it.
    pub fn footer(&self) -> Vec<String> {
        let samples = plural(self.samples, if self.uncounted > 0 { "record" } else { "sample" });
        let nameless = format!(
            "{} of samples have no stack and {} an unknown leaf",
            self.share_of_samples(self.faults.without_stack),
            self.share_of_samples(self.faults.with_unknown_leaf)
        );
        [vec![format!("{} in {samples}", self.headline()), nameless], self.notes()].concat()
    }

    /// The part of the footer that most profiles have no need of.
    pub fn notes(&self) -> Vec<String> {
        let faults = &self.faults;
        let mut lines = Vec::new();
        if faults.with_skipped_callers > 0 {
            let share = self.share_of_samples(faults.with_skipped_callers);
            let remedy = StackFaults::SKIPPED_REMEDY;
            lines.push(format!("{share} of samples have [skipped] callers; {remedy}"));
        }
        if faults.truncated > 0 {
            let (share, remedy) =
                (self.share_of_samples(faults.truncated), faults.truncated_remedy());
            lines.push(format!("{share} of samples have a [truncated] stack; {remedy}"));
        }
        lines.extend(self.basis_of_shares());
        lines.extend(self.caveat());
        lines
    }

    fn share_of_samples(&self, samples: i128) -> String {
        percent(samples as f64 / self.samples.max(1) as f64)
    }
}
