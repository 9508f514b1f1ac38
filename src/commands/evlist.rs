//! `tachy evlist`.

use std::ffi::OsString;
use std::io::{BufWriter, Write};

use anyhow::Result;
use tachy_analysis::Events;
use tachy_render::inspect::{EventDetail, EventListing, write_events};

use crate::exit::Exit;
use crate::flags::Action::Switch;
use crate::flags::{self, Flag, Usage, UsageError, flag, table};
use crate::input::{INPUT_FLAGS, Input, output_failure, standard_output};

pub(crate) const USAGE: Usage = Usage { name: "evlist", operands: "", summary: "List the events of a recording" };

#[derive(Default)]
struct Options {
    rate: bool,
    verbose: bool,
    group: bool,
    trace_fields: bool,
}

const FLAGS: &[Flag<Options>] = &[
    flag("F freq", Switch(|o| o.rate = true), "Show each event's sampling frequency or period"),
    flag("v verbose", Switch(|o| o.verbose = true), "Show each event's whole attribute"),
    flag("g group", Switch(|o| o.group = true), "Show each group on one line"),
    flag("trace-fields", Switch(|o| o.trace_fields = true), "Show the fields of tracepoints"),
];

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let (mut options, mut input) = (Options::default(), Input::default());
    flags::parse(&USAGE, args, &mut [table(FLAGS, &mut options), table(INPUT_FLAGS, &mut input)])?;
    let detail = match options {
        Options { group: true, rate: false, verbose: false, trace_fields: false } => EventDetail::Group,
        Options { group: true, .. } => {
            return Err(
                UsageError("-g cannot be combined with -F, -v or --trace-fields; give one of them".into()).into()
            );
        }
        Options { verbose: true, .. } => EventDetail::Attribute,
        Options { rate: true, .. } => EventDetail::Rate,
        _ => EventDetail::Name,
    };
    let recording = input.open()?;
    let listing = EventListing { detail, trace_fields: options.trace_fields };
    let mut out = BufWriter::new(standard_output()?);
    write_events(&mut out, &Events::new(recording.header().clone()), listing)
        .and_then(|()| out.flush())
        .map_err(output_failure)?;
    Ok(input.conclude_damage(recording.damage()))
}
