//! What can be wrong with a recording.

use std::io;

use crate::features::FeatureId;
use crate::record::RecordKind;

/// Why nothing can be read. The message goes after the file's name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// The system refused.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// There are no bytes.
    #[error("is empty, not a recording; record again")]
    Empty,
    /// A directory that is not in the directory form.
    #[error("is a directory with no recording in it (no file named `data`); name a perf.data file")]
    Directory,
    /// Another kind of file, named here.
    #[error("is {0}, not a perf.data recording; {1}")]
    OtherKind(&'static str, &'static str),
    /// The file form needs seeking.
    #[error(
        "is a recording in the file form, which cannot be read through a pipe; name the file with -i, or record with -o -"
    )]
    NotSeekable,
    /// The part that describes the samples is missing or impossible.
    #[error("is a damaged recording: {0}, so no sample can be read; copy or record it again")]
    BadHeader(&'static str),
    /// It states a version that this reader does not know: of what, and which.
    #[error("has version {1:?} of {0}, and this tachy knows only version 1; read it with a later tachy")]
    LaterVersion(&'static str, String),
    /// Past one of the stated limits.
    #[error("has {0}, which is over the limit; it is probably damaged")]
    OverLimit(&'static str),
}

/// The system failed in the middle of a recording.
pub type ReadError = io::Error;

/// Something that is missing from a recording whose other records can be read. The message goes after the file's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Damage {
    /// The file ends before its records do.
    #[error(
        "is cut short: {missing} of {expected} bytes of records are missing ({:.1}%), and so is what its recorder wrote at the end; copy it again",
        100.0 * *.missing as f64 / *.expected as f64
    )]
    Cut {
        /// Bytes of records that are not there or not whole.
        missing: u64,
        /// Bytes of records that the header promises.
        expected: u64,
    },
    /// The records are whole, but the file ends within the features.
    #[error(
        "is cut short: every sample is there, but {missing} of its {expected} header features are missing; copy it again"
    )]
    FeaturesCut {
        /// Features that are not whole.
        missing: usize,
        /// Features that the header promises.
        expected: usize,
    },
    /// The recorder never wrote the final header.
    #[error(
        "was never finished (its recorder was killed, ran out of space or is still running): it has {whole} bytes of records{}, \
         and whatever came later is missing",
        if *.partial > 0 { format!(" and {} more that are not a whole one", .partial) } else { String::new() }
    )]
    Unfinished {
        /// Bytes of whole records.
        whole: u64,
        /// Bytes after them.
        partial: u64,
    },
    /// A stream with no stated length ends within a record.
    #[error(
        "is cut short: it ends {partial} bytes into a record after {whole} whole bytes, and whatever came later is missing"
    )]
    EndsInRecord {
        /// Bytes of whole records.
        whole: u64,
        /// Bytes after them.
        partial: u64,
    },
    /// A record's size is impossible, so the next cannot be found.
    #[error(
        "is damaged at offset {offset:#x}: a record has an impossible size, so the rest, at least {skipped} bytes, was not read"
    )]
    BadRecordSize {
        /// Where the record is.
        offset: u64,
        /// Bytes from there to the end, as far as they are known.
        skipped: u64,
    },
    /// Bytes that are not records were passed over while salvaging.
    #[error("is damaged in {places} place{}, where {bytes} bytes that are not records were skipped", if *places == 1 { "" } else { "s" })]
    Skipped {
        /// How many stretches.
        places: u64,
        /// Their size in all.
        bytes: u64,
    },
    /// The compressed stream is damaged; nothing after this point in it can be read.
    #[error("is damaged at offset {offset:#x}: {reason}, so the compressed records from there on were not read")]
    BadCompression {
        /// Where the compressed record is.
        offset: u64,
        /// What is wrong.
        reason: String,
    },
    /// A file of the directory form is not there, though a later one is.
    #[error("has no file data.{0}, so the samples in it are missing; copy the whole directory again")]
    MissingPart(u32),
    /// Records add more to the header than is kept.
    #[error("has more records that describe it than the limit allows, so later names and build ids are missing")]
    HeaderOverLimit,
    /// A record that describes the events or their symbols could not be used.
    #[error("has an unusable {} record, so what it describes is missing", .0.name().unwrap_or_default())]
    BadHeaderRecord(RecordKind),
    /// There are notes in a layout that this reader does not know.
    #[error("has notes of a later tachy, so the names in them are missing; read it with a later tachy")]
    LaterNotes,
    /// A feature could not be decoded. The records are not affected.
    #[error("has an unreadable {0} header feature, which was left out")]
    BadFeature(FeatureId),
    /// A feature would take the header's over their limit. The records are not affected.
    #[error("has header features of more than the limit of 100 MiB, so its {0} feature was left out")]
    FeatureOverLimit(FeatureId),
    /// This many bytes of an SPE trace are no packets.
    #[error("has {0} bytes in its SPE trace that are not packets, so the operations around them were skipped")]
    BadTrace(u64),
    /// A pipe's records are followed by text, as when the recorder's messages go to the same place.
    #[error("ends in {0} bytes of text, which were skipped; keep standard error out of the pipe")]
    TrailingText(u64),
}

impl Damage {
    /// Whether the recording is incomplete, rather than whole with a blemish.
    pub fn is_loss(&self) -> bool {
        !matches!(self, Self::TrailingText(_) | Self::BadFeature(_) | Self::FeatureOverLimit(_) | Self::BadTrace(_))
    }
}
