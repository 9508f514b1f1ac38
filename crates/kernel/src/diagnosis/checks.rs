//! Trying each thing that a profiler needs.

use std::io;

use rustix::process::Resource;
use tachy_counters::Precision;
use tachy_events::{Event, Pmu};
use tachy_format::{Attr, AttrFlags as Flag, SampleType as Field};

use super::{Obstacle, Privilege};
use crate::error::is_denial;
use crate::opening::{Capacity, FULL_SHARE, Feature, PLAIN_PERIOD, Spot, dummy};
use crate::plan::DEFAULT_FREQUENCY;
use crate::ring::{DEFAULT_RING_SIZE, Ring};
use crate::{Error, Host, Place, Prober, find_tracefs, machine, page_size};

/// A process with this many threads is common enough that attaching to it should work.
const USUAL_THREADS: u64 = 256;

const FIND_HOLDER: &str =
    "stop it; `sudo find /proc/[0-9]*/fd -lname '*perf_event*' | cut -d/ -f3 | uniq` lists such processes";

/// How well something works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Fully.
    Works,
    /// In part.
    Limited,
    /// Not at all.
    Fails,
}

/// What one check found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The check's name for programs, such as `perf_events`.
    pub id: &'static str,
    /// What it tried, such as `Profiling your own programs`.
    pub title: &'static str,
    /// How well that works.
    pub verdict: Verdict,
    /// What was found, or the cause.
    pub detail: String,
    /// What makes it work fully.
    pub fix: Option<String>,
}

/// What works, or how far it falls short and why.
type Outcome = Result<String, (Verdict, Obstacle)>;

fn fails(error: Error) -> (Verdict, Obstacle) {
    let (cause, fix) = error.cause_and_fix();
    (Verdict::Fails, Obstacle { cause, fix })
}

fn limited(cause: String, fix: impl Into<String>) -> Outcome {
    Err((Verdict::Limited, Obstacle::new(cause, fix)))
}

