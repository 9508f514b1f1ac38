//! The packets that Arm's statistical profiling extension writes, and the operations that they describe.

mod packets;
mod source;

use bitflags::bitflags;
pub use packets::Decoder;
pub use source::Sources;

use super::bit;
use crate::{CpuMode, Operation, Sample};

/// What is known of one sampled operation. Whatever its packets do not say is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sampled {
    /// The instruction's address.
    pub ip: u64,
    /// Where a branch went.
    pub target: u64,
    /// The data's address, without its tag.
    pub address: u64,
    /// The data's physical address.
    pub physical_address: u64,
    /// Cycles from dispatch to completion.
    pub latency: u64,
    /// The system counter.
    pub timestamp: u64,
    /// The thread, where the kernel keeps that in `CONTEXTIDR`.
    pub tid: Option<i32>,
    /// `LOAD` or `STORE`, if it was either.
    pub operation: Option<Operation>,
    /// A bit for each thing that happened to it.
    events: u64,
    /// The core's own number for where the data came from.
    source: u16,
}

bitflags! {
    /// The events that perf sorts sampled operations into. One operation can count for several.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Kinds: u16 {
        /// It refilled the L1 data cache.
        const L1D_MISS = 1;
        /// It used that cache.
        const L1D_ACCESS = 1 << 1;
        /// It missed the last-level cache.
        const LLC_MISS = 1 << 2;
        /// It used that cache.
        const LLC_ACCESS = 1 << 3;
        /// It had the page tables walked.
        const TLB_MISS = 1 << 4;
        /// It used a TLB.
        const TLB_ACCESS = 1 << 5;
        /// It was a mispredicted branch.
        const BRANCH_MISS = 1 << 6;
        /// It went to another socket.
        const REMOTE_ACCESS = 1 << 7;
        /// It was a load or a store.
        const MEMORY = 1 << 8;
        /// Any operation.
        const INSTRUCTIONS = 1 << 9;
    }
}

impl Sampled {
    /// The events that it counts for.
    pub fn kinds(&self) -> Kinds {
        let by_bit = [
            (2, Kinds::L1D_ACCESS),
            (3, Kinds::L1D_MISS),
            (4, Kinds::TLB_ACCESS),
            (5, Kinds::TLB_MISS),
            (7, Kinds::BRANCH_MISS),
            (8, Kinds::LLC_ACCESS),
            (9, Kinds::LLC_MISS),
            (10, Kinds::REMOTE_ACCESS),
        ];
        let happened = by_bit.into_iter().filter_map(|(number, kind)| bit(self.events, number).then_some(kind));
        happened.chain(self.operation.map(|_| Kinds::MEMORY)).chain([Kinds::INSTRUCTIONS]).collect()
    }

    /// A sample with all that the packets give, but for its thread and time.
    pub fn to_sample(&self, sources: Sources) -> Sample<'static> {
        Sample {
            misc: if bit(self.ip, 63) { CpuMode::Kernel } else { CpuMode::User } as u16,
            ip: self.ip,
            addr: self.address,
            phys_addr: self.physical_address,
            weight: self.latency,
            data_src: self.data_source(sources),
            ..Sample::default()
        }
    }
}
