//! Finding tracefs and cgroups.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::mount::MountFlags;
use tachy_events::Tracefs;

use crate::host::read_line;
use crate::{Error, Notice, Notify};

const TRACEFS: &str = "/sys/kernel/tracing";

/// The first mount point, in a text like `/proc/mounts`, of this file system with this option.
fn mount_point(mounts: &str, file_system: &str, option: Option<&str>) -> Option<PathBuf> {
    mounts.lines().find_map(|line| {
        let [_, path, kind, options, ..] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
        let has_option = option.is_none_or(|wanted| options.split(',').any(|option| option == wanted));
        // The backslash comes last, so that it starts no other escape.
        let escapes = [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\134", "\\")];
        let unescaped = || escapes.iter().fold(path.to_owned(), |path, (code, plain)| path.replace(code, plain));
        (kind == file_system && has_option).then(|| unescaped().into())
    })
}

fn mounts() -> String {
    read_line("/proc/self/mounts").unwrap_or_default()
}

/// The mounted tracefs, or the folder that `TRACEFS_PATH` names, as in perf.
pub fn find_tracefs() -> Result<Tracefs, Error> {
    if let Some(path) = std::env::var_os("TRACEFS_PATH").filter(|path| !path.is_empty()) {
        return Ok(Tracefs::at(path));
    }
    let mounts = mounts();
    // Looking into debugfs makes the kernel mount tracefs there, so only its own mounts count.
    mount_point(&mounts, "tracefs", None).map(Tracefs::at).ok_or_else(|| {
        let fix = format!("mount it with `sudo mount -t tracefs nodev {TRACEFS}`");
        Error::refused("use tracepoints", "tracefs is not mounted", fix)
    })
}

/// The mounted tracefs. If there is none, root mounts it at the usual place.
pub fn find_or_mount_tracefs(notify: Notify<'_>) -> Result<Tracefs, Error> {
    let in_debugfs = || Some(mount_point(&mounts(), "debugfs", None)?.join("tracing")).filter(|path| path.exists());
    if let Some(tracefs) = find_tracefs().ok().or_else(|| in_debugfs().map(Tracefs::at)) {
        return Ok(tracefs);
    }
    let flags = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    rustix::mount::mount("nodev", TRACEFS, "tracefs", flags, None).map_err(|cause| {
        Error::refused(
            "use tracepoints",
            format!("tracefs is not mounted, and mounting it failed: {cause}"),
            format!("run as root, or mount it with `sudo mount -t tracefs nodev {TRACEFS}`"),
        )
    })?;
    notify(Notice::MountedTracefs(TRACEFS.into()));
    Ok(Tracefs::at(TRACEFS))
}

/// Events follow the version 1 hierarchy that has their controller, and the unified one if none has.
fn cgroup_root(mounts: &str) -> Option<PathBuf> {
    mount_point(mounts, "cgroup", Some("perf_event")).or_else(|| mount_point(mounts, "cgroup2", None))
}

/// The folder that cgroups are named from.
pub fn find_cgroups() -> Result<PathBuf, Error> {
    let fix = "mount one with `sudo mount -t cgroup2 none /sys/fs/cgroup`";
    cgroup_root(&mounts())
        .ok_or_else(|| Error::refused("watch a cgroup", "no cgroup hierarchy for perf events is mounted", fix))
}

/// Every cgroup's id and its path from the root, as the kernel's records give them.
pub fn cgroups() -> Result<Vec<(u64, PathBuf)>, Error> {
    let (root, mut found, mut unread) = (find_cgroups()?, Vec::new(), vec![PathBuf::new()]);
    while let Some(path) = unread.pop() {
        // One may be removed at any moment. A cgroup's id is the inode of its folder.
        let Ok(metadata) = root.join(&path).metadata() else { continue };
        let entries = root.join(&path).read_dir().into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        unread.extend(folders.map(|entry| path.join(entry.file_name())));
        found.push((metadata.ino(), Path::new("/").join(path)));
    }
    Ok(found)
}

/// Opens a cgroup's folder, named from the hierarchy's root or by its whole path.
pub(crate) fn open_cgroup(name: &str) -> Result<OwnedFd, Error> {
    let action = format!("watch the cgroup {name:?}");
    let root = find_cgroups()?;
    let path = if Path::new(name).starts_with(&root) { name.into() } else { root.join(name.trim_start_matches('/')) };
    match File::options().read(true).custom_flags(libc::O_DIRECTORY).open(&path) {
        Ok(folder) => Ok(folder.into()),
        Err(cause) => {
            let fix = format!("name a folder below {}", root.display());
            Err(Error::refused(action, format!("{}: {cause}", path.display()), fix))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hierarchy_with_the_controller_wins() {
        let unified = "cgroup /sys/fs/cgroup/cpu cgroup rw,cpu 0 0\ncgroup2 /my\\040groups cgroup2 rw 0 0\n";
        assert_eq!(cgroup_root(unified), Some("/my groups".into()));
        let mixed = format!("{unified}cgroup /sys/fs/cgroup/perf cgroup rw,perf_event,relatime 0 0\n");
        assert_eq!(cgroup_root(&mixed), Some("/sys/fs/cgroup/perf".into()));
        assert_eq!(cgroup_root(r"none /a\011b\134040 cgroup2 rw 0 0"), Some("/a\tb\\040".into()));
        assert_eq!(cgroup_root("proc /proc proc rw 0 0"), None);
    }
}
