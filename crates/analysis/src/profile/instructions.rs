//! The own samples of a profile's rows, more finely than its tables have them: by instruction, and by period.

use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::HashMap;
use tachy_format::CpuMode;
use tachy_tasks::{Dso, DsoId};

use super::sites::Site;
use super::{Cell, Profile, Row, Weight};
use crate::Symbols;

/// A function, or with no start all of a file's code that is in none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Owner {
    pub dso: Option<DsoId>,
    pub start: Option<u64>,
}

/// The samples of an [`Owner`].
pub(crate) struct Hits {
    pub name: Option<Arc<str>>,
    pub mode: CpuMode,
    /// By offset in the file, and then by event.
    pub weights: BTreeMap<(u64, usize), Weight>,
}

fn owner(site: &Site) -> Owner {
    Owner { dso: site.dso, start: site.known.as_ref().and_then(|known| known.symbol).map(|symbol| symbol.start) }
}

impl Profile {
    /// The samples of the owners that are `wanted`. Empty unless the first query had offsets.
    pub(crate) fn hits(&self, wanted: impl Fn(Owner) -> bool) -> HashMap<Owner, Hits> {
        let mut all = HashMap::new();
        for entry in self.all_entries() {
            for leaf in entry.leaves().iter().map(|&leaf| self.placed.forest.leaf(leaf)) {
                // A shape that renames functions drops their offsets, so those are taken from what was gathered.
                let site = self.gathered.sites.get(leaf.site);
                let Some(offset) = site.offset.filter(|_| wanted(owner(site))) else { continue };
                let hits = all.entry(owner(site)).or_insert_with(|| Hits {
                    name: None,
                    mode: site.mode,
                    weights: BTreeMap::new(),
                });
                if hits.name.is_none() && !site.is_inlined() {
                    hits.name = site.function().cloned();
                }
                hits.mode = hits.mode.min(site.mode);
                *hits.weights.entry((offset, entry.get().event as usize)).or_default() += leaf.weight;
            }
        }
        all
    }

    /// For a row and an event, the sum of the squares of its own samples' periods. The query must have `moments`.
    pub(crate) fn squared_periods(&self) -> impl Fn(Row, usize) -> u128 {
        let mut sums = HashMap::<(u32, u32), u128>::new();
        for kept in &self.placed.moments {
            let sum = sums.entry((kept.node, kept.site)).or_default();
            *sum = sum.saturating_add(u128::from(kept.period).pow(2));
        }
        move |row, event| {
            let leaves = self.entry_of(row, event).into_iter().flat_map(|entry| entry.leaves());
            let leaves = leaves.map(|&leaf| self.placed.forest.leaf(leaf));
            leaves.filter_map(|leaf| sums.get(&(leaf.node, leaf.site)).copied()).fold(0, u128::saturating_add)
        }
    }

    /// The owners of the code that a cell of functions or addresses stands for, in order.
    pub(crate) fn owners(&self, cell: &Cell) -> Vec<Owner> {
        let is_it = |(shown, real): &(&Site, &Site)| match cell {
            Cell::Function { name, dso, start, .. } => {
                let is_there = |start| owner(shown).start.is_none_or(|own| own == start);
                let has_name = shown.function() == Some(name) && start.is_none_or(is_there);
                (has_name || (start.is_some() && owner(real).start == *start && real.function() == Some(name)))
                    && self.dso_name(real.dso).unwrap_or("[unknown]") == &**dso
            }
            Cell::Address { dso, .. } => real.function().is_none() && self.dso_name(real.dso) == dso.as_deref(),
            _ => false,
        };
        let sites = self.sites.all.iter().zip(&self.gathered.sites.all);
        let mut owners: Vec<Owner> = sites.filter(is_it).map(|(_, real)| owner(real)).collect();
        owners.sort_unstable();
        owners.dedup();
        owners
    }

    /// The first file that cells call so.
    pub(crate) fn dso_named(&self, name: &str) -> Option<DsoId> {
        self.sites.dsos.keys().copied().filter(|&dso| self.dso_name(Some(dso)) == Some(name)).min()
    }

    pub(crate) fn dso(&self, dso: Option<DsoId>) -> Option<&Arc<Dso>> {
        self.sites.dsos.get(&dso?)
    }

    /// A file's name in cells.
    pub(crate) fn dso_name(&self, dso: Option<DsoId>) -> Option<&str> {
        self.dso(dso).map(|dso| if self.query.full_dso_paths { &dso.name[..] } else { &dso.short_name })
    }

    pub(crate) fn symbols(&self) -> &Symbols {
        &self.gathered.symbols
    }
}
