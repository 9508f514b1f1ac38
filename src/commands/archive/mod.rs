//! `tachy archive`.

mod entries;
mod pack;
mod unpack;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::exit::Exit;
use crate::flags::Action::Toggle;
use crate::flags::{self, Flag, Usage, UsageError, flag, table};
use crate::input::FORCE_HELP;

pub(crate) const USAGE: Usage = Usage {
    name: "archive",
    operands: "[FILE]",
    summary: "Pack the files that a recording needs, to read it elsewhere",
};

const SUFFIX: &str = ".tar.bz2";
/// In an archive that has the recording too, the archive of its files.
const INNER: &str = "perf.symbols.tar.bz2";
const KERNEL_FOLDER: &str = "kcore_dir";

#[derive(Default)]
struct Options {
    with_recording: bool,
    unpacks: bool,
    is_forced: bool,
}

const FLAGS: &[Flag<Options>] = &[
    flag("all", Toggle(|o, on| o.with_recording = on), "Pack the recording too, as perf.all-HOST-DATE.tar.bz2"),
    flag("f force", Toggle(|o, on| o.is_forced = on), FORCE_HELP),
    flag("unpack", Toggle(|o: &mut Options, on| o.unpacks = on), "Unpack FILE, or the one perf*.tar.bz2 here, into the build-id cache")
        .differs("it goes to the configured cache, not always ~/.debug, and one with a path or link that leads elsewhere is refused"),
];

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let mut options = Options::default();
    let mut operands = flags::parse_anywhere(&USAGE, args, &mut [table(FLAGS, &mut options)])?;
    let path = operands.pop().map(PathBuf::from);
    if !operands.is_empty() {
        bail!(UsageError("name one file at a time; see `tachy archive --help`".into()));
    }
    match options.unpacks {
        true => unpack::run(path).map(|()| Exit::SUCCESS),
        false => pack::run(path.unwrap_or("perf.data".into()), &options),
    }
}

/// Whether a path is named as the files beside the main one of a recording in a folder are.
fn is_side_part(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let is_of_kernel = path.parent().is_some_and(|folder| folder.ends_with(KERNEL_FOLDER));
    is_of_kernel && ["kcore", "kallsyms", "modules"].contains(&name)
        || name.strip_prefix("data.").is_some_and(|number| number.parse::<u32>().is_ok())
}
