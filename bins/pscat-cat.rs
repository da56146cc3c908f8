//! pscat-cat: give each sample a category.

use std::path::{Path, PathBuf};

use pscat::Result;
use pscat::cli::common::{EVENT, FORMAT, GUARD, SAMPLES};
use pscat::cli::{self, Common, Flag, Role, Session, Tool};
use pscat::filter::category::{self, Matcher, Preset, Rule, Rules};
use pscat::output::categories::Breakdown;
use pscat::profile::Events;
use pscat::record::Loss;

#[derive(Default)]
struct Options {
    sources: Vec<RuleSource>,
    explain: bool,
    report: bool,
    list_presets: bool,
    print_rules: bool,
}

enum RuleSource {
    File(PathBuf),
    Preset(Preset),
}

const CAT: Tool<Options> = Tool {
    name: "pscat-cat",
    about: "give each sample the category of the first rule that it matches",
    role: Role::Summary,
    operands: "[FILE]...",
    example: "perf script | pscat | pscat-cat --preset jvm --preset system --report",
    flags: &[
        Flag::path("rules", "FILE", "add these rules; see pscat-rules(5)", |o, path| {
            o.sources.push(RuleSource::File(path))
        }),
        Flag::value(
            "preset",
            "NAME",
            "add built-in rules (default: system)",
            |o: &mut Options, v| {
                Preset::parse(&v).map(|preset| o.sources.push(RuleSource::Preset(preset)))
            },
        )
        .choices(Preset::NAMES),
        Flag::switch("list-presets", "list the built-in rules", |o| o.list_presets = true),
        Flag::switch("print-rules", "print the rules that would be used", |o| o.print_rules = true),
        Flag::switch("explain", "add a tag that says which rule matched", |o| o.explain = true),
        Flag::switch("report", "print weight by category and function", |o| o.report = true),
    ],
    common: &[FORMAT, GUARD, EVENT, SAMPLES],
};

fn main() -> std::process::ExitCode {
    CAT.run(|options, session| {
        check(&options, &session.common, &session.inputs.paths)?;
        session.table_format()?;
        let out = session.out();
        if options.list_presets {
            let describe = |preset: &Preset| writeln!(out, "{:7} {}", preset.name, preset.about());
            return Preset::ALL.iter().try_for_each(describe);
        }
        let rules = load(&options.sources, session)?;
        if options.print_rules {
            return out.write(rules.text());
        }
        let mut matcher = Matcher::new(rules);
        if options.report {
            report(&mut matcher, session)?;
        } else {
            label(&mut matcher, &options, session)?;
        }
        matcher.warn(session.diagnostics());
        Ok(())
    })
}

fn check(
    options: &Options,
    Common { weighing, format, .. }: &Common,
    paths: &[PathBuf],
) -> Result<()> {
    let is_stdin = |path: &PathBuf| path == Path::new("-");
    let rules_on_stdin = options
        .sources
        .iter()
        .any(|source| matches!(source, RuleSource::File(path) if is_stdin(path)));
    let reads_records = !options.print_rules && !options.list_presets;
    let records_on_stdin = reads_records && (paths.is_empty() || paths.iter().any(is_stdin));
    let weighs = weighing.samples || weighing.event.is_some();
    let outputs = [options.explain, options.report, options.print_rules, options.list_presets];
    cli::refuse([
        (
            outputs.into_iter().filter(|given| *given).count() > 1,
            "choose --explain, --report, --print-rules or --list-presets",
        ),
        (weighs && !options.report, "--event and --samples need --report"),
        (format.is_some() && !options.report, "--format needs --report"),
        (
            !reads_records && !paths.is_empty(),
            "--print-rules and --list-presets read no records; name rules with --preset or --rules",
        ),
        (
            rules_on_stdin && records_on_stdin,
            "rules and records cannot both come from standard input",
        ),
    ])
}

fn load(sources: &[RuleSource], session: &Session) -> Result<Rules> {
    let mut rules = Rules::default();
    for source in if sources.is_empty() { &[RuleSource::Preset(Preset::DEFAULT)] } else { sources }
    {
        rules.read(match source {
            RuleSource::File(path) => session.inputs.open(path)?,
            RuleSource::Preset(preset) => preset.open(),
        })?;
    }
    Ok(rules)
}

fn label(matcher: &mut Matcher, options: &Options, session: &Session) -> Result<()> {
    let write = if options.explain { category::write_explained } else { category::write_labelled };
    session.inputs.each_record(|record| {
        let rule = if Loss::is_one(record) { None } else { matcher.first_match(record)? };
        match rule {
            Some(rule) => session.out().with(|out| write(record, rule, out)),
            None => session.out().write_line(record.as_bytes()),
        }
    })
}

fn report(matcher: &mut Matcher, session: &Session) -> Result<()> {
    let format = session.table_format()?;
    let mut events = Events::one(session.common.weighing.clone())
        .of_stacks()
        .with_footer(format.is_for_people());
    let start = |budget: &_| Breakdown::new(format, budget);
    let breakdown = session.summarize(&mut events, start, |breakdown, record, weighed| {
        let category = matcher.first_match(record)?.map_or(record.category(), Rule::category);
        breakdown.add(record, category, weighed.weight)
    })?;
    breakdown.write(&events, session.out())
}
