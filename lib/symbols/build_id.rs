//! The hash by which a linker tells one build of a file from another.

use std::fmt;

use crate::record::number;

/// A build id as perf keeps it: cut or padded with zeros to 20 bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct BuildId([u8; 20]);

impl BuildId {
    /// `None` if there is nothing but padding.
    pub fn new(bytes: &[u8]) -> Option<BuildId> {
        let padded = std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0));
        (padded != [0; 20]).then_some(BuildId(padded))
    }

    pub fn from_hex(text: &[u8]) -> Option<BuildId> {
        let byte = |pair| number::parse_hex(pair).map(|byte| byte as u8);
        BuildId::new(&text.chunks(2).map(byte).collect::<Option<Vec<u8>>>()?)
    }

    /// Finds the id among ELF notes.
    pub(super) fn from_notes(mut notes: &[u8]) -> Option<BuildId> {
        const GNU_BUILD_ID: usize = 3;
        loop {
            let (header, rest) = notes.split_first_chunk::<12>()?;
            let word = |at: usize| u32::from_le_bytes(header.as_chunks().0[at]) as usize;
            let (name, rest) = rest.split_at_checked(word(0).checked_next_multiple_of(4)?)?;
            if name == b"GNU\0" && word(2) == GNU_BUILD_ID {
                return BuildId::new(rest.get(..word(1))?);
            }
            notes = rest.get(word(1).checked_next_multiple_of(4)?..)?;
        }
    }

    /// `.build-id/ab/cdef...`, under which caches file it.
    pub(super) fn path(self) -> String {
        let hex = self.to_string();
        format!(".build-id/{}/{}", &hex[..2], &hex[2..])
    }
}

/// In hexadecimal, without the padding. Linkers make ids of 8, 16 or 20 bytes.
impl fmt::Display for BuildId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let len = [8, 16].into_iter().find(|&len| self.0[len..].iter().all(|&byte| byte == 0));
        self.0[..len.unwrap_or(20)].iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
