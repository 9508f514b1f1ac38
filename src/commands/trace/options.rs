//! `trace`'s flags and config keys.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use tachy_syscalls::{Selection, Settings};

use super::USAGE;
use crate::commands::record::values::{cpus, task_ids};
use crate::config::Config;
use crate::flags::Action::{Optional, Path, Refused, Switch, Toggle, Value};
use crate::flags::{self, Flag, UsageError, flag, number, table};

const MAJOR_FAULTS: &str = "major-faults";
const MINOR_FAULTS: &str = "minor-faults";
const WIDEST_CALL: usize = 1000;

#[derive(Default)]
pub(super) struct Options {
    /// What is shown, but for which events and calls.
    pub settings: Settings,
    /// The calls that `-e` and `--syscalls` named.
    pub calls: Option<Selection>,
    /// The other events of `-e`, each with its filters.
    pub events: Vec<(String, Vec<String>)>,
    /// How many of those the last `-e` gave.
    latest_events: usize,
    /// Those of the config, which do not take the place of calls.
    pub added_events: Option<String>,
    pub faults: Vec<&'static str>,
    /// The flags that `record` has too, as it spells them.
    pub for_record: Vec<OsString>,
    /// The first of those that makes no sense for a recording that exists.
    live_flag: Option<&'static str>,
    pub cgroup: Option<String>,
    pub input: Option<PathBuf>,
    pub output: Option<PathBuf>,
    pub verbose: bool,
    pub is_forced: bool,
    /// The settings as the config left them.
    configured: Settings,
}

