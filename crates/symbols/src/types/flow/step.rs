//! What one instruction does to the state.

use super::Analysis;
use super::extra::{Extra, Operation, Term};
use super::got::Slot;
use super::objects::Object;
use super::state::{State, WORD};
use super::value::{Base, Origin, Value};
use super::variables::Binding;
use crate::instructions::{self, Address, Effect, Extension, Flow};
use crate::types::globals::symbol_name;

impl Analysis<'_> {
    pub fn step(&mut self, state: &mut State, at: usize) {
        let instruction = self.code.instructions[at];
        let address = instruction.memory.and_then(|access| self.sum(state, access.address?));
        if let Some(Value { base: Base::Unknown(origin), .. }) = address
            && self.dereferenced.insert(origin)
        {
            self.learn_from_callee(origin);
        }
        if matches!(instruction.flow, Flow::Call(_)) {
            return self.call(state, at);
        }
        let (results, stored) = self.results(state, at, address);
        if let (Some(address), Some(access)) = (address, instruction.memory.filter(|access| access.writes)) {
            let count = 1 + u64::from(stored[1].is_some());
            for (half, value) in (0..count).zip(stored) {
                let width = u64::from(access.width) / count;
                let address = address.plus((half * width) as i64);
                state.store(address, width, value);
                if let Some(value @ Value { base: Base::Unknown(_), .. }) = value.filter(|_| width == WORD) {
                    self.learn_from_store(state, at, address, value);
                }
            }
        }
        let moved = instruction.memory.and_then(|access| match access.address?.base {
            instructions::Base::Register(base) => Some((base, state.get(base).plus(access.write_back?))),
            _ => None,
        });
        for register in (0..32).filter(|&register| instruction.writes(register)) {
            state.set(register, self.unknown(Origin::by(at, register)));
        }
        for (register, value) in moved.into_iter().chain(results.into_iter().flatten()) {
            state.set(register, value);
        }
        let sp = self.code.arch.sp();
        if !matches!(state.get(sp), Value { base: Base::Frame(_), stride: 0, .. }) {
            state.set(sp, Value::frame(at));
        }
    }

    /// The registers whose new values are known, and the words that are stored.
    fn results(&mut self, state: &State, at: usize, address: Option<Value>) -> Results {
        let instruction = &self.code.instructions[at];
        let width = instruction.memory.map_or(0, |access| u64::from(access.width));
        let one = |to: u8, value: Option<Value>| ([value.map(|value| (to, value)), None], [None; 2]);
        match instruction.effect {
            Effect::Copy { to, from } => one(to, Some(state.get(from)).filter(|value| value.base != Base::Dead)),
            Effect::AddConstant { to, from, amount } => one(to, self.add_constant(state.get(from), amount)),
            Effect::Compute { to, value } => match (self.sum(state, value), self.code.factors[at]) {
                (sum, Some(factor)) => one(to, Some(sum.unwrap_or(Value::ANY_NUMBER).as_multiple_of(factor))),
                (sum, None) => one(to, sum),
            },
            Effect::Constant { to, value } => one(to, self.add_constant(Value::number(0), value as i64)),
            Effect::Extract { to, from, mask, shift } => one(to, extract(state.get(from), mask, shift, at)),
            Effect::Load { to, second: None } => one(to, self.operand(state, at, address)),
            Effect::Load { to, second: Some(second) } if width == 2 * WORD => {
                let mut half = |to, by| Some((to, self.load(state, at, address?.plus(by), to)?));
                ([half(to, 0), half(second, WORD as i64)], [None; 2])
            }
            Effect::Store { from, second } => ([None; 2], [Some(state.get(from)), second.map(|it| state.get(it))]),
            _ => match self.code.extras[at] {
                Some(Extra { to: Term::Register(to), operation }) => {
                    one(to, self.operate(state, at, address, operation))
                }
                Some(Extra { to: Term::Memory, operation })
                    if address.is_some_and(|it| matches!(it.base, Base::Frame(_))) =>
                {
                    ([None; 2], [self.operate(state, at, address, operation), None])
                }
                _ => ([None; 2], [None; 2]),
            },
        }
    }

    /// `None` if nothing is known of it.
    pub fn sum(&self, state: &State, sum: Address) -> Option<Value> {
        let mut value = match sum.base {
            _ if sum.is_thread_local => return None,
            instructions::Base::None => Value::number(0),
            instructions::Base::Register(base) => state.get(base),
            instructions::Base::Image => Value::exactly(Base::Image, 0),
        };
        if sum.is_32_bit {
            value = value.as_number();
        }
        if let Some(index) = sum.index {
            let is_whole = index.extension == Extension::Whole && !sum.is_32_bit;
            let term = if is_whole { state.get(index.register) } else { state.get(index.register).low_32_bits() };
            value = match index.scale {
                1 => value.add(term),
                -1 => value.subtract(term),
                // `lea (x, x, 2)` multiplies by three.
                scale if sum.base == instructions::Base::Register(index.register) => {
                    Some(term.times(scale.wrapping_add(1)))
                }
                scale => value.add(term.times(scale)),
            }?;
        }
        if sum.is_32_bit {
            Some(value.plus(sum.displacement).low_32_bits())
        } else {
            self.add_constant(value, sum.displacement)
        }
    }

    /// In a program that is not position-independent, a constant may be an address.
    fn add_constant(&self, value: Value, amount: i64) -> Option<Value> {
        let image = self.program.image;
        let is_address = image.has_fixed_addresses()
            && image.segments.iter().any(|it| (amount as u64).wrapping_sub(it.address) <= it.memory_size);
        value.add(Value::exactly(if is_address && !value.is_pointer() { Base::Image } else { Base::Number }, amount))
    }

    fn operate(&mut self, state: &State, at: usize, address: Option<Value>, operation: Operation) -> Option<Value> {
        let mut value = |term| match term {
            Term::Register(register) => state.get(register),
            Term::Constant(constant) => Value::number(constant),
            Term::Memory => self.operand(state, at, address).unwrap_or_else(|| self.unknown(Origin::by(at, MEMORY))),
            Term::Any => Value::ANY_NUMBER,
        };
        match operation {
            Operation::Select(a, b) => {
                let (a, b) = (value(a), value(b));
                self.join(a, b)
            }
            Operation::MultiplyAdd(a, b, c) => value(a).product(value(b)).add(value(c)),
            Operation::Add(a, b) => value(a).add(value(b)),
            Operation::SetBits(a, bits) => {
                let a = value(a);
                let may_be_set = (a.offset as u64 | a.stride).trailing_zeros();
                (a.base == Base::Number && (bits as u64).checked_shr(may_be_set).is_none_or(|rest| rest == 0))
                    .then(|| a.plus(bits))
            }
        }
    }

    /// The value of the instruction's operand in memory.
    fn operand(&mut self, state: &State, at: usize, address: Option<Value>) -> Option<Value> {
        let instruction = &self.code.instructions[at];
        if u64::from(instruction.memory?.width) != WORD {
            return Some(Value::ANY_NUMBER);
        }
        match address.filter(|address| matches!(address.base, Base::Frame(_) | Base::Image)) {
            Some(address) => self.load(state, at, address, MEMORY),
            None => self.locate_access(state, at).and_then(|found| self.objects.follow(&mut self.graph, &found)),
        }
    }

    fn load(&mut self, state: &State, at: usize, address: Value, to: u8) -> Option<Value> {
        if let Value { base: Base::Image, offset, stride: 0 } = address {
            match self.program.got.slot(self.program.image, offset as u64) {
                Some(Slot::Address(target)) => return Some(Value::exactly(Base::Image, target as i64)),
                Some(Slot::Import(symbol)) => {
                    let symbol = symbol_name(&self.program.binary.search.places.settings, &symbol);
                    let variable = self.graph.declared(&symbol, &self.unit)?;
                    return Some(self.objects.pointer_to(Object::variable(variable.ty, Some(variable.name.into()))));
                }
                None => {}
            }
        }
        let found = self.locate(state, at, address, WORD);
        let is_own = found.as_ref().is_some_and(|found| found.object.name.is_some());
        let declared = found.and_then(|found| self.objects.follow(&mut self.graph, &found)).or_else(|| {
            let object = self.region_on_stack(state, at, address, true)?.0.object.clone();
            Some(self.objects.pointer_to(object))
        });
        match (state.slot(address), declared) {
            (Some(spilled), Some(pointer)) => {
                let is_on_stack =
                    matches!(spilled.base, Base::Frame(_)) && self.locate(state, at, spilled, 0).is_some();
                self.learn(spilled, pointer);
                let binding = Binding { register: to, distance: 0, pointer, is_own };
                Some(if is_on_stack { spilled } else { self.bind(spilled, binding) })
            }
            (spilled, declared) => spilled.or(declared),
        }
    }
}

type Results = ([Option<(u8, Value)>; 2], [Option<Value>; 2]);

/// Stands for the operand in memory where an origin needs a register. No load goes to it on either architecture.
const MEMORY: u8 = 31;

fn extract(value: Value, mask: u64, shift: u8, at: usize) -> Option<Value> {
    let shifted = |bits: u64| bits.checked_shr(shift.into()).unwrap_or(0);
    let only_aligns = shift == 0 && (mask as i64) < 0;
    match (value.base, value.constant()) {
        (_, Some(constant)) => Some(Value::number(shifted(constant as u64 & mask) as i64)),
        (Base::Frame(_), _) if only_aligns => Some(Value::frame(at)),
        (base, _) if only_aligns && base != Base::Number => None,
        _ => Some(Value::number(0).with_stride(1u64.checked_shl(shifted(mask).trailing_zeros()).unwrap_or(0))),
    }
}
