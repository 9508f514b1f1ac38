//! From an address's value to the place in an object that it must be.

use super::Analysis;
use super::objects::{Extent, Found, Object};
use super::state::State;
use super::value::{Base, Value};
use super::variables::Region;
use crate::instructions;
use crate::types::graph::{Kind, Owner, Type};
use crate::types::location::Root;
use crate::types::path::{End, Link, Path, Probe, Step};
use crate::types::{describe, globals};

impl Analysis<'_> {
    /// What the instruction at `at` reads or writes.
    pub fn locate_access(&mut self, state: &State, at: usize) -> Option<Found> {
        let access = self.code.instructions[at].memory?;
        let operand = access.address?;
        let is_push_or_pop =
            access.write_back.is_some() && operand.base == instructions::Base::Register(self.code.arch.sp());
        if is_push_or_pop {
            return None;
        }
        let (address, width) = (self.sum(state, operand), access.width.into());
        let by_flow = address.and_then(|address| self.locate(state, at, address, width));
        match by_flow {
            Some(found) if found.object.extent != Extent::Variable || found.object.name.is_some() => Some(found),
            _ => self.beside_register(state, at, operand, width).or(by_flow),
        }
    }

    pub fn locate(&mut self, state: &State, at: usize, address: Value, width: u64) -> Option<Found> {
        match address.base {
            Base::Frame(_) => either_element(address, |address| self.on_stack(state, at, address, width)),
            _ => self.locate_anywhere(address, width),
        }
    }

    /// For addresses that mean the same at every instruction.
    pub fn locate_anywhere(&mut self, address: Value, width: u64) -> Option<Found> {
        if address.base == Base::Image {
            return either_element(address, |address| {
                let (object, offset) = self.global(address)?;
                in_variable(object, offset, address.stride, width)
            });
        }
        let mut object = self.objects.get(address)?.clone();
        object.ty = self.graph.completed(&object.ty)?;
        if object.extent == Extent::Variable || object.ty.is_open_ended() {
            return either_element(address, |at| {
                in_variable(object.clone(), at.offset.try_into().ok()?, at.stride, width)
            });
        }
        behind_pointer(object, address, width)
    }

    /// The variable that covers an address, and the offset in it.
    pub fn global(&mut self, address: Value) -> Option<(Object, u64)> {
        let (start, offset) = self.in_symbol(address)?;
        let variable = self.globals.entry(start).or_insert_with(|| {
            let symbol = globals::by_symbol(self.program.binary, start.wrapping_add(self.program.shift))?;
            self.graph.global(start, &symbol.name, Some(&self.unit))
        });
        variable.as_ref().map(|variable| (Object::variable(variable.ty.clone(), Some((*variable.name).into())), offset))
    }

    fn on_stack(&self, state: &State, at: usize, address: Value, width: u64) -> Option<Found> {
        let (region, offset) = self.region_on_stack(state, at, address, false)?;
        in_variable(region.object.clone(), region.within.checked_add(offset)?, address.stride, width)
    }

    /// With the offset in it.
    pub fn region_on_stack(
        &self,
        state: &State,
        at: usize,
        address: Value,
        is_indirect: bool,
    ) -> Option<(&Region, u64)> {
        self.variables.regions(at).filter(|region| region.is_indirect == is_indirect).find_map(|region| {
            let root = match region.start.root {
                Root::Cfa => Value::CFA,
                Root::Register(register) => state.get(register),
                _ => return None,
            };
            let offset = address.offset.wrapping_sub(root.plus(region.start.offset).offset) as u64;
            (root.base == address.base && root.stride == 0 && offset < region.size).then_some((region, offset))
        })
    }

    /// A variable that the DWARF places by the very register that the instruction uses, as a closure's are.
    fn beside_register(&self, state: &State, at: usize, operand: instructions::Address, width: u64) -> Option<Found> {
        let instructions::Base::Register(register) = operand.base else { return None };
        let rest = self.sum(state, instructions::Address { base: instructions::Base::None, ..operand })?;
        let mut regions = self.variables.regions(at).filter(|it| it.start.root == Root::Register(register));
        regions.find_map(|region| {
            let offset = Some(rest.offset.wrapping_sub(region.start.offset) as u64).filter(|it| *it < region.size)?;
            let offset =
                region.within.checked_add(offset).filter(|_| rest.base == Base::Number && !region.is_indirect)?;
            in_variable(region.object.clone(), offset, rest.stride, width)
        })
    }
}

