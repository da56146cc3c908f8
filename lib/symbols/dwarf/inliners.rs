//! Searches all of the debug information for where a function was inlined.

use std::sync::Arc;

use foldhash::HashSet;
use gimli::constants::{DW_AT_abstract_origin, DW_TAG_inlined_subroutine, DW_TAG_subprogram};
use gimli::{AttributeValue, UnitOffset};

use super::unit::Home;
use super::{Dwarf, Slice};

impl Dwarf {
    /// The name of a function that `is_it` rejects, and into which one that it accepts was inlined.
    pub fn inliner_of(&mut self, is_it: impl Fn(&[u8]) -> bool) -> Option<Arc<[u8]>> {
        let headers = self.units.sections.units().map_while(Result::ok);
        let offsets: Vec<usize> = headers.map(|header| header.offset().0).collect();
        offsets.into_iter().find_map(|offset| {
            let found = self.inliner_in(Home::Main(offset), &is_it);
            self.units.forget(offset);
            found
        })
    }

    fn inliner_in(&mut self, home: Home, is_it: impl Fn(&[u8]) -> bool) -> Option<Arc<[u8]>> {
        let mut others = HashSet::default();
        for (caller, origin) in self.inlined_calls(home).ok()? {
            let Some((its_home, callee)) = self.follow(home, origin) else { continue };
            if its_home == home && others.contains(&callee) {
                continue;
            }
            if self.name(its_home, callee).ok()?.text.is_some_and(|name| is_it(&name)) {
                let name = self.name(home, caller).ok()?.text.filter(|name| !is_it(name));
                if name.is_some() {
                    return name;
                }
            } else if its_home == home {
                others.insert(callee);
            }
        }
        None
    }

    /// Each inlined call in a unit: the function that it is in, and a reference to the one it calls.
    fn inlined_calls(
        &mut self,
        home: Home,
    ) -> gimli::Result<Vec<(UnitOffset, AttributeValue<Slice>)>> {
        let unit = self.unit(home)?.view();
        let (mut entries, mut calls) = (unit.entries_raw(None)?, Vec::new());
        let mut functions: Vec<(isize, UnitOffset)> = Vec::new();
        while !entries.is_empty() {
            let (entry, depth) = (entries.next_offset(), entries.next_depth());
            let Some(shape) = entries.read_abbreviation()? else { continue };
            while functions.pop_if(|(theirs, _)| *theirs >= depth).is_some() {}
            if shape.tag() == DW_TAG_subprogram {
                functions.push((depth, entry));
            }
            if shape.tag() != DW_TAG_inlined_subroutine {
                entries.skip_attributes(shape.attributes())?;
                continue;
            }
            for specification in shape.attributes() {
                let attribute = entries.read_attribute(*specification)?;
                if attribute.name() == DW_AT_abstract_origin {
                    calls.extend(functions.last().map(|(_, caller)| (*caller, attribute.value())));
                }
            }
        }
        Ok(calls)
    }
}
