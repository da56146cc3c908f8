//! The places in one file that have been named.
//!
//! A recording returns to the same addresses again and again, so each is looked up once.

use std::collections::hash_map::Entry;
use std::rc::Rc;

use foldhash::HashMap;

use super::dso::AddressRole;
use super::place::{FrameNames, NamedPlace};
use crate::symbols::Link;

/// The most addresses remembered for one file. Past that it starts again.
const REMEMBERED: usize = 1 << 18;

/// One stretch is remembered for each so many bytes of code.
const BLOCK: u64 = 128;

#[derive(Default)]
pub struct KnownPlaces {
    /// By role, then by offset.
    places: [HashMap<u64, KnownPlace>; 3],
    /// By block. A running address may be anywhere in a function, so most come only once or twice.
    stretches: HashMap<u64, Stretch>,
}

/// All that a sample needs of an address, so that one search gives it.
pub struct KnownPlace {
    pub place: NamedPlace,
    /// Once it has been met in a chain of frame pointers.
    pub link: Option<Link>,
}

pub struct Found {
    pub place: NamedPlace,
    /// So many bytes from the start of its symbol on are sure to have the same names.
    pub unbroken: u64,
}

/// A stretch of code whose addresses differ in nothing but their offsets.
struct Stretch {
    names: Rc<FrameNames>,
    /// That of its symbol.
    start: u64,
    len: u32,
}

impl KnownPlaces {
    pub fn is_empty(&self) -> bool {
        self.places.iter().all(HashMap::is_empty)
    }

    /// The place at `offset`. `find` names it, unless it or a neighbour is known.
    #[inline]
    pub fn get(
        &mut self,
        offset: u64,
        role: AddressRole,
        find: impl FnOnce() -> Found,
    ) -> &mut KnownPlace {
        let KnownPlaces { places, stretches } = self;
        let places = &mut places[role as usize];
        if places.len() == REMEMBERED {
            places.clear();
            stretches.clear();
        }
        places.entry(offset).or_insert_with(|| {
            let place = match (role == AddressRole::Running)
                .then(|| stretches.entry(offset / BLOCK))
            {
                Some(Entry::Occupied(it)) => it.get().place(offset).unwrap_or_else(|| find().place),
                Some(Entry::Vacant(room)) => {
                    let found = find();
                    if let Some(stretch) = Stretch::around(offset, &found) {
                        room.insert(stretch);
                    }
                    found.place
                }
                None => find().place,
            };
            KnownPlace { place, link: None }
        })
    }
}

impl Stretch {
    fn around(offset: u64, Found { place, unbroken }: &Found) -> Option<Stretch> {
        let len = u32::try_from(*unbroken).ok().filter(|len| *len > 0)?;
        let start = offset.wrapping_sub(place.offset?.into());
        Some(Stretch { names: Rc::clone(&place.names), start, len })
    }

    fn place(&self, address: u64) -> Option<NamedPlace> {
        let offset = address.wrapping_sub(self.start);
        (offset < self.len.into())
            .then(|| NamedPlace { names: Rc::clone(&self.names), offset: Some(offset as u32) })
    }
}
