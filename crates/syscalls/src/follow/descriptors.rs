//! One process's descriptors. A path is forgotten whenever it may have changed, so that none is shown wrongly.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::decode::{Bytes, Call, Kind, Returns};

/// Whether a call must be seen, even when it is not shown, for the paths of descriptors to be right.
pub(crate) fn changes_descriptors(name: &str) -> bool {
    let closes = ["close", "close_range", "dup2", "dup3", "fcntl", "fcntl64", "ioctl", "clone", "unshare"];
    closes.contains(&name) || ["open", "openat", "openat2", "creat", "dup"].contains(&name)
}

#[derive(Clone, Debug)]
pub(super) struct Open {
    pub path: Bytes,
    /// From when on that is known.
    pub since: u64,
    /// It is known to stay open in the next program.
    pub survives_exec: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Table(pub BTreeMap<i32, Open>);

impl Table {
    /// Takes in the start of a call, from when on another thread may get the numbers that it frees.
    pub fn enter(&mut self, call: &Call) {
        if let Some(freed) = freed_by(call) {
            self.0.extract_if(freed, |_, _| true).for_each(drop);
        }
        let marks_for_exec = match call.family() {
            "fcntl" => call.int(1) == libc::F_SETFD,
            "ioctl" => call.int(1) == libc::FIOCLEX as i32,
            _ => false,
        };
        if let Some(open) = self.0.get_mut(&call.int(0)).filter(|_| marks_for_exec) {
            open.survives_exec &= call.family() == "fcntl" && call.int(2) & libc::FD_CLOEXEC == 0;
        }
    }

    pub fn leave(&mut self, call: &Call, result: i64) {
        // `/proc` may have been read while the call was under way.
        if let Some(freed) = freed_by(call) {
            self.0.extract_if(freed, |_, open| open.since > 0).for_each(drop);
        }
        if let (Returns::Descriptor, Ok(number @ 0..)) = (call.returns(), i32::try_from(result)) {
            match made_by(call) {
                Some(open) => self.0.insert(number, open),
                None => self.0.remove(&number),
            };
        }
    }

    pub fn exec(&mut self) {
        self.0.retain(|_, open| open.survives_exec);
    }
}

/// The descriptors that a call may close.
pub(super) fn freed_by(call: &Call) -> Option<RangeInclusive<i32>> {
    let (first, last) = match call.family() {
        "close" => (call.int(0), call.int(0)),
        "dup2" | "dup3" => (call.int(1), call.int(1)),
        "close_range" => (call.int(0), if call.int(1) < 0 { i32::MAX } else { call.int(1) }),
        _ => return None,
    };
    (0..=last).contains(&first).then_some(first..=last)
}

/// Whether a call makes a process's threads differ in their descriptors, or two processes share theirs.
pub(super) fn regroups(call: &Call) -> bool {
    let flags = call.int(0) & (libc::CLONE_FILES | libc::CLONE_THREAD);
    match call.family() {
        "unshare" => flags & libc::CLONE_FILES != 0,
        "clone" => flags == libc::CLONE_FILES || flags == libc::CLONE_THREAD,
        _ => false,
    }
}

fn made_by(call: &Call) -> Option<Open> {
    let lacks_cloexec = |index| call.int(index) & libc::O_CLOEXEC == 0;
    let (path, survives_exec) = match call.family() {
        "open" => (opened_path(call)?, lacks_cloexec(1)),
        "openat" => (opened_path(call)?, lacks_cloexec(2)),
        "creat" => (opened_path(call)?, true),
        "openat2" => (opened_path(call)?, false),
        "dup" => (call.details[0].clone()?, true),
        "dup2" => (call.details[0].clone()?, call.int(0) != call.int(1)),
        "dup3" => (call.details[0].clone()?, lacks_cloexec(2)),
        "fcntl" => (call.details[0].clone()?, call.int(1) == libc::F_DUPFD),
        _ => return None,
    };
    Some(Open { path, since: 0, survives_exec })
}

/// The path as the program gave it, after that of the folder which it starts from.
fn opened_path(call: &Call) -> Option<Bytes> {
    let (index, _) = call.kinds().find(|(_, kind)| matches!(kind, Kind::Path))?;
    let path = call.details[index].as_ref()?;
    if index == 0 || path.starts_with(b"/") || call.int(0) == libc::AT_FDCWD {
        return Some(path.clone());
    }
    let folder = call.details[0].as_deref()?;
    let joined = [folder.strip_suffix(b"/").unwrap_or(folder), b"/", path].concat();
    (joined.len() < libc::PATH_MAX as usize).then(|| joined.into())
}
