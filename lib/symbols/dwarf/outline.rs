//! Walks a unit's tree of entries: once for its functions, and once in each that was sampled.

use std::ops::Range;

use gimli::constants::*;
use gimli::{Abbreviation, AttributeValue, EntriesRaw, UnitOffset, UnitRef};

use super::Slice;
use super::skim::skim;
use crate::symbols::ranges::RangeMap;

/// The function at each address.
pub(super) struct Outline(RangeMap<UnitOffset>);

/// Each function, class or namespace that is inside another, with that other. Sorted.
pub(super) struct Owners(Vec<(UnitOffset, UnitOffset)>);

/// A function and all that was inlined into it.
pub(super) struct Body {
    /// The function itself is the first.
    calls: Vec<InlinedCall>,
    /// The index of the innermost call at each address.
    innermost: RangeMap<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct InlinedCall {
    pub entry: UnitOffset,
    /// Where the call was written.
    pub file: Option<u64>,
    pub line: u64,
    /// The index of the call that it is in.
    outer: Option<usize>,
}

impl Outline {
    /// Leaves out the functions that start before `code_start`, which the linker discarded.
    pub fn parse(unit: UnitRef<'_, Slice>, code_start: u64) -> gimli::Result<Outline> {
        let has_code = |shape: &Abbreviation| {
            let mut names = shape.attributes().iter().map(|attribute| attribute.name());
            shape.tag() == DW_TAG_subprogram
                && names.any(|name| name == DW_AT_low_pc || name == DW_AT_ranges)
        };
        let mut functions = Vec::new();
        skim(unit, has_code, |entry, _, shape| {
            let mut entries = unit.entries_raw(Some(entry))?;
            entries.read_abbreviation()?;
            let (_, ranges) = read_call(unit, &mut entries, shape, entry)?;
            let kept = ranges.into_iter().filter(|range| range.start >= code_start);
            functions.extend(kept.map(|range| (range, entry)));
            Ok(())
        })?;
        Ok(Outline(RangeMap::sorted(functions)))
    }

    pub fn function_at(&self, address: u64) -> Option<UnitOffset> {
        self.0.get(address).map(|(_, entry)| *entry)
    }
}

impl Owners {
    pub fn parse(unit: UnitRef<'_, Slice>) -> gimli::Result<Owners> {
        const SCOPES: [DwTag; 5] = [
            DW_TAG_subprogram,
            DW_TAG_namespace,
            DW_TAG_class_type,
            DW_TAG_structure_type,
            DW_TAG_union_type,
        ];
        let is_scope = |shape: &Abbreviation| SCOPES.contains(&shape.tag());
        let (mut owners, mut open) = (Vec::new(), Vec::new());
        let is_wanted = |shape: &Abbreviation| is_scope(shape) || shape.has_children();
        skim(unit, is_wanted, |entry, depth, shape| {
            if is_scope(shape) {
                owners.extend(enter(&mut open, depth, entry).map(|owner| (entry, owner)));
            } else {
                leave(&mut open, depth);
            }
            Ok(())
        })?;
        Ok(Owners(owners))
    }

    pub fn of(&self, entry: UnitOffset) -> Option<UnitOffset> {
        let index = self.0.binary_search_by_key(&entry, |(entry, _)| *entry).ok()?;
        Some(self.0[index].1)
    }
}

impl Body {
    pub fn parse(unit: UnitRef<'_, Slice>, function: UnitOffset) -> gimli::Result<Body> {
        let mut body = Body { calls: Vec::new(), innermost: RangeMap::default() };
        let (mut entries, mut open) = (unit.entries_raw(Some(function))?, Vec::new());
        // The depth of a function that is defined inside this one, while in it.
        let mut nested = isize::MAX;
        while !entries.is_empty() && (body.calls.is_empty() || entries.next_depth() > 0) {
            let (entry, depth) = (entries.next_offset(), entries.next_depth());
            let Some(shape) = entries.read_abbreviation()? else { continue };
            if depth <= nested {
                let is_nested = depth > 0 && shape.tag() == DW_TAG_subprogram;
                nested = if is_nested { depth } else { isize::MAX };
            }
            if entry == function || depth < nested && shape.tag() == DW_TAG_inlined_subroutine {
                let (call, ranges) = read_call(unit, &mut entries, shape, entry)?;
                let index = body.calls.len();
                body.calls.push(InlinedCall { outer: enter(&mut open, depth, index), ..call });
                ranges.into_iter().for_each(|range| body.innermost.insert(range, index));
            } else {
                leave(&mut open, depth);
                entries.skip_attributes(shape.attributes())?;
            }
        }
        Ok(body)
    }

    /// Outermost first.
    pub fn calls_at(&self, address: u64) -> Vec<InlinedCall> {
        let innermost = self.innermost.get(address).map(|(_, index)| self.calls[*index]);
        let outer = |call: &InlinedCall| call.outer.map(|index| self.calls[index]);
        let mut calls: Vec<_> = std::iter::successors(innermost, outer).collect();
        calls.reverse();
        calls
    }
}

/// Adds `item` to the entries that are open, and returns the one that it is in.
fn enter<T: Copy>(open: &mut Vec<(isize, T)>, depth: isize, item: T) -> Option<T> {
    leave(open, depth);
    let outer = open.last().map(|(_, outer)| *outer);
    open.push((depth, item));
    outer
}

/// Closes the entries that one at `depth` is not in.
fn leave<T>(open: &mut Vec<(isize, T)>, depth: isize) {
    while open.pop_if(|(theirs, _)| *theirs >= depth).is_some() {}
}

/// Reads the attributes of a function or an inlined call, and gives its addresses too.
fn read_call(
    unit: UnitRef<'_, Slice>,
    entries: &mut EntriesRaw<'_, Slice>,
    shape: &Abbreviation,
    entry: UnitOffset,
) -> gimli::Result<(InlinedCall, Vec<Range<u64>>)> {
    let mut call = InlinedCall { entry, file: None, line: 0, outer: None };
    let (mut start, mut end, mut size, mut ranges) = (None, None, None, Vec::new());
    for specification in shape.attributes() {
        let attribute = entries.read_attribute(*specification)?;
        match attribute.name() {
            gimli::DW_AT_low_pc => start = unit.attr_address(attribute.value())?,
            gimli::DW_AT_high_pc => match attribute.value() {
                AttributeValue::Udata(bytes) => size = Some(bytes),
                address => end = unit.attr_address(address)?,
            },
            gimli::DW_AT_ranges => {
                for range in unit.attr_ranges(attribute.value())?.into_iter().flatten() {
                    ranges.push(range.map(|range| range.begin..range.end)?);
                }
            }
            gimli::DW_AT_call_file => call.file = attribute.udata_value(),
            gimli::DW_AT_call_line => call.line = attribute.udata_value().unwrap_or(0),
            _ => {}
        }
    }
    let end = end.or_else(|| start?.checked_add(size?));
    ranges.extend(start.zip(end).map(|(start, end)| start..end));
    Ok((call, ranges))
}
