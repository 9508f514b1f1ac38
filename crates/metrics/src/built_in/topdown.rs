//! Top-down analysis: what became of each slot, a slot being one chance to start an operation in one cycle.

/// A share of the slots, or at level 0 a figure that the shares are made from.
pub(super) struct Part {
    pub name: &'static str,
    pub level: u8,
    pub meaning: &'static str,
}

/// How one design's slots are counted.
#[derive(Default)]
pub(super) struct Method {
    /// What vendors' own tables put before the parts' names.
    pub prefix: &'static str,
    pub formulas: Vec<(&'static Part, String)>,
    /// The terms of events that the kernel has no fixed name for.
    pub events: Vec<(&'static str, &'static str)>,
}

const fn part(level: u8, name: &'static str, meaning: &'static str) -> Part {
    Part { name, level, meaning }
}

static SLOTS: Part = part(0, "topdown_slots", "The slots that this thread had: its chances to start an operation.");
static RETIRING: Part = part(1, "retiring", "The share of slots whose operation was completed: the useful work.");
static BAD: Part = part(1, "bad_speculation", "The share of slots lost to work that was thrown away, and to recovery.");
static FRONT: Part = part(1, "frontend_bound", "The share of slots left empty because no operation had been decoded.");
static BACK: Part =
    part(1, "backend_bound", "The share of slots left empty while earlier operations waited for data or for a unit.");
static SIBLING: Part = part(1, "smt_contention", "The share of slots that went to the core's other thread.");
static HEAVY: Part = part(2, "heavy_operations", "Retiring slots of instructions that take several operations.");
static LIGHT: Part = part(2, "light_operations", "Retiring slots of instructions that take one operation or less.");
static MICROCODE: Part = part(2, "retiring_microcode", "Retiring slots whose operations came from microcode.");
static DECODED: Part = part(2, "retiring_fastpath", "Retiring slots whose operations needed no microcode.");
static MISPREDICTS: Part = part(2, "branch_mispredicts", "Slots lost to wrongly predicted branches.");
static CLEARS: Part = part(2, "machine_clears", "Slots lost when the pipeline was emptied, but not for a branch.");
static LATENCY: Part = part(2, "fetch_latency", "Slots of cycles in which the front end delivered nothing at all.");
static BANDWIDTH: Part = part(2, "fetch_bandwidth", "Slots left over when the front end delivered too little.");
static MEMORY: Part = part(2, "memory_bound", "Back-end slots lost to waiting for caches and memory.");
static CORE: Part = part(2, "core_bound", "Back-end slots lost to busy units and chains of dependent operations.");

const INTEL: &str = "tma_";
const METRICS_SUM: &str = r"topdown\-retiring + topdown\-bad\-spec + topdown\-fe\-bound + topdown\-be\-bound";

/// The method for a design. `has` says whether the core's PMU has an event, for CPUs that are newer than this table.
pub(super) fn method(design: &str, has: impl Fn(&str) -> bool) -> Option<Method> {
    Some(match design {
        "sandy-bridge" | "ivy-bridge" | "haswell" | "broadwell" => slots_events("event=0xd,umask=3,cmask=1"),
        "skylake" => slots_events("event=0xd,umask=1"),
        "ice-lake" => ice_lake(),
        "golden-cove" | "redwood-cove" => metrics_events(Some("event=0xad,umask=0x10"), true),
        "lion-cove" => metrics_events(None, true),
        "silvermont" => silvermont(),
        "goldmont" | "goldmont-plus" => goldmont(),
        // Their event for bad speculation misses some of the causes, so that share is what the others leave.
        "tremont" => e_core("4 * cycles", false),
        "gracemont" => e_core("5 * cycles", false),
        "crestmont" => e_core("6 * cycles", true),
        "skymont" => e_core("8 * cycles", true),
        "zen4" => zen(6, "event=0x1a0,umask=1,cmask=6", "event=0x96"),
        "zen5" => zen(8, "event=0x1a0,umask=1,cmask=8", "event=0x9f,umask=1"),
        _ if has("topdown-be-bound") && has("slots") => metrics_events(None, has("topdown-mem-bound")),
        _ if has("topdown-be-bound") => e_core(METRICS_SUM, true),
        _ if has("stall_slot_backend") => arm(),
        _ => return None,
    })
}

fn formulas<const N: usize>(list: [(&'static Part, &str); N]) -> Vec<(&'static Part, String)> {
    list.map(|(part, formula)| (part, formula.into())).into()
}

/// Sandy Bridge to Skylake, which are four wide. A thread has every slot while its sibling rests, and otherwise half.
/// Counting the sibling's cycles would need privilege, so the hardware is asked how long this thread ran alone.
fn slots_events(recovery: &'static str) -> Method {
    Method {
        prefix: INTEL,
        formulas: formulas([
            (&SLOTS, "2 * cycles * (1 + ticks_alone / ticks_awake) if #smt_on else 4 * cycles"),
            (&RETIRING, r"topdown\-slots\-retired / topdown_slots"),
            (&BAD, r"(topdown\-slots\-issued - topdown\-slots\-retired) / topdown_slots + recovery_cycles / cycles"),
            (&FRONT, r"topdown\-fetch\-bubbles / topdown_slots"),
            (
                &BACK,
                r"1 - (topdown\-fetch\-bubbles + topdown\-slots\-issued) / topdown_slots - recovery_cycles / cycles",
            ),
        ]),
        events: vec![
            ("ticks_awake", "event=0x3c,umask=1"),
            ("ticks_alone", "event=0x3c,umask=2"),
            ("recovery_cycles", recovery),
            ("topdown-slots-issued", "event=0xe,umask=1"),
            ("topdown-slots-retired", "event=0xc2,umask=2"),
            ("topdown-fetch-bubbles", "event=0x9c,umask=1"),
        ],
    }
}

/// Ice Lake files the five slots of each pipeline clear under bad speculation, though they belong to the back end.
fn ice_lake() -> Method {
    let mut method = metrics_events(Some("event=0xd,umask=0x10"), false);
    method.formulas.retain(|(part, _)| part.name != BACK.name);
    method.formulas.extend(formulas([(&BACK, r"(topdown\-be\-bound + 5 * clears) / topdown_slots")]));
    method.events.push(("clears", "event=0xd,umask=1,cmask=1,edge=1"));
    method
}

/// Cores that keep the shares in a register. Some count operations that they `dropped` as the front end's fault.
fn metrics_events(dropped: Option<&'static str>, has_level_2: bool) -> Method {
    let fetch = |event| match dropped {
        Some(_) => format!("({event} - dropped_uops) / topdown_slots"),
        None => format!("{event} / topdown_slots"),
    };
    let mut parts = formulas([
        (&SLOTS, METRICS_SUM),
        (&RETIRING, r"topdown\-retiring / topdown_slots"),
        (&BAD, "max(0, 1 - tma_retiring - tma_frontend_bound - tma_backend_bound)"),
        (&FRONT, &fetch(r"topdown\-fe\-bound")),
        (&BACK, r"topdown\-be\-bound / topdown_slots"),
    ]);
    if has_level_2 {
        parts.extend(formulas([
            (&HEAVY, r"topdown\-heavy\-ops / topdown_slots"),
            (&LIGHT, "max(0, tma_retiring - tma_heavy_operations)"),
            (&MISPREDICTS, r"topdown\-br\-mispredict / topdown_slots"),
            (&CLEARS, "max(0, tma_bad_speculation - tma_branch_mispredicts)"),
            (&LATENCY, &fetch(r"topdown\-fetch\-lat")),
            (&BANDWIDTH, "max(0, tma_frontend_bound - tma_fetch_latency)"),
            (&MEMORY, r"topdown\-mem\-bound / topdown_slots"),
            (&CORE, "max(0, tma_backend_bound - tma_memory_bound)"),
        ]));
    }
    Method {
        prefix: INTEL,
        formulas: parts,
        events: dropped.map(|terms| ("dropped_uops", terms)).into_iter().collect(),
    }
}

/// Silvermont cannot count work that was thrown away, so that falls to the back end.
fn silvermont() -> Method {
    Method {
        prefix: INTEL,
        formulas: formulas([
            (&SLOTS, "2 * cycles"),
            (&RETIRING, "retired_uops / topdown_slots"),
            (&FRONT, "starved_cycles / cycles"),
            (&BACK, "1 - tma_retiring - tma_frontend_bound"),
        ]),
        events: vec![("retired_uops", "event=0xc2,umask=0x10"), ("starved_cycles", "event=0xca,umask=0x50")],
    }
}

fn goldmont() -> Method {
    Method {
        prefix: INTEL,
        formulas: formulas([
            (&SLOTS, "3 * cycles"),
            (&RETIRING, "retired_uops / topdown_slots"),
            (&BAD, "(issued_uops - retired_uops + recovery_slots) / topdown_slots"),
            (&FRONT, "starved_slots / topdown_slots"),
            (&BACK, "1 - tma_retiring - tma_bad_speculation - tma_frontend_bound"),
        ]),
        events: vec![
            ("retired_uops", "event=0xc2"),
            ("issued_uops", "event=0xe"),
            ("recovery_slots", "event=0xca,umask=2"),
            ("starved_slots", "event=0x9c"),
        ],
    }
}

fn e_core(slots: &str, counts_bad_speculation: bool) -> Method {
    let (counted, rest) =
        (r"topdown\-bad\-spec / topdown_slots", "max(0, 1 - tma_retiring - tma_frontend_bound - tma_backend_bound)");
    let formulas = formulas([
        (&SLOTS, slots),
        (&RETIRING, r"topdown\-retiring / topdown_slots"),
        (&BAD, if counts_bad_speculation { counted } else { rest }),
        (&FRONT, r"topdown\-fe\-bound / topdown_slots"),
        (&BACK, r"topdown\-be\-bound / topdown_slots"),
    ]);
    Method { prefix: INTEL, formulas, events: Vec::new() }
}

fn zen(width: u8, starved_cycles: &'static str, restarts: &'static str) -> Method {
    Method {
        prefix: "",
        formulas: formulas([
            (&SLOTS, &format!("{width} * cycles")),
            (&RETIRING, "retired_ops / topdown_slots"),
            (&BAD, "(dispatched_ops - retired_ops) / topdown_slots"),
            (&FRONT, "starved_slots / topdown_slots"),
            (&BACK, "blocked_slots / topdown_slots"),
            (&SIBLING, "sibling_slots / topdown_slots"),
            (&MICROCODE, "microcode_ops / topdown_slots"),
            (&DECODED, "retiring - retiring_microcode"),
            (&MISPREDICTS, r"bad_speculation * d_ratio(branch\-misses, branch\-misses + restarts)"),
            (&CLEARS, "bad_speculation - branch_mispredicts"),
            (&LATENCY, "starved_cycles / cycles"),
            (&BANDWIDTH, "frontend_bound - fetch_latency"),
            (&MEMORY, "backend_bound * d_ratio(load_waits, retire_waits)"),
            (&CORE, "backend_bound - memory_bound"),
        ]),
        events: vec![
            ("retired_ops", "event=0xc1"),
            ("dispatched_ops", "event=0xaa,umask=7"),
            ("microcode_ops", "event=0x1c2"),
            ("starved_slots", "event=0x1a0,umask=1"),
            ("blocked_slots", "event=0x1a0,umask=0x1e"),
            ("sibling_slots", "event=0x1a0,umask=0x60"),
            ("starved_cycles", starved_cycles),
            ("restarts", restarts),
            ("retire_waits", "event=0xd6,umask=2"),
            ("load_waits", "event=0xd6,umask=0xa2"),
        ],
    }
}

fn arm() -> Method {
    // Before r0p3, the Neoverse N2 counts one stalled slot too many in every cycle.
    let excess = "(cpu_cycles if strcmp_cpuid_str(0x410fd490) ^ strcmp_cpuid_str(0x410fd493) else 0)";
    let used = format!("(1 - (stall_slot - {excess}) / topdown_slots)");
    let formulas = formulas([
        (&SLOTS, "#slots * cpu_cycles"),
        (&RETIRING, &format!("op_retired / op_spec * {used}")),
        (&BAD, &format!("(1 - op_retired / op_spec) * {used}")),
        (&FRONT, &format!("(stall_slot_frontend - {excess}) / topdown_slots")),
        (&BACK, "stall_slot_backend / topdown_slots"),
    ]);
    Method { formulas, ..Method::default() }
}
