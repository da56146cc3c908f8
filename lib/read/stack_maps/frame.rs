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

/// What DTrace calls the kernel on illumos, macOS, FreeBSD, NetBSD and Linux.
const KERNEL_MODULES: &[&str] = &["unix", "genunix", "mach_kernel", "kernel", "netbsd", "vmlinux"];

#[derive(Default)]
pub struct Printed<'a> {
    pub symbol: &'a [u8],
    pub dso: &'a [u8],
    /// In hexadecimal, without `0x`.
    pub address: &'a [u8],
    /// A record can hold this only beside an address.
    pub offset: Option<u64>,
    /// Whether bcc has marked it as the kernel's.
    is_marked: bool,
}

impl<'a> Printed<'a> {
    /// A frame of bpftrace or bcc.
    ///
    /// ```text
    /// do_syscall_64+346
    /// 0x7f7a51d154f7
    /// 55e79dd4264a parse+18 (/usr/bin/app)
    /// schedule_[k]
    /// ```
    pub fn of_bpf(line: &'a [u8]) -> Printed<'a> {
        let mut frame = Printed::default();
        let mut text = line.trim_ascii();
        let (first, rest) = text.split_once_str(" ").unwrap_or((text, b""));
        // A function may be called `face`, but none is called `401136`.
        let has_digit = || first.iter().any(u8::is_ascii_digit);
        if (6..=16).contains(&first.len()) && number::is_hex(first) && has_digit() {
            (frame.address, text) = (first, rest.trim_ascii_start());
            let file = text.find(" (/").or_else(|| text.find(" (["));
            if let (Some(at), Some(inside)) = (file, text.strip_suffix(b")")) {
                (frame.dso, text) = (&inside[at + 2..], &inside[..at]);
            }
        }
        if let Some(name) = text.strip_suffix(b"_[k]") {
            (frame.is_marked, text) = (true, name);
        }
        frame.named(text)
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
        if let Some(at) = text.rfind_byte(b'+').filter(|at| *at > 0)
            && let Some(offset) = parse_offset(&text[at + 1..])
        {
            self.symbol = &text[..at];
            self.offset = (!self.address.is_empty()).then_some(offset);
        }
        self
    }

    /// Whose stack this frame is in, if that is plain from the frame alone.
    pub fn side(&self) -> Option<Side> {
        let is_among = |names: &[&str], name: &[u8]| names.iter().any(|it| it.as_bytes() == name);
        let is_kernel_root =
            || KERNEL_ROOTS.iter().any(|it| self.symbol.starts_with(it.as_bytes()));
        // illumos puts libraries at `fffffd7f...` too, but there DTrace names the module.
        let is_high = self.address.len() == 16 && self.address.starts_with(b"ff");
        let is_kernel = match self.dso {
            b"" => self.is_marked || is_high || is_kernel_root(),
            module => is_among(KERNEL_MODULES, module) || module.starts_with(b"kernel."),
        };
        // A 32-bit kernel's addresses look like any others.
        let is_low = (9..16).contains(&self.address.len());
        let is_user = || is_low || self.dso.starts_with(b"/") || is_among(USER_ROOTS, self.symbol);
        if is_kernel { Some(Side::Kernel) } else { is_user().then_some(Side::User) }
    }
}

fn parse_offset(text: &[u8]) -> Option<u64> {
    match text.strip_prefix(b"0x") {
        Some(digits) => number::parse_hex(digits),
        None => number::parse(text),
    }
}
