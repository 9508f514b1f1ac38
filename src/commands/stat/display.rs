//! Printing rounds as they come, from the kernel or from a file.

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use tachy_counts::{Absence, Aggregation, Repeats, Round, Runs, Settings, Setup, Tally, Total, Usage};
use tachy_cpus::Cpu;
use tachy_format::{Attr, AttrFlags};
use tachy_metrics::Value;
use tachy_render::printable;
use tachy_render::stat::{Frame, Layout, Printer, Stamp, remarks};

use super::figures::{self, Figures};
use super::view::View;
use crate::input::output_failure;
use crate::notice::{notice, warning};

/// A table's heading is repeated after this many intervals.
const HEADING_EVERY: u64 = 25;
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

/// Prints intervals at once, and the means of runs when [flushed](Self::flush).
pub(super) struct Display<'a> {
    view: &'a View,
    layout: Layout,
    out: File,
    settings: &'a Settings,
    tally: Tally,
    figures: Figures,
    /// Metrics are shown without their counts.
    pub only_metrics: bool,
    /// No counts are printed.
    pub is_silent: bool,
    /// The events are defaults, so those that cannot be counted need no rows in a table.
    pub has_defaults: bool,
    /// Every thread of the machine is followed, and most do nothing.
    pub hides_zeros: bool,
    intervals: u64,
    joiner: Runs,
    pending: Pending,
}

/// The runs that are not printed yet.
#[derive(Default)]
struct Pending {
    repeats: Repeats,
    durations: Vec<Duration>,
    usages: Vec<Usage>,
    partial: Option<String>,
}

impl<'a> Display<'a> {
    pub fn new(view: &'a View, settings: &'a Settings, cpu: Cpu) -> Result<Self> {
        let Settings { aggregation, scale, .. } = *settings;
        Ok(Self {
            view,
            figures: Figures::new(settings, view.merge, cpu)?,
            only_metrics: view.metric_only == Some(true),
            layout: view.layout()?,
            out: view.open()?,
            settings,
            tally: Tally {
                aggregation,
                merge: view.merge,
                scale,
                topology: settings.topology.clone(),
                repeats_cores: view.repeats_cores,
            },
            is_silent: view.quiet,
            has_defaults: false,
            hides_zeros: false,
            intervals: 0,
            joiner: Runs::default(),
            pending: Pending::default(),
        })
    }

    /// Takes the next interval or run.
    pub fn add(&mut self, setup: &Setup, round: &Round) -> Result<()> {
        if self.view.verbose > 0 {
            _ = std::io::stderr().write_all(raw_readings(setup, round).as_bytes());
        }
        if self.settings.interval.is_some() {
            let (printer, totals) = (self.printer(setup), self.tally.totals(setup, round));
            let mut text = String::from(if self.view.clears { CLEAR_SCREEN } else { "" });
            let (values, stamp) = (self.figures.values(setup, &totals, round.duration), Stamp::Time(round.time));
            let has_heading = self.view.clears || self.intervals.is_multiple_of(HEADING_EVERY);
            if self.only_metrics {
                let has_heading = self.intervals == 0 || has_heading && self.is_table();
                text += &printer.columns(&self.cells(&totals, &values), stamp, has_heading);
            } else {
                text.extend(has_heading.then(|| printer.interval_heading()));
                text += &printer.rows(&self.rows(setup, &totals, &values), stamp);
            }
            self.intervals += 1;
            self.print(&text)?;
        }
        if let Some(run) = self.joiner.add(setup, round) {
            self.add_run(setup, run);
        }
        Ok(())
    }

    fn add_run(&mut self, setup: &Setup, run: Round) {
        self.pending.repeats.add(self.tally.totals(setup, &run));
        self.pending.durations.push(run.duration);
        self.pending.usages.extend(run.usage);
        self.pending.partial = self.pending.partial.take().or(run.partial);
    }

