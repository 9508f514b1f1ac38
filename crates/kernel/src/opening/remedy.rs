//! Settling what the user left open: the level of `:P`, and the defaults that one PMU may reject.

use std::io;
use std::os::fd::OwnedFd;

use tachy_counters::Precision;
use tachy_events::Event;
use tachy_format::{Attr, AttrFlags as Flag, BranchSampleType as Branches};

use super::Opener;
use crate::error::errno;
use crate::{Notice, Notify, Place};

pub(super) const IBS_OP: &str = "ibs_op";
pub(super) const MODES: Flag = Flag::EXCLUDE_USER.union(Flag::EXCLUDE_KERNEL).union(Flag::EXCLUDE_HV);
pub(super) const MAX_PRECISION: u8 = 3;
/// The bit of `config2` that IBS calls `swfilt`.
const SOFTWARE_FILTER: u64 = 1;

/// A change to something that the user did not ask for.
#[derive(Clone, Copy)]
enum Remedy {
    FilterInSoftware,
    KeepHypervisor,
    DropBranchIndex,
    ExcludeGuests,
}

impl Remedy {
    fn apply(self, attr: &mut Attr) {
        match self {
            Self::FilterInSoftware => attr.config2 |= SOFTWARE_FILTER,
            Self::KeepHypervisor => attr.flags -= Flag::EXCLUDE_HV,
            Self::DropBranchIndex => attr.branch_sample_type -= Branches::HW_INDEX,
            Self::ExcludeGuests => attr.flags |= Flag::EXCLUDE_GUEST,
        }
    }

    fn notice(self, event: String) -> Notice {
        match self {
            Self::FilterInSoftware => Notice::FilteredInSoftware(event),
            Self::KeepHypervisor => Notice::HypervisorKept(event),
            Self::DropBranchIndex => Notice::NoBranchIndex(event),
            Self::ExcludeGuests => Notice::HostOnly(event),
        }
    }
}

impl Opener<'_> {
    /// Opens an event at the highest precision that it may have. On failure `attr` has the lowest.
    pub(super) fn open_best(
        &self,
        event: &Event,
        attr: &mut Attr,
        place: Place<'_>,
        notify: Notify<'_>,
    ) -> io::Result<OwnedFd> {
        let least = attr.precise_ip();
        // The kernel gives no precision to an event that only counts.
        let wants_best = event.modifiers.wants_best_precision() && attr.sample_period != 0;
        // Before Ice Lake it opens any event as a precise one, though only some then give samples.
        let wants_best =
            wants_best && !(event.is_hardware() && self.planner().precision_of(event) == Precision::UpTo(0));
        for level in (least + 1..=if wants_best { MAX_PRECISION } else { least }).rev() {
            attr.set_precise_ip(level);
            if let Ok(probe) = self.open_with_fewest_changes(event, attr, place, notify) {
                return Ok(probe);
            }
        }
        attr.set_precise_ip(least);
        let probe = self.open_with_fewest_changes(event, attr, place, notify)?;
        if wants_best && least == 0 && self.goes_to_ibs(event) {
            let mut precise = attr.clone();
            precise.set_precise_ip(1);
            if let Err(error) = self.probe(&precise, place) {
                notify(Notice::Imprecise {
                    event: event.name(),
                    reason: self.isolate(event, &precise, place, error).reason(),
                });
            }
        }
        Ok(probe)
    }

    /// Whether the event is counted by an IBS that this machine has, if it is precise.
    pub fn goes_to_ibs(&self, event: &Event) -> bool {
        self.host.pmus().named(IBS_OP).is_some_and(|ibs| ibs.is_listed())
            && event.attr.kind != Attr::SOFTWARE
            && self.planner().precision_of(event) == Precision::ThroughIbs
    }

    /// Arm leaves a leader that is switched off out of its check of a group, unless it is to start at an exec.
    pub(super) fn probe(&self, attr: &Attr, place: Place<'_>) -> io::Result<OwnedFd> {
        let at_exec = if attr.flags.contains(Flag::DISABLED) { Flag::ENABLE_ON_EXEC } else { Flag::empty() };
        // A command that is launched while the probe is open must not inherit it, or its exec would start it.
        let mut probe = Attr { flags: attr.flags | at_exec, ..attr.clone() };
        probe.flags -= Flag::INHERIT;
        self.host.open(&probe, place)
    }

    fn open_with_fewest_changes(
        &self,
        event: &Event,
        attr: &mut Attr,
        place: Place<'_>,
        notify: Notify<'_>,
    ) -> io::Result<OwnedFd> {
        let error = match self.probe(attr, place) {
            Err(error) if matches!(errno(&error), libc::EINVAL | libc::EOPNOTSUPP) => error,
            result => return result,
        };
        let remedies = self.remedies(event, attr);
        let mut choices: Vec<u32> = (1..1 << remedies.len()).collect();
        choices.sort_by_key(|choice| choice.count_ones());
        for choice in choices {
            let chosen =
                || (0..).zip(&remedies).filter(move |(bit, _)| choice >> bit & 1 == 1).map(|(_, remedy)| *remedy);
            let mut changed = attr.clone();
            chosen().for_each(|remedy| remedy.apply(&mut changed));
            if let Ok(probe) = self.probe(&changed, place) {
                chosen().for_each(|remedy| notify(remedy.notice(event.name())));
                *attr = changed;
                return Ok(probe);
            }
        }
        Err(error)
    }

    fn remedies(&self, event: &Event, attr: &Attr) -> Vec<Remedy> {
        let can_filter = || {
            let is_ibs = event.pmu.as_deref().is_some_and(|pmu| pmu.starts_with("ibs_"));
            let formats = self.host.pmus().named(IBS_OP).map(|ibs| ibs.formats()).unwrap_or_default();
            formats.iter().any(|format| format.name == "swfilt")
                && (is_ibs || attr.precise_ip() > 0 && self.goes_to_ibs(event))
        };
        let is_possible = [
            (Remedy::FilterInSoftware, attr.flags.intersects(MODES) && can_filter()),
            // With `:uk`, leaving out the hypervisor is all that was asked.
            (Remedy::KeepHypervisor, attr.flags.contains(Flag::EXCLUDE_HV) && attr.flags & MODES != Flag::EXCLUDE_HV),
            (Remedy::DropBranchIndex, attr.has_branch_call_stack() && event.terms.branches.is_none()),
            (Remedy::ExcludeGuests, !event.modifiers.names_machines()),
        ];
        is_possible.into_iter().filter_map(|(remedy, is_possible)| is_possible.then_some(remedy)).collect()
    }
}
