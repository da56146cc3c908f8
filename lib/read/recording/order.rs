//! Puts a recording's records in time order, in bounded memory.
//!
//! perf empties one processor's buffer after another and then marks the end of the round. A record
//! may be older than some in the round before its own, but not than any in the round before that.
//! Without markers nothing is certain until the end, so what does not fit in memory is spilled.
//! Records with equal times keep their order.

use crate::io::Result;
use crate::tally::Sorter;

/// How many bytes are held: until the first marker, and after it, when they will soon be let go.
const HELD: usize = 4 << 20;
const HELD_IN_ROUNDS: usize = 64 << 20;

/// Takes each record in turn.
pub type Visit<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

pub struct Rounds {
    sorter: Sorter,
    latest: u64,
    /// What `latest` was at the last marker.
    settled: Option<u64>,
}

impl Default for Rounds {
    fn default() -> Rounds {
        Rounds { sorter: Sorter::new(HELD), latest: 0, settled: None }
    }
}

impl Rounds {
    #[inline]
    pub fn push(&mut self, time: u64, record: &[u8]) -> Result<()> {
        self.latest = self.latest.max(time);
        self.sorter.push(time, record)
    }

    /// Lets go of the records that nothing still to come can precede.
    pub fn end_round(&mut self, visit: Visit<'_>) -> Result<()> {
        self.sorter.set_budget(HELD_IN_ROUNDS);
        let Some(limit) = self.settled.replace(self.latest) else { return Ok(()) };
        self.sorter.drain(limit, |_, record| visit(record))
    }

    /// Drops the records that are held. After one that cannot be replayed, how many later ones
    /// happen to be held must not show in the output.
    pub fn abandon(&mut self) {
        *self = Rounds::default();
    }

    pub fn finish(&mut self, visit: Visit<'_>) -> Result<()> {
        self.sorter.drain(u64::MAX, |_, record| visit(record))
    }
}

#[cfg(test)]
mod tests {
    use super::Rounds;

    /// Pushes each round of times and names. Returns the names that each marker lets go of, and
    /// then those that were left.
    fn released(input: &[&[(u64, &str)]]) -> Vec<String> {
        let (mut rounds, mut all) = (Rounds::default(), Vec::new());
        for round in input.iter().map(Some).chain([None]) {
            let mut names = Vec::new();
            let mut keep = |name: &[u8]| {
                names.extend_from_slice(name);
                Ok(())
            };
            match round {
                Some(records) => {
                    for (time, name) in *records {
                        rounds.push(*time, name.as_bytes()).unwrap();
                    }
                    rounds.end_round(&mut keep).unwrap();
                }
                None => rounds.finish(&mut keep).unwrap(),
            }
            all.push(String::from_utf8(names).unwrap());
        }
        all
    }

    #[test]
    fn a_record_waits_until_no_later_round_can_precede_it() {
        let found =
            released(&[&[(30, "c"), (10, "a")], &[(50, "e"), (20, "b")], &[(60, "f"), (40, "d")]]);
        assert_eq!(found, ["", "abc", "de", "f"]);
    }

    #[test]
    fn equal_times_keep_their_order_across_rounds() {
        let found = released(&[&[(5, "z"), (5, "y")], &[(5, "x"), (9, "w")], &[]]);
        assert_eq!(found, ["", "zyx", "w", ""]);
    }
}
