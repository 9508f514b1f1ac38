//! `tachy inject`.

mod interrupt;
mod options;

use std::ffi::OsString;
use std::io::{self, Seek};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, anyhow};
use options::Options;
use tachy_analysis::RunError;
use tachy_format::{Damage, Recording, Writer};
use tachy_recorder::Output;
use tachy_render::counted;
use tachy_render::inspect::build_id_text;
use tachy_rewrite::{Changes, Error, Problem, Rewrite, Rewritten};
use tachy_symbols::{Settings, build_id_of};

use super::buildid_cache::{keep_files_of, keep_vdso};
use super::repair::check_apart;
use crate::exit::Exit;
use crate::flags::Usage;
use crate::input::{Input, SymbolOptions, file_facts, output_failure};
use crate::notice::{notice, shell_word, warning};

pub(crate) const USAGE: Usage =
    Usage { name: "inject", operands: "", summary: "Copy a recording, adding build ids or JIT-compiled code" };

const STANDARD_INPUT: &str = "/dev/stdin";
/// Problems that are told without `-v`.
const MAX_PROBLEMS: usize = 5;

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let (Options { mut changes, output, compression, vmlinux, verbose, .. }, mut input, itrace) = options::parse(args)?;
    if input.path.is_none() && Path::new(STANDARD_INPUT).is_file() {
        input.path = Some("-".into());
    }
    if let Some(path) = vmlinux {
        let id = build_id_of(&path).and_then(|id| id.ok_or_else(|| io::Error::other("it has no build id")));
        let id = id.with_context(|| format!("--vmlinux {}", path.display()))?;
        changes.known_build_ids.extend(changes.build_ids.map(|_| (b"[kernel.kallsyms]".to_vec(), id)));
    }
    let mut recording = input.open()?;
    let (source, path) =
        (if input.path() == "-" { Path::new(STANDARD_INPUT) } else { input.path() }, output.unwrap_or("-".into()));
    let is_live = source.metadata().is_ok_and(|it| it.file_type().is_fifo() || it.file_type().is_socket());
    // One socket may be both ends of a filter.
    if !(is_live && path == Path::new("-")) {
        check_apart(source, &path)?;
    }
    if source.join("kcore_dir").is_dir() {
        let list = shell_word(format_args!("{}/kcore_dir/kallsyms", input.name()));
        warning(format_args!("{}/kcore_dir is not copied; give perf --kallsyms {list}", input.name()));
    }
    let output = if path == Path::new("-") { Output::stdout() } else { Output::open(&path) }.map_err(unwritable)?;
    let (name, is_pipe, never) = (output.name().to_owned(), output.is_stream(), AtomicBool::new(false));
    // Ctrl-C also reaches the recorder at the other end of a pipe, whose last records are still to come.
    let stop = if is_live { &never } else { &interrupt::HAS_COME };
    match (is_live, is_pipe) {
        (true, _) => interrupt::catch(&[libc::SIGINT]),
        (false, false) => interrupt::catch(&[libc::SIGINT, libc::SIGTERM, libc::SIGHUP]),
        (false, true) => {}
    }

    if is_pipe && !recording.header().features.other.is_empty() {
        warning(
            "a pipe has no room for header features that perf does not define, such as simpleperf's symbols; use -o FILE",
        );
    }
    let recorded_at = file_facts(&input, &recording).modified.filter(|_| !is_live);
    let mut damage = Vec::new();
    if changes.jit && is_live {
        (recording, damage) = wait_for_end(recording, &input)?;
    }
    changes.decoding = itrace.is_given().then(|| itrace.derivation(recording.header())).transpose()?;
    let failure = |error| match error {
        Error::Run(RunError::Output(cause)) if path == Path::new("-") => output_failure(cause),
        Error::Run(RunError::Output(cause)) => anyhow!("cannot write to {name}: {cause}; choose another place with -o"),
        Error::Run(error) => input.failure(error),
        Error::Unsuitable(cause) => anyhow!("{} {cause}", input.name()),
        error => error.into(),
    };
    // Once the vdso has a build id, perf looks for it only in the cache, and the reader of a pipe will not wait.
    let caches = changes.build_ids.is_some();
    let warn = |error| warning(format_args!("{error:#}"));
    _ = caches.then(|| keep_vdso().map_err(warn));
    let session = input.session_of(recording, SymbolOptions::default().settings()?);
    let rewrite = Rewrite::new(session, changes, recorded_at).map_err(failure)?;
    let (writer, undo) = output.start(&rewrite.header(is_pipe), compression).map_err(unwritable)?;
    let outcome = match rewrite.run(writer, stop) {
        Err(Error::Stopped) => return Ok(interrupt::exit()),
        outcome => outcome.map_err(failure)?,
    };
    undo.keep();
    _ = (caches && !is_pipe).then(|| keep_files_of(&path).map_err(warn));
    tell(&outcome, &name, verbose);
    let exit = input.conclude_damage(&[damage, outcome.damage].concat());
    Ok(if outcome.problems.iter().any(Problem::is_loss) { Exit::INCOMPLETE } else { exit })
}

/// The recorder's own words would speak of recording.
fn unwritable(error: tachy_recorder::Error) -> anyhow::Error {
    match error {
        tachy_recorder::Error::Create { name, cause } | tachy_recorder::Error::Write { name, cause } => {
            anyhow!("cannot write to {name}: {cause}; choose another place with -o")
        }
        error => error.into(),
    }
}

/// Holds a live recording in a temporary file, since a jitdump file is whole only when its process has ended.
fn wait_for_end(live: Recording, input: &Input) -> Result<(Recording, Vec<Damage>)> {
    let hold = || -> Result<_> {
        let mut file = tempfile::tempfile()?;
        let rewrite = Rewrite::new(input.session_of(live, Settings::default()), Changes::default(), None)?;
        let writer = Writer::pipe(file.try_clone()?, &rewrite.header(true), None)?;
        let damage = rewrite.run(writer, &AtomicBool::new(false))?.damage;
        file.rewind()?;
        Ok((Recording::from_file(file)?, damage))
    };
    hold().with_context(|| format!("cannot hold {} in a temporary file, which -j needs; set TMPDIR", input.name()))
}

fn tell(Rewritten { samples, identified, dumps, problems, .. }: &Rewritten, name: &str, verbose: bool) {
    if verbose {
        let text = String::from_utf8_lossy;
        identified.iter().for_each(|(path, id)| notice(format_args!("{} {}", build_id_text(id), text(path))));
        dumps.iter().for_each(|(path, count)| notice(format_args!("{}: {count} functions", path.display())));
        notice(format_args!("wrote {} to {name}", counted(*samples, "sample")));
    }
    let told = if verbose { problems.len() } else { problems.len().min(MAX_PROBLEMS) };
    problems[..told].iter().for_each(warning);
    if told < problems.len() {
        warning(format_args!("{} more files have problems; -v lists them all", problems.len() - told));
    }
}
