//! Signed numbers of variable length, seven bits to a byte. They have up to 128 bits, as sums do,
//! where those of [`protobuf`](crate::io::protobuf::varint) end at 64.

use std::io::{self, Read};

/// The sign goes in the lowest bit, so that small negative numbers are short too.
#[inline]
pub(crate) fn push(out: &mut Vec<u8>, number: i128) {
    let mut bits = (number << 1 ^ number >> 127).cast_unsigned();
    while bits >= 0x80 {
        out.push(bits as u8 | 0x80);
        bits >>= 7;
    }
    out.push(bits as u8);
}

#[inline]
pub(crate) fn read(source: &mut impl Read) -> io::Result<i128> {
    let (mut bits, mut byte) = (0u128, [0]);
    for shift in (0..128).step_by(7) {
        source.read_exact(&mut byte)?;
        bits |= u128::from(byte[0] & 0x7f) << shift;
        if byte[0] < 0x80 {
            break;
        }
    }
    Ok((bits >> 1).cast_signed() ^ -(bits & 1).cast_signed())
}
