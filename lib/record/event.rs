//! Event names. Events that differ only in modifiers or PMU measure the same thing.

use std::borrow::Cow;

use bstr::ByteSlice;

/// Terms between slashes that say how to sample, not what to count.
const SAMPLING_TERMS: &[&str] = &[
    "period",
    "freq",
    "time",
    "call-graph",
    "stack-size",
    "max-stack",
    "branch_type",
    "inherit",
    "no-inherit",
    "overwrite",
    "no-overwrite",
    "percore",
    "aux-output",
    "aux-sample-size",
    "ldlat",
];

/// `cycles` for `cycles:u`, `cpu_core/cycles/P` and `cycles/period=1000/`.
///
/// Raw codes keep their PMU and terms, since `cpu/event=0x3c/` and `cpu/event=0xc0/` must never
/// be added together.
pub fn base_name(event: &[u8]) -> Cow<'_, [u8]> {
    let Some((head, rest)) = event.split_once_str("/") else {
        return without_modifiers(event).into();
    };
    let Some((terms, _modifiers)) = rest.rsplit_once_str("/") else {
        return without_modifiers(event).into();
    };
    let is_sampling = |term: &&[u8]| {
        let key = term.split_once_str("=").map_or(*term, |(key, _)| key);
        key.is_empty() || SAMPLING_TERMS.iter().any(|known| key == known.as_bytes())
    };
    let terms: Vec<&[u8]> = terms.split_str(",").filter(|term| !is_sampling(term)).collect();
    match terms[..] {
        [] => without_modifiers(head).into(),
        [name] if !name.contains(&b'=') => without_modifiers(name).into(),
        _ => [head, b"/", &terms.join(&b","[..]), b"/"].concat().into(),
    }
}

/// Whether `--event wanted` selects `event`: by its whole name or by its base name.
pub fn selects(wanted: &[u8], event: &[u8]) -> bool {
    wanted == event || *wanted == *base_name(event)
}

/// Whether `event` has the form `subsystem:name`.
pub fn is_tracepoint(event: &[u8]) -> bool {
    let name = without_modifiers(event.split_once_str("/").map_or(event, |(head, _)| head));
    name.contains(&b':') && !name.starts_with(b"mem:")
}

fn without_modifiers(mut event: &[u8]) -> &[u8] {
    while let Some((name, last)) = event.rsplit_once_str(":")
        && are_modifiers(last)
    {
        event = name;
    }
    event
}

/// perf takes each letter once and `p` up to three times, which tells `:keep` from `:ukpp`.
fn are_modifiers(letters: &[u8]) -> bool {
    letters.iter().enumerate().all(|(at, letter)| {
        b"ukhIGHpPSDWebRX".contains(letter) && (*letter == b'p' || !letters[..at].contains(letter))
    })
}
