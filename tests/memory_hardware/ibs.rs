//! Raw IBS registers.

use tachy_format::features::PmuCaps;
use tachy_format::{DataSource, Recording, Sample, SampleType as Field};

use crate::support::recording::{Builder, corpus, event};
use crate::{compare, noise};

const ZEN2: &str = "AuthenticAMD,23,49,0";
const FIRST_ZEN3: &str = "AuthenticAMD,25,1,1";
const ZEN4: &str = "AuthenticAMD,25,17,1";
const VALID_OP: u64 = 3 << 17;
const VALID_FETCH: u64 = 3 << 48;

/// `DATA3` of a load with a valid address, and of one that also missed L1 and L2 for 300 cycles.
const LOAD: u64 = 1 | 1 << 17;
const FAR_LOAD: u64 = LOAD | 1 << 7 | 1 << 20 | 300 << 32;

/// With the events `ibs_op//` and `ibs_fetch//`, whose samples have these fields too.
fn recording(cpuid: &str, fields: Field) -> Builder {
    let mut builder = Builder::with_events([(11, "ibs_op//"), (10, "ibs_fetch//")].map(|(kind, name)| {
        let mut event = event(name, 0);
        event.attr.kind = kind;
        event.attr.sample_type = (event.attr.sample_type - Field::CALLCHAIN - Field::IDENTIFIER) | Field::RAW | fields;
        event
    }));
    let features = &mut builder.header.features;
    (features.cpuid, features.pmu_mappings) =
        (Some(cpuid.into()), vec![(11, "ibs_op".into()), (10, "ibs_fetch".into())]);
    let caps = vec![("zen4_ibs_extensions".into(), "1".into())];
    features.pmu_caps.extend((cpuid == ZEN4).then(|| PmuCaps { pmu: "ibs_op".into(), caps }));
    builder.thread(1, 1, "app");
    builder
}

fn add(builder: &mut Builder, event: usize, registers: &[u64]) {
    let caps: u32 = if builder.header.features.pmu_caps.is_empty() { 0x3ff } else { 0xbff };
    let raw =
        Vec::from_iter(caps.to_ne_bytes().into_iter().chain(registers.iter().flat_map(|word| word.to_ne_bytes())));
    builder.event = event;
    let data_src = DataSource::UNKNOWN.0;
    builder.sample_with(&[0x1000], Sample { pid: 1, tid: 1, period: 16, raw: &raw, data_src, ..Sample::default() });
}

/// An op at address 0xd0 that took 350 cycles from its tag to its retirement.
fn add_op(builder: &mut Builder, data2: u64, data3: u64) {
    add(builder, 0, &[VALID_OP, 0x1000, 350 << 16, data2, data3, 0xd0, 0xe0, 0]);
}

fn words(text: &str) -> Vec<String> {
    text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
}

#[test]
fn the_dump_names_each_field_by_the_cpu() {
    let dump = |cpuid, data3| {
        let mut builder = recording(cpuid, Field::IDENTIFIER);
        add_op(&mut builder, 2, data3);
        add(&mut builder, 1, &[VALID_FETCH | 1 << 52 | 1 << 53, 0x1000, 0x2000, 9]);
        add(&mut builder, 0, &[VALID_OP, 0x1000]);
        builder.file().tachy("report -D").success()
    };
    let zen4 = dump(ZEN4, FAR_LOAD | 4 << 22);
    for part in ["M-state RmtNode 0 DataSrc 2=Another CCX", "OpMemWidth  8 bytes", "DcMissLat   300", "L1TlbPgSz 2MB"] {
        assert!(zen4.contains(part), "{part}");
    }
    assert_eq!(zen4.matches("ibs_op_ctl:").count(), 1);
    assert!(dump(ZEN2, FAR_LOAD).contains("DataSrc 2=Local node cache"));
    let prefetch = dump(FIRST_ZEN3, FAR_LOAD | 1 << 21);
    assert!(!prefetch.contains("ibs_op_data2") && prefetch.contains("L1TlbPgSz 16KB"));
}

