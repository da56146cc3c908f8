//! Names for the values that `perf script` prints bare, told by the shape of the payload.

use bstr::ByteSlice;

use super::{COMM_LEN, Field, integer};
use crate::record::number;

/// The fields at the start of a payload that have no name there.
#[derive(Default)]
pub struct Leading<'a> {
    fields: [Field<'a>; 8],
    len: usize,
}

/// Names the values at the start of a payload of one shape, and returns the rest.
type PayloadParser = for<'a> fn(&'a [u8], &mut Leading<'a>) -> Option<&'a [u8]>;

/// The fields that `text` starts with, and the text in which the others have their names.
pub fn split(text: &[u8]) -> (impl Iterator<Item = Field<'_>>, &[u8]) {
    const SHAPES: [PayloadParser; 7] = [switch, wakeup, syscall, pointer, probe, block, plug];
    let mut leading = Leading::default();
    let rest = SHAPES.iter().find_map(|shape| {
        leading.len = 0;
        shape(text, &mut leading)
    });
    let len = if rest.is_some() { leading.len } else { 0 };
    (leading.fields.into_iter().take(len), rest.unwrap_or(text))
}

impl<'a> Leading<'a> {
    fn push(&mut self, name: &'static str, value: &'a [u8]) {
        if let Some(field) = self.fields.get_mut(self.len) {
            *field = Field { name: name.as_bytes(), value };
            self.len += 1;
        }
    }

    /// `dd:812 [120]`.
    fn push_task(&mut self, text: &'a [u8], names: [&'static str; 3]) -> Option<()> {
        let (task, prio) = text.strip_suffix(b"]")?.rsplit_once_str(" [")?;
        let (comm, pid) = task.rsplit_once_str(":")?;
        let is_task = comm.len() <= COMM_LEN && number::is_decimal(pid) && integer(prio).is_some();
        is_task.then(|| names.into_iter().zip([comm, pid, prio]).for_each(|(n, v)| self.push(n, v)))
    }
}

/// `dd:812 [120] S ==> swapper/0:0 [120]`. The arrow may be in a name too, so each is tried. The
/// last that fits is right, as too little of the second name is left to pass for a task.
fn switch<'a>(text: &'a [u8], to: &mut Leading<'a>) -> Option<&'a [u8]> {
    text.strip_suffix(b"]")?;
    text.rfind_iter(" ==> ").find_map(|at| {
        to.len = 0;
        let (prev, state) = text[..at].rsplit_once_str(" ")?;
        to.push_task(prev, ["prev_comm", "prev_pid", "prev_prio"])?;
        to.push("prev_state", state);
        to.push_task(&text[at + 5..], ["next_comm", "next_pid", "next_prio"])?;
        Some(&b""[..])
    })
}

/// `dd:812 [120] CPU:003`, in which old kernels have `success=1` before the CPU.
fn wakeup<'a>(text: &'a [u8], to: &mut Leading<'a>) -> Option<&'a [u8]> {
    let digits = text.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let (task, cpu) = text.split_at(text.len() - digits);
    let task = task.strip_suffix(b" CPU:")?;
    to.push_task(&task[..=task.rfind_byte(b']')?], ["comm", "pid", "prio"])?;
    to.push("target_cpu", cpu);
    Some(b"")
}

/// `NR 1 (3, 7ffc10, 1000, 0, 0, 0)` and `NR 1 = 4096`.
fn syscall<'a>(text: &'a [u8], to: &mut Leading<'a>) -> Option<&'a [u8]> {
    let (id, rest) = text.strip_prefix(b"NR ")?.split_once_str(" ")?;
    to.push("id", id);
    match rest {
        [b'=', b' ', ret @ ..] => to.push("ret", ret),
        [b'(', args @ .., b')'] => to.push("args", args),
        _ => return None,
    }
    Some(b"")
}

