//! Giving samples the fields that their raw IBS registers hold.

use std::sync::Arc;

use super::Derivation;
use crate::hardware::ibs::{Cpu, Op, Unit};
use crate::{Chunk, Event, Header, RawRecord, RecordKind, Sample, SampleType as Field};

fn has_registers(event: &Event, header: &Header) -> bool {
    Unit::of(&event.attr, &header.features) == Some(Unit::Op)
}

pub(super) fn add_fields(header: &mut Arc<Header>) {
    let which: Vec<bool> = header.events().iter().map(|event| has_registers(event, header)).collect();
    if !which.contains(&true) {
        return;
    }
    for (Event { attr, .. }, has_registers) in Arc::make_mut(header).events.iter_mut().zip(which) {
        if has_registers {
            attr.sample_type |= Field::ADDR | Field::DATA_SRC | Field::PHYS_ADDR;
            attr.sample_type.set(Field::WEIGHT_STRUCT, !attr.sample_type.contains(Field::WEIGHT));
        } else if attr.sample_type & (Field::ID | Field::IDENTIFIER) == Field::ID {
            // Such an id comes after the address, and must be at one place for all events.
            attr.sample_type |= Field::ADDR;
        }
    }
}

/// A chunk's records as `header` lays them out, unless they are so already.
pub(super) fn rewrite(chunk: &Chunk, header: &Header, derivation: &Derivation) -> Option<Vec<u8>> {
    let (written, order) = (chunk.header(), header.byte_order);
    if !written.events().iter().any(|event| has_registers(event, written)) {
        return None;
    }
    let cpu = Cpu::of(&written.features);
    let rewrite = |record: RawRecord<'_>, out: &mut Vec<u8>| {
        let index = written.event_of(record).filter(|_| record.kind() == RecordKind::SAMPLE)?;
        let (event, attr) = (&written.events()[index], &header.events()[index].attr);
        let old = Sample::parse(record, &event.attr).ok()?;
        let mut sample = old.clone();
        if let Some(op) = Op::parse(old.raw, order).filter(|_| has_registers(event, written)) {
            op.fill(&mut sample, cpu, attr.sample_type.contains(Field::WEIGHT_STRUCT));
        }
        let recorded = [
            (Field::ADDR, &mut sample.addr, old.addr),
            (Field::DATA_SRC, &mut sample.data_src, old.data_src),
            (Field::PHYS_ADDR, &mut sample.phys_addr, old.phys_addr),
            (Field::WEIGHT | Field::WEIGHT_STRUCT, &mut sample.weight, old.weight),
        ];
        for (field, value, as_written) in recorded {
            if !derivation.fills_blanks && event.attr.sample_type.intersects(field) {
                *value = as_written;
            }
        }
        sample.encode(attr, order, out).ok()
    };
    let mut out = Vec::with_capacity(chunk.bytes().len() * 5 / 4);
    for record in chunk.records() {
        // A sample that cannot be rewritten is too short for its new fields, and so is counted as malformed.
        if rewrite(record, &mut out).is_none() {
            out.extend(record.bytes());
        }
    }
    Some(out)
}
