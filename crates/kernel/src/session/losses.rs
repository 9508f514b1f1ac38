//! Accounting for every record that did not fit in a ring.
//!
//! The kernel tells of a loss only with the next record that fits, so the last one of each ring may go untold.

use std::os::fd::AsFd;

use tachy_format::record::misc;
use tachy_format::{Attr, AttrFlags as Flag, ByteOrder, RawRecord, Record, RecordKind, SampleId};

use super::descriptor::Descriptor;
use super::{Session, SharedRing};
use crate::machine::time_on;
use crate::opening::dummy;
use crate::{Host, Place, Scope, linux};

/// Where `misc` is in a record.
const MISC: std::ops::Range<usize> = 4..6;

/// What a session's rings turned away.
#[derive(Debug, Default)]
pub struct Losses {
    /// Each id that is known to have lost records, and how many. Those that have rings of their own are not here.
    pub by_id: Vec<(u64, u64)>,
    /// A ring may have lost its last records, and the kernel will not say.
    pub is_lower_bound: bool,
}

/// What one ring's LOST records have told of.
pub(super) struct Told {
    count: u64,
    /// The ring holds only records of tasks and mappings.
    pub is_side_band: bool,
    pub was_nearly_full: bool,
}

impl Told {
    pub fn new(is_side_band: bool) -> Self {
        Self { count: 0, is_side_band, was_nearly_full: false }
    }

    /// Passes on the ring's next record.
    #[inline]
    pub fn pass(&mut self, record: RawRecord<'_>, take: &mut impl FnMut(RawRecord<'_>)) {
        if record.kind() != RecordKind::LOST {
            return take(record);
        }
        self.count += lost_in(record);
        let mut marked = record.bytes().to_vec();
        let mark = if self.is_side_band { misc::LOST_SIDE_BAND } else { 0 };
        marked[MISC].copy_from_slice(&(record.misc() | mark).to_ne_bytes());
        RawRecord::all(&marked, ByteOrder::NATIVE).for_each(take);
    }
}

fn lost_in(record: RawRecord<'_>) -> u64 {
    if let Ok(Record::Lost { count, .. }) = Record::parse(record) { count } else { 0 }
}

impl Session<'_> {
    /// Each id that has lost records so far, and how many; none if the kernel keeps no such count.
    pub fn counted_losses(&self) -> Vec<(u64, u64)> {
        let count = |own: &Descriptor| Some((own.id, own.lost(&self.plan.events[own.event].attr)?));
        self.descriptors.iter().filter_map(count).filter(|(_, lost)| *lost > 0).collect()
    }

    /// Gives `take` a LOST record for each loss that none has told of. The rings must have been stopped and drained.
    pub fn settle_losses(&mut self, host: &Host<'_>, mut take: impl FnMut(RawRecord<'_>)) -> Losses {
        let (Self { plan, descriptors, rings, .. }, mut losses) = (self, Losses::default());
        for shared in rings {
            let writers = Vec::from_iter(shared.writers.iter().map(|at| &descriptors[*at]));
            let (first, attr) = (writers[0], &plan.events[writers[0].event].attr);
            let counts: Option<Vec<u64>> = writers.iter().map(|own| own.lost(&plan.events[own.event].attr)).collect();
            let untold = match &counts {
                Some(counts) => Some(counts.iter().sum::<u64>().saturating_sub(shared.told.count)),
                None if shared.told.was_nearly_full => provoke(host, shared, first, attr),
                None => Some(0),
            };
            losses.is_lower_bound |= untold.is_none();
            if let Some(count @ 1..) = untold {
                let (id, order, mut bytes) = (first.id, ByteOrder::NATIVE, Vec::new());
                let time = attr.flags.contains(Flag::USE_CLOCKID).then(|| time_on(attr.clockid)).flatten();
                let trailer = SampleId { id: Some(id), time, cpu: first.cpu, ..SampleId::default() };
                // Its few fields always fit in a record.
                _ = Record::Lost { id, count }.encode(&trailer.to_bytes(attr, order), order, &mut bytes);
                RawRecord::all(&bytes, order).for_each(|record| shared.told.pass(record, &mut take));
            }
            // Without the kernel's counts, only a ring that has one event says whose its losses are.
            let is_alone = writers.iter().all(|own| own.event == first.event);
            let counts = counts.or(is_alone.then(|| vec![shared.told.count])).filter(|_| !shared.told.is_side_band);
            let own =
                writers.iter().zip(counts.into_iter().flatten()).filter(|(own, _)| Some(own.event) != plan.deputy);
            losses.by_id.extend(own.map(|(own, count)| (own.id, count)));
            losses.by_id.extend(shared.tracer.as_ref().map(|tracer| tracer.losses()));
        }
        losses.by_id.retain(|(_, count)| *count > 0);
        losses
    }
}

/// Before Linux 6.0: has the kernel write one more record to a CPU's ring, and returns the loss that comes before it.
fn provoke(host: &Host<'_>, shared: &mut SharedRing, writer: &Descriptor, like: &Attr) -> Option<u64> {
    let flags = dummy().flags | Flag::COMM | like.flags & Flag::USE_CLOCKID;
    let place = Place { scope: Scope::Thread(0), cpu: Some(writer.cpu?), leader: None };
    let event = host.open(&Attr { flags, clockid: like.clockid, ..dummy() }, place).ok()?;
    linux::share_ring(event.as_fd(), shared.holder.as_ref().unwrap_or(&writer.fd).as_fd()).ok()?;
    linux::on_cpu(writer.cpu?, || rustix::thread::set_name(&rustix::thread::name()?))?.ok()?;
    let mut count = None;
    shared.ring.drain(|record| *count.get_or_insert(0) += lost_in(record));
    count
}
