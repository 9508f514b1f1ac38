//! Finding out how events can be opened, for sampling and counting alike.
//!
//! Only defaults give way, each for one event and to a probe that isolates it. What the user named opens, or is an
//! error that gives the cause and the fix.

mod abilities;
mod arrange;
mod capacity;
mod isolate;
mod refusal;
mod remedy;
mod support;
mod trial;

use std::cell::OnceCell;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

pub use abilities::{Ability, Evidence, Prober};
pub(crate) use capacity::Capacity;
pub(crate) use refusal::Refusal;
pub(crate) use support::{Feature, Support, dummy};
use tachy_counters::Planner;
use tachy_events::Event;
use tachy_format::{Attr, AttrFlags as Flag};
pub(crate) use trial::FULL_SHARE;

use crate::{Error, Host, Notice, Notify, Place, Scope, linux};

/// A period that every PMU takes.
pub(crate) const PLAIN_PERIOD: u64 = 1 << 20;
const OF_LEADER: Flag = Flag::PINNED.union(Flag::EXCLUSIVE);

/// Where a group is going to be opened.
#[derive(Clone, Copy)]
pub(crate) struct Spot<'a> {
    /// It watches whole CPUs, not tasks.
    pub is_cpu_wide: bool,
    /// It follows a thread to any CPU, rather than having a copy for each.
    pub is_roaming: bool,
    /// The CPUs that can count it; at least one.
    pub cpus: &'a [u32],
    /// Running tasks that it will be on.
    pub tasks: &'a [i32],
}

impl Spot<'_> {
    /// A place like those where it will be, that exists already.
    fn place<'f>(&self, leader: Option<BorrowedFd<'f>>) -> Place<'f> {
        let scope = if self.is_cpu_wide { Scope::Everything } else { Scope::Thread(0) };
        Place { scope, cpu: Some(self.cpus[0]).filter(|_| self.is_cpu_wide || !self.is_roaming), leader }
    }
}

/// An event on its way to being opened.
pub(crate) struct Member {
    pub event: Event,
    pub attr: Attr,
    /// Once it is settled: that it leads a group, and so starts switched off.
    pub leads: bool,
    /// Once it is settled: the event, open and switched off, or why this machine does not have it.
    pub probe: Option<Result<OwnedFd, Refusal>>,
}

impl Member {
    pub fn new(event: Event, attr: Attr) -> Self {
        Self { event, attr, leads: false, probe: None }
    }
}

/// Opens events on trial.
pub(crate) struct Opener<'a> {
    pub host: &'a Host<'a>,
    pub support: Support<'a>,
    planner: OnceCell<Planner<'a>>,
}

impl<'a> Opener<'a> {
    /// Fails if no event at all can be opened.
    pub fn new(host: &'a Host<'a>) -> Result<Self, Error> {
        Ok(Self { host, support: Support::probe(host)?, planner: OnceCell::new() })
    }

    pub fn planner(&self) -> &Planner<'a> {
        self.planner.get_or_init(|| Planner::new(&self.host.catalogue, self.host.conditions()))
    }

    /// Limits an event to user mode if it names no modes and the kernel is closed to this user.
    pub fn fit_to_privileges(&self, event: &mut Event, notify: Notify<'_>) {
        if !event.modifiers.names_modes() && !event.is_uncore() && !self.support.has(Feature::KernelMode) {
            event.limit_to_user_mode();
            notify(Notice::UserModeOnly);
        }
    }

    /// Opens a group's events in turn, settling what the user left open. An event that the machine lacks is passed
    /// over, and a weak group starts afresh where it is full.
    pub fn settle(
        &self,
        members: &mut [Member],
        spot: Spot<'_>,
        is_weak: bool,
        notify: Notify<'_>,
    ) -> Result<(), Error> {
        let of_leader = members[0].attr.flags & OF_LEADER;
        let mut leader = None;
        for index in 0..members.len() {
            let (earlier, [member, ..]) = members.split_at_mut(index) else { break };
            let mut result = self.open_member(member, leader.map(|at| &earlier[at]), of_leader, spot, notify);
            if result.as_ref().is_err_and(Refusal::is_of_group) && is_weak {
                notify(Notice::GroupSplit(format!("the kernel has no room for {} in it", member.event.name())));
                result = self.open_member(member, None, of_leader, spot, notify);
            }
            match result {
                Err(refusal) if refusal.is_of_group() => {
                    return Err(self.misfit(&members[leader.unwrap_or(0)..=index], refusal));
                }
                Err(refusal) if !refusal.is_absent() => return Err(refusal.into_error()),
                Ok(_) if member.leads => leader = Some(index),
                _ => {}
            }
            member.probe = Some(result);
        }
        self.check_that_it_runs(members, spot)?;
        self.lower_contended_precision(members, spot, notify);
        Ok(())
    }

    fn open_member(
        &self,
        member: &mut Member,
        leader: Option<&Member>,
        of_leader: Flag,
        spot: Spot<'_>,
        notify: Notify<'_>,
    ) -> Result<OwnedFd, Refusal> {
        let Member { event, attr, leads, .. } = member;
        *leads = leader.is_none();
        attr.flags -= OF_LEADER | Flag::DISABLED;
        attr.flags |= if *leads { of_leader | Flag::DISABLED } else { Flag::empty() };
        if let Some(cause) = self.host.catalogue.absence(event) {
            return Err(Refusal::absent(event, attr, cause));
        }
        let place = spot.place(leader.and_then(|leader| Some(leader.probe.as_ref()?.as_ref().ok()?.as_fd())));
        let probe =
            self.open_best(event, attr, place, notify).map_err(|error| self.isolate(event, attr, place, error))?;
        linux::set_filter(probe.as_fd(), event.filter.as_deref()).map_err(|_| Refusal::of_filter(event))?;
        Ok(probe)
    }
}

/// Passes each distinct notice on once.
pub(crate) fn once_each(notify: Notify<'_>) -> impl FnMut(Notice) {
    let mut told = Vec::new();
    move |notice| {
        if !told.contains(&notice) {
            told.push(notice.clone());
            notify(notice);
        }
    }
}
