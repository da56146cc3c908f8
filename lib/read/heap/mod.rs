//! Reads heap profiles, one module for each recorder.
//!
//! All give the events of [`crate::record::heap`], as far as they hold them, on stacks without the
//! allocator's own frames. Exact figures have no `count`, since they have no sampling error.

mod dhat;
mod dump;
mod frames;
mod gperftools;
mod heaptrack;
mod jemalloc;
mod maps;
mod symbolizer;
mod writer;

pub use self::dhat::DHAT_FILES;
pub use self::dump::HeapDumps;
pub use self::heaptrack::Heaptrack;
pub use self::writer::Selection;
