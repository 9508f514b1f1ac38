//! `report --header`, `report --stats`, `evlist` and `buildid-list`.

use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use crate::recording::{Builder, KERNEL_START, Outcome, Saved, event, mmap, tachy};
use tachy_format::features::*;
use tachy_format::record::{Auxtrace, FileIdentity, Mmap, MmapDetails};
use tachy_format::{Attr, AttrFlags, BranchSampleType, ByteOrder, CpuMode, Event, RawRecord, Record, SampleType};

const SAMPLE_TYPE: &str = "IP|TID|TIME|CALLCHAIN|CPU|PERIOD|IDENTIFIER";

fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| word.to_string()).collect()
}

fn described() -> Builder {
    let mut recording = Builder::with_events([event("cpu-clock", 0), event("page-faults", 2)]);
    let cache = Cache { level: 1, kind: "Data".into(), size: "32K".into(), cpus: "0".into(), ..Cache::default() };
    let memory = MemoryNode { id: 0, block_count: 70, blocks: vec![0b1011 | 1 << 63, 1] };
    let cpus = vec![CpuPlace { core: 3, socket: 1, die: 2 }];
    recording.header.features = Features {
        hostname: Some("box\x1b[2J".into()),
        cpu_counts: Some(CpuCounts { available: 1, online: 1 }),
        command_line: strings(&["tachy", "it's"]),
        cpu_topology: Some(CpuTopology {
            sockets: strings(&["0"]),
            cores: strings(&["0"]),
            dies: strings(&["0"]),
            cpus,
        }),
        groups: vec![Group { name: "{anon_group}".into(), leader: 0, members: 2 }],
        caches: vec![cache],
        sample_times: Some((1_000_001_000, 1_002_501_000)),
        memory_topology: Some(MemoryTopology { block_size: 1 << 27, nodes: vec![memory] }),
        clock: Some(ClockReference { clockid: 1, wall_ns: 86_400_000_001_000, clock_ns: 5 }),
        pmu_caps: vec![PmuCaps { pmu: "msr".into(), caps: vec![("a".into(), "1".into())] }],
        cache_line_size: Some(64),
        other: [(FeatureId::SIMPLEPERF_META_INFO, b"key\0two\nlines\0".into()), (FeatureId(200), vec![0; 3])].into(),
        ..Features::default()
    };
    recording
}

#[test]
fn the_header() {
    let saved = described().file();
    std::fs::File::open(&saved.path).unwrap().set_modified(UNIX_EPOCH + Duration::from_secs(86_400)).unwrap();
    let rest = format!("{{ sample_period, sample_freq }} = 1000, sample_type = {SAMPLE_TYPE}, sample_id_all = 1");
    let expected = format!(
        "# ========
# captured on    : Fri Jan  2 00:00:00 1970
# header version : 1
# data offset    : 408
# data size      : 8
# feat offset    : 416
# hostname : box\\x1b[2J
# nrcpus online : 1
# nrcpus avail : 1
# cmdline : tachy it\\'s \n\
# event : name = cpu-clock, , id = {{ 100 }}, type = 1 (software), size = 128, config = 0 (PERF_COUNT_SW_CPU_CLOCK), {rest}
# event : name = page-faults, , id = {{ 101 }}, type = 1 (software), size = 128, config = 0x2 (PERF_COUNT_SW_PAGE_FAULTS), {rest}
# sibling sockets : 0
# sibling dies    : 0
# sibling threads : 0
# CPU 0: Core ID 3, Die ID 2, Socket ID 1
# group: {{cpu-clock,page-faults}}
# CPU cache info:
#  L1 Data                 32K [0]
# time of first sample : 1.000001
# time of last sample : 1.002501
# sample duration :      2.500 ms
# memory nodes (nr 1, block size 0x8000000):
#    0 [640M]: 0-1,3,63-64
# clockid: monotonic (1)
# reference time: 1970-01-02 00:00:00.000001 = 86400.000001 (TOD) = 0.000000005 (monotonic)
# msr pmu capabilities: a=1
# cacheline size: 64
# simpleperf key : two; lines
# feature 200 : 3 bytes
# missing features: TRACING_DATA BUILD_ID OSRELEASE "
    );
    let full = saved.tachy("report --header-only -I").success();
    assert_eq!(full.get(..expected.len()), Some(&expected[..]));

    let brief = saved.tachy("report --header-only").success();
    assert!(brief.contains("# CPU_TOPOLOGY info available, use -I to display\n") && !brief.contains("sibling"));
    let eastern = Outcome::of(tachy().env("TZ", "JST-9").args(["report", "--header-only", "-i"]).arg(&saved.path));
    assert!(eastern.success().contains("Fri Jan  2 09:00:00 1970"));
}

