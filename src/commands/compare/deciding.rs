//! Which measure `--measure` names.

use anyhow::{Result, bail};
use tachy_compare::Measure;
use tachy_counts::Setup;
use tachy_events::generic_events;

use super::measures::{SYSTEM_TIME, USER_TIME, WALL_TIME};
use crate::flags::{UsageError, suggestion};

/// The events that give the same as a measure of every run.
const TIMES: [(&str, &str); 3] = [("duration_time", WALL_TIME), ("user_time", USER_TIME), ("system_time", SYSTEM_TIME)];

/// An event that was asked for and gives no measure.
pub(super) struct Uncounted {
    pub name: String,
    /// With the fix.
    pub cause: String,
}

impl Uncounted {
    /// Those that the machine could not count.
    pub fn unsupported(setup: &Setup) -> impl Iterator<Item = Self> {
        setup
            .counters
            .iter()
            .filter_map(|counter| Some(Self { name: counter.name.clone(), cause: counter.unsupported.clone()? }))
    }
}

/// The measure that is asked for, by any of its names, or else the first.
pub(super) fn deciding(asked: Option<&str>, known: &[Measure], uncounted: &[Uncounted]) -> Result<Measure> {
    let Some(first) = known.first() else {
        bail!("the sides have no measure in common; record them with the same events");
    };
    let asked = asked.unwrap_or(&first.name);
    let names: Vec<_> = known.iter().map(|measure| measure.name.as_str()).collect();
    if let Some(index) = position(asked, &names) {
        return Ok(known[index].clone());
    }
    if let Some(index) = position(asked, &Vec::from_iter(uncounted.iter().map(|event| event.name.as_str()))) {
        bail!("--measure: {asked} cannot be counted: {}. These can: {}", uncounted[index].cause, names.join(", "));
    }
    let nearest = suggestion(asked, names.iter().copied());
    bail!(UsageError(format!(
        "--measure: `{asked}` is not measured on every side{nearest}; choose from {}, or count it with -e",
        names.join(", ")
    )))
}

/// Where a name is: as it was typed, in another spelling, or with the `:u` that a normal user's events get.
fn position(asked: &str, names: &[&str]) -> Option<usize> {
    let spelled = |wanted: String| names.iter().position(|name| usual_name(name) == wanted);
    let exact = names.iter().position(|name| *name == asked);
    exact.or_else(|| spelled(usual_name(asked))).or_else(|| spelled(usual_name(asked) + ":u"))
}

fn usual_name(name: &str) -> String {
    let (base, modifiers) = name.split_at(name.find(':').unwrap_or(name.len()));
    let is_base = |name: &str| name.eq_ignore_ascii_case(base);
    let time = TIMES.iter().find(|(event, _)| is_base(event)).map(|(_, measure)| measure.to_string());
    let mut generic =
        generic_events().filter(|event| event.aliases.iter().chain([&event.name]).any(|name| is_base(name)));
    time.or_else(|| Some(generic.next()?.name)).unwrap_or_else(|| base.into()) + modifiers
}
