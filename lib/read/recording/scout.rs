//! Does the work that needs unwinding rules on a second thread, ahead of the replay.
//!
//! That is a third of the work for copied stacks, and for chains the part that waits longest for
//! memory. The scout has a machine and files of its own, plays the same events in the same order,
//! and calls the same functions. What it finds goes along with each record as notes. Whatever has
//! no note, the replay works out itself.

use super::Settings;
use super::calls::find_calls;
use super::dso::{Context, Host};
use super::event::{Event, Mode, RawSample};
use super::finder::Finder;
use super::machine::Machine;
use super::path::Call;
use super::unwind::Endings;
use crate::symbols::{Library, Link, Search};

const SEEN_BITS: u32 = 17;
/// The links of a sample are searched one by one, so there must be few.
const MOST_LINKS: usize = 64;

/// What a scout starts from. Unlike the scout, it can be sent to another thread.
pub struct Briefing<'a> {
    pub settings: &'a Settings,
    pub host: Host,
    pub search: Search,
}

pub struct Scout<'a> {
    settings: &'a Settings,
    host: Host,
    library: Library,
    machine: Machine,
    endings: Endings,
    calls: Vec<Call>,
    /// A few bits of the addresses that were met lately. A mistake here costs only time.
    seen: Vec<u16>,
    /// The addresses of the current sample that were not among those.
    new: Vec<u64>,
}

/// What the scout has found for some records.
#[derive(Default)]
pub struct Notebook {
    calls: Vec<Call>,
    links: Vec<(Call, Link)>,
    /// Where those two end after each record.
    ends: Vec<[usize; 2]>,
}

/// What it has found for one.
#[derive(Default)]
pub struct Notes<'a> {
    /// What [`find_calls`] gives, if the sample has a copy of its stack.
    pub calls: &'a [Call],
    /// What the rules say of the calls that seem to be new.
    links: &'a [(Call, Link)],
}

/// What the replay would have reported, had it done the work itself.
#[derive(Default)]
pub struct Debriefing {
    pub endings: Endings,
    pub faults: Vec<String>,
}

impl<'a> Scout<'a> {
    pub fn new(Briefing { settings, host, search }: Briefing<'a>) -> Scout<'a> {
        let (library, machine) = (Library::new(search), Machine::new());
        let ((endings, calls, new), seen) = (Default::default(), vec![0; 1 << SEEN_BITS]);
        Scout { settings, host, library, machine, endings, calls, seen, new }
    }

    pub fn apply(&mut self, event: Event<'_>) {
        self.machine.apply(&event, self.settings, &mut self.host, &mut self.library);
    }

    pub fn finish(self) -> Debriefing {
        Debriefing { endings: self.endings, faults: self.library.take_faults().collect() }
    }

    /// Without a `notebook`, it only keeps up with the time.
    #[inline]
    pub fn take(&mut self, taken: &mut RawSample<'_>, notebook: Option<&mut Notebook>) {
        let Scout { settings, host, library, machine, endings, calls, seen, new } = self;
        let context = &mut Context { settings, host, library };
        machine.advance_to(taken, context);
        let Some(notebook) = notebook else { return };
        taken.take_cookie();
        new.clear();
        new.extend(taken.chain.iter().copied().map(u64::from_le_bytes).filter(|address| {
            let hash = address.wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let (slot, bits) = ((hash >> (64 - SEEN_BITS)) as usize, (hash >> 24) as u16);
            std::mem::replace(&mut seen[slot], bits) != bits
        }));
        let has_copy = taken.user.as_ref().is_some_and(|user| user.stack.is_some());
        if new.is_empty() && !has_copy {
            return;
        }
        let mut finder = Finder::new(taken.pid.and_then(|pid| machine.process(pid)));
        if find_calls(taken, 0, &mut finder, context, calls, endings) && has_copy {
            notebook.calls.extend_from_slice(calls);
        }
        // Both lists are in the order of the chain.
        let mut new = new
            .iter()
            .filter(|address| Mode::of_marker(**address).is_none())
            .take(MOST_LINKS)
            .peekable();
        for &call in calls.iter().filter(|call| new.next_if_eq(&&call.address).is_some()) {
            if call.has_link()
                && let Some(code) = finder.locate(call.address, context)
                && let Some(binary) = code.dso.binary(context)
            {
                notebook.links.push((call, binary.link(call.position(code.bias))));
            }
        }
    }
}

impl Notebook {
    /// Ends the notes for one record, which may have none.
    #[inline]
    pub fn turn_page(&mut self) {
        self.ends.push([self.calls.len(), self.links.len()]);
    }

    /// The notes for each record in turn.
    pub fn notes(&self) -> impl Iterator<Item = Notes<'_>> {
        self.ends.iter().scan([0; 2], |starts, &ends| {
            let starts = std::mem::replace(starts, ends);
            let part = |index: usize| starts[index]..ends[index];
            Some(Notes { calls: &self.calls[part(0)], links: &self.links[part(1)] })
        })
    }
}

impl Notes<'_> {
    pub fn link(&self, call: Call) -> Option<Link> {
        self.links.iter().find(|(noted, _)| *noted == call).map(|(_, link)| *link)
    }
}
