//! The stacks of real programs, built in the ways that have misled an unwinder or a reader of
//! debug information. The programs are in `tests/data/stacks`, and are for x86-64.

#![cfg(target_arch = "x86_64")]

use std::collections::BTreeSet;

use crate::util::{assert_contains, cut, sh};

/// The records of `./app`, which `build` makes, with `argument`.
fn records(build: &str, argument: &str, flags: &str) -> String {
    sh(format!(
        "cp $DATA/stacks/* .; {build}
        perf record -q -N -o perf.data -e cpu-clock:u -F 999 --call-graph dwarf ./app {argument}
        pscat-data --quiet {flags} perf.data"
    ))
    .stdout()
}

/// The sources of each record, without their directories.
fn source_names(records: &str) -> Vec<String> {
    let names = |sources: &String| {
        sources.split(';').filter_map(|it| it.rsplit('/').next()).collect::<Vec<_>>().join(";")
    };
    cut(records, &[15]).iter().map(names).collect()
}

/// The distinct stacks that end in `leaf`, without the frames of the C library.
fn stacks(records: &str, leaf: &str) -> Vec<String> {
    let own = |line: &str| {
        let (symbols, files) = line.split_once('\t').unwrap();
        let mut file = "";
        let frames = symbols.split(';').zip(files.split(';')).filter(|(_, theirs)| {
            file = if theirs.is_empty() { file } else { theirs };
            !file.contains("/libc.")
        });
        frames.map(|(symbol, _)| symbol).collect::<Vec<_>>().join(";")
    };
    let lines = records.lines().map(|line| line.splitn(12, '\t').last().unwrap());
    let lines = lines.map(|rest| rest.split('\t').take(2).collect::<Vec<_>>().join("\t"));
    let all: BTreeSet<String> = lines.map(|line| own(&line)).collect();
    all.into_iter().filter(|stack| stack.ends_with(leaf)).collect()
}

#[test]
#[ignore = "needs gcc and perf"]
fn a_source_file_is_its_whole_path_without_dots() {
    let out =
        records("mkdir b; (cd b; gcc -O1 -g ../main.c .././mill.c -o ../app)", "", "--srcline");
    let sources = cut(&out, &[15]).join(";");
    let mill = sources.split(';').find(|it| it.contains("mill.c:")).unwrap();
    assert!(mill.starts_with('/') && !mill.contains("./") && !mill.contains("/b/"), "{mill}");
}

#[test]
#[ignore = "needs gcc and perf"]
fn rules_may_use_expressions_and_any_register() {
    for (argument, leaf, expected) in [
        ("realigned", "grind", "_start;main;realigned;mill;grind"),
        ("by_rbx", "grind", "_start;main;by_rbx;clobber;mill;grind"),
        ("signal", "by_r9", "_start;main;on_signal;by_r9"),
        ("every-instruction", "realigned", "_start;main;realigned"),
    ] {
        let out = records("gcc -O2 frames.c mill.c -o app", argument, "");
        assert_eq!(stacks(&out, leaf), [expected]);
    }
}

