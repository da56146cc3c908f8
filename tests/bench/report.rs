//! pscat-report against pscat-fold, which does the least that a flame graph needs.

use std::path::Path;

use crate::inputs::{Inputs, Recording};
use crate::made_up::Syntax;
use crate::measure::{self, compare, has, measure, quoted};

pub fn run(inputs: &Inputs) {
    for (index, Recording { name, records, base, .. }) in
        inputs.recordings().into_iter().enumerate()
    {
        let page = format!("{index}.html");
        inputs.made_by(&page, &format!("pscat-cat {records} | pscat-report --quiet"));
        let megabytes = inputs.path(&page).metadata().unwrap().len() as f64 / 1e6;
        let rows = [
            ("pscat-fold", format!("pscat-fold --quiet {records}")),
            ("pscat-report", format!("pscat-report --quiet {records}")),
            ("pscat-report --svg", format!("pscat-report --quiet --svg {records}")),
            ("pscat-report --base", format!("pscat-report --quiet --base {base} {records}")),
        ];
        compare(&format!("The page for {name}, which is {megabytes:.1} MB"), &rows);
        if has("chromium") {
            let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/browser/speed.py");
            measure::run(&format!(
                "python3 -B {} {}",
                quoted(&script),
                quoted(&inputs.path(&page))
            ));
        }
        let pruned = was_pruned(&inputs.path(&page));
        println!("  {}", if pruned { "frames were pruned" } else { "nothing was pruned" });
    }
    distinct_stacks(inputs);
}

fn was_pruned(page: &Path) -> bool {
    let script = format!(
        r#"sed -n 's/^<script id="profile-data"[^>]*>\([^<]*\).*/\1/p' {} | base64 -d | gzip -d | sed -n 1p"#,
        quoted(page)
    );
    let output = measure::shell(&script).output().unwrap();
    assert!(output.status.success() && !output.stdout.is_empty());
    String::from_utf8_lossy(&output.stdout).contains(r#""kind":"pruned""#)
}

fn distinct_stacks(inputs: &Inputs) {
    let records = inputs.generated("ten-million", |out| {
        let mut rng = fastrand::Rng::with_seed(1);
        (0..10_000_000).try_for_each(|_| {
            let stack: Vec<String> =
                (0..8).map(|depth| format!("f{depth}_{}", rng.u32(..1000))).collect();
            out.write_all(Syntax::Records.write([(stack, 1000)]).as_bytes())
        })
    });
    let page = inputs.path("ten-million.html");
    let figures = measure(&[format!("pscat-report {records} > {}", quoted(&page))], 1)[0];
    println!(
        "\nThe page for ten million distinct stacks is {:.1} MB, and takes {:.1} s and {:.0} MiB",
        page.metadata().unwrap().len() as f64 / 1e6,
        figures.seconds,
        figures.peak_mib
    );
}
