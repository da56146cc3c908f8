//! The types of a chunk, and how to decode a value by them. Their ids and fields differ from one
//! recorder and version to the next, so all are looked up by name.

use std::borrow::Cow;

use foldhash::HashMap;

use super::cursor::{Cursor, JavaString};
use crate::io::Result;
use crate::read::room::Room;
use crate::record::number;

/// Real metadata nests five deep, and real values three.
const MAX_DEPTH: usize = 16;
/// The name of a type or field is cut to this, which is longer than any that is looked for.
const MAX_NAME: usize = 64;

#[derive(Default)]
pub struct Metadata {
    types: HashMap<u64, Type>,
    /// The id of `java.lang.String`.
    string_type: u64,
}

#[derive(Default)]
pub struct Type {
    pub name: Vec<u8>,
    pub fields: Vec<ClassField>,
}

pub struct ClassField {
    pub name: Vec<u8>,
    pub type_id: u64,
    pub is_array: bool,
    encoding: Encoding,
}

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Byte,
    Varint,
    Float,
    Double,
    String,
    /// A key in the pool of the field's type.
    Key,
    /// The fields of the field's type, one after another.
    Struct,
}

#[derive(Clone, Default)]
pub enum FieldValue<'a> {
    /// Null, absent, or of a kind that nothing here needs.
    #[default]
    Nothing,
    Number(u64),
    Text(Cow<'a, [u8]>),
    Constant(Reference),
}

/// Names an entry of a constant pool. The key 0 is null, unless the pool has it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Reference {
    pub type_id: u64,
    pub key: u64,
}

/// An event or a constant, decoded as its fields are asked for.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub metadata: &'a Metadata,
    pub fields: &'a [ClassField],
    pub bytes: Cursor<'a>,
}

impl Metadata {
    /// Reads a metadata event: a table of strings, then a tree of elements made of them.
    pub fn parse(mut body: Cursor<'_>, room: &Room) -> Result<Metadata> {
        for _ in ["start", "duration", "id"] {
            body.varint()?;
        }
        let mut strings = Vec::new();
        for _ in 0..body.count()? {
            let text = match body.string()? {
                JavaString::Utf8(text) => text,
                _ => Cow::default(),
            };
            room.add::<Cow<'_, [u8]>>(text.len())?;
            strings.push(text);
        }
        let mut metadata = Metadata::default();
        metadata.read_element(&mut body, &strings, &mut Vec::new(), 0, room)?;
        metadata.resolve_primitives();
        Ok(metadata)
    }

