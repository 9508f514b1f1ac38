//! Arm's loads, stores and atomics.

use yaxpeax_arm::armv8::a64::{Instruction as Decoded, Opcode, Operand, SIMDSizeCode, ShiftStyle, SizeCode};

use super::{bit, register};
use crate::instructions::{Access, Address, Base, Effect, Extension};

/// What an instruction that accesses memory does.
pub(super) struct Transfer {
    pub access: Access,
    pub written: u32,
    pub effect: Effect,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Load,
    Store,
    LoadExclusive,
    /// Its first register gets the outcome.
    StoreExclusive,
    /// Its first register gets the old value.
    CompareAndSwap,
    /// Its second register gets the old value.
    Update,
}

fn kind(opcode: Opcode) -> Option<Kind> {
    use Opcode::*;
    Some(match opcode {
        LDR | LDRB | LDRH | LDRSB | LDRSH | LDRSW | LDUR | LDURB | LDURH | LDURSB | LDURSH | LDURSW => Kind::Load,
        LDTR | LDTRB | LDTRH | LDTRSB | LDTRSH | LDTRSW | LDP | LDPSW | LDNP | LDRAA | LDRAB => Kind::Load,
        LDAR | LDARB | LDARH | LDLAR | LDLARB | LDLARH | LDAPR | LDAPRB | LDAPRH => Kind::Load,
        LDAPUR | LDAPURB | LDAPURH | LDAPURSB | LDAPURSH | LDAPURSW => Kind::Load,
        LD1 | LD2 | LD3 | LD4 | LD1R | LD2R | LD3R | LD4R => Kind::Load,
        STR | STRB | STRH | STRW | STUR | STURB | STURH | STTR | STTRB | STTRH | STP | STNP => Kind::Store,
        STLR | STLRB | STLRH | STLLR | STLLRB | STLLRH | STLUR | STLURB | STLURH | ST1 | ST2 | ST3 | ST4 => Kind::Store,
        LDXR | LDXRB | LDXRH | LDXP | LDAXR | LDAXRB | LDAXRH | LDAXP => Kind::LoadExclusive,
        STXR | STXRB | STXRH | STXP | STLXR | STLXRB | STLXRH | STLXP => Kind::StoreExclusive,
        CAS(_) | CASB(_) | CASH(_) | CASP(_) => Kind::CompareAndSwap,
        SWP(_) | SWPB(_) | SWPH(_) | LDADD(_) | LDADDB(_) | LDADDH(_) | LDCLR(_) | LDCLRB(_) | LDCLRH(_) => {
            Kind::Update
        }
        LDEOR(_) | LDEORB(_) | LDEORH(_) | LDSET(_) | LDSETB(_) | LDSETH(_) => Kind::Update,
        LDSMAX(_) | LDSMAXB(_) | LDSMAXH(_) | LDSMIN(_) | LDSMINB(_) | LDSMINH(_) => Kind::Update,
        LDUMAX(_) | LDUMAXB(_) | LDUMAXH(_) | LDUMIN(_) | LDUMINB(_) | LDUMINH(_) => Kind::Update,
        _ => return None,
    })
}

/// `None` if the instruction, whose bits are `word`, does not access memory.
pub(super) fn transfer(decoded: &Decoded, word: u32, at: u64) -> Option<Transfer> {
    let kind = kind(decoded.opcode)?;
    let (place, data) =
        decoded.operands[..decoded.operands.iter().rposition(|it| *it != Operand::Nothing)? + 1].split_last()?;
    let (address, write_back, moves_base) = locate(*place, at)?;
    let (first, second) = (*data.first()?, data.get(1).copied().unwrap_or(Operand::Nothing));
    let loaded = match kind {
        Kind::Load | Kind::LoadExclusive => bit(first) | bit(second),
        Kind::Store => 0,
        Kind::StoreExclusive | Kind::CompareAndSwap => bit(first),
        Kind::Update => bit(second),
    };
    let moved = match address.base {
        Base::Register(base) if moves_base => 1 << base,
        _ => 0,
    };
    let effect = match kind {
        Kind::Load | Kind::LoadExclusive => register(first).map(|to| Effect::Load { to, second: register(second) }),
        Kind::Store => register(first).map(|from| Effect::Store { from, second: register(second) }),
        _ => None,
    };
    let access = Access {
        address: Some(address),
        width: width(decoded.opcode, word, data),
        reads: !matches!(kind, Kind::Store | Kind::StoreExclusive),
        writes: !matches!(kind, Kind::Load | Kind::LoadExclusive),
        is_locked: !matches!(kind, Kind::Load | Kind::Store),
        is_repeated: false,
        write_back,
    };
    Some(Transfer { access, written: loaded | moved, effect: effect.unwrap_or(Effect::Other) })
}

/// The address, the fixed amount that is added to its base, and whether anything is.
fn locate(place: Operand, at: u64) -> Option<(Address, Option<i64>, bool)> {
    let offset = |base: u16, by: i32| Address::offset(base as u8, by.into());
    Some(match place {
        Operand::RegPreIndex(base, by, moves) => (offset(base, by), moves.then_some(by.into()), moves),
        Operand::RegPostIndex(base, by) => (offset(base, 0), Some(by.into()), true),
        Operand::RegPostIndexReg(base, _) => (offset(base, 0), None, true),
        Operand::RegRegOffset(base, 31, ..) => (offset(base, 0), None, false),
        Operand::RegRegOffset(base, index, _, style, shift) => {
            let extension = match style {
                ShiftStyle::UXTW => Extension::Unsigned32,
                ShiftStyle::SXTW => Extension::Signed32,
                _ => Extension::Whole,
            };
            let scaled = Address::scaled(index as u8, 1 << (shift & 63), extension);
            (Address { base: Base::Register(base as u8), ..scaled }, None, false)
        }
        Operand::PCOffset(by) => {
            let displacement = at.wrapping_add_signed(by) as i64;
            (Address { base: Base::Image, displacement, ..Address::default() }, None, false)
        }
        _ => return None,
    })
}

/// The bytes that are moved, given the operands before the address.
fn width(opcode: Opcode, word: u32, data: &[Operand]) -> u16 {
    use Opcode::*;
    let general = |size| if size == SizeCode::X { 8 } else { 4 };
    let vector = |size| match size {
        SIMDSizeCode::B => 1,
        SIMDSizeCode::H => 2,
        SIMDSizeCode::S => 4,
        SIMDSizeCode::D => 8,
        SIMDSizeCode::Q => 16,
    };
    let is_pair = matches!(opcode, LDP | LDNP | LDXP | LDAXP | STP | STNP | STXP | STLXP);
    let count = 1 + u16::from(is_pair);
    match (opcode, data.last().copied().unwrap_or(Operand::Nothing)) {
        (LDPSW, _) => 8,
        (LDRSW, _) => 4,
        (LD1R | LD2R | LD3R | LD4R, Operand::SIMDRegisterGroup(_, _, size, count))
        | (_, Operand::SIMDRegisterGroupLane(_, size, count, _) | Operand::SIMDRegisterGroup(size, _, _, count)) => {
            vector(size) * u16::from(count)
        }
        (_, Operand::SIMDRegister(size, _)) => vector(size) * count,
        (_, Operand::RegisterPair(size, _)) => general(size) * 2,
        (_, Operand::Register(size, _)) if is_pair || opcode == LDR => general(size) * count,
        // All the other forms have the size in their top bits.
        _ => 1 << (word >> 30),
    }
}
