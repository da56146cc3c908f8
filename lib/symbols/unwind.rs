//! Finds a function's caller in a copy of the stack.
//!
//! Each file has an unwinder of its own, which works in the addresses that the linker gave it.
//! So processes that map a file at different places share its rules, and a new map costs nothing.

use std::ops::Range;

use framehop::aarch64::{CacheAarch64, PtrAuthMask, UnwindRegsAarch64, UnwinderAarch64};
use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{ExplicitModuleSectionInfo, FrameAddress, Module, Unwinder as _};
use gimli::{BaseAddresses, EhFrame, EhFrameHdr, LittleEndian, ParsedEhFrameHdr, UnwindSection};

use super::dwarf::Slice;
use super::elf::{Arch, Elf};

/// The registers that unwinding follows.
pub enum Registers {
    X86_64(UnwindRegsX86_64),
    Aarch64(UnwindRegsAarch64),
}

impl Registers {
    /// The instruction pointer, the stack pointer and the registers. `get` takes perf's number
    /// for a register. `None` if one is missing, or `arch` cannot be unwound.
    pub fn new(arch: Arch, get: impl Fn(u32) -> Option<u64>) -> Option<(u64, u64, Registers)> {
        match arch {
            Arch::X86_64 => {
                let (bp, sp, ip) = (get(6)?, get(7)?, get(8)?);
                Some((ip, sp, Registers::X86_64(UnwindRegsX86_64::new(ip, sp, bp))))
            }
            Arch::Aarch64 => {
                let (fp, lr, sp, pc) = (get(29)?, get(30)?, get(31)?, get(32)?);
                // Pointer authentication signs return addresses in the bits above the stack's.
                let mask = PtrAuthMask::from_max_known_address(sp | pc | ((1 << 39) - 1));
                let registers = UnwindRegsAarch64::new_with_ptr_auth_mask(mask, lr, sp, fp);
                Some((pc, sp, Registers::Aarch64(registers)))
            }
            _ => None,
        }
    }

    /// If `code` is the x86-64 stub that returns from a signal handler, restores the registers
    /// that the kernel saved, and returns the interrupted address.
    pub fn leave_signal(&mut self, code: &[u8], read: impl Fn(u64) -> Option<u64>) -> Option<u64> {
        const SIGRETURN: &[u8] = b"\x48\xc7\xc0\x0f\0\0\0\x0f\x05";
        let (Registers::X86_64(registers), true) = (self, code.starts_with(SIGRETURN)) else {
            return None;
        };
        // The offsets are those of a `ucontext_t`.
        let saved = |offset| read(registers.sp().checked_add(offset)?);
        let (bp, sp, ip) = (saved(120)?, saved(160)?, saved(168)?);
        *registers = UnwindRegsX86_64::new(ip, sp, bp);
        Some(ip)
    }
}

pub enum Caller {
    /// The return address.
    At(u64),
    /// There is one, but too little of the stack was copied to say which.
    PastTheCopy,
    None,
}

/// The rules of one file. The default has none, and follows frame pointers.
#[derive(Default)]
pub struct Unwinder {
    x86_64: (UnwinderX86_64<&'static [u8]>, CacheX86_64),
    aarch64: (UnwinderAarch64<&'static [u8]>, CacheAarch64),
    coverage: Option<Coverage>,
}

/// Tells which parts of `.text` have no rules.
struct Coverage {
    text: Range<u64>,
    bases: BaseAddresses,
    index: ParsedEhFrameHdr<Slice>,
    rules: EhFrame<Slice>,
}

impl Coverage {
    /// `None` if the file has no usable index of its rules.
    fn new(elf: &Elf<'static>) -> Option<Coverage> {
        let (text, index) = (elf.section(".text")?, elf.section(".eh_frame_hdr")?);
        let rules = elf.section(".eh_frame")?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(index.address);
        let bases = bases.set_eh_frame(rules.address);
        let index = EhFrameHdr::new(index.bytes, LittleEndian).parse(&bases, 8).ok()?;
        // gimli takes the offset of a rule without checking that it is past the start.
        let start = index.eh_frame_ptr().pointer();
        let is_sound =
            index.table()?.iter(&bases).all(|it| it.is_ok_and(|it| it.1.pointer() >= start));
        let text = text.address..text.address.saturating_add(text.size);
        let rules = EhFrame::new(rules.bytes, LittleEndian);
        is_sound.then_some(Coverage { text, bases, index, rules })
    }

    fn lacks(&self, address: u64) -> bool {
        let Coverage { text, bases, index, rules } = self;
        let cie = EhFrame::cie_from_offset;
        text.contains(&address)
            && index
                .table()
                .is_some_and(|it| it.fde_for_address(rules, bases, address, cie).is_err())
    }
}

impl Unwinder {
    pub(super) fn new(elf: &Elf<'static>, debug_frame: &'static [u8]) -> Unwinder {
        let bytes = |name| elf.section(name).map(|section| section.bytes);
        let range =
            |name| elf.section(name).map(|it| it.address..it.address.saturating_add(it.size));
        // Code built without unwind tables has its rules in `.debug_frame`, beside an `.eh_frame`
        // that covers only the start-up code.
        let eh_frame = bytes(".eh_frame").filter(|rules| rules.len() >= debug_frame.len());
        let (base, coverage) = (elf.lowest_address(), eh_frame.and_then(|_| Coverage::new(elf)));
        let sections = ExplicitModuleSectionInfo {
            base_svma: base,
            text_svma: range(".text"),
            got_svma: range(".got"),
            eh_frame_svma: range(".eh_frame"),
            eh_frame,
            eh_frame_hdr_svma: range(".eh_frame_hdr"),
            eh_frame_hdr: coverage.as_ref().and(bytes(".eh_frame_hdr")),
            debug_frame: Some(debug_frame),
            ..Default::default()
        };
        let module = Module::new(String::new(), base..u64::MAX, base, sections);
        let coverage = coverage.filter(|_| elf.arch == Arch::X86_64);
        let mut unwinder = Unwinder { coverage, ..Unwinder::default() };
        unwinder.x86_64.0.add_module(module.clone());
        unwinder.aarch64.0.add_module(module);
        unwinder
    }

    /// Steps out of the function at `address`. `read` gives the word at an address in the stack.
    pub fn step(
        &mut self,
        address: u64,
        is_return: bool,
        registers: &mut Registers,
        read: impl Fn(u64) -> Option<u64>,
    ) -> Caller {
        // framehop takes a leaf without rules to have no frame, and so takes whatever is on top of
        // the stack for its caller. Posing as a caller makes it follow the frame pointer, which
        // at worst skips a frame.
        let poses = !is_return && self.coverage.as_ref().is_some_and(|it| it.lacks(address));
        let (address, is_return) = (address + u64::from(poses), is_return || poses);
        let address = (FrameAddress::from_return_address(address).filter(|_| is_return))
            .unwrap_or(FrameAddress::from_instruction_pointer(address));
        let read = &mut |address| read(address).ok_or(());
        let caller = match registers {
            Registers::X86_64(registers) => {
                self.x86_64.0.unwind_frame(address, registers, &mut self.x86_64.1, read)
            }
            Registers::Aarch64(registers) => {
                self.aarch64.0.unwind_frame(address, registers, &mut self.aarch64.1, read)
            }
        };
        match caller {
            Ok(Some(address @ 1..)) => Caller::At(address),
            Err(framehop::Error::CouldNotReadStack(_)) => Caller::PastTheCopy,
            _ => Caller::None,
        }
    }
}
