//! The registers and the stack's words at one point in a function.

use super::value::{Base, Value};

/// How many words of the stack are followed.
const MAX_SLOTS: usize = 128;
pub(super) const WORD: u64 = 8;

#[derive(Clone)]
pub(super) struct State {
    registers: [Value; 32],
    /// Each word's address and value.
    slots: Vec<(Value, Value)>,
}

impl State {
    pub fn new(value_of: impl Fn(u8) -> Value) -> Self {
        Self { registers: std::array::from_fn(|register| value_of(register as u8)), slots: Vec::new() }
    }

    pub fn get(&self, register: u8) -> Value {
        self.registers.get(usize::from(register)).copied().unwrap_or(Value::DEAD)
    }

    pub fn set(&mut self, register: u8, value: Value) {
        if let Some(held) = self.registers.get_mut(usize::from(register)) {
            *held = value;
        }
    }

    pub fn slot(&self, address: Value) -> Option<Value> {
        self.slots.iter().find(|(at, _)| *at == address).map(|(_, value)| *value)
    }

    /// Does nothing unless the address is one place on the stack.
    pub fn store(&mut self, address: Value, width: u64, value: Option<Value>) {
        if !matches!(address, Value { base: Base::Frame(_), stride: 0, .. }) {
            return;
        }
        let overlap = 1 - WORD as i64..width as i64;
        self.slots
            .retain(|(at, _)| at.base != address.base || !overlap.contains(&at.offset.wrapping_sub(address.offset)));
        if width == WORD && self.slots.len() < MAX_SLOTS {
            self.slots.extend(value.filter(|value| value.base != Base::Dead).map(|value| (address, value)));
        }
    }

    /// Whether anything changed. `join` is given the register, if it is one, and the two values that differ.
    pub fn merge(&mut self, other: &Self, mut join: impl FnMut(Option<u8>, Value, Value) -> Option<Value>) -> bool {
        let mut has_changed = false;
        let mut merge = |register, old: &mut Value, new: Option<Value>| {
            let joined = new.and_then(|new| if new == *old { Some(new) } else { join(register, *old, new) });
            has_changed |= joined != Some(*old);
            joined.inspect(|joined| *old = *joined).is_some()
        };
        for (register, old) in (0..).zip(&mut self.registers) {
            merge(Some(register), old, Some(other.get(register)));
        }
        self.slots.retain_mut(|(address, old)| merge(None, old, other.slot(*address)));
        has_changed
    }
}
