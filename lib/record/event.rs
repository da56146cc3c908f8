//! Event names: which of them measure the same thing, and which one a summary takes.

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

/// The tag of a file's main event, where the names alone would give another.
pub const MAIN_TAG: &str = "main";

/// The event whose value is how often the leaf was called.
pub const CALLS: &str = "calls";

/// Wall time, then clocks and cycles. A summary takes the first of these that it finds.
const TIMES: &[&str] = &[
    "wall_ns",
    "wall",
    "cpu-clock",
    "task-clock",
    "cpu_ns",
    "cpu",
    "cycles",
    "cpu-cycles",
    "ref-cycles",
];

/// The main events of the files that have several, as they usually are.
const USUAL: &[&str] = &[
    "inuse_space",
    "alloc_space",
    "peak_space",
    "temporary_space",
    "growth_space",
    "delay",
    "count",
    "instructions",
    "offcpu-time",
];

/// What only accompanies other events.
const SIDE_EVENTS: &[&str] = &[CALLS, "switch-in", "switch-out"];

/// How much an event deserves to be the one that is shown. The lowest wins.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    class: Class,
    base_name: Vec<u8>,
    is_partial: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Time(usize),
    Main,
    Usual(usize),
    Other,
    Tracepoint,
    Side,
}

impl Rank {
    /// `is_main` says whether its records have the tag [`MAIN_TAG`].
    pub fn of(event: &[u8], is_main: bool) -> Rank {
        let base_name = base_name(event).into_owned();
        let place = |names: &[&str]| names.iter().position(|name| name.as_bytes() == base_name);
        let class = match (place(TIMES), place(USUAL)) {
            (Some(place), _) => Class::Time(place),
            _ if is_main => Class::Main,
            (_, Some(place)) => Class::Usual(place),
            _ if place(SIDE_EVENTS).is_some() => Class::Side,
            _ if is_tracepoint(event) => Class::Tracepoint,
            _ => Class::Other,
        };
        Rank { class, base_name, is_partial: Scope::of(event) != Scope::WHOLE }
    }
}

/// Whether it takes [`MAIN_TAG`] for a summary to choose `main` among the events of its file.
pub fn needs_main_tag<'a>(main: &[u8], all: impl IntoIterator<Item = &'a [u8]>) -> bool {
    let best_other = all.into_iter().filter(|it| *it != main).map(|it| Rank::of(it, false)).min();
    best_other.is_some_and(|other| Rank::of(main, true) < other && other < Rank::of(main, false))
}

/// Where an event counts: in user code, in the kernel, and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scope(u8);

impl Scope {
    /// The modifier for each bit: user, kernel, hypervisor, and the guest alone.
    const LETTERS: [u8; 4] = *b"ukhG";
    pub const WHOLE: Scope = Scope(0b111);

    pub fn of(event: &[u8]) -> Scope {
        let modifiers = modifiers(event);
        let has = |letter: u8| modifiers.contains(&letter);
        match (has(b'u'), has(b'k'), has(b'h')) {
            _ if has(b'G') && !has(b'H') => Scope(0b1000),
            (true, true, _) | (false, false, false) => Scope::WHOLE,
            (user, kernel, hypervisor) => {
                Scope(u8::from(user) | u8::from(kernel) << 1 | u8::from(hypervisor) << 2)
            }
        }
    }

    pub fn overlaps(self, other: Scope) -> bool {
        self.0 & other.0 != 0
    }

    pub fn union(self, other: Scope) -> Scope {
        Scope(self.0 | other.0)
    }

    /// The name of the event `base_name` in this scope, such as `cycles:u`.
    pub fn name(self, base_name: &[u8]) -> Vec<u8> {
        let letters = (0..4).filter(|bit| self.0 >> bit & 1 == 1).map(|bit| Scope::LETTERS[bit]);
        let colon = std::iter::once(b':');
        let suffix = colon.chain(letters).filter(|_| self != Scope::WHOLE);
        base_name.iter().copied().chain(suffix).collect()
    }
}

/// `cpu_core` for `cpu_core/cycles/P`, and nothing for `cycles:P` or `cycles/period=9/`.
pub fn pmu(event: &[u8]) -> &[u8] {
    let head = event.split_once_str("/").map(|(head, _)| head).unwrap_or_default();
    if *without_modifiers(head) == *base_name(event) { b"" } else { head }
}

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

/// The letters after the name or after the last slash, perhaps with colons among them.
fn modifiers(event: &[u8]) -> Vec<u8> {
    let after_name = |name: &[u8]| name[without_modifiers(name).len()..].to_vec();
    let mut parts = event.split_str("/");
    match (parts.next(), parts.next(), parts.last()) {
        (Some(head), Some(terms), Some(last)) => {
            let last = if last.split_str(":").all(are_modifiers) { last } else { b"" };
            [after_name(head), after_name(terms), last.to_vec()].concat()
        }
        _ => after_name(event),
    }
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