#[rustfmt::skip]
const FLAGS: &[Flag<Options>] = &[
    flag("e event expr", Value("LIST", Options::add_events), "System calls, globs of them, and other events; after `!`, calls to leave out")
        .differs("a name that is no call and no event is an error"),
    flag("filter", Value("FILTER", Options::add_filter), "Keep only these hits of the last -e's tracepoints")
        .differs("values are numbers or strings, as the kernel takes them, not names of constants"),
    flag("syscalls", Switch(|o| _ = o.calls.get_or_insert_default()), "Show system calls beside the events of -e and -F"),
    flag("F pf", Optional("all|maj|min", Options::add_faults), "Show page faults [maj]"),
    flag("p pid", Value("PID,...", |o, v| task_ids(v).map(|ids| { o.settings.processes.extend(ids); o.pass("pid", v) })), "Trace these processes"),
    flag("t tid", Value("TID,...", |o, v| task_ids(v).map(|ids| { o.settings.threads.extend(ids); o.pass("tid", v) })), "Trace these threads"),
    flag("C cpu", Value("LIST", |o, v| cpus(v).map(|cpus| { o.settings.cpus = cpus; o.pass("cpu", v) })), "Trace what runs on these CPUs"),
    flag("a all-cpus", Switch(|o| o.for_record.push("--all-cpus".into())), "Trace the whole machine, which is the default without a command"),
    flag("u uid", Value("USER", |o, v| o.pass_live("uid", v)), "Trace a user's processes"),
    flag("G cgroup", Value("NAME", Options::set_cgroup), "Trace one cgroup").differs("it applies to all events, wherever it stands"),
    flag("no-inherit", Toggle(Options::set_no_inherit), "Do not follow new threads and children"),
    flag("D delay", Value("MS", |o, v| o.pass_live("delay", v)), "Wait this long before tracing"),
    flag("m mmap-pages", Value("PAGES|SIZE", |o, v| o.pass_live("mmap-pages", v)), "Each buffer's size, in pages or with B, K, M or G"),
    flag::<Options>("filter-pids", Value("PID,...", |o, v| task_ids(v).map(|ids| o.settings.left_out.extend(ids))), "Leave these processes or threads out")
        .differs("a process's id stands for all its threads"),
    flag("duration", Value("MS", Options::set_duration), "Show only calls that took at least this long"),
    flag("failure", Toggle(|o, on| o.settings.only_failures = on), "Show only calls that failed"),
    flag::<Options>("max-events", Value("N", |o, v| number(v).map(|most| o.settings.most_events = Some(most))), "Stop after showing this many")
        .differs("a call that takes two lines counts once"),
    flag("switch-on", Value("EVENT", |o, v| { o.settings.window.on = Some(v.into()); Ok(()) }), "Show nothing until this event of -e"),
    flag("switch-off", Value("EVENT", |o, v| { o.settings.window.off = Some(v.into()); Ok(()) }), "Show nothing after this event of -e"),
    flag("show-on-off-events", Toggle(|o, on| o.settings.window.shows_switches = on), "Show those two as well"),
    flag::<Options>("s summary", Toggle(|o, on| (o.settings.summary, o.settings.omits_lines) = (on, on)), "Show only each thread's statistics")
        .differs("a child's return from fork is not counted as a call, and rt_sigreturn is"),
    flag::<Options>("S with-summary", Toggle(|o, on| o.settings.summary = on), "Show the calls, then those statistics")
        .differs("a child's return from fork is not counted as a call, and rt_sigreturn is"),
    flag("errno-summary", Toggle(|o, on| o.settings.errno_summary = on), "Count each error in the statistics; alone, it implies -s"),
    flag("sched", Toggle(|o, on| o.settings.runtime = on), "Add each thread's time on a CPU to the statistics"),
    flag("call-graph", Value("dwarf[,BYTES]|fp[,DEPTH]|lbr", |o, v| { o.pass("call-graph", v); Ok(()) }), "Show each event's call stack, taken this way"),
    flag("max-stack", Value("N", |o, v| number(v).map(|most| o.settings.most_frames = Some(most))), "Show at most N frames; implies --call-graph dwarf"),
    flag("min-stack", Value("N", |o, v| number(v).map(|least| o.settings.least_frames = least)), "Show only events with N frames or more; implies it too"),
    flag("kernel-syscall-graph", Toggle(|o, on| o.settings.kernel_frames = on), "Show the kernel's frames in the stacks of calls; implies it too"),
    flag("T time", Toggle(|o, on| o.settings.style.full_time = on), "Show the clock's own times, not those since the first event"),
    flag("comm", Toggle(|o, on| o.settings.style.comm = on), "Show each thread's name, which is the default"),
    flag("libtraceevent_print", Toggle(|o, on| o.settings.style.kernel_text = on), "Show tracepoints as the kernel words them"),
    flag("print-sample", Toggle(|o, on| o.settings.style.samples = on), "Also show each sample's event, time, thread and CPU"),
    flag("tool_stats", Toggle(|o, on| o.settings.tool_stats = on), "End with how many strings were read, and paths taken from /proc"),
    flag("i input", Path("FILE", |o, path| o.input = Some(path)), "Show a recording of `trace record`; - is standard input"),
    flag("o output", Path("FILE", |o, path| o.output = Some(path)), "Write here, not to standard error; - is standard output"),
    flag("v verbose", Switch(|o| o.verbose = true), "Say which events are opened, and list all files that lack symbols"),
    flag("f force", Switch(|o| o.is_forced = true), crate::input::FORCE_HELP),
    flag("sort-events", Switch(|_| ()), "Put events in time order, which is always done"),
    flag::<Options>("proc-map-timeout", Value("MS", |_, v| number::<u32>(v).map(drop)), "No effect: a process's mappings are always read in full")
        .differs("mappings are always read in full"),
    flag("force-btf", Refused, "it prints the structures that perf's BPF program copies, and tachy uses no BPF"),
];

impl Options {
    /// Also returns the operands.
    pub fn parse(args: Vec<OsString>) -> Result<(Self, Vec<OsString>)> {
        let mut options = Self::default();
        options.configure(&Config::load()?)?;
        let operands = flags::parse(&USAGE, args, &mut [table(FLAGS, &mut options)])?;
        let settings = &mut options.settings;
        if settings.errno_summary && !settings.summary {
            (settings.summary, settings.omits_lines) = (true, true);
        }
        Ok((options, operands))
    }

