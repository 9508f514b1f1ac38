//! Rules for code that has no tables, from following what its instructions do to the stack.
//!
//! Either from the function's start to the address, or from the address on to a return. Both follow branches, so they
//! are right in prologues, epilogues and functions that have no frame.

use std::collections::{HashSet, VecDeque};

use super::rule::{Recovery, Rule};
use super::{Arch, aarch64, x86_64};

/// The most instructions that are looked at for one answer.
const MAX_STEPS: usize = 4000;

/// One of the two registers that a frame saves for its caller's sake.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Saved {
    Fp,
    Lr,
}

/// Something that an instruction does. Offsets are from the stack pointer as it is at that point.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    AddToSp(i64),
    SpFromFp(i64),
    FpFromSp(i64),
    LoseSp,
    Lose(Saved),
    Store(Saved, i64),
    Load(Saved, i64),
    Call,
    Branch(u64),
    Jump(u64),
    /// A return, or a jump to another function that will return in this one's place.
    Return,
    /// Nothing is known of what comes next.
    Stop,
    /// Filling between functions, or the mark at a function's start. After a call, it means that never returns.
    Boundary,
}

/// Some instructions, and the address of the first.
#[derive(Clone, Copy)]
pub(super) struct Code<'a> {
    pub arch: Arch,
    pub start: u64,
    pub bytes: &'a [u8],
}

/// An address, as what a register was where the walk began, plus an offset.
type Address = (u8, i64);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Held {
    /// What it was where the walk began.
    Original,
    Pointer(Address),
    /// What was in memory there.
    Loaded(Address),
    Lost,
}

#[derive(Clone, Copy)]
struct State {
    sp: Option<Address>,
    held: [Held; 2],
    /// Where each was first stored, while it had its original value.
    stored: [Option<Address>; 2],
    follows_call: bool,
}

impl State {
    fn apply(&mut self, effect: Effect, arch: Arch) {
        let plus = |address: Option<Address>, more: i64| address.map(|(base, at)| (base, at.wrapping_add(more)));
        match effect {
            Effect::AddToSp(more) => self.sp = plus(self.sp, more),
            Effect::SpFromFp(more) => self.sp = plus(self.fp(arch), more),
            Effect::FpFromSp(more) => self.held[0] = plus(self.sp, more).map_or(Held::Lost, Held::Pointer),
            Effect::LoseSp => self.sp = None,
            Effect::Lose(which) => self.held[which as usize] = Held::Lost,
            Effect::Store(which, at) if self.held[which as usize] == Held::Original => {
                self.stored[which as usize] = self.stored[which as usize].or(plus(self.sp, at));
            }
            Effect::Load(which, at) => {
                self.held[which as usize] = match plus(self.sp, at) {
                    None => Held::Lost,
                    slot if slot == self.stored[which as usize] => Held::Original,
                    Some(slot) => Held::Loaded(slot),
                };
            }
            Effect::Call => self.held[Saved::Lr as usize] = Held::Lost,
            _ => {}
        }
        let is_given_up = |slot: &mut Address| self.sp.is_some_and(|(base, at)| base == slot.0 && slot.1 < at);
        self.stored.iter_mut().for_each(|slot| _ = slot.take_if(is_given_up));
    }

    fn fp(&self, arch: Arch) -> Option<Address> {
        match self.held[Saved::Fp as usize] {
            Held::Original => Some((arch.fp(), 0)),
            Held::Pointer(address) => Some(address),
            Held::Loaded(_) | Held::Lost => None,
        }
    }
}

