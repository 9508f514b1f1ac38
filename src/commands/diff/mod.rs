//! `tachy diff`.

mod options;

use std::ffi::OsString;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use options::{FLAGS, Options, REFUSED};
use tachy_analysis::diff::{self, Diff, Side};
use tachy_analysis::shape::Shape;
use tachy_analysis::{Shortfall, Summary};
use tachy_render::diff::{Layout, Recording, write_json, write_text};
use tachy_render::dump::write_dump;
use tachy_render::printable;
use tachy_render::report::Field;

use super::report::{page, warnings};
use crate::exit::Exit;
use crate::flags::{self, Flag, Usage, UsageError, table};
use crate::input::{
    FILTER_FLAGS, FilterOptions, INPUT_FLAGS, ITRACE_FLAGS, Input, Itrace, MODULE_FLAGS, SHAPE_FLAGS, SYMBOL_FLAGS,
    SymbolOptions, output_failure, standard_output,
};
use crate::notice::notice;
use crate::terminal;

pub(crate) const USAGE: Usage = Usage {
    name: "diff",
    operands: "[[OLD] NEW [MORE...]]",
    summary: "Show how recordings' profiles differ [perf.data.old perf.data]",
};

/// A command line of `diff`.
#[derive(Default)]
struct Request {
    symbols: SymbolOptions,
    filter: FilterOptions,
    shape: Shape,
    itrace: Itrace,
    options: Options,
}

/// A recording that has been read, and what it lacks.
struct Read {
    input: Input,
    summary: Summary,
    shortfalls: Vec<Shortfall>,
}

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let mut request = Request::default();
    let Request { symbols, filter, shape, itrace, options } = &mut request;
    let operands = flags::parse_anywhere(
        &USAGE,
        args,
        &mut [
            table(FLAGS, options),
            table(FILTER_FLAGS, filter),
            table(SHAPE_FLAGS, shape),
            table(ITRACE_FLAGS, itrace),
            table(SYMBOL_FLAGS, symbols),
            table(MODULE_FLAGS, &mut ()),
            table(REFUSED, &mut ()),
        ],
    )?;
    apply(FILTER_FLAGS, filter, &options.for_filter)?;
    let paths: Vec<PathBuf> = match &operands[..] {
        [] => vec!["perf.data.old".into(), "perf.data".into()],
        [new] => vec!["perf.data.old".into(), new.into()],
        all => all.iter().map(Into::into).collect(),
    };
    let times = request.check(&paths).map_err(|error| UsageError(format!("{error:#}")))?;
    request.options.configure(paths.len())?;
    let inputs = paths.into_iter().map(|path| request.input(path)).collect::<Result<Vec<_>>>()?;
    if request.options.dumps {
        return request.dump(inputs);
    }
    match (&request.options.html, <[Input; 2]>::try_from(inputs)) {
        (Some(output), Ok(both)) => {
            page::write_difference(both, &request.symbols, &request.filter, request.shape, output)
        }
        (_, inputs) => request.print(inputs.map_or_else(|all| all, Vec::from), times),
    }
}

fn apply<O>(flags: &'static [Flag<O>], options: &mut O, args: &[String]) -> Result<()> {
    flags::parse(&USAGE, args.iter().map(Into::into).collect(), &mut [table(flags, options)]).map(drop)
}

impl Request {
    /// Returns each file's `--time`.
    fn check(&self, paths: &[PathBuf]) -> Result<Vec<Option<String>>> {
        self.options.check(paths.len())?;
        ensure!(paths.iter().filter(|path| *path == "-").count() < 2, "only one recording can be standard input");
        let is_narrowed =
            !self.filter.filter.allows_all() || self.filter.time.is_some() || self.shape != Shape::default();
        ensure!(!self.options.dumps || !is_narrowed, "-D shows every record; leave out the flags that choose samples");
        let is_page = self.options.html.is_some();
        ensure!(!is_page || !self.itrace.is_given(), "--itrace is about the table; leave out it or --html");
        match &self.filter.time {
            Some(each) if each.contains(':') || !each.contains('%') => {
                ensure!(!is_page, "--html takes one --time for both files; give it in percentages, as in 0%-10%");
                ensure!(
                    each.split(':').count() == paths.len(),
                    "--time: each file has its own clock, so give a range for each with `:` between; an empty one is all of its file"
                );
                Ok(each.split(':').map(|time| Some(time.to_string()).filter(|time| !time.is_empty())).collect())
            }
            shared => Ok(vec![shared.clone(); paths.len()]),
        }
    }

