//! `tachy annotate`.

mod data_type;
mod interactive;
mod options;
mod print;

use std::ffi::OsString;

use anyhow::Result;
use options::{FLAGS, Options};
pub(super) use print::named;
use tachy_analysis::Session;
use tachy_analysis::profile::{Key, Query};
use tachy_analysis::shape::Shape;
use tachy_render::dump::write_dump;

use crate::config::Config;
use crate::exit::Exit;
use crate::flags::{self, Usage, UsageError, table};
use crate::input::{
    FILTER_FLAGS, FilterOptions, INPUT_FLAGS, ITRACE_FLAGS, Input, Itrace, LISTING_FLAGS, MODULE_FLAGS, SHAPE_FLAGS,
    SYMBOL_FLAGS, SymbolOptions, standard_output,
};

pub(crate) const USAGE: Usage = Usage {
    name: "annotate",
    operands: "[FUNCTION]",
    summary: "Show a function's source and instructions, with their samples",
};

/// A command line of `annotate`.
#[derive(Default)]
struct Request {
    input: Input,
    symbols: SymbolOptions,
    filter: FilterOptions,
    shape: Shape,
    itrace: Itrace,
    options: Options,
}

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let mut request = Request::parse(args)?;
    let options = &request.options;
    let prints = options.json || options.skips_missing || options.summary;
    if options.dumps {
        let session = request.input.session(&request.symbols)?;
        let summary = write_dump(session, standard_output()?).map_err(|error| request.input.failure(error))?;
        Ok(request.input.conclude(&summary, []))
    } else if options.data_type.is_some() {
        data_type::show(request)
    } else if options.interactive.unwrap_or_else(|| !prints && crate::terminal::is_interactive()) {
        interactive::show(request)
    } else {
        print::show(request)
    }
}

impl Request {
    fn parse(args: Vec<OsString>) -> Result<Self> {
        let mut request = Self::default();
        let Self { input, symbols, filter, shape, itrace, options } = &mut request;
        let mut listing = Default::default();
        let operands = flags::parse_anywhere(
            &USAGE,
            args,
            &mut [
                table(INPUT_FLAGS, input),
                table(FLAGS, options),
                table(LISTING_FLAGS, &mut listing),
                table(FILTER_FLAGS, filter),
                table(SHAPE_FLAGS, shape),
                table(ITRACE_FLAGS, itrace),
                table(SYMBOL_FLAGS, symbols),
                table(MODULE_FLAGS, &mut ()),
            ],
        )?;
        crate::input::refuse_recording_as_function(&operands)?;
        let mut names = options.symbol.take().into_iter().chain(operands.iter().map(|it| it.to_string_lossy().into()));
        options.symbol = names.next();
        if let Some(next) = names.next() {
            let message =
                format!("unexpected argument `{next}`; name several functions with -S, and a recording with -i");
            return Err(UsageError(message).into());
        }
        options.listing = listing;
        options.check()?;
        let config = Config::load()?;
        (options.listing.samples, options.listing.period) = (options.samples, options.period);
        options.listing.configure(&config)?;
        symbols.configure(&config)?;
        options.interactive = options.interactive.or(config.switch("tui.annotate")?.filter(|browses| !browses));
        options.dsos.iter().try_for_each(|list| filter.add_dsos(list))?;
        (input.quiet, input.verbose) = (options.quiet, options.verbose);
        Ok(request)
    }

    /// Opens the recording, and says what to ask of it. The function is not part of that.
    fn open(&mut self) -> Result<(Session, Query)> {
        let session = self.input.session(&self.symbols)?;
        self.input.require_samples(session.header())?;
        let derivation = self.itrace.derivation(session.header())?;
        let session = session.with_derivation(derivation);
        let query = Query {
            keys: vec![Key::Address],
            filter: self.filter.for_recording(session.header())?,
            grouping: self.options.grouping,
            keeps_empty: self.options.keeps_empty,
            shape: self.shape.clone(),
            ..Query::default()
        };
        Ok((session, query))
    }
}
