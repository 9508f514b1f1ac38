//! The Arm instructions that addresses and indexes are made with.

use yaxpeax_arm::armv8::a64::{Instruction as Decoded, Opcode, Operand, ShiftStyle, SizeCode};

use super::register;
use crate::instructions::{Address, Base, Effect, Extension};

const PAGE: u64 = 4096;

/// `None` for any other instruction.
pub(super) fn effect(decoded: &Decoded, at: u64) -> Option<Effect> {
    use Opcode::*;
    let [first, second, third, fourth] = decoded.operands;
    let (to, from) = (register(first)?, register(second));
    let is_32_bit = matches!(first, Operand::Register(SizeCode::W, _) | Operand::RegisterOrSP(SizeCode::W, _));
    let (bits, all) = if is_32_bit { (32, u32::MAX.into()) } else { (64, u64::MAX) };
    let constant = |value: u64| Some(Effect::Constant { to, value: value & all });
    let value = match (decoded.opcode, second) {
        (ADR | ADRP, Operand::PCOffset(by)) => {
            let origin = if decoded.opcode == ADRP { at & !(PAGE - 1) } else { at };
            Address { base: Base::Image, displacement: origin.wrapping_add_signed(by) as i64, ..Address::default() }
        }
        (MOVZ, _) => return constant(number(second)?),
        (MOVN, _) => return constant(!number(second)?),
        (ORR, _) if from.is_none() => match (number(third), term(third, 1)) {
            (Some(value), _) => return constant(value),
            (_, Some(Address { index: Some(index), .. })) if index.scale == 1 => Address::offset(index.register, 0),
            _ => return None,
        },
        (ADD | ADDS, _) => Address { base: Base::Register(from?), ..term(third, 1)? },
        (SUB | SUBS, _) => Address { base: Base::Register(from?), ..term(third, -1)? },
        (AND | ANDS, _) => return Some(Effect::Extract { to, from: from?, mask: number(third)? & all, shift: 0 }),
        // Shifts and extensions are all forms of these two.
        (UBFM | SBFM, _) => {
            let (rotation, top) = (number(third).filter(|it| *it < bits)?, number(fourth).filter(|it| *it < bits)?);
            let shift = (bits - rotation) % bits;
            let extension = match (decoded.opcode, top) {
                (UBFM, _) if top >= rotation => {
                    return Some(Effect::Extract {
                        to,
                        from: from?,
                        mask: u64::MAX >> (63 - top),
                        shift: rotation as u8,
                    });
                }
                (UBFM, _) if top + 1 == rotation => Extension::Whole,
                (UBFM, 31) => Extension::Unsigned32,
                (SBFM, 31) if rotation == 0 || rotation > top => Extension::Signed32,
                _ => return None,
            };
            Address::scaled(from?, 1 << shift, extension)
        }
        _ => return None,
    };
    Some(Effect::sum(to, Address { is_32_bit, ..value }))
}

fn number(operand: Operand) -> Option<u64> {
    match operand {
        Operand::Immediate(value) => Some(value.into()),
        Operand::Imm16(value) => Some(value.into()),
        Operand::Imm64(value) => Some(value),
        Operand::ImmShift(value, shift) => u64::from(value).checked_shl(shift.into()),
        _ => None,
    }
}

/// The last operand of a sum, times its sign.
fn term(operand: Operand, sign: i64) -> Option<Address> {
    let Operand::RegShift(style, shift, size, index @ 0..31) = operand else {
        let constant = |value| Address { displacement: sign.wrapping_mul(value as i64), ..Address::default() };
        return number(operand)
            .map(constant)
            .or_else(|| Some(Address::scaled(register(operand)?, sign, Extension::Whole)));
    };
    let extension = match style {
        // The decoder gives `uxtw` as a shift of a 32-bit register.
        ShiftStyle::LSL if size == SizeCode::W => Extension::Unsigned32,
        ShiftStyle::LSL | ShiftStyle::UXTX | ShiftStyle::SXTX => Extension::Whole,
        ShiftStyle::UXTW => Extension::Unsigned32,
        ShiftStyle::SXTW => Extension::Signed32,
        _ => return None,
    };
    Some(Address::scaled(index as u8, sign.checked_shl(shift.into())?, extension))
}
