//! The parts of an ELF file that naming addresses needs.
//!
//! Parsing checks that every section lies inside the file, so later reads cannot fail on that.

use bstr::ByteSlice;
use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{CompressionHeader, FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, pod};

use super::build_id::BuildId;
use super::table::{Binding, End, SymbolTable};
use super::unpack::Packing;

type Elf32 = FileHeader32<LE>;
type Elf64 = FileHeader64<LE>;

/// What is wrong with a file, and at which byte.
#[derive(Debug)]
pub struct Damage {
    pub offset: u64,
    pub what: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arch {
    X86,
    X86_64,
    Arm,
    Aarch64,
    Other,
}

pub struct Elf<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) arch: Arch,
    pub(super) is_64: bool,
    /// Whether it is yet to be linked, as a kernel module is.
    is_relocatable: bool,
    /// Whether it is linked to run at a fixed address, or names a loader.
    is_executable: bool,
    pub(super) entry: u64,
    pub(super) build_id: Option<BuildId>,
    pub(super) sections: Vec<Section<'a>>,
    segments: Vec<Segment>,
}

pub(super) struct Section<'a> {
    pub name: &'a [u8],
    pub kind: elf::SectionType,
    pub address: u64,
    pub size: u64,
    pub offset: u64,
    pub link: usize,
    pub entry_size: u64,
    /// Empty if the file does not hold the contents.
    pub bytes: &'a [u8],
    pub is_loaded: bool,
    pub is_code: bool,
    pub is_compressed: bool,
}

/// No compiler writes a name this long.
const LONGEST_NAME: usize = 1 << 20;

struct Segment {
    offset: u64,
    size: u64,
    address: u64,
    size_in_memory: u64,
    alignment: u64,
    is_code: bool,
    is_writable: bool,
}

/// One entry of a symbol table.
pub(super) struct ElfSymbol<'a> {
    /// Where its name is in the table of names, and that table from there on.
    name_start: u32,
    from_name: &'a [u8],
    address: u64,
    size: u64,
    section: Option<usize>,
    kind: elf::SymbolType,
    binding: Binding,
    is_hidden: bool,
}

impl<'a> ElfSymbol<'a> {
    pub fn name(&self) -> &'a [u8] {
        &self.from_name[..self.from_name.find_byte(0).unwrap_or(self.from_name.len())]
    }
}

impl Arch {
    /// From what `uname -m` prints.
    pub fn named(name: &[u8]) -> Arch {
        match name {
            b"x86_64" | b"amd64" => Arch::X86_64,
            [b'i', _, b'8', b'6'] | b"x86" => Arch::X86,
            b"aarch64" | b"arm64" => Arch::Aarch64,
            _ if name.starts_with(b"arm") => Arch::Arm,
            _ => Arch::Other,
        }
    }

    /// The 64-bit member of the family, whose machines run the code of both.
    pub(super) fn family(self) -> Arch {
        match self {
            Arch::X86 => Arch::X86_64,
            Arch::Arm => Arch::Aarch64,
            other => other,
        }
    }
}

/// Where the segments of a debug file were in its program. Linkers put each at the first offset
/// after the one before that agrees with its address. They end before the first that is writable,
/// since nothing says how much of that was in the file.
fn as_linked(segments: &[Segment]) -> Vec<Segment> {
    let mut end = 0u64;
    let place = |segment: &Segment| {
        let padding = segment.address.wrapping_sub(end).checked_rem(segment.alignment)?;
        let (offset, size) = (end.checked_add(padding)?, segment.size_in_memory);
        end = offset.checked_add(size)?;
        // Without whole pages, the size of the headers would decide.
        (!segment.is_writable && segment.alignment >= 4096).then_some(Segment {
            offset,
            size,
            ..*segment
        })
    };
    segments.iter().map_while(place).collect()
}

fn damage(offset: u64, what: &str) -> Damage {
    Damage { offset, what: what.to_string() }
}

