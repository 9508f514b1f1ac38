//! Instructions that make pointers and indexes, but have no [`Effect`](crate::instructions::Effect).

use iced_x86::{Decoder, DecoderOptions, Mnemonic, OpKind};

use crate::unwind::Arch;

/// The DWARF number of each x86 register, in the order of their encodings.
const DWARF_NUMBERS: [u8; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];
const ARM_ZERO_REGISTER: u8 = 31;

#[derive(Clone, Copy)]
pub(super) enum Term {
    Register(u8),
    Constant(i64),
    /// The instruction's operand in memory.
    Memory,
    /// Some number.
    Any,
}

#[derive(Clone, Copy)]
pub(super) enum Operation {
    /// One or the other.
    Select(Term, Term),
    /// The product of the first two, plus the third.
    MultiplyAdd(Term, Term, Term),
    Add(Term, Term),
    /// An `or` with a small number, which adds it where those bits are known to be clear.
    SetBits(Term, i64),
}

#[derive(Clone, Copy)]
pub(super) struct Extra {
    /// A register, or the operand in memory.
    pub to: Term,
    pub operation: Operation,
}

pub(super) fn decode(arch: Arch, bytes: &[u8]) -> Option<Extra> {
    match arch {
        Arch::X86_64 => x86_64(bytes),
        Arch::Aarch64 => aarch64(u32::from_le_bytes(*bytes.first_chunk()?)),
    }
}

fn x86_64(bytes: &[u8]) -> Option<Extra> {
    use Mnemonic::*;
    let decoded = Decoder::new(64, bytes, DecoderOptions::NONE).decode();
    let term = |operand: u32| match decoded.op_kind(operand) {
        _ if operand >= decoded.op_count() => None,
        OpKind::Memory => Some(Term::Memory),
        OpKind::Register => {
            let register = Some(decoded.op_register(operand)).filter(|it| it.is_gpr64() || it.is_gpr32())?;
            Some(Term::Register(DWARF_NUMBERS[register.full_register().number()]))
        }
        _ => Some(Term::Constant(decoded.try_immediate(operand).ok()? as i64)),
    };
    let (to, zero) = (term(0)?, Term::Constant(0));
    let operation = match (decoded.mnemonic(), term(1)) {
        (Cmove | Cmovne | Cmova | Cmovae | Cmovb | Cmovbe | Cmovg | Cmovge | Cmovl | Cmovle | Cmovs | Cmovns, from) => {
            Operation::Select(to, from?)
        }
        (Imul, Some(from)) => Operation::MultiplyAdd(from, term(2).unwrap_or(to), zero),
        (Neg, _) => Operation::MultiplyAdd(to, Term::Constant(-1), zero),
        (Add, Some(from)) => Operation::Add(to, from),
        (Sub, Some(Term::Constant(amount))) => Operation::Add(to, Term::Constant(amount.wrapping_neg())),
        (Mov, Some(from @ Term::Constant(_))) => Operation::Add(from, zero),
        (Or, Some(Term::Constant(bits))) => Operation::SetBits(to, bits),
        _ => return None,
    };
    Some(Extra { to, operation })
}

fn aarch64(word: u32) -> Option<Extra> {
    let register = |shift: u32| match (word >> shift & 31) as u8 {
        ARM_ZERO_REGISTER => Term::Constant(0),
        number => Term::Register(number),
    };
    let (rotation, top) = (word >> 16 & 63, word >> 10 & 63);
    let operation = match word {
        // csel
        _ if word & 0xffe0_0c00 == 0x9a80_0000 => Operation::Select(register(5), register(16)),
        // madd, and smaddl or umaddl
        _ if word & 0x7fe0_8000 == 0x1b00_0000 || word & 0xff60_8000 == 0x9b20_0000 => {
            Operation::MultiplyAdd(register(5), register(16), register(10))
        }
        // sbfiz or ubfiz
        _ if word & 0xbfc0_0000 == 0x9340_0000 && rotation > top => {
            Operation::MultiplyAdd(Term::Any, Term::Constant(1 << (64 - rotation)), Term::Constant(0))
        }
        _ => return None,
    };
    Some(Extra { to: register(0), operation })
}
