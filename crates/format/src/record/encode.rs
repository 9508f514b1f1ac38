//! Encoding records.

use super::decoded::*;
use super::parse::COMM_SIZE;
use super::{HEADER_SIZE, RecordKind as Kind, frame, misc};
use crate::bytes::{ByteOrder, Encoder};
use crate::features::MAX_BUILD_ID;

impl Record<'_> {
    /// Appends the record. Kinds that the kernel defines end in `trailer`, from
    /// [`SampleId::to_bytes`](crate::SampleId::to_bytes). Fails, appending nothing, if the record would pass 64 KiB.
    pub fn encode(&self, trailer: &[u8], order: ByteOrder, out: &mut Vec<u8>) -> std::io::Result<()> {
        let (kind, misc) = self.header();
        let start = out.len();
        frame(kind, misc, order, out, |out| {
            self.encode_body(out);
            let size = out.out.len() - start - HEADER_SIZE;
            out.fixed(&[], size.next_multiple_of(8) - size);
            if kind.is_from_kernel() && !matches!(self, Self::Other(_) | Self::Read { .. }) {
                out.bytes(trailer);
            }
        })
    }

    fn header(&self) -> (Kind, u16) {
        let bit = |set: bool, bit: u16| if set { bit } else { 0 };
        match self {
            Self::Mmap(mmap) => {
                let has_build_id = matches!(mmap.details, Some(MmapDetails { file: FileIdentity::BuildId(_), .. }));
                let flags = bit(mmap.is_data, misc::MMAP_DATA)
                    | bit(mmap.is_incomplete, misc::MAPS_INCOMPLETE)
                    | bit(has_build_id, misc::MMAP_BUILD_ID);
                (if mmap.details.is_some() { Kind::MMAP2 } else { Kind::MMAP }, mmap.mode as u16 | flags)
            }
            Self::Comm(comm) => (Kind::COMM, bit(comm.is_exec, misc::EXEC)),
            Self::Fork(task) => (Kind::FORK, bit(task.is_preexisting, misc::EXEC)),
            Self::Exit(_) => (Kind::EXIT, 0),
            Self::Lost { .. } => (Kind::LOST, 0),
            Self::LostSamples(_) => (Kind::LOST_SAMPLES, 0),
            Self::Throttle(throttle) => (if throttle.paused { Kind::THROTTLE } else { Kind::UNTHROTTLE }, 0),
            Self::Read { .. } => (Kind::READ, 0),
            Self::Aux { .. } => (Kind::AUX, 0),
            Self::ItraceStart { .. } => (Kind::ITRACE_START, 0),
            Self::Switch(switch) => (
                if switch.other.is_some() { Kind::SWITCH_CPU_WIDE } else { Kind::SWITCH },
                bit(switch.out, misc::SWITCH_OUT) | bit(switch.preempted, misc::SWITCH_OUT_PREEMPT),
            ),
            Self::Namespaces { .. } => (Kind::NAMESPACES, 0),
            Self::Ksymbol(_) => (Kind::KSYMBOL, 0),
            Self::BpfEvent { .. } => (Kind::BPF_EVENT, 0),
            Self::Cgroup { .. } => (Kind::CGROUP, 0),
            Self::TextPoke { .. } => (Kind::TEXT_POKE, 0),
            Self::AuxOutputHwId(_) => (Kind::AUX_OUTPUT_HW_ID, 0),
            Self::DeferredCallchain { .. } => (Kind::CALLCHAIN_DEFERRED, super::CpuMode::User as u16),
            Self::BuildId(build_id) => (Kind::BUILD_ID, build_id.misc()),
            Self::FinishedRound => (Kind::FINISHED_ROUND, 0),
            Self::FinishedInit => (Kind::FINISHED_INIT, 0),
            Self::IdIndex(_) => (Kind::ID_INDEX, 0),
            Self::Auxtrace(_) => (Kind::AUXTRACE, 0),
            Self::ThreadMap(_) => (Kind::THREAD_MAP, 0),
            Self::CpuMap(_) => (Kind::CPU_MAP, 0),
            Self::StatConfig(_) => (Kind::STAT_CONFIG, 0),
            Self::Stat(_) => (Kind::STAT, 0),
            Self::StatRound { .. } => (Kind::STAT_ROUND, 0),
            Self::EventUpdate { .. } => (Kind::EVENT_UPDATE, 0),
            Self::TimeConv(_) => (Kind::TIME_CONV, 0),
            Self::Other(record) => (record.kind(), record.misc()),
        }
    }

    fn encode_body(&self, out: &mut Encoder<'_>) {
        match self {
            Self::Mmap(mmap) => encode_mmap(mmap, out),
            Self::Comm(comm) => out.i32(comm.pid).i32(comm.tid).c_string(comm.name, 1),
            Self::Fork(task) | Self::Exit(task) => {
                out.i32(task.pid).i32(task.parent_pid).i32(task.tid).i32(task.parent_tid).u64(task.time)
            }
            Self::Lost { id, count } => out.words([*id, *count]),
            Self::LostSamples(word) | Self::AuxOutputHwId(word) => out.u64(*word),
            Self::Throttle(throttle) => out.words([throttle.time, throttle.id, throttle.stream_id]),
            Self::Read { pid, tid, values } => out.i32(*pid).i32(*tid).bytes(values),
            Self::Aux { offset, size, flags } => out.words([*offset, *size, *flags]),
            Self::ItraceStart { pid, tid } | Self::Switch(Switch { other: Some((pid, tid)), .. }) => {
                out.i32(*pid).i32(*tid)
            }
            Self::Switch(_) | Self::FinishedRound | Self::FinishedInit => out,
            Self::Namespaces { pid, tid, links } => {
                out.i32(*pid).i32(*tid).long_list(links, |out, (device, inode)| out.words([*device, *inode]))
            }
            Self::Ksymbol(symbol) => {
                out.u64(symbol.address).u32(symbol.length).u16(symbol.kind).u16(symbol.flags).c_string(symbol.name, 1)
            }
            Self::BpfEvent { kind, flags, id, tag } => out.u16(*kind).u16(*flags).u32(*id).fixed(tag, 8),
            Self::Cgroup { id, path } => out.u64(*id).c_string(path, 1),
            Self::TextPoke { address, old, new } => {
                out.u64(*address).u16(old.len() as u16).u16(new.len() as u16).bytes(old).bytes(new)
            }
            Self::DeferredCallchain { cookie, frames } => {
                out.u64(*cookie).u64(frames.len() as u64).words(frames.iter())
            }
            Self::BuildId(build_id) => build_id.encode_body(out),
            Self::IdIndex(entries) => out
                .long_list(entries, |out, entry| out.words([entry.id, entry.ring, entry.cpu as u64, entry.tid as u64])),
            Self::Auxtrace(trace) => {
                out.words([trace.size, trace.offset, trace.reference]).u32(trace.ring).i32(trace.tid).i32(trace.cpu)
            }
            Self::ThreadMap(threads) => out.long_list(threads, |out, (tid, name)| {
                out.u64(*tid as u64).fixed(&name[..name.len().min(COMM_SIZE - 1)], COMM_SIZE)
            }),
            Self::CpuMap(cpus) => encode_cpu_map(cpus, out),
            Self::StatConfig(settings) => out.long_list(settings, |out, (tag, value)| out.words([*tag, *value])),
            Self::Stat(Stat { id, cpu, thread, value, enabled, running }) => {
                out.u64(*id).i32(*cpu).u32(*thread).words([*value, *enabled, *running])
            }
            Self::StatRound { is_final, time } => out.words([(*is_final).into(), *time]),
            Self::EventUpdate { id, update } => match update {
                EventUpdate::Unit(unit) => out.words([0, *id]).c_string(unit, 1),
                EventUpdate::Scale(scale) => out.words([1, *id, scale.to_bits()]),
                EventUpdate::Name(name) => out.words([2, *id]).c_string(name, 1),
                EventUpdate::Cpus(cpus) => encode_cpu_map(cpus, out.words([3, *id])),
                EventUpdate::Other(kind, payload) => out.words([*kind, *id]).bytes(payload),
            },
            Self::TimeConv(TimeConv { shift, multiplier, zero, wrap }) => {
                out.words([*shift, *multiplier, *zero]).each(wrap.as_slice(), |out, wrap| {
                    out.words([wrap.cycles, wrap.mask]).u8(wrap.has_zero.into()).u8(wrap.is_short.into())
                })
            }
            Self::Other(record) => out.bytes(record.body()),
        };
    }
}

fn encode_mmap<'e, 'o>(mmap: &Mmap<'_>, out: &'e mut Encoder<'o>) -> &'e mut Encoder<'o> {
    out.i32(mmap.pid).i32(mmap.tid).words([mmap.start, mmap.length, mmap.offset]);
    if let Some(MmapDetails { file, protection, flags }) = mmap.details {
        match file {
            FileIdentity::Inode { major, minor, inode, generation } => {
                out.u32(major).u32(minor).words([inode, generation])
            }
            FileIdentity::BuildId(id) => out.fixed(&[id.len().min(MAX_BUILD_ID) as u8], 4).fixed(id, MAX_BUILD_ID),
        };
        out.u32(protection).u32(flags);
    }
    out.c_string(mmap.path, 1)
}

/// Always a list: the one form that every perf reads.
fn encode_cpu_map<'e, 'o>(cpus: &[i32], out: &'e mut Encoder<'o>) -> &'e mut Encoder<'o> {
    out.u16(0).u16(cpus.len() as u16).each(cpus, |out, cpu| out.u16(*cpu as u16))
}
