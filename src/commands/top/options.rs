//! The flags of `top`. Most are handed on to `record` or to `report`, under their long names.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::flags::Action::{Refused, Switch, Toggle, Value};
use crate::flags::{Flag, flag, number};

const DELAYS: std::ops::RangeInclusive<f64> = 0.1..=3600.0;

pub(super) struct Options {
    pub for_record: Vec<OsString>,
    pub for_report: Vec<OsString>,
    pub annotated: Option<String>,
    pub count_filter: Option<u64>,
    pub delay: Duration,
    pub zeroes: bool,
    pub entries: Option<NonZeroUsize>,
    pub updates: Option<NonZeroUsize>,
}

impl Default for Options {
    fn default() -> Self {
        let (for_record, for_report, annotated, count_filter, zeroes, entries, updates) = Default::default();
        Self {
            for_record,
            for_report,
            annotated,
            count_filter,
            delay: Duration::from_secs(2),
            zeroes,
            entries,
            updates,
        }
    }
}

impl Options {
    fn record(&mut self, name: &str, value: &str) -> Result<()> {
        self.for_record.push(format!("--{name}={value}").into());
        Ok(())
    }

    fn report(&mut self, name: &str, value: &str) -> Result<()> {
        self.for_report.push(format!("--{name}={value}").into());
        Ok(())
    }

    /// As in perf, how to take stacks comes first, and then how to show them.
    fn set_call_graph(&mut self, text: &str) -> Result<()> {
        let words = Vec::from_iter(text.split(',').map(str::trim));
        let is_size = |word: &&str| word.parse::<u32>().is_ok() || *word == "defer";
        let (taken, shown) = words.split_at(match &words[0].to_ascii_lowercase()[..] {
            "fp" | "dwarf" if words.get(1).is_some_and(is_size) => 2,
            "fp" | "dwarf" | "lbr" | "no" => 1,
            _ => 0,
        });
        match taken {
            [] => self.for_record.push("-g".into()),
            _ => self.record("call-graph", &taken.join(","))?,
        }
        if shown.is_empty() { Ok(()) } else { self.report("call-graph", &shown.join(",")) }
    }

    /// Whether a flag asks for text, rather than the browser.
    pub fn prints(&self) -> bool {
        self.entries.is_some() || self.updates.is_some() || self.count_filter.is_some() || self.annotated.is_some()
    }

    fn switch(&mut self, name: &str, is_on: bool) {
        self.for_report.push(format!("--{}{name}", if is_on { "" } else { "no-" }).into());
    }

    fn set_delay(&mut self, text: &str) -> Result<()> {
        let seconds = Some(number(text)?).filter(|seconds| DELAYS.contains(seconds));
        self.delay = Duration::from_secs_f64(seconds.context("give 0.1 to 3600 seconds")?);
        Ok(())
    }
}

