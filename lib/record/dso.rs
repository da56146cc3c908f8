//! What the name of a frame's file says about it.

use bstr::ByteSlice;

/// The name without ` (deleted)`.
#[inline]
pub fn path(dso: &[u8]) -> &[u8] {
    dso.strip_suffix(b" (deleted)").unwrap_or(dso)
}

/// The name without its directory and without ` (deleted)`. Works on encoded names too.
#[inline]
pub fn base_name(dso: &[u8]) -> &[u8] {
    let dso = path(dso);
    &dso[memchr::memrchr2(b'/', b'\\', dso).map_or(0, |slash| slash + 1)..]
}

/// Whether this is the kernel or one of its modules.
pub fn is_kernel(dso: &[u8]) -> bool {
    // perf shows modules as `[ext4]`, so any other name in brackets has to be listed here.
    const USER: &[&str] =
        &["[unknown]", "[vdso", "[vsyscall]", "[heap]", "[stack", "[anon", "[JIT", "[uprobes]"];
    if dso.starts_with(b"[") {
        return !USER.iter().any(|name| dso.starts_with(name.as_bytes()));
    }
    let name = base_name(dso);
    let is_module = |packing: &&str| {
        name.strip_suffix(packing.as_bytes()).is_some_and(|name| name.ends_with(b".ko"))
    };
    name.contains_str("vmlinux") || ["", ".xz", ".zst", ".gz"].iter().any(is_module)
}

/// Whether this is a JIT compiler's symbol map, or an object made by `perf inject --jit`.
pub fn is_jit(dso: &[u8]) -> bool {
    let name = base_name(dso);
    name.starts_with(b"perf-") && name.ends_with(b".map")
        || name.starts_with(b"jitted-") && name.ends_with(b".so")
        || dso.starts_with(b"[JIT")
}
