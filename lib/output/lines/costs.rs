//! Adds samples up by function, by source line and by address.

use std::cmp::Reverse;
use std::os::unix::ffi::OsStrExt;

use super::View;
use super::files::without_dots;
use crate::filter::pattern::Pattern;
use crate::filter::select::remedy;
use crate::io::{Diagnostics, Error, Result, printable, quote};
pub use crate::profile::Cost;
use crate::profile::{Ledger, Totals, Weighed};
use crate::record::{Column, Frame, Record, SourceLine, dso, number};
use crate::symbols::as_path;
use crate::tally::KeyTable;

/// No processor has a longer instruction.
const LONGEST_INSTRUCTION: u64 = 15;

/// A function that matched. Its names are decoded.
#[derive(Clone)]
pub struct FunctionCost {
    pub symbol: Vec<u8>,
    pub dso: Vec<u8>,
    pub cost: Cost,
    /// By file, then by number.
    pub lines: Vec<LineCost>,
    /// By address.
    pub sites: Vec<Site>,
}

#[derive(Clone)]
pub struct LineCost {
    /// Empty for the frames that have no source.
    pub file: Vec<u8>,
    pub number: Option<u32>,
    pub cost: Cost,
}

/// An address that was in a stack.
#[derive(Clone)]
pub struct Site {
    /// As the records have it.
    pub address: Option<u64>,
    /// From the start of the function, or of the one that it was inlined into.
    pub offset: Option<u64>,
    pub line: Option<u32>,
    pub is_inlined: bool,
    pub activity: Activity,
    pub cost: Cost,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    /// The address starts an instruction. If the same samples also have a call from this function
    /// just after it, that may be the same instruction, which must then count only once.
    /// A call may also be about to return to this very address.
    Running { next_call: Option<u8>, is_returned_to: bool },
    /// The byte before the address is part of a call.
    Calling,
}

pub struct Costs {
    pattern: Pattern,
    view: View,
    budget: usize,
    /// Whether each symbol matches.
    verdicts: KeyTable<bool>,
    /// For each spelling of a file, its number in `files`.
    spellings: KeyTable<u32>,
    /// By their paths without dots: the spelling that came first.
    files: KeyTable<Vec<u8>>,
    functions: Accounts<FunctionCost>,
    /// These two also hold the number of their function.
    lines: Accounts<(u32, LineCost)>,
    sites: Accounts<(u32, Site)>,
    /// Room to put a key together.
    key: Vec<u8>,
}

/// Things of one kind, with their self and total costs.
struct Accounts<T> {
    table: KeyTable<T>,
    ledger: Ledger<2>,
    /// Those in the current sample, and those of them that it ends in.
    present: Vec<u32>,
    leaves: Vec<u32>,
}

impl Costs {
    /// Fails later rather than hold more than `budget` bytes.
    pub fn new(pattern: Pattern, view: View, budget: usize) -> Costs {
        Costs {
            pattern,
            view,
            budget,
            verdicts: KeyTable::new(),
            spellings: KeyTable::new(),
            files: KeyTable::new(),
            functions: Accounts::new(),
            lines: Accounts::new(),
            sites: Accounts::new(),
            key: Vec::new(),
        }
    }

    pub fn add(&mut self, record: &Record<'_>, Weighed { weight, .. }: Weighed) -> Result<()> {
        if self.verdicts.size() > self.budget / 4 {
            self.verdicts.clear();
        }
        if !record.symbols().any(|symbol| self.matches(&Frame { symbol, ..Frame::default() })) {
            return Ok(());
        }
        let frames: Vec<Frame<'_>> = record.frames()?.collect();
        let innermost = last_call(&frames);
        // The kernel was entered from an instruction that need not be a call.
        let user = frames.iter().rposition(|frame| !dso::is_kernel(frame.dso.as_encoded()));
        let interrupted = user.map_or(0..0, |last| last_call(&frames[..=last])..last + 1);
        for (depth, frame) in frames.iter().enumerate() {
            if !self.matches(frame) {
                continue;
            }
            let activity = if depth >= innermost {
                running(frame, &frames[..innermost])
            } else if interrupted.contains(&depth) {
                running(frame, &frames[..interrupted.start])
            } else {
                Activity::Calling
            };
            let (function, line, site) = self.intern(frame, activity);
            // An instruction is the function's own even if it came from one that was inlined.
            let is_leaf = match self.view {
                View::Source => depth + 1 == frames.len(),
                View::Instructions => depth >= innermost,
            };
            self.functions.present.push(function);
            self.lines.present.push(line);
            self.sites.present.push(site);
            if is_leaf {
                self.functions.leaves.push(function);
                self.lines.leaves.push(line);
                self.sites.leaves.push(site);
            }
        }
        self.functions.close_sample(weight);
        self.lines.close_sample(weight);
        self.sites.close_sample(weight);
        // Names are held twice, and everything once more when it is sorted.
        let accounts = self.functions.size() + self.lines.size() + self.sites.size();
        if 3 * (accounts + self.spellings.size()) > self.budget {
            return Err(Error::invalid(
                "the functions that match have too many lines and addresses to hold; \
                narrow the pattern, or raise --memory",
            ));
        }
        Ok(())
    }

    #[inline]
    fn matches(&mut self, frame: &Frame<'_>) -> bool {
        let decide = || self.pattern.is_match(&frame.symbol.decode());
        let id = self.verdicts.intern(frame.symbol.as_encoded(), decide);
        self.verdicts[id]
    }

