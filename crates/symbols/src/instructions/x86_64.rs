//! x86-64 instructions.

use iced_x86::{
    Decoder, DecoderError, DecoderOptions, FlowControl, Instruction as Decoded, InstructionInfoFactory, Mnemonic,
    OpAccess, OpKind, Register, UsedMemory,
};

use super::{Access, Address, Base, Effect, Extension, Flow, Index, Instruction};

/// The DWARF number of each register, in the order of their encodings.
const DWARF_NUMBERS: [u8; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];
/// rax, rdx, rcx, rsi, rdi and r8 to r11.
const LOST_IN_CALLS: u32 = 0x0f37;
/// rax, rcx and r11.
const LOST_IN_SYSTEM_CALLS: u32 = 0x0805;

pub(super) fn decode(address: u64, bytes: &[u8]) -> Option<Instruction> {
    let mut decoder = Decoder::with_ip(64, bytes, address, DecoderOptions::NONE);
    let decoded = decoder.decode();
    match decoder.last_error() {
        DecoderError::None => {}
        DecoderError::NoMoreBytes => return None,
        _ => return Some(Instruction::unknown(address, 1, Flow::Stop)),
    }
    let mut factory = InstructionInfoFactory::new();
    let info = factory.info(&decoded);
    let flow = flow(&decoded);
    let changed = info.used_registers().iter().filter(|used| writes(used.access()));
    let lost = match flow {
        Flow::Call(_) => LOST_IN_CALLS,
        _ if decoded.mnemonic() == Mnemonic::Syscall => LOST_IN_SYSTEM_CALLS,
        _ => 0,
    };
    let written = changed.filter_map(|used| number(used.register())).fold(lost, |mask, number| mask | 1 << number);
    let used = info.used_memory().iter().filter(|used| reads(used.access()) || writes(used.access()));
    let used = used.max_by_key(|used| (!is_implied_stack(&decoded, used), writes(used.access())));
    use Mnemonic::{Add, And, Cmp, Dec, Inc, Sub, Test};
    Some(Instruction {
        address,
        length: decoded.len() as u8,
        flow,
        memory: used.map(|used| access(&decoded, used)),
        written,
        effect: effect(&decoded).unwrap_or(Effect::Other),
        can_fuse: matches!(decoded.mnemonic(), Cmp | Test | Add | Sub | And | Inc | Dec)
            && !used.is_some_and(|used| writes(used.access())),
    })
}

fn flow(decoded: &Decoded) -> Flow {
    let target = (decoded.op0_kind() == OpKind::NearBranch64).then(|| decoded.near_branch_target());
    match decoded.flow_control() {
        _ if decoded.mnemonic() == Mnemonic::Syscall => Flow::Next,
        _ if matches!(decoded.mnemonic(), Mnemonic::Int3 | Mnemonic::Hlt) => Flow::Stop,
        FlowControl::Next | FlowControl::Interrupt => Flow::Next,
        FlowControl::UnconditionalBranch | FlowControl::IndirectBranch => target.map_or(Flow::Indirect, Flow::Jump),
        FlowControl::ConditionalBranch | FlowControl::XbeginXabortXend => target.map_or(Flow::Next, Flow::Branch),
        FlowControl::Call | FlowControl::IndirectCall => Flow::Call(target),
        FlowControl::Return => Flow::Return,
        FlowControl::Exception => Flow::Stop,
    }
}

fn reads(access: OpAccess) -> bool {
    matches!(access, OpAccess::Read | OpAccess::CondRead | OpAccess::ReadWrite | OpAccess::ReadCondWrite)
}

fn writes(access: OpAccess) -> bool {
    matches!(access, OpAccess::Write | OpAccess::CondWrite | OpAccess::ReadWrite | OpAccess::ReadCondWrite)
}

/// The DWARF number of the general register that this is a part of.
fn number(register: Register) -> Option<u8> {
    register.is_gpr().then(|| DWARF_NUMBERS[register.full_register().number()])
}

/// Whether this is the slot that a push, pop, call or return uses, rather than its operand.
fn is_implied_stack(decoded: &Decoded, used: &UsedMemory) -> bool {
    let moved = decoded.stack_pointer_increment();
    moved != 0 && used.base() == Register::RSP && writes(used.access()) == (moved < 0)
}

