//! `duration_time`, `user_time` and `system_time`, which the kernel does not count as events.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tachy_counts::{Place, Reading, Usage};
use tachy_events::Tool;

use super::Counters;
use crate::host::read_line;
use crate::{Subject, Task};

/// Nanoseconds in user mode and in the kernel, for a thread's index and a CPU.
type Times = BTreeMap<(usize, Option<u32>), [u64; 2]>;

/// The time that passed, and CPU time, while counting was switched on.
#[derive(Default)]
pub(super) struct Tools {
    duration: Duration,
    times: Times,
    /// The last look at both, while counting is on.
    latest: Option<(Instant, Times)>,
}

impl Tools {
    pub fn is_on(&self) -> bool {
        self.latest.is_some()
    }

    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// Adds what has passed up to `now`, and is `on` from then. `usage` is that of a command that has ended.
    pub fn advance(&mut self, counters: &Counters<'_>, now: Instant, usage: Option<Usage>, on: bool) {
        let levels = cpu_times(counters, usage);
        let (since, mut earlier) = self.latest.take().unwrap_or_else(|| (now, levels.clone()));
        self.duration += now.saturating_duration_since(since);
        for (place, level) in levels {
            let (sum, before) = (self.times.entry(place).or_default(), earlier.insert(place, level).unwrap_or(level));
            *sum = [0, 1].map(|mode| sum[mode] + level[mode].saturating_sub(before[mode]));
        }
        self.latest = on.then_some((now, earlier));
    }

    /// What each tool of the setup has counted. As in perf, the duration belongs to the first thread or CPU.
    pub fn readings(&self, counters: &Counters<'_>) -> Vec<(Place, Reading)> {
        let (setup, duration) = (counters.setup(), self.duration.as_nanos() as u64);
        let mut readings = Vec::new();
        for (counter, tool) in setup.counters.iter().enumerate().filter_map(|(index, own)| Some((index, own.tool?))) {
            let reading = |(thread, cpu), value| (Place { counter, thread, cpu }, Reading::whole(value, duration));
            match tool {
                Tool::Duration => readings.push(reading((0, setup.cpus.first().copied()), duration)),
                _ => readings.extend(
                    self.times
                        .iter()
                        .map(|(place, times)| reading(*place, times[usize::from(tool == Tool::SystemTime)])),
                ),
            }
        }
        readings
    }
}

/// The target's CPU time so far, if a tool wants it. `/proc` has it only in clock ticks.
fn cpu_times(counters: &Counters<'_>, usage: Option<Usage>) -> Times {
    let setup = counters.setup();
    if !setup.counters.iter().any(|counter| matches!(counter.tool, Some(Tool::UserTime | Tool::SystemTime))) {
        return Times::new();
    }
    let tick = 1_000_000_000 / rustix::param::clock_ticks_per_second();
    let numbers =
        |text: &str| text.split_ascii_whitespace().map(|word| word.parse().unwrap_or(0)).collect::<Vec<u64>>();
    let subject = &counters.plan.target.subject;
    if let Subject::Cpus(_) = subject {
        let of_cpu = |line: &str| {
            let (cpu, fields) = line.strip_prefix("cpu")?.split_once(' ')?;
            let cpu = cpu.parse().ok().filter(|cpu| setup.cpus.contains(cpu))?;
            let [user, nice, system, ..] = numbers(fields)[..] else { return None };
            Some(((0, Some(cpu)), [(user + nice) * tick, system * tick]))
        };
        return read_line("/proc/stat").unwrap_or_default().lines().filter_map(of_cpu).collect();
    }
    if let (Subject::Command, Some(Usage { user, system, .. })) = (subject, usage) {
        return [((0, None), [user, system].map(|time| time.as_nanos() as u64))].into();
    }
    // A process's own file also covers the threads that it starts or has lost, and the children that it has waited for.
    let is_whole = |pid| {
        counters.plan.target.inherit
            && !matches!(subject, Subject::Tasks { threads, .. } if threads.iter().any(|tid| counters.tasks().contains(&Task { pid, tid: *tid })))
    };
    let of_task = |(thread, &Task { pid, tid }): (usize, &Task)| {
        let path = match (is_whole(pid), pid == tid) {
            (true, true) => format!("/proc/{pid}/stat"),
            (true, false) => return None,
            (false, _) => format!("/proc/{pid}/task/{tid}/stat"),
        };
        let fields = numbers(read_line(path)?.rsplit_once(')')?.1);
        let [user, system, children_user, children_system] = *fields.get(11..)?.first_chunk()?;
        let children = u64::from(is_whole(pid));
        Some(((thread, None), [(user + children * children_user) * tick, (system + children * children_system) * tick]))
    };
    counters.tasks().iter().enumerate().filter_map(of_task).collect()
}