#[test]
#[ignore = "needs gcc and perf"]
fn a_stack_that_was_interrupted_at_a_null_pointer_is_not_taken_for_whole() {
    let run = sh("cp $DATA/stacks/* .; gcc -O2 frames.c mill.c -o app
        perf record -q -N -o perf.data -e cpu-clock:u -F 999 --call-graph dwarf ./app null
        pscat-data --stats perf.data");
    let outcome = run.run();
    let handled = outcome.text().matches("on_fault;by_r9").count();
    let (_, rest) = outcome.stderr.split_once("ended_early=").unwrap();
    let early: usize = rest.split_whitespace().next().unwrap().parse().unwrap();
    assert!(handled > 10 && early >= handled, "{handled}: {}", outcome.stderr);
}

#[test]
#[ignore = "needs gcc and perf"]
fn each_function_is_unwound_by_the_table_that_has_it_or_not_at_all() {
    const BARE: &str = "gcc -O2 -fno-asynchronous-unwind-tables -fno-omit-frame-pointer -c";
    for (build, flags, expected) in [
        ("-g mill.c; gcc -O1 main.c mill.o", "", "_start;main;mill;grind"),
        ("-g -O1 main.c; gcc -O2 mill.c main.o", "", "_start;main;mill;grind"),
        ("-g mill.c; gcc -O1 -Wl,--no-eh-frame-hdr main.c mill.o", "", "_start;main;mill;grind"),
        ("mill.c; gcc -O1 main.c mill.o", "", "[truncated];grind"),
        ("-O0 mill.c; gcc -O1 main.c mill.o", "--guess-frames", "_start;main;mill;grind"),
    ] {
        let out = records(&format!("{BARE} {build} -o app"), "", &format!("--no-inline {flags}"));
        assert_eq!(stacks(&out, "grind"), [expected], "{build}");
    }
}

#[test]
#[ignore = "needs gcc, lld and perf"]
fn what_the_linker_discarded_names_nothing() {
    for linker in ["bfd", "gold", "lld"] {
        let build = format!(
            "gcc -O2 -c mill.c
            gcc -O2 -g -fuse-ld={linker} -ffunction-sections -Wl,--gc-sections mill.o discarded.c -o app"
        );
        let out = records(&build, "", "--srcline");
        assert_eq!(stacks(&out, "grind"), ["_start;main;mill;grind"], "{linker}");
        let mut in_grind = cut(&out, &[10, 15]).into_iter().filter(|it| it.starts_with("grind "));
        assert!(in_grind.all(|line| line.ends_with("discarded.c:10;-;-")), "{linker}");
    }
}

#[test]
#[ignore = "needs gcc, dwz and perf"]
fn inlined_frames_are_found_wherever_the_debug_information_is() {
    for build in [
        "-gdwarf-4 -Wl,--compress-debug-sections=zlib-gnu",
        "-g -flto",
        "-g; cp app twin; dwz -m shared app twin",
        "-g; cp app twin; dwz -5 -m shared app twin",
        "-g -gsplit-dwarf",
        "-gdwarf-4 -gsplit-dwarf",
        "-gdwarf-4 -gsplit-dwarf; dwp -e app; rm ./*.dwo",
    ] {
        let out = records(&format!("gcc -O1 main.c mill.c -o app {build}"), "", "--srcline");
        assert_eq!(stacks(&out, "stir"), ["_start;main;mill;grind;stir"], "{build}");
        let lines = "main.c:2;mill.c:7;mill.c:6;mill.c:4";
        assert!(source_names(&out).iter().any(|sources| sources.ends_with(lines)), "{build}");
    }
}

#[test]
#[ignore = "needs gcc, dwz and perf"]
fn a_missing_part_of_the_debug_information_is_named() {
    for (build, part) in
        [("; cp app twin; dwz -m shared app twin", "shared"), ("-gsplit-dwarf", "app-mill.dwo")]
    {
        let run = sh(format!(
            "cp $DATA/stacks/* .; gcc -O1 main.c mill.c -o app -g {build}; rm {part}
            perf record -q -N -o perf.data -e cpu-clock:u -F 999 ./app
            pscat-data perf.data"
        ));
        assert_contains(&run.warns().1, &format!("/{part} is missing or of another build"));
    }
}

#[test]
#[ignore = "needs g++ and perf"]
fn inlined_cpp_functions_keep_their_scopes() {
    for flags in ["", "-flto", "-gsplit-dwarf"] {
        let leaves = cut(&records(&format!("g++ -O2 -g {flags} scopes.cc -o app"), "", ""), &[10]);
        for name in [
            "shop::(anonymous namespace)::Till::Drawer::open",
            "shop::weigh",
            "main::{lambda}::operator()",
        ] {
            assert!(
                leaves.iter().any(|leaf| leaf == name),
                "{flags}: {:?}",
                BTreeSet::from_iter(&leaves)
            );
        }
    }
}

#[test]
#[ignore = "needs go, gcc and perf"]
fn a_stripped_go_program_has_names_lines_and_whole_stacks() {
    for flags in [
        "-ldflags '-s -w'",
        "-buildmode=pie -ldflags '-s -w'",
        "-buildmode=pie -ldflags '-s -w -linkmode=external'",
    ] {
        let cgo = u8::from(flags.contains("external"));
        let build = format!("CC=gcc CGO_ENABLED={cgo} go build {flags} -o app total.go");
        let out = records(&build, "", "--srcline");
        let expected = "runtime.goexit;runtime.main;main.main;main.total";
        assert_eq!(stacks(&out, "main.total"), [expected], "{flags}");
        assert!(
            source_names(&out).iter().any(|it| it.ends_with("total.go:10;total.go:7")),
            "{flags}"
        );
    }
}
