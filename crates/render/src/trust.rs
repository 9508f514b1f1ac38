//! The trust summary, for a terminal and as JSON.

use serde_json::{Value, json};
use tachy_trust::{Finding, Precision, Trust};

use crate::printable;

/// The summary, with its shortfalls wrapped to `width`.
pub fn trust_text(trust: &Trust, width: usize) -> String {
    let wrapping = textwrap::Options::new(width).subsequent_indent("    ").break_words(false);
    let wrapping = wrapping
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .word_separator(textwrap::WordSeparator::AsciiSpace);
    trust.lines().iter().map(|line| textwrap::fill(&printable(line), &wrapping) + "\n").collect()
}

/// The figures, and each shortfall. What was not measured is `null`.
pub(crate) fn trust_json(trust: &Trust) -> Value {
    let stacks = trust.stacks.as_ref().map(|stacks| {
        json!({ "all": stacks.all, "whole": stacks.whole(), "joined": stacks.joined, "truncated": stacks.truncated(), "broken": stacks.broken })
    });
    let (precision, exact) = match trust.precision {
        Precision::Software => ("software", None),
        Precision::Timer => ("timer", None),
        Precision::Hardware { exact, .. } => ("hardware", Some(exact)),
    };
    let shortfall =
        |Finding { kind, problem, fix }: Finding| json!({ "id": kind.id(), "problem": problem, "fix": fix });
    json!({
        "samples": trust.samples,
        "lost": trust.lost,
        "lost_side_band": trust.lost_side_band,
        "dropped": trust.dropped,
        "throttled": { "times": trust.throttling.count, "ns": trust.throttling.nanoseconds },
        "stolen_share": trust.stolen,
        "held_back_share": trust.held_back,
        "unseen_kernel_share": trust.unseen_in_kernel,
        "brief_tasks_share": trust.in_brief_tasks,
        "stacks": stacks,
        "frames": trust.names.as_ref().map(|names| json!({ "all": names.frames, "named": names.named() })),
        "precision": precision,
        "exact_share": exact,
        "waits_sampled": trust.are_waits_sampled,
        "shortfalls": trust.findings().into_iter().map(shortfall).collect::<Value>(),
    })
}
