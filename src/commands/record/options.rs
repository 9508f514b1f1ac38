//! `record`'s flags, and the settings that they add up to.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use tachy_format::{BranchSampleType, SampleType as Field};
use tachy_kernel::{CallGraph, LARGEST_COPY, Mode, Rate, Sampling, Subject, Target};
use tachy_recorder::{Settings, Switching, Waiting};

use super::values;
use crate::flags::Action::{Attached, Path, Refused, Switch, Toggle, Value};
use crate::flags::{self, Flag, Table, Usage, flag, table};
use crate::notice::notice;
use crate::tag_flags::{TAG_FLAGS, TagOptions};

/// Not a round number, so as not to fall in step with a program's own timers.
const COPYING_FREQUENCY: u64 = 999;

/// What the flags said, before it is checked as a whole.
#[derive(Default)]
pub(crate) struct Options {
    /// The program to launch and its arguments.
    pub command: Vec<OsString>,
    /// `-` is standard output, which is also the default when that is a pipe.
    pub output: Option<PathBuf>,
    call_graph: Option<CallGraph>,
    has_chosen_stacks: bool,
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
    off_cpu: bool,
    wall: bool,
    switch_at: Option<(Option<u64>, Option<Duration>)>,
    max_files: Option<u64>,
}

/// The flags that a command has beside `record`'s.
pub(crate) struct OwnFlags<'a> {
    pub table: Box<dyn Table + 'a>,
    /// The names of flags of `record`'s, each with the names that it has in this command, if any.
    pub respellings: &'a [(&'static str, Option<&'static str>)],
}

