//! Records, samples and headers from a seed.

use tachy_format::features::*;
use tachy_format::record::*;
use tachy_format::{
    Attr, AttrFlags, BranchSampleType, BranchStack, ByteOrder, Counters, Event, Header, ReadFormat, Registers, Sample,
    SampleId, SampleType as Field, UserStack, Words,
};

/// The SplitMix64 generator.
pub struct Dice(pub u64);

impl Dice {
    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.word() % limit as u64) as usize
    }

    fn half(&mut self) -> u32 {
        self.word() as u32
    }

    fn short(&mut self) -> u16 {
        self.word() as u16
    }

    fn int(&mut self) -> i32 {
        self.word() as i32
    }

    fn coin(&mut self) -> bool {
        self.word() & 1 != 0
    }

    /// Leaked, so that the records that borrow them are easy to return.
    fn bytes(&mut self, count: usize) -> &'static [u8] {
        Vec::from_iter((0..count).map(|_| self.word() as u8)).leak()
    }

    fn some_bytes(&mut self, limit: usize) -> &'static [u8] {
        let count = 1 + self.below(limit);
        self.bytes(count)
    }

    fn words(&mut self, count: usize, order: ByteOrder) -> Words<'static> {
        Words::new(self.bytes(8 * count), order)
    }

    fn text(&mut self) -> String {
        (0..self.below(140)).map(|_| ['a', 'Z', '/', ' ', 'é', '9'][self.below(6)]).collect()
    }

    fn name(&mut self) -> &'static [u8] {
        self.text().into_bytes().leak()
    }

    /// One to three.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..=self.below(3)).map(|_| item(self)).collect()
    }

    fn pairs(&mut self) -> Vec<(String, String)> {
        self.list(|d| (d.text(), d.text()))
    }

    fn mode(&mut self) -> CpuMode {
        CpuMode::of(self.short())
    }

    fn build_id(&mut self) -> BuildId {
        BuildId { path: self.name().into(), id: self.some_bytes(20).into(), mode: self.mode(), machine_pid: self.int() }
    }
}

pub fn attr(d: &mut Dice) -> Attr {
    Attr {
        kind: d.half(),
        size: 144,
        config: d.word(),
        sample_period: d.word(),
        sample_type: Field::from_bits_truncate(d.word()),
        read_format: ReadFormat::from_bits_truncate(d.word()),
        flags: AttrFlags::from_bits_retain(d.word()),
        wakeup: d.half(),
        bp_type: d.half(),
        config1: d.word(),
        config2: d.word(),
        branch_sample_type: BranchSampleType::from_bits_truncate(d.word()),
        sample_regs_user: d.word(),
        sample_stack_user: d.half(),
        clockid: d.int(),
        sample_regs_intr: d.word(),
        aux_watermark: d.half(),
        sample_max_stack: d.short(),
        aux_sample_size: d.half(),
        aux_action: d.half(),
        sig_data: d.word(),
        config3: d.word(),
        config4: d.word(),
    }
}

/// Events whose records can be told apart.
pub fn events(d: &mut Dice) -> Vec<Event> {
    d.list(|d| {
        let mut attr = attr(d);
        attr.sample_type |= Field::IDENTIFIER;
        attr.flags |= AttrFlags::SAMPLE_ID_ALL;
        Event { attr, ids: d.list(Dice::word), name: Some(d.text()) }
    })
}

