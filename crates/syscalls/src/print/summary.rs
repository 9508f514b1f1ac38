//! Each thread's statistics.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use tachy_counts::Spread;
use tachy_render::printable;

use super::Who;
use crate::Settings;
use crate::decode::{Abi, Call, error_name, error_of};

const HEADINGS: &str = "
   syscall            calls  errors  total       min       avg       max       stddev
                                     (msec)    (msec)    (msec)    (msec)        (%)
   --------------- --------  ------ -------- --------- --------- ---------     ------
";
const MILLISECOND: f64 = 1e6;

/// What one thread did.
#[derive(Debug)]
pub(crate) struct Tally {
    pub who: Who,
    /// Entries, returns and all other samples.
    pub events: u64,
    /// By the word that their lines start with.
    pub faults: BTreeMap<&'static str, u64>,
    pub runtime: u64,
    calls: BTreeMap<(Abi, i64), Calls>,
}

#[derive(Debug, Default)]
struct Calls {
    count: u64,
    errors: BTreeMap<i32, u64>,
    /// Those of the calls whose starts were seen.
    durations: Spread,
}

impl Tally {
    pub fn new(who: Who) -> Self {
        Self { who, events: 0, faults: BTreeMap::new(), runtime: 0, calls: BTreeMap::new() }
    }

    pub fn add(&mut self, call: &Call, result: i64, duration: Option<u64>) {
        let calls = self.calls.entry((call.abi, call.number)).or_default();
        calls.count += 1;
        if let Some(error) = error_of(result) {
            *calls.errors.entry(error).or_default() += 1;
        }
        if let Some(duration) = duration {
            calls.durations.add(duration as f64);
        }
    }

    fn write_table(&self, lists_errors: bool, out: &mut String) -> fmt::Result {
        out.push_str(HEADINGS);
        let mut rows = Vec::from_iter(&self.calls);
        rows.sort_by(|(_, a), (_, b)| b.durations.sum().total_cmp(&a.durations.sum()));
        for ((abi, number), calls) in rows {
            let (name, count, errors) = (abi.shown_name(*number), calls.count, calls.errors.values().sum::<u64>());
            write!(out, "   {name:<15} {count:8} {errors:6}")?;
            let durations = &calls.durations;
            for time in [durations.sum(), durations.least(), durations.mean(), durations.most()] {
                write!(out, " {:9.3}", time / MILLISECOND)?;
            }
            writeln!(out, " {:9.2}%", 100.0 * durations.relative_error())?;
            for (error, count) in calls.errors.iter().filter(|_| lists_errors) {
                writeln!(out, "\t\t\t\t{}: {count}", error_name(*error))?;
            }
        }
        out.write_str("\n\n")
    }
}

/// The busiest thread comes last, nearest to the prompt.
pub(crate) fn write_summary(mut threads: Vec<Tally>, settings: &Settings, out: &mut String) -> fmt::Result {
    out.push_str("\n Summary of events:\n\n");
    threads.retain(|thread| thread.events > 0);
    threads.sort_by_key(|thread| (thread.events, thread.who.tid));
    let all: u64 = threads.iter().map(|thread| thread.events).sum();
    for thread in threads {
        let (Who { name, tid, .. }, events) = (&thread.who, thread.events);
        write!(out, " {} ({tid}), {events} events, {:.1}%", printable(name), 100.0 * events as f64 / all as f64)?;
        thread.faults.iter().try_for_each(|(word, count)| write!(out, ", {count} {word}s"))?;
        if settings.runtime {
            write!(out, ", {:.3} msec", thread.runtime as f64 / MILLISECOND)?;
        }
        out.push('\n');
        thread.write_table(settings.errno_summary, out)?;
    }
    Ok(())
}
