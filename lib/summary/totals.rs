//! The sum of all samples of an event, its unit, and how far their stacks can be trusted.

use super::Weighing;
use super::table::{Cell, percent};
use crate::io::{plural, printable};
use crate::record::{Column, Record, UNKNOWN, Unit, event};

/// All records that are added must be of one event in one unit, as [`Events`](super::Events)
/// ensures.
#[derive(Clone, Default)]
pub struct Totals {
    /// Decoded. Unless it was named beforehand, the event of the first record.
    pub event: Vec<u8>,
    pub weight: i128,
    /// A record that does not say how many samples it stands for counts as one, here and below.
    pub samples: i128,
    pub without_stack: i128,
    pub with_unknown_leaf: i128,
    /// How many such records there were.
    pub uncounted: i128,
    unit: Unit,
    basis: Basis,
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
        let samples = i128::from(record.count().unwrap_or(1));
        self.weight += weight;
        self.samples += samples;
        self.uncounted += i128::from(record.count().is_none());
        // The last byte spares most stacks the search for their leaf.
        match record.text(Column::Stack).as_encoded().last() {
            None => self.without_stack += samples,
            Some(b']' | b';' | b'-') if record.leaf_symbol() == UNKNOWN => {
                self.with_unknown_leaf += samples
            }
            _ => {}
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

    /// A part of the weight, for a table.
    pub fn amount(&self, amount: i128) -> Cell<'_> {
        Cell::Amount(amount, self.unit())
    }

    /// [`Totals::amount`], and its share of the whole.
    pub fn with_share(&self, amount: i128) -> [Cell<'_>; 2] {
        [self.amount(amount), Cell::share(amount, self.weight)]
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

    /// The total, the share of samples that name no function, and any caveat.
    pub fn footer(&self) -> Vec<String> {
        let share = |part: i128| percent(part as f64 / self.samples.max(1) as f64);
        let samples = plural(self.samples, if self.uncounted > 0 { "record" } else { "sample" });
        let mut lines = vec![
            format!("{} in {samples}", self.headline()),
            format!(
                "{} of samples have no stack and {} an unknown leaf",
                share(self.without_stack),
                share(self.with_unknown_leaf)
            ),
        ];
        lines.extend(self.caveat());
        lines
    }
}
