//! Chains of frame pointers that stop before the start of their thread, and where.

use std::collections::BTreeMap;

use tachy_format::{CpuMode, UNWOUND_DEPTH};
use tachy_symbols::unwind::is_thread_entry;
use tachy_tasks::{DsoId, DsoKind};
use tachy_unwind::has_copies;

use super::context::Context;
use super::forest::Forest;
use super::sites::{Site, Sites};
use super::unnamed::Kinds;
use crate::Events;

/// What a frame says of the stack that it is in.
#[derive(Clone, Copy)]
enum Sign {
    NotUser,
    /// The thread's entry, or the mark that the stack is cut.
    Root,
    /// A stripped C library does not name the functions that call `main` and start threads.
    UnnamedLibc(DsoId),
    Other(Option<DsoId>),
}

/// What the frames from the outermost one to here say.
#[derive(Clone, Copy)]
enum State {
    NoUserFrame,
    Rooted,
    /// With the outermost file before any stray address, and whether the last frame would do for a root.
    Rootless(Option<DsoId>, bool),
}

/// How many samples have such a chain, and the file in which most of them stop.
pub(super) fn rootless(
    forest: &Forest,
    (sites, kinds): (&Sites, &Kinds<'_>),
    contexts: &[Context],
    events: &Events,
) -> (u64, Option<String>) {
    let sign = |site: &Site| match (site.function(), sites.dso_of(site)) {
        _ if site.mode != CpuMode::User => Sign::NotUser,
        (Some(name), Some(dso)) if dso.kind == DsoKind::Label || is_thread_entry(name.as_bytes()) => Sign::Root,
        (None, Some(dso)) if dso.short_name.starts_with("libc.so") => Sign::UnnamedLibc(dso.id),
        _ => Sign::Other(site.dso),
    };
    let signs: Vec<Sign> = kinds.examples.iter().copied().map(sign).collect();
    let (mut by_file, mut path, mut leaves) =
        (BTreeMap::<Option<&str>, u64>::new(), Vec::new(), forest.leaves.iter().peekable());
    let mut by_dso = hashbrown::HashMap::<Option<DsoId>, u64>::new();
    for (node, index) in forest.nodes.iter().zip(0..) {
        path.truncate(node.depth as usize);
        let state = match path.last().copied() {
            // An unwinder says for itself when it stops early.
            None => match events.header().events().get(contexts[node.site as usize].event as usize) {
                Some(event) if has_copies(&event.attr) || event.attr.sample_max_stack == UNWOUND_DEPTH => State::Rooted,
                _ => State::NoUserFrame,
            },
            Some(State::Rooted) => State::Rooted,
            Some(outer) => match (outer, signs[kinds.of_site[node.site as usize] as usize]) {
                (_, Sign::NotUser) => outer,
                (_, Sign::Root) | (State::Rootless(_, true), _) => State::Rooted,
                (State::Rootless(Some(file), _), Sign::UnnamedLibc(_)) => State::Rootless(Some(file), true),
                (_, Sign::UnnamedLibc(own)) => State::Rootless(Some(own), true),
                (State::Rootless(Some(file), _), Sign::Other(Some(_))) => State::Rootless(Some(file), false),
                (_, Sign::Other(own)) => State::Rootless(own, false),
            },
        };
        path.push(state);
        while let Some(leaf) = leaves.next_if(|leaf| leaf.node == index) {
            if let State::Rootless(file, _) = state {
                *by_dso.entry(file).or_default() += leaf.weight.samples;
            }
        }
    }
    for (dso, samples) in by_dso {
        *by_file.entry(dso.map(|dso| sites.dsos[&dso].short_name.as_str())).or_default() += samples;
    }
    let mostly_in = by_file.iter().max_by_key(|(_, samples)| **samples).and_then(|(file, _)| file.map(String::from));
    (by_file.into_values().sum(), mostly_in)
}
