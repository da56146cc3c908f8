//! Time and peak memory of every tool for text, at one size of input and at ten times that.
//! The `data` group does the same for pscat-data.

use crate::inputs::Inputs;
use crate::made_up::Syntax;
use crate::measure::measure;

const DEPTH: usize = 20;

const TOOLS: &[(&str, Syntax)] = &[
    ("pscat", Syntax::PerfScript),
    ("alloc-fold", Syntax::Allocations),
    ("pscat-timers --mode wallclock", Syntax::Timers),
    ("pscat-unfold", Syntax::Folded),
    ("psfilter --ignore absent", Syntax::Records),
    ("pscat-edit --normalize", Syntax::Records),
    ("pscat-cat", Syntax::Records),
    ("pscat-wait --syscalls", Syntax::Syscalls),
    ("pscat-fold", Syntax::Records),
    ("pscat-fold --merge", Syntax::Records),
    ("pscat-top", Syntax::Records),
    ("pscat-hist --by symbol", Syntax::Records),
    ("pscat-calls", Syntax::Records),
    ("pscat-export --format jsonl", Syntax::Records),
    ("pscat-export --format pprof", Syntax::Records),
    ("pscat-export --format gecko", Syntax::Records),
    ("pscat-export --format speedscope", Syntax::Records),
    ("pscat-diff --base FILE", Syntax::Records),
    ("pscat-report", Syntax::Records),
];

/// The tools that spill, and so keep to their cap however long the names are.
const SPILLING: &[(&str, Syntax)] = &[
    ("alloc-fold", Syntax::Allocations),
    ("pscat-cat --report", Syntax::Records),
    ("pscat-fold", Syntax::Records),
    ("pscat-fold --merge", Syntax::Records),
    ("pscat-top", Syntax::Records),
    ("pscat-hist --by symbol", Syntax::Records),
    ("pscat-diff --base FILE", Syntax::Records),
    ("pscat-diff --folded --base FILE", Syntax::Records),
    ("pscat-report", Syntax::Records),
];

/// What the samples of an input look like.
#[derive(Clone, Copy, Debug)]
enum Shape {
    /// Random stacks, of which there are this many.
    Stacks(u64),
    /// Each sample has a leaf of its own, with a name this long.
    LongNames(u64),
    /// Each sample has a category of its own.
    Categories,
}

pub fn run(inputs: &Inputs) {
    for (kind, distinct) in [("100 distinct", 100), ("all distinct", u64::MAX)] {
        heading(&format!("Growth from 100,000 to 1,000,000 stacks of {DEPTH} frames, {kind}"));
        for &(command, format) in TOOLS {
            // A timer takes ten times the text of a frame.
            let samples = if format == Syntax::Timers { 10_000 } else { 100_000 };
            row(inputs, command, format, samples, Shape::Stacks(distinct));
        }
    }
    heading("Growth from 1,000,000 to 10,000,000 stacks, all distinct");
    row(inputs, "pscat-fold", Syntax::Records, 1_000_000, Shape::Stacks(u64::MAX));
    for len in [1000, 4000, 60_000] {
        heading(&format!("Growth from 20 MB to 200 MB of distinct names, {len} bytes each"));
        for &(command, format) in SPILLING {
            row(inputs, command, format, 20_000_000 / len, Shape::LongNames(len));
        }
    }
    heading("Growth from 100,000 to 1,000,000 categories");
    row(inputs, "pscat-cat --report", Syntax::Records, 100_000, Shape::Categories);
}

fn heading(title: &str) {
    println!(
        "\n{title}\n  {:32} {:>8} {:>8} {:>7} {:>8} {:>8}",
        "", "1x s", "10x s", "ratio", "1x MiB", "10x MiB"
    );
}

fn row(inputs: &Inputs, command: &str, format: Syntax, samples: u64, shape: Shape) {
    let scripts = [samples, 10 * samples].map(|samples| {
        let name = format!("{format:?}-{samples}-{shape:?}");
        let file = inputs.generated(&name, |out| {
            (0..samples).try_for_each(|n| out.write_all(sample(format, shape, n).as_bytes()))
        });
        // A run cannot be its own baseline.
        let base = || inputs.made_by(&format!("{name}.base"), &format!("sed 1d {file}"));
        let command =
            if command.contains("FILE") { &command.replace("FILE", &base()) } else { command };
        format!("{command} {file}")
    });
    let figures = measure(&scripts, 3);
    let (one, ten) = (figures[0], figures[1]);
    println!(
        "  {command:32} {:8.3} {:8.3} {:6.1}x {:8.1} {:8.1}",
        one.seconds,
        ten.seconds,
        ten.seconds / one.seconds,
        one.peak_mib,
        ten.peak_mib
    );
}

fn sample(format: Syntax, shape: Shape, number: u64) -> String {
    match shape {
        Shape::Stacks(distinct) => format.write([(stack(number % distinct), 1000)]),
        Shape::LongNames(len) => {
            let leaf = format!("T<{number}{}>::f", "x".repeat(len as usize));
            format.write([(vec!["main".into(), leaf], 1000)])
        }
        Shape::Categories => {
            format!("-\t-\t-\t-\t1\t1\tcycles\tapp\tc{number}\tf\t-\tf\t-\t-\t-\t-\n")
        }
    }
}

/// A random stack over 1,000 functions for each depth.
fn stack(seed: u64) -> Vec<String> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..DEPTH).map(|depth| format!("f{depth}_{}", rng.u32(..1000))).collect()
}
