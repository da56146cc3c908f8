//! Small numbers for the names of categories and threads.

use crate::record::Text;
use crate::tally::KeyTable;

const LONGEST_NAME: usize = 1000;
/// The names go into the page, and cannot be pruned.
const MOST_BYTES: usize = 512 << 10;

/// Numbers names from 0 as they come. Those that are too many or too long share the number `most`.
pub struct Numbering {
    /// Encoded.
    names: KeyTable<()>,
    most: u16,
}

impl Numbering {
    pub fn new(most: u16) -> Numbering {
        Numbering { names: KeyTable::new(), most }
    }

    #[inline]
    pub fn number(&mut self, name: Text<'_>) -> u16 {
        let name = name.as_encoded();
        let has_room = self.names.len() < self.most.into() && self.names.size() < MOST_BYTES;
        let id = if has_room && name.len() <= LONGEST_NAME {
            Some(self.names.intern(name, || ()))
        } else {
            self.names.find(name)
        };
        id.map_or(self.most, |id| id as u16)
    }

    /// The decoded names that have a number of their own, in its order.
    pub fn names(&self) -> impl Iterator<Item = Vec<u8>> {
        self.names.ids().map(|id| Text::from_encoded(self.names.key(id)).decode().into_owned())
    }
}
