//! Flame graphs, drawn by inferno.

use std::collections::BTreeMap;

use inferno::flamegraph::color::{BackgroundColor, Color, PaletteMap};
use inferno::flamegraph::{self, Direction, Options, TextTruncateDirection};

use super::palette::{Hue, Mix};
use super::tree::{NARROW, Node, Tree, Weights};
use crate::io::{Error, Result, printable};
use crate::record::Unit;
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
    depth: usize,
    unit: Unit,
}

impl Flame {
    /// `None` if there is no weight to draw.
    pub fn new(mut tree: Tree, colouring: ColourBy, unit: &Unit) -> Option<Flame> {
        let nodes = tree.finish();
        let depth = nodes.iter().map(|node| node.depth + 1).max().unwrap_or(0);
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
        let line = |(stack, weights): (String, Weights)| {
            let [new, old] = weights.map(|weight| weight / factor);
            drawn += new;
            match colouring {
                ColourBy::Change => format!("{stack} {old} {new}"),
                _ => format!("{stack} {new}"),
            }
        };
        let lines = in_drawing_order(&tree).into_iter().map(line).collect();
        (drawn > 0).then_some(Flame { lines, factor, colours, depth, unit: unit.clone() })
    }

    /// A whole SVG file, with inferno's own zoom and search.
    pub fn document(mut self, title: &str) -> Result<String> {
        self.draw(|options| options.title = printable(title.as_bytes()))
    }

    /// An `<svg>` element for the page, root at the top. The page's script brings it to life.
    pub fn element(mut self) -> Result<String> {
        let svg = self.draw(|options| options.direction = Direction::Inverted)?;
        let frames = frames(&svg).ok_or_else(|| Error::invalid("inferno drew no frames"))?;
        let top = frames.split("<rect").filter_map(top_of).min().unwrap_or(0);
        let (height, factor, unit) =
            ((self.depth + 2) * FRAME_HEIGHT, self.factor, self.unit_name());
        Ok(format!(
            "<svg width=\"100%\" height=\"{height}\" data-factor=\"{factor}\" data-unit=\"{unit}\" \
            role=\"img\" aria-label=\"Flame graph\"><g transform=\"translate(0,-{top})\">{frames}</g></svg>"
        ))
    }

    fn unit_name(&self) -> &'static str {
        match self.unit {
            Unit::Count | Unit::Other(_) => "events",
            Unit::Nanoseconds => "ns",
            Unit::Bytes => "bytes",
        }
    }

    fn draw(&mut self, adjust: impl FnOnce(&mut Options<'_>)) -> Result<String> {
        let mut options = Options::default();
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
        adjust(&mut options);
        let (lines, mut svg) = (self.lines.iter().rev().map(String::as_str), Vec::new());
        flamegraph::from_lines(&mut options, lines, &mut svg)
            .map_err(|err| Error::invalid(format!("cannot draw the flame graph: {err}")))?;
        Ok(String::from_utf8_lossy(&svg).into_owned())
    }
}

/// Each stack once, ordered frame by frame. In byte order `read2` comes between `read` and
/// `read;copy`, and `read` would be drawn in two pieces.
fn in_drawing_order(tree: &Tree) -> Vec<(String, Weights)> {
    let mut stacks = Vec::new();
    tree.lines(|stack, weights| stacks.push((stack.to_string(), weights)));
    stacks.sort_unstable_by(|(a, _), (b, _)| {
        let shared = tally::common_len(a.as_bytes(), b.as_bytes());
        let next = |stack: &str| stack.as_bytes().get(shared).map(|&byte| (byte != b';', byte));
        next(a).cmp(&next(b))
    });
    stacks.dedup_by(|(stack, weights), (kept, sums)| {
        let is_same = stack == kept;
        if is_same {
            tally::add(sums, *weights);
        }
        is_same
    });
    stacks
}

/// Warm colours like inferno's own, whose deep reds are too dark to read a name on.
fn by_name(nodes: &[Node]) -> PaletteMap {
    let mut colours = PaletteMap::default();
    for Node { name, .. } in nodes {
        let [r, g, b, _] = crc32fast::hash(name.as_bytes()).to_le_bytes();
        colours.insert(name, Color { r: 240 + r / 16, g: 135 + g / 3, b: 70 + b / 6 });
    }
    colours
}

/// A function has the hue of most of its own samples. One without any has that of its callees,
/// if they all agree.
fn by_category(nodes: &[Node]) -> PaletteMap {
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

/// The `<g>` elements of the frames, without the page furniture around them.
fn frames(svg: &str) -> Option<&str> {
    let (_, rest) = svg.split_once("<svg id=\"frames\"")?;
    rest.split_once('>')?.1.strip_suffix("</svg></svg>")
}

fn top_of(rect: &str) -> Option<u32> {
    rect.split_once(" y=\"")?.1.split('"').next()?.parse().ok()
}