    fn input(&self, path: PathBuf) -> Result<Input> {
        ensure!(
            path == *"-" || path.try_exists().unwrap_or(true),
            "{} does not exist; name two recordings, or run `tachy record` twice, which keeps the first as perf.data.old",
            path.display()
        );
        let mut input = Input::at(path).forced(self.options.is_forced);
        (input.quiet, input.verbose) = (self.options.quiet, self.options.verbose);
        apply(INPUT_FLAGS, &mut input, &self.options.for_input)?;
        Ok(input)
    }

    fn read(&self, mut input: Input, time: Option<String>, layout: &Layout) -> Result<(Read, (Side, Recording))> {
        let (session, name) = (input.session(&self.symbols)?, input.name());
        if tachy_counts::StatFile::has_counts(session.header()) {
            bail!("{name} has counts, not samples; compare it with `tachy compare`");
        }
        let mut own = FilterOptions::default();
        (own.filter, own.time) = (self.filter.filter.clone(), time);
        let derivation = self.itrace.derivation(session.header()).with_context(|| name.clone())?;
        let session = session.with_derivation(derivation);
        let filter = own.for_recording(session.header()).with_context(|| name.clone())?;
        let query = diff::query(layout.keys.iter().filter_map(Field::key).collect(), filter, self.shape.clone());
        let (profile, summary) = input.gather(session, query, &own)?;
        let shortfalls = profile.shortfalls(&summary);
        let recording = Recording::new(&profile, &summary, &warnings(&input, &summary, &shortfalls));
        let side = Side::new(name, &profile, &summary, self.options.is_relative());
        Ok((Read { input, summary, shortfalls }, (side, recording)))
    }

    fn dump(&self, inputs: Vec<Input>) -> Result<Exit> {
        let mut read = Vec::new();
        for mut input in inputs {
            let session = input.session(&self.symbols)?;
            let derivation = self.itrace.derivation(session.header()).with_context(|| input.name())?;
            terminal::print(&format!("# {}\n", printable(&input.name())))?;
            let dumped = write_dump(session.with_derivation(derivation), standard_output()?);
            read.push(Read { summary: dumped.map_err(|error| input.failure(error))?, input, shortfalls: Vec::new() });
        }
        Ok(conclude(read))
    }

    fn print(&self, inputs: Vec<Input>, times: Vec<Option<String>>) -> Result<Exit> {
        let layout = self.options.layout(&self.filter.filter);
        let all = inputs.into_iter().zip(times).map(|(input, time)| self.read(input, time, &layout));
        let (read, (sides, recordings)): (Vec<_>, (Vec<_>, Vec<_>)) = all.collect::<Result<_>>()?;
        let diff = Diff::new(&sides, self.options.settings());
        if diff.tables.is_empty() {
            diff.notes.iter().for_each(notice);
            conclude(read);
            bail!("{} has samples of no event that another file has; record them with the same -e", diff.names[0]);
        }
        let mut out = BufWriter::new(standard_output()?);
        let write = if self.options.json { write_json } else { write_text };
        write(&mut out, &diff, &recordings, &layout).and_then(|()| out.flush()).map_err(output_failure)?;
        Ok(conclude(read))
    }
}

/// Warns of what each recording lacks, and gives the exit status.
fn conclude(all: Vec<Read>) -> Exit {
    let mut exit = Exit::SUCCESS;
    for Read { input, summary, shortfalls } in all {
        // Most warnings do not name their recording.
        let is_whole = summary.caveats.is_empty() && warnings(&input, &summary, &shortfalls).is_empty();
        if !is_whole && !input.quiet {
            notice(format_args!("about {}:", input.name()));
        }
        let own = input.conclude(&summary, shortfalls);
        exit = if own == Exit::SUCCESS { exit } else { own };
    }
    exit
}
