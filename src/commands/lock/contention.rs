//! `tachy lock contention`.

use std::ffi::OsString;

use anyhow::{Result, bail, ensure};
use tachy_sched::lock::{Field, Grouping, Kind, Layout, Query};

use super::live::{LIVE_FLAGS, Live};
use super::tables::{Common, LAYOUT_FLAGS};
use crate::commands::sched::reading::list;
use crate::exit::Exit;
use crate::flags::Action::{Refused, Switch, Value};
use crate::flags::{Flag, Usage, UsageError, flag, number, parse, table};

pub(super) const USAGE: Usage = Usage {
    name: "lock contention",
    operands: "[COMMAND...]",
    summary: "Show which code waited for locks, in a recording or as it runs",
};

#[derive(Default)]
struct Request {
    query: Query,
    groupings: Vec<Grouping>,
    separator: Option<String>,
}

#[rustfmt::skip]
const FLAGS: &[Flag<Request>] = &[
    flag("t threads", Switch(|o| o.groupings.push(Grouping::Thread)), "A row for each thread, not for each caller"),
    flag("l lock-addr", Switch(|o| o.groupings.push(Grouping::Lock)), "A row for each lock"),
    flag::<Request>("lock-cgroup", Switch(|o| o.groupings.push(Grouping::Cgroup)), "A row for each cgroup")
        .differs("it needs no BPF, and works on a recording that was made with --all-cgroups"),
    flag("Y type-filter", Value("KINDS", add_kinds), "Only these kinds of lock, such as spinlock, mutex or rwsem:W"),
    flag::<Request>("L lock-filter", Value("LOCKS", |o, text| add(&mut o.query.locks, text)), "Only these locks, by name or by address in hex")
        .differs("a name that no lock has matches nothing; perf then shows every lock"),
    flag("S callstack-filter", Value("NAMES", |o, text| add(&mut o.query.functions, text)), "Only stacks with a function whose name has one of these in it"),
    flag::<Request>("G cgroup-filter", Value("CGROUPS", |o, text| add(&mut o.query.cgroups, text)), "Only tasks in these cgroups")
        .differs("it needs no BPF, and works on a recording that was made with --all-cgroups"),
    flag("max-stack", Value("N", |o, text| number(text).map(|depth: u16| o.query.depth = depth.into())), "The frames of a stack that are looked at [8]"),
    flag::<Request>("stack-skip", Value("N", |o, text| number(text).map(|count| o.query.skipped = count)), "How many of those cannot be the caller [0]")
        .differs("the default is 0, since locking functions are passed over anyway; perf's 4 skips the real caller in stacks from x86-64"),
    flag("x field-separator", Value("TEXT", set_separator), "Put this between cells, and give times in nanoseconds"),
    flag("o lock-owner", Refused, "only BPF can read a lock's owner, and tracepoints name the waiter; use -t for waiters"),
];

fn add(names: &mut Vec<String>, text: &str) -> Result<()> {
    list(text, |name| Ok(name.into())).map(|more: Vec<String>| names.extend(more))
}

fn add_kinds(request: &mut Request, text: &str) -> Result<()> {
    let named = |name: &str| match Kind::named(name) {
        kinds if kinds.is_empty() => {
            let known = std::collections::BTreeSet::from_iter(Kind::all().map(Kind::name));
            bail!("`{name}` is not one of {}; :R or :W may follow", Vec::from_iter(known).join(", "))
        }
        kinds => Ok(kinds),
    };
    list(text, named).map(|kinds| request.query.kinds.extend(kinds.concat()))
}

fn set_separator(request: &mut Request, text: &str) -> Result<()> {
    ensure!(!text.is_empty() && !text.contains([':', '+', '.']), "cells have `:`, `+` and `.` in them; use `,` or `;`");
    request.separator = Some(text.into());
    Ok(())
}

pub(super) fn run(args: Vec<OsString>) -> Result<Exit> {
    let (mut request, mut live, mut common) = (Request::default(), Live::default(), Common::default());
    let mut layout = Layout::new(vec![Field::Contended, Field::Total, Field::Longest, Field::Average], Field::Total);
    let own = [table(LAYOUT_FLAGS, &mut layout), table(FLAGS, &mut request), table(LIVE_FLAGS, &mut live)];
    let command = parse(&USAGE, args, &mut Vec::from_iter(own.into_iter().chain(common.tables())))?;
    let grouping = request.groupings.first().copied().unwrap_or(Grouping::Caller);
    if request.groupings.iter().any(|other| *other != grouping) {
        bail!(UsageError("-t, -l and --lock-cgroup each say what a row is; give one".into()));
    }
    let query = Query { grouping, ..request.query };
    (layout.separator, layout.is_bare) = (request.separator, common.destination.quiet);
    layout.shows_stacks = common.reading.detail.verbose;
    common.open_output()?;
    let show = |common: Common| common.show(&query, |locks, out| locks.write_contention(&layout, out));
    if live.is_asked_for() || !command.is_empty() { live.run(command, &query, common, show) } else { show(common) }
}
