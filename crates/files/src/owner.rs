//! Whose files are taken at face value.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::process::geteuid;

/// The user who became root through sudo or pkexec to run this process.
pub fn invoking_user() -> Option<u32> {
    let named = ["SUDO_UID", "PKEXEC_UID"].into_iter().find_map(|name| std::env::var(name).ok()?.parse().ok());
    named.filter(|_| geteuid().is_root())
}

/// Whether a user is this one, root, or the [`invoking_user`].
pub fn is_trusted(user: u32) -> bool {
    // In a user namespace, root's files appear under another number.
    let owns_system = || std::fs::metadata("/").is_ok_and(|root| root.uid() == user);
    user == 0 || user == geteuid().as_raw() || invoking_user() == Some(user) || owns_system()
}

/// Whether a file is a user's own, or is open to all in folders that the user may enter. `None` is a stranger. Groups
/// and access lists are not looked at.
pub fn is_readable_by(file: &File, user: Option<u32>) -> io::Result<bool> {
    let found = file.metadata()?;
    if Some(found.uid()) == user {
        return Ok(true);
    }
    let path = std::fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
    // For a file in another mount namespace, that path may lead elsewhere here.
    let is_there = path.metadata().is_ok_and(|it| (it.dev(), it.ino()) == (found.dev(), found.ino()));
    let may_enter = |folder: &Path| {
        user == Some(0) || folder.metadata().is_ok_and(|it| Some(it.uid()) == user || it.mode() & 0o001 != 0)
    };
    Ok(found.mode() & 0o004 != 0 && is_there && path.ancestors().skip(1).all(may_enter))
}
