//! Seeded damage.

use fastrand::Rng;

/// Overwrites a few places, mostly with what a size or a count should not be. Everything stays where it was.
pub fn overwrite(rng: &mut Rng, bytes: &mut [u8]) {
    for _ in 0..rng.usize(1..=4) {
        // Sizes and counts are aligned, and those that matter most are near either end.
        let (width, reach) =
            (1 << rng.usize(..4), bytes.len().min([256, 4096, usize::MAX, usize::MAX][rng.usize(..4)]));
        let distance = rng.usize(..reach.max(1));
        let place = if rng.u8(..3) == 0 { bytes.len().saturating_sub(distance + 1) } else { distance } / width * width;
        let highest = u64::MAX >> (64 - 8 * width);
        let value = [0, 1, highest, highest >> 1, rng.u64(..), rng.u64(..) >> rng.u32(..64)][rng.usize(..6)];
        bytes.iter_mut().skip(place).zip(value.to_le_bytes()).take(width).for_each(|(byte, new)| *byte = new);
    }
}

/// One of the seeds, overwritten, cut, or with pieces of others in place of its own.
pub fn mutant(rng: &mut Rng, seeds: &[Vec<u8>]) -> Vec<u8> {
    let piece = |rng: &mut Rng, length: usize| {
        let start = rng.usize(..=length);
        start..length.min(start + rng.usize(..12))
    };
    let mut bytes = seeds[rng.usize(..seeds.len())].clone();
    match rng.u8(..10) {
        0 => bytes.truncate(rng.usize(..bytes.len())),
        // In binary formats, most of what is moved is refused at once.
        way if way == 1 || way < 8 && !bytes[..bytes.len().min(32)].contains(&0) => {
            for _ in 0..rng.usize(1..=4) {
                let other = &seeds[rng.usize(..seeds.len())];
                bytes.splice(piece(rng, bytes.len()), other[piece(rng, other.len())].iter().copied());
            }
        }
        _ => overwrite(rng, &mut bytes),
    }
    bytes
}
