//! The settings that a process has, and hands on to its children.

use std::path::Path;

use super::{Found, on_or_off};
use crate::host::{field, read_line};

/// Keys, and their lines in `status`.
const STATUS: [(&str, &str); 5] = [
    ("process.cpus", "Cpus_allowed_list"),
    ("process.memory_nodes", "Mems_allowed_list"),
    ("process.seccomp", "Seccomp"),
    ("process.store_bypass", "Speculation_Store_Bypass"),
    ("process.thp", "THP_enabled"),
];
/// The fields of `stat` by their numbers in proc(5), and that of the first after the name.
const NICE: usize = 19;
const POLICY: usize = 41;
const AFTER_NAME: usize = 3;

pub(super) fn read(folder: &Path, found: &mut Found) {
    let status = read_line(folder.join("status")).unwrap_or_default();
    STATUS.into_iter().for_each(|(key, name)| found.add(key, field(&status, name)));
    let stat = read_line(folder.join("stat")).unwrap_or_default();
    let nth = |number: usize| stat.rsplit_once(") ")?.1.split(' ').nth(number - AFTER_NAME);
    found.add("process.nice", nth(NICE));
    found.add("process.scheduling", nth(POLICY).map(policy));
    let personality = read_line(folder.join("personality")).and_then(|bits| i32::from_str_radix(&bits, 16).ok());
    found.add("process.aslr", personality.map(|bits| on_or_off(bits & libc::ADDR_NO_RANDOMIZE == 0)));
}

fn policy(number: &str) -> &str {
    match number {
        "0" => "normal",
        "1" => "fifo",
        "2" => "round-robin",
        "3" => "batch",
        "5" => "idle",
        "6" => "deadline",
        _ => number,
    }
}
