//! Tells what a file is, so that a tool given the wrong one can name the right tool.

use bstr::ByteSlice;

use super::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Records,
    PerfScript,
    PerfData,
    Perfprofd,
    Folded,
    AllocReport,
    TimerChains,
    Snapshot,
    /// A compression that is not built in, with the command that undoes it.
    Compressed(&'static str),
    Binary,
}

impl Format {
    /// Recognises a file that is not a text format by its first bytes.
    pub fn of_magic(start: &[u8]) -> Option<Format> {
        const MAGIC: &[(&[u8], Format)] = &[
            (b"PERFILE2", Format::PerfData),
            (b"2ELIFREP", Format::PerfData),
            (b"PERFFILE", Format::PerfData),
            (b"\x80\x02c", Format::Snapshot),
            (b"ccopy_reg", Format::Snapshot),
            (b"\xfd7zXZ\0", Format::Compressed("xzcat")),
            (b"BZh91AY", Format::Compressed("bzcat")),
            (b"\x04\x22\x4d\x18", Format::Compressed("lz4cat")),
            (b"PK\x03\x04", Format::Compressed("unzip -p")),
            (b"\x7fELF", Format::Binary),
            (b"\x89PNG", Format::Binary),
        ];
        if let Some((_, format)) = MAGIC.iter().find(|(magic, _)| start.starts_with(magic)) {
            return Some(*format);
        }
        let start = &start[..start.len().min(16)];
        // No text has the control bytes that protobuf uses for its low field numbers.
        let is_protobuf = start.iter().any(|byte| matches!(byte, 1..=8 | 0x0e..=0x1a));
        match start {
            [0x0a | 0x12, ..] if is_protobuf => Some(Format::Perfprofd),
            _ => start.contains(&0).then_some(Format::Binary),
        }
    }

    /// Guesses a text format from its first line that is neither empty nor a comment.
    pub fn of_line(line: &[u8]) -> Option<Format> {
        let is_number = |word: &[u8]| {
            word.first().is_some_and(u8::is_ascii_digit)
                && word.iter().all(|&byte| byte.is_ascii_digit() || byte == b'.')
        };
        let is_time = |word: &[u8]| word.strip_suffix(b":").is_some_and(is_number);
        let trimmed = line.trim_ascii();
        let words = || trimmed.fields_with(|c| c == ' ' || c == '\t');
        if Format::is_record(line) {
            Some(Format::Records)
        } else if trimmed.starts_with(b"[{") || trimmed.starts_with(b"[ {") {
            Some(Format::TimerChains)
        } else if trimmed.starts_with(b"%MSG")
            || trimmed.starts_with(b"count ") && trimmed.contains_str(" actual ")
        {
            Some(Format::AllocReport)
        } else if words().any(is_time) || trimmed.ends_with(b":") && words().any(is_number) {
            Some(Format::PerfScript)
        } else if trimmed.rsplit_once_str(" ").is_some_and(|(stack, weight)| {
            is_number(weight) && (stack.contains(&b';') || !stack.contains(&b' '))
        }) {
            Some(Format::Folded)
        } else {
            None
        }
    }

    pub fn is_record(line: &[u8]) -> bool {
        memchr::memchr_iter(b'\t', line).count() == 15
    }

    /// The error for meeting this format where another was wanted.
    pub fn unexpected(self) -> Error {
        Error::unreadable(match self {
            Format::Records => {
                "this is already a record stream; give it to psfilter or pscat-fold".into()
            }
            Format::PerfScript => "this is perf script text; pipe it through pscat first".into(),
            Format::PerfData => {
                "this is a perf.data file; use `pscat-data FILE` or `perf script -i FILE | pscat`"
                    .into()
            }
            Format::Perfprofd => "this is a protobuf; if perfprofd wrote it, use pscat-data".into(),
            Format::Folded => "these are folded stacks; read them with pscat-unfold".into(),
            Format::AllocReport => "this is an allocation report; read it with alloc-fold".into(),
            Format::TimerChains => "these are timer chains; read them with pscat-timers".into(),
            Format::Snapshot => {
                "this is a pickled snapshot; read it with pscat-calls --snapshot".into()
            }
            Format::Compressed(command) => {
                format!("only gzip and zstd are read directly; pipe this file through {command}")
            }
            Format::Binary => "this is a binary file, not a profile in text form".to_string(),
        })
    }
}
