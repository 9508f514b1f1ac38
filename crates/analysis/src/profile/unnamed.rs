//! Samples that are in no known function although no file is missing.

use std::cmp::Reverse;

use hashbrown::HashMap;
use tachy_tasks::{Dso, DsoId, DsoKind};

use super::forest::Forest;
use super::sites::Sites;
use crate::{Shortfall, Symbols};

/// Each cause that leaves 1% of samples or more without a name, the largest first.
pub(super) fn shortfalls(forest: &Forest, sites: &Sites, symbols: &Symbols) -> Vec<Shortfall> {
    let (mut all, mut generated, mut unmapped) = (0, 0, 0);
    let mut files: HashMap<DsoId, (&Dso, u64)> = HashMap::new();
    for leaf in &forest.leaves {
        all += leaf.weight.samples;
        let site = sites.get(leaf.site);
        // Without an offset, names were not looked for.
        if site.dso.is_some() && (site.offset.is_none() || site.function().is_some()) {
            continue;
        }
        *match sites.dso_of(site) {
            None => &mut unmapped,
            Some(dso) if dso.kind == DsoKind::Jit => &mut generated,
            Some(dso) => &mut files.entry(dso.id).or_insert((dso, 0)).1,
        } += leaf.weight.samples;
    }
    let percent = |samples: u64| 100 * samples / all.max(1);
    let stripped = files.into_values().filter(|(dso, _)| dso.kind == DsoKind::File && symbols.is_stripped(dso.id));
    let mut causes: Vec<(u64, Shortfall)> = stripped
        .map(|(dso, samples)| (samples, Shortfall::Stripped { file: dso.name.clone(), percent: percent(samples) }))
        .chain([
            (generated, Shortfall::Generated(percent(generated))),
            (unmapped, Shortfall::Unmapped(percent(unmapped))),
        ])
        .filter(|(samples, _)| percent(*samples) > 0)
        .collect();
    causes.sort_by_cached_key(|(samples, cause)| (Reverse(*samples), cause.to_string()));
    causes.into_iter().map(|(_, cause)| cause).collect()
}
