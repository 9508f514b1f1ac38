//! `stat report`, and `script` of a recording of counts.

use std::ffi::OsString;
use std::io::Write;

use anyhow::{Result, anyhow, bail, ensure};
use tachy_counts::{Aggregation, FileError, Settings, StatFile};
use tachy_cpus::Cpu;
use tachy_format::Recording;
use tachy_guide::explain::recorded_cpu;
use tachy_kernel::Notice;
use tachy_render::stat::{READINGS_HEADING, readings};

use super::display::Display;
use super::view::{VIEW_FLAGS, View};
use crate::exit::Exit;
use crate::flags::Action::{Path, Switch};
use crate::flags::{Flag, Usage, flag, parse, table};
use crate::input::{Input, output_failure, standard_output};
use crate::notice::{notice, warning};

const USAGE: Usage =
    Usage { name: "stat report", operands: "", summary: "Print the counts of `stat record`, summed in any way" };

#[rustfmt::skip]
const FLAGS: &[Flag<Input>] = &[
    flag("i input", Path("FILE", |o, path| o.path = Some(path)), "the recording; - is standard input (default: perf.data)"),
    flag("f force", Switch(|o| o.is_forced = true), "read a recording that another user owns"),
];

pub(super) fn run(args: Vec<OsString>) -> Result<Exit> {
    let (mut input, mut view) = (Input::default(), View::configured()?);
    parse(&USAGE, args, &mut [table(FLAGS, &mut input), table(VIEW_FLAGS, &mut view)])?;
    view.layout()?;
    let recording = input.open()?;
    let identity = |path: &std::path::Path| path.canonicalize().ok();
    ensure!(
        view.output.as_deref().and_then(identity).is_none_or(|output| Some(output) != identity(input.path())),
        "-o would write over the recording; name another file"
    );
    let unreadable = |error: FileError| anyhow!("{} {error}", input.name());
    let mut file = StatFile::open(recording).map_err(unreadable)?;
    let mut settings = settings(&file, &view, &input.name())?;
    // As in perf, where scripts look for it.
    if input.path() == "-" {
        settings.title = Some("'pipe'".into());
    }
    let mut display = Display::new(&view, &settings, Cpu::of(recorded_cpu(file.header()).as_ref()))?;
    display.has_defaults = file.header().features.tags.get("asked.events") == Some("the default");
    display.only_metrics = view.metric_only.unwrap_or(file.header().features.tags.get("asked.topdown_level").is_some());
    let mut rounds = 0;
    while let Some(round) = file.next_round().map_err(unreadable)? {
        display.add(file.setup(), &round)?;
        rounds += 1;
    }
    display.flush(file.setup())?;
    conclude(&input, &file, rounds, display.may_remark(), display.hides_uncountable())
}

/// The file's settings, with what the flags change.
fn settings(file: &StatFile, view: &View, name: &str) -> Result<Settings> {
    let (recorded, setup) = (file.settings(), file.setup());
    // perf keeps the mode that it was given even where that has no meaning.
    let fits = |mode: &Aggregation| !(mode.needs_cpus() && setup.cpus.is_empty());
    let aggregation = view.aggregation.or(Some(recorded.aggregation).filter(fits)).unwrap_or_default();
    ensure!(fits(&aggregation), "{name} has counts of tasks, which cannot be split by CPU; record with -a or -C");
    ensure!(
        aggregation != Aggregation::Thread || !setup.threads.is_empty(),
        "{name} has counts of CPUs, which cannot be split by thread; record with --per-thread"
    );
    if let Some(lack) = recorded.topology.lacks(aggregation) {
        bail!("{name} does not say {lack}; use -A or --global");
    }
    ensure!(
        recorded.interval.is_some() || !(view.summary || view.clears),
        "{name} has no intervals for --summary or --interval-clear; record with -I"
    );
    let words = &file.header().features.command_line;
    let title = || format!("'{}'", if words.is_empty() { name.into() } else { words.join(" ") });
    Ok(Settings {
        title: Some(recorded.title.clone().unwrap_or_else(title)),
        aggregation,
        scale: view.scale.unwrap_or(recorded.scale),
        ..recorded.clone()
    })
}

/// Prints every reading of a recording.
pub(crate) fn script(input: &Input, recording: Recording) -> Result<Exit> {
    let unreadable = |error: FileError| anyhow!("{} {error}", input.name());
    let (mut file, mut out) = (StatFile::open(recording).map_err(unreadable)?, standard_output()?);
    let mut rounds = 0;
    while let Some(round) = file.next_round().map_err(unreadable)? {
        let heading = if rounds == 0 { READINGS_HEADING } else { "" };
        let text = [heading, &readings(file.setup(), &round, file.settings().scale)].concat();
        out.write_all(text.as_bytes()).map_err(output_failure)?;
        round.partial.inspect(|reason| warning(format_args!("the counts are partial: {reason}")));
        rounds += 1;
    }
    conclude(input, &file, rounds, true, false)
}

fn conclude(input: &Input, file: &StatFile, rounds: u64, may_remark: bool, hides_rows: bool) -> Result<Exit> {
    if may_remark {
        for (tag, value) in &file.settings().unknown {
            notice(format_args!("{} has a setting that is not known here: tag {tag} = {value}", input.name()));
        }
        let is_of_hidden_row = |caveat: &String| {
            let mut counters = file.setup().counters.iter();
            hides_rows && counters.any(|counter| Notice::AlwaysZero(counter.name.clone()).to_string() == *caveat)
        };
        for caveat in file.header().features.tags.caveats().filter(|caveat| !is_of_hidden_row(caveat)) {
            warning(format_args!("when recorded: {caveat}"));
        }
    }
    let exit = input.conclude_damage(&file.damage());
    ensure!(rounds > 0, "{} ends before its first counts; record it again", input.name());
    Ok(exit)
}
