//! Our built-in codes against libpfm4's for the vendor's name of the same event.

use crate::support::{User, run};

/// The bits that say which modes count, whether it interrupts and whether it is on.
const CONTROL: u64 = 0x53_0000;

const ARCHITECTURAL: &str = "cycles=UNHALTED_CORE_CYCLES instructions=INSTRUCTION_RETIRED";
const EARLY: &str = "cache-references=LLC_REFERENCES cache-misses=LLC_MISSES";
const LATER: &str = "cache-references=LONGEST_LAT_CACHE:REFERENCE cache-misses=LONGEST_LAT_CACHE:MISS \
    branches=BR_INST_RETIRED:ALL_BRANCHES branch-misses=BR_MISP_RETIRED:ALL_BRANCHES";
const ICE_LAKE: &str = "cache-references=LONGEST_LAT_CACHE:REFERENCES cache-misses=LONGEST_LAT_CACHE:MISS \
    branches=BR_INST_RETIRED:ALL_BRANCHES branch-misses=BR_MISP_RETIRED:ALL_BRANCHES";
const BRANCHES: &str = "branches=BRANCH_INSTRUCTIONS_RETIRED branch-misses=MISPREDICTED_BRANCH_RETIRED";
/// libpfm4 4.13 gives Sandy Bridge the form of the branch events that can be precise, where the kernel takes the
/// architectural one; and its code for sampled stores on Sapphire Rapids is neither Intel's nor the kernel's.
const EXPECTED: [&str; 3] = ["snb: branches", "snb: branch-misses", "spr: mem-stores"];
const FOUR_WIDE: &str = "topdown-slots-issued=UOPS_ISSUED:ANY topdown-slots-retired=UOPS_RETIRED:RETIRE_SLOTS \
    topdown-fetch-bubbles=IDQ_UOPS_NOT_DELIVERED:CORE L1-dcache-load-misses=L1D:REPLACEMENT";
const UOPS: &str = "L1-dcache-loads=MEM_UOPS_RETIRED:ALL_LOADS L1-dcache-stores=MEM_UOPS_RETIRED:ALL_STORES \
    mem-loads=MEM_TRANS_RETIRED:LOAD_LATENCY:ldlat=3 mem-stores=MEM_UOPS_RETIRED:ALL_STORES \
    dTLB-load-misses=DTLB_LOAD_MISSES:MISS_CAUSES_A_WALK bus-cycles=CPU_CLK_THREAD_UNHALTED:REF_XCLK";
const INSTRUCTIONS: &str = "L1-dcache-loads=MEM_INST_RETIRED:ALL_LOADS L1-dcache-stores=MEM_INST_RETIRED:ALL_STORES \
    mem-loads=MEM_TRANS_RETIRED:LOAD_LATENCY:ldlat=3 dTLB-load-misses=DTLB_LOAD_MISSES:WALK_COMPLETED \
    dTLB-store-misses=DTLB_STORE_MISSES:WALK_COMPLETED";
const AMD: &str = "instructions=RETIRED_INSTRUCTIONS branches=RETIRED_BRANCH_INSTRUCTIONS";
const K10: &str = "cycles=CPU_CLK_UNHALTED branch-misses=RETIRED_MISPREDICTED_BRANCH_INSTRUCTIONS L1-dcache-loads=DATA_CACHE_ACCESSES \
    stalled-cycles-frontend=DECODER_EMPTY stalled-cycles-backend=DISPATCH_STALLS L1-icache-loads=INSTRUCTION_CACHE_FETCHES \
    L1-icache-load-misses=INSTRUCTION_CACHE_MISSES";
const ZEN: &str = "cycles=CYCLES_NOT_IN_HALT branch-misses=RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED \
    cache-misses=CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:IC_FILL_MISS:LS_RD_BLK_C";
const ZEN4: &str = "ref-cycles=P0_FREQ_CYCLES_NOT_IN_HALT topdown-slots-retired=RETIRED_OPS \
    topdown-fe-bound=DISPATCH_STALLS_1:FE_NO_OPS topdown-be-bound=DISPATCH_STALLS_1:BE_STALLS \
    topdown-smt-contention=DISPATCH_STALLS_1:SMT_CONTENTION";

