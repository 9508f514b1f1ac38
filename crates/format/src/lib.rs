//! Reading and writing perf.data: file, pipe and directory forms, compressed or not, in either byte order.
//!
//! A [`Recording`] yields its [`Header`] and then [`Chunk`]s of whole records, which [`Record::parse`] and
//! [`Sample::parse`] decode on demand. A [`Writer`] does the reverse.

mod attr;
mod bytes;
pub mod configuration;
pub mod event_name;
pub mod features;
pub mod hardware;
mod header;
pub mod note;
mod read;
pub mod record;
mod sample;
mod sample_id;
mod write;

pub use attr::{Attr, AttrFlags, BranchSampleType, ReadFormat, SampleType};
pub use bytes::{ByteOrder, Malformed, Words};
pub use features::{Features, Tags};
pub use header::{Event, Form, Header};
pub use read::{Chunk, Damage, DataSection, OpenError, ReadError, Recording, starts_recording};
pub use record::{CpuMode, RawRecord, Record, RecordKind};
pub use sample::{
    Branch, BranchFlags, BranchStack, Context, CounterValue, Counters, Cut, DEFERRED_DEPTH, DataSource, Label, Levels,
    Operation, Registers, Sample, Snoop, Tlb, UNWOUND_DEPTH, UserStack, deferred_cookie,
};
pub use sample_id::SampleId;
pub use write::{DirectoryWriter, Writer};
