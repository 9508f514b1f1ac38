//! Where a program's code calls a function or takes its address.
//!
//! It goes by the bytes, without decoding. A chance match only names one function too many.

use std::ops::Range;
use std::sync::OnceLock;

use super::got::{Got, Slot};
use crate::elf::Elf;
use crate::unwind::Arch;

/// The most code that is searched, in bytes.
const MAX_CODE: u64 = 64 << 20;
/// How many instructions after an `adrp` its `add` is looked for.
const PAGE_REACH: usize = 32;

#[derive(Default)]
pub(in crate::types) struct References {
    /// Each target, with a place that refers to it. In order.
    sorted: OnceLock<Vec<(u64, u64)>>,
}

impl References {
    pub(super) fn to(&self, target: u64, arch: Arch, image: &Elf, got: &Got) -> impl Iterator<Item = u64> {
        let sorted = self.sorted.get_or_init(|| search(arch, image, got));
        let from = &sorted[sorted.partition_point(|(to, _)| *to < target)..];
        from.iter().take_while(move |(to, _)| *to == target).map(|(_, place)| *place)
    }
}

fn search(arch: Arch, image: &Elf, got: &Got) -> Vec<(u64, u64)> {
    let code = image.segments.iter().filter(|segment| segment.is_code);
    let code: Vec<Range<u64>> = code.map(|it| it.address..it.address.saturating_add(it.file_size)).collect();
    if code.iter().map(|part| part.end - part.start).fold(0, u64::saturating_add) > MAX_CODE {
        return Vec::new();
    }
    let table = image.section(".got").map_or(0..0, |table| table.address..table.end());
    let mut found = Vec::new();
    let mut note = |mut target: u64, place: u64| {
        if table.contains(&target)
            && let Some(Slot::Address(function)) = got.slot(image, target)
        {
            target = function;
        }
        if code.iter().any(|part| part.contains(&target)) {
            found.push((target, place));
        }
    };
    for part in &code {
        let bytes = image.loaded_from(part.start).unwrap_or_default();
        match arch {
            Arch::X86_64 => x86_64(part.start, &bytes, image.has_fixed_addresses(), &mut note),
            Arch::Aarch64 => aarch64(part.start, &bytes, &mut note),
        }
    }
    found.sort_unstable();
    found
}

fn x86_64(start: u64, bytes: &[u8], is_fixed: bool, mut note: impl FnMut(u64, u64)) {
    for at in 0..bytes.len() {
        let [before, last, a, b, c, d, ..] = bytes[at..] else { break };
        let (place, number) = (start.wrapping_add(at as u64 + 1), i32::from_le_bytes([a, b, c, d]));
        match (before, last) {
            // `call`, `jmp` and the conditional jumps.
            (_, 0xe8 | 0xe9) | (0x0f, 0x80..=0x8f) => {}
            // `lea`, `mov` and the indirect `call` and `jmp`, counting from the instruction.
            (0x8d | 0x8b | 0xff, _) if last & 0xc7 == 0x05 => {}
            // `mov` of a constant.
            (_, 0xb8..=0xbf) if is_fixed => {
                note(number as u64, place);
                continue;
            }
            _ => continue,
        }
        note(place.wrapping_add_signed(i64::from(number) + 5), place);
    }
}

fn aarch64(start: u64, bytes: &[u8], mut note: impl FnMut(u64, u64)) {
    let words = bytes.as_chunks::<4>().0;
    for (at, word) in words.iter().map(|word| u32::from_le_bytes(*word)).enumerate() {
        let place = start.wrapping_add(4 * at as u64);
        // `b` and `bl`
        if word & 0x7c00_0000 == 0x1400_0000 {
            note(place.wrapping_add_signed(((word << 6) as i32 >> 4).into()), place);
        }
        // `adrp`, then an `add` to its register or a load from the table there.
        if word & 0x9f00_0000 == 0x9000_0000 {
            let pages = i64::from((word << 8) as i32 >> 13) << 2 | i64::from(word >> 29 & 3);
            let page = (place & !0xfff).wrapping_add_signed(pages << 12);
            let later = words[at + 1..].iter().take(PAGE_REACH).map(|word| u32::from_le_bytes(*word));
            let offset = later.filter(|next| next >> 5 & 31 == word & 31).find_map(|next| match next >> 22 {
                0x244 => Some(next >> 10 & 0xfff),
                0x3e5 => Some((next >> 10 & 0xfff) * 8),
                _ => None,
            });
            offset.into_iter().for_each(|offset| note(page.wrapping_add(offset.into()), place));
        }
    }
}
