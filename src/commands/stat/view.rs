//! The flags that say how counts are summed and printed, live or from a file.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use tachy_counts::{Aggregation, Merge};
use tachy_render::stat::Layout;

use crate::commands::record::control::inherited;
use crate::config::Config;
use crate::flags::Action::{Attached, Path, Switch, Toggle, Value};
use crate::flags::{Flag, UsageError, flag, number};

#[derive(Default)]
pub(super) struct View {
    pub aggregation: Option<Aggregation>,
    pub merge: Merge,
    pub scale: Option<bool>,
    pub lists_runs: bool,
    pub clears: bool,
    pub summary: bool,
    pub repeats_cores: bool,
    pub metric_only: Option<bool>,
    pub quiet: bool,
    pub verbose: u8,
    /// Where the text goes. `stat record` takes it for the recording.
    pub output: Option<PathBuf>,
    separator: Option<String>,
    json: bool,
    groups_digits: Option<bool>,
    unmarked_summary: Option<bool>,
    /// What the config files say of those two. Unlike a flag, that is no mistake where it does not apply.
    usually_groups_digits: Option<bool>,
    is_summary_usually_unmarked: bool,
    append: bool,
    descriptor: Option<i32>,
}

#[rustfmt::skip]
pub(super) const VIEW_FLAGS: &[Flag<View>] = &[
    flag("A no-aggr", Switch(|o| o.aggregation = Some(Aggregation::Cpu)), "a count for each CPU"),
    flag("per-core", Switch(|o| o.aggregation = Some(Aggregation::Core)), "a count for each core"),
    flag("per-cache", Attached("LEVEL", |o, v| cache_level(v).map(|level| o.aggregation = Some(Aggregation::Cache(level)))), "a count for each cache of a level, such as L2 (default: the last)"),
    flag("per-cluster", Switch(|o| o.aggregation = Some(Aggregation::Cluster)), "a count for each cluster of cores"),
    flag("per-die", Switch(|o| o.aggregation = Some(Aggregation::Die)), "a count for each die"),
    flag("per-socket", Switch(|o| o.aggregation = Some(Aggregation::Socket)), "a count for each socket"),
    flag("per-node", Switch(|o| o.aggregation = Some(Aggregation::Node)), "a count for each NUMA node"),
    flag("per-thread", Switch(|o| o.aggregation = Some(Aggregation::Thread)), "a count for each thread of -p, -t or -a"),
    flag("global", Switch(|o| o.aggregation = Some(Aggregation::Global)), "one count for each event (the default, but for a file that was recorded otherwise)"),
    flag::<View>("no-merge", Switch(|o| o.merge = Merge::Nothing), "a count for each PMU that an event is on, and no sums").differs("CPUs are still summed, as in perf 6.1; perf 6.12 takes it for -A"),
    flag("hybrid-merge", Switch(|o| o.merge = Merge::Everything), "on a hybrid CPU, only the sum of the kinds of core"),
    flag("scale", Toggle(|o, on| o.scale = Some(on)), "scale up events that took turns on a counter (default; --no-scale)"),
    flag("x field-separator", Value("SEP", |o, v| { o.separator = Some(if v == "\\t" { "\t" } else { v }.into()); Ok(()) }), "print fields with SEP between them"),
    flag("j json-output json", Switch(|o| o.json = true), "print a JSON object on each line"),
    flag("B big-num", Toggle(|o, on| o.groups_digits = Some(on)), "put commas between thousands (default, but for the C locale)"),
    flag("metric-only", Toggle(|o, on| o.metric_only = Some(on)), "print only metrics, a column for each (default with --topdown)"),
    flag("table", Switch(|o| o.lists_runs = true), "list the time of each run of -r"),
    flag("interval-clear", Switch(|o| o.clears = true), "clear the screen before each interval"),
    flag("summary", Switch(|o| o.summary = true), "print the sum of the intervals at the end"),
    flag("no-csv-summary", Toggle(|o, on| o.unmarked_summary = Some(on)), "leave the word summary out of that sum's CSV lines"),
    flag("o output", Path("FILE", |o, path| o.output = Some(path)), "print here, not on standard error; for stat record, the recording"),
    flag("append", Switch(|o| o.append = true), "add to the file of -o"),
    flag("log-fd", Value("N", |o, v| number(v).map(|fd| o.descriptor = Some(fd))), "print to this descriptor"),
    flag("quiet", Switch(|o| o.quiet = true), "print no counts or notices"),
    flag("v verbose", Switch(|o| o.verbose = o.verbose.saturating_add(1)), "also print raw readings; -vv adds each event's attribute"),
    flag("percore-show-thread", Switch(|o| o.repeats_cores = true), "with -A, show the count of a percore=1 event at each CPU of its core"),
];

