//! The record format: one sample per line, in 16 tab-separated columns.
//!
//! [`Record`] is a borrowed view of a line that was read, and [`Sample`] is a reusable buffer
//! for a line to be written. pscat-record(5) defines the format.

mod argument;
mod cursor;
mod decimal;
pub mod dso;
pub mod event;
mod frame_buf;
mod frames;
pub mod heap;
pub mod loss;
pub mod marker;
pub mod number;
pub mod payload;
mod reader;
mod respell;
mod sample;
mod separators;
mod source;
pub mod span;
mod stack;
mod tags;
mod text;
mod time;
mod unit;
mod view;

pub use argument::Argument;
pub use cursor::Cursor;
pub use decimal::Decimal;
pub use frame_buf::FrameBuf;
pub(crate) use frames::symbol;
pub use frames::{Frame, Frames, List};
pub use loss::{Loss, Losses};
pub use reader::Records;
pub use respell::unquoted;
pub use sample::Sample;
pub(crate) use separators::Separators;
pub use source::SourceLine;
pub use stack::{Mark, Stack};
pub use tags::Tags;
pub use text::{Text, TextBuf, plain_len};
pub use time::Time;
pub use unit::Unit;
pub use view::{Column, Record};

/// The name of a symbol or file that could not be resolved.
pub const UNKNOWN: Text<'static> = Text::from_encoded(b"[unknown]");

/// Stands in for the frames of a sample that has none, so that it keeps its weight.
pub const NO_STACK: Text<'static> = Text::from_encoded(b"[no stack]");
