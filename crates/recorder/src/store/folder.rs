//! Recordings that are folders, as those of `--kcore` and of perf's `--threads` are.

use std::path::Path;
use std::{fs, io};

/// The file that has the header.
pub(super) const MAIN_FILE: &str = "data";
/// Where perf looks for the copy of the kernel.
pub(crate) const KERNEL_FOLDER: &str = "kcore_dir";
const KERNEL_FILES: [&str; 3] = ["kcore", "kallsyms", "modules"];

/// Whether this is a folder, not a link to one, with a recording and nothing else in it.
pub(super) fn is_recording(path: &Path) -> bool {
    let is_own = |name: &str, kind: fs::FileType| match name {
        KERNEL_FOLDER => {
            kind.is_dir() && has_only(&path.join(name), |name, kind| kind.is_file() && KERNEL_FILES.contains(&name))
        }
        _ => {
            kind.is_file()
                && (name == MAIN_FILE || name.strip_prefix("data.").is_some_and(|n| n.parse::<u32>().is_ok()))
        }
    };
    let has_magic = || {
        let mut magic = [0; 8];
        fs::File::open(path.join(MAIN_FILE)).and_then(|mut file| io::Read::read_exact(&mut file, &mut magic)).is_ok()
            && u64::from_ne_bytes(magic) == u64::from_le_bytes(*b"PERFILE2")
    };
    fs::symlink_metadata(path).is_ok_and(|it| it.is_dir()) && has_only(path, is_own) && has_magic()
}

fn has_only(folder: &Path, is_own: impl Fn(&str, fs::FileType) -> bool) -> bool {
    let check = |entry: io::Result<fs::DirEntry>| {
        let entry = entry.ok()?;
        is_own(entry.file_name().to_str()?, entry.file_type().ok()?).then_some(())
    };
    fs::read_dir(folder).is_ok_and(|mut entries| entries.all(|entry| check(entry).is_some()))
}

/// Renames a recording over an older one, whichever of them is a folder.
pub(super) fn replace(from: &Path, to: &Path) -> io::Result<()> {
    if is_recording(to) {
        fs::remove_dir_all(to)?;
    } else if fs::symlink_metadata(from)?.is_dir() && fs::symlink_metadata(to).is_ok_and(|it| !it.is_dir()) {
        fs::remove_file(to)?;
    }
    fs::rename(from, to)
}
