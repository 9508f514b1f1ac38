//! Running commands in rounds until the answer is clear.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use anyhow::Result;
use tachy_compare::{Comparison, Design, Question, Side};
use tachy_kernel::{Configuration, Host, Tagging, Target};
use tachy_render::compare::{Caveats, Origin, Report, Stop, change_with_interval, label};

use super::counting::Counting;
use super::deciding::deciding;
use super::launch::{Interrupted, Launcher};
use super::options::{MAX_RUNS, Options};
use super::progress::Progress;
use super::sampling::Sampling;
use super::{Outcome, measures, sentence};
use crate::exit::Exit;

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(20);
const DEFAULT_WARMUP: usize = 1;
/// The fewest sampled rounds that give a thousand functions intervals, and the most that are worth their time.
const SAMPLED_ROUNDS: std::ops::RangeInclusive<usize> = 20..=100;
/// A look sorts all the runs, so looks are this part of the runs apart.
const LOOK_EVERY: usize = 100;

struct Rounds<'a> {
    options: &'a Options,
    host: &'a Host<'a>,
    launcher: Launcher,
    counting: Counting<'a>,
    question: Question,
    sides: Vec<Side>,
    caveats: Caveats,
    progress: Progress,
    start: Instant,
}

pub(super) fn compare(options: &Options, commands: &[OsString]) -> Result<Outcome> {
    options.symbols.settings()?;
    let launcher = Launcher::new(commands, &options.running)?;
    let (host, mut caveats) = (Host::running()?, Caveats::default());
    if let Some(shell) = &launcher.shell {
        caveats.note(format_args!("Every command ran through {shell}, whose start is part of the figures."));
    }
    let counting = Counting::new(&host, &options.running.events, &mut caveats)?;
    let design = if options.running.runs.is_some() { Design::Paired } else { Design::Sequential };
    let settings = || Configuration::read(&host, &Tagging::default(), &Target::default()).tags();
    let at_start = settings();
    let mut rounds = Rounds {
        question: options
            .question(deciding(options.measure.as_deref(), &counting.measures, &counting.uncounted)?, design),
        sides: launcher.commands.iter().map(|command| Side::new(&command.text)).collect(),
        progress: Progress::new(!options.quiet && !options.running.show_output),
        start: Instant::now(),
        host: &host,
        options,
        launcher,
        counting,
        caveats,
    };
    let (stop, trouble) = match rounds.run().map_err(anyhow::Error::downcast) {
        Ok(stop) => (stop, None),
        Err(Ok(Interrupted(signal))) => (Stop::Interrupted, Some(Exit::Signal(signal))),
        Err(Err(error)) => return Err(error),
    };
    let Rounds { mut question, mut sides, mut caveats, start, .. } = rounds;
    measures::apply_memory_floor(&mut sides, &question.deciding, &mut caveats)?;
    if stop == Stop::Interrupted {
        // Whoever stopped it had seen the progress.
        question.design = Design::Sequential;
    }
    for (key, value) in settings().changed_since(&at_start).iter().filter(|(key, _)| !key.starts_with("run.")) {
        let from = at_start.get(key).map(Into::into);
        caveats.note(sentence(tachy_format::configuration::Change { key: key.into(), from, to: value.into() }));
    }
    let (comparison, origin) = (Comparison::new(&sides, question), Origin::Commands { elapsed: start.elapsed(), stop });
    Ok(Outcome { report: Report { sides, comparison, origin, differences: Vec::new(), caveats }, trouble })
}

