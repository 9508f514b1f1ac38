//! The counts of a recording's records.

use std::io::{self, Write};

use serde_json::{Map, Value, json};
use tachy_analysis::{Events, Tally};
use tachy_format::RecordKind;

use crate::printable;

/// Writes the number of records of each kind, each event's samples, and what was skipped. An event without samples is
/// left out unless `keeps_empty`.
pub fn write_stats(out: &mut dyn Write, events: &Events, tally: &Tally, keeps_empty: bool) -> io::Result<()> {
    let has_trace = events.header().features.auxtrace_index.is_some();
    let caveat =
        if has_trace { " (excludes AUX area (e.g. instruction trace) decoded / synthesized events)" } else { "" };
    writeln!(out, "\nAggregated stats:{caveat}")?;
    let total = total(tally);
    writeln!(out, "{}", count_line("TOTAL", total))?;
    for (name, count) in records(tally) {
        writeln!(out, "{}  ({:4.1}%)", count_line(&name, count), 100.0 * count as f64 / total.max(1) as f64)?;
    }
    for (event, counts) in events.header().events().iter().zip(&tally.events) {
        let lines = [
            (counts.samples.max(keeps_empty.into()), count_line("SAMPLE", counts.samples)),
            (counts.lost_samples, count_line("LOST_SAMPLES", counts.lost_samples)),
            (counts.filtered_samples, count_line("LOST_SAMPLES (BPF)", counts.filtered_samples)),
        ];
        write_section(out, &format!("{} stats", printable(&events.name(event))), &lines)?;
    }
    let skipped = [
        ("unknown records", unknown(tally)),
        ("malformed records", tally.malformed),
        ("samples of no event", tally.stray_samples),
        ("hardware trace bytes", tally.trace_bytes),
    ];
    write_section(out, "Skipped", &skipped.map(|(what, count)| (count, format!("{what:>27}: {count:10}"))))
}

/// What [`write_stats`] shows.
pub fn stats_json(events: &Events, tally: &Tally) -> Value {
    let per_event = events.header().events().iter().zip(&tally.events).map(|(event, counts)| {
        json!({
            "name": events.name(event),
            "samples": counts.samples,
            "lost_samples": counts.lost_samples,
            "filtered_samples": counts.filtered_samples,
        })
    });
    json!({
        "total": total(tally),
        "records": records(tally).map(|(name, count)| (name, count.into())).collect::<Map<_, _>>(),
        "events": per_event.collect::<Value>(),
        "lost_samples": tally.lost_samples(),
        "skipped": {
            "unknown_records": unknown(tally),
            "malformed_records": tally.malformed,
            "stray_samples": tally.stray_samples,
            "hardware_trace_bytes": tally.trace_bytes,
        },
    })
}

/// Writes the lines whose count is not zero, if there are any.
fn write_section(out: &mut dyn Write, title: &str, lines: &[(u64, String)]) -> io::Result<()> {
    let mut lines = lines.iter().filter(|(count, _)| *count > 0).peekable();
    if lines.peek().is_some() {
        writeln!(out, "{title}:")?;
    }
    lines.try_for_each(|(_, line)| writeln!(out, "{line}"))
}

fn count_line(name: &str, count: u64) -> String {
    format!("{name:>20} events: {count:10}")
}

/// Each kind's name and count. Samples are listed even when there are none.
fn records(tally: &Tally) -> impl Iterator<Item = (String, u64)> {
    let mut records = tally.records.clone();
    records.entry(RecordKind::SAMPLE).or_default();
    let name = |kind: RecordKind| kind.name().map_or_else(|| format!("UNKNOWN({})", kind.0), String::from);
    records.into_iter().map(move |(kind, count)| (name(kind), count))
}

fn total(tally: &Tally) -> u64 {
    tally.records.values().sum()
}

fn unknown(tally: &Tally) -> u64 {
    tally.records.iter().filter(|(kind, _)| kind.name().is_none()).map(|(_, count)| count).sum()
}
