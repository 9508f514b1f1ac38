//! `tachy trace`.

mod events;
mod live;
mod options;
mod output;
mod path_probe;
mod unseen;

use std::ffi::OsString;

use anyhow::{Result, bail, ensure};
use options::Options;
use output::Output;
use tachy_analysis::Shortfall;
use tachy_format::{AttrFlags, SampleType};
use tachy_kernel::Rate;
use tachy_syscalls::{Descriptors, MEMORY_EVENT, PATH_EVENT, Tracer, has_something_to_trace, is_same_event};

use super::record;
use crate::exit::Exit;
use crate::flags::{Usage, UsageError};
use crate::input::{Input, SymbolOptions};
use crate::notice::warning;

pub(crate) const USAGE: Usage = Usage {
    name: "trace",
    operands: "[record] [COMMAND...]",
    summary: "Show the system calls of a command or a process",
};

const RECORD_USAGE: Usage =
    Usage { name: "trace record", operands: "[COMMAND...]", summary: "Record system calls, for `trace -i`" };

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let (options, operands) = Options::parse(args)?;
    match (&options.input, operands.split_first()) {
        (None, Some((first, rest))) if first == "record" => record(&options, rest),
        (None, _) => live::trace(&options, operands),
        (Some(_), None) => replay(&options),
        (Some(_), Some(_)) => {
            bail!(UsageError("-i reads a recording, so it takes no command; give one of them".into()))
        }
    }
}

fn record(options: &Options, args: &[OsString]) -> Result<Exit> {
    options.check_for_recording()?;
    let output = options.output.iter().flat_map(|path| ["-o".into(), path.into()]);
    let args = options.for_record.iter().cloned().chain(output).chain(args.iter().cloned());
    let recording = record::Options::parse(&RECORD_USAGE, args.collect())?;
    unseen::run(|_| {
        let probe = std::cell::OnceCell::new();
        record::run_adjusted(recording, &|host, settings| {
            ensure!(
                [Rate::default(), Rate::Period(1)].contains(&settings.sampling.rate),
                UsageError(
                    "a trace needs every call, so leave out -c and -F; page faults are `trace -F all record`".into()
                )
            );
            _ = probe.set(events::add(options, host, settings)?.probe);
            Ok(())
        })
    })
}

fn replay(options: &Options) -> Result<Exit> {
    options.check_for_replay()?;
    let mut input = Input::default().forced(options.is_forced);
    (input.path, input.verbose) = (options.input.clone(), options.verbose);
    let recording = input.open()?;
    input.require_samples(recording.header())?;
    let session = output::session(recording, SymbolOptions::default().settings()?);
    let (name, header) = (input.name(), session.header().clone());
    ensure!(
        has_something_to_trace(&header),
        "{name} has no system calls, other tracepoints or page faults; make it with `tachy trace record`"
    );
    let names = Vec::from_iter(header.events().iter().map(|event| session.events().name(event)));
    for (event, event_name) in header.events().iter().zip(&names) {
        ensure!(
            !(event.attr.skips_occurrences() && event_name.trim_start_matches("raw_").starts_with("syscalls:")),
            "{name} has only some hits of {event_name}, so calls would get others' results; record without -c and -F, or \
             list the hits with `tachy script`"
        );
    }
    if options.asks_for_stacks()
        && !header.events().iter().any(|it| it.attr.sample_type.contains(SampleType::CALLCHAIN))
    {
        warning(format_args!("{name} has no call stacks; make it with `tachy trace record --call-graph dwarf`"));
    }
    let settings = options.for_replay();
    let window = [&settings.window.on, &settings.window.off].into_iter().flatten();
    let runtime = settings.runtime.then(|| "sched:sched_stat_runtime".to_string());
    for wanted in settings.events.iter().flatten().chain(window).chain(&runtime) {
        let is_there = names.iter().any(|name| is_same_event(wanted, name));
        ensure!(is_there, "`{wanted}` is no system call, and no event of {name}; `tachy evlist` lists its events");
    }
    // Only a recording that follows every thread, and was made to have them, has all that closes a descriptor.
    let is_whole = names.iter().any(|name| name == MEMORY_EVENT || name == PATH_EVENT)
        && header.events().iter().any(|event| event.attr.flags.contains(AttrFlags::INHERIT));
    let tracer = Tracer::new(&session, settings, if is_whole { Descriptors::Recorded } else { Descriptors::Unknown });
    if !tracer.has_calls() && (options.calls.is_some() || options.settings.summary) {
        warning(format_args!("{name} lacks raw_syscalls:sys_enter or sys_exit; `tachy trace record` records both"));
    }
    let output = Output::open(options.output.as_deref())?;
    let (summary, gaps) = output.follow(session, tracer, None).map_err(|error| input.failure(error))?;
    output::tell_of(&gaps, "the recording does not hold them");
    let malformed = (gaps.malformed > 0).then_some(Shortfall::Malformed(gaps.malformed));
    let exit = input.conclude(&summary, malformed.into_iter().chain(summary.tracepoint_shortfalls()));
    Ok(if gaps.malformed > 0 { Exit::INCOMPLETE } else { exit })
}
