//! The time in a run that samples cannot show.

use std::time::{Duration, Instant};

use tachy_counts::Usage;

use super::Places;
use super::cgroup::Cgroups;
use crate::host::read_line;
use crate::{Host, Subject, Target, peek};

/// With less time than this, a share is mostly the rounding of clock ticks.
const LEAST_TIME: Duration = Duration::from_millis(200);
const LEAST_TICKS: u64 = 20;

/// The counters as they were at the start of a run.
pub struct Interference {
    start: Instant,
    cgroups: Cgroups,
    held_back: Option<Duration>,
    machine: Option<MachineTime>,
    /// Each process that was attached to, with its times at the start and when they could last be read.
    processes: Vec<(i32, [[Duration; 2]; 2])>,
}

/// Ticks of all CPUs.
#[derive(Clone, Copy)]
struct MachineTime {
    busy: u64,
    stolen: u64,
}

impl MachineTime {
    fn read(host: &Host<'_>) -> Option<Self> {
        let text = read_line(host.procfs.join("stat"))?;
        let ticks: Vec<u64> =
            text.lines().next()?.split_whitespace().skip(1).map_while(|word| word.parse().ok()).collect();
        let [user, nice, system, _idle, _waiting, irq, soft_irq, stolen, ..] = ticks[..] else { return None };
        Some(Self { busy: user + nice + system + irq + soft_irq + stolen, stolen })
    }
}

impl Interference {
    /// Reads the counters.
    pub fn start(host: &Host<'_>, target: &Target) -> Self {
        let cgroups = Places::of(host, target).cgroups;
        let attached = match &target.subject {
            Subject::Tasks { processes, .. } => &processes[..],
            _ => &[],
        };
        let processes = attached.iter().filter_map(|pid| Some((*pid, [peek::cpu_times(*pid)?; 2]))).collect();
        Self {
            start: Instant::now(),
            held_back: cgroups.throttled_time(),
            cgroups,
            machine: MachineTime::read(host),
            processes,
        }
    }

    /// The share of the machine's busy time that its hypervisor gave to others.
    pub fn stolen(&self, host: &Host<'_>) -> Option<f64> {
        let (before, now) = self.machine.zip(MachineTime::read(host))?;
        let busy = now.busy.checked_sub(before.busy).filter(|busy| *busy >= LEAST_TICKS)?;
        Some(now.stolen.saturating_sub(before.stolen) as f64 / busy as f64)
    }

    /// The share of the run for which the target's cgroup was stopped. The kernel sums that over CPUs.
    pub fn held_back(&self) -> Option<f64> {
        let time = self.cgroups.throttled_time()?.checked_sub(self.held_back?)?;
        Some(time.div_duration_f64(self.start.elapsed()).min(1.0))
    }

    /// Reads the times of the processes that were attached to, which are lost when those end.
    pub fn refresh(&mut self) {
        for (pid, [_, latest]) in &mut self.processes {
            *latest = peek::cpu_times(*pid).unwrap_or(*latest);
        }
    }

    /// The share of the target's CPU time that was in the kernel. `command` is the target's, if it has ended.
    pub fn in_kernel(&mut self, command: Option<Usage>) -> Option<f64> {
        self.refresh();
        let sum =
            |mode: usize| self.processes.iter().map(|(_, [first, last])| last[mode].saturating_sub(first[mode])).sum();
        let (user, system): (Duration, Duration) =
            command.map_or_else(|| (sum(0), sum(1)), |usage| (usage.user, usage.system));
        (user + system >= LEAST_TIME).then(|| system.div_duration_f64(user + system))
    }
}