impl Code<'_> {
    /// The rule at `address` in the function that starts at `entry`.
    pub fn rule_from_entry(self, entry: u64, address: u64) -> Option<Rule> {
        let (arch, state) = (self.arch, self.search(entry, Some(address))?);
        let end = arch.pushed_by_call();
        // The frame pointer stays put where the stack pointer moves by amounts that are not known.
        let mut rule = match (state.held[Saved::Fp as usize], state.sp) {
            (_, Some((base, at))) if base == arch.sp() => Rule::new(arch, arch.sp(), end.wrapping_sub(at)),
            (Held::Pointer((base, at)), _) if base == arch.sp() => Rule::new(arch, arch.fp(), end.wrapping_sub(at)),
            _ => return None,
        };
        // A register may be intact on this path and not on another, such as a loop's second round. Its slot always is.
        self.complete(&mut rule, |which| match (state.held[which as usize], state.stored[which as usize]) {
            (_, Some((_, at))) => Some(Recovery::SavedAt(at.wrapping_sub(end))),
            (Held::Original, None) => None,
            (_, None) => Some(Recovery::Lost),
        });
        Some(rule)
    }

    /// The rule at `address`, from how its function goes on to return.
    pub fn rule_from_return(self, address: u64) -> Option<Rule> {
        let (arch, state) = (self.arch, self.search(address, None)?);
        let (base, at) = state.sp?;
        let end = at.wrapping_add(arch.pushed_by_call());
        let mut rule = Rule::new(arch, base, end);
        self.complete(&mut rule, |which| match state.held[which as usize] {
            Held::Original => None,
            Held::Loaded((from, at)) if from == base => Some(Recovery::SavedAt(at.wrapping_sub(end))),
            _ => Some(Recovery::Lost),
        });
        Some(rule)
    }

    /// How far above the stack pointer the frame pointer is at `address`.
    pub fn frame_pointer_height(self, entry: u64, address: u64) -> Option<i64> {
        let state = self.search(entry, Some(address))?;
        let ((fp_base, fp), (sp_base, sp)) = (state.fp(self.arch)?, state.sp?);
        (fp_base == sp_base).then(|| fp.wrapping_sub(sp))
    }

    fn complete(self, rule: &mut Rule, recovery: impl Fn(Saved) -> Option<Recovery>) {
        let (return_address, others): (_, &[u8]) = match self.arch {
            Arch::X86_64 => (Some(Recovery::SavedAt(-8)), &[3, 12, 13, 14, 15]),
            Arch::Aarch64 => (recovery(Saved::Lr), &[19, 20, 21, 22, 23, 24, 25, 26, 27, 28]),
        };
        rule.registers.extend(return_address.map(|how| (self.arch.return_address(), how)));
        rule.registers.extend(recovery(Saved::Fp).map(|how| (self.arch.fp(), how)));
        // Where the other registers that a callee must keep were saved is not followed.
        rule.registers.extend(others.iter().map(|register| (*register, Recovery::Lost)));
    }

    /// The state on reaching `goal`, or else a return. Paths with fewer calls go first, since a call may never return.
    fn search(self, from: u64, goal: Option<u64>) -> Option<State> {
        let first =
            State { sp: Some((self.arch.sp(), 0)), held: [Held::Original; 2], stored: [None; 2], follows_call: false };
        let (mut open, mut seen, mut effects) = (VecDeque::from([(from, first)]), HashSet::new(), Vec::new());
        // A jump through a table may lead to the goal, and leaves the frame as it is.
        let mut at_table_jump = None;
        while let Some((address, mut state)) = open.pop_front() {
            if goal == Some(address) {
                return Some(state);
            }
            let bytes = address.checked_sub(self.start).and_then(|offset| self.bytes.get(offset as usize..));
            let Some(bytes) = bytes.filter(|_| seen.len() < MAX_STEPS && seen.insert(address)) else { continue };
            effects.clear();
            let length = match self.arch {
                Arch::X86_64 => x86_64::decode(bytes, address, &mut effects),
                Arch::Aarch64 => aarch64::decode(bytes, address, &mut effects),
            };
            let Some(next) = length.and_then(|length| address.checked_add(length)) else { continue };
            effects.iter().for_each(|effect| state.apply(*effect, self.arch));
            let followed_call = std::mem::replace(&mut state.follows_call, effects.last() == Some(&Effect::Call));
            match effects.last() {
                Some(Effect::Return) if goal.is_none() && state.sp.is_some() => return Some(state),
                Some(Effect::Return) => {}
                Some(Effect::Stop) => at_table_jump = at_table_jump.or(Some(state)),
                Some(Effect::Boundary) if followed_call && goal.is_none() => {}
                Some(Effect::Call) => open.push_back((next, state)),
                Some(Effect::Jump(target)) => open.push_front((*target, state)),
                Some(Effect::Branch(target)) => [*target, next].into_iter().for_each(|to| open.push_front((to, state))),
                _ => open.push_front((next, state)),
            }
        }
        at_table_jump.filter(|_| goal.is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Memory, Registers};
    use super::*;

    const SP: u64 = 0x1000;
    const FP: u64 = 0x1020;
    const LR: u64 = 0x77;

    /// The caller's address, stack pointer and frame pointer, where each word of the stack holds its own address.
    fn caller(arch: Arch, rule: Option<Rule>) -> (u64, u64, u64) {
        let bytes: Vec<u8> = (SP..SP + 256).step_by(8).flat_map(u64::to_le_bytes).collect();
        let mut registers = Registers::at(0);
        [(arch.sp(), SP), (arch.fp(), FP), (30, LR)]
            .into_iter()
            .for_each(|(which, value)| registers.set(which, Some(value)));
        rule.unwrap().step(&mut registers, Memory { start: SP, bytes: &bytes }).unwrap();
        (registers.pc, registers.get(arch.sp()).unwrap(), registers.get(arch.fp()).unwrap())
    }

    #[track_caller]
    fn check(arch: Arch, bytes: &[u8], expected: &[(u64, (u64, u64, u64))]) {
        let code = Code { arch, start: 0, bytes };
        for &(address, found) in expected {
            assert_eq!(caller(arch, code.rule_from_entry(0, address)), found, "from the entry to {address}");
            assert_eq!(caller(arch, code.rule_from_return(address)), found, "from {address} to the return");
        }
    }

    #[test]
    fn an_x86_frame_is_followed_through_its_prologue_and_epilogue() {
        // push rbp; mov rbp, rsp; sub rsp, 32; call; leave; ret
        let bytes = [0x55, 0x48, 0x89, 0xe5, 0x48, 0x83, 0xec, 0x20, 0xe8, 0, 0, 0, 0, 0xc9, 0xc3];
        let (bare, body) = ((SP, SP + 8, FP), (FP + 8, FP + 16, FP));
        check(Arch::X86_64, &bytes, &[(0, bare), (1, (SP + 8, SP + 16, SP)), (8, body), (13, body), (14, bare)]);
    }

    #[test]
    fn a_call_that_never_returns_does_not_lead_into_the_next_function() {
        // push rbx; je +2; pop rbx; ret; call; nop; ret
        let bytes = [0x53, 0x74, 0x02, 0x5b, 0xc3, 0xe8, 0, 0, 0, 0, 0x90, 0xc3];
        check(Arch::X86_64, &bytes, &[(1, (SP + 8, SP + 16, FP))]);
        assert_eq!(Code { arch: Arch::X86_64, start: 0, bytes: &bytes }.rule_from_return(5), None);
    }

    #[test]
    fn an_arm_frame_is_followed_through_its_prologue_and_epilogue() {
        // stp x29, x30, [sp, -32]!; mov x29, sp; bl; ldp x29, x30, [sp], 32; ret
        let words = [0xa9be_7bfd_u32, 0x9100_03fd, 0x9400_0000, 0xa8c2_7bfd, 0xd65f_03c0];
        let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
        let (bare, body) = ((LR, SP, FP), (SP + 8, SP + 32, SP));
        check(Arch::Aarch64, &bytes, &[(0, bare), (12, body), (16, bare)]);
    }

    #[test]
    fn the_head_of_a_loop_that_calls_does_not_trust_the_link_register() {
        // stp x29, x30, [sp, -32]!; mov x29, sp; head: mov x0, x1; bl; cbz x0, head; ldp x29, x30, [sp], 32; ret
        let words = [0xa9be_7bfd_u32, 0x9100_03fd, 0xaa01_03e0, 0x9400_0000, 0xb4ff_ffc0, 0xa8c2_7bfd, 0xd65f_03c0];
        let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
        check(Arch::Aarch64, &bytes, &[(8, (SP + 8, SP + 32, SP)), (12, (SP + 8, SP + 32, SP))]);
    }
}
