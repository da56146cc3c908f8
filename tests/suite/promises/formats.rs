//! What holds for every row of the table of formats, shown on the files in `tests/data/formats`.

use std::path::PathBuf;

use pscat::format::{Format, Handling};
use pscat::read::alloc;

use super::tools::TOOLS;
use crate::util::{Outcome, assert_contains, data, files, sh};

fn examples(formats: impl Iterator<Item = Format>) -> Vec<(Format, PathBuf)> {
    let of = |format: Format| {
        let paths = files(data("formats").join(format.name), "");
        paths.into_iter().map(move |path| (format, path))
    };
    formats.flat_map(of).collect()
}

fn import(flags: &str, bytes: &[u8]) -> Outcome {
    sh(format!("pscat-import --quiet {flags}")).stdin(bytes).run()
}

#[test]
fn every_format_is_told_by_its_content() {
    let listed = sh("pscat-import --list-formats").stdout();
    for (format, path) in examples(Format::readable()) {
        assert_contains(&listed, format.name);
        let named = sh(format!(r#"pscat-import --quiet --from {} < "$1""#, format.name))
            .arg(&path)
            .stdout();
        assert_ne!(named, "", "{path:?}");
        let Handling::Command(own_tool) = format.handling else { unreachable!() };
        for script in [
            r#"cp "$1" x.txt; pscat-import --quiet x.txt"#,
            r#"cat "$1" | pscat-import --quiet"#,
            r#"gzip -dcf < "$1" | gzip | pscat-import --quiet"#,
            &format!(r#"{own_tool} --quiet - < "$1""#),
        ] {
            assert!(sh(script).arg(&path).stdout() == named, "{script} with {path:?}");
        }
    }
}

#[test]
fn a_stream_is_told_by_what_follows_a_long_silence() {
    let script = r#"{ echo 'Attaching 1 probe...'; sleep 0.5; cat "$1"; } | pscat-import --quiet"#;
    let path = data("formats/bpftrace/calls.txt");
    assert_eq!(sh(script).arg(&path).stdout(), import("", &std::fs::read(&path).unwrap()).text());
}

#[test]
#[ignore = "needs go"]
fn the_command_for_pprofs_old_forms_keeps_their_weights() {
    let script = r#"go tool pprof -symbolize=none -proto "$1" 2> log | pscat-import | cut -f 5,7"#;
    for (name, wanted) in [
        ("gperftools-cpu/cpu.prof", "70000000\tcpu\n"),
        ("pprof-text/goroutine.txt", "4\tgoroutine\n1\tgoroutine\n"),
        ("pprof-text/block.txt", "100000000\tdelay\n1\tcontentions\n"),
    ] {
        assert_eq!(sh(script).arg(data("formats").join(name)).stdout(), wanted);
    }
}

#[test]
fn formats_can_be_mixed_in_one_call() {
    let paths = examples(Format::readable()).into_iter().map(|(_, path)| path);
    let script = r#"for f; do cp "$f" "in$((++n))"; done
        for f in in*; do pscat-import --quiet --tag a=b "$f"; done > apart
        pscat-import --quiet --tag a=b in* | cmp - apart; grep -cv 'a=b$' apart || true"#;
    assert_eq!(paths.fold(sh(script), |script, path| script.arg(path)).stdout(), "0\n");
}

#[test]
fn text_is_the_same_however_it_was_saved() {
    for (_, path) in examples(Format::readable()) {
        let text = String::from_utf8(std::fs::read(&path).unwrap());
        let Some(text) = text.ok().filter(|text| !text.contains('\0')) else { continue };
        let marked = format!("\u{feff}{text}");
        let wanted = import("", text.as_bytes()).text();
        for (how, bytes) in [
            ("CRLF", text.replace('\n', "\r\n").into_bytes()),
            ("UTF-16", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
            ("a byte-order mark", marked.into_bytes()),
        ] {
            let outcome = sh("pscat-import --quiet in").file("in", bytes).run();
            assert!(outcome.status == 0 && outcome.text() == wanted, "{path:?} with {how}");
        }
    }
}

#[test]
fn a_cut_or_damaged_file_gives_sound_records_or_an_error() {
    let mut rng = fastrand::Rng::with_seed(11);
    for (format, path) in examples(Format::readable()) {
        let whole = std::fs::read(&path).unwrap();
        for round in 0..12 {
            let (mut bytes, at) = (whole.clone(), rng.usize(..whole.len()));
            match round % 2 {
                0 => bytes.truncate(at),
                _ => bytes[at] = rng.u8(..),
            }
            let outcome = import(&format!("--from {}", format.name), &bytes);
            let context = format!("{path:?}, round {round}, byte {at}: {}", outcome.stderr);
            assert_eq!(outcome.status, i32::from(!outcome.stderr.is_empty()), "{context}");
            for line in outcome.text().lines() {
                let record = pscat::Record::parse(line.as_bytes()).expect(&context);
                assert!(record.frames().is_ok(), "{context}");
            }
        }
    }
}

#[test]
fn the_wrong_kind_of_file_gets_one_line_that_says_what_to_type() {
    let mut rng = fastrand::Rng::with_seed(5);
    for (format, path) in examples(Format::ALL.iter().copied()) {
        let bytes = std::fs::read(&path).unwrap();
        // The tools that take records share one way in, so a few of them will do for each file.
        for tool in TOOLS.iter().filter(|tool| !tool.format.is_records() || rng.u8(..6) == 0) {
            let advice = match format.handling {
                _ if format == Format::RECORDS && tool.format.is_records() => continue,
                Handling::Command(_) if tool.name() == "pscat-import" => continue,
                Handling::Command(command) if command.split(' ').next() == Some(tool.name()) => {
                    continue;
                }
                Handling::Command(_) if tool.format.is_records() => continue,
                _ if tool.name() == "alloc-fold" && alloc::FORMATS.contains(&format) => continue,
                Handling::Command(command) => format!("`{command} other`"),
                Handling::Advice(advice) => advice.replace("FILE", "other"),
            };
            let outcome = tool.sh("TOOL other").file("other", &bytes).run();
            tool.assert_fails(&outcome, &[&format!("other: this is {}; ", format.what)]);
            assert_contains(&outcome.stderr, &advice);
        }
    }
}
