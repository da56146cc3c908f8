//! Finds the tabs of a line, or the `;` of a column.

use wide::u8x16;

const BLOCK: usize = 64;

/// The offsets of one byte in a text. Separators come every few dozen bytes, so to look at each
/// block once is quicker than to start a search for each.
#[derive(Clone)]
pub struct Separators<'a> {
    text: &'a [u8],
    wanted: u8,
    /// The end of the block that was looked at last, and a bit for each offset left in it.
    end: usize,
    left: u64,
}

impl<'a> Separators<'a> {
    #[inline]
    pub fn new(wanted: u8, text: &'a [u8]) -> Separators<'a> {
        Separators { text, wanted, end: 0, left: 0 }
    }
}

impl Iterator for Separators<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.left == 0 {
            let rest = self.text.get(self.end..).filter(|rest| !rest.is_empty())?;
            self.left = match (rest.first_chunk(), self.text.last_chunk()) {
                (Some(block), _) => matches(block, self.wanted),
                (None, Some(last)) => matches(last, self.wanted) >> (BLOCK - rest.len()),
                (None, None) => matches_in_short(rest, self.wanted),
            };
            self.end += BLOCK;
        }
        let offset = self.end - BLOCK + self.left.trailing_zeros() as usize;
        self.left &= self.left - 1;
        Some(offset)
    }
}

/// One bit for each byte that is `wanted`.
#[inline(always)]
fn matches(block: &[u8; BLOCK], wanted: u8) -> u64 {
    let quarters = block.as_chunks::<16>().0;
    let [a, b, c, d] =
        [0, 1, 2, 3].map(|at| u8x16::from_array(quarters[at]).simd_eq(u8x16::splat(wanted)));
    if (a | b | c | d).to_bitmask() == 0 {
        return 0;
    }
    let bits = |lanes: u8x16| u64::from(lanes.to_bitmask());
    bits(a) | bits(b) << 16 | bits(c) << 32 | bits(d) << 48
}

fn matches_in_short(text: &[u8], wanted: u8) -> u64 {
    let mut block = [!wanted; BLOCK];
    block[..text.len()].copy_from_slice(text);
    matches(&block, wanted)
}

#[cfg(test)]
mod tests {
    use super::Separators;

    #[test]
    fn it_finds_what_memchr_does_at_every_length() {
        let mut rng = fastrand::Rng::with_seed(1);
        for len in 0..300 {
            let rarity = rng.u8(1..100);
            let text: Vec<u8> = (0..len).map(|_| b';' + rng.u8(..rarity)).collect();
            assert!(Separators::new(b';', &text).eq(memchr::memchr_iter(b';', &text)), "{len}");
        }
    }
}
