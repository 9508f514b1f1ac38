//! Names for the parts of a line.

use std::collections::BTreeMap;

use super::Use;
use crate::memory::{Access, Field, Sums, TypeField};
use crate::profile::{Profile, Weight};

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
            let known = objects.entry(access.address.wrapping_sub(field.offset)).or_insert(field);
            // The same choice, in whatever order the accesses come.
            *known = std::cmp::min_by_key(*known, field, |it| (it.name.is_empty(), &it.type_name, &it.variable));
        }
        Self { profile, objects }
    }

    /// What an access touched, as the source would name it and as a member of its type.
    pub fn name(&self, access: &Access) -> (Option<String>, Option<TypeField>) {
        let own = self.profile.field(access).map(|field| (TypeField::from(field), field));
        let found = own.or_else(|| self.member_at(access.address));
        let through_pointer = || {
            let (member, field) = found.as_ref()?;
            let type_name = ["struct ", "union ", "class "]
                .iter()
                .fold(&*member.type_name, |name, word| name.trim_start_matches(word));
            Some(match (&*member.name, &field.variable) {
                ("", Some(variable)) => format!("{variable}[]"),
                ("", None) => type_name.into(),
                (name, _) => format!("{type_name}.{name}"),
            })
        };
        (self.profile.path_in_variable(access).or_else(through_pointer), found.map(|(member, _)| member))
    }

    fn member_at(&self, address: u64) -> Option<(TypeField, &'a Field)> {
        let (start, field) = self.objects.range(..=address).next_back()?;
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