impl<'a> Elf<'a> {
    /// `None` if `bytes` is not a little-endian ELF file.
    pub fn parse(bytes: &'a [u8]) -> Result<Option<Elf<'a>>, Damage> {
        match bytes.strip_prefix(b"\x7fELF") {
            Some([1, 1, ..]) => Elf::parse_as::<Elf32>(bytes).map(Some),
            Some([2, 1, ..]) => Elf::parse_as::<Elf64>(bytes).map(Some),
            _ => Ok(None),
        }
    }

    fn parse_as<H: FileHeader<Endian = LE>>(bytes: &'a [u8]) -> Result<Elf<'a>, Damage> {
        let header = H::parse(bytes).map_err(|_| damage(0, "the ELF header is damaged"))?;
        let programs = header.program_headers(LE, bytes).map_err(|_| {
            damage(header.e_phoff(LE).into(), "the program headers do not fit in the file")
        })?;
        let table = header.sections(LE, bytes).map_err(|_| {
            damage(header.e_shoff(LE).into(), "the section headers do not fit in the file")
        })?;
        let section = |(index, section): (usize, &H::SectionHeader)| {
            let at = header.e_shoff(LE).into() + (index * size_of::<H::SectionHeader>()) as u64;
            let bad = |_| damage(at, "a section header points outside the file");
            let name = table.section_name(LE, section).map_err(bad)?;
            Ok(Section {
                name,
                kind: section.sh_type(LE),
                address: section.sh_addr(LE).into(),
                size: section.sh_size(LE).into(),
                offset: section.sh_offset(LE).into(),
                link: section.sh_link(LE) as usize,
                entry_size: section.sh_entsize(LE).into(),
                bytes: section.data(LE, bytes).map_err(bad)?,
                is_loaded: section.sh_flags(LE).contains(elf::SHF_ALLOC),
                is_code: section.sh_flags(LE).contains(elf::SHF_EXECINSTR),
                is_compressed: section.sh_flags(LE).contains(elf::SHF_COMPRESSED)
                    || name.starts_with(b".zdebug_"),
            })
        };
        let sections = table.iter().enumerate().map(section).collect::<Result<Vec<_>, _>>()?;
        let of_kind = |kind| programs.iter().filter(move |program| program.p_type(LE) == kind);
        let segments = of_kind(elf::PT_LOAD).map(|program| Segment {
            offset: program.p_offset(LE).into(),
            size: program.p_filesz(LE).into(),
            address: program.p_vaddr(LE).into(),
            size_in_memory: program.p_memsz(LE).into(),
            alignment: program.p_align(LE).into(),
            is_code: program.p_flags(LE).contains(elf::PF_X),
            is_writable: program.p_flags(LE).contains(elf::PF_W),
        });
        let notes = sections.iter().filter(|it| it.kind == elf::SHT_NOTE).map(|it| it.bytes);
        let loaded_notes = of_kind(elf::PT_NOTE).filter_map(|it| it.data(LE, bytes).ok());
        let mut elf = Elf {
            bytes,
            arch: match header.e_machine(LE) {
                elf::EM_386 => Arch::X86,
                elf::EM_X86_64 => Arch::X86_64,
                elf::EM_ARM => Arch::Arm,
                elf::EM_AARCH64 => Arch::Aarch64,
                _ => Arch::Other,
            },
            is_64: header.is_type_64(),
            is_relocatable: header.e_type(LE) == elf::ET_REL,
            is_executable: header.e_type(LE) == elf::ET_EXEC
                || of_kind(elf::PT_INTERP).next().is_some(),
            entry: header.e_entry(LE).into(),
            build_id: notes.chain(loaded_notes).find_map(BuildId::from_notes),
            segments: segments.collect(),
            sections,
        };
        // eu-strip leaves the program's headers in a debug file, but objcopy does not.
        if !elf.has_code()
            && elf.segments.iter().any(|it| it.is_code && it.size < it.size_in_memory)
        {
            elf.segments = as_linked(&elf.segments);
        }
        Ok(elf)
    }

    /// The address that the linker gave to the byte at `offset` in the file.
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        let inside = |segment: &Segment| {
            let within = offset.checked_sub(segment.offset).filter(|at| *at < segment.size)?;
            segment.address.checked_add(within)
        };
        self.segments.iter().find_map(inside)
    }

    /// Where in the file the code at `address` is.
    pub(super) fn offset_of_code(&self, address: u64) -> Option<u64> {
        self.segments.iter().filter(|segment| segment.is_code).find_map(|segment| {
            let within = address.checked_sub(segment.address).filter(|at| *at < segment.size)?;
            segment.offset.checked_add(within)
        })
    }

    /// Whether `address` is in one of the stubs through which other files' functions are called.
    pub(super) fn is_stub(&self, address: u64) -> bool {
        let holds =
            |it: &Section<'_>| address.checked_sub(it.address).is_some_and(|at| at < it.size);
        self.sections.iter().any(|section| holds(section) && section.name.contains_str("plt"))
    }

    /// Whether its own code throws exceptions or cleans up after them.
    pub(super) fn has_exceptions(&self) -> bool {
        self.section(".gcc_except_table").is_some()
            || self.section(".dynstr").is_some_and(|names| names.bytes.contains_str("_throw"))
    }

    /// Whether this is a program rather than a library, and has code at `offset`.
    pub(super) fn is_program_code(&self, offset: u64) -> bool {
        const FLAGS_1: u64 = 0x6fff_fffb;
        const IS_PIE: u64 = 1 << 27;
        let is_static_pie = || {
            let entries = self.section(".dynamic").map_or(&[][..], |it| it.bytes.as_chunks().0);
            let mut entries = entries.as_chunks().0.iter().map(|it| it.map(u64::from_le_bytes));
            entries.any(|[tag, value]| tag == FLAGS_1 && value & IS_PIE != 0)
        };
        let holds = |it: &Segment| offset.checked_sub(it.offset).is_some_and(|at| at < it.size);
        self.segments.iter().any(|segment| segment.is_code && holds(segment))
            && (self.is_executable || is_static_pie())
    }

    /// The lowest address of any code. When a linker discards a function, it leaves what describes
    /// it at address 0 or 1, from where that may reach over functions that were kept.
    pub(super) fn code_start(&self) -> u64 {
        let code = self.sections.iter().filter(|section| section.is_code && section.is_loaded);
        code.map(|section| section.address).min().unwrap_or(0).max(2)
    }

    /// False for a file of debug information alone.
    pub(super) fn has_code(&self) -> bool {
        let text = self.sections.iter().find(|section| section.name == b".text");
        text.map_or_else(|| self.segments.iter().any(|it| it.is_code), |it| !it.bytes.is_empty())
    }

    /// Addresses in the debug information of an unlinked file mean nothing yet.
    pub(super) fn has_dwarf(&self) -> bool {
        !self.is_relocatable && self.section(".debug_info").is_some()
    }

    pub(super) fn has_symtab(&self) -> bool {
        self.section(".symtab").is_some()
    }

    /// The section `name`, if the file holds its contents. GNU's older way to compress
    /// `.debug_info` renames it to `.zdebug_info`.
    pub(super) fn section(&self, name: &str) -> Option<&Section<'a>> {
        let debug = name.as_bytes().strip_prefix(b".debug_");
        let is_it = |theirs: &[u8]| {
            theirs == name.as_bytes()
                || debug.is_some() && theirs.strip_prefix(b".zdebug_") == debug
        };
        self.sections.iter().find(|it| is_it(it.name) && !it.bytes.is_empty())
    }