/// A CPU, libpfm4's name for it, and pairs of our name and its name.
const CPUS: [(&str, &str, &[&str]); 17] = [
    (
        "GenuineIntel-6-17",
        "core",
        &[ARCHITECTURAL, EARLY, BRANCHES, "bus-cycles=CPU_CLK_UNHALTED:BUS L1-icache-load-misses=L1I_MISSES"],
    ),
    (
        "GenuineIntel-6-1A",
        "nhm",
        &[
            ARCHITECTURAL,
            EARLY,
            "mem-loads=MEM_INST_RETIRED:LATENCY_ABOVE_THRESHOLD:ldlat=3 L1-dcache-load-misses=L1D:REPL",
        ],
    ),
    (
        "GenuineIntel-6-2C",
        "wsm_dp",
        &[ARCHITECTURAL, EARLY, BRANCHES, "L1-dcache-loads=MEM_INST_RETIRED:LOADS L1-icache-load-misses=L1I:MISSES"],
    ),
    (
        "GenuineIntel-6-2A",
        "snb",
        &[ARCHITECTURAL, EARLY, BRANCHES, FOUR_WIDE, "mem-stores=MEM_TRANS_RETIRED:PRECISE_STORE"],
    ),
    (
        "GenuineIntel-6-3A",
        "ivb",
        &[ARCHITECTURAL, EARLY, BRANCHES, FOUR_WIDE, "stalled-cycles-frontend=UOPS_ISSUED:STALL_CYCLES"],
    ),
    ("GenuineIntel-6-3C", "hsw", &[ARCHITECTURAL, LATER, FOUR_WIDE, UOPS]),
    ("GenuineIntel-6-4F", "bdw_ep", &[ARCHITECTURAL, LATER, FOUR_WIDE, UOPS]),
    (
        "GenuineIntel-6-55",
        "skx",
        &[ARCHITECTURAL, LATER, FOUR_WIDE, INSTRUCTIONS, "L1-icache-load-misses=ICACHE_64B:IFTAG_MISS"],
    ),
    ("GenuineIntel-6-6A", "icx", &[ARCHITECTURAL, ICE_LAKE, INSTRUCTIONS, "slots=TOPDOWN:SLOTS"]),
    (
        "GenuineIntel-6-8F",
        "spr",
        &[ARCHITECTURAL, LATER, INSTRUCTIONS, "slots=TOPDOWN:SLOTS mem-stores=MEM_TRANS_RETIRED:STORE_SAMPLE"],
    ),
    (
        "GenuineIntel-6-5C",
        "glm",
        &[ARCHITECTURAL, LATER, "L1-dcache-loads=MEM_UOPS_RETIRED:ALL_LOADS L1-icache-load-misses=ICACHE:MISSES"],
    ),
    ("AuthenticAMD-16-4", "amd64_fam10h_shanghai", &[AMD, K10]),
    ("AuthenticAMD-21-1", "amd64_fam15h_interlagos", &[AMD, K10]),
    ("AuthenticAMD-23-1", "amd64_fam17h_zen1", &[AMD, ZEN]),
    ("AuthenticAMD-23-31", "amd64_fam17h_zen2", &[AMD, ZEN, "stalled-cycles-frontend=UOPS_QUEUE_EMPTY"]),
    ("AuthenticAMD-25-1", "amd64_fam19h_zen3", &[AMD, ZEN]),
    ("AuthenticAMD-25-11", "amd64_fam19h_zen4", &[AMD, ZEN, ZEN4]),
];

#[test]
#[ignore = "needs libpfm4-dev, on x86"]
fn it_agrees_on_the_built_in_events() {
    let (builder, mut differences, mut compared) = (User::here(), Vec::new(), 0);
    builder.write("encode.c", include_str!("pfm_encode.c"));
    run(&mut builder.command("cc", "encode.c -lpfm -o encode")).ok();
    for (cpu, pmu, pairs) in CPUS {
        let pairs = pairs.iter().flat_map(|pairs| pairs.split_whitespace()).map(|pair| pair.split_once('=').unwrap());
        let (ours, theirs): (Vec<_>, Vec<_>) = pairs.unzip();
        let explained = User::on(cpu).tachy(&format!("explain --json {}", ours.join(" "))).json();
        let codes =
            run(builder.command(builder.path("encode"), &theirs.join(" ")).env("LIBPFM_FORCE_PMU", pmu)).ok().out;
        for (index, code) in codes.lines().enumerate() {
            let code = u64::from_str_radix(code, 16).map_or("none".into(), |code| format!("{:#x}", code & !CONTROL));
            let own = &explained["events"][index]["encoding"]["raw"];
            let is_expected = EXPECTED.contains(&&format!("{pmu}: {}", ours[index])[..]);
            differences.extend(
                (*own != code && !is_expected)
                    .then(|| format!("{pmu}: {} is {own}, {} is {code}", ours[index], theirs[index])),
            );
            compared += usize::from(*own == code);
        }
    }
    assert!(differences.is_empty() && compared > 150, "of {compared}:\n{}", differences.join("\n"));
    println!("{compared} codes agree");
}
