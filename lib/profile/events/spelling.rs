//! One way that an event is written in the records, such as `cycles:ppp`.

use std::ops::RangeInclusive;

use crate::record::event::{self, Scope};
use crate::record::{Record, TextBuf};
use crate::tally::{KeyTable, is_same};

/// Further hosts are not remembered.
const MOST_HOSTS: usize = 50_000;

pub(super) struct Spelling {
    /// Decoded.
    pub name: Vec<u8>,
    pub scope: Scope,
    /// The number of its event, unless `--event` leaves it out.
    pub event: Option<u32>,
    /// A record that does not say how many samples it stands for counts as one.
    pub samples: u64,
    /// The unit tag of the last record whose unit was checked.
    pub checked_unit_tag: Option<TextBuf>,
    /// Whether its event has another spelling that could count the same work.
    pub has_rival: bool,
    /// The tags `host` of its records. No tag is a host too.
    hosts: KeyTable<()>,
    /// From its earliest time to its latest, in nanoseconds.
    times: Option<RangeInclusive<u64>>,
}

impl Spelling {
    pub fn new(record: &Record<'_>) -> Spelling {
        let name = record.event().decode().into_owned();
        let mut hosts = KeyTable::new();
        hosts.intern(host(record), || ());
        Spelling {
            scope: Scope::of(&name),
            name,
            event: None,
            samples: 0,
            checked_unit_tag: None,
            has_rival: false,
            hosts,
            times: None,
        }
    }

    #[inline]
    pub fn count(&mut self, record: &Record<'_>) {
        self.samples = self.samples.saturating_add(record.count().unwrap_or(1));
        if let Some(time) = record.time().map(|time| time.nanos()) {
            let times = self.times.take().unwrap_or(time..=time);
            self.times = Some(time.min(*times.start())..=time.max(*times.end()));
        }
        let host = host(record);
        if !is_same(host, self.hosts.key(0)) && self.hosts.len() < MOST_HOSTS {
            self.hosts.intern(host, || ());
        }
    }

    /// Whether one recording could have both, and both would then count the same work. perf names
    /// the PMU of every event of a hybrid processor, and each of those counts other cores.
    pub fn is_rival_of(&self, other: &Spelling) -> bool {
        let (own_pmu, other_pmu) = (event::pmu(&self.name), event::pmu(&other.name));
        let is_part = (self.scope == Scope::WHOLE) != (other.scope == Scope::WHOLE);
        let is_same_pmu = own_pmu == other_pmu;
        let may_share_cores =
            is_same_pmu || is_part && !own_pmu.is_empty() && !other_pmu.is_empty();
        may_share_cores && self.scope.overlaps(other.scope)
    }

    /// Whether this has counted the same work as `other`, on the host of `record`. That is always
    /// so if one is a part of the other, as `cycles:u` is of `cycles`. Two spellings for the same
    /// part, such as `cycles` and `cycles:pp`, are mostly from two recordings, so it takes their
    /// times to show it.
    pub fn doubles(&self, other: &Spelling, record: &Record<'_>) -> bool {
        let times = self.times.as_ref().zip(other.times.as_ref());
        let overlap = times.is_some_and(|(a, b)| a.start().max(b.start()) < a.end().min(b.end()));
        (overlap || self.scope != other.scope)
            && other.hosts.find(host(record)).is_some()
            && self.is_rival_of(other)
    }
}

#[inline]
fn host<'a>(record: &Record<'a>) -> &'a [u8] {
    record.tag("host").unwrap_or_default().as_encoded()
}
