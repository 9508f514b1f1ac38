//! The text of 64-bit Arm instructions, and the addresses that pairs of them form.

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Opcode, Operand};

use super::{Text, target_of};
use crate::instructions::{Address, Base, Effect, Flow, Function, Instruction};

/// An address that a register is known to hold.
#[derive(Clone, Copy)]
struct Held {
    address: u64,
    /// It is from `adrp`, so it stands for nothing until the rest is added.
    is_page: bool,
}

/// Spells a function's instructions, which it must be given in order.
#[derive(Default)]
pub(super) struct Speller {
    registers: [Option<Held>; 32],
}

impl Speller {
    /// The mnemonic and operands of the instruction that `bytes` starts with, and the address of its data.
    pub fn spell(&mut self, function: &Function, index: usize, bytes: &[u8]) -> (String, String, Option<u64>) {
        let instruction = &function.instructions()[index];
        if function.predecessors(index).any(|before| before + 1 != index) {
            // A pointer may move round a loop, but compilers keep a page as it is.
            self.registers.iter_mut().for_each(|held| _ = held.take_if(|held| !held.is_page));
        }
        let word = bytes.first_chunk::<4>().copied().unwrap_or_default();
        let decoded = InstDecoder::default().decode(&mut U8Reader::new(&word)).ok();
        let Some(decoded) = decoded.filter(|decoded| decoded.opcode != Opcode::Invalid) else {
            self.registers = Default::default();
            return (Text::UNDECODED.into(), format!("{:#010x}", u32::from_le_bytes(word)), None);
        };
        let is_page = decoded.opcode == Opcode::ADRP;
        let origin = if is_page { instruction.address & !0xfff } else { instruction.address };
        let relative = decoded.operands.iter().find_map(|operand| match operand {
            Operand::PCOffset(offset) => Some(origin.wrapping_add_signed(*offset)),
            _ => None,
        });
        let data = self.follow(instruction, relative, is_page);
        let text = decoded.to_string();
        let (mnemonic, operands) = text.split_once(' ').unwrap_or((&text, ""));
        // The decoder writes an address as its distance, after a `$`.
        let operands = match (operands.split_once('$'), relative) {
            (Some((before, _)), _) if target_of(instruction).is_some() => before.into(),
            (Some((before, _)), Some(address)) => format!("{before}{address:#x}"),
            _ => operands.into(),
        };
        (mnemonic.into(), operands, data)
    }

    /// Notes what an instruction does to the registers, and returns the address that it completes.
    fn follow(&mut self, instruction: &Instruction, relative: Option<u64>, is_page: bool) -> Option<u64> {
        let held = |register: u8| self.registers.get(usize::from(register)).copied().flatten();
        let plus = |register, amount| Some(held(register)?.address.wrapping_add_signed(amount));
        let (set, data) = match (instruction.effect, instruction.memory.and_then(|access| access.address)) {
            (Effect::Compute { to, .. }, _) if relative.is_some() => (Some(to), relative),
            (Effect::AddConstant { to, from, amount }, _) => (Some(to), plus(from, amount)),
            (Effect::Copy { to, from }, _) => (Some(to), plus(from, 0)),
            (_, Some(Address { base: Base::Register(base), displacement, .. })) => (None, plus(base, displacement)),
            _ => (None, relative),
        };
        for (register, held) in (0..).zip(&mut self.registers) {
            if set == Some(register) {
                *held = data.map(|address| Held { address, is_page });
            } else if instruction.writes(register) || !instruction.flow.falls_through() {
                *held = None;
            }
        }
        data.filter(|_| !is_page && instruction.flow == Flow::Next)
    }
}
