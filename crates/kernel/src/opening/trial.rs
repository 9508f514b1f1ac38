//! Running events for a moment, since opening says nothing of who else holds the counters.

use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use tachy_counters::Precision;
use tachy_format::{Attr, AttrFlags as Flag, ReadFormat};

use super::remedy::MODES;
use super::{Member, Opener, Spot, dummy};
use crate::{Host, Notice, Notify, Place, Scope};

/// An event that is on a counter for this share of the time has it to itself.
pub(crate) const FULL_SHARE: f64 = 0.95;
/// The kernel gives a newcomer its first turn within a millisecond or after several, so it never has all of this.
const TRIAL_TIME: Duration = Duration::from_millis(2);
/// A few of a target's tasks show whether another profiler is on it.
const MAX_TASKS: usize = 8;

/// A group on trial at one place.
struct Candidate {
    group: Vec<OwnedFd>,
    /// A task's event on one CPU also stops when the task is elsewhere, and so does this software event.
    reference: Option<OwnedFd>,
}

impl Host<'_> {
    /// The least share of the time that a group has the counters, where it will be. `None` if that cannot be tried.
    pub(crate) fn share_of_time(&self, group: &[&Attr], spot: Spot<'_>) -> Option<f64> {
        let own_cpu = self.kernel.own_cpu(spot.cpus).filter(|_| !spot.is_cpu_wide);
        let places: Vec<Place<'_>> = if spot.is_cpu_wide {
            spot.cpus.iter().map(|cpu| Place::whole_cpu(*cpu)).collect()
        } else {
            let tasks = spot.tasks.iter().take(MAX_TASKS).copied().chain([0]);
            let cpu_of = |tid| if tid != 0 && spot.cpus == self.online_cpus { Some(None) } else { own_cpu.map(Some) };
            tasks.filter_map(|tid| Some(Place { scope: Scope::Thread(tid), cpu: cpu_of(tid)?, leader: None })).collect()
        };
        let candidates: Vec<_> = places.into_iter().filter_map(|place| self.start_candidate(group, place)).collect();
        self.kernel.keep_busy(own_cpu, TRIAL_TIME);
        let share = |Candidate { group, reference }: &Candidate| {
            let times = |event: &OwnedFd| self.kernel.read(event.as_fd(), 3).ok()?.try_into().ok();
            let possible = reference.as_ref().and_then(times).map(|[_, _, running]: [u64; 3]| running);
            let [_, enabled, running] = times(&group[0])?;
            let possible = possible.unwrap_or(enabled);
            (possible > 0).then(|| running as f64 / possible as f64)
        };
        candidates.iter().filter_map(share).reduce(f64::min)
    }

    fn start_candidate(&self, attrs: &[&Attr], place: Place<'_>) -> Option<Candidate> {
        let mut group: Vec<OwnedFd> = Vec::new();
        for attr in attrs {
            let leader = group.first().map(AsFd::as_fd);
            group.push(self.open(&bare(attr, leader.is_none()), Place { leader, ..place }).ok()?);
        }
        let needs_reference = matches!(place, Place { scope: Scope::Thread(_), cpu: Some(_), .. });
        let reference = needs_reference.then(|| self.open(&bare(&dummy(), true), place)).transpose().ok()?;
        for leader in group.iter().take(1).chain(&reference) {
            self.kernel.switch(leader.as_fd(), true).ok()?;
        }
        Some(Candidate { group, reference })
    }
}

/// Only what decides which counter an event gets. It is not pinned, so that it pushes nobody off.
fn bare(attr: &Attr, leads: bool) -> Attr {
    let kept = MODES | Flag::EXCLUDE_GUEST | Flag::EXCLUDE_HOST | Flag::PRECISE_IP | Flag::FREQ;
    let Attr { kind, config, config1, config2, config3, bp_type, sample_period, .. } = *attr;
    let flags = attr.flags & kept | if leads { Flag::DISABLED } else { Flag::empty() };
    let read_format = ReadFormat::TOTAL_TIME_ENABLED | ReadFormat::TOTAL_TIME_RUNNING;
    Attr { kind, config, config1, config2, config3, bp_type, sample_period, flags, read_format, ..Attr::default() }
}

impl Opener<'_> {
    /// Tries each precise event alone, so that the caller's other events never count against it.
    pub(super) fn lower_contended_precision(&self, members: &mut [Member], spot: Spot<'_>, notify: Notify<'_>) {
        for Member { event, attr, .. } in members.iter_mut().filter(|member| matches!(member.probe, Some(Ok(_)))) {
            let top = attr.precise_ip();
            if top == 0 || !event.is_hardware() || self.planner().precision_of(event) == Precision::Ignored {
                continue;
            }
            let at = |level| {
                let mut attr = attr.clone();
                attr.set_precise_ip(level);
                // Without precision the event is no longer IBS's, and must not have its terms.
                attr.config2 = if level == 0 { event.attr.config2 } else { attr.config2 };
                attr
            };
            let is_full = |level: &u8| self.host.share_of_time(&[&at(*level)], spot).map(|share| share >= FULL_SHARE);
            if is_full(&top) != Some(false) {
                continue;
            }
            let least = if event.modifiers.wants_best_precision() { event.attr.precise_ip() } else { top };
            // Without PEBS, an event that samples accesses would still run, and its samples have no address.
            let least = least.max(event.alias().is_some_and(|alias| alias.starts_with("mem-")).into());
            match (least..top).rev().find(|level| is_full(level) == Some(true)) {
                Some(level) => {
                    *attr = at(level);
                    notify(Notice::PrecisionLowered { event: event.name(), from: top, to: level });
                }
                None => notify(Notice::CounterTaken {
                    event: event.name(),
                    could_step_down: !event.modifiers.wants_best_precision(),
                }),
            }
        }
    }
}
