//! One worker's share of the samples, as a prefix tree of stacks.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex};

use hashbrown::HashMap;
use tachy_format::{BranchFlags, Event, Sample};
use tachy_tasks::{Thread, ThreadIdentity};

use super::sites::{Role, SiteCache, SiteTable};
use super::{Key, Query, Weight};
use crate::{Batch, Events, Frame, Resolver, Symbols, Worker, stack_of};

/// How many threads' previous stacks are remembered.
const REMEMBERED_THREADS: usize = 256;
/// The parent of a root.
pub(super) const NO_NODE: u32 = u32::MAX;

/// A thread, compared by which one it is.
#[derive(Clone)]
pub(super) struct SameThread(pub Arc<ThreadIdentity>);

impl PartialEq for SameThread {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for SameThread {}

impl Hash for SameThread {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

/// All that the query asks of a sample but its stack. What it does not ask is left empty.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Context {
    pub event: u32,
    pub name: Option<Arc<str>>,
    pub thread: Option<SameThread>,
    pub pid: i32,
    pub cpu: Option<u32>,
    pub time: Option<u64>,
    pub trace: Option<Arc<str>>,
    /// The site of a branch's source, and its flags.
    pub branch: Option<(u32, BranchFlags)>,
}

/// What a worker gathered.
#[derive(Default)]
pub(super) struct Collected {
    pub contexts: Vec<Context>,
    /// Each node's parent and site. A root has [`NO_NODE`] and a context. Parents come before their children.
    pub nodes: Vec<(u32, u32)>,
    /// Samples by the node that their stack ends at, and the site of their own address.
    pub leaves: HashMap<(u32, u32), Weight>,
    /// Each event's samples, before the filters on threads and code.
    pub totals: Vec<Weight>,
}

/// A thread's previous sample. The next usually shares most of its callers, which then need no looking up.
#[derive(Default)]
struct Previous {
    thread: Option<Arc<Thread>>,
    event: u32,
    cpu_and_time: (Option<u32>, Option<u64>),
    root: u32,
    /// From the outermost frame in, each with the node that it led to.
    path: Vec<(Frame, u32)>,
}

pub(super) struct Collector<'a> {
    query: &'a Query,
    events: &'a Events,
    resolver: Resolver,
    sites: SiteCache<'a>,
    roots: HashMap<Context, u32>,
    children: HashMap<(u32, u32), u32>,
    previous: Vec<Previous>,
    frames: Vec<Frame>,
    collected: Collected,
}

impl Worker for Collector<'_> {
    fn process(&mut self, batch: &Batch) {
        self.resolver.follow(batch.header());
        let events = batch.header().events();
        self.collected.totals.resize(events.len(), Weight::default());
        for item in batch.items() {
            let Some(sample) = item.sample().filter(|sample| self.query.filter.covers(sample.time, sample.cpu)) else {
                continue;
            };
            if self.query.branches {
                self.add_branches(&sample, item.event, &events[item.event], item.thread);
            } else {
                self.add_sample(&sample, item.event, &events[item.event], item.thread);
            }
        }
    }
}

impl<'a> Collector<'a> {
    pub fn new(query: &'a Query, events: &'a Events, symbols: &Arc<Symbols>, sites: &'a Mutex<SiteTable>) -> Self {
        Self {
            query,
            events,
            resolver: Resolver::new(symbols.clone()),
            sites: SiteCache::new(query, sites),
            roots: HashMap::new(),
            children: HashMap::new(),
            previous: std::iter::repeat_with(Previous::default).take(REMEMBERED_THREADS).collect(),
            frames: Vec::new(),
            collected: Collected::default(),
        }
    }

    pub fn finish(self) -> Collected {
        self.collected
    }

    #[inline]
    fn add_sample(&mut self, sample: &Sample<'_>, index: usize, event: &Event, thread: &Arc<Thread>) {
        let is_wanted = self.query.filter.allows_thread(thread);
        let weight = Weight { period: sample.period, samples: 1 };
        if !is_wanted && !self.query.hide_unresolved {
            return self.collected.totals[index] += weight;
        }
        let place = self.resolver.locate(thread, sample.mode(), sample.ip);
        let Some(site) = self.sites.sites(&mut self.resolver, thread, &place, Role::Instruction).next() else { return };
        self.collected.totals[index] += weight;
        if is_wanted {
            let slot = self.enter_root(sample, index, event, thread);
            let node = if self.query.needs_stacks() {
                self.enter_stack(sample, event, thread, slot)
            } else {
                self.previous[slot].root
            };
            *self.collected.leaves.entry((node, site)).or_default() += weight;
        }
    }

