//! Encoding header features.

use super::*;
use crate::bytes::{ByteOrder, Encoder};
use crate::header::Header;
use crate::record::Record;

/// The structures with a version field have only ever had this one.
const VERSION: u32 = 1;

struct Sections {
    order: ByteOrder,
    encoded: BTreeMap<FeatureId, Vec<u8>>,
}

impl Sections {
    fn optional<T>(
        &mut self,
        id: FeatureId,
        value: Option<T>,
        encode: impl for<'e, 'o> FnOnce(&'e mut Encoder<'o>, T) -> &'e mut Encoder<'o>,
    ) {
        if let Some(value) = value {
            encode(&mut Encoder::new(self.encoded.entry(id).or_default(), self.order), value);
        }
    }

    fn list<T>(
        &mut self,
        id: FeatureId,
        items: &[T],
        item: impl for<'e, 'o> Fn(&'e mut Encoder<'o>, &T) -> &'e mut Encoder<'o>,
    ) {
        self.optional(id, non_empty(items), |out, items| out.list(items, item));
    }
}

fn non_empty<T>(items: &[T]) -> Option<&[T]> {
    (!items.is_empty()).then_some(items)
}

impl Header {
    /// Every feature that is present, encoded.
    pub(crate) fn encode_features(&self) -> std::io::Result<BTreeMap<FeatureId, Vec<u8>>> {
        let mut sections = Sections { order: self.byte_order, encoded: self.features.other.clone() };
        for build_id in &self.features.build_ids {
            let section = sections.encoded.entry(FeatureId::BUILD_ID).or_default();
            Record::BuildId(build_id.clone()).encode(&[], self.byte_order, section)?;
        }
        sections.optional(FeatureId::EVENT_DESC, non_empty(&self.events), |out, events| {
            let size = self.attr_size();
            out.u32(events.len() as u32).u32(size as u32).each(events, |out, event| {
                out.bytes(&event.attr.to_bytes(self.byte_order, size)).u32(event.ids.len() as u32);
                out.string(&event.display_name()).words(event.ids.iter().copied())
            })
        });
        encode_recording(&self.features, &mut sections);
        encode_machine(&self.features, &mut sections);
        encode_topology(&self.features, &mut sections);
        Ok(sections.encoded)
    }
}

fn encode_recording(features: &Features, sections: &mut Sections) {
    sections.optional(FeatureId::TRACING_DATA, features.tracing_data.as_ref(), |out, bytes| out.bytes(bytes));
    sections.list(FeatureId::CMDLINE, &features.command_line, |out, word| out.string(word));
    sections.optional(FeatureId::BRANCH_STACK, features.branch_stack.then_some(()), |out, ()| out);
    sections.list(FeatureId::GROUP_DESC, &features.groups, |out, group| {
        out.string(&group.name).u32(group.leader).u32(group.members)
    });
    sections.optional(FeatureId::AUXTRACE, features.auxtrace_index.as_ref(), |out, index| {
        out.long_list(index, |out, (offset, size)| out.words([*offset, *size]))
    });
    sections.optional(FeatureId::STAT, features.stat.then_some(()), |out, ()| out);
    sections.optional(FeatureId::SAMPLE_TIME, features.sample_times, |out, (first, last)| out.words([first, last]));
    sections.optional(FeatureId::CLOCKID, features.clock_resolution_ns, |out, resolution| out.u64(resolution));
    sections.optional(FeatureId::DIR_FORMAT, features.directory_version, |out, version| out.u64(version));
    sections.optional(FeatureId::COMPRESSED, features.compression, |out, how| {
        out.u32(how.version).u32(how.algorithm).u32(how.level).u32(how.ratio).u32(how.ring_size)
    });
    sections.optional(FeatureId::CLOCK_DATA, features.clock, |out, clock| {
        out.u32(VERSION).u32(clock.clockid).words([clock.wall_ns, clock.clock_ns])
    });
}

