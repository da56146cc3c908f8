//! Adds samples up by function, by source line and by address.

use bstr::ByteSlice;

use super::View;
use super::function::{Activity, FunctionCost, LineCost, WHOLE, push_line, push_site};
use super::listing::ListedRow;
use crate::filter::pattern::Pattern;
use crate::filter::select::{remedy, remedy_for_lines};
use crate::io::{Diagnostics, Error, Result, quote};
use crate::profile::{Cost, Function, Functions, Ledger, Names, Totals, Weighed};
use crate::record::{Column, Frame, Record, SourceLine, Text, dso, number};
use crate::symbols::sources::normal_path;
use crate::tally::{Budget, KeyTable, Tally};

/// No processor has a longer instruction.
const LONGEST_INSTRUCTION: u64 = 15;

pub struct Costs {
    pattern: Pattern,
    view: View,
    budget: Budget,
    /// What the listing of one function may take.
    room: usize,
    functions: Functions,
    is_wanted: Vec<bool>,
    /// The number in `files` of each spelling of a source file.
    spellings: KeyTable<u32>,
    /// Those of all frames in the samples that match, since they tell which tree is which.
    pub(super) files: KeyTable<()>,
    /// Functions, lines and sites. A key is the number of the function, the file of its code if
    /// that is not the function's own, a 0, and an end such as [`WHOLE`].
    accounts: KeyTable<()>,
    ledger: Ledger<2>,
    /// The same with the key of the function and a 0 in place of its number.
    settled: Tally<2>,
    /// How to get source lines for the first frame that matched.
    advice: Option<&'static str>,
    /// Whether any that matched has what the view needs.
    has_places: bool,
}

impl Costs {
    pub fn new(pattern: Pattern, view: View, budget: &Budget) -> Costs {
        Costs {
            pattern,
            view,
            budget: budget.clone(),
            room: budget.limit(),
            functions: Functions::new(Names::AS_RECORDED, budget),
            is_wanted: Vec::new(),
            spellings: KeyTable::new(),
            files: KeyTable::new(),
            accounts: KeyTable::new(),
            ledger: Ledger::default(),
            settled: Tally::new(budget),
            advice: None,
            has_places: false,
        }
    }

    pub fn add(&mut self, record: &Record<'_>, Weighed { weight, .. }: Weighed) -> Result<()> {
        let functions = self.functions.of(record)?.to_vec();
        for id in self.functions.ids().skip(self.is_wanted.len()) {
            self.is_wanted.push(self.pattern.is_match(&self.functions.get(id).symbol.decode()));
        }
        if functions.iter().any(|&id| self.is_wanted[id as usize]) {
            self.add_stack(&record.frames()?.collect::<Vec<_>>(), &functions, weight);
        }
        let size = self.functions.size() + self.accounts.size() + self.ledger.size();
        if self.budget.is_exceeded_by(size + self.spellings.size()) {
            self.settle()?;
        }
        Ok(())
    }

