//! Making groups that can be on the counters, and explaining those that cannot.

use tachy_events::{Event, Group, Pace};
use tachy_format::AttrFlags as Flag;

use super::{Member, OF_LEADER, Opener, Refusal, Spot};
use crate::{Error, Notice, Notify};

const ACTION: &str = "put the group on the counters";

impl Opener<'_> {
    /// Gives a group the leader that its events need, and splits a weak one that does not fit.
    pub fn arrange(&self, mut group: Group, wants_data_source: bool, notify: Notify<'_>) -> Vec<Group> {
        if group.events.iter().any(Event::was_regrouped) {
            notify(Notice::Regrouped);
        }
        if !group.events.iter().any(Event::is_hardware) {
            return vec![group];
        }
        // No generic event needs a leader, and the planner is slow to make.
        if group.events.iter().any(|event| event.is_hardware() && event.generic_name().is_none()) {
            self.supply_leaders(&mut group.events, wants_data_source, notify);
        }
        let may_split = group.is_weak && self.host.pmus().has_counters();
        let Some(misfit) = may_split.then(|| self.planner().fit(&group.events).err()).flatten() else {
            return vec![group];
        };
        notify(Notice::GroupSplit(misfit.cause()));
        self.planner().split(group)
    }

    /// Whether an event is in its group only because others need it there, and so cannot sample.
    pub fn is_helper(&self, event: &Event, group: &[Event]) -> bool {
        event.is_hardware() && group.iter().any(|other| self.planner().leads(event, other))
    }

    fn supply_leaders(&self, events: &mut Vec<Event>, wants_data_source: bool, notify: Notify<'_>) {
        let of_leader = events[0].attr.flags & OF_LEADER;
        events[0].attr.flags -= OF_LEADER;
        for event in events.clone() {
            let Some(mut leader) = self.planner().leader_for(&event, wants_data_source) else { continue };
            match events.iter().position(|candidate| self.planner().leads(candidate, &event)) {
                Some(place) => events[..=place].rotate_right(1),
                None => {
                    notify(Notice::LeaderAdded { leader: leader.name(), event: event.name() });
                    leader.terms.pace = Some(Pace::Period(0));
                    events.insert(0, leader);
                }
            }
        }
        events[0].attr.flags |= of_leader;
    }

    /// The error for a group that the kernel refused at its last member.
    pub(super) fn misfit(&self, members: &[Member], refusal: Refusal) -> Error {
        match self.planner().fit(&as_opened(members)) {
            Err(misfit) => Error::refused(ACTION, misfit.cause(), misfit.fix()),
            Ok(()) => refusal.into_error(),
        }
    }

    /// The kernel checks a group against an empty PMU, so one can open and yet never find room.
    pub(super) fn check_that_it_runs(&self, members: &[Member], spot: Spot<'_>) -> Result<(), Error> {
        let is_one_group = members.iter().filter(|member| member.leads).count() == 1;
        let open: Vec<_> = members.iter().filter(|member| matches!(member.probe, Some(Ok(_)))).collect();
        if !is_one_group || open.iter().filter(|member| member.event.is_hardware()).count() < 2 {
            return Ok(());
        }
        let attrs: Vec<_> = open.iter().map(|member| &member.attr).collect();
        match self.planner().fit(&as_opened(members)) {
            Err(misfit) if self.host.share_of_time(&attrs, spot) == Some(0.0) => {
                Err(Error::refused(ACTION, misfit.cause(), misfit.fix()))
            }
            _ => Ok(()),
        }
    }
}

/// The events that the machine has, with the precision and fields that they ended up with.
fn as_opened(members: &[Member]) -> Vec<Event> {
    let present = members.iter().filter(|member| !matches!(member.probe, Some(Err(_))));
    let opened = |member: &Member| {
        let mut event = member.event.clone();
        event.attr.flags |= member.attr.flags & Flag::PRECISE_IP;
        event.attr.sample_type = member.attr.sample_type;
        event
    };
    present.map(opened).collect()
}
