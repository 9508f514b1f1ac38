//! `lock contention` of what runs now: it is recorded to a private file, which is then read.

use std::ffi::OsString;
use std::ops::ControlFlow;

use anyhow::{Context, Result, ensure};
use tachy_sched::lock::Query;

use super::contention::USAGE;
use super::tables::Common;
use crate::commands::record;
use crate::commands::sched::recording;
use crate::exit::Exit;
use crate::flags::Action::{Switch, Value};
use crate::flags::{Flag, UsageError, flag, number};

#[derive(Default)]
pub(super) struct Live {
    is_forced: bool,
    /// As flags of `record`.
    target: Vec<OsString>,
}

const BY_TRACEPOINTS: &str = "it needs no -b, since the tracepoints are recorded and then read";

#[rustfmt::skip]
pub(super) const LIVE_FLAGS: &[Flag<Live>] = &[
    flag::<Live>("a all-cpus", Switch(|o| o.target.push("-a".into())), "Watch every CPU, while COMMAND runs or until Ctrl-C").differs(BY_TRACEPOINTS),
    flag::<Live>("C cpu", Value("CPUS", |o, text| o.add("--cpu", text)), "Watch these CPUs").differs(BY_TRACEPOINTS),
    flag::<Live>("p pid", Value("PIDS", |o, text| o.add("--pid", text)), "Watch these processes").differs(BY_TRACEPOINTS),
    flag::<Live>("tid", Value("TIDS", |o, text| o.add("--tid", text)), "Watch these threads").differs(BY_TRACEPOINTS),
    flag::<Live>("b use-bpf", Switch(|o| o.is_forced = true), "Watch what runs now, and read no recording")
        .differs("the same tracepoints are recorded to a temporary file, without BPF; that costs more for each wait"),
    flag::<Live>("M map-nr-entries", Value("N", |_, text| number::<u64>(text).map(drop)), "For perf's sake; rows have no limit")
        .differs("there is no BPF map to size, and no limit on rows"),
];

impl Live {
    fn add(&mut self, flag: &str, value: &str) -> Result<()> {
        self.target.extend([flag.into(), value.into()]);
        Ok(())
    }

    pub fn is_asked_for(&self) -> bool {
        self.is_forced || !self.target.is_empty()
    }

    pub fn run(
        self,
        command: Vec<OsString>,
        query: &Query,
        mut common: Common,
        show: impl FnOnce(Common) -> Result<Exit>,
    ) -> Result<Exit> {
        let message = "-i reads a recording, and a command, -a, -C, -p, --tid or -b makes one; give one or the other";
        ensure!(common.reading.input.path.is_none(), UsageError(message.into()));
        let switches = [(common.destination.quiet, "-q"), (query.needs_cgroups(), "--all-cgroups"), (true, "--")];
        let switches = switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| flag.into());
        let args = self.target.into_iter().chain(switches).chain(command).collect();
        let mut options = recording::options(&USAGE, args, |kernel| super::contention_flags(kernel, query.depth))?;
        let folder = tachy_files::temporary_folder()
            .context("cannot make a folder for the recording; set TMPDIR to a writable one")?;
        options.output = Some(folder.path().join("perf.data"));
        let outcome = match record::record(options)? {
            ControlFlow::Continue(outcome) => outcome,
            ControlFlow::Break(exit) => return Ok(exit),
        };
        (common.reading.input.path, common.reading.input.is_fresh) = (Some(outcome.output), true);
        let shown = show(common)?;
        // Ctrl-C is the usual way to end it.
        Ok(if [Exit::SUCCESS, Exit::Signal(libc::SIGINT)].contains(&outcome.exit) { shown } else { outcome.exit })
    }
}
