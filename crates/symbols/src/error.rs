//! Why names or lines are missing.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::build_id::hex;

/// Why a file's symbols, or some of them, cannot be had. Displays as one line with the file, the cause and the fix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unavailable {
    /// No file of that name or build id exists.
    #[error("{path}: not found; give a folder that holds a copy with --symfs, or set DEBUGINFOD_URLS")]
    NotFound {
        /// The first place that was tried.
        path: PathBuf,
    },
    /// The file is another build than the recorded one.
    #[error(
        "{path}: not used, because its build id is {} and the recorded one is {}; record again, or give the original with --symfs",
        found.as_deref().map_or("missing".into(), hex),
        hex(recorded)
    )]
    BuildIdMismatch {
        /// The file that was refused.
        path: PathBuf,
        /// The build id that was wanted.
        recorded: Vec<u8>,
        /// The file's own, if it has one.
        found: Option<Vec<u8>>,
    },
    /// The file has no build id, and differs from the one that was recorded.
    #[error(
        "{path}: not used, because it has changed since it was recorded; record again, or give the original with --symfs"
    )]
    OtherBuild {
        /// The file that was refused.
        path: PathBuf,
    },
    /// A debug file's checksum or id is not the one that its program asks for.
    #[error("{path}: not used, because it is the debug file of another build; install or rebuild the one that matches")]
    StaleDebugFile {
        /// The file that was refused.
        path: PathBuf,
    },
    /// A dwz or split DWARF file is missing.
    #[error("{path}: not found, so inlined functions are missing; restore this debug file or rebuild")]
    DebugFileNotFound {
        /// The file as the debug information names it.
        path: PathBuf,
    },
    /// The recording is not known to be from the running kernel, and no copy of that kernel's symbols was found.
    #[error("[kernel.kallsyms]: not known to be the running kernel; give its symbols with --kallsyms or --vmlinux")]
    OtherKernel,
    /// The recording's vdso is not known to be this machine's, and no copy was found.
    #[error(
        "[vdso]: not known to be this machine's; copy the recording machine's ~/.debug here, or set DEBUGINFOD_URLS"
    )]
    OtherVdso,
    /// Every address in kallsyms is zero.
    #[error(
        "{path}: the kernel hid its addresses; read it as root with kernel.kptr_restrict below 2, or set kernel.kptr_restrict=0 and kernel.perf_event_paranoid=1"
    )]
    Restricted {
        /// The kallsyms file.
        path: PathBuf,
    },
    /// The recording does not say where the kernel was loaded, so an image is taken to be at its link address.
    #[error(
        "{path}: the recording does not say where the kernel was loaded, so names are wrong if it was moved (KASLR); use --kallsyms, or record as root"
    )]
    UnknownKernelAddress {
        /// The kernel image.
        path: PathBuf,
    },
    /// The file cannot be opened, or is not what it should be.
    #[error("{path}: {cause}; check the file, or give a good copy with --symfs")]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A file that the user named cannot be used. Nothing else is tried in its place.
    #[error("{flag} {path}: {cause}; give the recorded kernel's file, or leave {flag} out")]
    GivenFile {
        /// `--kallsyms` or `--vmlinux`.
        flag: &'static str,
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A download was used, but could not be kept.
    #[error("{path}: cannot keep the download ({cause}); set DEBUGINFOD_CACHE_PATH to a folder that you can write")]
    CacheUnwritable {
        /// The cache entry.
        path: PathBuf,
        /// What went wrong.
        cause: String,
    },
    /// A debuginfod server failed, or could not be reached.
    #[error("{url}: {cause}; {fix}")]
    Download {
        /// The server, without any password.
        url: String,
        /// What went wrong.
        cause: String,
        /// What to do about it.
        fix: &'static str,
    },
}

impl Unavailable {
    pub(crate) fn unreadable(path: &Path, cause: impl Display) -> Self {
        Self::Unreadable { path: path.into(), cause: cause.to_string() }
    }

    /// Restates a failure as the fault of a file given with `flag`.
    pub(crate) fn blame(self, flag: &'static str) -> Self {
        let (path, cause) = match self {
            Self::NotFound { path } => (path, "not found".into()),
            Self::Unreadable { path, cause } => (path, cause),
            Self::BuildIdMismatch { path, recorded, found } => {
                let found = found.as_deref().map_or("missing".into(), hex);
                (path, format!("its build id is {found} and the recorded one is {}", hex(&recorded)))
            }
            other => return other,
        };
        Self::GivenFile { flag, path, cause }
    }
}

/// What went wrong on the way to one binary's names and lines, each problem once.
#[derive(Default)]
pub(crate) struct Problems(Mutex<Vec<Unavailable>>);

impl Problems {
    pub fn add(&self, problem: Unavailable) {
        let mut problems = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !problems.contains(&problem) {
            problems.push(problem);
        }
    }

    /// Keeps the error of a step that the search can do without. A candidate that does not exist is no problem.
    pub fn note<T>(&self, result: Result<T, Unavailable>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            Err(Unavailable::NotFound { .. }) => {}
            Err(problem) => self.add(problem),
        }
        None
    }

    pub fn list(&self) -> Vec<Unavailable> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The best explanation of a search that found nothing.
    pub fn first_or(&self, otherwise: Unavailable) -> Unavailable {
        self.list().into_iter().next().unwrap_or(otherwise)
    }
}
