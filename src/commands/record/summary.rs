//! What `record` says when it is done.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use tachy_format::{AttrFlags, Event};
use tachy_recorder::{COMMAND_ESCAPED, Ending, Summary};

use super::{Outcome, STDOUT};

pub(super) fn closing_line(Outcome { output, summary, .. }: &Outcome) -> String {
    let Summary { samples, data_size, uncompressed_size, .. } = *summary;
    let sampled: Vec<_> = summary.events.iter().filter(|event| !event.attr.is_dummy()).collect();
    let events = match sampled[..] {
        [] => "dummy".into(),
        [event] => event.display_name(),
        _ => format!("{} events", sampled.len()),
    };
    let place = if output == Path::new(STDOUT) { "standard output".into() } else { output.display().to_string() };
    let megabytes = |bytes| format!("{:.3} MB", bytes as f64 / 1e6);
    let mut size = megabytes(data_size);
    if uncompressed_size != data_size {
        size += &format!(", compressed from {}", megabytes(uncompressed_size));
    }
    let (plural, seconds) = (if samples == 1 { "" } else { "s" }, summary.duration.as_secs_f64());
    format!("wrote {samples} sample{plural} of {events} over {seconds:.3} s to {place} ({size})")
}

/// Everything that makes the recording less than it should be, each with its fix.
pub(super) fn warnings(summary: &Summary) -> Vec<String> {
    let Summary { samples, lost, throttles, .. } = *summary;
    let fix = format!("buffers of {} KiB filled up; raise -m, or sample less often", summary.ring_size >> 10);
    let mut warnings = Vec::new();
    if lost > 0 {
        let at_least = if summary.lost_is_lower_bound { "at least " } else { "" };
        let share = 100.0 * lost as f64 / (lost + samples) as f64;
        warnings.push(format!("lost {at_least}{lost} records ({share:.1}%): {fix}"));
    } else if summary.lost_is_lower_bound {
        warnings.push(format!("the last records may be lost, which this kernel does not count: {fix}"));
    }
    if throttles > 0 {
        warnings.push(format!(
            "the kernel paused sampling {throttles} times for being too fast, so some work was not seen; \
             lower -F, raise -c, or raise kernel.perf_event_max_sample_rate"
        ));
    }
    if let [first, others @ ..] = &summary.unidentified_files[..] {
        let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        warnings.push(format!(
            "no build id for {}{more}: replaced or out of reach by the time it was read, so names from that path \
             may be wrong; keep files in place while recording",
            first.display()
        ));
    }
    if summary.command_escaped {
        warnings.push(COMMAND_ESCAPED.into());
    }
    warnings.extend(summary.changes.iter().map(ToString::to_string));
    if let Ending::Command(status) = summary.ending
        && status.signal().is_some()
    {
        warnings.push(format!("the command was ended by {status}"));
    }
    warnings
}

/// The lines of `-v`.
pub(super) fn details(summary: &Summary) -> impl Iterator<Item = String> {
    let describe = |event: &Event| {
        let attr = &event.attr;
        let rate = if attr.flags.contains(AttrFlags::FREQ) { "frequency" } else { "period" };
        let flags = attr.flags - AttrFlags::PRECISE_IP;
        format!(
            "{}: type {}, config {:#x}, {rate} {}, precision {}, fields {}, flags {}, opened {} times",
            event.display_name(),
            attr.kind,
            attr.config,
            attr.sample_period,
            attr.precise_ip(),
            joined(attr.sample_type.iter_names()),
            joined(flags.iter_names()),
            event.ids.len()
        )
    };
    let rings = format!("{} buffers of {} KiB", summary.rings, summary.ring_size >> 10);
    summary.events.iter().map(describe).chain([rings])
}

fn joined<T>(bits: impl Iterator<Item = (&'static str, T)>) -> String {
    bits.map(|(name, _)| name).collect::<Vec<_>>().join("|")
}
