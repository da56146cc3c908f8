//! Inlined functions and source lines.
//!
//! The C library alone has thousands of compilation units, so only those that were sampled are
//! read, and of those only the functions that were sampled.

mod inliners;
mod lines;
mod names;
mod outline;
mod skim;
mod split;
mod unit;

use std::cell::OnceCell;
use std::sync::Arc;

use foldhash::HashSet;
use gimli::{EndianSlice, LittleEndian, SectionId};

pub use self::lines::FileLine;
use self::lines::LineTable;
pub(super) use self::split::SplitFiles;
use self::unit::Units;
use super::elf::{Damage, Elf};
use super::ranges::RangeMap;

pub(super) type Slice = EndianSlice<'static, LittleEndian>;

pub(super) struct Dwarf {
    units: Units,
    /// Those of the file into which `dwz` moved what several files have in common.
    shared: Option<Units>,
    /// Where `.debug_info` is in its file.
    offset: u64,
    /// See [`Elf::code_start`].
    code_start: u64,
    /// The offset of the unit for each address that `.debug_aranges` lists.
    index: RangeMap<usize>,
    listed: HashSet<usize>,
    /// The same for the other units. clang and Go list none.
    unlisted: OnceCell<RangeMap<usize>>,
}

/// One of the functions that an instruction belongs to, and the line in that function.
#[derive(Default)]
pub struct Scope {
    /// Mangled, if the compiler recorded that form.
    pub name: Option<Arc<[u8]>>,
    /// Whether `name` is the linker's name, and not one that was pieced together.
    pub is_whole: bool,
    pub line: Option<FileLine>,
}

/// How much to find out about an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Names,
    NamesAndLines,
}

impl Dwarf {
    pub fn load(elf: &Elf<'static>, shared: Option<&Elf<'static>>) -> Result<Dwarf, Damage> {
        // `.debug_info` takes longer to decompress than all the rest, so it gets a thread.
        let load = |id: SectionId| section(elf, id);
        let mut sections = std::thread::scope(|scope| {
            let info = || load(SectionId::DebugInfo);
            let is_slow = elf.section(".debug_info").is_some_and(|it| it.is_compressed);
            let thread = is_slow.then(|| std::thread::Builder::new().spawn_scoped(scope, info));
            let mut sections = gimli::Dwarf::load(|id| match id {
                SectionId::DebugInfo => Ok(Slice::default()),
                _ => load(id),
            })?;
            let joined = thread.and_then(|thread| thread.ok()?.join().ok());
            sections.debug_info = joined.unwrap_or_else(info)?.into();
            Ok(sections)
        })?;
        if let Some(shared) = shared {
            sections.load_sup(|id| section(shared, id))?;
        }
        let code_start = elf.code_start();
        let (mut ranges, mut listed) = (Vec::new(), HashSet::default());
        for header in sections.debug_aranges.headers().map_while(Result::ok) {
            let unit = header.debug_info_offset().0;
            for entry in header.entries().flatten().filter(|it| it.address() >= code_start) {
                ranges.push((entry.range().begin..entry.range().end, unit));
                listed.insert(unit);
            }
        }
        Ok(Dwarf {
            shared: sections.sup.clone().map(Units::new),
            units: Units::new(Arc::new(sections)),
            offset: elf.section(".debug_info").map_or(0, |section| section.offset),
            code_start,
            index: RangeMap::sorted(ranges),
            listed,
            unlisted: OnceCell::new(),
        })
    }

    /// The functions at `address`, outermost first.
    pub fn scopes(
        &mut self,
        address: u64,
        detail: Detail,
        split: &SplitFiles,
    ) -> Result<Vec<Scope>, Damage> {
        self.find_scopes(address, detail, split).map_err(|err| Damage {
            offset: self.offset,
            what: format!("the debug information is damaged ({err})"),
        })
    }

    fn find_scopes(
        &mut self,
        address: u64,
        detail: Detail,
        split: &SplitFiles,
    ) -> gimli::Result<Vec<Scope>> {
        let unlisted = || self.unlisted.get_or_init(|| self.index_unlisted()).get(address);
        let Some((_, &offset)) = self.index.get(address).or_else(unlisted) else {
            return Ok(Vec::new());
        };
        let code_start = self.code_start;
        let mut home = unit::Home::Main(offset);
        let main = self.units.get(offset)?;
        if main.join_split(split).is_some() {
            home = unit::Home::Split(offset);
        }
        let calls = self.unit(home)?.calls_at(address, code_start)?;
        let mut scopes = Vec::with_capacity(calls.len());
        for call in &calls {
            let name = self.name(home, call.entry)?;
            scopes.push(Scope { name: name.text, is_whole: name.is_whole, line: None });
        }
        if detail == Detail::NamesAndLines {
            let lines = self.units.get(offset)?.lines(code_start)?;
            // A function's line is that of the call that the next one was inlined at.
            for (scope, inner) in scopes.iter_mut().zip(calls.iter().skip(1)) {
                scope.line = inner.file.and_then(|file| lines.line(file, inner.line));
            }
            match scopes.last_mut() {
                Some(innermost) => innermost.line = lines.find(address),
                None => scopes.push(Scope { line: lines.find(address), ..Scope::default() }),
            }
        }
        Ok(scopes)
    }

    fn index_unlisted(&self) -> RangeMap<usize> {
        let (sections, mut index) = (&*self.units.sections, RangeMap::default());
        for header in sections.units().map_while(Result::ok) {
            use gimli::UnitType::{Compilation, Skeleton};
            let offset = header.offset().0;
            if self.listed.contains(&offset) || !matches!(header.type_(), Compilation | Skeleton(_))
            {
                continue;
            }
            let Ok(unit) = sections.unit(header) else { continue };
            let stated = sections.unit_ranges(&unit).into_iter().flatten().map_while(Result::ok);
            let mut ranges: Vec<_> = stated.map(|range| range.begin..range.end).collect();
            // Some assemblers give the addresses only with the lines.
            if ranges.is_empty()
                && let Ok(lines) = LineTable::parse(unit.unit_ref(sections), self.code_start)
            {
                ranges.extend(lines.ranges());
            }
            for range in ranges.into_iter().filter(|range| range.start >= self.code_start) {
                index.insert(range, offset);
            }
        }
        index
    }
}

fn section(elf: &Elf<'static>, id: SectionId) -> Result<Slice, Damage> {
    use SectionId::*;
    // These are large and say nothing about functions, so they are not worth decompressing.
    let bytes = match id {
        DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro | DebugNames | DebugTypes => &[],
        _ => elf.contents(id.name())?,
    };
    Ok(EndianSlice::new(bytes, LittleEndian))
}
