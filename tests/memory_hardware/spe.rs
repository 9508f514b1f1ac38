//! Arm SPE's trace, in files such as perf writes.

use std::ops::Range;

use tachy_format::record::{Auxtrace, Switch, TimeConv, TimeWrap, aux_flags};
use tachy_format::{AttrFlags, ByteOrder, Record, RecordKind, Recording, SampleType as Field, Writer};

use crate::support::recording::{Builder, Saved, event};
use crate::{compare, noise};

const PMU: u32 = 9;
const NEOVERSE_N1: &str = "0x00000000413fd0c1";
const KUNPENG: &str = "0x00000000481fd010";
/// A tick of the counter is 10 ns, from this time on.
const ZERO: u64 = 500_000_000;
const MS: u64 = 1_000_000;

/// One operation's packets.
#[derive(Clone, Copy, Default)]
struct Op {
    time: u64,
    ip: u64,
    tid: Option<u32>,
    /// 0 for another kind, 1 for a load or store, 2 for a branch, and then the kind's details.
    class: (u8, u8),
    events: u16,
    address: u64,
    latency: u16,
    source: u8,
}

impl Op {
    /// A load that used L1 and the TLB, and found its data in another core.
    fn load(time: u64, address: u64) -> Self {
        Self { time, ip: 0x1010, class: (1, 0), events: 0b1_0110, address, latency: 90, source: 9, tid: None }
    }

    fn packets(&self) -> Vec<u8> {
        let packet = |header: u8, value: u64| [&[header][..], &value.to_le_bytes()[..1 << (header >> 4 & 3)]].concat();
        let mut packets = vec![packet(0xb0, self.ip | 1 << 63)];
        packets.extend(self.tid.map(|tid| packet(0x64, tid.into())));
        packets.extend([packet(0x48 | self.class.0, self.class.1.into()), packet(0x52, self.events.into())]);
        packets.extend([packet(0x99, 3), packet(0x98, self.latency.into())]);
        match self.class.0 {
            1 => packets.extend([
                packet(0xb2, self.address),
                packet(0xb3, self.address >> 4 | 1 << 63),
                packet(0x43, self.source.into()),
            ]),
            2 => packets.push(packet(0xb1, self.address)),
            _ => {}
        }
        packets.extend([vec![0; 3], if self.time == 0 { vec![1] } else { packet(0x71, (self.time - ZERO) / 10) }]);
        packets.concat()
    }
}

/// Process 1 with threads 1 and 2, traced on any CPUs. `info` is what AUXTRACE_INFO says.
fn recording(cpuid: &str, fields: Field, info: &[u64]) -> Builder {
    let mut events = [event("arm_spe_0//", 1), event("dummy:u", 9)];
    events[0].attr.kind = PMU;
    events[1].attr.flags |= AttrFlags::CONTEXT_SWITCH;
    events.iter_mut().for_each(|event| event.attr.sample_type = Field::IDENTIFIER | Field::IP | Field::TID | fields);
    let mut builder = Builder::with_events(events);
    let features = &mut builder.header.features;
    (features.arch, features.cpuid) = (Some("aarch64".into()), Some(cpuid.into()));
    features.cpu_counts = Some(tachy_format::features::CpuCounts { available: 2, online: 2 });
    let wrap = Some(TimeWrap { cycles: 1000, mask: (1 << 56) - 1, has_zero: true, is_short: true });
    add_plain(&mut builder, Record::TimeConv(TimeConv { shift: 20, multiplier: 10 << 20, zero: ZERO, wrap }));
    let header = u64::from(RecordKind::AUXTRACE_INFO.0) | (16 + 8 * info.len() as u64) << 48;
    builder.records.extend([&[header, 4], info].concat().iter().flat_map(|word| word.to_ne_bytes()));
    builder.event = 1;
    builder.exec(1, "app").mapping(1, "/app", 0x1000..0x2000, 0).fork(1, 1, 2);
    builder
}

fn per_cpu(cpuid: &str) -> Builder {
    recording(cpuid, Field::TIME | Field::CPU | Field::PHYS_ADDR, &[PMU.into(), 1])
}

fn add_plain(builder: &mut Builder, record: Record<'_>) {
    record.encode(&[], ByteOrder::NATIVE, &mut builder.records).unwrap();
}

/// Returns where its record is.
fn add_trace(builder: &mut Builder, cpu: i32, tid: i32, ops: &[Op]) -> Range<usize> {
    let mut trace: Vec<u8> = ops.iter().flat_map(Op::packets).collect();
    trace.resize(trace.len().next_multiple_of(8), 0);
    let (size, ring, start) = (trace.len() as u64, cpu.max(0) as u32, builder.records.len());
    add_plain(builder, Record::Auxtrace(Auxtrace { size, offset: 0, reference: 0, ring, tid, cpu }));
    let record = start..builder.records.len();
    builder.records.extend(trace);
    record
}

