//! Build ids, which have one layout as records and in the header.

use crate::bytes::{Encoder, Parsed};
use crate::record::{CpuMode, RawRecord, misc};

/// perf.data keeps at most this many bytes of a build id.
pub(crate) const MAX_BUILD_ID: usize = 20;

/// The build id of a mapped file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BuildId {
    /// The file, or a name such as `[kernel.kallsyms]`.
    pub path: Vec<u8>,
    /// The id. Old recordings pad a short one to 20 bytes with zeros.
    pub id: Vec<u8>,
    /// Whether the file is the kernel's or a process's, the host's or a guest's.
    pub mode: CpuMode,
    /// The guest's process; -1 is the host.
    pub machine_pid: i32,
}

impl BuildId {
    pub(crate) fn parse(record: RawRecord<'_>) -> Parsed<Self> {
        let mut input = record.cursor();
        let (machine_pid, id, size) = (input.i32()?, input.take(MAX_BUILD_ID as u64)?, input.section(4)?.u8()?);
        let size = if record.misc() & misc::BUILD_ID_SIZE == 0 { MAX_BUILD_ID } else { MAX_BUILD_ID.min(size.into()) };
        Ok(Self {
            path: input.c_string().to_vec(),
            id: id[..size].to_vec(),
            mode: CpuMode::of(record.misc()),
            machine_pid,
        })
    }

    pub(crate) fn misc(&self) -> u16 {
        self.mode as u16 | misc::BUILD_ID_SIZE
    }

    pub(crate) fn encode_body<'e, 'o>(&self, out: &'e mut Encoder<'o>) -> &'e mut Encoder<'o> {
        let size = self.id.len().min(MAX_BUILD_ID) as u8;
        out.i32(self.machine_pid).fixed(&self.id, MAX_BUILD_ID).fixed(&[size], 4).c_string(&self.path, 1)
    }
}
