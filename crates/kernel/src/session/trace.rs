//! Making ordinary samples of the trace that SPE writes beside a ring.

use std::collections::HashSet;

use tachy_format::hardware::spe::{Decoder, Sampled, Sources};
use tachy_format::record::{Switch, aux_flags, misc};
use tachy_format::{Attr, AttrFlags, ByteOrder, DataSource, RawRecord, Record, RecordKind as Kind, Sample, SampleId};

use crate::counting::region::registers;
use crate::machine::time_on;
use crate::ring::TraceArea;

/// One moment on the system counter, which SPE stamps operations with, and on the recording's clock.
#[derive(Clone, Copy, Default)]
struct Moment {
    ticks: u64,
    time: u64,
}

/// Turns one ring's trace into samples.
pub(super) struct Tracer {
    area: TraceArea,
    attr: Attr,
    sources: Sources,
    decoder: Decoder,
    /// The ids of the events that write the trace, and the first of them.
    ids: HashSet<u64>,
    first_id: u64,
    /// When the recording began, and when the ring was last looked at.
    moments: [Moment; 2],
    /// When each process and thread took the CPU, back to the one that had it when the unread trace began.
    turns: Vec<(u64, (i32, i32))>,
    is_active: bool,
    pub overflows: u64,
    pub collisions: u64,
}

impl Tracer {
    pub fn new(area: TraceArea, attr: Attr, sources: Sources) -> Self {
        let (decoder, ids, first_id, moments, turns, is_active, overflows, collisions) = Default::default();
        let mut tracer =
            Self { area, attr, sources, decoder, ids, first_id, moments, turns, is_active, overflows, collisions };
        tracer.read_clocks();
        tracer.moments[0] = tracer.moments[1];
        tracer
    }

    pub fn add_writer(&mut self, id: u64) {
        self.first_id = if self.ids.is_empty() { id } else { self.first_id };
        self.ids.insert(id);
    }

    pub fn area(&self) -> &TraceArea {
        &self.area
    }

    /// An id of its event, and how often trace was lost.
    pub fn losses(&self) -> (u64, u64) {
        (self.first_id, self.overflows + self.collisions)
    }

    /// Whether SPE has run since this was last asked. Until it first has, it may be waiting for an exec.
    pub fn take_activity(&mut self) -> bool {
        std::mem::take(&mut self.is_active)
    }

    pub fn read_clocks(&mut self) {
        let clock =
            if self.attr.flags.contains(AttrFlags::USE_CLOCKID) { self.attr.clockid } else { libc::CLOCK_MONOTONIC };
        self.moments[1] = Moment { ticks: registers::clock(), time: time_on(clock).unwrap_or(0) };
    }

    /// Passes on a record of the ring, or the samples that it announces.
    pub fn take(&mut self, record: RawRecord<'_>, pass: &mut impl FnMut(RawRecord<'_>)) {
        let is_about_trace =
            matches!(record.kind(), Kind::AUX | Kind::ITRACE_START | Kind::SWITCH | Kind::SWITCH_CPU_WIDE);
        // Other events share the ring, so a record ends in its event's id.
        let is_own = || record.body().last_chunk().is_some_and(|id| self.ids.contains(&u64::from_ne_bytes(*id)));
        let parse = || Record::parse(record).ok().zip(SampleId::parse(record, &self.attr).ok());
        let Some((parsed, trailer)) = (is_about_trace && is_own()).then(parse).flatten() else { return pass(record) };
        let (time, task) = (trailer.time.unwrap_or(0), trailer.task.unwrap_or((-1, -1)));
        self.is_active = true;
        match parsed {
            Record::Aux { offset, size, flags } => self.decode(offset.wrapping_add(size), flags, &trailer, pass),
            Record::ItraceStart { pid, tid } => self.turns.push((time, (pid, tid))),
            Record::Switch(Switch { out: false, .. }) => self.turns.push((time, task)),
            _ => {}
        }
    }

    fn decode(&mut self, end: u64, flags: u64, trailer: &SampleId, pass: &mut impl FnMut(RawRecord<'_>)) {
        let (attr, turns, moments, sources) = (&self.attr, &self.turns, self.moments, self.sources);
        let (published, earliest) = (trailer.time.unwrap_or(0), turns.first().map_or(0, |(time, _)| *time));
        let mut bytes = Vec::new();
        let mut put = |sampled: &Sampled| {
            let time = time_of(sampled.timestamp, moments).unwrap_or(published).max(earliest).min(published);
            let by_time = turns[..turns.partition_point(|(since, _)| *since <= time)].last();
            let named = sampled.tid.and_then(|named| turns.iter().rfind(|(_, (_, tid))| *tid == named));
            let (pid, tid) = named.or(by_time).map(|(_, task)| *task).or(trailer.task).unwrap_or((-1, -1));
            let mut sample = Sample { pid, tid, time: Some(time), cpu: trailer.cpu, ..sampled.to_sample(sources) };
            (sample.id, sample.period) = (trailer.id.unwrap_or(0), attr.sample_period);
            sample.misc |= misc::EXACT_IP;
            sample.data_src = if sampled.operation.is_some() { sample.data_src } else { DataSource::UNKNOWN.0 };
            bytes.clear();
            // Its few fields always fit in a record.
            _ = sample.encode(attr, ByteOrder::NATIVE, &mut bytes);
            RawRecord::all(&bytes, ByteOrder::NATIVE).for_each(&mut *pass);
        };
        self.area.read_to(end).into_iter().for_each(|piece| self.decoder.feed(piece, &mut put));
        if flags & aux_flags::PARTIAL != 0 {
            self.decoder.restart();
        }
        self.turns.drain(..self.turns.len().saturating_sub(1));
        let [overflowed, collided] =
            [aux_flags::TRUNCATED, aux_flags::COLLISION].map(|flag| u64::from(flags & flag != 0));
        (self.overflows, self.collisions) = (self.overflows + overflowed, self.collisions + collided);
        if let count @ 1.. = overflowed + collided {
            let (id, order, mut lost) = (trailer.id.unwrap_or(self.first_id), ByteOrder::NATIVE, Vec::new());
            _ = Record::Lost { id, count }.encode(&trailer.to_bytes(attr, order), order, &mut lost);
            RawRecord::all(&lost, order).for_each(pass);
        }
    }
}

