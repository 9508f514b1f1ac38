//! About 10 ms of arithmetic in four functions, of which the third largest can be given more.

use std::hint::black_box;

/// The steps in one percent of the work.
const PERCENT: u64 = 50_000;

/// Each step waits for the last, so a step takes the same time wherever its loop is placed. The constants differ so
/// that the linker cannot fold the functions into one.
macro_rules! spin {
    ($name:ident, $factor:literal) => {
        #[inline(never)]
        fn $name(percent: u64) {
            let (mut state, mut steps) = (1_u64, black_box(percent * PERCENT));
            while steps > 0 {
                state = (state ^ state >> 7).wrapping_mul($factor) ^ steps;
                steps -= 1;
            }
            black_box(state);
        }
    };
}

spin!(largest, 0x9e37_79b9_7f4a_7c15);
spin!(second, 0xbf58_476d_1ce4_e5b9);
spin!(planted, 0x94d0_49bb_1331_11eb);
spin!(smallest, 0xd6e8_feb8_6659_fd93);

/// Does the work, and `extra` percent more in `planted`.
pub fn run(extra: u64) {
    largest(40);
    second(30);
    planted(20 + extra);
    smallest(10);
}
