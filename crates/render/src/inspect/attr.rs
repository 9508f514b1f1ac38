//! An event's attribute, field by field, as perf's `-v` spells it.

use tachy_analysis::Events;
use tachy_format::{Attr, AttrFlags, Event, SampleType};

use crate::printable;

const KINDS: [&str; 6] = ["PERF_TYPE_HARDWARE", "software", "tracepoint", "PERF_TYPE_HW_CACHE", "cpu", "breakpoint"];
// The kernel's names for the generic events, in the order of their numbers.
const HARDWARE: &str = "CPU_CYCLES INSTRUCTIONS CACHE_REFERENCES CACHE_MISSES BRANCH_INSTRUCTIONS BRANCH_MISSES \
                        BUS_CYCLES STALLED_CYCLES_FRONTEND STALLED_CYCLES_BACKEND REF_CPU_CYCLES";
const SOFTWARE: &str = "CPU_CLOCK TASK_CLOCK PAGE_FAULTS CONTEXT_SWITCHES CPU_MIGRATIONS PAGE_FAULTS_MIN \
                        PAGE_FAULTS_MAJ ALIGNMENT_FAULTS EMULATION_FAULTS DUMMY BPF_OUTPUT CGROUP_SWITCHES";
const CACHES: &str = "L1D L1I LL DTLB ITLB BPU NODE";

/// What only the machine that opened an event knows of its numbers.
#[derive(Clone, Debug, Default)]
pub struct AttrNames {
    /// The PMU that has the attribute's type.
    pub pmu: Option<String>,
    /// The event that has the attribute's config.
    pub config: Option<String>,
}

impl AttrNames {
    /// The names that the recording has. perf takes them from the machine that it runs on, which may be another.
    pub(super) fn recorded(events: &Events, event: &Event) -> Self {
        let mut mappings = events.header().features.pmu_mappings.iter();
        let pmu = mappings.find(|(kind, _)| *kind == event.attr.kind && *kind >= Attr::RAW);
        Self {
            pmu: pmu.map(|(_, name)| name.clone()),
            config: events.format(event).map(|format| format!("{}:{}", format.system(), format.name())),
        }
    }
}

/// The name and value of the type, the config, and every other field that is not zero.
pub fn attr_fields(attr: &Attr, names: &AttrNames) -> Vec<(String, String)> {
    let pmu = names.pmu.as_deref().or(KINDS.get(attr.kind as usize).copied());
    let config = names.config.clone().or_else(|| generic_config(attr));
    let config_number = hex(attr.config).unwrap_or_else(|| "0".into());
    let leading = [
        ("type", Some(explained(attr.kind.to_string(), pmu))),
        ("size", decimal(attr.size)),
        ("config", Some(explained(config_number, config.as_deref()))),
        ("{ sample_period, sample_freq }", decimal(attr.sample_period)),
        ("sample_type", sample_fields(attr.sample_type)),
        ("read_format", bit_names(attr.read_format.iter_names(), attr.read_format.bits(), |bit| bit.bits())),
    ];
    let branches = attr.branch_sample_type;
    let trailing = [
        ("{ wakeup_events, wakeup_watermark }", decimal(attr.wakeup)),
        ("bp_type", decimal(attr.bp_type)),
        ("{ bp_addr, config1 }", hex(attr.config1)),
        ("{ bp_len, config2 }", hex(attr.config2)),
        ("branch_sample_type", bit_names(branches.iter_names(), branches.bits(), |bit| bit.bits())),
        ("sample_regs_user", hex(attr.sample_regs_user)),
        ("sample_stack_user", decimal(attr.sample_stack_user)),
        ("clockid", decimal(attr.clockid)),
        ("sample_regs_intr", hex(attr.sample_regs_intr)),
        ("aux_watermark", decimal(attr.aux_watermark)),
        ("sample_max_stack", decimal(attr.sample_max_stack)),
        ("aux_sample_size", decimal(attr.aux_sample_size)),
        ("aux_action", hex(attr.aux_action.into())),
        ("sig_data", decimal(attr.sig_data)),
        ("config3", hex(attr.config3)),
        ("config4", hex(attr.config4)),
    ];
    let present = |(name, value): (&str, Option<String>)| Some((name.to_string(), value?));
    let leading = leading.into_iter().filter_map(present);
    leading.chain(bit_fields(attr)).chain(trailing.into_iter().filter_map(present)).collect()
}

fn bit_fields(attr: &Attr) -> impl Iterator<Item = (String, String)> {
    let known = AttrFlags::all().iter_names().filter_map(|(name, mask)| {
        let value = (attr.flags & mask).bits() >> mask.bits().trailing_zeros();
        Some((name.to_lowercase(), decimal(value)?))
    });
    known.chain(hex((attr.flags - AttrFlags::all()).bits()).map(|bits| ("unknown_flags".into(), bits)))
}

fn sample_fields(fields: SampleType) -> Option<String> {
    // perf's order is that of the bits, but for these, which come in this order after STACK_USER.
    const MOVED: [SampleType; 4] =
        [SampleType::IDENTIFIER, SampleType::REGS_INTR, SampleType::DATA_SRC, SampleType::WEIGHT];
    let mut names: Vec<_> = fields.iter_names().collect();
    names.sort_by_key(|(_, field)| match MOVED.iter().position(|moved| moved == field) {
        Some(rank) => SampleType::STACK_USER.bits() + 1 + rank as u64,
        None => field.bits(),
    });
    bit_names(names.into_iter(), fields.bits(), |field| field.bits())
}

/// `A|B`, and then any bits of `word` that have no name.
fn bit_names<B>(named: impl Iterator<Item = (&'static str, B)>, mut word: u64, bits: fn(B) -> u64) -> Option<String> {
    let mut parts = Vec::new();
    for (name, bit) in named {
        parts.push(name.to_string());
        word &= !bits(bit);
    }
    parts.extend(hex(word));
    (!parts.is_empty()).then(|| parts.join("|"))
}

fn generic_config(attr: &Attr) -> Option<String> {
    let nth = |names: &'static str, index: u64| names.split(' ').nth(index.try_into().ok()?);
    let [cache, operation, result, ..] = attr.config.to_le_bytes().map(u64::from);
    Some(match attr.kind {
        Attr::HARDWARE => format!("PERF_COUNT_HW_{}", nth(HARDWARE, attr.config)?),
        Attr::SOFTWARE => format!("PERF_COUNT_SW_{}", nth(SOFTWARE, attr.config)?),
        Attr::HW_CACHE => format!(
            "PERF_COUNT_HW_CACHE_RESULT_{} | PERF_COUNT_HW_CACHE_OP_{} | PERF_COUNT_HW_CACHE_{}",
            nth("ACCESS MISS", result)?,
            nth("READ WRITE PREFETCH", operation)?,
            nth(CACHES, cache)?
        ),
        _ => return None,
    })
}

fn explained(number: String, name: Option<&str>) -> String {
    match name {
        Some(name) => format!("{number} ({})", printable(name)),
        None => number,
    }
}

fn decimal(value: impl Into<i128>) -> Option<String> {
    Some(value.into()).filter(|&value| value != 0).map(|value| value.to_string())
}

fn hex(value: u64) -> Option<String> {
    (value != 0).then(|| format!("{value:#x}"))
}
