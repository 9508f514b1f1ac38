//! `tachy probe`, and the probes that `-e` names.

mod change;
mod options;
mod show;

use std::ffi::OsString;

use anyhow::Result;
use options::{Action, Options};
use tachy_events::EventList;
use tachy_probe::{Filter, Registry, Search, Temporary};

use crate::exit::Exit;
use crate::flags::Usage;
use crate::notice::notice;

pub(crate) const USAGE: Usage = Usage {
    name: "probe",
    operands: "[PROBE [ARGUMENT...]]",
    summary: "Add, list and delete probes on functions and source lines",
};

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let (action, options) = Options::parse(args)?;
    let search = options.search(action)?;
    match action {
        Action::Add => change::add(&options, &search),
        Action::Define => change::define(&options, &search),
        Action::Delete => change::delete(&options, &search),
        Action::List => show::probes(&options, &search),
        Action::Functions => show::functions(&options, &search),
        Action::Lines => show::lines(&options, &search),
        Action::Variables => show::variables(&options, &search),
    }?;
    Ok(Exit::SUCCESS)
}

/// Adds the probes that events such as `uprobe:./app:parse` name. They go when the result does, so it must outlive them.
pub(super) fn place(events: &mut EventList, command: &[OsString], quiet: bool) -> Result<Option<Temporary>> {
    let (program, search) = (command.first().map(OsString::as_os_str), Search::from_environment());
    let tell = |message: String| _ = (!quiet).then(|| notice(message));
    Ok(tachy_probe::place_events(events, program, &search, &mut |it| tell(it.to_string()), &mut |it| tell(it))?)
}

impl Options {
    fn remark(&self, message: impl std::fmt::Display) {
        (!self.quiet).then(|| notice(message));
    }

    fn registry(&self) -> Result<Registry> {
        Ok(Registry::open(&mut |message| self.remark(message))?)
    }

    fn filter_or(&self, usual: &str) -> Result<Filter> {
        Ok(Filter::any_of(self.filters.iter().map(String::as_str).chain(self.filters.is_empty().then_some(usual)))?)
    }
}

/// A probe's line in a list.
fn entry(name: impl ToString, point: &tachy_probe::Point, file: Option<&str>, arguments: &[String]) -> String {
    let file = file.map(|file| format!(" in {file}")).unwrap_or_default();
    let with = if arguments.is_empty() { String::new() } else { format!(" with {}", arguments.join(" ")) };
    tachy_render::printable(&format!("  {:20} (on {point}{file}{with})", name.to_string())).into_owned()
}
