//! The markup of the drawing. `script/drawing.js` gives it its zoom and its search.

use super::visible::{LONGEST_NAME, LONGEST_TITLE, Placed};
use crate::io::{Output, Result, percent, printable};
use crate::output::report::html::grouped;
use crate::output::report::palette::Colour;
use crate::output::report::script;
use crate::record::Unit;
use crate::table::Screen;

const ROW_HEIGHT: usize = 18;
/// Room for the title and the search, and then for each line of notes.
const BAR_HEIGHT: usize = 84;
const NOTE_HEIGHT: usize = 16;
/// Until the script has measured the window, names are cut as if a whole row held this many letters.
const LETTERS: f64 = 140.0;
const STYLE: &str = include_str!("drawing.css");

pub(super) struct Svg<'a> {
    pub title: &'a str,
    pub notes: Vec<String>,
    pub unit: &'a Unit,
    pub names: &'a [String],
    pub boxes: &'a [Placed],
}

impl Svg<'_> {
    pub fn write(&self, colour: impl Fn(&Placed) -> Colour, out: &Output) -> Result<()> {
        let top = BAR_HEIGHT + NOTE_HEIGHT * self.notes.len() + 4;
        let rows = self.boxes.iter().map(|it| it.depth + 1).max().unwrap_or(0);
        let (height, title) = (top + rows * ROW_HEIGHT + 8, text(self.title, LONGEST_NAME));
        let unit = text(&printable(self.unit.word().as_encoded()), LONGEST_TITLE).replace('"', "");
        writeln!(
            out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
            <svg xmlns=\"http://www.w3.org/2000/svg\" xmlns:fg=\"urn:pscat:flame-graph\" \
            width=\"100%\" height=\"{height}\">\n<title>{title}</title>\n<style>\n{STYLE}</style>\n\
            <rect class=\"paper\" width=\"100%\" height=\"100%\"/>"
        )?;
        for (place, note) in (1..).zip(&self.notes) {
            let (y, note) = (BAR_HEIGHT + place * NOTE_HEIGHT - 4, text(note, LONGEST_NAME));
            writeln!(out, "<text class=\"note\" x=\"1%\" y=\"{y}\">{note}</text>")?;
        }
        writeln!(out, "<svg id=\"frames\" x=\"1%\" y=\"{top}\" width=\"98%\" fg:unit=\"{unit}\">")?;
        self.boxes.iter().try_for_each(|it| self.write_box(it, colour(it), out))?;
        writeln!(out, "</svg>")?;
        for (id, name) in self.names.iter().enumerate().filter(|(_, name)| is_long(name)) {
            let mark =
                if Screen::shorten(name, LONGEST_NAME) == *name { "" } else { " class=\"cut\"" };
            writeln!(out, "<desc id=\"name{id}\"{mark}>{}</desc>", text(name, LONGEST_NAME))?;
        }
        writeln!(
            out,
            "<g id=\"bar\"><rect class=\"paper\" width=\"100%\" height=\"{BAR_HEIGHT}\"/>\
            <text class=\"heading\" x=\"1%\" y=\"20\">{title}</text></g>\n<script><![CDATA[\n\"use strict\";"
        )?;
        script::of_drawing().try_for_each(|line| out.write_line(line.as_bytes()))?;
        writeln!(out, "]]></script>\n</svg>")
    }

    fn write_box(&self, placed: &Placed, Colour([r, g, b]): Colour, out: &Output) -> Result<()> {
        let Placed { depth, start, weight, cut, .. } = *placed;
        let name = match placed.name {
            Some(id) => &self.names[id],
            None if depth == 0 => "all",
            None => "[narrow frames]",
        };
        let class = if placed.name.is_some() { "" } else { " class=\"stub\"" };
        let mut extra = if cut > 0 { format!(" fg:cut=\"{cut}\"") } else { String::new() };
        if let Some(id) = placed.name.filter(|_| is_long(name)) {
            extra += &format!(" fg:name=\"name{id}\"");
        }
        let [x, share] = [start, weight].map(|part| part as f64 / self.boxes[0].weight as f64);
        let amount = match self.unit {
            Unit::Count | Unit::Other(_) => format!("{} events", grouped(weight)),
            unit => unit.show(weight),
        };
        let label = match (share * LETTERS) as usize {
            ..4 => String::new(),
            room => text(name, room),
        };
        let (y, left, width) = (depth * ROW_HEIGHT, 100.0 * x, 100.0 * share);
        writeln!(
            out,
            "<g{class}><title>{} ({amount}, {})</title><rect x=\"{left:.4}%\" y=\"{y}\" \
            width=\"{width:.4}%\" height=\"{}\" fill=\"rgb({r},{g},{b})\" fg:x=\"{start}\" \
            fg:w=\"{weight}\"{extra}/><text x=\"{left:.4}%\" dx=\"3\" y=\"{}\">{label}</text></g>",
            text(name, LONGEST_TITLE),
            percent(share),
            ROW_HEIGHT - 1,
            y + 13,
        )
    }
}

fn is_long(name: &str) -> bool {
    Screen::shorten(name, LONGEST_TITLE) != name
}

/// At most `width` columns of `text`, safe between tags.
fn text(text: &str, width: usize) -> String {
    let text = printable(text.as_bytes()).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    Screen::shorten(&text, width).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
