//! `data_src`: the kernel's `perf_mem_data_src`, in words.

use super::text::Text;

/// The `HIT` and `MISS` bits, which levels and TLBs have at the same place.
const HIT: u64 = 2;
const MISS: u64 = 4;
const NOT_AVAILABLE: u64 = 1;

pub(super) fn put(source: u64, out: &mut Vec<u8>) {
    let bits = |shift: u32, width: u32| source >> shift & ((1 << width) - 1);
    let operation = ["N/A", "LOAD", "STORE", "PFETCH", "EXEC"].get(bits(0, 5).trailing_zeros() as usize);
    out.hex_column(source).put(" |OP ").put(operation.unwrap_or(&"No"));

    put_level(bits(5, 14), bits(33, 4), bits(37, 1) != 0, bits(43, 3), out.put("|LVL "));

    let snoop = bits(19, 5) | bits(38, 2) << 5;
    put_any(snoop, &["N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer"], out.put("|SNP "));

    let tlb = bits(26, 7);
    put_any(tlb & !(HIT | MISS), &["N/A", "", "", "L1", "L2", "Walker", "Fault"], out.put("|TLB "));
    out.put(if tlb & HIT != 0 { " hit" } else { "" }).put(if tlb & MISS != 0 { " miss" } else { "" });

    out.put("|LCK ").put(["No", "N/A", "Yes", "N/A"][bits(24, 2) as usize]);
    out.put("|BLK ").put(match bits(40, 3) {
        2 => " Data",
        4 => " Addr",
        6 => " Data Addr",
        _ => " N/A",
    });
}

/// The names of the bits that are set.
fn put_any(bits: u64, names: &[&str], out: &mut Vec<u8>) {
    let mut set = names.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0).map(|(_, name)| *name);
    out.put(set.next().unwrap_or("N/A"));
    set.for_each(|name| _ = out.put(" or ").put(name));
}

/// A level has a number in newer kernels, and a bit in older ones.
fn put_level(bits: u64, number: u64, is_remote: bool, hops: u64, out: &mut Vec<u8>) {
    let places = bits & !(NOT_AVAILABLE | HIT | MISS);
    match number {
        0 | 15 if places == 0 => return put_any(0, &[], out),
        0 | 15 => put_any(places >> 3, &LEVEL_BITS, out),
        _ => put_level_number(number, out.put(if is_remote { "Remote " } else { "" }).put(distance(hops))),
    }
    out.put(match () {
        _ if bits & HIT != 0 => " hit",
        _ if bits & MISS != 0 => " miss",
        _ => " ",
    });
}

const LEVEL_BITS: [&str; 11] = [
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

fn distance(hops: u64) -> &'static str {
    match hops {
        1 => "core, same node ",
        2 => "node, same socket ",
        3 => "socket, same board ",
        4 => "board ",
        _ => "",
    }
}

fn put_level_number(number: u64, out: &mut Vec<u8>) {
    match number {
        1..=4 => out.put("L").decimal(0, number),
        5 => out.put("L2 MHB"),
        6 => out.put("Memory-side Cache"),
        8 => out.put("Uncached"),
        9 => out.put("CXL"),
        10 => out.put("I/O"),
        11 => out.put("Any cache"),
        12 => out.put("LFB/MAB"),
        13 => out.put("RAM"),
        14 => out.put("PMEM"),
        _ => out.put("Unknown level ").decimal(0, number),
    };
}
