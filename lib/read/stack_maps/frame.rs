//! The parts of a frame's line, and what they say about whose stack it is in.

use bstr::ByteSlice;

use super::entry::Side;
use crate::record::number;

/// How the functions start through which Linux is entered, or its own threads begin.
const KERNEL_ROOTS: &[&str] = &[
    "entry_SYS",
    "entry_INT80",
    "do_syscall_64",
    "asm_exc_",
    "asm_sysvec_",
    "asm_common_interrupt",
    "ret_from_fork",
    "ret_from_intr",
    "ret_from_kernel_thread",
    "secondary_startup_64",
    "common_startup_64",
    "cpu_startup_entry",
    "system_call_",
    "el0_sync",
    "el0t_",
    "el1h_",
    "__primary_switched",
    "__secondary_switched",
    "[Missed Kernel Stack]",
];

/// The functions in which programs and their threads begin.
const USER_ROOTS: &[&str] = &[
    "main",
    "_start",
    "start_thread",
    "__libc_start_main",
    "__libc_start_call_main",
    "runtime.goexit",
    "runtime.goexit.abi0",
];

const MISSED_USER_STACK: &[u8] = b"[Missed User Stack]";

/// What bcc calls the kernel, and DTrace on illumos, macOS, FreeBSD, NetBSD and Linux.
const KERNEL_MODULES: &[&str] = &["unix", "genunix", "mach_kernel", "kernel", "netbsd", "vmlinux"];

#[derive(Default)]
pub struct Printed<'a> {
    pub symbol: &'a [u8],
    pub dso: &'a [u8],
    /// In hexadecimal, without `0x`.
    pub address: &'a [u8],
    /// A record can hold this only beside an address.
    pub offset: Option<u64>,
    /// `file:line`.
    pub source: &'a [u8],
    pub inlined: bool,
    /// Whether `dso` is what bcc calls a module: the base name of a file, or a part of the kernel.
    pub is_module: bool,
    /// Whether bcc has marked it as the kernel's.
    is_marked: bool,
}

