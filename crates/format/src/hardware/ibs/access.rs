//! A sample's memory fields from an op's registers, as Linux has filled them in since 6.1.

use super::{Cpu, Op};
use crate::hardware::field::{self, hit};
use crate::hardware::{bit, bits};
use crate::{DataSource, Levels, Operation, Sample, Snoop, Tlb};

/// Where a load that missed L2 found its data.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    /// Before Zen 4, the cache of any core complex of this node.
    NodeCache,
    OwnComplex,
    NearComplex,
    FarCache,
    Ram,
    Persistent,
    Device,
    Cxl,
}

impl Op {
    /// Fills in the memory fields that a sample has nothing in. `has_weight_parts` is false for a plain `WEIGHT`.
    pub(in crate::hardware) fn fill(&self, sample: &mut Sample<'_>, cpu: Cpu, has_weight_parts: bool) {
        let is_told = DataSource(sample.data_src).operation().intersects(Operation::LOAD | Operation::STORE);
        let operation = match bits(self.data3, 0, 2) {
            0 if sample.data_src == 0 => return sample.data_src = DataSource::UNKNOWN.0,
            0 => return,
            2 => Operation::STORE,
            _ => Operation::LOAD,
        };
        let or = |known: u64, derived: Option<u64>| if known == 0 { derived.unwrap_or(0) } else { known };
        let tag_to_retire = if has_weight_parts { bits(self.data, 16, 16) << 32 } else { 0 };
        let is_timed = operation == Operation::LOAD && bit(self.data3, 7);
        sample.data_src = if is_told { sample.data_src } else { self.data_source(operation, cpu) };
        sample.weight = or(sample.weight, is_timed.then(|| bits(self.data3, 32, 16) | tag_to_retire));
        sample.addr = or(sample.addr, self.address);
        sample.phys_addr = or(sample.phys_addr, self.physical_address);
    }

    fn data_source(&self, operation: Operation, cpu: Cpu) -> u64 {
        let source = self.source().filter(|_| self.knows_source(cpu));
        let is_load = operation == Operation::LOAD;
        let level = self.level(source, is_load, cpu);
        let is_cache = matches!(source, Some(Source::NodeCache | Source::OwnComplex | Source::NearComplex))
            || source == Some(Source::FarCache) && self.is_zen4();
        let is_past_l2 = !DataSource(level).levels().intersects(Levels::L1 | Levels::L2);
        // Zen 3 does not say what state the line was in.
        let was_modified = is_load && is_cache && is_past_l2 && !cpu.is_zen3() && !bit(self.data2, 5);
        let snoop = if was_modified { Snoop::HIT_MODIFIED } else { Snoop::NOT_AVAILABLE };
        let tlb = match (self.address, bit(self.data3, 2), bit(self.data3, 3)) {
            (None, ..) => Tlb::NOT_AVAILABLE,
            (_, false, _) => Tlb::L1 | Tlb::HIT,
            (_, true, false) => Tlb::L2 | Tlb::HIT,
            (_, true, true) => Tlb::L2 | Tlb::MISS,
        };
        let lock = if bit(self.data3, 15) { 1 << 25 } else { 1 << 24 };
        operation.bits() | level | snoop.bits() << field::SNOOP | lock | tlb.bits() << field::TLB
    }

    fn source(&self) -> Option<Source> {
        Some(match (self.source_number(self.is_zen4()), self.is_zen4()) {
            (1, true) => Source::OwnComplex,
            (2, true) => Source::NearComplex,
            (2, false) => Source::NodeCache,
            (3, _) => Source::Ram,
            (4, false) | (5, true) => Source::FarCache,
            (6, true) => Source::Persistent,
            (7, _) => Source::Device,
            (8, true) => Source::Cxl,
            _ => return None,
        })
    }

    fn level(&self, source: Option<Source>, is_load: bool, cpu: Cpu) -> u64 {
        let [other_core, other_node] = [1, 2].map(|hops| hops << field::HOPS);
        let far = field::REMOTE | other_node;
        let is_far = bit(self.data2, 4);
        let memory = |number: u64| number << field::LEVEL_NUMBER | if is_far { far } else { 0 };
        match source.filter(|_| is_load) {
            _ if bit(self.data3, 14) && source != Some(Source::Device) => hit(Levels::UNCACHED, field::UNCACHED),
            _ if !bit(self.data3, 7) => hit(Levels::L1, 1),
            _ if !bit(self.data3, 20) && self.knows_source(cpu) => hit(Levels::L2, 2),
            Some(Source::NodeCache) => hit(Levels::L3 | Levels::REMOTE_CACHE_1, field::ANY_CACHE) | other_core,
            Some(Source::OwnComplex) => hit(Levels::L3, 3),
            Some(Source::NearComplex) => hit(Levels::REMOTE_CACHE_1, field::ANY_CACHE) | field::REMOTE | other_core,
            Some(Source::FarCache) => hit(Levels::REMOTE_CACHE_2, field::ANY_CACHE) | far,
            Some(Source::Ram) if is_far => hit(Levels::REMOTE_RAM_1, field::RAM) | far,
            Some(Source::Ram) => hit(Levels::LOCAL_RAM, field::RAM),
            Some(Source::Persistent) => memory(field::PERSISTENT),
            Some(Source::Cxl) => memory(field::CXL),
            Some(Source::Device) => hit(Levels::IO, field::IO),
            None if bit(self.data3, 16) => hit(Levels::FILL_BUFFER, field::FILL_BUFFER),
            None => field::NO_LEVEL,
        }
    }
}
