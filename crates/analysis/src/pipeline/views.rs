//! The threads that the current batch has lately been given, so that most samples need not ask for theirs.

use tachy_tasks::Tasks;

use super::Batch;

const SLOTS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Asked {
    task: (i32, i32),
    in_user_mode: bool,
    batch: u64,
    revision: u64,
}

pub(super) struct Views([Option<(Asked, u16)>; SLOTS]);

impl Default for Views {
    fn default() -> Self {
        Self([None; SLOTS])
    }
}

impl Views {
    /// The number by which `batch` knows the thread as it is now.
    #[inline]
    pub fn number(&mut self, task: (i32, i32), in_user_mode: bool, tasks: &mut Tasks, batch: &mut Batch) -> u16 {
        let asked = Asked { task, in_user_mode, batch: batch.sequence, revision: tasks.revision() };
        match &mut self.0[(task.1 as u8 as usize * 2 + usize::from(in_user_mode)) % SLOTS] {
            Some((known, number)) if *known == asked => *number,
            slot => slot.insert((asked, batch.share_thread(tasks.thread(task.0, task.1, in_user_mode)))).1,
        }
    }
}
