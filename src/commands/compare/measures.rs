//! From what was counted in a run to the measures that are compared.

use anyhow::{Result, ensure};
use tachy_compare::{Measure, Side, Unit};
use tachy_counts::{Absence, Merge, Round, Setup, Tally};
use tachy_events::Tool;
use tachy_render::compare::{Caveats, amount};

pub(super) const WALL_TIME: &str = "wall-time";
pub(super) const USER_TIME: &str = "user-time";
pub(super) const SYSTEM_TIME: &str = "system-time";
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
            Err(Absence::Idle) => {
                let cause = "nothing that is measured ran while counting was on";
                caveats.note(format_args!("Runs in which {name} was not counted are left out for it: {cause}."));
                continue;
            }
            Err(Absence::NoCounter) => {
                let cause = counter.rival().unwrap_or("count fewer events, or see `tachy doctor`");
                caveats.note(format_args!("Runs in which {name} got no counter are left out for it; {cause}."));
                continue;
            }
            Err(Absence::Unsupported) => continue,
        };
        caveats.estimated.extend(total.is_estimate().then(|| name.clone()));
        if let Some(rival) = counter.rival().filter(|_| total.is_estimate()) {
            caveats.note(format_args!("{name} had a counter for only part of some runs; {rival}."));
        }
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
