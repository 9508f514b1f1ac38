//! Finds multiplications that the compiler spelled as shifts and sums, such as `(x << 3) - x`.

use crate::instructions::{Address, Base, Effect, Index, Instruction};

/// A register that is some number times a factor.
#[derive(Clone, Copy)]
struct Multiple {
    of: usize,
    factor: i64,
}

/// For each instruction of a block that adds two multiples of one number, the factor of the sum.
pub(super) fn in_block(instructions: &[Instruction]) -> impl Iterator<Item = Option<u64>> {
    let mut registers: [Multiple; 32] = std::array::from_fn(|register| Multiple { of: register, factor: 1 });
    let mut numbers = registers.len()..;
    instructions.iter().map(move |instruction| {
        let get = |register: u8| registers[usize::from(register & 31)];
        let (result, is_sum) = match instruction.effect {
            Effect::Copy { to, from } => (Some((to, get(from))), false),
            Effect::Compute { to, value } => {
                (multiple(value, get).map(|sum| (to, sum)), value.base != Base::None && value.index.is_some())
            }
            _ => (None, false),
        };
        for (register, of) in (0..32).filter(|&register| instruction.writes(register)).zip(&mut numbers) {
            registers[usize::from(register)] = Multiple { of, factor: 1 };
        }
        let (to, result) = result?;
        registers[usize::from(to & 31)] = result;
        is_sum.then_some(result.factor.unsigned_abs()).filter(|factor| *factor > 1)
    })
}

fn multiple(sum: Address, get: impl Fn(u8) -> Multiple) -> Option<Multiple> {
    let scaled = |index: Index| {
        let Multiple { of, factor } = get(index.register);
        Some(Multiple { of, factor: factor.checked_mul(index.scale)? })
    };
    match (sum.base, sum.index) {
        _ if sum.displacement != 0 => None,
        (Base::Register(base), None) => Some(get(base)),
        (Base::None, Some(index)) => scaled(index),
        (Base::Register(base), Some(index)) => {
            let (base, index) = (get(base), scaled(index)?);
            Some(Multiple { of: base.of, factor: base.factor.checked_add(index.factor)? })
                .filter(|_| base.of == index.of)
        }
        _ => None,
    }
}
