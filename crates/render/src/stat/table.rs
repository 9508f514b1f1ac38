//! The table of `stat`.

use std::fmt::Write;

use tachy_counts::{Aggregation, Site, Spread};

use super::{Frame, Line, Note, Printer, Stamp, percent_running, seconds, site_kind};
use crate::printable;

const COUNT_WIDTH: usize = 18;
const UNIT_WIDTH: usize = 4;
const NAME_WIDTH: usize = 32;
const CGROUP_WIDTH: usize = 16;
const NOTE_WIDTH: usize = 38;
/// One mark in a run's bar for each of these shares that it is from the mean.
const BAR_STEP: f64 = 0.05;
const MAX_BAR: usize = 40;

fn site_width(aggregation: Aggregation) -> usize {
    match aggregation {
        Aggregation::Core => 18,
        Aggregation::Cache(_) => 22,
        Aggregation::Cluster => 20,
        Aggregation::Die => 12,
        _ => 6,
    }
}

pub(super) fn unit_width(printer: &Printer<'_>) -> usize {
    printer
        .setup
        .counters
        .iter()
        .map(|counter| counter.unit.name.chars().count())
        .max()
        .unwrap_or(0)
        .clamp(UNIT_WIDTH, NAME_WIDTH)
}

pub(super) fn interval_heading(printer: &Printer<'_>) -> String {
    let (kind, width) = (site_kind(printer.aggregation), site_width(printer.aggregation));
    let site = match printer.aggregation {
        Aggregation::Global => String::new(),
        Aggregation::Cpu => format!(" {kind:width$}"),
        Aggregation::Thread => format!(" {:>16}-{:7}", "comm", "pid"),
        _ => format!(" {kind:width$} cpus"),
    };
    format!("#{:>15}{site} {:>COUNT_WIDTH$} {:>3$} events\n", "time", "counts", "unit", unit_width(printer))
}

pub(super) fn line(printer: &Printer<'_>, line: &Line<'_>, groups_digits: bool) -> String {
    let mut text = match line.stamp {
        Stamp::Time(time) => format!("{:>16} ", seconds(time)),
        _ => String::new(),
    };
    let (site, width) = (line.at.site, site_width(printer.aggregation));
    text += &match site {
        Site::All => String::new(),
        Site::Thread(index) => {
            let (name, tid) = printer.setup.threads.get(index).map_or(("", -1), |thread| (&thread.name, thread.tid));
            format!("{:>16}-{tid:<7} ", printable(name))
        }
        _ if printer.shows_places() => format!("{:width$} {:4} ", site.to_string(), line.at.places),
        Site::Core(..) => format!("{:1$} ", site.to_string(), site_width(Aggregation::Core)),
        _ => format!("{:width$} ", site.to_string()),
    };
    let (figure, unit, name) =
        line.count.map_or_else(Default::default, |total| (printer.figure(total), printer.unit(total), &total.name[..]));
    let (figure, unit_width) = (grouped(figure, groups_digits), line.unit_width);
    // Writing to a string cannot fail.
    _ = write!(text, "{figure:>COUNT_WIDTH$} {:unit_width$} {:NAME_WIDTH$}", printable(unit), printable(name));
    line.cgroup.inspect(|cgroup| _ = write!(text, " {:CGROUP_WIDTH$}", printable(cgroup)));
    _ = write!(text, "{:NOTE_WIDTH$}", line.note.map(note).unwrap_or_default());
    if let Some(total) = line.count {
        text += &spread(total.spread.unwrap_or(0.0));
        (total.running < total.enabled).then(|| write!(text, "  ({:.2}%)", percent_running(total)));
    }
    text.trim_end().into()
}

fn note(note: &Note) -> String {
    let label = printable(&note.label()).into_owned();
    match label.strip_prefix('%').filter(|_| note.name.is_none()) {
        Some(rest) => format!(" # {:7.1$}%{rest}", note.value, note.decimals),
        None => format!(" # {:8.1$} {label}", note.value, note.decimals),
    }
}

fn spread(share: f64) -> String {
    if share == 0.0 { String::new() } else { format!("  ( +-{:6.2}% )", 100.0 * share) }
}

fn grouped(mut figure: String, groups_digits: bool) -> String {
    let digits = if groups_digits { figure.bytes().take_while(u8::is_ascii_digit).count() } else { 0 };
    (1..digits).rev().filter(|at| (digits - at) % 3 == 0).for_each(|at| figure.insert(at, ','));
    figure
}

pub(super) fn framed(rows: &str, frame: &Frame<'_>, groups_digits: bool) -> String {
    let runs = if frame.durations.len() > 1 { format!(" ({} runs)", frame.durations.len()) } else { String::new() };
    let partial = if frame.is_partial { " (partial)" } else { "" };
    let mut text = format!("\n Performance counter stats for {}{runs}{partial}:\n\n{rows}", printable(frame.title));
    text += if rows.is_empty() { "" } else { "\n" };
    match frame.durations {
        [one] => _ = writeln!(text, " {:>17} seconds time elapsed", seconds(*one)),
        _ => text += &mean_time(frame),
    }
    if let Some(usage) = frame.usage {
        let peak = grouped((usage.peak_memory >> 10).to_string(), groups_digits);
        let peak = if usage.peak_is_limit { format!("<= {peak}") } else { peak };
        let (user, system) = (seconds(usage.user), seconds(usage.system));
        _ = write!(text, "\n {user:>17} seconds user\n {system:>17} seconds sys\n {peak:>17} KiB peak memory\n");
    }
    text + "\n"
}

fn mean_time(frame: &Frame<'_>) -> String {
    let (mut times, mut text) = (Spread::default(), String::new());
    frame.durations.iter().for_each(|time| times.add(time.as_secs_f64()));
    let (mean, error) = (times.mean(), times.error());
    // Digits end two places after the error's first.
    let digits = ((-error.log10()).ceil().clamp(0.0, 7.0)) as usize + 2;
    if frame.lists_runs {
        let indent = " ".repeat(18usize.saturating_sub(format!("{mean:.digits$}").len()));
        _ = writeln!(text, "{indent}# Table of individual measurements:");
        for time in frame.durations.iter().map(|time| time.as_secs_f64()) {
            let bar = "#".repeat(1 + ((((time - mean) / time).abs() / BAR_STEP) as usize).min(MAX_BAR));
            _ = writeln!(text, " {time:17.digits$} ({:+.digits$}) {bar}", time - mean);
        }
        _ = writeln!(text, "\n{indent}# Final result:");
    }
    text + &format!(" {mean:17.digits$} +- {error:.digits$} seconds time elapsed{}\n", spread(times.relative_error()))
}
