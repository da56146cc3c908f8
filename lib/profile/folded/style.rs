//! How frames are named in folded stacks.

use super::text;
use crate::profile::key::Keys;
use crate::profile::{Function, Names};
use crate::record::{Column, Frame, Record, Text, UNKNOWN, dso, number};
use crate::symbols::name::{shorten, unmangle_rust};

/// The options that shape a folded stack.
#[derive(Clone, Default)]
pub struct Style {
    pub roots: Keys,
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

impl Style {
    /// The per-frame columns that names are made from, besides the symbol.
    pub(super) fn columns(&self, has_marks: bool) -> [Column; 3] {
        let or_dsos = |is_needed, column| if is_needed { column } else { Column::Dsos };
        let addrs = or_dsos(self.addrs || has_marks, Column::Addrs);
        [Column::Dsos, addrs, or_dsos(self.srcline, Column::Sources)]
    }

    /// Whether the name of a frame can depend on more than its function.
    pub(super) fn is_detailed(&self) -> bool {
        self.kernel || self.jit || self.srcline || self.addrs
    }

    /// Appends the thread's name, with its ids if asked for.
    pub(super) fn thread_name(&self, record: &Record<'_>, names: Names, out: &mut Vec<u8>) {
        let start = out.len();
        let name = names.thread(record.comm().as_encoded());
        text::push_frame(&Text::from_encoded(&name).decode(), out);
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
        let first = out.len();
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
            text::push_frame(&symbol, out);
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
                text::push_frame(name, out);
            }
        }
        if !frame.source.is_empty() {
            out.push(b':');
            text::push_frame(&frame.source.decode(), out);
        }
        push_mark(mark, start, out);
        self.escape(out, first);
    }

    /// Appends the name of `function`, which is that of a frame that has no more to it.
    pub(super) fn function_name(
        &self,
        function: Function<'_>,
        language: Language,
        out: &mut Vec<u8>,
    ) {
        let frame = Frame { symbol: function.symbol, dso: function.dso(), ..Frame::default() };
        self.frame_name(&frame, language, out);
    }

    /// Percent-encodes what the output may not hold, in the names from `start` on.
    pub(super) fn escape(&self, out: &mut Vec<u8>, start: usize) {
        text::escape_controls(out, start);
        if !self.raw {
            text::escape_invalid(out, start);
        }
    }

    /// `[libc.so.6]`, or `[libc.so.6 <2724a>]` with `--addrs`.
    fn unknown_name(&self, frame: &Frame<'_>, file: &[u8], out: &mut Vec<u8>) {
        let has_file = !self.raw && !file.is_empty() && frame.dso != UNKNOWN;
        out.push(b'[');
        text::push_frame(if has_file { dso::base_name(file) } else { b"unknown" }, out);
        if !frame.address.is_empty() {
            out.extend([b" <", frame.address.as_encoded(), b">"].concat());
        }
        out.push(b']');
    }

    /// How many frames `--skip-after` leaves out, if it matches.
    #[inline]
    pub(super) fn callers_to_skip(&self, record: &Record<'_>) -> Option<usize> {
        if self.skip_after.is_empty() {
            return None;
        }
        let is_new_root = |symbol: Text<'_>| {
            let symbol = symbol.decode();
            let unmangled = unmangle_rust(&symbol);
            self.skip_after.iter().any(|name| **name == *unmangled || **name == *symbol)
        };
        record.symbols().rev().position(is_new_root).map(|callees| record.depth() - 1 - callees)
    }
}

/// Marks the frame that begins at `start`, unless its symbol map has done so.
fn push_mark(mark: &[u8], start: usize, out: &mut Vec<u8>) {
    if memchr::memmem::find(&out[start..], mark).is_none() {
        out.extend_from_slice(mark);
    }
}
