//! `sched latency`: how long each task waited for a CPU while it was ready to run.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;
use std::io::{self, Write};

use tachy_analysis::{RunError, Session};

use super::decode::{Change, State};
use super::time::Seconds;
use super::timeline::{Event, Timeline, View};
use crate::{Doubt, Error, Outcome};

/// What rows are sorted by, the largest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    /// The mean delay.
    Average,
    /// The longest delay.
    Longest,
    /// The number of delays.
    Count,
    /// The time on a CPU.
    Runtime,
    /// The thread id.
    Tid,
}

/// What to show.
#[derive(Clone, Debug)]
pub struct Options {
    /// The order of the rows.
    pub keys: Vec<Key>,
    /// A row for each thread, and not for each name.
    pub by_thread: bool,
    /// Only time on this CPU, and the delays that ended on it.
    pub cpu: Option<usize>,
}

impl Default for Options {
    fn default() -> Self {
        Self { keys: vec![Key::Average, Key::Longest, Key::Count, Key::Runtime], by_thread: false, cpu: None }
    }
}

#[derive(Clone, Copy, Default)]
enum Phase {
    #[default]
    Unseen,
    Asleep,
    ReadySince(u64),
    /// With its CPU, if that is known.
    Running(Option<usize>),
}

#[derive(Clone, Copy, Default)]
struct Figures {
    runtime: u64,
    count: u64,
    delay: u64,
    /// The start and end of the longest delay.
    longest: (u64, u64),
}

#[derive(Default)]
struct TaskState {
    phase: Phase,
    figures: Figures,
    /// Whether any event that is wanted named it.
    is_wanted: bool,
    /// Whether any event came from the task itself.
    is_watched: bool,
}

struct Row<'a> {
    name: &'a str,
    /// The highest.
    tid: i32,
    threads: usize,
    figures: Figures,
}

impl Figures {
    fn longest(&self) -> u64 {
        self.longest.1 - self.longest.0
    }

    fn average(&self) -> u64 {
        self.delay / self.count.max(1)
    }

    fn add(&mut self, other: Self) {
        self.runtime = self.runtime.saturating_add(other.runtime);
        self.count += other.count;
        self.delay = self.delay.saturating_add(other.delay);
        if other.longest() > self.longest() {
            self.longest = other.longest;
        }
    }
}

/// The CPU that is wanted, if not all are.
struct Delays(Option<usize>);

impl Delays {
    fn count(&self, task: &mut TaskState, cpu: usize, figures: Figures) {
        if self.0.is_none_or(|wanted| wanted == cpu) {
            task.is_wanted = true;
            task.figures.add(figures);
        }
    }
}

impl View for Delays {
    type State = TaskState;

    fn event(&mut self, event: &Event<'_>, all: &mut Timeline<TaskState>) -> io::Result<()> {
        let (&Event { time, cpu, change, running, .. }, nothing) = (event, Figures::default());
        all.tasks[running].state.is_watched = true;
        match change {
            Change::Switch(switch) => {
                let leaving = &mut all.tasks[switch.leaving].state;
                leaving.phase = if switch.state == State::RUNNABLE { Phase::ReadySince(time) } else { Phase::Asleep };
                self.count(leaving, cpu, nothing);
                let ready = match all.tasks[switch.coming].state.phase {
                    // It was waiting before the recording began. As in perf, that counts, with no length.
                    Phase::Unseen => Some(time),
                    Phase::ReadySince(ready) if all.tasks[switch.coming].tid != 0 => {
                        (ready <= time && all.can_measure(ready)).then_some(ready)
                    }
                    _ => None,
                };
                let delay = |ready| Figures { runtime: 0, count: 1, delay: time - ready, longest: (ready, time) };
                let coming = &mut all.tasks[switch.coming].state;
                coming.phase = Phase::Running(Some(cpu));
                self.count(coming, cpu, ready.map_or(nothing, delay));
            }
            Change::Wakeup(task) => {
                let task = &mut all.tasks[task].state;
                // A task can be woken before it has left its CPU or its queue.
                if matches!(task.phase, Phase::Unseen | Phase::Asleep) {
                    task.phase = Phase::ReadySince(time);
                }
                task.is_wanted |= self.0.is_none();
            }
            Change::Ran { task, nanoseconds } => {
                let task = &mut all.tasks[task].state;
                if let Phase::Unseen = task.phase {
                    task.phase = Phase::Running(None);
                }
                // One CPU can bring another's accounts up to date.
                let cpu = if let Phase::Running(Some(own)) = task.phase { own } else { cpu };
                self.count(task, cpu, Figures { runtime: nanoseconds, ..nothing });
            }
            Change::Migration { .. } => {}
        }
        Ok(())
    }
}

