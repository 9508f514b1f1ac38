//! What x86-64 instructions do to the stack.

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind, Register};

use super::infer::{Effect, Saved};
use super::{Arch, Rule};

/// `mov rax, 15; syscall`, which is `rt_sigreturn`.
const SIGNAL_RETURN: &[u8] = &[0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05];
/// The registers of a `ucontext_t`, and where they start.
const SIGNAL_REGISTERS: [u8; 17] = [8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16];
const SIGNAL_REGISTERS_AT: i64 = 40;
const LONGEST_CALL: usize = 8;

/// The rule for a frame whose code is `bytes`, if that returns from a signal handler.
pub(super) fn signal_rule(bytes: &[u8]) -> Option<Rule> {
    bytes.starts_with(SIGNAL_RETURN).then(|| Rule::of_signal(Arch::X86_64, SIGNAL_REGISTERS_AT, &SIGNAL_REGISTERS))
}

/// Whether `bytes` could end in a call.
pub(super) fn ends_in_call(bytes: &[u8]) -> bool {
    (2..=bytes.len().min(LONGEST_CALL)).any(|length| {
        let instruction = Decoder::new(64, &bytes[bytes.len() - length..], DecoderOptions::NONE).decode();
        instruction.mnemonic() == Mnemonic::Call && instruction.len() == length
    })
}

/// Adds the effects of the instruction that `bytes` starts with, and returns its length.
pub(super) fn decode(bytes: &[u8], address: u64, effects: &mut Vec<Effect>) -> Option<u64> {
    use Effect::*;
    let instruction = Decoder::with_ip(64, bytes, address, DecoderOptions::NONE).decode();
    let register =
        |operand| Some(instruction.op_register(operand)).filter(|_| instruction.op_kind(operand) == OpKind::Register);
    let (first, second) = (register(0).filter(|_| instruction.op_count() > 0), register(1));
    let (is_sp, is_fp) = (first == Some(Register::RSP), first == Some(Register::RBP));
    let target = (instruction.op0_kind() == OpKind::NearBranch64).then(|| instruction.near_branch_target());
    let immediate = instruction.try_immediate(1).ok().map(|value| value as i64);
    let (from_sp, from_fp) = (offset_from(&instruction, Register::RSP), offset_from(&instruction, Register::RBP));
    let mut add = |more: &[Effect]| effects.extend(more);
    match instruction.mnemonic() {
        Mnemonic::INVALID | Mnemonic::Ud2 | Mnemonic::Hlt | Mnemonic::Int3 => return None,
        Mnemonic::Nop | Mnemonic::Endbr64 => add(&[Boundary]),
        Mnemonic::Call => add(&[Call]),
        Mnemonic::Ret => add(&[Return]),
        Mnemonic::Jmp => {
            add(&[target.map_or(if instruction.is_ip_rel_memory_operand() { Return } else { Stop }, Jump)])
        }
        _ if target.is_some() => add(&[Branch(target?)]),
        Mnemonic::Push if is_fp => add(&[AddToSp(-8), Store(Saved::Fp, 0)]),
        Mnemonic::Pop if is_fp => add(&[Load(Saved::Fp, 0), AddToSp(8)]),
        Mnemonic::Push | Mnemonic::Pushfq => add(&[AddToSp(-8)]),
        Mnemonic::Pop | Mnemonic::Popfq if !is_sp => add(&[AddToSp(8)]),
        Mnemonic::Leave => add(&[SpFromFp(0), Load(Saved::Fp, 0), AddToSp(8)]),
        Mnemonic::Cmp | Mnemonic::Test | Mnemonic::Bt => {}
        Mnemonic::Add if is_sp => add(&[immediate.map_or(LoseSp, AddToSp)]),
        Mnemonic::Sub if is_sp => add(&[immediate.map_or(LoseSp, |less| AddToSp(less.wrapping_neg()))]),
        Mnemonic::Lea if is_sp => add(&[from_sp.map(AddToSp).or(from_fp.map(SpFromFp)).unwrap_or(LoseSp)]),
        Mnemonic::Lea if is_fp => add(&[from_sp.map_or(Lose(Saved::Fp), FpFromSp)]),
        Mnemonic::Mov if is_sp && second == Some(Register::RBP) => add(&[SpFromFp(0)]),
        Mnemonic::Mov if is_fp && second == Some(Register::RSP) => add(&[FpFromSp(0)]),
        Mnemonic::Mov if is_fp => add(&[from_sp.map_or(Lose(Saved::Fp), |at| Load(Saved::Fp, at))]),
        Mnemonic::Mov if second == Some(Register::RBP) => add(from_sp.map(|at| Store(Saved::Fp, at)).as_slice()),
        _ if is_sp => add(&[LoseSp]),
        _ if matches!(first, Some(Register::RBP | Register::EBP | Register::BP | Register::BPL)) => {
            add(&[Lose(Saved::Fp)])
        }
        _ => {}
    }
    Some(instruction.len() as u64)
}

/// How far from `base` the memory operand is, if it is that and a number.
fn offset_from(instruction: &Instruction, base: Register) -> Option<i64> {
    (instruction.memory_base() == base && instruction.memory_index() == Register::None)
        .then(|| instruction.memory_displacement64() as i64)
}
