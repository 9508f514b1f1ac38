//! What is asked of a sample's stack before it is counted: its parent, where it is cut, and the branches that led to it.

use std::sync::Arc;

use hashbrown::HashMap;
use regex_lite::Regex;
use tachy_format::{Branch, Sample};
use tachy_tasks::Thread;

use crate::{Frame, Resolver, Symbol};

/// Loops of more branches than this are not folded.
const LONGEST_LOOP: usize = 16;
/// No call instruction has more bytes.
const LONGEST_CALL: u64 = 8;

/// Functions that are looked for in each stack.
#[derive(Clone, Debug, Default)]
pub struct Callers {
    /// A sample's parent is the innermost function of its stack that this matches.
    pub parent: Option<Regex>,
    /// It is the outermost instead.
    pub is_parent_outermost: bool,
    /// Samples without a parent are in no row.
    pub needs_parent: bool,
    /// The outermost function that this matches takes the place of all that it called.
    pub absorbing: Option<Regex>,
}

impl Callers {
    pub(super) fn is_asked(&self) -> bool {
        self.parent.is_some() || self.absorbing.is_some()
    }
}

#[derive(Clone, Default)]
struct Matches {
    /// Its name, if it can be a parent.
    as_parent: Option<Arc<str>>,
    absorbs: bool,
}

/// What a stack turned out to have.
#[derive(Default)]
pub(super) struct Found {
    pub parent: Option<Arc<str>>,
    /// The frame that stands for the sample's own address.
    pub own: Option<Frame>,
}

/// One worker's memory of which functions match.
#[derive(Default)]
pub(super) struct CallerSearch(HashMap<Symbol, Matches>);

impl CallerSearch {
    /// Takes the frames that are absorbed off a stack, leaf first.
    pub fn apply(
        &mut self,
        asked: &Callers,
        frames: &mut Vec<Frame>,
        thread: &Thread,
        resolver: &mut Resolver,
    ) -> Found {
        let (mut parent, mut absorber) = (None, None);
        for (index, frame) in frames.iter().enumerate() {
            let place = resolver.locate(thread, frame.mode, frame.address);
            let Some(symbol) = resolver.symbol(thread, &place) else { continue };
            let matches = self.0.entry(symbol).or_insert_with(|| {
                let name = resolver.name(&symbol);
                let has = |pattern: &Option<Regex>| pattern.as_ref().is_some_and(|pattern| pattern.is_match(&name));
                Matches { as_parent: has(&asked.parent).then(|| name.as_str().into()), absorbs: has(&asked.absorbing) }
            });
            if matches.as_parent.is_some() && (parent.is_none() || asked.is_parent_outermost) {
                parent.clone_from(&matches.as_parent);
            }
            absorber = matches.absorbs.then_some(index).or(absorber);
        }
        frames.drain(..absorber.unwrap_or(0));
        Found { parent, own: absorber.map(|_| frames[0]) }
    }
}

/// Puts both ends of each of a sample's branches, the newest first, in the place of its stack's leaf and of the calls
/// that are among them. A loop is there once.
pub(super) fn add_history(sample: &Sample<'_>, thread: &Thread, frames: &mut Vec<Frame>) {
    let mut kept = Vec::<Branch>::with_capacity(sample.branches.len());
    let mut replaced = usize::from(!frames.is_empty() && !sample.branches.is_empty());
    for branch in sample.branches.iter().filter(|branch| branch.from != 0 || branch.to != 0) {
        let returns_here = |frame: &Frame| frame.address.wrapping_sub(branch.from) <= LONGEST_CALL;
        replaced += usize::from(frames.get(replaced).is_some_and(returns_here));
        kept.push(branch);
        let run = |back: usize, length: usize| kept[kept.len() - back..][..length].iter().map(|it| (it.from, it.to));
        let repeated =
            (1..=LONGEST_LOOP.min(kept.len() / 2)).find(|&length| run(length, length).eq(run(2 * length, length)));
        kept.truncate(kept.len() - repeated.unwrap_or(0));
    }
    let frame = |address| Frame { address, mode: thread.locate_any(address).mode, is_return: false };
    frames.splice(..replaced, kept.iter().flat_map(|branch| [frame(branch.to), frame(branch.from)]));
}
