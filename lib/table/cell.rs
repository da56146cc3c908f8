//! One value in a table.

use std::borrow::Cow;

use crate::filter::select::ranges;
use crate::io::{percent, printable};
use crate::record::Unit;

#[derive(Clone)]
pub enum Cell<'a> {
    /// `-` when aligned, `null` in JSON, and otherwise empty.
    Absent,
    /// A name, decoded.
    Text(Cow<'a, [u8]>),
    /// Names: an array in JSON, and otherwise joined by commas.
    Names(Vec<Cow<'a, [u8]>>),
    /// Numbers: an array in JSON, and otherwise joined by commas.
    Integers(Vec<i128>),
    /// A count or an id, with all its digits in every format.
    Integer(i128),
    /// A sum, which the aligned form rounds to a readable unit.
    Amount(i128, &'a Unit),
    /// A mean or a ratio. Not-a-number is absent, and so is infinity in JSON.
    Real(f64, &'a Unit),
    /// A fraction, shown in percent.
    Share(f64),
    /// A difference. The aligned form gives it a sign and a colour.
    Difference(i128, &'a Unit),
    /// The same for one that need not be whole.
    Change(f64, &'a Unit),
    /// The same for a fraction, in percent.
    ShareChange(f64),
    /// A bar that fills this fraction of its column.
    Bar(f64),
    /// A star or nothing for people, and `true` or `false` for programs.
    Mark(bool),
    /// Figures in order: a sparkline for people, an array in JSON, and otherwise joined by commas.
    Series(Vec<f64>),
}

/// The width of a full bar.
const BAR: usize = 20;
/// The most bars in a sparkline.
pub const SPARKS: usize = 24;

impl<'a> Cell<'a> {
    pub fn text(text: &'a (impl AsRef<[u8]> + ?Sized)) -> Cell<'a> {
        Cell::Text(text.as_ref().into())
    }

    /// `part` as a share of `whole`; absent if that is zero.
    pub fn share(part: i128, whole: i128) -> Cell<'a> {
        if whole == 0 { Cell::Absent } else { Cell::Share(part as f64 / whole as f64) }
    }

    /// The cell as people read it, without control characters.
    pub fn readable(&self) -> String {
        let plus = |change: f64| if change > 0.0 { "+" } else { "" };
        match *self {
            Cell::Absent => "-".into(),
            Cell::Real(x, _) | Cell::Share(x) | Cell::Change(x, _) | Cell::ShareChange(x)
                if x.is_nan() =>
            {
                "-".into()
            }
            Cell::Text(ref text) => printable(text),
            Cell::Names(ref names) => printable(&names.join(&b", "[..])),
            Cell::Integers(ref numbers) => ranges(numbers).collect::<Vec<_>>().join(","),
            Cell::Integer(number) => number.to_string(),
            Cell::Amount(amount, unit) => unit.show(amount),
            Cell::Real(amount, unit) => unit.show_real(amount),
            Cell::Share(share) => percent(share),
            Cell::Difference(change, unit) => Cell::Change(change as f64, unit).readable(),
            Cell::Change(change, unit) => format!("{}{}", plus(change), unit.show_real(change)),
            Cell::ShareChange(change) => format!("{}{}", plus(change), percent(change)),
            Cell::Bar(fraction) => bar(fraction),
            Cell::Mark(is_marked) => if is_marked { "*" } else { "" }.into(),
            Cell::Series(ref figures) => sparkline(figures),
        }
    }

    /// The terminal's code for red if something grew, and for green if it shrank.
    pub(super) fn colour(&self) -> Option<&'static str> {
        match *self {
            Cell::Difference(change, unit) => Cell::Change(change as f64, unit).colour(),
            Cell::Change(change, _) | Cell::ShareChange(change) if change > 0.0 => Some("31"),
            Cell::Change(change, _) | Cell::ShareChange(change) if change < 0.0 => Some("32"),
            _ => None,
        }
    }
}

fn bar(fraction: f64) -> String {
    const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = (fraction.clamp(0.0, 1.0) * (8 * BAR) as f64).ceil() as usize;
    format!("{:BAR$}", "█".repeat(eighths / 8) + EIGHTHS[eighths % 8])
}

/// Bars that rise from zero, so that noise looks no greater than it is. Each of them is the mean
/// of several figures if there are too many.
fn sparkline(figures: &[f64]) -> String {
    const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let width = figures.len().min(SPARKS);
    let edge = |bar: usize| bar * figures.len() / width;
    let parts = (0..width).map(|bar| &figures[edge(bar)..edge(bar + 1)]);
    let bars: Vec<f64> = parts.map(|part| part.iter().sum::<f64>() / part.len() as f64).collect();
    let low = bars.iter().copied().fold(0.0, f64::min);
    let high = bars.iter().copied().fold(0.0, f64::max);
    bars.iter().map(|bar| LEVELS[((bar - low) / (high - low) * 7.0).round() as usize]).collect()
}
