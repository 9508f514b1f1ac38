//! The names of threads, for arguments and results that are their ids.

use std::fmt::{self, Write};
use std::sync::Arc;

use hashbrown::HashMap;
use tachy_render::printable;
use tachy_tasks::Thread;

struct Known {
    name: Arc<str>,
    pid: i32,
    parent: Option<i32>,
}

/// Each thread's last name, kept after its end since that is when it is waited for.
#[derive(Default)]
pub(crate) struct Names {
    by_tid: HashMap<i32, Known>,
    /// The process that the current line is about.
    pub viewer: i32,
}

impl Names {
    /// Takes in a thread's name, and at its birth the process that made it.
    pub fn note(&mut self, thread: &Thread, parent: Option<i32>) {
        let tid = thread.identity.tid;
        let earlier = self.by_tid.remove(&tid).and_then(|known| known.parent);
        if thread.is_named {
            self.by_tid.insert(tid, Known { name: thread.name.clone(), pid: thread.pid, parent: parent.or(earlier) });
        }
    }

    /// Only the viewer's own threads and children get names: in a container, its ids are not those that were recorded.
    pub fn write_task(&self, id: i32, out: &mut String) -> fmt::Result {
        write!(out, "{id}")?;
        let known =
            self.by_tid.get(&id).filter(|it| id > 0 && (it.pid == self.viewer || it.parent == Some(self.viewer)));
        known.map_or(Ok(()), |known| write!(out, " ({})", printable(&known.name)))
    }
}
