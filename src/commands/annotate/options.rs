//! The flags of `annotate`.

use std::io::IsTerminal;

use anyhow::{Result, bail, ensure};
use tachy_analysis::annotate::{self, Syntax};
use tachy_analysis::profile::Grouping;
use tachy_render::annotate::{Arrows, Figure, Layout, PercentType, Style};

use crate::flags::Action::{Optional, Path, Refused, Switch, Toggle, Value};
use crate::flags::{Flag, UsageError, flag, number};

#[derive(Default)]
pub(super) struct Options {
    /// `--tui`, or a flag that asks for text.
    pub interactive: Option<bool>,
    pub json: bool,
    pub symbol: Option<String>,
    pub dsos: Vec<String>,
    pub model: annotate::Options,
    pub style: Style,
    pub percent_type: PercentType,
    pub percent_limit: f64,
    pub grouping: Grouping,
    pub skips_missing: bool,
    pub quiet: bool,
    pub verbose: bool,
    /// A program was named that is not run.
    pub names_a_tool: bool,
    samples: bool,
    period: bool,
    summary: bool,
    without_arrows: bool,
    colour: Option<bool>,
}

pub(super) const FLAGS: &[Flag<Options>] = &[
    flag("s symbol", Value("NAME", set_symbol), "The function [all that have samples, the hottest first]"),
    flag("d", Value("FILES", add_dsos), "Short for --dsos"),
    flag("tui", Switch(|o| o.interactive = Some(true)), "Browse, which is the default in a terminal"),
    flag("stdio", Switch(|o| o.interactive = Some(false)), "Print text, which is the default elsewhere"),
    flag(
        "stdio2",
        Switch(|o| (o.interactive, o.style.offsets) = (Some(false), true)),
        "Print text with labels for addresses, and blanks for zeros",
    ),
    flag("json", Switch(|o| o.json = true), "Print JSON"),
    flag("stdio-color", Optional("WHEN", set_colour), "always, never or auto [auto]"),
    flag("source", Toggle(|o, on| o.model.without_source = !on), "Show the source and inlined calls [on; --no-source]"),
    flag("arrows", Toggle(|o, on| o.without_arrows = !on), "Draw jumps in the margin [on; --no-arrows]"),
    flag("asm-raw", Toggle(|o, on| o.style.bytes = on), "Show each instruction's bytes"),
    flag("M disassembler-style", Value("STYLE", set_syntax), "att or intel, for x86 [att]"),
    flag("l print-line", Toggle(|o, on| o.summary = on), "Begin each function with its hot source lines"),
    flag("P full-paths", Toggle(|o, on| o.style.full_paths = on), "Show files with their folders"),
    flag("prefix", Path("DIR", |o, path| o.model.prefix = Some(path)), "Look for source files under this folder first"),
    flag("prefix-strip", Value("N", set_strip), "Take N folders off their paths there"),
    flag("n show-nr-samples", Toggle(|o, on| o.samples = on), "Show sample counts in place of percentages"),
    flag("show-total-period", Toggle(|o, on| o.period = on), "Show event counts in place of percentages"),
    flag(
        "percent-type",
        Value("TYPE", set_percent_type),
        "local (of the function) or global, then -period or -hits [local-period]",
    ),
    flag("percent-limit", Value("PERCENT", set_limit), "Leave out functions with less of all samples"),
    flag(
        "group",
        Toggle(|o, on| o.grouping = if on { Grouping::Together } else { Grouping::Apart }),
        "Show all events side by side [recorded groups; --no-group]",
    ),
    flag("skip-missing", Toggle(|o, on| o.skips_missing = on), "Leave out functions whose code cannot be had"),
    flag("skip-empty", Switch(|_| ()), "Leave out events without samples, which is always done"),
    flag("objdump addr2line", Path("PATH", |o, _| o.names_a_tool = true), "For perf's sake; neither program is run"),
    flag("q quiet", Switch(|o| o.quiet = true), "Warn only of damage"),
    flag("v verbose", Switch(|o| o.verbose = true), "Name every missing file"),
];

