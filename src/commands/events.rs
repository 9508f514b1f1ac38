//! `tachy events import`.

use std::ffi::OsString;

use anyhow::{Context, Result};
use tachy_events::{Catalogue, Sources};
use tachy_metrics::Metric;
use tachy_render::counted;
use tachy_render::printable;

use crate::exit::Exit;
use crate::flags::{self, Usage, UsageError};
use crate::notice::warning;
use crate::terminal;

pub(crate) const USAGE: Usage =
    Usage { name: "events", operands: "import FOLDER", summary: "Import a vendor's lists of events and metrics" };

const MAX_FAULTS: usize = 20;
/// More names than this are only counted.
const MAX_NAMED: usize = 8;

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let operands = flags::parse_anywhere(&USAGE, args, &mut [])?;
    let folder = match &operands[..] {
        [verb, folder] if verb == "import" => folder,
        _ => {
            let message = "give `import FOLDER`, with a copy of Linux's tools/perf/pmu-events or of Intel's perfmon";
            return Err(UsageError(message.into()).into());
        }
    };
    let sources = Sources::from_environment();
    let store = sources.tables.as_ref().context("there is no home folder to import into; set XDG_DATA_HOME")?;
    let catalogue = Catalogue::new(&sources)?;
    let cpu = catalogue.cpu();
    let imported = tachy_tables::import(folder.as_ref(), store, cpu.id.as_ref(), &Metric::check)?;
    imported.faults.iter().take(MAX_FAULTS).for_each(warning);
    if let more @ 1.. = imported.faults.len().saturating_sub(MAX_FAULTS) {
        warning(format_args!("{} not shown; mend these and import again", counted(more, "more mistake")));
    }
    if imported.is_for_given_cpu {
        warning(format_args!("no mapfile.csv says which CPUs the lists are for, so they are taken for {}", cpu.name));
    }
    if imported.left_out > 0 {
        warning(format_args!(
            "left out {}, whose codes only sysfs has",
            counted(imported.left_out, "free-running event")
        ));
    }
    let (tables, name) =
        (catalogue.tables()?, cpu.id.as_ref().map_or(cpu.name.into(), |id| format!("{}, {id}", cpu.name)));
    let [events, metrics, count] =
        [(imported.events, "event"), (imported.metrics, "metric"), (imported.tables, "table")]
            .map(|(count, noun)| counted(count, noun));
    let mut lines = vec![format!("Imported {events} and {metrics} in {count} into {}.", store.display())];
    if !imported.replaced.is_empty() {
        lines.push(format!("This replaced the earlier import of {}.", listed(&imported.replaced)));
    }
    lines.push(match tables.names() {
        [] => format!("None is for this CPU ({name})."),
        names => format!("This CPU ({name}) has the table {}; `tachy list` shows its events.", names.join(" over ")),
    });
    if let names @ [_, ..] = &tables.overridden()?[..] {
        lines.push(format!("The upper table takes the place of the lower for {}.", listed(names)));
    }
    terminal::print(&lines.iter().flat_map(|line| [printable(line), "\n".into()]).collect::<String>())?;
    Ok(if imported.faults.is_empty() { Exit::SUCCESS } else { Exit::INCOMPLETE })
}

fn listed(names: &[String]) -> String {
    match names.split_at(names.len().min(MAX_NAMED)) {
        (all, []) => all.join(", "),
        (first, more) => format!("{} and {} more", first.join(", "), more.len()),
    }
}
