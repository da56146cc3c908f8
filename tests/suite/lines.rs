//! pscat-lines, on made-up records and on a recording that is kept with its program.

use std::collections::BTreeMap;

use crate::util::{Script, assert_contains, cut, record, records, sh};

const SOURCE: &str = "int f(int n) {\n\tif (n)\n\t\treturn f(n - 1);\r\n\treturn g();\x1b[2J\n}";

/// Writes the records of the example program to `in`, and copies the program and its source.
const SPIN: &str = r#"cp "$DATA"/examples/spin* .; touch -d 2001-01-01 spin.c
    pscat-data --symfs . --srcline spin.data > in"#;

fn on(input: &str, script: &str) -> Script {
    sh(script).file("src/f.c", SOURCE).stdin(input)
}

/// Some columns of `--format tsv`, without its header.
fn columns(table: &str, wanted: &[usize]) -> Vec<String> {
    cut(table, wanted).split_off(1)
}

#[test]
fn shows_the_source_with_recursion_counted_once() {
    let input = records([
        "value=6 stack=f;f;f;g sources=src/f.c:3;src/f.c:3;src/f.c:4;g.c:1",
        "value=3 stack=f;f sources=src/f.c:3;src/f.c:2",
        "value=1 stack=other",
    ]);
    let wanted = "\
f: self 3 (30.0%), total 9 (90.0%)
self  self%  total  total%  line  src/f.c
                               1  int f(int n) {
   3  30.0%      3   30.0%     2          if (n)
                 9   90.0%     3                  return f(n - 1);
                 6   60.0%     4          return g();[2J
                               5  }

total: 10 of cycles in 3 samples
0.0% of samples have no stack and 0.0% an unknown leaf
";
    assert_eq!(on(&input, "pscat-lines '^f$'").stdout(), wanted);
    let json = on(&input, "pscat-lines --samples --format json '^f$'").stdout();
    let rows: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!((&rows[1]["total"], &rows[0]["text"]), (&2.into(), &"\tif (n)".into()));
}

#[test]
fn costs_are_those_of_a_plain_count() {
    let mut rng = fastrand::Rng::with_seed(3);
    let (mut input, mut wanted) = (String::new(), BTreeMap::<String, [i64; 2]>::new());
    for _ in 0..2000 {
        let depth = rng.usize(1..8);
        let frame = |_| ["fgh", "xy", "123"].map(|it| rng.choice(it.as_bytes()).copied().unwrap());
        let frames: Vec<_> = (0..depth).map(frame).collect();
        let frames: Vec<[char; 3]> = frames.iter().map(|it| it.map(char::from)).collect();
        let value = rng.i64(-3..50);
        let stack: Vec<String> = frames.iter().map(|[name, ..]| name.to_string()).collect();
        let sources: Vec<_> = frames.iter().map(|[_, file, n]| format!("{file}/u.c:{n}")).collect();
        let (stack, sources) = (stack.join(";"), sources.join(";"));
        input += &record(&format!("value={value} stack={stack} sources={sources}"));
        for (depth, frame @ [name, file, line]) in frames.iter().enumerate() {
            if *name != 'h' {
                let [own, total] = wanted.entry(format!("{name} {file}/u.c {line}")).or_default();
                *own += value * i64::from(depth + 1 == frames.len());
                *total += value * i64::from(!frames[..depth].contains(frame));
            }
        }
    }
    let table = sh("pscat-lines --quiet --format tsv 'f|g'").stdin(input).stdout();
    let mut found = columns(&table, &[1, 3, 4, 5, 7]);
    found.sort();
    let wanted = wanted.iter().map(|(line, [own, total])| format!("{line} {own} {total}"));
    assert_eq!(found, wanted.collect::<Vec<_>>());
}

#[test]
fn frames_without_a_line_keep_their_cost() {
    let input = records([
        "value=1 stack=f sources=src/f.c:2",
        "value=2 stack=f sources=src/f.c:0",
        "value=4 stack=f sources=src/f.c",
        "value=8 stack=f",
    ]);
    let table = on(&input, "pscat-lines --format tsv f").stdout();
    assert_eq!(columns(&table, &[3, 4, 5]), ["  8", "src/f.c 2 1", "src/f.c  6"]);
    let (_, warning) = on(&record("stack=f"), "pscat-lines f").warns();
    assert_contains(&warning, "no source lines; compile with -g");
    assert_contains(&on(&input, "pscat-lines --asm f").warns().1, "have no addresses");
    assert_contains(&on(&input, "pscat-lines g").warns().1, "no function matches \"g\"");
}

#[test]
fn long_gaps_and_further_functions_are_left_out_and_marked() {
    let input = records([2, 4, 60, 400].map(|line| format!("stack=main;f sources=n:1;n:{line}")));
    let numbers = |flags: &str| {
        let text = sh(format!("seq 500 > n; pscat-lines -n 1 {flags} .")).stdin(&input).stdout();
        assert_contains(&text, "1 more function; -n 0 shows all");
        let rows = text.lines().skip(2).take_while(|row| !row.is_empty());
        rows.map(|row| row.rsplit(' ').next().unwrap().to_string()).collect::<Vec<_>>()
    };
    assert_eq!(numbers("-C 1").join(" "), "1 2 3 4 5 ... 59 60 61 ... 399 400 401");
    assert_eq!(numbers("")[64..67].join(" "), "65 ... 395");
}

#[test]
fn a_moved_tree_is_found_and_files_of_one_name_are_not_mixed_up() {
    let input = records([
        "stack=disk sources=/build/disk/util.c:1",
        "stack=js sources=file:///build/a%2520b.js:1",
        "stack=net sources=/build/x/../net/util.c:1",
    ]);
    let run = |flags: &str| {
        sh(format!("pscat-lines --format tsv {flags} ."))
            .file("tree/net/util.c", "NET")
            .file("tree/disk/util.c", "DISK")
            .file("flat/util.c", "EITHER")
            .file("flat/a b.js", "JS")
            .stdin(&input)
    };
    for flags in ["--source-path flat:tree", "--source-path tree --source-path flat"] {
        assert_eq!(columns(&run(flags).stdout(), &[9]), ["DISK", "JS", "NET"]);
    }
    let (table, warning) = run("--source-path flat").warns();
    assert_eq!(columns(&table, &[5, 9]), ["1 ", "1 JS", "1 "]);
    assert_contains(
        &warning,
        "flat/util.c may be /build/net/util.c rather than /build/disk/util.c",
    );
}

#[test]
fn a_header_is_one_file_however_its_path_is_spelled() {
    let input = records([
        "value=3 stack=f sources=net/../h.h:1",
        "value=4 stack=f;f sources=disk/../h.h:1;./h.h:1",
        "value=5 stack=f sources=disk/../h.h:2",
    ]);
    let run = sh("mkdir net; pscat-lines --format tsv f").file("h.h", "one\ntwo\n");
    assert_eq!(columns(&run.stdin(input).stdout(), &[5, 7, 9]), ["7 7 one", "5 5 two"]);
}

#[test]
fn source_that_cannot_be_right_is_said_and_not_shown() {
    for (source, said) in [
        ("/absent/f.c:2", "/absent/f.c was not found; name its tree with --source-path"),
        ("f.c:2", "f.c was not found; name its tree"),
        ("./pipe:1", "pipe was not found"),
        ("./binary:1", "binary: not a text file"),
        ("src/f.c:4294967295", "src/f.c has changed: it has 5 lines"),
    ] {
        let input = record(&format!("value=77 stack=f sources={source}"));
        let script = |flags| format!(r"mkfifo pipe; printf 'a\0' > binary; pscat-lines {flags} f");
        let (text, warning) = on(&input, &script("")).warns();
        assert_contains(&warning, said);
        assert_contains(&text, &format!("note: {said}"));
        assert!(text.contains("  77  100.0%") && !text.contains("return"), "{text}");
        on(&input, &script("--strict")).fails(1);
    }
}

#[test]
fn source_that_may_have_changed_is_shown_with_a_note() {
    let run = |change: &str| {
        sh(format!("{SPIN}; {change}; pscat-lines --symfs . --source-path . descend in"))
    };
    assert_contains(&run(":").stdout(), "7.01ms   50.0%    17      if (depth) descend");
    for (change, said) in [
        ("touch -d 2000-01-01 spin", "./spin.c is newer than /tmp/spin/spin"),
        ("touch -d 2000-01-01 in", "./spin.c is newer than the records"),
        ("sed -i 's/+0x/+0x1/g' in", "/tmp/spin/spin is not the build that was recorded"),
    ] {
        let (text, warning) = run(change).warns();
        assert_contains(&warning, said);
        assert_contains(&text, &format!("note: {said}"));
        assert_contains(&text, "if (depth) descend");
    }
}

#[test]
fn an_inlined_function_has_its_own_lines_and_is_in_its_callers_total() {
    let script =
        format!("{SPIN}; pscat-lines --samples --format tsv --source-path . 'mix|churn' in");
    assert_eq!(columns(&sh(script).stdout(), &[1, 4, 5, 7]), ["mix 10 14 14", "churn 13 0 14"]);
}

#[test]
fn code_that_cannot_be_had_is_listed_by_address() {
    for (dso, said) in [
        ("/absent/app", "/absent/app was not found"),
        ("[kernel.kallsyms]", "the code of [kernel.kallsyms] is not in a file"),
        ("/absent/perf-1.map", "is not in a file"),
        ("/spin", "./spin does not have f as it was recorded"),
    ] {
        let input =
            record(&format!("value=7 stack=f;f;f dsos={dso};; addrs=1a+0x1;1a+0x1;2b+0x12"));
        let script = r#"cp "$DATA"/examples/spin .; pscat-lines --asm --symfs . --format tsv f"#;
        let (table, warning) = sh(script).stdin(input).warns();
        assert_contains(&warning, said);
        assert_eq!(columns(&table, &[5, 6, 8, 10]), ["0x1a 0 7 ", "0x2b 7 7 "]);
    }
}

#[test]
fn a_file_that_replaced_a_deleted_one_is_not_disassembled() {
    let input = record("stack=f dsos=./spin%20(deleted) addrs=1a");
    let script = sh(r#"cp "$DATA"/examples/spin .; sed 's/%20/ /' | pscat-lines --asm f"#);
    assert_contains(&script.stdin(input).warns().1, "./spin (deleted) was not found");
}

#[test]
fn without_the_code_an_address_that_recurs_still_counts_once() {
    let input = records([
        "value=7 stack=f;f;f addrs=1a;1a;1a",
        "value=2 stack=f addrs=1a",
        "value=1 stack=f;f addrs=-;-",
    ]);
    let (table, _) = sh("pscat-lines --asm --format tsv f").stdin(input).warns();
    assert_eq!(columns(&table, &[5, 6, 8]), [" 1 1", "0x1a 9 9"]);
}

#[test]
fn a_missing_or_failing_objdump_is_an_error() {
    for (objdump, said) in [("./absent", "install binutils"), ("false", "false failed on ./spin")] {
        let script = format!("{SPIN}; pscat-lines --asm --symfs . --objdump {objdump} churn in");
        assert_contains(&sh(script).fails(1), said);
    }
}

#[test]
#[ignore = "needs objdump"]
fn a_sample_on_a_recursive_call_counts_once() {
    let asm = "pscat-lines --asm --symfs . --format tsv descend in";
    let table = sh(format!("{SPIN}; {asm}")).stdout();
    let rows = columns(&table, &[5, 10]);
    let (address, call) = rows[0].split_once(' ').unwrap();
    assert!(call.starts_with("call") && call.ends_with("<descend>"), "{call}");
    let at = u64::from_str_radix(&address[2..], 16).unwrap();
    let run = |leaf: u64| {
        let input =
            record(&format!("stack=descend;descend dsos=/spin; addrs={:x};{leaf:x}", at + 5));
        sh(format!("{SPIN}; cat > in; {asm}")).stdin(input)
    };
    assert_eq!(columns(&run(at).stdout(), &[5, 6, 8]), [format!("{address} 1 1")]);
    assert_contains(&run(at + 1).warns().1, "does not have descend as it was recorded");
}

#[test]
fn little_memory_gives_the_same_output_unless_one_function_does_not_fit() {
    let sample = |n| format!("value={n} stack=main;f{} sources=src/f.c:1;n:{n}", n % 700);
    let input = records((1..3000).map(sample));
    let run =
        |flags| on(&input, &format!("seq 3000 > n; pscat-lines -n 0 -C 0 {flags} .")).stdout();
    assert_eq!(run("--memory 64K"), run(""));
    let input = records((1..3000).map(|n| format!("stack=f sources=n:{n}")));
    assert_contains(&on(&input, "pscat-lines --memory 64K f").fails(1), "raise --memory");
}

#[test]
fn a_file_of_the_same_name_from_elsewhere_is_not_shown() {
    for other in [
        "example.com/acme/lru@v1.2.0/cache.x",
        "/build/shop/node_modules/lru/cache.x",
        "/build/shop/absent/cache.x",
        "/opt/lru/cache.x",
        "/root/.cargo/registry/src/index/lru-1.2.0/src/cache.x",
    ] {
        let input = record(&format!("stack=main;get sources=/build/shop/main.x:1;{other}:1"));
        let run = |flags| {
            let script = sh(format!("pscat-lines --quiet --format tsv --source-path {flags}"));
            let script = script.file("tree/main.x", "MAIN").file("tree/cache.x", "OURS");
            columns(&script.file("tree/src/cache.x", "OURS").stdin(&input).stdout(), &[9])
        };
        assert_eq!(run("tree get"), [""], "{other}");
        // Nothing tells whether the tree is /opt/lru or /build/shop.
        assert_eq!(run("tree main"), [if other.starts_with("/opt") { "" } else { "MAIN" }]);
    }
    let input = record("stack=get sources=example.com/acme/lru@v1.2.0/cache.go:1");
    let script = sh("pscat-lines --source-path lru get").file("lru/cache.go", "THEIRS");
    assert_contains(&script.stdin(input).stdout(), "THEIRS");
}

#[test]
fn a_class_is_found_by_its_package() {
    for (class, file, text, is_found) in [
        ("shop/Cart", "tree/shop/Cart.java", "class Cart", true),
        ("shop/Cart", "src/main/java/shop/Cart.java", "class Cart", true),
        ("shop/Cart.java", "tree/src/shop/Cart.java", "class Cart", true),
        ("shop/Cart", "tree/shop/Cart.scala", "object Cart", true),
        ("com/shop/CartKt", "tree/src/main/kotlin/Cart.kt", "package com.shop", true),
        ("java/util/List", "tree/List.java", "package shop;", false),
        ("java/util/List.java", "tree/List.java", "package shop;", false),
    ] {
        let script = sh("mkdir -p tree; pscat-lines --quiet --source-path tree f").file(file, text);
        let listing = script.stdin(record(&format!("stack=f sources={class}:1"))).stdout();
        assert_eq!(listing.contains(text), is_found, "{listing}");
    }
}

#[test]
fn dots_after_a_symbolic_link_lead_where_the_compiler_went() {
    let script = sh("mkdir usr/bin; ln -s usr/bin bin; pscat-lines f").file("usr/h.h", "RIGHT");
    let script = script.file("h.h", "WRONG").stdin(record("stack=f sources=bin/../h.h:1"));
    assert_contains(&script.stdout(), "RIGHT");
}

#[test]
fn without_lines_the_advice_is_for_the_language() {
    for (sample, advice) in [
        ("stack=main;work dsos=/app;", "compile with -g"),
        ("stack=std::rt::lang_start;app::work dsos=/app;", "CARGO_PROFILE_RELEASE_DEBUG"),
        ("stack=runtime.main;main.work dsos=/app;", "-ldflags"),
        ("stack=call_stub;LCart::work dsos=/tmp/perf-1.map;", "pscat-run java"),
        ("stack=JS:*work dsos=/tmp/perf-1.map", "pscat-run node"),
        ("stack=py::work:/job.py dsos=/tmp/perf-1.map", "pscat-run python3"),
        ("stack=py::f:/job.py;work dsos=/tmp/perf-1.map;/lib/x.so", "compile with -g"),
    ] {
        assert_contains(&sh("pscat-lines work").stdin(record(sample)).warns().1, advice);
    }
}

#[test]
fn flags_without_effect_are_refused() {
    for (flags, cause) in [
        ("", "name the functions to show"),
        ("'('", "is not a regular expression"),
        ("'mem*'", "is ambiguous"),
        ("--source-path absent f", "is not a directory"),
        ("--asm --source-path . f", "--asm shows no source"),
        ("--objdump x f", "--objdump needs --asm"),
        ("-C 1 --format tsv f", "--context is only for the table"),
        ("--no-formula-guard f", "is only for CSV"),
    ] {
        assert_contains(&sh(format!("pscat-lines {flags}")).fails(2), cause);
    }
}
