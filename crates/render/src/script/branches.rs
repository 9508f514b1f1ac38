//! Branch stacks.

use tachy_format::{BranchFlags, Sample};
use tachy_tasks::{Place, Thread};

use super::fields::Fields;
use super::names::Names;
use super::text::Text;

const EXTENDED_KIND: u8 = 15;

/// Appends the first of `brstack`, `brstacksym` and `brstackoff` that is chosen.
pub(super) fn put(sample: &Sample<'_>, thread: &Thread, fields: Fields, names: &mut Names<'_>, out: &mut Vec<u8>) {
    let as_addresses = fields.contains(Fields::BRSTACK);
    let as_symbols = !as_addresses && fields.contains(Fields::BRSTACKSYM);
    let mut put_end = |address: u64, out: &mut Vec<u8>| {
        if as_addresses && !fields.contains(Fields::DSO) {
            out.put("0x").hex(address);
            return;
        }
        let place = thread.locate_any(address);
        if as_symbols {
            names.put_symbol(thread, &place, true, out);
        } else {
            out.put("0x").hex(if as_addresses { address } else { offset_in_mapped(&place) });
        }
        names.put_file(&place, fields, out);
    };
    for branch in sample.branches.iter() {
        put_end(branch.from, out.spaces(usize::from(!as_symbols)));
        put_end(branch.to, out.put("/"));
        put_flags(branch.flags, out);
    }
}

/// Unlike [`Place::offset`], this also counts from the start of the kernel, so it does not vary from boot to boot.
fn offset_in_mapped(place: &Place<'_>) -> u64 {
    place
        .mapping
        .map_or(place.address, |mapping| place.address.wrapping_sub(mapping.start).wrapping_add(mapping.offset))
}

fn put_flags(flags: BranchFlags, out: &mut Vec<u8>) {
    let letter = |is_set: bool, letter: u8| if is_set { letter } else { b'-' };
    let prediction = if flags.predicted() { b'P' } else { letter(flags.mispredicted(), b'M') };
    out.put([b'/', prediction, b'/', letter(flags.in_transaction(), b'X'), b'/', letter(flags.aborted(), b'A'), b'/']);
    out.decimal(0, flags.cycles()).put("/").put(kind_name(flags));
    out.put("/").put(speculation_name(flags).unwrap_or("-")).put(" ");
}

/// The name of the kernel's `PERF_BR_*` or `PERF_BR_NEW_*` constant, or nothing when the kind is not known.
pub(crate) fn kind_name(flags: BranchFlags) -> &'static str {
    match (flags.kind(), flags.extended_kind()) {
        (1, _) => "COND",
        (2, _) => "UNCOND",
        (3, _) => "IND",
        (4, _) => "CALL",
        (5, _) => "IND_CALL",
        (6, _) => "RET",
        (7, _) => "SYSCALL",
        (8, _) => "SYSRET",
        (9, _) => "COND_CALL",
        (10, _) => "COND_RET",
        (11, _) => "ERET",
        (12, _) => "IRQ",
        (13, _) => "SERROR",
        (14, _) => "NO_TX",
        (EXTENDED_KIND, 0) => "FAULT_ALGN",
        (EXTENDED_KIND, 1) => "FAULT_DATA",
        (EXTENDED_KIND, 2) => "FAULT_INST",
        (EXTENDED_KIND, kind @ 3..=7) => ["ARCH_1", "ARCH_2", "ARCH_3", "ARCH_4", "ARCH_5"][usize::from(kind - 3)],
        _ => "",
    }
}

/// The name of the kernel's `PERF_BR_*_PATH` constant.
pub(crate) fn speculation_name(flags: BranchFlags) -> Option<&'static str> {
    match flags.speculation() {
        1 => Some("SPEC_WRONG_PATH"),
        2 => Some("NON_SPEC_CORRECT_PATH"),
        3 => Some("SPEC_CORRECT_PATH"),
        _ => None,
    }
}
