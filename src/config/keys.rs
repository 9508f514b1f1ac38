//! The keys that perf knows, and which of them tachy honours. `docs/config.md` lists the same.

use anyhow::{Result, ensure};

use super::Key;
use crate::flags::suggestion;

/// What a key's value is.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Switch,
    SwitchOrText,
    Number,
    Percentage,
    Text,
    /// One of these.
    Word(&'static [&'static str]),
}

use Kind::{Number, Percentage, Switch, SwitchOrText, Text, Word};

/// Keys are separated by spaces, and one that ends in `*` stands for all that begin so.
const HONOURED: &[(&str, Kind)] = &[
    ("annotate.demangle annotate.demangle_kernel annotate.hide_src_code annotate.jump_arrows", Switch),
    ("annotate.show_nr_samples annotate.show_total_period", Switch),
    ("annotate.disassembler_style", Word(&["att", "att-mnemonic", "intel", "intel-mnemonic"])),
    ("buildid.dir buildid-cache.debuginfod core.pager", Text),
    ("call-graph.dump-size call-graph.print-limit", Number),
    ("call-graph.order", Word(&["caller", "callee"])),
    ("call-graph.print-type", Word(&["graph", "fractal", "flat", "folded", "none"])),
    ("call-graph.record-mode", Text),
    ("call-graph.threshold report.percent-limit", Percentage),
    ("call-graph.sort-key", Word(&["function", "address", "srcline"])),
    ("diff.compute", Word(&["delta", "delta-abs", "ratio", "wdiff"])),
    ("diff.order", Number),
    ("hist.percentage", Word(&["absolute", "relative"])),
    ("pager.*", SwitchOrText),
    ("record.aio", Number),
    ("record.build-id", Word(&["cache", "no-cache", "mmap", "skip"])),
    ("record.call-graph top.call-graph", Text),
    ("report.children report.group report.skip-empty top.children", Switch),
    ("report.sort_order", Text),
    ("stat.big-num stat.no-csv-summary", Switch),
    ("trace.add_events", Text),
    ("trace.args_alignment", Number),
    ("trace.no_inherit trace.show_arg_names trace.show_duration trace.show_prefix", Switch),
    ("trace.show_timestamp trace.show_zeros", Switch),
    ("trace.tracepoint_beautifiers", Word(&["libbeauty", "libtraceevent"])),
    ("tui.annotate tui.report tui.top ui.show-headers", Switch),
];

/// Keys that would change a result in perf and do not here, with what to do.
const NOT_HONOURED: &[(&str, &str)] = &[
    (
        "annotate.offset_level annotate.show_linenr annotate.show_nr_jumps annotate.use_offset",
        "listings have one layout",
    ),
    ("auxtrace.* intel-pt.*", "instruction traces are not decoded"),
    ("color.ui colors.*", "tachy has its own colours; NO_COLOR turns them off"),
    ("daemon.* session-* ftrace.* kmem.*", "tachy does not have that command"),
    ("gtk.*", "there is no GTK view; use --tui or --html"),
    ("help.autocorrect", "a mistyped command is never run; the nearest one is named"),
    ("help.format man.*", "the help is built in"),
    ("record.debuginfod", "`record` downloads nothing; set DEBUGINFOD_URLS when reading"),
    ("samples.context scripts.*", "the views do not run scripts; use `tachy script`"),
    ("stat.bpf-counter-events", "counters are never shared through BPF"),
    ("tui.*", "give that command --stdio or --tui"),
];

/// These tune perf's own workings, and change no result.
const NEEDLESS: &str = "annotate.addr2line annotate.objdump convert.queue-size core.addr2line-timeout \
                        core.proc-map-timeout report.queue-size";

fn is_among(key: &Key, patterns: &str) -> bool {
    patterns.split_whitespace().any(|pattern| match pattern.strip_suffix('*') {
        Some(start) => key.as_str().starts_with(start),
        None => Key::new(pattern) == *key,
    })
}

pub(super) fn kind(key: &Key) -> Option<Kind> {
    HONOURED.iter().find(|(pattern, _)| is_among(key, pattern)).map(|(_, kind)| *kind)
}

/// Fails if the value cannot be right for the key.
pub(crate) fn check(key: &Key, value: &str) -> Result<()> {
    match kind(key) {
        Some(Switch) => _ = super::switch(value)?,
        Some(Number) => _ = super::number(value)?,
        Some(Percentage) => _ = crate::flags::percentage(value)?,
        Some(Word(words)) => {
            let is_known = words.iter().any(|word| word.eq_ignore_ascii_case(value));
            ensure!(is_known, "give one of {}, not `{value}`", words.join(", "));
        }
        Some(Text | SwitchOrText) | None => {}
    }
    Ok(())
}

/// Why the key does not do what its writer expects, if so.
pub(crate) fn remark(key: &Key) -> Option<String> {
    if kind(key).is_some() || is_among(key, NEEDLESS) {
        return None;
    }
    Some(match NOT_HONOURED.iter().find(|(patterns, _)| is_among(key, patterns)) {
        Some((_, reason)) => format!("{key} has no effect: {reason}"),
        None => {
            let known = HONOURED.iter().flat_map(|(keys, _)| keys.split(' ')).filter(|key| !key.ends_with('*'));
            format!("{key} has no effect: it is not a key of perf 6.12{}", suggestion(key.as_str(), known))
        }
    })
}
