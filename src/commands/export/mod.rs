//! `tachy export`.

mod options;

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};

use anyhow::{Result, anyhow, ensure};
use options::{FLAGS, Format, Options};
use tachy_analysis::profile::{FrameKey, Grouping, Key, Profile, Query};
use tachy_analysis::shape::Shape;
use tachy_analysis::{Events, RunError, Session, Shortfall};
use tachy_export::{By, Export, FlameGraph, ParquetWriter, Written};
use tachy_format::{Operation, SampleType};
use tachy_trust::Trust;

use crate::destination::Destination;
use crate::exit::Exit;
use crate::flags::{self, Usage, table};
use crate::input::{
    FILTER_FLAGS, FilterOptions, INPUT_FLAGS, ITRACE_FLAGS, Input, Itrace, SHAPE_FLAGS, SYMBOL_FLAGS, SymbolOptions,
};
use crate::notice::{notice, warning};

pub(crate) const USAGE: Usage =
    Usage { name: "export", operands: "", summary: "Write a flame graph, or recordings in another tool's format" };

/// A tenth of a pixel, until one zooms in.
const LEAST_PERCENT_DRAWN: f64 = 0.01;
const BUFFER: usize = 1 << 16;

/// What was asked for, and where it goes.
struct Job {
    input: Input,
    filter: FilterOptions,
    options: Options,
    format: Format,
    destination: Destination,
}

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let (mut input, mut options, mut filter, mut shape, mut itrace, mut symbols) =
        <(Input, Options, FilterOptions, Shape, Itrace, SymbolOptions)>::default();
    let tables = [
        table(FLAGS, &mut options),
        table(INPUT_FLAGS, &mut input),
        table(FILTER_FLAGS, &mut filter),
        table(SHAPE_FLAGS, &mut shape),
        table(ITRACE_FLAGS, &mut itrace),
        table(SYMBOL_FLAGS, &mut symbols),
    ];
    flags::parse(&USAGE, args, &mut { tables })?;
    options.dsos.iter().try_for_each(|list| filter.add_dsos(list))?;
    filter.filter.symbol_part = options.symbol_part.take();
    (input.quiet, input.verbose) = (options.quiet, options.verbose);
    let format = options.format()?;
    let symbols = if matches!(format, Format::Folded | Format::Svg) {
        symbols.shortened_for(&filter.filter, &shape)
    } else {
        symbols
    };
    input.allow_several(&symbols, itrace, options.is_about_memory)?;

    let session = itrace.prepare(input.session(&symbols)?, options.is_about_memory)?;
    let path = options.output.as_deref().unwrap_or("-".as_ref());
    let destination = Destination::open(path, "choose another place with -o", input.paths())?;
    if format == Format::Parquet || options.compresses(format) {
        destination.refuse_terminal()?;
    }
    let job = Job { input, filter, options, format, destination };
    let query = job.query(&session, shape)?;
    if format == Format::Parquet { job.write_rows(session, query) } else { job.write_stacks(session, query) }
}

impl Job {
    fn query(&self, session: &Session, shape: Shape) -> Result<Query> {
        let (options, header, name) = (&self.options, session.header(), self.input.name());
        let has = |fields| header.events().iter().any(|event| event.attr.sample_type.intersects(fields));
        self.input.require_samples(header)?;
        ensure!(
            !options.is_about_memory || has(SampleType::ADDR | SampleType::DATA_SRC),
            "{name} has no data addresses; record with `tachy mem record`"
        );
        ensure!(
            self.format != Format::Firefox || has(SampleType::TIME),
            "{name} has no times to draw timelines from; record with -T, or choose another format"
        );
        let filter = self.filter.for_recording(header)?;
        Ok(Query {
            keys: match self.format {
                Format::Parquet => vec![Key::Trace],
                Format::Folded | Format::Svg => options.by.unwrap_or(By::Comm).keys(),
                _ => options.by.unwrap_or(By::Thread).keys(),
            },
            // Without a filter it would change nothing, and take time.
            children: !options.own_only && !filter.allows_all(),
            filter,
            trees: Some(if options.lines { FrameKey::SourceLine } else { FrameKey::Function }),
            inline: options.inline.unwrap_or_else(|| session.has_stack_copies()),
            max_stack: options.max_stack.unwrap_or(usize::MAX),
            hide_unresolved: options.hide_unresolved,
            full_source_paths: true,
            grouping: Grouping::Apart,
            memory: options.is_about_memory.then(Operation::empty),
            shape: Shape { unnamed_by_file: !options.addresses, ..shape },
            moments: matches!(self.format, Format::Firefox | Format::Speedscope),
            ..Query::default()
        })
    }

    fn write_stacks(&self, session: Session, query: Query) -> Result<Exit> {
        let Self { input, options, destination, .. } = self;
        if !input.are_several() {
            self.named_event(session.events()).transpose()?;
        }
        let (profile, summary) = input.gather(session, query, &self.filter)?;
        let (event, others) = self.choose_event(&profile)?;
        let title = options.title.clone().unwrap_or_else(|| input.title());
        let export = Export::new(&profile, &summary, event, options.weigh_by.unwrap_or_default(), &title);
        self.encode(&export).map_err(|error| destination.failure(error))?;
        destination.finish()?;

        self.announce(export.total().samples, &format!(" of {}", export.event()));
        if !others.is_empty() && !options.quiet {
            notice(format_args!("only {} was exported; -e chooses {}", export.event(), others.join(" or ")));
        }
        self.tell_trust(&profile.trust(&summary), "");
        let mut shortfalls = profile.shortfalls(&summary);
        if export.total().is_empty()
            && !shortfalls.iter().any(|it| matches!(it, Shortfall::NoMatch | Shortfall::NoSamples))
        {
            shortfalls.push(why_empty(profile.query()));
        }
        shortfalls
            .retain(|it| !matches!(it, Shortfall::Stripped { .. } | Shortfall::Generated(..) | Shortfall::Unmapped(_)));
        // The process is about to end, and freeing a large profile takes time.
        std::mem::forget(export);
        std::mem::forget(profile);
        Ok(input.conclude(&summary, shortfalls))
    }

