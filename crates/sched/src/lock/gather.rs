//! Reading a recording's lock events into rows.

use tachy_analysis::{Batch, Events, Item, Session};
use tachy_format::{Record, RecordKind, Sample, SampleType};
use tachy_render::printable;
use tachy_tracepoint::FieldReader;

use super::callers::Names;
use super::contention::Waits;
use super::lockdep::{Claims, Step};
use super::rows::{Claim, Hit, Rows};
use super::{CONTENTION, Grouping, Kind, LOCKDEP, Query};
use crate::pass::in_order;
use crate::tracepoints::Tracepoint;
use crate::{Doubt, Error, Outcome};

/// The figures for each lock, thread, caller or cgroup.
pub struct Locks {
    pub(super) grouping: Grouping,
    pub(super) rows: Rows,
}

/// Where one event's fields are.
struct Fields {
    tid: FieldReader,
    address: FieldReader,
    own: OwnFields,
}

enum OwnFields {
    Begin { flags: FieldReader },
    End { result: FieldReader },
    Acquire { class: FieldReader, flags: FieldReader },
    Later { class: FieldReader, step: Step },
}

struct Gathering<'a> {
    waits: Waits<'a>,
    claims: Claims,
    rows: Rows,
    hits: u64,
    unreadable: u64,
    spanning_loss: u64,
}

/// The fields by the index of the event.
fn fields(events: &Events, query: &Query) -> Result<Vec<Option<Fields>>, Error> {
    let mut all = Vec::from_iter(events.header().events().iter().map(|_| None));
    let find =
        |tracepoint| Tracepoint::find(events, tracepoint)?.ok_or(Error::NotRecorded { tracepoint, command: "lock" });
    let mut add = |event: &Tracepoint<'_>, address, own| {
        all[event.index] = Some(Fields { tid: event.field("common_pid")?, address: event.field(address)?, own });
        Ok::<_, Error>(())
    };
    if query.prefers_lockdep && Tracepoint::find(events, LOCKDEP[0])?.is_some() {
        let first = find(LOCKDEP[0])?;
        add(&first, "lockdep_addr", OwnFields::Acquire { class: first.field("name")?, flags: first.field("flags")? })?;
        for (name, step) in LOCKDEP[1..].iter().zip([Step::Contended, Step::Acquired, Step::Release]) {
            let event = find(name)?;
            add(&event, "lockdep_addr", OwnFields::Later { class: event.field("name")?, step })?;
        }
    } else {
        let (begin, end) = (find(CONTENTION[0])?, find(CONTENTION[1])?);
        let needs = [(query.needs_stacks(), SampleType::CALLCHAIN), (query.needs_cgroups(), SampleType::CGROUP)];
        begin.require(needs.into_iter().filter(|(is_needed, _)| *is_needed).map(|(_, field)| field).collect())?;
        add(&begin, "lock_addr", OwnFields::Begin { flags: begin.field("flags")? })?;
        add(&end, "lock_addr", OwnFields::End { result: end.field("ret")? })?;
    }
    Ok(all)
}

impl Locks {
    /// Reads the recording.
    pub fn gather(session: Session, query: &Query) -> Result<(Self, Outcome), Error> {
        let fields = fields(session.events(), query)?;
        let (waits, claims) = (Waits::new(query, Names::new(&session)), Claims::new(query.grouping));
        let mut gathering =
            Gathering { waits, claims, rows: Rows::default(), hits: 0, unreadable: 0, spanning_loss: 0 };
        let summary = in_order(session, |batch, item| {
            match (item.sample(), fields.get(item.event)) {
                (Some(sample), Some(Some(fields))) => {
                    gathering.hits += 1;
                    gathering.unreadable += u64::from(gathering.sample(batch, item, &sample, fields).is_none());
                }
                _ if matches!(item.record.kind(), RecordKind::LOST | RecordKind::CGROUP) => gathering.other(item),
                _ => {}
            }
            Ok(())
        })?;
        let Gathering { rows, hits, unreadable, spanning_loss, .. } = gathering;
        let has_filter = query.kinds.len() + query.locks.len() + query.functions.len() + query.cgroups.len() > 0;
        let doubts = [
            (rows.unpaired > 0).then_some(Doubt::Unpaired(rows.unpaired)),
            (unreadable > 0).then_some(Doubt::Unreadable(unreadable)),
            (hits == 0).then_some(Doubt::Empty("waits for locks: nothing that was watched found one taken")),
            (hits > 0 && has_filter && rows.all.is_empty()).then_some(Doubt::NoMatch),
        ];
        Ok((Self { grouping: query.grouping, rows }, Outcome::new(summary, spanning_loss, doubts)))
    }
}

impl Gathering<'_> {
    /// `None` if the payload is too short.
    fn sample(&mut self, batch: &Batch, item: &Item<'_>, sample: &Sample<'_>, fields: &Fields) -> Option<()> {
        let (raw, rows) = (sample.raw, &mut self.rows);
        let claim = Claim::new(fields.tid.number(raw)? as i32, sample.cpu, fields.address.number(raw)?);
        let hit = &Hit { item, sample, claim, time: sample.time? };
        match &fields.own {
            OwnFields::Begin { flags } => {
                self.waits.names.resolver.follow(batch.header());
                self.waits.begin(hit, &batch.header().events()[item.event].attr, Kind(flags.number(raw)? as u32), rows);
            }
            OwnFields::End { result } => self.waits.end(hit, result.number(raw)? == 0, rows),
            OwnFields::Acquire { class, flags } => {
                self.claims.step(hit, Step::Acquire { is_immediate: flags.number(raw)? != 0 }, class.text(raw)?, rows);
            }
            OwnFields::Later { class, step } => self.claims.step(hit, *step, class.text(raw)?, rows),
        }
        Some(())
    }

    fn other(&mut self, item: &Item<'_>) {
        match Record::parse(item.record) {
            Ok(Record::Lost { .. }) => self.spanning_loss += self.waits.forget() + self.claims.forget(),
            Ok(Record::Cgroup { id, path }) => {
                self.waits.cgroups.insert(id, printable(&String::from_utf8_lossy(path)).into());
            }
            _ => {}
        }
    }
}
