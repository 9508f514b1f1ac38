//! Recordings that are folders, as those of `--kcore` and of perf's `--threads` are.

use std::{fs, io};

use tachy_files::Place;
use tachy_format::starts_recording;

/// The file that has the header.
pub(super) const MAIN_FILE: &str = "data";
/// Where perf looks for the copy of the kernel.
pub(crate) const KERNEL_FOLDER: &str = "kcore_dir";
const KERNEL_FILES: [&str; 3] = ["kcore", "kallsyms", "modules"];

/// Whether this is a folder, not a link to one, with a recording and nothing else in it.
pub(super) fn is_recording(place: &Place) -> bool {
    let is_own = |entry: &Place, name: &str, kind: fs::FileType| match name {
        KERNEL_FOLDER => has_only(entry, |_, name, kind| kind.is_file() && KERNEL_FILES.contains(&name)),
        _ => {
            kind.is_file()
                && (name == MAIN_FILE || name.strip_prefix("data.").is_some_and(|n| n.parse::<u32>().is_ok()))
        }
    };
    let main = || place.enter()?.place(MAIN_FILE, None)?.open_regular();
    has_only(place, is_own) && main().is_ok_and(starts_recording)
}

fn has_only(folder: &Place, is_own: impl Fn(&Place, &str, fs::FileType) -> bool) -> bool {
    let check = |entry: &Place| Some(is_own(entry, entry.name().to_str()?, entry.metadata().ok()??.file_type()));
    folder.enter().and_then(|folder| folder.places()).is_ok_and(|all| all.iter().all(|it| check(it) == Some(true)))
}

/// Renames a recording over an older one, whichever of them is a folder.
pub(super) fn replace(from: &Place, to: &Place) -> io::Result<()> {
    if is_recording(to) {
        to.remove_all()?;
    } else if from.metadata()?.is_some_and(|it| it.is_dir()) && to.metadata()?.is_some_and(|it| !it.is_dir()) {
        to.remove()?;
    }
    from.move_to(to)
}
