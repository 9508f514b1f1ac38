//! A profile on one screen.

use std::cmp::Reverse;
use std::fmt::Write;

use tachy_analysis::Tally;
use tachy_analysis::profile::{Cell, Direction, EventTotals, Key, Profile, Row, Table, Threshold};
use tachy_format::event_name::{BLOCKED_TIME, RUNNABLE_TIME, WALL_CLOCK};
use tachy_format::{AttrFlags, CpuMode, Event, Label};
use tachy_symbols::unwind::is_thread_entry;

use crate::printable;
use crate::report::frame_label;

const FUNCTIONS: usize = 6;
const PATHS: usize = 4;
const PATH_DEPTH: usize = 6;
/// Smaller percentages are not worth a line.
const LEAST_SHOWN: f64 = 0.5;
const MAX_FILE_WIDTH: usize = 24;

/// The hottest functions and call paths of each event, and what was sampled, in lines of at most `width` characters.
/// The query must have [`Key::Symbol`] as its first key, and ask for children and trees.
pub fn screen(profile: &Profile, tally: &Tally, width: usize) -> String {
    debug_assert_eq!(profile.query().keys.first(), Some(&Key::Symbol));
    let mut text = String::new();
    for table in profile.tables() {
        for totals in &table.events {
            let Some(event) = profile.events().header().events().get(totals.event) else { continue };
            let exact = tally.events.get(totals.event).and_then(|own| own.exact_percent(&event.attr));
            // Writing to a string cannot fail.
            let _ = Section { out: &mut text, profile, table, totals, event, exact, width }.write();
        }
    }
    text
}

struct Section<'a> {
    out: &'a mut String,
    profile: &'a Profile,
    table: &'a Table,
    totals: &'a EventTotals,
    event: &'a Event,
    /// The percentage of samples whose address is exact.
    exact: Option<f64>,
    width: usize,
}

