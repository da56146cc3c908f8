//! The functions of a profile, and names for those that have none.

use bstr::ByteSlice;

use crate::io::Result;
use crate::read::json::{Json, frame_at};
use crate::read::room::Room;
use crate::record::{FrameBuf, Text, dso};
use crate::tally::KeyTable;

/// A function as a node describes it.
#[derive(Default)]
pub(super) struct CallFrame {
    /// Whether `functionName` has come, be it empty or not.
    pub is_named: bool,
    pub name: Vec<u8>,
    pub url: Vec<u8>,
    pub script_id: Vec<u8>,
    /// From 1, as is the column; 0 if unknown.
    pub line: u32,
    pub column: u32,
}

impl CallFrame {
    /// Reads the object `callFrame`, whose lines and columns count from 0.
    pub fn read(&mut self, json: &mut Json) -> Result<()> {
        self.clear();
        json.each_field(|json, key| match key {
            b"lineNumber" => position(json, 0).map(|line| self.line = line),
            b"columnNumber" => position(json, 0).map(|column| self.column = column),
            _ => self.read_old_field(json, key),
        })
    }

    /// In the old form these are fields of the node itself, and count from 1. Any other field is
    /// skipped.
    pub fn read_old_field(&mut self, json: &mut Json, key: &[u8]) -> Result<()> {
        match key {
            b"functionName" => json.label(&mut self.name).map(|()| self.is_named = true),
            b"url" => json.label(&mut self.url),
            b"scriptId" => json.label(&mut self.script_id),
            b"lineNumber" => position(json, 1).map(|line| self.line = line),
            b"columnNumber" => position(json, 1).map(|column| self.column = column),
            _ => json.skip(),
        }
    }

    pub fn text_len(&self) -> usize {
        self.name.len() + self.url.len() + self.script_id.len()
    }

    fn clear(&mut self) {
        [&mut self.name, &mut self.url, &mut self.script_id].into_iter().for_each(Vec::clear);
        (self.is_named, self.line, self.column) = (false, 0, 0);
    }
}

/// A line or column that counts from `first`, as one that counts from 1.
fn position(json: &mut Json, first: i64) -> Result<u32> {
    Ok(json.integer()?.saturating_add(1 - first).try_into().unwrap_or(0))
}

/// Gives each distinct function a number.
#[derive(Default)]
pub(super) struct ScriptFunctions {
    table: KeyTable<ScriptFunction>,
    key: Vec<u8>,
    /// That of all tables of the file.
    pub room: Room,
}

#[derive(Default)]
struct ScriptFunction {
    name: Vec<u8>,
    /// A path, or a URL that is not a file's.
    script: Vec<u8>,
    line: u32,
    column: u32,
}

impl ScriptFunctions {
    pub fn intern(&mut self, frame: &CallFrame) -> Result<u32> {
        // Only its number tells one script without a name, as made by eval, from another.
        let script_id = if frame.url.is_empty() { &frame.script_id[..] } else { b"" };
        self.key.clear();
        for number in [frame.line, frame.column, frame.name.len() as u32, frame.url.len() as u32] {
            self.key.extend(number.to_le_bytes());
        }
        for text in [&frame.name, &frame.url, script_id] {
            self.key.extend_from_slice(text);
        }
        if let Some(known) = self.table.find(&self.key) {
            return Ok(known);
        }
        self.room.add::<ScriptFunction>(2 * self.key.len())?;
        Ok(self.table.intern(&self.key, || ScriptFunction {
            name: frame.name.clone(),
            script: match frame.url.strip_prefix(b"file://") {
                Some(path) => Text::from_encoded(path).decode().into(),
                None => frame.url.clone(),
            },
            line: frame.line,
            column: frame.column,
        }))
    }

    /// A function that stands for something which is missing.
    pub fn intern_mark(&mut self, name: &[u8]) -> Result<u32> {
        self.intern(&CallFrame { name: name.into(), ..CallFrame::default() })
    }

    /// Whether this is the node that V8 puts above all others.
    pub fn is_root(&self, id: u32) -> bool {
        self.table[id].name == b"(root)" && self.table[id].script.is_empty()
    }

    /// Whether this stands for the time in which the thread waits for work.
    pub fn is_idle(&self, id: u32) -> bool {
        self.table[id].name.eq_ignore_ascii_case(b"(idle)") && self.table[id].script.is_empty()
    }

    /// A frame for each function, in the order of their numbers.
    pub fn frames(&self) -> Result<Vec<FrameBuf>> {
        let frame =
            |it: &ScriptFunction| frame_at(&it.name, &it.script, it.line.into(), &self.room);
        let mut frames =
            self.table.ids().map(|id| frame(&self.table[id])).collect::<Result<Vec<_>>>()?;
        // Some of the old writers put this in place of an empty name.
        let is_nameless =
            |id: &u32| matches!(&self.table[*id].name[..], b"" | b"(anonymous function)");
        let mut nameless: Vec<u32> = self.table.ids().filter(is_nameless).collect();
        nameless.sort_by_key(|&id| (&self.table[id].script, self.table[id].line));
        let mut uses = KeyTable::<u32>::new();
        for id in nameless {
            let mut name = self.table[id].description();
            let same = uses.intern(&name, || 0);
            uses[same] += 1;
            if uses[same] > 1 {
                name.extend(format!(" #{}", uses[same]).bytes());
            }
            frames[id as usize].symbol.set([b"(", &name[..], b")"].concat());
        }
        Ok(frames)
    }
}

impl ScriptFunction {
    /// `anonymous app.js col 18`. The line would change with every edit above it, and a number
    /// alone with every function that one run happens to sample and another does not.
    fn description(&self) -> Vec<u8> {
        let path = &self.script[..self.script.find_byte(b'?').unwrap_or(self.script.len())];
        let file = match path.rsplit_once_str("/node_modules/") {
            Some((_, in_package)) => in_package,
            None if path.starts_with(b"node:") => path,
            None => dso::base_name(path.trim_end_with(|c| c == '/')),
        };
        let mut description = b"anonymous".to_vec();
        if !file.is_empty() {
            description.extend([b" ", file].concat());
        }
        if self.column > 1 {
            description.extend(format!(" col {}", self.column).bytes());
        }
        description
    }
}
