//! The strings, addresses and traces of a recording, and the stacks that they make.
//!
//! Each is numbered from 1, and 0 stands for none.

use std::io::Write;
use std::ops::{Range, RangeInclusive};

use super::{Fault, NO_NUMBER};
use crate::io::Result;
use crate::read::heap::frames;
use crate::read::room::Room;
use crate::record::{Cursor, Frame, Sample, Stack, Text, TextBuf, number};
use crate::symbols::name::{demangle, unmangle_rust};

/// heaptrack unwinds 64 frames, and then drops two or three of its own.
const DEPTH_LIMIT: RangeInclusive<usize> = 61..=62;

/// No allocator's own frames go deeper.
const MOST_DROPPED: usize = 64;

pub struct Traces {
    /// All strings, encoded, and where each ends.
    text: Vec<u8>,
    ends: Vec<usize>,
    addresses: Vec<Address>,
    functions: Vec<Function>,
    traces: Vec<Trace>,
    /// Whether the recorder cut deep stacks off.
    pub has_limit: bool,
    room: Room,
}

#[derive(Default)]
struct Address {
    address: u64,
    module: u32,
    /// At least one, the outermost first. Each of the others was inlined into the one before it.
    functions: Range<u32>,
    /// How many of those are left where this is the leaf, without the allocator's.
    kept: u32,
}

#[derive(Clone, Copy, Default)]
struct Function {
    name: u32,
    file: u32,
    line: u32,
}

#[derive(Clone, Copy, Default)]
struct Trace {
    address: u32,
    caller: u32,
}

fn index(number: u64, len: usize, fault: Fault) -> Result<u32, Fault> {
    if number < len as u64 { Ok(number as u32) } else { Err(fault) }
}

impl Traces {
    pub fn new(room: &Room) -> Traces {
        Traces {
            text: Vec::new(),
            ends: vec![0],
            addresses: vec![Address { functions: 0..1, kept: 1, ..Address::default() }],
            functions: vec![Function::default()],
            traces: vec![Trace::default()],
            has_limit: true,
            room: room.clone(),
        }
    }

    /// heaptrack demangles only C++, and takes Rust's older names for that.
    pub fn add_string(&mut self, string: &[u8]) {
        let string = TextBuf::new(unmangle_rust(&demangle(string)));
        let encoded = string.as_text().as_encoded();
        self.room.count(encoded.len() + size_of::<usize>());
        self.text.extend_from_slice(encoded);
        self.ends.push(self.text.len());
    }

    /// Takes the numbers of an `i` line, in which the innermost function comes first.
    pub fn add_address(
        &mut self,
        mut numbers: impl Iterator<Item = Option<u64>>,
    ) -> Result<(), Fault> {
        let strings = self.ends.len();
        let string = |number| index(number, strings, "this string is not defined");
        let mut next = || numbers.next().map(|number| number.ok_or(NO_NUMBER)).transpose();
        let (address, module) = (next()?.ok_or(NO_NUMBER)?, string(next()?.unwrap_or(0))?);
        let start = self.functions.len();
        while let Some(name) = next()? {
            let (name, file) = (string(name)?, string(next()?.unwrap_or(0))?);
            let line = next()?.and_then(|line| line.try_into().ok()).unwrap_or(0);
            self.functions.push(Function { name, file, line });
        }
        if self.functions.len() == start {
            self.functions.push(Function::default());
        }
        let functions = &mut self.functions[start..];
        functions.reverse();
        self.room.count(size_of::<Address>() + size_of_val(functions));
        let last_kept = self.functions[start..]
            .iter()
            .rposition(|function| !frames::is_allocator(&self.bare_frame(function, module)));
        self.addresses.push(Address {
            address,
            module,
            functions: start as u32..self.functions.len() as u32,
            kept: last_kept.map_or(0, |last| last as u32 + 1),
        });
        Ok(())
    }

    pub fn add(&mut self, address: u64, caller: u64) -> Result<(), Fault> {
        let address = index(address, self.addresses.len(), "this address is not defined")?;
        let caller = self.find(caller)?;
        self.room.count(size_of::<Trace>());
        self.traces.push(Trace { address, caller });
        Ok(())
    }

    pub fn find(&self, trace: u64) -> Result<u32, Fault> {
        index(trace, self.traces.len(), "this trace is not defined")
    }