#[rustfmt::skip]
pub(super) const FLAGS: &[Flag<Options>] = &[
    flag("a all-cpus", Switch(|o| o.for_record.push("-a".into())), "Watch every CPU, which is the default"),
    flag("p pid", Value("PID,...", |o, v| o.record("pid", v)), "Watch these processes"),
    flag("t tid", Value("TID,...", |o, v| o.record("tid", v)), "Watch these threads"),
    flag("u uid", Value("USER", |o, v| o.record("uid", v)), "Watch a user's processes"),
    flag("C cpu", Value("LIST", |o, v| o.record("cpu", v)), "Watch these CPUs, such as 0,2-3"),
    flag("G cgroup", Value("NAME,...", |o, v| o.record("cgroup", v)), "Watch one cgroup, or one for each event"),
    flag("i no-inherit", Switch(|o| o.for_record.push("-i".into())), "Do not follow new threads and children"),
    flag("e event", Value("EVENTS", |o, v| o.record("event", v)), "What to sample [cycles, or else a timer]"),
    flag("filter", Value("FILTER", |o, v| o.record("filter", v)), "Keep only these hits of the last -e's tracepoints"),
    flag("F freq", Value("HZ|max", |o, v| o.record("freq", v)), "Samples a second [4000]"),
    flag("c count", Value("N", |o, v| o.record("count", v)), "Sample once in N events"),
    flag("g", Switch(|o| o.for_record.push("-g".into())), "Take call stacks by frame pointers"),
    flag("call-graph", Value("dwarf|fp|lbr[,STYLE...]", Options::set_call_graph), "Take call stacks this way, and show them as report's -g does"),
    flag("no-call-graph", Switch(|o| o.for_record.push("--no-call-graph".into())), "Take no call stacks"),
    flag("b branch-any", Switch(|o| o.for_record.push("-b".into())), "Count the latest branches of each sample"),
    flag("j branch-filter", Value("KINDS", |o, v| o.record("branch-filter", v)), "Count only these kinds of branch"),
    flag("m mmap-pages", Value("PAGES|SIZE", |o, v| o.record("mmap-pages", v)), "Each buffer's size"),
    flag::<Options>("K hide_kernel_symbols", Switch(|o| o.for_record.push("--all-user".into())), "Sample only user mode").differs("the kernel is not sampled, so shares are of what is left"),
    flag::<Options>("U hide_user_symbols", Switch(|o| o.for_record.push("--all-kernel".into())), "Sample only the kernel").differs("user mode is not sampled, so shares are of what is left"),
    flag("d delay", Value("SECONDS", Options::set_delay), "The time between updates [2]"),
    flag("z zero", Toggle(|o, on| o.zeroes = on), "Start afresh at each update, rather than let old samples fade"),
    flag("tui", Switch(|o| o.switch("tui", true)), "Browse the profile, which is the default in a terminal"),
    flag("stdio", Switch(|o| o.switch("stdio", true)), "Print a table at each update, which is the default elsewhere"),
    flag("E entries", Value("N", |o, v| number(v).map(|rows| o.entries = Some(rows))), "Print this many rows [a screenful, or 20]"),
    flag("updates", Value("N", |o, v| number(v).map(|count| o.updates = Some(count))), "Print this many tables, then end"),
    flag("s sort", Value("KEYS", |o, v| o.report("sort", v)), "What tells rows apart, as in report [dso,symbol]"),
    flag("fields", Value("FIELDS", |o, v| o.report("fields", v)), "The columns, as in report"),
    flag("children", Toggle(|o, on| o.switch("children", on)), "Count in each row what it called [with stacks; --no-children]"),
    flag("max-stack", Value("N", |o, v| o.report("max-stack", v)), "Use only the N innermost frames of a stack"),
    flag("n show-nr-samples", Toggle(|o, on| o.switch("show-nr-samples", on)), "Add a column of sample counts"),
    flag("show-total-period", Toggle(|o, on| o.switch("show-total-period", on)), "Add a column of event counts"),
    flag("group", Toggle(|o, on| o.switch("group", on)), "Show all events side by side"),
    flag("raw-trace", Toggle(|o, on| o.switch("raw-trace", on)), "Show a tracepoint's fields, not the kernel's text"),
    flag("comms", Value("NAMES", |o, v| o.report("comms", v)), "Only threads with these names"),
    flag("dsos", Value("FILES", |o, v| o.report("dsos", v)), "Only code in these programs and libraries"),
    flag("symbols", Value("NAMES", |o, v| o.report("symbols", v)), "Only these functions"),
    flag("percent-limit", Value("PERCENT", |o, v| o.report("percent-limit", v)), "Leave out smaller rows and branches"),
    flag("percentage", Value("HOW", |o, v| o.report("percentage", v)), "absolute, or relative to what passes the filters"),
    flag("v verbose", Switch(|o| o.switch("verbose", true)), "Show whole paths"),
    flag::<Options>("H hierarchy", Switch(|o| o.switch("hierarchy", true)), "Nest the rows, a level for each key").differs("in the browser, the last level opens into no call trees"),
    flag("w column-widths", Value("WIDTHS", |o, v| o.report("column-widths", v)), "Fix the columns' widths"),
    flag("group-sort-idx", Value("N", |o, v| o.report("group-sort-idx", v)), "Sort a group's rows by this of its events, from 0"),
    flag::<Options>("ignore-callees", Value("REGEX", |o, v| o.report("ignore-callees", v)), "Count these functions' callees as part of them").differs("it works in caller order too, as in report"),
    flag::<Options>("branch-history", Switch(|o| { o.for_record.extend(["-b".into(), "-g".into()]); o.switch("branch-history", true) }), "Put the latest branches in call trees").differs("frames have no cycle, prediction or loop counts"),
    flag("stitch-lbr", Refused, "it guesses a stack's outer frames from an earlier sample, and a wrong guess cannot be told from a right one; use --call-graph dwarf"),
    flag("switch-on", Value("EVENT", |o, v| o.report("switch-on", v)), "Count samples only after this event"),
    flag("switch-off", Value("EVENT", |o, v| o.report("switch-off", v)), "Stop counting samples at this event"),
    flag("show-on-off-events", Switch(|o| o.switch("show-on-off-events", true)), "Show those two events too"),
    flag::<Options>("f count-filter", Value("N", |o, v| number(v).map(|count| o.count_filter = Some(count))), "Print only rows with more samples than this").differs("it filters the printed table; in perf it has no effect"),
    flag::<Options>("sym-annotate", Value("NAME", |o, v| { o.annotated = Some(v.into()); Ok(()) }), "Print this function's instructions under each table").differs("the instructions come under the table, not in its place; in the browser, press `a`"),
    flag("source", Toggle(|o, on| o.switch("source", on)), "Annotate with the source [on; --no-source]"),
    flag("asm-raw", Switch(|o| o.switch("asm-raw", true)), "Annotate with each instruction's bytes"),
    flag("M disassembler-style", Value("STYLE", |o, v| o.report("disassembler-style", v)), "att or intel, for x86 [att]"),
    flag("prefix", Value("DIR", |o, v| o.report("prefix", v)), "Look for source files under this folder first"),
    flag("prefix-strip", Value("N", |o, v| o.report("prefix-strip", v)), "Take N folders off their paths there"),
    flag("all-cgroups", Switch(|o| o.for_record.push("--all-cgroups".into())), "Note each sample's cgroup, for --sort cgroup"),
    flag("namespaces", Switch(|o| o.for_record.push("--namespaces".into())), "Note tasks' namespaces, for --sort cgroup_id"),
    flag("r realtime", Value("PRIORITY", |o, v| o.record("realtime", v)), "Empty the buffers at this SCHED_FIFO priority"),
    flag("force no-bpf-event", Switch(|_| ()), "These change nothing here"),
    flag::<Options>("objdump addr2line", Value("PATH", |_, _| Ok(())), "For perf's sake; neither program is run").differs("instructions and lines are read in process"),
    flag::<Options>("overwrite", Switch(|_| ()), "For perf's sake; buffers are emptied as they fill").differs("buffers are emptied as they fill, so no sample is overwritten"),
    flag::<Options>("num-thread-synthesize", Value("N", |o, v| o.record("num-thread-synthesize", v)), "For perf's sake; /proc is read on one thread").differs("/proc is read on one thread, with the same result"),
    flag::<Options>("proc-map-timeout", Value("MS", |o, v| o.record("proc-map-timeout", v)), "For perf's sake; all mappings are read").differs("a process's mappings are never cut short"),
    flag("D dump-symtab", Refused, "it dumps perf's own tables, and symbols are looked up here only where samples hit; use nm"),
    flag("pfm-events", Refused, "libpfm is not linked; use -e, for which `tachy list` has the names"),
];
