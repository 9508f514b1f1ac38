//! What the commands that read a recording share: finding it, its symbols and filters, and saying what it lacks.

mod facts;
mod filter;
mod itrace;
mod listing;
mod several;
mod shape;
mod symbols;

use std::fs::File;
use std::io;
use std::num::NonZeroUsize;
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
pub(crate) use facts::file_facts;
pub(crate) use filter::{FILTER_FLAGS, FilterOptions, SWITCH_FLAGS};
pub(crate) use itrace::{ITRACE_FLAGS, Itrace};
pub(crate) use listing::{LISTING_FLAGS, ListingOptions};
use several::Merging;
pub(crate) use shape::SHAPE_FLAGS;
pub(crate) use symbols::{MODULE_FLAGS, SYMBOL_FLAGS, SymbolOptions};
use tachy_analysis::{RunError, Session, Shortfall, Summary};
use tachy_files::is_trusted;
use tachy_format::{Damage, OpenError, Recording};

use crate::exit::Exit;
use crate::flags::Action::{Path as PathValue, Switch, Value};
use crate::flags::{Flag, UsageError, flag, number};
use crate::notice::{notice, shell_word, warning};
pub(crate) use crate::terminal::standard_output;

/// More workers than this wait on the serial stages and only use memory.
const MAX_DEFAULT_JOBS: NonZeroUsize = NonZeroUsize::new(16).unwrap();
const MAX_JOBS: usize = 1024;
/// Missing files that are named without `-v`.
const MAX_FILES_NAMED: usize = 5;
const MAX_CAVEATS: usize = 5;

/// Which recording to read, and how much to say about it.
#[derive(Default)]
pub(crate) struct Input {
    pub path: Option<PathBuf>,
    pub verbose: bool,
    /// Only damage is still reported.
    pub quiet: bool,
    /// It was just recorded, and the recorder has told of its losses.
    pub is_fresh: bool,
    /// What the recorder noted is not told again.
    pub omits_caveats: bool,
    /// Read it even if another user owns it.
    pub is_forced: bool,
    /// Read on past damage.
    pub salvages: bool,
    jobs: Option<NonZeroUsize>,
    /// The recordings that later `-i` flags named.
    more: Vec<PathBuf>,
    /// `None` unless the command can read those.
    merging: Option<Merging>,
    /// Its warnings must say which recording they are about.
    is_one_of_several: bool,
}

pub(crate) const FORCE_HELP: &str = "Read a recording that another user owns";

pub(crate) const INPUT_FLAGS: &[Flag<Input>] = &[
    flag("i input", PathValue("FILE", Input::add_path), "The recording; - is standard input [perf.data]"),
    flag("f force", Switch(|o| o.is_forced = true), FORCE_HELP),
    flag("jobs", Value("N", set_jobs), "Worker threads; the output is the same for any number [one a CPU]"),
];

fn set_jobs(input: &mut Input, text: &str) -> Result<()> {
    input.jobs = Some(
        number(text)
            .ok()
            .filter(|jobs: &NonZeroUsize| jobs.get() <= MAX_JOBS)
            .ok_or(anyhow!("give 1 to {MAX_JOBS}"))?,
    );
    Ok(())
}

fn standard_input() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

impl Input {
    pub fn at(path: PathBuf) -> Self {
        Self { path: Some(path), ..Self::default() }
    }

    /// With `-f`, or for a recording that this process has just made.
    pub fn forced(self, is_forced: bool) -> Self {
        Self { is_forced, ..self }
    }

    /// The recording's path. As in perf, a pipe on standard input stands in for a missing `-i`.
    pub fn path(&self) -> &Path {
        let is_piped =
            || standard_input().and_then(|input| input.metadata()).is_ok_and(|input| input.file_type().is_fifo());
        self.path.as_deref().unwrap_or_else(|| Path::new(if is_piped() { "-" } else { "perf.data" }))
    }

    /// The recording's name in messages.
    pub fn name(&self) -> String {
        if self.path() == "-" { "standard input".into() } else { self.path().display().to_string() }
    }

    /// Opens the first recording. Fails if there are more, unless they are to be [merged](Self::allow_several).
    pub fn open(&mut self) -> Result<Recording> {
        if !self.more.is_empty() && self.merging.is_none() {
            bail!(UsageError(
                "-i is given twice, but this reads one recording; only `export` and `report`'s profile merge several"
                    .into()
            ));
        }
        let opened = match self.path() {
            path if path == "-" => standard_input().map_err(OpenError::from).and_then(Recording::from_file),
            path if self.salvages => Recording::salvage(path),
            path => Recording::open(path),
        };
        let name = self.name();
        match opened {
            Ok(recording) => match recording.owner().filter(|owner| !self.is_forced && !is_trusted(*owner)) {
                Some(owner) => bail!("{name} belongs to another user (uid {owner}); give -f to read it all the same"),
                None => Ok(recording),
            },
            // Test runners and CI leave an empty pipe on standard input.
            Err(OpenError::Empty) if self.path.is_none() && self.path() == "-" => {
                self.path = Some("perf.data".into());
                self.open()
            }
            Err(OpenError::Io(error)) => Err(match error.kind() {
                io::ErrorKind::NotFound => {
                    anyhow!("{name} does not exist; make it with `tachy record`, or name a recording with -i")
                }
                io::ErrorKind::PermissionDenied => anyhow!(
                    "{name} may not be read by this user; recordings are private to whoever made them, so read it as that user"
                ),
                _ => anyhow!("{name} cannot be read: {error}"),
            }),
            Err(error) => Err(anyhow!("{name} {error}")),
        }
    }

