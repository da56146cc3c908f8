//! pscat-cat: the rule language, the presets and the report.

use std::collections::BTreeMap;

use crate::util::{assert_contains, cut, data, read, record, records, sh};

/// The categories that `rules` give to records made from `lines`.
#[track_caller]
fn categories(rules: &str, lines: &[&str]) -> Vec<String> {
    cut(&sh("pscat-cat --rules r").file("r", rules).stdin(records(lines)).stdout(), &[9])
}

/// Checks the category of each `dso symbol` under a preset.
#[track_caller]
fn assert_sorts(preset: &str, cases: &[(&str, &str)]) {
    let input = records(cases.iter().map(|(leaf, _)| {
        let (dso, symbol) = leaf.split_once(' ').unwrap();
        format!("dsos={dso}|stack={symbol}")
    }));
    let output = sh(format!("pscat-cat {preset}")).stdin(input).stdout();
    for (found, (leaf, wanted)) in cut(&output, &[9]).iter().zip(cases) {
        assert_eq!(found, wanted, "{leaf}");
    }
}

/// The sums of the report's first table, by name.
fn report_sums(script: &str) -> BTreeMap<String, i64> {
    let report = sh(script).stdout();
    let rows = report.lines().skip(2).take_while(|line| !line.is_empty());
    let parse = |row: &str| {
        let (names, sum) = row.rsplit_once("% ").unwrap();
        let name = names[21..].rsplit_once(' ').unwrap().0;
        (name.trim().to_string(), sum.trim().parse().unwrap())
    };
    rows.map(parse).collect()
}

#[test]
fn the_first_match_wins_and_the_rest_keep_their_category() {
    let rules =
        "# comment\n[a]\nsymbol is x\n[b]\nsymbol starts x\nsymbol is y\n[a]\nsymbol ends y\n";
    let lines = ["stack=x", "stack=xy", "stack=y category=old", "stack=zy", "category=old", ""];
    assert_eq!(categories(rules, &lines), ["a", "b", "b", "a", "old", "-"]);
}

#[test]
fn only_the_category_changes() {
    let columns = "time=1.50 cpu=3 pid=1 tid=2 comm=a%3Bb stack=f;g addrs=1;~2+0x3 tags=k=v";
    let output =
        sh("pscat-cat --rules r").file("r", "[a;b\t%]\nsymbol is g").stdin(record(columns));
    assert_eq!(output.stdout(), record(&format!("{columns} category=a%3Bb%09%25")));
}

