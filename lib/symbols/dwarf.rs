//! Inlined functions and source lines.
//!
//! `addr2line` starts by reading the head of every compilation unit, and the C library alone has
//! thousands. So where the file has an index, it is shown only the units that were sampled.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use foldhash::HashMap;
use gimli::{DebugInfoOffset, EndianSlice, LittleEndian, Section as _, SectionId};

use super::elf::{Damage, Elf};
use super::ranges::RangeMap;

pub(super) type Slice = EndianSlice<'static, LittleEndian>;

type Context = addr2line::Context<Slice>;

pub(super) struct Dwarf {
    sections: Arc<gimli::Dwarf<Slice>>,
    /// Where `.debug_info` is in its file.
    offset: u64,
    /// The offset of the unit for each address that `.debug_aranges` lists.
    index: RangeMap<usize>,
    /// `None` for a unit that makes no sense on its own.
    units: HashMap<usize, OnceCell<Option<Context>>>,
    whole: OnceCell<gimli::Result<Context>>,
}

/// One of the functions that an instruction belongs to, and the line in that function.
pub struct Scope<'a> {
    /// Mangled, if the compiler recorded that form.
    pub name: Option<&'a [u8]>,
    /// Whether `name` is the linker's name, and not just the last part of a C++ name.
    pub is_whole: bool,
    pub line: Option<(&'a str, u32)>,
}

impl Dwarf {
    /// `shared` is the file into which `dwz` moved what several files have in common.
    pub fn load(elf: &Elf<'static>, shared: Option<&Elf<'static>>) -> Result<Dwarf, Damage> {
        // `.debug_info` takes longer to decompress than all the rest, so it gets a thread.
        let mut dwarf = std::thread::scope(|scope| {
            let info = || section(elf, SectionId::DebugInfo);
            let thread = std::thread::Builder::new().spawn_scoped(scope, info);
            let mut dwarf = gimli::Dwarf::load(|id| match id {
                SectionId::DebugInfo => Ok(Slice::default()),
                _ => section(elf, id),
            })?;
            let joined = thread.ok().and_then(|thread| thread.join().ok());
            dwarf.debug_info = joined.unwrap_or_else(info)?.into();
            Ok(dwarf)
        })?;
        if let Some(shared) = shared {
            dwarf.load_sup(|id| section(shared, id))?;
        }
        let offset = elf.section(".debug_info").map_or(0, |section| section.offset);
        let (mut index, mut units) = (RangeMap::default(), HashMap::default());
        for header in dwarf.debug_aranges.headers().map_while(Result::ok) {
            let unit = header.debug_info_offset().0;
            units.insert(unit, OnceCell::new());
            for entry in header.entries().map_while(Result::ok) {
                // The linker leaves code that it discarded at address 0.
                if entry.address() != 0 {
                    index.insert(entry.range().begin..entry.range().end, unit);
                }
            }
        }
        Ok(Dwarf { sections: Arc::new(dwarf), offset, index, units, whole: OnceCell::new() })
    }

    /// The functions at `address`, outermost first.
    pub fn scopes(&self, address: u64) -> Result<Vec<Scope<'_>>, Damage> {
        let bad = |err| damage(self.offset, err);
        let context = self.context(address).map_err(bad)?;
        let mut frames = context.find_frames(address).skip_all_loads().map_err(bad)?;
        let mut scopes = Vec::new();
        while let Some(addr2line::Frame { function, location, .. }) = frames.next().map_err(bad)? {
            scopes.push(Scope {
                name: function.as_ref().map(|function| function.name.slice()),
                is_whole: function
                    .is_some_and(|it| it.name.starts_with(b"_Z") || is_c(it.language)),
                line: location.and_then(|location| location.file.zip(location.line)),
            });
        }
        scopes.reverse();
        Ok(scopes)
    }

    fn context(&self, address: u64) -> gimli::Result<&Context> {
        if let Some((_, &unit)) = self.index.get(address)
            && let Some(context) = self.units[&unit].get_or_init(|| self.unit_alone(unit))
        {
            return Ok(context);
        }
        let whole = self.whole.get_or_init(|| Context::from_arc_dwarf(Arc::clone(&self.sections)));
        whole.as_ref().map_err(|err| *err)
    }

    /// A context for the unit at `offset`, unless it may refer to others.
    fn unit_alone(&self, offset: usize) -> Option<Context> {
        let all = &*self.sections;
        let header = all.debug_info.header_from_offset(DebugInfoOffset(offset)).ok()?;
        let abbreviations = header.abbreviations(&all.debug_abbrev).ok()?;
        let mut attributes =
            (1..).map_while(|code| abbreviations.get(code)).flat_map(|it| it.attributes());
        let is_local = |form| !matches!(form, gimli::DW_FORM_ref_addr | gimli::DW_FORM_indirect);
        if all.sup.is_some() || !attributes.all(|attribute| is_local(attribute.form())) {
            return None;
        }
        let bytes = all.debug_info.reader().slice().get(offset..)?;
        let unit = Slice::new(bytes.get(..header.length_including_self())?, LittleEndian);
        let alone = gimli::Dwarf {
            debug_info: unit.into(),
            debug_abbrev: all.debug_abbrev,
            debug_addr: all.debug_addr,
            debug_line: all.debug_line,
            debug_line_str: all.debug_line_str,
            debug_str: all.debug_str,
            debug_str_offsets: all.debug_str_offsets,
            ranges: all.ranges,
            ..gimli::Dwarf::default()
        };
        Context::from_dwarf(alone).ok()
    }
}

fn is_c(language: Option<gimli::DwLang>) -> bool {
    use gimli::constants::*;
    let languages =
        [DW_LANG_C, DW_LANG_C89, DW_LANG_C99, DW_LANG_C11, DW_LANG_C17, DW_LANG_Mips_Assembler];
    language.is_some_and(|language| languages.contains(&language))
}

fn section(elf: &Elf<'static>, id: SectionId) -> Result<Slice, Damage> {
    use SectionId::*;
    // These are large and say nothing about functions, so they are not worth decompressing.
    let bytes = match id {
        DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro | DebugNames | DebugTypes => &[],
        _ => for_good(elf.contents(id.name())?),
    };
    Ok(EndianSlice::new(bytes, LittleEndian))
}

/// Keeps a decompressed section for the rest of the run, like the file that it came from.
pub(super) fn for_good(bytes: Cow<'static, [u8]>) -> &'static [u8] {
    match bytes {
        Cow::Borrowed(bytes) => bytes,
        Cow::Owned(bytes) => bytes.leak(),
    }
}

fn damage(offset: u64, err: gimli::Error) -> Damage {
    Damage { offset, what: format!("the debug information is damaged ({err})") }
}
