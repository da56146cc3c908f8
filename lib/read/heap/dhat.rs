//! Reads the JSON of valgrind's DHAT, and of the Rust crate dhat.
//!
//! ```text
//! {"dhatFileVersion":2,"mode":"heap","bklt":true,"pid":16263,
//!  "pps":[{"tb":640,"tbk":10,"gb":64,"gbk":1,"eb":0,"ebk":0,"fs":[1,2]}],
//!  "ftbl":["[root]","0x48417B4: malloc (in /lib/vgpreload.so)","0x109077: main (app.c:11)"]}
//! ```
//!
//! Each stack has its bytes and blocks in total, at the global peak and at the end. The frames come
//! after the stacks, so those are held until the end.

use std::ops::Range;

use bstr::ByteSlice;

use super::frames;
use super::writer::{Amount, Selection, Writer};
use crate::format::{Format, Sink};
use crate::io::{Error, Result};
use crate::read::json::{FirstDamage, Json, JsonReader};
use crate::read::room::Room;
use crate::record::heap::Blocks;
use crate::record::{Frame, FrameBuf, Sample, TextBuf, number};

pub const DHAT_FILES: JsonReader = JsonReader { format: Format::DHAT, read };

const VERSION: i64 = 2;

/// valgrind keeps as many addresses as `--num-callers` says, and this many by default.
const VALGRIND_DEPTH_LIMIT: usize = 12;
/// The default of the crate's `trim_backtraces`.
const CRATE_DEPTH_LIMIT: usize = 10;

const COLUMNS: [Blocks; 3] = [Blocks::Allocated, Blocks::Peak, Blocks::InUse];

#[derive(Default)]
struct Profile {
    version: Option<i64>,
    mode: Vec<u8>,
    /// What the plurals of bytes and blocks are called, if otherwise.
    units: [Vec<u8>; 2],
    pid: Option<i64>,
    /// Whether it says what was live.
    has_lifetimes: bool,
    stacks: Vec<Stack>,
    /// The indexes into `frames` of all stacks, each leaf first.
    indexes: Vec<u32>,
    frames: Vec<FrameBuf>,
    room: Room,
}

struct Stack {
    /// One for each of [`COLUMNS`].
    amounts: [Amount; 3],
    indexes: Range<usize>,
}

fn read(json: &mut Json, sink: Sink<'_>) -> Result<()> {
    let mut profile = Profile::default();
    let mut damage = FirstDamage::new(&profile.room);
    let parsed = json.each_field(|json, key| profile.read_field(json, key));
    damage.note(parsed.and_then(|()| json.end()))?;
    match profile.version {
        Some(VERSION) => {}
        Some(version) => {
            let message = format!("this is version {version} of DHAT's format, and only 2 is read");
            return Err(Error::unreadable(message));
        }
        None => {
            damage.into_result()?;
            return Err(Error::unrecognised("this is not from DHAT: it has no dhatFileVersion"));
        }
    }
    if profile.indexes.iter().any(|&index| index as usize >= profile.frames.len()) {
        damage.add(|| Error::unreadable("a frame is missing from ftbl; the file is damaged"));
    }
    profile.write(sink)?;
    damage.into_result()
}

impl Profile {
    fn read_field(&mut self, json: &mut Json, key: &[u8]) -> Result<()> {
        match key {
            b"dhatFileVersion" => json.integer().map(|version| self.version = Some(version)),
            b"mode" => json.label(&mut self.mode),
            b"bsu" => json.label(&mut self.units[0]),
            b"bksu" => json.label(&mut self.units[1]),
            b"pid" => json.integer().map(|pid| self.pid = Some(pid)),
            b"pps" => json.each_item(|json| self.read_stack(json)),
            b"ftbl" => json.each_item(|json| {
                let text = json.string()?;
                self.room.add::<FrameBuf>(text.len())?;
                self.frames.push(parse_frame(text));
                Ok(())
            }),
            _ => json.skip(),
        }
    }

    fn read_stack(&mut self, json: &mut Json) -> Result<()> {
        let (mut amounts, start) = ([Amount::default(); 3], self.indexes.len());
        json.each_field(|json, key| {
            let [allocated, peak, in_use] = &mut amounts;
            self.has_lifetimes |= key == b"eb";
            let figure = match key {
                b"tb" => &mut allocated.bytes,
                b"tbk" => &mut allocated.objects,
                b"gb" => &mut peak.bytes,
                b"gbk" => &mut peak.objects,
                b"eb" => &mut in_use.bytes,
                b"ebk" => &mut in_use.objects,
                b"fs" => return json.each_item(|json| self.read_index(json)),
                // Among them is each stack's own maximum, which must not be added up.
                _ => return json.skip(),
            };
            json.integer().map(|number| *figure = number)
        })?;
        self.room.add::<Stack>(0)?;
        self.stacks.push(Stack { amounts, indexes: start..self.indexes.len() });
        Ok(())
    }

