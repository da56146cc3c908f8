//! The programs that compile code as they run, and how to make each of them name it.

use crate::record::dso::base_name;

/// How the name of its program or library starts, and what to do.
const KNOWN: [(&[&str], &str); 7] = [
    (&["node", "libnode"], "run node --perf-basic-prof"),
    (&["deno"], "run deno --v8-flags=--perf-basic-prof"),
    (&["libjvm"], "run java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"),
    (&["libcoreclr"], "set DOTNET_PerfMapEnabled=1"),
    (&["ruby", "libruby"], "run ruby --yjit-perf"),
    (&["beam.smp"], "run erl +JPperf true"),
    (&["julia", "libjulia"], "set ENABLE_JITPROFILING=1"),
];

/// An index into [`KNOWN`], or none for any other compiler.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Runtime(Option<usize>);

impl Runtime {
    /// The runtime that the file at `path` is part of, if it is a known one.
    pub fn of_file(path: &[u8]) -> Option<Runtime> {
        let name = base_name(path);
        // A version may follow, as in `ruby3.3` and `libnode.so.108`.
        let is_it = |stem: &&str| {
            let rest = name.strip_prefix(stem.as_bytes());
            rest.is_some_and(|rest| matches!(rest, [] | b"js" | [b'.' | b'-' | b'0'..=b'9', ..]))
        };
        KNOWN.iter().position(|(stems, _)| stems.iter().any(is_it)).map(|it| Runtime(Some(it)))
    }

    pub fn remedy(self) -> &'static str {
        self.0.map_or("have the JIT compiler write a perf map or a jitdump file", |it| KNOWN[it].1)
    }
}
