//! `mem record`'s command line, and recordings of IBS and SPE, which are made by hand.

#[path = "../support"]
mod support {
    pub mod recording;
}

mod flags;
mod ibs;
mod spe;

use std::path::Path;

use support::recording::{Outcome, perf, tachy};

/// Numbers that are the same in every run, and have every bit set about half the time.
fn noise() -> impl FnMut() -> u64 {
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state ^ state >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(23)
    }
}

/// Has stock perf and tachy print a recording, and compares the lines that `keep` likes. Returns their number.
#[track_caller]
fn compare(version: &str, recording: &Path, args: &str, keep: fn(&&str) -> bool) -> usize {
    let [theirs, ours] = [perf(version), tachy()].map(|mut program| {
        Outcome::of(program.args(["script", "-f", "-i"]).arg(recording).args(args.split_whitespace())).success()
    });
    let [theirs, ours] = [&theirs, &ours].map(|text| Vec::from_iter(text.lines().filter(keep)));
    // perf cuts the longest data sources short, and pads all later ones to that length.
    let uncut = |line: &str| line.replace("|BLK  N/A", "|BLK").split_whitespace().collect::<Vec<_>>().join(" ");
    let is_cut = theirs.iter().any(|line| line.contains("Remote core, same node Any cache"));
    let differs = |(a, b): &(&&str, &&str)| a != b && !(is_cut && uncut(a) == uncut(b));
    assert_eq!(theirs.iter().zip(&ours).find(differs), None, "{args}");
    assert_eq!(theirs.len(), ours.len(), "{args}");
    ours.len()
}
