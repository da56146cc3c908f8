//! Prints random samples as perf would, under random choices of fields, and reads them back.

use std::fmt::Write;

use crate::util::sh;
use fastrand::Rng;

const COMMS: &[&str] = &[
    "app",
    "a",
    "dd",
    "cc1",
    "Render Thread",
    "worker 12",
    "GC Thread#0",
    "#2 worker",
    "a:b [1] x",
    "kworker/0:1",
    "a;b",
    "ワーカ",
    "log [writer]",
    "fifteen letters",
    "U",
    ":4120",
    "50%",
    "",
];
const EVENTS: &[&str] =
    &["cycles", "cpu-clock:u", "cpu_core/cycles/P", "faults/period=3,call-graph=no/"];
const SYMBOLS: &[&str] = &[
    "main",
    "f",
    "add",
    "[unknown]",
    "(anonymous namespace)::f",
    "H<int (char)>::run",
    "operator new",
    "pkg.(*T).M",
    "<[u8; 32] as T>::f",
    "JS:*f app.js:1:13",
    "F::operator()",
    "RegExp:\"é\"",
    "[JIT] gen_send: guard",
];
const DSOS: &[&str] = &[
    "/usr/bin/app",
    "[kernel.kallsyms]",
    "[unknown]",
    "//anon",
    "/opt/my dir (x86)/a",
    "/a;b (deleted)",
];

#[derive(Debug)]
struct Fields {
    comm: bool,
    pid: bool,
    tid: bool,
    cpu: bool,
    misc: bool,
    tod: bool,
    time: bool,
    period: bool,
    event: bool,
    ip: bool,
    sym: bool,
    symoff: bool,
    dso: bool,
    srcline: bool,
    regs: bool,
    chains: bool,
    id_width: usize,
}

impl Fields {
    fn random(rng: &mut Rng) -> Fields {
        let mut often = || rng.u8(..3) > 0;
        let (ip, sym) = (often(), often());
        Fields {
            comm: often(),
            pid: !often(),
            tid: often(),
            cpu: !often(),
            misc: !often() && !often(),
            tod: !often() && !often(),
            time: often(),
            period: often(),
            event: often(),
            ip,
            sym: ip && sym,
            symoff: ip && sym && often(),
            dso: ip && often(),
            srcline: ip && !often(),
            regs: ip && !often() && !often(),
            chains: ip && often(),
            id_width: if often() { 5 } else { 7 },
        }
    }
}

fn encode(text: &str) -> String {
    text.replace('%', "%25").replace(';', "%3B").replace('"', "%22")
}

/// Appends one sample to `text`, and returns its record.
fn sample(rng: &mut Rng, fields: &Fields, text: &mut String) -> String {
    let (comm, event) = (*rng.choice(COMMS).unwrap(), *rng.choice(EVENTS).unwrap());
    // Nothing in a first line such as `worker 12 cycles:` says that 12 is not an id.
    let comm = if text.is_empty() && !fields.time && comm == "worker 12" { "app" } else { comm };
    // An empty name shows only by the fields after it.
    let comm = if comm.is_empty() && !(fields.time || fields.event) { "app" } else { comm };
    let (pid, tid, cpu) = (rng.u32(..10_000), rng.u32(..10_000), rng.u32(..300));
    let time = format!("{}.{:06}", rng.u32(..2000), rng.u32(..1_000_000));
    let (period, width) = (rng.u32(1..10_000_000), fields.id_width);
    let padding = if fields.chains { 0 } else { 16 - comm.len() };
    let ids = match (fields.pid, fields.tid) {
        (true, true) => format!("{pid:width$}/{tid:<width$} "),
        (false, false) => String::new(),
        _ => format!("{tid:width$} "),
    };
    for (is_on, field) in [
        (fields.comm, format!("{:padding$}{comm} ", "")),
        (true, ids),
        (fields.cpu, format!("[{cpu:03}] ")),
        (fields.misc, "U     ".into()),
        (fields.tod, "2024-01-01 12:00:00.123456 ".into()),
        (fields.time, format!("{time:>12}: ")),
        (fields.period, format!("{period:10} ")),
        (fields.event, format!("{event}: ")),
    ] {
        text.push_str(if is_on { &field } else { "" });
    }

    let depth = if fields.chains { rng.usize(..5) } else { usize::from(fields.ip) };
    let mut lists: [Vec<String>; 4] = Default::default();
    text.push_str(if fields.chains { "\n" } else { "" });
    for _ in 0..depth {
        let (symbol, dso) = (*rng.choice(SYMBOLS).unwrap(), *rng.choice(DSOS).unwrap());
        let address = format!("{:x}", rng.u64(..) >> rng.u32(..56));
        let has_offset = fields.symoff && symbol != "[unknown]";
        let offset = if has_offset { format!("+0x{:x}", rng.u16(..)) } else { String::new() };
        let source = format!("app.cc:{}", rng.u16(1..));
        write!(text, "{}{address:>16}", if fields.chains { '\t' } else { ' ' }).unwrap();
        for (is_on, part) in [
            (fields.sym, format!(" {symbol}{offset}")),
            (fields.dso, format!(" ({dso})")),
            (fields.srcline, format!("\n  {source}")),
            (fields.chains, "\n".into()),
        ] {
            text.push_str(if is_on { &part } else { "" });
        }
        let entries = [
            (true, encode(if fields.sym { symbol } else { "[unknown]" })),
            (fields.dso, encode(dso)),
            (true, address + &offset),
            (fields.srcline, source),
        ];
        for (list, (_, entry)) in lists.iter_mut().zip(entries).filter(|(_, (is_on, _))| *is_on) {
            list.insert(0, entry);
        }
    }
    text.push_str(if fields.regs { " ABI:2    AX:0x1f \n" } else { "\n" });

    let leaves = [lists[0].last().cloned(), lists[1].last().cloned()];
    for at in (1..lists[1].len()).rev() {
        if lists[1][at] == lists[1][at - 1] {
            lists[1][at].clear();
        }
    }
    let head = [
        fields.time.then_some(time),
        fields.cpu.then(|| cpu.to_string()),
        (fields.pid && fields.tid).then(|| pid.to_string()),
        (fields.pid || fields.tid).then(|| tid.to_string()),
        Some(if fields.period { period } else { 1 }.to_string()),
        Some("1".into()),
        fields.event.then(|| event.into()),
        (fields.comm && !comm.is_empty()).then(|| encode(comm)),
        None,
    ];
    let lists = lists.map(|list| (!list.is_empty()).then(|| list.join(";")));
    let columns = head.into_iter().chain(leaves).chain(lists).chain([None]);
    columns.map(|column| column.unwrap_or("-".into())).collect::<Vec<_>>().join("\t") + "\n"
}

