//! pscat-edit, pscat-unfold and pscat-export, against the stage that usually feeds them.

use pscat::output::export::ExportFormat;

use crate::inputs::{Inputs, Recording};
use crate::measure::{compare, has};

const EDITS: [&str; 6] = [
    "--hide '^std::'",
    "--show-from '^main$'",
    "--user-only --no-inlines",
    "--collapse-recursion",
    "--rename '<.*>' '<>'",
    "--normalize",
];

pub fn run(inputs: &Inputs) {
    let has_miller = has("mlr");
    for (index, Recording { name, text, records, .. }) in inputs.recordings().iter().enumerate() {
        // One line for each sample, since a folded profile is too short to time.
        let script = format!("awk -F'\\t' '{{ print $8 \";\" $12, $5 }}' {records}");
        let folded = inputs.made_by(&format!("{index}.samples.folded"), &script);
        let mut stages = vec![("pscat".to_string(), text)];
        stages.extend(EDITS.map(|flags| (format!("pscat-edit {flags}"), records)));
        stages.push(("pscat-unfold --comm-first".into(), &folded));
        stages.extend(
            ExportFormat::WORDS
                .iter()
                .map(|format| (format!("pscat-export --format {format}"), records)),
        );
        let mut rows: Vec<(&str, String)> = (stages.iter())
            .map(|(stage, input)| (stage.as_str(), format!("{stage} --quiet {input}")))
            .collect();
        if has_miller {
            let script = format!("mlr --itsv --implicit-tsv-header --ocsv cat {records}");
            rows.push(("mlr, from records to CSV without decoding", script));
        }
        compare(&format!("Editing, unfolding and exporting {name}"), &rows);
    }
}
