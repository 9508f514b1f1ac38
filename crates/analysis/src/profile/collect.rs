//! One worker's share of the samples.
//!
//! A batch goes through three loops: listing the addresses that need looking up, looking them all up, and entering
//! the stacks. Lookups that are next to each other wait for memory together.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

use hashbrown::{DefaultHashBuilder, HashTable};
use tachy_format::{BranchFlags, DataSource, Event, Operation, Sample};
use tachy_tasks::Thread;

use super::access_list::{AccessList, Counted};
use super::callers::{CallerSearch, add_history};
use super::context::{Context, branch_flag_mask, cpu_and_time, trace_text};
use super::files::Layout;
use super::labels::Labeller;
use super::site_cache::{Role, SiteCache, Wanted};
use super::sites::Sites;
use super::stack_tree::Kept;
use super::stacks::{Finished, Stacks};
use super::{DataKey, Detail, Key, Query, Weight};
use crate::memory::{Access, DataTable, Locator, Mechanism, Needs, line_size};
use crate::prefetch::AHEAD;
use crate::{Batch, Events, Frame, Item, Resolver, SampleRoom, StackReader, Symbols, Worker, growth};

/// How many threads' previous stacks are remembered.
const REMEMBERED_THREADS: usize = 256;

/// What a worker gathered.
pub(super) struct Collected {
    pub contexts: Vec<Context>,
    pub sites: Sites,
    pub stacks: Finished,
    /// Each event's samples, before the filters on threads and code.
    pub totals: Vec<Weight>,
    pub whole: tachy_trust::Stacks,
    pub accesses: AccessList,
    pub moments: Vec<Kept>,
    pub layout: Layout,
}

/// A thread's previous sample. The next usually shares most of its callers, which then need no looking up.
#[derive(Default)]
struct Previous {
    thread: Option<Arc<Thread>>,
    event: usize,
    cpu_and_time: (Option<u32>, Option<u64>),
    root: u32,
    /// Its frames, leaf first.
    frames: Vec<Frame>,
    /// The node that each frame led to, outermost first.
    nodes: Vec<u32>,
}

/// A sample whose addresses have been listed: its own, then its new frames from the outermost in.
#[derive(Clone, Copy)]
struct Listed {
    event: usize,
    period: u64,
    time: u64,
    /// Its root and its place in `Collector::previous`, if it passes the filter.
    place: Option<(u32, usize)>,
    /// Where its addresses start among the batch's.
    own: usize,
    shared_frames: usize,
    new_frames: usize,
}

pub(super) struct Collector<'a> {
    query: &'a Query,
    events: &'a Events,
    resolver: Resolver,
    reader: StackReader,
    cache: SiteCache<'a>,
    /// Each context's hash, index and root.
    roots: HashTable<(u64, u32, u32)>,
    hasher: DefaultHashBuilder,
    contexts: Vec<Context>,
    stacks: Stacks,
    totals: Vec<Weight>,
    previous: Vec<Previous>,
    frames: Vec<Frame>,
    listed: Vec<Listed>,
    wanted: Vec<Wanted>,
    found: Vec<u32>,
    /// `None` unless the query is about memory.
    locator: Option<Locator<'a>>,
    data_keys: Vec<DataKey>,
    callers: CallerSearch,
    /// The query asks something that can differ between any two samples of a thread.
    has_labels: bool,
    needs_stacks: bool,
    has_cpu_or_time: bool,
    line_size: u64,
    /// The accesses of the listed samples that pass the filter, if they are kept.
    listed_accesses: Vec<Access>,
    accesses: AccessList,
    moments: Vec<Kept>,
    layout: Layout,
}

