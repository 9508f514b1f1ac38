//! 64-bit Arm instructions. SVE and SME are not decoded: they count as changing every register, and as no access.

mod arithmetic;
mod memory;

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Instruction as Decoded, Opcode, Operand};

use super::{Effect, Flow, Instruction};

const LINK: u32 = 1 << 30;
/// x0 to x18, and the link register.
const LOST_IN_CALLS: u32 = 0x7_ffff | LINK;

pub(super) fn decode(address: u64, bytes: &[u8]) -> Option<Instruction> {
    let word = bytes.first_chunk::<4>()?;
    let Ok(decoded) = InstDecoder::default().decode(&mut U8Reader::new(word)) else {
        return Some(Instruction::unknown(address, 4, Flow::Next));
    };
    let flow = flow(&decoded, address);
    let plain = Instruction { written: 0, ..Instruction::unknown(address, 4, flow) };
    if let Some(transfer) = memory::transfer(&decoded, u32::from_le_bytes(*word), address) {
        return Some(Instruction {
            memory: Some(transfer.access),
            written: transfer.written,
            effect: transfer.effect,
            ..plain
        });
    }
    use Opcode::*;
    let written = match (flow, decoded.opcode) {
        (Flow::Call(_), _) => LOST_IN_CALLS,
        (_, SVC) => 1,
        (_, PACIASP | PACIBSP | PACIAZ | PACIBZ | AUTIASP | AUTIBSP | AUTIAZ | AUTIBZ | XPACLRI) => LINK,
        (_, CCMP | CCMN | RMIF | SETF8 | SETF16) => 0,
        (Flow::Next, _) => bit(decoded.operands[0]),
        _ => 0,
    };
    Some(Instruction { written, effect: arithmetic::effect(&decoded, address).unwrap_or(Effect::Other), ..plain })
}

fn flow(decoded: &Decoded, address: u64) -> Flow {
    use Opcode::*;
    let target = decoded.operands.iter().find_map(|operand| match operand {
        Operand::PCOffset(offset) => Some(address.wrapping_add_signed(*offset)),
        _ => None,
    });
    match decoded.opcode {
        B => target.map_or(Flow::Indirect, Flow::Jump),
        Bcc(_) | BCcc(_) | CBZ | CBNZ | TBZ | TBNZ => target.map_or(Flow::Indirect, Flow::Branch),
        BL | BLR | BLRAA | BLRAAZ | BLRAB | BLRABZ => Flow::Call(target),
        BR | BRAA | BRAAZ | BRAB | BRABZ => Flow::Indirect,
        RET | RETAA | RETAB | RETAASPPC | RETABSPPC | RETAASPPCR | RETABSPPCR => Flow::Return,
        Invalid | UDF | BRK | HLT => Flow::Stop,
        _ => Flow::Next,
    }
}

/// The general register that an operand is. The zero register is none.
fn register(operand: Operand) -> Option<u8> {
    match operand {
        Operand::Register(_, number @ 0..31) | Operand::RegisterOrSP(_, number @ 0..32) => Some(number as u8),
        _ => None,
    }
}

/// The mask of an operand's general registers.
fn bit(operand: Operand) -> u32 {
    match operand {
        Operand::RegisterPair(_, first @ 0..31) => 3 << first & !(1 << 31),
        _ => register(operand).map_or(0, |number| 1 << number),
    }
}
