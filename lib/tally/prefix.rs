//! What two keys share.

/// How many bytes at the start are the same.
#[inline]
pub fn common_len(a: &[u8], b: &[u8]) -> usize {
    let mut whole = 0;
    for (a, b) in a.as_chunks().0.iter().zip(b.as_chunks().0) {
        match u128::from_le_bytes(*a) ^ u128::from_le_bytes(*b) {
            0 => whole += 16,
            differences => return whole + differences.trailing_zeros() as usize / 8,
        }
    }
    whole + a[whole..].iter().zip(&b[whole..]).take_while(|(a, b)| a == b).count()
}

/// How many bytes at the end are the same.
#[inline]
pub fn common_end_len(a: &[u8], b: &[u8]) -> usize {
    let chunks = a.as_rchunks::<32>().1.iter().rev().zip(b.as_rchunks::<32>().1.iter().rev());
    let whole = 32 * chunks.take_while(|(a, b)| a == b).count();
    let rest = a.iter().rev().skip(whole).zip(b.iter().rev().skip(whole));
    whole + rest.take_while(|(a, b)| a == b).count()
}

/// `a == b`, without a call for the lengths that most names have.
#[inline(always)]
pub fn is_same(a: &[u8], b: &[u8]) -> bool {
    #[inline(always)]
    fn ends_match<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        (a.first_chunk::<N>() == b.first_chunk()) & (a.last_chunk::<N>() == b.last_chunk())
    }
    a.len() == b.len()
        && match a.len() {
            0 => true,
            4..8 => ends_match::<4>(a, b),
            8..16 => ends_match::<8>(a, b),
            16..=32 => ends_match::<16>(a, b),
            _ => a == b,
        }
}

#[cfg(test)]
mod tests {
    use super::{common_end_len, common_len, is_same};

    #[test]
    fn a_difference_is_seen_in_any_place() {
        for len in 0..70 {
            let text = vec![b'a'; len];
            assert!(is_same(&text, &text) && !is_same(&text, &vec![b'a'; len + 1]));
            assert_eq!(common_len(&text, &[b'a'; 80]), len);
            for place in 0..len {
                let mut other = text.clone();
                other[place] = b'b';
                assert_eq!((is_same(&text, &other), common_len(&text, &other)), (false, place));
                assert_eq!(common_end_len(&[b'a'; 80], &other), len - 1 - place);
            }
        }
    }
}
