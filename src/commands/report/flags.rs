//! The flags of `report`.

use anyhow::Result;
use tachy_analysis::profile::Grouping;
use tachy_format::Operation;

use super::call_graph::CallGraph;
use super::keys::KeyList;
use super::options::{Options, View};
use super::values::{Colour, duration, is_raw, is_relative, pattern, separator, widths};
use crate::flags::Action::{Optional, Path, Refused, Switch, Toggle, Value};
use crate::flags::{Flag, flag, number, percentage};

#[rustfmt::skip]
pub(super) const FLAGS: &[Flag<Options>] = &[
    flag("tui", Switch(|o| o.interactive = Some(true)), "Browse the profile, which is the default in a terminal"),
    flag("stdio", Switch(|o| o.interactive = Some(false)), "Print text, which is the default elsewhere"),
    flag("stdio-color", Optional("WHEN", |o, when| Colour::parse(when).map(|it| o.colour = it)), "always, never or auto [auto]"),
    flag("html", Path("FILE", |o, path| o.html = Some(path)), "Write a page that works offline"),
    flag("json", Switch(|o| o.json = true), "Print JSON"),
    flag::<Options>("s sort", Value("KEYS", |o, text| set(&mut o.sort, KeyList::parse(text))), "What tells rows apart: keys, or a tracepoint's fields [comm,dso,symbol]")
        .differs("it lacks the key simd, which needs hardware trace, and perf's own IPC columns"),
    flag("F fields", Value("FIELDS", |o, text| set(&mut o.fields, KeyList::of_columns(text))), "The columns: keys, overhead, sample, period..."),
    flag::<Options>("H hierarchy", Toggle(|o, on| o.hierarchy = on), "Nest the rows by their keys; {comm,dso} is one level")
        .differs("in the browser, the last level opens into no call trees"),
    flag("children", Toggle(|o, on| o.children = Some(on)), "Count in each row what it called [on; --no-children]"),
    flag("g call-graph", Optional("HOW", set_call_graph), "graph|fractal|flat|folded|none, least percent, most branches, caller|callee, function|srcline|address, branch, percent|period|count"),
    flag("no-call-graph", Switch(|o| o.call_graph = CallGraph::parse("none").ok()), "Show no call trees"),
    flag("G inverted", Toggle(|o, on| o.inverted = on), "Grow call trees from callers down"),
    flag("p parent", Value("REGEX", |o, text| set(&mut o.parent, pattern(text))), "Add a column with the caller that this matches [^sys_|^do_page_fault]"),
    flag("x exclude-other", Toggle(|o, on| o.needs_parent = on), "Only samples that have such a caller"),
    flag::<Options>("ignore-callees", Value("REGEX", |o, text| set(&mut o.absorbing, pattern(text))), "Give these functions the samples of all that they called")
        .differs("it works in caller order too, where perf drops the callers in place of the callees"),
    flag::<Options>("show-ref-call-graph", Toggle(|o, on| o.borrows_trees = on), "Give an event without stacks the call trees of the first that has them")
        .differs("the trees are printed under the other events' rows, where perf only changes their title"),
    flag("inline", Toggle(|o, on| o.inline = Some(on)), "Give inlined functions frames of their own [with copied stacks]"),
    flag::<Options>("max-stack", Value("N", |o, text| set(&mut o.max_stack, number(text))), "Use only the N innermost frames of a stack")
        .differs("there is no limit by default, and a stack that is cut ends in [truncated]"),
    flag("b branch-stack", Toggle(|o, on| o.branches = Some(on)), "Count branches, not samples [if recorded; --no-branch-stack]"),
    flag::<Options>("branch-history", Toggle(|o, on| o.branch_history = on), "Show the branches that led to each sample, as its call tree")
        .differs("frames have no cycle, prediction or loop counts; --total-cycles and -s mispredict have those"),
    flag::<Options>("total-cycles", Switch(|o| o.show(View::Blocks)), "List the code between branches by the cycles that it took")
        .differs("each block counts once in Avg Cycles%, code without symbols is listed too, and a recording without branches is an error"),
    flag("mem-mode", Switch(|o| o.memory = Some(Operation::empty())), "Count accesses to memory, each by its latency"),
    flag("group", Toggle(|o, on| o.grouping = Some(if on { Grouping::Together } else { Grouping::Apart })), "Show all events side by side [recorded groups; --no-group]"),
    flag("group-sort-idx", Value("N", |o, text| number(text).map(|it| o.ordering_member = it)), "Order a group's rows by this event of it, from 0"),
    flag("skip-empty", Toggle(|o, on| o.skips_empty = Some(on)), "Leave out events without samples [on; --no-skip-empty]"),
    flag("n show-nr-samples", Toggle(|o, on| o.samples = on), "Add a column of sample counts"),
    flag("show-total-period", Toggle(|o, on| o.period = on), "Add a column of event counts"),
    flag("show-cpu-utilization showcpuutilization", Toggle(|o, on| o.modes = on), "Add columns for kernel and user mode"),
    flag::<Options>("t field-separator", Value("TEXT", |o, text| set(&mut o.separator, separator(text))), "Put this between columns, unpadded")
        .differs("nothing is padded"),
    flag("w column-widths", Value("WIDTHS", |o, text| widths(text).map(|it| o.widths = it)), "The columns' widths, in order; 0 is as wide as needed"),
    flag("percent-limit", Value("PERCENT", |o, text| set(&mut o.percent_limit, percentage(text))), "Leave out smaller rows and branches"),
    flag("percentage", Value("HOW", |o, text| set(&mut o.relative, is_relative(text))), "absolute (of all samples) or relative (of those that pass the filters)"),
    flag("U hide-unresolved", Toggle(|o, on| o.hide_unresolved = on), "Leave out code that is in no known function"),
    flag("symbol-filter", Value("TEXT", |o, text| set(&mut o.symbol_part, Ok(text.into()))), "Only functions whose name has this in it"),
    flag("d", Value("FILES", |o, text| { o.dsos.push(text.into()); Ok(()) }), "Short for --dsos"),
    flag::<Options>("socket-filter", Value("N", |o, text| set(&mut o.socket, number(text))), "Only the CPUs of this socket")
        .differs("as with --cpu, shares are of that socket's samples"),
    flag("time-quantum", Value("TIME", |o, text| set(&mut o.time_quantum, duration(text))), "The slices of --sort time, in s, ms, us or ns [100ms]"),
    flag("ns", Toggle(|o, on| o.nanoseconds = on), "Show times in nanoseconds"),
    flag("raw-trace", Toggle(|o, on| o.raw_trace = on), "Show a tracepoint's fields, not the kernel's text"),
    flag("full-source-path", Toggle(|o, on| o.full_source_paths = on), "Show source files with their folders"),
    flag("T threads", Toggle(|o, on| o.thread_counts = on), "End with each thread's counts, from `record -s`"),
    flag("pretty", Value("normal|raw", |o, text| is_raw(text).map(|it| o.raw_counts = it)), "Give those a column or a line for each event"),
    flag("header", Toggle(|o, on| o.header = on), "Begin with the recording's header"),
    flag("header-only", Switch(|o| o.show(View::Header)), "Show only the header"),
    flag("I show-info", Switch(|o| (o.header, o.full_header) = (true, true)), "Show the header with topology and caches"),
    flag("stats", Switch(|o| o.show(View::Stats)), "Count the records of each kind"),
    flag("tasks", Switch(|o| o.show(View::Tasks)), "List the threads, each under the one that made it"),
    flag::<Options>("mmaps", Switch(|o| { o.show(View::Tasks); o.mappings = true }), "The same, with their mappings")
        .differs("mappings from before an exec are left out, and private ones are marked p"),
    flag("D dump-raw-trace", Switch(|o| o.show(View::Dump)), "Show every record, as bytes and decoded"),
    flag("disable-order", Toggle(|o, on| o.in_file_order = on), "With -D, keep the file's order"),
    flag("q quiet", Toggle(|o, on| o.quiet = on), "Print no headings, and warn only of damage"),
    flag::<Options>("v verbose", Switch(|o| o.verbose = true), "Show whole paths, and name every missing file")
        .differs("it adds no column of addresses"),
    flag("gtk", Refused, "there is no GTK browser; --html writes a page with the same views"),
    flag("samples", Refused, "it keeps samples for the scripts that perf's browser runs, and tachy has no interpreter"),
    flag("stitch-lbr", Refused, "it guesses a stack's outer frames from an earlier sample, and a wrong guess cannot be told from a right one; --call-graph dwarf records whole stacks"),
];

fn set<T>(option: &mut Option<T>, value: Result<T>) -> Result<()> {
    *option = Some(value?);
    Ok(())
}

fn set_call_graph(options: &mut Options, words: Option<&str>) -> Result<()> {
    set(&mut options.call_graph, CallGraph::parse(words.unwrap_or("graph,caller")))
}
