//! The flags of `export`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use tachy_export::{By, WeighBy};

use crate::flags::Action::{Path as PathValue, Switch, Toggle, Value};
use crate::flags::{Flag, UsageError, flag, number, percentage, suggestion};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Folded,
    Svg,
    Pprof,
    Firefox,
    Speedscope,
    Parquet,
}

/// Each format's name, and what its files' names end in before any `.gz`. The first that fits is taken.
const FORMATS: [(Format, &str, &[&str]); 6] = [
    (Format::Folded, "folded", &[".folded", ".collapsed"]),
    (Format::Svg, "svg", &[".svg"]),
    (Format::Pprof, "pprof", &[".pb", ".pprof"]),
    (Format::Speedscope, "speedscope", &[".speedscope.json", ".speedscope"]),
    (Format::Firefox, "firefox", &[".json"]),
    (Format::Parquet, "parquet", &[".parquet"]),
];
const NAMES: &str = "folded, svg, pprof, firefox, speedscope or parquet";

#[derive(Default)]
pub(super) struct Options {
    format: Option<Format>,
    pub output: Option<PathBuf>,
    pub event: Option<String>,
    pub weigh_by: Option<WeighBy>,
    pub by: Option<By>,
    pub inverted: bool,
    pub title: Option<String>,
    pub percent_limit: Option<f64>,
    pub inline: Option<bool>,
    pub lines: bool,
    pub addresses: bool,
    pub max_stack: Option<usize>,
    pub is_about_memory: bool,
    pub own_only: bool,
    pub hide_unresolved: bool,
    pub dsos: Vec<String>,
    pub symbol_part: Option<String>,
    pub quiet: bool,
    pub verbose: bool,
}

#[rustfmt::skip]
pub(super) const FLAGS: &[Flag<Options>] = &[
    flag("format", Value("folded|svg|pprof|firefox|speedscope|parquet", |o, text| set(&mut o.format, format(text))), "What to write [by the output's name]"),
    flag("o output", PathValue("FILE", |o, path| o.output = Some(path)), "Where to write, compressed if it ends in .gz [-, standard output]"),
    flag("e event", Value("NAME", |o, text| set(&mut o.event, Ok(text.into()))), "The event to export [the first with samples; for parquet, all]"),
    flag("weight", Value("WHAT", |o, text| set(&mut o.weigh_by, weigh_by(text))), "What a sample weighs: its period, or one with `samples` [period]"),
    flag("by", Value("comm|process|thread|none", |o, text| set(&mut o.by, by(text))), "What is kept apart [comm for folded and svg, else thread]"),
    flag("G inverted", Switch(|o| o.inverted = true), "svg: join stacks from their innermost frames"),
    flag("title", Value("TEXT", |o, text| set(&mut o.title, Ok(text.into()))), "svg, firefox, speedscope: the profile's name [the recording's]"),
    flag("percent-limit", Value("PERCENT", |o, text| set(&mut o.percent_limit, percentage(text))), "svg: leave out smaller frames [0.01]"),
    flag("inline", Toggle(|o, on| o.inline = Some(on)), "Give inlined functions frames of their own [with copied stacks]"),
    flag("lines", Toggle(|o, on| o.lines = on), "Give frames their source file and line"),
    flag("addresses", Toggle(|o, on| o.addresses = on), "Show code without a name by its address, not only its file"),
    flag("max-stack", Value("N", |o, text| set(&mut o.max_stack, number(text))), "Use only the N innermost frames of a stack"),
    flag("mem-mode", Switch(|o| o.is_about_memory = true), "Count accesses to memory, each by its latency"),
    flag("children", Toggle(|o, on| o.own_only = !on), "Filters on code also take what it called [on; --no-children]"),
    flag("U hide-unresolved", Toggle(|o, on| o.hide_unresolved = on), "Leave out code that is in no known function"),
    flag("symbol-filter", Value("TEXT", |o, text| set(&mut o.symbol_part, Ok(text.into()))), "Only functions whose name has this in it"),
    flag("d", Value("FILES", |o, text| { o.dsos.push(text.into()); Ok(()) }), "Short for --dsos"),
    flag("q quiet", Switch(|o| o.quiet = true), "Warn only of damage"),
    flag("v verbose", Switch(|o| o.verbose = true), "Name every missing file"),
];

fn set<T>(option: &mut Option<T>, value: Result<T>) -> Result<()> {
    *option = Some(value?);
    Ok(())
}

fn format(text: &str) -> Result<Format> {
    match FORMATS.iter().find(|(_, name, _)| name.eq_ignore_ascii_case(text)) {
        Some((format, ..)) => Ok(*format),
        None => bail!("`{text}` is not {NAMES}{}", suggestion(text, FORMATS.map(|(_, name, _)| name))),
    }
}

fn weigh_by(text: &str) -> Result<WeighBy> {
    match text {
        "period" => Ok(WeighBy::Period),
        "samples" | "sample" | "count" => Ok(WeighBy::Samples),
        _ => bail!("give `period` or `samples`, not `{text}`"),
    }
}

fn by(text: &str) -> Result<By> {
    match text {
        "comm" => Ok(By::Comm),
        "process" => Ok(By::Process),
        "thread" => Ok(By::Thread),
        "none" => Ok(By::Nothing),
        _ => bail!("give `comm`, `process`, `thread` or `none`, not `{text}`"),
    }
}

impl Options {
    fn output_name(&self) -> String {
        self.output.as_deref().unwrap_or(Path::new("")).to_string_lossy().to_lowercase()
    }

    /// The format, once the flags have been checked against it.
    pub fn format(&self) -> Result<Format, UsageError> {
        let name = self.output_name();
        let stem = name.strip_suffix(".gz").unwrap_or(&name);
        let by_name = FORMATS.iter().find(|(.., endings)| endings.iter().any(|ending| stem.ends_with(ending)));
        let Some(format) = self.format.or(by_name.map(|(format, ..)| *format)) else {
            return Err(UsageError(format!("give --format {NAMES}, or a name that says it, such as -o flame.svg")));
        };
        let (is_picture, is_table) = (format == Format::Svg, format == Format::Parquet);
        let has_title = matches!(format, Format::Svg | Format::Firefox | Format::Speedscope);
        let misfits = [
            (self.inverted && !is_picture, "--inverted is for svg; the readers of other formats invert for themselves"),
            (self.percent_limit.is_some() && !is_picture, "--percent-limit is for svg; other formats keep every stack"),
            (self.title.is_some() && !has_title, "--title is for svg, firefox and speedscope; leave it out"),
            (
                is_table && (self.weigh_by.is_some() || self.by.is_some() || self.is_about_memory),
                "parquet has each sample's period, latency and thread; leave out --weight, --by and --mem-mode",
            ),
            (
                is_table && stem != name,
                "parquet compresses itself, and cannot be read from a .gz; leave that ending out",
            ),
        ];
        misfits.into_iter().find(|(is_so, _)| *is_so).map_or(Ok(format), |(_, message)| Err(UsageError(message.into())))
    }

    /// Whether the output goes through gzip.
    pub fn compresses(&self, format: Format) -> bool {
        format == Format::Pprof || self.output_name().ends_with(".gz")
    }
}
