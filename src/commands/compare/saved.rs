//! Comparing the runs in saved files.

use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use tachy_compare::{Comparison, Design, MAX_SEPARATE_RUNS, Measure, Runs, Side};
use tachy_counts::{FileError, StatFile};
use tachy_format::configuration::{COMMAND_ENDED, Relevance, differences};
use tachy_format::{Damage, Tags};
use tachy_render::compare::{Caveats, Origin, Report, label};

use super::deciding::{Uncounted, deciding};
use super::functions::Sampled;
use super::launch::CommandFailed;
use super::operands::SavedSide;
use super::options::{Options, Running};
use super::progress::Progress;
use super::{Outcome, measures, sentence};
use crate::exit::Exit;
use crate::flags::UsageError;
use crate::input::Input;

/// What has been read so far.
struct Reader<'a> {
    options: &'a Options,
    caveats: Caveats,
    is_incomplete: bool,
    /// The first file's name, and whether it has counts rather than samples.
    first: Option<(String, bool)>,
    /// The sampled event that functions are compared in.
    event: Option<Measure>,
    uncounted: Vec<Uncounted>,
}

pub(super) fn compare(options: &Options, saved: &[SavedSide]) -> Result<Outcome> {
    if options.running != Running::default() {
        let flags = "-e, --time-limit, --runs, --warmup, --pre, --shell and --show-output";
        bail!(UsageError(format!("{flags} say how commands are run, and these are saved files; leave them out")));
    }
    let mut reader = Reader {
        options,
        caveats: Caveats::default(),
        is_incomplete: false,
        first: None,
        event: None,
        uncounted: Vec::new(),
    };
    let mut progress = Progress::new(!options.quiet);
    let (mut sides, mut configurations) = (Vec::new(), Vec::<Tags>::new());
    for (index, SavedSide { name, paths }) in saved.iter().enumerate() {
        let mut side = Side::new(name);
        for path in paths {
            progress.show(|| format!("Reading {}", path.display()));
            let configuration = reader.read(path, &mut side)?;
            match configurations.get(index) {
                Some(first) => reader.note_mixture(index, first, &configuration),
                None => configurations.push(configuration),
            }
        }
        ensure!(
            side.runs.count() > 0,
            "{name} has no finished run in which counting was on; record it again, with any -D shorter than the command"
        );
        sides.push(side);
    }
    let Reader { mut caveats, is_incomplete, uncounted, .. } = reader;
    let differences: Vec<_> = configurations[1..].iter().map(|later| differences(&configurations[0], later)).collect();
    let deciding = deciding(options.measure.as_deref(), &common_measures(&sides, &mut caveats)?, &uncounted)?;
    measures::apply_memory_floor(&mut sides, &deciding, &mut caveats)?;
    let comparison = Comparison::new(&sides, options.question(deciding, Design::Separate));
    let report = Report { sides, comparison, origin: Origin::Files, differences, caveats };
    Ok(Outcome { report, trouble: is_incomplete.then_some(Exit::INCOMPLETE) })
}

/// The measures that every side has. The others are noted.
fn common_measures(sides: &[Side], caveats: &mut Caveats) -> Result<Vec<Measure>> {
    let names = |runs: &Runs, keep: &dyn Fn(&Measure) -> bool| {
        runs.measures()
            .iter()
            .filter(|measure| keep(measure))
            .map(|measure| measure.name.as_str())
            .collect::<Vec<_>>()
            .join(", ")
    };
    let is_common = |measure: &Measure| sides.iter().all(|side| side.runs.has(measure));
    for (index, side) in sides.iter().enumerate() {
        let own = names(&side.runs, &|measure| !is_common(measure));
        if !own.is_empty() {
            caveats.note(format_args!("In {} but not on every side: {own}.", label(index)));
        }
    }
    let common: Vec<_> = sides[0].runs.measures().iter().filter(|measure| is_common(measure)).cloned().collect();
    if common.is_empty() {
        let each: Vec<_> =
            sides.iter().map(|side| format!("{} has {}", side.name, names(&side.runs, &|_| true))).collect();
        bail!("no event is on every side ({}); record them with the same events", each.join("; "));
    }
    Ok(common)
}

