//! `annotate` in a terminal.

use std::cmp::Reverse;

use anyhow::Result;
use tachy_analysis::annotate::Function;
use tachy_analysis::profile::Profile;
use tachy_tui::Settings;

use super::{Request, USAGE, print};
use crate::commands::report;
use crate::exit::Exit;

/// Opens the function, or the hottest, above a table of all functions.
pub(super) fn show(Request { input, symbols, filter, shape, itrace, options }: Request) -> Result<Exit> {
    let mut table =
        report::Request::parse(&USAGE, ["--no-children", "--sort=dso,symbol"].map(Into::into).into(), None)?;
    let (recording, own) = (input.name(), &mut table.options);
    (own.shape, own.itrace, own.grouping, own.inline) = (shape, itrace, Some(options.grouping), Some(false));
    (own.percent_limit, own.skips_empty) = (Some(options.percent_limit), Some(!options.keeps_empty));
    (table.input, table.symbols, table.filter) = (input, symbols, filter);

    let settings = Settings { annotation: options.settings(), ..table.options.browser_settings() };
    let choose = move |profile: &Profile| {
        let functions = print::named(Function::all(profile), options.symbol.as_deref(), &recording)?;
        let events: Vec<usize> = profile.tables().iter().flat_map(|table| &table.events).map(|it| it.event).collect();
        let heat = |function: &Function| Reverse(events.iter().map(|&it| function.total.get(it)).collect::<Vec<_>>());
        Ok(functions.into_iter().min_by_key(heat).map(|function| function.cell))
    };
    report::interactive::browse(table, settings, Some(Box::new(choose)))
}
