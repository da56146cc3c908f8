//! Deals a node's samples out to the lines of its function.
//!
//! ```text
//! "hitCount":5,"positionTicks":[{"line":4,"ticks":4},{"line":2,"ticks":1}]
//! ```
//!
//! A profile says how many samples each line had, but not which. Every line gets its number,
//! spread evenly over the node's samples so that no line seems to belong to a certain time.

use super::nodes::amount;
use crate::io::Result;
use crate::read::json::Json;
use crate::read::room::Room;

#[derive(Default)]
pub(super) struct LineTicks {
    /// Each line, with the sum of the ticks up to and including its own.
    lines: Vec<(u32, u64)>,
    /// The tick that the next sample gets, and the step to the one after it; 0 before the first.
    tick: u64,
    step: u64,
}

impl LineTicks {
    pub fn read(json: &mut Json, room: &Room) -> Result<Option<Box<LineTicks>>> {
        let (mut lines, mut sum) = (Vec::new(), 0u64);
        room.add::<LineTicks>(0)?;
        json.each_item(|json| {
            let (mut line, mut ticks) = (0, 0);
            json.each_field(|json, key| match key {
                b"line" => json.integer().map(|it| line = it.try_into().unwrap_or(0)),
                b"ticks" => amount(json).map(|it| ticks = it),
                _ => json.skip(),
            })?;
            sum = sum.saturating_add(ticks).min(i64::MAX as u64);
            room.add::<(u32, u64)>(0).map(|()| lines.push((line, sum)))
        })?;
        Ok((sum > 0).then(|| Box::new(LineTicks { lines, ..LineTicks::default() })))
    }

    /// Each line and its ticks.
    pub fn counts(&self) -> impl Iterator<Item = (u32, u64)> {
        let sums_before = [0].into_iter().chain(self.lines.iter().map(|&(_, sum)| sum));
        self.lines.iter().zip(sums_before).map(|(&(line, sum), before)| (line, sum - before))
    }

    /// The line of the next sample. It is 0 for the share of `hit_count` that has no line.
    pub fn next_line(&mut self, hit_count: u64) -> u32 {
        let total = self.lines.last().map_or(1, |&(_, sum)| sum).max(hit_count);
        if self.step == 0 {
            self.step = even_step(total);
        }
        let place = self.lines.partition_point(|&(_, sum)| sum <= self.tick);
        self.tick = (self.tick + self.step) % total;
        self.lines.get(place).map_or(0, |&(line, _)| line)
    }
}

/// A step that visits each of `total` places once, as it has no factor in common with it. One
/// near the golden section keeps any run of steps evenly spread.
fn even_step(total: u64) -> u64 {
    let is_coprime = |&step: &u64| {
        let (mut larger, mut smaller) = (total, step);
        while smaller > 0 {
            (larger, smaller) = (smaller, larger % smaller);
        }
        larger == 1
    };
    (((total as f64 * 0.618) as u64).max(1)..total).find(is_coprime).unwrap_or(1)
}
