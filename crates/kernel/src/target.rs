//! What to measure.

use std::ffi::CString;
use std::mem::MaybeUninit;

/// Room for one user's entry in the password database.
const USER_ENTRY_SIZE: usize = 64 << 10;

/// Whose work is measured.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Subject {
    /// The command that is launched, from its exec on.
    #[default]
    Command,
    /// Tasks that are already running.
    Tasks {
        /// Processes, with all their threads.
        processes: Vec<i32>,
        /// Single threads.
        threads: Vec<i32>,
    },
    /// The processes of the user with this id.
    User(u32),
    /// Whatever runs on these CPUs; `None` is all of them.
    Cpus(Option<Vec<u32>>),
}

/// What to measure, and how to follow it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// Whose work is measured.
    pub subject: Subject,
    /// Follow new threads and children.
    pub inherit: bool,
    /// Give each thread a ring, rather than each CPU. The kernel cannot then follow new tasks.
    pub per_thread: bool,
}

impl Default for Target {
    fn default() -> Self {
        Self { subject: Subject::Command, inherit: true, per_thread: false }
    }
}

impl Target {
    /// Whether CPUs are watched, rather than tasks.
    pub fn is_cpu_wide(&self) -> bool {
        matches!(self.subject, Subject::Cpus(_))
    }

    pub(crate) fn inherits(&self) -> bool {
        self.inherit && !self.per_thread && !self.is_cpu_wide()
    }

    pub(crate) fn has_thread_rings(&self) -> bool {
        self.per_thread && !self.is_cpu_wide()
    }
}

/// A thread and its process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Task {
    /// The process.
    pub pid: i32,
    /// The thread.
    pub tid: i32,
}

/// The id of the user with this name or number.
pub fn user_id(name: &str) -> Option<u32> {
    let c_name = CString::new(name).ok()?;
    let (mut entry, mut found) = (MaybeUninit::<libc::passwd>::uninit(), std::ptr::null_mut());
    let mut strings = vec![0; USER_ENTRY_SIZE];
    // SAFETY: every pointer is to a live buffer of the stated size, and `found` is null or points to the filled `entry`.
    let by_name = unsafe {
        libc::getpwnam_r(c_name.as_ptr(), entry.as_mut_ptr(), strings.as_mut_ptr(), strings.len(), &raw mut found);
        found.as_ref().map(|entry| entry.pw_uid)
    };
    by_name.or_else(|| name.parse().ok())
}
