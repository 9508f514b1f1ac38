//! `stat --metric-only`: a column for each metric, and a line for each site.

use std::collections::HashMap;

use tachy_counts::{Aggregation, Site, Total};

use super::{Frame, Layout, Printer, Stamp, json, seconds, site_kind, table};
use crate::printable;

const LEAST_WIDTH: usize = 8;
/// A longer heading or name juts out, so that it cannot make every line as long.
const MAX_WIDTH: usize = 80;
const TIME_WIDTH: usize = 16;

/// One metric at one site.
#[derive(Clone, Debug, PartialEq)]
pub struct Cell<'a> {
    /// A count at its site and in its cgroup.
    pub at: &'a Total,
    /// The metric's column.
    pub heading: String,
    /// Its value, if it has one.
    pub value: Option<f64>,
    /// Its digits after the point.
    pub decimals: usize,
    /// It rests on a multiplexed count. A table puts `~` before it.
    pub is_estimate: bool,
}

/// Cells, by line and column.
struct Grid<'a> {
    headings: Vec<&'a str>,
    lines: Vec<(&'a Total, HashMap<&'a str, &'a Cell<'a>>)>,
}

impl Printer<'_> {
    /// The lines of some cells. JSON has no line of headings.
    pub fn columns(&self, cells: &[Cell<'_>], stamp: Stamp, has_headings: bool) -> String {
        let Grid { headings, lines } = self.grid(cells);
        let Some((first, _)) = lines.first() else { return String::new() };
        let has_cgroups = self.setup.counters.iter().any(|counter| counter.cgroup.is_some());
        let is_table = matches!(self.layout, Layout::Table { .. });
        let figure = |cell: &Cell<'_>| {
            let mark = if cell.is_estimate && is_table { "~" } else { "" };
            Some(format!("{mark}{:.1$}", cell.value?, cell.decimals))
        };
        let names = self.labels(first, stamp, has_cgroups).into_iter().map(|(name, _)| name);
        let mut rows = vec![names.chain(headings.iter().copied()).map(String::from).collect::<Vec<_>>()];
        for (at, cells) in &lines {
            let labels = self.labels(at, stamp, has_cgroups).into_iter().map(|(_, label)| label);
            let figures = headings.iter().map(|heading| cells.get(heading).and_then(|cell| figure(cell)));
            rows.push(labels.chain(figures.map(Option::unwrap_or_default)).collect());
        }
        let shown = &rows[usize::from(!has_headings)..];
        match self.layout {
            Layout::Table { .. } => aligned(&rows, shown),
            Layout::Csv(separator) => shown.iter().map(|row| separated(row, separator)).collect(),
            Layout::Json => rows[1..].iter().map(|row| object(&rows[0], row, row.len() - headings.len())).collect(),
        }
    }

    /// The [`columns`](Self::columns) of whole runs. A table puts them in their frame.
    pub fn columns_of_runs(&self, cells: &[Cell<'_>], stamp: Stamp, frame: &Frame<'_>) -> String {
        match self.layout {
            Layout::Table { groups_digits } => {
                table::framed(&self.columns(cells, Stamp::None, true), frame, *groups_digits)
            }
            _ => self.columns(cells, stamp, stamp != Stamp::Summary),
        }
    }

    fn grid<'c>(&self, cells: &'c [Cell<'c>]) -> Grid<'c> {
        let (mut grid, mut places) = (Grid { headings: Vec::new(), lines: Vec::new() }, HashMap::new());
        let mut seen = std::collections::HashSet::new();
        for cell in cells {
            grid.headings.extend(seen.insert(&cell.heading).then_some(&cell.heading[..]));
            let place =
                *places.entry((cell.at.site, &self.setup.counters[cell.at.counter].cgroup)).or_insert_with(|| {
                    grid.lines.push((cell.at, HashMap::new()));
                    grid.lines.len() - 1
                });
            grid.lines[place].1.entry(&cell.heading).or_insert(cell);
        }
        grid
    }

    /// The headings and contents of the columns that say when and where.
    fn labels(&self, at: &Total, stamp: Stamp, has_cgroups: bool) -> Vec<(&'static str, String)> {
        let is_json = *self.layout == Layout::Json;
        let mut labels = match stamp {
            Stamp::Time(time) => vec![(if is_json { "interval" } else { "time" }, seconds(time))],
            Stamp::Summary if !is_json => vec![("time", "summary".into())],
            _ => Vec::new(),
        };
        labels.extend(match at.site {
            _ if self.aggregation == Aggregation::Global => None,
            Site::Cpu(cpu) if is_json => Some(("cpu", cpu.to_string())),
            site @ Site::Thread(_) if !is_json => Some(("comm-pid", self.label(site))),
            site => Some((site_kind(self.aggregation), self.label(site))),
        });
        labels.extend(
            self.shows_places().then(|| (if is_json { "aggregate-number" } else { "cpus" }, at.places.to_string())),
        );
        labels.extend(
            has_cgroups.then(|| ("cgroup", self.setup.counters[at.counter].cgroup.clone().unwrap_or_default())),
        );
        labels
    }
}

fn aligned(rows: &[Vec<String>], shown: &[Vec<String>]) -> String {
    let width = |column: usize| {
        let least = if column == 0 && rows[0][0] == "time" { TIME_WIDTH } else { LEAST_WIDTH };
        rows.iter().map(|row| printable(&row[column]).chars().count()).max().unwrap_or(0).clamp(least, MAX_WIDTH)
    };
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    let field =
        |(text, width): (&String, &usize)| format!("  {:>width$}", printable(if text.is_empty() { "-" } else { text }));
    shown.iter().map(|row| row.iter().zip(&widths).map(field).collect::<String>() + "\n").collect()
}

/// As in perf, every field ends with the separator.
fn separated(row: &[String], separator: &str) -> String {
    let safe =
        |text| if separator.is_empty() { printable(text).into() } else { printable(text).replace(separator, "_") };
    row.iter().map(|text| safe(text) + separator).collect::<String>() + "\n"
}

fn object(keys: &[String], row: &[String], labels: usize) -> String {
    let pair = |(column, (key, text)): (usize, (&String, &String))| {
        let is_number = column < labels && matches!(&key[..], "interval" | "aggregate-number");
        (!text.is_empty())
            .then(|| format!("{} : {}", json::string(key), if is_number { text.clone() } else { json::string(text) }))
    };
    let mut pairs: Vec<_> = keys.iter().zip(row).enumerate().filter_map(pair).collect();
    pairs.extend(row[labels..].iter().all(String::is_empty).then(|| r#""metric-value" : "none""#.into()));
    format!("{{{}}}\n", pairs.join(", "))
}