    /// The file name that starts the section `name`, and the bytes after it.
    pub(super) fn link(&self, name: &str) -> Option<(&'a [u8], &'a [u8])> {
        self.section(name)?.bytes.split_once_str("\0")
    }

    /// The path and id of the file into which `dwz` moved part of this one's debug information.
    pub(super) fn shared_debug_link(&self) -> Option<(&'a [u8], Option<BuildId>)> {
        let gnu = self.link(".gnu_debugaltlink").map(|(path, id)| (path, BuildId::new(id)));
        gnu.or_else(|| self.supplement().filter(|(path, _)| !path.is_empty()))
    }

    /// Whether this is the file that a [`Elf::shared_debug_link`] means by `id`.
    pub(super) fn is_shared_debug(&self, id: BuildId) -> bool {
        self.build_id == Some(id) || self.supplement() == Some((b"", Some(id)))
    }

    /// DWARF 5's form of that link: a version, a flag, the path, and the length and bytes of the
    /// id. The shared file has it too, without a path.
    fn supplement(&self) -> Option<(&'a [u8], Option<BuildId>)> {
        let (path, rest) = self.section(".debug_sup")?.bytes.get(3..)?.split_once_str("\0")?;
        Some((path, BuildId::new(rest.get(1..)?)))
    }

    /// The contents of the section `name`, decompressed; empty if there is none.
    pub(super) fn contents(&self, name: &str) -> Result<&'a [u8], Damage> {
        let Some(section) = self.section(name) else { return Ok(&[]) };
        if !section.is_compressed {
            return Ok(section.bytes);
        }
        let inflate = match self.is_64 {
            _ if section.name.starts_with(b".zdebug_") => inflate_gnu,
            true => inflate::<Elf64>,
            false => inflate::<Elf32>,
        };
        let bad = || damage(section.offset, &format!("{name} cannot be decompressed"));
        inflate(section.bytes).ok_or_else(bad)
    }

    fn is_wanted(&self, entry: &ElfSymbol<'_>, section: &Section<'_>) -> bool {
        let is_named = match entry.kind {
            elf::STT_FUNC | elf::STT_GNU_IFUNC | elf::STT_OBJECT => true,
            // ARM marks code and data with `$a`, `$x` and so on. `contains_str` would set up a
            // search for each symbol.
            elf::STT_NOTYPE => {
                !entry.is_hidden
                    && !entry.from_name.starts_with(b"$")
                    && !entry.name().is_empty()
                    && section.name.windows(4).any(|part| part == b"text")
            }
            _ => false,
        };
        // Every section of an unlinked file starts at 0.
        let is_placed = section.is_loaded && (!self.is_relocatable || section.name == b".text");
        is_named && is_placed && entry.name_start != 0
    }

    fn names_of(&self, symbols: &Section<'a>) -> &'a [u8] {
        self.sections.get(symbols.link).map_or(&[], |section| section.bytes)
    }

    fn count_entries(&self, symbols: &Section<'_>) -> usize {
        symbols.bytes.len() / if self.is_64 { 24 } else { 16 }
    }

    #[inline]
    pub(super) fn entry(
        &self,
        symbols: &Section<'a>,
        index: usize,
    ) -> Result<ElfSymbol<'a>, Damage> {
        let entry = if self.is_64 { entry::<Elf64> } else { entry::<Elf32> };
        entry(symbols.bytes, index, self.names_of(symbols)).ok_or_else(|| {
            damage(symbols.offset, &format!("symbol {index} of this table is out of bounds"))
        })
    }
}

