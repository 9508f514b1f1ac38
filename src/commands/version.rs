//! `tachy version` and `tachy check feature`.

use std::ffi::OsString;
use std::io::{self, IsTerminal};

use anyhow::{Result, bail};

use crate::exit::Exit;
use crate::flags::Action::Switch;
use crate::flags::{self, Flag, Usage, UsageError, flag, suggestion, table};
use crate::notice::notice;
use crate::{invocation, terminal};

pub(crate) const USAGE: Usage =
    Usage { name: "version", operands: "", summary: "Show the version, and which of perf's features there are" };

pub(crate) const CHECK_USAGE: Usage = Usage {
    name: "check",
    operands: "feature NAME,...",
    summary: "Tell a script whether features of perf's are there",
};

/// The perf whose command line tachy has.
const PERF_VERSION: &str = "6.12.0";

/// Its name in perf, the macro that perf prints beside it, and whether tachy does what perf needs it for.
type Feature = (&'static str, &'static str, bool);

const FEATURES: &[Feature] = &[
    // Files are written by a thread of their own.
    ("aio", "HAVE_AIO_SUPPORT", true),
    // Arm's SPE is recorded and decoded, but scripts take this to mean instruction traces.
    ("auxtrace", "HAVE_AUXTRACE_SUPPORT", false),
    ("bpf", "HAVE_LIBBPF_SUPPORT", false),
    ("debuginfod", "HAVE_DEBUGINFOD_SUPPORT", true),
    ("dwarf", "HAVE_DWARF_SUPPORT", true),
    ("dwarf-unwind", "HAVE_DWARF_UNWIND_SUPPORT", true),
    ("dwarf_getlocations", "HAVE_DWARF_GETLOCATIONS_SUPPORT", true),
    ("libaudit", "HAVE_LIBAUDIT_SUPPORT", false),
    // Symbols of Windows programs.
    ("libbfd", "HAVE_LIBBFD_SUPPORT", false),
    // `script -F disasm`.
    ("libcapstone", "HAVE_LIBCAPSTONE_SUPPORT", true),
    ("libcrypto", "HAVE_LIBCRYPTO_SUPPORT", false),
    ("libdw-dwarf-unwind", "HAVE_DWARF_SUPPORT", true),
    ("libelf", "HAVE_LIBELF_SUPPORT", true),
    // `bench numa`.
    ("libnuma", "HAVE_LIBNUMA_SUPPORT", false),
    ("libopencsd", "HAVE_CSTRACE_SUPPORT", false),
    ("libperl", "HAVE_LIBPERL_SUPPORT", false),
    ("libpfm4", "HAVE_LIBPFM", false),
    ("libpython", "HAVE_LIBPYTHON_SUPPORT", false),
    // The interactive views.
    ("libslang", "HAVE_SLANG_SUPPORT", true),
    ("libtraceevent", "HAVE_LIBTRACEEVENT", true),
    ("libunwind", "HAVE_LIBUNWIND_SUPPORT", true),
    ("lzma", "HAVE_LZMA_SUPPORT", true),
    ("numa_num_possible_cpus", "HAVE_LIBNUMA_SUPPORT", false),
    ("off-cpu", "HAVE_OFF_CPU_SUPPORT", true),
    ("syscall_table", "HAVE_SYSCALL_TABLE_SUPPORT", true),
    ("zlib", "HAVE_ZLIB_SUPPORT", true),
    ("zstd", "HAVE_ZSTD_SUPPORT", true),
];

/// Scripts that find this off in the list conclude that there is no `record --off-cpu`, so it is given only if named.
const UNLISTED: Feature = ("bpf_skeletons", "HAVE_BPF_SKEL", false);

const FLAGS: &[Flag<bool>] = &[flag("build-options", Switch(|o| *o = true), "List perf's optional features")
    .differs("a feature is on if tachy does what perf needs it for; `off-cpu` is listed in place of `bpf_skeletons`")];

const CHECK_FLAGS: &[Flag<bool>] = &[flag("q quiet", Switch(|o| *o = true), "Answer only with the exit status")];

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let mut lists_features = false;
    flags::parse(&USAGE, args, &mut [table(FLAGS, &mut lists_features)])?;
    let own = concat!("tachy ", env!("CARGO_PKG_VERSION"));
    let mut text = match invocation::is_perf() {
        false => format!("{own}\n"),
        true if lists_features || io::stdout().is_terminal() => {
            format!("perf version {PERF_VERSION}\n({own}, standing in for perf)\n")
        }
        // Scripts cut the number out of all that is printed.
        true => format!("perf version {PERF_VERSION}\n"),
    };
    text.extend(FEATURES.iter().filter(|_| lists_features).map(line));
    terminal::print(&text)?;
    Ok(Exit::SUCCESS)
}

pub(crate) fn check(args: Vec<OsString>) -> Result<Exit> {
    let mut is_quiet = false;
    let words = flags::parse_anywhere(&CHECK_USAGE, args, &mut [table(CHECK_FLAGS, &mut is_quiet)])?;
    let list = match &words[..] {
        [word, list] if word == "feature" && list.as_encoded_bytes().iter().any(|byte| *byte != b',') => list,
        _ => bail!(UsageError("give `feature` and one list of names, as in `tachy check feature zstd,dwarf`".into())),
    };
    let mut has_all = true;
    for name in list.to_string_lossy().split(',').map(str::trim).filter(|name| !name.is_empty()) {
        let is_named = |it: &&Feature| it.0.eq_ignore_ascii_case(name) || it.1.eq_ignore_ascii_case(name);
        let found = FEATURES.iter().chain([&UNLISTED]).find(is_named);
        has_all &= found.is_some_and(|feature| feature.2);
        match found {
            _ if is_quiet => {}
            Some(feature) => terminal::print(&line(feature))?,
            None => {
                let nearest = suggestion(name, FEATURES.iter().map(|feature| feature.0));
                notice(format_args!("`{name}` is not a feature{nearest}; `tachy version --build-options` lists them"));
            }
        }
    }
    Ok(if has_all { Exit::SUCCESS } else { Exit::FAILURE })
}

fn line(&(name, perfs_macro, is_on): &Feature) -> String {
    format!("{name:>22}: [ {:3} ]  # {perfs_macro}\n", if is_on { "on" } else { "OFF" })
}
