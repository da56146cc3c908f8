//! How frames are named in folded stacks.

use bstr::ByteSlice;

use super::folded;
use crate::cli::Value;
use crate::io::Result;
use crate::record::{Column, Frame, Record, TextBuf, UNKNOWN, dso, number, payload};
use crate::symbols::name::{shorten, unmangle_rust};

/// The options that shape a folded stack.
#[derive(Clone, Default)]
pub struct Style {
    pub roots: Vec<Root>,
    pub no_comm: bool,
    pub pid: bool,
    pub tid: bool,
    pub kernel: bool,
    pub jit: bool,
    pub addrs: bool,
    pub srcline: bool,
    pub raw: bool,
    pub skip_after: Vec<Vec<u8>>,
}

/// Names in a thread of the JVM are tidied differently.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    Any,
    Java,
}

impl Language {
    #[inline]
    pub fn of(record: &Record<'_>) -> Language {
        if record.comm().as_encoded().starts_with(b"java") { Language::Java } else { Language::Any }
    }
}

/// An extra frame above the thread's name.
#[derive(Clone, PartialEq, Eq)]
pub enum Root {
    Category,
    Cpu,
    Event,
    Tag(Vec<u8>),
    Field(Vec<u8>),
}

impl Root {
    pub fn parse(key: &Value) -> Result<Root> {
        match key.as_bytes() {
            b"category" => Ok(Root::Category),
            b"cpu" => Ok(Root::Cpu),
            b"event" => Ok(Root::Event),
            other => match other.split_once_str(":") {
                Some((b"tag", name @ [_, ..])) => Ok(Root::Tag(name.to_vec())),
                Some((b"field", name @ [_, ..])) => Ok(Root::Field(name.to_vec())),
                _ => Err(key.is_not("one of category, cpu, event, tag:NAME, field:NAME")),
            },
        }
    }

    pub(super) fn label(&self) -> &[u8] {
        match self {
            Root::Category => b"category",
            Root::Cpu => b"cpu",
            Root::Event => b"event",
            Root::Tag(name) | Root::Field(name) => name,
        }
    }

    /// Appends the name of this frame for `record`. Returns false if the record has no such value.
    pub(super) fn name(&self, record: &Record<'_>, out: &mut Vec<u8>) -> bool {
        let field;
        let value = match self {
            Root::Category => record.category(),
            Root::Cpu => record.text(Column::Cpu),
            Root::Event => record.event(),
            Root::Tag(name) => record.tag(name).unwrap_or_default(),
            Root::Field(name) => {
                field = TextBuf::new(payload::get(&payload::of(record), name).unwrap_or_default());
                field.as_text()
            }
        };
        if value.is_empty() {
            folded::push_frame(&[b"[no ", self.label(), b"]"].concat(), out);
        } else {
            out.extend_from_slice(if *self == Root::Cpu { b"cpu" } else { b"" });
            folded::push_frame(&value.decode(), out);
        }
        !value.is_empty()
    }
}

impl Style {
    /// The per-frame columns that names are made from, besides the symbol.
    pub(super) fn columns(&self) -> Vec<Column> {
        let needs =
            [(true, Column::Dsos), (self.addrs, Column::Addrs), (self.srcline, Column::Sources)];
        needs.into_iter().filter_map(|(needed, column)| needed.then_some(column)).collect()
    }

    /// Whether the name of a frame with a known symbol can depend on more than that.
    pub(super) fn is_detailed(&self) -> bool {
        self.kernel || self.jit || self.srcline
    }

    /// Appends the thread's name, with its ids if asked for.
    pub(super) fn thread_name(&self, record: &Record<'_>, out: &mut Vec<u8>) {
        let start = out.len();
        folded::push_frame(&record.comm().decode(), out);
        if !self.raw {
            out[start..].iter_mut().filter(|byte| **byte == b' ').for_each(|byte| *byte = b'_');
        }
        for (wanted, separator, id) in
            [(self.pid || self.tid, b'-', record.pid()), (self.tid, b'/', record.tid())]
        {
            if wanted {
                out.push(separator);
                match id {
                    Some(id) => number::push(out, id),
                    None => out.push(b'?'),
                }
            }
        }
    }

    /// Appends the name of `frame`, which may come out as several frames.
    pub(super) fn frame_name(&self, frame: &Frame<'_>, language: Language, out: &mut Vec<u8>) {
        let (symbol, file) = (frame.symbol.decode(), frame.dso.decode());
        let mut mark: &[u8] = match &*file {
            _ if frame.inlined => b"_[i]",
            file if self.kernel && dso::is_kernel(file) => b"_[k]",
            file if self.jit && dso::is_jit(file) => b"_[j]",
            _ => b"",
        };
        let mut start = out.len();
        if frame.symbol == UNKNOWN {
            self.unknown_name(frame, &file, out);
        } else if self.raw {
            folded::push_frame(&symbol, out);
        } else {
            for (index, name) in shorten::split_inlined(&unmangle_rust(&symbol)).enumerate() {
                if index > 0 {
                    push_mark(mark, start, out);
                    out.push(b';');
                    (mark, start) = (b"_[i]", out.len());
                }
                let name = shorten::without_arguments(name);
                let name = match language {
                    Language::Java => shorten::without_java_prefix(name),
                    Language::Any => name,
                };
                folded::push_frame(name, out);
            }
        }
        if !frame.source.is_empty() {
            out.push(b':');
            folded::push_frame(&frame.source.decode(), out);
        }
        push_mark(mark, start, out);
    }

    /// Percent-encodes what the output may not hold, in the names from `start` on.
    pub(super) fn escape(&self, out: &mut Vec<u8>, start: usize) {
        folded::escape_controls(out, start);
        if !self.raw {
            folded::escape_invalid(out, start);
        }
    }

    /// `[libc.so.6]`, or `[libc.so.6 <2724a>]` with `--addrs`.
    fn unknown_name(&self, frame: &Frame<'_>, file: &[u8], out: &mut Vec<u8>) {
        let has_file = !self.raw && !file.is_empty() && frame.dso != UNKNOWN;
        out.push(b'[');
        folded::push_frame(if has_file { dso::base_name(file) } else { b"unknown" }, out);
        if !frame.address.is_empty() {
            out.extend([b" <", frame.address.as_encoded(), b">"].concat());
        }
        out.push(b']');
    }

    /// Whether `--skip-after` names this function.
    pub(super) fn is_new_root(&self, symbol: crate::Text<'_>) -> bool {
        let symbol = symbol.decode();
        let unmangled = unmangle_rust(&symbol);
        self.skip_after.iter().any(|name| **name == *unmangled || **name == *symbol)
    }
}

/// Marks the frame that begins at `start`, unless its symbol map has done so.
fn push_mark(mark: &[u8], start: usize, out: &mut Vec<u8>) {
    if memchr::memmem::find(&out[start..], mark).is_none() {
        out.extend_from_slice(mark);
    }
}
