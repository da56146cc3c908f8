//! What perf prints after the frames: registers, branches, instructions and page sizes.
//! A record has no place for them, so they are only recognised.

use bstr::ByteSlice;

use super::words::Word;
use crate::record::number;

/// `line` without its trailer.
pub(super) fn strip(line: &[u8]) -> &[u8] {
    let start = Word::all(line, 0).find(|word| opens_trailer(line, *word));
    let mut end = start.map_or(line.len(), |word| word.gap);
    while let Some(word) = Word::before(line, end).filter(|word| is_page_size(word.text)) {
        end = word.gap;
    }
    // The physical address is the one column with no space before it.
    let is_physical = |word: &Word<'_>| {
        word.end - word.gap == 16 && line[word.gap] != b'\t' && number::is_hex(word.text)
    };
    &line[..Word::before(line, end).filter(is_physical).map_or(end, |word| word.gap)]
}

/// Whether `line` is nothing but a trailer, or more of one.
pub(super) fn is_line(line: &[u8]) -> bool {
    let Some(first) = Word::after(line, 0) else { return false };
    let second = Word::after(line, first.end);
    // `-F+brstackinsn`: a label, then a line for each instruction.
    let is_label = first.start > 0 && second.is_none() && first.text.ends_with(b":");
    let is_instruction = first.text.len() == 16
        && first.is_address()
        && second.is_some_and(|word| {
            matches!(word.text, b"insn:" | b"ilen:") || line[0] == b'\t' && line[word.gap] == b'\t'
        });
    // BPF output goes on with lines such as `0008: 6f 00`.
    let is_dump = first.start > 0 && first.text.len() == 5 && first.text.ends_with(b":");
    let is_sizes = second.is_some() && Word::all(line, first.end).all(|w| is_page_size(w.text));
    is_label && line[0] == b'\t'
        || is_instruction
        || is_dump && number::is_hex(&first.text[..4])
        || is_sizes && first.is_address()
        || strip(line).is_empty()
}

fn opens_trailer(line: &[u8], word: Word<'_>) -> bool {
    let rest = &line[word.start..];
    match word.text {
        b"ilen:" | b"insn:" | b"IPC:" => true,
        b"BPF" => rest.starts_with(b"BPF output:") || rest.starts_with(b"BPF string:"),
        // The target of a branch sample.
        b"=>" => Word::after(line, word.end).is_some_and(|target| target.is_address()),
        [b'A', b'B', b'I', b':', abi @ ..] => number::is_decimal(abi),
        // Newer perf has a space in a branch entry, before each dso.
        [b'0', b'x', ..] => has_branch_flags(rest),
        _ => has_branch_flags(word.text),
    }
}

/// Looks for the `/P/-/-/` of a branch entry.
fn has_branch_flags(text: &[u8]) -> bool {
    memchr::memchr_iter(b'/', text).any(|at| {
        matches!(
            text[at + 1..],
            [b'P' | b'M' | b'-', b'/', b'X' | b'-', b'/', b'A' | b'-', b'/', ..]
                | [b'P' | b'M' | b'-', b'N', b'/', b'X' | b'-', b'/', b'A' | b'-', b'/', ..]
        )
    })
}

fn is_page_size(word: &[u8]) -> bool {
    match word {
        [size @ .., b'K' | b'M' | b'G'] => number::is_decimal(size),
        _ => word == b"N/A",
    }
}

/// Whether `line` is the text that `-F+srccode` adds: `|12       x += 1;`.
pub(super) fn is_source_code(line: &[u8]) -> bool {
    line.trim_ascii_start().strip_prefix(b"|").is_some_and(|rest| {
        let column = &rest[..rest.len().min(8)];
        number::is_decimal(column.trim_end_with(|c| c == ' '))
    })
}