impl<'a> Printed<'a> {
    /// A frame of bpftrace, bcc or libbpf-tools.
    ///
    /// ```text
    /// do_syscall_64+346
    /// parse+18@/src/app.c:14
    /// [inlined] mix@/src/hash.h:7
    /// 0x7f7a51d154f7
    /// 55e79dd4264a parse+18 (/usr/bin/app)
    /// 55e79dd4264a mix (inlined)
    /// parse+0x12 [app]
    /// schedule_[k]
    /// #2  0x000055e79dd4264a parse+0x12 (/usr/bin/app+0x164a)
    /// ```
    pub fn of_bpf(line: &'a [u8]) -> Printed<'a> {
        let mut frame = Printed::default();
        let mut text = without_index(line.trim_ascii());
        if let Some((build_id, address)) = build_id_and_address(text) {
            return Printed { dso: build_id, address, ..frame };
        }
        if let Some((address, rest)) = leading_address(text) {
            (frame.address, text) = (address, rest);
            if let Some((name, file)) = split_file(text) {
                (frame.dso, text) = (file, name);
            }
        }
        if let Some(name) = text.strip_prefix(b"[inlined]").or(text.strip_suffix(b" (inlined)")) {
            (frame.inlined, text) = (true, name.trim_ascii_start());
        }
        if let Some((name, module)) = split_module(text) {
            (frame.is_module, frame.dso, text) = (true, module, name);
        } else if let Some((name, source)) = split_source(text, frame.inlined) {
            (frame.source, text) = (source, name);
        }
        if let Some(name) = text.strip_suffix(b"_[k]") {
            (frame.is_marked, text) = (true, name);
        }
        match text {
            // offwaketime adds the number of the error.
            _ if text.starts_with(MISSED_USER_STACK) => frame.named(MISSED_USER_STACK),
            b"unknown" | b"Unknown" => frame,
            _ => frame.named(text),
        }
    }

    /// A frame of DTrace.
    ///
    /// ```text
    /// libc.so.1`_thrp_setup+0x77
    /// libjvm.so`0xfffffd7ffe8a12c4
    /// ```
    pub fn of_dtrace(line: &'a [u8]) -> Printed<'a> {
        let text = line.trim_ascii();
        let (dso, name) = text.split_once_str("`").unwrap_or((b"", text));
        Printed { dso, ..Printed::default() }.named(name)
    }

    /// `text` is a name, perhaps with an offset, or else an address.
    fn named(mut self, text: &'a [u8]) -> Printed<'a> {
        if let Some(address) = text.strip_prefix(b"0x").filter(|digits| number::is_hex(digits)) {
            return Printed { address, ..self };
        }
        self.symbol = text;
        if let Some((name, offset)) = split_offset(text) {
            self.symbol = name;
            self.offset = Some(offset);
        }
        self
    }

    /// Whose stack this frame is in, if that is plain from the frame alone.
    pub fn side(&self) -> Option<Side> {
        let is_among = |names: &[&str], name: &[u8]| names.iter().any(|it| it.as_bytes() == name);
        // illumos puts libraries at `fffffd7f...` too, but there DTrace names the module.
        let is_high = self.address.len() == 16 && self.address.starts_with(b"ff");
        let is_kernel = match self.dso {
            b"" | b"[unknown]" => self.is_marked || is_high || is_kernel_root(self.symbol),
            module => is_among(KERNEL_MODULES, module) || module.starts_with(b"kernel."),
        };
        // A 32-bit kernel's addresses look like any others.
        let is_low = (9..16).contains(&self.address.len());
        let is_user = || is_low || self.dso.starts_with(b"/") || is_among(USER_ROOTS, self.symbol);
        if is_kernel { Some(Side::Kernel) } else { is_user().then_some(Side::User) }
    }
}

/// Whether the kernel's part of a stack starts in the function `name`.
pub fn is_kernel_root(name: &[u8]) -> bool {
    KERNEL_ROOTS.iter().any(|root| name.starts_with(root.as_bytes()))
}

/// Takes off the `#2` that libbpf-tools put first.
fn without_index(text: &[u8]) -> &[u8] {
    match text.strip_prefix(b"#").and_then(|text| text.split_once_str(" ")) {
        Some((index, rest)) if number::is_decimal(index) => rest.trim_ascii_start(),
        _ => text,
    }
}

/// `ustack(build_id)` prints a file's build id and an offset in it.
fn build_id_and_address(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (id, rest) = text.split_at(text.iter().position(|byte| !byte.is_ascii_hexdigit())?);
    // In JSON there is no space between them.
    let (id, address) = match rest.strip_prefix(b"x") {
        Some(address) => (id.strip_suffix(b"0")?, address),
        None => (id, rest.strip_prefix(b" 0x")?),
    };
    (id.len() >= 32 && number::is_hex(address)).then_some((id, address))
}

/// The first word if it is an address, without its padding, and the rest.
fn leading_address(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (first, rest) = text.split_once_str(" ").unwrap_or((text, b""));
    // A function may be called `face`, but none is called `401136`.
    let is_bare = || (6..=16).contains(&first.len()) && first.iter().any(u8::is_ascii_digit);
    let digits = first.strip_prefix(b"0x").or_else(|| is_bare().then_some(first))?;
    let zeros = digits.iter().take_while(|digit| **digit == b'0').count();
    number::is_hex(digits)
        .then(|| (&digits[zeros.min(digits.len() - 1)..], rest.trim_ascii_start()))
}

/// `parse+18 (/usr/bin/app)`. The name may be missing, and the file may have an offset.
fn split_file(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let inside = text.strip_suffix(b")")?;
    let (name, file) = inside.find_iter("(").find_map(|at| {
        let (name, file) = (inside[..at].trim_ascii_end(), &inside[at + 1..]);
        let is_apart = at == 0 || name.len() < at;
        let is_file = matches!(file, [b'/' | b'[', ..]) || split_offset(name).is_some();
        (is_apart && is_file).then_some((name, file))
    })?;
    Some((name, file.rsplit_once_str("+0x").map_or(file, |(file, _)| file)))
}

/// `parse+0x12 [app]`, but not `parse() [clone .cold]`.
fn split_module(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (name, module) = text.strip_suffix(b"]")?.rsplit_once_str(" [")?;
    (name == b"[unknown]" || split_offset(name).is_some()).then_some((name, module))
}

/// `parse+18@/src/app.c:14`. Both `memcpy@plt` and a path may hold an `@`.
fn split_source(text: &[u8], is_inlined: bool) -> Option<(&[u8], &[u8])> {
    text.rsplit_once_str(":").filter(|(_, line)| number::is_decimal(line))?;
    let mut splits = text.find_iter("@").map(|at| (&text[..at], &text[at + 1..]));
    splits.find(|(name, _)| is_inlined || split_offset(name).is_some())
}

/// `parse+18` or `parse+0x12`.
fn split_offset(text: &[u8]) -> Option<(&[u8], u64)> {
    let at = text.rfind_byte(b'+').filter(|at| *at > 0)?;
    let offset = match text[at + 1..].strip_prefix(b"0x") {
        Some(digits) => number::parse_hex(digits)?,
        None => number::parse(&text[at + 1..])?,
    };
    Some((&text[..at], offset))
}