    fn configure(&mut self, config: &Config) -> Result<()> {
        let style = &mut self.settings.style;
        for (key, value) in [
            ("trace.show_timestamp", &mut style.time),
            ("trace.show_duration", &mut style.duration),
            ("trace.show_arg_names", &mut style.names),
            ("trace.show_zeros", &mut style.zeros),
            ("trace.show_prefix", &mut style.prefixes),
        ] {
            *value = config.switch(key)?.unwrap_or(*value);
        }
        style.width = config.get("trace.args_alignment", number)?.unwrap_or(style.width).min(WIDEST_CALL);
        let is_kernels = |text: &str| match &text.to_lowercase()[..] {
            "libtraceevent" => Ok(true),
            "libbeauty" => Ok(false),
            _ => bail!("`{text}` is not libbeauty or libtraceevent"),
        };
        style.kernel_text = config.get("trace.tracepoint_beautifiers", is_kernels)?.unwrap_or(false);
        self.added_events = config.get("trace.add_events", |text| Ok(without_bpf(text)))?.filter(|it| !it.is_empty());
        self.for_record.extend(config.switch("trace.no_inherit")?.filter(|on| *on).map(|_| "--no-inherit".into()));
        self.configured = self.settings.clone();
        Ok(())
    }

    fn pass(&mut self, flag: &str, value: &str) {
        self.for_record.push(format!("--{flag}={value}").into());
    }

    fn pass_live(&mut self, flag: &'static str, value: &str) -> Result<()> {
        self.live_flag.get_or_insert(flag);
        self.pass(flag, value);
        Ok(())
    }

    fn set_no_inherit(&mut self, on: bool) {
        self.live_flag = self.live_flag.or(on.then_some("no-inherit"));
        self.for_record.push(if on { "--no-inherit" } else { "--inherit" }.into());
    }

    fn set_cgroup(&mut self, name: &str) -> Result<()> {
        ensure!(!name.contains(',') && self.cgroup.as_deref().is_none_or(|earlier| earlier == name), "give one cgroup");
        if self.cgroup.replace(name.into()).is_some() { Ok(()) } else { self.pass_live("cgroup", name) }
    }

    fn set_duration(&mut self, text: &str) -> Result<()> {
        let milliseconds = number::<f64>(text).ok().filter(|it| it.is_finite() && *it >= 0.0);
        let milliseconds = milliseconds.with_context(|| format!("`{text}` is not milliseconds, such as 0.5"))?;
        self.settings.least_duration = (milliseconds > 0.0).then_some((milliseconds * 1e6) as u64);
        Ok(())
    }

    fn add_faults(&mut self, kind: Option<&str>) -> Result<()> {
        self.faults.extend(match kind.unwrap_or("maj") {
            "all" => &[MAJOR_FAULTS, MINOR_FAULTS][..],
            "maj" => &[MAJOR_FAULTS],
            "min" => &[MINOR_FAULTS],
            other => bail!("`{other}` is not all, maj or min; if it is the command, put `--` before it"),
        });
        self.faults.sort_unstable();
        self.faults.dedup();
        Ok(())
    }

    fn add_events(&mut self, list: &str) -> Result<()> {
        // That prefix is strace's.
        let list = list.strip_prefix("trace=").unwrap_or(list);
        let (mut is_negated, before) = (false, self.events.len());
        for word in split_events(list) {
            is_negated |= word.starts_with('!');
            let (word, mut calls) = (word.trim_start_matches('!'), self.calls.clone().unwrap_or_default());
            ensure!(!word.is_empty(), "`{list}` has an empty name");
            match calls.add(word, is_negated) {
                true => self.calls = Some(calls),
                false => self.events.push((word.into(), Vec::new())),
            }
        }
        self.latest_events = self.events.len() - before;
        Ok(())
    }

