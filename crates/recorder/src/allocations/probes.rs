//! Temporary probes in tracefs.
//!
//! The uprobe PMU would need no cleaning up, but with `inherit` it makes the target's `fork` fail.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use tachy_events::EventList;
use tachy_kernel::{Notify, Subject, find_or_mount_tracefs, proc};

use super::allocators::{self, Allocator};
use super::call::Kind;
use crate::{Error, Settings};

/// A group is named this, then its recorder's process and a random number.
const PREFIX: &str = "tachy_heap_";
/// The places of the two events in [`Probes::events`] are those of these names.
const EVENTS: [&str; 2] = ["call", "back"];
pub(super) const CALL: usize = 0;
/// Enough of a stack for the few frames that name an object.
const STACK_SIZE: usize = 4096;

/// Probes on the entries and returns of the target's allocator. Dropping it removes them, so close their events first.
pub(crate) struct Probes {
    /// The `uprobe_events` file.
    list: PathBuf,
    group: String,
}

fn refused(cause: impl Into<String>, fix: &'static str) -> Error {
    Error::Allocations { cause: cause.into(), fix }
}

impl Probes {
    /// Adds them, and removes any that a killed recorder left.
    pub fn add(settings: &Settings, notify: Notify<'_>) -> Result<Self, Error> {
        let allocators = match (&settings.target.subject, settings.command.first()) {
            (Subject::Command, Some(program)) => allocators::of_command(program),
            (Subject::Tasks { processes, threads }, _) => {
                allocators::of_tasks(processes.iter().chain(threads).copied())
            }
            _ => return Err(refused("that would slow every program's allocator", "give a command or -p")),
        };
        let list = find_list(notify)?;
        remove_stale(&list);
        if allocators.is_empty() {
            let fix = "check that the target exists, and leave it unstripped if it is static";
            return Err(refused("none of the target's files has a function named malloc", fix));
        }
        let probes = Self { list, group: format!("{PREFIX}{}_{:x}", std::process::id(), fastrand::u32(..)) };
        allocators.iter().try_for_each(|allocator| probes.add_to(allocator)).map_err(|error| {
            refused(format!("the kernel refused a probe ({error})"), "it needs Linux 5.4, and no lockdown")
        })?;
        Ok(probes)
    }

    fn add_to(&self, Allocator { file, functions }: &Allocator) -> io::Result<()> {
        // Its own path may have spaces, or be in another container.
        let (path, group, [call, back]) = (format!("/proc/self/fd/{}", file.as_raw_fd()), &self.group, EVENTS);
        functions.iter().try_for_each(|(offset, kind)| {
            command(&self.list, &format!("p:{group}/{call} {path}:{offset:#x} {}", kind.on_entry()))?;
            match kind {
                Kind::Free => Ok(()),
                _ => command(&self.list, &format!("r:{group}/{back} {path}:{offset:#x} {}", kind.on_return())),
            }
        })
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

impl Drop for Probes {
    fn drop(&mut self) {
        remove(&self.list, &self.group);
    }
}

fn find_list(notify: Notify<'_>) -> Result<PathBuf, Error> {
    let forbidden =
        || refused("that takes uprobes, which only root may set", "run as root, or leave out --allocations");
    // Reading it also mounts a tracefs that is within debugfs.
    _ = find_or_mount_tracefs(notify).map_err(|_| forbidden())?.read("uprobe_events");
    let mounts = fs::read_to_string("/proc/self/mounts").unwrap_or_default();
    let list = mounts.lines().find_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
        [_, path, "tracefs", ..] => Some(Path::new(&path.replace("\\040", " ")).join("uprobe_events")),
        _ => None,
    });
    let list = list.ok_or_else(forbidden)?;
    match OpenOptions::new().append(true).open(&list) {
        Ok(_) => Ok(list),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(refused("this kernel has no uprobes", "use one with CONFIG_UPROBE_EVENTS"))
        }
        Err(_) => Err(forbidden()),
    }
}

/// Appending matters: opening the file to overwrite it removes everyone's probes.
fn command(list: &Path, line: &str) -> io::Result<()> {
    OpenOptions::new().append(true).open(list)?.write_all(format!("{line}\n").as_bytes())
}

/// The kernel keeps a probe that is in use, and the next recorder tries again.
fn remove(list: &Path, group: &str) {
    EVENTS.into_iter().for_each(|event| _ = command(list, &format!("-:{group}/{event}")));
}

fn remove_stale(list: &Path) {
    let text = fs::read_to_string(list).unwrap_or_default();
    let mut groups = Vec::from_iter(text.lines().filter_map(|line| Some(line.split_once(':')?.1.split_once('/')?.0)));
    groups.dedup();
    let owner = |group: &str| group.strip_prefix(PREFIX)?.split_once('_')?.0.parse().ok();
    groups.into_iter().filter(|it| owner(it).is_some_and(|pid| !proc::is_alive(pid))).for_each(|it| remove(list, it));
}
