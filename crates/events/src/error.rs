//! Why a list of events was refused.

use std::io;
use std::path::PathBuf;

use crate::syntax::Word;

/// Why a list of events was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is malformed, or a value does not fit.
    #[error("bad event: {problem}")]
    Syntax {
        /// What is wrong.
        problem: String,
        /// Where.
        #[source]
        place: Place,
    },
    /// This machine has no event, PMU or term of this name.
    #[error("unknown {what} {name:?}; {}", .nearest.as_ref().map_or(.advice.to_string(), |name| format!("did you mean {name}?")))]
    Unknown {
        /// What kind of name was expected.
        what: &'static str,
        /// What was written.
        name: String,
        /// The most alike name, if any is near.
        nearest: Option<String>,
        /// What to do if none is.
        advice: Box<str>,
        /// Where it was written.
        #[source]
        place: Place,
    },
    /// `--filter` came first.
    #[error("a filter must follow the -e whose tracepoints it applies to")]
    StrayFilter,
    /// `--filter` followed an event that is no tracepoint.
    #[error("only tracepoints take a filter, and {0:?} is none; give it an -e of its own, after the filter")]
    CannotFilter(String),
    /// `PERF_CPUID` names no CPU.
    #[error("PERF_CPUID={0:?} names no CPU; write it as GenuineIntel-6-4F-1, AuthenticAMD-25-11-0 or 0x410fd0c0")]
    CpuId(String),
    /// `SYSFS_PATH` is no sysfs tree.
    #[error("SYSFS_PATH={} is not a folder; unset it, or name a copy of /sys", .0.display())]
    Sysfs(PathBuf),
    /// A file of imported tables could not be used.
    #[error(transparent)]
    Tables(#[from] tachy_tables::Error),
    /// A tracepoint was named, and the catalogue has no tracefs.
    #[error("the tracepoint {0:?} needs tracefs; mount it with `sudo mount -t tracefs nodev /sys/kernel/tracing`")]
    NoTracefs(String),
    /// A file of tracefs could not be read.
    #[error("cannot read {}: {cause}{}", .path.display(), tracefs_fix(.cause))]
    Tracefs {
        /// The file.
        path: PathBuf,
        /// Why.
        cause: io::Error,
    },
}

impl Error {
    /// What is wrong, for use within another message.
    pub(crate) fn problem(self) -> String {
        if let Self::Syntax { problem, .. } = self { problem } else { self.to_string() }
    }
}

/// Where a mistake is. It is the source of its [`Error`], so it can be found through any wrapper.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("column {} of {:?}", .before.chars().count() + 1, format!("{before}{after}"))]
pub struct Place {
    /// The text up to the mistake.
    pub before: Box<str>,
    /// The text from there on.
    pub after: Box<str>,
}

impl Word<'_> {
    fn place(&self) -> Place {
        let (before, after) = self.source.split_at(self.start);
        Place { before: before.into(), after: after.into() }
    }

    pub(crate) fn error(&self, problem: impl Into<String>) -> Error {
        Error::Syntax { problem: problem.into(), place: self.place() }
    }

    /// The error for a name whose meaning is plain, so that no other is suggested.
    pub(crate) fn lacking(&self, advice: &str) -> Error {
        self.unknown("event", [], advice)
    }

    pub(crate) fn unknown(&self, what: &'static str, known: impl IntoIterator<Item = String>, advice: &str) -> Error {
        let wanted = self.text.to_lowercase();
        let reach = wanted.len().div_ceil(3);
        let alike = known.into_iter().filter(|known| known.len().abs_diff(wanted.len()) <= reach);
        let distances = alike.map(|known| (strsim::osa_distance(&wanted, &known.to_lowercase()), known));
        let nearest = distances.min().filter(|(distance, _)| (1..=reach).contains(distance)).map(|(_, known)| known);
        Error::Unknown { what, name: self.text.into(), nearest, advice: advice.into(), place: self.place() }
    }
}

fn tracefs_fix(cause: &io::Error) -> &'static str {
    if cause.kind() == io::ErrorKind::PermissionDenied { "; run as root to use tracepoints" } else { "" }
}
