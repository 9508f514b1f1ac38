//! The events that a trace is made from.

use anyhow::{Result, bail};
use regex_lite::Regex;
use rustix::thread::CapabilitySet;
use tachy_events::EventList;
use tachy_format::SampleType;
use tachy_kernel::{CallGraph, Host, LARGEST_COPY, Subject, find_or_mount_tracefs};
use tachy_recorder::Settings;
use tachy_syscalls::{MEMORY_EVENT, PATH_EVENT, Recipe, Selection};

use super::options::Options;
use super::path_probe::PathProbe;
use super::unseen;
use crate::flags::{UsageError, suggestion};
use crate::notice::notice;

/// Enough to reach a program's own arguments from a few frames below `main`.
const COPIED_STACK: usize = 16 << 10;
/// What all rings together should hold. With copies of stacks, a busy thread fills 1 MiB in a millisecond.
const ALL_RINGS: usize = 128 << 20;
const RING_SIZES: std::ops::RangeInclusive<usize> = 2 << 20..=32 << 20;

/// What goes with the events.
pub(super) struct Added {
    /// It must outlast them.
    pub probe: Option<PathProbe>,
    /// The names of the user's events, each with any limit that `nr=` sets.
    pub names: Vec<(String, Option<u64>)>,
}

struct List<'a> {
    events: &'a mut EventList,
    /// What every tracepoint's hits must pass.
    common: Vec<String>,
}

impl List<'_> {
    fn push_tracepoints(&mut self, text: &str, filters: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        self.events.push(text);
        filters.into_iter().try_for_each(|filter| self.events.filter(filter.as_ref()))?;
        Ok(self.common.iter().try_for_each(|filter| self.events.filter(filter))?)
    }
}

/// Adds them to a recorder's settings, and fits the rest of those to them.
pub(super) fn add(options: &Options, host: &Host<'_>, settings: &mut Settings) -> Result<Added> {
    let (shown, sampling) = (&options.settings, &mut settings.sampling);
    if options.chooses_frames() {
        sampling.call_graph.get_or_insert(CallGraph::Copy(LARGEST_COPY));
    }
    sampling.fields.set(SampleType::ADDR, sampling.fields.contains(SampleType::ADDR) || !options.faults.is_empty());
    let is_wide = matches!(settings.target.subject, Subject::Cpus(_) | Subject::User(_));
    let left_out = shown.left_out.iter().map(|id| format!("common_pid != {id}"));
    let common = left_out.chain(is_wide.then(unseen::filter)).collect();
    let mut list = List { events: &mut settings.events, common };
    let mut probe = None;
    if let Some(calls) = options.wanted_calls() {
        // The registers tell a 32-bit call from a 64-bit one.
        sampling.registers = true;
        settings.raw_stacks = !shown.omits_lines;
        probe = add_calls(&calls, !shown.omits_lines, sampling.call_graph.is_some(), &mut list)?;
    }
    if shown.runtime {
        list.push_tracepoints("sched:sched_stat_runtime", None::<&str>)?;
    }
    for faults in &options.faults {
        list.events.push(format!("{faults}/period=1,name={faults}/"));
    }
    let added = options.added_events.iter().map(|text| (text.clone(), Vec::new()));
    let mut names = Vec::new();
    for (text, filters) in options.events.iter().cloned().chain(added) {
        names.extend(add_other(&text, &filters, host, &mut list)?);
    }
    // Without this right, the recorder finds the largest rings that fit the limit on locked memory.
    if rustix::thread::capabilities(None).is_ok_and(|own| own.effective.contains(CapabilitySet::IPC_LOCK)) {
        let cpus = std::thread::available_parallelism().map_or(1, usize::from).next_power_of_two();
        let size = (ALL_RINGS / cpus).clamp(*RING_SIZES.start(), *RING_SIZES.end());
        settings.ring_size.get_or_insert(if settings.raw_stacks && probe.is_none() { size } else { size / 2 });
    }
    if options.verbose {
        settings.events.texts().for_each(|text| notice(format_args!("opening {text}")));
    }
    Ok(Added { probe, names })
}

