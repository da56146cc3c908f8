//! Colours for categories.

use inferno::flamegraph::color::Color;

/// Light enough for dark text, and apart for the common kinds of colour blindness.
const COLOURS: [[u8; 3]; Hue::COUNT] = [
    [244, 164, 76],
    [110, 175, 240],
    [104, 200, 150],
    [238, 130, 150],
    [184, 150, 235],
    [232, 210, 90],
    [96, 205, 215],
    [200, 165, 135],
    [190, 197, 207],
];

/// One of the heaviest categories, all the others, or none.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Hue(usize);

impl Hue {
    pub const COUNT: usize = 9;
    pub const OTHER: Hue = Hue(7);
    pub const NONE: Hue = Hue(8);

    /// As CSS writes it.
    pub fn css(self) -> String {
        let [r, g, b] = COLOURS[self.0];
        format!("#{r:02x}{g:02x}{b:02x}")
    }

    /// A shade that depends on `name`, so that neighbouring frames can be told apart.
    pub fn shade(self, name: &str) -> Color {
        let lighter = (crc32fast::hash(name.as_bytes()) % 28) as u8;
        let [r, g, b] = COLOURS[self.0].map(|part| part.saturating_add(lighter));
        Color { r, g, b }
    }
}

/// The categories that have a hue of their own, heaviest first and decoded.
#[derive(Default)]
pub(super) struct Palette(Vec<Vec<u8>>);

impl Palette {
    /// Gives `category` the next hue, if one is left.
    pub fn add(&mut self, category: &[u8]) {
        if !category.is_empty() && self.0.len() < Hue::OTHER.0 {
            self.0.push(category.to_vec());
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn hue(&self, category: &[u8]) -> Hue {
        match self.0.iter().position(|known| known == category) {
            Some(index) => Hue(index),
            None if category.is_empty() => Hue::NONE,
            None => Hue::OTHER,
        }
    }
}

/// Weight by hue.
#[derive(Clone, Copy, Default)]
pub(super) struct Mix([f64; Hue::COUNT]);

impl Mix {
    pub fn add(&mut self, hue: Hue, weight: i128) {
        self.0[hue.0] += weight as f64;
    }

    pub fn merge(&mut self, other: &Mix) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, more)| *sum += more);
    }

    pub fn sum(&self) -> f64 {
        self.0.iter().sum()
    }

    /// The hues that have weight, in order.
    pub fn parts(&self) -> impl Iterator<Item = (Hue, f64)> {
        (0..).map(Hue).zip(self.0).filter(|(_, weight)| *weight > 0.0)
    }

    /// The hue that has more than `share` of the weight, which is half or more.
    pub fn above(&self, share: f64) -> Option<Hue> {
        self.parts().find(|(_, weight)| *weight > share * self.sum()).map(|(hue, _)| hue)
    }
}
