//! `tachy repair`.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use tachy_analysis::{Repaired, RunError, repair, repaired_header};
use tachy_recorder::Output;
use tachy_render::counted;

use crate::exit::Exit;
use crate::flags::Action::Path as PathValue;
use crate::flags::{self, Flag, Usage, UsageError, flag, table};
use crate::input::{INPUT_FLAGS, Input};
use crate::notice::{notice, warning};

pub(crate) const USAGE: Usage =
    Usage { name: "repair", operands: "", summary: "Copy a damaged or unfinished recording into one that perf reads" };

const FLAGS: &[Flag<Option<PathBuf>>] = &[flag(
    "o output",
    PathValue("FILE", |output, path| *output = Some(path)),
    "The new recording; - is standard output",
)];

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let (mut input, mut path) = (Input::default(), None);
    flags::parse(&USAGE, args, &mut [table(INPUT_FLAGS, &mut input), table(FLAGS, &mut path)])?;
    let Some(path) = path else {
        bail!(UsageError("name the new file with -o; the old one is never changed".into()));
    };
    input.salvages = true;
    let recording = input.open()?;
    check_apart(if input.path() == "-" { Path::new("/dev/stdin") } else { input.path() }, &path)?;

    let output = if path == Path::new("-") { Output::stdout() } else { Output::open(&path) }?;
    let name = output.name().to_owned();
    let (writer, undo) = output.start(&repaired_header(recording.header()), None)?;
    let repaired = repair(input.session_of(recording, tachy_symbols::Settings::default()), writer);
    let Repaired { samples, left_out, lacks_formats, summary } = repaired.map_err(|error| match error {
        RunError::Output(cause) => anyhow!("cannot write to {name}: {cause}; choose another place with -o"),
        error => input.failure(error),
    })?;
    undo.keep();

    summary.damage.iter().for_each(|damage| notice(format_args!("{} {damage}", input.name())));
    if left_out > 0 {
        warning(format_args!(
            "left out {left_out} of the records: damaged, of a kind that perf 6.1 stops at, or hardware trace"
        ));
    }
    if lacks_formats {
        warning("the tracepoints' formats were never written, so they are now raw events, with stacks but no fields");
    }
    notice(format_args!("wrote {} to {name}", counted(samples, "sample")));
    Ok(Exit::SUCCESS)
}

/// Writing moves what is at the output to `.old`, so neither may be the input, or be in it.
pub(super) fn check_apart(input: &Path, output: &Path) -> Result<()> {
    let identity = |path: &Path| path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()));
    let folder = Path::new(".").join(output.parent().unwrap_or(Path::new("")));
    let touched = if output == Path::new("-") {
        vec![PathBuf::from("/dev/stdout")]
    } else {
        vec![output.into(), output.with_added_extension("old"), folder]
    };
    if touched.iter().any(|path| identity(path).is_some_and(|own| Some(own) == identity(input))) {
        bail!(UsageError(format!(
            "-o {} would change the recording that is being read; choose another name",
            output.display()
        )));
    }
    Ok(())
}