impl Elf<'static> {
    /// The functions, variables and labels of `.symtab` or `.dynsym`.
    pub fn add_symbols(&self, name: &str, table: &mut SymbolTable) -> Result<(), Damage> {
        let Some(symbols) = self.section(name) else { return Ok(()) };
        let names = self.names_of(symbols);
        if !names.chunks_exact(LONGEST_NAME).all(|chunk| chunk.contains(&0)) {
            return Err(damage(symbols.offset, "the names of the symbols have no ends"));
        }
        table.start_file(names);
        table.reserve(self.count_entries(symbols), 0);
        for index in 0..self.count_entries(symbols) {
            let entry = self.entry(symbols, index)?;
            let section = entry.section.and_then(|index| self.sections.get(index));
            let Some(section) = section.filter(|section| self.is_wanted(&entry, section)) else {
                continue;
            };
            let is_thumb = self.arch == Arch::Arm && entry.kind == elf::STT_FUNC;
            let start = entry.address & !u64::from(is_thumb);
            let end = match entry.size {
                0 => End::NoLaterThan(section.address.saturating_add(section.size)),
                size => End::At(start.saturating_add(size)),
            };
            table.push_from_file(entry.name_start, start, end, entry.binding);
        }
        Ok(())
    }

    /// The symbols of the small ELF file that Android and Fedora pack into `.gnu_debugdata`.
    pub fn add_packed_symbols(&self, table: &mut SymbolTable) -> Result<(), Damage> {
        let Some(section) = self.section(".gnu_debugdata") else { return Ok(()) };
        let bad = || damage(section.offset, ".gnu_debugdata is damaged");
        let bytes = Packing::Xz.unpack(section.bytes, None).ok_or_else(bad)?;
        let packed = Elf::parse(bytes).ok().flatten().ok_or_else(bad)?;
        packed.add_symbols(".symtab", table).map_err(|_| bad())
    }
}

fn entry<'a, H: FileHeader<Endian = LE>>(
    symbols: &[u8],
    index: usize,
    names: &'a [u8],
) -> Option<ElfSymbol<'a>> {
    let bytes = symbols.get(index.checked_mul(size_of::<H::Sym>())?..)?;
    let (symbol, _) = pod::from_bytes::<H::Sym>(bytes).ok()?;
    let name_start = symbol.st_name(LE);
    Some(ElfSymbol {
        name_start,
        from_name: names.get(name_start as usize..).filter(|rest| !rest.is_empty())?,
        address: symbol.st_value(LE).into(),
        size: symbol.st_size(LE).into(),
        section: symbol.st_shndx(LE).index().map(usize::from),
        kind: symbol.st_type(),
        binding: match symbol.st_bind() {
            elf::STB_GLOBAL => Binding::Global,
            elf::STB_WEAK => Binding::Weak,
            _ => Binding::Local,
        },
        is_hidden: matches!(symbol.st_visibility(), elf::STV_HIDDEN | elf::STV_INTERNAL),
    })
}

fn inflate<H: FileHeader<Endian = LE>>(section: &[u8]) -> Option<&'static [u8]> {
    let (header, packed) = pod::from_bytes::<H::CompressionHeader>(section).ok()?;
    let packing = match header.ch_type(LE) {
        elf::ELFCOMPRESS_ZLIB => Packing::Zlib,
        elf::ELFCOMPRESS_ZSTD => Packing::Zstd,
        _ => return None,
    };
    packing.unpack(packed, Some(header.ch_size(LE).into()))
}

fn inflate_gnu(section: &[u8]) -> Option<&'static [u8]> {
    let (size, packed) = section.strip_prefix(b"ZLIB")?.split_first_chunk()?;
    Packing::Zlib.unpack(packed, Some(u64::from_be_bytes(*size)))
}
