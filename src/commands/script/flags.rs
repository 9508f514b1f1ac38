//! The flags that only `script` has.

use std::num::NonZeroU64;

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
    pub has_event_files: bool,
    pub checks_order: bool,
    /// The bytes from each address of `-S` that count.
    pub address_range: Option<NonZeroU64>,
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
    flag::<Request>(
        "F fields",
        Value("FIELDS", choose_fields),
        "What to print: comm,tid,ip,sym or +pid,-cpu or trace:time,trace",
    )
    .differs("it lacks metric, and the fields of hardware trace: synth, callindent, ipc, machine_pid and vcpu"),
    flag("G hide-call-graph", Toggle(|o, on| o.options.hide_call_graph = on), "Only each sample's own address"),
    flag::<Request>("max-stack", Value("N", set_max_stack), "The most frames of a stack [all]")
        .differs("there is no limit by default, and a stack that is cut ends in [truncated]"),
    flag(
        "max-blocks",
        Value("N", |o, text| number(text).map(|it| o.options.max_blocks = Some(it))),
        "The most stretches of brstackinsn [all]",
    ),
    flag(
        "addr-range",
        Value("BYTES", |o, text| number(text).map(|it| o.address_range = NonZeroU64::new(it))),
        "Widen each address that -S names to this many bytes",
    ),
    flag::<Request>(
        "per-event-dump",
        Toggle(|o, on| o.has_event_files = on),
        "Write each event's samples to RECORDING.EVENT.dump",
    )
    .differs("a / in an event's name becomes _, where perf fails"),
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
    flag("d debug-mode", Toggle(|o, on| o.checks_order = on), "Only count the samples that are out of order"),
    flag("a all-cpus", Switch(|_| ()), "For perf's scripts that record; it changes nothing in what is read"),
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
    flag("xed", Refused, "it pipes a trace of instructions through Intel's xed; -F +disasm decodes in process"),
    flag(
        "guestmount guestvmlinux guestkallsyms guestmodules guest-code",
        Refused,
        "they name code in the traces and recordings of `perf kvm`, which tachy does not have; record inside the guest",
    ),
    flag(
        "stitch-lbr",
        Refused,
        "it guesses a stack's outer frames from an earlier sample, and a wrong guess cannot be told from a right one; --call-graph dwarf records whole stacks",
    ),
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
