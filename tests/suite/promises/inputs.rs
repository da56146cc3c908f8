//! The same input in other forms gives the same result.

use std::io::Write;

use fastrand::Rng;
use pscat::{Input, PerfScript, Record, Records, Sample, TextBuf};

use super::tools::{Kind, Syntax, TOOLS, text_tools};
use crate::parsers::trickle::Trickle;
use crate::util::{assert_contains, data, files, record, sh};

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 3).unwrap();
    encoder.include_checksum(true).unwrap();
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// `text` as people and their editors save it. `starts_sample` says which lines an empty one may
/// be put before.
fn as_saved(text: &str, starts_sample: impl Fn(&str) -> bool) -> Vec<(&'static str, Vec<u8>)> {
    let crlf = text.replace('\n', "\r\n");
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let spaced =
        text.lines().map(|line| format!("{}{line}\n", if starts_sample(line) { "\n" } else { "" }));
    vec![
        ("a byte-order mark", format!("\u{feff}{text}").into()),
        ("UTF-16LE", utf16(&format!("\u{feff}{crlf}"), u16::to_le_bytes)),
        ("UTF-16BE", utf16(&format!("\u{feff}{text}"), u16::to_be_bytes)),
        ("CRLF", crlf.clone().into()),
        ("CR", text.replace('\n', "\r").into()),
        ("mixed endings", crlf.replacen("\r\n", "\n", 1).into()),
        ("trailing spaces", text.replace('\n', "  \n").into()),
        ("blank lines", (spaced.collect::<String>() + "\n\n").into()),
        ("no last newline", text.trim_end_matches('\n').into()),
        ("gzip of UTF-16", gzip(&utf16(&format!("\u{feff}{text}"), u16::to_le_bytes))),
    ]
}

#[test]
fn text_reads_the_same_however_it_was_saved() {
    for tool in text_tools() {
        let (text, answer) = (String::from_utf8(tool.format.good()).unwrap(), tool.answer());
        for (how, bytes) in as_saved(&text, |line| !line.starts_with([' ', '\t'])) {
            assert_eq!(tool.sh("TOOL in").file("in", bytes).bytes(), answer, "{tool:?} with {how}");
        }
    }
}

#[test]
fn rules_read_the_same_however_they_were_saved() {
    let rules = "# mine\n[wörk]\nsymbol is work\n[rest]\nany symbol matches ^ma.n$\n";
    for (how, bytes) in as_saved(rules, |_| true) {
        let script = sh("pscat-cat --rules rules | cut -f 9").file("rules", bytes);
        assert_eq!(script.stdin(Syntax::Records.good()).stdout(), "wörk\nrest\n", "{how}");
    }
}

#[test]
fn compressed_input_and_standard_input_read_the_same() {
    for tool in TOOLS {
        let (good, answer) = (tool.format.good(), tool.answer());
        let (first, second) = good.split_at(good.len() / 2);
        for bytes in [
            gzip(&good),
            zstd(&good),
            [gzip(first), gzip(second)].concat(),
            [zstd(first), zstd(second)].concat(),
        ] {
            assert_eq!(tool.sh("TOOL --quiet in").file("in", bytes).bytes(), answer, "{tool:?}");
        }
        assert_eq!(
            tool.sh("dd if=in bs=3 status=none | TOOL --quiet -").bytes(),
            answer,
            "{tool:?}"
        );
    }
}

#[test]
fn several_files_read_as_their_concatenation() {
    for tool in text_tools().filter(|tool| tool.format != Syntax::Timers && !tool.takes_runs()) {
        let apart = tool.sh("TOOL in - in < in").bytes();
        assert_eq!(apart, tool.sh("cat in in in | TOOL").bytes(), "{tool:?}");
    }
}

