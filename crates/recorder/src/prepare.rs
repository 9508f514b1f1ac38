//! From settings to a plan, and the header features that follow from both.

use std::time::Duration;

use tachy_events::{Group, Tracefs};
use tachy_format::Features;
use tachy_kernel::{
    Configuration, Host, Notify, Plan, Rate, Request, Sampling, find_or_mount_tracefs, machine, page_size,
};
use tachy_tracepoint::TracefsTexts;

use crate::{Error, Settings, estimate};

/// Fails unless every event's name is understood. Nothing is opened.
pub fn check_events(host: &Host<'_>, settings: &Settings, notify: Notify<'_>) -> Result<(), Error> {
    let mut catalogue = host.catalogue().clone();
    let mut groups = settings.events.resolve(&mut catalogue, || find_or_mount_tracefs(notify))?;
    if let Some(switching) = &settings.switching {
        switching.events.resolve(&mut catalogue, || find_or_mount_tracefs(notify))?;
    }
    assign_cgroups(&mut groups, &settings.cgroups).map(drop)
}

/// Resolves and negotiates the events, and describes them and the machine.
pub(crate) fn plan(
    host: &Host<'_>,
    settings: &Settings,
    notify: Notify<'_>,
) -> Result<(Plan, Features, Configuration), Error> {
    let mut catalogue = host.catalogue().clone();
    let events = settings.estimate.map_or_else(|| settings.events.clone(), estimate::events::list);
    let mut groups = events.resolve(&mut catalogue, || find_or_mount_tracefs(notify))?;
    let default_cgroup = assign_cgroups(&mut groups, &settings.cgroups)?;
    let Settings { ref target, cycles_may_fall_back, .. } = *settings;
    // On a clock that the recorder can read too, samples can be set against JIT compilers' lists and against /proc.
    let clock = settings.sampling.clock.or(Some(libc::CLOCK_MONOTONIC));
    let sampling = Sampling {
        clock,
        waits: settings.waiting.is_some(),
        data_mappings: settings.raw_stacks,
        is_switched: settings.is_switched(),
        // Watchpoints, the allocator's probes and a trigger need the locked memory for rings of their own.
        tracks_apart: !settings.estimate.is_some_and(|estimate| estimate.watches)
            && !settings.names_allocations
            && settings.switching.as_ref().is_none_or(|switching| switching.events.is_empty()),
        ..settings.sampling.clone()
    };
    let sampling = &if settings.estimate.is_some() { estimate::events::sampling(sampling) } else { sampling };
    let request =
        Request { groups, default_cgroup, sampling, target, delayed: !settings.delay.is_zero(), cycles_may_fall_back };
    // The first event on an idle machine waits for every CPU, which leaves time to read about the machine.
    let (plan, (mut features, configuration)) = std::thread::scope(|scope| {
        let features = scope.spawn(|| (machine::describe(host), configuration(host, settings)));
        let plan = Plan::negotiate(host, request, notify);
        (plan, features.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let plan = plan?;
    features.version = Some(concat!("tachy ", env!("CARGO_PKG_VERSION")).into());
    features.command_line.clone_from(&settings.command_line);
    features.groups = plan.groups().to_vec();
    features.branch_stack = plan
        .events()
        .iter()
        .any(|event| !event.attr.branch_sample_type.is_empty() && !event.attr.has_branch_call_stack());
    (features.clock, features.clock_resolution_ns) = sampling.clock.and_then(machine::clock_reference).unzip();
    features.tracing_data = catalogue.tracefs.map(|tracefs| tracing_data(&tracefs, &plan)).transpose()?;
    Ok((plan, features, configuration))
}

fn configuration(host: &Host<'_>, settings: &Settings) -> Configuration {
    let mut configuration = Configuration::read(host, &settings.tagging, &settings.target)
        .with_request(&settings.events, &settings.command);
    let rate = match settings.sampling.rate {
        Rate::Default => "the default".into(),
        Rate::Frequency(frequency) => format!("{frequency} Hz"),
        Rate::MaxFrequency => "the highest".into(),
        Rate::Period(period) => format!("every {period}"),
    };
    configuration.add_request("rate", rate);
    let milliseconds =
        |time: &Duration| if *time == Duration::MAX { "-1".into() } else { time.as_millis().to_string() };
    if !settings.delay.is_zero() || !settings.switch_times.is_empty() {
        let times = Vec::from_iter([&settings.delay].into_iter().chain(&settings.switch_times).map(milliseconds));
        configuration.add_request("delay_ms", Vec::from_iter(times.chunks(2).map(|range| range.join("-"))).join(","));
    }
    configuration
}

/// Pairs events with cgroups, and returns the one for the default event.
fn assign_cgroups(groups: &mut [Group], cgroups: &[String]) -> Result<Option<String>, Error> {
    let events: Vec<_> = groups.iter_mut().flat_map(|group| &mut group.events).collect();
    if let spare @ 1.. = cgroups.len().saturating_sub(events.len().max(1)) {
        return Err(Error::SpareCgroups(spare));
    }
    let nth = |index| cgroups.get(if cgroups.len() == 1 { 0 } else { index }).filter(|name| !name.is_empty()).cloned();
    events.into_iter().enumerate().for_each(|(index, event)| event.cgroup = nth(index));
    Ok(nth(0))
}

fn tracing_data(tracefs: &Tracefs, plan: &Plan) -> Result<Vec<u8>, tachy_events::Error> {
    let mut tracepoints: Vec<_> =
        plan.events().iter().filter_map(|event| event.event.as_ref()?.tracepoint.as_ref()).collect();
    tracepoints.sort();
    tracepoints.dedup();
    let events = tracepoints.into_iter().map(|tracepoint| Ok((tracepoint.system.clone(), tracefs.format(tracepoint)?)));
    let texts = TracefsTexts {
        header_page: tracefs.read("events/header_page")?,
        header_event: tracefs.read("events/header_event")?,
        events: events.collect::<Result<_, tachy_events::Error>>()?,
        // It holds kernel addresses, so lockdown closes it even to root.
        printk_formats: tracefs.read("printk_formats").unwrap_or_default(),
        page_size: page_size() as u32,
    };
    Ok(texts.encode())
}
