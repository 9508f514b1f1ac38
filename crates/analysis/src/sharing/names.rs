//! Names for the parts of a line.

use std::collections::BTreeMap;

use super::Use;
use crate::memory::{Access, Field, Sums, TypeField};
use crate::profile::{Profile, Weight};

/// What glibc's allocator takes an object's bytes for, before it is allocated and after it is freed.
const ALLOCATORS_TYPES: [&str; 2] = ["malloc_chunk", "tcache_entry"];

/// The objects on a line whose types are known. They also name what code without types touches, such as a lock.
pub(super) struct Typed<'a> {
    profile: &'a Profile,
    /// By first address.
    objects: BTreeMap<u64, &'a Field>,
}

impl<'a> Typed<'a> {
    pub fn of<'b>(profile: &'a Profile, accesses: impl Iterator<Item = &'b Access>) -> Self {
        let mut objects = BTreeMap::<u64, &Field>::new();
        for (access, field) in accesses.filter_map(|access| Some((access, profile.field(access)?))) {
            if ALLOCATORS_TYPES.iter().any(|name| field.type_name.ends_with(name)) {
                continue;
            }
            let known = objects.entry(access.address.wrapping_sub(field.offset)).or_insert(field);
            // The same choice, in whatever order the accesses come.
            *known = std::cmp::min_by_key(*known, field, |it| (it.name.is_empty(), &it.type_name, &it.variable));
        }
        Self { profile, objects }
    }

    /// What an access touched, as the source would name it and as a member of its type.
    pub fn name(&self, access: &Access) -> (Option<String>, Option<TypeField>) {
        let own = self.profile.field(access).map(|field| (TypeField::from(field), field));
        // A library's function knows a lock only as its parameter.
        let is_member = own.as_ref().is_some_and(|(member, _)| !member.name.is_empty());
        let found = if is_member { own } else { self.member_at(access.address).or(own) };
        let through_pointer = || {
            let (member, field) = found.as_ref()?;
            let type_name = ["struct ", "union ", "class "]
                .iter()
                .fold(&*member.type_name, |name, word| name.trim_start_matches(word));
            Some(match (&*member.name, &field.variable) {
                ("", Some(variable)) if type_name.starts_with("std::_Sp_counted") => format!("{variable}'s use count"),
                ("", Some(variable)) if self.is_one_of_several(field) => format!("{variable}[]"),
                ("", Some(variable)) => format!("*{variable}"),
                ("", None) => type_name.into(),
                (name, _) => format!("{type_name}.{name}"),
            })
        };
        (self.profile.path_in_variable(access).or_else(through_pointer), found.map(|(member, _)| member))
    }

    fn is_one_of_several(&self, field: &Field) -> bool {
        let is_alike = |other: &&&Field| other.variable == field.variable && other.type_name == field.type_name;
        self.objects.values().filter(is_alike).count() > 1
    }

    fn member_at(&self, address: u64) -> Option<(TypeField, &'a Field)> {
        let (start, field) = self.objects.range(..=address).rfind(|(_, field)| !field.name.is_empty())?;
        let (layout, offset) = (self.profile.layout(field)?, address - start);
        let member = layout.members.into_iter().find(|it| it.offset <= offset && offset - it.offset < it.size)?;
        Some((TypeField { type_name: field.type_name.clone(), offset, name: member.name.into() }, field))
    }
}

/// The distinct names of a line's uses that matter, the costliest first.
pub(super) fn of_line(uses: &[Use<'_>]) -> Vec<String> {
    let has_others = uses.iter().any(|it| it.name.is_some() && !it.is_stray());
    let weighed = uses
        .iter()
        .filter(|it| !has_others || !it.is_stray())
        .filter_map(|it| Some((it.name.as_ref()?, Weight { period: it.cost, samples: it.reads + it.writes })));
    Sums::from_iter(weighed).ranked().into_iter().map(|(name, _)| name.clone()).collect()
}
