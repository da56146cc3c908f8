//! Decodes the payloads of tracepoints by the formats that the recording carries.
//!
//! A format lists the fields of its tracepoint, and says how the kernel would print them:
//!
//! ```text
//! name: sched_waking
//! ID: 312
//! format:
//!     field:char comm[16];    offset:8;    size:16;    signed:0;
//!     field:pid_t pid;        offset:24;   size:4;     signed:1;
//!
//! print fmt: "comm=%s pid=%d", REC->comm, REC->pid
//! ```
//!
//! Every field is written under its own name. The last line is what makes a task's state or a set
//! of flags readable, and right for the kernel that was recorded. The names that only it has are
//! written too, so that those of `perf script` can be used.

mod expression;
mod field;
mod print;
mod token;

use bstr::ByteSlice;

use self::expression::Expression;
use self::field::{FieldFormat, Payload};
use self::print::{Argument, Notation};
use crate::record::{number, payload};

/// Appends the name of the kernel's function at an address, with `+0x` and the offset in it.
pub type NameOf<'a> = &'a mut dyn FnMut(u64, &mut Vec<u8>);

pub struct Tracepoint {
    /// As in `sched:sched_waking`.
    pub name: Vec<u8>,
    /// The `config` of the counters that record it.
    pub id: u64,
    fields: Vec<FieldFormat>,
    outputs: Vec<PrintedField>,
}

/// One `name=value`.
struct PrintedField {
    name: Vec<u8>,
    /// The value is all of these, with nothing between them.
    parts: Vec<Argument>,
    /// Whether it is a thread's name with its id next, which needs no quotes to be read back.
    is_bare: bool,
}

/// The kernel's largest tracepoints have a few dozen.
const MOST_FIELDS: usize = 512;

impl Tracepoint {
    pub fn parse(system: &[u8], format: &[u8]) -> Option<Tracepoint> {
        let value = |key: &str| format.lines().find_map(|line| line.strip_prefix(key.as_bytes()));
        let (name, id) = (value("name: ")?, number::parse(value("ID: ")?)?);
        let (list, print) = format.split_once_str("\nprint fmt: ").unwrap_or((format, b""));
        let lines = list.lines().filter_map(|line| line.trim_ascii().strip_prefix(b"field:"));
        let mut fields = lines.map(FieldFormat::parse).collect::<Option<Vec<_>>>()?;
        fields.retain(|field| !field.name.starts_with(b"common_"));
        if fields.len() > MOST_FIELDS {
            return None;
        }
        let outputs = plan(&fields, print);
        Some(Tracepoint { name: [system, b":", name].concat(), id, fields, outputs })
    }

    /// Appends the fields of `raw`. Returns false if it is too short for some, which are left out.
    pub fn write(&self, raw: &[u8], name_of: NameOf<'_>, out: &mut Vec<u8>) -> bool {
        let payload = Payload { fields: &self.fields, raw };
        let mut is_whole = true;
        for PrintedField { name, parts, is_bare } in &self.outputs {
            let before = out.len();
            out.extend_from_slice(if before > 0 { b" " } else { b"" });
            out.extend_from_slice(name);
            out.push(b'=');
            let start = out.len();
            if parts.iter().try_for_each(|part| part.write(&payload, name_of, out)).is_none() {
                out.truncate(before);
                is_whole = false;
            } else if !is_bare && parts[0].notation == Notation::Text {
                payload::protect(out, start);
            }
        }
        is_whole
    }
}

/// Decides what is written: the fields in their order, then the names that only `print` has.
fn plan(fields: &[FieldFormat], print: &[u8]) -> Vec<PrintedField> {
    let mut printed = print::parse(print, fields);
    printed.truncate(MOST_FIELDS);
    let mut outputs = Vec::new();
    for (index, field) in fields.iter().enumerate() {
        let parts = match printed.iter().position(|it| it.label == field.name) {
            Some(at) => printed.remove(at).parts,
            None => {
                let value = Expression::Field(index);
                let mut all = printed.iter().flat_map(|it| &it.parts);
                let notation = match all.find(|part| part.value == value) {
                    Some(part) if part.notation.is_address() => part.notation,
                    _ => field.notation(),
                };
                vec![Argument { value, notation }]
            }
        };
        outputs.push(PrintedField { name: field.name.clone(), parts, is_bare: false });
    }
    for print::Labelled { label, parts } in printed {
        if !label.is_empty() && outputs.iter().all(|output| output.name != label) {
            outputs.push(PrintedField { name: label, parts, is_bare: false });
        }
    }
    for at in 1..outputs.len() {
        let prefix = outputs[at - 1].name.strip_suffix(b"comm");
        outputs[at - 1].is_bare =
            prefix.is_some() && prefix == outputs[at].name.strip_suffix(b"pid");
    }
    outputs
}
