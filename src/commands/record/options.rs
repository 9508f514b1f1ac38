//! What `record`'s flags said, and the settings that they add up to.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use tachy_events::EventList;
use tachy_format::SampleType as Field;
use tachy_kernel::{CallGraph, LARGEST_COPY, Mode, Rate, Sampling, Subject, Target};
use tachy_recorder::{Settings, Switching, WRITER_NAME, Waiting};

use super::usual::Usual;
use super::{control, registers};
use crate::flags::{self, Flag, Help, Table, Usage, table};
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
    pub(super) call_graph: Option<CallGraph>,
    pub(super) has_chosen_stacks: bool,
    pub quiet: bool,
    pub verbose: bool,
    pub(super) settings: Settings,
    pub(super) frequency: Option<Rate>,
    pub(super) period: Option<u64>,
    pub(super) modes: Vec<Mode>,
    pub(super) processes: Vec<i32>,
    pub(super) threads: Vec<i32>,
    pub(super) user: Option<u32>,
    pub(super) all_cpus: bool,
    pub(super) cpus: Option<Vec<u32>>,
    pub(super) per_thread: bool,
    pub(super) inherit: Option<bool>,
    pub(super) off_cpu: bool,
    pub(super) wall: bool,
    pub(super) switch_at: Option<(Option<u64>, Option<Duration>)>,
    pub(super) max_files: Option<u64>,
    pub(super) switch_events: EventList,
    pub(super) stamps_name: bool,
    pub(super) usual: Usual,
    pub(super) chain_modes: Vec<Mode>,
    pub(super) control: Option<String>,
    pub(super) verbosity: usize,
    pub(super) fills_cache: Option<bool>,
    pub(super) is_dry_run: bool,
    /// Stacks are cut on purpose, so that is no shortfall.
    pub(super) is_shallow: bool,
    pub(super) lists_registers: bool,
    has_stray_exclusion: bool,
}

/// The flags that a command has beside `record`'s.
pub(crate) struct OwnFlags<'a> {
    pub table: Box<dyn Table + 'a>,
    /// The names of flags of `record`'s, each with the names that it has in this command, if any.
    pub respellings: &'a [(&'static str, Option<&'static str>)],
}

impl Options {
    /// Reads the command line of a command that records.
    pub fn parse(usage: &Usage, args: Vec<OsString>) -> Result<Self> {
        Self::parse_beside(usage, args, None)
    }

    /// The same for a command that has flags of its own. As in perf, those after its `--` are `record`'s alone.
    pub fn parse_beside(usage: &Usage, mut args: Vec<OsString>, own: Option<OwnFlags<'_>>) -> Result<Self> {
        let (usual, mut tags) =
            (Usual::read(if usage.name == "top" { "top" } else { "record" })?, TagOptions::default());
        let mut options = Self { usual, ..Self::default() };
        options.sampling().omit_build_ids = usual.omits_build_ids;
        if let Some(OwnFlags { table: own, respellings }) = own {
            let respell = |flag: Flag<Self>| match respellings.iter().find(|(names, _)| *names == flag.names) {
                Some((_, names)) => names.map(|names| Flag { names, ..flag }),
                None => Some(flag),
            };
            let shared = Vec::from_iter(super::flags::all().into_iter().filter_map(respell)).leak();
            args = flags::parse(usage, args, &mut [own, table(shared, &mut options), table(TAG_FLAGS, &mut tags)])?;
        }
        let all = super::flags::all().leak();
        let command = flags::parse(usage, args, &mut [table(all, &mut options), table(TAG_FLAGS, &mut tags)])?;
        if options.lists_registers {
            return Err(Help(registers::list()).into());
        }
        (options.command, options.settings.tagging) = (command, tags.into_tagging()?);
        Ok(options)
    }

    /// Whether a flag says what to watch.
    pub fn has_target(&self) -> bool {
        let lists = self.processes.len() + self.threads.len() + self.settings.cgroups.len();
        lists > 0 || self.user.is_some() || self.all_cpus || self.cpus.is_some()
    }

    /// Whether the recording may be more than one file, or get another name.
    pub fn is_series(&self) -> bool {
        self.switch_at.is_some() || !self.switch_events.is_empty() || self.stamps_name
    }

