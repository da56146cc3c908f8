//! The copy of `/proc/PID/maps` that ends a dump.
//!
//! ```text
//! 560fe99f6000-560fe99f7000 r-xp 00001000 fe:00 10028807    /usr/bin/app
//! ```

use bstr::ByteSlice;

use crate::io::Result;
use crate::read::room::Room;
use crate::record::number;

pub struct Map {
    pub start: u64,
    end: u64,
    /// In the file.
    pub offset: u64,
    pub inode: u64,
    pub path: Vec<u8>,
}

#[derive(Default)]
pub struct Maps {
    /// The files with code, in the order of their addresses after [`Maps::sort`].
    code: Vec<Map>,
    /// The end of the highest map of any kind.
    end: u64,
    has_data: bool,
    /// The end of the main thread's stack, which is nearly the last map of a process.
    stack: Option<u64>,
    /// What `$build` stands for in a path.
    build: Vec<u8>,
}

impl Maps {
    /// Passes over any line that is no map.
    pub fn add(&mut self, line: &[u8], room: &Room) -> Result<()> {
        if let Some(build) = line.trim_ascii().strip_prefix(b"build=") {
            self.build = build.into();
        }
        let Some((mut map, is_code)) = parse(line) else { return Ok(()) };
        self.end = self.end.max(map.end);
        self.has_data |= !is_code;
        if map.path == b"[stack]" {
            self.stack = Some(map.end);
        }
        if is_code && !map.path.is_empty() {
            if let Some(rest) = map.path.strip_prefix(b"$build") {
                map.path = [&self.build, rest].concat();
            }
            room.add::<Map>(map.path.len())?;
            self.code.push(map);
        }
        Ok(())
    }

    pub fn sort(&mut self) {
        self.code.sort_by_key(|map| map.start);
    }

    pub fn find(&self, address: u64) -> Option<&Map> {
        let after = self.code.partition_point(|map| map.start <= address);
        self.code[..after].last().filter(|map| address < map.end)
    }

    /// The code of the program, which lies below its libraries.
    pub fn program(&self) -> Option<&Map> {
        self.code.first()
    }

    /// Whether this is the start of a whole process's list, rather than all of it or a few maps
    /// that someone picked.
    pub fn lacks_its_end(&self) -> bool {
        self.has_data && self.stack.is_none()
    }

    pub fn ends_below(&self, address: u64) -> bool {
        self.end <= address
    }

    /// A checksum that is the same for all dumps of a process. Others are laid out elsewhere.
    pub fn process(&self) -> u32 {
        let (start, path) = self.program().map_or((0, &b""[..]), |map| (map.start, &map.path));
        let stack = self.stack.unwrap_or(0);
        crc32fast::hash(&[&start.to_le_bytes(), &stack.to_le_bytes(), path].concat())
    }
}

/// A map, and whether it holds code.
fn parse(line: &[u8]) -> Option<(Map, bool)> {
    let mut rest = line.trim_ascii();
    let mut word = || {
        let (word, after) = rest.split_at(rest.find_byteset(" \t").unwrap_or(rest.len()));
        rest = after.trim_ascii_start();
        word
    };
    let (start, end) = word().split_once_str("-")?;
    let (permissions, offset, _device, inode) = (word(), word(), word(), word());
    let map = Map {
        start: number::parse_hex(start)?,
        end: number::parse_hex(end)?,
        offset: number::parse_hex(offset)?,
        inode: number::parse(inode)?,
        path: rest.into(),
    };
    Some((map, permissions.contains(&b'x')))
}