    fn add_stack(&mut self, frames: &[Frame<'_>], functions: &[u32], weight: i128) {
        let innermost = last_call(frames);
        // The kernel was entered from an instruction that need not be a call.
        let user = frames.iter().rposition(|frame| !dso::is_kernel(frame.dso.as_encoded()));
        let interrupted = user.map_or(0..0, |last| last_call(&frames[..=last])..last + 1);
        let is_asm = self.view == View::Instructions;
        // An instruction is the function's own even if it came from one that was inlined.
        let first_leaf = if is_asm { innermost } else { frames.len() - 1 };
        let (mut present, mut leaves, mut key) = (Vec::new(), Vec::new(), Vec::new());
        for (depth, (frame, &function)) in frames.iter().zip(functions).enumerate() {
            let source = SourceLine::split(frame.source);
            let (file, line) = (self.file(source.file), source.line.unwrap_or(0));
            if !self.is_wanted[function as usize] {
                continue;
            }
            self.advice.get_or_insert_with(|| remedy_for_lines(frame, frames));
            self.has_places |= !if is_asm { frame.address } else { source.file }.is_empty();
            let activity = if depth >= innermost {
                running(frame, &frames[..innermost])
            } else if interrupted.contains(&depth) {
                running(frame, &frames[..interrupted.start])
            } else {
                Activity::Calling
            };
            key.clear();
            key.extend(function.to_ne_bytes());
            // A JIT's other files, or one that replaced a deleted file, have other instructions.
            let code = frame.dso.as_encoded();
            if is_asm && (dso::is_jit(code) || dso::path(code) != code) {
                key.extend_from_slice(code);
            }
            key.push(0);
            let (start, first) = (key.len(), present.len());
            let mut account = |push_end: &dyn Fn(&mut Vec<u8>)| {
                key.truncate(start);
                push_end(&mut key);
                present.push(self.accounts.intern(&key, || ()));
            };
            account(&|key| key.push(WHOLE));
            account(&|key| push_line(key, file, line));
            // A function that was inlined into itself is at that address only once.
            if !functions[last_call(&frames[..=depth])..depth].contains(&function) {
                account(&|key| push_site(key, frame, line, activity));
            }
            if depth >= first_leaf {
                leaves.extend_from_slice(&present[first..]);
            }
        }
        self.ledger.add(leaves, [weight, 0], [weight, 0]);
        self.ledger.add(present, [0, weight], [0, weight]);
    }

    fn file(&mut self, spelling: Text<'_>) -> u32 {
        let first = || self.files.intern(&normal_path(&spelling.decode()), || ());
        let id = self.spellings.intern(spelling.as_encoded(), first);
        self.spellings[id]
    }

    /// Moves the sums to where they can spill, and starts the numbers of the functions again.
    pub(super) fn settle(&mut self) -> Result<()> {
        for id in self.accounts.ids() {
            let Some((number, rest)) = self.accounts.key(id).split_first_chunk() else { continue };
            let function = u32::from_ne_bytes(*number);
            let dso = self.functions.get(function).dso();
            let dso = if rest.starts_with(&[0]) { dso.as_encoded() } else { b"" };
            let key = [&self.functions.key(function)[..], &[0], dso, rest].concat();
            self.settled.add(&key, self.ledger.sums(id))?;
        }
        self.functions.clear();
        (self.is_wanted, self.spellings) = (Vec::new(), KeyTable::new());
        (self.accounts, self.ledger) = (KeyTable::new(), Ledger::default());
        self.budget.hold(0);
        Ok(())
    }

    /// Shows the first `limit` of the settled functions, by their own cost and then by their total.
    /// Returns how many there are.
    pub(super) fn show(
        self,
        limit: usize,
        mut show: impl FnMut(FunctionCost) -> Result<()>,
    ) -> Result<usize> {
        let most_rows = self.room / (size_of::<LineCost>() + size_of::<ListedRow>());
        let (mut ranked, mut rank, mut count) = (Tally::new(&self.budget), [[0; 16]; 2], 0);
        self.settled.finish(|key, sums| {
            if split_key(key).2 == [WHOLE] {
                // These bytes sort from the largest sum down.
                rank = sums.map(|sum| (sum ^ i128::MAX).to_be_bytes());
            }
            ranked.add(&[rank.as_flattened(), key].concat(), sums)
        })?;
        let mut current: Option<FunctionCost> = None;
        ranked.finish(|key, [own, total]| {
            let (symbol, dso, end) = split_key(&key[size_of_val(&rank)..]);
            if end == [WHOLE] {
                current.take().map_or(Ok(()), |function| show(function.sorted()))?;
                count += 1;
                current =
                    (count <= limit).then(|| FunctionCost::new(symbol, dso, Cost { own, total }));
            } else if let Some(function) = &mut current {
                function.add(end, Cost { own, total }, &self.files);
                if function.lines.len().max(function.sites.len()) > most_rows {
                    let name = function.name();
                    let message = format!("{name} has too many lines or addresses; raise --memory");
                    return Err(Error::invalid(message));
                }
            }
            Ok(())
        })?;
        current.map_or(Ok(()), |function| show(function.sorted()))?;
        Ok(count)
    }

    /// Warns if nothing matched, or if nothing that did has what the view needs.
    pub fn warn(&self, totals: &Totals, diagnostics: &Diagnostics) {
        let (lack, fix) = match (self.view, self.advice) {
            _ if !totals.has_frames || self.has_places => return,
            (_, None) => {
                let message = format!("no function matches {}", quote(self.pattern.as_str()));
                return diagnostics.warn("options", message);
            }
            (View::Source, Some(advice)) => ("source lines", advice),
            (View::Instructions, _) => ("addresses", remedy(Column::Addrs)),
        };
        let message = format!("the functions that match have no {lack}; {fix}");
        diagnostics.warn("missing columns", message);
    }
}

/// The symbol, the file of the code and the end of a settled key.
fn split_key(key: &[u8]) -> (&[u8], &[u8], &[u8]) {
    let mut parts = key.splitn_str(3, "\0");
    let [function, dso, end] = [(); 3].map(|()| parts.next().unwrap_or_default());
    (Function::split_key(function).0, dso, end)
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
