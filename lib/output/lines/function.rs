//! One function's costs, and the keys under which they are added up.

use bstr::ByteSlice;

use crate::io::printable;
use crate::profile::Cost;
use crate::record::{Frame, Text, number};
use crate::tally::KeyTable;

/// What a key ends with: one of these, and then what tells the line or the site. They sort in this
/// order.
pub const WHOLE: u8 = b'f';
const LINE: u8 = b'l';
const SITE: u8 = b's';
/// In place of the distance to the next call.
const CALLING: u8 = u8::MAX;

/// A function that matched. Its names are decoded.
#[derive(Default)]
pub struct FunctionCost {
    pub symbol: Vec<u8>,
    pub dso: Vec<u8>,
    pub cost: Cost,
    /// By file, then by number.
    pub lines: Vec<LineCost>,
    /// By address.
    pub sites: Vec<Site>,
}

pub struct LineCost {
    /// Empty for the frames that have no source.
    pub file: Vec<u8>,
    pub number: Option<u32>,
    pub cost: Cost,
}

/// An address that was in a stack.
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

pub fn push_line(key: &mut Vec<u8>, file: u32, line: u32) {
    key.push(LINE);
    key.extend([line, file].map(u32::to_ne_bytes).as_flattened());
}

pub fn push_site(key: &mut Vec<u8>, frame: &Frame<'_>, line: u32, activity: Activity) {
    let (next_call, is_returned_to) = match activity {
        Activity::Running { next_call, is_returned_to } => (next_call.unwrap_or(0), is_returned_to),
        Activity::Calling => (CALLING, false),
    };
    key.push(SITE);
    // Frames without an address are one site, whatever their lines.
    key.extend(if frame.address.is_empty() { 0 } else { line }.to_ne_bytes());
    key.extend([next_call, is_returned_to.into(), frame.inlined.into()]);
    for part in [frame.address.as_encoded(), b"+", frame.offset.as_encoded()] {
        key.extend_from_slice(part);
    }
}

impl FunctionCost {
    pub fn new(symbol: &[u8], dso: &[u8], cost: Cost) -> FunctionCost {
        let [symbol, dso] = [symbol, dso].map(|it| Text::from_encoded(it).decode().into());
        FunctionCost { symbol, dso, cost, ..FunctionCost::default() }
    }

    pub fn name(&self) -> String {
        printable(&self.symbol)
    }

    /// Adds what [`push_line`] or [`push_site`] wrote.
    pub fn add(&mut self, key: &[u8], cost: Cost, files: &KeyTable<()>) -> Option<()> {
        let (line, rest) = key.get(1..)?.split_first_chunk()?;
        // Compilers give the line 0 to code that belongs to none.
        let line = Some(u32::from_ne_bytes(*line)).filter(|line| *line > 0);
        if key[0] == LINE {
            let file = files.key(u32::from_ne_bytes(*rest.first_chunk()?)).into();
            self.lines.push(LineCost { file, number: line, cost });
            return Some(());
        }
        let (&[next_call, is_returned_to, is_inlined], rest) = rest.split_first_chunk()?;
        let activity = match next_call {
            CALLING => Activity::Calling,
            _ => Activity::Running {
                next_call: (next_call > 0).then_some(next_call),
                is_returned_to: is_returned_to > 0,
            },
        };
        let (address, offset) = rest.split_once_str("+")?;
        let (address, offset) = (number::parse_hex(address), number::parse_hex(offset));
        self.sites.push(Site { address, offset, line, is_inlined: is_inlined > 0, activity, cost });
        Some(())
    }

    pub fn sorted(mut self) -> FunctionCost {
        self.lines.sort_by(|a, b| (&a.file, a.number).cmp(&(&b.file, b.number)));
        self.sites.sort_by_key(|site| site.address);
        self
    }
}
