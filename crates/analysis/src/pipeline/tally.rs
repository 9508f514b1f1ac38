//! Counts of what went by.

use std::collections::BTreeMap;

use tachy_format::record::{aux_flags, misc};
use tachy_format::{Attr, Counters, Header, RawRecord, Record, RecordKind};
use tachy_trust::Throttling;

use super::scan::Role;

/// Counts of a recording's records, whatever the filters.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Records of each kind. A compressed record counts, and so does each record in it.
    pub records: BTreeMap<RecordKind, u64>,
    /// The counts for each event.
    pub events: Vec<EventTally>,
    /// Records of any kind that LOST records say did not fit in a ring.
    pub lost_records: u64,
    /// Besides those, the records of tasks and mappings that did not fit in rings of their own.
    pub lost_side_band: u64,
    /// Samples whose id is no event's.
    pub stray_samples: u64,
    /// Records that are shorter than their fields say.
    pub malformed: u64,
    /// Records that came after later ones had been delivered.
    pub late: u64,
    /// Bytes of hardware trace.
    pub trace_bytes: u64,
    /// Times that hardware trace did not fit in its buffer.
    pub trace_overflows: u64,
    /// Buffers of SPE trace that lack operations which were picked while another was still followed.
    pub trace_collisions: u64,
    /// Processes whose mappings the recorder gave up reading.
    pub incomplete_maps: u64,
    /// The kernel's pauses.
    pub throttling: Throttling,
    /// A line for each list of generated code that leaves names missing or in doubt.
    pub jit_problems: Vec<String>,
    /// The times of the first and last sample.
    pub sample_times: Option<(u64, u64)>,
    /// What READ records say that each event counted, by process and thread and then by event.
    pub thread_counts: BTreeMap<(i32, i32), BTreeMap<usize, u64>>,
}

/// The counts for one event.
#[derive(Clone, Copy, Debug, Default)]
pub struct EventTally {
    /// Its samples; each member of a sampled group has its own.
    pub samples: u64,
    /// Those whose address the hardware vouches for.
    pub exact_samples: u64,
    /// What its LOST_SAMPLES records say was lost.
    pub lost_samples: u64,
    /// Samples that a BPF filter dropped on purpose.
    pub filtered_samples: u64,
}

impl EventTally {
    /// The percentage of samples whose address is exact, if the event is one of which that can be asked.
    pub fn exact_percent(&self, attr: &Attr) -> Option<f64> {
        let is_hardware = !matches!(attr.kind, Attr::SOFTWARE | Attr::TRACEPOINT | Attr::BREAKPOINT);
        (is_hardware && self.samples > 0).then(|| 100.0 * self.exact_samples as f64 / self.samples as f64)
    }
}

impl Tally {
    /// The number of records of this kind.
    pub fn count(&self, kind: RecordKind) -> u64 {
        self.records.get(&kind).copied().unwrap_or(0)
    }

    /// Samples that were lost. A recorder may report one loss in both ways, so this is the larger figure, not the sum.
    pub fn lost_samples(&self) -> u64 {
        self.events.iter().map(|event| event.lost_samples).fold(0, u64::saturating_add).max(self.lost_records)
    }

    /// Whether every loss is of precise samples that the hardware wrote over each other. perf reports full buffers in
    /// the same kind of record, but only for events that count their losses.
    pub(crate) fn has_only_collisions(&self, header: &Header) -> bool {
        let mut losers = self.events.iter().zip(header.events()).filter(|(tally, _)| tally.lost_samples > 0);
        let collides =
            |attr: &Attr| attr.precise_ip() > 0 && !attr.read_format.contains(tachy_format::ReadFormat::LOST);
        self.lost_records == 0 && losers.all(|(_, event)| collides(&event.attr))
    }

    #[inline]
    pub(crate) fn event(&mut self, index: u32) -> &mut EventTally {
        let index = index as usize;
        if index >= self.events.len() {
            self.events.resize(index + 1, EventTally::default());
        }
        &mut self.events[index]
    }

    #[inline]
    pub(super) fn note_sample(&mut self, event: u32, role: Role) {
        let event = self.event(event);
        event.samples += 1;
        event.exact_samples += u64::from(matches!(role, Role::Sample { is_exact: true, .. }));
    }

    #[inline]
    pub(super) fn note_sample_time(&mut self, time: u64) {
        if time != 0 {
            let (first, last) = self.sample_times.unwrap_or((time, time));
            self.sample_times = Some((first.min(time), last.max(time)));
        }
    }

    pub(super) fn note_thread_counts(&mut self, raw: RawRecord<'_>, record: &Record<'_>, event: u32, header: &Header) {
        let (Record::Read { pid, tid, values }, Some(own)) = (record, header.events().get(event as usize)) else {
            return;
        };
        let Ok(counters) = Counters::from_bytes(values, own.attr.read_format, raw.byte_order()) else { return };
        // Each member of a group writes a record of its own, so the others' values in it would count twice.
        let is_own = |id: Option<u64>| id.is_none_or(|id| header.event_with_id(id) == Some(event as usize));
        if let Some(counter) = counters.values().find(|counter| is_own(counter.id)) {
            let sum = self.thread_counts.entry((*pid, *tid)).or_default().entry(event as usize).or_default();
            *sum = sum.saturating_add(counter.value);
        }
    }

    pub(crate) fn note(&mut self, raw: RawRecord<'_>, record: &Record<'_>, event: u32) {
        let (total, amount) = match record {
            Record::Lost { count, .. } if raw.misc() & misc::LOST_SIDE_BAND != 0 => (&mut self.lost_side_band, *count),
            Record::Lost { count, .. } => (&mut self.lost_records, *count),
            Record::LostSamples(count) if raw.misc() & misc::DROPPED_BY_FILTER != 0 => {
                (&mut self.event(event).filtered_samples, *count)
            }
            Record::LostSamples(count) => (&mut self.event(event).lost_samples, *count),
            Record::Throttle(throttle) => return self.throttling.add(throttle),
            Record::Auxtrace(trace) => (&mut self.trace_bytes, trace.size),
            Record::Aux { flags, .. } => {
                self.trace_collisions += u64::from(flags & aux_flags::COLLISION != 0);
                (&mut self.trace_overflows, flags & aux_flags::TRUNCATED)
            }
            Record::Mmap(mmap) => (&mut self.incomplete_maps, mmap.is_incomplete.into()),
            _ => return,
        };
        *total = total.saturating_add(amount);
    }
}