    pub fn session(&mut self, symbols: &SymbolOptions) -> Result<Session> {
        let (settings, recording) = (symbols.settings()?, self.open()?);
        Ok(self.session_of(recording, settings))
    }

    /// A session for the recording that [`open`](Self::open) gave.
    pub fn session_of(&self, recording: Recording, settings: tachy_symbols::Settings) -> Session {
        let cpus = || std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN).min(MAX_DEFAULT_JOBS);
        Session::new(recording, settings, self.jobs.unwrap_or_else(cpus))
    }

    /// Fails if the recording is one of `stat record`.
    pub fn require_samples(&self, header: &tachy_format::Header) -> Result<()> {
        if tachy_counts::StatFile::has_counts(header) {
            bail!("{} has counts, not samples; read it with `tachy stat report`", self.name());
        }
        Ok(())
    }

    /// The error for a pass that ended early.
    pub fn failure(&self, error: RunError) -> anyhow::Error {
        match error {
            RunError::Input(error) => anyhow!("{} cannot be read: {error}", self.name()),
            RunError::Output(error) => output_failure(error),
        }
    }

    /// Warns of damage to the file, and gives the exit status that goes with it.
    pub fn conclude_damage(&self, damage: &[Damage]) -> Exit {
        damage.iter().for_each(|damage| warning(format_args!("{} {damage}", self.name())));
        if damage.iter().any(|damage| matches!(damage, Damage::BadRecordSize { .. })) && self.path() != "-" {
            notice(format_args!("`tachy repair -i {} -o NEW` may recover more", shell_word(self.name())));
        }
        if damage.iter().any(Damage::is_loss) { Exit::INCOMPLETE } else { Exit::SUCCESS }
    }

    /// Passes on what the recorder noted, unless it has only just said so itself.
    pub fn recall(&self, caveats: &[String]) {
        if self.quiet || self.is_fresh || self.omits_caveats {
            return;
        }
        let subject = match () {
            _ if self.is_one_of_several => format!("when {} was", self.name()),
            _ if self.are_several() => "when these were".into(),
            _ => "when this was".into(),
        };
        // perf has no notices: whatever it says while reading is a warning or an error.
        let tell = |message: String| if crate::invocation::is_perf() { warning(message) } else { notice(message) };
        caveats.iter().take(MAX_CAVEATS).for_each(|caveat| tell(format!("{subject} recorded: {caveat}")));
        if let more @ 1.. = caveats.len().saturating_sub(MAX_CAVEATS) {
            tell(format!("the recorder noted {more} more; `tachy env -i` lists them all"));
        }
    }

    /// Warns of what every view lacks and of `more` that this one does, and gives the exit status.
    pub fn conclude(&self, summary: &Summary, more: impl IntoIterator<Item = Shortfall>) -> Exit {
        let warn = |shortfall: &Shortfall| match self.is_one_of_several {
            true => warning(format_args!("{}: {shortfall}", self.name())),
            false => warning(shortfall),
        };
        let is_damage = |it: &Shortfall| matches!(it.cause(), Shortfall::Malformed(_) | Shortfall::Damaged(_));
        let all = summary.symbol_shortfalls().into_iter().chain(more).filter(|it| !self.quiet || is_damage(it));
        let (mut files, more): (Vec<_>, Vec<_>) = all.partition(|it| matches!(it.cause(), Shortfall::Symbols(_)));
        // A view that reads twice finds each problem twice.
        let mut seen = std::collections::HashSet::new();
        files.retain(|it| seen.insert(it.to_string()));
        let named = if self.verbose { files.len() } else { files.len().min(MAX_FILES_NAMED) };
        files[..named].iter().for_each(warn);
        if named < files.len() {
            warning(format_args!("symbols are missing for {} more files; -v lists them all", files.len() - named));
        }
        more.iter().for_each(warn);
        self.recall(&summary.caveats);
        summary.record_shortfalls().iter().filter(|it| !(self.quiet || self.is_fresh) || is_damage(it)).for_each(warn);
        self.conclude_damage(&summary.damage);
        if summary.is_incomplete() { Exit::INCOMPLETE } else { Exit::SUCCESS }
    }
}

/// The error for a failed write to standard output. A closed pipe stays as it is, so that `main` ends quietly.
pub(crate) fn output_failure(error: io::Error) -> anyhow::Error {
    if error.kind() == io::ErrorKind::BrokenPipe { error.into() } else { anyhow!("cannot write the output: {error}") }
}

/// Whether a file starts as a recording does.
pub(crate) fn is_recording(path: &Path) -> bool {
    tachy_files::open_regular(path).is_ok_and(tachy_format::starts_recording)
}

/// Where an operand names a function, a recording there would leave perf.data to be read in its place.
pub(crate) fn refuse_recording_as_function(operands: &[std::ffi::OsString]) -> Result<(), UsageError> {
    let mut paths = operands.iter().map(Path::new);
    match paths.find(|path| is_recording(path) || is_recording(&path.join("data"))) {
        Some(path) => Err(UsageError(format!("`{}` is a recording, not a function; name it with -i", path.display()))),
        None => Ok(()),
    }
}