/// Reads the recording, and writes the table.
pub fn write(session: Session, options: &Options, out: &mut impl Write) -> Result<Outcome, Error> {
    let mut timeline = Timeline::new(&session)?;
    let mut outcome = timeline.run(session, &mut Delays(options.cpu))?;
    let rows = rows(&timeline, options);
    outcome
        .doubts
        .extend((rows.is_empty() && options.cpu.is_some() && timeline.has_switches()).then_some(Doubt::NoMatch));
    write_table(&rows, out).map_err(RunError::Output)?;
    Ok(outcome)
}

fn rows<'a>(timeline: &'a Timeline<TaskState>, options: &Options) -> Vec<Row<'a>> {
    // Where switches are missing, a task that was not recorded may have run many times in what looks like one delay.
    let is_shown = |task: &TaskState| task.is_wanted && (task.is_watched || !timeline.lacks_switches());
    let tasks = timeline.tasks.sorted().into_iter().rev().filter(|task| is_shown(&task.state));
    let threads = tasks.map(|task| Row { name: task.name(), tid: task.tid, threads: 1, figures: task.state.figures });
    let mut rows = if options.by_thread { threads.collect() } else { merged(threads) };
    rows.retain(|row| row.figures.count > 0);
    let figure = |row: &Row<'_>, key| match key {
        Key::Average => row.figures.average(),
        Key::Longest => row.figures.longest(),
        Key::Count => row.figures.count,
        Key::Runtime => row.figures.runtime,
        Key::Tid => row.tid as u64,
    };
    rows.sort_by(|a, b| {
        options.keys.iter().fold(Ordering::Equal, |order, &key| order.then(figure(b, key).cmp(&figure(a, key))))
    });
    rows
}

fn merged<'a>(threads: impl Iterator<Item = Row<'a>>) -> Vec<Row<'a>> {
    let mut by_name = BTreeMap::new();
    for thread in threads {
        let row =
            by_name.entry(Reverse(thread.name)).or_insert(Row { threads: 0, figures: Figures::default(), ..thread });
        row.threads += 1;
        row.figures.add(thread.figures);
    }
    by_name.into_values().collect()
}

fn write_table(rows: &[Row<'_>], out: &mut impl Write) -> io::Result<()> {
    let milliseconds = |nanoseconds| nanoseconds as f64 / 1e6;
    let rule = |length| format!(" {}", "-".repeat(length));
    writeln!(out, "\n{}", rule(139))?;
    writeln!(
        out,
        "  {:22}|   Runtime ms  |  Count   | {:16}| {:16}| {:26}| {:23}|",
        "Task", "Avg delay ms", "Max delay ms", "Max delay start", "Max delay end"
    )?;
    writeln!(out, "{}", rule(139))?;
    let mut total = Figures::default();
    for &Row { name, tid, threads, figures } in rows {
        total.add(figures);
        writeln!(
            out,
            "  {:22}|{:11.3} ms |{:9} | avg:{:8.3} ms | max:{:8.3} ms | max start: {:12} s | max end: {:12} s",
            if threads > 1 { format!("{name}:({threads}) ") } else { format!("{name}:{tid} ") },
            milliseconds(figures.runtime),
            figures.count,
            milliseconds(figures.average()),
            milliseconds(figures.longest()),
            Seconds(figures.longest.0),
            Seconds(figures.longest.1),
        )?;
    }
    writeln!(out, "{}\n  {:22}|{:11.3} ms |{:9} |", rule(113), "TOTAL:", milliseconds(total.runtime), total.count)?;
    writeln!(out, "{}\n", rule(51))?;
    out.flush()
}