pub(super) const REFUSED: &[Flag<()>] = &[
    flag("gtk", Refused, "use --tui or --stdio"),
    flag("D dump-raw-trace", Refused, "use `tachy report -D`"),
    flag(
        "m modules ignore-vmlinux demangle-kernel",
        Refused,
        "the kernel's files are found by build id; see --symfs, --kallsyms and --vmlinux",
    ),
    flag("data-type type-stat insn-stat", Refused, "`tachy mem report` shows types and their fields"),
    flag("collapse group-by", Refused, "they take samples from their instructions; use them with `tachy report`"),
    flag("no-skip-empty", Refused, "an event without samples has no column"),
];

impl Options {
    /// Refuses flags that would have to be ignored.
    pub fn check(&self) -> Result<(), UsageError> {
        let refuse = |message: &str| Err(UsageError(message.into()));
        match &self.model.prefix {
            None if self.model.prefix_strip > 0 => refuse("--prefix-strip needs --prefix; `--prefix .` is this folder"),
            Some(prefix) if !prefix.is_dir() => {
                refuse(&format!("--prefix {}: not a folder; name the one that holds the source", prefix.display()))
            }
            _ if self.json && (self.interactive == Some(true) || self.style.offsets) => {
                refuse("give only one of --json, --tui and --stdio2")
            }
            _ => Ok(()),
        }
    }

    pub fn layout(&self) -> Layout {
        let asked = [(self.samples, Figure::Samples), (self.period, Figure::Period)];
        let figures: Vec<Figure> = asked.into_iter().filter_map(|(is_asked, it)| is_asked.then_some(it)).collect();
        let is_colourful =
            || std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty());
        Layout {
            style: self.style,
            figures: if figures.is_empty() { vec![Figure::Percent] } else { figures },
            percent_type: self.percent_type,
            lanes: if self.without_arrows { 0 } else { Arrows::USUAL_LANES },
            summary: self.summary,
            colour: self.colour.unwrap_or_else(is_colourful),
            quiet: self.quiet,
        }
    }
}

fn set_symbol(options: &mut Options, name: &str) -> Result<()> {
    options.symbol = Some(name.into());
    Ok(())
}

fn add_dsos(options: &mut Options, list: &str) -> Result<()> {
    options.dsos.push(list.into());
    Ok(())
}

fn set_colour(options: &mut Options, when: Option<&str>) -> Result<()> {
    options.colour = match when {
        None | Some("always") => Some(true),
        Some("never") => Some(false),
        Some("auto") => None,
        Some(other) => bail!("give always, never or auto, not `{other}`"),
    };
    Ok(())
}

fn set_syntax(options: &mut Options, style: &str) -> Result<()> {
    options.model.syntax = match style {
        "att" => Syntax::Att,
        "intel" => Syntax::Intel,
        other => bail!("give att or intel, not `{other}`"),
    };
    Ok(())
}

fn set_strip(options: &mut Options, text: &str) -> Result<()> {
    options.model.prefix_strip = number(text)?;
    Ok(())
}

fn set_percent_type(options: &mut Options, text: &str) -> Result<()> {
    let (first, second) = text.split_once('-').unwrap_or_default();
    let has = |word| first == word || second == word;
    ensure!(
        (has("local") || has("global")) && (has("period") || has("hits")),
        "give local-period, local-hits, global-period or global-hits, not `{text}`"
    );
    options.percent_type = PercentType { is_global: has("global"), counts_hits: has("hits") };
    Ok(())
}

fn set_limit(options: &mut Options, text: &str) -> Result<()> {
    options.percent_limit = number(text.strip_suffix('%').unwrap_or(text))?;
    ensure!((0.0..=100.0).contains(&options.percent_limit), "`{text}` is not between 0 and 100");
    Ok(())
}
