//! `tachy report`.

mod call_graph;
pub(super) mod interactive;
mod options;
pub(super) mod page;
mod plan;

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};

use anyhow::Result;
pub(super) use options::separator;
use options::{FLAGS, Options, REFUSED, View};
pub(super) use plan::Plan;
use tachy_analysis::{Batch, Delivery, Session, Shortfall, Summary, Worker};
use tachy_render::{inspect, printable, report};

use crate::exit::Exit;
use crate::flags::{self, Table, Usage, UsageError, table};
use crate::input::{
    FILTER_FLAGS, FilterOptions, INPUT_FLAGS, ITRACE_FLAGS, Input, SHAPE_FLAGS, SYMBOL_FLAGS, SymbolOptions,
    file_facts, output_failure, standard_output,
};

pub(crate) const USAGE: Usage =
    Usage { name: "report", operands: "[PART-OF-A-FUNCTION-NAME]", summary: "Show where a recording's samples were" };

/// A command line of `report`, or of a command that takes its flags.
pub(super) struct Request {
    pub input: Input,
    pub symbols: SymbolOptions,
    pub filter: FilterOptions,
    pub options: Options,
}

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    Request::parse(&USAGE, args, None)?.show()
}

impl Request {
    /// The flags of `own` take the place of those that have their names.
    pub fn parse(usage: &Usage, args: Vec<OsString>, own: Option<Box<dyn Table + '_>>) -> Result<Self> {
        let (mut input, mut symbols, mut filter, mut options) =
            <(Input, SymbolOptions, FilterOptions, Options)>::default();
        let (mut shape, mut itrace) = Default::default();
        let usual = [
            table(INPUT_FLAGS, &mut input),
            table(FLAGS, &mut options),
            table(FILTER_FLAGS, &mut filter),
            table(SHAPE_FLAGS, &mut shape),
            table(ITRACE_FLAGS, &mut itrace),
            table(SYMBOL_FLAGS, &mut symbols),
        ];
        let operands = {
            let mut nothing = ();
            let tables = own
                .into_iter()
                .map(|own| own as Box<dyn Table + '_>)
                .chain(usual)
                .chain([table(REFUSED, &mut nothing)]);
            flags::parse(usage, args, &mut tables.collect::<Vec<_>>())?
        };
        (options.shape, options.itrace) = (shape, itrace);
        options.dsos.iter().try_for_each(|list| filter.add_dsos(list))?;
        filter.filter.symbol_part = match operands.as_slice() {
            [] => options.symbol_part.take(),
            [part] => Some(part.to_string_lossy().into_owned()),
            [_, next, ..] => {
                let message = format!(
                    "unexpected argument `{}`; flags go first, and a recording is named with -i",
                    next.display()
                );
                return Err(UsageError(message).into());
            }
        };
        (input.quiet, input.verbose) = (options.quiet, options.verbose);
        Ok(Self { input, symbols, filter, options })
    }

    pub fn show(mut self) -> Result<Exit> {
        self.options.check(&self.filter)?;
        if self.options.view == View::Profile && !self.options.header {
            self.input.allow_several(&self.symbols, self.options.itrace, self.options.is_about_memory())?;
        }
        if self.options.html.is_some() {
            return page::show(self);
        }
        if self.options.is_interactive() {
            return interactive::show(self);
        }
        let Self { mut input, symbols, filter, options } = self;
        let session = options.prepare(input.session(&symbols)?)?;
        let mut out = BufWriter::with_capacity(1 << 16, standard_output()?);
        if (options.header || options.view == View::Header) && !options.json {
            let facts = file_facts(&input, session.recording());
            inspect::write_header(&mut out, session.events(), &facts, options.full_header).map_err(output_failure)?;
        }
        match options.view {
            View::Profile => show_profile(session, &input, &options, &filter, out),
            View::Stats => show_stats(session, &input, options.json, out),
            View::Header => {
                let json = options.json.then(|| inspect::header_json(session.events()));
                json.map_or(Ok(()), |json| writeln!(out, "{json}"))
                    .and_then(|()| out.flush())
                    .map_err(output_failure)?;
                Ok(input.conclude_damage(session.recording().damage()))
            }
            View::Dump => {
                out.flush().map_err(output_failure)?;
                let summary = tachy_render::dump::write_dump(session, standard_output()?)
                    .map_err(|error| input.failure(error))?;
                Ok(input.conclude(&summary, []))
            }
        }
    }
}

/// Every warning about a recording and a view of it, for JSON.
pub(super) fn warnings(input: &Input, summary: &Summary, shortfalls: &[Shortfall]) -> Vec<String> {
    let damage = summary.damage.iter().map(|damage| format!("{} {damage}", input.name()));
    let all = [&summary.symbol_shortfalls(), shortfalls, &summary.record_shortfalls()].concat();
    all.iter().map(ToString::to_string).chain(damage).collect()
}

struct CountOnly;

impl Worker for CountOnly {
    fn process(&mut self, batch: &Batch) {
        // Decoding is how malformed samples are found.
        batch.items().for_each(|item| _ = item.sample());
    }
}

fn show_stats(session: Session, input: &Input, json: bool, mut out: impl Write) -> Result<Exit> {
    let events = session.events().clone();
    let (_, summary) = session.run(Delivery::default(), || CountOnly).map_err(|error| input.failure(error))?;
    let written = match json {
        true => writeln!(out, "{}", inspect::stats_json(&events, &summary.tally)),
        false => inspect::write_stats(&mut out, &events, &summary.tally),
    };
    written.and_then(|()| out.flush()).map_err(output_failure)?;
    Ok(input.conclude(&summary, []))
}

fn show_profile(
    session: Session,
    input: &Input,
    options: &Options,
    filter: &FilterOptions,
    mut out: impl Write,
) -> Result<Exit> {
    if tachy_counts::StatFile::has_counts(session.header()) {
        anyhow::bail!("{} has counts, not samples; read it with `tachy stat report`", input.name());
    }
    let Plan { query, order, keys, layout, fixed } = Plan::new(options, filter, &session)?;
    let (mut profile, summary) = input.gather(session, query, filter)?;
    profile.sort(&order);
    let shortfalls = profile.shortfalls(&summary);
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
        }
        out.flush()
    };
    write().map_err(output_failure)?;
    // The process is about to end, and freeing a large profile takes as long as printing it.
    std::mem::forget(profile);
    Ok(input.conclude(&summary, shortfalls))
}
