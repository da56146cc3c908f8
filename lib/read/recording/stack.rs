//! Makes a sample's frames: finds the addresses, then names them.

use std::rc::Rc;

use super::calls::find_calls;
use super::chain;
use super::dso::{AddressRole, Context};
use super::event::{Mode, RawSample};
use super::finder::{Code, Finder};
use super::machine::{Machine, Process};
use super::path::{Call, CallKind, Gap, PathStep, ThreadPath};
use super::place::{FrameNames, NamedPlace};
use super::report::{RecordingReport, Undecoded};
use super::scout::Notes;
use crate::record::UNKNOWN;
use crate::record::marker::{self, Limit};
use crate::symbols::{Link, Missing};

/// Threads whose ids differ by a multiple of this share a path.
const PATHS: usize = 64;

const RECENT_BITS: u32 = 11;

pub struct StackBuilder {
    /// Leaf first.
    calls: Vec<Call>,
    paths: Vec<(ThreadPath, Option<MapsVersion>)>,
    /// The index of the path of the last sample.
    current: usize,
    /// Some steps that were made lately, each in the place that its address gives.
    recent: Vec<Option<(PathStep, MapsVersion)>>,
    /// How often the maps may have changed.
    changes: u64,
    unmapped: Unmapped,
}

/// What the addresses of a path were looked up in.
#[derive(Clone, Copy, PartialEq, Eq)]
struct MapsVersion {
    pid: Option<i32>,
    changes: u64,
}

/// The names of the frames that are in no map.
struct Unmapped {
    user: Rc<FrameNames>,
    kernel: Rc<FrameNames>,
    guest_kernel: Rc<FrameNames>,
    truncated: Rc<FrameNames>,
}

impl StackBuilder {
    pub fn new() -> StackBuilder {
        let nameless = |dso: &[u8]| FrameNames::plain(&dso.into(), None);
        let skipped = FrameNames::marker(marker::SKIPPED);
        StackBuilder {
            calls: Vec::new(),
            paths: (0..PATHS).map(|_| (ThreadPath::new(Rc::clone(&skipped)), None)).collect(),
            current: 0,
            recent: vec![None; 1 << RECENT_BITS],
            changes: 0,
            unmapped: Unmapped {
                user: nameless(UNKNOWN.as_encoded()),
                kernel: nameless(b"[kernel]"),
                guest_kernel: nameless(b"[guest.kernel.kallsyms]"),
                truncated: FrameNames::marker(marker::TRUNCATED),
            },
        }
    }

    /// Call it when the machine's maps may have changed, or the numbers of stacks have.
    pub fn forget(&mut self) {
        self.changes += 1;
    }

    /// That of the last sample.
    #[inline]
    pub fn path(&mut self) -> &mut ThreadPath {
        &mut self.paths[self.current].0
    }