impl Reader<'_> {
    /// Adds a file's runs to a side, and gives its configuration.
    fn read(&mut self, path: &Path, side: &mut Side) -> Result<Tags> {
        let mut input = Input::at(path.into()).forced(self.options.is_forced);
        let (recording, name) = (input.open()?, input.name());
        let has_counts = StatFile::has_counts(recording.header());
        let (first, first_has_counts) = self.first.get_or_insert_with(|| (name.clone(), has_counts));
        if has_counts != *first_has_counts {
            let (counts, samples) = if has_counts { (&name, &*first) } else { (&*first, &name) };
            bail!("{counts} has counts and {samples} has samples; make both with `stat record`, or both with `record`");
        }
        let configuration = if has_counts {
            ensure!(
                !self.options.functions,
                "--functions needs samples, and {name} has counts; make the files with `tachy record`"
            );
            StatFile::open(recording)
                .and_then(|file| self.read_counts(file, &name, side))
                .map_err(|error| anyhow!("{name} {error}"))?
        } else {
            self.read_samples(input.session_of(recording, self.options.symbols.settings()?), &input, side)?
        };
        if let Some(ended) = configuration.get(COMMAND_ENDED) {
            bail!(CommandFailed::in_file(&name, ended));
        }
        configuration.changes().for_each(|change| self.caveats.note(sentence(format_args!("in {name}, {change}"))));
        Ok(configuration)
    }

    fn read_counts(&mut self, mut file: StatFile, name: &str, side: &mut Side) -> Result<Tags, FileError> {
        measures::note_unsupported(file.setup(), &mut self.caveats);
        self.uncounted.extend(Uncounted::unsupported(file.setup()));
        for run in file.runs()? {
            if run.duration.is_zero() && run.readings.values().all(|reading| reading.enabled == 0) {
                self.caveats.note(format_args!("Runs in {name} that ended before counting began are left out."));
            } else if self.has_room(side) {
                side.runs.push(measures::of_run(file.setup(), &run, &mut self.caveats));
            }
        }
        let damage = file.damage();
        damage.iter().for_each(|damage| self.caveats.note(format_args!("{name} {damage}.")));
        self.is_incomplete |= damage.iter().any(Damage::is_loss);
        Ok(file.header().configuration())
    }

    fn read_samples(&mut self, session: tachy_analysis::Session, input: &Input, side: &mut Side) -> Result<Tags> {
        let sampled = Sampled::read(session, input, self.options.functions, &mut self.caveats)?;
        self.is_incomplete |= sampled.is_incomplete;
        if self.has_room(side) {
            let totals = sampled.totals();
            let events: Vec<_> = totals.iter().map(|(event, _)| event.clone()).collect();
            self.caveats.estimated.extend(events.iter().map(|event| event.name.clone()));
            if self.options.functions {
                let event =
                    self.event.take().map_or_else(|| deciding(self.options.measure.as_deref(), &events, &[]), Ok)?;
                ensure!(
                    events.contains(&event),
                    "{} has no {}; choose an event that every file has with --measure",
                    input.name(),
                    event.name
                );
                side.functions.push(sampled.functions(Some(self.event.insert(event))));
            }
            side.runs.push(totals);
        }
        Ok(sampled.configuration())
    }

    fn has_room(&mut self, side: &Side) -> bool {
        let has_room = side.runs.count() < MAX_SEPARATE_RUNS;
        if !has_room {
            self.caveats.note(format_args!("Only the first {MAX_SEPARATE_RUNS} runs of {} are used.", side.name));
        }
        has_room
    }

    fn note_mixture(&mut self, side: usize, first: &Tags, later: &Tags) {
        for difference in differences(first, later).iter().filter(|found| found.relevance == Relevance::Measurement) {
            self.caveats.note(format_args!(
                "The files of {} differ among themselves in {}.",
                label(side),
                difference.key
            ));
        }
    }
}
