//! Every way in which a function's name is tidied.
//!
//! | For | Call | From | To |
//! |---|---|---|---|
//! | a symbol table | [`demangle`] | `_ZN1A1fEi` | `A::f` |
//! | what old perf printed | [`unmangle_rust`] | `a..B::f::h0123456789abcdef` | `a::B::f` |
//! | a flame graph | [`shorten`] | `A::f(int)` | `A::f` |
//! | comparing runs | [`normalize`] | `A$$Lambda$4/0x7f0c28.run` | `A$$Lambda.run` |

mod demangle;
pub mod normalize;
mod plain;
mod respell;
mod rust;
pub mod shorten;

pub use demangle::demangle;
pub use rust::unmangle as unmangle_rust;