    fn encode(&self, export: &Export<'_>) -> io::Result<()> {
        let write = |out: &mut dyn Write| {
            let out = &mut BufWriter::with_capacity(BUFFER, out);
            let percent_limit = self.options.percent_limit.unwrap_or(LEAST_PERCENT_DRAWN);
            match self.format {
                Format::Svg => tachy_export::write_svg(
                    out,
                    export,
                    FlameGraph { is_inverted: self.options.inverted, percent_limit },
                ),
                Format::Pprof => tachy_export::write_pprof(out, export),
                Format::Firefox => tachy_export::write_firefox(out, export),
                Format::Speedscope => tachy_export::write_speedscope(out, export),
                _ => tachy_export::write_folded(out, export),
            }?;
            out.flush()
        };
        if !self.options.compresses(self.format) {
            return write(&mut &self.destination.file);
        }
        let mut compressor = tachy_export::gzip(&self.destination.file);
        write(&mut compressor)?;
        compressor.finish().map(drop)
    }

    fn write_rows(&self, first: Session, query: Query) -> Result<Exit> {
        let Self { input, destination, .. } = self;
        let out = BufWriter::with_capacity(BUFFER, &destination.file);
        let mut writer = ParquetWriter::new(out).map_err(|error| destination.failure(error))?;
        let (mut all, mut exit, mut unknown_event, mut has_event) = (0, Exit::SUCCESS, None, false);
        input.read_each(first, &self.filter, |one, session, filter| {
            let event = match self.named_event(session.events()).transpose() {
                Ok(event) => event,
                Err(error) => {
                    if input.are_several() && !input.quiet {
                        warning(format_args!("{} is left out: {error}", one.name()));
                    }
                    unknown_event = Some(error);
                    return Ok(());
                }
            };
            let query = Query { filter, ..query.clone() };
            let written = writer.add(&one.name(), session, query.clone(), event);
            let Written { rows, summary, trust } = written.map_err(|error| match error {
                RunError::Output(error) => destination.failure(error),
                error => one.failure(error),
            })?;
            self.tell_trust(&trust, &if input.are_several() { format!("{}: ", one.name()) } else { String::new() });
            let shortfalls = query.shortfalls(&summary).into_iter().chain((rows == 0).then(|| why_empty(&query)));
            let own = one.conclude(&summary, shortfalls);
            (all, has_event, exit) = (all + rows, true, if own == Exit::SUCCESS { exit } else { own });
            Ok(())
        })?;
        unknown_event.filter(|_| !has_event).map_or(Ok(()), Err)?;
        writer.finish().map_err(|error| destination.failure(error))?;
        destination.finish()?;
        self.announce(all, "");
        Ok(exit)
    }

    /// The index of the event that `-e` names, with or without its modifiers.
    fn named_event(&self, events: &Events) -> Option<Result<usize>> {
        let wanted = self.options.event.as_deref()?;
        let names: Vec<String> = events.header().events().iter().map(|event| events.name(event)).collect();
        let is_start = |name: &String| name.strip_prefix(wanted).is_some_and(|rest| rest.starts_with([':', '/']));
        let started: Vec<usize> = (0..names.len()).filter(|&index| is_start(&names[index])).collect();
        let only = started.first().copied().filter(|_| started.len() == 1);
        let found = names.iter().position(|name| name == wanted).or(only);
        Some(found.ok_or_else(|| anyhow!("-e: `{wanted}` is not one of the events, which are {}", names.join(", "))))
    }

    /// The event to export and, if none was named, the names of the others that have samples.
    fn choose_event(&self, profile: &Profile) -> Result<(usize, Vec<String>)> {
        let events = profile.events();
        if let Some(event) = self.named_event(events) {
            return Ok((event?, Vec::new()));
        }
        let totals = profile.tables().iter().flat_map(|table| &table.events);
        let mut sampled = totals.filter(|totals| !totals.matched.is_empty()).map(|totals| totals.event);
        let first = sampled.next().unwrap_or(0);
        Ok((first, sampled.filter_map(|event| Some(events.name(events.header().events().get(event)?))).collect()))
    }

    fn announce(&self, samples: u64, of_what: &str) {
        if let Some(path) = self.destination.path().filter(|_| !self.options.quiet) {
            let plural = if samples == 1 { "" } else { "s" };
            notice(format_args!("wrote {samples} sample{plural}{of_what} to {}", path.display()));
        }
    }

    /// Most formats have no place for the trust summary.
    fn tell_trust(&self, trust: &Trust, subject: &str) {
        if !self.options.quiet {
            trust.lines().iter().for_each(|line| notice(format_args!("{subject}{line}")));
        }
    }
}

fn why_empty(query: &Query) -> Shortfall {
    if query.allows_all() && !query.hide_unresolved { Shortfall::NoSamples } else { Shortfall::NoMatch }
}