/// A sample with the fields that the attribute asks for, and no others.
pub fn sample(d: &mut Dice, attr: &Attr, id: u64, order: ByteOrder) -> Sample<'static> {
    let has = |field| attr.sample_type.intersects(field);
    let word = |d: &mut Dice, field| if has(field) { d.word() } else { 0 };
    let (pid, tid) = if has(Field::TID) { (d.int(), d.int()) } else { (-1, -1) };
    let (count, is_native) = (d.below(4), d.coin());
    let registers = |d: &mut Dice, field, mask: u64| match has(field) && d.coin() {
        true => Registers { abi: 1 + u64::from(is_native), values: d.words(mask.count_ones() as usize, order) },
        false => Registers::default(),
    };
    Sample {
        misc: d.short(),
        id: if has(Field::ID | Field::IDENTIFIER) { id } else { 0 },
        ip: word(d, Field::IP),
        pid,
        tid,
        time: has(Field::TIME).then(|| d.word()),
        addr: word(d, Field::ADDR),
        stream_id: word(d, Field::STREAM_ID),
        cpu: has(Field::CPU).then(|| d.half()),
        period: if has(Field::PERIOD) { d.word() } else { attr.sample_period },
        counters: if has(Field::READ) { counters(d, attr.read_format, order) } else { Counters::default() },
        callchain: if has(Field::CALLCHAIN) { d.words(count, order) } else { Words::default() },
        raw: if has(Field::RAW) { d.bytes(4 + 8 * count) } else { &[] },
        branches: if has(Field::BRANCH_STACK) { branches(d, attr, order) } else { BranchStack::default() },
        user_regs: registers(d, Field::REGS_USER, attr.sample_regs_user),
        user_stack: match has(Field::STACK_USER) {
            true => UserStack { area: d.bytes(8 * count), filled: d.below(8 * count + 1) as u64 },
            false => UserStack::default(),
        },
        weight: word(d, Field::WEIGHT | Field::WEIGHT_STRUCT),
        data_src: word(d, Field::DATA_SRC),
        transaction: word(d, Field::TRANSACTION),
        intr_regs: registers(d, Field::REGS_INTR, attr.sample_regs_intr),
        phys_addr: word(d, Field::PHYS_ADDR),
        cgroup: word(d, Field::CGROUP),
        data_page_size: word(d, Field::DATA_PAGE_SIZE),
        code_page_size: word(d, Field::CODE_PAGE_SIZE),
        aux: if has(Field::AUX) { d.bytes(8 * count) } else { &[] },
    }
}

fn counters(d: &mut Dice, format: ReadFormat, order: ByteOrder) -> Counters<'static> {
    let members = super::common::Bytes::new(order).words(&[d.below(4) as u64]);
    Counters::from_bytes(members.raw(d.bytes(128)).0.leak(), format, order).unwrap()
}

fn branches(d: &mut Dice, attr: &Attr, order: ByteOrder) -> BranchStack<'static> {
    let (count, wants) = (d.below(4), |flag| attr.branch_sample_type.contains(flag));
    BranchStack {
        entries: d.words(3 * count, order),
        hw_index: wants(BranchSampleType::HW_INDEX).then(|| d.word()),
        counters: if wants(BranchSampleType::COUNTERS) { d.words(count, order) } else { Words::default() },
    }
}

pub fn trailer(d: &mut Dice, attr: &Attr, id: u64) -> SampleId {
    let has = |field| attr.sample_type.intersects(field);
    SampleId {
        task: has(Field::TID).then(|| (d.int(), d.int())),
        time: has(Field::TIME).then(|| d.word()),
        id: has(Field::ID | Field::IDENTIFIER).then_some(id),
        stream_id: has(Field::STREAM_ID).then(|| d.word()),
        cpu: has(Field::CPU).then(|| d.half()),
    }
}

