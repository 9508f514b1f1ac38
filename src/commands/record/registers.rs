//! The values of `--intr-regs` and `--user-regs`.

use anyhow::{Result, ensure};
use tachy_kernel::GENERAL_REGISTERS;
use tachy_render::script::own_register_names;

/// x86's data segments, which a 64-bit kernel does not sample.
const SEGMENTS: [&str; 4] = ["DS", "ES", "FS", "GS"];

/// The registers' mask: the general ones, without a list. `?` sets `wants_list`.
pub(super) fn parse(text: Option<&str>, wants_list: &mut bool) -> Result<u64> {
    let Some(text) = text else { return Ok(GENERAL_REGISTERS) };
    let (names, mut all) = (own_register_names(), 0);
    for typed in text.split(',').map(str::trim) {
        let is_it = |name: &str| name.eq_ignore_ascii_case(typed) && name != "-" && !SEGMENTS.contains(&name);
        // A vector register has two numbers.
        let mask: u64 = names.iter().zip(0..u64::BITS).filter(|(name, _)| is_it(name)).map(|(_, bit)| 1 << bit).sum();
        ensure!(mask != 0 || typed == "?", "`{typed}` is no register; choose from {}", general());
        (all, *wants_list) = (all | mask, *wants_list || typed == "?");
    }
    Ok(all)
}

/// In perf's words, which scripts search for.
pub(super) fn list() -> String {
    format!("available registers: {}\n", general())
}

fn general() -> String {
    let names = own_register_names().into_iter().zip(0..u64::BITS).filter(|(_, bit)| GENERAL_REGISTERS >> bit & 1 != 0);
    Vec::from_iter(names.map(|(name, _)| name)).join(" ")
}
