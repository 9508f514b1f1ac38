//! `tachy lock report` and `tachy lock info`.

use std::ffi::OsString;
use std::io::Write;

use anyhow::Result;
use tachy_sched::lock::{Field, Grouping, Layout, Query};

use super::tables::{Common, LAYOUT_FLAGS};
use crate::exit::Exit;
use crate::flags::Action::Toggle;
use crate::flags::{Flag, Usage, flag, parse, table};

const USAGE: Usage = Usage { name: "lock report", operands: "", summary: "Show how long each lock was waited for" };
const INFO_USAGE: Usage = Usage { name: "lock info", operands: "", summary: "List a recording's threads and locks" };

#[derive(Default)]
struct Request {
    threads: bool,
    combines: bool,
    locks: bool,
}

const FLAGS: &[Flag<Request>] = &[
    flag("t threads", Toggle(|o, on| o.threads = on), "A row for each thread, not for each lock"),
    flag::<Request>("c combine-locks", Toggle(|o, on| o.combines = on), "One row for the locks, or threads, of a name").differs(
        "locks that have no name stay apart, and threads are combined by their names; perf makes one row of them all",
    ),
];

const INFO_FLAGS: &[Flag<Request>] = &[
    flag("t threads", Toggle(|o, on| o.threads = on), "Only the threads"),
    flag("m map", Toggle(|o, on| o.locks = on), "Only the locks' addresses and names"),
];

pub(super) fn run(args: Vec<OsString>) -> Result<Exit> {
    let (mut request, mut common) = (Request::default(), Common::default());
    let mut layout = Layout::new(Field::NAMED.map(|(_, field)| field).into(), Field::Acquired);
    let own = [table(LAYOUT_FLAGS, &mut layout), table(FLAGS, &mut request)];
    parse(&USAGE, args, &mut Vec::from_iter(own.into_iter().chain(common.tables())))?;
    (layout.combines, layout.is_bare) = (request.combines, common.destination.quiet);
    let grouping = if request.threads { Grouping::Thread } else { Grouping::Lock };
    let query = Query { grouping, prefers_lockdep: true, ..Query::default() };
    common.open_output()?;
    common.show(&query, |locks, out| locks.write_report(&layout, out))
}

pub(super) fn run_info(args: Vec<OsString>) -> Result<Exit> {
    let (mut request, mut common) = (Request::default(), Common::default());
    parse(
        &INFO_USAGE,
        args,
        &mut Vec::from_iter([table(INFO_FLAGS, &mut request)].into_iter().chain(common.tables())),
    )?;
    let query = Query { prefers_lockdep: true, ..Query::default() };
    common.open_output()?;
    common.show(&query, |locks, out| match (request.threads, request.locks) {
        (true, false) => locks.write_threads(out),
        (false, true) => locks.write_addresses(out),
        _ => locks.write_threads(out).and_then(|()| writeln!(out)).and_then(|()| locks.write_addresses(out)),
    })
}
