//! `sched map`: a line for each context switch, with what every CPU then runs.

use std::io::{self, Write};

use tachy_analysis::{RunError, Session};

use super::decode::Change;
use super::tasks::{Task, TaskId};
use super::time::Seconds;
use super::timeline::{Event, Timeline, View, cpu_counts};
use crate::{Doubt, Error, Outcome};

const BLUE: &str = "\x1b[34m";
const ON_RED: &str = "\x1b[41m";
/// The mark of a task that is not among those named.
const OTHER: &str = "- ";

/// What to show.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A CPU gets its column at its first switch.
    pub compact: bool,
    /// Only the switches on these CPUs; empty means all.
    pub cpus: Vec<u32>,
    /// Only the switches to and from tasks of these names; empty means all.
    pub names: Vec<String>,
    /// A part of a name will do.
    pub matches_parts: bool,
    /// The threads to show in colour.
    pub coloured_tids: Vec<i32>,
    /// The CPUs whose switches to mark in colour.
    pub coloured_cpus: Vec<u32>,
    /// Name the task on every line.
    pub verbose: bool,
}

#[derive(Default)]
struct TaskState {
    /// Its number among the tasks that have a mark.
    number: Option<usize>,
    /// The name that its mark was last said to stand for.
    announced: Option<String>,
}

struct Map<'a, W> {
    options: &'a Options,
    /// The CPUs, in the order of their columns.
    columns: Vec<usize>,
    marks: usize,
    has_lines: bool,
    out: W,
}

/// Reads the recording, and writes as it goes.
pub fn write(session: Session, options: &Options, out: impl Write + Send) -> Result<Outcome, Error> {
    let mut timeline = Timeline::new(&session)?;
    let columns = Vec::from_iter(0..if options.compact { 0 } else { cpu_counts(&session).1 });
    let mut map = Map { options, columns, marks: 0, has_lines: false, out };
    let mut outcome = timeline.run(session, &mut map)?;
    map.out.flush().map_err(RunError::Output)?;
    outcome.doubts.extend((!map.has_lines && timeline.has_switches()).then_some(Doubt::NoMatch));
    Ok(outcome)
}

/// `A0` to `Z0`, then `A1` and so on. After `Z9` come `Aa` to `Zz`, and then wider ones, so that none is used twice.
fn mark(task: &Task<TaskState>) -> String {
    let Some(number) = task.state.number else { return if task.tid == 0 { ". " } else { OTHER }.into() };
    let (letter, round) = (char::from(b'A' + (number % 26) as u8), number / 26);
    let digit = u32::try_from(round).ok().and_then(|round| char::from_digit(round, 36));
    digit.map_or_else(|| format!("{letter}{round}"), |digit| format!("{letter}{digit}"))
}

fn paint(text: &str, colour: &str, is_coloured: bool, out: &mut impl Write) -> io::Result<()> {
    if is_coloured { write!(out, "{colour}{text}\x1b[m") } else { out.write_all(text.as_bytes()) }
}

impl<W: Write> Map<'_, W> {
    fn is_named(&self, task: &Task<TaskState>) -> bool {
        let Options { names, matches_parts, .. } = self.options;
        names.is_empty()
            || names.iter().any(|name| if *matches_parts { task.name().contains(name) } else { task.name() == name })
    }

    /// Returns whether it is new.
    fn add_column(&mut self, cpu: usize) -> bool {
        if !self.options.compact {
            self.columns.extend(self.columns.len()..=cpu);
            return false;
        }
        let is_new = !self.columns.contains(&cpu);
        self.columns.extend(is_new.then_some(cpu));
        is_new
    }

    /// With `is_leaving`, the line says only that a task left the event's CPU.
    fn write_columns(&mut self, event: &Event<'_>, all: &Timeline<TaskState>, is_leaving: bool) -> io::Result<()> {
        self.has_lines = true;
        write!(self.out, "  ")?;
        for &cpu in &self.columns {
            let (is_own, stay) = (cpu == event.cpu, all.cpus.get(cpu).copied().flatten());
            let is_marked = is_own && self.options.coloured_cpus.contains(&(cpu as u32));
            paint(if is_own { "*" } else { " " }, ON_RED, is_marked, &mut self.out)?;
            match stay.map(|stay| &all.tasks[stay.task]) {
                Some(_) if is_own && is_leaving => write!(self.out, "{OTHER} ")?,
                Some(task) => {
                    paint(&(mark(task) + " "), BLUE, self.options.coloured_tids.contains(&task.tid), &mut self.out)?
                }
                None => write!(self.out, "   ")?,
            }
        }
        write!(self.out, "  {:12} secs ", Seconds(event.time))
    }
}

impl<W: Write + Send> View for Map<'_, W> {
    type State = TaskState;

    fn event(&mut self, event: &Event<'_>, all: &mut Timeline<TaskState>) -> io::Result<()> {
        let Change::Switch(switch) = event.change else { return Ok(()) };
        let (options, is_new_cpu) = (self.options, self.add_column(event.cpu));
        let is_named = self.is_named(&all.tasks[switch.coming]);
        let number = &mut all.tasks[switch.coming].state.number;
        if is_named && number.is_none() && switch.coming != TaskId::IDLE {
            *number = Some(self.marks);
            self.marks += 1;
        }
        if !options.cpus.is_empty() && !options.cpus.contains(&(event.cpu as u32)) {
            return Ok(());
        }
        if is_named {
            self.write_columns(event, all, false)?;
            let task = &mut all.tasks[switch.coming];
            if task.state.announced.as_deref() != Some(task.name()) || (options.verbose && task.tid != 0) {
                task.state.announced = Some(task.name().into());
                let legend = format!("{} => {}:{}", mark(task), task.name(), task.tid);
                paint(&legend, BLUE, options.coloured_tids.contains(&task.tid), &mut self.out)?;
            }
            if is_new_cpu {
                write!(self.out, " (CPU {})", event.cpu)?;
            }
            writeln!(self.out)?;
        }
        if !options.names.is_empty() && self.is_named(&all.tasks[switch.leaving]) {
            self.write_columns(event, all, true)?;
            writeln!(self.out)?;
        }
        Ok(())
    }
}
