//! Finds what `-gsplit-dwarf` left out of a program: in a `.dwo` file for each unit, or in one
//! `.dwp` package of them all.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use gimli::{DwarfPackage, SectionId, UnitRef};

use super::Slice;
use crate::symbols::binary::Faults;
use crate::symbols::elf::{Damage, Elf};
use crate::symbols::file::{self, as_path, under};

#[derive(Default)]
pub struct SplitFiles {
    symfs: Option<PathBuf>,
    /// Where the program and its debug file are, or were.
    programs: Vec<PathBuf>,
    faults: Faults,
    packages: OnceCell<Vec<DwarfPackage<Slice>>>,
}

impl SplitFiles {
    pub fn new(symfs: Option<PathBuf>, mut programs: Vec<PathBuf>, faults: Faults) -> SplitFiles {
        programs.dedup();
        SplitFiles { symfs, programs, faults, packages: OnceCell::new() }
    }

    /// The unit that has the id of `skeleton`, and its sections.
    pub(super) fn find(
        &self,
        skeleton: UnitRef<'_, Slice>,
    ) -> Option<(gimli::Dwarf<Slice>, gimli::Unit<Slice>)> {
        let id = skeleton.dwo_id?;
        let packaged = (self.packages.get_or_init(|| self.open_packages()).iter())
            .filter_map(|package| package.find_cu(id, skeleton.dwarf).ok()?);
        let loose = self.places(skeleton).into_iter().flatten().filter_map(|path| {
            let elf = self.open(&path)?;
            let mut sections = self.faults.check(&path, gimli::Dwarf::load(|id| part(&elf, id)))?;
            sections.make_dwo(skeleton.dwarf);
            Some(sections)
        });
        let found = packaged.chain(loose).find_map(|sections| {
            let headers = sections.units().map_while(Result::ok);
            let mut units = headers.filter_map(|header| sections.unit(header).ok());
            let mut unit = units.find(|unit| unit.dwo_id == Some(id))?;
            unit.copy_relocated_attributes(skeleton.unit);
            Some((sections, unit))
        });
        if let (None, Some((_, built))) = (&found, names(skeleton)) {
            self.faults.note_absent(&built);
        }
        found
    }

    fn places(&self, skeleton: UnitRef<'_, Slice>) -> Option<Vec<PathBuf>> {
        let (name, built) = names(skeleton)?;
        let mut places = Vec::from_iter(self.symfs.as_ref().map(|root| under(root, &built)));
        places.push(built);
        for program in &self.programs {
            places.push(program.with_file_name(name));
            places.push(program.with_file_name(name.file_name()?));
        }
        Some(places)
    }

    fn open_packages(&self) -> Vec<DwarfPackage<Slice>> {
        let open = |program: &PathBuf| {
            let mut path = program.clone();
            path.as_mut_os_string().push(".dwp");
            let elf = self.open(&path)?;
            let load = |id| self.faults.check(&path, part(&elf, id)).ok_or(gimli::Error::Io);
            DwarfPackage::load(load, Slice::default()).ok()
        };
        self.programs.iter().filter_map(open).collect()
    }

    fn open(&self, path: &Path) -> Option<Elf<'static>> {
        self.faults.check(path, Elf::parse(file::map_until_exit(path)?))?
    }
}

/// The name that `skeleton` has for its `.dwo` file, and where the compiler put that.
fn names(skeleton: UnitRef<'_, Slice>) -> Option<(&'static Path, PathBuf)> {
    let name = as_path(skeleton.attr_string(skeleton.dwo_name().ok()??).ok()?.slice());
    Some((name, as_path(skeleton.comp_dir.map_or(&[], |dir| dir.slice())).join(name)))
}

/// No section is left out, since a package's index points into all of them.
fn part(elf: &Elf<'static>, id: SectionId) -> Result<Slice, Damage> {
    let bytes = id.dwo_name().map(|name| elf.contents(name)).transpose()?;
    Ok(Slice::new(bytes.unwrap_or_default(), gimli::LittleEndian))
}
