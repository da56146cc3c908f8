//! Writes the threads of a Gecko profile. Each has tables of its own, with just what it uses.

use std::hash::Hash;

use foldhash::HashMap;

use crate::io::{Output, Result};
use crate::output::export::json::push_number;
use crate::output::export::unicode;
use crate::output::export::viewers::call_tree::{CallTree, ViewerFrame, ViewerFunction};
use crate::output::export::viewers::timeline::{Track, TrackSample};
use crate::output::export::viewers::{Items, push_str};
use crate::record::{Text, UNKNOWN, dso, number};

const SAMPLES: &str = r#""samples":{"schema":{"stack":0,"time":1,"responsiveness":2},"data":["#;
const MARKERS: &str = concat!(
    r#""markers":{"schema":{"name":0,"startTime":1,"endTime":2,"phase":3,"category":4,"data":5},"#,
    r#""data":["#
);
const STACKS: &str = r#"]},"stackTable":{"schema":{"prefix":0,"frame":1},"data":["#;
const FRAMES: &str = concat!(
    r#"]},"frameTable":{"schema":{"location":0,"relevantForJS":1,"innerWindowID":2,"#,
    r#""implementation":3,"optimizations":4,"line":5,"column":6,"category":7,"subcategory":8},"#,
    r#""data":["#
);
const STRINGS: &str = r#"]},"stringTable":["#;

/// The name of every marker, and the first string of each thread.
const ALLOCATION: &str = "Native allocation";

/// Perfetto needs an id for each thread. Those that have none get one that Linux never gives.
const FIRST_SPARE_ID: u32 = 1 << 22;

/// What the entries are written as.
#[derive(Clone, Copy)]
pub enum WrittenAs {
    /// One for each `step` of the amount. Those of a time follow each other, and so fill a wait.
    Samples { step: f64, is_time: bool },
    /// One, whose size is the amount. A negative size is a deallocation.
    Allocations,
}

/// The time of the first sample that has none, and between samples. Both are in nanoseconds.
#[derive(Clone, Copy)]
pub struct Clock {
    pub start: u64,
    pub interval: u64,
}

/// The numbers of the categories for frames that have none.
#[derive(Clone, Copy)]
pub struct DefaultCategories {
    pub user: u32,
    pub kernel: u32,
}

pub struct ThreadWriter<'a> {
    tree: &'a CallTree,
    written_as: WrittenAs,
    clock: Clock,
    categories: DefaultCategories,
    threads: Items,
    rows: Items,
    spare_id: u32,
    /// The next time to give, if the thread is untimed.
    next_time: Option<u64>,
    /// The time of the thread's latest sample, which the next one must not come before.
    last_time: u64,
    /// The weight that is not yet in a sample. It is kept for each stack, so that what rounding
    /// takes from one function never goes to another.
    carried: HashMap<u32, f64>,
    stacks: LocalIds<u32>,
    /// Room for the stacks that an entry is the first to use.
    new_stacks: Vec<u32>,
}

impl<'a> ThreadWriter<'a> {
    pub fn new(
        tree: &'a CallTree,
        written_as: WrittenAs,
        clock: Clock,
        categories: DefaultCategories,
        out: &Output,
    ) -> Self {
        ThreadWriter {
            tree,
            written_as,
            clock,
            categories,
            threads: Items::new(out),
            rows: Items::new(out),
            spare_id: FIRST_SPARE_ID,
            next_time: None,
            last_time: 0,
            carried: HashMap::default(),
            stacks: LocalIds::new(),
            new_stacks: Vec::new(),
        }
    }

