//! A function's costs beside its source.

use std::cmp::Reverse;
use std::os::unix::ffi::OsStrExt;
use std::time::SystemTime;

use super::Layout;
use super::files::{SourceFile, SourceFiles};
use super::function::{FunctionCost, LineCost};
use super::listing::{ListedRow, Listing, visible};
use super::program::Programs;
use crate::io::{plural, printable};
use crate::symbols::sources::show;

/// A listing for each file that `function` has lines in, the costliest first.
pub fn list(
    function: &FunctionCost,
    files: &mut SourceFiles<'_>,
    programs: &mut Programs,
    layout: &Layout,
) -> Vec<Listing> {
    let mut parts: Vec<&[LineCost]> = function.lines.chunk_by(|a, b| a.file == b.file).collect();
    parts.sort_by_key(|lines| Reverse(lines.iter().map(|line| line.cost.total).max()));
    let has_source = parts.iter().any(|lines| !lines[0].file.is_empty());
    let program = has_source.then(|| programs.open(&function.dso).ok()).flatten();
    let program = program.as_ref();
    let is_rebuilt = program.is_some_and(|program| program.contradicts(function));
    let dso = printable(&function.dso);

    let doubt = |file: &SourceFile| {
        let is_after = |time: Option<SystemTime>| time.is_some() && file.modified > time;
        let path = show(&file.path);
        let reason = if is_rebuilt {
            format!("{dso} is not the build that was recorded, so the lines of {path}")
        } else if is_after(program.and_then(|program| program.modified)) {
            format!("{path} is newer than {dso}, so its lines")
        } else if is_after(layout.recorded) {
            format!("{path} is newer than the records, so its lines")
        } else {
            return None;
        };
        Some(format!("{reason} may have moved; name the old tree with --source-path"))
    };
    let list_file = |lines: &[LineCost]| {
        if lines[0].file.is_empty() {
            return without_text(lines, None);
        }
        let file = files.get(&lines[0].file);
        match file.and_then(|file| Ok((with_text(lines, file, layout.context)?, doubt(file)))) {
            Ok((listing, doubt)) => Listing { doubts: doubt.into_iter().collect(), ..listing },
            Err(reason) => without_text(lines, Some(reason)),
        }
    };
    parts.into_iter().map(list_file).collect()
}

fn bare_row(line: &LineCost) -> ListedRow {
    ListedRow {
        cost: Some(line.cost),
        file: line.file.clone(),
        line: line.number,
        ..ListedRow::default()
    }
}

fn without_text(lines: &[LineCost], reason: Option<String>) -> Listing {
    let runs = vec![lines.iter().map(bare_row).collect()];
    Listing { title: lines[0].file.clone(), doubts: reason.into_iter().collect(), runs }
}

/// Fails if `file` cannot be the one that was compiled.
fn with_text(
    lines: &[LineCost],
    file: &SourceFile,
    context: Option<usize>,
) -> Result<Listing, String> {
    if let Some(last) = lines.last().and_then(|line| line.number)
        && last as usize > file.line_count()
    {
        return Err(format!(
            "{} has changed: it has {}, and the records name line {last}; \
            name the old tree with --source-path",
            show(&file.path),
            plural(file.line_count(), "line"),
        ));
    }
    let row = |place: usize| {
        let line = Some(place as u32 + 1);
        let cost = lines.binary_search_by_key(&line, |it| it.number).ok().map(|at| lines[at].cost);
        ListedRow { cost, line, text: Some(file.line(place).into()), ..bare_row(&lines[0]) }
    };
    let costly = lines.iter().filter_map(|line| Some(line.number? as usize - 1));
    let runs =
        visible(costly, file.line_count(), context).into_iter().map(|run| run.map(row).collect());
    let unnumbered = lines.iter().filter(|line| line.number.is_none());
    let runs = runs.chain(unnumbered.map(|line| vec![bare_row(line)])).collect();
    Ok(Listing { title: file.path.as_os_str().as_bytes().to_vec(), doubts: Vec::new(), runs })
}
