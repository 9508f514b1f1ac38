//! Keeping each task's inherited events its own.
//!
//! To switch quickly between related tasks, the kernel swaps their events. A uprobe's event still stands for the
//! process that first had it, so when the task that holds it exits, the breakpoint is taken from another process, whose
//! calls then go uncounted. A tracepoint's attribute does not say whether it is a uprobe.

use std::os::fd::OwnedFd;

use tachy_format::{Attr, AttrFlags as Flag, SampleType};

use crate::opening::dummy;
use crate::{Host, Place, Scope};

/// If these events need it, an idle event that stops the swaps for as long as it is open.
pub(crate) fn anchor<'a>(host: &Host<'_>, mut events: impl Iterator<Item = &'a Attr>, tid: i32) -> Option<OwnedFd> {
    if !events.any(|attr| attr.kind == Attr::TRACEPOINT && attr.flags.contains(Flag::INHERIT)) {
        return None;
    }
    let place = Place { scope: Scope::Thread(tid), cpu: None, leader: None };
    let own = Attr { flags: dummy().flags | Flag::DISABLED, sample_period: 0, ..dummy() };
    // Tasks whose samples would carry their own counts are never swapped.
    let inherited =
        Attr { flags: own.flags | Flag::INHERIT, sample_type: SampleType::READ | SampleType::TID, ..own.clone() };
    // Before Linux 6.12 that is refused. An event that is not inherited still keeps the task's own children apart.
    host.open(&inherited, place).or_else(|_| host.open(&own, place)).ok()
}
