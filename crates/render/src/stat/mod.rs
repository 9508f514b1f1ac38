//! Counts, in the layouts of perf 6.12's `stat`.

mod columns;
mod csv;
mod json;
mod readings;
mod remarks;
mod table;

use std::time::Duration;

pub use columns::Cell;
pub use readings::{READINGS_HEADING, readings};
pub use remarks::remarks;
use tachy_counts::{Aggregation, Setup, Site, Total, Usage};

/// A figure that is worked out from counts, shown after a `#` in a table.
#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    /// The figure.
    pub value: f64,
    /// Its digits after the point, in a table or CSV.
    pub decimals: usize,
    /// What it is in, such as `CPUs utilized`. In a table, a leading `%` follows the figure directly.
    pub unit: String,
    /// The metric that it is, shown after the unit.
    pub name: Option<String>,
}

impl Note {
    fn label(&self) -> String {
        match &self.name {
            Some(name) if self.unit.is_empty() => name.clone(),
            Some(name) => format!("{}  {name}", self.unit),
            None => self.unit.clone(),
        }
    }
}

/// A count with its notes, or notes alone.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// The count. For a row of notes alone, it gives only the site and the cgroup.
    pub total: Total,
    /// Whether the count is shown.
    pub shows_count: bool,
    /// The first shares the count's line, and each other has its own.
    pub notes: Vec<Note>,
}

impl Row {
    /// A count, with no notes yet.
    pub fn count(total: Total) -> Self {
        Self { total, shows_count: true, notes: Vec::new() }
    }

    /// Notes alone, at the site and in the cgroup of `like`.
    pub fn notes(like: &Total, notes: Vec<Note>) -> Self {
        Self { total: like.clone(), shows_count: false, notes }
    }

    /// For each of its lines, the count and the note on it.
    fn lines(&self) -> impl Iterator<Item = (Option<&Total>, Option<&Note>)> {
        let lines = 0..self.notes.len().max(self.shows_count.into());
        lines.map(|line| ((line == 0 && self.shows_count).then_some(&self.total), self.notes.get(line)))
    }
}

/// How counts are laid out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layout {
    /// For people.
    Table {
        /// Put commas between thousands.
        groups_digits: bool,
    },
    /// Fields with this between them.
    Csv(String),
    /// An object on each line.
    Json,
}

/// What each line begins with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stamp {
    /// Nothing.
    None,
    /// The end of an interval.
    Time(Duration),
    /// In CSV, the word for the sum of all intervals.
    Summary,
}

/// What a table says of whole runs, around their counts.
#[derive(Clone, Debug, Default)]
pub struct Frame<'a> {
    /// What was measured.
    pub title: &'a str,
    /// How long each run took.
    pub durations: &'a [Duration],
    /// What the command used; for several runs, the mean times and the highest peak.
    pub usage: Option<Usage>,
    /// Some of the work was not counted.
    pub is_partial: bool,
    /// List each run's time.
    pub lists_runs: bool,
}

/// Lays out the rows of one setup.
#[derive(Clone, Copy, Debug)]
pub struct Printer<'a> {
    /// What was counted.
    pub setup: &'a Setup,
    /// What the counts were summed over.
    pub aggregation: Aggregation,
    /// The layout.
    pub layout: &'a Layout,
}

impl Printer<'_> {
    /// The line above a table's intervals.
    pub fn interval_heading(&self) -> String {
        if matches!(self.layout, Layout::Table { .. }) { table::interval_heading(self) } else { String::new() }
    }

    /// The lines of some rows.
    pub fn rows(&self, rows: &[Row], stamp: Stamp) -> String {
        let (counters, unit_width) = (&self.setup.counters, table::unit_width(self));
        let has_cgroups = counters.iter().any(|counter| counter.cgroup.is_some());
        let lines = rows.iter().flat_map(|row| row.lines().map(move |(count, note)| (row, count, note)));
        let line = |(row, count, note): (&Row, _, _)| {
            let cgroup = has_cgroups.then(|| counters[row.total.counter].cgroup.as_deref().unwrap_or_default());
            let line = Line { at: &row.total, count, note, stamp, cgroup, unit_width };
            match self.layout {
                Layout::Table { groups_digits } => table::line(self, &line, *groups_digits),
                Layout::Csv(separator) => csv::line(self, &line, separator),
                Layout::Json => json::line(self, &line),
            }
        };
        lines.map(line).flat_map(|line| [line, "\n".into()]).collect()
    }

    /// The rows of whole runs. A table puts them in their frame.
    pub fn runs(&self, rows: &[Row], stamp: Stamp, frame: &Frame<'_>) -> String {
        let rows = self.rows(rows, stamp);
        match self.layout {
            Layout::Table { groups_digits } => table::framed(&rows, frame, *groups_digits),
            _ => rows,
        }
    }

    /// The name of a site.
    fn label(&self, site: Site) -> String {
        match site {
            Site::Thread(index) => self
                .setup
                .threads
                .get(index)
                .map(|thread| format!("{}-{}", thread.name, thread.tid))
                .unwrap_or_default(),
            site => site.to_string(),
        }
    }

    /// Whether a site is followed by its number of CPUs.
    fn shows_places(&self) -> bool {
        self.aggregation.needs_cpus() && self.aggregation != Aggregation::Cpu
    }

    fn unit(&self, total: &Total) -> &str {
        &self.setup.counters[total.counter].unit.name
    }

    /// A count as a table or CSV has it: whole, unless its scale is not.
    fn figure(&self, total: &Total) -> String {
        let decimals = if self.setup.counters[total.counter].scale().fract() == 0.0 { 0 } else { 2 };
        total.value.map_or_else(|absence| absence.to_string(), |value| format!("{value:.decimals$}"))
    }
}

/// One line of a [`Row`].
struct Line<'a> {
    at: &'a Total,
    count: Option<&'a Total>,
    note: Option<&'a Note>,
    stamp: Stamp,
    /// Its cgroup, if there is a column for that.
    cgroup: Option<&'a str>,
    unit_width: usize,
}

/// The word for a kind of site, in a heading or as a JSON key.
fn site_kind(aggregation: Aggregation) -> &'static str {
    match aggregation {
        Aggregation::Global => "",
        Aggregation::Cpu => "cpu",
        Aggregation::Core => "core",
        Aggregation::Cache(_) => "cache",
        Aggregation::Cluster => "cluster",
        Aggregation::Die => "die",
        Aggregation::Socket => "socket",
        Aggregation::Node => "node",
        Aggregation::Thread => "thread",
    }
}

fn seconds(time: Duration) -> String {
    format!("{}.{:09}", time.as_secs(), time.subsec_nanos())
}

/// The share of its time in which an event had a counter. An estimate is never rounded up to the whole.
fn percent_running(total: &Total) -> f64 {
    if total.running >= total.enabled {
        100.0
    } else {
        (100.0 * total.running as f64 / total.enabled as f64).min(99.99)
    }
}

/// The comment that a file of counts as text begins with.
pub fn started_now() -> String {
    format!("# started on {}\n\n", jiff::Zoned::now().strftime("%a %b %e %H:%M:%S %Y"))
}
