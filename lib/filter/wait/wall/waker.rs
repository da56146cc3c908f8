//! Who woke a thread.
//!
//! `sched_waking` is recorded under the thread that was on the CPU. If an interrupt did the waking,
//! that thread had nothing to do with it, and only the kernel's frames tell the two apart.

use bstr::ByteSlice;

use crate::filter::runtime;
use crate::filter::wait::start::push_plain;
use crate::io::Result;
use crate::record::{Column, Frame, Record, Tags, Text, UNKNOWN, dso};

/// How the names of the kernel's functions start that only an interrupt, hard or soft, runs.
const INTERRUPTS: &[&str] = &[
    "asm_sysvec_",
    "sysvec_",
    "asm_common_interrupt",
    "common_interrupt",
    "do_IRQ",
    "apic_timer_interrupt",
    "smp_apic_timer_interrupt",
    "fred_extint",
    "el0_interrupt",
    "el1_interrupt",
    "el0_irq",
    "el1_irq",
    "gic_handle_irq",
    "handle_irq_event",
    "hrtimer_interrupt",
    "irq_exit",
    "irq_work_run",
    "flush_smp_call_function_queue",
    "do_softirq",
    "handle_softirqs",
    "softirqentry_text_start",
];

/// How the names of the outermost functions of a thread in the kernel start.
const ENTRIES: &[&str] = &["entry_SYSCALL", "el0t_", "el0_sync", "ret_from_fork"];

/// Adds the tags that say who the waker of `record`, a `sched_waking`, is, if its stack shows that.
pub fn push_tags(record: &Record<'_>, tags: &mut Tags) -> Result<()> {
    let mut kernel_root = None;
    let (mut is_resolved, mut has_user_frames) = (true, false);
    let (mut own_function, mut user_function) = (None, None);
    for frame @ Frame { symbol, dso: file, .. } in record.frames_with(&[Column::Dsos])? {
        if kernel_root.is_some() || dso::is_kernel(file.as_encoded()) {
            if starts_with_any(symbol.as_encoded(), INTERRUPTS) {
                tags.push("waker", "[interrupt]");
                return Ok(());
            }
            kernel_root.get_or_insert(symbol);
            is_resolved &= symbol != UNKNOWN;
            continue;
        }
        has_user_frames = true;
        if symbol != UNKNOWN {
            user_function = Some(symbol);
            own_function = if runtime::is_own(&frame) { Some(symbol) } else { own_function };
        }
    }
    // A stack that was cut short may have had an interrupt further out.
    let is_whole = kernel_root
        .is_some_and(|root| has_user_frames || starts_with_any(root.as_encoded(), ENTRIES));
    let Some(tid) = record.tid().filter(|tid| *tid > 0 && is_whole && is_resolved) else {
        return Ok(());
    };
    tags.push_encoded(Text::from_encoded(b"waker"), record.comm());
    push_plain(tags, "waker_tid", itoa::Buffer::new().format(tid));
    let in_kernel = || record.symbols().rfind(|symbol| !symbol.as_encoded().contains_str("wake"));
    if let Some(function) = own_function.or(user_function).or_else(in_kernel) {
        tags.push_encoded(Text::from_encoded(b"waker_function"), function);
    }
    Ok(())
}

/// Leading underscores do not count.
#[inline]
fn starts_with_any(name: &[u8], starts: &[&str]) -> bool {
    let name = &name[name.iter().take_while(|byte| **byte == b'_').count()..];
    runtime::starts_with_any(name, starts)
}
