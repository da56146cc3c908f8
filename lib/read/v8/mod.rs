//! Reads the profiles of V8, the engine of Node.js and Chrome.
//!
//! The Profiler and HeapProfiler domains of the DevTools protocol define them. All are a tree of
//! nodes, each of which is a call of a function. A CPU profile adds a list of the nodes that were
//! sampled, and a trace holds CPU profiles in chunks.

mod cpu;
mod functions;
mod heap;
mod nodes;
mod playback;
mod trace;
mod trace_event;

pub use cpu::CpuProfiles;
pub use heap::HeapProfiles;
pub use trace::ChromeTraces;