fn encode_machine(features: &Features, sections: &mut Sections) {
    for (id, text) in [
        (FeatureId::HOSTNAME, &features.hostname),
        (FeatureId::VERSION, &features.version),
        (FeatureId::ARCH, &features.arch),
        (FeatureId::CPUDESC, &features.cpu_description),
        (FeatureId::CPUID, &features.cpuid),
    ] {
        sections.optional(id, text.as_ref(), |out, text| out.string(text));
    }
    let release = features.os_release.as_ref();
    sections.optional(FeatureId::OSRELEASE, release, |out, release| out.string(release).bytes(&features.late_notes));
    sections
        .optional(FeatureId::NRCPUS, features.cpu_counts, |out, counts| out.u32(counts.available).u32(counts.online));
    sections.optional(FeatureId::TOTAL_MEM, features.total_memory_kb, |out, size| out.u64(size));
    sections.list(FeatureId::PMU_MAPPINGS, &features.pmu_mappings, |out, (kind, name)| out.u32(*kind).string(name));
    sections.list(FeatureId::BPF_PROG_INFO, &features.bpf_programs, |out, BpfProgram { arrays, info, data }| {
        out.u32(info.len() as u32).u32(data.len() as u32).u64(*arrays).bytes(info).bytes(data)
    });
    sections
        .list(FeatureId::BPF_BTF, &features.bpf_btf, |out, (id, btf)| out.u32(*id).u32(btf.len() as u32).bytes(btf));
    sections.optional(FeatureId::CPU_PMU_CAPS, features.cpu_pmu_caps.as_ref(), |out, caps| out.list(caps, two_strings));
    sections.encoded.extend(features.encode_capabilities(sections.order).map(|bytes| (FeatureId::PMU_CAPS, bytes)));
    sections.optional(FeatureId::E_MACHINE, features.elf_machine, |out, (machine, flags)| out.u32(machine).u32(flags));
    sections.optional(FeatureId::CLN_SIZE, features.cache_line_size, |out, size| out.u32(size));
}

fn encode_topology(features: &Features, sections: &mut Sections) {
    sections.optional(FeatureId::CPU_TOPOLOGY, features.cpu_topology.as_ref(), |out, topology| {
        let CpuTopology { sockets, cores, dies, cpus } = topology;
        out.list(sockets, |out, list| out.string(list)).list(cores, |out, list| out.string(list));
        if cpus.is_empty() {
            return out;
        }
        // Dies are written even when there are none, or perf would take a pipe's padding for the start of them.
        out.each(cpus, |out, cpu| out.i32(cpu.core).i32(cpu.socket));
        out.list(dies, |out, list| out.string(list)).each(cpus, |out, cpu| out.i32(cpu.die))
    });
    sections.list(FeatureId::NUMA_TOPOLOGY, &features.numa_nodes, |out, node| {
        out.u32(node.id).words([node.total_kb, node.free_kb]).string(&node.cpus)
    });
    sections.optional(FeatureId::CACHE, non_empty(&features.caches), |out, caches| {
        out.u32(VERSION).list(caches, |out, cache| {
            out.u32(cache.level).u32(cache.line_size).u32(cache.sets).u32(cache.ways);
            out.string(&cache.kind).string(&cache.size).string(&cache.cpus)
        })
    });
    sections.optional(FeatureId::MEM_TOPOLOGY, features.memory_topology.as_ref(), |out, memory| {
        out.words([VERSION.into(), memory.block_size]).long_list(&memory.nodes, |out, node| {
            out.words([node.id, node.block_count, node.block_count]).words(node.blocks.iter().copied())
        })
    });
    sections.list(FeatureId::HYBRID_TOPOLOGY, &features.hybrid_cpus, two_strings);
    sections.optional(FeatureId::CPU_DOMAIN_INFO, features.scheduler_domains.as_ref(), |out, all| {
        out.u32(all.version).u32(all.max_domains).each(&all.cpus, |out, (cpu, domains)| {
            out.u32(*cpu).list(domains, |out, domain| {
                out.u32(domain.id);
                if all.version >= NAMED_DOMAINS_VERSION {
                    out.string(&domain.name);
                }
                out.string(&domain.mask).string(&domain.cpus)
            })
        })
    });
}

fn two_strings<'e, 'o>(out: &'e mut Encoder<'o>, (first, second): &(String, String)) -> &'e mut Encoder<'o> {
    out.string(first).string(second)
}
