//! From the flags to the events to count.

use std::fmt::Write;

use anyhow::{Result, bail, ensure};
use tachy_counts::Aggregation;
use tachy_events::{Catalogue, Event, Group, Tool};
use tachy_format::Attr;
use tachy_kernel::{CountPlan, CountRequest, Host, Notify, Subject, Target, find_or_mount_tracefs};
use tachy_render::inspect::{AttrNames, attr_fields};

use super::options::Options;
use super::view::View;

const SOFTWARE: &str = "context-switches,cpu-migrations,page-faults";
/// Defaults only where the kernel lists them.
const STALLS: [&str; 2] = ["stalled-cycles-frontend", "stalled-cycles-backend"];
const BRANCHES: &str = "branches,branch-misses";
/// What each `-d` adds. A space parts one ratio's events from the next's.
const DETAILS: [&str; 3] = [
    "L1-dcache-loads,L1-dcache-load-misses LLC-loads,LLC-load-misses",
    "L1-icache-loads,L1-icache-load-misses dTLB-loads,dTLB-load-misses iTLB-loads,iTLB-load-misses",
    "L1-dcache-prefetches,L1-dcache-prefetch-misses",
];

/// The events that the flags name or imply, then those of metrics, before they are put in cgroups.
pub(super) fn resolve(
    host: &Host<'_>,
    options: &Options,
    target: &Target,
    of_metrics: &[Group],
    notify: Notify<'_>,
) -> Result<Vec<Group>> {
    let (mut catalogue, mut events) = (host.catalogue().clone(), options.events.clone());
    let mut ratios = Vec::new();
    if events.is_empty() && !options.no_events && of_metrics.is_empty() {
        events.push(if target.is_cpu_wide() { "cpu-clock" } else { "task-clock" });
        events.push(SOFTWARE);
        let stalls = STALLS.into_iter().filter(|name| is_listed(&catalogue, name));
        ratios.extend([
            ["cycles"].into_iter().chain(stalls).chain(["instructions"]).collect::<Vec<_>>().join(","),
            BRANCHES.into(),
        ]);
    }
    ratios.extend(DETAILS.iter().take(options.detail).flat_map(|names| names.split(' ')).map(String::from));
    let is_grouped = options.cgroups.len() <= 1 && options.metrics.groups_ratios(&catalogue, &ratios);
    ratios.into_iter().for_each(|names| events.push(if is_grouped { format!("{{{names}}}:W") } else { names }));
    let mut groups = events.resolve(&mut catalogue, || find_or_mount_tracefs(notify))?;
    groups.extend_from_slice(of_metrics);
    if let Some(kind) = &options.core_kind {
        keep_core_kind(&mut groups, &catalogue, kind)?;
    }
    Ok(groups)
}

/// A process's CPU time is read as a whole, and would pass for that of its first thread.
pub(super) fn check_by_thread(groups: &[Group], view: &View, target: &Target) -> Result<()> {
    let has_processes =
        matches!(&target.subject, Subject::Tasks { processes, threads } if !processes.is_empty() || threads.is_empty());
    let mut events = groups.iter().flat_map(|group| &group.events);
    match events.find(|event| matches!(event.tool, Some(Tool::UserTime | Tool::SystemTime))) {
        Some(event) if has_processes && target.inherit && view.aggregation == Some(Aggregation::Thread) => {
            bail!("--per-thread: {} is read for whole processes; add -i, or count task-clock", event.name())
        }
        _ => Ok(()),
    }
}

fn is_listed(catalogue: &Catalogue, name: &str) -> bool {
    catalogue.pmus().cores().iter().any(|pmu| pmu.is_listed() && pmu.alias_names().iter().any(|alias| alias == name))
}

fn keep_core_kind(groups: &mut Vec<Group>, catalogue: &Catalogue, kind: &str) -> Result<()> {
    let kinds: Vec<_> = catalogue.pmus().cores().iter().map(|pmu| pmu.name.clone()).collect();
    // As in `-e cpu/.../`, the only kind answers to `cpu` whatever its name.
    let is_chosen = |name: &&String| {
        *name == kind || name.strip_prefix("cpu_") == Some(kind) || (kind == "cpu" && kinds.len() == 1)
    };
    let Some(chosen) = kinds.iter().find(is_chosen) else {
        bail!("--cputype: this CPU has no kind of core called `{kind}`; it has {}", kinds.join(", "));
    };
    let is_elsewhere = |event: &Event| event.pmu.as_ref().is_some_and(|pmu| pmu != chosen && kinds.contains(pmu));
    groups.retain(|group| !group.events.iter().any(is_elsewhere));
    ensure!(!groups.is_empty(), "--cputype: none of the events is on {chosen}; leave it out");
    Ok(())
}

/// Finds how to count the events. With `shows_attrs`, prints what is opened, or else what could not be.
pub(super) fn plan(
    host: &Host<'_>,
    groups: Vec<Group>,
    options: &Options,
    target: &Target,
    shows_attrs: bool,
    notify: Notify<'_>,
) -> Result<CountPlan> {
    let groups = super::cgroups::assign(groups, options)?;
    let asked: Vec<_> = groups.iter().filter(|_| shows_attrs).flat_map(|group| group.events.clone()).collect();
    let (delayed, only_mode) = (!options.schedule.delay.is_zero(), options.modes.first().copied());
    let plan = CountPlan::negotiate(host, CountRequest { groups, target, delayed, only_mode }, notify);
    if shows_attrs {
        let text: String = match &plan {
            Ok(plan) => {
                plan.events().iter().zip(plan.counters()).map(|(event, own)| attr_text(event, &own.attr)).collect()
            }
            Err(_) => asked.iter().map(|event| attr_text(event, &event.attr)).collect(),
        };
        _ = std::io::Write::write_all(&mut std::io::stderr(), text.as_bytes());
    }
    Ok(plan?)
}

fn attr_text(event: &Event, attr: &Attr) -> String {
    if event.tool.is_some() {
        return String::new();
    }
    let tracepoint = event.tracepoint.as_ref().map(|point| format!("{}:{}", point.system, point.name));
    let is_of_pmu = attr.kind == Attr::RAW || attr.has_dynamic_kind();
    let names = AttrNames {
        pmu: event.pmu.clone().filter(|_| is_of_pmu),
        config: tracepoint.or_else(|| event.alias().filter(|_| is_of_pmu).map(Into::into)),
    };
    let rule = "-".repeat(60);
    let mut text = format!("{rule}\nperf_event_attr:\n");
    attr_fields(attr, &names).iter().for_each(|(name, value)| _ = writeln!(text, "  {name:32} {value}"));
    text + &rule + "\n"
}
