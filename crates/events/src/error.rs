//! Why a list of events was refused.

use std::io;
use std::path::PathBuf;

/// Why a list of events was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Commas, braces or modifiers are wrong.
    #[error("bad event {text:?}: {problem}")]
    Syntax {
        /// What was written.
        text: String,
        /// What is wrong with it.
        problem: String,
    },
    /// perf knows this form, and tachy does not.
    #[error("event {text:?}: {form} are not supported yet; {instead}")]
    Unsupported {
        /// What was written.
        text: String,
        /// The form.
        form: &'static str,
        /// What to write instead.
        instead: &'static str,
    },
    /// No event has this name.
    #[error("unknown event {name:?}; {}", advice(.nearest.as_deref()))]
    Unknown {
        /// What was written.
        name: String,
        /// The most alike name, if any is near.
        nearest: Option<String>,
    },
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
    pub(crate) fn syntax(text: &str, problem: impl Into<String>) -> Self {
        Self::Syntax { text: text.into(), problem: problem.into() }
    }

    pub(crate) fn unknown(name: &str, known: impl IntoIterator<Item = String>) -> Self {
        let wanted = name.to_lowercase();
        let distances = known.into_iter().map(|known| (strsim::osa_distance(&wanted, &known.to_lowercase()), known));
        let nearest = distances.min().filter(|(distance, _)| *distance <= wanted.len().div_ceil(3));
        Self::Unknown { name: name.into(), nearest: nearest.map(|(_, known)| known) }
    }
}

fn advice(nearest: Option<&str>) -> String {
    match nearest {
        Some(name) => format!("did you mean {name}?"),
        None => "give a generic event such as cycles or cpu-clock, a raw code as rNNNN, or a tracepoint as SYSTEM:NAME"
            .into(),
    }
}

fn tracefs_fix(cause: &io::Error) -> &'static str {
    if cause.kind() == io::ErrorKind::PermissionDenied { "; run as root to use tracepoints" } else { "" }
}
