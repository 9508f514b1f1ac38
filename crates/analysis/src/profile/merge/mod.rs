//! One profile of several recordings.
//!
//! They are read one after another, and each is entered in one prefix tree and let go. So memory follows the distinct
//! stacks of them all, not their number.

mod builds;
mod events;
mod machines;
mod notes;

use std::hash::Hash;
use std::sync::{Arc, Mutex};

use builds::Builds;
use events::MergedEvents;
use hashbrown::HashMap;
use machines::Machines;
use notes::Notes;
use tachy_symbols::Settings;

use super::context::Context;
use super::gathered::{Gathered, Placed, Quality, Share, count_unweighed};
use super::sites::Site;
use super::stack_tree::Kept;
use super::stacks::Stacks;
use super::{Profile, Query, Weight, assemble, read};
use crate::memory::DataTable;
use crate::pipeline::lock;
use crate::{Events, Filter, RunError, Session, Summary, Symbols};

/// Answers one [`Query`] about several recordings.
///
/// Events are matched by name, and files by build id. Single accesses to memory are not kept.
pub struct Merger {
    query: Query,
    data: Mutex<DataTable>,
    events: MergedEvents,
    builds: Builds,
    machines: Machines,
    notes: Notes,
    quality: Quality,
    sites: Numbered<Site>,
    contexts: Numbered<Context>,
    /// Each context's.
    roots: Vec<u32>,
    stacks: Stacks,
    moments: Vec<Kept>,
    totals: Vec<Weight>,
}

/// Distinct values, numbered as they come.
struct Numbered<T>(HashMap<T, u32>);

impl<T: Eq + Hash> Numbered<T> {
    fn number(&mut self, value: T) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry(value).or_insert(next)
    }

    fn into_list(self) -> Vec<T> {
        let mut all: Vec<_> = self.0.into_iter().collect();
        all.sort_unstable_by_key(|(_, number)| *number);
        all.into_iter().map(|(value, _)| value).collect()
    }
}

impl Merger {
    /// Nothing has been read yet.
    pub fn new(query: Query) -> Self {
        Self {
            query: Query { accesses: None, ..query },
            data: Mutex::default(),
            events: MergedEvents::default(),
            builds: Builds::default(),
            machines: Machines::default(),
            notes: Notes::default(),
            quality: Quality::default(),
            sites: Numbered(HashMap::new()),
            contexts: Numbered(HashMap::new()),
            roots: Vec::new(),
            stacks: Stacks::default(),
            moments: Vec::new(),
            totals: Vec::new(),
        }
    }

    /// Reads a whole recording, which messages call `name`. `filter` is the query's, with this recording's times.
    pub fn add(&mut self, name: &str, session: Session, filter: Filter) -> Result<(), RunError> {
        self.query.filter = filter;
        let (mut shares, summary) = read(session, &self.query, &self.data)?;
        let placed = Placed::new(std::mem::take(&mut shares.each));
        self.quality.add(&self.query, &placed.forest, &shares, &summary.events, &summary.symbols);

        let header = shares.layout.header.clone().unwrap_or_else(|| summary.events.header().clone());
        let events = self.events.add(name, &Events::new(header.clone()), &mut self.notes);
        let (machine, delay) = self.machines.add(name, &header, summary.tally.sample_times, &mut self.notes);
        self.notes.add(name, &summary, self.query.shortfalls(&summary), &events, delay);
        self.totals.resize(self.events.len(), Weight::default());
        events.iter().zip(&shares.totals).for_each(|(&event, total)| self.totals[event] += *total);

        let renumbering = self.builds.add(&shares.sites, &header, shares.layout.kernel_anchor);
        let sites: Vec<u32> = shares.sites.all.iter().map(|site| self.sites.number(renumbering.site(site))).collect();
        let root = |context: &Context| {
            let number = self.contexts.number(Context {
                event: events[context.event as usize] as u32,
                machine: context.thread.as_ref().map(|_| machine.clone()),
                branch: context.branch.map(|(site, flags)| (sites[site as usize], flags)),
                ..context.clone()
            });
            if number as usize == self.roots.len() {
                self.roots.push(self.stacks.add_root(number));
            }
            self.roots[number as usize]
        };
        let roots: Vec<u32> = shares.contexts.iter().map(root).collect();
        self.enter(placed, &roots, &sites, delay);
        Ok(())
    }

    /// Enters a recording's stacks, given what its contexts and sites have become.
    fn enter(&mut self, Placed { forest, moments, .. }: Placed, roots: &[u32], sites: &[u32], delay: u64) {
        let mut moved = Vec::<u32>::with_capacity(forest.nodes.len());
        for node in &forest.nodes {
            moved.push(match moved.get(node.parent as usize) {
                Some(&parent) => self.stacks.child(parent, sites[node.site as usize]),
                None => roots[node.site as usize],
            });
        }
        for leaf in &forest.leaves {
            self.stacks.count(moved[leaf.node as usize], sites[leaf.site as usize], leaf.weight);
        }
        self.moments.extend(moments.into_iter().map(|kept| Kept {
            time: if kept.time == 0 { 0 } else { kept.time.wrapping_add(delay) },
            node: moved[kept.node as usize],
            site: sites[kept.site as usize],
            ..kept
        }));
    }

    /// The profile of all that was added, and their sums.
    pub fn finish(self) -> (Profile, Summary) {
        let Self { query, mut notes, mut totals, quality, moments, .. } = self;
        let (header, mut contexts) = (self.events.finish(&mut notes), self.contexts.into_list());
        if !self.machines.are_several() {
            contexts.iter_mut().for_each(|context| context.machine = None);
        }
        let (events, symbols) = (Events::new(header.clone()), Symbols::new(Settings::default(), header));
        let (events, symbols) = (Arc::new(events), Arc::new(symbols));
        let (summary, of_each) = notes.finish(events.clone(), symbols.clone());

        let mut placed = Placed::new(vec![Share { stacks: self.stacks.finish(), moments, ..Share::default() }]);
        let unweighed = count_unweighed(&query, &mut placed, &contexts, &mut totals);
        let gathered = Gathered {
            data: Arc::new(std::mem::take(&mut *lock(&self.data))),
            contexts: Arc::new(contexts),
            sites: Arc::new(self.builds.finish(self.sites.into_list())),
            placed: Arc::new(placed),
            layout: Default::default(),
            of_each: Some(of_each),
            events,
            symbols,
            totals,
            quality,
            unweighed,
        };
        (assemble::refined(query, Arc::new(gathered)), summary)
    }
}
