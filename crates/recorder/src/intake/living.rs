//! Finding the tasks that ended with no record of it, so that what is known of them can be freed.
//!
//! The record may have been lost. And where new tasks are not followed, their births are reported but never their ends.

use hashbrown::HashSet;
use tachy_format::Record;
use tachy_kernel::{Task, proc};

/// How many tasks may be wrongly taken to live, besides as many as really do.
const SLACK: usize = 256;

#[derive(Default)]
pub(super) struct Living {
    tasks: HashSet<Task>,
    /// How many were left by the last check.
    checked: usize,
    /// Records have been lost, so a task may be known only from its samples.
    pub may_miss_births: bool,
}

impl Living {
    /// Takes in the next record that is not a sample.
    pub fn follow(&mut self, record: &Record<'_>) {
        match record {
            Record::Fork(task) => self.saw(task.pid, task.tid),
            Record::Comm(comm) => self.saw(comm.pid, comm.tid),
            Record::Mmap(mmap) => self.saw(mmap.pid, mmap.tid),
            Record::Exit(task) => _ = self.tasks.remove(&Task { pid: task.pid, tid: task.tid }),
            Record::Lost { .. } => self.may_miss_births = true,
            _ => {}
        }
    }

    pub fn saw(&mut self, pid: i32, tid: i32) {
        self.tasks.insert(Task { pid, tid });
    }

    /// Asks the kernel about each task whenever they have doubled, which costs little for each that was ever born.
    pub fn take_gone(&mut self) -> Vec<Task> {
        if self.tasks.len() < 2 * self.checked + SLACK {
            return Vec::new();
        }
        let gone = self.tasks.extract_if(|task| proc::is_gone(task.tid)).collect();
        self.checked = self.tasks.len();
        gone
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_tasks_that_do_not_exist_are_gone() {
        // No kernel has ids this high.
        let (mut living, own, absent) = (Living::default(), std::process::id() as i32, 1 << 30);
        [own, 1, 0, -1].into_iter().for_each(|id| living.saw(id, id));
        living.saw(absent, absent);
        assert!(living.take_gone().is_empty());
        (1..SLACK as i32).for_each(|more| living.saw(absent, absent + more));
        let gone = living.take_gone();
        assert!(gone.len() == SLACK && gone.iter().all(|task| task.pid == absent));
    }
}
