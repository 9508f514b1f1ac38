//! The value that a row has for a key.

use std::sync::Arc;

use tachy_format::{CpuMode, DataSource};

/// The value that a row has for a key. Cells sort as a table lists them: names first, and the unknown last.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Cell {
    /// A name, as it was recorded. It may hold any character.
    Text(Arc<str>),
    /// A thread or process.
    Task {
        /// Its id.
        id: i32,
        /// Its last name.
        name: Arc<str>,
    },
    /// A CPU, a node, or a count of cycles or bytes.
    Number(u64),
    /// The start of a slice of time, in nanoseconds.
    Time(u64),
    /// Yes or no.
    Flag(bool),
    /// A function.
    Function {
        /// Its name.
        name: Arc<str>,
        /// The file that has it.
        dso: Arc<str>,
        /// Where it starts, which tells functions of one name apart; `None` if it was inlined.
        start: Option<u64>,
        /// How far into it the address is, for keys that ask.
        offset: Option<u64>,
        /// The privilege mode.
        mode: CpuMode,
    },
    /// Code in no known function.
    Address {
        /// The offset in the file, or the address where there is no file.
        offset: u64,
        /// The file.
        dso: Option<Arc<str>>,
        /// The privilege mode.
        mode: CpuMode,
    },
    /// A part of a data source.
    Source(DataSource),
    /// An address of data.
    Data {
        /// The address.
        address: u64,
        /// The variable that it is in, and how far into that.
        variable: Option<(Arc<str>, u64)>,
        /// Whose half of the address space it is in.
        mode: CpuMode,
    },
    /// Not recorded, or not found.
    Unknown,
}
