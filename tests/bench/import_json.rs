//! pscat-import on the formats that are JSON, beside programs that only parse the same text, and
//! with ten times the samples over the same stacks.

use std::io::{self, Write};

use crate::inputs::Inputs;
use crate::measure::{compare, has};

const NODES: usize = 20_000;

type Generator = fn(&mut dyn Write, usize) -> io::Result<()>;

pub fn run(inputs: &Inputs) {
    let formats: [(&str, Generator); 3] =
        [("cpuprofile", cpuprofile), ("chrome-trace", trace), ("speedscope", speedscope)];
    for (name, generate) in formats {
        let [small, large] = [200_000, 2_000_000].map(|samples| {
            inputs.generated(&format!("{samples}.{name}"), |out| generate(out, samples))
        });
        let mut rows = vec![
            ("pscat-import", format!("pscat-import {large}")),
            ("pscat-import | pscat-top", format!("pscat-import {large} | pscat-top")),
            ("pscat-import, a tenth of the samples", format!("pscat-import {small}")),
        ];
        if has("node") {
            let parse = r#"JSON.parse(fs.readFileSync(0, "utf8"))"#;
            rows.push(("node, JSON.parse alone", format!("node -e '{parse}' < {large}")));
        }
        if has("jq") {
            rows.push(("jq, parsing alone", format!("jq empty {large}")));
        }
        compare(&format!("Importing 2,000,000 samples of {NODES} stacks as {name}"), &rows);
    }
}

/// The caller of a node other than 0, the root. Stacks are about 25 deep.
fn parent(node: usize) -> usize {
    node * 3 / 4
}

fn joined(items: impl Iterator<Item = impl ToString>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(",")
}

fn nodes() -> String {
    joined((0..NODES).map(|id| match id {
        0 => r#"{"id":0,"callFrame":{"functionName":"(root)"}}"#.to_string(),
        _ => format!(
            r#"{{"id":{id},"parent":{},"callFrame":{{"functionName":"handle{}","url":"file:///srv/app/part{}.js","lineNumber":{},"columnNumber":9}}}}"#,
            parent(id), id % 2000, id % 50, id % 2000
        ),
    }))
}

fn sampled(len: usize, rng: &mut fastrand::Rng) -> impl Iterator<Item = usize> {
    (0..len).map(|_| rng.usize(1..NODES))
}

fn deltas(len: usize, rng: &mut fastrand::Rng) -> String {
    joined((0..len).map(|_| rng.i32(-20..2000)))
}

fn cpuprofile(out: &mut dyn Write, len: usize) -> io::Result<()> {
    let rng = &mut fastrand::Rng::with_seed(1);
    let (nodes, samples, deltas) = (nodes(), joined(sampled(len, rng)), deltas(len, rng));
    write!(
        out,
        r#"{{"nodes":[{nodes}],"startTime":99,"samples":[{samples}],"timeDeltas":[{deltas}]}}"#
    )
}

/// Most of a trace is other events: here, one for every five samples.
fn trace(out: &mut dyn Write, len: usize) -> io::Result<()> {
    const IDS: &str = r#""id":"0x1","ph":"P","pid":7,"tid":1"#;
    const OTHER: &str = r#"{"args":{"data":{"type":"timer"}},"cat":"devtools.timeline","dur":12,"name":"RunTask","ph":"X","pid":7,"tid":1,"ts":9632430347},"#;
    let rng = &mut fastrand::Rng::with_seed(1);
    out.write_all(br#"{"traceEvents":["#)?;
    for chunk in 0..len / 100 {
        let nodes = if chunk == 0 { nodes() } else { String::new() };
        let (samples, deltas) = (joined(sampled(100, rng)), deltas(100, rng));
        let data = format!(
            r#""cpuProfile":{{"nodes":[{nodes}],"samples":[{samples}]}},"timeDeltas":[{deltas}]"#
        );
        writeln!(
            out,
            r#"{{"args":{{"data":{{{data}}}}},"name":"ProfileChunk",{IDS},"ts":{chunk}}},"#
        )?;
        writeln!(out, "{}", OTHER.repeat(20))?;
    }
    write!(out, r#"{{"args":{{"data":{{"startTime":99}}}},"name":"Profile",{IDS}}}]}}"#)
}

fn speedscope(out: &mut dyn Write, len: usize) -> io::Result<()> {
    out.write_all(br#"{"profiles":[{"type":"sampled","unit":"seconds","samples":["#)?;
    for (index, leaf) in sampled(len, &mut fastrand::Rng::with_seed(1)).enumerate() {
        let callers = std::iter::successors(Some(leaf), |&node| (node > 1).then(|| parent(node)));
        let stack = joined(callers.map(|node| node % 2000).collect::<Vec<_>>().iter().rev());
        write!(out, "{}[{stack}]", if index == 0 { "" } else { "," })?;
    }
    let frame =
        |id| format!(r#"{{"name":"handle{id}","file":"/srv/app/part{}.py","line":{id}}}"#, id % 50);
    let (weights, frames) =
        (joined(std::iter::repeat_n("0.01", len)), joined((0..2000).map(frame)));
    write!(out, r#"],"weights":[{weights}]}}],"shared":{{"frames":[{frames}]}}}}"#)
}