impl Rounds<'_> {
    fn run(&mut self) -> Result<Stop> {
        let warmup = self.options.running.warmup.unwrap_or(DEFAULT_WARMUP);
        for round in 1..=warmup {
            self.progress.show(|| format!("Warming up, round {round} of {warmup}"));
            for command in &self.launcher.commands {
                self.counting.run(&self.launcher, command, &mut Caveats::default())?;
            }
        }
        let limit = self.options.running.time_limit.unwrap_or(DEFAULT_TIME_LIMIT);
        let stop = self.count(if self.options.functions { limit / 2 } else { limit })?;
        // Sampling slows a program down, so it has rounds of its own.
        if self.options.functions {
            self.sample(limit)?;
        }
        Ok(stop)
    }

    fn count(&mut self, limit: Duration) -> Result<Stop> {
        let (mut found, mut needed, mut next_look) = (String::new(), None, 1);
        for round in 1..=self.options.running.runs.unwrap_or(MAX_RUNS) {
            self.show("Round", round, limit, &found);
            let runs = shuffled(self.sides.len(), |side| {
                self.counting.run(&self.launcher, &self.launcher.commands[side], &mut self.caveats)
            })?;
            self.sides.iter_mut().zip(runs).for_each(|(side, run)| side.runs.push(run));

            let has_enough = round >= *needed.get_or_insert_with(|| self.question.runs_needed(&self.sides));
            if round == next_look {
                next_look += 1 + round / LOOK_EVERY;
                let changes = self.question.deciding_changes(&self.sides);
                let so_far = (1..)
                    .zip(&changes)
                    .map(|(side, change)| format!("  {} {}", label(side), change_with_interval(change)));
                found = format!(": {}{}", self.question.deciding.name, so_far.collect::<String>());
                let is_clear = changes.len() == self.sides.len() - 1
                    && changes.iter().all(|change| self.question.is_clear(change));
                if is_clear && has_enough && self.question.design == Design::Sequential {
                    return Ok(Stop::Clear);
                }
            }
            if self.is_out_of_time(limit, has_enough) {
                return Ok(Stop::TimeLimit);
            }
        }
        Ok(Stop::Runs)
    }

    /// The number of rounds must not depend on what they find, since functions are looked at only once.
    fn sample(&mut self, limit: Duration) -> Result<()> {
        let sampling = Sampling::new(&self.options.symbols)?;
        for round in 1..=self.options.running.runs.unwrap_or(*SAMPLED_ROUNDS.end()) {
            self.show("Sampling functions, round", round, limit, "");
            let runs = shuffled(self.sides.len(), |side| {
                self.counting.prepare(&self.launcher)?;
                let sampled =
                    sampling.record(self.host, &self.launcher, &self.launcher.commands[side], &mut self.caveats)?;
                Ok(sampled.functions(None))
            })?;
            self.sides.iter_mut().zip(runs).for_each(|(side, run)| side.functions.push(run));
            if self.is_out_of_time(limit, round >= *SAMPLED_ROUNDS.start()) {
                break;
            }
        }
        Ok(())
    }

    /// The default limit waits for runs enough to say something; one that the user gave does not.
    fn is_out_of_time(&self, limit: Duration, has_enough: bool) -> bool {
        let running = &self.options.running;
        running.runs.is_none() && self.start.elapsed() >= limit && (has_enough || running.time_limit.is_some())
    }

    fn show(&mut self, what: &str, round: usize, limit: Duration, found: &str) {
        self.progress.show(|| match self.options.running.runs {
            Some(runs) => format!("{what} {round} of {runs}{found}"),
            None => format!("{what} {round}, {} of {} s{found}", self.start.elapsed().as_secs(), limit.as_secs_f64()),
        });
    }
}

/// Runs each side once, in a fresh random order, which is what makes "A was quicker" a fair coin when they are alike.
fn shuffled<T>(sides: usize, mut run: impl FnMut(usize) -> Result<T>) -> Result<Vec<T>> {
    let mut order: Vec<_> = (0..sides).collect();
    fastrand::shuffle(&mut order);
    let mut results = order.into_iter().map(|side| Ok((side, run(side)?))).collect::<Result<Vec<_>>>()?;
    results.sort_by_key(|(side, _)| *side);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