#[test]
fn text_under_any_choice_of_fields_reads_back() {
    let seeds = std::env::var("SEEDS").map_or(400, |seeds| seeds.parse().unwrap());
    let mut faults = Vec::new();
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        let (fields, mut text) = (Fields::random(&mut rng), String::new());
        let wanted: String = (0..12).map(|_| sample(&mut rng, &fields, &mut text)).collect();
        if text.trim().is_empty() {
            continue;
        }
        let outcome = sh("pscat").stdin(&text).run();
        if outcome.text() != wanted || !outcome.stderr.is_empty() {
            let read = outcome.text();
            let first =
                read.lines().chain([""]).zip(wanted.lines()).find(|(read, wanted)| read != wanted);
            let start: Vec<&str> = text.lines().take(4).collect();
            faults.push(format!(
                "seed {seed}: {start:?}\n  {first:?}\n  {}",
                outcome.stderr.lines().next().unwrap_or("")
            ));
        }
    }
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}

/// pscat skips the lines that it has seen in earlier samples of a file, so each sample in a file
/// of its own shows what they should be.
#[test]
fn a_sample_is_read_the_same_whatever_came_before() {
    const LINES: [&str; 12] = [
        "\t            1000 main+0x1 (/bin/app)\n",
        "\t            1000 main+0x1 (/bin/other)\n",
        "\t            2000 run+0x2 (/bin/app)\n",
        "\t            2000 step+0x2 (inlined)\n",
        "\t            3000 step+0x2 (inlined)\n",
        "\t            3000 La/B;.c (/tmp/perf-7.map)\n",
        "\tffffffff81000000 do_it ([kernel.kallsyms])\n",
        "\t            4000 [unknown] ([unknown])\n",
        "\t            5000 - (/bin/app)\n",
        "\t            6000 with_source+0x6 (/bin/app)\n  app.c:6\n",
        "\t7000 unpadded (/bin/app)\n",
        "\t            8000 \t            1000 main+0x1 (/bin/app)\n",
    ];
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let lines = &LINES[..rng.usize(3..=LINES.len())];
        let (mut text, mut chain) = (String::new(), Vec::new());
        for _ in 0..300 {
            let (tid, micros, period) = (rng.choice([7, 8, 23]).unwrap(), rng.u32(..), rng.u8(..));
            let time = format!("{}.{:06}", 10 + micros % 2, micros % 1_000_000);
            writeln!(text, "app {tid:5} [001] {time:>12}: {period:10} cycles: ").unwrap();
            chain.truncate(rng.usize(..=chain.len()));
            chain.extend((0..rng.usize(1..4)).map(|_| *rng.choice(lines).unwrap()));
            text.extend(chain.iter().rev().copied().chain(["\n"]));
        }
        let run = |script: &str| sh(script).file("all", &text).stdout();
        let apart = r#"awk -v RS= '{ name = 1000 + NR; print $0 "\n" > name; close(name) }' all"#;
        assert!(run("pscat all") == run(&format!("{apart}; pscat 1*")), "seed {seed}");
    }
}
