//! `annotate` in a terminal.

use std::cmp::Reverse;

use anyhow::Result;
use tachy_analysis::annotate::Function;
use tachy_analysis::profile::Profile;
use tachy_tui::{AnnotationSettings, Settings};

use super::{Request, USAGE, print};
use crate::commands::report;
use crate::exit::Exit;
use crate::flags::UsageError;

/// Whether to browse rather than print. Flags that only make sense of text choose text.
pub(super) fn is_wanted(request: &Request) -> Result<bool, UsageError> {
    let options = &request.options;
    let prints = options.json || options.skips_missing || options.layout().summary;
    match options.interactive {
        Some(true) if prints => Err(UsageError("-l and --skip-missing are for text; leave out them or --tui".into())),
        asked => Ok(asked.unwrap_or_else(|| !prints && crate::terminal::is_interactive())),
    }
}

/// Opens the function, or the hottest, above a table of all functions.
pub(super) fn show(Request { input, symbols, filter, shape, itrace, options }: Request) -> Result<Exit> {
    let mut table =
        report::Request::parse(&USAGE, ["--no-children", "--sort=dso,symbol"].map(Into::into).into(), None)?;
    let (recording, own) = (input.name(), &mut table.options);
    (own.shape, own.itrace, own.grouping, own.inline) = (shape, itrace, options.grouping, Some(false));
    own.percent_limit = Some(options.percent_limit);
    (table.input, table.symbols, table.filter) = (input, symbols, filter);

    let annotation = AnnotationSettings { layout: options.layout(), options: options.model };
    let choose = move |profile: &Profile| {
        let functions = print::named(Function::all(profile), options.symbol.as_deref(), &recording)?;
        let events: Vec<usize> = profile.tables().iter().flat_map(|table| &table.events).map(|it| it.event).collect();
        let heat = |function: &Function| Reverse(events.iter().map(|&it| function.total.get(it)).collect::<Vec<_>>());
        Ok(functions.into_iter().min_by_key(heat).map(|function| function.cell))
    };
    report::interactive::browse(table, Settings { annotation, ..Settings::default() }, Some(Box::new(choose)))
}
