//! The flags that only `script` has.

use anyhow::{Result, anyhow};
use tachy_render::script::{FieldError, Options, Shown, Times, field_names};

use crate::flags::Action::{Refused, Switch, Toggle, Value};
use crate::flags::{Flag, flag, number, suggestion};

#[derive(Default)]
pub(super) struct Request {
    pub options: Options,
    pub times: Vec<Times>,
    pub header: bool,
    pub header_only: bool,
    pub full_header: bool,
    pub verbose: bool,
    pub inline: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dump {
    Sorted,
    Unsorted,
}

macro_rules! show {
    ($kind:ident) => {
        Toggle(|o, on| o.options.shown.set(Shown::$kind, on))
    };
}

pub(super) const FLAGS: &[Flag<Request>] = &[
    flag("F fields", Value("FIELDS", choose_fields), "What to print: comm,tid,ip,sym or +pid,-cpu or trace:time,trace"),
    flag("G hide-call-graph", Toggle(|o, on| o.options.hide_call_graph = on), "Only each sample's own address"),
    flag("max-stack", Value("N", set_max_stack), "The most frames of a stack [all]"),
    flag("stop-bt", Value("NAMES", add_stops), "End each stack at one of these functions"),
    flag("inline", Toggle(|o, on| o.inline = Some(on)), "Add a frame for each inlined function [with copied stacks]"),
    flag("full-source-path", Toggle(|o, on| o.options.full_source_path = on), "Source files with their folders"),
    flag("show-kernel-path", Toggle(|o, on| o.options.show_kernel_path = on), "The kernel and modules by their paths"),
    flag("ns", Toggle(|o, on| o.options.nanoseconds = on), "Times to the nanosecond"),
    flag("reltime", Switch(|o| o.times.push(Times::SinceFirst)), "Times since the first entry"),
    flag("deltatime", Switch(|o| o.times.push(Times::SincePrevious)), "Times since the entry before"),
    flag("L Latency", Switch(|o| o.options.compact = true), "Narrow name and CPU columns"),
    flag("show-task-events", show!(TASKS), "Also print forks, exits and new names"),
    flag("show-mmap-events", show!(MAPPINGS), "Also print mappings"),
    flag("show-switch-events", show!(SWITCHES), "Also print context switches"),
    flag("show-namespace-events", show!(NAMESPACES), "Also print namespaces"),
    flag("show-cgroup-events", show!(CGROUPS), "Also print the paths of cgroups"),
    flag("show-lost-events", show!(LOST), "Also print where records were lost"),
    flag("show-round-events", show!(ROUNDS), "Also print the recorder's rounds, and keep the file's order"),
    flag("show-bpf-events", show!(BPF), "Also print BPF programs as they come and go"),
    flag("show-text-poke-events", show!(TEXT_POKES), "Also print changes to kernel code"),
    flag("header", Toggle(|o, on| o.header = on), "Describe the recording first"),
    flag("header-only", Switch(|o| o.header_only = true), "Only describe the recording"),
    flag("I show-info", Switch(|o| o.full_header = true), "With a header, also the machine's topology"),
    flag("v verbose", Switch(|o| o.verbose = true), "Name every missing file, and each usual field that is left out"),
];

pub(super) const DUMP_FLAGS: &[Flag<Option<Dump>>] = &[
    flag("D dump-raw-trace", Switch(|o| *o = Some(Dump::Sorted)), "Print every record, as bytes and decoded"),
    flag("dump-unsorted-raw-trace", Switch(|o| *o = Some(Dump::Unsorted)), "The same, in the file's order"),
];

pub(super) const REFUSED_FLAGS: &[Flag<()>] = &[
    flag("s script g gen-script l list", Refused, "tachy has no Perl or Python; pipe its text to your script"),
    flag("dlfilter dlarg list-dlfilters", Refused, "tachy loads no plugins; pipe its text to your filter"),
    flag(
        "insn-trace call-trace call-ret-trace graph-function",
        Refused,
        "traces of control flow are not decoded; perf can decode them",
    ),
    flag("xed max-blocks", Refused, "instructions are not disassembled"),
    flag("guestmount guestvmlinux guestkallsyms guestmodules guest-code", Refused, "a guest's code is not named"),
    flag("stitch-lbr", Refused, "LBR call stacks are printed as they were recorded"),
    flag("per-event-dump", Refused, "use -F with a type prefix to hide events, and redirect the output"),
    flag("switch-on switch-off show-on-off-events", Refused, "choose samples with --time"),
    flag("addr-range", Refused, "-S takes names, not addresses"),
    flag("addr2line", Refused, "tachy reads DWARF itself"),
    flag("demangle-kernel", Refused, "--demangle applies to all names"),
    flag("d debug-mode", Refused, "-D prints every record, and `report --stats` counts them"),
    flag("a all-cpus", Refused, "script only reads; use `record -a`"),
];

fn choose_fields(request: &mut Request, text: &str) -> Result<()> {
    request.options.fields.apply(text).map_err(|error| match &error {
        FieldError::Unknown(name) => {
            let known: Vec<_> = field_names().collect();
            anyhow!("{error}{}; the fields are {}", suggestion(name, field_names()), known.join(", "))
        }
        _ => error.into(),
    })
}

fn set_max_stack(request: &mut Request, text: &str) -> Result<()> {
    request.options.max_stack = Some(number(text)?);
    Ok(())
}

fn add_stops(request: &mut Request, text: &str) -> Result<()> {
    request.options.stop_at.extend(text.split(',').map(|name| name.trim().to_string()));
    Ok(())
}
