//! Types, as far as it takes to reach a part of a variable.

use std::ops::Range;
use std::sync::Arc;

use super::DebugInfo;
use crate::types::graph::{Kind, Type};

/// Types may hold the same anonymous type many times over.
const MAX_FIELDS_SEARCHED: usize = 1 << 16;

/// The type of a variable or of a part of one, without its qualifiers.
#[derive(Clone, Debug)]
pub struct DataType(pub(super) Arc<Type>);

/// A named field of a structure, class or union.
#[derive(Clone, Debug)]
pub struct DataMember {
    /// As the source has it.
    pub name: String,
    /// From the start of the whole.
    pub offset: u64,
    /// For a bit field, its bits, counted from the start of the byte at `offset`.
    pub bits: Option<Range<u8>>,
    /// Its type.
    pub ty: DataType,
}

impl DataType {
    /// Such as `struct node *`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// In bytes.
    pub fn size(&self) -> u64 {
        self.0.size
    }

    /// Whether it is an integer with a sign.
    pub fn is_signed(&self) -> bool {
        self.0.is_signed
    }

    /// Whether it is a pointer or a reference.
    pub fn is_pointer(&self) -> bool {
        matches!(self.0.kind, Kind::Pointer(_))
    }

    /// For an array, its element and its length, which is 0 if it is not known.
    pub fn element(&self) -> Option<(Self, u64)> {
        if let Kind::Array(element, length) = &self.0.kind { Some((Self(element.clone()), *length)) } else { None }
    }

    /// Its own fields, then those of its base classes and anonymous parts.
    pub fn members(&self) -> Vec<DataMember> {
        let (mut members, mut parts, mut next) = (Vec::new(), vec![(&self.0, 0u64)], 0);
        while let Some(&(part, start)) = parts.get(next).filter(|_| members.len() + parts.len() < MAX_FIELDS_SEARCHED) {
            for field in part.fields().iter().filter(|field| !field.is_tag) {
                let (name, offset) = (field.name.clone(), start.wrapping_add(field.offset));
                match name.is_empty() {
                    true => parts.push((&field.ty, offset)),
                    false => {
                        members.push(DataMember { name, offset, bits: field.bits.clone(), ty: Self(field.ty.clone()) })
                    }
                }
            }
            next += 1;
        }
        members
    }
}

impl DebugInfo<'_> {
    /// What a pointer points to. `None` for `void`, a function, and a type that no unit defines.
    pub fn target(&mut self, pointer: &DataType) -> Option<DataType> {
        let Kind::Pointer(Some(die)) = pointer.0.kind else { return None };
        let mut graph = self.graph();
        graph.target(die).and_then(|target| graph.completed(&target)).map(DataType)
    }
}
