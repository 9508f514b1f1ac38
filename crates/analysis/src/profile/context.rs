//! All that a query asks of a sample but its stack.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use tachy_format::{BranchFlags, Sample};
use tachy_tasks::{Thread, ThreadIdentity};
use tachy_tracepoint::EventFormat;

use super::{Cell, Key, Query};
use crate::Resolver;
use crate::memory::Access;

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

/// What the query does not ask is left empty.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Context {
    pub event: u32,
    pub name: Option<Arc<str>>,
    pub thread: Option<SameThread>,
    pub pid: i32,
    /// Whose thread it is, if the recordings of several machines are merged.
    pub machine: Option<Arc<str>>,
    pub cpu: Option<u32>,
    pub time: Option<u64>,
    pub trace: Option<Arc<str>>,
    /// The site of a branch's source, and its flags.
    pub branch: Option<(u32, BranchFlags)>,
    pub access: Access,
    /// The cells that it has for the keys that are labels.
    pub labels: Box<[(Key, Cell)]>,
}

impl Context {
    /// A thread's name, which with its id tells it from other machines' threads.
    pub fn task_name(&self, name: Arc<str>) -> Arc<str> {
        self.machine.as_ref().map(|machine| format!("{name}@{machine}").into()).unwrap_or(name)
    }

    /// Without the tracepoint's text, the branch, the access and the labels.
    pub fn new(query: &Query, sample: &Sample<'_>, event: usize, thread: &Thread) -> Self {
        let (cpu, time) = cpu_and_time(query, sample);
        // A thread with no name yet is shown under the first that it gets, which is known only at the end.
        let needs_thread =
            query.has(Key::Thread) || query.has(Key::Process) || (query.has(Key::Comm) && !thread.is_named);
        Self {
            event: event as u32,
            name: (query.has(Key::Comm) && thread.is_named).then(|| thread.name.clone()),
            thread: needs_thread.then(|| SameThread(thread.identity.clone())),
            pid: if query.has(Key::Process) { thread.pid } else { 0 },
            machine: None,
            cpu,
            time,
            trace: None,
            branch: None,
            access: Access::default(),
            labels: Box::default(),
        }
    }
}

#[inline]
pub(super) fn cpu_and_time(query: &Query, sample: &Sample<'_>) -> (Option<u32>, Option<u64>) {
    let time = sample.time.filter(|_| query.has(Key::Time));
    (sample.cpu.filter(|_| query.has(Key::Cpu)), time.map(|time| time - time % query.time_quantum))
}

pub(super) fn trace_text(
    query: &Query,
    format: &EventFormat,
    raw: &[u8],
    thread: &Thread,
    resolver: &mut Resolver,
) -> Arc<str> {
    let (mut text, resolver) = (Vec::new(), RefCell::new(resolver));
    if query.raw_trace {
        format.print_fields(raw, &mut text);
    } else {
        format.print(raw, &|address| resolver.borrow_mut().kernel_function(thread, address), &mut text);
    }
    String::from_utf8_lossy(&text).into()
}

/// The flags of a branch that the query asks about.
pub(super) fn branch_flag_mask(query: &Query) -> u64 {
    let bits = [(Key::Mispredicted, 3), (Key::InTransaction, 4), (Key::Aborted, 8), (Key::Cycles, 0xf_fff0)];
    bits.iter().filter(|(key, _)| query.has(*key)).map(|(_, bits)| bits).sum()
}
