//! Decoding records.

use super::decoded::*;
use super::{CpuMode, RawRecord, RecordKind as Kind, misc};
use crate::bytes::{Cursor, Malformed, Parsed, until_nul};
use crate::features::{BuildId, MAX_BUILD_ID};

/// The bytes of a thread's name in a THREAD_MAP.
pub(super) const COMM_SIZE: usize = 16;

impl<'a> Record<'a> {
    /// Decodes a record. Samples, and kinds that have no decoded form, come back as [`Record::Other`].
    pub fn parse(record: RawRecord<'a>) -> Result<Self, Malformed> {
        let input = &mut record.cursor();
        let flag = |bit| record.misc() & bit != 0;
        Ok(match record.kind() {
            Kind::MMAP | Kind::MMAP2 => Self::Mmap(mmap(record)?),
            Kind::COMM => Self::Comm(Comm {
                pid: input.i32()?,
                tid: input.i32()?,
                name: input.c_string(),
                is_exec: flag(misc::EXEC),
            }),
            Kind::FORK => Self::Fork(task(record)?),
            Kind::EXIT => Self::Exit(task(record)?),
            Kind::LOST => Self::Lost { id: input.u64()?, count: input.u64()? },
            Kind::LOST_SAMPLES => Self::LostSamples(input.u64()?),
            Kind::THROTTLE | Kind::UNTHROTTLE => Self::Throttle(Throttle {
                paused: record.kind() == Kind::THROTTLE,
                time: input.u64()?,
                id: input.u64()?,
                stream_id: input.u64()?,
            }),
            Kind::READ => Self::Read { pid: input.i32()?, tid: input.i32()?, values: input.rest() },
            Kind::AUX => Self::Aux { offset: input.u64()?, size: input.u64()?, flags: input.u64()? },
            Kind::ITRACE_START => Self::ItraceStart { pid: input.i32()?, tid: input.i32()? },
            Kind::SWITCH | Kind::SWITCH_CPU_WIDE => Self::Switch(Switch {
                out: flag(misc::SWITCH_OUT),
                preempted: flag(misc::SWITCH_OUT_PREEMPT),
                other: if record.kind() == Kind::SWITCH { None } else { Some((input.i32()?, input.i32()?)) },
            }),
            Kind::NAMESPACES => Self::Namespaces {
                pid: input.i32()?,
                tid: input.i32()?,
                links: input.long_list(|input| Ok((input.u64()?, input.u64()?)))?,
            },
            Kind::KSYMBOL => Self::Ksymbol(Ksymbol {
                address: input.u64()?,
                length: input.u32()?,
                kind: input.u16()?,
                flags: input.u16()?,
                name: input.c_string(),
            }),
            Kind::BPF_EVENT => {
                Self::BpfEvent { kind: input.u16()?, flags: input.u16()?, id: input.u32()?, tag: input.take(8)? }
            }
            Kind::CGROUP => Self::Cgroup { id: input.u64()?, path: input.c_string() },
            Kind::TEXT_POKE => {
                let (address, old, new) = (input.u64()?, input.u16()?, input.u16()?);
                Self::TextPoke { address, old: input.take(old.into())?, new: input.take(new.into())? }
            }
            Kind::AUX_OUTPUT_HW_ID => Self::AuxOutputHwId(input.u64()?),
            Kind::CALLCHAIN_DEFERRED => Self::DeferredCallchain {
                cookie: input.u64()?,
                frames: input.u64().and_then(|count| input.words(count))?,
            },
            _ => return Self::parse_from_recorder(record),
        })
    }

