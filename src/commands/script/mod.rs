//! `tachy script`.

mod files;
mod flags;
mod order;

use std::ffi::OsString;
use std::io::{BufWriter, Write};
use std::num::NonZeroU64;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use flags::{DUMP_FLAGS, Dump, FLAGS, REFUSED_FLAGS, Request};
use tachy_analysis::{Events, Filter, Session};
use tachy_counts::StatFile;
use tachy_format::Header;
use tachy_format::hardware::Derivation;
use tachy_render::dump::{write_dump, write_unsorted_dump};
use tachy_render::script::{Options, Script, Times};

use crate::exit::Exit;
use crate::flags::{Usage, UsageError, parse, table};
use crate::input::{
    FILTER_FLAGS, FilterOptions, INPUT_FLAGS, ITRACE_FLAGS, Input, Itrace, SWITCH_FLAGS, SYMBOL_FLAGS, SymbolOptions,
    file_facts, output_failure, standard_output,
};
use crate::notice::{notice, warning};

pub(crate) const USAGE: Usage =
    Usage { name: "script", operands: "", summary: "Print each sample of a recording, as perf script does" };

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let (mut request, mut input) = (Request::default(), Input::default());
    let (mut symbols, mut filters, mut dump) = (SymbolOptions::default(), FilterOptions::default(), None);
    let (mut itrace, mut switches) = (Itrace::default(), Default::default());
    parse(
        &USAGE,
        args,
        &mut [
            table(INPUT_FLAGS, &mut input),
            table(FLAGS, &mut request),
            table(DUMP_FLAGS, &mut dump),
            table(ITRACE_FLAGS, &mut itrace),
            table(FILTER_FLAGS, &mut filters),
            table(SWITCH_FLAGS, &mut switches),
            table(SYMBOL_FLAGS, &mut symbols),
            table(REFUSED_FLAGS, &mut ()),
        ],
    )?;
    filters.switches = switches;
    filters.find_addresses(request.address_range.unwrap_or(NonZeroU64::MIN));
    if request.address_range.is_some() && filters.filter.addresses.is_empty() {
        return Err(UsageError("--addr-range widens addresses; name one with -S, as in -S 0x401130".into()).into());
    }
    if dump.is_some() && !filters.allows_all() {
        return Err(UsageError("-D prints every record, so it takes no filter; leave one of them out".into()).into());
    }
    let times = request.times.first().copied().unwrap_or_default();
    if request.times.iter().any(|&other| other != times) {
        return Err(UsageError("times count from one place: give --reltime or --deltatime, not both".into()).into());
    }
    input.verbose = request.verbose;
    let session = input.session(&symbols)?;
    // Programs that run `perf script` take any message for a failure, and the recorder has said these things once.
    input.omits_caveats = crate::invocation::is_perf() && !input.verbose && !rustix::termios::isatty(std::io::stderr());
    // Fields that were recorded are printed as they were.
    let derivation = Derivation { fills_blanks: false, ..itrace.derivation(session.header())? };
    let session = session.with_derivation(derivation);
    if request.header_only {
        write_header(&input, &session, &request)?;
        return Ok(input.conclude_damage(session.recording().damage()));
    }
    if let Some(dump) = dump {
        write_header(&input, &session, &request)?;
        let write = if dump == Dump::Sorted { write_dump } else { write_unsorted_dump };
        let summary = write(session, standard_output()?).map_err(|error| input.failure(error))?;
        return Ok(input.conclude(&summary, []));
    }
    if StatFile::has_counts(session.header()) {
        if !filters.allows_all()
            || request.has_event_files
            || request.checks_order
            || !request.times.is_empty()
            || request.inline == Some(true)
            || request.options != Options::default()
        {
            let name = input.name();
            bail!("{name} has counts, which are printed whole and in one form; leave out the flags for samples");
        }
        write_header(&input, &session, &request)?;
        return super::stat::script(&input, session.into_recording());
    }
    if request.checks_order {
        let filter = filter(&filters, session.header(), times)?;
        return order::check(&input, session, &filter);
    }
    let options = Options {
        filter: filter(&filters, session.header(), times)?,
        times,
        inline: request.inline.unwrap_or_else(|| session.has_stack_copies()),
        kernel_path: symbols.settings()?.vmlinux.map(|path| path.display().to_string()),
        ..request.options.clone()
    };
    write_samples(&input, Script::new(session, options)?, &request)
}

/// With `--reltime`, the seconds of `--time` count from the first sample too.
fn filter(filters: &FilterOptions, header: &Arc<Header>, times: Times) -> Result<Filter> {
    let mut filter = filters.for_recording(header)?;
    if times == Times::SinceFirst && filters.time.as_ref().is_some_and(|time| !time.contains('%')) {
        let (first, _) = header.features.sample_times.filter(|(first, _)| *first != 0).context(
            "--time with --reltime: the recording does not say when its first sample is; leave --reltime out",
        )?;
        for range in &mut filter.times {
            *range = range.start().saturating_add(first)..=range.end().saturating_add(first);
        }
    }
    Ok(filter)
}

fn write_header(input: &Input, session: &Session, request: &Request) -> Result<()> {
    if !request.header && !request.header_only {
        return Ok(());
    }
    let (mut out, file) = (BufWriter::new(standard_output()?), file_facts(input, session.recording()));
    tachy_render::inspect::write_header(
        &mut out,
        &Events::new(session.recording().header().clone()),
        &file,
        request.full_header,
    )
    .and_then(|()| out.flush())
    .map_err(output_failure)
}

fn write_samples(input: &Input, script: Script, request: &Request) -> Result<Exit> {
    for remark in script.remarks() {
        if remark.is_named {
            warning(remark);
        } else if request.verbose {
            notice(remark);
        }
    }
    write_header(input, script.session(), request)?;
    let paths = if request.has_event_files { files::paths(input, script.session().events()) } else { Vec::new() };
    let event_files = paths.iter().map(|path| files::create(path)).collect::<Result<_>>()?;
    let outcome = script.write(standard_output()?, event_files).map_err(|error| input.failure(error))?;
    crate::terminal::print(&files::summary(&paths, &outcome.files))?;
    let exit = input.conclude(&outcome.summary, outcome.shortfalls);
    // Closing every file's symbols takes time, and the process is about to end.
    std::mem::forget(outcome.summary);
    Ok(exit)
}
