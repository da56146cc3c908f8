//! The two ends of an allocation's stack: the allocator's own frames, and a root that was cut off.

use bstr::ByteSlice;

use crate::io::{Error, LIMIT, Result};
use crate::read::json::DEEPEST;
use crate::record::{Frame, Stack, dso, marker};
use crate::symbols::name::shorten::without_arguments;

/// The starts of the names of libraries that allocate, or that watch allocations.
const LIBRARIES: &[&str] = &[
    "libjemalloc",
    "libtcmalloc",
    "libmimalloc",
    "libheaptrack_",
    "libbytehound",
    "libmemory_profiler",
    "vgpreload_",
];

/// What allocators put before the names below.
const PREFIXES: &[&str] = &["__rustc::", "_rjem_", "je_", "tc_", "mi_", "__GI_", "__libc_"];

/// The ways into an allocator, and those that they reach by a tail call.
const ENTRIES: &[&str] = &[
    "malloc",
    "calloc",
    "realloc",
    "reallocarray",
    "valloc",
    "pvalloc",
    "memalign",
    "aligned_alloc",
    "posix_memalign",
    "mallocx",
    "rallocx",
    "xallocx",
    "malloc_default",
    "do_rallocx",
    "imalloc",
    "imalloc_body",
    "imalloc_fastpath",
];

/// The starts of other names in allocators: of C++, jemalloc, tcmalloc and Rust.
const STARTS: &[&str] = &[
    "operator new",
    "prof_backtrace",
    "newImpl<",
    "fallback_impl<",
    "fallbackNewImpl<",
    "void* newImpl<",
    "void* fallback_impl<",
    "void* fallbackNewImpl<",
    "tcmalloc::",
    "__rust_alloc",
    "__rust_realloc",
    "__rdl_",
    "__rg_",
    "alloc::alloc::",
    "<alloc::alloc::Global",
    "std::sys::alloc::",
    "dhat::",
];

/// Where threads start.
const OUTERMOST: &[&str] = &[
    "_start",
    "_dl_start_user",
    "main",
    "(below main)",
    "clone",
    "clone3",
    "__clone",
    "__clone3",
    "thread_start",
    "start_thread",
    "__start_context",
];

/// A function's name without its arguments, its version and an allocator's prefixes.
fn bare_name<'a>(frame: &Frame<'a>) -> &'a [u8] {
    let name = without_arguments(frame.symbol.as_encoded());
    let name = name.split_once_str("@").map_or(name, |(name, _version)| name);
    PREFIXES.iter().fold(name, |name, it| name.strip_prefix(it.as_bytes()).unwrap_or(name))
}

fn is_among(name: &[u8], names: &[&str]) -> bool {
    names.iter().any(|known| name == known.as_bytes())
}

fn starts_with_any(name: &[u8], starts: &[&str]) -> bool {
    starts.iter().any(|start| name.starts_with(start.as_bytes()))
}

pub fn is_in_allocator_library(frame: &Frame<'_>) -> bool {
    starts_with_any(dso::base_name(frame.dso.as_encoded()), LIBRARIES)
}

pub fn is_allocator_entry(frame: &Frame<'_>) -> bool {
    is_among(bare_name(frame), ENTRIES)
}

/// Whether `frame` is the allocator's, if it calls nothing but the allocator.
pub fn is_allocator(frame: &Frame<'_>) -> bool {
    let name = bare_name(frame);
    let of_global_alloc = |rest: (&[u8], &[u8])| starts_with_any(rest.1, &[">::", "::", " for "]);
    // valgrind names an inlined function without its module.
    let is_in_rusts = frame.source.as_encoded().contains_str("alloc/src/alloc.rs:");
    is_in_allocator_library(frame)
        || is_in_rusts
        || is_among(name, ENTRIES)
        || starts_with_any(name, STARTS)
        || name.split_once_str("::GlobalAlloc").is_some_and(of_global_alloc)
}

/// Whether a stack that ends in `root` is whole, even if it is as deep as its recorder allows.
pub fn is_outermost(root: &Frame<'_>) -> bool {
    let name = root.symbol.as_encoded();
    is_among(name, OUTERMOST) || name.ends_with(b"::main")
}

pub fn truncated() -> Frame<'static> {
    Frame { symbol: marker::TRUNCATED, ..Frame::default() }
}

/// Replaces `frames` with `all`, unless those are too many.
pub fn collect<'a>(
    all: impl Iterator<Item = Frame<'a>>,
    frames: &mut Vec<Frame<'a>>,
) -> Result<()> {
    frames.clear();
    frames.extend(all.take(DEEPEST + 1));
    if frames.len() > DEEPEST {
        return Err(Error::unreadable(format!("a stack is over the limit of {DEEPEST} frames")));
    }
    Ok(())
}

/// Makes `stack` of `frames`, which are leaf first, without the allocator's. One frame always stays.
/// `is_at_limit` says that the recorder would have kept no more of them.
pub fn fill(stack: &mut Stack, frames: &[Frame<'_>], is_at_limit: bool) -> Result<()> {
    stack.clear();
    let Some((root, rest)) = frames.split_last() else { return Ok(()) };
    if is_at_limit && !is_outermost(root) {
        stack.push(truncated());
    }
    let dropped = rest.iter().take_while(|frame| is_allocator(frame)).count();
    frames[dropped..].iter().rev().try_for_each(|&frame| push(stack, frame))
}

/// A long name in a deep recursion would fill the memory before the record is refused.
#[inline]
pub fn push(stack: &mut Stack, frame: Frame<'_>) -> Result<()> {
    stack.push(frame);
    if stack.size() > LIMIT {
        return Err(Error::unreadable("a sample is over the limit of 16 MiB as a record"));
    }
    Ok(())
}
