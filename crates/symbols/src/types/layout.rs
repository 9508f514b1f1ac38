//! Lists a type's members.

use super::graph::{Owner, Type};
use super::{Member, TypeLayout};

/// Nested members are listed until there are this many.
const MAX_MEMBERS: usize = 4096;

pub(super) fn of(ty: &Type) -> TypeLayout {
    let mut members = Vec::new();
    add_members(ty, 0, 0, &mut members);
    TypeLayout { name: ty.name.clone(), size: ty.size, members }
}

fn add_members(ty: &Type, start: u64, depth: u8, members: &mut Vec<Member>) {
    for field in ty.fields() {
        // An empty base class claims a byte that it shares with a real field.
        if field.name.is_empty() && field.ty.size == 1 && is_empty(&field.ty) {
            continue;
        }
        let (name, type_name) = (field.name.clone(), field.ty.name.clone());
        let offset = start.saturating_add(field.offset);
        members.push(Member { name, type_name, offset, size: field.size(), depth, bits: field.bits.clone() });
        if field.ty.owner != Owner::Library && members.len() < MAX_MEMBERS {
            add_members(&field.ty, offset, depth + 1, members);
        }
    }
}

fn is_empty(ty: &Type) -> bool {
    ty.fields().iter().all(|field| field.name.is_empty())
}
