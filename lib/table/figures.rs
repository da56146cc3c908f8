//! Keys and totals as the cells of a table.

use bstr::ByteSlice;

use super::{Cell, Heading};
use crate::profile::key::{Key, Keys};
use crate::profile::{Cost, Totals};
use crate::record::number;

impl Totals {
    /// A part of the weight.
    pub fn amount(&self, amount: i128) -> Cell<'_> {
        Cell::Amount(amount, self.unit())
    }

    /// A part of the weight as a share of [`Totals::whole`].
    pub fn share(&self, amount: i128) -> Cell<'static> {
        Cell::share(amount, self.whole())
    }

    pub fn with_share(&self, amount: i128) -> [Cell<'_>; 2] {
        [self.amount(amount), self.share(amount)]
    }

    /// The cells under [`Heading::COSTS`].
    pub fn cost_cells(&self, Cost { own, total }: Cost) -> [Cell<'_>; 4] {
        [self.amount(own), self.share(own), self.amount(total), self.share(total)]
    }
}

impl Heading {
    pub const COSTS: [&str; 4] = ["self", "self_percent", "total", "total_percent"];
}

impl Keys {
    pub fn headings(&self) -> impl Iterator<Item = Heading> {
        self.parts().map(|key| match key.is_number() {
            true => Heading::number(key.word()),
            false => Heading::text(key.word()),
        })
    }

    /// One cell for each heading.
    pub fn cells<'a>(&self, name: &'a [u8]) -> impl Iterator<Item = Cell<'a>> {
        let cell = |(key, part): (&Key, &'a [u8])| match key.is_number() {
            true => number::parse(&key.shown(part)).map_or(Cell::Absent, Cell::Integer),
            false => Cell::Text(key.shown(part)),
        };
        self.parts().zip(name.split_str("\t")).map(cell)
    }
}
