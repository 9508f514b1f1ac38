//! Whose files are taken at face value.

use std::os::unix::fs::MetadataExt;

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
