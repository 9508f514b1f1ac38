//! What the registers were a few instructions before a sample.

use tachy_symbols::instructions::{Base, Effect, Instruction};
use tachy_unwind::Registers;

/// The registers now, and then before each instruction of `trail`, which has the latest first.
///
/// Going back loses whatever an instruction overwrote. Going forward again works some of that out from what is left:
/// a pointer that a load replaced may have been the sum of two registers that still hold their values.
pub(super) fn rewind(now: &Registers, trail: &[Instruction], bias: u64) -> Vec<Registers> {
    let mut states = vec![*now];
    for instruction in trail {
        states.push(undo(instruction, &states[states.len() - 1]));
    }
    for (index, instruction) in trail.iter().enumerate().rev() {
        let before = states[index + 1];
        redo(instruction, &before, &mut states[index], bias);
    }
    states
}

fn undo(instruction: &Instruction, after: &Registers) -> Registers {
    let mut before = *after;
    (0..32).filter(|register| instruction.writes(*register)).for_each(|register| before.set(register, None));
    if let Some((to, from, amount)) = step(instruction).filter(|(_, from, _)| before.get(*from).is_none()) {
        before.set(from, after.get(to).map(|value| value.wrapping_sub(amount as u64)));
    }
    before
}

fn redo(instruction: &Instruction, before: &Registers, after: &mut Registers, bias: u64) {
    let result = match instruction.effect {
        Effect::Compute { to, value } => value.evaluate(bias, |register| before.get(register)).map(|sum| (to, sum)),
        Effect::Constant { to, value } => Some((to, value)),
        Effect::Extract { to, from, mask, shift } => before.get(from).map(|value| (to, (value & mask) >> shift)),
        _ => step(instruction).and_then(|(to, from, by)| Some((to, before.get(from)?.wrapping_add_signed(by)))),
    };
    let kept = (0..32).filter(|it| !instruction.writes(*it)).filter_map(|it| Some((it, before.get(it)?)));
    for (register, value) in kept.chain(result) {
        after.set(register, after.get(register).or(Some(value)));
    }
}

/// The register that becomes another plus a number, that other, and the number. Such a step can be undone.
fn step(instruction: &Instruction) -> Option<(u8, u8, i64)> {
    match instruction.effect {
        Effect::Copy { to, from } => Some((to, from, 0)),
        Effect::AddConstant { to, from, amount } => Some((to, from, amount)),
        effect => {
            let access = instruction.memory?;
            let Base::Register(base) = access.address?.base else { return None };
            let is_loaded = matches!(effect, Effect::Load { to, .. } if to == base);
            access.write_back.filter(|_| !is_loaded).map(|amount| (base, base, amount))
        }
    }
}
