//! Replays allocations and frees, and keeps their sums for each trace.

use foldhash::HashMap;

use super::Fault;
use crate::read::heap::writer::Amount;
use crate::read::room::Room;
use crate::record::heap::Blocks;

pub struct Heap {
    /// What `+` and `-` refer to.
    pairs: Vec<Pair>,
    sites: Vec<Site>,
    /// The trace of each site, and the site of each trace that has one.
    traces: Vec<u32>,
    by_trace: HashMap<u32, u32>,
    allocated: i64,
    live: i64,
    /// The most bytes that have been live.
    peak: i64,
    /// The pair of the last allocation, unless a free has come since.
    last: Option<u64>,
    growth: Option<Growth>,
    room: Room,
}

/// There can be millions, and padding would make them a third larger.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Pair {
    size: i64,
    site: u32,
}

/// The sums of one trace.
#[derive(Default)]
struct Site {
    allocated: Amount,
    live: Amount,
    temporary: Amount,
    /// What was live here when the whole heap reached `peak`. If the heap has been larger since,
    /// this site has not changed since then, and `live` is its part of the new peak.
    at_peak: Amount,
    peak: i64,
}

/// The sites that have changed since the last tick, each with what was live in it before.
#[derive(Default)]
struct Growth {
    before: Vec<(u32, Amount)>,
    has_changed: Vec<bool>,
}

impl Site {
    fn at_peak(&self, peak: i64) -> Amount {
        if self.peak == peak { self.at_peak } else { self.live }
    }
}

impl Amount {
    #[inline]
    fn add(&mut self, size: i64, objects: i64) {
        self.bytes += size * objects;
        self.objects += objects;
    }
}

impl Heap {
    /// Those of [`Heap::rows`]. What is in use comes last, so that a cut file can leave it out.
    pub const COLUMNS: [Blocks; 4] =
        [Blocks::Allocated, Blocks::Peak, Blocks::Temporary, Blocks::InUse];
    pub const IN_USE: usize = 3;

    pub fn new(tracks_growth: bool, room: &Room) -> Heap {
        Heap {
            pairs: Vec::new(),
            sites: Vec::new(),
            traces: Vec::new(),
            by_trace: HashMap::default(),
            allocated: 0,
            live: 0,
            peak: 0,
            last: None,
            growth: tracks_growth.then(Growth::default),
            room: room.clone(),
        }
    }

    pub fn has_sites(&self) -> bool {
        !self.sites.is_empty()
    }

    pub fn define(&mut self, size: u64, trace: u32) -> Result<(), Fault> {
        let size = size.try_into().map_err(|_| "this size is over 2^63")?;
        let site = *self.by_trace.entry(trace).or_insert_with(|| {
            self.room.count(size_of::<Site>() + 24);
            self.sites.push(Site::default());
            self.traces.push(trace);
            self.growth.iter_mut().for_each(|growth| growth.has_changed.push(false));
            self.sites.len() as u32 - 1
        });
        self.room.count(size_of::<Pair>());
        self.pairs.push(Pair { size, site });
        Ok(())
    }

    /// Allocates or frees one block, as `sign` says. After a fault, nothing has changed.
    #[inline]
    pub fn apply(&mut self, sign: u8, index: u64) -> Result<(), Fault> {
        let pair = usize::try_from(index).ok().and_then(|index| self.pairs.get(index));
        let &Pair { size, site: id } = pair.ok_or("this allocation is not defined")?;
        let site = &mut self.sites[id as usize];
        if sign == b'+' {
            // No other sum can be larger than this one.
            self.allocated =
                self.allocated.checked_add(size).ok_or("the bytes add up to over 2^63")?;
        } else if site.live.objects == 0 || site.live.bytes < size {
            return Err("this frees a block that is not live");
        }
        (site.at_peak, site.peak) = (site.at_peak(self.peak), self.peak);
        if let Some(growth) = &mut self.growth
            && !std::mem::replace(&mut growth.has_changed[id as usize], true)
        {
            growth.before.push((id, site.live));
        }
        if sign == b'+' {
            site.allocated.add(size, 1);
            site.live.add(size, 1);
            self.live += size;
            self.peak = self.peak.max(self.live);
            self.last = Some(index);
        } else {
            site.live.add(size, -1);
            site.temporary.add(size, (self.last.take() == Some(index)).into());
            self.live -= size;
        }
        Ok(())
    }

    /// Each trace that has changed since the last call, and by how much.
    pub fn take_changes(&mut self) -> Vec<(u32, Amount)> {
        let Some(Growth { before, has_changed }) = &mut self.growth else { return Vec::new() };
        // Neighbours share most of their callers.
        before.sort_unstable_by_key(|&(site, _)| site);
        let change = |(site, before): (u32, Amount)| {
            has_changed[site as usize] = false;
            let Amount { bytes, objects } = self.sites[site as usize].live;
            let change = Amount { bytes: bytes - before.bytes, objects: objects - before.objects };
            (self.traces[site as usize], change)
        };
        before.drain(..).map(change).collect()
    }

    /// Each trace, with an amount for each of [`Heap::COLUMNS`].
    pub fn rows(&self) -> impl DoubleEndedIterator<Item = (u32, [Amount; 4])> {
        self.traces.iter().zip(&self.sites).map(|(&trace, site)| {
            (trace, [site.allocated, site.at_peak(self.peak), site.temporary, site.live])
        })
    }
}