impl Worker for Collector<'_> {
    fn process(&mut self, batch: &Batch) {
        self.resolver.follow(batch.header());
        self.locator.iter_mut().for_each(|locator| locator.follow(batch.header()));
        self.layout.follow(batch);
        let events = batch.header().events();
        self.totals.resize(events.len(), Weight::default());
        let mut room = SampleRoom::default();
        for item in batch.items() {
            let Some(sample) = item.read_sample(&mut room).filter(|it| self.query.filter.covers(it.time, it.cpu))
            else {
                continue;
            };
            if self.query.branches {
                self.add_branches(sample, &item, &events[item.event]);
            } else {
                self.list(sample, &item, &events[item.event]);
            }
        }
        self.cache.find_all(&mut self.resolver, (&self.wanted, batch.threads()), &mut self.found);
        self.wanted.clear();
        self.enter_listed();
    }
}

impl<'a> Collector<'a> {
    pub fn new(query: &'a Query, events: &'a Events, symbols: &Arc<Symbols>, data: &'a Mutex<DataTable>) -> Self {
        let (roots, contexts, stacks, totals, frames, listed, wanted, found) = Default::default();
        let (resolver, cache) = (Resolver::new(symbols.clone()), SiteCache::new(query));
        let previous = std::iter::repeat_with(Previous::default).take(REMEMBERED_THREADS).collect();
        let reader = StackReader::new(events.header());
        let weights = (0..3).map(DataKey::Weight).filter(|_| query.averages);
        let data_keys: Vec<DataKey> = query.data_keys().chain(weights).collect();
        let locator = (query.memory.is_some() || query.accesses.is_some() || !data_keys.is_empty()).then(|| {
            let least = if query.accesses.is_some() { Needs::FieldsOnRequest } else { Needs::Mappings };
            Locator::new(data, events.header(), data_keys.iter().map(|key| key.worked_out()).fold(least, Needs::max))
        });
        Self {
            hasher: DefaultHashBuilder::default(),
            locator,
            data_keys,
            callers: CallerSearch::default(),
            has_labels: query.keys.iter().any(|key| key.is_label() || *key == Key::Trace),
            needs_stacks: query.needs_stacks(),
            has_cpu_or_time: query.has(Key::Cpu) || query.has(Key::Time),
            line_size: line_size(events.header()),
            listed_accesses: Vec::new(),
            accesses: AccessList::new(query.accesses),
            moments: Vec::new(),
            layout: Layout::default(),
            query,
            events,
            resolver,
            reader,
            cache,
            roots,
            contexts,
            stacks,
            totals,
            previous,
            frames,
            listed,
            wanted,
            found,
        }
    }

    pub fn finish(mut self) -> Collected {
        self.accesses.finish();
        Collected {
            contexts: self.contexts,
            sites: self.cache.finish(&mut self.resolver),
            stacks: self.stacks.finish(),
            totals: self.totals,
            whole: self.reader.counts,
            accesses: self.accesses,
            moments: self.moments,
            layout: self.layout,
        }
    }

