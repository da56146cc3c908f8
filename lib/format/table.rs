//! The table of formats.

use super::head::{Fit, Head};
use super::{binary, folded, foreign, json, text, tracers};

/// A kind of file.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// What `--from` calls it.
    pub name: &'static str,
    /// Completes "this is ...".
    pub what: &'static str,
    pub handling: Handling,
    pub(super) fit: fn(&Head<'_>) -> Fit,
}

/// What to do with a file of some format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handling {
    /// This command makes records of it, and so does pscat-import.
    Command(&'static str),
    /// No tool makes records of it. `FILE` in the advice stands for its name.
    Advice(&'static str),
}

impl PartialEq for Format {
    fn eq(&self, other: &Format) -> bool {
        self.name == other.name
    }
}

type Test = fn(&Head<'_>) -> Fit;

const fn read_by(
    command: &'static str,
    name: &'static str,
    what: &'static str,
    fit: Test,
) -> Format {
    Format { name, what, handling: Handling::Command(command), fit }
}

const fn imported(name: &'static str, what: &'static str, fit: Test) -> Format {
    read_by("pscat-import", name, what, fit)
}

const fn not_read(
    name: &'static str,
    what: &'static str,
    advice: &'static str,
    fit: Test,
) -> Format {
    Format { name, what, handling: Handling::Advice(advice), fit }
}

const NO_STACKS: &str = "it has each function's callers but no stacks, and none are invented";
const NOT_READ: &str = "it is not read; see `pscat-import --list-formats`";
const THROUGH_PPROF: &str = "use `go tool pprof -proto PROGRAM FILE | pscat-import`";

impl Format {
    pub const RECORDS: Format = not_read(
        "records",
        "already a record stream",
        "give it to psfilter or a summary, as in `pscat-top FILE`",
        text::records,
    );
    pub const PERF_SCRIPT: Format =
        read_by("pscat", "perf-script", "perf script text", text::perf_script);
    pub const PERF_DATA: Format = read_by("pscat-data", "perf-data", "a perf.data file", |head| {
        head.has_magic(&[b"PERFILE2", b"2ELIFREP", b"PERFFILE"])
    });
    pub const PERFPROFD: Format =
        read_by("pscat-data", "perfprofd", "a perfprofd or quipper record", binary::perfprofd);
    pub const FOLDED: Format =
        read_by("pscat-unfold", "folded", "a list of folded stacks", folded::stacks);
    pub const ALLOCATIONS: Format =
        read_by("alloc-fold --records", "alloc", "an allocation report", text::allocations);
    pub const TIMERS: Format =
        read_by("pscat-timers", "timers", "a dump of timer chains", json::timers);
    pub const SNAPSHOT: Format = not_read(
        "snapshot",
        "a Python pickle",
        "if it is a snapshot of timers, read it with `pscat-calls --snapshot FILE`",
        |head| head.has_magic(&[b"\x80\x02c", b"ccopy_reg"]),
    );
    pub const PPROF: Format = imported("pprof", "a pprof profile", binary::pprof);
    pub const JFR: Format =
        imported("jfr", "a Java Flight Recorder file", |head| head.has_magic(&[b"FLR\0"]));
    pub const CPUPROFILE: Format = imported("cpuprofile", "a V8 CPU profile", json::cpuprofile);
    pub const HEAPPROFILE: Format = imported("heapprofile", "a V8 heap profile", json::heapprofile);
    pub const CHROME_TRACE: Format = imported("chrome-trace", "a Chrome trace", json::chrome_trace);
    pub const SPEEDSCOPE: Format = imported("speedscope", "a speedscope profile", json::speedscope);
    pub const BPFTRACE: Format = imported("bpftrace", "the output of bpftrace", tracers::bpftrace);
    pub const BCC: Format = imported("bcc", "the output of a bcc tool", tracers::bcc);
    pub const DTRACE: Format = imported("dtrace", "the output of DTrace", tracers::dtrace);
    pub const HEAPTRACK: Format = imported("heaptrack", "a heaptrack recording", text::heaptrack);
    pub const JEMALLOC: Format = imported("jemalloc", "a jemalloc heap profile", |head| {
        head.has_magic(&[b"heap_v2/", b"--- symbol"])
    });
    pub const GPERFTOOLS: Format =
        imported("gperftools", "a heap profile of gperftools or Go", |head| {
            head.has_magic(&[b"heap profile:"])
        });
    pub const DHAT: Format = imported("dhat", "a DHAT profile", json::dhat);

    /// Where two fit equally well, the earlier one is taken.
    pub const ALL: &[Format] = &[
        Format::RECORDS,
        Format::PERF_DATA,
        Format::JFR,
        Format::PPROF,
        Format::PERFPROFD,
        Format::SNAPSHOT,
        Format::TIMERS,
        Format::CHROME_TRACE,
        Format::HEAPPROFILE,
        Format::CPUPROFILE,
        Format::SPEEDSCOPE,
        Format::DHAT,
        Format::HEAPTRACK,
        Format::JEMALLOC,
        Format::GPERFTOOLS,
        Format::PERF_SCRIPT,
        Format::ALLOCATIONS,
        Format::BPFTRACE,
        Format::BCC,
        Format::DTRACE,
        not_read("pstats", "a pstats file of Python's cProfile", NO_STACKS, binary::pstats),
        not_read("callgrind", "a callgrind file", NO_STACKS, foreign::callgrind),
        not_read(
            "massif",
            "a massif file",
            "it has stacks for only some snapshots; record with `valgrind --tool=dhat` instead",
            foreign::massif,
        ),
        not_read(
            "memray",
            "a memray capture",
            "convert it with `memray transform speedscope FILE`",
            foreign::memray,
        ),
        not_read(
            "pprof-text",
            "a profile in pprof's old text form",
            THROUGH_PPROF,
            foreign::pprof_text,
        ),
        not_read(
            "gperftools-cpu",
            "a CPU profile of gperftools",
            THROUGH_PPROF,
            foreign::gperftools,
        ),
        not_read("ftrace", "a trace of ftrace", NOT_READ, |head| head.has_magic(&[b"# tracer: "])),
        not_read("stackprof", "a profile of Ruby's stackprof", NOT_READ, foreign::stackprof),
        not_read(
            "memleak",
            "the output of bcc's memleak",
            "it is not read, since it has only the largest stacks, and those again at each interval",
            tracers::memleak,
        ),
        not_read(
            "firefox",
            "a Firefox Profiler or samply profile",
            "it is not read; record with perf instead, or open it with `samply load FILE`",
            json::firefox,
        ),
        not_read(
            "json",
            "JSON of an unknown kind",
            "see `pscat-import --list-formats`",
            json::other,
        ),
        Format::FOLDED,
        not_read(
            "differential",
            "a differential of folded stacks, with two weights on each line",
            "give pscat-diff the two profiles that it was made from",
            folded::differential,
        ),
        not_read("xz", "compressed with xz", "pipe it in with `xzcat FILE`", |head| {
            head.has_magic(&[b"\xfd7zXZ\0"])
        }),
        not_read("bzip2", "compressed with bzip2", "pipe it in with `bzcat FILE`", |head| {
            head.has_magic(&[b"BZh91AY"])
        }),
        not_read("lz4", "compressed with lz4", "pipe it in with `lz4cat FILE`", |head| {
            head.has_magic(&[b"\x04\x22\x4d\x18"])
        }),
        not_read("zip", "a zip archive", "pipe it in with `unzip -p FILE`", |head| {
            head.has_magic(&[b"PK\x03\x04"])
        }),
        not_read(
            "protobuf",
            "a binary file, perhaps a protobuf, of an unknown kind",
            "see `pscat-import --list-formats`",
            binary::protobuf,
        ),
        not_read(
            "binary",
            "a binary file of an unknown kind",
            "see `pscat-import --list-formats`",
            binary::other,
        ),
    ];

    /// The formats that some tool makes records of.
    pub fn readable() -> impl Iterator<Item = Format> {
        Format::ALL.iter().copied().filter(|it| matches!(it.handling, Handling::Command(_)))
    }
}
