//! The probes on the target's allocator.

use std::os::fd::AsRawFd;

use tachy_events::{EventList, Tracepoint};
use tachy_kernel::{Notify, Subject};
use tachy_probe::{Definition, Place, Registry, Temporary};

use super::allocators::{self, Allocator};
use super::call::Kind;
use crate::{Error, Settings};

/// The places of the two events in [`Probes::events`] are those of these names.
const EVENTS: [&str; 2] = ["call", "back"];
pub(super) const CALL: usize = 0;
/// Enough of a stack for the few frames that name an object.
const STACK_SIZE: usize = 4096;

/// Probes on the entries and returns of the target's allocator. Dropping it removes them, so close their events first.
pub(crate) struct Probes {
    _placed: Temporary,
    group: String,
}

fn refused(cause: impl Into<String>, fix: &'static str) -> Error {
    Error::Allocations { cause: cause.into(), fix }
}

fn not_placed(error: tachy_probe::Error) -> Error {
    match error {
        tachy_probe::Error::Forbidden | tachy_probe::Error::Kernel(_) => {
            refused("that takes uprobes, which only root may set", "run as root, or leave out --allocations")
        }
        other => refused(other.cause(), "it needs Linux 5.4 with CONFIG_UPROBE_EVENTS, and no lockdown"),
    }
}

impl Probes {
    /// Adds them.
    pub fn add(settings: &Settings, notify: Notify<'_>) -> Result<Self, Error> {
        let allocators = match (&settings.target.subject, settings.command.first()) {
            (Subject::Command, Some(program)) => allocators::of_command(program),
            (Subject::Tasks { processes, threads }, _) => {
                allocators::of_tasks(processes.iter().chain(threads).copied())
            }
            _ => return Err(refused("that would slow every program's allocator", "give a command or -p")),
        };
        let registry = Registry::open(notify).map_err(not_placed)?;
        if allocators.is_empty() {
            let fix = "check that the target exists, and leave it unstripped if it is static";
            return Err(refused("none of the target's files has a function named malloc", fix));
        }
        let group = Temporary::group(Temporary::FOR_HEAP);
        let all = Vec::from_iter(allocators.iter().flat_map(|allocator| definitions(allocator, &group)));
        Ok(Self { _placed: Temporary::add(&registry, &all).map_err(not_placed)?, group })
    }

    /// The stack is copied at the return, where it has none of the allocator's frames.
    pub(super) fn events(&self) -> EventList {
        let (group, [call, back]) = (&self.group, EVENTS);
        EventList::from_iter([
            format!("{group}:{call}"),
            format!("{group}:{back}/call-graph=dwarf,stack-size={STACK_SIZE}/"),
        ])
    }
}

fn definitions(Allocator { file, functions }: &Allocator, group: &str) -> Vec<Definition> {
    let define = |offset, is_return, arguments: &str| Definition {
        name: Tracepoint { system: group.into(), name: EVENTS[usize::from(is_return)].into() },
        is_return,
        // Its own path may be in another container.
        place: Place::File { path: format!("/proc/self/fd/{}", file.as_raw_fd()).into(), offset, semaphore: None },
        arguments: arguments.split_whitespace().map(String::from).collect(),
    };
    let of_function = |(&offset, kind): (_, &Kind)| {
        let back = (*kind != Kind::Free).then(|| define(offset, true, &kind.on_return()));
        std::iter::once(define(offset, false, &kind.on_entry())).chain(back)
    };
    functions.iter().flat_map(of_function).collect()
}
