//! Compilation units, each parsed when it is first needed.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;
use gimli::{DebugInfoOffset, UnitOffset};

use super::lines::LineTable;
use super::names::FunctionName;
use super::outline::{Body, InlinedCall, Outline, Owners};
use super::split::SplitFiles;
use super::{Dwarf, Slice};

/// The units of one file.
pub(super) struct Units {
    pub sections: Arc<gimli::Dwarf<Slice>>,
    parsed: HashMap<usize, CompileUnit>,
    /// The offset of each unit, once a reference has led from one to another.
    starts: Vec<usize>,
}

/// Which file a unit is in, and its offset there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    Main(usize),
    Shared(usize),
    /// The `.dwo` file of the unit at this offset in the main file.
    Split(usize),
}

pub(super) struct CompileUnit {
    sections: Arc<gimli::Dwarf<Slice>>,
    head: gimli::Unit<Slice>,
    pub is_c: bool,
    outline: Option<gimli::Result<Outline>>,
    owners: Option<gimli::Result<Owners>>,
    lines: Option<gimli::Result<LineTable>>,
    bodies: HashMap<UnitOffset, Body>,
    pub names: HashMap<UnitOffset, FunctionName>,
    has_sought_split: bool,
    split: Option<Box<CompileUnit>>,
}

impl Units {
    pub fn new(sections: Arc<gimli::Dwarf<Slice>>) -> Units {
        Units { sections, parsed: HashMap::default(), starts: Vec::new() }
    }

    pub fn get(&mut self, offset: usize) -> gimli::Result<&mut CompileUnit> {
        Ok(match self.parsed.entry(offset) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let head =
                    self.sections.unit(self.sections.unit_header(DebugInfoOffset(offset))?)?;
                entry.insert(CompileUnit::new(Arc::clone(&self.sections), head))
            }
        })
    }

    /// Gives back the memory of the unit at `offset`.
    pub fn forget(&mut self, offset: usize) {
        self.parsed.remove(&offset);
    }

    /// The offset of the unit that holds the entry at `offset`, and that of the entry in it.
    pub fn locate(&mut self, offset: DebugInfoOffset) -> Option<(usize, UnitOffset)> {
        if self.starts.is_empty() {
            let headers = self.sections.units().map_while(Result::ok);
            self.starts.extend(headers.map(|header| header.offset().0));
        }
        let start = *self.starts[..self.starts.partition_point(|it| *it <= offset.0)].last()?;
        Some((start, UnitOffset(offset.0 - start)))
    }
}

impl Dwarf {
    pub(super) fn unit(&mut self, home: Home) -> gimli::Result<&mut CompileUnit> {
        let absent = gimli::Error::MissingUnitDie;
        match home {
            Home::Main(offset) => self.units.get(offset),
            Home::Shared(offset) => self.shared.as_mut().ok_or(absent)?.get(offset),
            Home::Split(offset) => self.units.get(offset)?.split.as_deref_mut().ok_or(absent),
        }
    }
}

impl CompileUnit {
    fn new(sections: Arc<gimli::Dwarf<Slice>>, head: gimli::Unit<Slice>) -> CompileUnit {
        use gimli::constants::*;
        const C: [DwLang; 6] =
            [DW_LANG_C, DW_LANG_C89, DW_LANG_C99, DW_LANG_C11, DW_LANG_C17, DW_LANG_Mips_Assembler];
        let root = head.entry(head.header.root_offset()).ok();
        let language = root.and_then(|root| root.attr_value(DW_AT_language));
        let is_c = matches!(language, Some(gimli::AttributeValue::Language(it)) if C.contains(&it));
        CompileUnit {
            sections,
            head,
            is_c,
            outline: Default::default(),
            owners: Default::default(),
            lines: Default::default(),
            bodies: Default::default(),
            names: Default::default(),
            has_sought_split: false,
            split: Default::default(),
        }
    }

    pub fn view(&self) -> gimli::UnitRef<'_, Slice> {
        self.head.unit_ref(&self.sections)
    }

    /// The rest of this unit, if `-gsplit-dwarf` put that in another file which can be found.
    pub fn join_split(&mut self, files: &SplitFiles) -> Option<&CompileUnit> {
        if !std::mem::replace(&mut self.has_sought_split, true) {
            let (sections, head) = files.find(self.view())?;
            self.split = Some(Box::new(CompileUnit::new(Arc::new(sections), head)));
        }
        self.split.as_deref()
    }

    fn outline(&mut self, code_start: u64) -> gimli::Result<&Outline> {
        let parse = || Outline::parse(self.head.unit_ref(&self.sections), code_start);
        self.outline.get_or_insert_with(parse).as_ref().map_err(|err| *err)
    }

    pub fn owners(&mut self) -> gimli::Result<&Owners> {
        let parse = || Owners::parse(self.head.unit_ref(&self.sections));
        self.owners.get_or_insert_with(parse).as_ref().map_err(|err| *err)
    }

    pub fn lines(&mut self, code_start: u64) -> gimli::Result<&LineTable> {
        let parse = || LineTable::parse(self.head.unit_ref(&self.sections), code_start);
        self.lines.get_or_insert_with(parse).as_ref().map_err(|err| *err)
    }

    /// The function at `address`, then each call that was inlined there.
    pub fn calls_at(&mut self, address: u64, code_start: u64) -> gimli::Result<Vec<InlinedCall>> {
        let Some(function) = self.outline(code_start)?.function_at(address) else {
            return Ok(Vec::new());
        };
        let body = match self.bodies.entry(function) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(Body::parse(self.head.unit_ref(&self.sections), function)?)
            }
        };
        Ok(body.calls_at(address))
    }
}
