//! Where a function's variables are at each of its instructions.

use std::sync::Arc;

use super::code::Code;
use super::objects::{Found, Object, Objects};
use super::scopes::Located;
use super::state::WORD;
use super::value::Value;
use crate::types::entries::Entry;
use crate::types::graph::{Graph, Kind, Type};
use crate::types::library;
use crate::types::location::{self, Piece, Place, Root, Sum};
use crate::types::path::{Path, Probe};

/// The most pairs of a location and an instruction in one function.
const MAX_CLAIMS: usize = 1 << 22;

/// A register's value, by some variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Binding {
    pub register: u8,
    /// What must be added to the register to give the variable.
    pub distance: i64,
    pub pointer: Value,
    /// Whether the programmer wrote the variable, and so meant any cast.
    pub is_own: bool,
}

/// Some or all of a variable, in memory.
pub(super) struct Region {
    pub start: Sum,
    pub size: u64,
    pub object: Object,
    /// Where in the object it starts.
    pub within: u64,
    /// Whether it holds the variable's address instead.
    pub is_indirect: bool,
}

#[derive(Default)]
pub(super) struct Variables {
    /// For each instruction. The programmer's variables come before the library's, and inner scopes before outer.
    bindings_at: Vec<Vec<u32>>,
    regions_at: Vec<Vec<u32>>,
    bindings: Vec<Binding>,
    regions: Vec<Region>,
    /// About the registers as they were when the function was entered.
    pub on_entry: Vec<Binding>,
}

impl Variables {
    pub fn read(
        graph: &mut Graph<'_>,
        objects: &mut Objects,
        function: &Entry,
        mut located: Vec<Located>,
        code: &Code,
    ) -> Self {
        let for_each_instruction = vec![Vec::new(); code.instructions.len()];
        let mut variables =
            Self { bindings_at: for_each_instruction.clone(), regions_at: for_each_instruction, ..Self::default() };
        let frame_base = location::frame_base(function);

        located.sort_by_key(|Located { scope, .. }| (scope.is_own, scope.depth));
        let mut claims = MAX_CLAIMS;
        for variable @ Located { entry, scope } in located.iter().rev() {
            let lineage = graph.units.lineage(entry.clone());
            let Some(ty) = graph.units.type_in(&lineage).and_then(|ty| graph.type_at(ty)) else { continue };
            let name = lineage.iter().find_map(Entry::name);
            let name = name.filter(|name| scope.is_own && !library::is_generated_variable(name, objects.is_rust));
            let object = Object::variable(ty, name.map(Arc::from));
            for (ranges, pieces) in variable.locations() {
                let Some(left) = claims.checked_sub(ranges.len()) else { return variables };
                claims = left;
                let (bindings, regions) = (variables.bindings.len(), variables.regions.len());
                for piece in pieces {
                    variables.add(graph, objects, &object, piece, frame_base);
                }
                let (bindings, regions) = (bindings..variables.bindings.len(), regions..variables.regions.len());
                let count = bindings.len() + regions.len();
                for at in ranges.iter().filter(|_| count > 0).flat_map(|range| code.within(range.clone())) {
                    let Some(left) = claims.checked_sub(count) else { return variables };
                    claims = left;
                    variables.bindings_at[at].extend(bindings.clone().map(|number| number as u32));
                    variables.regions_at[at].extend(regions.clone().map(|number| number as u32));
                }
            }
        }
        variables
    }

    /// The weakest claim first.
    pub fn bindings(&self, at: usize) -> impl Iterator<Item = Binding> {
        self.bindings_at[at].iter().rev().map(|&number| self.bindings[number as usize])
    }

    /// The strongest claim first.
    pub fn regions(&self, at: usize) -> impl Iterator<Item = &Region> {
        self.regions_at[at].iter().map(|&number| &self.regions[number as usize])
    }

    fn add(&mut self, graph: &mut Graph<'_>, objects: &mut Objects, object: &Object, piece: Piece, frame: Option<Sum>) {
        let (Place::Is(sum) | Place::At(sum) | Place::Behind(sum, _)) = piece.place;
        let sum = match (sum.root, frame) {
            (Root::FrameBase, Some(base)) => {
                Sum { root: base.root, offset: base.offset.wrapping_add(sum.offset), ..sum }
            }
            _ => sum,
        };
        let size = piece.size.unwrap_or(object.ty.size);
        let region =
            |size, is_indirect| Region { start: sum, size, object: object.clone(), within: piece.offset, is_indirect };
        match piece.place {
            Place::Is(_) if size == WORD => {
                let path = Path::walk(&object.ty, Probe { offset: piece.offset, stride: 0, width: WORD });
                let pointer = objects.follow(graph, &Found { object: object.clone(), path, is_indexed: false });
                pointer.into_iter().for_each(|pointer| self.bind(sum, pointer, object.name.is_some()));
            }
            Place::At(_) if sum.stride == 0 => {
                self.regions.push(region(size, false));
                // A structure that was passed by its address.
                if piece.size.is_none() && is_aggregate(&object.ty) {
                    self.bind(sum, objects.pointer_to(object.clone()), false);
                }
            }
            Place::Behind(_, 0) if sum.stride == 0 && piece.size.is_none() => self.regions.push(region(WORD, true)),
            _ => {}
        }
    }

    fn bind(&mut self, sum: Sum, pointer: Value, is_own: bool) {
        let binding =
            |register| Binding { register, distance: sum.offset, pointer: pointer.with_stride(sum.stride), is_own };
        match sum.root {
            Root::Register(register) => self.bindings.push(binding(register)),
            Root::OnEntry(register) => self.on_entry.push(binding(register)),
            _ => {}
        }
    }
}

fn is_aggregate(ty: &Type) -> bool {
    matches!(ty.kind, Kind::Record(_) | Kind::Array(..))
}
