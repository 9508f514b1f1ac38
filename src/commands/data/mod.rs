//! `tachy data`.

use std::ffi::OsString;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use tachy_analysis::RunError;
use tachy_export::write_perf_json;
use tachy_render::counted;

use crate::destination::Destination;
use crate::exit::Exit;
use crate::flags::Action::{Path, Refused, Toggle};
use crate::flags::{self, Flag, Usage, UsageError, flag, suggestion, table};
use crate::input::{INPUT_FLAGS, Input, Itrace, SYMBOL_FLAGS, SymbolOptions, file_facts};
use crate::notice::notice;

pub(crate) const USAGE: Usage = Usage { name: "data", operands: "convert", summary: "Convert a recording to JSON" };
const CONVERT_USAGE: Usage =
    Usage { name: "data convert", operands: "", summary: "Write every sample, with its stack, as JSON" };

#[derive(Default)]
struct Options {
    output: Option<PathBuf>,
    replaces: bool,
    verbose: bool,
}

const FLAGS: &[Flag<Options>] = &[
    flag(
        "to-json",
        Path("FILE", |o: &mut Options, path| o.output = Some(path)),
        "The file to write; - is standard output",
    )
    .differs("copies of stacks are unwound, a cut stack ends in [truncated], and text outside ASCII is kept"),
    flag(
        "f force",
        Toggle(|o, on| o.replaces = on),
        "Replace that file if it exists, and read a recording that another user owns",
    ),
    flag("v verbose", Toggle(|o, on| o.verbose = on), "Name every file whose symbols are missing"),
    flag(
        "to-ctf",
        Refused,
        "CTF is written by libbabeltrace, which tachy does not link; use --to-json, or `tachy export` for Parquet",
    ),
    flag(
        "all",
        Refused,
        "it adds records other than samples to CTF, and perf refuses it for JSON too; use `tachy script --show-task-events`",
    ),
    flag(
        "tod",
        Refused,
        "it is for CTF, and perf refuses it for JSON too; add the header's real-time less its clock-time to a timestamp",
    ),
];

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let (mut options, mut input, mut symbols) = (Options::default(), Input::default(), SymbolOptions::default());
    let mut parse = |usage, args| {
        flags::parse(
            usage,
            args,
            &mut [table(FLAGS, &mut options), table(INPUT_FLAGS, &mut input), table(SYMBOL_FLAGS, &mut symbols)],
        )
    };
    // As in perf, flags may also come before the subcommand.
    match parse(&USAGE, args)?.split_first() {
        Some((name, rest)) if name == "convert" => parse(&CONVERT_USAGE, rest.to_vec())?,
        Some((name, _)) => {
            let name = name.to_string_lossy();
            bail!(UsageError(format!(
                "`{name}` is not a subcommand of data{}; see `tachy data --help`",
                suggestion(&name, ["convert"])
            )))
        }
        None => bail!(UsageError("say what to do, as in `tachy data convert --to-json FILE`".into())),
    };
    (input.verbose, input.is_forced) = (options.verbose, options.replaces);
    convert(options, input, &symbols)
}

fn convert(options: Options, mut input: Input, symbols: &SymbolOptions) -> Result<Exit> {
    let Some(path) = options.output else { bail!(UsageError("name the file to write with --to-json".into())) };
    let is_standard = path.as_os_str() == "-" || path.starts_with("/dev");
    if !options.replaces && !is_standard && path.symlink_metadata().is_ok_and(|it| it.is_file() || it.is_symlink()) {
        bail!("{} exists; replace it with --force, or name another file", path.display());
    }
    let session = Itrace::default().prepare(input.session(symbols)?, false)?;
    let facts = file_facts(&input, session.recording());
    let destination = Destination::open(&path, "choose another place with --to-json", input.paths())?;
    let failure = |error| destination.failure(error);
    let mut out = BufWriter::new(&destination.file);
    let (samples, summary) = write_perf_json(session, &facts, &mut out).map_err(|error| match error {
        RunError::Output(cause) => failure(cause),
        error => input.failure(error),
    })?;
    out.flush().map_err(failure)?;
    destination.finish()?;
    let exit = input.conclude(&summary, summary.stack_shortfalls());
    if let Some(path) = destination.path() {
        notice(format_args!("wrote {} to {}", counted(samples, "sample"), path.display()));
    }
    Ok(exit)
}
