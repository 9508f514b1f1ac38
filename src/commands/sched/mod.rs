//! `tachy sched`.

mod latency;
mod map;
pub(super) mod reading;
pub(super) mod recording;
mod timehist;

use std::ffi::OsString;

use anyhow::Result;
use reading::{Reading, Subcommand};
use recording::Tracepoints;

use super::{record, script};
use crate::exit::Exit;
use crate::flags::{Usage, UsageError};

pub(crate) const USAGE: Usage =
    Usage { name: "sched", operands: "record|latency|timehist|map|script", summary: "Record and analyse scheduling" };

const RECORD_USAGE: Usage =
    Usage { name: "sched record", operands: "[COMMAND...]", summary: "Record the scheduler's events on every CPU" };

const NO_REPLAY: &str = "`sched replay` is not supported: tachy measures programs, and does not imitate their load; \
                         run the program again, or `tachy bench sched`";

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let mut reading = Reading::default();
    let subcommand = Subcommand::take(&USAGE, args, &mut reading.tables())?;
    match () {
        _ if subcommand.is("record") => {
            let args = subcommand.for_recording(&reading)?;
            record::run_adjusted(recording::options(&RECORD_USAGE, args, record_flags)?, &|_, _| Ok(()))
        }
        _ if subcommand.is("latency") => latency::run(subcommand.args()),
        _ if subcommand.is("timehist") => timehist::run(subcommand.args()),
        _ if subcommand.is("map") => map::run(subcommand.args()),
        _ if subcommand.is("script") => script::run(subcommand.args()),
        _ if subcommand.is("replay") => Err(UsageError(NO_REPLAY.into()).into()),
        _ => Err(subcommand.unknown(&USAGE)),
    }
}

/// perf's events, so that either tool can read the recording.
fn record_flags(kernel: &Tracepoints) -> Result<Vec<String>> {
    let wakeup = if kernel.has("sched:sched_waking")? { "waking" } else { "wakeup" };
    let usual = ["switch", "stat_runtime", "process_fork", "wakeup_new", "migrate_task", wakeup];
    // These need CONFIG_SCHEDSTATS.
    let waits = kernel.has("sched:sched_stat_wait")?.then_some(["stat_wait", "stat_sleep", "stat_iowait"]);
    let events = Vec::from_iter(usual.iter().chain(waits.iter().flatten()).map(|name| format!("sched:sched_{name}")));
    kernel.require(&events, "use a kernel that was built with CONFIG_EVENT_TRACING")?;
    Ok(vec!["-a".into(), "-e".into(), events.join(",")])
}
