//! The hits of watchpoints.

use std::collections::{BTreeMap, BTreeSet};

use tachy_format::configuration::CAVEATS;
use tachy_format::event_name::MEMORY_WATCH;

use crate::support::{Access, READ, Run, WRITE, built, sharing};

/// For each thread, the distinct offsets from a variable, widths and writes among its hits in that variable's line.
fn by_thread(run: &Run, variable: &str) -> BTreeSet<Vec<(u64, u8, bool)>> {
    let (start, mut threads) = (run.address(variable), BTreeMap::<i32, BTreeSet<_>>::new());
    for hit in run.samples(MEMORY_WATCH).iter().filter(|hit| hit.addr / 64 == start / 64) {
        let Access { address, width, operation, .. } = Access::of(hit);
        assert!(operation.intersects(READ | WRITE) && (hit.period, hit.raw[1]) == (1, 0), "{hit:?}");
        threads.entry(hit.tid).or_default().insert((address - start, width, operation.contains(WRITE)));
    }
    threads.into_values().map(Vec::from_iter).collect()
}

#[test]
fn a_writer_and_a_reader_are_told_apart() {
    let run = Run::of(&sharing(), "$TACHY c2c record --software ./program writer-readers 2");
    assert_eq!(by_thread(&run, "settings.hits"), [vec![(0, 8, false), (0, 8, true)], vec![(8, 8, false)]].into());
}

#[test]
fn both_halves_of_a_line_are_watched_in_a_running_process() {
    let attach = "./program far-apart 3 & $TACHY c2c record --software -p $!";
    let expected = [0, 60].map(|offset| vec![(offset, 4, false), (offset, 4, true)]);
    assert_eq!(by_thread(&Run::of(&sharing(), attach), "wide.first"), expected.into());
}

#[test]
fn a_hot_word_does_not_hide_a_rare_one() {
    let run = Run::of(&built("estimate/watched.c", ""), "$TACHY c2c record --software ./program rare 2");
    assert_eq!(by_thread(&run, "line"), [vec![(0, 8, true), (12, 2, true)], vec![(8, 4, true)]].into());
}

#[test]
fn a_single_thread_is_left_alone() {
    let run = Run::of(&built("estimate/watched.c", ""), "$TACHY c2c record --software ./program alone 0.3");
    assert!(run.samples(MEMORY_WATCH).is_empty() && !run.messages.contains("watchpoints"), "{}", run.messages);
}

#[test]
fn hundreds_of_threads_need_few_descriptors() {
    let run = Run::of(&built("estimate/watched.c", ""), "ulimit -n 512; $TACHY c2c record --software ./program many 1");
    let slots = run.address("slots")..run.address("slots") + 200 * 8;
    let hits = run.samples(MEMORY_WATCH).into_iter().filter(|hit| slots.contains(&hit.addr));
    let pairs = BTreeSet::from_iter(hits.map(|hit| (hit.tid, hit.addr)));
    assert!(!pairs.is_empty() && !run.messages.contains("watchpoints"), "{pairs:?} {}", run.messages);
    assert_eq!(BTreeSet::from_iter(pairs.iter().map(|(tid, _)| tid)).len(), pairs.len());
}

#[test]
fn debug_registers_that_are_taken_are_told_of() {
    let run = Run::of(&built("estimate/watched.c", ""), "$TACHY c2c record --software ./program taken 0.6");
    let problem = "the debug registers are all in use";
    assert!(run.messages.contains(problem), "{}", run.messages);
    assert!(run.recorded.header.features.tags.section(CAVEATS).any(|(_, text)| text.contains(problem)));
}
