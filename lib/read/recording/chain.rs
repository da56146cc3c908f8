//! Judges the call chains that the kernel makes by following frame pointers: where one has passed
//! over callers, and whether it stopped at the kernel's limit.

use std::sync::LazyLock;

use bstr::ByteSlice;

use super::dso::{AddressRole, Context};
use super::event::{Mode, RawSample};
use super::finder::{Code, Finder};
use super::known::KnownPlace;
use super::path::{Call, CallKind, PathStep};
use super::place::NamedPlace;
use super::scout::Notes;
use crate::record::{dso, number};
use crate::symbols::{Arch, Link, Position};

/// The default of the sysctl `kernel.perf_event_max_stack`.
const USUAL_LIMIT: usize = 127;

/// Few recordings state their limit, so this machine's is a second guess.
static OWN_LIMIT: LazyLock<usize> = LazyLock::new(|| {
    let text = std::fs::read("/proc/sys/kernel/perf_event_max_stack").unwrap_or_default();
    number::parse(text.trim_ascii()).unwrap_or(USUAL_LIMIT)
});

/// The functions from which glibc, musl and bionic call `main` or start a thread. A chain that
/// ends in one of them lacks nothing of the program.
const STARTERS: [&[u8]; 8] = [
    b"__libc_start_call_main",
    b"__libc_start_main",
    b"__libc_start_main_impl",
    b"start_thread",
    b"libc_start_main_stage2",
    b"__libc_init",
    b"__pthread_start",
    b"__start_thread",
];

/// The place of `call`, which is in `code`, and what the chain holds after it.
#[inline]
pub fn look_up(
    call: Call,
    code: Code<'_>,
    notes: &Notes<'_>,
    context: &mut Context<'_>,
) -> (NamedPlace, Link) {
    let offset = call.address.wrapping_add(code.bias);
    let KnownPlace { place, link } = &mut *code.dso.known(offset, call.role, context);
    if !call.has_link() {
        return (place.clone(), Link::Caller);
    }
    (place.clone(), *link.get_or_insert_with(|| find_link(call, code, place, notes, context)))
}

#[cold]
fn find_link(
    call: Call,
    Code { dso, bias }: Code<'_>,
    place: &NamedPlace,
    notes: &Notes<'_>,
    context: &mut Context<'_>,
) -> Link {
    let Some(binary) = dso.binary(context) else { return Link::Caller };
    let position = call.position(bias);
    let link = notes.link(call).unwrap_or_else(|| binary.link(position));
    let Position::Calling(offset) = position else { return link };
    let is_starter = || match &place.names.function.name {
        Some(name) => STARTERS.contains(&name.split_str("@").next().unwrap_or_default()),
        // A stripped glibc hides their names, but little else in it calls out and never returns.
        None => {
            let file = dso::base_name(dso.name.as_text().as_encoded());
            ["libc.", "libc-", "libpthread"].iter().any(|it| file.starts_with(it.as_bytes()))
                && binary.never_returns(offset)
        }
    };
    if matches!(link, Link::Skips | Link::Doubtful) && is_starter() { Link::Root } else { link }
}

/// Whether `outer`, the steps outside a [`Link::Doubtful`], would name callers out of data that the
/// kernel took for frames. A sound chain goes on inside a function, whereas data points to the start
/// of one or to no code at all. Addresses in no map name nobody, and stay as perf shows them.
pub fn is_false(outer: &[PathStep], finder: &mut Finder<'_>, context: &mut Context<'_>) -> bool {
    let Some(address) = outer.last().map(|next| next.call.address) else { return false };
    match finder.locate(address, context) {
        Some(Code { dso, bias }) => {
            dso.binary(context).is_some_and(|it| it.is_function_start(address.wrapping_add(bias)))
        }
        None => outer.iter().any(|step| !step.is_stray),
    }
}

/// Whether the kernel stopped at its limit, short of the root.
#[inline]
pub fn is_cut_off(
    taken: &RawSample<'_>,
    finder: &mut Finder<'_>,
    context: &mut Context<'_>,
) -> bool {
    let limits = match taken.chain_settings.max_frames {
        0 => [USUAL_LIMIT, *OWN_LIMIT],
        stated => [stated.into(); 2],
    };
    // Besides its frames, a chain has a marker for the kernel and one for the program.
    if !limits.iter().any(|limit| (*limit..=limit + 2).contains(&taken.chain.len())) {
        return false;
    }
    let entries = taken.chain.iter().copied().map(u64::from_le_bytes);
    let frames = entries.clone().filter(|entry| Mode::of_marker(*entry).is_none());
    let Some(address) = frames.clone().next_back() else { return false };
    let mode = entries.rev().find_map(Mode::of_marker).unwrap_or(taken.mode);
    let root = Call { address, mode, role: AddressRole::Return, kind: CallKind::Chained };
    limits.contains(&frames.count())
        && !taken.chain_settings.excludes_user
        && finder
            .locate(address, context)
            .is_none_or(|it| look_up(root, it, &Notes::default(), context).1 != Link::Root)
}

/// Since Linux 6.12, the chain of a uprobe at the start of an x86-64 function has the caller,
/// though the function has yet to make its frame. `leaf` is that of a tracepoint in a program.
pub fn has_probed_caller(leaf: Call, finder: &mut Finder<'_>, context: &mut Context<'_>) -> bool {
    let version = |release: &[u8]| {
        let mut parts = release.split(|byte| !byte.is_ascii_digit()).map(number::parse::<u32>);
        parts.next()?.zip(parts.next()?)
    };
    let host = context.host;
    host.arch == Some(Arch::X86_64)
        && host.kernel.release.as_deref().and_then(version) >= Some((6, 12))
        && finder.locate(leaf.address, context).is_some_and(|Code { dso, bias }| {
            dso.binary(context)
                .is_some_and(|it| it.looks_like_entry(leaf.address.wrapping_add(bias)))
        })
}
