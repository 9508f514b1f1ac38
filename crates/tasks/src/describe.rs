//! Records that would bring a reader to the present state, for a file that starts in the middle of a run.

use tachy_format::record::{Comm, FileIdentity, Ksymbol, Mmap, MmapDetails, Task};
use tachy_format::{CpuMode, Record};

use crate::{DsoKind, Mapping, Tasks};

const READ_WRITE: u32 = 3;
const READ_EXECUTE: u32 = 5;
pub(crate) const MAP_SHARED: u32 = 1;
const MAP_PRIVATE: u32 = 2;
const KSYMBOL_OUT_OF_LINE: u16 = 2;

impl Tasks {
    /// Gives `add` the threads, their mappings, and the code that the kernel made. Its image and modules are left out.
    pub fn describe<E>(&self, mut add: impl FnMut(Record<'_>) -> Result<(), E>) -> Result<(), E> {
        let mut threads: Vec<_> = self.threads.iter().filter(|(tid, _)| **tid > 0).collect();
        // Readers hang mappings on the main thread, so it comes first.
        threads.sort_unstable_by_key(|(tid, state)| (state.pid, state.pid != **tid, **tid));
        for process in threads.chunk_by(|a, b| a.1.pid == b.1.pid) {
            let pid = process[0].1.pid;
            for &(&tid, state) in process {
                let parent = if tid == pid { 0 } else { pid };
                add(Record::Fork(Task {
                    pid,
                    tid,
                    parent_pid: parent,
                    parent_tid: parent,
                    time: 0,
                    is_preexisting: true,
                }))?;
                if let Some(name) = &state.name {
                    add(Record::Comm(Comm { pid, tid, name: name.as_bytes(), is_exec: false }))?;
                }
            }
            let mappings =
                self.processes.get(&pid).map(|process| process.since_exec.as_ref().unwrap_or(&process.mappings));
            mappings
                .iter()
                .flat_map(|space| space.iter())
                .try_for_each(|mapping| add(Record::Mmap(mapping.to_record(pid))))?;
        }
        self.kernel.others.iter().filter(|code| code.dso.kind == DsoKind::KernelCode).try_for_each(|code| {
            let (address, length, name) = (code.start, (code.end - code.start) as u32, &*code.dso.path);
            add(Record::Ksymbol(Ksymbol { address, length, kind: KSYMBOL_OUT_OF_LINE, flags: 0, name }))
        })
    }
}

impl Mapping {
    /// The record that makes this mapping in a process.
    pub fn to_record(&self, pid: i32) -> Mmap<'_> {
        let Self { start, end, offset, is_data, is_shared, ref dso } = *self;
        let (inode, generation) = dso.inode;
        let by_inode = FileIdentity::Inode { major: 0, minor: 0, inode, generation };
        let file = dso.build_id.as_deref().map_or(by_inode, FileIdentity::BuildId);
        Mmap {
            pid,
            tid: pid,
            start,
            length: end - start,
            offset,
            path: if dso.kind == DsoKind::Jit { b"//anon" } else { &dso.path },
            mode: CpuMode::User,
            is_data,
            is_incomplete: false,
            details: Some(MmapDetails {
                file,
                protection: if is_data { READ_WRITE } else { READ_EXECUTE },
                flags: if is_shared { MAP_SHARED } else { MAP_PRIVATE },
            }),
        }
    }
}
