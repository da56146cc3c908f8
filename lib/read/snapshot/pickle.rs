//! Reads a Python pickle of protocol 0 to 2 as plain data.
//!
//! A pickle is a program for a stack machine, and Python's lets it call any function. This one
//! calls nothing: it knows the few names that a snapshot uses, and an instance is only its class
//! beside its state. Objects refer to each other by number, so nothing here recurses, and an
//! object that is shared or contains itself costs no more than any other.

use bstr::ByteSlice;
use foldhash::HashMap;

use super::literal;
use crate::io::{Error, Result, quote};
use crate::record::number;
use crate::tally::KeyTable;

/// Enough for tens of thousands of timers. No instruction makes more than one object.
const MOST_INSTRUCTIONS: usize = 5_000_000;

/// How many tuples and dictionaries may be open at once. A snapshot needs eight.
const DEEPEST: usize = 32;

/// Everything that a pickle may name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    TaskletSnapshot,
    Timer,
    Callee,
    Resources,
    Dict,
    Object,
    /// The function by which protocols 0 and 1 make an instance.
    Reconstructor,
}

#[derive(Clone, Copy)]
pub(super) enum PyValue {
    None,
    Integer(i64),
    Float(f64),
    /// An entry of [`Pickle::strings`].
    String(u32),
    Class(Class),
    /// These three are entries of `Pickle::objects`.
    Tuple(u32),
    Dict(u32),
    Instance(Class, u32),
}

/// The objects that a pickle made.
#[derive(Default)]
pub(super) struct Pickle {
    /// Byte strings as they are, and unicode as UTF-8.
    pub strings: KeyTable<()>,
    /// The items of a tuple, or a dictionary's keys and values by turns. An instance has its
    /// state first, and then any keys and values.
    objects: Vec<Vec<PyValue>>,
}

impl Pickle {
    /// The objects, and the one that was pickled.
    pub fn parse(bytes: &[u8]) -> Result<(Pickle, PyValue)> {
        let is_crlf = bytes.starts_with(b"ccopy_reg\r\n");
        let mut machine = Unpickler { rest: bytes, is_crlf, ..Unpickler::default() };
        for _ in 0..MOST_INSTRUCTIONS {
            let at = bytes.len() - machine.rest.len();
            match machine.step() {
                Ok(None) => {}
                Ok(Some(top)) => return Ok((machine.pickle, top)),
                Err(fault) => return Err(fault.explain(at)),
            }
        }
        let limit = format!("the limit of {MOST_INSTRUCTIONS} instructions");
        Err(Error::unreadable(format!("the pickle is over {limit}; read the timer chains instead")))
    }

    pub fn tuple(&self, value: PyValue) -> Option<&[PyValue]> {
        let PyValue::Tuple(id) = value else { return None };
        Some(&self.objects[id as usize])
    }

    /// The keys and values of a dictionary, or of an instance that is one.
    pub fn entries(&self, value: PyValue) -> Option<&[[PyValue; 2]]> {
        match value {
            PyValue::Dict(id) => Some(self.objects[id as usize].as_chunks().0),
            PyValue::Instance(_, id) => Some(self.objects[id as usize][1..].as_chunks().0),
            _ => None,
        }
    }

    /// The state of an instance of `class`.
    pub fn state(&self, value: PyValue, class: Class) -> Option<PyValue> {
        match value {
            PyValue::Instance(its, id) if its == class => Some(self.objects[id as usize][0]),
            _ => None,
        }
    }
}

enum Fault {
    CutShort,
    Damaged,
    TooDeep,
    Trailing,
    Protocol(u8),
    Instruction(u8),
    Name(Vec<u8>),
}

impl Fault {
    fn explain(self, at: usize) -> Error {
        const FOREIGN: &str = "is this a tasklet snapshot?";
        Error::unreadable(match self {
            Fault::CutShort => "the pickle is cut short; copy the file again".into(),
            Fault::Damaged => format!("the pickle is damaged at byte {at}; copy the file again"),
            Fault::TooDeep => format!("the pickle nests deeper than the limit of {DEEPEST}"),
            Fault::Trailing => {
                format!("more follows the pickle's end at byte {at}; keep each in its own file")
            }
            Fault::Protocol(version) => {
                format!("this is pickle protocol {version}; save the snapshot with 0 or 2")
            }
            Fault::Instruction(code) => {
                format!("refusing the pickle instruction {code:#04x} at byte {at}; {FOREIGN}")
            }
            Fault::Name(name) => {
                format!("refusing the pickle's use of {} at byte {at}; {FOREIGN}", quote(name))
            }
        })
    }
}

