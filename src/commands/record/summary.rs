//! What `record` says when it is done.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use tachy_format::{AttrFlags, Event};
use tachy_recorder::{COMMAND_ESCAPED, Ending, Summary};

use super::{Outcome, STDOUT};

pub(super) fn closing_line(Outcome { output, summary, .. }: &Outcome) -> String {
    let (samples, data_size, uncompressed_size) = (summary.trust.samples, summary.data_size, summary.uncompressed_size);
    let sampled: Vec<_> = summary.events.iter().filter(|event| !event.attr.is_dummy()).collect();
    let events = match sampled[..] {
        [] => "dummy".into(),
        [event] => event.display_name(),
        _ => format!("{} events", sampled.len()),
    };
    let place = match &summary.series {
        Some((1, only)) => only.display().to_string(),
        Some((count, _)) => format!("{count} files named {}.TIME", output.display()),
        None if output == Path::new(STDOUT) => "standard output".into(),
        None => output.display().to_string(),
    };
    let megabytes = |bytes| format!("{:.3} MB", bytes as f64 / 1e6);
    let mut size = megabytes(data_size);
    if uncompressed_size != data_size {
        size += &format!(", compressed from {}", megabytes(uncompressed_size));
    }
    let (plural, seconds) = (if samples == 1 { "" } else { "s" }, summary.duration.as_secs_f64());
    format!("wrote {samples} sample{plural} of {events} over {seconds:.3} s to {place} ({size})")
}

/// The same in the two lines that perf's callers look for, whose megabytes are binary.
pub(super) fn closing_lines_of_perf(Outcome { output, summary, .. }: &Outcome) -> [String; 2] {
    let (megabytes, samples) = (summary.data_size as f64 / f64::from(1 << 20), summary.trust.samples);
    let suffix = if summary.series.is_some() { ".<timestamp>" } else { "" };
    [
        format!("[ perf record: Woken up {} times to write data ]", summary.wakeups),
        format!(
            "[ perf record: Captured and wrote {megabytes:.3} MB {}{suffix} ({samples} samples) ]",
            output.display()
        ),
    ]
}

/// What makes the recording less than it should be, besides what the trust summary says, each with its fix.
pub(super) fn warnings(summary: &Summary) -> Vec<String> {
    let mut warnings = summary.jit_problems.clone();
    if let [first, others @ ..] = &summary.unidentified_files[..] {
        let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        warnings.push(format!(
            "{}{more}: replaced or out of reach by the time it was opened, so its names and unwind tables are not kept; \
             keep files in place while recording, or record as root",
            first.display()
        ));
    }
    if summary.ending == Ending::Full {
        warnings.push("recording stopped at --max-size, so the rest of the run is missing".into());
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