    #[inline(always)]
    fn list(&mut self, sample: &Sample<'_>, item: &Item<'_>, event: &Event) {
        let (thread, filter) = (&**item.thread, &self.query.filter);
        let mut is_wanted = filter.allows_thread(thread) && filter.allows_address(sample.ip);
        let (mut period, mut mode, mut address, mut parent) = (sample.period, sample.mode(), sample.ip, None);
        let touched;
        let mut access = None;
        if let Some(locator) = &mut self.locator {
            touched = locator.access(sample, item.event, thread, &mut self.resolver);
            let kind = &locator.events[item.event];
            match self.query.memory {
                Some(kinds) if !touched.is_among(kinds) || kind.mechanism == Mechanism::Watch => return,
                Some(_) => period = kind.cost(&touched, period),
                None => {}
            }
            access = Some(&touched);
        }
        if is_wanted && self.needs_stacks {
            self.load_stack(sample, item, event);
            if self.query.callers.is_asked() {
                let found = self.callers.apply(&self.query.callers, &mut self.frames, item.thread, &mut self.resolver);
                (mode, address) = found.own.map_or((mode, address), |frame| (frame.mode, frame.address));
                parent = found.parent;
            }
            is_wanted = parent.is_some() || !self.query.callers.needs_parent;
        }
        if let Some(access) = access.filter(|_| is_wanted) {
            self.list_access(access);
        }
        if !is_wanted && !self.query.hide_unresolved {
            return self.totals[item.event] += Weight { period, samples: 1 };
        }
        let (mut finder, number) = (thread.finder(), item.thread_number());
        let place = self.resolver.complete(thread, finder.locate(mode, address));
        self.wanted.push(self.cache.want(number, place, Role::Instruction));
        let place = is_wanted.then(|| self.enter_root(sample, item, event, access, parent));
        let time = sample.time.unwrap_or(0);
        let mut listed = Listed {
            event: item.event,
            period,
            time,
            place,
            own: self.wanted.len() - 1,
            shared_frames: 0,
            new_frames: 0,
        };
        if let Some((_, slot)) = place.filter(|_| self.needs_stacks) {
            let before = &mut self.previous[slot].frames;
            listed.shared_frames =
                before.iter().rev().zip(self.frames.iter().rev()).take_while(|(a, b)| a == b).count();
            listed.new_frames = self.frames.len() - listed.shared_frames;
            self.wanted.extend(self.frames[..listed.new_frames].iter().rev().map(|frame| {
                let role = if frame.is_return { Role::Return } else { Role::Frame };
                self.cache.want(number, self.resolver.complete(thread, finder.locate(frame.mode, frame.address)), role)
            }));
            std::mem::swap(before, &mut self.frames);
        }
        self.listed.push(listed);
    }

    /// Leaves a sample's stack in `frames`.
    #[inline]
    fn load_stack(&mut self, sample: &Sample<'_>, item: &Item<'_>, event: &Event) {
        let Self { query, resolver, frames, .. } = self;
        self.reader.load((item, sample, &event.attr), resolver, query.max_stack, frames);
        if query.branch_history {
            add_history(sample, item.thread, frames);
            frames.truncate(query.max_stack);
        }
    }

    /// Lists an access, if they are kept.
    #[inline(always)]
    fn list_access(&mut self, access: &Access) {
        self.listed_accesses.extend(self.query.accesses.map(|detail| match detail {
            Detail::ByInstruction if !access.touches_memory() && access.field != 0 => {
                Access { source: DataSource(Operation::LOAD.bits()), field: access.field, ..Access::default() }
            }
            _ if !access.touches_memory() => Access { source: access.source, ..Access::default() },
            Detail::Timeless | Detail::ByInstruction | Detail::ForOverview => Access { moment: 0, ..*access },
            Detail::Timed => *access,
        }));
    }

    /// Returns the sample's root, and the slot that remembers its thread.
    #[inline]
    fn enter_root(
        &mut self,
        sample: &Sample<'_>,
        item: &Item<'_>,
        event: &Event,
        access: Option<&Access>,
        parent: Option<Arc<str>>,
    ) -> (u32, usize) {
        let slot = (sample.tid as usize).wrapping_add(item.event * 67) % REMEMBERED_THREADS;
        let (previous, cpu_and_time) =
            (&self.previous[slot], if self.has_cpu_or_time { cpu_and_time(self.query, sample) } else { (None, None) });
        let is_same_view = previous.thread.as_ref().is_some_and(|known| Arc::ptr_eq(known, item.thread));
        if is_same_view
            && (previous.event, previous.cpu_and_time) == (item.event, cpu_and_time)
            && !self.has_labels
            && self.data_keys.is_empty()
        {
            return (previous.root, slot);
        }
        let mut context = self.context(sample, item, event, parent);
        if let Some(access) = access {
            self.data_keys.iter().for_each(|key| key.keep(access, self.line_size, &mut context.access));
        }
        let root = self.root(context);
        let previous = &mut self.previous[slot];
        if previous.root != root || !previous.thread.as_ref().is_some_and(|known| known.has_same_mappings(item.thread))
        {
            previous.frames.clear();
        }
        (previous.thread, previous.root) = (Some(item.thread.clone()), root);
        (previous.event, previous.cpu_and_time) = (item.event, cpu_and_time);
        (root, slot)
    }

