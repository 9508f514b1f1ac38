//! Keeping each task's inherited events its own.
//!
//! To switch quickly between related tasks, the kernel swaps their events. A uprobe's event still stands for the
//! process that first had it, so when the task that holds it exits, the breakpoint is taken from another process, whose
//! calls then go uncounted.

use std::io;
use std::os::fd::OwnedFd;

use tachy_events::{Event, Tracepoint};
use tachy_format::{Attr, AttrFlags as Flag, SampleType};

use crate::error::errno;
use crate::opening::dummy;
use crate::{Host, Notice, Place, Scope, find_tracefs};

/// Idle events that stop the swaps for as long as they are open.
#[derive(Default)]
pub(crate) struct Anchors {
    /// The place of the first inherited uprobe among the events.
    uprobe: Option<usize>,
    /// And of the first that reports each thread's count, which a thread that ends with its parent's events never does.
    by_thread: Option<usize>,
    open: Vec<OwnedFd>,
    /// Only the target's own children are kept apart.
    is_shallow: bool,
}

impl Anchors {
    /// None yet, for these events.
    pub fn new<'a>(mut events: impl Iterator<Item = (Option<&'a Event>, &'a Attr)> + Clone) -> Self {
        let by_thread = events.clone().position(|(_, attr)| attr.flags.contains(Flag::INHERIT | Flag::INHERIT_STAT));
        let mut listed = None;
        let uprobe = events.position(|(event, attr)| {
            let point = event.and_then(|event| event.tracepoint.as_ref());
            point.filter(|_| attr.flags.contains(Flag::INHERIT)).is_some_and(|point| {
                listed.get_or_insert_with(uprobes).as_ref().is_none_or(|listed| is_among(point, listed))
            })
        });
        Self { uprobe, by_thread, ..Self::default() }
    }

    /// Anchors a thread and all that it starts. A failure comes with the place of the event that needs this.
    pub fn add(&mut self, host: &Host<'_>, tid: i32) -> Result<(), (usize, io::Error)> {
        let Some(needy) = self.uprobe.or(self.by_thread) else { return Ok(()) };
        let place = Place { scope: Scope::Thread(tid), cpu: None, leader: None };
        let own = Attr { flags: dummy().flags | Flag::DISABLED, sample_period: 0, ..dummy() };
        // Tasks whose samples would carry their own counts are never swapped.
        let inherited =
            Attr { flags: own.flags | Flag::INHERIT, sample_type: SampleType::READ | SampleType::TID, ..own.clone() };
        let anchor = match host.open(&inherited, place) {
            // Before Linux 6.12. An event that is not inherited still keeps the task's own children apart.
            Err(error) if errno(&error) == libc::EINVAL => host.open(&own, place).inspect(|_| self.is_shallow = true),
            opened => opened,
        };
        self.open.push(anchor.map_err(|error| (needy, error))?);
        Ok(())
    }

    /// What the user must know, if some hits or counts may still be missed.
    pub fn notices(&self) -> impl Iterator<Item = Notice> + use<> {
        let all = [self.uprobe.map(|_| Notice::UprobesMayMiss), self.by_thread.map(|_| Notice::ThreadCountsMayMiss)];
        self.is_shallow.then_some(all).into_iter().flatten().flatten()
    }
}

/// tracefs's list, since an attribute does not say what kind of tracepoint it is. `None` if that cannot be read.
fn uprobes() -> Option<String> {
    match find_tracefs().ok()?.read("uprobe_events") {
        Err(tachy_events::Error::Tracefs { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => Some("".into()),
        listed => listed.ok(),
    }
}

fn is_among(Tracepoint { system, name }: &Tracepoint, listed: &str) -> bool {
    let mut names = listed.lines().filter_map(|line| line.split(' ').next()?.split_once(':')?.1.split_once('/'));
    names.any(|own| own == (system, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_that_keeps_only_children_apart_is_told_of_where_that_matters() {
        let notices = |is_shallow, uprobe, by_thread| {
            let anchors = Anchors { is_shallow, uprobe, by_thread, open: Vec::new() };
            anchors.notices().map(|notice| notice.to_string()).collect::<Vec<_>>()
        };
        assert_eq!(notices(true, Some(0), None), [Notice::UprobesMayMiss.to_string()]);
        assert_eq!(notices(true, None, Some(0)), [Notice::ThreadCountsMayMiss.to_string()]);
        assert!(notices(false, Some(0), Some(0)).is_empty());
    }

    #[test]
    fn only_listed_tracepoints_are_uprobes() {
        let listed = "p:probe_app/work /bin/app:0x1130 arg1=%di\nr:probe_app/work__return /sched/switch:0x10\n";
        let has = |system: &str, name: &str| is_among(&Tracepoint { system: system.into(), name: name.into() }, listed);
        assert!(has("probe_app", "work") && has("probe_app", "work__return"));
        assert!(!has("probe_app", "wor") && !has("sched", "switch"));
    }
}
