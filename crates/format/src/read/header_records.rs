//! Records that add to the header. A pipe has nothing else to describe it.

use super::Damage;
use super::file_header::MAX_EVENTS;
use crate::attr::Attr;
use crate::bytes::{Malformed, Parsed, Words, text};
use crate::features::FeatureId;
use crate::header::{Event, Header};
use crate::record::{EventUpdate, RawRecord, Record, RecordKind};

pub(super) fn adds_to_header(kind: RecordKind) -> bool {
    use RecordKind as Kind;
    matches!(
        kind,
        Kind::ATTR
            | Kind::EVENT_TYPE
            | Kind::FEATURE
            | Kind::BUILD_ID
            | Kind::EVENT_UPDATE
            | Kind::SIMPLEPERF_EVENT_ID
            | Kind::SIMPLEPERF_TRACING_DATA
    )
}

impl Header {
    /// Takes in a feature, or says why not.
    pub(super) fn take_feature(&mut self, id: FeatureId, bytes: &[u8]) -> Option<Damage> {
        // perf leaves a feature empty when it has nothing to put in it.
        if self.decode_feature(id, bytes).is_err() && !bytes.is_empty() {
            return Some(Damage::BadFeature(id));
        }
        if !self.listed_features.contains(&id) {
            self.listed_features.push(id);
        }
        None
    }

    /// Takes in a record for which [`adds_to_header`] holds.
    pub(super) fn take_record(&mut self, record: RawRecord<'_>) -> Parsed<Option<Damage>> {
        let mut input = record.cursor();
        match record.kind() {
            RecordKind::ATTR if self.events.len() >= MAX_EVENTS => return Err(Malformed),
            RecordKind::ATTR => {
                let attr = Attr::parse(&mut input)?;
                self.add_event(Event { attr, ids: Words::new(input.rest(), input.order).iter().collect(), name: None });
            }
            RecordKind::EVENT_TYPE => {
                let (config, name) = (input.u64()?, text(input.c_string()));
                let named = |event: &&mut Event| event.attr.kind == Attr::TRACEPOINT && event.attr.config == config;
                self.events.iter_mut().filter(named).for_each(|event| event.name = Some(name.clone()));
            }
            RecordKind::FEATURE => {
                // An empty feature ends the list, under a number that later versions gave a meaning.
                if let Ok(id) = u8::try_from(input.u64()?)
                    && !input.rest().is_empty()
                {
                    return Ok(self.take_feature(FeatureId(id), input.rest()));
                }
            }
            RecordKind::SIMPLEPERF_EVENT_ID => {
                for (event, id) in input.long_list(|input| Ok((input.u64()?, input.u64()?)))? {
                    self.add_id(event as usize, id);
                }
            }
            RecordKind::SIMPLEPERF_TRACING_DATA => self.take_simpleperf_tracing_data(record)?,
            _ => match Record::parse(record)? {
                Record::BuildId(build_id) => self.features.build_ids.push(build_id),
                Record::EventUpdate { id, update: EventUpdate::Name(name) } => {
                    if let Some(index) = self.event_with_id(id) {
                        self.events[index].name = Some(text(name));
                    }
                }
                _ => {}
            },
        }
        Ok(None)
    }

    fn take_simpleperf_tracing_data(&mut self, record: RawRecord<'_>) -> Parsed<()> {
        let mut input = record.cursor();
        let size = input.u32()?;
        self.features.tracing_data = Some(input.take(size.into())?.to_vec());
        Ok(())
    }
}
