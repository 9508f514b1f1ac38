//! What is still known of a value where two paths meet.

use super::Analysis;
use super::objects::{Hold, Object};
use super::value::{Base, Value};
use crate::types::describe;
use crate::types::path::Link;

/// Outside a loop, places on the stack that are further apart are taken to be different variables.
const MAX_STACK_STEP: u64 = 64;

impl Analysis<'_> {
    /// What is true of a register that has either value. `None` if nothing is.
    pub fn join(&mut self, old: Value, new: Value) -> Option<Value> {
        let is_null = |value: Value| value.constant() == Some(0);
        match (old.base, new.base) {
            (_, Base::Dead) => Some(old),
            (Base::Dead, _) => Some(new),
            (Base::Tangled, _) | (_, Base::Tangled) => Some(Value::TANGLED),
            (Base::Image, Base::Image) if self.in_symbol(old).map(|it| it.0) != self.in_symbol(new).map(|it| it.0) => {
                let (old, new) = (self.as_object(old)?, self.as_object(new)?);
                self.join(old, new)
            }
            (Base::Frame(_), Base::Frame(_)) if old.offset.abs_diff(new.offset) > MAX_STACK_STEP => None,
            (same, other) if same == other => (!self.are_in_two_arrays(old, new)).then(|| old.or(new)),
            _ if is_null(new) && old.is_pointer() => Some(old),
            _ if is_null(old) && new.is_pointer() => Some(new),
            (Base::Image | Base::Object(_), Base::Image | Base::Object(_)) => {
                let (old, new) = (self.as_object(old)?, self.as_object(new)?);
                self.join_objects(old, new)
            }
            _ => None,
        }
    }

    /// The same at the head of a loop, where a pointer that walks through a variable may start or end outside it.
    pub fn join_in_loop(&mut self, old: Value, new: Value) -> Option<Value> {
        if matches!(old.base, Base::Frame(_)) && old.base == new.base {
            return Some(old.or(new));
        }
        if old.base != Base::Image || new.base != Base::Image {
            return self.join(old, new);
        }
        let may_be_swapped = self.in_symbol(old).map(|it| it.1) == self.in_symbol(new).map(|it| it.1);
        may_be_swapped.then(|| self.join(old, new)).flatten().or(Some(old.or(new)))
    }

    /// Such as `wide ? s->a : s->b`. Taking their distance for a stride would name the first for both.
    fn are_in_two_arrays(&mut self, old: Value, new: Value) -> bool {
        if old.offset == new.offset {
            return false;
        }
        let mut array = |value: Value| {
            let found = self.locate_anywhere(Value { stride: 0, ..value }, 0)?;
            let last = found.path.steps.iter().rposition(|step| matches!(step.link, Link::Index(_)))?;
            Some(describe::spell(&found.path.steps[..last], false).0)
        };
        array(old).zip(array(new)).is_some_and(|(first, second)| first != second)
    }

    /// The start of the symbol that an address is in, and the distance from there.
    pub fn in_symbol(&self, address: Value) -> Option<(u64, u64)> {
        let listed = (address.offset as u64).wrapping_add(self.program.shift);
        let distance = listed - self.program.binary.table.find(listed)?.1.start;
        Some(((address.offset as u64).wrapping_sub(distance), distance))
    }

    pub fn as_object(&mut self, value: Value) -> Option<Value> {
        if value.base != Base::Image {
            return Some(value);
        }
        let (object, offset) = self.global(value)?;
        Some(self.objects.pointer_into(object, offset).with_stride(value.stride))
    }

    fn join_objects(&mut self, old: Value, new: Value) -> Option<Value> {
        let (first, second) = (self.objects.get(old)?, self.objects.get(new)?);
        if first.ty.id != second.ty.id {
            return None;
        }
        let mut object = match (first.hold, second.hold) {
            (_, Hold::Link) => first.clone(),
            (Hold::Link, _) if first.name.is_some() => second.clone(),
            _ if first.name == second.name => first.clone(),
            _ => Object { name: None, hold: Hold::Firm, hops: 0, ..first.clone() },
        };
        object.extent = if first.name == second.name { first.extent.max(second.extent) } else { first.extent };
        Some(Value { base: self.objects.pointer_to(object).base, ..old.or(new) })
    }
}
