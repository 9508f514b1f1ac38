//! The distinct accesses of a profile, each with its code, thread and stack.

use std::borrow::Cow;

use tachy_format::CpuMode;
use tachy_symbols::types::TypeLayout;

use super::entries::LEFT_OUT;
use super::{Cell, Counted, Key, Profile, Touch, Weight};
use crate::memory::{Access, Field, Region};

impl Profile {
    /// The accesses that pass the filter, in no order, if the query keeps them. Some may be equal.
    pub fn accesses(&self) -> impl Iterator<Item = &Counted> + Clone {
        self.placed.accesses.iter().flat_map(|list| &list.all).filter(|counted| self.keeps(counted))
    }

    /// Whether an access passes the filter and the shape.
    #[inline]
    pub(crate) fn keeps(&self, counted: &Counted) -> bool {
        !counted.weight.is_empty()
            && self.code_class(counted) != LEFT_OUT
            && self.columns.context_classes[counted.context as usize] != LEFT_OUT
    }

    /// For each worker: all its accesses, whether they are [kept](Self::keeps) or not, and their touches by page.
    pub(crate) fn touches(&self) -> Vec<(&[Counted], Cow<'_, [Touch]>)> {
        self.placed.accesses.iter().map(|list| (&list.all[..], list.touches())).collect()
    }

    /// A number for an access's code, which is the same where all its cells are, and rises as they do.
    pub(crate) fn code_class(&self, counted: &Counted) -> u32 {
        self.columns.site_classes[counted.site as usize]
    }

    /// The cell that a class of code has for a key, which the query must have.
    pub(crate) fn code_cell(&self, class: u32, key: Key) -> &Cell {
        let column = self.query.keys.iter().position(|asked| *asked == key).map(|index| &self.columns.keys[index]);
        column.map_or(&Cell::Unknown, |column| &column.cells.values[column.by_class[class as usize] as usize])
    }

    /// The cell that an access has for a key, which the query must have.
    pub fn access_cell(&self, counted: &Counted, key: Key) -> &Cell {
        let of_context = || self.columns.context_classes[counted.context as usize];
        self.code_cell(if key.is_of_frame() { self.code_class(counted) } else { of_context() }, key)
    }

    /// The privilege mode of an access's instruction, and whether that is in any mapping.
    pub(crate) fn instruction_of(&self, counted: &Counted) -> (CpuMode, bool) {
        let site = self.sites.get(counted.site);
        (site.mode, site.dso.is_some())
    }

    /// The functions of an access's stack, leaf first, if the query keeps trees.
    pub fn access_stack(&self, counted: &Counted) -> Vec<&Cell> {
        let Some((functions, _)) = &self.columns.frames else { return Vec::new() };
        self.placed
            .forest
            .stack(counted.node)
            .map(|site| &functions.values[functions.ranks[site as usize] as usize])
            .collect()
    }

    /// The variable or mapping that an access fell in.
    pub fn region(&self, access: &Access) -> &Region {
        self.gathered.data.regions.get(access.region)
    }

    /// The field that an access fell in.
    pub fn field(&self, access: &Access) -> Option<&Field> {
        self.gathered.data.field(access.field, &self.gathered.symbols)
    }

    /// The members of a field's type.
    pub(crate) fn layout(&self, field: &Field) -> Option<TypeLayout> {
        let (dso, id) = field.origin;
        self.gathered.symbols.with_binary(dso, |binary| binary.type_layout(id))
    }

    /// The whole path to an address in a variable, such as `counters[1].hits`.
    pub(crate) fn path_in_variable(&self, access: &Access) -> Option<String> {
        let region = self.region(access);
        let (dso, start) = region.origin?;
        let global =
            self.gathered.symbols.with_binary(dso, |it| it.global_at(start + (access.address - region.start)))?;
        Some(global.path)
    }

    /// The short names of the files that have no types, the costliest first. They hold a twentieth or more of
    /// `accesses`, and enough to be `is_shown`.
    pub(crate) fn files_without_types<'a>(
        &self,
        accesses: impl Iterator<Item = (&'a Counted, Weight)>,
        is_shown: impl Fn(Weight) -> bool,
    ) -> Vec<&str> {
        let by_file: crate::memory::Sums<_> =
            accesses.map(|(it, weight)| (self.sites.get(it.site).dso, weight)).collect();
        let by_file = by_file.ranked();
        let whole: Weight = by_file.iter().map(|(_, weight)| *weight).sum();
        let large = by_file.into_iter().filter(|(_, weight)| weight.percent_of(whole) >= 5.0 && is_shown(*weight));
        let lacking = crate::memory::Sums::from_iter(large).regroup(|dso| {
            let has_types = self.gathered.symbols.with_binary(dso?, |binary| Some(binary.has_types())).unwrap_or(false);
            (!has_types).then_some(self.sites.dsos[&dso?].short_name.as_str())
        });
        lacking.ranked().into_iter().map(|(name, _)| name).collect()
    }
}
