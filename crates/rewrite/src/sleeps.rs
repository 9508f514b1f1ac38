//! Joining how long a thread waited to the stack at which it left its CPU.

use std::io;
use std::sync::Arc;

use hashbrown::HashMap;
use tachy_analysis::Events;
use tachy_format::{Header, RawRecord, Sample, SampleType};
use tachy_tracepoint::Value;

use crate::Error;
use crate::sink::Sink;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Switch,
    Exit,
    /// Its period is a wait of the thread in its `pid` field.
    Wait,
    Other,
}

pub(crate) struct Sleeps {
    events: Arc<Events>,
    roles: Vec<Role>,
    /// Each thread's latest switch: its event and its record.
    switches: HashMap<i32, (usize, Vec<u8>)>,
}

impl Sleeps {
    pub fn new(header: &Arc<Header>) -> Result<Self, Error> {
        let events = Arc::new(Events::new(header.clone()));
        let role = |event| match events.format(event).filter(|it| it.system() == "sched").map(|it| it.name()) {
            Some("sched_switch") => Role::Switch,
            Some("sched_process_exit") => Role::Exit,
            Some(name) if name.starts_with("sched_stat_") => Role::Wait,
            _ => Role::Other,
        };
        let roles: Vec<Role> = header.events().iter().map(role).collect();
        let has = |wanted, fields| {
            let mut all = header.events().iter().zip(&roles);
            all.any(|(event, role)| *role == wanted && event.attr.sample_type.contains(fields))
        };
        if !has(Role::Switch, SampleType::TID | SampleType::PERIOD) || !has(Role::Wait, SampleType::RAW) {
            return Err(Error::Unsuitable(
                "lacks the events that -s joins; record with -g -P -e sched:sched_stat_sleep,sched:sched_switch,sched:sched_process_exit",
            ));
        }
        Ok(Self { events, roles, switches: HashMap::new() })
    }

    /// Takes a sample, in time order. Returns false if it is to be copied as it is.
    pub fn take(&mut self, record: RawRecord<'_>, index: usize, sink: &mut Sink) -> io::Result<bool> {
        let (header, role) = (self.events.header(), self.roles.get(index).copied().unwrap_or(Role::Other));
        let parse = |record, index: usize| Sample::parse(record, &header.events()[index].attr).ok();
        let Some(sample) = (role != Role::Other).then(|| parse(record, index)).flatten() else { return Ok(false) };
        match role {
            Role::Switch => _ = self.switches.insert(sample.tid, (index, record.bytes().to_vec())),
            Role::Exit => _ = self.switches.remove(&sample.tid),
            Role::Wait | Role::Other => {
                let format = self.events.format(&header.events()[index]);
                let tid = match format.and_then(|format| format.value(format.field("pid")?, sample.raw)) {
                    Some(Value::Signed(tid)) => tid as i32,
                    Some(Value::Unsigned(tid)) => tid as i32,
                    _ => return Ok(true),
                };
                if let Some((event, bytes)) = self.switches.get(&tid)
                    && let Some(switch) = RawRecord::first(bytes, header.byte_order).and_then(|it| parse(it, *event))
                {
                    let (mut joined, attr) = (Vec::new(), &header.events()[*event].attr);
                    let switch = Sample { period: sample.period, time: sample.time, ..switch };
                    switch.encode(attr, header.byte_order, &mut joined)?;
                    sink.copy_sample(&joined, sample.time);
                }
            }
        }
        Ok(true)
    }
}
