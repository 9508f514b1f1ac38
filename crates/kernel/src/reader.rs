//! How the thread that empties the rings is scheduled.

use std::io;

use rustix::process::{getpriority_process, setpriority_process};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use tachy_events::parse_cpu_list;
use tachy_format::Features;

use crate::Error;

const LEAST_NICE: i32 = -20;

/// Where a CPU's ring is read from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Affinity {
    /// Wherever the scheduler likes.
    #[default]
    Anywhere,
    /// That CPU.
    Cpu,
    /// Its NUMA node.
    Node,
    /// For each list of CPUs, those that its rings are read from.
    Lists(Vec<(Vec<u32>, Vec<u32>)>),
}

impl Affinity {
    /// The CPUs to read this one's ring from, on a machine with these features; none if any will do.
    pub(crate) fn readers_of(&self, cpu: u32, features: &Features) -> Option<CpuSet> {
        let cpus = match self {
            Self::Anywhere => None,
            Self::Cpu => Some(vec![cpu]),
            Self::Node => {
                features.numa_nodes.iter().filter_map(|node| parse_cpu_list(&node.cpus)).find(|all| all.contains(&cpu))
            }
            Self::Lists(lists) => {
                lists.iter().find(|(watched, _)| watched.contains(&cpu)).map(|(_, cpus)| cpus.clone())
            }
        };
        let mut set = CpuSet::new();
        cpus?.into_iter().map(|cpu| cpu as usize).filter(|cpu| *cpu < CpuSet::MAX_CPU).for_each(|cpu| set.set(cpu));
        Some(set)
    }
}

/// Puts the calling thread's priority and CPUs back as they were, when it is dropped.
pub struct Reader {
    cpus: Option<CpuSet>,
    policy: Option<(i32, libc::sched_param)>,
    niceness: Option<i32>,
}

impl Reader {
    /// Gives the calling thread a real-time priority, if any. Threads that it starts do not get that.
    pub fn new(priority: Option<i32>, affinity: &Affinity) -> Result<Self, Error> {
        let cpus = (*affinity != Affinity::Anywhere).then(|| sched_getaffinity(None).ok()).flatten();
        let Some(priority) = priority else { return Ok(Self { cpus, policy: None, niceness: None }) };
        // SAFETY: the parameters are plain data, which one call fills in and the other reads.
        let policy = unsafe {
            let (mut before, mut wanted): (libc::sched_param, libc::sched_param) = std::mem::zeroed();
            libc::sched_getparam(0, &raw mut before);
            let policy = libc::sched_getscheduler(0);
            wanted.sched_priority = priority;
            let result = libc::sched_setscheduler(0, libc::SCHED_FIFO | libc::SCHED_RESET_ON_FORK, &raw const wanted);
            if result == 0 { Ok((policy, before)) } else { Err(io::Error::last_os_error()) }
        };
        let refused = |cause| {
            Error::refused(format!("take real-time priority {priority}"), cause, "run as root, or raise `ulimit -r`")
        };
        Ok(Self { cpus, policy: Some(policy.map_err(refused)?), niceness: None })
    }

    /// Gives the calling thread, and those that it starts, the largest ordinary share of the CPU, if that is allowed.
    pub fn hurry(&mut self) {
        self.niceness = getpriority_process(None).ok().filter(|_| setpriority_process(None, LEAST_NICE).is_ok());
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.niceness.inspect(|before| _ = setpriority_process(None, *before));
        self.cpus.inspect(|cpus| _ = sched_setaffinity(None, cpus));
        if let Some((policy, before)) = &self.policy {
            // SAFETY: the call only reads the parameters. Without privilege, the flag may not be taken off again.
            unsafe { libc::sched_setscheduler(0, policy | libc::SCHED_RESET_ON_FORK, before) };
        }
    }
}
