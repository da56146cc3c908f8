//! Some bytes of a file that others may be reading or writing too.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// Reads without moving the file's own position.
pub(crate) struct FilePart {
    pub file: Arc<File>,
    /// What has not been read yet.
    pub bytes: Range<u64>,
}

impl Read for FilePart {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        let room = (self.bytes.end - self.bytes.start).min(buf.len() as u64) as usize;
        let len = self.file.read_at(&mut buf[..room], self.bytes.start)?;
        self.bytes.start += len as u64;
        Ok(len)
    }
}
