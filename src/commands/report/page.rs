//! `report --html`, and the pages of `profile` and `diff`.

mod passes;

use std::io::Write;
use std::path::Path;

use anyhow::{Result, anyhow};
use passes::Passes;
use tachy_analysis::profile::Grouping;
use tachy_analysis::shape::Shape;
use tachy_format::SampleType;
use tachy_page::{Extras, Memory, Page, queries};

use super::Request;
use super::defaults::Defaults;
use super::options::Options;
use crate::destination::Destination;
use crate::exit::Exit;
use crate::flags::UsageError;
use crate::input::{FilterOptions, Input, SymbolOptions};
use crate::notice::{notice, warning};

pub(super) fn show(Request { mut input, symbols, filter, mut options }: Request) -> Result<Exit> {
    refuse_flags_of_text(&options)?;
    // The config file's keys shape the table too.
    options.defaults = Defaults { relative: options.defaults.relative, ..Defaults::default() };
    options.branches = Some(false);
    let destination = destination(&options.html.take().unwrap_or_default(), input.paths())?;
    let mut passes = Passes::new(&mut input, &symbols, &filter, &options)?;
    let read = passes.read_stacks()?;
    save(&page_of(&mut passes, &read, &options)?, destination, options.quiet)?;
    Ok(read.conclude(&input))
}

/// Where a page goes, which is checked before any long work.
pub(crate) fn destination<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<Destination> {
    Destination::open(path, "give --html another file, such as profile.html", inputs)
}

/// Writes the page of a recording whose warnings have been given already.
pub(crate) fn write_profile(input: &mut Input, shape: Shape, destination: Destination) -> Result<()> {
    let (symbols, filter, mut options) = <(SymbolOptions, FilterOptions, Options)>::default();
    (options.shape, options.branches) = (shape, Some(false));
    let mut passes = Passes::new(input, &symbols, &filter, &options)?;
    let read = passes.read_stacks()?;
    let page = page_of(&mut passes, &read, &options)?;
    save(&page, destination, input.quiet)
}

/// Writes the page of what changed from `old` to `new`, warns of what either lacks, and gives the exit status.
pub(crate) fn write_difference(
    [mut old, mut new]: [Input; 2],
    symbols: &SymbolOptions,
    filter: &FilterOptions,
    shape: Shape,
    output: &Path,
) -> Result<Exit> {
    let destination = destination(output, [old.path(), new.path()])?;
    let mut options = Options::default();
    (options.shape, options.branches, options.verbose) = (shape, Some(false), new.verbose);
    let read = |input: &mut Input| Passes::new(input, symbols, filter, &options)?.read_stacks();
    let (first, second) = (read(&mut old)?, read(&mut new)?);
    let (mut before, mut after) = (first.source(&old), second.source(&new));
    if before.name == after.name {
        (before.name, after.name) = (old.name(), new.name());
    }
    let page = Page::of_difference(&before, &after).ok_or_else(|| {
        anyhow!("{} and {} have samples of no event in common; record both with the same -e", old.name(), new.name())
    })?;
    save(&page, destination, new.quiet)?;
    let exits = [(first, &old), (second, &new)].map(|(read, input)| {
        // Most warnings do not name their recording.
        if read.has_warnings(input) && !input.quiet {
            notice(format_args!("about {}:", input.name()));
        }
        read.conclude(input)
    });
    Ok(exits.into_iter().find(|exit| *exit != Exit::SUCCESS).unwrap_or(Exit::SUCCESS))
}

fn refuse_flags_of_text(options: &Options) -> Result<(), UsageError> {
    let given = [
        (options.sort.is_some(), "--sort"),
        (options.fields.is_some(), "--fields"),
        (options.call_graph.is_some(), "-g"),
        (options.children == Some(false), "--no-children"),
        (options.branches == Some(true), "-b"),
        (options.grouping == Some(Grouping::Together), "--group"),
        (options.asks_for_parent(), "-p or -x"),
        (options.absorbing.is_some(), "--ignore-callees"),
        (options.hierarchy, "-H"),
        (options.branch_history, "--branch-history"),
        (!options.widths.is_empty(), "-w"),
        (options.ordering_member > 0, "--group-sort-idx"),
        (options.skips_empty == Some(false), "--no-skip-empty"),
        (options.modes, "--show-cpu-utilization"),
        (options.percent_limit.is_some(), "--percent-limit"),
        (options.nanoseconds, "--ns"),
        (options.raw_trace, "--raw-trace"),
    ];
    match given.into_iter().find(|(is_given, _)| *is_given) {
        Some((_, flag)) => {
            Err(UsageError(format!("{flag} shapes the table, and a page has its own; leave out it or --html")))
        }
        None => Ok(()),
    }
}

fn page_of(passes: &mut Passes<'_>, read: &passes::Read, options: &Options) -> Result<Page> {
    let (query, header) = (read.profile.query(), read.profile.events().header());
    let (lines, line_summary) = passes.again(queries::lines(query))?;
    let known = read.summary.symbol_shortfalls();
    let line_shortfalls = line_summary.symbol_shortfalls().into_iter().filter(|shortfall| !known.contains(shortfall));

    let fields = SampleType::ADDR | SampleType::DATA_SRC;
    let has_addresses = header.events().iter().any(|event| event.attr.sample_type.intersects(fields));
    let is_merged = read.summary.is_merged();
    if has_addresses && is_merged && !options.quiet {
        warning("the page has no views of memory, which need a single -i");
    }
    let accesses =
        (has_addresses && !is_merged).then(|| passes.of_accesses(queries::accesses(query, header))).transpose()?;
    let kinds = options.memory.unwrap_or_default();
    let extras = Extras {
        lines: Some(&lines),
        line_warnings: line_shortfalls.map(|shortfall| shortfall.to_string()).collect(),
        memory: accesses.as_ref().map(|(profile, summary)| Memory { profile, summary, kinds }),
        relative: options.is_relative(),
        time_quantum: options.time_quantum,
    };
    Ok(Page::of_recording(&read.source(passes.input), &extras))
}

fn save(page: &Page, destination: Destination, is_quiet: bool) -> Result<()> {
    (&destination.file).write_all(page.html.as_bytes()).map_err(|error| destination.failure(error))?;
    destination.finish()?;
    if !is_quiet {
        page.cuts.iter().for_each(warning);
        if let Some(name) = destination.path().map(Path::display) {
            notice(format_args!("wrote {name} ({:.1} MB); open it in a browser", page.html.len() as f64 / 1e6));
        }
    }
    Ok(())
}