/// Checks the machine, and changes nothing. The first finding says whether events can be opened at all.
pub fn examine(host: &Host<'_>) -> Vec<Finding> {
    let prober = Prober::new(host).map_err(fails);
    let probing = |check: fn(&Prober<'_>) -> Outcome| prober.as_ref().map_err(Clone::clone).and_then(check);
    let has_counters = host.pmus().has_counters();
    let counters =
        if has_counters { probing(hardware_counters) } else { Err((Verdict::Fails, host.without_counters())) };
    let counters_open = counters.is_ok();
    let mut outcomes = vec![
        ("perf_events", "Profiling your own programs", probing(own_programs)),
        ("kernel_mode", "Sampling the kernel", probing(kernel_mode)),
        ("system_wide", "Watching whole CPUs", probing(whole_cpus)),
        ("hardware_counters", "Hardware counters", counters),
    ];
    if counters_open {
        outcomes.push(("free_counters", "Free counters", probing(free_counters)));
        outcomes.push(("precision", "Precise sampling", probing(precision)));
    }
    outcomes.push(("kernel_symbols", "Names of kernel code", kernel_symbols(host)));
    outcomes.push(("tracepoints", "Tracepoints", tracepoints(host)));
    if prober.is_ok() {
        outcomes.push(("locked_memory", "Locked memory", locked_memory(host)));
    }
    outcomes.extend([
        ("descriptors", "File descriptors", descriptors(host)),
        ("sample_rate", "Sampling rate", sample_rate(host)),
    ]);
    let finding = |(id, title, outcome): (_, _, Outcome)| match outcome {
        Ok(detail) => Finding { id, title, verdict: Verdict::Works, detail, fix: None },
        Err((verdict, Obstacle { cause, fix })) => Finding { id, title, verdict, detail: cause, fix: Some(fix) },
    };
    outcomes.into_iter().map(finding).collect()
}

fn own_programs(prober: &Prober<'_>) -> Outcome {
    let level = prober.0.host.sysctl("perf_event_paranoid");
    Ok(level.map_or_else(
        || "events open".into(),
        |level| format!("events open, with kernel.perf_event_paranoid at {level}"),
    ))
}

fn kernel_mode(prober: &Prober<'_>) -> Outcome {
    let tried = prober.0.support.try_out(Feature::KernelMode);
    tried
        .map(|()| "allowed".into())
        .map_err(|error| (Verdict::Fails, prober.0.host.obstacle(Privilege::Kernel, &error)))
}

fn whole_cpus(prober: &Prober<'_>) -> Outcome {
    prober.0.support.require_whole_cpus().map(|()| "allowed (-a, -C and -G)".into()).map_err(fails)
}

fn cycles(host: &Host<'_>) -> Vec<Event> {
    host.catalogue.resolve("cycles").into_iter().flatten().flat_map(|group| group.events).collect()
}

fn hardware_counters(prober: &Prober<'_>) -> Outcome {
    let host = prober.0.host;
    if let Some((cause, fix)) = cycles(host).iter().find_map(|event| prober.obstacle(event)) {
        return Err((Verdict::Fails, Obstacle { cause, fix }));
    }
    let names: Vec<_> = host.pmus().cores().iter().map(|pmu| &pmu.name[..]).collect();
    Ok(format!("{}, through {}", host.catalogue.cpu().name, names.join(" and ")))
}

fn free_counters(prober: &Prober<'_>) -> Outcome {
    let host = prober.0.host;
    let measure = |pmu: &Pmu| {
        let capacity = Capacity::measure(host, pmu)?;
        Some((pmu.name.clone(), capacity.free(host)?, capacity.total))
    };
    let measured: Vec<_> = host.pmus().cores().into_iter().filter_map(measure).collect();
    let counts =
        measured.iter().map(|(pmu, free, total)| format!("{free} of {total} general counters of {pmu} are free"));
    let counts = counts.collect::<Vec<_>>().join(", and ");
    match measured.iter().map(|(_, free, total)| total - free).max() {
        None => limited("no event was there to count them with".into(), "`tachy list` shows this CPU's events"),
        Some(0) => Ok(counts),
        Some(_) if measured.iter().any(|(_, free, _)| *free == 0) => {
            Err((Verdict::Fails, Obstacle::new(format!("{counts}; another program holds them"), FIND_HOLDER)))
        }
        Some(1) if host.has_nmi_watchdog() => {
            limited(format!("{counts}; the NMI watchdog holds one"), "free it with `sudo sysctl kernel.nmi_watchdog=0`")
        }
        Some(_) => limited(format!("{counts}; another program holds the rest"), FIND_HOLDER),
    }
}

fn precision(prober: &Prober<'_>) -> Outcome {
    let (opener, host) = (&prober.0, prober.0.host);
    let Some(mut event) = cycles(host).into_iter().next() else {
        return limited("there is no cycles event".into(), "");
    };
    let offer = opener.planner().precision_of(&event);
    let level = match prober.precision(&event) {
        None => {
            return Err((
                Verdict::Fails,
                Obstacle::new("the counters cannot interrupt", "sample time with -e cpu-clock"),
            ));
        }
        Some(_) if offer == Precision::Ignored => {
            return limited(
                "this PMU has none, so samples land a little after their cause".into(),
                "trust functions, not single instructions",
            );
        }
        Some(level) => level,
    };
    event.attr.set_precise_ip(level.max(1));
    let attr = match prober.settled(&event, PLAIN_PERIOD) {
        Ok(attr) => attr,
        Err(_) if !opener.goes_to_ibs(&event) => {
            return limited(
                "this PMU offers none, as is usual in a virtual machine".into(),
                "use bare metal for exact addresses",
            );
        }
        Err((cause, fix)) => return limited(cause, fix),
    };
    let pmu = event.pmu.as_deref().and_then(|name| host.pmus().named(name));
    let cpus = pmu.and_then(|pmu| host.catalogue.cpus_of(pmu)).unwrap_or_else(|| host.online_cpus.clone());
    let name = format!("cycles:{}", "p".repeat(level.into()));
    match host.share_of_time(&[&attr], Spot { is_cpu_wide: false, is_roaming: false, cpus: &cpus, tasks: &[] }) {
        Some(share) if share < FULL_SHARE => {
            limited(format!("another program holds the counter for {name}"), FIND_HOLDER)
        }
        _ => Ok(format!("up to {name}{}", if offer == Precision::ThroughIbs { ", through IBS" } else { "" })),
    }
}

fn kernel_symbols(host: &Host<'_>) -> Outcome {
    match machine::kernel_text(&[]) {
        Some(_) => Ok("/proc/kallsyms shows addresses".into()),
        None => Err((Verdict::Fails, host.without_kernel_addresses())),
    }
}

fn tracepoints(host: &Host<'_>) -> Outcome {
    let mut catalogue = host.catalogue.clone();
    catalogue.tracefs = Some(find_tracefs().map_err(fails)?);
    let event =
        catalogue.resolve("sched:sched_switch").map_err(|error| fails(error.into()))?.remove(0).events.remove(0);
    let attr = Attr { sample_period: 1, sample_type: Field::RAW, flags: Flag::DISABLED, ..event.attr };
    match host.open(&attr, Place::OWN) {
        Ok(_) => Ok("tracefs is mounted, and they open".into()),
        Err(error) => Err((Verdict::Fails, host.obstacle(Privilege::TracepointFields, &error))),
    }
}

/// Maps the usual buffers, since the allowance is shared with the user's other processes.
fn locked_memory(host: &Host<'_>) -> Outcome {
    let attr = Attr { flags: dummy().flags | Flag::DISABLED, ..dummy() };
    let size = DEFAULT_RING_SIZE.max(page_size());
    let map = |cpu: &u32| Ring::map(&host.open(&attr, Place { cpu: Some(*cpu), ..Place::OWN })?, size);
    match host.online_cpus.iter().map(map).collect::<io::Result<Vec<_>>>() {
        Ok(_) => Ok(format!("a buffer of {} KiB fits on each CPU", size >> 10)),
        Err(error) if is_denial(&error) => {
            let Obstacle { cause, fix } = host.without_locked_memory(size);
            limited(format!("buffers of {} KiB {cause}, so smaller ones are used", size >> 10), fix)
        }
        Err(error) => limited(format!("a buffer cannot be mapped: {error}"), "ask for less with -m"),
    }
}

fn descriptors(host: &Host<'_>) -> Outcome {
    let limit = rustix::process::getrlimit(Resource::Nofile).maximum.unwrap_or(u64::MAX);
    // An event and the one that reports its tasks, for each thread and CPU.
    let threads = limit / (2 * host.online_cpus.len() as u64);
    if threads >= USUAL_THREADS {
        return Ok(format!("the limit of {limit} is enough to attach to {threads} threads"));
    }
    let Obstacle { cause, fix } = host.without_descriptors();
    limited(format!("{cause}: enough to attach to {threads} threads"), fix)
}

fn sample_rate(host: &Host<'_>) -> Outcome {
    match host.sysctl("perf_event_max_sample_rate") {
        Some(limit) if limit < DEFAULT_FREQUENCY as i64 => limited(
            format!("kernel.perf_event_max_sample_rate is {limit}; the kernel lowers it when samples are slow"),
            "run `sudo sysctl kernel.perf_event_max_sample_rate=100000`",
        ),
        Some(limit) => Ok(format!("up to {limit} a second")),
        None => limited("the kernel shows no limit".into(), "mount /proc, or use a kernel with CONFIG_PERF_EVENTS"),
    }
}
