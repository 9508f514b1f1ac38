//! Copying recordings with build ids or JIT-compiled code added.
//!
//! A [`Rewrite`] reads a recording once, and writes as it goes. Records that no change concerns are copied byte for byte.

mod build_ids;
mod copier;
mod identify;
mod jit;
mod pass;
mod sink;
mod sleeps;
mod traced;
mod usage;

use std::io;
use std::path::PathBuf;

pub use pass::Rewrite;
use tachy_analysis::RunError;
use tachy_format::Damage;
use tachy_format::hardware::Derivation;
pub use usage::{UsedFile, used_files};

/// What a copy has that its original lacks.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// Where build ids are added.
    pub build_ids: Option<BuildIds>,
    /// Paths with the build ids to give them, whatever the files on this machine have.
    pub known_build_ids: Vec<(Vec<u8>, Vec<u8>)>,
    /// The code in jitdump files becomes ELF files, with mappings.
    pub jit: bool,
    /// Each `sched_stat` sample becomes the thread's last `sched_switch` sample, with the wait as its period.
    pub merges_sleeps: bool,
    /// An SPE trace becomes these samples.
    pub decoding: Option<Derivation>,
    /// Only the samples from that trace are kept.
    pub strips: bool,
}

/// Where build ids are added, and for which files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuildIds {
    /// In the header's list, for the files that samples use.
    ListUsed,
    /// In the header's list, for all.
    ListAll,
    /// In the mappings that samples use. The others are left out.
    MapUsed,
    /// In every mapping.
    MapAll,
}

/// What came of a copy.
#[derive(Debug, Default)]
pub struct Rewritten {
    /// The samples in it.
    pub samples: u64,
    /// The paths that were given build ids, with those.
    pub identified: Vec<(Vec<u8>, Vec<u8>)>,
    /// Each jitdump file, with the number of ELF files made from it.
    pub dumps: Vec<(PathBuf, usize)>,
    /// What the user should know.
    pub problems: Vec<Problem>,
    /// What was wrong with the original.
    pub damage: Vec<Damage>,
}

/// Something that makes a copy less than was asked for.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    /// A file is younger than the recording.
    #[error(
        "{0} has changed since the recording was made, so its build id may be another build's; give the right one with --known-build-ids"
    )]
    Changed(PathBuf),
    /// Ids were read on a machine that may not be the recorded one.
    #[error(
        "the recording is of another kernel or machine, so the build ids of the files here may be other builds'; inject where it was made"
    )]
    Elsewhere,
    /// A file with code could not be read.
    #[error("{0} gets no build id: {1}; restore it, or give its id with --known-build-ids")]
    Unidentified(PathBuf, io::Error),
    /// No process mapped a jitdump file.
    #[error(
        "no process announced a jitdump file, so no code was added; run Python with -X perf_jit, or Node with --perf-prof"
    )]
    NoDump,
    /// A jitdump file could not be read at all.
    #[error("the code in {0} was not added: {1}; inject on the machine that recorded, before that file is removed")]
    UnreadableDump(PathBuf, io::Error),
    /// Part of a jitdump file could not be used.
    #[error("some of the code in {0} was not added: {1}")]
    DamagedDump(PathBuf, &'static str),
    /// Functions shared addresses, and the dump's clock is not the recording's.
    #[error(
        "{0}: {1} functions took over the addresses of others, and it is not known when, so names there may be wrong; record with -k 1"
    )]
    Undated(PathBuf, usize),
}

impl Problem {
    /// Whether a part of what was asked for is missing altogether.
    pub fn is_loss(&self) -> bool {
        matches!(self, Self::UnreadableDump(..))
    }
}

/// Why there is no copy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Reading the original or writing the copy failed.
    #[error(transparent)]
    Run(#[from] RunError),
    /// The recording cannot be changed in this way. The message goes after its name.
    #[error("{0}")]
    Unsuitable(&'static str),
    /// An ELF file could not be written.
    #[error(
        "cannot write {0}: {1}; the files for generated code go beside the jitdump file, so that folder must be writable"
    )]
    Image(PathBuf, io::Error),
    /// The caller asked to stop.
    #[error("interrupted")]
    Stopped,
}

/// Writing is what fails unless the code says otherwise.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Run(RunError::Output(error))
    }
}