    pub fn start(&mut self, Track { thread, kind, .. }: &Track) -> Result<()> {
        self.next_time = kind.is_untimed.then_some(self.clock.start);
        self.last_time = 0;
        let valid = |id: Option<i64>| u32::try_from(id?).ok();
        let tid = valid(thread.tid).unwrap_or_else(|| {
            self.spare_id += 1;
            self.spare_id
        });
        let pid = valid(thread.pid).or(valid(thread.tid)).unwrap_or(FIRST_SPARE_ID);
        // Without a name, the viewer would call every process Firefox's "Parent Process".
        let process = match thread.process.as_text() {
            name if name.is_empty() => format!("Process {pid}").into(),
            name => unicode(name),
        };
        let (unused, used) = match self.written_as {
            WrittenAs::Samples { .. } => (MARKERS, SAMPLES),
            WrittenAs::Allocations => (SAMPLES, MARKERS),
        };
        self.threads.push(|out| {
            out.extend_from_slice(br#"{"name":"#);
            push_str(&(thread.name() + if kind.is_untimed { " (untimed)" } else { "" }), out);
            out.extend_from_slice(br#","processName":"#);
            push_str(&process, out);
            push_number(r#","pid":"#, Some(pid), out);
            push_number(r#","tid":"#, Some(tid), out);
            let rest = r#","processType":"default","registerTime":0,"unregisterTime":null,"#;
            for part in [rest, unused, "]},", used] {
                out.extend_from_slice(part.as_bytes());
            }
        })
    }

    pub fn add(&mut self, entry: TrackSample) -> Result<()> {
        let WrittenAs::Samples { step, is_time } = self.written_as else {
            let (stack, time) = (self.stack(entry.stack), self.time(entry.time));
            return self.rows.push(|out| push_allocation(stack, time, entry.amount, out));
        };
        let carried = self.carried.entry(entry.stack).or_insert_with(|| first_carry(entry.stack));
        let due = *carried + entry.amount as f64 / step;
        *carried = due.fract();
        let interval = if is_time { self.clock.interval } else { 0 };
        (0..due as u64).try_for_each(|index| {
            let stack = self.stack(entry.stack);
            let time = self.time(entry.time.saturating_add(index.saturating_mul(interval)));
            self.rows.push(|out| push_sample(stack, time, out))
        })
    }

    /// Writes the tables.
    pub fn end(&mut self) -> Result<()> {
        let (tree, rows) = (self.tree, &mut self.rows);
        let stacks = std::mem::replace(&mut self.stacks, LocalIds::new());
        let (mut frames, mut functions) = (LocalIds::new(), LocalIds::new());
        rows.end(STACKS)?;
        for call in stacks.order.iter().map(|&id| tree.stacks[id]) {
            rows.push(|out| {
                push_number("[", call.caller.and_then(|id| stacks.find(id)), out);
                push_number(",", Some(frames.number(call.place)), out);
                out.push(b']');
            })?;
        }
        rows.end(FRAMES)?;
        let DefaultCategories { user, kernel } = self.categories;
        for ViewerFrame { function, line, category } in frames.order {
            let is_kernel = dso::is_kernel(tree.function(function).dso.as_encoded());
            let category = category.unwrap_or(if is_kernel { kernel } else { user });
            rows.push(|out| {
                push_number("[", Some(functions.number(function) + 1), out);
                push_number(",false,0,null,null,", line, out);
                push_number(",null,", Some(category), out);
                out.extend_from_slice(b",0]");
            })?;
        }
        rows.end(STRINGS)?;
        rows.push(|out| push_str(ALLOCATION, out))?;
        for id in functions.order {
            rows.push(|out| push_str(&location(&tree.function(id)), out))?;
        }
        rows.end("]}")
    }

    /// This thread's number for the stack `id`. A stack must come after that of its caller.
    fn stack(&mut self, id: u32) -> u32 {
        let is_new = |id: &u32| self.stacks.find(*id).is_none();
        self.new_stacks.extend(self.tree.ancestors(id).take_while(is_new));
        while let Some(new) = self.new_stacks.pop() {
            self.stacks.number(new);
        }
        self.stacks.number(id)
    }

    fn time(&mut self, own: u64) -> u64 {
        self.last_time = self.last_time.max(own);
        let Some(time) = self.next_time else { return self.last_time };
        self.next_time = Some(time.saturating_add(self.clock.interval));
        time
    }
}

/// The part of a sample that a stack starts with. The golden ratio spreads these evenly over
/// stacks, so that many light ones together still get their share.
fn first_carry(stack: u32) -> f64 {
    (0.5 + f64::from(stack) * 0.618_033_988_749_895).fract().clamp(1e-6, 1.0 - 1e-6)
}

/// Numbers things from 0 in the order met.
struct LocalIds<T> {
    numbers: HashMap<T, u32>,
    order: Vec<T>,
}

impl<T: Copy + Eq + Hash> LocalIds<T> {
    fn new() -> LocalIds<T> {
        LocalIds { numbers: HashMap::default(), order: Vec::new() }
    }

    fn find(&self, thing: T) -> Option<u32> {
        self.numbers.get(&thing).copied()
    }

    fn number(&mut self, thing: T) -> u32 {
        *self.numbers.entry(thing).or_insert_with(|| {
            self.order.push(thing);
            self.order.len() as u32 - 1
        })
    }
}

/// `main (app.c:3)` or `main (in /bin/app)`, which the viewer takes apart again. A bare name will
/// not do, since it would take `f:1` for a file and a line.
fn location(function: &ViewerFunction<'_>) -> String {
    let (file, dso) = (function.file, function.dso);
    let without_parentheses = |file: Text<'_>| unicode(file).replace('(', "[").replace(')', "]");
    let symbol = unicode(function.symbol);
    match function.line {
        Some(line) if !file.is_empty() => {
            format!("{symbol} ({}:{line})", without_parentheses(file))
        }
        _ => {
            let home = [dso, file].into_iter().find(|home| !home.is_empty()).unwrap_or(UNKNOWN);
            format!("{symbol} (in {})", without_parentheses(home))
        }
    }
}

fn push_sample(stack: u32, time: u64, out: &mut Vec<u8>) {
    push_number("[", Some(stack), out);
    out.push(b',');
    push_milliseconds(time, out);
    out.extend_from_slice(b",0]");
}

fn push_allocation(stack: u32, time: u64, size: i128, out: &mut Vec<u8>) {
    out.extend_from_slice(b"[0,");
    push_milliseconds(time, out);
    out.extend_from_slice(br#",null,0,0,{"type":"#);
    push_str(ALLOCATION, out);
    push_number(r#","size":"#, Some(size), out);
    push_number(r#","stack":{"samples":{"schema":{"stack":0},"data":[["#, Some(stack), out);
    out.extend_from_slice(b"]]}}}]");
}

/// Exactly, and without zeros at the end.
pub fn push_milliseconds(nanos: u64, out: &mut Vec<u8>) {
    const MILLISECOND: u64 = 1_000_000;
    number::push(out, nanos / MILLISECOND);
    let (mut rest, mut step) = (nanos % MILLISECOND, MILLISECOND);
    if rest > 0 {
        out.push(b'.');
    }
    while rest > 0 {
        step /= 10;
        out.push(b'0' + (rest / step) as u8);
        rest %= step;
    }
}
