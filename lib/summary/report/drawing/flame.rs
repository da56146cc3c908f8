//! Flame graphs, drawn by inferno.

use std::collections::BTreeMap;

use inferno::flamegraph::color::{BackgroundColor, Color, PaletteMap};
use inferno::flamegraph::{self, Options, TextTruncateDirection};

use super::tree::{DrawnFrame, NARROW, Tree, Weights};
use crate::io::{Error, Result, printable};
use crate::record::Unit;
use crate::summary::report::palette::{Hue, Mix};
use crate::summary::table::percent;
use crate::tally;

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
    pub fn new(mut tree: Tree, colouring: ColourBy, unit: &Unit) -> Option<Flame> {
        let nodes = tree.finish();
        let mut colours = match colouring {
            ColourBy::Name => by_name(nodes),
            ColourBy::Category => by_category(nodes),
            ColourBy::Change => PaletteMap::default(),
        };
        for name in ["", NARROW] {
            colours.insert(name, Hue::NONE.shade(""));
        }
        // Browsers and inferno count in doubles.
        let factor = (tree.heaviest() >> 52) + 1;
        let mut drawn = 0;
        let line = |(mut line, weights): (String, Weights)| {
            let (new, old) = (weights.new / factor, weights.base / factor);
            drawn += new;
            if colouring == ColourBy::Change {
                line.extend([" ", itoa::Buffer::new().format(old)]);
            }
            line + " " + itoa::Buffer::new().format(new)
        };
        let lines = in_drawing_order(&tree).into_iter().map(line).collect();
        let caveat = caveat(&tree, unit);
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

/// Each stack once, ordered frame by frame. In byte order `read2` comes between `read` and
/// `read;copy`, and `read` would be drawn in two pieces.
fn in_drawing_order(tree: &Tree) -> Vec<(String, Weights)> {
    let mut stacks = Vec::new();
    tree.lines(|stack, weights| {
        // With room for its weights.
        stacks.push((String::with_capacity(stack.len() + 40) + stack, weights));
    });
    stacks.sort_unstable_by(|(a, _), (b, _)| {
        let shared = tally::common_len(a.as_bytes(), b.as_bytes());
        let next = |stack: &str| stack.as_bytes().get(shared).map(|&byte| (byte != b';', byte));
        next(a).cmp(&next(b))
    });
    stacks.dedup_by(|(stack, weights), (kept, sums)| {
        let is_same = stack == kept;
        if is_same {
            sums.add(*weights);
        }
        is_same
    });
    stacks
}

/// Warm colours like inferno's own, whose deep reds are too dark to read a name on.
fn by_name(nodes: &[DrawnFrame]) -> PaletteMap {
    let mut colours = PaletteMap::default();
    for DrawnFrame { name, .. } in nodes {
        let [r, g, b, _] = crc32fast::hash(name.as_bytes()).to_le_bytes();
        colours.insert(name, Color { r: 240 + r / 16, g: 135 + g / 3, b: 70 + b / 6 });
    }
    colours
}

/// A function has the hue of most of its own samples. One without any has that of its callees,
/// if they all agree.
fn by_category(nodes: &[DrawnFrame]) -> PaletteMap {
    let mut votes = BTreeMap::<&str, [Mix; 2]>::new();
    for node in nodes {
        let [own, total] = votes.entry(&node.name).or_default();
        own.merge(&node.sums.own_hues);
        total.merge(&node.sums.total_hues);
    }
    let mut colours = PaletteMap::default();
    for (name, [own, total]) in votes {
        let hue = if own.sum() > 0.0 { own.above(0.5) } else { total.above(0.99) };
        colours.insert(name, hue.unwrap_or(Hue::NONE).shade(name));
    }
    colours
}

/// Says what cannot be seen or searched for, if anything.
fn caveat(tree: &Tree, unit: &Unit) -> Option<String> {
    let mut sentences = Vec::new();
    let hidden = tree.hidden_share();
    if hidden > 0.0 {
        let share = percent((hidden * 1000.0).ceil() / 1000.0);
        sentences
            .push(format!("Search misses frames too narrow or deep to draw in up to {share}."));
    }
    if tree.has_shortened_names {
        sentences.push("Search misses the middle of long names.".into());
    }
    if tree.gone > 0 {
        sentences
            .push(format!("{} of the base is in stacks that have gone.", unit.show(tree.gone)));
    }
    (!sentences.is_empty()).then(|| sentences.join(" ") + " The HTML page shows more.")
}