fn access(decoded: &Decoded, used: &UsedMemory) -> Access {
    let is_string = decoded.is_string_instruction();
    let is_repeated = is_string && (decoded.has_rep_prefix() || decoded.has_repne_prefix());
    let size = if is_string { decoded.memory_size() } else { used.memory_size() };
    // A mask may leave out all but the first element, as it does in a short `memset`.
    let width = if decoded.op_mask() == Register::None { size.size() } else { size.element_size() };
    let is_relative = decoded.is_ip_rel_memory_operand() && used.base() == Register::None;
    let address = Address {
        is_thread_local: matches!(used.segment(), Register::FS | Register::GS),
        ..sum(if is_relative { Register::RIP } else { used.base() }, used.index(), used.scale(), used.displacement())
    };
    let moved = Some(decoded.stack_pointer_increment()).filter(|moved| *moved != 0 && used.base() == Register::RSP);
    // The ABI has the direction flag clear.
    let stepped = (is_string && !is_repeated).then_some(width as i64);
    Access {
        address: (used.vsib_size() == 0).then_some(address),
        width: width.try_into().unwrap_or(0),
        reads: reads(used.access()),
        writes: writes(used.access()),
        is_locked: decoded.has_lock_prefix() || decoded.mnemonic() == Mnemonic::Xchg,
        is_repeated,
        write_back: moved.map(i64::from).or(stepped),
    }
}

fn sum(base: Register, index: Register, scale: u32, displacement: u64) -> Address {
    Address {
        base: if base.is_ip() { Base::Image } else { number(base).map_or(Base::None, Base::Register) },
        index: number(index).map(|register| Index { register, scale: scale.into(), extension: Extension::Whole }),
        displacement: displacement as i64,
        is_32_bit: base.is_gpr32() || index.is_gpr32(),
        is_thread_local: false,
    }
}

fn effect(decoded: &Decoded) -> Option<Effect> {
    use Mnemonic::*;
    let mnemonic = decoded.mnemonic();
    let is = |operand: u32, kind: OpKind| operand < decoded.op_count() && decoded.op_kind(operand) == kind;
    let register = |operand| is(operand, OpKind::Register).then(|| decoded.op_register(operand));
    // Writing a smaller part leaves the rest as it was.
    let wide = |operand| register(operand).filter(|register| register.size() >= 4).and_then(number);
    match mnemonic {
        Push => return Some(Effect::Store { from: wide(0)?, second: None }),
        Mov if is(0, OpKind::Memory) => return Some(Effect::Store { from: number(register(1)?)?, second: None }),
        Cdqe => return Some(Effect::Compute { to: 0, value: Address::scaled(0, 1, Extension::Signed32) }),
        _ => {}
    }
    let (to, is_32_bit) = (wide(0)?, register(0)?.is_gpr32());
    let all = if is_32_bit { u32::MAX.into() } else { u64::MAX };
    let immediate = decoded.try_immediate(decoded.op_count() - 1).ok();
    let shift = immediate.map(|count| count as u8 & if is_32_bit { 31 } else { 63 });
    let plus = |from, scale| Address { base: Base::Register(to), ..Address::scaled(from, scale, Extension::Whole) };
    let value = match (mnemonic, immediate) {
        (Pop, _) => return Some(Effect::Load { to, second: None }),
        (Mov | Movzx | Movsx | Movsxd, _) if is(1, OpKind::Memory) => return Some(Effect::Load { to, second: None }),
        (Mov, Some(value)) => return Some(Effect::Constant { to, value: value & all }),
        (Xor | Sub, _) if register(0) == register(1) => return Some(Effect::Constant { to, value: 0 }),
        (And, Some(mask)) => return Some(Effect::Extract { to, from: to, mask: mask & all, shift: 0 }),
        (Shr, _) => return Some(Effect::Extract { to, from: to, mask: all, shift: shift? }),
        (Movzx, _) => {
            let part = register(1)?;
            let shift = if matches!(part, Register::AH | Register::BH | Register::CH | Register::DH) { 8 } else { 0 };
            let mask = ((1 << (8 * part.size())) - 1) << shift;
            return Some(Effect::Extract { to, from: number(part)?, mask, shift });
        }
        (Mov, None) => Address::offset(wide(1)?, 0),
        (Movsxd, _) => Address::scaled(wide(1)?, 1, Extension::Signed32),
        (Lea, _) => {
            let (base, index) = (decoded.memory_base(), decoded.memory_index());
            sum(base, index, decoded.memory_index_scale(), decoded.memory_displacement64())
        }
        (Add, Some(amount)) => Address::offset(to, amount as i64),
        (Sub, Some(amount)) => Address::offset(to, (amount as i64).wrapping_neg()),
        (Add, None) => plus(wide(1)?, 1),
        (Sub, None) => plus(wide(1)?, -1),
        (Inc, _) => Address::offset(to, 1),
        (Dec, _) => Address::offset(to, -1),
        (Shl | Sal, _) => Address::scaled(to, 1 << shift?, Extension::Whole),
        (Imul, Some(factor)) => Address::scaled(wide(1)?, factor as i64, Extension::Whole),
        _ => return None,
    };
    Some(Effect::sum(to, Address { is_32_bit: is_32_bit || value.is_32_bit, ..value }))
}
