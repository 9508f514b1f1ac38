//! Naming heap objects by the stacks that allocated them, from probes on the target's allocator.
//!
//! The probes have rings of their own, so that a flood of calls costs no samples, and none of them is in the file.

mod allocators;
mod call;
mod heaps;
mod names;
mod objects;
mod probes;

use std::time::Duration;

pub(crate) use heaps::Heaps;
pub(crate) use probes::Probes;
use tachy_format::{Features, Header, RawRecord, RecordKind};
use tachy_kernel::{Host, Notify, Plan, Request, Sampling, Session};

use crate::{Error, Settings};

/// A ring holds only a few thousand calls, and is not waited on.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_millis(2);

/// Finds how to open the probes' events on the target.
pub(crate) fn plan(
    host: &Host<'_>,
    settings: &Settings,
    probes: &Probes,
    clock: i32,
    notify: Notify<'_>,
) -> Result<Plan, Error> {
    let groups =
        probes.events().resolve(&mut host.catalogue().clone(), || tachy_kernel::find_or_mount_tracefs(notify))?;
    let sampling = &Sampling { clock: Some(clock), omit_build_ids: true, ..Sampling::default() };
    // What is allocated during a delay may be sampled after it.
    let (target, delayed) = (&settings.target, false);
    let request = Request { groups, default_cgroup: None, sampling, target, delayed, cycles_may_fall_back: false };
    Ok(Plan::negotiate(host, request, notify)?)
}

/// The calls to the allocator, as they come.
pub(crate) struct Calls<'p> {
    session: Session<'p>,
    header: Header,
    seen: u64,
    /// Those that there was no room for, in the rings and after them.
    lost: u64,
    dropped: u64,
}

impl<'p> Calls<'p> {
    /// Starts the probes now, or at the exec of the held `command`.
    pub fn open(host: &Host<'_>, plan: &'p Plan, command: Option<i32>, notify: Notify<'_>) -> Result<Self, Error> {
        let session = Session::open(host, plan, command, None, notify)?;
        session.start()?;
        Ok(Self { header: Header::new(session.events(), Features::default()), session, seen: 0, lost: 0, dropped: 0 })
    }

    /// The probes' events.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Gives `take` each call and return with its time. It answers whether it had room.
    pub fn drain(&mut self, mut take: impl FnMut(RawRecord<'_>, u64) -> bool) {
        for ring in 0..self.session.ring_count() {
            self.session.drain(ring, |record| {
                if record.kind() == RecordKind::SAMPLE {
                    self.seen += 1;
                    self.dropped += u64::from(!take(record, self.header.time_of(record).unwrap_or(0)));
                } else if let Ok(tachy_format::Record::Lost { count, .. }) = tachy_format::Record::parse(record) {
                    self.lost += count;
                }
            });
        }
    }

    pub fn stop(&self) -> Result<(), Error> {
        Ok(self.session.stop()?)
    }

    /// Why objects may lack their names, and the fix.
    pub fn problem(&self) -> Option<(String, String)> {
        let counted = self.session.counted_losses().into_iter().map(|(_, count)| count).sum();
        let (problem, fix) = match self.lost.max(counted) + self.dropped {
            0 if self.seen > 0 => return None,
            0 => (
                "no call to malloc was seen, so no heap object has a name".into(),
                "launch the program itself under tachy, unstripped if it has an allocator of its own",
            ),
            lost => (
                format!("{lost} calls to the allocator were lost, so heap objects may have no name or a stale one"),
                "record a run that allocates less often",
            ),
        };
        Some((problem, fix.into()))
    }
}
