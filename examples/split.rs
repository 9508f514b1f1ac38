//! A program whose time is split 60/30/10 between three functions, to try a profiler on.

use std::hint::black_box;

/// Each step waits for the last, so a step takes the same time wherever the loop is placed.
#[inline(always)]
fn churn(steps: u64) -> u64 {
    (0..black_box(steps)).fold(1, |state: u64, step| (state ^ state >> 7).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ step)
}

#[inline(never)]
fn sixty(unit: u64) -> u64 {
    churn(6 * unit)
}

#[inline(never)]
fn thirty(unit: u64) -> u64 {
    churn(3 * unit)
}

#[inline(never)]
fn ten(unit: u64) -> u64 {
    churn(unit)
}

#[inline(never)]
fn forty(unit: u64) -> u64 {
    thirty(unit) ^ ten(unit)
}

fn main() {
    // Many short rounds of uneven length, so that neither a noisy neighbour nor the sampling rate favours a function.
    for round in 0..200 {
        let unit = black_box(200_000 + 997 * round);
        black_box(sixty(unit) ^ forty(unit));
    }
}
