//! Finds a few kinds of entries among all those of a unit.
//!
//! An entry does not say how long it is, so none can be passed over unread. gimli works the length
//! out from the form of each attribute. Here that is done once for each abbreviation, since a large
//! program has millions of entries and a few hundred of those.

use gimli::constants::*;
use gimli::{Abbreviation, Reader, UnitOffset, UnitRef};

use super::Slice;

/// Abbreviations whose codes differ by a multiple of this take turns.
const SHAPES: usize = 256;

/// How to get to the end of the entries that have one abbreviation.
struct Shape<'a> {
    abbreviation: &'a Abbreviation,
    code: u64,
    is_wanted: bool,
    has_children: bool,
    /// The attributes of no fixed length, each with the bytes since the last one.
    varying: Vec<(usize, Varying)>,
    /// The bytes after those.
    rest: usize,
}

#[derive(Clone, Copy)]
enum Varying {
    Number,
    /// A number, and then so many bytes.
    Block,
    Text,
    /// Compilers hardly write the other forms, so they are left to gimli.
    Rare(gimli::AttributeSpecification),
}

/// Calls `visit` with the offset, the depth and the abbreviation of each entry that is wanted.
pub(super) fn skim(
    unit: UnitRef<'_, Slice>,
    is_wanted: impl Fn(&Abbreviation) -> bool,
    mut visit: impl FnMut(UnitOffset, isize, &Abbreviation) -> gimli::Result<()>,
) -> gimli::Result<()> {
    let root = unit.header.root_offset();
    let mut input = unit.header.range_from(root..)?;
    let (end, mut depth) = (root.0 + input.len(), 0);
    let mut shapes: [Option<Shape<'_>>; SHAPES] = [const { None }; SHAPES];
    while !input.is_empty() {
        let entry = UnitOffset(end - input.len());
        let code = read_number(&mut input)?;
        if code == 0 {
            depth -= 1;
            continue;
        }
        let shape = match &mut shapes[code as usize % SHAPES] {
            Some(shape) if shape.code == code => shape,
            slot => slot.insert(Shape::new(unit.unit, code, &is_wanted)?),
        };
        if shape.is_wanted {
            visit(entry, depth, shape.abbreviation)?;
        }
        depth += isize::from(shape.has_children);
        for &(before, varying) in &shape.varying {
            input.skip(before)?;
            match varying {
                Varying::Number => input.skip_leb128()?,
                Varying::Block => {
                    read_number(&mut input).and_then(|len| input.skip(len as usize))?
                }
                Varying::Text => _ = input.read_null_terminated_slice()?,
                Varying::Rare(attribute) => {
                    let mut entries = unit.entries_raw(Some(UnitOffset(end - input.len())))?;
                    entries.skip_attributes(&[attribute])?;
                    input.skip(entries.next_offset().0 + input.len() - end)?;
                }
            }
        }
        input.skip(shape.rest)?;
    }
    Ok(())
}

#[inline]
fn read_number(input: &mut Slice) -> gimli::Result<u64> {
    match input.slice() {
        [small @ ..0x80, ..] => input.skip(1).map(|()| u64::from(*small)),
        _ => input.read_uleb128(),
    }
}

impl<'a> Shape<'a> {
    #[cold]
    fn new(
        unit: &'a gimli::Unit<Slice>,
        code: u64,
        is_wanted: impl Fn(&Abbreviation) -> bool,
    ) -> gimli::Result<Shape<'a>> {
        let unknown = gimli::Error::InvalidAbbreviationCode(code);
        let abbreviation = unit.abbreviations.get(code).ok_or(unknown)?;
        let (mut varying, mut rest) = (Vec::new(), 0);
        for attribute in abbreviation.attributes() {
            match attribute.size(&unit.header) {
                Some(size) => rest += size,
                None => varying.push((std::mem::take(&mut rest), Varying::of(*attribute))),
            }
        }
        let (is_wanted, has_children) = (is_wanted(abbreviation), abbreviation.has_children());
        Ok(Shape { abbreviation, code, is_wanted, has_children, varying, rest })
    }
}

impl Varying {
    fn of(attribute: gimli::AttributeSpecification) -> Varying {
        const NUMBERS: [DwForm; 6] = [
            DW_FORM_udata,
            DW_FORM_sdata,
            DW_FORM_strx,
            DW_FORM_addrx,
            DW_FORM_loclistx,
            DW_FORM_rnglistx,
        ];
        match attribute.form() {
            form if NUMBERS.contains(&form) => Varying::Number,
            form if [DW_FORM_exprloc, DW_FORM_block].contains(&form) => Varying::Block,
            form if form == DW_FORM_string => Varying::Text,
            _ => Varying::Rare(attribute),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::skim;
    use crate::symbols::dwarf::Dwarf;
    use crate::symbols::elf::Elf;
    use crate::symbols::file::map_until_exit;

    #[test]
    fn it_meets_the_entries_of_this_program_as_gimli_does() {
        let bytes = map_until_exit(&std::env::current_exe().unwrap()).unwrap();
        let dwarf = Dwarf::load(&Elf::parse(bytes).unwrap().unwrap(), None).unwrap();
        let (sections, mut compared) = (&*dwarf.units.sections, 0);
        for header in sections.units() {
            let unit = sections.unit(header.unwrap()).unwrap();
            let mut entries = unit.entries();
            let compare = |offset, depth, abbreviation: &gimli::Abbreviation| {
                let entry = entries.next_dfs()?.unwrap();
                let wanted = (entry.offset(), entry.depth(), entry.tag());
                assert_eq!((offset, depth, abbreviation.tag()), wanted);
                compared += 1;
                Ok(())
            };
            skim(unit.unit_ref(sections), |_| true, compare).unwrap();
            assert!(entries.next_dfs().unwrap().is_none());
        }
        assert!(compared > 10_000, "{compared}");
    }
}
