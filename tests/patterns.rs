//! Patterns mean the same, and are guarded the same, in every tool that takes one.

mod util;

use util::{Outcome, assert_contains, cut, record, sh};

/// Each takes its pattern from `$1`.
const SEARCHES: [&str; 5] = [
    r#"psfilter --focus "$1""#,
    r#"psfilter --symbol "$1""#,
    r#"pscat-edit --hide "$1""#,
    r#"pscat-calls --peek "$1""#,
    r#"printf '[a]\nsymbol matches "%s"\n' "$1" > r; pscat-cat --rules r"#,
];

const RENAME: &str = r#"pscat-edit --rename "$1" new"#;

/// Runs without input, so that all that is said is about the pattern.
fn check(script: &str, pattern: &str) -> Outcome {
    let mut outcome = sh(script).arg(pattern).run();
    let is_about_input = |line: &&str| line.contains("no records") || line.contains("no samples");
    outcome.stderr = outcome.stderr.lines().filter(|line| !is_about_input(line)).collect();
    outcome
}

#[track_caller]
fn assert_finds(pattern: &str, name: &str) {
    let input = record(&format!("stack={name}|value=7"));
    assert_eq!(sh(SEARCHES[1]).arg(pattern).stdin(&input).stdout(), input);
}

#[test]
fn a_pasted_name_gets_a_warning_with_the_spelling_that_finds_it() {
    for (name, spelling) in [
        ("c++", r"c\+\+"),
        ("libstdc++.so.6", r"libstdc\+\+.so.6"),
        ("f(int)", r"f\(int\)"),
        ("A::f(char**, T const&)", r"A::f\(char\*\*, T const&\)"),
        ("F::operator()", r"F::operator\(\)"),
        ("F::operator+=", r"F::operator\+="),
        ("F::operator*", r"F::operator\*"),
        ("(anonymous namespace)::f", r"\(anonymous namespace\)::f"),
        ("f (app.py:2)", r"f \(app.py:2\)"),
        ("Foo$Bar", r"Foo\$Bar"),
        ("A$$Lambda$4.run", r"A\$\$Lambda\$4.run"),
        ("JS:*parse", r"JS:\*parse"),
        ("JS:^parse", r"JS:\^parse"),
        ("read_[k]", r"read_\[k\]"),
        ("[JIT] tid 7", r"\[JIT\] tid 7"),
        ("f[abi:cxx11]", r"f\[abi:cxx11\]"),
        ("[ld-linux-x86-64.so.2]", r"\[ld-linux-x86-64.so.2\]"),
    ] {
        for script in SEARCHES.iter().chain([&RENAME]) {
            let outcome = check(script, name);
            assert_eq!(outcome.status, 0, "{script}: {name}");
            assert_contains(&outcome.stderr, &format!("; write '{spelling}'"));
        }
        assert_finds(spelling, name);
    }
}

#[test]
fn only_the_slips_of_a_pattern_are_mended() {
    for (typed, spelling) in [
        ("^std::.*::f(int)$", r"^std::.*::f\(int\)$"),
        ("main|[ext4]|[unknown]", r"main|\[ext4\]|\[unknown\]"),
        ("operator||", r"operator\|\|"),
        ("main|", "main"),
        ("mem*", "mem.*"),
        ("“main”", "main"),
    ] {
        assert_contains(&check(SEARCHES[0], typed).stderr, &format!("; write '{spelling}'"));
    }
}

#[test]
fn an_invalid_pattern_is_refused_with_the_spelling_to_type() {
    for (typed, spelling, name) in [
        ("operator[]", r"operator\[\]", "A::operator[]"),
        ("^pkg.(*T).M$", r"^pkg.\(\*T\).M$", "pkg.(*T).M"),
        ("f::{{closure}}", r"f::\{\{closure\}\}", "f::{{closure}}"),
        ("*alloc*", ".*alloc.*", "malloc"),
    ] {
        for script in SEARCHES.iter().chain([&RENAME]) {
            let outcome = check(script, typed);
            assert_eq!(outcome.status, if script.contains("--rules") { 1 } else { 2 });
            assert_contains(&outcome.stderr, &format!(", write '{spelling}'"));
        }
        assert_finds(spelling, name);
    }
}

#[test]
fn a_doubtful_pattern_keeps_its_meaning() {
    let input = record("stack=main;calc");
    assert_eq!(sh("psfilter --focus c++").stdin(&input).warns().0, input);
    let (table, warning) = sh("pscat-calls --peek '[unknown]'").stdin(&input).warns();
    assert_contains(&table, "main");
    assert_contains(&warning, r"write '\[unknown\]'");
    let (renamed, _) = sh("pscat-edit --rename '[unknown]' _").stdin(&input).warns();
    assert_eq!(cut(&renamed, &[12]), ["mai_;calc"]);
    sh("psfilter --strict --focus c++").stdin(&input).fails(1);
}

#[test]
fn ordinary_regular_expressions_draw_no_warning() {
    let patterns = r"^main$ ^$ . .* ^(main)$ (foo)|(bar) mem(cpy|set) ^(rb_)?vm_ f(oo)+ foo(.*) a+ ab*c
        colou?r x{2,3} \w++ [a-z]+ [A-Za-z_][A-Za-z0-9_]* ucs[124]lib [mc]alloc ^[xkl]_ [^aab]
        [0123456789]+ [[:alpha:]] (?i)gc (?:foo)bar \b(foo)\b (^|_)gc($|[_.]) ^a$|^b$ (foo|)bar
        c\+\+ \[unknown\] Foo\$Bar f\(int\) ^_*malloc std::.* operator|foo ^$$ <.*> [a|b|c] é+";
    for pattern in patterns.split_whitespace().chain([""]) {
        for script in SEARCHES.iter().chain([&RENAME]) {
            let outcome = check(script, pattern);
            assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""), "{script}: {pattern}");
        }
    }
}

#[test]
fn a_replacement_gives_more_of_a_pattern_a_use() {
    let script = "pscat-edit --rename 'get_(name)' '${1}' --rename '[aeiou]' '' --rename 'nm_*' x | cut -f 12";
    assert_eq!(sh(script).stdin(record("stack=get_name__")).stdout(), "x\n");
}
