//! What is wrong with each line, and what to do about it.

use std::collections::BTreeSet;

use tachy_analysis::memory::RegionKind;
use tachy_analysis::profile::{Cell, Profile};
use tachy_analysis::sharing::{Count, Line, Sharing, Use, Verdict};

use super::Layout;
use crate::grid::{Grid, paragraph};
use crate::memory::words;
use crate::printable;
use crate::report::frame_label;

const INDENT: &str = "   ";
const MAX_LINES: usize = 10;
const MAX_USES: usize = 12;
const MAX_NAMES: usize = 4;
const MAX_THREADS: usize = 3;
const MAX_FRAMES: usize = 8;

pub(super) fn verdict_id(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::FalseSharing => "false-sharing",
        Verdict::TrueSharing => "true-sharing",
        Verdict::Unclear => "unclear",
    }
}

/// What is in the line, by the best names that there are.
pub(super) fn variable(line: &Line<'_>) -> String {
    let more = line.names.len().saturating_sub(MAX_NAMES);
    let names = line.names[..line.names.len() - more].join(", ")
        + &if more > 0 { format!(" and {more} more") } else { String::new() };
    match &line.data.through {
        _ if names.is_empty() => words::place(&line.data),
        Some(through) if !names.trim_start_matches('*').starts_with(&**through) => {
            format!("{names} (through {through})")
        }
        _ => names,
    }
}

pub(super) fn fix(line: &Line<'_>, is_estimate: bool, line_size: u64) -> String {
    let cpus: BTreeSet<u16> = line.uses.iter().flat_map(|it| it.by_cpu.keys().copied()).collect();
    let fix = match line.verdict {
        Verdict::FalseSharing => format!(
            "These threads want different bytes of one line. Give what each writes a line of its own: align it to \
             {line_size} bytes (alignas({line_size}) in C and C++, #[repr(align({line_size}))] in Rust), or let each \
             thread work on a local copy."
        ),
        Verdict::TrueSharing => "These threads want the same bytes, so padding will not help. Write them less often: \
                                 keep a copy for each thread and combine the copies later, batch the updates, or split \
                                 the lock."
            .into(),
        Verdict::Unclear if is_estimate => "Too few accesses were seen to tell. Record for longer.".into(),
        Verdict::Unclear => "Too few of the threads' accesses were sampled to tell. Record for longer, with a higher \
                             -F, and with stores as well as loads."
            .into(),
    };
    if is_estimate && cpus.len() == 1 {
        return fix + " They all ran on one CPU here, so the line did not move between caches in this run.";
    }
    fix
}

pub(super) fn percent(cost: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { 100.0 * cost as f64 / whole as f64 }
}

/// What limits the answer, for text and JSON alike.
pub(super) fn notes(profile: &Profile, sharing: &Sharing<'_>) -> Vec<String> {
    let header = profile.events().header();
    let events = tachy_analysis::memory::MemoryEvent::all(header);
    let has_watches = events.iter().any(|event| event.mechanism == tachy_analysis::memory::Mechanism::Watch);
    let has_accesses = sharing.counts.sum(&[Count::Loads, Count::Stores]) > 0;
    let has_none = has_accesses && !sharing.is_estimate && sharing.lines.is_empty() && sharing.left_out == 0;
    let notes = [
        (
            !has_accesses && sharing.is_estimate,
            "No sample came just after a load or a store, so the program hardly waits for memory, shared or not.",
        ),
        (
            !has_accesses && !sharing.is_estimate,
            "No sample says that it was a load or a store, so sharing cannot be seen. Record with `tachy c2c record`.",
        ),
        (
            sharing.is_estimate && !has_watches,
            "No watchpoints were used, so a thread that touches a line without waiting for it is missed. Record with \
             `tachy c2c record`.",
        ),
        (
            has_none && sharing.shared_lines > 0,
            "Some loads did find their line in another core's cache, but not in the way that ranks lines. Choose \
             another with -d.",
        ),
        (
            has_none && sharing.shared_lines == 0,
            "Some CPUs, such as Zen 3, never say that another core had changed a line. `tachy c2c record --software` \
             does not depend on that.",
        ),
    ];
    let biases: BTreeSet<String> = events.iter().flat_map(words::biases).collect();
    notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.into()).chain(biases).collect()
}

pub(super) fn count(sharing: &Sharing<'_>, verdict: Verdict) -> usize {
    sharing.lines.iter().filter(|line| line.verdict == verdict).count()
}