    /// Makes [`StackBuilder::path`] that of `taken`.
    pub fn follow(
        &mut self,
        taken: &RawSample<'_>,
        notes: &Notes<'_>,
        machine: &Machine,
        context: &mut Context<'_>,
        report: &mut RecordingReport,
    ) {
        let process = taken.pid.and_then(|pid| machine.process(pid));
        let mut finder = Finder::new(process);
        self.current = taken.tid.unwrap_or(0) as usize % PATHS;
        let (path, maps) = &mut self.paths[self.current];
        let now = Some(MapsVersion { pid: taken.pid, changes: self.changes });
        if *maps != now {
            path.truncate(0);
            path.owner = None;
        }
        let is_cut_off = chain::is_cut_off(taken, &mut finder, context);
        let (known, last_limit) =
            (if is_cut_off { 0 } else { path.known_callers(taken) }, path.limit());
        if !notes.calls.is_empty() {
            notes.calls.clone_into(&mut self.calls);
        } else if !find_calls(
            taken,
            known,
            &mut finder,
            context,
            &mut self.calls,
            &mut report.endings,
        ) {
            report.undecoded.insert(Undecoded::Stacks);
        }
        if is_cut_off {
            self.calls.push(Call::truncated(Some(Limit::MaxStack)));
        }
        let mut calls = &self.calls[..];
        while let [leaf, callers @ ..] = calls
            && context.settings.drop_kernel_top
            && leaf.mode == Mode::Kernel
            && callers.first().is_some_and(|next| !matches!(next.kind, CallKind::Truncated(_)))
        {
            calls = callers;
        }

        let (path, maps) = &mut self.paths[self.current];
        let pairs = path.steps[known..].iter().zip(calls.iter().rev());
        let shared = pairs.take_while(|(step, call)| step.call == **call).count();
        path.truncate(known + shared);
        // In the middle of an exec, addresses are about to change their meaning.
        *maps = now.filter(|_| !finder.is_in_exec());

        for &call in calls[..calls.len() - shared].iter().rev() {
            // Leaves are too many and too varied to remember.
            let is_leaf = call.role == AddressRole::Running;
            let slot = (!is_leaf).then(|| &mut self.recent[slot_of(call.address)]);
            let mut step = match slot {
                Some(Some((step, of))) if step.call == call && Some(*of) == *maps => step.clone(),
                _ => {
                    let code = match call.mode {
                        Mode::User => finder.locate(call.address, context),
                        Mode::Kernel => machine.find_in_kernel(call.address).map(Code::from),
                        Mode::GuestKernel | Mode::Elsewhere => None,
                    };
                    let step = match code {
                        Some(code) => mapped_step(call, code, process, notes, context),
                        None => self.unmapped.step(call),
                    };
                    if let Some(slot) = slot {
                        *slot = maps.map(|maps| (step.clone(), maps));
                    }
                    step
                }
            };
            if step.link == Link::Doubtful && chain::is_false(&path.steps, &mut finder, context) {
                path.truncate(0);
            }
            if let Some(caller) = path.steps.last() {
                step.is_mapped &= caller.is_mapped;
                step.has_gaps |= caller.has_gaps;
            }
            path.steps.push(step);
        }
        if path.limit() != last_limit {
            // The limit is one of the labels of a sum.
            path.owner = None;
        }
        count_gaps(&path.steps, report);
    }
}

#[inline]
fn slot_of(address: u64) -> usize {
    (address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT_BITS)) as usize
}

#[inline]
fn mapped_step(
    call: Call,
    code @ Code { dso, bias }: Code<'_>,
    process: Option<&Process>,
    notes: &Notes<'_>,
    context: &mut Context<'_>,
) -> PathStep {
    let address = call.address.wrapping_add(bias);
    let (place, link) = chain::look_up(call, code, notes, context);
    let why = if place.names.function.name.is_none() { dso.missing() } else { None };
    let gap = why.map(|why| {
        // In a process that compiles code, a memfd without symbols is most likely that code.
        let is_memfd = dso.name.as_text().as_encoded().starts_with(b"/memfd:");
        let jit = process.filter(|_| is_memfd).and_then(|it| it.jit.as_ref()?.jit());
        let of_jit = jit.and_then(|jit| jit.borrow().missing_map());
        Gap { file: Rc::clone(&dso.name), why: of_jit.unwrap_or(why) }
    });
    let has_gaps = gap.as_ref().is_some_and(|gap| gap.why != Missing::Stripped);
    PathStep { call, address, place, link, is_stray: false, gap, is_mapped: true, has_gaps }
}

impl Unmapped {
    fn step(&self, call: Call) -> PathStep {
        let is_marker = matches!(call.kind, CallKind::Truncated(_));
        let names = match call.mode {
            _ if is_marker => &self.truncated,
            Mode::User | Mode::Elsewhere => &self.user,
            Mode::Kernel => &self.kernel,
            Mode::GuestKernel => &self.guest_kernel,
        };
        let place = NamedPlace { names: Rc::clone(names), offset: None };
        PathStep {
            call,
            address: call.address,
            place,
            link: Link::Caller,
            is_stray: !is_marker,
            gap: None,
            is_mapped: is_marker,
            has_gaps: false,
        }
    }
}

/// Counts the sample once for each file that lacks a name. Nearly every stack passes through the
/// hidden functions of some system library, so a stripped file counts only where it is the leaf.
#[inline]
fn count_gaps(steps: &[PathStep], report: &mut RecordingReport) {
    report.mapped += u64::from(steps.last().is_none_or(|leaf| leaf.is_mapped));
    let Some((leaf, callers)) = steps.split_last() else { return };
    let callers = if leaf.has_gaps { callers } else { &[] };
    let in_callers = callers.iter().filter_map(|step| step.gap.as_ref());
    let mut last = None;
    for Gap { file, why } in in_callers.filter(|gap| gap.why != Missing::Stripped).chain(&leaf.gap)
    {
        if last.replace(Rc::as_ptr(file)) != Some(Rc::as_ptr(file)) {
            report.gaps.add_sample(file, *why, report.samples);
        }
    }
}
