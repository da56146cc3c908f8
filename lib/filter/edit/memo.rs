//! Remembers what a regular expression made of a name. A profile has few names, many times over.

use crate::record::Text;
use crate::tally::KeyTable;

/// A cache that starts afresh when it outgrows its budget.
pub(super) struct Memo<V> {
    table: KeyTable<V>,
    /// The bytes that the values own.
    owned: usize,
    budget: usize,
}

impl<V> Memo<V> {
    pub fn new(budget: usize) -> Memo<V> {
        Memo { table: KeyTable::new(), owned: 0, budget }
    }

    /// The value for `name`. If there is none, `make` gives it and the bytes that it owns.
    #[inline]
    pub fn get(&mut self, name: Text<'_>, make: impl FnOnce() -> (V, usize)) -> &V {
        if self.table.size() + self.owned > self.budget {
            *self = Memo::new(self.budget);
        }
        let id = self.table.intern(name.as_encoded(), || {
            let (value, owned) = make();
            self.owned += owned;
            value
        });
        &self.table[id]
    }
}
