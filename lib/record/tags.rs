//! The tags column: `key=value`, joined by `;`.

use super::{List, Text, text};
use crate::io::{Error, LIMIT, Result};

/// The tags of a [`Sample`](super::Sample), in the order given.
#[derive(Clone, Debug, Default)]
pub struct Tags(Vec<u8>);

impl Tags {
    /// Removes all tags, keeping the memory.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Whether there are no tags.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The bytes that the column takes.
    #[doc(hidden)]
    pub fn size(&self) -> usize {
        self.0.len()
    }

    /// The column, without the `-` that stands for no tags.
    #[inline]
    pub(crate) fn as_encoded(&self) -> &[u8] {
        &self.0
    }

    /// The tags whose column is `column`.
    pub(crate) fn from_encoded(column: &[u8]) -> Tags {
        Tags(column.to_vec())
    }

    /// Adds a tag. Neither part is encoded yet.
    pub fn push(&mut self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) {
        self.separate();
        for (index, part) in key.as_ref().split(|&byte| byte == b'=').enumerate() {
            self.0.extend_from_slice(if index > 0 { b"%3D" } else { b"" });
            text::encode(part, &mut self.0);
        }
        self.0.push(b'=');
        text::encode(value.as_ref(), &mut self.0);
    }

    /// Adds a tag from a record.
    #[doc(hidden)]
    pub fn push_encoded(&mut self, key: Text<'_>, value: Text<'_>) {
        self.separate();
        for part in [key.as_encoded(), b"=", value.as_encoded()] {
            self.0.extend_from_slice(part);
        }
    }

    /// The value of the first tag named `key`.
    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<Text<'_>> {
        find(&self.0, key.as_ref())
    }

    /// Each key with its value.
    pub fn iter(&self) -> impl Iterator<Item = (Text<'_>, Text<'_>)> {
        split(&self.0)
    }

    /// Adds all of `other`.
    #[inline]
    pub fn append(&mut self, other: &Tags) {
        if !other.0.is_empty() {
            self.separate();
            self.0.extend_from_slice(&other.0);
        }
    }

    /// Ends the record that begins at `start` in `out` with these tags and then `more`. One that is
    /// over 16 MiB is an error, and is taken back.
    #[inline]
    pub(crate) fn end_record(&self, more: &Tags, start: usize, out: &mut Vec<u8>) -> Result<()> {
        self.write_with(more, out);
        // Readers drop spaces at the end of a line.
        if out.pop_if(|last| *last == b' ').is_some() {
            out.extend_from_slice(b"%20");
        }
        if out.len() - start > LIMIT {
            out.truncate(start);
            return Err(Error::invalid("a sample is over the limit of 16 MiB as a record"));
        }
        out.push(b'\n');
        Ok(())
    }

    /// Appends the column that these tags and then `more` make.
    #[inline]
    fn write_with(&self, more: &Tags, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.0);
        match (self.is_empty(), more.is_empty()) {
            (true, true) => out.push(b'-'),
            (false, false) => out.push(b';'),
            _ => {}
        }
        out.extend_from_slice(&more.0);
    }

    fn separate(&mut self) {
        if !self.0.is_empty() {
            self.0.push(b';');
        }
    }
}

impl<'a> IntoIterator for &'a Tags {
    type Item = (Text<'a>, Text<'a>);
    type IntoIter = Box<dyn Iterator<Item = Self::Item> + 'a>;

    fn into_iter(self) -> Self::IntoIter {
        Box::new(self.iter())
    }
}

pub(super) fn split(column: &[u8]) -> impl Iterator<Item = (Text<'_>, Text<'_>)> {
    List::new(column).filter(|tag| !tag.is_empty()).map(|tag| {
        let mut parts = tag.splitn(2, |&byte| byte == b'=');
        let (key, value) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        (Text::from_encoded(key), Text::from_encoded(value))
    })
}

pub(super) fn find<'a>(column: &'a [u8], key: &[u8]) -> Option<Text<'a>> {
    split(column).find(|(name, _)| *name.decode() == *key).map(|(_, value)| value)
}