    /// Prints the runs so far, and what is wrong with their counts.
    pub fn flush(&mut self, setup: &Setup) -> Result<()> {
        if let Some(run) = self.joiner.rest() {
            self.add_run(setup, run);
        }
        let Pending { repeats, durations, usages, partial } = std::mem::take(&mut self.pending);
        let Some(duration) = mean(durations.iter().copied()) else { return Ok(()) };
        let (totals, has_intervals) = (repeats.means(), self.settings.interval.is_some());
        let (values, mut text) = (self.figures.values(setup, &totals, duration), String::new());
        if !has_intervals || self.view.summary {
            let frame = Frame {
                title: self.settings.title.as_deref().unwrap_or_default(),
                durations: &durations,
                usage: mean_usage(&usages),
                is_partial: partial.is_some(),
                lists_runs: self.view.lists_runs,
            };
            let stamp = if has_intervals && self.view.marks_summary() { Stamp::Summary } else { Stamp::None };
            text = match self.only_metrics {
                true => self.printer(setup).columns_of_runs(&self.cells(&totals, &values), stamp, &frame),
                false => self.printer(setup).runs(&self.rows(setup, &totals, &values), stamp, &frame),
            };
        }
        let is_shown = |total: &Total| !self.hides_zeros || total.value != Err(Absence::Idle);
        let totals = totals.into_iter().filter(|total| is_shown(total) && !(self.only_metrics && total.is_estimate()));
        let mut remarks = remarks(setup, &totals.collect::<Vec<_>>(), self.tally.scale);
        remarks.extend(figures::remarks(&values, self.only_metrics));
        let mut estimates = figures::estimates(&values).filter(|_| self.only_metrics && !self.is_silent);
        if self.is_table() {
            remarks.extend(estimates.take());
            text.extend(remarks.iter().map(|remark| format!("# {}\n", printable(remark))));
        }
        self.print(&text)?;
        // With no row for a parser to read, the remarks are the only answer.
        let is_blank = text.is_empty() && !has_intervals && self.only_metrics && !self.is_silent && !self.view.quiet;
        if !self.is_table() && (self.may_remark() || is_blank) {
            remarks.iter().for_each(notice);
        }
        // Nothing in CSV or JSON would say so.
        estimates.into_iter().for_each(warning);
        partial.inspect(|reason| warning(format_args!("the counts are partial: {reason}")));
        Ok(())
    }

    /// Whether there is room for what the rows' own marks say too. Parsers of standard error expect only rows.
    pub fn may_remark(&self) -> bool {
        !self.view.quiet && (self.is_table() || !self.view.shares_stderr() || self.view.verbose > 0)
    }

    pub fn hides_uncountable(&self) -> bool {
        self.has_defaults && self.is_table()
    }

    fn is_table(&self) -> bool {
        matches!(self.layout, Layout::Table { .. })
    }

    fn printer<'p>(&'p self, setup: &'p Setup) -> Printer<'p> {
        Printer { setup, aggregation: self.tally.aggregation, layout: &self.layout }
    }

    fn cells<'t>(&self, totals: &'t [Total], values: &[Value]) -> Vec<tachy_render::stat::Cell<'t>> {
        let mut cells = figures::cells(totals, values);
        cells.retain(|cell| !self.hides_zeros || cell.at.value != Err(Absence::Idle));
        cells
    }

    fn rows(&self, setup: &Setup, totals: &[Total], values: &[Value]) -> Vec<tachy_render::stat::Row> {
        let mut rows = figures::rows(totals, values, self.is_table());
        let is_always_zero = |attr: &Attr| attr.is_schedulers() && attr.flags.contains(AttrFlags::EXCLUDE_KERNEL);
        rows.retain(|row| match row.total.value {
            Err(Absence::Unsupported) => !(self.hides_uncountable() && row.shows_count),
            _ if self.hides_uncountable() && is_always_zero(&setup.counters[row.total.counter].attr) => false,
            Ok(0.0) | Err(Absence::Idle) => !(self.hides_zeros && self.tally.aggregation == Aggregation::Thread),
            _ => true,
        });
        rows
    }

    fn print(&mut self, text: &str) -> Result<()> {
        if self.is_silent { Ok(()) } else { self.out.write_all(text.as_bytes()).map_err(output_failure) }
    }
}

fn mean(times: impl ExactSizeIterator<Item = Duration>) -> Option<Duration> {
    let count = u32::try_from(times.len()).ok()?;
    times.fold(Duration::ZERO, Duration::saturating_add).checked_div(count)
}

fn mean_usage(usages: &[Usage]) -> Option<Usage> {
    let largest = usages.iter().max_by_key(|usage| usage.peak_memory)?;
    Some(Usage {
        user: mean(usages.iter().map(|usage| usage.user))?,
        system: mean(usages.iter().map(|usage| usage.system))?,
        ..*largest
    })
}

/// Each reading's count, enabled time and running time.
fn raw_readings(setup: &Setup, round: &Round) -> String {
    let lines = round.readings.iter().map(|(place, reading)| {
        let (name, cpu) = (printable(&setup.counters[place.counter].name), place.cpu.map(|cpu| format!(" {cpu}:")));
        format!("{name}:{} {} {} {}\n", cpu.unwrap_or_default(), reading.value, reading.enabled, reading.running)
    });
    lines.collect()
}
