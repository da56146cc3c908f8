//! A reader that ends its reads in awkward places.

use std::io::{self, Cursor, Read};

use fastrand::Rng;

/// Gives out its bytes in pieces of random sizes, most of them small.
pub struct Trickle {
    bytes: Cursor<Vec<u8>>,
    rng: Rng,
}

impl Trickle {
    pub fn new(bytes: Vec<u8>, rng: Rng) -> Trickle {
        Trickle { bytes: Cursor::new(bytes), rng }
    }
}

impl Read for Trickle {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        let most = *self.rng.choice(&[1, 2, 7, 40, 300]).unwrap();
        let len = buf.len().min(self.rng.usize(1..=most));
        self.bytes.read(&mut buf[..len])
    }
}