/// A record of each kind that the kernel writes, but for SAMPLE and READ, whose layouts depend on the event.
pub fn kernel_records(d: &mut Dice, order: ByteOrder) -> Vec<Record<'static>> {
    let mmap = |d: &mut Dice, file: Option<FileIdentity<'static>>| {
        Record::Mmap(Mmap {
            pid: d.int(),
            tid: d.int(),
            start: d.word(),
            length: d.word(),
            offset: d.word(),
            path: d.name(),
            mode: d.mode(),
            is_data: d.coin(),
            is_incomplete: d.coin(),
            details: file.map(|file| MmapDetails { file, protection: d.half(), flags: d.half() }),
        })
    };
    let task = |d: &mut Dice, is_preexisting| Task {
        pid: d.int(),
        tid: d.int(),
        parent_pid: d.int(),
        parent_tid: d.int(),
        time: d.word(),
        is_preexisting,
    };
    let throttle = |d: &mut Dice, paused| Throttle { paused, time: d.word(), id: d.word(), stream_id: d.word() };
    let inode = FileIdentity::Inode { major: d.half(), minor: d.half(), inode: d.word(), generation: d.word() };
    let (build_id, is_preexisting) = (FileIdentity::BuildId(d.some_bytes(20)), d.coin());
    vec![
        mmap(d, None),
        mmap(d, Some(inode)),
        mmap(d, Some(build_id)),
        Record::Comm(Comm { pid: d.int(), tid: d.int(), name: d.name(), is_exec: d.coin() }),
        Record::Fork(task(d, is_preexisting)),
        Record::Exit(task(d, false)),
        Record::Lost { id: d.word(), count: d.word() },
        Record::LostSamples(d.word()),
        Record::Throttle(throttle(d, true)),
        Record::Throttle(throttle(d, false)),
        Record::Aux { offset: d.word(), size: d.word(), flags: d.word() },
        Record::ItraceStart { pid: d.int(), tid: d.int() },
        Record::Switch(Switch { out: d.coin(), preempted: d.coin(), other: None }),
        Record::Switch(Switch { out: d.coin(), preempted: d.coin(), other: Some((d.int(), d.int())) }),
        Record::Namespaces { pid: d.int(), tid: d.int(), links: d.list(|d| (d.word(), d.word())) },
        Record::Ksymbol(Ksymbol {
            address: d.word(),
            length: d.half(),
            kind: d.short(),
            flags: d.short(),
            name: d.name(),
        }),
        Record::BpfEvent { kind: d.short(), flags: d.short(), id: d.half(), tag: d.bytes(8) },
        Record::Cgroup { id: d.word(), path: d.name() },
        Record::TextPoke { address: d.word(), old: d.some_bytes(9), new: d.some_bytes(9) },
        Record::AuxOutputHwId(d.word()),
        Record::DeferredCallchain { cookie: d.word(), frames: d.words(3, order) },
    ]
}

/// A record of each decoded kind that a recorder makes up.
pub fn recorder_records(d: &mut Dice) -> Vec<Record<'static>> {
    let cpus = |d: &mut Dice| d.list(|d| d.below(5000) as i32 - 1);
    let update = |update| Record::EventUpdate { id: 0, update };
    let time = |d: &mut Dice, wrap| TimeConv { shift: d.word(), multiplier: d.word(), zero: d.word(), wrap };
    let wrap = TimeWrap { cycles: d.word(), mask: d.word(), has_zero: d.coin(), is_short: d.coin() };
    let entry = |d: &mut Dice| IdIndexEntry { id: d.word(), ring: d.word(), cpu: d.int().into(), tid: d.int().into() };
    vec![
        Record::BuildId(d.build_id()),
        Record::FinishedRound,
        Record::FinishedInit,
        Record::IdIndex(d.list(entry)),
        Record::Auxtrace(Auxtrace {
            size: 0,
            offset: d.word(),
            reference: d.word(),
            ring: d.half(),
            tid: d.int(),
            cpu: d.int(),
        }),
        Record::ThreadMap(d.list(|d| (d.int().into(), &b"fifteen letters"[d.below(15)..]))),
        Record::CpuMap(cpus(d)),
        update(EventUpdate::Unit(d.name())),
        update(EventUpdate::Scale(f64::from(d.half()) / 7.0)),
        update(EventUpdate::Name(d.name())),
        update(EventUpdate::Cpus(cpus(d))),
        update(EventUpdate::Other(1 << 40, d.bytes(16))),
        Record::TimeConv(time(d, None)),
        Record::TimeConv(time(d, Some(wrap))),
    ]
}

