//! Keeping one stream of records for a task that both inherited an event and had it opened.

use hashbrown::HashMap;
use tachy_format::{Header, RawRecord, Record, RecordKind as Kind};

/// For each thread, the id that speaks for each event in each ring: the first that was seen.
#[derive(Default)]
pub(crate) struct Repeats {
    chosen: HashMap<i32, Vec<Choice>>,
    /// The threads that ended in this round and in the one before. Other rings may still hold their records.
    ended: [Vec<i32>; 2],
}

struct Choice {
    ring: usize,
    event: usize,
    id: u64,
    time: Option<u64>,
}

impl Repeats {
    /// Whether another id already reports what this record does.
    pub fn is_repeat(&mut self, header: &Header, ring: usize, record: RawRecord<'_>) -> bool {
        let Some((event, tid, id)) = writer_of(header, record) else { return false };
        let choices = self.chosen.entry(tid).or_default();
        match choices.iter().find(|choice| (choice.ring, choice.event) == (ring, event)) {
            Some(choice) if choice.id != id => return true,
            Some(_) => {}
            None => choices.push(Choice { ring, event, id, time: header.time_of(record) }),
        }
        match Record::parse(record) {
            Ok(Record::Exit(task)) => self.end(task.tid),
            // The thread's id may be that of one whose end was lost.
            Ok(Record::Fork(task)) => {
                self.chosen.entry(task.tid).or_default().retain(|choice| choice.time >= Some(task.time));
            }
            _ => {}
        }
        false
    }

    /// A thread has ended.
    pub fn end(&mut self, tid: i32) {
        self.ended[0].push(tid);
    }

    /// Forgets the threads that no ring can hold records of any more.
    pub fn finish_round(&mut self) {
        for tid in self.ended[1].drain(..) {
            self.chosen.remove(&tid);
        }
        self.ended.swap(0, 1);
    }
}

/// The event, running thread and id of a record that every copy of an event writes.
fn writer_of(header: &Header, record: RawRecord<'_>) -> Option<(usize, i32, u64)> {
    match record.kind() {
        Kind::LOST | Kind::LOST_SAMPLES | Kind::THROTTLE | Kind::UNTHROTTLE => None,
        Kind::SAMPLE => {
            let event = header.event_of(record)?;
            let ((_, tid), _) = header.sample_prefix(event, record).ok()?;
            // With several events, as there are whenever tasks are attached to, a sample starts with its id.
            Some((event, tid, u64::from_ne_bytes(*record.body().first_chunk()?)))
        }
        _ => {
            let (event, trailer) = header.trailer_of(record).ok()?;
            Some((event, trailer.task?.1, trailer.id?))
        }
    }
}

#[cfg(test)]
mod tests {
    use tachy_format::record::Task;
    use tachy_format::{Attr, AttrFlags, ByteOrder, Event, Features, Sample, SampleId, SampleType};

    use super::*;

    struct Bench(Header, Repeats);

    impl Bench {
        /// One event has ids 1 and 2, and the other 3 and 4.
        fn new() -> Self {
            let sample_type = SampleType::IDENTIFIER | SampleType::TID;
            let attr = Attr { sample_type, flags: AttrFlags::SAMPLE_ID_ALL, ..Attr::default() };
            let events = [[1, 2], [3, 4]].map(|ids| Event { attr: attr.clone(), ids: ids.into(), name: None });
            Self(Header::new(events, Features::default()), Repeats::default())
        }

        fn keeps(&mut self, ring: usize, tid: i32, id: u64, record: Option<Record<'_>>) -> bool {
            let (attr, order, mut bytes) = (&self.0.events()[0].attr, ByteOrder::default(), Vec::new());
            let trailer = SampleId { task: Some((1, tid)), id: Some(id), ..SampleId::default() }.to_bytes(attr, order);
            match record {
                Some(record) => record.encode(&trailer, order, &mut bytes).unwrap(),
                None => Sample { id, tid, ..Sample::default() }.encode(attr, order, &mut bytes).unwrap(),
            }
            !self.1.is_repeat(&self.0, ring, RawRecord::first(&bytes, order).unwrap())
        }
    }

    #[test]
    fn each_thread_ring_and_event_keeps_its_first_id() {
        let mut bench = Bench::new();
        assert!(bench.keeps(0, 7, 2, None) && !bench.keeps(0, 7, 1, None) && bench.keeps(0, 7, 2, None));
        assert!(bench.keeps(1, 7, 1, None) && bench.keeps(0, 8, 1, None) && bench.keeps(0, 7, 3, None));
        assert!(bench.keeps(0, 7, 1, Some(Record::Lost { id: 1, count: 5 })));
    }

    #[test]
    fn a_reused_thread_id_starts_afresh() {
        let task = Task { pid: 1, tid: 7, parent_pid: 1, parent_tid: 1, time: 0, is_preexisting: false };
        let mut bench = Bench::new();
        assert!(bench.keeps(0, 7, 1, Some(Record::Exit(task))) && !bench.keeps(0, 7, 2, Some(Record::Exit(task))));
        bench.1.finish_round();
        assert!(!bench.keeps(0, 7, 2, None));
        bench.1.finish_round();
        assert!(bench.keeps(0, 7, 2, None));
        assert!(bench.keeps(1, 1, 3, Some(Record::Fork(task))) && bench.keeps(0, 7, 1, None));
    }
}
