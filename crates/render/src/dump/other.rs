//! Records that only a dump shows, or that it shows more of than `script` does.

use tachy_analysis::{Item, Resolver};
use tachy_format::record::{Auxtrace, EventUpdate, Stat, TimeConv, misc};
use tachy_format::{Counters, Header, Record, SampleId};

use super::sample::put_counters;
use crate::script::records::put_details;
use crate::script::text::{Hex, Text};

/// Appends what follows the record's kind.
pub(super) fn put(
    item: &Item<'_>,
    record: &Record<'_>,
    trailer: &SampleId,
    header: &Header,
    resolver: &mut Resolver,
    out: &mut Vec<u8>,
) {
    match record {
        Record::Lost { id, count } => out.format(format_args!(": id:{id}: lost:{count}\n")),
        Record::LostSamples(count) => {
            let cause = if item.record.misc() & misc::DROPPED_BY_FILTER != 0 { " (BPF)" } else { "" };
            out.format(format_args!(": id:{}: lost samples :{count}{cause}\n", trailer.id.unwrap_or(0)))
        }
        Record::Throttle(throttle) => {
            out.format(format_args!(": id:{}: stream id:{}\n", throttle.id, throttle.stream_id))
        }
        Record::Read { pid, tid, values } => {
            let event = &header.events()[item.event];
            out.format(format_args!(": {pid} {tid} ")).untrusted(event.display_name().as_bytes()).put("\n");
            if let Ok(counters) = Counters::from_bytes(values, event.attr.read_format, header.byte_order) {
                put_counters(&counters, event.attr.read_format, out);
            }
            out
        }
        Record::Aux { offset, size, flags } => {
            out.format(format_args!(" offset: {} size: {} flags: {} [", Hex(*offset), Hex(*size), Hex(*flags)));
            out.extend((0..3).filter(|bit| flags >> bit & 1 != 0).map(|bit| b"TOP"[bit]));
            out.put("]\n")
        }
        Record::ItraceStart { pid, tid } => out.format(format_args!(" pid: {pid} tid: {tid}\n")),
        Record::AuxOutputHwId(id) => out.format(format_args!(" hw_id: {}\n", Hex(*id))),
        Record::DeferredCallchain { cookie, frames } => {
            out.format(format_args!(" cookie: {} nr:{}\n", Hex(*cookie), frames.len()));
            let numbered = frames.iter().enumerate();
            numbered.fold(out, |out, (index, frame)| {
                out.put("..... ").decimal(2, index).put(": ").hex_word(frame).put("\n")
            })
        }
        _ if item.record.kind().is_from_kernel() => {
            put_details(record, item.thread, resolver, out);
            out
        }
        _ => put_from_recorder(record, out).put("\n"),
    };
}

fn put_from_recorder<'a>(record: &Record<'_>, out: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
    match record {
        Record::BuildId(file) => {
            file.id.iter().fold(out.put(" "), |out, byte| out.format(format_args!("{byte:02x}")));
            out.put(" ").untrusted(&file.path);
        }
        Record::IdIndex(entries) => {
            out.put(" nr: ").decimal(0, entries.len());
            for entry in entries {
                out.format(format_args!(
                    "\n ... id: {}  idx: {}  cpu: {}  tid: {}",
                    entry.id, entry.ring, entry.cpu, entry.tid
                ));
            }
        }
        Record::Auxtrace(Auxtrace { size, offset, reference, ring, tid, cpu }) => {
            out.format(format_args!(" size: {}  offset: {}  ref: {}", Hex(*size), Hex(*offset), Hex(*reference)));
            out.format(format_args!("  idx: {ring}  tid: {tid}  cpu: {cpu}"));
        }
        Record::ThreadMap(threads) => {
            let ids: Vec<String> = threads.iter().map(|(id, _)| id.to_string()).collect();
            let plural = if ids.len() > 1 { "s" } else { "" };
            out.format(format_args!(" nr: {} thread{plural}: {}", ids.len(), ids.join(", ")));
        }
        Record::CpuMap(cpus) => put_cpus(cpus, out.put(": ")),
        Record::EventUpdate { id, update } => put_update(update, out.format(format_args!("\n... id:    {id}\n... "))),
        Record::StatConfig(settings) => {
            for (tag, value) in settings {
                let name = ["aggr_mode", "interval", "scale", "aggr_level"].get(*tag as usize);
                let name = name.map_or_else(|| format!("tag {tag}"), |name| name.to_string());
                out.format(format_args!("\n... {name:9} {value}"));
            }
        }
        Record::Stat(Stat { id, cpu, thread, value, enabled, running }) => {
            out.format(format_args!("\n... id {id}, cpu {cpu}, thread {thread}"));
            out.format(format_args!("\n... value {value}, enabled {enabled}, running {running}"));
        }
        Record::StatRound { is_final, time } => {
            out.format(format_args!("\n... time {time}, type {}", if *is_final { "FINAL" } else { "INTERVAL" }));
        }
        Record::TimeConv(conversion) => put_time_conversion(conversion, out),
        _ => {}
    }
    out
}

fn put_cpus(cpus: &[i32], out: &mut Vec<u8>) {
    for (index, run) in cpus.chunk_by(|a, b| *a >= 0 && a.checked_add(1) == Some(*b)).enumerate() {
        out.put(if index == 0 { "" } else { "," }).decimal(0, run[0]);
        if let [_, .., last] = run {
            out.put("-").decimal(0, *last);
        }
    }
}

fn put_update(update: &EventUpdate<'_>, out: &mut Vec<u8>) {
    match update {
        EventUpdate::Unit(unit) => _ = out.put("unit:  ").untrusted(unit),
        EventUpdate::Scale(scale) => _ = out.format(format_args!("scale: {scale:.6}")),
        EventUpdate::Name(name) => _ = out.put("name:  ").untrusted(name),
        EventUpdate::Cpus(cpus) => put_cpus(cpus, out),
        EventUpdate::Other(kind, _) => _ = out.format(format_args!("kind {kind}")),
    }
}

fn put_time_conversion(conversion: &TimeConv, out: &mut Vec<u8>) {
    let TimeConv { shift, multiplier, zero, wrap } = conversion;
    out.format(format_args!("\n... shift: {shift}  multiplier: {multiplier}  zero: {zero}"));
    if let Some(wrap) = wrap {
        out.format(format_args!("\n... cycles: {}  mask: {}", wrap.cycles, Hex(wrap.mask)));
        out.format(format_args!("  has zero: {}  is short: {}", wrap.has_zero, wrap.is_short));
    }
}