/// On a CPU, one thread of process 1 gives way to another.
fn switch(builder: &mut Builder, cpu: u32, from: i32, to: i32) {
    builder.cpu = cpu;
    builder.record((1, from), Record::Switch(Switch { out: true, preempted: false, other: Some((1, to)) }));
}

/// The file form, with the index of its trace that perf reads it by.
fn indexed(builder: &mut Builder, traces: &[Range<usize>]) -> Saved {
    let start = Recording::open(&builder.file().path).unwrap().data_section().unwrap().offset;
    let index = traces.iter().map(|record| (start + record.start as u64, record.len() as u64));
    builder.header.features.auxtrace_index = Some(index.collect());
    builder.file()
}

fn lines(saved: &Saved, args: &str) -> Vec<String> {
    let text = saved.tachy(&format!("script {args}")).success();
    text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
}

#[test]
fn trace_that_comes_rounds_late_gets_the_thread_and_mappings_of_its_moment() {
    let mut builder = per_cpu(NEOVERSE_N1);
    for (time, cpu, from, to) in [(2000, 0, 0, 1), (2001, 1, 0, 2), (2010, 0, 1, 2)] {
        builder.time = time * MS;
        switch(&mut builder, cpu, from, to);
        add_plain(&mut builder, Record::FinishedRound);
    }
    builder.mapping(1, "/later", 0x1000..0x2000, 0);
    (0..3).for_each(|_| add_plain(&mut builder, Record::FinishedRound));
    add_trace(&mut builder, 0, -1, &[Op::load(2005 * MS, 0xa0), Op::load(2020 * MS, 0xc0)]);
    add_trace(&mut builder, 1, -1, &[Op::load(2007 * MS, 0xb0), Op { tid: Some(1), ..Op::load(2030 * MS, 0xd0) }]);
    let expected = [
        "1/1 [000] 2.005000: a0 90 1010 (/app) a",
        "1/2 [001] 2.007000: b0 90 1010 (/app) b",
        "1/2 [000] 2.020000: c0 90 1010 (/later) c",
        "1/1 [001] 2.030000: d0 90 1010 (/later) d",
    ];
    for saved in [builder.file(), builder.pipe()] {
        assert_eq!(lines(&saved, "--itrace=M -F hw:pid,tid,cpu,time,addr,weight,ip,dso,phys_addr"), expected);
    }
}

#[test]
fn each_command_gets_the_events_that_perf_gives_it() {
    let mut builder = per_cpu(NEOVERSE_N1);
    let branch = Op { class: (2, 0), events: 1 << 7, ..Op::load(2001 * MS, 0x1800) };
    add_trace(&mut builder, 0, 2, &[Op::load(2000 * MS, 0xa0), branch]);
    builder.record((1, 2), Record::Aux { offset: 0, size: 8, flags: aux_flags::TRUNCATED });
    let saved = builder.file();
    assert_eq!(lines(&saved, "-F tid,event"), ["2 l1d-access:", "2 tlb-access:", "2 memory:", "2 branch-miss:"]);
    assert_eq!(lines(&saved, "--itrace=i2i -F period,event"), ["2 instructions:"]);
    assert!(lines(&saved, "--itrace=M -F hw:data_src")[0].contains("LOAD|LVL L2 hit|SNP Peer|TLB Walker hit"));
    let (decoded, skipped) = (saved.tachy("mem report --sort mem"), saved.tachy("script --no-itrace"));
    assert!(
        decoded.stdout.contains("L2 hit") && decoded.stderr.contains("overflowed its buffer 1 times"),
        "{}",
        decoded.stderr
    );
    assert!(
        !decoded.stderr.contains("were skipped") && skipped.stderr.contains("bytes of hardware trace were skipped")
    );
    let tables = |args| saved.tachy(args).stdout.matches("# Samples: ").count();
    assert_eq!(["report", "report --itrace=M", "report --mem-mode", "report --no-itrace"].map(tables), [4, 1, 1, 0]);
    assert!(!saved.tachy("script -D").success().contains("PERF_RECORD_SAMPLE"));
}

