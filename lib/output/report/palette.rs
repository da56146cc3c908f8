//! The colours of categories and of frames.

/// Light enough for dark text, and apart for the common kinds of colour blindness.
const COLOURS: [[u8; 3]; Hue::COUNT] = [
    [244, 164, 76],
    [110, 175, 240],
    [104, 200, 150],
    [244, 128, 124],
    [184, 150, 235],
    [232, 210, 90],
    [96, 205, 215],
    [200, 165, 135],
    [190, 197, 207],
];

/// The categories of pscat-wait have the same colours in every profile: green for work, yellow for
/// waiting one's turn, blue for rest, and red for being stuck.
const STATES: [(&[u8], Hue); 4] = [
    (b"running", Hue(2)),
    (b"runnable", Hue(5)),
    (b"sleeping", Hue(1)),
    (b"uninterruptible", Hue(3)),
];

/// Red, green and blue.
#[derive(Clone, Copy)]
pub(super) struct Colour(pub [u8; 3]);

impl Colour {
    pub const PLAIN: Colour = Colour([213, 218, 225]);
    pub const GREW: Colour = Colour([244, 112, 107]);
    pub const SHRANK: Colour = Colour([95, 163, 240]);

    /// One that depends on `name`, and is light enough to read that on.
    pub fn warm(name: &str) -> Colour {
        let [r, g, b, _] = crc32fast::hash(name.as_bytes()).to_le_bytes();
        Colour([240 + r / 16, 135 + g / 3, 70 + b / 6])
    }

    /// `part` of the way to `other`.
    pub fn blend(self, other: Colour, part: f64) -> Colour {
        Colour(std::array::from_fn(|at| {
            (f64::from(self.0[at]) * (1.0 - part) + f64::from(other.0[at]) * part).round() as u8
        }))
    }
}

/// One of the heaviest categories, all the others, or none.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Hue(usize);

impl Hue {
    pub const COUNT: usize = 9;
    pub const OTHER: Hue = Hue(7);
    pub const NONE: Hue = Hue(8);

    pub fn all() -> impl Iterator<Item = Hue> {
        (0..Hue::COUNT).map(Hue)
    }

    /// As CSS writes it.
    pub fn css(self) -> String {
        let [r, g, b] = COLOURS[self.0];
        format!("#{r:02x}{g:02x}{b:02x}")
    }

    /// A shade that depends on `name`, so that neighbouring frames can be told apart.
    pub fn shade(self, name: &str) -> Colour {
        let lighter = (crc32fast::hash(name.as_bytes()) % 28) as u8;
        Colour(COLOURS[self.0].map(|part| part.saturating_add(lighter)))
    }
}

/// The decoded category, if any, for each hue before [`Hue::OTHER`].
pub(super) struct Palette([Option<Vec<u8>>; Hue::OTHER.0]);

impl Palette {
    /// Gives hues to as many of `categories` as it can, in their order.
    pub fn new(categories: Vec<Vec<u8>>) -> Palette {
        let mut palette = Palette(Default::default());
        for (state, hue) in STATES {
            palette.0[hue.0] = categories.iter().find(|category| *category == state).cloned();
        }
        for category in categories {
            if palette.hue(&category) == Hue::OTHER
                && let Some(free) = palette.0.iter_mut().find(|owner| owner.is_none())
            {
                *free = Some(category);
            }
        }
        palette
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Option::is_none)
    }

    pub fn hue(&self, category: &[u8]) -> Hue {
        match self.0.iter().position(|owner| owner.as_deref() == Some(category)) {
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

    /// The hue that has more than half of the weight.
    pub fn majority(&self) -> Option<Hue> {
        let half = self.0.iter().sum::<f64>() / 2.0;
        self.0.iter().position(|weight| *weight > half).map(Hue)
    }
}
