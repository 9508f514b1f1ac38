//! Which thread a CPU was running, for samples from a hardware trace that does not say.

use hashbrown::HashMap;
use tachy_format::record::Switch;
use tachy_format::{Chunk, Header, RawRecord, Record, Sample};

use super::scan::Entry;

/// More CPUs than any machine has. Only noise gets past it.
const MAX_CPUS: usize = 1 << 16;

/// The process and thread on each CPU. A process of -1 is whichever the thread is known to be in.
#[derive(Default)]
pub(super) struct Running(HashMap<u32, (i32, i32)>);

impl Running {
    /// Takes in a record, in time order.
    pub fn follow(&mut self, raw: RawRecord<'_>, record: &Record<'_>, header: &Header) {
        let trailer = || header.trailer_of(raw).map(|(_, trailer)| trailer).unwrap_or_default();
        let (cpu, task) = match *record {
            Record::Switch(Switch { out: true, other, .. }) => (trailer().cpu, other),
            Record::Switch(_) => (trailer().cpu, trailer().task),
            Record::ItraceStart { pid, tid } => (trailer().cpu, Some((pid, tid))),
            // The thread that the trace was opened on is the best guess until a switch says otherwise.
            Record::Auxtrace(trace) if !self.0.contains_key(&(trace.cpu as u32)) => {
                (Some(trace.cpu as u32), Some((-1, trace.tid)))
            }
            _ => return,
        };
        if let Some((cpu, task)) = cpu.zip(task) {
            self.set(cpu, task);
        }
    }

    /// The process and thread of a sample from the trace.
    pub fn task_of(&mut self, entry: &Entry, chunk: &Chunk) -> (i32, i32) {
        let attr = &chunk.header().events()[entry.event as usize].attr;
        let cpu = chunk.record_at(entry.offset as usize).and_then(|record| Sample::parse(record, attr).ok()?.cpu);
        match cpu.and_then(|cpu| self.0.get(&cpu)) {
            Some(&(pid, tid)) if entry.tid == -1 || entry.tid == tid => (pid, tid),
            _ => {
                cpu.into_iter().for_each(|cpu| self.set(cpu, (-1, entry.tid)));
                (-1, entry.tid)
            }
        }
    }

    fn set(&mut self, cpu: u32, task: (i32, i32)) {
        if self.0.len() >= MAX_CPUS {
            self.0.clear();
        }
        self.0.insert(cpu, task);
    }
}
