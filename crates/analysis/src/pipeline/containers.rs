//! The paths of cgroups and the cgroup namespaces of threads, which the dispatcher notes and workers look up.

use std::sync::{Arc, Mutex};

use hashbrown::HashMap;
use tachy_format::Record;

use super::lock;

/// The place of the cgroup namespace in a NAMESPACES record.
const CGROUP_NAMESPACE: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Cgroup(u64),
    Thread(i32),
}

/// Each name with the time from which it holds, in order. The dispatcher runs ahead of the workers, so none is replaced.
type History = Vec<(u64, Arc<str>)>;

#[derive(Default)]
pub(crate) struct Containers(Mutex<HashMap<Subject, History>>);

impl Containers {
    pub(super) fn follow(&self, record: &Record<'_>, time: u64) {
        let (subject, name) = match record {
            Record::Cgroup { id, path } => (Subject::Cgroup(*id), String::from_utf8_lossy(path).into()),
            Record::Namespaces { tid, links, .. } => match links.get(CGROUP_NAMESPACE) {
                Some((device, inode)) => (Subject::Thread(*tid), format!("{device}/{inode:#x}").into()),
                None => return,
            },
            _ => return,
        };
        lock(&self.0).entry(subject).or_default().push((time, name));
    }

    pub fn cgroup_path(&self, id: u64, time: Option<u64>) -> Option<Arc<str>> {
        self.name(Subject::Cgroup(id), time)
    }

    /// The device and inode of a thread's cgroup namespace.
    pub fn namespace(&self, tid: i32, time: Option<u64>) -> Option<Arc<str>> {
        self.name(Subject::Thread(tid), time)
    }

    fn name(&self, subject: Subject, time: Option<u64>) -> Option<Arc<str>> {
        let all = lock(&self.0);
        let history = all.get(&subject)?;
        let known = history.partition_point(|(since, _)| *since <= time.unwrap_or(0));
        Some(history[..known].last()?.1.clone())
    }
}
