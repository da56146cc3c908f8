//! A hash table with byte keys that numbers its entries and knows its size.

use std::hash::{BuildHasher, Hasher};
use std::ops::{Index, IndexMut};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::prefix::is_same;

/// Gives each distinct key the next number, from 0, and keeps a `V` for it. All keys share one
/// allocation. It never spills, so on its own it suits only what is known to stay small, such as
/// the names of functions.
pub struct KeyTable<V> {
    keys: Vec<u8>,
    /// In order of arrival.
    entries: Vec<Entry<V>>,
    index: HashTable<Slot>,
    hasher: RandomState,
}

struct Entry<V> {
    start: usize,
    end: usize,
    value: V,
}

/// Keeping the hash here lets the index grow without touching the keys.
#[derive(Clone, Copy)]
struct Slot {
    id: u32,
    hash: u32,
}

impl<V> KeyTable<V> {
    pub fn new() -> KeyTable<V> {
        let (keys, entries, index, hasher) = Default::default();
        KeyTable { keys, entries, index, hasher }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The numbers of all entries.
    pub fn ids(&self) -> std::ops::Range<u32> {
        0..self.entries.len() as u32
    }

    #[inline]
    pub fn key(&self, id: u32) -> &[u8] {
        let entry = &self.entries[id as usize];
        &self.keys[entry.start..entry.end]
    }

    #[inline]
    pub fn find(&self, key: &[u8]) -> Option<u32> {
        self.find_hashed(key, self.hash(key))
    }

    /// The number of `key`, which is added with the value from `first` if it is new.
    #[inline(always)]
    pub fn intern(&mut self, key: &[u8], first: impl FnOnce() -> V) -> u32 {
        let hash = self.hash(key);
        self.find_hashed(key, hash).unwrap_or_else(|| self.insert(key, hash, first()))
    }

    /// The bytes in use, counting what it takes for the index to double and the entries to be
    /// sorted.
    #[inline]
    pub fn size(&self) -> usize {
        self.keys.len() + self.entries.len() * (size_of::<Entry<V>>() + 4 * size_of::<Slot>())
    }

    /// Forgets everything and gives the memory back, since the next keys may need it in other
    /// proportions.
    pub fn clear(&mut self) {
        *self = KeyTable::new();
    }

    /// Forgets everything, but keeps the room for the keys.
    pub(super) fn reuse(&mut self) {
        self.keys.clear();
        self.entries.clear();
        self.index = HashTable::new();
    }

    #[inline]
    pub(super) fn hash(&self, key: &[u8]) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(key);
        hasher.finish() as u32
    }

    #[inline(always)]
    pub(super) fn find_hashed(&self, key: &[u8], hash: u32) -> Option<u32> {
        let is_it = |slot: &Slot| slot.hash == hash && is_same(self.key(slot.id), key);
        self.index.find(spread(hash), is_it).map(|slot| slot.id)
    }

    #[inline(never)]
    fn insert(&mut self, key: &[u8], hash: u32, value: V) -> u32 {
        let (id, start) = (self.entries.len() as u32, self.keys.len());
        self.keys.extend_from_slice(key);
        self.entries.push(Entry { start, end: self.keys.len(), value });
        self.index.insert_unique(spread(hash), Slot { id, hash }, |slot| spread(slot.hash));
        id
    }
}

/// hashbrown takes the bucket from the low bits and its tag from the high ones.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl<V> Default for KeyTable<V> {
    fn default() -> KeyTable<V> {
        KeyTable::new()
    }
}

impl<V> Index<u32> for KeyTable<V> {
    type Output = V;

    #[inline]
    fn index(&self, id: u32) -> &V {
        &self.entries[id as usize].value
    }
}

impl<V> IndexMut<u32> for KeyTable<V> {
    #[inline]
    fn index_mut(&mut self, id: u32) -> &mut V {
        &mut self.entries[id as usize].value
    }
}
