//! The name of a function in the debug information.
//!
//! An inlined call points to its function, and that to its declaration, perhaps in another unit
//! or file. gcc gives no mangled name to a C++ function that other files cannot call, so its name
//! is put together from the classes and namespaces around that declaration.

use std::sync::Arc;

use gimli::{AttributeValue, DwTag, UnitOffset};

use super::Dwarf;
use super::unit::Home;
use crate::symbols::name::demangle;

/// The most entries that are read for one name. References may form a circle.
const MOST_ENTRIES: usize = 64;

#[derive(Clone)]
pub(super) struct FunctionName {
    pub text: Option<Arc<[u8]>>,
    /// See [`super::Scope::is_whole`].
    pub is_whole: bool,
}

/// What an entry and those that it points to say about a function, class or namespace.
struct Declaration {
    tag: DwTag,
    mangled: Option<&'static [u8]>,
    plain: Option<&'static [u8]>,
    /// The last of those entries.
    home: Home,
    entry: UnitOffset,
}

impl Dwarf {
    pub(super) fn name(&mut self, home: Home, entry: UnitOffset) -> gimli::Result<FunctionName> {
        let unit = self.unit(home)?;
        if let Some(name) = unit.names.get(&entry) {
            return Ok(name.clone());
        }
        let (is_c, mut allowance) = (unit.is_c, MOST_ENTRIES);
        let function = self.declaration(home, entry, &mut allowance)?;
        let text = match (function.mangled, function.plain) {
            (None, Some(plain)) if !is_c => Some(self.qualify(plain, &function, allowance)?.into()),
            (mangled, plain) => mangled.or(plain).map(Arc::from),
        };
        let is_whole = is_c || function.mangled.is_some_and(|name| name.starts_with(b"_Z"));
        let name = FunctionName { text, is_whole };
        self.unit(home)?.names.insert(entry, name.clone());
        Ok(name)
    }

    /// Puts the scopes of `function` before its `plain` name.
    fn qualify(
        &mut self,
        plain: &[u8],
        function: &Declaration,
        mut allowance: usize,
    ) -> gimli::Result<Vec<u8>> {
        let mut name = plain.to_vec();
        let (mut home, mut entry) = (function.home, function.entry);
        while allowance > 0
            && let Some(owner) = self.unit(home)?.owners()?.of(entry)
        {
            let owner = self.declaration(home, owner, &mut allowance)?;
            if let (gimli::DW_TAG_subprogram, Some(mangled)) = (owner.tag, owner.mangled) {
                return Ok([&*demangle(mangled), b"::", &name].concat());
            }
            let scope: &[u8] = match owner.plain {
                Some(plain) => plain,
                None if owner.tag == gimli::DW_TAG_namespace => b"(anonymous namespace)",
                None if name.starts_with(b"operator()") => b"{lambda}",
                None => b"{unnamed type}",
            };
            name = [scope, b"::", &name].concat();
            (home, entry) = (owner.home, owner.entry);
        }
        Ok(name)
    }

    fn declaration(
        &mut self,
        home: Home,
        entry: UnitOffset,
        allowance: &mut usize,
    ) -> gimli::Result<Declaration> {
        let mut found =
            Declaration { tag: gimli::DW_TAG_null, mangled: None, plain: None, home, entry };
        while *allowance > 0 {
            *allowance -= 1;
            let unit = self.unit(found.home)?.view();
            let entry = unit.entry(found.entry)?;
            let text = |name| Some(unit.attr_string(entry.attr_value(name)?).ok()?.slice());
            found.tag = entry.tag();
            found.plain = found.plain.or_else(|| text(gimli::DW_AT_name));
            found.mangled =
                text(gimli::DW_AT_linkage_name).or_else(|| text(gimli::DW_AT_MIPS_linkage_name));
            let next = (entry.attr_value(gimli::DW_AT_abstract_origin))
                .or_else(|| entry.attr_value(gimli::DW_AT_specification))
                .filter(|_| found.mangled.is_none());
            let Some(next) = next.and_then(|next| self.follow(found.home, next)) else { break };
            (found.home, found.entry) = next;
        }
        Ok(found)
    }

    /// Where a reference in the unit `from` leads.
    pub(super) fn follow(
        &mut self,
        from: Home,
        to: AttributeValue<super::Slice>,
    ) -> Option<(Home, UnitOffset)> {
        match (from, to) {
            (_, AttributeValue::UnitRef(entry)) => Some((from, entry)),
            (Home::Main(_), AttributeValue::DebugInfoRef(offset)) => {
                self.units.locate(offset).map(|(unit, entry)| (Home::Main(unit), entry))
            }
            (Home::Shared(_), AttributeValue::DebugInfoRef(offset))
            | (Home::Main(_), AttributeValue::DebugInfoRefSup(offset)) => {
                let (unit, entry) = self.shared.as_mut()?.locate(offset)?;
                Some((Home::Shared(unit), entry))
            }
            _ => None,
        }
    }
}
