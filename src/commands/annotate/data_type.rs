//! `annotate --data-type`.

use std::io::{self, BufWriter, Write};

use anyhow::{Result, bail};
use tachy_analysis::memory::{CostedLayout, Overview};
use tachy_analysis::profile::{Detail, Key, Query};
use tachy_format::Operation;
use tachy_render::annotate::write_data_type;
use tachy_render::printable;

use super::Request;
use crate::exit::Exit;
use crate::input::{output_failure, standard_output};

pub(super) fn show(mut request: Request) -> Result<Exit> {
    request.filter.filter.symbols.extend(request.options.symbol.clone());
    let (session, query) = request.open()?;
    let Request { input, filter, options, .. } = &request;
    let query = Query { keys: vec![Key::SourceLine, Key::Symbol], accesses: Some(Detail::ByInstruction), ..query };
    let (profile, summary) = input.gather(session, query, filter)?;

    let name = options.data_type.as_ref().and_then(Option::as_deref);
    let with_layouts = |overview: Overview<'_>| {
        let is_wanted = |layout: &CostedLayout| {
            name.is_none_or(|name| layout.is_named(name))
                && layout.weight.percent_of(overview.whole) >= options.percent_limit
        };
        let layouts: Vec<CostedLayout> = overview.layouts(&profile).filter(is_wanted).collect();
        (
            overview.event,
            overview.all.weight.samples - overview.untyped.samples,
            overview.all.weight.samples + overview.other_samples,
            layouts,
        )
    };
    let all: Vec<_> = Overview::all(&profile, Operation::empty(), 0).into_iter().map(with_layouts).collect();
    if !options.counts_types && all.iter().all(|(.., layouts)| layouts.is_empty()) {
        input.conclude(&summary, profile.shortfalls(&summary));
        let which = name.map_or("a structure".into(), |name| format!("a structure named `{name}`"));
        bail!(
            "no sample in {} is at an access to {which}; build with -g, and record with `tachy mem record`",
            input.name()
        );
    }

    let (mut out, events) = (BufWriter::new(standard_output()?), profile.events());
    let figure = options.settings().layout.figures[0];
    let mut write = || -> io::Result<()> {
        for (event, typed, samples, layouts) in &all {
            let event = events.name(&events.header().events()[*event]);
            if options.counts_types {
                let share = |part: u64| format!("{part} ({:.1}%)", 100.0 * part as f64 / *samples as f64);
                let (ok, bad) = (share(*typed), share(samples - typed));
                writeln!(
                    out,
                    "Annotate data type stats for {}:\ntotal {samples}, ok {ok}, bad {bad}\n",
                    printable(&event)
                )?;
            }
            layouts.iter().try_for_each(|layout| write_data_type(&mut out, layout, &event, figure))?;
        }
        out.flush()
    };
    write().map_err(output_failure)?;
    Ok(input.conclude(&summary, profile.shortfalls(&summary)))
}
