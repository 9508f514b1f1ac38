//! Following each process's objects, and saying which mapping a sampled address should have.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use hashbrown::HashMap;
use tachy_format::{Attr, Header, RawRecord, Sample};
use tachy_kernel::peek;
use tachy_tasks::{Tasks, Thread};
use tachy_unwind::{Arch, Memory, Unwinder, Walk, sampled_state};

use super::call::{Call, Kind};
use super::names::{PREFIX, name};
use super::objects::Objects;
use super::probes::CALL;
use crate::refine::files::Files;

/// The frames that are kept of each stack, many of which may be the standard library's.
const DEPTH: usize = 24;
/// These bound memory: the objects and the distinct stacks of a process, and how deep the allocator calls itself.
const MAX_OBJECTS: usize = 4 << 20;
const MAX_ORIGINS: usize = 1 << 18;
const MAX_NESTING: usize = 8;

/// A stack that allocates, which is named only if one of its objects is sampled.
struct Origin {
    calls: Arc<[u64]>,
    name: OnceLock<String>,
}

#[derive(Clone, Default)]
struct Heap {
    objects: Objects<Arc<Origin>>,
    origins: HashMap<Arc<[u64]>, Arc<Origin>>,
}

/// A call that has not returned, and the object that it will resize.
struct Pending {
    call: Call,
    old: Option<(Range<u64>, Arc<Origin>)>,
}

pub(crate) struct Heaps {
    /// The probes' events.
    header: Header,
    /// By process. A child shares its parent's until one of them changes it.
    heaps: HashMap<i32, Arc<Heap>>,
    /// By thread, innermost last.
    pending: HashMap<i32, Vec<Pending>>,
    unwinder: Unwinder,
    walk: Walk,
    is_full: bool,
}

impl Heaps {
    pub fn new(header: Header, arch: Arch) -> Self {
        let (heaps, pending, walk) = Default::default();
        Self { header, heaps, pending, unwinder: Unwinder::new(arch), walk, is_full: false }
    }

    /// Takes a sample of a probe.
    pub fn take(&mut self, record: RawRecord<'_>, tasks: &mut Tasks, files: &mut Files) {
        let Some(event) = self.header.event_of(record) else { return };
        let attr = self.header.events()[event].attr.clone();
        let Ok(sample) = Sample::parse(record, &attr) else { return };
        if event == CALL {
            Call::entered(sample.raw).into_iter().for_each(|call| self.enter(call, &sample));
        } else {
            self.leave(&sample, &attr, tasks.thread(sample.pid, sample.tid, true), files);
        }
    }

    fn heap(&mut self, pid: i32) -> &mut Heap {
        Arc::make_mut(self.heaps.entry(pid).or_default())
    }

    fn enter(&mut self, call: Call, sample: &Sample<'_>) {
        // Another thread may get the old block before `realloc` returns.
        let frees = matches!(call.kind, Kind::Free | Kind::Realloc);
        let old = frees.then(|| self.heap(sample.pid).objects.remove(call.arguments[0])).flatten();
        if call.kind != Kind::Free {
            let pending = self.pending.entry(sample.tid).or_default();
            pending.drain(..pending.len().saturating_sub(MAX_NESTING));
            pending.push(Pending { call, old });
        }
    }

    /// Where one of the functions calls another, the outer return comes last, and its object replaces the inner one's.
    fn leave(&mut self, sample: &Sample<'_>, attr: &Attr, thread: &Thread, files: &mut Files) -> Option<()> {
        let (kind, result) = Call::returned(sample.raw)?;
        let Pending { call, old } = self.pending.get_mut(&sample.tid)?.pop().filter(|it| it.call.kind == kind)?;
        let (registers, stack) = sampled_state(self.unwinder.arch(), attr, sample)?;
        let start = match kind {
            Kind::PosixAligned if result as i32 == 0 => word_at(call.arguments[0], stack, sample.tid)?,
            Kind::PosixAligned => 0,
            _ => result,
        };
        if call.size() == 0 {
            return None;
        }
        if start == 0 {
            return old.map(|(addresses, origin)| self.heap(sample.pid).objects.add(addresses, origin));
        }
        self.unwinder.unwind(thread, registers, stack, files, &mut self.walk);
        // Even the first frame is at a return address.
        let calls = Vec::from_iter(self.walk.frames.iter().take(DEPTH).map(|frame| frame.pc.wrapping_sub(1)));
        let heap = Arc::make_mut(self.heaps.entry(sample.pid).or_default());
        if heap.objects.len() >= MAX_OBJECTS {
            self.is_full = true;
            return None;
        }
        if heap.origins.len() >= MAX_ORIGINS {
            heap.origins.clear();
        }
        let origin = heap.origins.get(&calls[..]).cloned().unwrap_or_else(|| {
            let origin = Arc::new(Origin { calls: calls.into(), name: OnceLock::new() });
            heap.origins.insert(origin.calls.clone(), origin.clone());
            origin
        });
        heap.objects.add(start..start.checked_add(call.size())?, origin);
        Some(())
    }

    /// The mapping to write before a sample at this address, if readers have another there.
    pub fn correction(&self, address: u64, thread: &Thread, files: &mut Files) -> Option<(Range<u64>, String)> {
        let (heap, shown) = (self.heaps.get(&thread.pid), thread.mappings.find(address));
        if let Some((addresses, origin)) = heap.and_then(|heap| heap.objects.find(address)) {
            let name = origin.name.get_or_init(|| name(&origin.calls, thread, files));
            let is_shown = shown.is_some_and(|it| (it.start..it.end) == addresses && *it.dso.path == *name.as_bytes());
            return (!is_shown).then(|| (addresses, name.clone()));
        }
        let freed = shown.filter(|shown| shown.dso.path.starts_with(PREFIX.as_bytes()))?;
        Some((freed.start..freed.end, PREFIX.trim_end().into()))
    }

    /// A process starts as a copy of its parent, or with `None`, starts another program.
    pub fn restart(&mut self, pid: i32, parent: Option<i32>) {
        let heap = parent.and_then(|parent| self.heaps.get(&parent)).cloned();
        self.heaps.insert(pid, heap.unwrap_or_default());
    }

    /// Frees what belongs to tasks that have ended.
    pub fn sweep(&mut self, tasks: &Tasks) {
        self.heaps.retain(|pid, _| tasks.has_process(*pid));
        self.pending.retain(|tid, _| tasks.is_alive(*tid));
    }

    /// Why objects may lack their names, and the fix.
    pub fn problem(&self) -> Option<(String, String)> {
        let problem = format!("a process had over {MAX_OBJECTS} heap objects, and the later ones have no name");
        self.is_full.then(|| (problem, "record a smaller run".into()))
    }
}

/// The word is nearly always a local variable, and so in the copy. Any other is read as it is now.
fn word_at(address: u64, stack: Memory<'_>, tid: i32) -> Option<u64> {
    stack.word(address).or_else(|| {
        let mut word = [0; 8];
        (peek::read_memory(tid, address, &mut word).ok()? == word.len()).then(|| u64::from_ne_bytes(word))
    })
}
