//! A sample's data source, in the words that perf's scripts and sort keys have.

use tachy_format::{DataSource, Levels, Tlb};

use crate::script::text::Text;

const OLD_LEVELS: [&str; 11] = [
    "L1",
    "LFB/MAB",
    "L2",
    "L3",
    "Local RAM",
    "Remote RAM (1 hop)",
    "Remote RAM (2 hops)",
    "Remote Cache (1 hop)",
    "Remote Cache (2 hops)",
    "I/O",
    "Uncached",
];

/// The word and all its parts.
pub(crate) fn put(word: u64, out: &mut Vec<u8>) {
    let source = DataSource(word);
    put_operation(source, out.hex_column(word).put(" |OP "));
    put_level(source, out.put("|LVL "));
    put_snoop(source, out.put("|SNP "));
    put_tlb(source, out.put("|TLB "));
    put_lock(source, out.put("|LCK "));
    put_block(source, out.put("|BLK "));
    if source.region() != 0 {
        put_region(source, out.put("|Region "));
    }
}

/// What one of the `put_` functions gives.
pub(crate) fn words(put: fn(DataSource, &mut Vec<u8>), source: DataSource) -> String {
    let mut text = Vec::new();
    put(source, &mut text);
    String::from_utf8_lossy(&text).trim().into()
}

pub(crate) fn put_operation(source: DataSource, out: &mut Vec<u8>) {
    let first = source.operation().bits().trailing_zeros() as usize;
    out.put(["N/A", "LOAD", "STORE", "PFETCH", "EXEC"].get(first).unwrap_or(&"No"));
}

/// A level has a number in newer kernels, and a bit in older ones.
pub(crate) fn put_level(source: DataSource, out: &mut Vec<u8>) {
    let levels = source.levels();
    match (source.level_number(), levels.bits() >> Levels::L1.bits().trailing_zeros()) {
        (None, 0) => return put_any(0, &[], out),
        (None, places) => put_any(places, &OLD_LEVELS, out),
        (Some(number), _) => {
            let remote = if source.is_remote() { "Remote " } else { "" };
            put_level_number(number, out.put(remote).put(distance(source.hops())));
        }
    }
    out.put(match () {
        _ if levels.contains(Levels::HIT) => " hit",
        _ if levels.contains(Levels::MISS) => " miss",
        _ => " ",
    });
}

pub(crate) fn put_snoop(source: DataSource, out: &mut Vec<u8>) {
    put_any(source.snoop().bits(), &["N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer"], out);
}

pub(crate) fn put_tlb(source: DataSource, out: &mut Vec<u8>) {
    let tlb = source.tlb();
    put_any((tlb - Tlb::HIT - Tlb::MISS).bits(), &["N/A", "", "", "L1", "L2", "Walker", "Fault"], out);
    out.put(if tlb.contains(Tlb::HIT) { " hit" } else { "" }).put(if tlb.contains(Tlb::MISS) { " miss" } else { "" });
}

pub(crate) fn put_lock(source: DataSource, out: &mut Vec<u8>) {
    out.put(source.is_locked().map_or("N/A", |is_locked| if is_locked { "Yes" } else { "No" }));
}

pub(crate) fn put_block(source: DataSource, out: &mut Vec<u8>) {
    out.put(match (source.is_blocked_by_data(), source.is_blocked_by_address()) {
        (true, false) => " Data",
        (false, true) => " Addr",
        (true, true) => " Data Addr",
        (false, false) => " N/A",
    });
}

pub(crate) fn put_region(source: DataSource, out: &mut Vec<u8>) {
    match source.region() {
        0 => out.put("N/A"),
        2 => out.put("Local shared cache"),
        3 => out.put("Local unshared cache"),
        4 => out.put("Other I/O agent"),
        5 => out.put("Other shared cache"),
        6 => out.put("Other unshared cache"),
        7 => out.put("MMIO"),
        region @ 8..16 => out.put("Memory region ").decimal(0, region - 8),
        other => out.put("Unknown region ").decimal(0, other),
    };
}

/// The names of the bits that are set.
fn put_any(bits: u64, names: &[&str], out: &mut Vec<u8>) {
    let mut set = names.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0).map(|(_, name)| *name);
    out.put(set.next().unwrap_or("N/A"));
    set.for_each(|name| _ = out.put(" or ").put(name));
}

fn distance(hops: u8) -> &'static str {
    match hops {
        1 => "core, same node ",
        2 => "node, same socket ",
        3 => "socket, same board ",
        4 => "board ",
        _ => "",
    }
}

fn put_level_number(number: u8, out: &mut Vec<u8>) {
    match number {
        1..=4 => out.put("L").decimal(0, number),
        5 => out.put("L2 MHB"),
        6 => out.put("Memory-side Cache"),
        7 => out.put("L0"),
        8 => out.put("Uncached"),
        9 => out.put("CXL"),
        10 => out.put("I/O"),
        11 => out.put("Any cache"),
        12 => out.put("LFB/MAB"),
        13 => out.put("RAM"),
        _ => out.put("PMEM"),
    };
}
