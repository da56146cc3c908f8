//! The scripts of the page and of the drawing, joined from the modules in `script/`.

/// Each comes after those that it imports from.
const PAGE: &[&str] = &[
    include_str!("script/format.js"),
    include_str!("script/names.js"),
    include_str!("script/dom.js"),
    include_str!("script/profile.js"),
    include_str!("script/address.js"),
    include_str!("script/selection.js"),
    include_str!("script/command.js"),
    include_str!("script/costs.js"),
    include_str!("script/branches.js"),
    include_str!("script/search.js"),
    include_str!("script/hues.js"),
    include_str!("script/subjects.js"),
    include_str!("script/changes.js"),
    include_str!("script/pen.js"),
    include_str!("script/canvas.js"),
    include_str!("script/flame.js"),
    include_str!("script/timeline.js"),
    include_str!("script/rows.js"),
    include_str!("script/functions.js"),
    include_str!("script/calls.js"),
    include_str!("script/choices.js"),
    include_str!("script/sheets.js"),
    include_str!("script/comparison.js"),
    include_str!("script/overview.js"),
    include_str!("script/main.js"),
];

const DRAWING: &[&str] = &[
    include_str!("script/format.js"),
    include_str!("script/names.js"),
    include_str!("script/drawing.js"),
];

pub(super) fn of_page() -> impl Iterator<Item = &'static str> {
    lines(PAGE)
}

pub(super) fn of_drawing() -> impl Iterator<Item = &'static str> {
    lines(DRAWING)
}

/// One file cannot import from itself, so the modules share a scope. For that, each import must
/// be on one line, and no two modules may declare the same name.
fn lines(modules: &'static [&str]) -> impl Iterator<Item = &'static str> {
    let lines = modules.iter().flat_map(|module| module.lines());
    let lines = lines.filter(|line| !line.starts_with("import "));
    lines.map(|line| line.strip_prefix("export ").unwrap_or(line))
}
