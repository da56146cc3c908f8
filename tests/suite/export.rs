use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};

use crate::util::{assert_contains, bin_dir, record, records, sh};
use prost::Message;
use serde_json::{Value, json};

const FORMATS: [&str; 8] =
    ["csv", "jsonl", "pprof", "samples", "frames", "leaves", "text", "perfprofd-json"];

const DEMO: &str = r#"pscat "$DATA"/demo/perf.txt.gz"#;

fn export(flags: &str, records: impl AsRef<[u8]>) -> String {
    sh(format!("pscat-export {flags}")).stdin(records).stdout()
}

/// The rows of a CSV file, without its header.
fn rows(text: &str) -> Vec<Vec<String>> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

/// Our table for `input`, and pipa's in `answer`.
fn beside_pipa(format: &str, input: &str, answer: &str) -> (String, String) {
    let ours = sh(format!(r#"pscat "$DATA"/{input} | pscat-export --format {format}"#)).stdout();
    (ours, sh(format!(r#"gzip -dcf "$DATA"/export/{answer}"#)).stdout())
}

#[test]
fn pipas_tables_come_out_byte_for_byte() {
    for (format, input, answer) in [
        ("samples", "export/metric.perf.txt", "metric.raw.csv"),
        ("frames", "export/metric.perf.txt", "metric.flat.csv"),
        ("leaves", "export/metric.perf.txt", "metric.callee.csv"),
        ("samples", "export/empty-chain.perf.txt", "empty-chain.raw.csv"),
        ("frames", "export/empty-chain.perf.txt", "empty-chain.flat.csv"),
        ("leaves", "export/names.perf.txt", "names.callee.corrected.csv"),
        ("leaves", "pipa/group.perf.txt", "group.callee.corrected.csv.gz"),
        ("leaves", "export/group-nooffset.perf.txt.gz", "group-nooffset.callee.corrected.csv.gz"),
    ] {
        let (ours, pipas) = beside_pipa(format, input, answer);
        assert_eq!(ours, pipas, "{answer}");
    }
}

#[test]
fn pipas_tables_differ_only_where_it_cuts_a_thread_name() {
    for (format, answer) in [("samples", "group.raw.csv.gz"), ("frames", "group.flat.csv.gz")] {
        let (ours, pipas) = beside_pipa(format, "pipa/group.perf.txt", answer);
        assert_eq!(ours, pipas.replace("page worker 150,9,", "page worker,15009,"));
    }
    let (ours, pipas) = beside_pipa("samples", "export/names.perf.txt", "names.raw.csv");
    let ours: Vec<_> = rows(&ours).into_iter().map(|row| row[2..].to_vec()).collect();
    assert!(rows(&pipas).iter().all(|row| ours.contains(&row[2..].to_vec())));
}

#[test]
fn calls_are_python_literals_whatever_the_names() {
    let out = export("--format samples", record(r"stack=it's;%22a'b%22;c\d%0A%01é"));
    let wanted = r#"['0 c\\d\n\x01é ([unknown])', '0 "a\'b" ([unknown])', "0 it's ([unknown])"]"#;
    assert_eq!(rows(&out)[0][6], wanted);
}

#[test]
fn a_sample_without_frames_has_a_leaf_row() {
    assert_eq!(rows(&export("--format leaves", record("tid=7")))[0].join(","), ",7,,,1,cycles,,,");
}

#[test]
fn csv_has_every_column_decoded_and_its_lists_can_be_split() {
    let input = record(
        "time=1.50 pid=-1 value=-5 count=- comm=a,%22b%22%0A%FF symbol=stale stack=m%25;x;La%3B \
         dsos=-;lib; addrs=-;1;~1+0x2 tags=k=a%3Bb;l=c",
    );
    assert_eq!(
        export("", input),
        "time,cpu,pid,tid,value,count,event,comm,category,symbol,dso,stack,dsos,addrs,sources,tags\n\
         1.50,,-1,,-5,,cycles,\"a,\"\"b\"\"\n%FF\",,La;,lib,m%;x;La%3B,;lib;lib,;1;~1+0x2,,k=a%3Bb;l=c\n"
    );
}

#[test]
fn a_formula_stays_text_unless_the_guard_is_off() {
    for name in ["=1+1", "+x", "-x", "@x", "%09x"] {
        let input = record(&format!("pid=-1 comm={name} event={name} stack={name} tags={name}=v"));
        for format in ["csv", "samples", "frames", "leaves"] {
            let row = |flag| rows(&export(&format!("--format {format} {flag}"), &input)).remove(0);
            let (guarded, plain) = (row(""), row("--no-formula-guard"));
            let name = name.replace("%09", "\t");
            assert!(plain.contains(&name) && guarded.contains(&"-1".to_string()));
            for (guarded, plain) in guarded.iter().zip(&plain) {
                let quote = if plain.starts_with(&name) { "'" } else { "" };
                assert_eq!(*guarded, format!("{quote}{plain}"));
            }
        }
    }
}

#[test]
fn jsonl_has_one_object_for_each_sample() {
    let input = records([
        r"time=1.50 cpu=3 value=-9 comm=a%22\%0A%FF stack=m;f dsos=app; addrs=1+0x2;~1 sources=-;f.c:3 tags=k=v;k=w;e=",
        "count=-",
    ]);
    let out = export("--format jsonl", input);
    let objects: Vec<Value> = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let wanted = json!({
        "time": 1.5, "cpu": 3, "pid": null, "tid": null, "value": -9, "count": 1,
        "event": "cycles", "comm": "a\"\\\n%FF", "category": null, "symbol": "f", "dso": "app",
        "frames": [
            {"symbol": "m", "dso": "app", "address": "1", "offset": "2", "source": null,
                "inlined": false},
            {"symbol": "f", "dso": "app", "address": "1", "offset": null, "source": "f.c:3",
                "inlined": true},
        ],
        "tags": {"k": "v", "e": ""},
    });
    assert_eq!(objects[0], wanted);
    assert_eq!((&objects[1]["frames"], &objects[1]["count"]), (&json!([]), &Value::Null));
}

#[test]
fn any_name_comes_back_from_csv_and_json() {
    const PIECES: [&str; 12] = ["a", ",", "\"", "'", "\n", "\r", "\\", ";", "%", "é", "\x1b", "-"];
    let mut rng = fastrand::Rng::with_seed(3);
    let mut name = |_| (0..rng.usize(1..6)).map(|_| PIECES[rng.usize(..12)]).collect::<String>();
    let names: Vec<String> = (0..500).map(&mut name).collect();
    let encoded = |name: &str| name.bytes().map(|byte| format!("%{byte:02X}")).collect::<String>();
    let input = records(names.iter().map(|name| format!("stack=main;{}", encoded(name))));
    for (format, column) in [("csv", 9), ("leaves", 7)] {
        let out = export(&format!("--no-formula-guard --format {format}"), &input);
        assert_eq!(rows(&out).iter().map(|row| row[column].clone()).collect::<Vec<_>>(), names);
    }
    for (line, name) in export("--format jsonl", &input).lines().zip(&names) {
        assert_eq!(serde_json::from_str::<Value>(line).unwrap()["frames"][1]["symbol"], **name);
    }
}

fn android() -> String {
    records([
        "pid=200 tid=201 comm=Render tags=process=app stack=[unknown];[unknown];draw%1B;[unknown] \
         dsos=[unknown];/libc.so;/base.odex;[kernel] addrs=ff;100;3100+0x10;ffffffbffc001000",
        "pid=0 tid=0",
        "pid=7 tid=8 comm=old",
        "pid=7 tid=8 comm=new",
    ])
}

#[test]
fn text_lists_each_sample_leaf_first() {
    let none = "   [unknown] +0 (None)\n";
    let wanted = format!(
        " app (200) - Render (201):\n   [kernel] +0 ([kernel])\n   draw +16 (/base.odex)\n   \
         /libc.so +256 (/libc.so)\n   255 (no mapped segment) +0 (None)\n \
         kernel (0) - kernel (0):\n{none} unknown (7) - old (8):\n{none} unknown (7) - new (8):\n{none}"
    );
    assert_eq!(export("--format text", android()), wanted);
}

#[test]
fn perfprofd_json_has_samples_and_names() {
    let parse = |input| serde_json::from_str::<Value>(&export("--format perfprofd-json", input));
    let none = json!([["[unknown]", 0, null]]);
    let frames = json!([
        ["[kernel]", 0, "[kernel]"],
        ["draw\x1b", 16, "/base.odex"],
        ["/libc.so", 256, "/libc.so"],
        ["255 (no mapped segment)", 0, null],
    ]);
    let wanted = json!({
        "samples": [[200, 201, frames], [0, 0, none], [7, 8, none], [7, 8, none]],
        "names": {"8": "new", "200": "app", "201": "Render"},
    });
    assert_eq!(parse(android()).unwrap(), wanted);
    assert_eq!(parse(String::new()).unwrap(), json!({"samples": [], "names": {}}));
}

#[test]
fn formats_without_weights_warn_of_merged_records() {
    for format in ["text", "perfprofd-json"] {
        let script = sh(format!("pscat-export --format {format}"));
        assert_contains(&script.stdin(record("count=5")).warns().1, "counts as one sample");
    }
}

#[test]
fn every_format_refuses_bad_input_and_a_full_disk() {
    for format in FORMATS {
        let export = |rest| sh(format!("pscat-export --format {format} {rest}"));
        assert_contains(
            &export("").stdin(record("stack=a;b addrs=1")).fails(1),
            "<stdin>:1: addrs",
        );
        assert_contains(&export("").stdin("a;b 1\n").fails(1), "pscat-unfold");
        assert_contains(&export("> /dev/full").stdin(record("")).fails(1), "No space left");
    }
    let message = sh("pscat-export --format pprof").stdin(record("stack=a addrs=xy")).fails(1);
    assert_contains(&message, "<stdin>:1: \"xy\" in addrs is not hexadecimal");
    assert_contains(&sh("pscat-export --samples").fails(2), "--format pprof");
}

#[test]
fn a_live_stream_is_not_held_up() {
    for format in ["csv", "jsonl", "samples", "frames", "leaves", "text"] {
        let mut command = Command::new(bin_dir().join("pscat-export"));
        command.args(["--format", format]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.as_ref().unwrap().write_all(record("stack=live").as_bytes()).unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains("live")));
        assert!(child.wait().unwrap().success());
    }
}

/// The fields of profile.proto that the tests look at.
#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "1")]
    sample_types: Vec<Numbers>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "3")]
    mappings: Vec<Numbers>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Numbers>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
    #[prost(int64, tag = "10")]
    duration: i64,
    #[prost(int64, tag = "14")]
    default_type: i64,
}

#[derive(Message)]
struct Sample {
    #[prost(int64, repeated, tag = "1")]
    locations: Vec<i64>,
    #[prost(int64, repeated, tag = "2")]
    values: Vec<i64>,
    #[prost(message, repeated, tag = "3")]
    labels: Vec<Numbers>,
}

#[derive(Message)]
struct Location {
    #[prost(int64, tag = "1")]
    id: i64,
    #[prost(int64, tag = "2")]
    mapping: i64,
    #[prost(uint64, tag = "3")]
    address: u64,
    #[prost(message, repeated, tag = "4")]
    lines: Vec<Numbers>,
}

/// A message whose first five fields are numbers.
#[derive(Message)]
struct Numbers(
    #[prost(int64, tag = "1")] i64,
    #[prost(int64, tag = "2")] i64,
    #[prost(int64, tag = "3")] i64,
    #[prost(int64, tag = "4")] i64,
    #[prost(int64, tag = "5")] i64,
);

impl Profile {
    fn of(flags: &str, records: impl AsRef<[u8]>) -> Profile {
        let gzip = sh(format!("pscat-export --format pprof {flags}")).stdin(records).bytes();
        let mut bytes = Vec::new();
        flate2::read::GzDecoder::new(&gzip[..]).read_to_end(&mut bytes).unwrap();
        let profile = Profile::decode(&bytes[..]).unwrap();
        assert_eq!(profile.strings[0], "");
        profile
    }

    fn text(&self, index: i64) -> &str {
        &self.strings[index as usize]
    }

    fn types(&self) -> Vec<String> {
        self.sample_types.iter().map(|t| format!("{}/{}", self.text(t.0), self.text(t.1))).collect()
    }

    fn location(&self, id: i64) -> String {
        let location = self.locations.iter().find(|location| location.id == id).unwrap();
        let mapping = self.mappings.iter().find(|mapping| mapping.0 == location.mapping).unwrap();
        let mut text = format!("{}@{:x}", self.text(mapping.4), location.address);
        for line in &location.lines {
            let function = self.functions.iter().find(|function| function.0 == line.0).unwrap();
            text += &format!(" {}:{}:{}", self.text(function.1), self.text(function.3), line.1);
        }
        text
    }

    fn labels(&self, sample: &Sample) -> Vec<String> {
        let label = |label: &Numbers| match label.1 {
            0 => format!("{}={}", self.text(label.0), label.2),
            text => format!("{}={:?}", self.text(label.0), self.text(text)),
        };
        sample.labels.iter().map(label).collect()
    }
}

#[test]
fn pprof_has_one_sample_type_for_each_event() {
    let input = records([
        "time=3 event=cpu-clock:u value=5 stack=a",
        "time=1.5 event=cpu-clock:k value=6 count=2 stack=a",
        "event=bytes value=-7 stack=a",
        "event=faults value=8",
    ]);
    let values =
        |profile: Profile| profile.samples.into_iter().map(|s| s.values).collect::<Vec<_>>();
    let profile = Profile::of("", &input);
    assert_eq!(profile.types(), ["cpu-clock/nanoseconds", "bytes/bytes", "faults/count"]);
    assert_eq!(
        (profile.text(profile.default_type), profile.duration),
        ("cpu-clock", 1_500_000_000)
    );
    assert_eq!(values(profile), [[0, 0, 8], [11, -7, 0]]);
    let profile = Profile::of("--samples --event cpu-clock", &input);
    assert_eq!(profile.types(), ["cpu-clock/count"]);
    assert_eq!(values(profile), [[3]]);
    assert_eq!(Profile::of("", "").types(), ["samples/count"]);
}

#[test]
fn pprof_has_the_unit_in_the_sample_type_and_not_in_a_label() {
    let input = records([
        "event=cpu value=1 stack=a tags=unit=ns;host=h",
        "event=alloc_space value=2 stack=a tags=host=h;unit=bytes",
        "event=alloc_objects value=3 stack=a tags=host=h;unit=count",
        "event=work value=4 stack=a tags=host=h;unit=cycles",
    ]);
    let profile = Profile::of("", &input);
    assert_eq!(
        profile.types(),
        ["cpu/nanoseconds", "alloc_space/bytes", "alloc_objects/count", "work/cycles"]
    );
    let [sample] = &profile.samples[..] else { panic!("the events are not in one sample") };
    assert_eq!(sample.values, [1, 2, 3, 4]);
    assert_eq!(profile.labels(sample), ["host=\"h\""]);
    assert_eq!(Profile::of("--samples --event cpu", &input).types(), ["cpu/count"]);
}

#[test]
fn pprof_has_mappings_inlined_frames_lines_and_labels() {
    let input = record(
        "cpu=0 pid=-1 comm=a%3Bb category=GC tags=host=web1 stack=start;main;step;orphan;sys \
         dsos=/libc.so.6;/app;;;[kernel] addrs=1;20+0x4;~20;~30;ffffffff81000000 \
         sources=-;m.c:7;s.h:2;??;-",
    );
    let profile = Profile::of("", input);
    let sample = &profile.samples[0];
    let locations: Vec<String> = sample.locations.iter().map(|id| profile.location(*id)).collect();
    let wanted = [
        "[kernel]@ffffffff81000000 sys::0",
        "/app@30 orphan:??:0",
        "/app@20 step:s.h:2 main:m.c:7",
        "/libc.so.6@1 start::0",
    ];
    assert_eq!(locations, wanted);
    assert_eq!(
        profile.labels(sample).join(" "),
        r#"cpu=0 pid=-1 comm="a;b" category="GC" host="web1""#
    );
    assert_eq!(profile.text(profile.mappings[0].4), "/app");
}

#[test]
fn pprof_is_the_same_when_it_spills() {
    let same = "pscat-export --format pprof day.rec | cmp - <(pscat-export --format pprof --memory 4K day.rec)";
    assert_eq!(sh(format!("{DEMO} > day.rec; {same}")).stdout(), "");
}

#[test]
fn pprof_keeps_labels_right_past_its_cache_of_strings() {
    let padding = "x".repeat(5000);
    let input =
        records((0..1000).map(|n| format!("value={n} comm=c stack=f tags=trace={n}{padding}")));
    let profile = Profile::of("", input);
    assert_eq!(profile.samples.len(), 1000);
    for sample in &profile.samples {
        let trace = format!("trace=\"{}{padding}\"", sample.values[0]);
        assert_eq!(profile.labels(sample), ["comm=\"c\"", &trace]);
    }
}

#[test]
fn a_pprof_sum_never_wraps() {
    let input = record(&format!("value={}", i64::MAX)).repeat(2);
    assert_contains(&sh("pscat-export --format pprof").stdin(input).fails(1), "64 bits");
}

/// The demo recording, and names that trip careless readers up.
fn awkward_recording() -> String {
    let names = ["a,b", "%22q", "it's", "x%0Ay", "%FF", "=A1", r"b\", "#c", "é"];
    sh(DEMO).stdout()
        + &records(names.map(|name| format!("value=7 event=cpu-clock comm={name} stack=m;{name}")))
}

/// Checks that `script` prints the number of rows and the sum of the values for the files `csv`,
/// `samples`, `leaves`, `frames`, `jsonl` and `rec`, in that order.
fn assert_reads_totals(script: &str) {
    let input = awkward_recording();
    let (mut samples, mut frames) = ((0, 0), (0, 0));
    for line in input.lines() {
        let columns: Vec<&str> = line.split('\t').collect();
        let (value, depth) = (columns[4].parse::<usize>().unwrap(), columns[11].split(';').count());
        samples = (samples.0 + 1, samples.1 + value);
        frames = (frames.0 + depth, frames.1 + depth * value);
    }
    let totals = [samples, samples, samples, frames, samples, samples];
    let wanted: String = totals.iter().map(|(rows, sum)| format!("{rows} {sum}\n")).collect();
    let setup =
        "for f in csv samples leaves frames jsonl; do pscat-export --format $f rec > $f; done";
    assert_eq!(sh(format!("{setup}\n{script}")).file("rec", input).stdout(), wanted);
}

#[test]
#[ignore = "needs mlr"]
fn miller_reads_the_right_totals() {
    assert_reads_totals(
        "for f in csv samples leaves frames; do mlr --icsv --onidx stats1 -a count,sum -f value $f; done
        mlr --ijsonl --onidx stats1 -a count,sum -f value jsonl
        mlr --itsv --implicit-tsv-header --onidx stats1 -a count,sum -f 5 rec",
    );
}

#[test]
#[ignore = "needs python3 with duckdb"]
fn duckdb_reads_the_right_totals() {
    assert_reads_totals(
        r#"python3 - <<'END'
import duckdb
tables = [(f"read_csv('{f}')", "value") for f in ["csv", "samples", "leaves", "frames"]]
tables += [("read_json('jsonl')", "value")]
tables += [("read_csv('rec', delim='\t', header=false, nullstr='-')", "column04")]
for table, value in tables:
    print(*duckdb.connect().execute(f"select count(*), sum({value}) from {table}").fetchall()[0])
END"#,
    );
}

#[test]
#[ignore = "needs python3 with pandas"]
fn pandas_reads_the_right_totals() {
    assert_reads_totals(
        r#"python3 - <<'END'
import ast, pandas as pd
tables = [pd.read_csv(f) for f in ["csv", "samples", "leaves", "frames"]]
calls = tables[1].calls.map(ast.literal_eval).explode().dropna()
assert list(calls) == list(tables[3].calls.dropna())
tables += [pd.read_json("jsonl", lines=True)]
tables += [pd.read_csv("rec", sep="\t", header=None, na_values="-").rename(columns={4: "value"})]
for table in tables:
    print(len(table), table.value.sum())
END"#,
    );
}

#[test]
#[ignore = "needs go"]
fn go_tool_pprof_shows_the_figures_of_pscat_top() {
    // One of these has only user code, which would make it another measurement.
    let inlined = r#"pscat "$DATA"/perf-script/{srcline-inlined,symbols-cpp,symbols-go-rust}.txt |
        sed 's/\tcpu-clock:u\t/\tcpu-clock\t/'"#;
    let group = r#"pscat "$DATA"/pipa/group.perf.txt"#;
    for (source, event) in [(DEMO, "cpu-clock"), (inlined, "cpu-clock"), (group, "page-faults")] {
        let input = sh(source).stdout();
        // pprof adds up the functions of one name in all files.
        let by_name = r#"awk -F '\t' -v OFS='\t' '{ $11 = $13 = $15 = "-" } 1'"#;
        let top = format!("{by_name} | pscat-top -n 0 --format json --event {event}");
        let top = sh(top).stdin(&input).stdout();
        let ours: BTreeMap<String, [i64; 2]> = (serde_json::from_str::<Vec<Value>>(&top).unwrap())
            .iter()
            .filter(|row| row["symbol"] != "[no stack]")
            .map(|row| {
                let figures = ["self", "total"].map(|column| row[column].as_i64().unwrap());
                (row["symbol"].as_str().unwrap().into(), figures)
            })
            .collect();
        let script = format!(
            "pscat-export --format pprof > p.pb.gz
            go tool pprof -top -nodefraction 0 -unit ns -sample_index {event} p.pb.gz"
        );
        let report = sh(script).stdin(&input).stdout();
        let row = |line: &str| {
            let words: Vec<&str> = line.split_whitespace().collect();
            let name =
                words[5..].join(" ").replace(" (inline)", "").replace(" (partial-inline)", "");
            (name, [0, 3].map(|at| words[at].trim_end_matches("ns").parse().unwrap()))
        };
        let rows = report.lines().skip_while(|line| !line.contains("flat%")).skip(1);
        assert!(ours.len() > 5);
        assert_eq!(rows.map(row).collect::<BTreeMap<_, _>>(), ours, "{source}");
    }
}

#[test]
fn the_formula_guard_is_only_for_csv() {
    assert_contains(&sh("pscat-export --format jsonl --no-formula-guard").fails(2), "only for CSV");
}
