//! Flame graphs, drawn by inferno.

use std::collections::{BTreeMap, BTreeSet};

use inferno::flamegraph::color::{BackgroundColor, Color, PaletteMap};
use inferno::flamegraph::{self, Options, TextTruncateDirection};

use super::visible::{NARROW, Visible};
use crate::io::{Error, Result, percent, printable};
use crate::output::report::palette::{Hue, Mix};
use crate::record::Unit;

const FRAME_HEIGHT: usize = 18;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ColourBy {
    Name,
    Category,
    /// Red for what grew since the baseline, blue for what shrank.
    Change,
}

pub(super) struct Flame {
    /// Folded stacks, from left to right.
    lines: Vec<String>,
    /// What one unit of weight in `lines` stands for; more than 1 only if the sums are huge.
    factor: i128,
    colours: PaletteMap,
    /// What the drawing leaves out.
    caveat: Option<String>,
    unit: Unit,
}

impl Flame {
    /// `None` if there is no weight to draw.
    pub fn new(mut visible: Visible, colouring: ColourBy, unit: &Unit) -> Option<Flame> {
        visible.close();
        let names = visible.names();
        let mut colours = match colouring {
            ColourBy::Name => by_name(&names),
            ColourBy::Category => by_category(&visible, &names),
            ColourBy::Change => PaletteMap::default(),
        };
        for name in ["", NARROW] {
            colours.insert(name, Hue::NONE.shade(""));
        }
        // Browsers and inferno count in doubles.
        let [[new, base], _] = visible.sums();
        let factor = (new.max(base) >> 52) + 1;
        let (mut lines, mut drawn) = (Vec::new(), 0);
        visible.lines(&names, |stack, weights| {
            let [new, base] = weights.map(|weight| weight / factor);
            drawn += new;
            lines.push(match colouring {
                ColourBy::Change => format!("{stack} {base} {new}"),
                _ => format!("{stack} {new}"),
            });
        });
        let caveat = caveat(&visible, unit);
        (drawn > 0).then_some(Flame { lines, factor, colours, caveat, unit: unit.clone() })
    }

    fn unit_name(&self) -> &'static str {
        match self.unit {
            Unit::Count | Unit::Other(_) => "events",
            Unit::Nanoseconds => "ns",
            Unit::Bytes => "bytes",
        }
    }

    /// A whole SVG file, with inferno's own zoom and search.
    pub fn document(mut self, title: &str) -> Result<String> {
        let mut options = Options::default();
        options.title = printable(title.as_bytes());
        options.subtitle = self.caveat.take();
        options.count_name = self.unit_name().into();
        options.factor = self.factor as f64;
        options.frame_height = FRAME_HEIGHT;
        options.min_width = 0.0;
        options.deterministic = true;
        // The one way to keep inferno from sorting the lines. It draws the last one first.
        options.flame_chart = true;
        options.text_truncate_direction = TextTruncateDirection::Right;
        options.bgcolors = Some(BackgroundColor::Flat(Color { r: 250, g: 250, b: 250 }));
        options.palette_map = Some(&mut self.colours);
        let (lines, mut svg) = (self.lines.iter().rev().map(String::as_str), Vec::new());
        flamegraph::from_lines(&mut options, lines, &mut svg)
            .map_err(|err| Error::invalid(format!("cannot draw the flame graph: {err}")))?;
        String::from_utf8(svg).map_err(|_| Error::invalid("cannot draw the flame graph as UTF-8"))
    }
}

/// Warm colours like inferno's own, whose deep reds are too dark to read a name on.
fn by_name(names: &[String]) -> PaletteMap {
    let mut colours = PaletteMap::default();
    for name in names {
        let [r, g, b, _] = crc32fast::hash(name.as_bytes()).to_le_bytes();
        colours.insert(name, Color { r: 240 + r / 16, g: 135 + g / 3, b: 70 + b / 6 });
    }
    colours
}

/// A function has the hue of most of its own samples. One without any has that of its callees,
/// if they all agree.
fn by_category(Visible { tree, .. }: &Visible, names: &[String]) -> PaletteMap {
    let mut votes = BTreeMap::<&str, [Mix; 2]>::new();
    for hue in tree.portions.iter().map(|portion| portion.amount.hue).collect::<BTreeSet<_>>() {
        let totals = tree.totals(|weights| if weights.hue == hue { weights.new } else { 0 });
        for ((node, portions), total) in tree.walk().zip(totals).skip(1) {
            let [own_votes, total_votes] = votes.entry(&names[node.frame as usize]).or_default();
            let own = portions.iter().filter(|it| !it.is_cut && it.amount.hue == hue);
            own_votes.add(hue, own.map(|portion| portion.amount.new).sum());
            total_votes.add(hue, total);
        }
    }
    let mut colours = PaletteMap::default();
    for (name, [own, total]) in votes {
        let hue = if own.sum() > 0.0 { own.above(0.5) } else { total.above(0.99) };
        colours.insert(name, hue.unwrap_or(Hue::NONE).shade(name));
    }
    colours
}

/// Says what cannot be seen or searched for, if anything.
fn caveat(visible: &Visible, unit: &Unit) -> Option<String> {
    let mut sentences = Vec::new();
    let [[all, _], [cut, _]] = visible.sums();
    let hidden = cut as f64 / all.max(1) as f64;
    if hidden > 0.0 {
        let share = percent((hidden * 1000.0).ceil() / 1000.0);
        sentences
            .push(format!("Search misses frames too narrow or deep to draw in up to {share}."));
    }
    if visible.has_shortened_names() {
        sentences.push("Search misses the middle of long names.".into());
    }
    if visible.gone > 0 {
        sentences
            .push(format!("{} of the base is in stacks that have gone.", unit.show(visible.gone)));
    }
    (!sentences.is_empty()).then(|| sentences.join(" ") + " The HTML page shows more.")
}
