//! `tachy report`.

mod call_graph;
mod columns;
mod defaults;
mod flags;
pub(super) mod interactive;
mod keys;
mod options;
pub(super) mod page;
mod plan;
mod values;
mod views;

use std::ffi::OsString;

use anyhow::Result;
pub(super) use call_graph::CallGraph;
use defaults::Defaults;
use flags::FLAGS;
use options::{Options, View};
pub(super) use plan::Plan;
use tachy_analysis::{Shortfall, Summary};
pub(super) use values::{Colour, separator};

use crate::config::Config;
use crate::exit::Exit;
use crate::flags::{Table, Usage, UsageError, parse_anywhere, table};
use crate::input::{
    FILTER_FLAGS, FilterOptions, INPUT_FLAGS, ITRACE_FLAGS, Input, LISTING_FLAGS, MODULE_FLAGS, SHAPE_FLAGS,
    SWITCH_FLAGS, SYMBOL_FLAGS, SymbolOptions,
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
        let (mut shape, mut itrace, mut listing, mut switches, mut nothing) = Default::default();
        let usual = [
            table(INPUT_FLAGS, &mut input),
            table(FLAGS, &mut options),
            table(FILTER_FLAGS, &mut filter),
            table(SWITCH_FLAGS, &mut switches),
            table(SHAPE_FLAGS, &mut shape),
            table(LISTING_FLAGS, &mut listing),
            table(ITRACE_FLAGS, &mut itrace),
            table(SYMBOL_FLAGS, &mut symbols),
            table(MODULE_FLAGS, &mut nothing),
        ];
        let tables = own.into_iter().map(|own| own as Box<dyn Table + '_>).chain(usual);
        let operands = parse_anywhere(usage, args, &mut tables.collect::<Vec<_>>())?;
        crate::input::refuse_recording_as_function(&operands)?;
        (options.shape, options.itrace, options.listing) = (shape, itrace, listing);
        (filter.socket, filter.switches) = (options.socket, switches);

        let config = Config::load()?;
        options.defaults = Defaults::load(&config, if usage.name == "top" { "top" } else { "report" })?;
        options.listing.configure(&config)?;
        filter.find_addresses_of_profile()?;
        options.dsos.iter().try_for_each(|list| filter.add_dsos(list))?;
        filter.filter.symbol_part = match operands.as_slice() {
            [] => options.symbol_part.take(),
            [part] => Some(part.to_string_lossy().into_owned()),
            [_, next, ..] => {
                let message = format!(
                    "unexpected argument `{}`; name several functions with -S, and a recording with -i",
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
        if self.options.view == View::Profile && !self.options.header && !self.options.thread_counts {
            self.input.allow_several(&self.symbols, self.options.itrace, self.options.is_about_memory())?;
        }
        if self.options.html.is_some() {
            return page::show(self);
        }
        if self.options.is_interactive() {
            return interactive::show_from(self, interactive::Start::Table);
        }
        views::print(self)
    }
}

/// Every warning about a recording and a view of it, for JSON.
pub(super) fn warnings(input: &Input, summary: &Summary, shortfalls: &[Shortfall]) -> Vec<String> {
    let damage = summary.damage.iter().map(|damage| format!("{} {damage}", input.name()));
    let all = [&summary.symbol_shortfalls(), shortfalls, &summary.record_shortfalls()].concat();
    all.iter().map(ToString::to_string).chain(damage).collect()
}
