//! The recorder's memory while threads, processes and files come and go.
//!
//! `TACHY_SOAK_SECONDS=1800` makes this a long run that leaves the CPUs mostly idle. `--nocapture` shows its figures.

use std::io::Write;
use std::time::{Duration, Instant};

use super::{Account, HITS, folder};

/// Each starts 1000 threads and 10 processes, and loads a new library.
const ROUNDS: usize = 80;
/// What may be gained after the first quarter, in KiB: the allocator keeps a few MiB after a burst. Keeping 200 bytes
/// of each thread would come to more.
const SLACK: u64 = 8 << 10;

/// The resident memory of a process but for files and rings, in KiB.
fn own_memory(pid: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status.split_once("RssAnon:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}

/// Returns the account, and the hits that there were.
fn assert_flat(flags: &str) -> (Account, u64) {
    let soak = std::env::var("TACHY_SOAK_SECONDS").ok().map(|seconds| Duration::from_secs(seconds.parse().unwrap()));
    let (folder, rest) = (folder(), if soak.is_some() { 30 } else { 0 });
    let events = format!("{HITS} -e cpu-clock/freq=999/u");
    let mut tachy =
        folder.start(&format!("exec \"$TACHY\" record -o perf.data {events} {flags} ./stress churn {rest} 2>messages"));
    let (mut orders, start, mut memory) = (tachy.child.stdin.take().unwrap(), Instant::now(), Vec::new());
    while memory.len() < ROUNDS || soak.is_some_and(|soak| start.elapsed() < soak) {
        orders.write_all(b"\n").unwrap();
        assert_eq!(tachy.line(), "ready");
        memory.push(own_memory(tachy.child.id()));
    }
    drop(orders);
    let hits = tachy.line().parse().unwrap();
    assert!(tachy.child.wait().unwrap().success(), "{}", folder.text("messages"));

    let (account, rounds) = (Account::of_file(&folder), memory.len());
    let tenths = Vec::from_iter(memory.chunks(rounds.div_ceil(10)).map(|part| *part.iter().max().unwrap()));
    println!("{flags}: {rounds} rounds, {hits} hits, {account:?}; most KiB in each tenth: {tenths:?}");
    println!("{}", folder.text("messages"));
    // A writer that is kept from the CPU has a queue for a while, so the least of the late figures counts.
    let (early, late) = (memory[..rounds / 4].iter().max().unwrap(), memory[rounds * 5 / 6..].iter().min().unwrap());
    assert!(*late <= early + SLACK, "{flags}: {memory:?}");
    (account, hits)
}

#[test]
#[ignore = "needs a few seconds"]
fn memory_stays_flat_with_frame_pointers() {
    let (account, hits) = assert_flat("-g");
    assert_eq!(account.written + account.lost, hits);
}

#[test]
#[ignore = "needs a few seconds"]
fn memory_stays_flat_with_unwinding() {
    let (account, hits) = assert_flat("--call-graph dwarf");
    assert_eq!(account.written + account.lost, hits);
}

/// The kernel then reports each task's birth, and never its end.
#[test]
#[ignore = "needs a few seconds"]
fn memory_stays_flat_when_new_tasks_are_not_followed() {
    let (account, hits) = assert_flat("-i -g");
    // Of a round's 61 hits, only that in the library is the main thread's.
    assert_eq!(account.written + account.lost, hits / 61);
}
