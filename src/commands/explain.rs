//! `tachy explain`.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use tachy_counters::{Conditions, Planner};
use tachy_events::{Catalogue, Event, EventList, Sources};
use tachy_format::event_name::MADE_BY_RECORDER;
use tachy_guide::explain::{self, Explainer, Explanation};
use tachy_guide::metrics;
use tachy_kernel::{Host, Prober, find_or_mount_tracefs};
use tachy_render::json::indented_document;

use crate::exit::Exit;
use crate::flags::Action::{Path, Switch};
use crate::flags::{self, Flag, Usage, UsageError, flag, table};
use crate::input::{FORCE_HELP, Input};
use crate::notice::{notice, warning};
use crate::terminal;

pub(crate) const USAGE: Usage = Usage {
    name: "explain",
    operands: "EVENT|METRIC...",
    summary: "Say exactly what an event counts, or a metric measures",
};

#[derive(Default)]
struct Options {
    recording: Option<PathBuf>,
    json: bool,
    is_forced: bool,
}

const FLAGS: &[Flag<Options>] = &[
    flag(
        "i input",
        Path("FILE", |o, path| o.recording = Some(path)),
        "For this recording's CPU; with no EVENT, its own events",
    ),
    flag("f force", Switch(|o| o.is_forced = true), FORCE_HELP),
    flag("j json", Switch(|o| o.json = true), "Print JSON"),
];

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let mut options = Options::default();
    let operands = flags::parse_anywhere(&USAGE, args, &mut [table(FLAGS, &mut options)])?;
    let names: Vec<String> = operands.iter().map(|name| name.to_string_lossy().into()).collect();
    let (explanations, metrics) = match options.recording {
        Some(path) => in_recording(Input::at(path).forced(options.is_forced), &names)?,
        None if names.is_empty() => {
            return Err(
                UsageError("name an event, as in `tachy explain cache-misses`, or a recording with -i".into()).into()
            );
        }
        None => on_this_machine(&names)?,
    };
    terminal::print(&match options.json {
        true => indented_document(json!({ "events": explanations, "metrics": metrics })),
        false => {
            let mut texts = vec![explain::text(&explanations, terminal::width())];
            texts.push(metrics::explanations_text(&metrics, terminal::width()));
            texts.retain(|text| !text.is_empty());
            texts.join("\n")
        }
    })?;
    Ok(Exit::SUCCESS)
}

type Explanations = (Vec<Explanation>, Vec<metrics::Explanation>);

fn on_this_machine(names: &[String]) -> Result<Explanations> {
    let (host, sources) = (Host::running()?, Sources::from_environment());
    let mut catalogue = host.catalogue().clone();
    let (metric_names, names) = metrics::part_names(host.catalogue(), names)?;
    // Those that the recorder makes start from the timer.
    let texts = names.into_iter().map(|name| match MADE_BY_RECORDER.contains(&&name[..]) {
        true => format!("cpu-clock/name={name}/"),
        false => name.clone(),
    });
    let groups = EventList::from_iter(texts).resolve(&mut catalogue, || find_or_mount_tracefs(&mut notice))?;
    let events: Vec<Event> = groups.into_iter().flat_map(|group| group.events).collect();
    // This kernel can say nothing of a machine that is only stood in.
    let is_real = sources.cpuid.is_none() && sources.sysfs.is_none();
    let conditions = if is_real { host.conditions() } else { Conditions::default() };
    let planner = Planner::new(&catalogue, conditions.clone());
    let prober = is_real.then(|| Prober::new(&host).map_err(tachy_kernel::Error::cause_and_fix));
    let explainer = Explainer { catalogue: &catalogue, planner, prober };
    Ok((explainer.explain(&events), explainer.explain_metrics(&metric_names, Some(sources.sysfs_root()), &conditions)?))
}

fn in_recording(mut input: Input, names: &[String]) -> Result<Explanations> {
    let recording = input.open()?;
    let (header, tables) = (recording.header(), Sources::from_environment().tables);
    let cpu = explain::recorded_cpu(header);
    if cpu.is_none() {
        warning(format_args!("{} does not say which CPU it was made on", input.name()));
    }
    let mut catalogue = Catalogue::of_cpu(cpu.as_ref(), tables);
    catalogue.recorded_kernel = explain::recorded_kernel(header);
    let recorded = explain::recorded_events(header, &catalogue);
    let mut events = if names.is_empty() { recorded.clone() } else { Vec::new() };
    let (metric_names, names) = metrics::part_names(&catalogue, names)?;
    for name in names {
        let is_named = |event: &&Event| event.name() == *name || event.generic_name().as_ref() == Some(name);
        match recorded.iter().filter(is_named).cloned().collect::<Vec<_>>() {
            own if own.is_empty() => events.extend(catalogue.resolve(name)?.into_iter().flat_map(|group| group.events)),
            own => events.extend(own),
        }
    }
    let planner = Planner::new(&catalogue, Conditions::default());
    let explainer = Explainer { catalogue: &catalogue, planner, prober: None };
    Ok((explainer.explain(&events), explainer.explain_metrics(&metric_names, None, &Conditions::default())?))
}
