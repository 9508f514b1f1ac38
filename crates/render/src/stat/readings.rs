//! `script` of a recording of counts.

use tachy_counts::{Round, Setup};

use crate::printable;

/// The line above [`readings`].
pub const READINGS_HEADING: &str =
    "CPU   THREAD             VAL             ENA             RUN            TIME EVENT\n";

/// A line for each event, thread and CPU of a round. -1 stands for any CPU or thread.
pub fn readings(setup: &Setup, round: &Round, is_scaled: bool) -> String {
    let lines = round.readings.iter().map(|(place, reading)| {
        let (cpu, tid) = (place.cpu.map_or(-1, i64::from), setup.threads.get(place.thread).map_or(-1, |own| own.tid));
        let (value, time) = (if is_scaled { reading.scaled() } else { reading.value }, round.time.as_nanos());
        let name = printable(&setup.counters[place.counter].name);
        format!("{cpu:3} {tid:8} {value:15} {:15} {:15} {time:15} {name}\n", reading.enabled, reading.running)
    });
    lines.collect()
}
