//! `record`'s flags, and the settings that they add up to.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use tachy_format::{BranchSampleType, SampleType as Field};
use tachy_kernel::{CallGraph, Mode, Rate, Sampling, Subject, Target};
use tachy_recorder::Settings;

use super::values;
use crate::flags::Action::{Attached, Path, Refused, Switch, Toggle, Value};
use crate::flags::{self, Flag, Usage, flag, table};
use crate::tag_flags::{TAG_FLAGS, TagOptions};

/// What the flags said, before it is checked as a whole.
#[derive(Default)]
pub(crate) struct Options {
    /// The program to launch and its arguments.
    pub command: Vec<OsString>,
    /// `-` is standard output, which is also the default when that is a pipe.
    pub output: Option<PathBuf>,
    pub call_graph: Option<CallGraph>,
    pub quiet: bool,
    pub verbose: bool,
    settings: Settings,
    frequency: Option<Rate>,
    period: Option<u64>,
    modes: Vec<Mode>,
    processes: Vec<i32>,
    threads: Vec<i32>,
    user: Option<u32>,
    all_cpus: bool,
    cpus: Option<Vec<u32>>,
    per_thread: bool,
    inherit: Option<bool>,
}

#[rustfmt::skip]
const FLAGS: &[Flag<Options>] = &[
    flag("e event", Value("EVENTS", |o, v| { o.settings.events.push(v); Ok(()) }), "what to sample (default: cycles, or else a timer)"),
    flag("filter", Value("FILTER", |o, v| Ok(o.settings.events.filter(v)?)), "keep only these hits of the last -e's tracepoints"),
    flag("F freq", Value("HZ|max", |o, v| set(&mut o.frequency, values::frequency(v))), "samples a second (default: 4000)"),
    flag("strict-freq", Switch(|o| o.sampling().strict_frequency = true), "fail rather than lower a frequency that is over the limit"),
    flag("c count", Value("N", |o, v| set(&mut o.period, values::positive(v))), "sample once in N events"),
    flag("g", Switch(|o| _ = o.call_graph.get_or_insert(CallGraph::FramePointers(None))), "record call stacks"),
    flag("call-graph", Value("fp[,DEPTH]|lbr", |o, v| values::call_graph(v).map(|how| o.call_graph = how)), "record call stacks this way"),
    flag("b branch-any", Switch(|o| o.sampling().branches |= BranchSampleType::ANY), "record the latest branches with each sample"),
    flag("j branch-filter", Value("KINDS", |o, v| values::branches(v).map(|kinds| o.sampling().branches |= kinds)), "record only these kinds of branch, such as any_call,u"),
    flag("p pid", Value("PID,...", |o, v| values::task_ids(v).map(|ids| o.processes.extend(ids))), "attach to processes"),
    flag("t tid", Value("TID,...", |o, v| values::task_ids(v).map(|ids| o.threads.extend(ids))), "attach to threads"),
    flag("u uid", Value("USER", |o, v| set(&mut o.user, values::user(v))), "attach to a user's processes"),
    flag("a all-cpus", Switch(|o| o.all_cpus = true), "watch every CPU (record's default when there is no command)"),
    flag("C cpu", Value("LIST", |o, v| set(&mut o.cpus, values::cpus(v))), "watch these CPUs, such as 0,2-3"),
    flag("G cgroup", Value("NAME,...", |o, v| append(&mut o.settings.cgroups, v.split(','))), "watch one cgroup, or one for each event"),
    flag("per-thread", Switch(|o| o.per_thread = true), "use a buffer for each thread; new tasks are not followed"),
    flag("i no-inherit", Toggle(|o, on| o.inherit = Some(!on)), "do not follow new threads and children (default with -t)"),
    flag("D delay", Value("MS", |o, v| values::delay(v).map(|ms| o.settings.delay = Duration::from_millis(ms))), "wait this long before sampling"),
    flag("all-user", Switch(|o| o.modes.push(Mode::User)), "sample only user mode"),
    flag("all-kernel", Switch(|o| o.modes.push(Mode::Kernel)), "sample only the kernel"),
    flag("d data", Switch(|o| o.sampling().fields |= Field::ADDR | Field::DATA_SRC), "record data addresses, their sources and data mappings"),
    flag("phys-data", Switch(|o| o.sampling().fields |= Field::PHYS_ADDR), "record physical data addresses"),
    flag("W weight", Switch(|o| o.sampling().fields |= Field::WEIGHT), "record each sample's cost, such as its latency"),
    flag("T timestamp", Switch(|o| o.sampling().fields |= Field::TIME), "record times (always on)"),
    flag("P period", Switch(|o| o.sampling().fields |= Field::PERIOD), "record each sample's period, even with -c"),
    flag("R raw-samples", Switch(|o| o.sampling().fields |= Field::RAW), "record raw payloads (always on for tracepoints)"),
    flag("sample-cpu", Switch(|o| o.sampling().fields |= Field::CPU), "record each sample's CPU"),
    flag("switch-events", Switch(|o| o.sampling().switch_events = true), "record context switches"),
    flag("k clockid", Value("CLOCK", |o, v| set(&mut o.sampling().clock, values::clock(v))), "take times from this clock, such as monotonic"),
    flag("o output", Path("FILE", |o, path| o.output = Some(path)), "write here (default: perf.data); for record, - is standard output"),
    flag("z compression-level", Attached("LEVEL", |o, v| values::compression(v).map(|level| o.settings.compression = level)), "compress with zstd, at level 1 to 22 (default: 1)"),
    flag("m mmap-pages", Value("PAGES|SIZE", |o, v| set(&mut o.settings.ring_size, values::ring_size(v))), "each buffer's size, in pages or with B, K, M or G"),
    flag("B no-buildid", Switch(|o| o.sampling().omit_build_ids = true), "record no build ids"),
    flag("N no-buildid-cache", Switch(|_| ()), "keep no cache of binaries (none is ever kept)"),
    flag("buildid-all buildid-mmap", Switch(|o| o.sampling().omit_build_ids = false), "record every mapped file's build id (default)"),
    flag("no-bpf-event", Switch(|_| ()), "record no BPF programs (none ever are)"),
    flag("q quiet", Switch(|o| o.quiet = true), "print no notices or warnings"),
    flag("v verbose", Switch(|o| o.verbose = true), "also print the events and buffers that were used"),
    flag("exclude-perf", Refused, "leave tachy out with --filter 'comm != tachy'"),
    flag("I intr-regs user-regs", Refused, "registers cannot be recorded yet"),
    flag("S snapshot aux-sample", Refused, "hardware traces cannot be recorded"),
    flag("s stat n no-samples", Refused, "record takes samples, not counts"),
    flag("overwrite switch-output control", Refused, "a recording is one file, from start to end"),
    flag("r realtime", Refused, "run tachy under chrt"),
];

