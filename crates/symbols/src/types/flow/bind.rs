//! Reconciles what two sources say of one register: a variable and the data flow, or two paths that meet.

use super::Analysis;
use super::objects::{Extent, Found, Hold, Object};
use super::state::State;
use super::value::{Base, Origin, Value};
use super::variables::Binding;
use crate::types::describe;
use crate::types::graph::{Kind, Type};
use crate::types::path::{Path, Probe};

/// A variable that is further than this from a value of unknown type says nothing of that value.
const MAX_LEARNED_DISTANCE: u64 = 1 << 16;

impl Analysis<'_> {
    /// Brings in what the variables say before the instruction at `at`.
    pub fn apply_variables(&mut self, state: &mut State, at: usize) {
        let mut unknown = Vec::new();
        for binding in self.variables.bindings(at) {
            let (arch, current) = (self.code.arch, state.get(binding.register));
            match current.base {
                Base::Frame(_) if binding.register == arch.sp() || binding.register == arch.fp() => continue,
                Base::Frame(_) if self.locate(state, at, current.plus(binding.distance), 0).is_some() => continue,
                Base::Unknown(_) => unknown.push((binding.register, current)),
                _ => {}
            }
            state.set(binding.register, self.bind(current, binding));
        }
        for (register, before) in unknown {
            self.learn(before, state.get(register));
        }
    }

    pub fn learn_from_entry_values(&mut self) {
        for binding in &self.variables.on_entry {
            let argument = Value::exactly(Base::Unknown(Origin::before(0, binding.register)), 0);
            self.learn(argument, binding.pointer.plus(binding.distance.wrapping_neg()));
        }
    }

    /// Notes that a value of unknown type has turned out to be a pointer.
    pub fn learn(&mut self, unknown: Value, pointer: Value) {
        let (Base::Unknown(origin), Some(object)) = (unknown.base, self.objects.get(pointer)) else { return };
        let pointer = pointer.plus(unknown.offset.wrapping_neg());
        let is_near = pointer.offset.unsigned_abs() <= MAX_LEARNED_DISTANCE;
        if object.ty.size == 1 || !is_near || !unknown.stride.is_multiple_of(object.ty.size) {
            return;
        }
        let base = self.objects.pointer_to(Object { hold: Hold::Loose, ..object.clone() }).base;
        let new = Value { base, ..pointer };
        let lesson = match self.lessons.get(&origin).copied() {
            None => Some(new),
            Some(Some(old)) if self.holds(old, new) => Some(self.with_name_from(old, new)),
            Some(Some(old)) if self.holds(new, old) => Some(self.with_name_from(new, old)),
            Some(_) => None,
        };
        self.lessons.insert(origin, lesson);
    }

    /// Whether the object that one value is in has the other's as a part, given that the two are equal.
    fn holds(&self, outer: Value, inner: Value) -> bool {
        let (Some(whole), Some(part)) = (self.objects.get(outer), self.objects.get(inner)) else { return false };
        let size = i64::try_from(whole.ty.size).unwrap_or(i64::MAX).max(1);
        let offset = outer.offset.wrapping_sub(inner.offset);
        let offset = if whole.ty.is_open_ended() { offset } else { offset.rem_euclid(size) };
        starts_one(&Path::walk(&whole.ty, Probe { offset: offset as u64, stride: 0, width: 0 }), &part.ty).is_some()
    }

    fn with_name_from(&mut self, value: Value, other: Value) -> Value {
        match (self.objects.get(value), self.objects.get(other)) {
            (Some(own), Some(other)) if own.name.is_none() && own.ty.id == other.ty.id => {
                Value { base: self.objects.pointer_to(own.named_as(other)).base, ..value }
            }
            _ => value,
        }
    }

    /// What a register holds, given its value by the data flow and a variable that is made from it.
    pub fn bind(&mut self, current: Value, binding: Binding) -> Value {
        let variable = current.plus(binding.distance);
        let key = (variable, binding.pointer, binding.is_own);
        let bound = match self.bound.get(&key) {
            _ if !current.is_pointer() => binding.pointer,
            Some(known) => *known,
            None => {
                let bound = self.reconcile(variable, binding.pointer, binding.is_own).unwrap_or(binding.pointer);
                *self.bound.entry(key).or_insert(bound)
            }
        };
        bound.plus(binding.distance.wrapping_neg())
    }

    /// The outermost type wins, since a pointer to a field says less than one to its structure.
    fn reconcile(&mut self, flowed: Value, declared: Value, is_own: bool) -> Option<Value> {
        let wanted = self.objects.get(declared)?.clone();
        let known = self.objects.get(flowed).cloned();
        // A pointer to bytes, or to a type that is only declared, may be one to anything.
        if wanted.ty.size <= 1 && known.as_ref().is_none_or(|known| known.ty.id != wanted.ty.id) {
            return Some(flowed);
        }
        let is_better_name = |known: &Object| {
            wanted.name.is_some() && (known.name.is_none() || known.hold != Hold::Firm && wanted.hold == Hold::Firm)
        };
        if let Some(known) = known.as_ref().filter(|known| known.ty.id == wanted.ty.id) {
            let mut object = if is_better_name(known) { known.named_as(&wanted) } else { known.clone() };
            object.extent = object.extent.max(wanted.extent);
            let has_moved = flowed.offset != 0 || flowed.stride != 0 || declared.stride != 0;
            return Some(self.objects.pointer_to(object).with_stride(if has_moved { wanted.ty.size } else { 0 }));
        }
        let is_declared_only = known.as_ref().is_some_and(|known| known.ty.size == 0 && !known.ty.is_open_ended());
        let found = if is_declared_only { None } else { self.locate_anywhere(flowed.with_stride(declared.stride), 0) };
        if let Some(Found { object, path, .. }) = found {
            let is_plain = |until: usize| {
                describe::after_closures(&path.steps[..=until]).0.is_none()
                    && !path.steps[..until].iter().any(|step| describe::is_own_record(&step.ty))
            };
            match starts_one(&path, &wanted.ty) {
                Some(part) if is_plain(part) && is_better_name(&object) => return None,
                Some(_) => return Some(flowed),
                None if is_own || self.holds(declared, flowed) => {}
                None if path.steps.iter().any(|step| describe::is_own_record(&step.ty)) => return Some(flowed),
                None => {}
            }
        }
        let named = known.filter(|known| wanted.name.is_none() && known.extent != Extent::Variable)?;
        Some(Value { base: self.objects.pointer_to(wanted.named_as(&named)).base, ..declared })
    }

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
            (same, other) if same == other => Some(old.or(new)),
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
        if old.base != Base::Image || new.base != Base::Image {
            return self.join(old, new);
        }
        let may_be_swapped = self.in_symbol(old).map(|it| it.1) == self.in_symbol(new).map(|it| it.1);
        may_be_swapped.then(|| self.join(old, new)).flatten().or(Some(old.or(new)))
    }

    /// The start of the symbol that an address is in, and the distance from there.
    pub fn in_symbol(&self, address: Value) -> Option<(u64, u64)> {
        let listed = (address.offset as u64).wrapping_add(self.program.shift);
        let distance = listed - self.program.binary.table.find(listed)?.1.start;
        Some(((address.offset as u64).wrapping_sub(distance), distance))
    }

    fn as_object(&mut self, value: Value) -> Option<Value> {
        if value.base != Base::Image {
            return Some(value);
        }
        let (mut object, offset) = self.global(value)?;
        if let Kind::Array(element, _) = &object.ty.kind {
            (object.ty, object.extent) = (element.clone(), Extent::Array);
        }
        Some(self.objects.pointer_to(object).plus(offset as i64).with_stride(value.stride))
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

/// The step at which a path passes the start of an object of some type. Numbers of one size are taken as alike.
fn starts_one(path: &Path, ty: &Type) -> Option<usize> {
    let is_simple = |ty: &Type| matches!(ty.kind, Kind::Scalar | Kind::Pointer(_));
    let is_alike = |other: &Type| other.id == ty.id || is_simple(other) && is_simple(ty) && other.size == ty.size;
    path.steps.iter().position(|step| step.offset == 0 && is_alike(&step.ty))
}
