//! The per-frame columns of a record, built frame by frame.

use std::ops::Range;

use super::{Frame, Frames, List, Text, UNKNOWN};

/// A stack under construction. Push its frames root first.
#[derive(Clone, Debug, Default)]
pub struct Stack {
    symbols: Entries,
    dsos: Entries,
    addrs: Entries,
    sources: Entries,
    depth: usize,
    /// Where the leaf's symbol starts in `symbols`.
    leaf_symbol: usize,
    /// The last entry of `dsos` that was written out; those after it repeat it.
    leaf_dso: Range<usize>,
}

/// An earlier state of a [`Stack`].
#[derive(Default)]
pub struct Mark {
    lens: [usize; 4],
    depth: usize,
    leaf_symbol: usize,
    leaf_dso: Range<usize>,
}

impl Mark {
    /// The number of frames that the stack had.
    pub fn depth(&self) -> usize {
        self.depth
    }
}

/// One column. It stays empty for as long as every entry is absent; after that each entry is
/// followed by a `;`.
#[derive(Clone, Debug, Default)]
struct Entries(Vec<u8>);

impl Stack {
    /// Removes all frames, keeping the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.rewind(&Mark::default());
    }

    /// The present state, to go back to.
    #[inline]
    pub(super) fn mark(&self) -> Mark {
        Mark {
            lens: self.columns().map(<[u8]>::len),
            depth: self.depth,
            leaf_symbol: self.leaf_symbol,
            leaf_dso: self.leaf_dso.clone(),
        }
    }

    /// Removes the frames that were pushed since `mark`.
    #[inline]
    pub(super) fn rewind(&mut self, mark: &Mark) {
        let columns = [&mut self.symbols, &mut self.dsos, &mut self.addrs, &mut self.sources];
        columns.into_iter().zip(mark.lens).for_each(|(column, len)| column.0.truncate(len));
        (self.depth, self.leaf_symbol, self.leaf_dso) =
            (mark.depth, mark.leaf_symbol, mark.leaf_dso.clone());
    }

    /// Appends to `out` what [`Stack::restore`] needs beside the mark.
    pub(crate) fn save(&self, out: &mut Vec<u8>) -> Mark {
        self.columns().into_iter().for_each(|column| out.extend_from_slice(column));
        self.mark()
    }

    /// Makes this the stack that was saved.
    #[inline]
    pub(crate) fn restore(&mut self, mut saved: &[u8], mark: &Mark) {
        let columns = mark.lens.map(|len| saved.split_off(..len).unwrap_or_default());
        self.replace(columns, mark);
    }

    /// Makes this a copy of `other`, keeping the memory.
    #[inline]
    pub(crate) fn copy_from(&mut self, other: &Stack) {
        self.replace(other.columns(), &other.mark());
    }

    #[inline]
    fn replace(&mut self, columns: [&[u8]; 4], mark: &Mark) {
        let own = [&mut self.symbols, &mut self.dsos, &mut self.addrs, &mut self.sources];
        for (own, column) in own.into_iter().zip(columns) {
            own.0.clear();
            own.0.extend_from_slice(column);
        }
        self.rewind(mark);
    }

    #[inline]
    fn columns(&self) -> [&[u8]; 4] {
        [&self.symbols.0, &self.dsos.0, &self.addrs.0, &self.sources.0]
    }

    /// The bytes that its columns take.
    #[doc(hidden)]
    #[inline]
    pub fn size(&self) -> usize {
        self.columns().iter().map(|column| column.len()).sum()
    }

    /// The number of frames.
    pub fn len(&self) -> usize {
        self.depth
    }

    /// Whether there are no frames.
    pub fn is_empty(&self) -> bool {
        self.depth == 0
    }

    /// Adds a frame called by the last one. An absent symbol becomes `[unknown]`.
    #[inline(always)]
    pub fn push(&mut self, frame: Frame<'_>) {
        self.push_dso(frame.dso);
        self.push_other_parts(frame);
    }

    /// Adds a frame in the same file as the last one, whatever its own `dso` says.
    #[doc(hidden)]
    #[inline(always)]
    pub fn push_in_same_file(&mut self, frame: Frame<'_>) {
        if !self.dsos.0.is_empty() {
            self.dsos.0.push(b';');
        }
        self.push_other_parts(frame);
    }

    /// Whether all four columns are being written, which [`Stack::push_entries`] needs.
    #[inline(always)]
    pub(crate) fn has_every_column(&self) -> bool {
        self.columns().iter().all(|column| !column.is_empty())
    }

    /// Adds a frame in the same file as the last one, from its entries in the other three columns,
    /// each with its `;`.
    #[inline(always)]
    pub(crate) fn push_entries(&mut self, symbol: &[u8], address: &[u8], source: &[u8]) {
        self.leaf_symbol = self.symbols.0.len();
        self.depth += 1;
        self.dsos.0.push(b';');
        self.symbols.0.extend_from_slice(symbol);
        self.addrs.0.extend_from_slice(address);
        self.sources.0.extend_from_slice(source);
    }

    #[inline(always)]
    fn push_other_parts(&mut self, frame: Frame<'_>) {
        self.leaf_symbol = self.symbols.0.len();
        self.symbols
            .push(if frame.symbol.is_empty() { UNKNOWN } else { frame.symbol }.as_encoded());
        if self.addrs.is_needed(frame.inlined || !frame.address.is_empty(), self.depth) {
            self.push_address(&frame);
        }
        if self.sources.is_needed(!frame.source.is_empty(), self.depth) {
            self.sources.push(frame.source.or_dash());
        }
        self.depth += 1;
    }

    /// The frames, root first.
    pub fn frames(&self) -> Frames<'_> {
        Frames::new(self.lists().map(List::new))
    }

    #[inline(always)]
    fn push_dso(&mut self, dso: Text<'_>) {
        if self.dsos.0.is_empty() {
            if dso.is_empty() {
                return;
            }
            if self.depth > 0 {
                self.dsos.0.push(b'-');
                self.dsos.0.resize(1 + self.depth, b';');
            }
        } else if self.dsos.0[self.leaf_dso.clone()] == *dso.or_dash() {
            return self.dsos.0.push(b';');
        }
        self.leaf_dso = self.dsos.0.len()..self.dsos.0.len() + dso.or_dash().len();
        self.dsos.push(dso.or_dash());
    }

    #[inline(always)]
    fn push_address(&mut self, frame: &Frame<'_>) {
        let addrs = &mut self.addrs.0;
        if frame.inlined {
            addrs.push(b'~');
            addrs.extend_from_slice(frame.address.as_encoded());
        } else {
            addrs.extend_from_slice(frame.address.or_dash());
        }
        if !frame.offset.is_empty() && !frame.address.is_empty() {
            addrs.extend_from_slice(b"+0x");
            addrs.extend_from_slice(frame.offset.as_encoded());
        }
        addrs.push(b';');
    }

    fn lists(&self) -> [&[u8]; 4] {
        [&self.symbols, &self.dsos, &self.addrs, &self.sources].map(|column| column.since(0))
    }

    /// Appends the six columns from `symbol` to `sources`, each followed by a tab.
    #[inline]
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        self.write_lists(self.lists(), out);
    }

    /// Appends them as they would be if no frame had an address or were marked as inlined.
    #[inline]
    pub(crate) fn write_without_addresses(&self, out: &mut Vec<u8>) {
        let [symbols, dsos, _, sources] = self.lists();
        self.write_lists([symbols, dsos, b"-", sources], out);
    }

    #[inline]
    fn write_lists(&self, lists: [&[u8]; 4], out: &mut Vec<u8>) {
        let leaf_dso = Text::from_encoded(&self.dsos.0[self.leaf_dso.clone()]).or_dash();
        for column in [self.symbols.since(self.leaf_symbol), leaf_dso].into_iter().chain(lists) {
            out.extend_from_slice(column);
            out.push(b'\t');
        }
    }
}

impl<'a> Extend<Frame<'a>> for Stack {
    fn extend<I: IntoIterator<Item = Frame<'a>>>(&mut self, frames: I) {
        frames.into_iter().for_each(|frame| self.push(frame));
    }
}

impl Entries {
    #[inline(always)]
    fn push(&mut self, entry: &[u8]) {
        self.0.extend_from_slice(entry);
        self.0.push(b';');
    }

    /// Whether the entry at `index` must be written. The first one that is present makes up for
    /// the absent ones before it.
    #[inline(always)]
    fn is_needed(&mut self, present: bool, index: usize) -> bool {
        if present && self.0.is_empty() {
            (0..index).for_each(|_| self.push(b"-"));
        }
        present || !self.0.is_empty()
    }

    /// The column from offset `start` on, as it is written.
    #[inline]
    fn since(&self, start: usize) -> &[u8] {
        self.0[start..].split_last().map_or(b"-", |(_, entries)| entries)
    }
}
