//! Decoding header features.

use super::*;
use crate::attr::Attr;
use crate::bytes::{Cursor, Malformed, Parsed};
use crate::header::Header;
use crate::note::Note;
use crate::record::RawRecord;

impl Header {
    /// Takes in one feature. Features must come in the order of their numbers, as they do in every recording.
    pub(crate) fn decode_feature(&mut self, id: FeatureId, bytes: &[u8]) -> Parsed<()> {
        let input = &mut Cursor::new(bytes, self.byte_order);
        let features = &mut self.features;
        match id {
            FeatureId::TRACING_DATA => features.tracing_data = Some(bytes.to_vec()),
            // One by one, so that those before a damaged entry are kept.
            FeatureId::BUILD_ID => {
                _ = input.until_end(|input| build_id(input).map(|id| features.build_ids.push(id)))?
            }
            FeatureId::HOSTNAME => features.hostname = Some(input.string()?),
            FeatureId::OSRELEASE => {
                features.os_release = Some(input.string()?);
                let notes = RawRecord::all(input.rest(), input.order).filter(|record| Note::is_in(*record));
                features.late_notes = notes.flat_map(|record| record.bytes()).copied().collect();
            }
            FeatureId::VERSION => features.version = Some(input.string()?),
            FeatureId::ARCH => features.arch = Some(input.string()?),
            FeatureId::NRCPUS => {
                features.cpu_counts = Some(CpuCounts { available: input.u32()?, online: input.u32()? })
            }
            FeatureId::CPUDESC => features.cpu_description = Some(input.string()?),
            FeatureId::CPUID => features.cpuid = Some(input.string()?),
            FeatureId::TOTAL_MEM => features.total_memory_kb = Some(input.u64()?),
            FeatureId::CMDLINE => features.command_line = input.list(Cursor::string)?,
            FeatureId::EVENT_DESC => self.name_events(event_names(input)?),
            FeatureId::CPU_TOPOLOGY => features.cpu_topology = Some(cpu_topology(input, features.cpu_counts)?),
            FeatureId::NUMA_TOPOLOGY => features.numa_nodes = input.list(numa_node)?,
            FeatureId::BRANCH_STACK => features.branch_stack = true,
            FeatureId::PMU_MAPPINGS => {
                features.pmu_mappings = input.list(|input| Ok((input.u32()?, input.string()?)))?
            }
            FeatureId::GROUP_DESC => features.groups = input.list(group)?,
            FeatureId::AUXTRACE => features.auxtrace_index = Some(auxtrace_index(input)?),
            FeatureId::STAT => features.stat = true,
            FeatureId::CACHE => features.caches = input.u32().and_then(|_version| input.list(cache))?,
            FeatureId::SAMPLE_TIME => features.sample_times = Some(two_words(input)?),
            FeatureId::MEM_TOPOLOGY => features.memory_topology = Some(memory_topology(input)?),
            FeatureId::CLOCKID => features.clock_resolution_ns = Some(input.u64()?),
            FeatureId::DIR_FORMAT => features.directory_version = Some(input.u64()?),
            FeatureId::BPF_PROG_INFO => features.bpf_programs = input.list(bpf_program)?,
            FeatureId::BPF_BTF => features.bpf_btf = input.list(btf)?,
            FeatureId::COMPRESSED => features.compression = Some(compression(input)?),
            FeatureId::CPU_PMU_CAPS => features.cpu_pmu_caps = Some(input.list(two_strings)?),
            FeatureId::CLOCK_DATA => features.clock = Some(clock(input)?),
            FeatureId::HYBRID_TOPOLOGY => features.hybrid_cpus = input.list(two_strings)?,
            FeatureId::PMU_CAPS => features.take_capabilities(input.list(pmu_caps)?),
            FeatureId::CPU_DOMAIN_INFO => features.scheduler_domains = Some(scheduler_domains(input)?),
            FeatureId::E_MACHINE => features.elf_machine = Some((input.u32()?, input.u32()?)),
            FeatureId::CLN_SIZE => features.cache_line_size = Some(input.u32()?),
            _ => {
                features.other.insert(id, bytes.to_vec());
                if id == FeatureId::SIMPLEPERF_META_INFO {
                    self.name_events_from_simpleperf();
                }
            }
        }
        Ok(())
    }

    fn name_events(&mut self, names: Vec<(Option<u64>, String)>) {
        if self.events.is_empty() {
            self.early_names = names.into_iter().map(|(_, name)| name).collect();
            return;
        }
        for (position, (id, name)) in names.into_iter().enumerate() {
            let index = id.and_then(|id| self.event_with_id(id)).unwrap_or(position);
            if let Some(event) = self.events.get_mut(index) {
                event.name = Some(name);
            }
        }
    }
}

/// The first id and the name of each event.
fn event_names(input: &mut Cursor<'_>) -> Parsed<Vec<(Option<u64>, String)>> {
    let (count, attr_size) = (input.u32()?, input.u32()?);
    input.repeat(count.into(), |input| {
        let (_attr, ids, name) = (Attr::parse_sized(input, attr_size.into())?, input.u32()?, input.string()?);
        Ok((input.words(ids.into())?.get(0), name))
    })
}

