//! The page's markup, one section after another. The script fills what has the class `live`, and
//! takes the place of what has the class `still`.

use super::html::escaped;
use super::tables::StaticTables;
use super::{Comparisons, script};
use crate::io::{Output, Result, interrupt};

/// The policy has the browser enforce that nothing is fetched.
const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
"#;

pub(super) struct Page {
    pub title: String,
    /// Whether the user gave it. Otherwise it follows the event.
    pub has_own_title: bool,
    /// The length of each table; 0 for no limit.
    pub rows: usize,
    /// What to say about the events that the page does not hold.
    pub left_out: Vec<String>,
    pub tables: StaticTables,
    pub comparisons: Option<Comparisons>,
    pub data: String,
}

impl Page {
    pub fn write(&self, out: &Output) -> Result<()> {
        let (title, style) = (escaped(&self.title), include_str!("page.css"));
        writeln!(out, "{HEAD}<title>{title}</title>\n<style>\n{style}</style>\n</head>")?;
        let Page { rows, has_own_title, .. } = self;
        writeln!(
            out,
            "<body data-rows=\"{rows}\" data-own-title=\"{has_own_title}\">\n<main>\n\
            <header id=\"top\"><h1>{title}</h1><div id=\"choices\" class=\"live\"></div></header>"
        )?;
        self.write_notices(out)?;
        self.tables.write_totals(out)?;
        if let Some(comparisons) = &self.comparisons {
            out.write(comparisons.changes.as_bytes())?;
            write_flame(out, "differential", "Differential flame graph")?;
            out.write(comparisons.trend.as_bytes())?;
            for (event, reason) in &comparisons.set_aside {
                let (event, reason) = (escaped(event), escaped(reason));
                writeln!(out, "<p class=\"set-aside\" data-event=\"{event}\" hidden>{reason}</p>")?;
            }
        }
        writeln!(
            out,
            "<section id=\"selection\" class=\"live\" aria-label=\"Selection\"></section>"
        )?;
        write_flame(out, "flame", "Flame graph")?;
        self.tables.write(out)?;
        writeln!(out, "</main>")?;
        write_data(out, "profile-data", &self.data)?;
        for (place, data) in self.comparisons.iter().flat_map(|it| &it.data).enumerate() {
            write_data(out, &format!("comparison-{place}"), data)?;
        }
        writeln!(out, "<script type=\"module\">")?;
        script::of_page().try_for_each(|line| out.write_line(line.as_bytes()))?;
        writeln!(out, "</script>\n</body>\n</html>")
    }

    fn write_notices(&self, out: &Output) -> Result<()> {
        let notice = |text: &str| writeln!(out, "<p class=\"notice\">{}</p>", escaped(text));
        if interrupt::has_come() {
            notice("The input was interrupted, so this page may not cover the whole run.")?;
        }
        for message in &self.left_out {
            notice(&format!("This page {message}."))?;
        }
        writeln!(
            out,
            "<noscript><p class=\"notice\">The flame graph, the timeline and the search need \
            scripts. The tables below do not.</p></noscript>\n\
            <p id=\"notice\" class=\"notice\" hidden></p>\n\
            <p id=\"link\" class=\"notice\" role=\"status\"></p>"
        )
    }
}

fn write_flame(out: &Output, id: &str, heading: &str) -> Result<()> {
    writeln!(
        out,
        "<section id=\"{id}\" class=\"flame live\" aria-labelledby=\"{id}-heading\">\
        <header><h2 id=\"{id}-heading\">{heading}</h2></header></section>"
    )
}

fn write_data(out: &Output, id: &str, data: &str) -> Result<()> {
    writeln!(out, "<script id=\"{id}\" type=\"application/gzip\">{data}</script>")
}
