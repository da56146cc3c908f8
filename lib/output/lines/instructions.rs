//! A function's costs beside its instructions.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Layout;
use super::function::{Activity, FunctionCost, Site};
use super::listing::{ListedRow, Listing, MARGIN, visible};
use super::objdump::{Instruction, disassemble};
use super::program::{Misfit, Program, Programs};
use crate::io::Result;
use crate::profile::Cost;
use crate::symbols::sources::show;

/// Where code has no symbols, samples closer than this are disassembled together.
const NEAR: u64 = 4096;
/// And this much more is, so that the last of them is followed by whole instructions.
const BEYOND: u64 = 128;

/// Code that is disassembled in one go.
struct Stretch<'a> {
    addresses: Range<u64>,
    /// Whether it is just the function to be shown, rather than code around it.
    is_function: bool,
    /// Each with a byte of its instruction, in order.
    sites: Vec<(u64, &'a Site)>,
}

pub fn list(function: &FunctionCost, programs: &mut Programs, layout: &Layout) -> Result<Listing> {
    let bare = |doubt: Option<String>| Listing {
        doubts: doubt.into_iter().collect(),
        runs: vec![bare_rows(&function.sites)],
        ..Listing::default()
    };
    if function.sites.iter().all(|site| site.address.is_none()) {
        return Ok(bare(None));
    }
    let program = match programs.open(&function.dso) {
        Ok(program) => program,
        Err(reason) => return Ok(bare(Some(reason))),
    };
    let (path, name) = (show(program.path()), function.name());
    let unfit = |misfit| {
        bare(Some(match misfit {
            Misfit::OtherBuild => format!(
                "{path} does not have {name} as it was recorded; name the old build with --symfs"
            ),
            Misfit::Unclear => format!(
                "the addresses of {name} do not tell where in {path} it is; \
                use pscat-data on a recording made with -g"
            ),
        }))
    };
    let bytes = match program.locate(function) {
        Ok(bytes) => bytes,
        Err(misfit) => return Ok(unfit(misfit)),
    };

    let (stretches, unplaced) = divide(&program, &function.sites, bytes);
    let mut listing = Listing::default();
    for stretch in stretches {
        let instructions = disassemble(&layout.objdump, program.path(), stretch.addresses.clone())?;
        let Some(costs) = share_out(&stretch, &instructions) else {
            return Ok(unfit(Misfit::OtherBuild));
        };
        let row = |place: usize| {
            let Instruction { addresses, text } = &instructions[place];
            let source = program.line_at(addresses.start);
            ListedRow {
                cost: costs.get(&place).copied(),
                file: source.as_ref().map(|line| line.file.to_vec()).unwrap_or_default(),
                line: source.and_then(|line| line.number.try_into().ok()),
                address: Some(addresses.start),
                text: Some(text.clone()),
            }
        };
        let margin =
            layout.context.unwrap_or(if stretch.is_function { usize::MAX } else { MARGIN });
        let runs = visible(costs.keys().copied(), instructions.len(), Some(margin));
        listing.runs.extend(runs.into_iter().map(|run| run.map(row).collect()));
    }
    if unplaced.iter().any(|site| site.address.is_some()) {
        listing.doubts.push(format!(
            "{path} does not say where some calls begin, so the last rows have the addresses of \
            the records; install its debug symbols"
        ));
    }
    if !unplaced.is_empty() {
        listing.runs.push(bare_rows(unplaced));
    }
    if layout.recorded.is_some() && program.modified > layout.recorded {
        listing.doubts.push(format!(
            "{path} is newer than the records, so it may be another build; \
            name the old one with --symfs"
        ));
    }
    Ok(listing)
}

/// Sorts the sites into stretches of code. The rest have no address, or are calls from code
/// without symbols or unwinding rules, in which there is no telling where an instruction starts.
fn divide<'a>(
    program: &Program,
    sites: &'a [Site],
    bytes: Vec<Option<u64>>,
) -> (Vec<Stretch<'a>>, Vec<&'a Site>) {
    let mut sites: Vec<(Option<u64>, &Site)> = bytes.into_iter().zip(sites).collect();
    sites.sort_by_key(|(byte, site)| (*byte, site.activity == Activity::Calling));
    let (mut stretches, mut unplaced) = (Vec::<Stretch<'_>>::new(), Vec::new());
    for (byte, site) in sites {
        let Some(byte) = byte else {
            unplaced.push(site);
            continue;
        };
        let (function, end) = (program.function_at(byte), byte.saturating_add(BEYOND));
        match (stretches.last_mut(), function) {
            (Some(last), Some(function)) if last.addresses == function => {
                last.is_function |= !site.is_inlined;
                last.sites.push((byte, site));
            }
            (_, Some(addresses)) => {
                let is_function = !site.is_inlined;
                stretches.push(Stretch { addresses, is_function, sites: vec![(byte, site)] });
            }
            (Some(last), None)
                if !last.is_function && byte.saturating_sub(last.addresses.end) < NEAR =>
            {
                last.addresses.end = last.addresses.end.max(end);
                last.sites.push((byte, site));
            }
            (_, None) => {
                let is_call = site.activity == Activity::Calling;
                let start = if is_call { program.instruction_before(byte) } else { Some(byte) };
                let Some(start) = start else {
                    unplaced.push(site);
                    continue;
                };
                let sites = vec![(byte, site)];
                stretches.push(Stretch { addresses: start..end, is_function: false, sites });
            }
        }
    }
    unplaced.sort_by_key(|site| site.address);
    (stretches, unplaced)
}

/// The costs by the places of their instructions, or `None` if the samples were not taken in this
/// code: one is at no instruction, or in the middle of one.
fn share_out(stretch: &Stretch<'_>, instructions: &[Instruction]) -> Option<BTreeMap<usize, Cost>> {
    let mut costs = BTreeMap::<usize, Cost>::new();
    for &(byte, site) in &stretch.sites {
        let place = instructions.partition_point(|it| it.addresses.end <= byte);
        let addresses = instructions.get(place).map(|it| &it.addresses)?;
        let is_counted_as_call = match site.activity {
            Activity::Running { .. } if addresses.start != byte => return None,
            Activity::Running { next_call: Some(distance), .. } => {
                u64::from(distance) <= addresses.end - byte
            }
            _ => false,
        };
        let cost = costs.entry(place).or_default();
        cost.own += site.cost.own;
        cost.total += if is_counted_as_call { 0 } else { site.cost.total };
    }
    Some(costs)
}

/// Rows for `sites`, which are in order, with the addresses that the records have.
fn bare_rows<'a>(sites: impl IntoIterator<Item = &'a Site>) -> Vec<ListedRow> {
    let mut rows: Vec<ListedRow> = Vec::new();
    for site in sites {
        let same = rows.pop_if(|row| row.address == site.address);
        let before = same.and_then(|row| row.cost).unwrap_or_default();
        let is_counted = matches!(site.activity, Activity::Running { is_returned_to: true, .. });
        let total = before.total + if is_counted { 0 } else { site.cost.total };
        let cost = Cost { own: before.own + site.cost.own, total };
        rows.push(ListedRow { cost: Some(cost), address: site.address, ..ListedRow::default() });
    }
    rows
}
