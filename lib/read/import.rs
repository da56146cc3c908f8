//! Reads any format that has a reader, told by its content.

use bstr::ByteSlice;

use super::alloc::{Allocations, Choice};
use super::folded::Folded;
use super::jfr::Jfr;
use super::perf_script::PerfText;
use super::pprof::Pprof;
use super::recording::{Recordings, Settings, SharedFindings};
use super::speedscope::SpeedscopeFiles;
use super::stack_maps::Tracer;
use super::timers::Timers;
use super::v8::{ChromeTraces, CpuProfiles, HeapProfiles};
use crate::format::{self, Format, Reader, Sink};
use crate::io::{Diagnostics, Error, Input, Result, decode_start};
use crate::record::Sample;
use crate::symbols::Search;

#[derive(Default)]
pub struct ImportOptions {
    /// The format of every input, instead of a guess for each.
    pub from: Option<Format>,
    /// See [`Folded::srcline`].
    pub srcline: bool,
    /// Where the programs of a recording are.
    pub search: Search,
}

pub struct Import {
    from: Option<Format>,
    formats: Vec<Format>,
    readers: Vec<Box<dyn Reader>>,
    /// The readers that have had an input.
    used: Vec<usize>,
}

fn readers(options: ImportOptions) -> Vec<Box<dyn Reader>> {
    let ImportOptions { srcline, search, .. } = options;
    let settings = Settings { search, srcline, ..Settings::default() };
    vec![
        Box::new(PerfText::default()),
        Box::new(Recordings::new(settings, SharedFindings::default())),
        Box::new(Jfr),
        Box::new(Pprof),
        Box::new(Tracer::Bpftrace),
        Box::new(Tracer::Bcc),
        Box::new(Tracer::Dtrace),
        Box::new(Folded { srcline, ..Folded::default() }),
        Box::new(Allocations::new(Choice::default())),
        Box::new(Timers::default()),
        Box::new(CpuProfiles),
        Box::new(HeapProfiles),
        Box::new(ChromeTraces),
        Box::new(SpeedscopeFiles),
    ]
}

impl Import {
    pub fn new(options: ImportOptions) -> Import {
        let from = options.from;
        // With a format given, no input is turned away for looking like another.
        let formats =
            if from.is_some() { Format::ALL.to_vec() } else { Format::readable().collect() };
        Import { from, formats, readers: readers(options), used: Vec::new() }
    }
}

impl Reader for Import {
    fn formats(&self) -> &[Format] {
        &self.formats
    }

    fn read(&mut self, mut input: Input, sink: Sink<'_>) -> Result<()> {
        let format = if self.from.is_some() { self.from } else { format::identify(&mut input)? };
        let reads_it =
            |reader: &dyn Reader| format.is_some_and(|it| reader.formats().contains(&it));
        let Some(index) = self.readers.iter().position(|reader| reads_it(reader.as_ref())) else {
            return unknown(input);
        };
        if !self.used.contains(&index) {
            self.used.push(index);
        }
        self.readers[index].read(input, sink)
    }

    fn finish(&mut self, diagnostics: &Diagnostics, sink: Sink<'_>) -> Result<()> {
        self.used.iter().try_for_each(|&index| self.readers[index].finish(diagnostics, sink))
    }
}

/// Calls `visit` with each sample of `input`, which may be in any format that pscat-import reads.
///
/// If the input is cut or damaged, the samples before the damage are visited and then the error is
/// returned. An error from `visit` ends the reading. For warnings, see [`Input::on_warning`].
///
/// ```no_run
/// let input = pscat::Input::open("cpu.pprof")?;
/// pscat::import(input, |sample| sample.write_into(std::io::stdout()))?;
/// # Ok::<(), pscat::Error>(())
/// ```
pub fn import(input: Input, mut visit: impl FnMut(&Sample) -> Result<()>) -> Result<()> {
    let diagnostics = input.diagnostics().clone();
    let search = Search::new(None, None)?;
    let mut import = Import::new(ImportOptions { search, ..ImportOptions::default() });
    let formats = import.formats.clone();
    format::check(input, &formats, None, |input| import.read(input, &mut visit))?;
    import.finish(&diagnostics, &mut visit)
}

/// An input of no format is an error, unless there is nothing in it.
fn unknown(mut input: Input) -> Result<()> {
    input.check_peeked()?;
    let len = input.peeked().len();
    let start = input.peek(len + 1)?;
    let is_blank = |line: &[u8]| line.trim_ascii().is_empty() || line.starts_with(b"#");
    if start.len() == len && decode_start(start).lines().all(is_blank) {
        return Ok(());
    }
    let message =
        "cannot tell what kind of file this is; name it with --from, and see --list-formats";
    Err(Error::unrecognised(message).at(input.place()))
}
