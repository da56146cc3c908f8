//! The files whose symbols were missing, and what to do about each.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use crate::io::{Diagnostics, plural, printable};
use crate::record::TextBuf;
use crate::symbols::{Missing, Search};

#[derive(Default)]
pub struct Gaps(HashMap<TextBuf, Nameless>);

/// The samples that lack a name in one file.
struct Nameless {
    why: Missing,
    samples: u64,
    /// The number of the last of them.
    last: Option<u64>,
}

impl Gaps {
    /// Counts the sample with this `number`, unless it is counted for `file` already.
    pub fn add_sample(&mut self, file: &TextBuf, why: Missing, number: u64) {
        match self.0.get_mut(file) {
            Some(lack) => lack.samples += u64::from(lack.last.replace(number) != Some(number)),
            None => {
                self.0.insert(file.clone(), Nameless { why, samples: 1, last: Some(number) });
            }
        }
    }

    pub fn merge(&mut self, other: &Gaps) {
        for (file, &Nameless { why, samples, .. }) in &other.0 {
            let none = Nameless { why, samples: 0, last: None };
            self.0.entry(file.clone()).or_insert(none).samples += samples;
        }
    }

    /// Names the files that matter most, with their share of `samples`. `misfits` says for each
    /// why the files that `search` led to were of no use.
    pub fn warn(
        &self,
        samples: u64,
        search: &Search,
        misfits: &BTreeMap<Vec<u8>, BTreeSet<String>>,
        diagnostics: &Diagnostics,
    ) {
        const SHOWN: usize = 5;
        let mut files: Vec<_> = self.0.iter().collect();
        files.sort_by_key(|&(file, lack)| (Reverse(lack.samples), file));
        let (mut named, mut clauses, mut remedies) = (Vec::new(), Vec::new(), Vec::new());
        for &(file, &Nameless { why, samples: lacking, .. }) in files.iter().take(SHOWN) {
            if let Some(misfits) = misfits.get(&*file.as_text().decode()) {
                if clauses.is_empty() {
                    clauses.push(format!("looked {}", search.places()));
                }
                clauses.extend(misfits.iter().take(SHOWN).cloned());
            }
            let (file, share) = (printable(&file.as_text().decode()), share(lacking, samples));
            named.push(format!("{file} ({}, {share} of samples)", reason(why)));
            if !remedies.contains(&remedy(why)) {
                remedies.push(remedy(why));
            }
        }
        let (mut list, remedies) = (named.join(", "), [clauses, remedies].concat().join("; "));
        if files.len() > SHOWN {
            list += &format!(" and {}", plural(files.len() - SHOWN, "more file"));
        }
        if !files.is_empty() {
            diagnostics.warn("symbols", format_args!("no symbols for {list}; {remedies}"));
        }
    }
}

/// `part` as a percentage that never shows as 0.
pub fn share(part: u64, all: u64) -> String {
    match 100.0 * part as f64 / all as f64 {
        ..0.05 => "under 0.1%".into(),
        percent => format!("{percent:.1}%"),
    }
}

fn reason(why: Missing) -> &'static str {
    match why {
        Missing::NotFound | Missing::Kernel | Missing::JitMap(_) => "not found",
        Missing::OtherBuild => "another build",
        Missing::OldJitMap => "older than its process",
        Missing::Stripped => "stripped",
        Missing::JitDump => "its jitdump file is not found",
        Missing::JitTimes => "addresses were reused",
    }
}

fn remedy(why: Missing) -> String {
    match why {
        Missing::NotFound | Missing::OtherBuild => {
            "give pscat-data --symfs a directory with the recorded files, or try its --debuginfod"
                .into()
        }
        Missing::Stripped => "install the debug symbols, or try pscat-data --debuginfod".into(),
        Missing::Kernel => {
            "give pscat-data --kallsyms a copy of /proc/kallsyms that root made there".into()
        }
        Missing::OldJitMap => "if that map is the right one, give pscat-data --symfs /tmp".into(),
        Missing::JitMap(runtime) => {
            format!(
                "{}, or put the map in the --symfs of pscat-data under that name",
                runtime.remedy()
            )
        }
        Missing::JitDump => "put the jit-PID.dump file in the --symfs of pscat-data".into(),
        Missing::JitTimes => "record with -k mono, the clock of jitdump files".into(),
    }
}
