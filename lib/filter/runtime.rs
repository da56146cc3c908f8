//! Tells a program's own functions from those that any program waits, wakes and allocates through.

use bstr::ByteSlice;

use crate::record::{Frame, UNKNOWN, dso};

/// How the base names of the C library's, the language's and the allocators' files start.
#[rustfmt::skip]
const FILES: &[&str] = &[
    "libc.so", "libc-", "libm.so", "libm-", "libpthread", "librt.", "libdl.", "libstdc++", "libc++",
    "libgcc_s", "libstd-", "libjemalloc", "libtcmalloc", "libmimalloc", "ld-", "[vdso", "[uprobes",
    "libjvm", "node:", "<frozen ",
];

/// How the names of their functions start, after any `<` and `&`. These are for code that was
/// inlined or linked statically.
#[rustfmt::skip]
const PREFIXES: &[&str] = &[
    // C and C++
    "__", "_IO_", "_int_", "_Unwind_", "pthread_", "lll_", "futex_", "operator new",
    "operator delete", "std::", "absl::Mutex::", "absl::synchronization_internal::",
    // Rust
    "hashbrown::", "parking_lot", "lock_api::", "crossbeam_", "rustix::",
    // Go
    "runtime.", "runtime/", "sync.", "internal/", "syscall.", "time.Sleep", "os.(*File).",
    // The JVM
    "java.", "jdk.", "sun.", "java/", "jdk/", "sun/",
];

/// The whole names of the C library's functions that programs spend time in.
#[rustfmt::skip]
const NAMES: &[&str] = &[
    "accept", "accept4", "calloc", "clock_gettime", "clock_nanosleep", "close", "connect",
    "epoll_pwait", "epoll_wait", "fdatasync", "fflush", "flock", "fread", "free", "fsync", "fwrite",
    "malloc", "memcmp", "memcpy", "memmove", "memset", "mmap", "munmap", "nanosleep", "open",
    "open64", "poll", "ppoll", "pread", "pread64", "pwrite", "pwrite64", "read", "readv", "realloc",
    "recv", "recvfrom", "recvmsg", "sched_yield", "select", "sem_post", "sem_timedwait", "sem_wait",
    "send", "sendmsg", "sendto", "sleep", "strlen", "syscall", "usleep", "waitpid", "write",
    "writev",
];

/// What the paths of their sources have in them.
const SOURCES: &[&str] = &["/include/c++/", "/rustc/", "/sysdeps/"];

/// How the names start by which a thread enters the kernel or leaves its CPU, for frames that do
/// not name their file.
const KERNEL: &[&str] =
    &["entry_SYSCALL", "do_syscall_64", "asm_sysvec_", "asm_exc_", "asm_common_interrupt", "el0t_"];

/// Whether `frame` is the kernel's. All frames inside the first such are too.
#[inline]
pub fn is_kernel(frame: &Frame<'_>) -> bool {
    let name = frame.symbol.as_encoded();
    dso::is_kernel(frame.dso.as_encoded())
        || frame.dso.is_empty() && (starts_with_any(name, KERNEL) || name == b"schedule")
}

/// Whether `frame`, which is not the kernel's, names a function that the program's author knows.
#[inline]
pub fn is_own(frame: &Frame<'_>) -> bool {
    let (name, source) = (frame.symbol.as_encoded(), frame.source.as_encoded());
    let file = frame.dso.as_encoded();
    // A JVM's map puts the type of the result first: `void java.lang.Thread.sleep(long)`.
    let path = name.split_once_str(" ").filter(|_| dso::is_jit(file)).map_or(name, |it| it.1);
    let path = &path[path.iter().take_while(|byte| b"<&".contains(byte)).count()..];
    let is_marker = [UNKNOWN.as_encoded(), b"[truncated]", b"[skipped]"].contains(&name);
    !(is_marker
        || starts_with_any(dso::base_name(file), FILES)
        || is_of_python_itself(file)
        || starts_with_any(path, PREFIXES)
        || is_of_rust_core(path)
        || name.ends_with(b"@plt")
        || NAMES.iter().any(|known| known.as_bytes() == name)
        || starts_with_any(source, &["node:"])
        || !source.is_empty() && SOURCES.iter().any(|part| source.contains_str(part)))
}

fn is_of_python_itself(path: &[u8]) -> bool {
    path.ends_with(b".py") && path.contains_str("/lib/python3") && !path.contains_str("-packages/")
}

/// C++ programs have namespaces called `core` too, but seldom with a lower-case one inside.
fn is_of_rust_core(path: &[u8]) -> bool {
    let inside = path.strip_prefix(b"core::").or(path.strip_prefix(b"alloc::"));
    inside.is_some_and(|it| it.first().is_some_and(u8::is_ascii_lowercase) && it.contains_str("::"))
}

#[inline]
pub fn starts_with_any(name: &[u8], starts: &[&str]) -> bool {
    // Nearly all differ in the first byte, which is far quicker to test than a call to memcmp.
    let mut starts = starts.iter().map(|start| start.as_bytes());
    starts.any(|start| name.first() == start.first() && name.starts_with(start))
}