    /// A `class` element becomes a type, and a `field` one of the `siblings`.
    fn read_element(
        &mut self,
        body: &mut Cursor<'_>,
        strings: &[Cow<'_, [u8]>],
        siblings: &mut Vec<ClassField>,
        depth: usize,
        room: &Room,
    ) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err(body.damaged("the metadata is nested too deeply"));
        }
        let string = |body: &mut Cursor<'_>| -> Result<&[u8]> {
            let text = usize::try_from(body.varint()?).ok().and_then(|index| strings.get(index));
            let text = text.ok_or_else(|| body.damaged("the metadata lacks a string"))?;
            Ok(&text[..text.len().min(MAX_NAME)])
        };
        let element = string(body)?;
        let (mut name, mut id, mut is_array) = (&b""[..], None, false);
        let mut encoding = Encoding::Struct;
        for _ in 0..body.count()? {
            match (string(body)?, string(body)?) {
                (b"name", value) => name = value,
                (b"id" | b"class", value) => id = number::parse::<u64>(value),
                (b"dimension", value) => is_array = value != b"0",
                (b"constantPool", b"true") => encoding = Encoding::Key,
                _ => {}
            }
        }
        let mut fields = Vec::new();
        for _ in 0..body.count()? {
            self.read_element(body, strings, &mut fields, depth + 1, room)?;
        }
        room.add::<ClassField>(name.len())?;
        match (element, id) {
            (b"class", Some(id)) => {
                self.types.insert(id, Type { name: current_name(name), fields });
            }
            (b"field", Some(type_id)) => {
                siblings.push(ClassField { name: name.into(), type_id, is_array, encoding });
            }
            (b"class" | b"field", None) => return Err(body.damaged("a type has no id")),
            _ => {}
        }
        Ok(())
    }

    fn resolve_primitives(&mut self) {
        let encodings: HashMap<u64, Encoding> =
            self.types.iter().map(|(&id, it)| (id, Encoding::of_type(&it.name))).collect();
        for field in self.types.values_mut().flat_map(|it| &mut it.fields) {
            if field.encoding == Encoding::Struct {
                field.encoding = encodings.get(&field.type_id).copied().unwrap_or(field.encoding);
            }
        }
        let strings = encodings.iter().filter(|(_, encoding)| **encoding == Encoding::String);
        self.string_type = strings.map(|(&id, _)| id).min().unwrap_or_default();
    }

    pub fn get(&self, id: u64) -> Option<&Type> {
        self.types.get(&id)
    }

    pub fn types(&self) -> impl Iterator<Item = (u64, &Type)> {
        self.types.iter().map(|(&id, it)| (id, it))
    }

    /// Moves past one value of the type `id`, and returns it. Of a type with fields, such as a
    /// symbol that wraps a string, it returns the first.
    pub fn read_value<'a>(&self, id: u64, bytes: &mut Cursor<'a>) -> Result<FieldValue<'a>> {
        match self.get(id).map_or(Encoding::Struct, |it| Encoding::of_type(&it.name)) {
            Encoding::Struct => self.read_struct(id, bytes, 0),
            primitive => self.read_one(primitive, id, bytes, 0),
        }
    }

    /// Moves past one field, and returns it unless it is an array.
    #[inline(always)]
    pub fn read_field<'a>(
        &self,
        field: &ClassField,
        bytes: &mut Cursor<'a>,
    ) -> Result<FieldValue<'a>> {
        self.read_nested_field(field, bytes, 0)
    }

    #[inline(always)]
    fn read_nested_field<'a>(
        &self,
        field: &ClassField,
        bytes: &mut Cursor<'a>,
        depth: usize,
    ) -> Result<FieldValue<'a>> {
        if !field.is_array {
            return self.read_one(field.encoding, field.type_id, bytes, depth);
        }
        for _ in 0..bytes.count()? {
            self.read_one(field.encoding, field.type_id, bytes, depth)?;
        }
        Ok(FieldValue::Nothing)
    }

    #[inline(always)]
    fn read_one<'a>(
        &self,
        encoding: Encoding,
        type_id: u64,
        bytes: &mut Cursor<'a>,
        depth: usize,
    ) -> Result<FieldValue<'a>> {
        Ok(match encoding {
            Encoding::Byte => FieldValue::Number(bytes.byte()?.into()),
            Encoding::Varint => FieldValue::Number(bytes.varint()?),
            Encoding::Float => bytes.take(4).map(|_| FieldValue::Nothing)?,
            Encoding::Double => bytes.take(8).map(|_| FieldValue::Nothing)?,
            Encoding::Key => FieldValue::Constant(Reference { type_id, key: bytes.varint()? }),
            Encoding::Struct => self.read_struct(type_id, bytes, depth + 1)?,
            Encoding::String => match bytes.string()? {
                JavaString::Null => FieldValue::Nothing,
                JavaString::Utf8(text) => FieldValue::Text(text),
                JavaString::Pooled(key) => {
                    FieldValue::Constant(Reference { type_id: self.string_type, key })
                }
            },
        })
    }

    /// A type without fields is refused, so that every value takes a byte and the time spent
    /// follows the size of the file.
    fn read_struct<'a>(
        &self,
        id: u64,
        bytes: &mut Cursor<'a>,
        depth: usize,
    ) -> Result<FieldValue<'a>> {
        if depth > MAX_DEPTH {
            return Err(bytes.damaged("a value is nested too deeply"));
        }
        let Some((first, others)) = self.get(id).and_then(|it| it.fields.split_first()) else {
            return Err(bytes.damaged("a value is of a type that the metadata does not describe"));
        };
        let value = self.read_nested_field(first, bytes, depth)?;
        for field in others {
            self.read_nested_field(field, bytes, depth)?;
        }
        Ok(value)
    }
}

/// JDK 9 and 10 call `jdk.ExecutionSample` `com.oracle.jdk.ExecutionSample`, and so on.
fn current_name(type_name: &[u8]) -> Vec<u8> {
    let current = type_name.strip_prefix(b"com.oracle.").filter(|it| it.starts_with(b"jdk."));
    current.unwrap_or(type_name).to_vec()
}

impl Encoding {
    fn of_type(name: &[u8]) -> Encoding {
        match name {
            b"boolean" | b"byte" => Encoding::Byte,
            b"char" | b"short" | b"int" | b"long" => Encoding::Varint,
            b"float" => Encoding::Float,
            b"double" => Encoding::Double,
            b"java.lang.String" => Encoding::String,
            _ => Encoding::Struct,
        }
    }
}

impl FieldValue<'_> {
    /// A `long`, or 0 if this is no number.
    #[inline]
    pub fn number(&self) -> i64 {
        if let FieldValue::Number(number) = self { number.cast_signed() } else { 0 }
    }

    /// The constant that this refers to, or null.
    #[inline]
    pub fn reference(&self) -> Reference {
        if let FieldValue::Constant(reference) = self { *reference } else { Reference::default() }
    }
}

impl<'a> Object<'a> {
    /// The field `name`, and the bytes from there on. No real type has a wanted field behind an
    /// array, a struct or dozens of others, so a lookup gives up there and is always quick.
    pub fn find(&self, name: &str) -> Option<(&'a ClassField, Cursor<'a>)> {
        let mut bytes = self.bytes;
        for field in self.fields.iter().take(32) {
            if field.name == name.as_bytes() {
                return Some((field, bytes));
            }
            if field.is_array || field.encoding == Encoding::Struct {
                break;
            }
            self.metadata.read_field(field, &mut bytes).ok()?;
        }
        None
    }

    /// Fails unless all fields can be decoded.
    pub fn check(&self) -> Result<()> {
        let mut bytes = self.bytes;
        self.fields.iter().try_for_each(|it| self.metadata.read_field(it, &mut bytes).map(drop))
    }

    /// The value of the field `name`; nothing, if it cannot be decoded.
    pub fn get(&self, name: &str) -> FieldValue<'a> {
        let read = |(field, mut bytes)| self.metadata.read_field(field, &mut bytes).ok();
        self.find(name).and_then(read).unwrap_or_default()
    }
}
