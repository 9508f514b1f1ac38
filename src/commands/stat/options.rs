//! The flags of `stat` and `stat record` that say what to count, and when.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use tachy_counts::Aggregation;
use tachy_events::{EventList, format_cpu_list};
use tachy_kernel::{Mode, Schedule, Subject, Target};
use tachy_metrics::Sharing;

use super::metrics::MetricOptions;
use super::view::View;
use crate::commands::record::values;
use crate::flags::Action::{Refused, Switch, Toggle, Value};
use crate::flags::{Flag, flag, number};

/// What the flags said, before it is checked as a whole.
#[derive(Default)]
pub(super) struct Options {
    pub command: Vec<OsString>,
    pub events: EventList,
    pub metrics: MetricOptions,
    pub detail: usize,
    pub no_events: bool,
    pub cgroups: Vec<String>,
    pub each_cgroup: Vec<String>,
    pub core_kind: Option<String>,
    pub modes: Vec<Mode>,
    pub schedule: Schedule,
    /// 0 is until a signal comes.
    pub repeat: Option<u64>,
    pub pre: Option<String>,
    pub post: Option<String>,
    pub sync: bool,
    pub measures_smi: bool,
    pub control: Option<String>,
    processes: Vec<i32>,
    threads: Vec<i32>,
    all_cpus: bool,
    cpus: Option<Vec<u32>>,
    no_inherit: bool,
}

#[rustfmt::skip]
pub(super) const FLAGS: &[Flag<Options>] = &[
    flag("e event", Value("EVENTS", |o, v| { o.events.push(v); Ok(()) }), "what to count (default: time, faults, switches, cycles, instructions, branches)"),
    flag("filter", Value("FILTER", |o, v| Ok(o.events.filter(v)?)), "count only these hits of the last -e's tracepoints"),
    flag("d detailed", Switch(|o| o.detail += 1), "add cache events; -dd and -ddd add more"),
    flag("M metrics", Value("NAME,...", |o, v| append(&mut o.metrics.names, v)), "measure these metrics or groups; `tachy list metricgroup` shows them"),
    flag("topdown", Switch(|o| _ = o.metrics.topdown_level.get_or_insert(1)), "show what became of the pipeline's slots"),
    flag("td-level", Value("N", |o, v| number::<u8>(v).map(|level| o.metrics.topdown_level = Some(level.max(1)))), "--topdown, at this level of detail (default: 1)"),
    flag("T transaction", Switch(|o| o.metrics.names.push("transaction".into())), "measure hardware transactions: -M transaction"),
    flag("smi-cost", Switch(|o| { o.metrics.names.push("smi".into()); o.measures_smi = true }), "measure the cycles that go to system management interrupts (Intel)"),
    flag("metric-no-group", Switch(|o| o.metrics.sharing = Sharing::Ungrouped), "do not keep the events of a ratio in one group"),
    flag("metric-no-merge", Switch(|o| o.metrics.sharing = o.metrics.sharing.max(Sharing::Unmerged)), "do not share events between metrics"),
    flag("metric-no-threshold", Switch(|_| ()), "count no events just for a threshold, which is never done"),
    flag("n null", Switch(|o| o.no_events = true), "count no events; only time the command"),
    flag("cputype", Value("KIND", |o, v| set(&mut o.core_kind, Ok(v.into()))), "on a hybrid CPU, count only on this kind of core, such as atom"),
    flag("all-user", Switch(|o| o.modes.push(Mode::User)), "count only in user mode"),
    flag("all-kernel", Switch(|o| o.modes.push(Mode::Kernel)), "count only in the kernel"),
    flag("p pid", Value("PID,...", |o, v| values::task_ids(v).map(|ids| o.processes.extend(ids))), "attach to processes"),
    flag("t tid", Value("TID,...", |o, v| values::task_ids(v).map(|ids| o.threads.extend(ids))), "attach to threads"),
    flag("a all-cpus", Switch(|o| o.all_cpus = true), "watch every CPU (the default when there is no command)"),
    flag("C cpu", Value("LIST", |o, v| set(&mut o.cpus, values::cpus(v))), "watch these CPUs, such as 0,2-3"),
    flag("G cgroup", Value("NAME,...", |o, v| append(&mut o.cgroups, v)), "watch one cgroup, or one for each event"),
    flag("for-each-cgroup", Value("PATTERN,...", |o, v| append(&mut o.each_cgroup, v)), "count every event in each of these cgroups: names or regular expressions"),
    flag("i no-inherit", Toggle(|o, on| o.no_inherit = on), "do not follow new threads and children"),
    flag("r repeat", Value("N", |o, v| set(&mut o.repeat, number(v))), "run N times and print means; 0 prints each run until Ctrl-C"),
    flag("I interval-print", Value("MS", |o, v| milliseconds(v).map(|time| o.schedule.interval = time)), "print the counts of each interval"),
    flag("interval-count", Value("N", |o, v| number(v).map(|count| o.schedule.rounds = Some(count).filter(|count| *count > 0))), "stop counting after N intervals"),
    flag("timeout", Value("MS", |o, v| milliseconds(v).map(|time| o.schedule.timeout = time)), "stop after this long, and end the command"),
    flag("D delay", Value("MS", |o, v| delay(v).map(|time| o.schedule.delay = time)), "wait this long before counting; -1 waits for --control"),
    flag::<Options>("control", Value("fifo:CTL[,ACK]|fd:CTL[,ACK]", |o, v| set(&mut o.control, Ok(v.into()))), "take enable, disable, evlist, ping and stop from here").differs("stop ends the counting, every command is answered, and none ends an interval"),
    flag("pre", Value("COMMAND", |o, v| set(&mut o.pre, Ok(v.into()))), "run this shell command, uncounted, before each run"),
    flag("post", Value("COMMAND", |o, v| set(&mut o.post, Ok(v.into()))), "run this shell command, uncounted, after each run"),
    flag("S sync", Switch(|o| o.sync = true), "write cached files to disk before each run"),
    flag("b bpf-prog bpf-counters bpf-attr-map", Refused, "counters are never shared through BPF; leave the flag out"),
    flag("iostat", Refused, "its event codes hold on only some Xeons; count their uncore_iio events by the vendor's names, with --no-merge"),
    flag("record-tpebs", Refused, "sampling beside the counting would disturb the counts; `tachy record -W` gives retire latencies"),
    flag("pfm-events", Refused, "libpfm is not linked; use -e, for which `tachy list` has the names"),
];

