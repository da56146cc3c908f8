//! The constants of a chunk: stacks, methods, classes, threads and strings. They are kept as they
//! are in the file, which is far smaller than as text, and decoded when a sample needs them.

use std::borrow::Cow;
use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::chunk::{self, Chunk};
use super::cursor::Cursor;
use super::metadata::{FieldValue, Metadata, Object, Reference};
use crate::io::{Error, Result, Window};
use crate::read::room::Room;

pub struct Pools {
    pub metadata: Metadata,
    /// The values of all constants, one after another.
    bytes: Vec<u8>,
    /// Where each starts in `bytes`.
    starts: HashMap<Reference, usize>,
    /// When each thread was first described by a checkpoint of its own, in ticks. The JDK writes
    /// one as a thread starts or ends, and one for all threads that were there before.
    pub announced: HashMap<Reference, i64>,
    room: Room,
}

impl Pools {
    /// The types of `chunk`, without its constants. All of them have to fit in `room`.
    pub fn new(file: &mut Window, chunk: &Chunk, file_len: u64, room: Room) -> Result<Pools> {
        let metadata = chunk.metadata(file, file_len, &room)?;
        let (bytes, starts, announced) = Default::default();
        Ok(Pools { metadata, bytes, starts, announced, room })
    }

    /// Reads all checkpoints of `chunk`. Damage to one does not spoil the others, so the first
    /// damage is returned after the last of them.
    pub fn load(
        &mut self,
        file: &mut Window,
        chunk: &Chunk,
        file_len: u64,
    ) -> Result<Option<Error>> {
        let mut damage = None;
        for &offset in &chunk.checkpoints {
            let event = chunk::event_at(file, offset, file_len);
            damage = damage.or(event.and_then(|event| self.add_checkpoint(event.body)).err());
            self.room.check()?;
        }
        Ok(damage)
    }

    fn add_checkpoint(&mut self, mut body: Cursor<'_>) -> Result<()> {
        let ticks = body.varint()?.cast_signed();
        for _ in ["duration", "distance to the one before"] {
            body.varint()?;
        }
        let _purpose = body.byte()?;
        let pools = body.count()?;
        for _ in 0..pools {
            let (type_id, constants) = (body.varint()?, body.count()?);
            // The second pool is that of its group.
            let is_about_one_thread = pools <= 2
                && constants == 1
                && self.metadata.get(type_id).is_some_and(|it| it.name == b"java.lang.Thread");
            for _ in 0..constants {
                let (reference, rest) = (Reference { type_id, key: body.varint()? }, body.rest());
                self.metadata.read_value(type_id, &mut body)?;
                self.add_constant(reference, &rest[..rest.len() - body.rest().len()])?;
                if is_about_one_thread {
                    let earliest = self.announced.entry(reference).or_insert(ticks);
                    *earliest = ticks.min(*earliest);
                }
            }
        }
        match body.rest() {
            [] => Ok(()),
            _ => Err(body.damaged("constant pools end before their event does")),
        }
    }

    /// A thread that is renamed comes again. The JDK's reader keeps the first too.
    #[inline]
    fn add_constant(&mut self, reference: Reference, value: &[u8]) -> Result<()> {
        if let Entry::Vacant(entry) = self.starts.entry(reference) {
            self.room.add::<(Reference, usize)>(value.len())?;
            entry.insert(self.bytes.len());
            self.bytes.extend_from_slice(value);
        }
        Ok(())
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