    fn parse_from_recorder(record: RawRecord<'a>) -> Parsed<Self> {
        let input = &mut record.cursor();
        Ok(match record.kind() {
            Kind::BUILD_ID => Self::BuildId(BuildId::parse(record)?),
            Kind::FINISHED_ROUND => Self::FinishedRound,
            Kind::FINISHED_INIT => Self::FinishedInit,
            Kind::ID_INDEX => Self::IdIndex(input.long_list(|input| {
                Ok(IdIndexEntry {
                    id: input.u64()?,
                    ring: input.u64()?,
                    cpu: input.u64()? as i64,
                    tid: input.u64()? as i64,
                })
            })?),
            Kind::AUXTRACE => Self::Auxtrace(Auxtrace {
                size: input.u64()?,
                offset: input.u64()?,
                reference: input.u64()?,
                ring: input.u32()?,
                tid: input.i32()?,
                cpu: input.i32()?,
            }),
            Kind::THREAD_MAP => Self::ThreadMap(
                input.long_list(|input| Ok((input.u64()? as i64, until_nul(input.take(COMM_SIZE as u64)?))))?,
            ),
            Kind::CPU_MAP => Self::CpuMap(cpu_map(input)?),
            Kind::STAT_CONFIG => Self::StatConfig(input.long_list(|input| Ok((input.u64()?, input.u64()?)))?),
            Kind::STAT => Self::Stat(Stat {
                id: input.u64()?,
                cpu: input.i32()?,
                thread: input.u32()?,
                value: input.u64()?,
                enabled: input.u64()?,
                running: input.u64()?,
            }),
            Kind::STAT_ROUND => Self::StatRound { is_final: input.u64()? == 1, time: input.u64()? },
            Kind::EVENT_UPDATE => {
                let (kind, id) = (input.u64()?, input.u64()?);
                let update = match kind {
                    0 => EventUpdate::Unit(input.c_string()),
                    1 => EventUpdate::Scale(f64::from_bits(input.u64()?)),
                    2 => EventUpdate::Name(input.c_string()),
                    3 => EventUpdate::Cpus(cpu_map(input)?),
                    _ => EventUpdate::Other(kind, input.rest()),
                };
                Self::EventUpdate { id, update }
            }
            Kind::TIME_CONV => Self::TimeConv(TimeConv {
                shift: input.u64()?,
                multiplier: input.u64()?,
                zero: input.u64()?,
                wrap: time_wrap(input).ok(),
            }),
            _ => Self::Other(record),
        })
    }
}

fn mmap(record: RawRecord<'_>) -> Parsed<Mmap<'_>> {
    let input = &mut record.cursor();
    let flag = |bit| record.misc() & bit != 0;
    let (pid, tid, start, length, offset) = (input.i32()?, input.i32()?, input.u64()?, input.u64()?, input.u64()?);
    let mut details = None;
    if record.kind() == Kind::MMAP2 {
        let file = if flag(misc::MMAP_BUILD_ID) {
            let size = usize::from(input.section(4)?.u8()?).min(MAX_BUILD_ID);
            FileIdentity::BuildId(&input.take(MAX_BUILD_ID as u64)?[..size])
        } else {
            FileIdentity::Inode {
                major: input.u32()?,
                minor: input.u32()?,
                inode: input.u64()?,
                generation: input.u64()?,
            }
        };
        details = Some(MmapDetails { file, protection: input.u32()?, flags: input.u32()? });
    }
    Ok(Mmap {
        pid,
        tid,
        start,
        length,
        offset,
        path: input.c_string(),
        mode: CpuMode::of(record.misc()),
        is_data: flag(misc::MMAP_DATA),
        is_incomplete: flag(misc::MAPS_INCOMPLETE),
        details,
    })
}

fn task(record: RawRecord<'_>) -> Parsed<Task> {
    let input = &mut record.cursor();
    Ok(Task {
        pid: input.i32()?,
        parent_pid: input.i32()?,
        tid: input.i32()?,
        parent_tid: input.i32()?,
        time: input.u64()?,
        is_preexisting: record.misc() & misc::EXEC != 0,
    })
}

fn time_wrap(input: &mut Cursor<'_>) -> Parsed<TimeWrap> {
    Ok(TimeWrap { cycles: input.u64()?, mask: input.u64()?, has_zero: input.u8()? != 0, is_short: input.u8()? != 0 })
}

/// A CPU map is a list, a bit mask or a range.
fn cpu_map(input: &mut Cursor<'_>) -> Parsed<Vec<i32>> {
    match input.u16()? {
        0 => {
            let count = input.u16()?;
            input.repeat(count.into(), |input| input.u16().map(|cpu| if cpu == u16::MAX { -1 } else { cpu.into() }))
        }
        1 => {
            let (count, word_size) = (input.u16()?.into(), input.u16()?);
            let words = match word_size {
                4 => input.repeat(count, |input| input.u32().map(u64::from))?,
                8 => input.u32().and_then(|_padding| input.repeat(count, Cursor::u64))?,
                _ => return Err(Malformed),
            };
            let bits = usize::from(word_size) * 8;
            Ok((0..words.len() * bits)
                .filter(|cpu| words[cpu / bits] >> (cpu % bits) & 1 != 0)
                .map(|cpu| cpu as i32)
                .collect())
        }
        2 => {
            let (any, first, last) = (input.section(2)?.u8()? != 0, input.u16()?, input.u16()?);
            Ok(any.then_some(-1).into_iter().chain((first..=last).map(i32::from)).collect())
        }
        _ => Err(Malformed),
    }
}