#[derive(Default)]
struct Unpickler<'a> {
    rest: &'a [u8],
    /// Whether the pickle was written as text on Windows.
    is_crlf: bool,
    pickle: Pickle,
    stack: Vec<PyValue>,
    /// The heights of the stack at which open tuples and dictionaries begin.
    marks: Vec<usize>,
    memo: HashMap<u32, PyValue>,
}

impl<'a> Unpickler<'a> {
    /// Runs one instruction. The last one gives the result.
    fn step(&mut self) -> Result<Option<PyValue>, Fault> {
        let [code] = self.array()?;
        match code {
            b'.' if self.rest.trim_ascii().is_empty() => return self.pop().map(Some),
            b'.' => return Err(Fault::Trailing),
            0x80 => match self.array()? {
                [0..=2] => {}
                [version] => return Err(Fault::Protocol(version)),
            },
            b'(' if self.marks.len() == DEEPEST => return Err(Fault::TooDeep),
            b'(' => self.marks.push(self.stack.len()),
            b'p' | b'q' | b'r' => {
                let slot = self.slot(code - b'p')?;
                self.memo.insert(slot, self.top()?);
            }
            b's' => self.pop_last(2).and_then(|items| self.set_items(items))?,
            b'u' => self.pop_marked().and_then(|items| self.set_items(items))?,
            b'b' => {
                let state = self.pop()?;
                let PyValue::Instance(_, id) = self.top()? else { return Err(Fault::Damaged) };
                self.pickle.objects[id as usize][0] = state;
            }
            _ => {
                let value = self.value(code)?;
                self.stack.push(value);
            }
        }
        Ok(None)
    }

    /// Runs an instruction that makes a value.
    fn value(&mut self, code: u8) -> Result<PyValue, Fault> {
        let value = match code {
            b'N' => Some(PyValue::None),
            b'g' => self.recall(0)?,
            b'h' => self.recall(1)?,
            b'j' => self.recall(2)?,

            b'I' | b'L' => {
                let line = self.line()?;
                number::parse(line.strip_suffix(b"L").unwrap_or(line)).map(PyValue::Integer)
            }
            b'K' => Some(PyValue::Integer(u8::from_le_bytes(self.array()?).into())),
            b'M' => Some(PyValue::Integer(u16::from_le_bytes(self.array()?).into())),
            b'J' => Some(PyValue::Integer(i32::from_le_bytes(self.array()?).into())),
            0x8a => long(self.counted::<1>()?).map(PyValue::Integer),
            b'F' => self.line()?.to_str().ok().and_then(|x| x.parse().ok()).map(PyValue::Float),
            b'G' => Some(PyValue::Float(f64::from_be_bytes(self.array()?))),

            b'S' => literal::bytes(self.line()?).map(|text| self.string(&text)),
            b'V' => literal::unicode(self.line()?).map(|text| self.string(&text)),
            b'U' => Some(self.counted::<1>().map(|text| self.string(text))?),
            b'T' | b'X' => Some(self.counted::<4>().map(|text| self.string(text))?),

            b')' => Some(PyValue::Tuple(self.object(Vec::new()))),
            0x85..=0x87 => {
                let items = self.pop_last(usize::from(code - 0x84))?;
                Some(PyValue::Tuple(self.object(items)))
            }
            b't' => Some(self.pop_marked().map(|items| PyValue::Tuple(self.object(items)))?),
            b'}' => Some(PyValue::Dict(self.object(Vec::new()))),
            b'd' => {
                let items = self.pop_marked()?;
                items.len().is_multiple_of(2).then(|| PyValue::Dict(self.object(items)))
            }

            b'c' => Some(PyValue::Class(class(self.line()?, self.line()?)?)),
            b'R' | 0x81 => {
                let (arguments, callee) = (self.pop()?, self.pop()?);
                self.instance(callee, arguments)
            }
            _ => return Err(Fault::Instruction(code)),
        };
        value.ok_or(Fault::Damaged)
    }

