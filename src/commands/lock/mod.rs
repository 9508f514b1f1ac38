//! `tachy lock`.

mod contention;
mod live;
mod report;
mod tables;

use std::ffi::OsString;

use anyhow::Result;
use tables::Common;
use tachy_sched::lock::{CONTENTION, LOCKDEP, Query};

use super::sched::reading::Subcommand;
use super::sched::recording::{self, Tracepoints};
use super::{record, script};
use crate::exit::Exit;
use crate::flags::Usage;

pub(crate) const USAGE: Usage = Usage {
    name: "lock",
    operands: "record|report|contention|info|script",
    summary: "Record and analyse the kernel's locks",
};

const RECORD_USAGE: Usage =
    Usage { name: "lock record", operands: "[COMMAND...]", summary: "Record waits for the kernel's locks" };

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let mut common = Common::default();
    let subcommand = Subcommand::take(&USAGE, args, &mut common.tables())?;
    match () {
        _ if subcommand.is("record") => {
            let args = subcommand.for_recording(&common.reading)?;
            let options = recording::options(&RECORD_USAGE, args, record_flags)?;
            record::run_adjusted(options.accept_depth(Query::USUAL_DEPTH), &|_, _| Ok(()))
        }
        _ if subcommand.is("report") => report::run(subcommand.args()),
        _ if subcommand.is("contention") => contention::run(subcommand.args()),
        _ if subcommand.is("info") => report::run_info(subcommand.args()),
        _ if subcommand.is("script") => script::run(subcommand.args()),
        _ => Err(subcommand.unknown(&USAGE)),
    }
}

/// As in perf, lockdep's events are taken where there are any, since they name every lock.
fn record_flags(kernel: &Tracepoints) -> Result<Vec<String>> {
    // This one needs CONFIG_LOCK_STAT, which brings the others.
    match kernel.has("lock:lock_contended")? {
        true => Ok(vec!["-e".into(), LOCKDEP.join(",")]),
        false => contention_flags(kernel, Query::USUAL_DEPTH),
    }
}

fn contention_flags(kernel: &Tracepoints, depth: usize) -> Result<Vec<String>> {
    let fix = "use Linux 5.19 or later, or see where threads wait with `tachy record --off-cpu -g`";
    kernel.require(&CONTENTION, fix)?;
    Ok(vec!["-e".into(), CONTENTION.join(","), format!("--call-graph=fp,{}", depth.max(1))])
}
