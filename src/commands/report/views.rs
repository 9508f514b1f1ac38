//! What `report` prints.

use std::io::{self, BufWriter, Write};

use anyhow::{Result, ensure};
use tachy_analysis::blocks::blocks;
use tachy_analysis::task_tree::TaskTree;
use tachy_analysis::{Batch, Delivery, Session, Shortfall, Worker};
use tachy_format::SampleType;
use tachy_render::dump::{write_dump, write_unsorted_dump};
use tachy_render::json::document;
use tachy_render::{inspect, printable, report};

use super::options::{Options, View};
use super::{Plan, Request, warnings};
use crate::exit::Exit;
use crate::input::{FilterOptions, Input, file_facts, output_failure, standard_output};

pub(super) fn print(Request { mut input, symbols, filter, options }: Request) -> Result<Exit> {
    let session = options.prepare(input.session(&symbols)?)?;
    let mut out = BufWriter::with_capacity(1 << 16, standard_output()?);
    if (options.header || options.view == View::Header) && !options.json {
        let facts = file_facts(&input, session.recording());
        inspect::write_header(&mut out, session.events(), &facts, options.full_header).map_err(output_failure)?;
    }
    match options.view {
        View::Profile => show_profile(session, &input, &options, &filter, out),
        View::Stats => show_stats(session, &input, &options, out),
        View::Blocks => show_blocks(session, &input, &options, &filter, out),
        View::Tasks => {
            let (tree, summary) = TaskTree::build(session).map_err(|error| input.failure(error))?;
            inspect::write_tasks(&mut out, &tree, options.mappings)
                .and_then(|()| out.flush())
                .map_err(output_failure)?;
            Ok(input.conclude(&summary, []))
        }
        View::Header => {
            let json = options.json.then(|| inspect::header_json(session.events()));
            json.map_or(Ok(()), |json| write!(out, "{}", document(json)))
                .and_then(|()| out.flush())
                .map_err(output_failure)?;
            Ok(input.conclude_damage(session.recording().damage()))
        }
        View::Dump => {
            out.flush().map_err(output_failure)?;
            let write = if options.in_file_order { write_unsorted_dump } else { write_dump };
            let summary = write(session, standard_output()?).map_err(|error| input.failure(error))?;
            Ok(input.conclude(&summary, []))
        }
    }
}
struct CountOnly;

impl Worker for CountOnly {
    fn process(&mut self, batch: &Batch) {
        // Decoding is how malformed samples are found.
        batch.items().for_each(|item| _ = item.sample());
    }
}

fn show_stats(session: Session, input: &Input, options: &Options, mut out: impl Write) -> Result<Exit> {
    let events = session.events().clone();
    let (_, summary) = session.run(Delivery::default(), || CountOnly).map_err(|error| input.failure(error))?;
    let written = match options.json {
        true => write!(out, "{}", document(inspect::stats_json(&events, &summary.tally))),
        false => inspect::write_stats(&mut out, &events, &summary.tally, options.keeps_empty()),
    };
    written.and_then(|()| out.flush()).map_err(output_failure)?;
    Ok(input.conclude(&summary, []))
}

fn show_blocks(
    session: Session,
    input: &Input,
    options: &Options,
    filter: &FilterOptions,
    mut out: impl Write,
) -> Result<Exit> {
    let (events, filter) = (session.events().clone(), filter.for_recording(session.header())?);
    let has_branches = events.header().events().iter().any(|it| it.attr.sample_type.contains(SampleType::BRANCH_STACK));
    ensure!(has_branches, "--total-cycles needs branch stacks, and {} has none; record with -b", input.name());
    let (all, summary) = blocks(session, &filter).map_err(|error| input.failure(error))?;
    let limit = options.percent_limit.or(options.defaults.percent_limit).unwrap_or(0.0);
    let written =
        all.iter().try_for_each(|blocks| report::write_blocks(&mut out, &events, blocks, limit, options.quiet));
    written.and_then(|()| out.flush()).map_err(output_failure)?;
    let shortfall = match filter.allows_all() {
        true => Shortfall::NotRecorded("cycles in their branches", "-b on a CPU that times them"),
        false => Shortfall::NoMatch,
    };
    Ok(input.conclude(&summary, all.is_empty().then_some(shortfall)))
}

fn show_profile(
    session: Session,
    input: &Input,
    options: &Options,
    filter: &FilterOptions,
    mut out: impl Write,
) -> Result<Exit> {
    input.require_samples(session.header())?;
    let Plan { query, order, keys, layout, fixed } = Plan::new(options, filter, &session)?;
    let (mut profile, summary) = input.gather(session, query, filter)?;
    profile.sort(&order);
    let mut shortfalls = profile.shortfalls(&summary);
    let has_counts = !summary.tally.thread_counts.is_empty();
    shortfalls
        .extend((options.thread_counts && !has_counts).then_some(Shortfall::NotRecorded("counts by thread", "-s")));
    let mut write = || -> io::Result<()> {
        if options.json {
            let warnings = warnings(input, &summary, &shortfalls);
            report::write_json(&mut out, &profile, &summary, &warnings, &keys, &layout)?;
        } else {
            if !options.quiet && !options.header {
                writeln!(out, "# --header shows the machine and the command that made this recording.\n#")?;
            }
            if !options.quiet {
                profile.trust(&summary).lines().iter().try_for_each(|line| writeln!(out, "# {}", printable(line)))?;
            }
            fixed
                .iter()
                .filter(|_| !options.quiet)
                .try_for_each(|(key, value)| writeln!(out, "# {key}: {}", printable(value)))?;
            report::write_text(&mut out, &profile, &summary.tally, &layout)?;
            if options.thread_counts && has_counts {
                inspect::write_thread_counts(&mut out, profile.events(), &summary.tally, options.raw_counts)?;
            }
        }
        out.flush()
    };
    write().map_err(output_failure)?;
    // The process is about to end, and freeing a large profile takes as long as printing it.
    std::mem::forget(profile);
    Ok(input.conclude(&summary, shortfalls))
}
