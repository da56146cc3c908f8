//! Reads the parts of a dump in turn, and tells whether it is whole.

use super::{Body, Dump};
use crate::io::{Error, Lines, Result, quote};
use crate::read::heap::{gperftools, jemalloc};
use crate::record::TextBuf;

impl Dump {
    /// Reads to the end even past a malformed line, since the maps are needed for all before it.
    pub(super) fn read(&mut self, lines: &mut Lines) -> Result<()> {
        let Some(mut body) = self.read_header(lines)? else { return Ok(()) };
        let (mut damage, mut has_maps, mut is_terminated) = (None, false, lines.is_terminated());
        while lines.advance()? {
            let line = lines.line().trim_ascii();
            is_terminated = lines.is_terminated();
            self.checksum.update(line);
            if starts_dump(line) {
                let message = "a second dump starts here; keep each in a file of its own";
                return Err(damage.unwrap_or(Error::unreadable(message).at(lines.place())));
            } else if has_maps {
                self.maps.add(line, &self.room)?;
            } else if line == b"MAPPED_LIBRARIES:" || line == b"--- Memory map: ---" {
                has_maps = true;
            } else if !is_terminated && line.contains(&b'@') {
                // Its outer frames may be missing, and its last address a part of one.
                break;
            } else if !line.is_empty() && !body.read_line(line, self)? && damage.is_none() {
                let message = match is_terminated {
                    true => format!("cannot read {}; the file is damaged", quote(line)),
                    false => "the dump is cut short".into(),
                };
                damage = Some(Error::unreadable(message).at(lines.place()));
            }
        }
        damage.map_or(Ok(()), Err)?;
        let is_cut = match has_maps {
            true => self.are_maps_cut(is_terminated),
            false => !body.is_whole(self, is_terminated),
        };
        if is_cut {
            return Err(Error::unreadable("the dump is cut short"));
        }
        if !has_maps && self.names.is_empty() && !self.has_listings() && !self.entries.is_empty() {
            lines.input().warn("symbols", "the dump has no maps, so its frames have no names");
        }
        body.doubt().inspect(|doubt| lines.input().warn("incomplete dumps", doubt));
        Ok(())
    }

    fn are_maps_cut(&self, is_terminated: bool) -> bool {
        let is_unmapped = |&address: &u64| self.maps.ends_below(address);
        let is_empty = self.maps.ends_below(0) && self.names.is_empty();
        (self.maps.lacks_its_end() || is_empty)
            && (!is_terminated || self.addresses.iter().any(is_unmapped))
    }

    /// Reads up to the first line of the dump itself. There is no body in an empty file.
    fn read_header(&mut self, lines: &mut Lines) -> Result<Option<Box<dyn Body>>> {
        let mut has_table = false;
        while lines.advance()? {
            let line = lines.line().trim_ascii();
            if starts_dump(line) {
                self.checksum.update(line);
                let body = jemalloc::body(line, self).or_else(|| gperftools::body(line, self));
                let unknown = || format!("this kind of heap profile is not known: {}", quote(line));
                return body
                    .map(Some)
                    .ok_or_else(|| Error::unreadable(unknown()).at(lines.place()));
            } else if line == b"--- symbol" {
                has_table = true;
            } else if has_table {
                self.add_names(line)?;
            } else if !line.is_empty() && !line.starts_with(b"#") {
                let message = format!("no heap profile starts with {}", quote(line));
                return Err(Error::unrecognised(message).at(lines.place()));
            }
        }
        let message = "no heap profile follows this table of symbols; append the dump to it";
        if has_table { Err(Error::unreadable(message)) } else { Ok(None) }
    }

    fn add_names(&mut self, line: &[u8]) -> Result<()> {
        let Some((address, names)) = jemalloc::parse_symbol(line) else { return Ok(()) };
        self.room.add::<(u64, Vec<TextBuf>)>(line.len() + 48 * names.len())?;
        self.names.insert(address, names);
        Ok(())
    }
}

fn starts_dump(line: &[u8]) -> bool {
    line.starts_with(b"heap_v2/") || line.starts_with(b"heap profile:")
}
