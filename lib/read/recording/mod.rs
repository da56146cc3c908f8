//! Reads binary recordings: perf.data files, and the protobufs of perfprofd and quipper.
//!
//! ```text
//! perf_data ─┐                          ┌─ machine: who mapped what, and where
//!            ├─ order ─ Event ─ replay ─┤
//! proto ─────┘                          └─ dso: the frames at each address, remembered
//! ```
//!
//! Memory follows the symbol tables, the live processes and the distinct addresses sampled. It
//! does not follow the number of samples.

mod batch;
mod callers;
mod counters;
mod dso;
mod event;
mod machine;
mod order;
mod perf_data;
mod proto;
mod replay;
mod report;
mod stack;
mod window;

use std::path::Path;

pub use batch::convert;
pub use report::Report;

use crate::io::{Error, Format, Input, Result};
use crate::record::Sample;
use crate::symbols::{Library, Search};
use replay::Replay;

#[derive(Clone, Default)]
pub struct Settings {
    pub search: Search,
    pub no_inline: bool,
    pub srcline: bool,
    pub drop_kernel_top: bool,
    /// Whether to unwind through code without rules by taking it to keep frame pointers.
    pub guess_frames: bool,
}

/// Takes each sample in turn.
pub type Sink<'a> = &'a mut dyn FnMut(&mut Sample) -> Result<()>;

/// Reads recordings one after another, and keeps the symbols that they share.
pub struct Reader {
    settings: Settings,
    library: Library,
}

impl Reader {
    pub fn new(settings: Settings) -> Reader {
        Reader { library: Library::new(settings.search.clone()), settings }
    }

    /// Reads a recording of either kind. Samples up to a fault are delivered all the same.
    pub fn read(&mut self, mut input: Input, sink: Sink<'_>) -> (Report, Result<()>) {
        let place = input.place();
        let mut replay = Replay::new(&self.settings, &mut self.library, sink);
        let result = recognise(&mut input).and_then(|format| match format {
            Format::PerfData => perf_data::read(input, &mut std::iter::empty(), &mut replay),
            _ => proto::read(input, &mut replay),
        });
        (replay.finish(&place), result.map_err(|err| err.at(place)))
    }

    /// Reads a file, or the directory that `perf record --threads` or `--kcore` writes.
    fn read_path(
        &mut self,
        path: &Path,
        open: impl Fn(&Path) -> Result<Input>,
        sink: Sink<'_>,
    ) -> (Report, Result<()>) {
        let header = path.join("data");
        let is_directory = path.as_os_str() != "-" && header.is_file();
        let input = match open(if is_directory { &header } else { path }) {
            Ok(input) if is_directory => input,
            Ok(input) => return self.read(input, sink),
            Err(err) => return (Report::default(), Err(err)),
        };
        let place = input.place();
        let mut replay = Replay::new(&self.settings, &mut self.library, sink);
        replay.host.kernel.kallsyms = Some(path.join("kcore_dir/kallsyms"));
        let result = perf_data::parts(path).and_then(|parts| {
            perf_data::read(input, &mut parts.iter().map(|part| open(part)), &mut replay)
        });
        (replay.finish(&place), result.map_err(|err| err.at(place)))
    }
}

/// `PerfData` or `Perfprofd`. A protobuf has no magic number, so text has to be ruled out.
fn recognise(input: &mut Input) -> Result<Format> {
    let start = input.peek(16)?;
    match (Format::of_magic(start), start) {
        (_, []) => Err(Error::unreadable("the recording is empty; did perf record fail?")),
        (Some(format @ (Format::PerfData | Format::Perfprofd)), _) => Ok(format),
        (_, [0x08, ..]) => Ok(Format::Perfprofd),
        (Some(Format::Binary), _) if proto::could_start(start) => Ok(Format::Perfprofd),
        (Some(Format::Binary), _) => Err(unrecognised()),
        (Some(other), _) => Err(other.unexpected()),
        (None, _) => {
            let mut lines = input.peek(64 << 10)?.split(|&byte| byte == b'\n');
            let first = lines.find(|line| !line.trim_ascii().is_empty() && !line.starts_with(b"#"));
            Err(first.and_then(Format::of_line).map_or_else(unrecognised, Format::unexpected))
        }
    }
}

fn unrecognised() -> Error {
    Error::unreadable("this is neither a perf.data file nor a perfprofd record")
}

/// The error for a length, offset or count that cannot be right.
fn damaged(offset: u64, what: impl std::fmt::Display) -> Error {
    Error::unreadable(format!("byte {offset}: {what}; the file is damaged"))
}
