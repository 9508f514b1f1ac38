//! Frames that are in no known function, and why.

use hashbrown::HashMap;
use tachy_tasks::{DsoId, DsoKind};
use tachy_trust::{Names, Unnamed};

use super::forest::Forest;
use super::sites::{Site, Sites};
use super::stacks::NO_NODE;
use crate::{Shortfall, Symbols};

/// Sites that differ at most in their offset, as stray addresses do.
pub(super) struct Kinds<'a> {
    /// One site of each kind.
    pub examples: Vec<&'a Site>,
    pub of_site: Vec<u32>,
}

impl<'a> Kinds<'a> {
    pub fn new(sites: &'a Sites) -> Self {
        let (mut examples, mut unnamed) = (Vec::new(), HashMap::new());
        let kind = |site: &'a Site| {
            let next = examples.len() as u32;
            let kind = if site.known.is_some() { next } else { *unnamed.entry((site.dso, site.mode)).or_insert(next) };
            examples.extend((kind == next).then_some(site));
            kind
        };
        Self { of_site: sites.all.iter().map(kind).collect(), examples }
    }

    /// How often each kind is a frame, and how often it is the sampled address. That is a frame where there is no stack.
    pub fn counts(&self, forest: &Forest) -> impl Iterator<Item = (&'a Site, (u64, u64))> {
        let mut counts = vec![(0, 0); self.examples.len()];
        for node in forest.nodes.iter().filter(|node| node.parent != NO_NODE) {
            counts[self.of_site[node.site as usize] as usize].0 += node.total.samples;
        }
        for leaf in &forest.leaves {
            let (frames, leaves) = &mut counts[self.of_site[leaf.site as usize] as usize];
            *leaves += leaf.weight.samples;
            *frames += if forest.is_root(leaf.node) { leaf.weight.samples } else { 0 };
        }
        self.examples.iter().copied().zip(counts)
    }
}

/// Adds such counts. Without `symbols`, as when names were not looked for, only those in no mapping count as unnamed.
pub(super) fn add<'a>(
    names: &mut Names,
    sites: &Sites,
    counts: impl Iterator<Item = (&'a Site, (u64, u64))>,
    symbols: Option<&Symbols>,
) {
    let (mut has_python, mut by_file) = (false, HashMap::<Option<DsoId>, (u64, u64)>::new());
    for (site, (frames, leaves)) in counts {
        (names.frames, names.leaves) = (names.frames + frames, names.leaves + leaves);
        match site.function() {
            Some(name) => has_python |= &**name == Names::PYTHON_LOOP,
            None => {
                let counts = by_file.entry(site.dso).or_default();
                *counts = (counts.0 + frames, counts.1 + leaves);
            }
        }
    }
    names.has_bare_python |=
        has_python && !sites.dsos.values().any(|dso| matches!(dso.kind, DsoKind::Jit | DsoKind::Generated));
    for (dso, (frames, leaves)) in by_file {
        let why = dso.map_or(Some(Unnamed::Unmapped), |dso| Some(symbols?.why_unnamed(&sites.dsos[&dso])));
        why.into_iter().for_each(|why| names.add_unnamed(why, frames, leaves));
    }
}

/// Each cause that leaves 1% of samples or more without a name although no file is missing, the largest first.
pub(super) fn shortfalls(names: &Names) -> Vec<Shortfall> {
    let mut causes: Vec<_> = names.unnamed_leaves().collect();
    causes.sort_by_key(|(_, samples)| std::cmp::Reverse(*samples));
    let shortfall = |(why, samples): (&Unnamed, u64)| match (why, 100 * samples / names.leaves.max(1)) {
        (_, 0) | (Unnamed::Missing(_) | Unnamed::Kernel, _) => None,
        (Unnamed::Stripped(file), percent) => Some(Shortfall::Stripped { file: file.clone(), percent }),
        (Unnamed::Generated(advice), percent) => Some(Shortfall::Generated(percent, advice)),
        (Unnamed::Unmapped, percent) => Some(Shortfall::Unmapped(percent)),
    };
    causes.into_iter().filter_map(shortfall).collect()
}