    fn string(&self, id: u32) -> Text<'_> {
        let id = id as usize;
        Text::from_encoded(&self.text[self.ends[id.saturating_sub(1)]..self.ends[id]])
    }

    fn bare_frame(&self, function: &Function, module: u32) -> Frame<'_> {
        Frame { symbol: self.string(function.name), dso: self.string(module), ..Frame::default() }
    }

    fn address(&self, trace: u32) -> &Address {
        &self.addresses[self.traces[trace as usize].address as usize]
    }

    fn functions(&self, address: &Address) -> &[Function] {
        &self.functions[address.functions.start as usize..address.functions.end as usize]
    }

    fn caller(&self, trace: u32) -> Option<u32> {
        Some(self.traces[trace as usize].caller).filter(|&caller| caller != 0)
    }

    /// `trace` and its callers.
    fn outwards(&self, trace: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(trace).filter(|&it| it != 0), |&trace| self.caller(trace))
    }

    /// The trace that called the allocator, or else the outermost one.
    fn without_allocator(&self, trace: u32) -> Option<u32> {
        let traces = || self.outwards(trace).take(MOST_DROPPED);
        traces().find(|&trace| self.address(trace).kept > 0).or_else(|| traces().last())
    }

    fn is_truncated(&self, trace: u32) -> bool {
        let outermost = self.outwards(trace).take(DEPTH_LIMIT.end() + 1).zip(1..).last();
        outermost.is_some_and(|(root, depth)| {
            let root = self.address(root);
            self.has_limit
                && DEPTH_LIMIT.contains(&depth)
                && !frames::is_outermost(&self.bare_frame(&self.functions(root)[0], root.module))
        })
    }
}

/// Takes one sample from trace to trace, and changes only the frames that differ.
#[derive(Default)]
pub struct TraceCursor {
    sample: Sample,
    cursor: Cursor<u32>,
    is_truncated: bool,
    scratch: Scratch,
}

/// Room to write a frame's numbers.
#[derive(Default)]
struct Scratch {
    address: Vec<u8>,
    source: Vec<u8>,
}

/// Stands for the leaf, which no other stack can share if it has lost frames to the allocator.
const LEAF: u32 = u32::MAX;

impl TraceCursor {
    /// The sample, with the stack of `trace`. The caller must leave that as it is.
    pub fn move_to(&mut self, traces: &Traces, trace: u32) -> Result<&mut Sample> {
        let TraceCursor { sample: Sample { stack, .. }, cursor, is_truncated, scratch } = self;
        if traces.is_truncated(trace) != *is_truncated {
            *is_truncated = !*is_truncated;
            cursor.truncate(0, stack);
            stack.clear();
            stack.extend(is_truncated.then(frames::truncated));
        }
        let leaf = traces.without_allocator(trace);
        match leaf.and_then(|leaf| traces.caller(leaf)) {
            Some(caller) => cursor.aim(caller, |trace| traces.caller(trace), stack),
            None => cursor.truncate(0, stack),
        }
        while let Some(trace) = cursor.descend(stack) {
            scratch.push(traces, traces.address(trace), usize::MAX, stack)?;
        }
        if let Some(leaf) = leaf.map(|leaf| traces.address(leaf)) {
            cursor.step(LEAF, stack);
            scratch.push(traces, leaf, leaf.kept.max(1) as usize, stack)?;
        }
        Ok(&mut self.sample)
    }
}

impl Scratch {
    /// Pushes the first `most` frames of an address.
    fn push(
        &mut self,
        traces: &Traces,
        at: &Address,
        most: usize,
        stack: &mut Stack,
    ) -> Result<()> {
        self.address.clear();
        if at.address != 0 {
            _ = write!(self.address, "{:x}", at.address);
        }
        for (depth, function) in traces.functions(at).iter().take(most).enumerate() {
            self.source.clear();
            if function.file != 0 {
                self.source.extend_from_slice(traces.string(function.file).as_encoded());
                self.source.push(b':');
                number::push(&mut self.source, function.line);
            }
            let frame = Frame {
                address: Text::from_encoded(&self.address),
                source: Text::from_encoded(&self.source),
                inlined: depth > 0,
                ..traces.bare_frame(function, at.module)
            };
            frames::push(stack, frame)?;
        }
        Ok(())
    }
}