#[rustfmt::skip]
fn flags() -> Vec<Flag<Options>> { vec![
    flag("e event", Value("EVENTS", |o, v| { o.settings.events.push(v); Ok(()) }), "what to sample (default: cycles, or else a timer)"),
    flag("filter", Value("FILTER", |o, v| Ok(o.settings.events.filter(v)?)), "keep only these hits of the last -e's tracepoints"),
    flag("F freq", Value("HZ|max", |o, v| set(&mut o.frequency, values::frequency(v))), "samples a second (default: 4000)"),
    flag("strict-freq", Switch(|o| o.sampling().strict_frequency = true), "fail rather than lower a frequency that is over the limit"),
    flag("c count", Value("N", |o, v| set(&mut o.period, values::positive(v))), "sample once in N events"),
    flag("g", Switch(|o| _ = o.call_graph.get_or_insert(CallGraph::FramePointers(None))), "record call stacks by frame pointers, unless --call-graph says otherwise"),
    flag("call-graph", Value("dwarf[,BYTES]|fp[,DEPTH]|lbr", |o, v| values::call_graph(v).map(|how| (o.call_graph, o.has_chosen_stacks) = (how, true))), "record call stacks this way; dwarf needs no frame pointers"),
    flag("raw-stacks", Switch(|o| o.settings.raw_stacks = true), "with dwarf, write the copies of stacks, as perf does"),
    flag("off-cpu", Switch(|o| o.off_cpu = true), "also record where threads wait, as events of their own"),
    flag("wall", Switch(|o| o.wall = true), "record running and waiting together, as one event"),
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
    flag("data-page-size", Switch(|o| o.sampling().fields |= Field::DATA_PAGE_SIZE), "record the size of each data address's page"),
    flag("code-page-size", Switch(|o| o.sampling().fields |= Field::CODE_PAGE_SIZE), "record the size of each instruction's page"),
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
    flag("switch-output", Attached("signal|SIZE|TIME", |o, v| set(&mut o.switch_at, values::switch_at(v.unwrap_or("signal")))), "start another file at SIGUSR2, and at this size or age"),
    flag("switch-max-files", Value("N", |o, v| set(&mut o.max_files, values::positive(v))), "keep only the last N of those files"),
    flag("overwrite", Switch(|o| o.settings.overwrites = true), "hold the latest samples in memory, and write them when a file ends"),
    flag("max-size", Value("SIZE", |o, v| set(&mut o.settings.max_size, values::size(v))), "stop after writing this much, such as 100M"),
    flag("no-symbols", Toggle(|o, on| o.settings.omit_symbols = on), "keep no names in the recording"),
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
    flag("control", Refused, "sampling cannot be switched on and off yet; use -D or --switch-output"),
    flag("r realtime", Refused, "run tachy under chrt"),
] }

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
        Self::parse_beside(usage, args, None)
    }

    /// The same for a command that has flags of its own. As in perf, those after its `--` are `record`'s alone.
    pub fn parse_beside(usage: &Usage, mut args: Vec<OsString>, own: Option<OwnFlags<'_>>) -> Result<Self> {
        let (mut options, mut tags) = (Self::default(), TagOptions::default());
        if let Some(OwnFlags { table: own, respellings }) = own {
            let respell = |flag: Flag<Self>| match respellings.iter().find(|(names, _)| *names == flag.names) {
                Some((_, names)) => names.map(|names| Flag { names, ..flag }),
                None => Some(flag),
            };
            let shared = Vec::from_iter(flags().into_iter().filter_map(respell)).leak();
            args = flags::parse(usage, args, &mut [own, table(shared, &mut options), table(TAG_FLAGS, &mut tags)])?;
        }
        let all = flags().leak();
        let command = flags::parse(usage, args, &mut [table(all, &mut options), table(TAG_FLAGS, &mut tags)])?;
        (options.command, options.settings.tagging) = (command, tags.into_tagging()?);
        Ok(options)
    }

    /// Whether a flag says what to watch.
    pub fn has_target(&self) -> bool {
        let lists = self.processes.len() + self.threads.len() + self.settings.cgroups.len();
        lists > 0 || self.user.is_some() || self.all_cpus || self.cpus.is_some()
    }

    /// Whether the recording may be more than one file.
    pub fn is_series(&self) -> bool {
        self.switch_at.is_some()
    }

    /// Makes whole stacks the default, at a rate that suits samples of up to 64 KiB.
    pub fn prefer_whole_stacks(&mut self) {
        if !self.has_chosen_stacks {
            self.call_graph = Some(CallGraph::Copy(LARGEST_COPY));
        }
        if matches!(self.call_graph, Some(CallGraph::Copy(_))) {
            self.sampling().usual_frequency = Some(COPYING_FREQUENCY);
        }
    }

    fn sampling(&mut self) -> &mut Sampling {
        &mut self.settings.sampling
    }

    /// Checks the flags against each other. `warn` hears of any that gives way to another, as it does in perf.
    pub fn into_settings(mut self, warn: &dyn Fn(&str)) -> Result<Settings> {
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
        self.settle_waiting()?;
        self.settle_files()?;
        self.sampling().only_mode = self.modes.first().copied();
        self.sampling().call_graph = self.call_graph;
        let target = self.target(warn)?;
        let command_line = std::env::args_os().map(|word| word.to_string_lossy().into()).collect();
        let program = std::env::args_os().next().map(PathBuf::from).unwrap_or_default();
        let cycles_may_fall_back = program.file_name().is_some_and(|name| name == "perf");
        Ok(Settings { target, cycles_may_fall_back, command: self.command, command_line, ..self.settings })
    }

    fn settle_waiting(&mut self) -> Result<()> {
        if self.wall {
            self.prefer_whole_stacks();
        }
        let (is_copied, settings) = (matches!(self.call_graph, Some(CallGraph::Copy(_))), &mut self.settings);
        let has_own_stacks =
            settings.events.texts().any(|text| text.contains("call-graph=dwarf") || text.contains("stack-size="));
        let watches_some = self.cpus.is_some() || !settings.cgroups.is_empty();
        let conflicts = [
            (
                settings.raw_stacks && !is_copied && !has_own_stacks,
                "--raw-stacks keeps the copies that --call-graph dwarf takes; add that",
            ),
            (self.wall && self.off_cpu, "--wall has all that --off-cpu has, as one event; give one"),
            (
                self.wall && !settings.events.is_empty(),
                "--wall samples time; for other events beside waiting, use --off-cpu",
            ),
            (
                self.wall && (!is_copied || settings.raw_stacks),
                "--wall unwinds its stacks while recording; for another kind, use --off-cpu",
            ),
            (
                self.wall && self.modes.contains(&Mode::Kernel),
                "--wall is about all of a thread's time; leave out --all-kernel",
            ),
            (
                (self.wall || self.off_cpu) && watches_some,
                "with -C or -G, a thread that runs elsewhere would seem to wait; use -a or -p",
            ),
        ];
        conflicts.into_iter().find(|(applies, _)| *applies).map_or(Ok(()), |(_, conflict)| Err(anyhow!(conflict)))?;
        settings.waiting = self.wall.then_some(Waiting::Together).or(self.off_cpu.then_some(Waiting::Apart));
        if self.wall {
            settings.events.push("cpu-clock");
        }
        Ok(())
    }

    fn settle_files(&mut self) -> Result<()> {
        let (size, time) = self.switch_at.unwrap_or_default();
        let settings = &mut self.settings;
        if self.max_files.is_some() && self.switch_at.is_none() {
            bail!("--switch-max-files limits the files of --switch-output; add that");
        }
        if settings.overwrites && (size.is_some() || settings.max_size.is_some()) {
            bail!("with --overwrite, -m sets how much is kept; leave out the other size");
        }
        let on_switch: fn(&std::path::Path) = match self.quiet {
            true => |_| (),
            false => |path| notice(format_args!("wrote {}", path.display())),
        };
        let max_files = self.max_files.map(|count| count as usize);
        settings.switching = self.switch_at.map(|_| Switching { size, time, max_files, on_switch });
        Ok(())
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
