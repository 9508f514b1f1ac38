//! From what was counted in a run to the measures that are compared.

use anyhow::{Result, bail, ensure};
use tachy_compare::{Measure, Side, Unit};
use tachy_counts::{Absence, Merge, Round, Setup, Tally};
use tachy_events::Tool;
use tachy_render::compare::{Caveats, amount};

use crate::flags::{UsageError, suggestion};

const WALL_TIME: &str = "wall-time";
const USER_TIME: &str = "user-time";
const SYSTEM_TIME: &str = "system-time";
const PEAK_MEMORY: &str = "peak-memory";
const PARTIAL: &str = "Some counts are partial";
const NANOSECONDS_IN_MILLISECOND: f64 = 1e6;

/// A run's time, memory and counts. What was not counted is left out, and noted.
pub(super) fn of_run(setup: &Setup, run: &Round, caveats: &mut Caveats) -> Vec<(Measure, f64)> {
    let time = |name, time: std::time::Duration| (Measure::new(name, Unit::Nanoseconds), time.as_nanos() as f64);
    let mut values = vec![time(WALL_TIME, run.duration)];
    if let Some(usage) = run.usage {
        values.extend([time(USER_TIME, usage.user), time(SYSTEM_TIME, usage.system)]);
        values.push((Measure::new(PEAK_MEMORY, Unit::Bytes), usage.peak_memory as f64));
        caveats.memory_floor = caveats.memory_floor.max(usage.peak_is_limit.then_some(usage.peak_memory));
    }
    // Each run's cause has figures of its own, and one is enough.
    if let Some(cause) = run.partial.as_ref().filter(|_| !caveats.notes.iter().any(|note| note.starts_with(PARTIAL))) {
        caveats.note(format_args!("{PARTIAL}: {cause}."));
    }
    for total in (Tally { merge: Merge::Everything, ..Tally::default() }).totals(setup, run) {
        let counter = &setup.counters[total.counter];
        let name = match (counter.tool, &counter.cgroup) {
            (Some(Tool::Duration), _) => WALL_TIME.into(),
            (Some(Tool::UserTime), _) => USER_TIME.into(),
            (Some(Tool::SystemTime), _) => SYSTEM_TIME.into(),
            (None, Some(cgroup)) => format!("{} in {cgroup}", total.name),
            (None, None) => total.name.clone(),
        };
        let (unit, scale) = match counter.clone().with_usual_unit().unit.name.as_str() {
            "" => (Unit::Count, 1.0),
            "ns" => (Unit::Nanoseconds, 1.0),
            "msec" => (Unit::Nanoseconds, NANOSECONDS_IN_MILLISECOND),
            other => (Unit::Other(other.into()), 1.0),
        };
        let value = match total.value {
            _ if values.iter().any(|(measure, _)| measure.name == name) => continue,
            Ok(value) => value * scale,
            Err(Absence::Idle) => 0.0,
            Err(Absence::NoCounter) => {
                caveats
                    .note(format_args!("Runs in which {name} got no counter are left out for it; count fewer events."));
                continue;
            }
            Err(Absence::Unsupported) => continue,
        };
        caveats.estimated.extend(total.is_estimate().then(|| name.clone()));
        // A file's scale may be anything.
        values.extend((0.0..f64::INFINITY).contains(&value).then(|| (Measure::new(name, unit), value)));
    }
    values
}

/// Keeps the memory of whatever launched the commands from passing for a difference, or for the lack of one.
pub(super) fn apply_memory_floor(sides: &mut [Side], deciding: &Measure, caveats: &mut Caveats) -> Result<()> {
    let Some(floor) = caveats.memory_floor.map(|bytes| bytes as f64) else { return Ok(()) };
    let (peak, size) = (Measure::new(PEAK_MEMORY, Unit::Bytes), amount(floor, &Unit::Bytes));
    if sides.iter().any(|side| side.runs.values(&peak).flatten().any(|value| value > floor)) {
        sides.iter_mut().for_each(|side| side.runs.raise_to(&peak, floor));
        caveats.note(format_args!(
            "A peak of memory under {size} cannot be measured and is taken as that, so a change may be larger than shown."
        ));
    } else {
        let cause = format!("no command used over {size}, which is the least that can be measured");
        ensure!(*deciding != peak, "--measure {PEAK_MEMORY}: {cause}; use page-faults");
        sides.iter_mut().for_each(|side| side.runs.remove(&peak));
        caveats.note(format_args!("Not compared: {PEAK_MEMORY}; {cause}."));
    }
    Ok(())
}

/// Notes the events that the machine could not count, a line for each reason.
pub(super) fn note_unsupported(setup: &Setup, caveats: &mut Caveats) {
    for reason in setup.counters.iter().filter_map(|counter| counter.unsupported.as_ref()) {
        let alike = setup.counters.iter().filter(|counter| counter.unsupported.as_ref() == Some(reason));
        let names: Vec<_> = alike.map(|counter| counter.name.as_str()).collect();
        caveats.note(format_args!("Not counted: {}; {reason}.", names.join(", ")));
    }
}

/// The measure that `--measure` names, with or without the `:u` that a normal user's events get, or else the first.
pub(super) fn deciding(asked: Option<&str>, known: &[Measure]) -> Result<Measure> {
    let Some(first) = known.first() else {
        bail!("the sides have no measure in common; record them with the same events");
    };
    let asked = asked.unwrap_or(&first.name);
    let named = |name: &str| known.iter().find(|measure| measure.name == name);
    named(asked).or_else(|| named(&format!("{asked}:u"))).cloned().ok_or_else(|| {
        let names: Vec<_> = known.iter().map(|measure| measure.name.as_str()).collect();
        let nearest = suggestion(asked, names.iter().copied());
        UsageError(format!(
            "--measure: `{asked}` is not measured on every side{nearest}; choose from {}, or count it with -e",
            names.join(", ")
        ))
        .into()
    })
}