#[test]
fn conditions_mean_what_the_manual_says() {
    let sample = "comm=pool 1|event=cycles:u|symbol=stale|dso=stale|stack=main;gc_mark;a%3B%22b\\|\
        dsos=/bin/app;/lib/libc.so (deleted);";
    for (rule, holds) in [
        (r#"symbol is 'a;"b\\'"#, true),
        (r#"symbol is "a;\"b\\""#, true),
        (r#"symbol matches "^a;\"b\\$" # comment"#, true),
        ("symbol is stale", false),
        ("symbol is gc_mark", false),
        ("any symbol matches ^gc_(mark|sweep)", true),
        ("not any symbol is main", false),
        ("any not symbol is main", true),
        ("symbol not contains b", false),
        ("dso is libc.so", true),
        ("dso contains /", true),
        ("dso is app", false),
        ("any dso is app and any symbol is gc_mark", true),
        ("comm is 'pool 1' and not dso ends .so", false),
        ("comm starts Pool", false),
        ("event is cycles and event is cycles:u", true),
        ("event is cycles:k", false),
    ] {
        let wanted = if holds { "yes" } else { "-" };
        assert_eq!(categories(&format!("[yes]\n{rule}"), &[sample]), [wanted], "{rule}");
    }
    assert_eq!(categories("[a]\nany symbol is ''\n[bare]\nsymbol is ''", &[""]), ["bare"]);
}

#[test]
fn a_bad_rule_is_an_error_with_its_line_and_column() {
    for (rules, message) in [
        ("symbol is x", "r:1:1: a rule needs a category"),
        ("\n [GC", "r:2:2: a category must end its line with ]"),
        ("[ ]", "r:1:1: the category has no name"),
        ("[a]\nnot symbl is x", "r:2:5: found \"symbl\" but expected symbol, dso, comm or event"),
        ("[a]\nsymbol has x", "r:2:8: found \"has\" but expected is, starts"),
        ("[a]\nsymbol is", "r:2:10: the line ends too soon; expected a value"),
        ("[a]\nsymbol is x and", "r:2:16: the line ends too soon"),
        ("[a]\nsymbol is größe new", "r:2:17: found \"new\" but expected and"),
        ("[a]\nsymbol is x or dso is y", "r:2:13: there is no or"),
        ("[a]\nsymbol is \"x\\\"", "r:2:11: this quote is never closed"),
        ("[a]\nsymbol matches (x", "r:2:16: \"(x\" is not a regular expression: unclosed group"),
        ("[a]\nany comm is x", "r:2:5: only symbol and dso differ by frame"),
    ] {
        assert_contains(&sh("pscat-cat --rules r").file("r", rules).fails(1), message);
    }
    assert_contains(&sh("pscat-cat --rules gone").fails(1), "gone: No such file");
    assert_contains(&sh("pscat-cat --rules /dev/null").warns().1, "there are no rules here");
}

#[test]
fn flags_that_would_do_nothing_are_refused() {
    for flags in
        ["--preset rby", "--explain --report", "--samples", "--print-rules go", "--rules -"]
    {
        sh(format!("pscat-cat {flags}")).fails(2);
    }
}

#[test]
fn rules_and_presets_apply_in_the_order_given() {
    let run = |flags: &str| {
        let script = sh(format!("pscat-cat {flags}")).file("r", "[mine]\nsymbol is malloc");
        cut(&script.stdin(records(["stack=malloc", "stack=memcpy"])).stdout(), &[9])
    };
    assert_eq!(run(""), ["allocator", "copying"]);
    assert_eq!(run("--rules r"), ["mine", "-"]);
    assert_eq!(run("--rules r --preset system"), ["mine", "copying"]);
    assert_eq!(run("--preset yjit --rules r --preset system"), ["GC", "copying"]);
}

#[test]
fn explain_names_the_rule_in_a_tag() {
    let input = records(["stack=f tags=rule=old;host=a", "stack=f", "stack=g"]);
    let script = sh("pscat-cat --rules r --explain").file("r", "[a]\n\n symbol is f # why\n");
    let tags = ["host=a;rule=r:3: symbol is f", "rule=r:3: symbol is f", "-"];
    assert_eq!(cut(&script.stdin(input).stdout(), &[16]), tags);
}

#[test]
fn printed_rules_do_what_their_presets_do() {
    let list = sh("pscat-cat --list-presets").stdout();
    let names: Vec<&str> = list.lines().map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(names, ["system", "go", "jvm", "node", "python", "ruby", "yjit"]);
    let flags: String = names.iter().map(|name| format!(" --preset {name}")).collect();
    let run = |rules: &str| {
        let print = format!("pscat-cat --print-rules {flags} > r");
        sh(format!("{print}; pscat-cat {rules} \"$DATA\"/presets/*.rec.gz")).stdout()
    };
    assert!(run("--rules r") == run(&flags));
}

#[test]
fn many_random_rules_agree_with_a_plain_search() {
    let mut rng = fastrand::Rng::with_seed(3);
    let name = |rng: &mut fastrand::Rng| (0..3).map(|_| rng.char('a'..='d')).collect::<String>();
    let (mut text, mut rules) = (String::new(), Vec::new());
    for index in 0..150 {
        let rule: Vec<(bool, bool, String)> = (0..rng.usize(2..5))
            .map(|at| (at > 0 && rng.bool(), rng.bool(), name(&mut rng)[at.min(1)..].to_string()))
            .collect();
        let words = rule.iter().map(|(not, any, end)| {
            format!(
                "{} {} symbol ends {end}",
                ["", "not"][*not as usize],
                ["", "any"][*any as usize]
            )
        });
        text += &format!("[{index}]\n{}\n", words.collect::<Vec<_>>().join(" and "));
        rules.push(rule);
    }
    let stacks: Vec<Vec<String>> =
        (0..1000).map(|_| (0..rng.usize(1..5)).map(|_| name(&mut rng)).collect()).collect();
    let search = |stack: &Vec<String>| {
        let holds = |(not, any, end): &(bool, bool, String)| {
            let frames = if *any { &stack[..] } else { &stack[stack.len() - 1..] };
            frames.iter().any(|frame| frame.ends_with(end)) != *not
        };
        rules.iter().position(|rule| rule.iter().all(holds)).map_or("-".into(), |at| at.to_string())
    };
    let lines: Vec<String> = stacks.iter().map(|it| format!("stack={}", it.join(";"))).collect();
    let found = categories(&text, &lines.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(found, stacks.iter().map(search).collect::<Vec<String>>());
}

/// Plain values are searched for in the whole stack at once, and regular expressions are not.
#[test]
fn any_finds_the_same_frames_by_value_as_by_regular_expression() {
    let mut rng = fastrand::Rng::with_seed(4);
    let pieces = ["ab", "ab", "ba", "abababababab", ";", ";", "-", "%61b", "%3B", "[unknown]"];
    let mut stack = || (0..rng.usize(1..12)).map(|_| pieces[rng.usize(..10)]).collect::<String>();
    let lines: Vec<String> = (0..1000).map(|_| format!("stack={}", stack())).collect();
    let lines: Vec<&str> = lines.iter().map(String::as_str).collect();
    for (value, regex) in [
        ("is abab", "^abab$"),
        ("starts baabababababab", "^baabababababab"),
        ("ends bba", "bba$"),
        ("contains b;a", "b;a"),
        ("starts ;", "^;"),
        ("is -", "^-$"),
        ("is ''", "^$"),
        ("contains unknown", "unknown"),
        ("not contains ab", "^([^a]|a+[^ab])*a*$"),
    ] {
        let run = |test: &str| categories(&format!("[a]\nany symbol {test}"), &lines);
        assert!(run(value) == run(&format!("matches {regex}")), "{value}");
    }
}

#[test]
fn more_names_than_can_be_remembered_are_still_sorted_right() {
    let lines = (0..8000).map(|index| format!("stack={index:01000}"));
    let output = sh("pscat-cat --rules r").file("r", "[a]\nsymbol ends 7").stdin(records(lines));
    for (index, category) in cut(&output.stdout(), &[9]).iter().enumerate() {
        assert_eq!(category == "a", index % 10 == 7);
    }
}

#[test]
fn the_yjit_report_is_that_of_yjit_perf() {
    for name in
        ["branches", "codegen-flat", "codegen-chains", "iseq-chains", "zjit-flat", "zero-total"]
    {
        let run = |script: &str| sh(script).arg(data("yjit").join(name)).stdout();
        let report = run("pscat $1.perf.txt.gz | pscat-cat --preset yjit --report");
        // yjit_perf.py calls any sum cycles.
        let event = run("pscat $1.perf.txt.gz | cut -f 7 | sort -u");
        let title =
            if event.starts_with("cpu-clock") { "  [nanoseconds]" } else { "   [num cycles]" };
        let original = run("gzip -dc $1.report.txt.gz").replace("   [num cycles]", title);
        assert_eq!(report, original, "{name}");
    }
}

#[test]
fn the_yjit_preset_takes_every_branch_of_yjit_perf() {
    let table = read(data("yjit/branches.categories.tsv"));
    let rows: Vec<Vec<&str>> = table.lines().skip(1).map(|row| row.split('\t').collect()).collect();
    let leaves: Vec<String> = rows.iter().map(|row| row[..2].join(" ")).collect();
    let cases = rows.iter().zip(&leaves).map(|(row, leaf)| {
        (leaf.as_str(), if row[2] == row[1] { "-" } else { &row[2][1..row[2].len() - 1] })
    });
    assert_sorts("--preset yjit", &cases.collect::<Vec<_>>());
}

#[test]
fn a_category_that_sums_to_zero_is_reported() {
    let script = "pscat $DATA/yjit/zero-category.perf.txt.gz | pscat-cat --preset yjit --report";
    let report = sh(script).stdout().split_whitespace().collect::<Vec<_>>().join(" ");
    assert_contains(&report, "newobj_of 100.00% 10 libruby.so.3.3.0 [interpreter] 0.00% 0");
    assert!(report.ends_with("vm_exec_core 0.00% 0"), "{report}");
}

#[test]
fn the_report_keeps_to_one_event_and_shows_names_as_text() {
    let input = records(["value=5 count=2 category=old", "stack=a%1Bb value=7", "event=faults"]);
    let (report, warning) = sh("pscat-cat --report").stdin(&input).warns();
    assert_contains(&warning, "left out \"faults\"");
    assert_contains(&report, "Category: [old] (41.67%)");
    assert_contains(&report, " ab ");
    let report = sh("pscat-cat --report --samples --event cycles").stdin(&input).stdout();
    assert_contains(&report, "Category: [old] (66.67%)");
}

#[test]
fn the_ruby_preset_corrects_yjit_perf() {
    let sums = |name: &str| {
        report_sums(&format!(
            "pscat $DATA/yjit/{name}.perf.txt.gz | pscat-cat --preset ruby --report"
        ))
    };
    assert_eq!(sums("codegen-flat")["[GC]"], 265_000_000);
    let zjit = sums("zjit-flat");
    assert_eq!((zjit["[JIT code]"], zjit["[JIT compile]"]), (118_888_877, 3_333_333));
    let cases = [
        ("libruby.so rb_obj_freeze", "-"),
        ("libruby.so rb_bigcmp", "-"),
        ("libruby.so rb_gcd", "-"),
        ("libruby.so rb_register_method", "-"),
        ("libruby.so file_s_fnmatch", "-"),
        ("libc.so.6 pthread_getcpuclockid", "-"),
        ("libc.so.6 __pthread_rwlock_rdlock", "pthread lock"),
        ("libstdc++.so.6 std::locale::id::_M_id", "-"),
        ("[kernel.kallsyms] kmem_cache_alloc", "kernel"),
        ("libcrypto.so.3 sha256_block_data_order", "sha256"),
        ("libruby.so rb_call0.isra.0", "interpreter"),
        ("libsqlite3.so.0 sqlite3_step", "sqlite3"),
        ("ruby zjit::codegen::gen_iseq", "JIT compile"),
        ("ruby _ZN5alloc7raw_vec11finish_grow17h0123456789abcdefE", "JIT compile"),
    ];
    assert_sorts("--preset ruby", &cases);
}

#[test]
fn the_system_preset_takes_no_near_misses() {
    let cases = [
        ("[kernel.kallsyms] memcpy", "kernel"),
        ("[ext4] ext4_map_blocks", "kernel"),
        ("/lib/modules/xfs.ko.zst xfs_iget", "kernel"),
        ("[vdso] __vdso_clock_gettime", "-"),
        ("[unknown] [unknown]", "-"),
        ("libc.so.6 cfree@GLIBC_2.2.5", "allocator"),
        ("libstdc++.so.6 operator new[]", "allocator"),
        ("app freeze", "-"),
        ("app free_list_length", "-"),
        ("libc.so.6 __GI___pthread_mutex_unlock_usercnt", "locks"),
        ("libc.so.6 pthread_getcpuclockid", "-"),
        ("libc.so.6 __memmove_avx_unaligned_erms", "copying"),
        ("libc.so.6 __memcmp_avx2_movbe", "-"),
        ("libz.so.1.2.13 [unknown]", "compression"),
        ("libzmq.so.5 zmq_poll", "-"),
        ("app inflate_balloon", "-"),
        ("node sha256_block_data_order_shaext", "crypto"),
    ];
    assert_sorts("", &cases);
}

/// The files hold every fourth sample of a real recording of a small program: OpenJDK 17,
/// Node.js 20, CPython 3.11 and Go 1.26.
#[test]
fn the_runtime_presets_sort_real_recordings() {
    let jvm = [
        ("G1ParScanThreadState::", "GC"),
        ("PhaseChaitin::", "JIT compile"),
        ("boolean java.util.regex.Matcher.search", "JIT code"),
    ];
    let node = [
        ("v8::internal::Scavenger::", "GC"),
        ("JS:*fib", "JIT code"),
        ("RegExp:", "regexp"),
        ("v8::internal::JsonParser", "JSON"),
        ("Builtins_MapPrototypeSet", "builtins"),
        ("deflate_slow", "compression"),
    ];
    let python = [
        ("visit_decref", "GC"),
        ("_PyEval_EvalFrameDefault", "interpreter"),
        ("_PyObject_Malloc", "allocator"),
        ("_Py_dict_lookup", "dict"),
        ("sre_ucs1_match", "regexp"),
    ];
    let go = [
        ("runtime.tryDeferToSpanScan", "GC"),
        ("runtime.mallocgc", "allocator"),
        ("runtime.findRunnable", "scheduler"),
        ("runtime.mapassign", "maps"),
        ("runtime.pcvalue", "stack growth"),
        ("main.", "-"),
    ];
    // Go's own code has no file or prefix to tell it by.
    for (preset, cases, most_unsorted) in
        [("jvm", &jvm[..], 2), ("node", &node, 5), ("python", &python, 5), ("go", &go, 20)]
    {
        let script = "pscat-cat --preset $1 --preset system $DATA/presets/$1.rec.gz";
        let output = sh(script).arg(preset).stdout();
        let (found, leaves) = (cut(&output, &[9]), cut(&output, &[10]));
        for (prefix, wanted) in cases {
            let mut samples = found.iter().zip(&leaves).filter(|(_, it)| it.starts_with(prefix));
            assert!(samples.clone().count() > 0, "{preset}: no {prefix}");
            assert_eq!(samples.find(|(category, _)| category != wanted), None, "{preset}");
        }
        let unsorted = found.iter().filter(|category| *category == "-").count();
        assert!(100 * unsorted <= most_unsorted * found.len(), "{preset}: {unsorted}");
    }
}

#[test]
fn rules_that_cannot_mean_what_they_say_are_pointed_out() {
    let rules = sh("pscat-cat --rules r | cut -f 9").file("r", "[a]\nsymbol matches mem*\n");
    let (category, warning) = rules.stdin(record("stack=merge")).warns();
    assert_eq!(category, "a\n");
    assert_contains(&warning, "r:2:16: \"mem*\" is ambiguous; for a wildcard write 'mem.*'");
    let (_, warning) = sh("pscat-cat --report").stdin(record("stack=schedule addrs=1f")).warns();
    assert_contains(&warning, "the records have none; use `perf script -F+ip,+sym,+dso`");
}

#[test]
fn a_value_with_a_slash_tests_the_whole_path() {
    let lines = [
        "stack=f|dsos=/opt/bin/app",
        "stack=f|dsos=/opt/bin/app (deleted)",
        "stack=f dsos=/bin/app",
    ];
    for (rule, wanted) in [
        ("dso is /opt/bin/app", ["a", "a", "-"]),
        ("any dso starts /opt/", ["a", "a", "-"]),
        ("dso ends t/bin/app", ["a", "a", "-"]),
        ("dso not contains opt/", ["-", "-", "a"]),
        ("dso matches ^/opt/.*p$", ["a", "a", "-"]),
        ("dso matches ^app$|^/usr/", ["a", "a", "a"]),
        ("dso matches opt[^/]*", ["-", "-", "-"]),
        ("dso contains opt", ["-", "-", "-"]),
    ] {
        assert_eq!(categories(&format!("[a]\n{rule}\n"), &lines), wanted, "{rule}");
    }
}

#[test]
fn curly_quotes_are_pointed_out() {
    let cat = |rule: &str| sh("pscat-cat --rules r").file("r", format!("[a]\n{rule}\n"));
    for rule in ["symbol is “main”", "symbol is ‘main’ and comm is a", "comm matches „^a“ # b"]
    {
        let (_, warning) = cat(rule).warns();
        assert_eq!(warning.lines().count(), 1, "{warning}");
        assert_contains(&warning, "curly quotes");
    }
    assert_contains(&cat("comm is “GC Thread”").fails(1), "r:2:9: curly quotes");
    assert_eq!(categories("[a]\ncomm is \"“x”\"\n", &["comm=“x”"]), ["a"]);
}

#[test]
fn a_report_that_spills_is_the_same_and_keeps_ties_in_the_order_met() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut input = records((0..50).rev().map(|n| format!("category=tie{n} stack=f value=999")));
    for _ in 0..4000 {
        let category = ["-", "a", "ab", "b"][rng.usize(..4)];
        let (symbol, dso, value) = (rng.u32(..300), rng.u32(..20) / 19, rng.i32(-1..3));
        input += &record(&format!("category={category} stack=f{symbol} dsos=d{dso} value={value}"));
    }
    let report = |flags| sh(format!("pscat-cat --report {flags}")).stdin(&input).stdout();
    let whole = report("");
    assert!(report("--memory 8K") == whole);
    let ties =
        whole.lines().filter_map(|line| line.strip_prefix("Category: [tie")?.split(']').next());
    assert!(ties.eq((0..50).rev().map(|n| n.to_string())));
}
