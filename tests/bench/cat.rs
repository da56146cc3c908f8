//! pscat-cat against pscat, which it must keep up with, and alloc-fold against the script that it
//! replaces.

use std::io::{self, Write};
use std::path::Path;

use pscat::filter::category::Preset;

use crate::inputs::{Inputs, Recording};
use crate::measure::{compare, quoted};

pub fn run(inputs: &Inputs) {
    for Recording { name, text, records, .. } in inputs.recordings() {
        let mut commands: Vec<String> =
            Preset::NAMES.iter().map(|preset| format!("pscat-cat --preset {preset}")).collect();
        commands.push("pscat-cat --report".into());
        let mut rows = vec![("pscat", format!("pscat --quiet {text}"))];
        rows.extend(commands.iter().map(|it| (it.as_str(), format!("{it} --quiet {records}"))));
        compare(&format!("Categories on {name}"), &rows);
    }
    allocations(inputs);
}

fn allocations(inputs: &Inputs) {
    let report = inputs.generated("large_alloc.log", write_report);
    let mut rows = Vec::new();
    match std::env::var_os("PSCAT_ALLOC_SCRIPT") {
        Some(script) => rows.push((
            "edmAllocProfilerFoldStacks.py",
            format!("python3 {} {report}", quoted(Path::new(&script))),
        )),
        None => println!("(set PSCAT_ALLOC_SCRIPT to compare with edmAllocProfilerFoldStacks.py)"),
    }
    for command in ["alloc-fold", "alloc-fold --verbatim", "alloc-fold --records"] {
        rows.push((command, format!("{command} {report}")));
    }
    let megabytes = inputs.path("large_alloc.log").metadata().unwrap().len() / 1_000_000;
    compare(&format!("An allocation report ({megabytes} MB)"), &rows);
}

/// 50,000 records of up to 60 frames. Each shares its outer frames with an earlier one.
fn write_report(out: &mut dyn Write) -> io::Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut stacks = vec![vec![0]];
    writeln!(out, "# Benchmark")?;
    for _ in 0..50_000 {
        let mut stack = stacks[rng.usize(..stacks.len())].clone();
        stack.truncate(stack.len().saturating_sub(rng.usize(..6)).clamp(1, 50));
        stack.extend((0..rng.usize(1..=10)).map(|_| rng.u32(..5000)));
        let count = rng.u64(1..1000);
        writeln!(out, "count {count} requested {} actual {}", count * 20, count * 24)?;
        for (index, id) in stack.iter().rev().enumerate() {
            let name = format!("reco::Module{id}::produce(edm::Event&, std::vector<int> const&)");
            writeln!(out, "{index:4}# {name} at /src/reco/Module{id}.cc:{} ", id % 400 + 1)?;
        }
        stacks.push(stack);
    }
    Ok(())
}