    /// The numbers of the function, the line and the site of `frame`.
    fn intern(&mut self, frame: &Frame<'_>, activity: Activity) -> (u32, u32, u32) {
        let (key, cost) = (&mut self.key, Cost::default());
        set_key(key, &[frame.symbol.as_encoded(), frame.dso.as_encoded()]);
        let function = self.functions.table.intern(key, || {
            let (symbol, dso) = (frame.symbol.decode().into(), frame.dso.decode().into());
            FunctionCost { symbol, dso, cost, lines: Vec::new(), sites: Vec::new() }
        });
        let source = SourceLine::split(frame.source);
        // Compilers give the line 0 to code that belongs to none.
        let number = source.line.filter(|line| *line > 0);
        let (owner, digits) = (function.to_ne_bytes(), number.unwrap_or(0).to_ne_bytes());
        let spelling = self.spellings.intern(source.file.as_encoded(), || {
            let name = source.file.decode();
            self.files.intern(without_dots(as_path(&name)).as_os_str().as_bytes(), || name.to_vec())
        });
        let file = self.spellings[spelling];
        set_key(key, &[&owner, &digits, &file.to_ne_bytes()]);
        let line = (self.lines.table)
            .intern(key, || (function, LineCost { file: self.files[file].clone(), number, cost }));
        let kind = match activity {
            Activity::Running { next_call, is_returned_to } => {
                [next_call.unwrap_or(0), is_returned_to.into()]
            }
            Activity::Calling => [u8::MAX, 0],
        };
        set_key(key, &[&owner, &kind, frame.address.as_encoded()]);
        let site = self.sites.table.intern(key, || {
            let (address, offset) = (address(frame), number::parse_hex(frame.offset.as_encoded()));
            let is_inlined = frame.inlined;
            (function, Site { address, offset, line: number, is_inlined, activity, cost })
        });
        (function, line, site)
    }

    /// Those that matched, by their own cost and then by their total.
    pub(super) fn functions(&self) -> Vec<FunctionCost> {
        let mut functions: Vec<FunctionCost> = self
            .functions
            .each()
            .map(|(function, cost)| FunctionCost { cost, ..function })
            .collect();
        for ((function, line), cost) in self.lines.each() {
            functions[function as usize].lines.push(LineCost { cost, ..line });
        }
        for ((function, site), cost) in self.sites.each() {
            functions[function as usize].sites.push(Site { cost, ..site });
        }
        for FunctionCost { lines, sites, .. } in &mut functions {
            lines.sort_by(|a, b| (&a.file, a.number).cmp(&(&b.file, b.number)));
            sites.sort_by_key(|site| site.address);
        }
        let rank = |function: &FunctionCost| Reverse((function.cost.own, function.cost.total));
        functions.sort_by(|a, b| (rank(a), &a.symbol, &a.dso).cmp(&(rank(b), &b.symbol, &b.dso)));
        functions
    }

    /// Warns if nothing matched, or if nothing that did has what the view needs.
    pub fn warn(&self, totals: &Totals, diagnostics: &Diagnostics) {
        let (lines, sites) = (&self.lines.table, &self.sites.table);
        let (lack, fix) = match self.view {
            _ if !totals.has_frames => return,
            _ if self.functions.table.is_empty() => {
                let message = format!("no function matches {}", quote(self.pattern.as_str()));
                return diagnostics.warn("options", message);
            }
            View::Source if lines.ids().all(|id| lines[id].1.file.is_empty()) => (
                "source lines",
                "compile with -g and use `pscat-data --full-source-path`, or try --asm",
            ),
            View::Instructions if sites.ids().all(|id| sites[id].1.address.is_none()) => {
                ("addresses", remedy(Column::Addrs))
            }
            _ => return,
        };
        let message = format!("the functions that match have no {lack}; {fix}");
        diagnostics.warn("missing columns", message);
    }
}

impl FunctionCost {
    pub fn name(&self) -> String {
        printable(&self.symbol)
    }
}

impl<T: Clone> Accounts<T> {
    fn new() -> Accounts<T> {
        let (ledger, present, leaves) = Default::default();
        Accounts { table: KeyTable::new(), ledger, present, leaves }
    }

    fn close_sample(&mut self, weight: i128) {
        self.ledger.add(self.leaves.drain(..), [weight, 0], [weight, 0]);
        self.ledger.add(self.present.drain(..), [0, weight], [0, weight]);
    }

    fn each(&self) -> impl Iterator<Item = (T, Cost)> {
        self.table.ids().map(|id| (self.table[id].clone(), self.ledger.cost(id)))
    }

    fn size(&self) -> usize {
        self.table.size() + self.ledger.size()
    }
}

fn set_key(key: &mut Vec<u8>, parts: &[&[u8]]) {
    key.clear();
    for part in parts {
        key.extend_from_slice(part);
        key.push(b'\t');
    }
}

fn address(frame: &Frame<'_>) -> Option<u64> {
    number::parse_hex(frame.address.as_encoded())
}

/// The depth of the last function that was really called: all after it are inlined into it.
fn last_call(frames: &[Frame<'_>]) -> usize {
    let is_call = |pair: &[Frame<'_>]| !pair[1].inlined || pair[1].address != pair[0].address;
    frames.windows(2).rposition(is_call).map_or(0, |caller| caller + 1)
}

/// The activity of `frame`, which is running, with what `callers` in the same function have near it.
fn running(frame: &Frame<'_>, callers: &[Frame<'_>]) -> Activity {
    let same = callers.iter().filter(|it| it.symbol == frame.symbol && it.dso == frame.dso);
    let distances = same.clone().filter_map(|it| address(it)?.checked_sub(address(frame)?));
    let nearest = distances.filter(|it| (1..=LONGEST_INSTRUCTION).contains(it)).min();
    let is_returned_to = same.into_iter().any(|caller| caller.address == frame.address);
    Activity::Running { next_call: nearest.map(|it| it as u8), is_returned_to }
}