#[test]
fn bytes_that_are_not_utf8_are_kept_in_names_and_file_names() {
    for tool in text_tools() {
        let mut bytes = tool.format.write([(vec!["main", "caf~e"], 5)]).into_bytes();
        bytes.iter_mut().filter(|byte| **byte == b'~').for_each(|byte| *byte = 0xe9);
        let outcome = tool.sh(r"mv in $'\xff\e'; TOOL $'\xff\e'").file("in", bytes).run();
        if tool.format == Syntax::Timers && outcome.status != 0 {
            // JSON is UTF-8 by definition.
            tool.assert_fails(&outcome, &["UTF-8", "unicode"]);
            continue;
        }
        assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""), "{tool:?}");
        assert_contains(&outcome.text(), "caf");
        if tool.kind == Kind::Stream && tool.name() != "pscat-export" && !tool.format.is_records() {
            assert_contains(&outcome.text(), "main;caf%E9e\t");
        }
    }
}

#[test]
fn results_do_not_depend_on_where_reads_end() {
    for case in files(data("perf-script"), ".txt") {
        let (text, wanted) =
            (crate::util::read(&case), crate::util::read(case.with_extension("rec")));
        for (seed, (how, bytes)) in as_saved(&text, |_| false).into_iter().enumerate() {
            let input = Input::new("case", Trickle::new(bytes, Rng::with_seed(seed as u64)));
            let mut reader = PerfScript::new(input.on_warning(|_| {})).unwrap();
            let (mut sample, mut written) = (Sample::default(), Vec::new());
            while reader.read(&mut sample).unwrap() {
                sample.write_to(&mut written).unwrap();
            }
            assert_eq!(String::from_utf8(written).unwrap(), wanted, "{case:?} with {how}");
        }
    }
}

#[test]
fn records_keep_any_bytes_through_writing_and_reading() {
    let mut rng = Rng::with_seed(7);
    let mut name = || -> Vec<u8> {
        let pieces: [&[u8]; 12] = [
            b"-",
            b"%",
            b"%41",
            b";",
            b"\t",
            b"\r\n",
            b" ",
            b"=",
            b"\"",
            "é".as_bytes(),
            b"\xc3",
            b"abcdefghijklmnopq",
        ];
        (0..rng.usize(1..5))
            .flat_map(|_| {
                if rng.bool() { vec![rng.u8(..)] } else { rng.choice(pieces).unwrap().to_vec() }
            })
            .collect()
    };
    let names: Vec<[Vec<u8>; 8]> = (0..2000).map(|_| std::array::from_fn(|_| name())).collect();
    let mut written = Vec::new();
    for names in &names {
        let [comm, event, root, leaf, dso, source] =
            std::array::from_fn(|at| TextBuf::new(&names[at]));
        let mut sample = Sample { comm, event, ..Sample::default() };
        let frame = pscat::Frame { dso: dso.as_text(), ..Default::default() };
        sample.stack.push(pscat::Frame { symbol: root.as_text(), ..frame });
        sample.stack.push(pscat::Frame {
            symbol: leaf.as_text(),
            source: source.as_text(),
            ..frame
        });
        sample.tags.push(&names[6], &names[7]);
        sample.write_to(&mut written).unwrap();
    }
    let copied = sh("pscat-edit --max-depth 9 | psfilter").stdin(&written).stdout();
    assert_eq!(copied.as_bytes(), written);

    let mut records = Records::new(Input::new("copy", Trickle::new(written, rng))).unwrap();
    for names in &names {
        let record = records.read().unwrap().unwrap();
        let frames: Vec<_> = record.frames().unwrap().collect();
        let (key, value) = record.tags().next().unwrap();
        let read = [
            record.comm(),
            record.event(),
            frames[0].symbol,
            frames[1].symbol,
            frames[1].dso,
            frames[1].source,
            key,
            value,
        ];
        assert_eq!(read.map(|text| text.decode().into_owned()), *names);
    }
    let stray = record("comm=100%zz%4");
    assert_eq!(*Record::parse(stray.trim_end().as_bytes()).unwrap().comm().decode(), *b"100%zz%4");
}
