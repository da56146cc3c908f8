//! The main pipeline against inferno, and against the cost of the pipes alone.

use crate::inputs::{Inputs, Recording};
use crate::measure::{compare, has, shell};
use crate::recorded::PerfData;

pub fn run(inputs: &Inputs) {
    let has_inferno = has("inferno-collapse-perf");
    for Recording { name, text, records, .. } in
        inputs.recordings().into_iter().chain(fresh(inputs))
    {
        // A recording without CPUs gets a test that costs as much.
        let has_cpus =
            shell(&format!("psfilter --cpu 0-999 {records} &> /dev/null")).status().unwrap();
        let filter = if has_cpus.success() { "psfilter --cpu 0-999" } else { "psfilter" };
        let piped = [
            "inferno-collapse-perf -q".to_string(),
            format!("pscat --quiet | {filter} | pscat-fold --quiet"),
            "cat | cat | cat".to_string(),
        ];
        let labels = piped
            .clone()
            .map(|stages| format!("cat | {}", stages.replace(" --quiet", "").replace(" -q", "")));
        let rows: Vec<(&str, String)> = (labels.iter().zip(&piped))
            .skip(usize::from(!has_inferno))
            .map(|(label, stages)| (label.as_str(), format!("cat {text} | {stages}")))
            .collect();
        compare(&format!("The main pipeline on {name}, through pipes"), &rows);

        let mut rows = Vec::new();
        let from_file = format!("pscat --quiet {text} | pscat-fold --quiet");
        if has_inferno {
            rows.push(("inferno-collapse-perf FILE", format!("inferno-collapse-perf -q {text}")));
        }
        rows.push(("pscat FILE | pscat-fold", from_file));
        rows.push(("pscat alone", format!("pscat --quiet {text}")));
        rows.push(("pscat --jobs 2 alone", format!("pscat --quiet --jobs 2 {text}")));
        rows.push(("psfilter alone", format!("{filter} {records}")));
        rows.push(("pscat-fold alone", format!("pscat-fold --quiet {records}")));
        rows.push(("pscat-fold --merge alone", format!("pscat-fold --merge {records}")));
        compare(&format!("The main pipeline on {name}, from a file"), &rows);
    }
}

/// Beside the repeated demo, whose stacks recur exactly, one that is recorded now.
fn fresh(inputs: &Inputs) -> Option<Recording> {
    let can_record =
        inputs.are_default() && ["perf", "c++", "node", "python3"].into_iter().all(has);
    let PerfData { file, setup, .. } = can_record.then(|| PerfData::usual(inputs))??;
    inputs.made_by(
        "runtimes.txt",
        &format!("{setup}; perf script --no-inline -i {file} 2> /dev/null"),
    );
    Some(inputs.recording("Node.js, Python and g++", "runtimes"))
}
