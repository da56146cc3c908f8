//! A call tree as text for the page: columns of numbers, gzipped, in base64.
//!
//! `script/profile.js` reads it. First comes a line of JSON, and then these columns of varints:
//!
//! ```text
//! for each node      its frame: 0 for the next one that is new, else its number plus 1
//!                    how many levels it lies above a callee of the node before it
//!                    how many portions it has
//! for each portion   its event; its category
//!                    its tick, less that of the one before it in its node
//!                    its samples; its weight; its waiter
//! ```

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;

use super::frames::{FrameEntry, PRUNED};
use super::tree::{Alike, PageTree};
use crate::io::{Error, Result};
use crate::profile::Labels;
use crate::profile::tree::Portion;
use crate::tally::varint;

/// Packs `tree`, after shrinking it as far as it takes to fit in `allowance` bytes.
pub(super) fn within(
    allowance: usize,
    mut tree: PageTree,
    about: &impl Serialize,
) -> Result<String> {
    tree.stacks.close();
    let labels = tree.stacks.labels();
    loop {
        let packed = gzipped(&mut tree, about, &labels).map_err(cannot_pack)?;
        let len = packed.len().div_ceil(3) * 4;
        if len <= allowance || !tree.shrink(0.9 * allowance as f64 / len as f64) {
            return Ok(BASE64_STANDARD.encode(&packed));
        }
    }
}

/// The bytes that `part` of a preface takes in the page.
pub(in crate::output::report) fn packed_len(part: &impl Serialize) -> Result<usize> {
    let packed = start_gzip(part).and_then(GzEncoder::finish).map_err(cannot_pack)?;
    Ok(packed.len().div_ceil(3) * 4)
}

fn cannot_pack(err: std::io::Error) -> Error {
    Error::invalid(format!("cannot pack the page's data: {err}"))
}

fn start_gzip(preface: &impl Serialize) -> std::io::Result<GzEncoder<Vec<u8>>> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::new(4));
    gzip.write_all(&serde_json::to_vec(preface)?)?;
    gzip.write_all(b"\n")?;
    Ok(gzip)
}

#[derive(Serialize)]
struct Preface<'a, About> {
    #[serde(flatten)]
    about: &'a About,
    frames: Vec<FrameEntry>,
    nodes: usize,
    portions: usize,
    /// The times are text, since a double cannot hold them all.
    ticks: Option<serde_json::Value>,
}

#[derive(Default)]
struct PackedColumns {
    frames: Vec<u8>,
    rises: Vec<u8>,
    lengths: Vec<u8>,
    events: Vec<u8>,
    categories: Vec<u8>,
    ticks: Vec<u8>,
    samples: Vec<u8>,
    weights: Vec<u8>,
    waiters: Vec<u8>,
    /// The tree's numbers of the frames, in the order in which they were met.
    met: Vec<u32>,
    /// What stands for each frame of the tree in `frames`.
    codes: Vec<u32>,
    nodes: usize,
    /// The depth that a callee of the last node would have.
    next_depth: u32,
}

impl PackedColumns {
    fn push_node(&mut self, frame: u32, depth: u32, portions: &[Portion<Alike>]) {
        let code = &mut self.codes[frame as usize];
        varint::push(&mut self.frames, (*code).into());
        if *code == 0 {
            self.met.push(frame);
            *code = self.met.len() as u32;
        }
        varint::push(&mut self.rises, (self.next_depth - depth).into());
        varint::push(&mut self.lengths, portions.len() as i128);
        self.next_depth = depth + 1;
        self.nodes += 1;
        let mut last_tick = 0;
        for Portion { amount: portion, .. } in portions {
            let tick = i128::from(portion.tick);
            varint::push(&mut self.events, portion.event.into());
            varint::push(&mut self.categories, portion.category.into());
            varint::push(&mut self.ticks, tick - std::mem::replace(&mut last_tick, tick));
            varint::push(&mut self.samples, portion.samples as i128);
            varint::push(&mut self.weights, portion.weight as i128);
            varint::push(&mut self.waiters, portion.waiter.into());
        }
    }
}

fn gzipped(
    page: &mut PageTree,
    about: &impl Serialize,
    labels: &Labels,
) -> std::io::Result<Vec<u8>> {
    let PageTree { stacks: tree, ticks, .. } = page;
    // The root's frame needs a name that no function has.
    let [root, pruned] = [b"\0all", PRUNED].map(|name| tree.frames.intern(name, || ()));
    let mut columns = PackedColumns { codes: vec![0; tree.frames.len()], ..Default::default() };
    for (node, portions) in tree.walk() {
        let (whole, cut) = portions.split_at(portions.partition_point(|portion| !portion.is_cut));
        columns.push_node(if node.depth == 0 { root } else { node.frame }, node.depth, whole);
        if !cut.is_empty() {
            columns.push_node(pruned, node.depth + 1, cut);
        }
    }
    let preface = Preface {
        about,
        frames: columns
            .met
            .iter()
            .map(|&frame| FrameEntry::new(tree.frames.key(frame), labels))
            .collect(),
        nodes: columns.nodes,
        portions: tree.portions.len(),
        ticks: ticks.map(|ticks| {
            let [start, interval] = [ticks.start, ticks.interval].map(|time| time.to_string());
            serde_json::json!({ "start": start, "interval": interval, "count": ticks.count })
        }),
    };
    let mut gzip = start_gzip(&preface)?;
    let PackedColumns {
        frames,
        rises,
        lengths,
        events,
        categories,
        ticks,
        samples,
        weights,
        waiters,
        ..
    } = columns;
    for column in [frames, rises, lengths, events, categories, ticks, samples, weights, waiters] {
        gzip.write_all(&column)?;
    }
    gzip.finish()
}