    fn add_filter(&mut self, filter: &str) -> Result<()> {
        ensure!(
            self.latest_events > 0,
            "it must follow an -e of tracepoints; for a call, that is syscalls:sys_enter_NAME"
        );
        self.events.iter_mut().rev().take(self.latest_events).for_each(|(_, filters)| filters.push(filter.into()));
        Ok(())
    }

    /// The calls that are wanted: all of them, unless only other events were asked for.
    pub fn wanted_calls(&self) -> Option<Selection> {
        self.calls.clone().or_else(|| (self.events.is_empty() && self.faults.is_empty()).then(Selection::default))
    }

    pub fn for_replay(&self) -> Settings {
        let mut settings = Settings { calls: self.wanted_calls(), ..self.settings.clone() };
        if self.calls.is_some() || settings.calls.is_none() {
            let events = self.events.iter().map(|(text, _)| &text[..]).chain(self.faults.iter().copied());
            settings.events = Some(events.map(Into::into).collect());
        }
        settings
    }

    /// Whether a flag says which frames to show.
    pub fn chooses_frames(&self) -> bool {
        self.settings.most_frames.is_some() || self.settings.least_frames > 0 || self.settings.kernel_frames
    }

    pub fn asks_for_stacks(&self) -> bool {
        self.chooses_frames() || self.for_record.iter().any(|flag| flag.as_encoded_bytes().starts_with(b"--call-graph"))
    }

    pub fn check_for_replay(&self) -> Result<(), UsageError> {
        let filter = self.events.iter().any(|(_, filters)| !filters.is_empty()).then_some("filter");
        match self.live_flag.or(filter) {
            Some(flag) => Err(UsageError(format!("--{flag} cannot go with -i; give it to `trace record`"))),
            None => Ok(()),
        }
    }

    pub fn check_for_recording(&self) -> Result<(), UsageError> {
        let Settings { processes, threads, cpus, left_out, runtime, .. } = self.settings.clone();
        if self.settings == (Settings { processes, threads, cpus, left_out, runtime, ..self.configured.clone() }) {
            return Ok(());
        }
        Err(UsageError("`trace record` shows nothing, so give the flags that say what is shown to `trace -i`".into()))
    }
}

/// Splits at the commas that are not among an event's terms or in a group.
fn split_events(list: &str) -> Vec<&str> {
    let (mut words, mut start) = (Vec::new(), 0);
    for (end, _) in list.match_indices(',') {
        let word = &list[start..end];
        let is_open = |(open, close)| word.matches(open).count() > word.matches(close).count();
        // Other slashes are a path's, or come before a watchpoint's length.
        let has_only_terms = !word.starts_with("mem:") && !word.starts_with("usdt:") && !word.contains("probe:");
        let is_in_terms = has_only_terms && word.matches('/').count() % 2 == 1
            || word.rsplit_once('/').is_some_and(|(_, last)| last.contains('='));
        if !is_in_terms && ![('{', '}'), ('(', ')'), ('<', '>')].into_iter().any(is_open) {
            words.push(word.trim());
            start = end + 1;
        }
    }
    words.push(list[start..].trim());
    words
}

/// Older config files name the BPF program with which perf read strings.
fn without_bpf(events: &str) -> String {
    let (programs, others): (Vec<_>, Vec<_>) =
        events.split(',').partition(|it| it.ends_with(".o") || it.ends_with(".c"));
    for program in programs {
        crate::notice::notice(format_args!(
            "trace.add_events: {program} is not loaded, since strings are read without BPF"
        ));
    }
    others.join(",")
}

#[cfg(test)]
mod tests {
    #[test]
    fn commas_within_an_event_do_not_end_it() {
        let events = [
            "read",
            "cpu/edge,event=1,inv/u",
            "{cycles,instructions}",
            "uprobe:./a:f",
            "mem:0x10/8",
            "a:b/nr=1,inherit/",
            "x",
        ];
        assert_eq!(super::split_events(&events.join(",")), events);
    }
}
