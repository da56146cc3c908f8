//! The fields of a tracepoint's payload, which is the tag `trace` once it is decoded.
//!
//! ```text
//! prev_comm=Web Content prev_pid=812 prev_prio=120 prev_state=S ==> next_comm=dd next_pid=9
//! fd: 0x00000003, buf: 0x5573aebf8000, count: 0x00001000
//! filename="/srv/a b=c" pid=812
//! ```
//!
//! Where `perf script` prints values without names, they get the names that the kernel's format
//! has for them, which are those that pscat-data writes.

mod unnamed;

use std::borrow::Cow;

use bstr::ByteSlice;

use super::{Record, number};
use crate::io::quote;

/// The tag that holds the payload.
pub const TAG: &str = "trace";

/// The kernel cuts a thread's name to this many bytes.
const COMM_LEN: usize = 15;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Field<'a> {
    pub name: &'a [u8],
    /// As it is spelled, without quotes. See [`integer`].
    pub value: &'a [u8],
}

/// The fields of a payload, in order.
pub fn fields(text: &[u8]) -> impl Iterator<Item = Field<'_>> {
    let (leading, mut rest) = unnamed::split(text);
    let is_spaced = rest.starts_with(b"dev ");
    leading.chain(std::iter::from_fn(move || match is_spaced {
        true => next_spaced(&mut rest),
        false => next_named(&mut rest),
    }))
}

/// The value of the first field called `name`.
pub fn get(text: &[u8], name: impl AsRef<[u8]>) -> Option<&[u8]> {
    fields(text).find(|field| field.name == name.as_ref()).map(|field| field.value)
}

/// The payload of `record`, which is empty if it has none.
pub fn of<'a>(record: &Record<'a>) -> Cow<'a, [u8]> {
    record.tag(TAG).unwrap_or_default().decode()
}

/// What to tell a user who asked for a field that no record has.
pub fn missing(name: &[u8]) -> String {
    format!(
        "the records have no field {}; fields are in the tag {TAG} of a tracepoint's samples, \
        which merging drops",
        quote(name)
    )
}

/// A value as a number, decimal or after `0x`. `perf script` prints the error `-2` of a system
/// call as `0xfffffffffffffffe`, so hex in the range of error codes is negative.
pub fn integer(value: &[u8]) -> Option<i64> {
    match value.strip_prefix(b"0x") {
        Some(hex) => Some(number::parse_hex(hex)?.cast_signed()).filter(|number| *number >= -4095),
        None => number::parse(value),
    }
}

/// Whether two values are the same text or the same number, such as `0x00000003` and `3`.
pub fn is_same(a: &[u8], b: &[u8]) -> bool {
    a == b || integer(a).is_some_and(|number| integer(b) == Some(number))
}

/// Puts the text that `out` has from `start` on in quotes, if it could be misread without them.
/// A quote in it that would pass for the closing one becomes an apostrophe.
pub fn protect(out: &mut Vec<u8>, start: usize) {
    if out[start..].iter().any(|byte| b" ,\"()[]".contains(byte)) {
        for at in start..out.len() - 1 {
            if is_closing_quote(&out[at..]) {
                out[at] = b'\'';
            }
        }
        out.insert(start, b'"');
        out.push(b'"');
    }
}

/// Takes the next `name=value` or `name: value` off `rest`.
fn next_named<'a>(rest: &mut &'a [u8]) -> Option<Field<'a>> {
    let (name, text) = label(&rest[find_label(rest, 0)?..])?;
    let quote = closing_quote(text);
    let is_in_quotes = |end: &usize| quote.is_some_and(|at| (*end..=COMM_LEN + 1).contains(&at));
    let (value, end) = if let Some(end) = end_of_comm(name, text).filter(|end| !is_in_quotes(end)) {
        (&text[..end], end)
    } else if let Some(end) = quote {
        (&text[1..end], end + 1)
    } else {
        let end = find_label(text, 1).unwrap_or(text.len());
        (tidy(name, &text[..end]), end)
    };
    *rest = &text[end..];
    Some(Field { name, value })
}

