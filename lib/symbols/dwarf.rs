//! Inlined functions and source lines.

use std::borrow::Cow;

use gimli::{EndianSlice, LittleEndian, SectionId};

use super::Elf;
use super::elf::Damage;

pub(super) type Slice = EndianSlice<'static, LittleEndian>;

pub(super) struct Dwarf {
    context: addr2line::Context<Slice>,
    /// Where `.debug_info` is in its file.
    offset: u64,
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
        let mut dwarf = gimli::Dwarf::load(|id| section(elf, id))?;
        if let Some(shared) = shared {
            dwarf.load_sup(|id| section(shared, id))?;
        }
        let offset = elf.section(".debug_info").map_or(0, |section| section.offset);
        let context = addr2line::Context::from_dwarf(dwarf).map_err(|err| damage(offset, err))?;
        Ok(Dwarf { context, offset })
    }

    /// The functions at `address`, outermost first.
    pub fn scopes(&self, address: u64) -> Result<Vec<Scope<'_>>, Damage> {
        let bad = |err| damage(self.offset, err);
        let mut frames = self.context.find_frames(address).skip_all_loads().map_err(bad)?;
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