/// Every feature but those that the writer sets itself.
pub fn features(d: &mut Dice) -> Features {
    let places = d.list(|d| CpuPlace { core: d.int(), socket: d.int(), die: d.int() });
    let node = |d: &mut Dice| MemoryNode {
        id: d.word(),
        block_count: 65 + d.below(64) as u64,
        blocks: vec![d.word(), d.word()],
    };
    let version = 15 + d.below(3) as u32;
    let domain = |d: &mut Dice| {
        let name = if version >= 17 { d.text() } else { String::new() };
        SchedulerDomain { id: d.half(), name, mask: d.text(), cpus: d.text() }
    };
    Features {
        tracing_data: Some(d.bytes(72).into()),
        build_ids: d.list(Dice::build_id),
        hostname: Some(d.text()),
        os_release: Some(d.text()),
        version: Some(d.text()),
        arch: Some(d.text()),
        cpu_counts: Some(CpuCounts { available: places.len() as u32, online: d.half() }),
        cpu_description: Some(d.text()),
        cpuid: Some(d.text()),
        total_memory_kb: Some(d.word()),
        command_line: d.list(Dice::text),
        cpu_topology: Some(CpuTopology {
            sockets: d.list(Dice::text),
            cores: d.list(Dice::text),
            dies: d.list(Dice::text),
            cpus: places,
        }),
        numa_nodes: d.list(|d| NumaNode { id: d.half(), total_kb: d.word(), free_kb: d.word(), cpus: d.text() }),
        branch_stack: true,
        pmu_mappings: d.list(|d| (d.half(), d.text())),
        groups: d.list(|d| Group { name: d.text(), leader: d.half(), members: d.half() }),
        auxtrace_index: Some(d.list(|d| (d.word(), d.word()))),
        stat: true,
        caches: d.list(|d| Cache {
            level: d.half(),
            line_size: d.half(),
            sets: d.half(),
            ways: d.half(),
            kind: d.text(),
            size: d.text(),
            cpus: d.text(),
        }),
        sample_times: Some((d.word(), d.word())),
        memory_topology: Some(MemoryTopology { block_size: d.word(), nodes: d.list(node) }),
        clock_resolution_ns: Some(d.word()),
        bpf_programs: d.list(|d| BpfProgram {
            arrays: d.word(),
            info: d.some_bytes(250).into(),
            data: d.some_bytes(30).into(),
        }),
        bpf_btf: d.list(|d| (d.half(), d.some_bytes(40).into())),
        cpu_pmu_caps: Some(d.pairs()),
        clock: Some(ClockReference { clockid: d.half(), wall_ns: d.word(), clock_ns: d.word() }),
        hybrid_cpus: d.pairs(),
        pmu_caps: d.list(|d| PmuCaps { pmu: d.text(), caps: d.pairs() }),
        tags: d.pairs().into_iter().collect(),
        scheduler_domains: Some(SchedulerDomains {
            version,
            max_domains: d.half(),
            cpus: d.list(|d| (d.half(), d.list(domain))),
        }),
        elf_machine: Some((d.half(), d.half())),
        cache_line_size: Some(d.half()),
        other: [(FeatureId(255), d.some_bytes(30).into())].into(),
        ..Features::default()
    }
}

/// A header with every feature, and kernel records of every kind from each of its events.
pub fn recording(seed: u64, order: ByteOrder) -> (Header, Vec<u8>) {
    let dice = &mut Dice(seed);
    let mut header = Header::new(events(dice), features(dice));
    header.byte_order = order;
    let mut records = Vec::new();
    for event in header.events() {
        for record in kernel_records(dice, order) {
            let trailer = trailer(dice, &event.attr, event.ids[0]).to_bytes(&event.attr, order);
            record.encode(&trailer, order, &mut records).unwrap();
            sample(dice, &event.attr, event.ids[0], order).encode(&event.attr, order, &mut records).unwrap();
        }
    }
    (header, records)
}