/// Takes the next `name 123` off `rest`, as file systems print them: `dev 8,1 ino 12 len 4096`.
fn next_spaced<'a>(rest: &mut &'a [u8]) -> Option<Field<'a>> {
    loop {
        let (name, after) = rest.split_once_str(" ")?;
        let value = after.split_once_str(" ").map_or(after, |(word, _)| word);
        let value = value.strip_suffix(b",").unwrap_or(value);
        *rest = after;
        let is_name = !name.is_empty() && name_len(name) == name.len();
        if is_name && matches!(value, [b'0'..=b'9' | b'-', ..]) {
            return Some(Field { name, value });
        }
    }
}

/// Where the first word from `from` on starts that is the name of a field.
fn find_label(text: &[u8], from: usize) -> Option<usize> {
    let starts_word = |at: usize| at == 0 || matches!(text[at - 1], b' ' | b',' | b'(' | b'[');
    (from..text.len()).find(|&at| starts_word(at) && label(&text[at..]).is_some())
}

/// The name that `text` starts with, and what follows its `=` or `: `.
fn label(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (name, rest) = text.split_at(name_len(text));
    let value = rest.strip_prefix(b"=").or_else(|| rest.strip_prefix(b": "))?;
    (!name.is_empty()).then_some((name, value))
}

fn name_len(text: &[u8]) -> usize {
    if !text.first().is_some_and(|first| first.is_ascii_alphabetic() || *first == b'_') {
        return 0;
    }
    text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"_-.>".contains(byte)).count()
}

/// A thread's name may hold anything, but it is short and its id follows it: `next_pid` after
/// `next_comm`. So it ends at the last such field that leaves it short enough.
fn end_of_comm(name: &[u8], text: &[u8]) -> Option<usize> {
    let prefix = name.strip_suffix(b"comm")?;
    (0..text.len().min(COMM_LEN + 1)).rfind(|&at| {
        text[at] == b' '
            && text[at + 1..].strip_prefix(prefix).is_some_and(|rest| rest.starts_with(b"pid="))
    })
}

/// Where the value that starts `text` ends, if it is in quotes.
fn closing_quote(text: &[u8]) -> Option<usize> {
    text.strip_prefix(b"\"")?;
    (1..text.len()).find(|&at| is_closing_quote(&text[at..]))
}

fn is_closing_quote(text: &[u8]) -> bool {
    match text {
        [b'"'] => true,
        [b'"', b' ' | b',', rest @ ..] => label(rest.trim_ascii_start()).is_some(),
        _ => false,
    }
}

