//! `tachy events import`.

use std::ffi::OsString;

use anyhow::{Context, Result};
use tachy_events::{Catalogue, Sources};
use tachy_render::printable;

use crate::exit::Exit;
use crate::flags::{self, Usage, UsageError};
use crate::notice::warning;
use crate::terminal;

pub(crate) const USAGE: Usage =
    Usage { name: "events", operands: "import FOLDER", summary: "Import a vendor's lists of events and metrics" };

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
    let imported = tachy_tables::import(folder.as_ref(), store, cpu.id.as_ref())?;
    if imported.is_for_given_cpu {
        warning(format_args!("no mapfile.csv says which CPUs the lists are for, so they are taken for {}", cpu.name));
    }
    if imported.left_out > 0 {
        warning(format_args!("left out {} free-running events, whose codes only sysfs has", imported.left_out));
    }
    let (tables, name) =
        (catalogue.tables()?, cpu.id.as_ref().map_or(cpu.name.into(), |id| format!("{}, {id}", cpu.name)));
    let own = match tables.name() {
        Some(table) => format!("This CPU ({name}) has the table {table}; `tachy list` shows its events."),
        None => format!("None is for this CPU ({name})."),
    };
    let (events, metrics, tables) = (imported.events, imported.metrics, imported.tables);
    let done = format!("Imported {events} events and {metrics} metrics in {tables} tables into {}.", store.display());
    terminal::print(&format!("{}\n{}\n", printable(&done), printable(&own)))?;
    Ok(Exit::SUCCESS)
}