#[test]
fn a_long_trace_is_read_whole_and_a_damaged_one_up_to_its_damage() {
    let mut builder = per_cpu(KUNPENG);
    let ops = Vec::from_iter((0..4000).map(|index| Op::load(2000 * MS + 10 * index, index)));
    let record = add_trace(&mut builder, 0, 1, &ops);
    assert_eq!(
        lines(&builder.file(), "--itrace=M -F hw:addr"),
        Vec::from_iter((0..4000).map(|index| format!("{index:x}")))
    );

    let mut cut = builder.pipe().bytes();
    cut.truncate(cut.len() - 100_000);
    let outcome = Saved::from_bytes(&cut).tachy("script --itrace=M");
    assert!(outcome.code != Some(0) && outcome.stdout.lines().count() > 2000, "{}", outcome.stderr);

    let mut noise = noise();
    builder.records[record.end + 5000..].fill_with(|| noise() as u8);
    let outcome = builder.write(Writer::file, None).tachy("script --itrace=M");
    assert!(
        outcome.stderr.contains("that are not packets") && outcome.stdout.lines().count() > 90,
        "{}",
        outcome.stderr
    );
}

/// Operations of every kind, from 2 s on. Those of one CPU are never at the moment of another's.
fn any_ops(cpu: u64, noise: &mut impl FnMut() -> u64, has_context: bool) -> Vec<Op> {
    let op = |index: u64| Op {
        time: 2000 * MS + 100_000 * index + 10_000 * (cpu + 1),
        ip: [0x1000 + noise() % 0x1000, 0x20ff_8000_0000_1000][usize::from(index.is_multiple_of(9))],
        tid: has_context.then(|| 1 + noise() as u32 % 2),
        class: ([0, 1, 1, 1, 2][index as usize % 5], noise() as u8 & 1),
        events: noise() as u16 & 0xfff,
        address: noise(),
        latency: noise() as u16,
        source: noise() as u8 & 0xf,
    };
    (0..300).map(op).collect()
}

#[test]
#[ignore = "needs perf 6.12"]
fn any_trace_is_decoded_as_perf_decodes_it() {
    let fields = "-F hw:comm,pid,tid,cpu,time,period,event,addr,data_src,weight,ip,phys_addr --ns";
    for (cpuid, has_context) in [(NEOVERSE_N1, true), (KUNPENG, false)] {
        let (mut builder, mut noise) = (per_cpu(cpuid), noise());
        builder.time = 1995 * MS;
        (0..30).for_each(|turn| switch(&mut builder, turn as u32 % 2, 1 + turn / 2 % 2, 2 - turn / 2 % 2));
        let ops = [0, 1].map(|cpu| any_ops(cpu, &mut noise, has_context));
        let pieces = [(0, 0..100), (1, 0..300), (0, 100..300)];
        let traces = pieces.map(|(cpu, range)| add_trace(&mut builder, cpu, -1, &ops[cpu as usize][range]));
        let saved = indexed(&mut builder, &traces);
        for events in ["", "--itrace=M", "--itrace=i3ift"] {
            assert!(compare("6_12", &saved.path, &format!("{fields} {events}"), |_| true) > 300);
        }
        assert!(compare("6_12", &saved.path, "--itrace=M", |line| line.contains("/app")) > 200);
    }
}

#[test]
#[ignore = "needs perf 6.12"]
fn a_threads_trace_without_times_is_decoded_as_perf_decodes_it() {
    let mut builder = recording(NEOVERSE_N1, Field::empty(), &[PMU.into(), 0]);
    let ops = Vec::from_iter(any_ops(0, &mut noise(), false).into_iter().map(|op| Op { time: 0, ..op }));
    let trace = add_trace(&mut builder, -1, 2, &ops);
    let saved = indexed(builder.exit(1, 2), &[trace]);
    // perf starts such a trace with an operation that has nothing in it, which only `instructions` shows.
    assert!(compare("6_12", &saved.path, "-F hw:comm,pid,tid,event,addr,data_src,weight,ip", |_| true) > 300);
}

#[test]
#[ignore = "needs the latest perf"]
fn the_newer_description_of_a_trace_is_read() {
    let cpu = |number| [0x1010_1010_1010_1010, number, 3, 0x413f_d0c1, PMU.into(), 1024];
    let info = [&[2, 2, PMU.into(), 2][..], &cpu(0), &cpu(1)].concat();
    let mut builder = recording(NEOVERSE_N1, Field::TIME | Field::CPU, &info);
    let trace = add_trace(&mut builder, 0, -1, &any_ops(0, &mut noise(), true));
    let saved = indexed(&mut builder, &[trace]);
    assert_eq!(compare("LATEST", &saved.path, "--itrace=M -F hw:tid,cpu,time,event,weight,ip", |_| true), 180);
}