/// The value in all that stands between a name and the next: `S ==> `, `4096 [ns] `, `0x3, `.
fn tidy<'a>(name: &[u8], text: &'a [u8]) -> &'a [u8] {
    let is_text = [&b"comm"[..], b"name", b"path"].iter().any(|end| name.ends_with(end));
    let text = text.trim_ascii_end();
    let first = text.split_str(" ").next().unwrap_or_default().trim_end_with(|c| ",)]".contains(c));
    let is_hex = first.strip_prefix(b"0x").is_some_and(number::is_hex);
    if is_hex || !is_text && number::parse::<i128>(first).is_some() {
        return first;
    }
    let ends = [&b" ==>"[..], b",", b" (", b" ["];
    let text = ends.iter().find_map(|end| text.strip_suffix(*end)).unwrap_or(text);
    match text {
        [inner @ .., b']'] if !is_text && !inner.contains(&b'[') => inner,
        [inner @ .., b')'] if !is_text && !inner.contains(&b'(') => inner,
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, expected: &str) {
        let show = |field: Field<'_>| format!("{}={}", field.name.as_bstr(), field.value.as_bstr());
        assert_eq!(fields(text.as_bytes()).map(show).collect::<Vec<_>>().join("|"), expected);
    }

    #[test]
    fn named_fields() {
        check(
            "comm=dd pid=7 runtime=90 [ns] vruntime=5 [ns]",
            "comm=dd|pid=7|runtime=90|vruntime=5",
        );
        check("fd: 0x03, name: 0x7f \"/etc/x\", flags: A|B", "fd=0x03|name=0x7f|flags=A|B");
        check("filename=2024 report pid=1", "filename=2024 report|pid=1");
        check("cmd= path=\"a b=c\" ptr=(nil) dev=8,0", "cmd=|path=a b=c|ptr=(nil)|dev=8,0");
        check("[FAILED TO PARSE] fd=1 buf=", "fd=1|buf=");
        check("vec=1 [action=TIMER]", "vec=1|action=TIMER");
        check("dev 8,1 ino 12 [0/1) len 4096", "dev=8,1|ino=12|len=4096");
        check("comm=\"a pid=1\" cmd=", "comm=a pid=1|cmd=");
        check("", "");
    }

    #[test]
    fn any_thread_name() {
        let names =
            ["", " ", "a b", "==>", "a ==> b:1 [1] S", "x prev_pid=1", " next_pid=3 ", "\"a"];
        let more = ["12", "NR 1 = 0", "a:1 [120]", "pid=1", "8,0 W 1 + 2", "[a]", "a,", "a=b c=d"];
        let all = || names.iter().chain(&more);
        for (a, b) in all().flat_map(|a| all().map(move |b| (a, b))) {
            let prev = format!("prev_comm={a} prev_pid=4001 prev_prio=120 prev_state=R+");
            let next = format!("next_comm={b} next_pid=5002 next_prio=-1");
            let expected = format!(
                "prev_comm={a}|prev_pid=4001|prev_prio=120|prev_state=R+|\
                next_comm={b}|next_pid=5002|next_prio=-1"
            );
            check(&format!("{prev} ==> {next}"), &expected);
            check(&format!("{prev} {next}"), &expected);
            check(&format!("{a}:4001 [120] R+ ==> {b}:5002 [-1]"), &expected);
            let expected = format!("comm={a}|pid=7|prio=120|target_cpu=003");
            check(&format!("comm={a} pid=7 prio=120 target_cpu=003"), &expected);
            check(&format!("{a}:7 [120] CPU:003"), &expected);
        }
    }

    #[test]
    fn unnamed_fields() {
        check("NR 1 (3, 7f, 0)", "id=1|args=3, 7f, 0");
        check("NR -1 = -11", "id=-1|ret=-11");
        check("0xfffffffffffffffe", "ret=0xfffffffffffffffe");
        check("a:1 [120] success=1 CPU:003", "comm=a|pid=1|prio=120|target_cpu=003");
        check("0xff10 (flags=SPIN|MUTEX)", "lock_addr=0xff10|flags=SPIN|MUTEX");
        check("0xff10 (ret=0)", "lock_addr=0xff10|ret=0");
        check("(401136) n=3", "__probe_ip=401136|n=3");
        check("(401136 <- 4011aa) arg1=0x1", "__probe_func=401136|__probe_ret_ip=4011aa|arg1=0x1");
    }

    #[test]
    fn block_requests() {
        let place = "sector=123|nr_sector=8";
        check(
            "8,0 W 4096 () 123 + 8 [a b]",
            &format!("dev=8,0|rwbs=W|bytes=4096|cmd=|{place}|comm=a b"),
        );
        check(
            "8,0 W (2a 00) 123 + 8 be,0,4 [-5]",
            &format!("dev=8,0|rwbs=W|cmd=2a 00|{place}|error=-5"),
        );
        check("8,0 RA 123 + 8 [dd]", &format!("dev=8,0|rwbs=RA|{place}|comm=dd"));
        check(
            "8,0 W 123 + 8 <- (8,1) 99",
            &format!("dev=8,0|rwbs=W|{place}|old_dev=8,1|old_sector=99"),
        );
        check("8,0 W 123 / 131 [dd]", "dev=8,0|rwbs=W|sector=123|new_sector=131|comm=dd");
        check("8,0 sector=5 size=4096", "dev=8,0|sector=5|size=4096");
        check("[dd] 1", "comm=dd|nr_rq=1");
    }
}