#[test]
fn memory_fields_are_worked_out_from_the_registers() {
    let cases = [
        (ZEN4, 0, LOAD, "LOAD|LVL L1 hit|SNP N/A|TLB L1 hit|LCK N/A|BLK N/A 0 0"),
        (ZEN4, 1, FAR_LOAD | 1 << 15 | 4, "LOAD|LVL L3 hit|SNP HitM|TLB L2 hit|LCK Yes|BLK N/A 300 350"),
        (ZEN4, 3 | 1 << 4, FAR_LOAD | 12, "LOAD|LVL Remote node, same socket RAM hit|SNP N/A|TLB L2 miss"),
        (ZEN4, 1 << 6, FAR_LOAD, "LOAD|LVL CXL |"),
        (ZEN4, 3, FAR_LOAD ^ 3 | 1 << 16, "STORE|LVL LFB/MAB hit|SNP N/A|TLB L1 hit|LCK N/A|BLK N/A 0 0"),
        (ZEN2, 2, FAR_LOAD, "LOAD|LVL core, same node Any cache hit|SNP HitM"),
        (FIRST_ZEN3, 2, FAR_LOAD, "LOAD|LVL core, same node Any cache hit|SNP N/A"),
        (FIRST_ZEN3, 3, FAR_LOAD ^ 1 << 20 | 1 << 21, "LOAD|LVL N/A|"),
    ];
    for (cpuid, data2, data3, expected) in cases {
        // This kind of id comes after the address, so it moves.
        let mut builder = recording(cpuid, Field::ID);
        add_op(&mut builder, data2, data3);
        add_op(&mut builder, 3, 0);
        add(&mut builder, 1, &[VALID_FETCH, 0x1000, 0]);
        let saved = builder.file();
        let lines = words(&saved.tachy("script -F event,addr,data_src,weight,ins_lat").success());
        assert!(lines[0].starts_with("ibs_op//: d0 ") && lines[0].contains(expected), "{lines:?}");
        assert!(lines[1].starts_with("ibs_op//: 0 ") && lines[1].contains("|OP N/A|"), "{lines:?}");
        assert!(lines[2].starts_with("ibs_fetch//:"), "{lines:?}");
    }
}

#[test]
fn reports_fill_in_what_an_old_kernel_left_blank_and_repair_does_not() {
    let mut builder = recording(ZEN4, Field::IDENTIFIER | Field::ADDR | Field::DATA_SRC);
    add_op(&mut builder, 3, FAR_LOAD);
    let saved = builder.file();
    assert!(saved.tachy("script -F data_src").success().contains("|OP N/A|"));
    let report = saved.tachy("mem report --sort mem").success();
    assert!(report.contains("RAM hit"), "{report}");
    let overview = saved.tachy("mem report").success();
    assert!(overview.contains("Locked accesses: none"), "{overview}");
    let copy = saved.folder.path().join("copy");
    saved.tachy(&format!("repair -o {}", copy.display())).success();
    let fields = Recording::open(&copy).unwrap().header().events()[0].attr.sample_type;
    assert_eq!(fields, builder.header.events()[0].attr.sample_type);
}

#[test]
#[ignore = "needs perf 6.12"]
fn any_registers_are_dumped_as_perf_dumps_them() {
    for cpuid in [ZEN2, FIRST_ZEN3, ZEN4] {
        let (mut builder, mut noise) = (recording(cpuid, Field::IDENTIFIER), noise());
        for _ in 0..300 {
            add(&mut builder, 0, &[VALID_OP, 0, 0, 0, 0, 0, 0, 0].map(|bits| bits | noise()));
            add(&mut builder, 1, &[VALID_FETCH, 0, 0, 0].map(|bits| bits | noise()));
        }
        let is_register = |line: &&str| ["ibs_", "Ibs", "ic_ibs"].iter().any(|start| line.starts_with(start));
        assert!(compare("6_12", &builder.file().path, "-D", is_register) > 2000);
    }
}

#[test]
#[ignore = "needs perf 6.12 and the corpus"]
fn real_samples_have_perfs_memory_fields() {
    let common = "comm,tid,time,event,addr,data_src,weight,ip,dso";
    for (name, more) in
        [("quipper-weight-struct.data", ",ins_lat,retire_lat"), ("ibs-zen4-c2c-ring.data", ",cpu,phys_addr")]
    {
        let (path, samples) = corpus().into_iter().find(|(path, _)| path.ends_with(name)).expect(name);
        assert_eq!(compare("6_12", &path, &format!("-G -F {common}{more}"), |_| true) as u64, samples);
    }
}
