//! The tasks that the scheduler's events name. One that exits is kept, and a reused id is another task.

use std::ops::{Index, IndexMut};

use hashbrown::HashMap;
use tachy_format::Record;
use tachy_render::printable;

/// A task's place in [`Tasks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct TaskId(usize);

impl TaskId {
    /// Every CPU's idle task, since they all have the id 0.
    pub const IDLE: Self = Self(0);
}

/// A thread, with what a view keeps of it.
pub(super) struct Task<T> {
    pub tid: i32,
    pub pid: Option<i32>,
    /// The thread that made it.
    pub parent: Option<i32>,
    /// As the latest tracepoint had it. Both names are safe to print.
    pub traced_name: String,
    /// A record has more of a kernel worker's name than a tracepoint has.
    recorded_name: Option<String>,
    pub state: T,
}

impl<T> Task<T> {
    pub fn name(&self) -> &str {
        self.recorded_name.as_ref().unwrap_or(&self.traced_name)
    }
}

pub(super) struct Tasks<T> {
    all: Vec<Task<T>>,
    living: HashMap<i32, TaskId>,
    /// Records number tasks within a PID namespace. Tracepoints never do, so records are no use then.
    is_namespaced: bool,
}

fn safe(name: &[u8]) -> String {
    printable(&String::from_utf8_lossy(name)).into_owned()
}

impl<T: Default> Tasks<T> {
    pub fn new() -> Self {
        let mut tasks = Self { all: Vec::new(), living: HashMap::new(), is_namespaced: false };
        let idle = tasks.start(0);
        (idle.pid, idle.recorded_name) = (Some(0), Some("swapper".into()));
        tasks
    }

    fn start(&mut self, tid: i32) -> &mut Task<T> {
        let (id, traced_name) = (TaskId(self.all.len()), format!(":{tid}"));
        self.living.insert(tid, id);
        self.all.push(Task { tid, pid: None, parent: None, traced_name, recorded_name: None, state: T::default() });
        &mut self[id]
    }

    /// The task that has this id now.
    pub fn find(&mut self, tid: i32) -> TaskId {
        self.living.get(&tid).copied().unwrap_or_else(|| {
            self.start(tid);
            TaskId(self.all.len() - 1)
        })
    }

    /// The same, for a tracepoint that also gives its name.
    pub fn find_named(&mut self, tid: i32, name: &[u8]) -> TaskId {
        let id = self.find(tid);
        let task = &mut self[id];
        if task.traced_name.as_bytes() != name {
            task.traced_name = safe(name);
        }
        id
    }

    /// The task that was running when a sample was taken: `tid` by its payload, and `ids` by the sample itself.
    pub fn find_running(&mut self, tid: i32, (pid, own_tid): (i32, i32)) -> TaskId {
        // A task that has been reaped has -1 for both.
        if own_tid != tid && own_tid != -1 && !self.is_namespaced {
            self.is_namespaced = true;
            for task in &mut self.all[1..] {
                (task.pid, task.parent, task.recorded_name) = (None, None, None);
            }
        }
        let id = self.find(tid);
        if !self.is_namespaced && pid > 0 && id != TaskId::IDLE {
            self[id].pid = Some(pid);
        }
        id
    }

    pub fn follow(&mut self, record: &Record<'_>) {
        match record {
            _ if self.is_namespaced => {}
            Record::Comm(comm) if comm.tid != 0 => {
                let id = self.find(comm.tid);
                let task = &mut self[id];
                (task.pid, task.recorded_name) = (Some(comm.pid), Some(safe(comm.name)));
            }
            Record::Fork(fork) if fork.tid != 0 => {
                let parent = self.living.get(&fork.parent_tid).map(|parent| &self[*parent]);
                let name = parent.filter(|parent| parent.tid != 0).and_then(|parent| parent.recorded_name.clone());
                let id = self.living.get(&fork.tid).copied().filter(|_| fork.is_preexisting);
                let task = match id {
                    Some(id) => &mut self[id],
                    None => self.start(fork.tid),
                };
                (task.pid, task.parent) = (Some(fork.pid), Some(fork.parent_tid));
                task.recorded_name = task.recorded_name.take().or(name);
            }
            _ => {}
        }
    }
}

impl<T> Tasks<T> {
    pub fn is_namespaced(&self) -> bool {
        self.is_namespaced
    }

    /// All but the idle task, by rising id.
    pub fn sorted(&self) -> Vec<&Task<T>> {
        let mut tasks = Vec::from_iter(&self.all[1..]);
        tasks.sort_by_key(|task| task.tid);
        tasks
    }
}

impl<T> Index<TaskId> for Tasks<T> {
    type Output = Task<T>;

    fn index(&self, id: TaskId) -> &Task<T> {
        &self.all[id.0]
    }
}

impl<T> IndexMut<TaskId> for Tasks<T> {
    fn index_mut(&mut self, id: TaskId) -> &mut Task<T> {
        &mut self.all[id.0]
    }
}
