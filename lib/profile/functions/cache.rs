//! The quick ways from a record's stack to its functions.
//!
//! Three things save a search for each frame. A whole stack that keeps coming back is remembered.
//! Any other shares its first frames with the last stack of its thread. And a function mostly calls
//! what it called last time, which is much quicker to check than to find the end of a name and look
//! it up.

use super::last_stack::{KnownFrame, LastStack};
use super::table::{FileColumn, FunctionTable};
use crate::record::{Text, symbol};
use crate::tally::{Recall, Recent, is_same};

/// Threads whose ids differ by a multiple of this share their last stack.
const LANES: usize = 16;

pub(super) struct Cache {
    /// The functions of whole stacks.
    recent: Recent<()>,
    last_stacks: [LastStack; LANES],
    /// The bytes that those take.
    last_stacks_size: usize,
    recalled: Vec<u32>,
}

/// The columns that the functions of a stack come from.
pub(super) struct Columns<'a> {
    /// The part of the line that holds both.
    pub text: &'a [u8],
    pub symbols: &'a [u8],
    /// Empty if no frame has a file.
    pub files: &'a [u8],
    pub kind: FileColumn,
}

impl Cache {
    pub fn new(size: usize) -> Cache {
        let (last_stacks, recalled) = Default::default();
        Cache { recent: Recent::new(size), last_stacks, last_stacks_size: 0, recalled }
    }

    pub fn size(&self) -> usize {
        self.recent.size() + self.last_stacks_size
    }

    /// The functions of a stack, root first. `None` if its columns differ in length.
    #[inline]
    pub fn functions(
        &mut self,
        columns: &Columns<'_>,
        thread: usize,
        table: &mut FunctionTable,
    ) -> Option<&[u32]> {
        let is_asked = self.recent.is_worth_asking();
        let recall = if is_asked { self.recent.recall(columns.text) } else { Recall::New };
        if let Recall::Kept(id) = recall {
            let functions = self.recent.get(id).0.as_chunks().0;
            self.recalled.clear();
            self.recalled.extend(functions.iter().copied().map(u32::from_ne_bytes));
            return Some(&self.recalled);
        }
        // Each kind of column has lanes of its own, since their entries mean different things.
        let stack = &mut self.last_stacks[(2 * thread + columns.kind as usize) % LANES];
        self.last_stacks_size -= stack.size();
        stack.rewind([columns.symbols, columns.files]);
        let is_whole = complete(stack, columns, table).is_some();
        self.last_stacks_size += stack.size();
        if is_whole && matches!(recall, Recall::Repeated) {
            let bytes = stack.functions.iter().flat_map(|function| function.to_ne_bytes());
            self.recent.keep(columns.text, |out| out.extend(bytes));
        }
        is_whole.then_some(&stack.functions)
    }
}

/// Adds the frames of `columns` that `stack` lacks. `None` if one column ends before the other.
#[inline(never)]
fn complete(stack: &mut LastStack, columns: &Columns<'_>, table: &mut FunctionTable) -> Option<()> {
    let Columns { symbols, files, kind, .. } = *columns;
    let mut caller = stack.frames.last().map(|frame| frame.spelling);
    let mut starts = stack.frames.last().map_or([0; 2], |it| it.ends.map(|end| end as usize + 1));
    let mut file = caller.map_or(FunctionTable::NO_FILE, |caller| table.spelling(caller).file);
    while starts[0] <= symbols.len() {
        let guess = caller.map(|caller| table.spelling(caller).callee);
        let file_len = if files.is_empty() {
            0
        } else {
            let entry = first_entry(files.get(starts[1]..)?);
            if !entry.is_empty() || kind == FileColumn::Sources {
                let likely = guess.map_or(file, |guess| table.spelling(guess).file);
                file = table.file(Text::from_encoded(entry), kind, likely);
            }
            entry.len()
        };
        let rest = &symbols[starts[0]..];
        let is_right = |guess: &u32| {
            let name = table.symbol_of(*guess);
            table.spelling(*guess).file == file
                && matches!(rest.get(name.len()), None | Some(b';'))
                && rest.get(..name.len()).is_some_and(|start| is_same(start, name))
        };
        let (spelling, symbol_len) = match guess.filter(is_right) {
            Some(guess) => (guess, table.symbol_of(guess).len()),
            None => {
                let entry = first_entry(rest);
                let spelling = table.find(symbol(entry), file);
                caller.into_iter().for_each(|caller| table.set_callee(caller, spelling));
                (spelling, entry.len())
            }
        };
        let ends = [starts[0] + symbol_len, starts[1] + file_len];
        stack.frames.push(KnownFrame { spelling, ends: ends.map(|end| end as u32) });
        stack.functions.push(table.spelling(spelling).function);
        (caller, starts) = (Some(spelling), ends.map(|end| end + 1));
    }
    (files.is_empty() || starts[1] > files.len()).then_some(())
}

#[inline]
fn first_entry(list: &[u8]) -> &[u8] {
    match list {
        [b';', ..] => b"",
        _ => &list[..memchr::memchr(b';', list).unwrap_or(list.len())],
    }
}