fn set<T>(option: &mut Option<T>, value: Result<T>) -> Result<()> {
    value.map(|value| *option = Some(value))
}

fn append(list: &mut Vec<String>, texts: &str) -> Result<()> {
    list.extend(texts.split(',').map(Into::into));
    Ok(())
}

/// As in perf, 0 is none.
fn milliseconds(text: &str) -> Result<Option<Duration>> {
    Ok(Some(Duration::from_millis(number::<u32>(text)?.into())).filter(|time| !time.is_zero()))
}

fn delay(text: &str) -> Result<Duration> {
    if text == "-1" { Ok(Duration::MAX) } else { Ok(milliseconds(text)?.unwrap_or_default()) }
}

impl Options {
    fn has_tasks(&self) -> bool {
        !self.processes.is_empty() || !self.threads.is_empty()
    }

    fn has_cgroups(&self) -> bool {
        !self.cgroups.is_empty() || !self.each_cgroup.is_empty()
    }

    /// Checks the flags against each other, and gives what they watch.
    pub fn target(&self, view: &View, is_recorded: bool) -> Result<Target> {
        let (aggregation, Schedule { interval, rounds, timeout, delay }) =
            (view.aggregation.unwrap_or_default(), self.schedule);
        let (repeats, by_thread) = (self.repeat.is_some_and(|runs| runs != 1), aggregation == Aggregation::Thread);
        let has_cpus = self.all_cpus || self.cpus.is_some();
        let is_cpu_wide = !self.has_tasks() && (has_cpus || self.has_cgroups() || self.command.is_empty());
        let has_events = !self.events.is_empty() || self.detail > 0;
        let conflicts = [
            (self.has_tasks() && has_cpus, "-p and -t follow tasks, and -a and -C watch CPUs; give one kind"),
            (
                self.has_tasks() && self.has_cgroups(),
                "a cgroup is watched on whole CPUs, so it cannot go with -p or -t",
            ),
            (
                !self.cgroups.is_empty() && !self.each_cgroup.is_empty(),
                "-G and --for-each-cgroup both name cgroups; give one",
            ),
            (
                self.modes.contains(&Mode::User) && self.modes.contains(&Mode::Kernel),
                "--all-user and --all-kernel leave nothing to count; give one",
            ),
            (
                aggregation.needs_cpus() && !is_cpu_wide,
                "counts for each CPU, core or the like need CPUs to be watched; add -a or -C",
            ),
            (
                by_thread && !self.has_tasks() && !is_cpu_wide,
                "--per-thread needs threads that are already running; add -p, -t or -a",
            ),
            (
                by_thread && (self.cpus.is_some() || self.has_cgroups()),
                "--per-thread follows threads anywhere, so it cannot go with -C or cgroups",
            ),
            (repeats && self.command.is_empty(), "-r needs a command to repeat"),
            (
                repeats && (by_thread || is_recorded && self.has_tasks()),
                "threads change between runs, so -r cannot keep their counts apart; use -I",
            ),
            (repeats && interval.is_some(), "-r prints means and -I prints intervals; give one"),
            (view.lists_runs && self.repeat.unwrap_or(1) < 2, "--table lists the runs of -r; add -r with 2 or more"),
            (rounds.is_some() && interval.is_none(), "--interval-count needs -I"),
            ((view.clears || view.summary) && interval.is_none(), "--interval-clear and --summary need -I"),
            (
                delay == Duration::MAX && self.control.is_none(),
                "with -D -1 only --control can start the counting; add it",
            ),
            (timeout.is_some() && rounds.is_some(), "--timeout and --interval-count both end the counting; give one"),
            (self.no_events && !self.metrics.is_empty(), "-n counts no events, so it cannot go with -M or --topdown"),
            (
                self.metrics.is_empty() && self.metrics.sharing == Sharing::Unmerged,
                "--metric-no-merge needs -M or --topdown",
            ),
            (
                self.cgroups.len() > 1 && !self.metrics.is_empty(),
                "a metric's events must be in one cgroup; use --for-each-cgroup in place of -G",
            ),
            (self.no_events && has_events, "-n counts no events, so it cannot go with -e or -d"),
            (self.no_events && is_recorded, "a recording needs an event; use -e duration_time in place of -n"),
        ];
        if let Some((_, message)) = conflicts.iter().find(|(applies, _)| *applies) {
            bail!("{message}");
        }
        ensure!(!self.each_cgroup.iter().any(String::is_empty), "--for-each-cgroup has an empty name; the root is /");
        let subject = match is_cpu_wide {
            true if !by_thread => Subject::Cpus(self.cpus.clone()),
            false if !self.has_tasks() => Subject::Command,
            _ => Subject::Tasks { processes: self.processes.clone(), threads: self.threads.clone() },
        };
        Ok(Target { subject, inherit: !self.no_inherit, per_thread: false })
    }

    /// What is measured, as a table's heading says it.
    pub fn title(&self, target: &Target) -> String {
        let ids = |ids: &[i32]| ids.iter().map(i32::to_string).collect::<Vec<_>>().join(",");
        match &target.subject {
            Subject::Command => {
                format!("'{}'", self.command.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" "))
            }
            Subject::Cpus(Some(cpus)) => format!("'CPU(s) {}'", format_cpu_list(cpus)),
            _ if !self.processes.is_empty() => format!("process id '{}'", ids(&self.processes)),
            _ if !self.threads.is_empty() => format!("thread id '{}'", ids(&self.threads)),
            _ => "'system wide'".into(),
        }
    }
}
