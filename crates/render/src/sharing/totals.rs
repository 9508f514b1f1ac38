//! The summary counts, under the labels that scripts written for `perf c2c report` look for.

use std::fmt::Write;

use tachy_analysis::sharing::Count::{self, *};
use tachy_analysis::sharing::{Counts, Sharing};

/// A count's name in JSON, its label, and what it adds up.
pub(super) type Total = (&'static str, &'static str, &'static [Count]);

pub(super) const LAST_LEVEL_MISSES: &[Count] = &[LocalRam, RemoteRam, RemoteHit, RemoteModified];

pub(super) const OF_LOADS: &[Total] = &[
    ("records", "Total records", &[Records]),
    ("locked", "Locked Load/Store Operations", &[Locked]),
    ("loads", "Load Operations", &[Loads]),
    ("loads_uncacheable", "Loads - uncacheable", &[LoadsUncached]),
    ("loads_io", "Loads - IO", &[LoadsIo]),
    ("loads_missed", "Loads - Miss", &[LoadsMissed]),
    ("loads_without_address", "Loads - no mapping", &[LoadsUnaddressed]),
    ("fill_buffer_hits", "Load Fill Buffer Hit", &[FillBuffer]),
    ("l1_hits", "Load L1D hit", &[L1]),
    ("l2_hits", "Load L2D hit", &[L2]),
    ("llc_hits", "Load LLC hit", &[LastLevel, LocalModified]),
    ("local_hitm", "Load Local HITM", &[LocalModified]),
    ("remote_hitm", "Load Remote HITM", &[RemoteModified]),
    ("remote_hits", "Load Remote HIT", &[RemoteHit]),
    ("local_dram", "Load Local DRAM", &[LocalRam]),
    ("remote_dram", "Load Remote DRAM", &[RemoteRam]),
    ("exclusive", "Load MESI State Exclusive", &[Exclusive]),
    ("shared", "Load MESI State Shared", &[Shared]),
    ("llc_misses", "Load LLC Misses", LAST_LEVEL_MISSES),
    ("blocked_by_data", "Load access blocked by data", &[BlockedByData]),
    ("blocked_by_address", "Load access blocked by address", &[BlockedByAddress]),
    ("local_peer", "Load HIT Local Peer", &[LocalPeer]),
    ("remote_peer", "Load HIT Remote Peer", &[RemotePeer]),
];

pub(super) const OF_THE_REST: &[Total] = &[
    ("stores", "Store Operations", &[Stores]),
    ("stores_uncacheable", "Store - uncacheable", &[StoresUncached]),
    ("stores_without_address", "Store - no mapping", &[StoresUnaddressed]),
    ("store_l1_hits", "Store L1D Hit", &[StoresL1Hit]),
    ("store_l1_misses", "Store L1D Miss", &[StoresL1Miss]),
    ("stores_without_level", "Store No available memory level", &[StoresUnknown]),
    ("unmapped", "No Page Map Rejects", &[Unmapped]),
    ("not_accesses", "Unable to parse data source", &[Neither]),
];

const MISSES: [(&str, Count); 4] = [
    ("Local DRAM", LocalRam),
    ("Remote DRAM", RemoteRam),
    ("Remote cache (HIT)", RemoteHit),
    ("Remote cache (HITM)", RemoteModified),
];

const ON_SHARED_LINES: &[(&str, &[Count])] = &[
    ("Load HITs on shared lines", &[Loads]),
    ("Fill Buffer Hits on shared lines", &[FillBuffer]),
    ("L1D hits on shared lines", &[L1]),
    ("L2D hits on shared lines", &[L2]),
    ("LLC hits on shared lines", &[LastLevel, LocalModified]),
    ("Load hits on peer cache or nodes", &[LocalPeer, RemotePeer]),
    ("Locked Access on shared lines", &[Locked]),
    ("Blocked Access on shared lines", &[BlockedByData, BlockedByAddress]),
    ("Store HITs on shared lines", &[Stores]),
    ("Store L1D hits on shared lines", &[StoresL1Hit]),
    ("Store No available memory level", &[StoresUnknown]),
    ("Total Merged records", &[LocalModified, RemoteModified, Stores]),
];

pub(super) fn title(out: &mut String, title: &str) {
    let rule = "=".repeat(49);
    *out += &format!("{rule}\n{}\n{rule}\n", format!("{title:^49}").trim_end());
}

pub(super) fn entry(out: &mut String, label: &str, value: impl std::fmt::Display) {
    // Writing to a string cannot fail.
    let _ = writeln!(out, "  {label:34}: {value:>10}");
}

pub(super) fn write(out: &mut String, sharing: &Sharing<'_>) {
    let all = |out: &mut String, totals: &[Total], counts: &Counts| {
        totals.iter().for_each(|(_, label, parts)| entry(out, label, counts.sum(parts)));
    };
    let counts = &sharing.counts;
    title(out, "Trace Event Information");
    all(out, OF_LOADS, counts);
    for (place, count) in MISSES {
        let percent = super::verdicts::percent(counts[count], counts.sum(LAST_LEVEL_MISSES));
        entry(out, &format!("LLC Misses to {place}"), format!("{percent:10.1}%"));
    }
    all(out, OF_THE_REST, counts);
    out.push('\n');
    title(out, "Global Shared Cache Line Event Information");
    entry(out, "Total Shared Cache Lines", sharing.shared_lines);
    ON_SHARED_LINES.iter().for_each(|(label, parts)| entry(out, label, sharing.on_shared_lines.sum(parts)));
}