    pub fn omits_samples(&self) -> bool {
        self.settings.sampling.omit_samples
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

    /// Takes it that stacks of this depth are all that is wanted, unless a flag has asked for others.
    pub fn accept_depth(mut self, depth: usize) -> Self {
        self.is_shallow = self.call_graph == Some(CallGraph::FramePointers(depth.try_into().ok()));
        self
    }

    pub(super) fn sampling(&mut self) -> &mut Sampling {
        &mut self.settings.sampling
    }

    pub(super) fn set_periods(&mut self, on: bool) {
        self.sampling().fields.set(Field::PERIOD, on);
        self.sampling().omit_periods = !on;
    }

    /// The kernel's filters know threads, not processes, and the writer has no id yet.
    pub(super) fn exclude_self(&mut self) {
        let filter = format!("common_pid != {} && COMM != \"{WRITER_NAME}\"", std::process::id());
        self.has_stray_exclusion |= self.settings.events.filter(&filter).is_err();
    }

    /// Checks the flags against each other. `warn` hears of any that gives way to another, as it does in perf.
    pub fn into_settings(mut self, warn: &dyn Fn(&str)) -> Result<Settings> {
        self.sampling().rate = match (self.frequency, self.period) {
            (Some(_), Some(_)) => bail!("-F and -c both set the rate; give one"),
            (frequency, period) => frequency.or(period.map(Rate::Period)).unwrap_or_default(),
        };
        if self.modes.contains(&Mode::User) && self.modes.contains(&Mode::Kernel) {
            bail!("--all-user and --all-kernel (in top, -K and -U) leave nothing to sample; give one");
        }
        if self.call_graph == Some(CallGraph::Lbr) && !self.sampling().branches.is_empty() {
            bail!("--call-graph lbr needs the hardware that -b and -j use; use --call-graph fp with them");
        }
        self.settle_extras()?;
        self.settle_waiting()?;
        self.settle_files()?;
        if !self.chain_modes.is_empty() && !self.off_cpu && self.call_graphs().next().is_none() {
            warn("--user-callchains and --kernel-callchains choose among the frames of stacks; add -g to record any");
        }
        self.sampling().only_mode = self.modes.first().copied();
        let target = self.target(warn)?;
        let command_line = std::env::args_os().map(|word| word.to_string_lossy().into()).collect();
        let cycles_may_fall_back = crate::invocation::is_perf();
        Ok(Settings { target, cycles_may_fall_back, command: self.command, command_line, ..self.settings })
    }

    /// The ways of taking stacks that the flags and the events' own terms ask for.
    fn call_graphs(&self) -> impl Iterator<Item = CallGraph> {
        let Settings { events, sampling, .. } = &self.settings;
        events.terms().filter_map(|terms| sampling.call_graph_of(&terms)).chain(self.call_graph)
    }

    fn settle_extras(&mut self) -> Result<()> {
        let (Settings { sampling, delay, copies_kernel, .. }, chains) = (&self.settings, &self.chain_modes);
        let waits = self.wall || self.off_cpu;
        let conflicts = [
            (self.has_stray_exclusion, "--exclude-perf applies to the tracepoints of the -e before it; add one"),
            (
                *delay == Duration::MAX && self.control.is_none(),
                "with -D -1 only --control can start the sampling; add it",
            ),
            (
                chains.contains(&Mode::User) && chains.contains(&Mode::Kernel),
                "--user-callchains and --kernel-callchains leave no frames; give one",
            ),
            (
                waits && chains.contains(&Mode::Kernel),
                "waits are shown at their user frames; leave out --kernel-callchains",
            ),
            (self.wall && (sampling.omit_samples || sampling.omit_periods), "--wall needs samples and their periods"),
            (*copies_kernel && self.is_series(), "--kcore writes one folder, so it cannot go with a series of files"),
        ];
        conflicts.into_iter().find(|(applies, _)| *applies).map_or(Ok(()), |(_, conflict)| Err(anyhow!(conflict)))?;
        self.sampling().chain_mode = self.chain_modes.first().copied();
        self.settings.on_news = Some(control::listener(self.quiet, self.verbosity));
        Ok(())
    }

    fn settle_waiting(&mut self) -> Result<()> {
        if self.wall {
            self.prefer_whole_stacks();
        }
        self.sampling().call_graph = self.call_graph;
        let has_copies = self.call_graphs().any(|how| matches!(how, CallGraph::Copy(_)));
        let (is_copied, settings) = (matches!(self.call_graph, Some(CallGraph::Copy(_))), &mut self.settings);
        let watches_some = self.cpus.is_some() || !settings.cgroups.is_empty();
        let conflicts = [
            (
                settings.raw_stacks && !has_copies,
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
        let (is_series, on_request) = (self.is_series(), self.switch_at.is_some() || !self.switch_events.is_empty());
        let settings = &mut self.settings;
        if self.max_files.is_some() && !on_request {
            bail!("--switch-max-files limits the files of --switch-output; add that");
        }
        if settings.overwrites && (size.is_some() || settings.max_size.is_some()) {
            bail!("with --overwrite, -m sets how much is kept; leave out the other size");
        }
        let on_switch: fn(&std::path::Path) = match self.quiet || !on_request {
            true => |_| (),
            false => |path| notice(format_args!("wrote {}", path.display())),
        };
        let max_files = self.max_files.map(|count| count as usize);
        let events = self.switch_events.clone();
        settings.switching = is_series.then_some(Switching { on_request, events, size, time, max_files, on_switch });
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