fn add_calls(calls: &Selection, decodes: bool, has_stacks: bool, list: &mut List<'_>) -> Result<Option<PathProbe>> {
    let tracefs = find_or_mount_tracefs(&mut |message| notice(message))?;
    if let Err(tachy_events::Error::Tracefs { cause, .. }) = tracefs.read("events/raw_syscalls/sys_enter/id") {
        match cause.kind() {
            std::io::ErrorKind::NotFound => {
                bail!("this kernel has no tracepoints for system calls; use one with CONFIG_FTRACE_SYSCALLS")
            }
            std::io::ErrorKind::PermissionDenied => {
                bail!("system calls are traced through tracefs, which this user may not read; run as root")
            }
            _ => {}
        }
    }
    let probe = decodes.then(PathProbe::add).flatten();
    let recipe = Recipe::new(calls, decodes, probe.is_some());
    // A call's stack is taken once, at its return.
    let enter = if has_stacks { "/call-graph=no,name='raw_syscalls:sys_enter'/" } else { "" };
    list.push_tracepoints(&format!("raw_syscalls:sys_enter{enter}"), &recipe.entries)?;
    list.push_tracepoints("raw_syscalls:sys_exit", &recipe.returns)?;
    if recipe.memory.is_some() {
        let terms = format!("call-graph=dwarf,stack-size={COPIED_STACK},name={MEMORY_EVENT}");
        list.push_tracepoints(&format!("raw_syscalls:sys_enter/{terms}/"), &recipe.memory)?;
    }
    if decodes {
        let paths = probe.as_ref().map_or("sched:sched_process_exec", PathProbe::event);
        list.push_tracepoints(&format!("{paths}/call-graph=no,name={PATH_EVENT}/"), None::<&str>)?;
    }
    Ok(probe)
}

fn add_other(
    text: &str,
    filters: &[String],
    host: &Host<'_>,
    list: &mut List<'_>,
) -> Result<Vec<(String, Option<u64>)>> {
    let (text, limit) = without_limit(text)?;
    let resolved = EventList::from_iter([&text])
        .resolve(&mut host.catalogue().clone(), || anyhow::Ok(find_or_mount_tracefs(&mut |message| notice(message))?));
    let events = match resolved {
        Ok(groups) => Vec::from_iter(groups.into_iter().flat_map(|group| group.events)),
        // Its tracepoint is yet to be made.
        Err(_) if EventList::from_iter([&text]).probes().next().is_some() => {
            return list.push_tracepoints(&text, filters).map(|()| vec![(text, limit)]);
        }
        Err(_) if limit.is_some() && Selection::known().into_iter().any(|call| call == text) => {
            bail!(UsageError(format!("`{text}` is a system call, and nr limits only other events; use --max-events")));
        }
        Err(_) if !text.contains([':', '/', '{', '-']) => {
            let nearest = suggestion(&text, Selection::known());
            bail!(UsageError(format!("`{text}` is no system call or event{nearest}; `tachy list` shows the events")));
        }
        Err(error) => return Err(error),
    };
    if filters.is_empty() && events.iter().any(|event| event.tracepoint.is_none()) {
        list.events.push(text);
    } else {
        list.push_tracepoints(&text, filters)?;
    }
    Ok(events.iter().map(|event| (event.name(), limit)).collect())
}

/// Takes the term `nr=N` out of an event, since the recorder would have no use for it.
fn without_limit(text: &str) -> Result<(String, Option<u64>)> {
    let term = Regex::new(r"([/,])nr=(\d+)([/,])")?;
    let Some(found) = term.captures(text) else { return Ok((text.into(), None)) };
    let kept = match (&found[1], &found[3]) {
        ("/", "/") => "",
        (",", ",") => ",",
        _ => "/",
    };
    Ok((term.replace(text, kept).into(), Some(crate::flags::number(&found[2])?)))
}