fn set<T>(option: &mut Option<T>, value: Result<T>) -> Result<()> {
    value.map(|value| *option = Some(value))
}

fn append<'a>(list: &mut Vec<String>, texts: impl IntoIterator<Item = &'a str>) -> Result<()> {
    list.extend(texts.into_iter().map(Into::into));
    Ok(())
}

impl Options {
    /// Reads the command line of a command that records.
    pub fn parse(usage: &Usage, args: Vec<OsString>) -> Result<Self> {
        let (mut options, mut tags) = (Self::default(), TagOptions::default());
        let command = flags::parse(usage, args, &mut [table(FLAGS, &mut options), table(TAG_FLAGS, &mut tags)])?;
        (options.command, options.settings.tagging) = (command, tags.into_tagging()?);
        Ok(options)
    }

    /// Whether a flag says what to watch.
    pub fn has_target(&self) -> bool {
        let lists = self.processes.len() + self.threads.len() + self.settings.cgroups.len();
        lists > 0 || self.user.is_some() || self.all_cpus || self.cpus.is_some()
    }

    fn sampling(&mut self) -> &mut Sampling {
        &mut self.settings.sampling
    }

    /// Checks the flags against each other. `warn` hears of any that gives way to another, as it does in perf.
    pub(super) fn into_settings(mut self, warn: &dyn Fn(&str)) -> Result<Settings> {
        self.sampling().rate = match (self.frequency, self.period) {
            (Some(_), Some(_)) => bail!("-F and -c both set the rate; give one"),
            (frequency, period) => frequency.or(period.map(Rate::Period)).unwrap_or_default(),
        };
        if self.modes.contains(&Mode::User) && self.modes.contains(&Mode::Kernel) {
            bail!("--all-user and --all-kernel leave nothing to sample; give one");
        }
        if self.call_graph == Some(CallGraph::Lbr) && !self.sampling().branches.is_empty() {
            bail!("--call-graph lbr needs the hardware that -b and -j use; use --call-graph fp with them");
        }
        self.sampling().only_mode = self.modes.first().copied();
        self.sampling().call_graph = self.call_graph;
        let target = self.target(warn)?;
        let command_line = std::env::args_os().map(|word| word.to_string_lossy().into()).collect();
        let program = std::env::args_os().next().map(PathBuf::from).unwrap_or_default();
        let cycles_may_fall_back = program.file_name().is_some_and(|name| name == "perf");
        Ok(Settings { target, cycles_may_fall_back, command: self.command, command_line, ..self.settings })
    }

    fn target(&self, warn: &dyn Fn(&str)) -> Result<Target> {
        let (has_tasks, has_cgroups) =
            (self.processes.len() + self.threads.len() > 0, !self.settings.cgroups.is_empty());
        let has_cpus = self.all_cpus || self.cpus.is_some();
        let subject = match self.user {
            _ if has_tasks => Subject::Tasks { processes: self.processes.clone(), threads: self.threads.clone() },
            Some(user) => Subject::User(user),
            None if has_cpus || has_cgroups || self.command.is_empty() => Subject::Cpus(self.cpus.clone()),
            None => Subject::Command,
        };
        let inherit = self.inherit.unwrap_or(self.threads.is_empty() || !self.processes.is_empty());
        let target = Target { subject, inherit, per_thread: self.per_thread };
        if has_cgroups && !target.is_cpu_wide() {
            bail!("-G watches whole CPUs, so it cannot go with -p, -t or -u");
        }
        if self.per_thread && self.inherit == Some(true) {
            bail!("the kernel cannot follow new tasks with --per-thread; leave out that or --inherit");
        }
        let overridden = [
            (has_tasks && self.user.is_some(), "-u is ignored, since -p or -t names the target"),
            (has_cpus && !target.is_cpu_wide(), "-a and -C are ignored, since -p, -t or -u names the target"),
            (self.per_thread && target.is_cpu_wide(), "--per-thread is ignored, since whole CPUs are watched"),
        ];
        overridden.into_iter().filter(|(applies, _)| *applies).for_each(|(_, warning)| warn(warning));
        Ok(target)
    }
}
