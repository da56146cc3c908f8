//! Holds the manual to the tools.
//!
//! In a literal block of a page or of the README, a line that starts with `$ ` is a command, and
//! the lines after it are the start of its output; `...` ends the comparison. The commands of one
//! page run in order in one directory. It starts with the files of `tests/data/examples`, and
//! with the demo recording as `perf.txt` and `day.rec`.

use std::path::{Path, PathBuf};

use crate::util::{assert_contains, files, read, root, sh, tools};

/// Commands that use one of these run in `make test-interop`.
const OUTSIDE: &[&str] = &[
    "go ",
    "mlr ",
    "duckdb ",
    "parallel ",
    "callgrind_annotate",
    "--asm",
    "dot ",
    "zstd",
    "inferno-",
    "jq ",
    "python3 ",
    "fleet.sh",
    "gawk ",
    "pscat-run ",
    "pscat-versus ",
];

/// `make test` has neither perf nor Perl. The live tests use the real ones.
const STAND_INS: &str = r#"
    perf() { if [ "$1" = script ]; then cat perf.txt; fi; }
    flamegraph.pl() { cat; }
"#;

fn pages() -> Vec<PathBuf> {
    [".1", ".5", ".7"].iter().flat_map(|section| files(root("man"), section)).collect()
}

struct Example {
    command: String,
    output: Vec<String>,
}

fn examples(page: &Path) -> Vec<Example> {
    let (mut examples, mut is_open) = (Vec::<Example>::new(), false);
    let is_mdoc = page.extension().unwrap() != "md";
    for line in read(page).lines() {
        let is_end = line == ".Ed" || line.starts_with("```");
        let line = if is_mdoc { line.replace("\\&", "").replace("\\e", "\\") } else { line.into() };
        match (examples.last_mut().filter(|_| is_open), line.strip_prefix("$ ")) {
            _ if is_end => is_open = false,
            (_, Some(command)) => {
                examples.push(Example { command: command.into(), output: Vec::new() });
                is_open = true;
            }
            (Some(last), _) if last.output.is_empty() && last.command.ends_with(['\\', '|']) => {
                last.command += &format!("\n{line}");
            }
            (Some(last), _) => last.output.push(line),
            (None, _) => {}
        }
    }
    examples
}

fn run_examples(with_outside: bool) {
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    for page in pages().into_iter().chain([root("README.md")]) {
        let setup = r#"cp -R "$DATA"/examples/. .; gzip -dc "$DATA"/demo/perf.txt.gz > perf.txt
            pscat perf.txt > day.rec"#;
        let dir = sh(setup).run().dir;
        for Example { command, output } in examples(&page) {
            if !with_outside && OUTSIDE.iter().any(|program| command.contains(program)) {
                continue;
            }
            // `head` ends a pipeline early, which kills the likes of `sort`.
            let script = format!("cd \"$1\"\n{STAND_INS}\n{{ {command}\n}} || [ $? = 141 ]");
            let outcome = sh(script).arg(dir.path()).env("EXAMPLES", root("man/examples")).run();
            let context = format!("{}: $ {command}\n{}", page.display(), outcome.stderr);
            assert_eq!(outcome.status, 0, "{context}");
            let wanted: Vec<String> =
                output.iter().map(|line| words(line)).take_while(|line| line != "...").collect();
            let printed = outcome.stderr.clone() + &outcome.text();
            let printed: Vec<String> = printed.lines().take(wanted.len()).map(words).collect();
            assert_eq!(printed, wanted, "{context}");
        }
    }
}

#[test]
fn the_examples_run_and_print_what_they_show() {
    run_examples(false);
}

#[test]
#[ignore = "needs the programs that the examples call"]
fn the_examples_with_outside_programs_run() {
    run_examples(true);
}

#[test]
fn every_flag_is_in_its_page() {
    for tool in tools() {
        let page = root(&format!("man/{tool}.1"));
        let text = read(&page);
        let listed: Vec<&str> = text
            .lines()
            .filter(|line| line.starts_with(".It "))
            .flat_map(str::split_whitespace)
            .collect();
        let completions = sh(format!("{tool} --completions fish")).stdout();
        for line in completions.lines() {
            let words: Vec<&str> = line.split(" -d ").next().unwrap().split(' ').collect();
            for pair in words.windows(2) {
                let flag = match pair[0] {
                    "-l" => format!("-{}", pair[1]),
                    "-s" => pair[1].to_string(),
                    _ => continue,
                };
                assert!(
                    listed.windows(2).any(|it| it == ["Fl", &flag]),
                    "-{flag} is not in {tool}(1)"
                );
            }
        }
        assert!(!examples(&page).is_empty(), "{tool}(1) has no example");
        assert_contains(&read(root("man/pscat-intro.7")), &format!("Xr {tool} 1"));
    }
}

#[test]
#[ignore = "needs mandoc"]
fn the_pages_are_clean() {
    for page in pages() {
        // mandoc looks for the pages that this one refers to among those installed.
        let outcome = sh(r#"mandoc -Tlint "$1""#).arg(&page).run();
        assert!(outcome.status <= 1, "{}{}", outcome.text(), outcome.stderr);
        let text = outcome.text();
        let faults: Vec<&str> =
            text.lines().filter(|line| !line.contains("referenced manual not found")).collect();
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }
}
