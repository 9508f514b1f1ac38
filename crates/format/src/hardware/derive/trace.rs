//! Samples from the SPE trace in a recording of perf's.

use std::sync::Arc;

use hashbrown::HashMap;

use super::Derivation;
use crate::hardware::spe::{Decoder, Kinds, Sampled, Sources};
use crate::record::{Auxtrace, TimeConv, misc};
use crate::{Attr, AttrFlags as Flag, Event, Header, RawRecord, Record, Sample, SampleType as Field};

/// Far beyond any id that a kernel gives.
const FIRST_ID: u64 = 1 << 62;
const INSTRUCTIONS_CONFIG: u64 = 1;
/// More trace areas than any machine has CPUs. Only noise gets past it.
const MAX_AREAS: usize = 1 << 16;

fn id(kind: Kinds) -> u64 {
    FIRST_ID + u64::from(kind.bits())
}

pub(super) fn add_events(header: &mut Arc<Header>, derivation: &Derivation) {
    let source = header.events().iter().find(|event| Some(event.attr.kind) == header.spe_pmu);
    let Some(source) = source.map(|event| &event.attr).filter(|_| !derivation.spe_events.is_empty()) else { return };
    let any: Field = header.events().iter().map(|event| event.attr.sample_type).collect();
    let always = Field::IDENTIFIER | Field::IP | Field::TID | Field::PERIOD | Field::ADDR | Field::DATA_SRC;
    let modes = Flag::EXCLUDE_USER | Flag::EXCLUDE_KERNEL | Flag::EXCLUDE_HV | Flag::EXCLUDE_HOST | Flag::EXCLUDE_GUEST;
    let attr = Attr {
        kind: Attr::HARDWARE,
        sample_type: always | Field::WEIGHT | any & Field::TIME | source.sample_type & (Field::CPU | Field::PHYS_ADDR),
        flags: source.flags & (modes | Flag::SAMPLE_ID_ALL),
        ..Attr::default()
    };
    let header = Arc::make_mut(header);
    header.first_traced = Some(header.events.len());
    for (name, kind) in derivation.spe_events.iter_names() {
        let mut attr = attr.clone();
        if kind == Kinds::INSTRUCTIONS {
            (attr.config, attr.sample_period) = (INSTRUCTIONS_CONFIG, derivation.instruction_period);
        }
        header.add_event(Event { attr, ids: vec![id(kind)], name: Some(name.to_lowercase().replace('_', "-")) });
    }
}

/// The trace of one CPU, or of one thread.
#[derive(Default)]
struct Area {
    decoder: Decoder,
    /// Operations since the last sample of `INSTRUCTIONS`.
    operations: u64,
}

/// What decoding needs of the records before a piece of trace.
#[derive(Default)]
pub(super) struct Trace {
    areas: HashMap<u32, Area>,
    /// The record that the pieces belong to.
    current: Option<Auxtrace>,
    clock: Option<TimeConv>,
    /// The latest time so far, which stands in where operations have none.
    latest: u64,
    pub bad_bytes: u64,
}

impl Trace {
    pub fn follow(&mut self, record: RawRecord<'_>, header: &Header) {
        if record.kind().is_from_kernel() {
            self.latest = header.time_of(record).filter(|time| *time != u64::MAX).unwrap_or(0).max(self.latest);
            return;
        }
        match Record::parse(record) {
            Ok(Record::TimeConv(clock)) => self.clock = Some(clock).filter(|clock| clock.multiplier != 0),
            Ok(Record::Auxtrace(trace)) => self.current = Some(trace),
            _ => {}
        }
    }

    /// The records of the samples that end in a piece. They lack their process, and on a CPU's trace maybe their thread.
    pub fn samples(&mut self, piece: &[u8], header: &Header, derivation: &Derivation) -> Vec<u8> {
        let (mut out, sources) = (Vec::new(), Sources::of(header.features.cpuid.as_deref()));
        let (Some(Auxtrace { ring, tid, cpu, .. }), Some(event)) = (self.current, header.events().last()) else {
            return out;
        };
        if self.areas.len() >= MAX_AREAS {
            self.areas.clear();
        }
        let has_cpu = cpu >= 0 && event.attr.sample_type.contains(Field::CPU);
        let Area { decoder, operations } = self.areas.entry(ring).or_default();
        decoder.feed(piece, |sampled: &Sampled| {
            let time = self.clock.filter(|_| sampled.timestamp != 0).map(|clock| clock.time_at(sampled.timestamp));
            let mut common = Sample {
                pid: -1,
                tid: sampled.tid.unwrap_or(if has_cpu { -1 } else { tid }),
                time: time.or(Some(self.latest)),
                cpu: Some(cpu as u32),
                period: 1,
                ..sampled.to_sample(sources)
            };
            common.misc |= misc::TRACED;
            *operations = (*operations + 1) % derivation.instruction_period.max(1);
            for kind in sampled.kinds() & derivation.spe_events {
                let common = Sample { id: id(kind), ..common.clone() };
                let sample = match kind {
                    Kinds::BRANCH_MISS => Sample { addr: sampled.target, phys_addr: 0, data_src: 0, ..common },
                    Kinds::INSTRUCTIONS if *operations != 0 => continue,
                    Kinds::INSTRUCTIONS => Sample { period: derivation.instruction_period, ..common },
                    _ => common,
                };
                // Its few fields always fit in a record.
                _ = sample.encode(&event.attr, header.byte_order, &mut out);
            }
        });
        self.bad_bytes += std::mem::take(&mut decoder.bad_bytes);
        out
    }
}

impl TimeConv {
    /// The time at which the cycle counter had this value.
    pub fn time_at(&self, mut cycles: u64) -> u64 {
        if let Some(wrap) = self.wrap.filter(|wrap| wrap.is_short) {
            cycles = wrap.cycles.wrapping_add(cycles.wrapping_sub(wrap.cycles) & wrap.mask);
        }
        self.zero.wrapping_add(((u128::from(cycles) * u128::from(self.multiplier)) >> self.shift.min(127)) as u64)
    }
}