#[test]
fn the_features_of_a_pipe_follow_the_frame() {
    let text = described().pipe().tachy("report --header-only").success();
    assert!(
        text.contains("# feat offset    : 0\n# ========\n#\n# hostname : box") && !text.contains("missing"),
        "{text}"
    );
}

#[test]
fn counts_of_records() {
    let mut recording = Builder::with_events([event("cpu-clock", 0), event("unused", 2), event("task-clock", 1)]);
    recording.thread(1, 1, "a").sample(1, 1, &[1]).sample(1, 1, &[1]).event = 2;
    let unknown = [&200u32.to_ne_bytes()[..], &[0, 0], &8u16.to_ne_bytes()].concat();
    recording.sample(1, 1, &[1]).record((1, 1), Record::LostSamples(7));
    recording.record((1, 1), Record::Other(RawRecord::first(&unknown, ByteOrder::NATIVE).unwrap()));
    recording.record((1, 1), Record::Auxtrace(Auxtrace { size: 24, offset: 0, reference: 0, ring: 0, tid: 1, cpu: 0 }));
    recording.records.extend([9; 24]);
    let expected = "
Aggregated stats:
               TOTAL events:          7
                COMM events:          1  (14.3%)
              SAMPLE events:          3  (42.9%)
        LOST_SAMPLES events:          1  (14.3%)
            AUXTRACE events:          1  (14.3%)
        UNKNOWN(200) events:          1  (14.3%)
cpu-clock stats:
              SAMPLE events:          2
task-clock stats:
              SAMPLE events:          1
        LOST_SAMPLES events:          7
Skipped:
            unknown records:          1
       hardware trace bytes:         24
";
    let saved = recording.file();
    assert_eq!(saved.tachy("report --stats").success(), expected);
    let json = saved.tachy("report --stats --json").success().split_whitespace().collect::<String>();
    assert!(json.contains(r#""SAMPLE":3"#) && json.contains(r#""hardware_trace_bytes":24"#), "{json}");
    assert_eq!(Builder::new().file().tachy("report --stats").samples(), 0);
}

#[test]
fn events_and_groups() {
    let mut frequent = event("evil\n", 1);
    frequent.attr.flags |= AttrFlags::FREQ;
    let mut recording = Builder::with_events([frequent, event("a", 0), event("b", 2)]);
    let group = |name: &str, leader, members| Group { name: name.into(), leader, members };
    recording.header.features.groups = vec![group("beyond", 1, u32::MAX), group("pair", 1, 2), group("again", 1, 2)];
    let tip = "# Tip: use 'perf evlist -g' to show group information\n";
    for saved in [recording.file(), recording.pipe(), recording.directory(None)] {
        assert_eq!(saved.tachy("evlist").success(), format!("evil\\x0a\na\nb\n{tip}"));
        assert_eq!(saved.tachy("evlist -g").success(), "evil\\x0a\npair{a,b}\n");
        let rates = saved.tachy("evlist -F --trace-fields").success();
        assert!(
            rates.starts_with("evil\\x0a: sample_freq=1000, (not a tracepoint)\na: sample_period=1000, "),
            "{rates}"
        );
    }
    assert_eq!(recording.file().tachy("evlist -g -v").code, Some(129));
}

#[test]
fn whole_attributes() {
    let mut attr = Attr {
        kind: Attr::HW_CACHE,
        config: 0x1_0102,
        sample_type: SampleType::from_bits_retain(1 << 40 | 0x7_c001),
        flags: AttrFlags::DISABLED | AttrFlags::DEFER_OUTPUT,
        branch_sample_type: BranchSampleType::USER | BranchSampleType::ANY,
        clockid: -1,
        config3: 16,
        ..Attr::default()
    };
    attr.set_precise_ip(2);
    let on_pmu = Event { attr: Attr { kind: 11, ..Attr::default() }, ..event("ibs", 0) };
    let mut recording = Builder::with_events([Event { attr, ..event("cache", 0) }, on_pmu]);
    recording.header.features.pmu_mappings = vec![(11, "ibs_op".into())];
    let expected = "cache: type: 3 (PERF_TYPE_HW_CACHE), size: 136, config: 0x10102 (PERF_COUNT_HW_CACHE_RESULT_MISS | \
        PERF_COUNT_HW_CACHE_OP_WRITE | PERF_COUNT_HW_CACHE_LL), \
        sample_type: IP|IDENTIFIER|REGS_INTR|DATA_SRC|WEIGHT|TRANSACTION|0x10000000000, disabled: 1, precise_ip: 2, \
        defer_output: 1, branch_sample_type: USER|ANY, clockid: -1, config3: 0x10\n\
        ibs: type: 11 (ibs_op), size: 136, config: 0\n";
    assert_eq!(recording.file().tachy("evlist -v").success(), expected);
}

#[test]
fn a_tracepoint_without_its_format() {
    let mut tracepoint = event("a:b", 7);
    tracepoint.attr.kind = Attr::TRACEPOINT;
    let saved = Builder::with_events([tracepoint]).file();
    assert!(saved.tachy("evlist").success().starts_with("a:b\n# Tip: use 'perf evlist --trace-fields'"));
    assert_eq!(saved.tachy("evlist --trace-fields").success(), "a:b: (the recording has no format for it)\n");
}

#[test]
fn build_ids_from_the_header_records_and_mappings() {
    let listed = |path: &str, id: &[u8], mode| BuildId { path: path.into(), id: id.into(), mode, machine_pid: -1 };
    let ids = [listed("[kernel.kallsyms]", &[1; 20], CpuMode::Kernel), listed("/idle", &[2; 8], CpuMode::User)];
    let details = Some(MmapDetails { file: FileIdentity::BuildId(&[3; 20]), protection: 5, flags: 2 });
    let mut recording = Builder::new();
    recording.mapping(-1, "[kernel.kallsyms]_text", KERNEL_START..u64::MAX, KERNEL_START);
    recording.mapping(1, "/idle", 0x1000..0x2000, 0).mapping(1, "/no-id", 0x2000..0x3000, 0);
    recording.record((1, 1), Record::Mmap(Mmap { details, ..mmap(1, "/mapped", 0x3000..0x4000, 0) }));
    recording.sample(1, 1, &[KERNEL_START, 0x1000]).sample(1, 1, &[0x2000]).sample(1, 1, &[0x3000]);
    let line = |id: String, path| format!("{id:40} {path}\n");
    let kernel = line("01".repeat(20), "[kernel.kallsyms]");
    let hits = line("03".repeat(20), "/mapped") + &line(String::new(), "/no-id") + &kernel;

    recording.header.features.build_ids = ids.to_vec();
    assert_eq!(recording.file().tachy("buildid-list").success(), line("02".repeat(8), "/idle") + &kernel);
    assert_eq!(recording.file().tachy("buildid-list -H").success(), hits);
    assert_eq!(recording.pipe().tachy("buildid-list").success(), hits);

    recording.header.features.build_ids.clear();
    // Far enough behind the first sample not to be read with it.
    (0..5000).for_each(|_| _ = recording.sample(1, 1, &[0x2000]));
    recording.record((1, 1), Record::BuildId(ids[0].clone()));
    assert_eq!(recording.pipe().tachy("buildid-list").success(), hits);
}

#[test]
fn the_build_id_of_an_elf_file() {
    let saved = Saved::new();
    std::fs::write(saved.folder.path().join("main.c"), "int main(void) { return 0; }").unwrap();
    for (id, name) in [("0x0123456789abcdef", "with"), ("none", "without")] {
        let mut compiler = Command::new("cc");
        compiler.current_dir(&saved.folder).args(["main.c", "-o", name, &format!("-Wl,--build-id={id}")]);
        Outcome::of(&mut compiler).success();
    }
    assert_eq!(saved.tachy("buildid-list -i with").success(), "0123456789abcdef\n");
    let without = saved.tachy("buildid-list -i without");
    assert!(without.code == Some(1) && without.stderr.contains("without has no build id"), "{without:?}");
}
