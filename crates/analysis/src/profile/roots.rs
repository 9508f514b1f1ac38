//! Stacks that do not reach the start of their thread, and why.

use std::collections::BTreeMap;

use tachy_format::CpuMode;

use super::forest::Leaf;
use super::sites::Site;
use super::{Profile, Weight};
use crate::Shortfall;

/// The kernel's limit on the frames of a stack, unless it was changed.
const USUAL_DEPTH_LIMIT: u32 = 127;

/// Functions that only a thread's first frames are in, for the common run times.
const ENTRY_POINTS: [&str; 12] = [
    "main",
    "_start",
    "__libc_start_main",
    "__libc_start_call_main",
    "start_thread",
    "start",
    "clone",
    "clone3",
    "__clone",
    "__clone3",
    "_dl_start",
    "runtime.goexit.abi0",
];

/// Samples whose user stack stops before a thread's entry, as it does in code without frame pointers.
#[derive(Clone, Debug, Default)]
pub struct Rootless {
    /// The samples.
    pub weight: Weight,
    /// The program or library in which most of their stacks stop.
    pub mostly_in: Option<String>,
}

impl Profile {
    /// An event's samples whose stacks stop early. Those that the kernel cut are not among them.
    pub fn samples_without_root(&self, event: usize) -> Rootless {
        let is_entry = |site: &Site| match (site.function(), self.sites.dso_of(site)) {
            (Some(name), _) => ENTRY_POINTS.contains(&&**name),
            // A stripped C library does not name the functions that call `main` and start threads.
            (None, dso) => dso.is_some_and(|dso| dso.short_name.starts_with("libc.so")),
        };
        let (mut by_file, limit) = (BTreeMap::<Option<&str>, Weight>::new(), self.depth_limit(event));
        for leaf in self.leaves_of_event(event).filter(|leaf| self.forest.node(leaf.node).depth != limit) {
            let user = || {
                self.forest.stack(leaf.node).map(|site| self.sites.get(site)).filter(|site| site.mode == CpuMode::User)
            };
            let mut frames = user().peekable();
            if frames.next_if(|innermost| innermost.function().is_none() || !is_entry(innermost)).is_some()
                && !frames.any(is_entry)
            {
                let outermost = user().map_while(|site| self.sites.dso_of(site)).last();
                *by_file.entry(outermost.map(|dso| dso.short_name.as_str())).or_default() += leaf.weight;
            }
        }
        let mostly_in = by_file.iter().max_by_key(|(_, weight)| **weight).and_then(|(file, _)| file.map(String::from));
        Rootless { weight: by_file.into_values().sum(), mostly_in }
    }

    fn depth_limit(&self, event: usize) -> u32 {
        let asked = self.events.header().events().get(event).map_or(0, |event| event.attr.sample_max_stack);
        if asked == 0 { USUAL_DEPTH_LIMIT } else { asked.into() }
    }

    /// The largest share of any event's stacks that have just as many frames as could be recorded, if it reaches 1%.
    pub(super) fn depth_shortfall(&self) -> Option<Shortfall> {
        let of_event = |event: usize, all: Weight| {
            let limit = self.depth_limit(event);
            let is_cut = |leaf: &&Leaf| self.forest.node(leaf.node).depth == limit;
            let cut: Weight = self.leaves_of_event(event).filter(is_cut).map(|leaf| leaf.weight).sum();
            (100 * cut.samples / all.samples.max(1), limit)
        };
        // Inlined frames would be counted as recorded ones.
        let deepest = self.forest.nodes.iter().map(|node| node.depth).max().filter(|_| !self.query.inline)?;
        let events = self
            .tables
            .iter()
            .flat_map(|table| &table.events)
            .filter(|totals| self.depth_limit(totals.event) <= deepest);
        let (percent, limit) = events.map(|totals| of_event(totals.event, totals.all)).max()?;
        (percent > 0).then_some(Shortfall::DepthLimit { percent, limit })
    }
}
