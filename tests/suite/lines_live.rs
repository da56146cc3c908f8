//! Source lines and instructions of recordings made now, against perf and in other viewers.

use std::collections::BTreeMap;

use crate::util::{self, assert_contains, cut, sh};
use tempfile::TempDir;

const OURS: &str = "pscat-data --quiet --srcline";
const PERFS: &str = "perf script -F+srcline --full-source-path | pscat";

/// A directory with a program, its library, and a recording of them.
struct Recording(TempDir);

impl Recording {
    fn new(link_flags: &str, record_flags: &str) -> Recording {
        let recording = Recording(TempDir::new().unwrap());
        recording.run(&format!(
            r#"mkdir src; cp "$DATA"/live/lines.[ch] src
            cc="cc -O1 -g -fno-omit-frame-pointer $PWD/src/lines.c"
            $cc -DLIBRARY -shared -fPIC -o liblines.so
            $cc {link_flags} -L. -llines -Wl,-rpath,$PWD -o app
            perf record -q --no-buildid-cache -e cpu-clock:u -F 1999 {record_flags} -o perf.data ./app"#
        ));
        recording
    }

    fn script(&self, script: &str) -> util::Script {
        let start = r#"cd "$1"; exec < /dev/null; export PERF_BUILDID_DIR=$PWD/cache"#;
        sh(format!("{start}\n{script}")).arg(self.0.path())
    }

    fn run(&self, script: &str) -> String {
        let outcome = self.script(script).run();
        assert_eq!(outcome.status, 0, "{script}\n{}", outcome.stderr);
        outcome.text()
    }

    /// Some columns of the table that pscat-lines makes, without a warning, of what `reader` writes.
    fn rows(&self, reader: &str, flags: &str, columns: &[usize]) -> Vec<String> {
        let script = format!("{{ {reader}; }} 2> log | pscat-lines --samples --format tsv {flags}");
        cut(&self.script(&script).stdout(), columns).split_off(1)
    }

    /// The address and the samples of each instruction of `function` that has any, by perf.
    fn annotate(&self, function: &str) -> Vec<String> {
        let text = self.run(&format!("perf annotate -i perf.data --stdio -n -s {function}"));
        let row = |line: &str| {
            let mut parts = line.split(':').map(str::trim);
            let samples: u64 = parts.next()?.parse().ok()?;
            let address = u64::from_str_radix(parts.next()?, 16).ok()?;
            (samples > 0).then(|| format!("{address:#x} {samples}"))
        };
        let rows: Vec<String> = text.lines().filter_map(row).collect();
        assert!(rows.len() > 1, "{text}");
        rows
    }
}

/// Adds up the numbers that end `rows`, by what comes before them.
fn sums(rows: impl IntoIterator<Item = String>) -> BTreeMap<String, u64> {
    let mut sums = BTreeMap::new();
    for row in rows {
        let (key, number) = row.rsplit_once(' ').unwrap();
        *sums.entry(key.to_string()).or_default() += number.parse::<u64>().unwrap();
    }
    sums.retain(|_, sum| *sum > 0);
    sums
}

