//! Reads the profiles of V8, the engine of Node.js and Chrome.
//!
//! The Profiler and HeapProfiler domains of the DevTools protocol define them. All are a tree of
//! nodes, each of which is a call of a function. A CPU profile adds a list of the nodes that were
//! sampled, and a trace holds CPU profiles in chunks. Other programs write traces too, with
//! samples or spans of their own.

mod cpu;
mod functions;
mod heap;
mod lines;
mod nodes;
mod playback;
mod threads;
mod trace;
mod writer;

pub use cpu::CPU_PROFILES;
pub use heap::HEAP_PROFILES;
pub use trace::CHROME_TRACES;
