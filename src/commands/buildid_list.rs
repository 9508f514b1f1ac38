//! `tachy buildid-list`.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use tachy_analysis::{Delivery, Session};
use tachy_format::features::FeatureId;
use tachy_kernel::machine::{kernel_text, modules};
use tachy_render::inspect::{HitFiles, build_id_text, write_build_ids};
use tachy_symbols::{build_id_of, loaded_module_build_id, running_kernel_build_id};

use crate::exit::Exit;
use crate::flags::Action::Switch;
use crate::flags::{self, Flag, Usage, flag, table};
use crate::input::{INPUT_FLAGS, Input, SymbolOptions, output_failure, standard_output};

pub(crate) const USAGE: Usage = Usage {
    name: "buildid-list",
    operands: "",
    summary: "List the build ids of a recording, an ELF file or the running kernel",
};

#[derive(Default)]
struct Options {
    with_hits: bool,
    kernel: bool,
    kernel_maps: bool,
    verbose: bool,
}

const FLAGS: &[Flag<Options>] = &[
    flag(
        "H with-hits",
        Switch(|o: &mut Options| o.with_hits = true),
        "List the files that samples fell in, with an id or not",
    )
    .differs("the vdso is called [vdso], where perf may name a temporary file"),
    flag("k kernel", Switch(|o| o.kernel = true), "Show the running kernel's id"),
    flag(
        "m kernel-maps",
        Switch(|o: &mut Options| o.kernel_maps = true),
        "List the running kernel and its modules, with addresses",
    )
    .differs("the kernel ends after its data, and modules are named [name]"),
    flag("v verbose", Switch(|o| o.verbose = true), "Also warn of lost and skipped records"),
];

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let (mut options, mut input) = (Options::default(), Input::default());
    flags::parse(&USAGE, args, &mut [table(FLAGS, &mut options), table(INPUT_FLAGS, &mut input)])?;
    input.quiet = !options.verbose;
    let text = if options.kernel {
        let id =
            running_kernel_build_id().context("/sys/kernel/notes gives no build id; check that sysfs is mounted")?;
        build_id_text(&id) + "\n"
    } else if options.kernel_maps {
        kernel_maps()?
    } else if let Some(id) = elf_build_id(input.path()).filter(|_| input.paths().count() == 1) {
        let id = id.with_context(|| format!("{} has no build id; link it with -Wl,--build-id", input.name()))?;
        build_id_text(&id) + "\n"
    } else {
        let session = input.session(&SymbolOptions::default())?;
        return list_recording(session, &input, options.with_hits);
    };
    print(text.as_bytes())?;
    Ok(Exit::SUCCESS)
}

fn print(text: &[u8]) -> Result<()> {
    standard_output()?.write_all(text).map_err(output_failure)
}

/// `None` unless this is a program or library.
fn elf_build_id(path: &Path) -> Option<Option<Vec<u8>>> {
    // A named pipe must be opened only once, or its writer sees the reader leave.
    path.is_file().then(|| build_id_of(path).ok())?
}

fn kernel_maps() -> Result<String> {
    let modules = modules();
    let kernel = kernel_text(&modules)
        .context("the kernel's addresses are hidden from this user; run as root, or use -k for the id alone")?;
    let line = |id: Option<Vec<u8>>, Range { start, end }: &Range<u64>, name: &str| {
        format!("{} {start:16x} {end:16x} [{name}]\n", build_id_text(&id.unwrap_or_default()))
    };
    let others =
        modules.iter().map(|module| line(loaded_module_build_id(&module.name), &module.addresses, &module.name));
    Ok(line(running_kernel_build_id(), &kernel.addresses, "kernel.kallsyms") + &others.collect::<String>())
}

fn list_recording(session: Session, input: &Input, with_hits: bool) -> Result<Exit> {
    let header = session.header();
    // Any file may have been hit by hardware trace, which is not decoded.
    let is_header_enough = !with_hits || header.features.auxtrace_index.is_some();
    let mut text = Vec::new();
    if is_header_enough && header.listed_features().contains(&FeatureId::BUILD_ID) {
        let ids = header.features.build_ids.iter().map(|entry| (entry.path.clone(), entry.id.clone()));
        write_build_ids(&mut text, &ids.collect::<BTreeSet<_>>())?;
        print(&text)?;
        return Ok(input.conclude_damage(session.recording().damage()));
    }
    // Build ids may come after the last sample, and only a worker that gets those records sees them in its header.
    let delivery = Delivery { all_records: true, ..Delivery::default() };
    let (workers, summary) = session.run(delivery, HitFiles::default).map_err(|error| input.failure(error))?;
    write_build_ids(&mut text, &HitFiles::list(&workers))?;
    print(&text)?;
    Ok(input.conclude(&summary, []))
}
