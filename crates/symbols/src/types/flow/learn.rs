//! Carries types backwards, from where a value is seen to be a pointer to where it arose.

use std::collections::HashMap;

use super::Analysis;
use super::objects::{Extent, Hold, Object};
use super::state::{State, WORD};
use super::value::{Base, Origin, Value};

/// A variable that is further than this from a value of unknown type says nothing of that value.
const MAX_DISTANCE: u64 = 1 << 16;
/// The most different things that are noted of one value.
const MAX_LESSONS: usize = 24;

impl Analysis<'_> {
    pub fn learn_from_entry_values(&mut self) {
        for binding in &self.variables.on_entry {
            let argument = Value::exactly(Base::Unknown(Origin::before(0, binding.register)), 0);
            self.learn(argument, binding.pointer.plus(binding.distance.wrapping_neg()));
        }
    }

    /// What is stored in a pointer is one. A variable on the stack may have its place only from the next instruction.
    pub fn learn_from_store(&mut self, state: &State, at: usize, address: Value, stored: Value) -> Option<()> {
        let next = (at + 1).min(self.code.instructions.len() - 1);
        let found = self.locate(state, next, address, WORD)?;
        let pointer = self.objects.follow(&mut self.graph, &found)?;
        let object = self.objects.get(pointer)?.clone();
        let pointer =
            self.objects.pointer_to(Object { name: object.name.clone().filter(|_| object.hops == 0), ..object });
        self.learn(stored, pointer);
        Some(())
    }

    /// Notes that a value of unknown type has turned out to be a pointer.
    pub fn learn(&mut self, unknown: Value, pointer: Value) {
        let (Base::Unknown(origin), Some(object)) = (unknown.base, self.objects.get(pointer)) else { return };
        let pointer = pointer.plus(unknown.offset.wrapping_neg());
        let is_near = pointer.offset.unsigned_abs() <= MAX_DISTANCE;
        if object.ty.size == 1 || !is_near || !unknown.stride.is_multiple_of(object.ty.size) {
            return;
        }
        // It may be a field of what the value points to.
        let extent = if pointer.offset == 0 { object.extent } else { object.extent.min(Extent::One) };
        let base = self.objects.pointer_to(Object { hold: Hold::Loose, extent, ..object.clone() }).base;
        let (lesson, lessons) = (Value { base, ..pointer }, self.lessons.entry(origin).or_default());
        if lessons.len() < MAX_LESSONS && !lessons.contains(&lesson) {
            lessons.push(lesson);
        }
    }

    /// For each value, the one object that has all that was noted as its parts. What callers pass comes first.
    pub fn conclusions(&mut self) -> HashMap<Origin, Value> {
        let mut origins: Vec<_> = self.lessons.keys().chain(self.suggested.keys()).copied().collect();
        origins.sort_unstable();
        let mut conclude = |origin| {
            let lessons = self.lessons.get(&origin).cloned().unwrap_or_default();
            let mut candidates = self.suggested.get(&origin).into_iter().chain(&lessons).copied();
            let whole =
                candidates.find(|&whole| lessons.iter().all(|&part| part == whole || self.holds(whole, part)))?;
            Some((origin, lessons.into_iter().fold(whole, |whole, other| self.with_name_from(whole, other))))
        };
        origins.into_iter().filter_map(&mut conclude).collect()
    }

    fn with_name_from(&mut self, value: Value, other: Value) -> Value {
        match (self.objects.get(value), self.objects.get(other)) {
            (Some(own), Some(other)) if own.name.is_none() && own.ty.id == other.ty.id => {
                Value { base: self.objects.pointer_to(own.named_as(other)).base, ..value }
            }
            _ => value,
        }
    }
}
