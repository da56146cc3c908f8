//! Tells the code that a program's authors wrote from what it runs on: the kernel, the system's
//! libraries and its language's standard library.

use bstr::ByteSlice;

use super::{Frame, UNKNOWN, dso};

/// How the paths of programs, libraries and source files start.
const SYSTEM_PATHS: &[&str] = &[
    "/lib/",
    "/lib64/",
    "/usr/lib/",
    "/usr/lib64/",
    "/usr/include/",
    "/rustc/",
    "[vdso",
    "node:",
    "<frozen ",
];
/// How the base names of libraries start, wherever they are.
const SYSTEM_FILES: &[&str] =
    &["libc.so", "libc-2", "libm.so", "libpthread", "libstdc++", "libc++", "libgcc_s", "ld-musl"];
/// How the names of functions start that are linked into the program.
const SYSTEM_FUNCTIONS: &[&str] = &[
    "std::",
    "<std::",
    "core::",
    "<core::",
    "alloc::",
    "<alloc::",
    "__gnu_cxx::",
    "__rust_",
    "runtime.",
    "java.",
    "jdk.",
    "sun.",
];

/// Whether the frame is a named function of the program, or of a library that came with it.
pub fn is_own(frame: &Frame<'_>) -> bool {
    let [symbol, file, source] = [frame.symbol, frame.dso, frame.source].map(|it| it.as_encoded());
    let starts = |text: &[u8], starts: &[&str]| starts.iter().any(|it| text.starts_with_str(it));
    let is_system = |path: &[u8]| {
        (starts(path, SYSTEM_PATHS) || path.contains_str("/lib/python3"))
            && !path.contains_str("-packages/")
    };
    !(frame.symbol == UNKNOWN
        || symbol.starts_with(b"[")
        || symbol.ends_with(b"@plt")
        || dso::is_kernel(file)
        || is_system(file)
        || is_system(source)
        || starts(dso::base_name(file), SYSTEM_FILES)
        || starts(symbol, SYSTEM_FUNCTIONS))
}

/// The innermost frame that [`is_own`], or else the leaf.
pub fn innermost<'a>(frames: impl Iterator<Item = Frame<'a>>) -> Option<Frame<'a>> {
    let frames: Vec<Frame<'a>> = frames.collect();
    frames.iter().rfind(|frame| is_own(frame)).or(frames.last()).copied()
}
