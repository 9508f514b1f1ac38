//! `inject`'s flags.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use tachy_rewrite::{BuildIds, Changes};
use tachy_symbols::cache::parse_build_id;

use super::USAGE;
use crate::commands::record::values::compression;
use crate::flags::Action::{Attached, Path, Refused, Switch, Toggle, Value};
use crate::flags::{self, Flag, UsageError, flag, table};
use crate::input::{INPUT_FLAGS, ITRACE_FLAGS, Input, Itrace};

#[derive(Default)]
pub(super) struct Options {
    pub changes: Changes,
    pub output: Option<PathBuf>,
    pub compression: Option<i32>,
    pub vmlinux: Option<PathBuf>,
    pub verbose: bool,
    /// Whether each of [`STYLES`] was asked for.
    styles: [bool; 4],
}

/// Of several, the first counts, as in perf.
const STYLES: [BuildIds; 4] = [BuildIds::ListAll, BuildIds::ListUsed, BuildIds::MapAll, BuildIds::MapUsed];

#[rustfmt::skip]
const FLAGS: &[Flag<Options>] = &[
    flag("o output", Path("FILE", |o, path| o.output = Some(path)), "The copy; - is standard output [-]"),
    flag("b build-ids", Toggle(|o, on| o.styles[1] = on), "List the build ids of the files that samples use"),
    flag("buildid-all", Toggle(|o, on| o.styles[0] = on), "List the build ids of all mapped files"),
    flag("B mmap2-buildids", Toggle(|o: &mut Options, on| o.styles[3] = on), "Keep only the mappings that samples use, with build ids in them")
        .differs("the mappings of the kernel and of generated code stay too, and so do those of branches and data addresses"),
    flag("mmap2-buildid-all", Toggle(|o, on| o.styles[2] = on), "Put build ids in all mappings"),
    flag("known-build-ids", Value("'ID PATH,...'", add_known), "The ids to give these paths; file://NAME reads one from each line")
        .differs("an entry that is not an id and a path is an error, where perf passes over it"),
    flag("j jit", Toggle(|o: &mut Options, on| o.changes.jit = on), "Add the code in jitdump files, as ELF files beside them")
        .differs("-k 1 is needed only where addresses are used again, and the lines of V8 and LLVM are not 64 bytes late"),
    flag("s sched-stat", Toggle(|o: &mut Options, on| o.changes.merges_sleeps = on), "Give sched_switch samples the length of the wait that followed")
        .differs("a recording without those events is an error, and -b does not switch it off"),
    flag("strip", Toggle(|o, on| o.changes.strips = on), "With --itrace, keep only the samples from the trace"),
    flag("z compression-level", Attached("LEVEL", |o, v| compression(v).map(|level| o.compression = level)), "Compress the copy with zstd, at level 1 to 22 [1]"),
    flag("k vmlinux", Path("FILE", |o, path| o.vmlinux = Some(path)), "Take the kernel's build id from this image"),
    flag("ignore-vmlinux", Switch(|_| ()), "Look for no kernel image, which is never done"),
    flag("kallsyms", Path("FILE", |_, _| ()), "The kernel's symbols, which no change needs")
        .differs("the file is not opened, since no change depends on the kernel's symbols"),
    flag("v verbose", Toggle(|o, on| o.verbose = on), "Name the files that got build ids, and the jitdump files"),
    flag("vm-time-correlation", Refused, "it corrects the times in an Intel PT trace, which tachy does not decode"),
    flag("guest-data guestmount", Refused, "a guest's samples are not named or merged; record and report inside the guest"),
];

fn add_known(options: &mut Options, list: &str) -> Result<()> {
    for item in crate::list_file::items(list.as_ref())? {
        let bytes = item.as_encoded_bytes().trim_ascii();
        let (id, path) = bytes.split_at(bytes.iter().position(u8::is_ascii_whitespace).unwrap_or(0));
        let id = parse_build_id(id).with_context(|| {
            format!("`{}` is not a build id of up to 40 hexadecimal digits, a space and a path", item.display())
        })?;
        options.changes.known_build_ids.push((path.trim_ascii().to_vec(), id));
    }
    Ok(())
}

pub(super) fn parse(args: Vec<OsString>) -> Result<(Options, Input, Itrace)> {
    let (mut options, mut input, mut itrace) = (Options::default(), Input::default(), Itrace::default());
    flags::parse(
        &USAGE,
        args,
        &mut [table(INPUT_FLAGS, &mut input), table(FLAGS, &mut options), table(ITRACE_FLAGS, &mut itrace)],
    )?;
    let changes = &mut options.changes;
    changes.build_ids = STYLES.into_iter().zip(options.styles).find_map(|(style, is_asked)| is_asked.then_some(style));
    if changes.build_ids.is_none() && !changes.known_build_ids.is_empty() {
        bail!(UsageError(
            "--known-build-ids needs -b, -B, --buildid-all or --mmap2-buildid-all to say where they go".into()
        ));
    }
    if changes.strips && !itrace.is_given() {
        bail!(UsageError("--strip keeps the samples that --itrace makes, so it needs that too".into()));
    }
    Ok((options, input, itrace))
}
