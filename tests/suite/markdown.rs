//! `--format markdown`, in every tool that prints a table.

use crate::util::{assert_contains, record, records, sh};

const TABLES: &[&str] = &[
    "pscat-top",
    "pscat-top --timeline",
    "pscat-top --summary",
    "pscat-hist --by comm",
    "pscat-calls",
    "pscat-calls --tree",
    "pscat-calls --peek .",
    "pscat-cat --report",
    "pscat-diff --base <(cat in in)",
    "pscat-trend",
];

const NAME: &str = "`a|b\\|<i>*c*</i>@team #1 [d](e)";

fn table(command: &str) -> String {
    let name = NAME.replace('|', "%7C");
    let input = record(&format!("time=1.0|comm={name}|stack=main;{name}"));
    sh(format!("{command} --format markdown in")).file("in", input).stdout()
}

#[test]
fn figures_are_readable_and_the_footer_follows() {
    let input = records(["event=cpu-clock value=1500000 stack=a_b"]);
    let wanted = concat!(
        "| self | self% | total | total% | samples | symbol |\n",
        "| ---: | ---: | ---: | ---: | ---: | :--- |\n",
        "| 1.50ms | 100.0% | 1.50ms | 100.0% | 1 | `a_b` |\n",
        "\ntotal: 1.50ms of cpu-clock in 1 sample\n",
    );
    let text = sh("pscat-top --format markdown").stdin(input).stdout();
    assert!(text.starts_with(wanted), "{text}");
}

#[test]
fn names_are_code_and_every_row_has_all_its_cells() {
    for command in TABLES {
        let text = table(command);
        assert_contains(&text, &format!("{} ``", NAME.replace('|', "\\|")));
        let rows = text.lines().filter(|line| line.starts_with('|'));
        let widths: Vec<usize> =
            rows.map(|row| row.replace("\\|", "").matches('|').count()).collect();
        assert!(widths.len() > 2 && widths.iter().all(|width| *width == widths[0]), "{text}");
    }
}

#[test]
fn a_name_in_the_footer_is_escaped() {
    let script =
        sh("pscat-diff --format markdown --base '<b>@a_b' -").file("<b>@a_b", record("stack=f"));
    assert_contains(&script.stdin(record("stack=f")).stdout(), r"against \<b\>@&#8288;a\_b");
}

#[test]
#[ignore = "needs cmark-gfm"]
fn the_parser_that_github_uses_shows_the_name_as_it_is() {
    for command in TABLES {
        let html = sh("cmark-gfm --unsafe -e table -e autolink").stdin(table(command)).stdout();
        assert_contains(
            &html,
            &format!("{}</code></td>", NAME.replace('<', "&lt;").replace('>', "&gt;")),
        );
        assert!(!html.contains("<i>") && !html.contains("<a ") && !html.contains("<em>"), "{html}");
    }
}