/// The time at a reading of the system counter. It is taken from the later moment, so the clock's drift cannot add up.
fn time_of(ticks: u64, [first, last]: [Moment; 2]) -> Option<u64> {
    let since = |later: u64, earlier: u64| i128::from(later) - i128::from(earlier);
    let scaled = since(ticks, last.ticks).checked_mul(since(last.time, first.time)).filter(|_| ticks != 0)?;
    u64::try_from(i128::from(last.time) + scaled.checked_div(since(last.ticks, first.ticks))?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: u64 = 7;

    /// A load of this address, at this many ticks, that took 40 cycles.
    fn load(address: u64, ticks: u64) -> Vec<u8> {
        let packet = |header, value: u64| [&[header][..], &value.to_le_bytes()].concat();
        [packet(0xb0, 0x1000), vec![0x49, 0, 0x98, 40, 0], packet(0xb2, address), packet(0x71, ticks)].concat()
    }

    /// What comes of these records, each with its id, thread and time. A tick is 10 ns, and tick 100 is at 5000 ns.
    fn run(area: TraceArea, records: &[(u64, i32, u64, Record<'_>)]) -> (Vec<String>, Tracer) {
        use tachy_format::SampleType as Field;
        let sample_type = Field::IDENTIFIER | Field::TID | Field::TIME | Field::ADDR | Field::WEIGHT;
        let attr = Attr { sample_type, flags: AttrFlags::SAMPLE_ID_ALL, ..Attr::default() };
        let (mut tracer, mut passed) = (Tracer::new(area, attr.clone(), Sources::Unknown), Vec::new());
        tracer.add_writer(ID);
        tracer.moments = [Moment { ticks: 100, time: 5000 }, Moment { ticks: 200, time: 6000 }];
        for (id, tid, time, record) in records {
            let trailer = SampleId { id: Some(*id), task: Some((1, *tid)), time: Some(*time), ..SampleId::default() };
            let (order, mut bytes) = (ByteOrder::NATIVE, Vec::new());
            record.encode(&trailer.to_bytes(&attr, order), order, &mut bytes).unwrap();
            tracer.take(RawRecord::first(&bytes, order).unwrap(), &mut |record| {
                passed.push(match Sample::parse(record, &attr) {
                    Ok(Sample { id: ID, tid, time: Some(time), addr, weight, .. }) if record.kind() == Kind::SAMPLE => {
                        format!("{tid} at {time}: {addr:#x} for {weight}")
                    }
                    _ => record.kind().name().unwrap().into(),
                })
            });
        }
        (passed, tracer)
    }

    #[test]
    fn operations_get_the_time_and_thread_of_their_moment_across_the_wrap() {
        let mut trace = [load(0xa0, 110), load(0xb0, 130), vec![0; 64]].concat();
        trace.rotate_left(20);
        let switch_in = Record::Switch(Switch { out: false, preempted: false, other: None });
        let records = [
            (ID, 2, 5000, Record::ItraceStart { pid: 1, tid: 2 }),
            (ID, 3, 5200, switch_in.clone()),
            (ID + 1, 3, 5200, switch_in),
            (ID, 3, 5400, Record::Aux { offset: 108, size: 64, flags: 0 }),
        ];
        let (passed, mut tracer) = run(TraceArea::holding(&trace, 108), &records);
        assert_eq!(passed, ["SWITCH", "2 at 5100: 0xa0 for 40", "3 at 5300: 0xb0 for 40"]);
        assert!(tracer.take_activity() && !tracer.take_activity());
    }

    #[test]
    fn an_overflow_is_a_loss_and_its_cut_record_spoils_no_other() {
        let trace = [&load(0xa0, 110)[..18], &load(0xb0, 130)].concat();
        let flags = aux_flags::TRUNCATED | aux_flags::PARTIAL;
        let records = [
            (ID, 2, 5200, Record::Aux { offset: 0, size: 18, flags }),
            (ID, 2, 5400, Record::Aux { offset: 18, size: 32, flags: aux_flags::COLLISION }),
        ];
        let (passed, tracer) = run(TraceArea::holding(&trace, 0), &records);
        assert_eq!(passed, ["LOST", "2 at 5300: 0xb0 for 40", "LOST"]);
        assert_eq!(tracer.losses(), (ID, 2));
    }
}