pub(super) fn write(out: &mut String, profile: &Profile, sharing: &Sharing<'_>, layout: &Layout) {
    let count = |verdict| count(sharing, verdict);
    if sharing.is_estimate {
        let watched = words::counted(sharing.watched, "access");
        paragraph(
            out,
            &format!("{} Watchpoints caught {watched}, to learn who touches what.", words::ESTIMATE),
            "",
            layout.width,
        );
    }
    let mut summary = match sharing.lines.len() {
        0 => "No contended cache line was found.".into(),
        lines => format!(
            "{}: {} with false sharing, {} with true sharing, {} unclear.",
            words::counted(lines as u64, "contended cache line"),
            count(Verdict::FalseSharing),
            count(Verdict::TrueSharing),
            count(Verdict::Unclear)
        ),
    };
    let most = if layout.question.wants_all { usize::MAX } else { MAX_LINES };
    if sharing.lines.len() > most {
        summary += &format!(" The first {most} are explained here, and all with --show-all.");
    }
    if sharing.left_out > 0 {
        summary += &format!(
            " {} under 0.1% can be had with --show-all.",
            words::counted(sharing.left_out as u64, "more line")
        );
    }
    paragraph(out, &summary, "", layout.width);
    notes(profile, sharing).iter().for_each(|note| paragraph(out, note, "", layout.width));
    for (index, line) in sharing.lines.iter().enumerate().take(if layout.only_totals { 0 } else { most }) {
        out.push('\n');
        write_line(out, index, line, sharing, layout);
    }
    out.push_str(if sharing.is_estimate { "" } else { "\n" });
}

fn write_line(out: &mut String, index: usize, line: &Line<'_>, sharing: &Sharing<'_>, layout: &Layout) {
    let share = |cost| format!("{:.1}%", percent(cost, sharing.whole));
    let of = if sharing.is_estimate {
        "the time in user mode (estimated)"
    } else {
        "the loads that waited for another core"
    };
    let place = match line.data.kind {
        _ if line.names.is_empty() => String::new(),
        RegionKind::Variable => format!(", in {}", line.data.mapping.as_deref().unwrap_or_default()),
        _ => format!(", in {}", words::place(&line.data)),
    };
    paragraph(out, &format!("#{index} {}: {}", verdict_id(line.verdict), variable(line)), "", layout.width);
    paragraph(out, &format!("{} of {of}; line {:#x}{place}", share(line.cost), line.address), INDENT, layout.width);

    let wants_strays = layout.question.wants_all || line.verdict == Verdict::Unclear;
    let mut shown: Vec<&Use<'_>> = line.uses.iter().filter(|it| wants_strays || !it.is_stray()).collect();
    shown.sort_by_key(|it| std::cmp::Reverse((it.cost, it.reads + it.writes)));
    shown.truncate(if layout.question.wants_all { usize::MAX } else { MAX_USES });
    shown.sort_by_key(|it| it.offset);
    let cost = if sharing.is_estimate { "Est. time" } else { "Share" };
    let mut grid = Grid::new(4, [cost, "Offset", "Reads", "Writes", "What", "Threads", "Source", "Function"]);
    grid.spare("What");
    for it in &shown {
        let (source, function) = words::code(it.line, it.function);
        let name = it.name.clone().unwrap_or_default() + if it.is_atomic { " (atomic)" } else { "" };
        let figures = [share(it.cost), it.offset.to_string(), it.reads.to_string(), it.writes.to_string()];
        let source = source.filter(|_| !layout.omits_source).unwrap_or_default();
        grid.add(figures.into_iter().chain([printable(name.trim_start()).into(), threads(it), source, function]));
    }
    grid.write(out, INDENT, if layout.full_names { usize::MAX / 2 } else { layout.width });
    if let more @ 1.. = line.uses.len() - shown.len() {
        paragraph(out, &format!("and {more} rarer; --show-all lists them"), INDENT, layout.width);
    }
    let stacks: BTreeSet<_> = shown.iter().filter_map(|it| Some((it.offset, &it.stacks.first()?.0))).collect();
    for (offset, frames) in stacks {
        paragraph(out, &format!("Offset {offset} from {}", stack(frames)), INDENT, layout.width);
    }
    paragraph(
        out,
        &format!("Fix: {}", fix(line, sharing.is_estimate, layout.question.line_size)),
        INDENT,
        layout.width,
    );
}

fn threads(it: &Use<'_>) -> String {
    let mut listed: Vec<String> = it.threads.keys().take(MAX_THREADS).map(i32::to_string).collect();
    listed.extend((it.threads.len() > MAX_THREADS).then(|| format!("+{}", it.threads.len() - MAX_THREADS)));
    listed.join(",")
}

fn stack(frames: &[&Cell]) -> String {
    let labels = frames.iter().take(MAX_FRAMES).map(|frame| frame_label(frame, None));
    labels.chain((frames.len() > MAX_FRAMES).then(|| "...".into())).collect::<Vec<_>>().join(" < ")
}
