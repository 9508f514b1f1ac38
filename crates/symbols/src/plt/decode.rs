//! Finds the jumps through the GOT in a PLT section, as GNU ld, gold, lld and mold write them.

use std::ops::Range;

use object::elf;

use crate::elf::{Elf, Section};

/// A stub's place in its section, and the address of the slot that holds its destination.
pub(super) struct Jump {
    pub bytes: Range<usize>,
    pub slot: u64,
}

/// In order of address. Empty for an architecture that is not known here.
pub(super) fn jumps(image: &Elf, section: &Section, code: &[u8]) -> Vec<Jump> {
    let decode = match image.machine {
        elf::EM_X86_64 | elf::EM_386 => return x86_jumps(image, section, code),
        elf::EM_AARCH64 => aarch64_jump,
        elf::EM_ARM => arm_jump,
        _ => return Vec::new(),
    };
    // Instructions are little-endian even where data is not.
    let words: Vec<u32> = code.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    (0..words.len()).filter_map(|at| decode(&words, at, section.address + 4 * at as u64)).collect()
}

fn x86_jumps(image: &Elf, section: &Section, code: &[u8]) -> Vec<Jump> {
    let size = match (section.entry_size, section.align) {
        (16, _) => 16,
        (8, _) | (_, 8) => 8,
        _ => 16,
    };
    let got = image.section(".got.plt").or_else(|| image.section(".got")).map(|got| got.address);
    let jump = |(index, entry): (usize, &[u8])| {
        let bytes = index * size..index * size + entry.len();
        let (mode, operand, rest) = x86_indirect_jump(entry)?;
        let slot = match (mode, image.machine) {
            (0x25, elf::EM_X86_64) => (section.address + (bytes.end - rest) as u64).wrapping_add_signed(operand.into()),
            (0x25, _) => u64::from(operand as u32),
            // Position-independent i386 code keeps the GOT's address in ebx.
            (0xa3, _) => got?.wrapping_add_signed(operand.into()),
            _ => return None,
        };
        Some(Jump { bytes, slot })
    };
    code.chunks(size).enumerate().filter_map(jump).collect()
}

/// The jump's ModRM byte and displacement, and how many bytes of the entry follow it.
fn x86_indirect_jump(mut entry: &[u8]) -> Option<(u8, i32, usize)> {
    loop {
        entry = match entry {
            // endbr64 or endbr32; the bnd prefix; mold's `mov $index, %r11d`.
            [0xf3, 0x0f, 0x1e, _, rest @ ..] | [0xf2, rest @ ..] | [0x41, 0xbb, _, _, _, _, rest @ ..] => rest,
            [0xff, mode, a, b, c, d, rest @ ..] => {
                return Some((*mode, i32::from_le_bytes([*a, *b, *c, *d]), rest.len()));
            }
            _ => return None,
        };
    }
}

/// `[bti c;] adrp x16, PAGE; ldr x17, [x16, OFFSET]; add x16, x16, OFFSET; [autia1716;] br x17`
fn aarch64_jump(words: &[u32], at: usize, address: u64) -> Option<Jump> {
    const BTI_C: u32 = 0xd503_245f;
    const BR_X17: u32 = 0xd61f_0220;
    /// `stp x16, x30, [sp, -16]!`, after which the header looks like a stub.
    const HEADER_PUSH: u32 = 0xa9bf_7bf0;

    let &[adrp, ldr] = words[at..].first_chunk()?;
    let before = words[..at].last().copied();
    if adrp & 0x9f00_001f != 0x9000_0010 || ldr & 0xffc0_03ff != 0xf940_0211 || before == Some(HEADER_PUSH) {
        return None;
    }
    let pages = (adrp >> 5 & 0x7_ffff) << 2 | (adrp >> 29 & 3);
    let distance = i64::from((pages << 11) as i32 >> 11) * 4096 + i64::from(ldr >> 10 & 0xfff) * 8;
    let length = words[at..].iter().take(5).position(|&word| word == BR_X17)? + 1;
    let start = at - usize::from(before == Some(BTI_C));
    Some(Jump { bytes: 4 * start..4 * (at + length), slot: (address & !0xfff).wrapping_add_signed(distance) })
}

/// `[bx pc; nop;] add ip, pc, A; add ip, ip, B; [add ip, ip, C;] ldr pc, [ip, D]!`
fn arm_jump(words: &[u32], at: usize, address: u64) -> Option<Jump> {
    const THUMB_BX_PC: u32 = 0x4778;

    let rotated = |word: u32| (word & 0xff).rotate_right((word >> 8 & 0xf) * 2);
    if words[at] >> 12 != 0xe28fc {
        return None;
    }
    // The program counter reads two instructions ahead.
    let mut slot = (address as u32).wrapping_add(8).wrapping_add(rotated(words[at]));
    let start = at - usize::from(words[..at].last().is_some_and(|word| word & 0xffff == THUMB_BX_PC));
    for (index, &word) in words.iter().enumerate().skip(at + 1).take(3) {
        match word >> 12 {
            0xe28cc => slot = slot.wrapping_add(rotated(word)),
            0xe5bcf => {
                return Some(Jump { bytes: 4 * start..4 * (index + 1), slot: slot.wrapping_add(word & 0xfff).into() });
            }
            _ => break,
        }
    }
    None
}