fn build_id(input: &mut Cursor<'_>) -> Parsed<BuildId> {
    let record = RawRecord::first(input.rest(), input.order).ok_or(Malformed)?;
    input.take(record.bytes().len() as u64)?;
    BuildId::parse(record)
}

/// perf puts a count before the entries, and simpleperf does not.
fn auxtrace_index(input: &mut Cursor<'_>) -> Parsed<Vec<(u64, u64)>> {
    if input.rest().len().is_multiple_of(16) { input.until_end(two_words) } else { input.long_list(two_words) }
}

fn two_words(input: &mut Cursor<'_>) -> Parsed<(u64, u64)> {
    Ok((input.u64()?, input.u64()?))
}

fn two_strings(input: &mut Cursor<'_>) -> Parsed<(String, String)> {
    Ok((input.string()?, input.string()?))
}

fn cpu_topology(input: &mut Cursor<'_>, counts: Option<CpuCounts>) -> Parsed<CpuTopology> {
    let (sockets, cores) = (input.list(Cursor::string)?, input.list(Cursor::string)?);
    let mut topology = CpuTopology { sockets, cores, ..CpuTopology::default() };
    // Each later part is absent from older recordings, and a pipe may leave a few bytes of padding in its place.
    let goes_on = |input: &Cursor<'_>| input.rest().len() >= 8;
    if let Some(counts) = counts.filter(|_| goes_on(input)) {
        let place = |input: &mut Cursor<'_>| Ok(CpuPlace { core: input.i32()?, socket: input.i32()?, die: -1 });
        topology.cpus = input.repeat(counts.available.into(), place)?;
        if goes_on(input) {
            topology.dies = input.list(Cursor::string)?;
            for cpu in &mut topology.cpus {
                cpu.die = input.i32()?;
            }
        }
    }
    Ok(topology)
}

fn numa_node(input: &mut Cursor<'_>) -> Parsed<NumaNode> {
    Ok(NumaNode { id: input.u32()?, total_kb: input.u64()?, free_kb: input.u64()?, cpus: input.string()? })
}

fn group(input: &mut Cursor<'_>) -> Parsed<Group> {
    Ok(Group { name: input.string()?, leader: input.u32()?, members: input.u32()? })
}

fn cache(input: &mut Cursor<'_>) -> Parsed<Cache> {
    Ok(Cache {
        level: input.u32()?,
        line_size: input.u32()?,
        sets: input.u32()?,
        ways: input.u32()?,
        kind: input.string()?,
        size: input.string()?,
        cpus: input.string()?,
    })
}

fn memory_topology(input: &mut Cursor<'_>) -> Parsed<MemoryTopology> {
    let (_version, block_size) = two_words(input)?;
    let nodes = input.long_list(|input| {
        let (id, _size, block_count) = (input.u64()?, input.u64()?, input.u64()?);
        Ok(MemoryNode { id, block_count, blocks: input.words(block_count.div_ceil(64))?.iter().collect() })
    })?;
    Ok(MemoryTopology { block_size, nodes })
}

fn bpf_program(input: &mut Cursor<'_>) -> Parsed<BpfProgram> {
    let (info_size, data_size, arrays) = (input.u32()?, input.u32()?, input.u64()?);
    Ok(BpfProgram {
        arrays,
        info: input.take(info_size.into())?.to_vec(),
        data: input.take(data_size.into())?.to_vec(),
    })
}

fn btf(input: &mut Cursor<'_>) -> Parsed<(u32, Vec<u8>)> {
    let (id, size) = (input.u32()?, input.u32()?);
    Ok((id, input.take(size.into())?.to_vec()))
}

fn compression(input: &mut Cursor<'_>) -> Parsed<Compression> {
    Ok(Compression {
        version: input.u32()?,
        algorithm: input.u32()?,
        level: input.u32()?,
        ratio: input.u32()?,
        ring_size: input.u32()?,
    })
}

fn clock(input: &mut Cursor<'_>) -> Parsed<ClockReference> {
    let _version = input.u32()?;
    Ok(ClockReference { clockid: input.u32()?, wall_ns: input.u64()?, clock_ns: input.u64()? })
}

fn pmu_caps(input: &mut Cursor<'_>) -> Parsed<PmuCaps> {
    Ok(PmuCaps { caps: input.list(two_strings)?, pmu: input.string()? })
}

fn scheduler_domains(input: &mut Cursor<'_>) -> Parsed<SchedulerDomains> {
    let (version, max_domains) = (input.u32()?, input.u32()?);
    let domain = |input: &mut Cursor<'_>| {
        Ok(SchedulerDomain {
            id: input.u32()?,
            name: if version >= NAMED_DOMAINS_VERSION { input.string()? } else { String::new() },
            mask: input.string()?,
            cpus: input.string()?,
        })
    };
    let mut cpus = Vec::new();
    // A pipe may leave a few bytes of padding at the end.
    while input.rest().len() >= 8 {
        cpus.push((input.u32()?, input.list(domain)?));
    }
    Ok(SchedulerDomains { version, max_domains, cpus })
}
