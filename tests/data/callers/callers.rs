//! `score` does three parts of its work for `heavy` and one for `light`.

use std::hint::black_box;

#[inline(never)]
fn score(steps: u64) -> u64 {
    (0..steps).fold(1, |x: u64, i| (x ^ x >> 13).wrapping_mul(31).wrapping_add(i))
}

#[inline(never)]
fn heavy() {
    black_box(score(black_box(12_000_000)));
}

#[inline(never)]
fn light() {
    black_box(score(black_box(4_000_000)));
}

fn main() {
    for _ in 0..std::env::args().nth(1).unwrap().parse().unwrap() {
        heavy();
        light();
    }
}
