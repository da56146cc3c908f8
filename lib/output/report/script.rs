//! The page's script, joined from the modules in `script/`.

/// Each comes after those that it imports from.
const MODULES: &[&str] = &[
    include_str!("script/format.js"),
    include_str!("script/dom.js"),
    include_str!("script/profile.js"),
    include_str!("script/address.js"),
    include_str!("script/selection.js"),
    include_str!("script/costs.js"),
    include_str!("script/branches.js"),
    include_str!("script/search.js"),
    include_str!("script/hues.js"),
    include_str!("script/subjects.js"),
    include_str!("script/pen.js"),
    include_str!("script/canvas.js"),
    include_str!("script/flame.js"),
    include_str!("script/timeline.js"),
    include_str!("script/tables.js"),
    include_str!("script/overview.js"),
    include_str!("script/main.js"),
];

/// One file cannot import from itself, so the modules share a scope. For that, each import must
/// be on one line, and no two modules may declare the same name.
pub(super) fn lines() -> impl Iterator<Item = &'static str> {
    let lines = MODULES.iter().flat_map(|module| module.lines());
    let lines = lines.filter(|line| !line.starts_with("import "));
    lines.map(|line| line.strip_prefix("export ").unwrap_or(line))
}