/// `0x1000` from a system call's exit, and `0xffff8a2b (flags=SPIN)` from a lock.
fn pointer<'a>(text: &'a [u8], to: &mut Leading<'a>) -> Option<&'a [u8]> {
    let digits = text.strip_prefix(b"0x")?.iter().take_while(|it| it.is_ascii_hexdigit()).count();
    let (value, rest) = text.split_at(2 + digits);
    let is_lock = rest.starts_with(b" (flags=") || rest.starts_with(b" (ret=");
    to.push(if is_lock { "lock_addr" } else { "ret" }, value);
    (is_lock || rest.is_empty()).then_some(rest)
}

/// `(401136) n=3` from a probe, and `(401136 <- 4011aa) arg1=0x1` from its return.
fn probe<'a>(text: &'a [u8], to: &mut Leading<'a>) -> Option<&'a [u8]> {
    let (place, rest) = text.strip_prefix(b"(")?.split_once_str(")")?;
    match place.split_once_str(" <- ") {
        Some((function, caller)) => {
            to.push("__probe_func", function);
            to.push("__probe_ret_ip", caller);
        }
        None if number::is_hex(place) => to.push("__probe_ip", place),
        None => return None,
    }
    Some(rest)
}

/// ```text
/// 8,0 W 4096 () 123 + 8 be,0,4 [dd]     issued
/// 8,0 W () 123 + 8 [0]                  completed
/// 8,0 W 123 + 8 <- (8,1) 99             remapped
/// 8,0 W 123 / 131 [dd]                  split
/// ```
fn block<'a>(text: &'a [u8], to: &mut Leading<'a>) -> Option<&'a [u8]> {
    text.first().filter(|first| first.is_ascii_digit())?;
    let mut rest = text;
    let dev = word(&mut rest);
    dev.split_once_str(",").filter(|(a, b)| number::is_decimal(a) && number::is_decimal(b))?;
    to.push("dev", dev);
    if rest.first().is_some_and(u8::is_ascii_lowercase) {
        return Some(rest);
    }
    to.push("rwbs", word(&mut rest));
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let has_bytes = rest[digits..].starts_with(b" (");
    if has_bytes {
        to.push("bytes", word(&mut rest));
    }
    if let Some(command) = rest.strip_prefix(b"(") {
        let (command, after) = command.split_once_str(") ")?;
        to.push("cmd", command);
        rest = after;
    }
    to.push("sector", word(&mut rest));
    match word(&mut rest) {
        b"+" => to.push("nr_sector", word(&mut rest)),
        b"/" => to.push("new_sector", word(&mut rest)),
        _ => return None,
    }
    if let Some(origin) = rest.strip_prefix(b"<- (") {
        let (dev, mut after) = origin.split_once_str(") ")?;
        to.push("old_dev", dev);
        to.push("old_sector", word(&mut after));
    } else if let Some((_, [last @ .., b']'])) = rest.split_once_str("[") {
        let is_error = !has_bytes && integer(last).is_some_and(|number| number <= 0);
        to.push(if is_error { "error" } else { "comm" }, last);
    }
    Some(b"")
}

/// `[dd]` and `[dd] 1`, from plugging and unplugging a queue of block requests.
fn plug<'a>(text: &'a [u8], to: &mut Leading<'a>) -> Option<&'a [u8]> {
    let (comm, rest) = text.strip_prefix(b"[")?.rsplit_once_str("]")?;
    to.push(
        "comm",
        Some(comm).filter(|comm| comm.len() <= COMM_LEN && *comm != b"FAILED TO PARSE")?,
    );
    match rest {
        [] => {}
        [b' ', requests @ ..] if number::is_decimal(requests) => to.push("nr_rq", requests),
        _ => return None,
    }
    Some(b"")
}

/// Takes what is before the next space off `rest`.
fn word<'a>(rest: &mut &'a [u8]) -> &'a [u8] {
    let (word, after) = rest.split_once_str(" ").unwrap_or((rest, b""));
    *rest = after;
    word
}