    /// Finds the sample's root, and returns the slot that remembers it.
    #[inline]
    fn enter_root(&mut self, sample: &Sample<'_>, index: usize, event: &Event, thread: &Arc<Thread>) -> usize {
        let slot = (thread.identity.tid as usize).wrapping_add(index * 67) % REMEMBERED_THREADS;
        let (previous, cpu_and_time) = (&self.previous[slot], self.cpu_and_time(sample));
        let is_same_view = previous.thread.as_ref().is_some_and(|known| Arc::ptr_eq(known, thread));
        if is_same_view
            && previous.event == index as u32
            && previous.cpu_and_time == cpu_and_time
            && !self.query.has(Key::Trace)
        {
            return slot;
        }
        let context = self.context(sample, index, event, thread);
        let root = self.root(context);
        let previous = &mut self.previous[slot];
        if previous.root != root || !previous.thread.as_ref().is_some_and(|known| known.has_same_mappings(thread)) {
            previous.path.clear();
        }
        (previous.thread, previous.event, previous.cpu_and_time, previous.root) =
            (Some(thread.clone()), index as u32, cpu_and_time, root);
        slot
    }

    #[inline]
    fn enter_stack(&mut self, sample: &Sample<'_>, event: &Event, thread: &Thread, slot: usize) -> u32 {
        stack_of(sample, &event.attr, self.query.max_stack, &mut self.frames);
        let Previous { root, path, .. } = &mut self.previous[slot];
        let shared = path.iter().zip(self.frames.iter().rev()).take_while(|(known, frame)| known.0 == **frame).count();
        path.truncate(shared);
        let mut node = path.last().map_or(*root, |known| known.1);
        let nodes = &mut self.collected.nodes;
        for frame in self.frames.iter().rev().skip(shared) {
            let place = self.resolver.locate(thread, frame.mode, frame.address);
            let role = if frame.is_return { Role::Return } else { Role::Frame };
            for site in self.sites.sites(&mut self.resolver, thread, &place, role) {
                node = *self.children.entry((node, site)).or_insert_with(|| {
                    nodes.push((node, site));
                    nodes.len() as u32 - 1
                });
            }
            path.push((*frame, node));
        }
        node
    }

    /// Every branch counts the same, whatever the period of the sample that caught it.
    fn add_branches(&mut self, sample: &Sample<'_>, index: usize, event: &Event, thread: &Thread) {
        let is_wanted = self.query.filter.allows_sample(sample, thread, &mut self.resolver);
        let context = self.context(sample, index, event, thread);
        let flag_mask = [(Key::Mispredicted, 3), (Key::InTransaction, 4), (Key::Aborted, 8), (Key::Cycles, 0xf_fff0)];
        let flag_mask: u64 = flag_mask.iter().filter(|(key, _)| self.query.has(*key)).map(|(_, bits)| bits).sum();
        for branch in sample.branches.iter() {
            let mut site = |address| {
                self.sites.sites(&mut self.resolver, thread, &thread.locate_any(address), Role::Instruction).next()
            };
            let (Some(from), Some(to)) = (site(branch.from), site(branch.to)) else { continue };
            let weight = Weight { period: 1, samples: 1 };
            self.collected.totals[index] += weight;
            if is_wanted {
                let root = self
                    .root(Context { branch: Some((from, BranchFlags(branch.flags.0 & flag_mask))), ..context.clone() });
                *self.collected.leaves.entry((root, to)).or_default() += weight;
            }
        }
    }

    #[inline]
    fn cpu_and_time(&self, sample: &Sample<'_>) -> (Option<u32>, Option<u64>) {
        let time = sample.time.filter(|_| self.query.has(Key::Time));
        (sample.cpu.filter(|_| self.query.has(Key::Cpu)), time.map(|time| time - time % self.query.time_quantum))
    }

    fn context(&mut self, sample: &Sample<'_>, index: usize, event: &Event, thread: &Thread) -> Context {
        let (query, (cpu, time)) = (self.query, self.cpu_and_time(sample));
        // A thread with no name yet is shown under the first that it gets, which is known only at the end.
        let needs_thread =
            query.has(Key::Thread) || query.has(Key::Process) || (query.has(Key::Comm) && !thread.is_named);
        Context {
            event: index as u32,
            name: (query.has(Key::Comm) && thread.is_named).then(|| thread.name.clone()),
            thread: needs_thread.then(|| SameThread(thread.identity.clone())),
            pid: if query.has(Key::Process) { thread.pid } else { 0 },
            cpu,
            time,
            trace: query.has(Key::Trace).then(|| self.trace_text(sample, event, thread)).flatten(),
            branch: None,
        }
    }

    fn trace_text(&mut self, sample: &Sample<'_>, event: &Event, thread: &Thread) -> Option<Arc<str>> {
        let (format, mut text) = (self.events.format(event)?, Vec::new());
        if self.query.raw_trace {
            format.print_fields(sample.raw, &mut text);
        } else {
            let resolver = std::cell::RefCell::new(&mut self.resolver);
            format.print(sample.raw, &|address| resolver.borrow_mut().kernel_function(thread, address), &mut text);
        }
        Some(String::from_utf8_lossy(&text).into())
    }

    fn root(&mut self, context: Context) -> u32 {
        let Collected { contexts, nodes, .. } = &mut self.collected;
        *self.roots.entry(context).or_insert_with_key(|context| {
            nodes.push((NO_NODE, contexts.len() as u32));
            contexts.push(context.clone());
            nodes.len() as u32 - 1
        })
    }
}
