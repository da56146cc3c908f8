//! The page's markup, one section after another. The script fills what has the class `live`.

use super::html::escaped;
use super::tables::StaticTables;
use super::{Changes, script};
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
    /// The length of each table; 0 for no limit.
    pub rows: usize,
    /// What to say about the events that the page does not hold.
    pub left_out: Vec<String>,
    pub tables: StaticTables,
    pub changes: Option<Changes>,
    pub data: String,
}

impl Page {
    pub fn write(&self, out: &Output) -> Result<()> {
        let (title, style) = (escaped(&self.title), include_str!("page.css"));
        writeln!(out, "{HEAD}<title>{title}</title>\n<style>\n{style}</style>\n</head>")?;
        writeln!(out, "<body data-rows=\"{}\">\n<main>\n<h1>{title}</h1>", self.rows)?;
        self.write_notices(out)?;
        self.tables.write_totals(out)?;
        if let Some(changes) = &self.changes {
            changes.write_table(out)?;
            out.write(changes.trend.as_bytes())?;
            write_flame(out, "differential", "Differential flame graph")?;
        }
        writeln!(
            out,
            "<section id=\"selection\" class=\"live\" aria-label=\"Selection\"></section>"
        )?;
        write_flame(out, "flame", "Flame graph")?;
        self.tables.write(out)?;
        writeln!(out, "</main>")?;
        write_data(out, "profile-data", &self.data)?;
        if let Some(changes) = &self.changes {
            write_data(out, "differential-data", &changes.data)?;
        }
        writeln!(out, "<script type=\"module\">")?;
        script::lines().try_for_each(|line| out.write_line(line.as_bytes()))?;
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
            <p id=\"notice\" class=\"notice\" hidden></p>"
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
