//! Reads any format that has a reader, told by its content.

use super::alloc::{Allocations, Choice};
use super::folded::Folded;
use super::heap::{DHAT_FILES, HeapDumps, Heaptrack, Selection};
use super::jfr::Jfr;
use super::perf_script::PerfText;
use super::pprof::Pprof;
use super::recording::{Recordings, Settings, SharedFindings};
use super::speedscope::SPEEDSCOPE_FILES;
use super::stack_maps::Tracer;
use super::timers::Timers;
use super::v8::{CHROME_TRACES, CPU_PROFILES, HEAP_PROFILES};
use crate::format::{self, Format, Reader, Sink};
use crate::io::{Diagnostics, Input, Result};
use crate::record::Sample;
use crate::symbols::Search;

#[derive(Default)]
pub struct ImportOptions {
    /// The format of every input, instead of a guess for each.
    pub from: Option<Format>,
    /// How recordings are read. Whether switches are wanted holds for perf's text too.
    pub recordings: Settings,
    /// Whether heaptrack's recordings give their timed growth too.
    pub growth: bool,
}

pub struct Import {
    from: Option<Format>,
    readers: Vec<Box<dyn Reader>>,
    /// The readers that have had an input.
    used: Vec<usize>,
}

fn readers(settings: Settings, with_growth: bool) -> Vec<Box<dyn Reader>> {
    vec![
        Box::new(Heaptrack(Selection { with_growth, ..Selection::default() })),
        Box::new(HeapDumps::new(settings.search.clone())),
        Box::new(DHAT_FILES),
        Box::new(PerfText { switches: settings.switches, ..PerfText::default() }),
        Box::new(Recordings::new(settings, SharedFindings::default())),
        Box::new(Jfr),
        Box::new(Pprof),
        Box::new(Tracer::Bpftrace),
        Box::new(Tracer::Bcc),
        Box::new(Tracer::Dtrace),
        Box::new(Folded::default()),
        Box::new(Allocations::new(Choice::default())),
        Box::new(Timers::default()),
        Box::new(CPU_PROFILES),
        Box::new(HEAP_PROFILES),
        Box::new(CHROME_TRACES),
        Box::new(SPEEDSCOPE_FILES),
    ]
}

impl Import {
    pub fn new(options: ImportOptions) -> Import {
        let ImportOptions { from, recordings, growth } = options;
        Import { from, readers: readers(recordings, growth), used: Vec::new() }
    }
}

impl Reader for Import {
    fn formats(&self) -> &[Format] {
        &[]
    }

    fn read(&mut self, mut input: Input, sink: Sink<'_>) -> Result<()> {
        let format = match self.from {
            None => format::require(&mut input, &Format::readable().collect::<Vec<_>>())?,
            given => given,
        };
        let reads_it =
            |reader: &dyn Reader| format.is_some_and(|it| reader.formats().contains(&it));
        let Some(index) = self.readers.iter().position(|reader| reads_it(reader.as_ref())) else {
            return Ok(());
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
    let recordings = Settings { search: Search::new(None, None)?, ..Settings::default() };
    let mut import = Import::new(ImportOptions { recordings, ..ImportOptions::default() });
    import.read(input, &mut visit)?;
    import.finish(&diagnostics, &mut visit)
}
