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
    pub delay: Duration,
    pub zeroes: bool,
    pub entries: Option<NonZeroUsize>,
    pub updates: Option<NonZeroUsize>,
}

impl Default for Options {
    fn default() -> Self {
        let (for_record, for_report, zeroes, entries, updates) = Default::default();
        Self { for_record, for_report, delay: Duration::from_secs(2), zeroes, entries, updates }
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
    flag("call-graph", Value("dwarf|fp|lbr", |o, v| o.record("call-graph", v)), "Take call stacks this way"),
    flag("b branch-any", Switch(|o| o.for_record.push("-b".into())), "Count the latest branches of each sample"),
    flag("j branch-filter", Value("KINDS", |o, v| o.record("branch-filter", v)), "Count only these kinds of branch"),
    flag("m mmap-pages", Value("PAGES|SIZE", |o, v| o.record("mmap-pages", v)), "Each buffer's size"),
    flag("K hide_kernel_symbols", Switch(|o| o.for_record.push("--all-user".into())), "Sample only user mode"),
    flag("U hide_user_symbols", Switch(|o| o.for_record.push("--all-kernel".into())), "Sample only the kernel"),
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
    flag("force no-bpf-event", Switch(|_| ()), "These change nothing here"),
    flag("f count-filter", Refused, "use --percent-limit"),
    flag("sym-annotate source asm-raw M disassembler-style prefix prefix-strip objdump", Refused, "press `a` on a function, or record and use `tachy annotate`"),
    flag("H hierarchy w column-widths group-sort-idx ignore-callees", Refused, "shape the table with --sort, --fields and --collapse"),
    flag("addr2line ignore-vmlinux demangle-kernel D dump-symtab", Refused, "symbols are found in process; see --kallsyms and --vmlinux"),
    flag("branch-history stitch-lbr", Refused, "branch histories are not joined"),
    flag("r realtime", Refused, "run it under chrt"),
    flag("overwrite", Refused, "buffers are emptied as they fill; -m sets their size"),
    flag("proc-map-timeout num-thread-synthesize", Refused, "every process's mappings are read, on one thread"),
    flag("namespaces all-cgroups", Refused, "no key shows these; choose a cgroup with -G"),
    flag("pfm-events", Refused, "use -e; `tachy list` has the names"),
    flag("switch-on switch-off show-on-off-events", Refused, "every sample counts"),
];
