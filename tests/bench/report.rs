//! pscat-report against pscat-fold, which does the least that a flame graph needs.

use crate::inputs::{Inputs, Recording};
use crate::measure::compare;

pub fn run(inputs: &Inputs) {
    for (index, Recording { name, records, .. }) in inputs.recordings().into_iter().enumerate() {
        let page = format!("{index}.html");
        inputs.made_by(&page, &format!("pscat-cat {records} | pscat-report --quiet"));
        let megabytes = inputs.path(&page).metadata().unwrap().len() as f64 / 1e6;
        let rows = [
            ("pscat-fold", format!("pscat-fold --quiet {records}")),
            ("pscat-report", format!("pscat-report --quiet {records}")),
            ("pscat-report --svg", format!("pscat-report --quiet --svg {records}")),
            ("pscat-report --base", format!("pscat-report --quiet --base {records} {records}")),
        ];
        compare(&format!("The page for {name}, which is {megabytes:.1} MB"), &rows);
    }
}
