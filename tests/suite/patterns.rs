//! Patterns mean the same, and are guarded the same, in every tool that takes one.

use crate::util::{Outcome, assert_contains, cut, record, records, sh};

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

#[test]
fn a_pasted_name_finds_itself_and_not_what_the_regular_expression_would() {
    for (name, other) in [
        ("c++", "calc"),
        ("libstdc++.so.6", "libstdc.so.6"),
        ("f(int)", "fint"),
        ("A::f(char**, T const&)", "A::fchar, T const&"),
        ("std::vector<T*>::at", "std::vector<T>::at"),
        ("g(void (*)(int))", "g"),
        ("F::operator()", "F::operator[]"),
        ("F::operator[]", "F::operator()"),
        ("F::operator+=", "F::operator="),
        ("F::operator*", "F::operator="),
        ("F::operator||", "F::operator="),
        ("(anonymous namespace)::f", "anonymous namespace::f"),
        ("setup(int)::{lambda()#1}::operator()", "setup"),
        ("f (app.py:2)", "f app.py:2"),
        ("Foo$Bar", "Foo"),
        ("A$$Lambda$4.run", "A"),
        ("JS:*parse", "JS:parse"),
        ("JS:^parse", "JS:parse"),
        ("read_[k]", "read_k"),
        ("[JIT] tid 7", "T tid 7"),
        ("f[abi:cxx11]", "fa"),
        ("[ld-linux-x86-64.so.2]", "main"),
        ("[unknown]", "main"),
        ("[ext4]", "test"),
        ("User#valid?", "User#validate"),
        ("File.exist?", "File.exis"),
        ("Integer#+", "Integer#*"),
        ("drop_in_place$LT$Foo$GT$", "drop_in_place"),
        ("pkg.(*T).M", "pkg.T.M"),
        ("f::{{closure}}", "f::closure"),
    ] {
        let [wanted, other] = [name, other]
            .map(|name| record(&format!("stack={name}|value=7").replace("||", "%7C%7C")));
        for pattern in [name.to_string(), format!("^{name}$")] {
            let found = sh(SEARCHES[1]).arg(&pattern).stdin(format!("{wanted}{other}")).stdout();
            assert_eq!(found, wanted, "{pattern}");
        }
        for script in SEARCHES.iter().chain([&RENAME]) {
            let outcome = check(script, name);
            assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""), "{script}: {name}");
        }
    }
}

#[test]
fn each_alternative_is_a_name_or_a_regular_expression_by_itself() {
    let input = records(["stack=c++filt", "stack=calc", "stack=memcpy", "stack=[unknown]"]);
    let found = sh("psfilter --symbol 'c++|^mem.*y$|[unknown]'").stdin(input).stdout();
    assert_eq!(cut(&found, &[12]), ["c++filt", "memcpy", "[unknown]"]);
}

#[test]
fn an_ambiguous_pattern_is_refused_with_what_to_type() {
    for (typed, advice) in [
        ("mem*", r"for a wildcard write 'mem.*', and for a name 'mem\*'"),
        ("*alloc*", "for a wildcard write '.*alloc.*'"),
        ("main.run*", "for a wildcard write 'main.run.*'"),
        ("tcp_*_rcv", "for a wildcard write 'tcp_.*_rcv'"),
        ("Foo#*", r"for a name 'Foo#\*'"),
        ("main|", "has nothing on one side"),
        ("“main”", "write 'main'"),
        ("^std::.*::f(int)$", "partly a name and partly a regular expression"),
        ("(foo|bar", "is not a regular expression"),
    ] {
        for script in &SEARCHES[..4] {
            assert_contains(&sh(*script).arg(typed).fails(2), advice);
        }
    }
}

#[test]
fn ordinary_regular_expressions_draw_no_warning() {
    let patterns = r"^main$ ^$ . .* ^(main)$ (foo)|(bar) mem(cpy|set) ^(rb_)?vm_ f(oo)+ foo(.*) a+ ab*c
        colou?r ^reads?$ main.run.* a.*b* x{2,3} \w++ [a-z]+ [A-Za-z_][A-Za-z0-9_]* ucs[124]lib [mc]alloc ^[xkl]_ [^aab]
        [0123456789]+ [[:alpha:]] (?i)gc (?:foo)bar \b(foo)\b (^|_)gc($|[_.]) ^a$|^b$ (foo|)bar
        c\+\+ \[unknown\] Foo\$Bar f\(int\) ^_*malloc std::.* operator|foo ^$$ <.*> [.$]x a[+*]b [a|b|c] é+";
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
