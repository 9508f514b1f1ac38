//! Listing a target's tasks again and again, to find those that are new.

use std::collections::{BTreeSet, HashSet};

use crate::{Error, Subject, Task, proc};

/// The tasks of a target that have been seen so far.
pub(crate) struct Census {
    user: Option<u32>,
    /// Processes whose every thread belongs.
    processes: BTreeSet<i32>,
    /// Threads that were named and have not been handed out yet.
    named: Vec<Task>,
    /// Processes that have been judged; `None` when new ones can never belong.
    judged: Option<HashSet<i32>>,
    seen: HashSet<Task>,
}

impl Census {
    pub fn new(subject: &Subject, follow_children: bool) -> Result<Self, Error> {
        let mut census =
            Self { user: None, processes: BTreeSet::new(), named: Vec::new(), judged: None, seen: HashSet::new() };
        match subject {
            Subject::Tasks { processes, threads } => {
                // Children that are there already do not belong, just as the kernel would not follow them.
                census.judged = follow_children.then(|| proc::processes().into_iter().collect());
                census.processes = processes.iter().map(|pid| Ok(existing(*pid)?.pid)).collect::<Result<_, Error>>()?;
                census.named = threads.iter().map(|tid| existing(*tid)).collect::<Result<_, _>>()?;
            }
            Subject::User(user) => {
                census.user = Some(*user);
                census.judged = Some(HashSet::from([std::process::id() as i32]));
            }
            Subject::Command | Subject::Cpus(_) => {}
        }
        Ok(census)
    }

    /// The tasks that no earlier call returned, youngest first: in a relay of threads, that one starts the next.
    pub fn newcomers(&mut self) -> Vec<Task> {
        if let Some(judged) = &mut self.judged {
            for pid in proc::processes().into_iter().filter(|pid| judged.insert(*pid)) {
                let is_child = || {
                    proc::name_and_parent(Task { pid, tid: pid })
                        .is_some_and(|(_, parent)| self.processes.contains(&parent))
                };
                if self.user.map_or_else(is_child, |user| proc::owner(pid) == Some(user)) {
                    self.processes.insert(pid);
                }
            }
        }
        let tasks = self.named.drain(..).chain(self.processes.iter().flat_map(|pid| proc::threads(*pid)));
        tasks.rev().filter(|task| self.seen.insert(*task)).collect()
    }
}

fn existing(id: i32) -> Result<Task, Error> {
    proc::task(id).ok_or_else(|| Error::refused(format!("attach to {id}"), "no such process", "check the id with ps"))
}
