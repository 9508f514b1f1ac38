//! A recording's threads, each under the one that made it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::{Arc, Mutex};

use tachy_format::record::{FileIdentity, MmapDetails};
use tachy_format::{Record, RecordKind};
use tachy_tasks::{DsoId, Mapping, Tasks, Thread};

use crate::pipeline::lock;
use crate::{Batch, Delivery, RunError, Session, Summary, Worker};

const READABLE: u32 = 1;
const EXECUTABLE: u32 = 4;

/// A thread as it was last.
pub struct Task {
    /// Its ids, name and mappings.
    pub thread: Arc<Thread>,
    /// The thread that made it, or -1.
    pub parent: i32,
    /// How many threads are above it, counting the idle task.
    pub depth: usize,
}

/// What a mapping's record said besides.
#[derive(Clone, Copy, Default)]
pub struct MappingFacts {
    /// `PROT_*` bits.
    pub protection: u32,
    /// 0 if it is not known.
    pub inode: u64,
}

/// The threads that a recording names.
pub struct TaskTree {
    /// Each before those that it made, and otherwise by id.
    pub tasks: Vec<Task>,
    facts: BTreeMap<(DsoId, u64), MappingFacts>,
}

struct Seen {
    tasks: Tasks,
    /// Each thread's process and parent.
    threads: BTreeMap<i32, (i32, i32)>,
    facts: BTreeMap<(DsoId, u64), MappingFacts>,
}

struct Follower<'a>(&'a Mutex<Seen>);

impl Worker for Follower<'_> {
    fn process(&mut self, _batch: &Batch) {}

    fn emit(&mut self, batch: &Batch) -> io::Result<()> {
        let mut seen = lock(self.0);
        let others = batch.items().filter(|item| item.record.kind() != RecordKind::SAMPLE);
        for record in others.flat_map(|item| Record::parse(item.record)) {
            seen.tasks.apply(&record, batch.header());
            seen.note(&record);
        }
        Ok(())
    }
}

impl Seen {
    fn note(&mut self, record: &Record<'_>) {
        match record {
            Record::Comm(comm) => self.meet(comm.pid, comm.tid),
            Record::Fork(task) => {
                self.meet(task.parent_pid, task.parent_tid);
                self.threads.insert(task.tid, (task.pid, task.parent_tid));
            }
            Record::Mmap(mmap) if mmap.pid != -1 => {
                self.meet(mmap.pid, mmap.tid);
                let facts = match mmap.details {
                    Some(MmapDetails { file: FileIdentity::Inode { inode, .. }, protection, .. }) => {
                        MappingFacts { protection, inode }
                    }
                    Some(details) => MappingFacts { protection: details.protection, inode: 0 },
                    None => MappingFacts { protection: if mmap.is_data { READABLE } else { EXECUTABLE }, inode: 0 },
                };
                if let Some(mapping) = self.tasks.thread(mmap.pid, mmap.tid, true).mappings.find(mmap.start) {
                    self.facts.insert((mapping.dso.id, mmap.start), facts);
                }
            }
            _ => {}
        }
    }

    fn meet(&mut self, pid: i32, tid: i32) {
        self.threads.entry(tid).or_insert((pid, -1));
    }
}

impl TaskTree {
    /// Reads the whole recording.
    pub fn build(session: Session) -> Result<(Self, Summary), RunError> {
        let threads = BTreeMap::from([(0, (0, -1))]);
        let seen = Mutex::new(Seen { tasks: Tasks::of(session.header()), threads, facts: BTreeMap::new() });
        let delivery = Delivery { all_records: true, emit_in_order: true, ..Delivery::default() };
        let (_, summary) = session.run(delivery, || Follower(&seen))?;
        let Seen { tasks: known, threads, facts } = &mut *lock(&seen);

        let made: BTreeSet<(i32, i32)> = threads.iter().map(|(tid, (_, parent))| (*parent, *tid)).collect();
        let (tops, others): (Vec<_>, Vec<_>) = made.iter().partition(|(parent, _)| *parent <= 0);
        let mut tops: Vec<i32> = tops.into_iter().map(|&(_, tid)| tid).collect();
        tops.sort_unstable();
        // Ids that were reused can make a thread its own ancestor, which no walk from the top reaches.
        let starts = tops.into_iter().chain(others.into_iter().map(|&(_, tid)| tid));
        let (mut open, mut tasks) = (Vec::from_iter(starts.rev().map(|tid| (tid, usize::from(tid > 0)))), Vec::new());
        while let Some((tid, depth)) = open.pop() {
            let Some((pid, parent)) = threads.remove(&tid) else { continue };
            tasks.push(Task { thread: known.thread(pid, tid, true).clone(), parent, depth });
            let children = made.range((tid, i32::MIN)..=(tid, i32::MAX)).filter(|_| tid > 0);
            open.extend(children.rev().map(|&(_, child)| (child, depth + 1)));
        }
        Ok((Self { tasks, facts: std::mem::take(facts) }, summary))
    }

    /// What is known of a task's mapping, which may be what a later one left of it.
    pub fn facts(&self, mapping: &Mapping) -> MappingFacts {
        let dso = mapping.dso.id;
        self.facts.range((dso, 0)..=(dso, mapping.start)).next_back().map(|(_, facts)| *facts).unwrap_or_default()
    }
}