fn cache_level(text: Option<&str>) -> Result<Option<u32>> {
    let level = |text: &str| text.strip_prefix(['L', 'l'])?.parse().ok().filter(|level| (1..=4).contains(level));
    text.map(|text| level(text).with_context(|| format!("`{text}` is not a level from L1 to L4"))).transpose()
}

impl View {
    /// Before any flag.
    pub fn configured() -> Result<Self> {
        let config = Config::load()?;
        Ok(Self {
            usually_groups_digits: config.switch("stat.big-num")?,
            is_summary_usually_unmarked: config.switch("stat.no-csv-summary")?.unwrap_or(false),
            ..Self::default()
        })
    }

    /// Whether the CSV lines of `--summary` start with that word.
    pub fn marks_summary(&self) -> bool {
        !self.unmarked_summary.unwrap_or(self.is_summary_usually_unmarked)
    }

    pub fn layout(&self) -> Result<Layout, UsageError> {
        let conflict = |message: &str| Err(UsageError(message.into()));
        match (&self.separator, self.json) {
            (Some(_), true) => conflict("-x and -j both set the layout; give one"),
            (Some(_), _) | (_, true) if self.groups_digits == Some(true) || self.lists_runs => {
                conflict("-B and --table are for the table, so they cannot go with -x or -j")
            }
            _ if self.output.is_some() && self.descriptor.is_some() => {
                conflict("-o and --log-fd both say where to print; give one")
            }
            _ if self.append && self.output.is_none() && self.descriptor.is_none() => {
                conflict("--append needs a file to print to; add -o")
            }
            _ if self.unmarked_summary == Some(true) && !(self.summary && self.separator.is_some()) => {
                conflict("--no-csv-summary changes the CSV lines of --summary; add -x and --summary")
            }
            (Some(separator), _) => Ok(Layout::Csv(separator.clone())),
            (_, true) => Ok(Layout::Json),
            _ => Ok(Layout::Table {
                groups_digits: self.groups_digits.or(self.usually_groups_digits).unwrap_or_else(has_locale),
            }),
        }
    }

    /// Whether counts go to standard error, among any messages.
    pub fn shares_stderr(&self) -> bool {
        self.output.as_ref().is_none_or(|path| path == "-")
            && self.descriptor.is_none_or(|number| number == libc::STDERR_FILENO)
    }

    pub fn uses_stdout(&self) -> bool {
        self.descriptor == Some(libc::STDOUT_FILENO)
    }

    /// Where counts go.
    pub fn open(&self) -> Result<File> {
        if let Some(number) = self.descriptor {
            return inherited(number).context("--log-fd");
        }
        let Some(path) = self.output.as_ref().filter(|path| *path != "-") else {
            return Ok(io::stderr().as_fd().try_clone_to_owned()?.into());
        };
        crate::destination::refuse_recording(path)?;
        let opened = if self.append { tachy_files::append(path) } else { tachy_files::overwrite(path) };
        let heading = if self.json || self.quiet { String::new() } else { tachy_render::stat::started_now() };
        match opened.and_then(|mut file| file.write_all(heading.as_bytes()).map(|()| file)) {
            Ok(file) => Ok(file),
            Err(error) => bail!("cannot write to {}: {error}; choose another place with -o", path.display()),
        }
    }
}

/// Scripts choose the C locale to get plain numbers from perf.
fn has_locale() -> bool {
    let mut names = ["LC_ALL", "LC_NUMERIC", "LANG"].into_iter().filter_map(|name| std::env::var(name).ok());
    names.find(|name| !name.is_empty()).is_some_and(|name| !matches!(name.split('.').next(), Some("C" | "POSIX")))
}
