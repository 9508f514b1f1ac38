//! The events that end one file of a series and start the next. They are not recorded.

use std::time::Duration;

use tachy_format::RecordKind;
use tachy_kernel::{Host, Notify, Plan, Rate, Request, Sampling, Session, find_or_mount_tracefs, page_size};

use crate::{Error, Settings};

/// How late a file may end.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_millis(10);
/// Only whether there was a hit matters, but the target's mappings go to the same rings.
const RING_PAGES: usize = 16;

/// `None` if there are no such events.
pub(crate) fn plan(host: &Host<'_>, settings: &Settings, notify: Notify<'_>) -> Result<Option<Plan>, Error> {
    let Some(switching) = settings.switching.as_ref().filter(|it| !it.events.is_empty()) else { return Ok(None) };
    let groups = switching.events.resolve(&mut host.catalogue().clone(), || find_or_mount_tracefs(notify))?;
    let sampling = &Sampling { rate: Rate::Period(1), omit_build_ids: true, ..Sampling::default() };
    let (target, delayed) = (&settings.target, false);
    let request = Request { groups, default_cgroup: None, sampling, target, delayed, cycles_may_fall_back: false };
    Ok(Some(Plan::negotiate(host, request, notify)?))
}

pub(crate) struct Trigger<'p>(Session<'p>);

impl<'p> Trigger<'p> {
    /// Starts the events now, or at the exec of the held `command`.
    pub fn open(host: &Host<'_>, plan: &'p Plan, command: Option<i32>, notify: Notify<'_>) -> Result<Self, Error> {
        let session = Session::open(host, plan, command, Some(RING_PAGES * page_size()), notify)?;
        session.start()?;
        Ok(Self(session))
    }

    /// Whether any has happened since this was last asked.
    pub fn has_fired(&mut self) -> bool {
        let mut has_fired = false;
        for ring in 0..self.0.ring_count() {
            self.0.drain(ring, |record| has_fired |= record.kind() == RecordKind::SAMPLE);
        }
        has_fired
    }
}
