//! What 64-bit Arm instructions do to the stack. Few of them touch it, and those are told by their bits.

use super::infer::{Effect, Saved};
use super::{Arch, Rule};

const SP: u32 = 31;
const FP: u32 = 29;
const LR: u32 = 30;
/// `mov x8, 139; svc 0`, which is `rt_sigreturn`.
const SIGNAL_RETURN: &[u8] = &[0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4];
/// Past a `siginfo_t`, the start of a `ucontext_t` and the fault's address: x0 to x30, sp, then pc.
const SIGNAL_REGISTERS_AT: i64 = 128 + 176 + 8;

/// The rule for a frame whose code is `bytes`, if that returns from a signal handler.
pub(super) fn signal_rule(bytes: &[u8]) -> Option<Rule> {
    let order = || Vec::from_iter(0..=32);
    bytes.starts_with(SIGNAL_RETURN).then(|| Rule::of_signal(Arch::Aarch64, SIGNAL_REGISTERS_AT, &order()))
}

/// Whether `bytes` ends in a call.
pub(super) fn ends_in_call(bytes: &[u8]) -> bool {
    bytes.last_chunk().is_some_and(|word| is_call(u32::from_le_bytes(*word)))
}

/// `bl`, or `blr` with or without authentication.
fn is_call(word: u32) -> bool {
    word & 0xfc00_0000 == 0x9400_0000 || word & 0xfeff_f000 == 0xd63f_0000
}

/// Adds the effects of the instruction that `bytes` starts with, and returns its length.
pub(super) fn decode(bytes: &[u8], address: u64, effects: &mut Vec<Effect>) -> Option<u64> {
    use Effect::*;
    let word = u32::from_le_bytes(*bytes.first_chunk()?);
    let signed = |low: u32, bits: u32| i64::from((word << (32 - low - bits)) as i32 >> (32 - bits));
    let target = |low, bits| address.wrapping_add_signed(4 * signed(low, bits));
    let (first, base) = (word & 31, word >> 5 & 31);
    let is = |mask: u32, bits: u32| word & mask == bits;
    match () {
        // udf, brk
        _ if word >> 16 == 0 || is(0xffe0_001f, 0xd420_0000) => return None,
        // nop, bti c, paciasp
        _ if [0xd503_201f, 0xd503_245f, 0xd503_233f].contains(&word) => effects.push(Boundary),
        _ if is_call(word) => effects.push(Call),
        _ if is(0xffff_f000, 0xd65f_0000) => effects.push(Return),
        // Stubs and tail calls jump through x16 or x17.
        _ if is(0xfeff_f000, 0xd61f_0000) => effects.push(if matches!(base, 16 | 17) { Return } else { Stop }),
        _ if is(0xfc00_0000, 0x1400_0000) => effects.push(Jump(target(0, 26))),
        // b.cond, cbz and cbnz; then tbz and tbnz
        _ if is(0xff00_0000, 0x5400_0000) || is(0x7e00_0000, 0x3400_0000) => effects.push(Branch(target(5, 19))),
        _ if is(0x7e00_0000, 0x3600_0000) => effects.push(Branch(target(5, 14))),
        // add or sub of a number
        _ if is(0xbf80_0000, 0x9100_0000) => {
            let amount = i64::from(word >> 10 & 0xfff) << (12 * (word >> 22 & 1));
            let amount = if word >> 30 & 1 == 0 { amount } else { -amount };
            effects.extend(match (first, base) {
                (SP, SP) => Some(AddToSp(amount)),
                (SP, FP) => Some(SpFromFp(amount)),
                (SP, _) => Some(LoseSp),
                (FP, SP) => Some(FpFromSp(amount)),
                _ => saved(first).map(Lose),
            });
        }
        // add or sub of a register, or `and` of a number, into the stack pointer
        _ if first == SP && (is(0xbfe0_0000, 0x8b20_0000) || is(0xff80_0000, 0x9200_0000)) => effects.push(LoseSp),
        // A pair of registers: after, at or before an offset.
        _ if is(0x3a00_0000, 0x2800_0000) && base == SP => {
            let (is_vector, size) = (word >> 26 & 1 != 0, word >> 30);
            let offset = signed(15, 7) << if is_vector { 2 + size } else { 2 + size / 2 };
            let registers = if !is_vector && size == 2 { &[first, word >> 10 & 31][..] } else { &[] };
            transfer(word, registers, offset, [word >> 23 & 3 == 3, word >> 23 & 3 == 1], effects);
        }
        // One register: at a scaled offset, or after, at or before a small one.
        _ if is(0xff80_0000, 0xf900_0000) && base == SP => {
            transfer(word, &[first], 8 * i64::from(word >> 10 & 0xfff), [false; 2], effects);
        }
        _ if is(0x3b20_0000, 0x3800_0000) && base == SP => {
            let registers = if is(0xc480_0000, 0xc000_0000) { &[first][..] } else { &[] };
            transfer(word, registers, signed(12, 9), [word >> 10 & 3 == 3, word >> 10 & 3 == 1], effects);
        }
        _ => {}
    }
    Some(4)
}

fn saved(register: u32) -> Option<Saved> {
    [(FP, Saved::Fp), (LR, Saved::Lr)].into_iter().find(|(number, _)| *number == register).map(|(_, which)| which)
}

/// A load or store of consecutive words, which may move the stack pointer by its offset before or after.
fn transfer(word: u32, registers: &[u32], offset: i64, [before, after]: [bool; 2], effects: &mut Vec<Effect>) {
    let (start, is_load) = (if before || after { 0 } else { offset }, word >> 22 & 1 != 0);
    effects.extend(before.then_some(Effect::AddToSp(offset)));
    for (register, at) in registers.iter().zip([start, start + 8]) {
        effects.extend(
            saved(*register).map(|which| if is_load { Effect::Load(which, at) } else { Effect::Store(which, at) }),
        );
    }
    effects.extend(after.then_some(Effect::AddToSp(offset)));
}
