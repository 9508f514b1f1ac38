//! Finding the events that were off their counters for part of a recording.

use std::collections::BTreeMap;

use tachy_counts::Reading;

use super::Session;
use crate::Notice;
use crate::opening::FULL_SHARE;

impl Session<'_> {
    /// A notice for each hardware event that had no counter for part of the time, and for trace that was lost.
    /// Ask once it has been stopped.
    pub fn contention(&self) -> Vec<Notice> {
        let events = &self.plan.events;
        let mut notices = Vec::new();
        let mut times = BTreeMap::<usize, Vec<(Option<i32>, Reading)>>::new();
        for descriptor in self.descriptors.iter().filter(|descriptor| events[descriptor.event].needs_counter()) {
            let event = &events[descriptor.event];
            match descriptor.times() {
                Some(reading) => times.entry(event.first_copy).or_default().push((descriptor.tid, reading)),
                None => notices.push(Notice::PinnedEventLost(event.name.clone())),
            }
        }
        notices.dedup();
        for (first, readings) in times {
            let copies = events.iter().filter(|event| event.first_copy == first);
            let cpus: usize = copies.map(|event| event.cpus.len()).sum();
            // Time that a task spends on CPUs that are not watched cannot be told from time without a counter.
            let is_comparable = self.plan.target.is_cpu_wide() || cpus == self.plan.cpu_count;
            if let Some(share) = share(&readings).filter(|share| is_comparable && *share < FULL_SHARE) {
                let (event, percent) = (events[first].name.clone(), (share * 100.0) as u8);
                notices.push(Notice::Contended { event, percent, may_be_own: self.plan.may_multiplex });
            }
        }
        let tracers = || self.rings.iter().filter_map(|shared| shared.tracer.as_ref());
        let (overflows, collisions) = (tracers().map(|it| it.overflows).sum(), tracers().map(|it| it.collisions).sum());
        notices.extend((overflows + collisions > 0).then_some(Notice::TraceLost { overflows, collisions }));
        notices
    }
}

/// A task's event on one CPU is enabled wherever the task runs, but running only there. So a task's time is any one
/// copy's enabled time, and its time on a counter is the sum of all.
fn share(readings: &[(Option<i32>, Reading)]) -> Option<f64> {
    let (mut of_tasks, mut of_cpus) = (BTreeMap::<i32, u64>::new(), 0);
    for (tid, reading) in readings {
        match tid {
            Some(tid) => {
                _ = of_tasks
                    .entry(*tid)
                    .and_modify(|time| *time = reading.enabled.max(*time))
                    .or_insert(reading.enabled)
            }
            None => of_cpus += reading.enabled,
        }
    }
    let enabled = of_cpus + of_tasks.values().sum::<u64>();
    (enabled > 0).then(|| readings.iter().map(|(_, reading)| reading.running).sum::<u64>() as f64 / enabled as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moving_between_cpus_is_not_contention() {
        let on = |tid, enabled, running| (tid, Reading { value: 0, enabled, running });
        assert_eq!(
            share(&[on(Some(1), 200, 100), on(Some(1), 200, 100), on(Some(2), 50, 0), on(Some(2), 50, 50)]),
            Some(1.0)
        );
        assert_eq!(share(&[on(Some(1), 200, 100), on(Some(1), 200, 0)]), Some(0.5));
        assert_eq!(share(&[on(None, 200, 100), on(None, 200, 200)]), Some(0.75));
        assert_eq!(share(&[on(Some(1), 0, 0)]), None);
    }
}
