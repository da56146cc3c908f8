//! How to get source lines, in each language.

use bstr::ByteSlice;

use crate::record::{Frame, dso};

/// Each has parts of names that only its stacks have, and its advice.
type Language = (&'static [&'static str], &'static str);

const INTERPRETED: &[Language] = &[
    (&["py::", ".py", "_PyEval_"], "record with `pscat-run python3 ...`, which uses py-spy"),
    (
        &["JS:", "LazyCompile:", "Builtins_", "node:", ".js", ".mjs"],
        "record with `pscat-run node ...` or `node --cpu-prof`",
    ),
    (
        &["libjvm.", "java.", "java/", "Interpreter", "call_stub", "_[j]"],
        "record with `pscat-run java ...` or Flight Recorder, and compile without -g:none",
    ),
];
const COMPILED: &[Language] = &[
    (
        &["runtime.goexit", "runtime.main", "main.main"],
        "link without -ldflags '-s -w' and use `pscat-run`, or read a profile from runtime/pprof",
    ),
    (
        &[
            "std::rt::",
            "std::sys",
            "core::ops::",
            "core::iter::",
            "core::ptr::",
            "/target/release/",
        ],
        "build with CARGO_PROFILE_RELEASE_DEBUG=true, and use `pscat-run` or name the perf.data",
    ),
];
const C: &str = "compile with -g, and use `pscat-run` or name the perf.data; or try --asm";

/// The advice for `frame`, whose language is judged from its whole stack.
pub fn remedy_for_lines(frame: &Frame<'_>, stack: &[Frame<'_>]) -> &'static str {
    let names = stack.iter().flat_map(|it| [it.symbol.as_encoded(), it.dso.as_encoded()]);
    let is_seen = |sign: &&str| names.clone().any(|name| name.contains_str(sign));
    // A library that an interpreter calls is compiled code.
    let file = frame.dso.as_encoded();
    let is_compiled = (file.starts_with(b"/") || dso::is_kernel(file)) && !dso::is_jit(file);
    let mut languages = INTERPRETED.iter().filter(|_| !is_compiled).chain(COMPILED);
    languages.find(|(signs, _)| signs.iter().any(is_seen)).map_or(C, |(_, advice)| advice)
}