fn agrees_with_perf_annotate(link_flags: &str) {
    for record_flags in ["", "-g", "--call-graph dwarf"] {
        let recording = Recording::new(link_flags, record_flags);
        let mut lines = Vec::new();
        for (function, file) in [("work", "app"), ("scramble", "liblines.so")] {
            let wanted = recording.annotate(function);
            for reader in [OURS, PERFS, "perf script | pscat"] {
                let found = recording.rows(reader, &format!("--asm '^{function}$'"), &[5, 6]);
                assert_eq!(found, wanted, "{function} from {reader} with {record_flags:?}");
            }
            for row in wanted {
                let (address, samples) = row.split_once(' ').unwrap();
                let place = recording.run(&format!("addr2line -e {file} {address}"));
                let place = place.split_whitespace().next().unwrap().replace(':', " ");
                lines.push(format!("{place} {samples}"));
            }
        }
        for reader in [OURS, PERFS] {
            let found = recording.rows(reader, "'^(work|scramble|mix)$'", &[3, 4, 5]);
            assert_eq!(sums(found), sums(lines.clone()), "{reader} with {record_flags:?}");
            if !record_flags.is_empty() {
                let calls = recording.rows(reader, "--asm '^descend$'", &[10]);
                assert!(calls.iter().any(|it| it.ends_with("<descend>")), "{calls:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs perf, cc and objdump"]
fn a_relocatable_program_and_its_library_agree_with_perf_annotate() {
    agrees_with_perf_annotate("-pie -fPIE");
}

#[test]
#[ignore = "needs perf, cc and objdump"]
fn a_program_at_a_fixed_address_agrees_with_perf_annotate() {
    agrees_with_perf_annotate("-no-pie");
}

#[test]
#[ignore = "needs perf, cc and objdump"]
fn a_stripped_program_has_the_same_instructions() {
    for link_flags in ["-pie -fPIE", "-no-pie"] {
        let recording = Recording::new(link_flags, "-g");
        let wanted = sums(recording.annotate("work"));
        recording.run("strip app");
        let reader = format!("{OURS} | psfilter --dso app");
        let found = recording.rows(&reader, r"--quiet --asm '^\[unknown\]$'", &[5, 6]);
        let found = sums(found);
        assert!(wanted.iter().all(|(address, n)| found.get(address) == Some(n)), "{found:?}");
        let top =
            recording.run(&format!("{reader} | pscat-top --by address --samples --format tsv"));
        assert_eq!(cut(&top, &[3])[1], wanted.values().max().unwrap().to_string());
    }
}

#[test]
#[ignore = "needs perf, cc, go and objdump"]
fn the_calls_of_a_stripped_program_are_shown_as_instructions() {
    for (build, function) in [
        ("cc -O1 -s -no-pie main.c mill.c -o app", r"^\[unknown\]$"),
        ("CGO_ENABLED=0 go build -ldflags '-s -w' -o app total.go", "^main.main$"),
    ] {
        let table = sh(format!(
            "cp $DATA/stacks/* .; {build}
            perf record -q -N -o perf.data -e cpu-clock:u -F 999 --call-graph dwarf ./app
            {OURS} perf.data | pscat-lines --quiet --asm --format tsv '{function}'"
        ));
        let rows = cut(&table.stdout(), &[2, 10]);
        let own: Vec<_> = rows.iter().filter_map(|row| Some(row.split_once("/app ")?.1)).collect();
        assert!(own.iter().any(|text| text.starts_with("call")) && !own.contains(&""), "{rows:?}");
    }
}

#[test]
#[ignore = "needs perf, cc and objdump"]
fn a_program_that_was_edited_and_built_again_is_noticed() {
    let recording = Recording::new("", "-g");
    recording.run(&format!(
        "{OURS} > old.rec; sed -i 1p src/lines.c
        cc -O1 -g -fno-omit-frame-pointer $PWD/src/lines.c -L. -llines -o app"
    ));
    let (_, warning) = recording.script("pscat-lines '^work$' < old.rec").warns();
    assert_contains(&warning, "app is not the build that was recorded");
    let (_, warning) = recording.script("pscat-lines --asm '^work$' < old.rec").warns();
    assert_contains(&warning, "app does not have work as it was recorded");
}

#[test]
#[ignore = "needs perf, cc, go and callgrind_annotate"]
fn other_viewers_find_the_source_and_show_the_same_costs() {
    let recording = Recording::new("", "--call-graph dwarf");
    // With every value 1, no viewer rounds.
    recording.run(&format!(
        r#"{OURS} | awk -F '\t' -v OFS='\t' '{{ $5 = 1; $7 = "hits"; print }}' > day.rec
        pscat-export --format pprof day.rec > day.pb.gz
        pscat-calls --format callgrind day.rec > callgrind.out"#
    ));
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let lines = |text: String| text.lines().map(words).collect::<Vec<_>>();
    let pprof = lines(recording.run("go tool pprof -list 'work|mix|descend' day.pb.gz"));
    let annotated =
        recording.script("callgrind_annotate --show-percs=no --threshold=100 callgrind.out");
    let callgrind = lines(annotated.stdout().replace(',', ""));

    let rows = recording.rows("cat day.rec", "'^(work|descend)$'", &[5, 7, 4, 9]);
    assert!(rows.len() >= 4, "{rows:?}");
    for row in &rows {
        let [own, total, line, text] = row.splitn(4, ' ').collect::<Vec<_>>()[..] else { panic!() };
        let own = if own == "0" { "." } else { own };
        assert!(
            pprof.contains(&words(&format!("{own} {total} {line}: {text}"))),
            "{row}: {pprof:#?}"
        );
        let shown = words(&format!("{own} {text}"));
        assert!(own == "." || callgrind.contains(&shown), "{row}: {callgrind:#?}");
    }
    assert!(
        callgrind.iter().any(|line| line.ends_with("=> src/lines.c:work (1x)")),
        "{callgrind:#?}"
    );

    let again =
        recording.run("pscat-import day.pb.gz | pscat-lines --format tsv '^(work|descend)$'");
    assert_eq!(cut(&again, &[5, 7, 4, 9])[1..], rows);
}

#[test]
#[ignore = "needs go and objdump"]
fn a_profile_from_go_shows_what_pprof_lists() {
    let program = "package main
        import (\"os\"; \"runtime/pprof\")
        var sink uint32 = 1
        //go:noinline
        func work() {
            for i := uint32(0); i < 60000000; i++ {
                sink += sink / (i | 1)
                sink ^= sink >> 3 * i
            }
        }
        func main() {
            file, _ := os.Create(\"cpu.pb.gz\")
            pprof.StartCPUProfile(file); work(); pprof.StopCPUProfile()
        }";
    let recording = Recording(TempDir::new().unwrap());
    std::fs::write(recording.0.path().join("main.go"), program).unwrap();
    let list = recording.run(
        "go build -o app main.go; ./app
        go tool pprof -sample_index=samples -list main.work cpu.pb.gz",
    );
    let row = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [own, _, line, ..] => {
            Some(format!("{} {}", line.strip_suffix(':')?, own.parse::<u64>().ok()?))
        }
        _ => None,
    };
    let wanted = sums(list.lines().filter_map(row));
    assert!(!wanted.is_empty(), "{list}");
    let reader = "pscat-import cpu.pb.gz | psfilter --event cpu";
    assert_eq!(sums(recording.rows(reader, "'main.work'", &[4, 5])), wanted);
    assert_eq!(sums(recording.rows(reader, "--asm 'main.work'", &[4, 6])), wanted);
}