impl Section<'_> {
    fn write(&mut self) -> std::fmt::Result {
        self.write_what_was_sampled()?;
        let measure = |row: &Row| self.profile.measure(*row, self.totals.event);
        let mut by_own = self.table.rows.clone();
        by_own.sort_by_key(|row| Reverse(measure(row).own));
        by_own.retain(|row| measure(row).own.percent_of(self.totals.all) >= LEAST_SHOWN);
        let by_total = self.callers();
        let time = if self.event.attr.is_clock() { "time" } else { "share" };
        self.write_functions(&format!("by own {time}"), &by_own)?;
        self.write_functions(&format!("by total {time}, with what they call"), &by_total)?;
        self.write_paths()?;
        writeln!(self.out)
    }

    /// Rows by total, without mere wrappers such as those above `main`.
    fn callers(&self) -> Vec<Row> {
        let total = |row: &Row| self.profile.measure(*row, self.totals.event).total;
        let is_of_waits =
            [WALL_CLOCK, BLOCKED_TIME, RUNNABLE_TIME].contains(&self.profile.events().name(self.event).as_str());
        let is_real = |row: &&Row| match self.profile.cell(**row, 0) {
            Cell::Address { dso: None, .. } => false,
            // Every wait goes through the scheduler.
            Cell::Function { mode: CpuMode::Kernel, .. } | Cell::Address { mode: CpuMode::Kernel, .. } => !is_of_waits,
            cell => !is_start_up(cell),
        };
        let mut rows: Vec<Row> = self.table.rows.iter().filter(is_real).copied().collect();
        rows.retain(|row| total(row).percent_of(self.totals.all) >= LEAST_SHOWN);
        rows.sort_by_key(|row| Reverse(total(row)));
        rows.iter().copied().filter(|&row| !self.is_wrapper(row, &rows)).take(FUNCTIONS).collect()
    }

    /// Whether all of a row's samples go to one callee that has no others, and neither has any of its own. A program's
    /// call of the C library does not count, since the caller says more.
    fn is_wrapper(&self, row: Row, rows: &[Row]) -> bool {
        let measure = |row| self.profile.measure(row, self.totals.event);
        if !measure(row).own.is_empty() {
            return false;
        }
        // With this threshold, the tree is the root, the row's frame, and the callees that all samples share.
        let tree =
            self.profile.tree(row, self.totals.event, Direction::Down, Threshold::Period(measure(row).total.period));
        let callee =
            tree.nodes.get(2).and_then(|callee| rows.iter().find(|other| self.profile.cell(**other, 0) == callee.code));
        let is_in_libc = |row| name_and_file(self.profile.cell(row, 0)).1.starts_with("libc.so");
        callee.filter(|callee| is_in_libc(row) || !is_in_libc(**callee)).is_some_and(|&callee| {
            measure(callee) == measure(row) && self.profile.cell(callee, 0) != self.profile.cell(row, 0)
        })
    }

    fn write_what_was_sampled(&mut self) -> std::fmt::Result {
        let (attr, all, name) = (&self.event.attr, self.totals.all, self.profile.events().name(self.event));
        let seconds = all.period as f64 / 1e9;
        match name.as_str() {
            WALL_CLOCK => return self.write_wall_time(seconds),
            BLOCKED_TIME => return self.write_wrapped(&format!("{name}: threads were blocked for {seconds:.2} s.")),
            RUNNABLE_TIME => return self.write_wrapped(&format!("{name}: threads waited {seconds:.2} s for a CPU.")),
            _ => {}
        }
        let rate = match attr.sample_period {
            0 => "counted at its group's samples".into(),
            frequency if attr.flags.contains(AttrFlags::FREQ) => format!("{frequency} a second"),
            period => format!("one in {period}"),
        };
        let amount = match attr.is_clock() {
            true => format!("{seconds:.2} s on a CPU, by timer"),
            false => format!("{} events", all.period),
        };
        let kernel = self
            .table
            .rows
            .iter()
            .map(|row| self.profile.measure(*row, self.totals.event).kernel)
            .fold(0, u64::wrapping_add);
        let modes = match attr.flags.contains(AttrFlags::EXCLUDE_KERNEL) {
            true => "the kernel is not included".to_string(),
            false => format!("{:.0}% in the kernel", 100.0 * kernel as f64 / all.period.max(1) as f64),
        };
        let exact = self.exact.map(|percent| format!("; {percent:.0}% with exact addresses")).unwrap_or_default();
        let has_waits = self.profile.events().header().features.tags.get(tachy_trust::WAITS).is_some();
        let waiting = if has_waits { "" } else { " --wall adds waiting." };
        let name = printable(&name);
        self.write_wrapped(&format!("{} samples of {name} ({rate}): {amount}; {modes}{exact}.{waiting}", all.samples))
    }

    fn write_wall_time(&mut self, seconds: f64) -> std::fmt::Result {
        let share = |labels: [Label; 2]| {
            let is_it = |row: &&Row| match self.profile.cell(**row, 0) {
                Cell::Function { name, .. } => labels.iter().any(|label| label.name() == &**name),
                _ => false,
            };
            let own = |row: &Row| self.profile.measure(*row, self.totals.event).own.percent_of(self.totals.all);
            self.table.rows.iter().filter(is_it).map(own).fold(0.0, |sum, share| sum + share)
        };
        let (blocked, runnable) =
            (share([Label::Blocked, Label::BlockedSampled]), share([Label::Runnable, Label::RunnableSampled]));
        self.write_wrapped(&format!(
            "{seconds:.2} s of wall time, summed over threads: {:.1}% running, {blocked:.1}% blocked, {runnable:.1}% waiting for a CPU.",
            (100.0 - blocked - runnable).max(0.0)
        ))
    }

    fn write_functions(&mut self, order: &str, rows: &[Row]) -> std::fmt::Result {
        let rows = &rows[..rows.len().min(FUNCTIONS)];
        if rows.is_empty() {
            return writeln!(self.out, "\nNo function reaches {LEAST_SHOWN}% {order}; try `tachy report --sort dso`.");
        }
        let names: Vec<(String, String)> = rows.iter().map(|row| name_and_file(self.profile.cell(*row, 0))).collect();
        let file_width = names.iter().map(|(_, file)| file.chars().count()).max().unwrap_or(0).min(MAX_FILE_WIDTH);
        let name_width = names
            .iter()
            .map(|(name, _)| name.chars().count())
            .max()
            .unwrap_or(0)
            .min(self.width.saturating_sub(18 + file_width));
        writeln!(self.out, "\n   Own   Total  Hottest functions {order}")?;
        for (row, (name, file)) in rows.iter().zip(names) {
            let measure = self.profile.measure(*row, self.totals.event);
            let (own, total) = (measure.own.percent_of(self.totals.all), measure.total.percent_of(self.totals.all));
            writeln!(
                self.out,
                "{own:5.1}%  {total:5.1}%  {:name_width$}  {}",
                shorten(&name, name_width),
                shorten(&file, file_width)
            )?;
        }
        Ok(())
    }

    fn write_paths(&mut self) -> std::fmt::Result {
        let mut paths = self.profile.hottest_paths(self.totals.event, PATH_DEPTH, PATHS);
        paths.retain(|path| path.weight.percent_of(self.totals.all) >= LEAST_SHOWN);
        if !paths.is_empty() {
            writeln!(self.out, "\n   Own  Hottest call paths (function < its caller)")?;
        }
        let room = self.width.saturating_sub(8);
        for path in paths {
            let own = path.frames.iter().rposition(|frame| !is_start_up(frame)).map_or(1, |last| last + 1);
            let labels =
                path.frames.iter().take(own).map(|frame| shorten(&frame_label(frame, None), (room / 2).max(20)));
            let mut line = labels.collect::<Vec<_>>().join(" < ");
            if let Some((end, _)) = line.char_indices().nth(room) {
                line.replace_range(line.floor_char_boundary(end.saturating_sub(3)).., "...");
            }
            writeln!(self.out, "{:5.1}%  {line}", path.weight.percent_of(self.totals.all))?;
        }
        Ok(())
    }

    fn write_wrapped(&mut self, text: &str) -> std::fmt::Result {
        writeln!(self.out, "{}", textwrap::fill(text, self.width))
    }
}

/// Whether it is one of the functions that lead to `main`, or to a thread's own first function.
fn is_start_up(cell: &Cell) -> bool {
    let Cell::Function { name, dso, .. } = cell else { return false };
    let name = name.split('@').next().unwrap_or_default();
    name == "_start"
        || name.starts_with("__libc_start")
        || dso.starts_with("libc.so") && is_thread_entry(name.as_bytes())
}

fn name_and_file(cell: &Cell) -> (String, String) {
    let file = match cell {
        Cell::Function { name, dso, .. } if name == dso => "",
        Cell::Function { mode: CpuMode::Kernel, dso, .. } if dso.starts_with("[kernel") => "[kernel]",
        Cell::Function { dso, .. } | Cell::Address { dso: Some(dso), .. } => dso,
        _ => "[unknown]",
    };
    (frame_label(cell, None), printable(file).into_owned())
}

/// Cuts the middle out of a long name, since both its ends say the most.
pub(crate) fn shorten(name: &str, width: usize) -> String {
    let length = name.chars().count();
    if length <= width {
        return name.into();
    }
    let kept = width.saturating_sub(3);
    let (head, tail) = (name.chars().take(kept / 3), name.chars().skip(length - (kept - kept / 3)));
    head.chain("...".chars()).chain(tail).collect()
}
