//! psfilter: copy the records that pass every test given.

use pscat::Result;
use pscat::cli::{Flag, Role, Session, Tool};
use pscat::filter::select::{Criteria, Selector, each_record_with_origin};
use pscat::format::Need;
use pscat::record::heap;

const PSFILTER: Tool<Criteria> = Tool {
    name: "psfilter",
    about: "select records; all options must hold, and repeats are alternatives",
    role: Role::Filter,
    operands: "[FILE]...",
    example: "perf script | pscat | psfilter --cpu 0-3,8 --focus malloc | pscat-fold",
    flags: &[
        Flag::value("pid", "LIST", "these processes, such as 812,900-950", |c, v| c.pids.add(&v)),
        Flag::value("tid", "LIST", "these threads", |c, v| c.tids.add(&v)),
        Flag::value("cpu", "LIST", "these CPUs", |c, v| c.cpus.add(&v)),
        Flag::value("comm", "NAME", "threads with this name", |c, v| c.comms.add([v])),
        Flag::value("comms", "A,B", "threads with any of these names", |c, v| {
            c.comms.add(v.list())
        }),
        Flag::value("event", "NAME", "this event; cycles covers cycles:u too", |c, v| {
            c.events.add([v])
        }),
        Flag::value("category", "NAME", "this category", |c, v| c.categories.add([v])),
        Flag::value("has-tag", "KEY=VALUE", "records with this tag", Criteria::add_tag),
        Flag::value("has-field", "NAME=VALUE", "tracepoints with this field", Criteria::add_field),
        Flag::value("start", "TIME", "from this time: seconds, or with s, ms or us", |c, v| {
            v.nanos().map(|time| c.window.starts.push(time))
        }),
        Flag::value("end", "TIME", "up to this time, inclusive", |c, v| {
            v.nanos().map(|time| c.window.ends.push(time))
        }),
        Flag::value(
            "duration",
            "TIME",
            "this long from --start or the beginning, or to --end",
            |c, v| v.nanos().map(|time| c.window.durations.push(time)),
        ),
        Flag::value("time", "A,B", "from A to B; either may be left out", |c, v| {
            c.window.add_ranges(&v)
        }),
        Flag::switch("relative", "count times from the earliest sample", |c| {
            c.window.relative = true
        }),
        Flag::value("symbol", "REGEX", "the leaf's function matches", |c, v| c.symbols.add(&v)),
        Flag::value("dso", "REGEX", "the leaf's file matches", |c, v| c.dsos.add(&v)),
        Flag::value("focus", "REGEX", "some frame's function, file or source matches", |c, v| {
            c.focus.add(&v)
        }),
        Flag::value("ignore", "REGEX", "no frame matches", |c, v| c.ignore.add(&v)),
        Flag::switch("invert", "keep the records that do not pass", |c: &mut Criteria| {
            c.invert = true
        })
        .short('v'),
    ],
    common: &[],
};

fn main() -> std::process::ExitCode {
    PSFILTER.run(filter)
}

fn filter(criteria: Criteria, session: &Session) -> Result<()> {
    if criteria.window.is_given() || criteria.events.has(heap::GROWTH) {
        session.ask_for(Need::Growth);
    }
    let needs_origin = criteria.window.needs_origin();
    let (mut selector, out) = (Selector::new(criteria, session.diagnostics())?, session.out());
    if needs_origin {
        each_record_with_origin(&session.inputs, |record, origin| {
            selector.copy(record, origin, out)
        })?;
    } else {
        session.inputs.each_record(|record| selector.copy(record, 0, out))?;
    }
    if session.diagnostics().has_failed() { Ok(()) } else { selector.finish() }
}