    /// What `Class.__new__()` or `_reconstructor(Class, base, contents)` would make.
    fn instance(&mut self, callee: PyValue, arguments: PyValue) -> Option<PyValue> {
        let mut items = vec![PyValue::None];
        let class = match (callee, self.pickle.tuple(arguments)?) {
            (PyValue::Class(class), []) => class,
            (PyValue::Class(Class::Reconstructor), &[PyValue::Class(class), _, contents]) => {
                // Moved, since copying one dictionary again and again could fill the memory.
                if let PyValue::Dict(id) = contents {
                    items.append(&mut std::mem::take(&mut self.pickle.objects[id as usize]));
                }
                class
            }
            _ => return None,
        };
        Some(PyValue::Instance(class, self.object(items)))
    }

    fn set_items(&mut self, items: Vec<PyValue>) -> Result<(), Fault> {
        match self.top()? {
            PyValue::Dict(id) | PyValue::Instance(_, id) if items.len().is_multiple_of(2) => {
                self.pickle.objects[id as usize].extend(items);
                Ok(())
            }
            _ => Err(Fault::Damaged),
        }
    }

    fn object(&mut self, items: Vec<PyValue>) -> u32 {
        self.pickle.objects.push(items);
        self.pickle.objects.len() as u32 - 1
    }

    fn string(&mut self, text: &[u8]) -> PyValue {
        PyValue::String(self.pickle.strings.intern(text, || ()))
    }

    fn recall(&mut self, form: u8) -> Result<Option<PyValue>, Fault> {
        self.slot(form).map(|slot| self.memo.get(&slot).copied())
    }

    /// A place in the memo, in one of three forms: a line, one byte, or four.
    fn slot(&mut self, form: u8) -> Result<u32, Fault> {
        match form {
            0 => number::parse(self.line()?).ok_or(Fault::Damaged),
            1 => self.array().map(|[slot]| slot.into()),
            _ => self.array().map(u32::from_le_bytes),
        }
    }

    fn top(&self) -> Result<PyValue, Fault> {
        self.stack.last().copied().ok_or(Fault::Damaged)
    }

    fn pop(&mut self) -> Result<PyValue, Fault> {
        self.stack.pop().ok_or(Fault::Damaged)
    }

    fn pop_last(&mut self, count: usize) -> Result<Vec<PyValue>, Fault> {
        let start = self.stack.len().checked_sub(count).ok_or(Fault::Damaged)?;
        Ok(self.stack.drain(start..).collect())
    }

    fn pop_marked(&mut self) -> Result<Vec<PyValue>, Fault> {
        let count = self.marks.pop().and_then(|mark| self.stack.len().checked_sub(mark));
        self.pop_last(count.ok_or(Fault::Damaged)?)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or(Fault::CutShort)?;
        self.rest = rest;
        Ok(*bytes)
    }

    /// The bytes that follow a length of `N` bytes.
    fn counted<const N: usize>(&mut self) -> Result<&'a [u8], Fault> {
        let len = self.array::<N>()?.iter().rfold(0, |len, &byte| len << 8 | usize::from(byte));
        self.rest.split_off(..len).ok_or(Fault::CutShort)
    }

    fn line(&mut self) -> Result<&'a [u8], Fault> {
        let (line, rest) = self.rest.split_once_str("\n").ok_or(Fault::CutShort)?;
        self.rest = rest;
        Ok(line.strip_suffix(b"\r").filter(|_| self.is_crlf).unwrap_or(line))
    }
}

fn class(module: &[u8], name: &[u8]) -> Result<Class, Fault> {
    let is_ours = matches!(module, b"carbon.common.script.util.ttimerutil" | b"ttimerutil");
    Ok(match (module, name) {
        (b"copy_reg", b"_reconstructor") => Class::Reconstructor,
        (b"__builtin__", b"dict") => Class::Dict,
        (b"__builtin__", b"object") => Class::Object,
        (_, b"TaskletSnapshot") if is_ours => Class::TaskletSnapshot,
        (_, b"Timer") if is_ours => Class::Timer,
        (_, b"Callee") if is_ours => Class::Callee,
        (_, b"Resources") if is_ours => Class::Resources,
        _ => return Err(Fault::Name([module, b".", name].concat())),
    })
}

/// A number in two's complement, lowest byte first.
fn long(bytes: &[u8]) -> Option<i64> {
    let is_negative = bytes.last().is_some_and(|last| *last >= 0x80);
    let mut wide = [if is_negative { 0xff } else { 0 }; 16];
    wide.get_mut(..bytes.len())?.copy_from_slice(bytes);
    i128::from_le_bytes(wide).try_into().ok()
}
