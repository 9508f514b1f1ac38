//! Reconciles what a variable says of a register with what the data flow says.

use super::Analysis;
use super::objects::{Extent, Found, Hold, Object};
use super::state::State;
use super::value::{Base, Value};
use super::variables::Binding;
use crate::types::describe;
use crate::types::graph::{Kind, Type};
use crate::types::path::{Path, Probe};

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

    /// Whether the object that one value is in has the other's as a part, given that the two are equal.
    pub fn holds(&self, outer: Value, inner: Value) -> bool {
        let (Some(whole), Some(part)) = (self.objects.get(outer), self.objects.get(inner)) else { return false };
        let size = i64::try_from(whole.ty.size).unwrap_or(i64::MAX).max(1);
        let offset = outer.offset.wrapping_sub(inner.offset);
        let offset = if whole.ty.is_open_ended() { offset } else { offset.rem_euclid(size) };
        starts_one(&Path::walk(&whole.ty, Probe { offset: offset as u64, stride: 0, width: 0 }), &part.ty).is_some()
    }

    /// What a register holds, given its value by the data flow and a variable that is made from it.
    pub fn bind(&mut self, current: Value, binding: Binding) -> Value {
        if !current.is_pointer() {
            return binding.pointer.plus(binding.distance.wrapping_neg());
        }
        let variable = current.plus(binding.distance);
        let key = (variable, binding.pointer, binding.is_own);
        let bound = match self.bound.get(&key) {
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
}

/// The step at which a path passes the start of an object of some type. Numbers of one size are taken as alike.
fn starts_one(path: &Path, ty: &Type) -> Option<usize> {
    let is_simple = |ty: &Type| matches!(ty.kind, Kind::Scalar | Kind::Pointer(_));
    let is_alike = |other: &Type| other.id == ty.id || is_simple(other) && is_simple(ty) && other.size == ty.size;
    path.steps.iter().position(|step| step.offset == 0 && is_alike(&step.ty))
}