    fn read_index(&mut self, json: &mut Json) -> Result<()> {
        match json.integer()? {
            // The entry `[root]` is no frame.
            0 => {}
            index => self.indexes.push(index.try_into().unwrap_or(u32::MAX)),
        }
        self.room.take(size_of::<u32>())
    }

    fn is_of_heap(&self) -> bool {
        self.has_lifetimes || self.mode.ends_with(b"heap")
    }

    /// The other modes count what was copied, or whatever the program likes.
    fn writer(&self) -> Writer {
        if self.is_of_heap() {
            let columns = if self.has_lifetimes { &COLUMNS } else { &COLUMNS[..1] };
            return Writer::new(columns, Selection::default());
        }
        let mode = self.mode.strip_prefix(b"rust-").unwrap_or(&self.mode).replace("-", "_");
        let [bytes, blocks] = [(0, "bytes"), (1, "blocks")].map(|(index, usual)| {
            let unit = &self.units[index][..];
            [&mode[..], b"_", if unit.is_empty() { usual.as_bytes() } else { unit }].concat()
        });
        Writer::with_names(&bytes, &blocks, None)
    }

    /// The frames of `stack`, leaf first. The functions at one address are next to each other in
    /// the table, innermost first, which tells inlining from recursion.
    fn frames(&self, stack: &Stack) -> impl Iterator<Item = Frame<'_>> {
        let indexes = &self.indexes[stack.indexes.clone()];
        let frame = |index: u32| self.frames.get(index as usize).map(FrameBuf::as_frame);
        indexes.iter().enumerate().map(move |(at, &index)| {
            let own = frame(index).unwrap_or_default();
            let caller = indexes.get(at + 1).filter(|&&it| it > index).and_then(|&it| frame(it));
            let inlined = caller.is_some_and(|it| it.address == own.address);
            Frame { inlined: inlined && !own.address.is_empty(), ..own }
        })
    }

    fn write(&self, sink: Sink<'_>) -> Result<()> {
        let depth = |stack: &Stack| self.frames(stack).filter(|frame| !frame.inlined).count();
        let deepest = self.stacks.iter().map(depth).max();
        let limit = deepest.filter(|&deepest| match self.mode.starts_with(b"rust") {
            true => deepest == CRATE_DEPTH_LIMIT,
            false => deepest >= VALGRIND_DEPTH_LIMIT,
        });
        let (mut writer, mut sample) =
            (self.writer(), Sample { pid: self.pid, ..Sample::default() });
        let mut frames = Vec::new();
        for stack in &self.stacks {
            frames::collect(self.frames(stack), &mut frames)?;
            let is_at_limit = Some(depth(stack)) == limit && !self.frames.is_empty();
            frames::fill(&mut sample.stack, &frames, is_at_limit)?;
            writer.write(&stack.amounts, |_| None, &mut sample, sink)?;
        }
        if self.stacks.is_empty() { Ok(()) } else { writer.finish(&mut sample, sink) }
    }
}

/// `0x109077: main (app.c:11)` or `0x49027B9: ??? (in /lib/libc.so.6)`. The crate adds a column.
fn parse_frame(text: &[u8]) -> FrameBuf {
    let parts = text.split_once_str(": ").filter(|(address, _)| address.starts_with(b"0x"));
    let address = parts.and_then(|(address, _)| number::parse_address(address));
    let (name, place) = split_place(parts.map_or(text, |(_, rest)| rest));
    let mut frame = FrameBuf::default();
    frame.symbol.set(if name == b"???" { b"" } else { name });
    address.inspect(|address| frame.address.set(format!("{address:x}")));
    match place.strip_prefix(b"in ") {
        Some(file) => frame.dso.set(file),
        None if place.starts_with(b"???") => {}
        None => frame.source = TextBuf::new(without_column(place)),
    }
    frame
}

/// Splits `name (place)`. Both parts may have parentheses of their own.
fn split_place(text: &[u8]) -> (&[u8], &[u8]) {
    let Some(inside) = text.strip_suffix(b")") else { return (text, b"") };
    let mut depth = 1;
    let open = inside.iter().rposition(|&byte| {
        depth += i32::from(byte == b')') - i32::from(byte == b'(');
        depth == 0
    });
    let parts = open.and_then(|at| Some((inside[..at].strip_suffix(b" ")?, &inside[at + 1..])));
    parts.unwrap_or((text, b""))
}

fn without_column(source: &[u8]) -> &[u8] {
    let without_number = |text| {
        let (rest, number) = <[u8]>::rsplit_once_str(text, ":")?;
        number::is_decimal(number).then_some(rest)
    };
    without_number(source).filter(|&rest| without_number(rest).is_some()).unwrap_or(source)
}