/// Compilers fold the 1 of `a[i - 1]` into the address, which then lies just before the array. If there is an array
/// there too, either may be meant.
fn either_element(address: Value, mut locate: impl FnMut(Value) -> Option<Found>) -> Option<Found> {
    let first = locate(address);
    if address.stride == 0 {
        return first;
    }
    let spell = |found: &Found| (found.object.name.clone(), describe::spell(&found.path.steps, false).0);
    let is_element = |step: &Step| step.link == Link::Index(None) && step.size == address.stride;
    let next = locate(address.plus(address.stride as i64)).filter(|next| next.path.steps.iter().any(is_element));
    match (first, next) {
        (Some(first), Some(next)) => (spell(&first) == spell(&next) || address.stride == 1).then_some(first),
        (first, next) => first.or(next),
    }
}

fn in_variable(object: Object, offset: u64, stride: u64, width: u64) -> Option<Found> {
    if offset >= object.ty.size && !object.ty.is_open_ended() {
        return None;
    }
    let path = Path::walk(&object.ty, Probe { offset, stride, width });
    (path.fits_stride && is_plausible(&path, width)).then_some(Found { object, path, is_indexed: false })
}

/// A pointer may lead into an array of its type. It may also have been cast to another, so that needs evidence.
fn behind_pointer(object: Object, address: Value, width: u64) -> Option<Found> {
    let size = i64::try_from(object.ty.size).ok().filter(|size| *size > 0)?;
    let (offset, is_inside) = (address.offset.rem_euclid(size) as u64, (0..size).contains(&address.offset));
    let is_record = describe::is_own_record(&object.ty) || object.ty.fields().len() > 1;
    let steps_whole = address.stride > 0 && address.stride.is_multiple_of(size as u64);
    let path = Path::walk(&object.ty, Probe { offset, stride: if steps_whole { 0 } else { address.stride }, width });
    let is_one_leaf = path.last().size == object.ty.size && path.end == End::Leaf;
    if !path.fits_stride && (!is_one_leaf || is_record && path.last().size != width) {
        let found =
            either_element(address, |at| in_variable(object.clone(), at.offset.try_into().ok()?, at.stride, width));
        return found.filter(|_| address.stride > 1);
    }
    if path.fits_stride && !steps_whole && address.stride > 0 && is_inside {
        return either_element(address, |at| in_variable(object.clone(), at.offset.try_into().ok()?, at.stride, width));
    }
    let is_neighbour = match object.extent {
        Extent::Array => true,
        _ if is_record && steps_whole => true,
        Extent::MaybeArray if !is_record => true,
        Extent::MaybeArray => address.offset > 0 && path.is_exactly(width) && !may_be_a_header(&object.ty),
        Extent::One | Extent::Variable => false,
    };
    // Bytes that are read a word at a time were cast to something.
    let is_cast = size == 1 && (2..=8).contains(&width);
    let is_indexed = !is_inside || address.stride > 0 && (steps_whole || is_one_leaf);
    ((is_inside || is_neighbour) && !is_cast && is_plausible(&path, width)).then_some(Found {
        object,
        path,
        is_indexed,
    })
}

/// An access that starts in padding, or within one field and runs past it, is to some other type.
fn is_plausible(path: &Path, width: u64) -> bool {
    let last = path.last();
    match path.end {
        _ if width == 0 => true,
        End::Padding => false,
        End::Overlap => true,
        End::Leaf => last.offset == 0 || last.offset.saturating_add(width) <= last.size.max(last.ty.size),
    }
}

/// Whether objects of a type are likely to be the first part of larger ones, as nodes and base classes are.
fn may_be_a_header(ty: &Type) -> bool {
    let name = ty.name.rsplit(' ').next().unwrap_or_default();
    let links_to_its_like = |field: &Type| matches!(field.kind, Kind::Pointer(_)) && field.name.contains(name);
    ty.owner != Owner::Program
        || ty.fields().iter().any(|field| field.name == "<vtable>" || links_to_its_like(&field.ty))
}