    fn enter_listed(&mut self) {
        let mut accesses = self.listed_accesses.drain(..);
        for (index, &Listed { event, period, time, place, own, shared_frames, new_frames }) in
            self.listed.iter().enumerate()
        {
            if let Some((root, _)) = self.listed.get(index + AHEAD).and_then(|later| later.place) {
                self.stacks.prefetch_node(root);
            }
            if let Some(&Listed { place: Some((root, _)), own, shared_frames: 0, new_frames, .. }) =
                self.listed.get(index + AHEAD / 2)
            {
                match new_frames {
                    0 => self.stacks.prefetch_count(root, self.found[own]),
                    _ => self.stacks.prefetch_child(root, self.found[own + 1]),
                }
            }
            let (own, frames) = (self.cache.sites(&self.found[own]).first(), &self.found[own + 1..][..new_frames]);
            let weight = Weight { period, samples: 1 };
            if own.is_some() {
                self.totals[event] += weight;
            }
            let Some((root, slot)) = place else { continue };
            let path = &mut self.previous[slot].nodes;
            path.truncate(shared_frames);
            let mut node = path.last().copied().unwrap_or(root);
            for frame in frames {
                node = self.cache.sites(frame).iter().fold(node, |parent, &site| self.stacks.child(parent, site));
                path.push(node);
            }
            let access = accesses.next();
            if let Some(&own) = own {
                self.stacks.count(node, own, weight);
                if self.query.moments {
                    growth::push_sparingly(&mut self.moments, Kept { time, period, node, site: own });
                }
                if let Some(access) = access {
                    let (event, context) = (event as u32, self.stacks.nodes[root as usize].site);
                    self.accesses.add(Counted { access, weight, event, node, site: own, context });
                }
            }
        }
        self.listed.clear();
    }

    /// Every branch counts the same, whatever the period of the sample that caught it.
    fn add_branches(&mut self, sample: &Sample<'_>, item: &Item<'_>, event: &Event) {
        let is_wanted = self.query.filter.allows_sample(sample, item.thread, &mut self.resolver);
        let (context, flag_mask) = (self.context(sample, item, event, None), branch_flag_mask(self.query));
        for branch in sample.branches.iter() {
            let mut site = |address| {
                let place = item.thread.locate_any(address);
                let found = self.cache.find(&mut self.resolver, item.thread, place, Role::Instruction);
                self.cache.sites(&found).first().copied()
            };
            let (Some(from), Some(to)) = (site(branch.from), site(branch.to)) else { continue };
            let weight = Weight { period: 1, samples: 1 };
            self.totals[item.event] += weight;
            if is_wanted {
                let root = self
                    .root(Context { branch: Some((from, BranchFlags(branch.flags.0 & flag_mask))), ..context.clone() });
                self.stacks.count(root, to, weight);
            }
        }
    }

    fn context(&mut self, sample: &Sample<'_>, item: &Item<'_>, event: &Event, parent: Option<Arc<str>>) -> Context {
        let format = self.events.format(event).filter(|_| self.query.has(Key::Trace));
        let trace = format.map(|format| trace_text(self.query, format, sample.raw, item.thread, &mut self.resolver));
        let labeller = Labeller { query: self.query, events: self.events, event, item, sample, parent };
        let labels = if self.has_labels { labeller.labels(&mut self.resolver) } else { Box::default() };
        Context { trace, labels, ..Context::new(self.query, sample, item.event, item.thread) }
    }

    fn root(&mut self, context: Context) -> u32 {
        let (hash, index) = (self.hasher.hash_one(&context), self.contexts.len() as u32);
        let is_it = |known: &(u64, u32, u32)| known.0 == hash && self.contexts[known.1 as usize] == context;
        let entry = self.roots.entry(hash, is_it, |known| known.0).or_insert_with(|| {
            growth::push(&mut self.contexts, context);
            (hash, index, self.stacks.add_root(index))
        });
        entry.get().2
    }
}
