//! Writing the samples of an estimate, and the mappings that name heap objects.

use std::io;
use std::sync::Arc;

use tachy_format::record::{FileIdentity, Mmap, MmapDetails};
use tachy_format::{Context, CpuMode, Header, Record, Sample, SampleId};
use tachy_tasks::Thread;
use tachy_unwind::{arch_of, has_copies};

use super::Refiner;
use super::stacks::Chain;
use crate::allocations::Heaps;
use crate::estimate::events::TIMER;

impl Refiner {
    /// Writes a sample of the timer or a watchpoint's hit, as the access that it stands for.
    pub(super) fn take_estimate(
        &mut self,
        event: usize,
        sample: Sample<'_>,
        is_shortened: bool,
        thread: &Arc<Thread>,
    ) -> io::Result<()> {
        let (Some(estimator), attr) = (&mut self.estimator, &self.source.events()[event].attr) else { return Ok(()) };
        let found = match event {
            TIMER => estimator.of_tick(&sample, attr, thread, &mut self.files),
            _ => estimator.of_hit(&sample, attr, thread, &mut self.files),
        };
        let mut chain = Chain(sample.callchain.iter().collect());
        let is_unwound = has_copies(attr) && !has_copies(&self.store.header().events()[event].attr);
        if let Some(stacks) = self.stacks.as_mut().filter(|_| is_unwound) {
            stacks.unwind((&sample, attr), is_shortened, true, thread, &mut self.files, &mut chain);
        }
        if let Some(leaf) = chain.0.iter_mut().find(|word| Context::of(**word).is_none()).filter(|it| **it == sample.ip)
        {
            *leaf = found.ip;
        }
        let sample = Sample { ip: found.ip, addr: found.address, data_src: found.source.0, raw: &found.raw, ..sample };
        self.name_object(event, &sample, thread)?;
        self.write_with_chain(event, sample, &chain, thread)
    }

    /// Follows heap objects from now on, given the events of the allocator's probes.
    pub fn name_allocations(&mut self, probes: Header) {
        self.heaps = arch_of(&self.source).map(|arch| Heaps::new(probes, arch));
    }

    /// Why heap objects may lack their names, and the fix.
    pub fn heap_problem(&self) -> Option<(String, String)> {
        self.heaps.as_ref()?.problem()
    }

    pub(super) fn follow_heaps(&mut self, record: &Record<'_>) {
        match (&mut self.heaps, record) {
            (Some(heaps), Record::Comm(comm)) if comm.is_exec => heaps.restart(comm.pid, None),
            (Some(heaps), Record::Fork(task)) if task.pid != task.parent_pid && !task.is_preexisting => {
                heaps.restart(task.pid, Some(task.parent_pid));
            }
            _ => {}
        }
    }

    /// Makes the mapping at a sample's data that of its object, or of no object. Call it before writing the sample.
    pub(super) fn name_object(&mut self, event: usize, sample: &Sample<'_>, thread: &Thread) -> io::Result<()> {
        let heaps = self.heaps.as_ref().filter(|_| sample.addr != 0);
        let Some((addresses, path)) = heaps.and_then(|heaps| heaps.correction(sample.addr, thread, &mut self.files))
        else {
            return Ok(());
        };
        let file = FileIdentity::Inode { major: 0, minor: 0, inode: 0, generation: 0 };
        let (protection, flags) = ((libc::PROT_READ | libc::PROT_WRITE) as u32, libc::MAP_PRIVATE as u32);
        let mmap = Mmap {
            pid: sample.pid,
            tid: sample.tid,
            start: addresses.start,
            length: addresses.end - addresses.start,
            offset: 0,
            path: path.as_bytes(),
            mode: CpuMode::User,
            is_data: true,
            is_incomplete: false,
            details: Some(MmapDetails { file, protection, flags }),
        };
        // Readers keep the order of records that have the same time.
        let (task, id) = (Some((sample.pid, sample.tid)), Some(sample.id));
        self.map(mmap, event, SampleId { task, id, time: sample.time, cpu: sample.cpu, ..SampleId::default() })
    }
}
