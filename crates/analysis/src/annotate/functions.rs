//! The functions that can be annotated, with their samples.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use tachy_format::CpuMode;
use tachy_tasks::DsoId;

use super::Weights;
use crate::profile::instructions::{Hits, Owner};
use crate::profile::{Cell, Profile};

/// A function and its own samples.
///
/// Code without a symbol is cut into functions by the unwind tables. What is left of a file's is one more.
#[derive(Clone, Debug)]
pub struct Function {
    /// As [`Annotation::function`](super::Annotation::function).
    pub cell: Cell,
    /// Its own samples.
    pub total: Weights,
    pub(super) dso: Option<DsoId>,
    pub(super) mode: CpuMode,
    pub(super) start: Option<u64>,
    /// By offset in the file.
    pub(super) hits: BTreeMap<u64, Weights>,
}

impl Function {
    /// Every function that has samples of its own, in the order of their cells.
    pub fn all(profile: &Profile) -> Vec<Self> {
        Self::sampled(profile, |_| true)
    }

    /// The function of a [`Cell::Function`] or [`Cell::Address`], whether or not it has samples of its own.
    ///
    /// Of several, as for an inlined function or a shortened name, it is the one with the most samples.
    pub fn find(profile: &Profile, cell: &Cell) -> Option<Self> {
        let owners = profile.owners(cell);
        let mut sampled = Self::sampled(profile, |owner| owners.binary_search(&owner).is_ok());
        let (dso, location, mode) = match cell {
            Cell::Address { offset, dso, mode } => {
                let start = |function: &Self| extent_start(profile, function.dso, *offset);
                sampled.retain(|it| it.hits.contains_key(offset) || (it.start.is_some() && it.start == start(it)));
                (dso.as_ref(), Some(*offset), *mode)
            }
            Cell::Function { dso, start, mode, .. } => (Some(dso), *start, *mode),
            _ => return None,
        };
        let samples = |it: &Self| it.total.events().map(|event| it.total.get(event).samples).sum::<u64>();
        sampled.into_iter().min_by_key(|function| Reverse(samples(function))).or_else(|| {
            let owner = owners.first().copied().filter(|owner| owner.start.is_some());
            let dso = owner.map_or_else(|| profile.dso_named(dso?), |owner| owner.dso)?;
            let location = owner.map_or(location, |owner| owner.start)?;
            profile.symbols().with_code(dso, |binary| {
                let (binary, known) = (binary.ok(), owner.and_then(|owner| owner.start));
                let start = binary.and_then(|binary| binary.extent_at(location)).map(|it| it.start).or(known)?;
                let name = binary.and_then(|binary| Some(binary.name(binary.symbol_at(start)?.id).into()));
                let name = name.or(if let Cell::Function { name, .. } = cell { Some(name.clone()) } else { None });
                Some(Self::new(profile, Owner { dso: Some(dso), start: Some(start) }, name, mode))
            })
        })
    }

    /// The cells that a table has for its samples, if it has no name.
    pub fn unnamed_cells(&self) -> impl Iterator<Item = Cell> {
        self.hits.keys().filter_map(|&offset| match &self.cell {
            Cell::Address { dso, mode, .. } => Some(Cell::Address { offset, dso: dso.clone(), mode: *mode }),
            _ => None,
        })
    }

    fn sampled(profile: &Profile, wanted: impl Fn(Owner) -> bool) -> Vec<Self> {
        let mut all = BTreeMap::<(Owner, bool), Self>::new();
        for (owner, Hits { name, mode, weights }) in profile.hits(wanted) {
            for ((offset, event), weight) in weights {
                let start = owner.start.or_else(|| extent_start(profile, owner.dso, offset));
                let own = Owner { start, ..owner };
                let fresh = || Self::new(profile, own, name.clone(), mode);
                let function = all.entry((own, owner.start.is_some())).or_insert_with(fresh);
                function.total.add(event, weight);
                function.hits.entry(offset).or_default().add(event, weight);
            }
        }
        let mut all: Vec<Self> = all.into_values().collect();
        all.sort_by(|a, b| a.cell.cmp(&b.cell));
        all
    }

    fn new(profile: &Profile, Owner { dso, start }: Owner, name: Option<Arc<str>>, mode: CpuMode) -> Self {
        let cell = cell(profile, dso, start.unwrap_or(0), name.as_deref(), mode);
        Self { cell, total: Weights::default(), dso, mode, start, hits: BTreeMap::new() }
    }
}

fn extent_start(profile: &Profile, dso: Option<DsoId>, offset: u64) -> Option<u64> {
    profile.symbols().with_code(dso?, |binary| Some(binary.ok()?.extent_at(offset)?.start))
}

/// The cell of the function that starts at an offset.
pub(super) fn cell(profile: &Profile, dso: Option<DsoId>, start: u64, name: Option<&str>, mode: CpuMode) -> Cell {
    let dso = profile.dso_name(dso).map(Arc::from);
    match name {
        Some(name) => {
            let (name, dso) = (shown(profile, name), dso.unwrap_or_else(|| "[unknown]".into()));
            Cell::Function { name, dso, start: Some(start), offset: None, mode }
        }
        None => Cell::Address { offset: start, dso, mode },
    }
}

/// A name, shortened if the query asks for that.
pub(super) fn shown(profile: &Profile, name: &str) -> Arc<str> {
    let shape = &profile.query().shape;
    let short = (shape.short_names && shape.group_by.is_none()).then(|| shape.name(Some(name), None)).flatten();
    short.as_deref().unwrap_or(name).into()
}
