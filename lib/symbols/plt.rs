//! Names the stubs through which a file calls other files: `memcpy@plt`.

use foldhash::HashMap;
use object::elf::SHT_RELA;

use super::elf::{Arch, Damage, Elf, Section};
use super::table::{Binding, End, SymbolTable};

/// Adds the stubs of `elf` to `stubs`. `symbols` names the functions that are chosen at run time.
pub(super) fn add_stubs(
    elf: &Elf<'_>,
    symbols: &SymbolTable,
    stubs: &mut SymbolTable,
) -> Result<(), Damage> {
    let mut add = |relocation: &Relocation<'_>, start: u64, size: u64| {
        let name = match relocation.symbol {
            0 => symbols.find(relocation.addend).map_or(&b""[..], |symbol| symbol.name),
            index => elf.entry(relocation.symbols, index)?.name(),
        };
        let end = End::At(start.saturating_add(size));
        stubs.push(&[name, b"@plt"].concat(), start, end, Binding::Global);
        Ok(())
    };
    let lazy = relocations(elf, ".rela.plt").chain(relocations(elf, ".rel.plt"));
    if elf.arch == Arch::X86_64 {
        // Stubs need not be in the order of their relocations, but each names its slot.
        let all = lazy.chain(relocations(elf, ".rela.dyn").filter(|it| it.symbol != 0));
        let by_slot: HashMap<u64, _> = all.map(|it| (it.slot, it)).collect();
        for section in [".plt", ".plt.sec", ".plt.got"].iter().filter_map(|it| elf.section(it)) {
            let size = if section.entry_size == 8 { 8 } else { 16 };
            for (code, offset) in section.bytes.chunks(size).zip((0..).step_by(size)) {
                let start = section.address.wrapping_add(offset);
                if let Some(relocation) = slot(code, start).and_then(|slot| by_slot.get(&slot)) {
                    add(relocation, start, size as u64)?;
                }
            }
        }
    } else if let Some(section) = elf.section(".plt") {
        let (header, size) = match elf.arch {
            Arch::X86 => (16, 16),
            Arch::Arm if section.size % 12 == 20 % 12 => (20, 12),
            Arch::Arm | Arch::Aarch64 => (32, 16),
            _ => return Ok(()),
        };
        for (relocation, offset) in lazy.zip((header..section.size).step_by(size)) {
            add(&relocation, section.address.wrapping_add(offset), size as u64)?;
        }
    }
    Ok(())
}

/// The address in `jmp *slot(%rip)`, which may follow `endbr64` and `bnd`.
fn slot(code: &[u8], start: u64) -> Option<u64> {
    let jump = code.strip_prefix(b"\xf3\x0f\x1e\xfa").unwrap_or(code);
    let jump = jump.strip_prefix(b"\xf2").unwrap_or(jump);
    let (distance, rest) = jump.strip_prefix(b"\xff\x25")?.split_first_chunk()?;
    let next = start.wrapping_add((code.len() - rest.len()) as u64);
    Some(next.wrapping_add_signed(i32::from_le_bytes(*distance).into()))
}

struct Relocation<'a> {
    slot: u64,
    symbols: &'a Section<'a>,
    symbol: usize,
    addend: u64,
}

fn relocations<'a>(elf: &'a Elf<'a>, name: &str) -> impl Iterator<Item = Relocation<'a>> {
    let tables = elf.section(name).and_then(|it| Some((it, elf.sections.get(it.link)?)));
    let (width, symbol_shift) = if elf.is_64 { (8, 32) } else { (4, 8) };
    tables.into_iter().flat_map(move |(section, symbols)| {
        let fields = if section.kind == SHT_RELA { 3 } else { 2 };
        section.bytes.chunks_exact(fields * width).map(move |entry| {
            let field = |index: usize| {
                let bytes = entry.chunks(width).nth(index).unwrap_or_default();
                bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
            };
            let symbol = (field(1) >> symbol_shift) as usize;
            Relocation { slot: field(0), symbols, symbol, addend: field(2) }
        })
    })
}
