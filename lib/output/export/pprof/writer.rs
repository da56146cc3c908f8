//! Writes a profile piece by piece, with each string just before its first use.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;

use super::proto;
use crate::io::{Error, Output, Result};
use crate::output::export::unicode;
use crate::record::Text;
use crate::tally::KeyTable;

/// Every sample may have a tag of its own, so strings are forgotten past this size. One that is
/// met again is then written again, which the format allows.
const STRINGS_BUDGET: usize = 4 << 20;

pub struct ProfileWriter {
    gzip: GzEncoder<Box<dyn Write>>,
    pending: Vec<u8>,
    strings: KeyTable<()>,
    /// The index of the first of `strings`.
    first_string: u64,
}

impl ProfileWriter {
    pub fn new(out: &Output) -> Result<ProfileWriter> {
        let gzip = GzEncoder::new(Box::new(out.writer()) as Box<dyn Write>, Compression::new(2));
        let mut writer =
            ProfileWriter { gzip, pending: Vec::new(), strings: KeyTable::new(), first_string: 1 };
        writer.write(proto::Profile { string: Some(String::new()), ..Default::default() })?;
        Ok(writer)
    }

    /// The index of the encoded text `encoded` in the string table.
    pub fn string(&mut self, encoded: impl AsRef<[u8]>) -> Result<u64> {
        let text = Text::from_encoded(encoded.as_ref());
        if text.is_empty() {
            return Ok(0);
        }
        if self.strings.size() > STRINGS_BUDGET {
            self.first_string += self.strings.len() as u64;
            self.strings.clear();
        }
        let known = self.strings.len();
        let id = self.strings.intern(text.as_encoded(), || ());
        if self.strings.len() > known {
            self.write(proto::Profile {
                string: Some(unicode(text).into()),
                ..Default::default()
            })?;
        }
        Ok(self.first_string + u64::from(id))
    }

    pub fn write(&mut self, piece: proto::Profile) -> Result<()> {
        self.pending.extend(piece.encode_to_vec());
        if self.pending.len() >= 64 << 10 {
            self.gzip.write_all(&self.pending).map_err(Error::writing)?;
            self.pending.clear();
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        let written = self.gzip.write_all(&self.pending);
        written.and_then(|()| self.gzip.try_finish()).map_err(Error::writing)
    }
}
