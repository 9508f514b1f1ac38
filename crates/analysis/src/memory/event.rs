//! How an event samples memory, and what its weights mean.

use tachy_cpus::CpuId;
use tachy_format::event_name::{MEMORY_ESTIMATE, MEMORY_WATCH};
use tachy_format::{Attr, Event, Header, Sample, SampleType};

use super::Access;

/// Intel's load-latency events, on Nehalem, on later large cores, and on small cores.
const LOAD_LATENCY_EVENTS: [u64; 3] = [0x100b, 0x01cd, 0x05d0];
const IBS_L3_MISSES_ONLY: u64 = 1 << 16;
/// The events that perf makes of an SPE trace, which have the type of hardware events.
const SPE_EVENTS: [&str; 8] =
    ["memory", "l1d-miss", "l1d-access", "llc-miss", "llc-access", "tlb-miss", "tlb-access", "remote-access"];

/// Where an event's addresses come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mechanism {
    /// Intel's precise samples.
    Pebs,
    /// AMD's instruction-based sampling.
    Ibs,
    /// Arm's statistical profiling extension.
    Spe,
    /// A timer, with addresses worked out from registers.
    Estimate,
    /// Watchpoints, which go with an estimate.
    Watch,
    /// Anything else that has an address, such as a page fault.
    Other,
}

/// How an event samples memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryEvent {
    /// Where its addresses come from.
    pub mechanism: Mechanism,
    /// Accesses that took fewer cycles than this were not sampled.
    pub threshold: Option<u64>,
    /// Only accesses that missed the third cache were sampled.
    pub only_l3_misses: bool,
    /// Its samples have weights.
    pub has_weights: bool,
    has_three_weights: bool,
}

impl MemoryEvent {
    /// What follows from the event's attribute, and from the machine that the header describes.
    pub fn of(header: &Header, event: &Event) -> Self {
        let (attr, mechanism) = (&event.attr, mechanism(header, event));
        let threshold = match mechanism {
            Mechanism::Pebs if LOAD_LATENCY_EVENTS.contains(&(attr.config & 0xffff)) => attr.config1 & 0xffff,
            Mechanism::Ibs => attr.config1 & 0xfff,
            Mechanism::Spe => attr.config2 & 0xfff,
            _ => 0,
        };
        Self {
            mechanism,
            threshold: (threshold > 0).then_some(threshold),
            only_l3_misses: mechanism == Mechanism::Ibs && attr.config & IBS_L3_MISSES_ONLY != 0,
            has_weights: attr.sample_type.intersects(SampleType::WEIGHT | SampleType::WEIGHT_STRUCT),
            has_three_weights: attr.sample_type.contains(SampleType::WEIGHT_STRUCT),
        }
    }

    /// Each event of a recording.
    pub fn all(header: &Header) -> Vec<Self> {
        header.events().iter().map(|event| Self::of(header, event)).collect()
    }

    /// What each weight measures. Intel's first is named for what it is when there is a second.
    pub fn weight_names(&self, has_second: bool) -> [&'static str; 3] {
        match self.mechanism {
            Mechanism::Pebs if has_second => ["cache-access latency", "instruction latency", "retire latency"],
            Mechanism::Pebs => ["load latency", "instruction latency", "retire latency"],
            Mechanism::Ibs => ["cache-miss latency", "tag-to-retire", "third weight"],
            Mechanism::Spe => ["total latency", "issue latency", "translation latency"],
            _ => ["weight", "second weight", "third weight"],
        }
    }

    #[inline]
    pub(crate) fn weights(&self, sample: &Sample<'_>) -> [u32; 3] {
        match sample.weight {
            all if self.has_three_weights => [all as u32, (all >> 32) as u16 as u32, (all >> 48) as u32],
            only => [u32::try_from(only).unwrap_or(u32::MAX), 0, 0],
        }
    }

    /// What a sample with this period cost: cycles if it has weights, and otherwise the period.
    #[inline]
    pub(crate) fn cost(&self, access: &Access, period: u64) -> u64 {
        if self.has_weights { access.weights[0].into() } else { period }
    }
}

fn mechanism(header: &Header, Event { attr, name, .. }: &Event) -> Mechanism {
    let (features, name) = (&header.features, name.as_deref().unwrap_or_default());
    let pmu = features.pmu_mappings.iter().find(|(kind, _)| *kind == attr.kind).map_or("", |(_, pmu)| pmu.as_str());
    let is = |prefix: &str| pmu.starts_with(prefix) || name.starts_with(prefix);
    let cpu = CpuId::of_recording(features.arch.as_deref(), features.cpuid.as_deref());
    let is_precise =
        attr.precise_ip() > 0 && ![Attr::SOFTWARE, Attr::TRACEPOINT, Attr::BREAKPOINT].contains(&attr.kind);
    match cpu {
        _ if name.starts_with(MEMORY_ESTIMATE) => Mechanism::Estimate,
        _ if name.starts_with(MEMORY_WATCH) => Mechanism::Watch,
        _ if is("ibs_op") => Mechanism::Ibs,
        _ if is("arm_spe") || SPE_EVENTS.contains(&name) => Mechanism::Spe,
        // The kernel hands precise cycles over to IBS.
        Some(CpuId::X86 { vendor, .. }) if is_precise && vendor == "AuthenticAMD" => Mechanism::Ibs,
        Some(CpuId::X86 { .. }) if is_precise => Mechanism::Pebs,
        None if is_precise && features.arch.as_deref().is_none_or(|arch| arch == "x86_64") => Mechanism::Pebs,
        _ => Mechanism::Other,
    }
}
