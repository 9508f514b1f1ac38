//! The flags of `annotate`.

use tachy_analysis::profile::Grouping;
use tachy_tui::AnnotationSettings;

use crate::commands::report::Colour;
use crate::flags::Action::{Attached, Optional, Refused, Switch, Toggle, Value};
use crate::flags::{Flag, UsageError, flag, percentage};
use crate::input::ListingOptions;

#[derive(Default)]
pub(super) struct Options {
    /// `--tui`, or a flag that asks for text.
    pub interactive: Option<bool>,
    pub json: bool,
    pub dumps: bool,
    /// `Some` if types are annotated, with the type if one is named.
    pub data_type: Option<Option<String>>,
    pub counts_types: bool,
    pub symbol: Option<String>,
    pub dsos: Vec<String>,
    pub listing: ListingOptions,
    pub percent_limit: f64,
    pub grouping: Grouping,
    pub keeps_empty: bool,
    pub skips_missing: bool,
    pub summary: bool,
    pub quiet: bool,
    pub verbose: bool,
    pub samples: Option<bool>,
    pub period: Option<bool>,
    offsets: bool,
    full_paths: bool,
    colour: Colour,
}

#[rustfmt::skip]
pub(super) const FLAGS: &[Flag<Options>] = &[
    flag("s symbol", Value("NAME", |o, name| { o.symbol = Some(name.into()); Ok(()) }), "The function [all that have samples, the hottest first]"),
    flag("d", Value("FILES", |o, list| { o.dsos.push(list.into()); Ok(()) }), "Short for --dsos"),
    flag("tui", Switch(|o| o.interactive = Some(true)), "Browse, which is the default in a terminal"),
    flag("stdio", Switch(|o| o.interactive = Some(false)), "Print text, which is the default elsewhere"),
    flag("stdio2", Switch(|o| (o.interactive, o.offsets) = (Some(false), true)), "Print text with labels for addresses, and blanks for zeros"),
    flag("json", Switch(|o| o.json = true), "Print JSON"),
    flag("stdio-color", Optional("WHEN", |o, when| Colour::parse(when).map(|it| o.colour = it)), "always, never or auto [auto]"),
    flag("l print-line", Toggle(|o, on| o.summary = on), "Begin each function with its hot source lines"),
    flag("P full-paths", Toggle(|o, on| o.full_paths = on), "Show files with their folders"),
    flag("n show-nr-samples", Toggle(|o, on| o.samples = Some(on)), "Show sample counts in place of percentages"),
    flag("show-total-period", Toggle(|o, on| o.period = Some(on)), "Show event counts in place of percentages"),
    flag("percent-limit", Value("PERCENT", |o, text| percentage(text).map(|it| o.percent_limit = it)), "Leave out functions with less of all samples"),
    flag("group", Toggle(|o, on| o.grouping = if on { Grouping::Together } else { Grouping::Apart }), "Show all events side by side [recorded groups; --no-group]"),
    flag("skip-missing", Toggle(|o, on| o.skips_missing = on), "Leave out functions whose code cannot be had"),
    flag::<Options>("skip-empty", Toggle(|o, on| o.keeps_empty = !on), "Give no column to an event without samples [on; --no-skip-empty]")
        .differs("it is the default"),
    flag::<Options>("data-type", Attached("TYPE", |o, name| { o.data_type = Some(name.map(Into::into)); Ok(()) }), "Annotate the structures that the sampled instructions touch, or this one")
        .differs("it prints text in a terminal too, for one event at a time, and only types that have members"),
    flag::<Options>("type-stat", Toggle(|o, on| o.counts_types = on), "With --data-type, say how many samples have a type")
        .differs("it counts samples, and does not list the steps of perf's own search that failed"),
    flag("D dump-raw-trace", Switch(|o| o.dumps = true), "Show every record in place of annotations"),
    flag("q quiet", Toggle(|o, on| o.quiet = on), "Warn only of damage"),
    flag("v verbose", Switch(|o| o.verbose = true), "Name every missing file"),
    flag("gtk", Refused, "there is no GTK browser; `tachy report --html` writes a page with the source"),
    flag("insn-stat", Refused, "it is a statistic for debugging perf's own search for types; --type-stat says how many were found"),
    flag("collapse group-by", Refused, "they take samples from their instructions; use them with `tachy report`"),
];

impl Options {
    /// Refuses flags that would have to be ignored.
    pub fn check(&self) -> Result<(), UsageError> {
        let refuse = |message: &str| Err(UsageError(message.into()));
        let is_drawn = self.interactive == Some(true);
        let is_about_code = self.summary || self.offsets || self.listing.changes_columns();
        match () {
            _ if self.json && (is_drawn || self.offsets) => refuse("give only one of --json, --tui and --stdio2"),
            _ if (self.dumps || self.data_type.is_some()) && (self.json || is_drawn) => {
                refuse("-D and --data-type are for text; `tachy mem report` has types with --json and --tui")
            }
            _ if is_drawn && (self.skips_missing || self.summary) => {
                refuse("-l and --skip-missing are for text; leave them out, or leave out --tui")
            }
            _ if self.data_type.is_some() && is_about_code => refuse(
                "-l, --stdio2, --asm-raw and --percent-type are for code; leave them out, or leave out --data-type",
            ),
            _ if self.counts_types && self.data_type.is_none() => refuse("--type-stat needs --data-type"),
            _ => Ok(()),
        }
    }

    pub fn settings(&self) -> AnnotationSettings {
        let mut settings = self.listing.settings();
        let layout = &mut settings.layout;
        (layout.style.offsets, layout.style.full_paths) = (self.offsets, self.full_paths);
        (layout.summary, layout.colour, layout.quiet) = (self.summary, self.colour.is_on(), self.quiet);
        settings
    }
}
