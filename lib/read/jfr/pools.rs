//! The constants of a chunk: stacks, methods, classes, threads and strings. They are kept as they
//! are in the file, which is far smaller than as text, and decoded when a sample needs them.

use std::borrow::Cow;

use foldhash::HashMap;

use super::chunk::{self, Chunk};
use super::cursor::Cursor;
use super::metadata::{FieldValue, Metadata, Object, Reference};
use crate::io::{Error, Result, Window};

pub struct Pools {
    pub metadata: Metadata,
    /// The values of all constants, one after another.
    bytes: Vec<u8>,
    /// Where each starts in `bytes`.
    starts: HashMap<Reference, usize>,
}

impl Pools {
    pub fn new(metadata: Metadata) -> Pools {
        Pools { metadata, bytes: Vec::new(), starts: HashMap::default() }
    }

    /// Reads all checkpoints of `chunk`. Damage to one does not spoil the others, so the first
    /// error is returned after the last of them.
    pub fn load(&mut self, file: &mut Window, chunk: &Chunk, file_len: u64) -> Option<Error> {
        let mut damage = None;
        for &offset in &chunk.checkpoints {
            let event = chunk::event_at(file, offset, file_len);
            damage = damage.or(event.and_then(|event| self.add_checkpoint(event.body)).err());
        }
        damage
    }

    fn add_checkpoint(&mut self, mut body: Cursor<'_>) -> Result<()> {
        for _ in ["start", "duration", "distance to the one before"] {
            body.varint()?;
        }
        let _purpose = body.byte()?;
        for _ in 0..body.count()? {
            let type_id = body.varint()?;
            for _ in 0..body.count()? {
                let (key, value) = (body.varint()?, body.rest());
                self.metadata.read_value(type_id, &mut body)?;
                // A thread that is renamed comes again. The JDK's reader keeps the first too.
                self.starts.entry(Reference { type_id, key }).or_insert_with(|| {
                    let start = self.bytes.len();
                    self.bytes.extend_from_slice(&value[..value.len() - body.rest().len()]);
                    start
                });
            }
        }
        match body.rest() {
            [] => Ok(()),
            _ => Err(body.damaged("constant pools end before their event does")),
        }
    }

    fn bytes_of(&self, reference: Reference) -> Option<Cursor<'_>> {
        Some(Cursor::new(&self.bytes[*self.starts.get(&reference)?..], 0))
    }

    pub fn object(&self, reference: Reference) -> Option<Object<'_>> {
        let fields = &self.metadata.get(reference.type_id)?.fields;
        Some(Object { metadata: &self.metadata, fields, bytes: self.bytes_of(reference)? })
    }

    /// The constant that the field `name` of `object` refers to.
    pub fn follow(&self, object: Object<'_>, name: &str) -> Option<Object<'_>> {
        self.object(object.get(name).reference())
    }

    /// The text that `value` is or refers to: at most, a symbol that wraps a pooled string.
    pub fn text<'a>(&'a self, mut value: FieldValue<'a>) -> Option<Cow<'a, [u8]>> {
        for _ in 0..2 {
            if let FieldValue::Constant(reference) = value {
                let mut bytes = self.bytes_of(reference)?;
                value = self.metadata.read_value(reference.type_id, &mut bytes).ok()?;
            }
        }
        if let FieldValue::Text(text) = value { Some(text) } else { None }
    }
}
