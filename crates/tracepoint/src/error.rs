//! What can be wrong with a blob, with one format in it, and with a format's `print fmt`.

/// Why a tracing data blob cannot be read at all.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A fixed marker is not where it belongs.
    #[error("the tracing data is damaged: the marker {0:?} is missing")]
    MissingMarker(&'static str),
    /// The blob ends inside the named part.
    #[error("the tracing data ends inside its {0}")]
    Truncated(&'static str),
    /// The layout of this version is unknown.
    #[error("the tracing data has version {0:?}; only 0.5 and 0.6 can be read")]
    Version(String),
    /// The byte order is neither little (0) nor big (1).
    #[error("the tracing data is damaged: its byte order is {0}, not 0 or 1")]
    ByteOrder(u8),
    /// The size of a `long` is neither 4 nor 8.
    #[error("the tracing data is damaged: its long size is {0}, not 4 or 8")]
    LongSize(u8),
    /// It has more formats than this, which no kernel has.
    #[error("the tracing data has more formats than the limit of {0}")]
    TooManyFormats(usize),
}

/// Why one format was left out. The others in its blob are still usable.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the format of tracepoint {event:?} {cause}")]
pub struct FormatError {
    pub(crate) event: String,
    pub(crate) cause: String,
}

/// Why a format's samples do not print exactly as its `print fmt` asks.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PrintProblem {
    /// The text is printed, with `?` for a value that cannot be worked out. Every field still shows.
    #[error("a value is shown as '?', because its print format {0}")]
    UnknownValue(String),
    /// The fields are printed as `name=value` instead of the text.
    #[error("its fields are shown as name=value, because its print format {0}")]
    FieldsOnly(String),
}
