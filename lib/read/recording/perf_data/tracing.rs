//! The tracing data, in which perf saves the formats of the tracepoints that it records.
//!
//! ```text
//! magic │ version │ sizes │ two headers │ ftrace's own formats │ each system's formats │ more
//! ```

use super::fields::Fields;
use crate::read::recording::counters::Counters;
use crate::read::recording::tracepoint::Tracepoint;

/// `None` if it is damaged. The formats before the damage are still taken.
pub fn add_formats(bytes: &[u8], counters: &mut Counters) -> Option<()> {
    let mut fields = Fields(bytes.strip_prefix(b"\x17\x08\x44tracing")?);
    let _version = fields.terminated()?;
    let _byte_order_and_sizes = fields.bytes(6)?;
    for _header in 0..2 {
        fields.terminated()?;
        fields.u64().and_then(|len| fields.bytes(len))?;
    }
    add_system(b"ftrace", &mut fields, counters)?;
    for _ in 0..fields.u32()? {
        add_system(fields.terminated()?, &mut fields, counters)?;
    }
    Some(())
}

fn add_system(name: &[u8], fields: &mut Fields<'_>, counters: &mut Counters) -> Option<()> {
    for _ in 0..fields.u32()? {
        let format = fields.u64().and_then(|len| fields.bytes(len))?;
        if let Some(tracepoint) = Tracepoint::parse(name, format) {
            counters.add_tracepoint(tracepoint);
        }
    }
    Some(())
}
