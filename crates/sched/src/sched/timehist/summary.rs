//! The sums for each task and CPU.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::TaskState;
use super::lines::Lines;
use super::sums::{Cpu, Waits};
use crate::sched::tasks::Task;
use crate::sched::time::Milliseconds;

/// `length` is the time from the first switch to the last.
pub(super) fn write(
    lines: &mut Lines<'_, impl Write>,
    tasks: &[&Task<TaskState>],
    cpus: &[Cpu],
    length: u64,
    has_stacks: bool,
) -> io::Result<()> {
    let tasks = Vec::from_iter(tasks.iter().copied().filter(|task| task.state.sums.runs > 0));
    write_tasks(lines, &tasks)?;
    let (options, out) = (lines.options, &mut lines.out);
    if options.chooses_tasks() && !options.idle_only {
        return Ok(());
    }
    let wanted = Vec::from_iter(cpus.iter().enumerate().filter(|(number, _)| options.wants_cpu(*number)));
    writeln!(out, "\nIdle stats:")?;
    for (number, cpu) in &wanted {
        let (time, percent) = (Milliseconds(cpu.idle.time), 100.0 * cpu.idle.time as f64 / length.max(1) as f64);
        match cpu.is_untouched() {
            true => writeln!(out, "    CPU {number:2} idle entire time window")?,
            false => writeln!(out, "    CPU {number:2} idle for {time:10}  msec  ({percent:6.2}%)")?,
        }
    }
    if options.idle_only && has_stacks {
        writeln!(out, "\nIdle stats by callchain:")?;
        wanted.iter().try_for_each(|(number, cpu)| write_stacks(*number, cpu, out))?;
    }
    let sums = || tasks.iter().map(|task| &task.state.sums);
    let idle_runs: u64 = wanted.iter().map(|(_, cpu)| cpu.idle.runs).sum();
    let time = sums().map(|sums| sums.time).fold(0, u64::saturating_add);
    writeln!(out, "\n    Total number of unique tasks: {}", tasks.len())?;
    writeln!(out, "Total number of context switches: {}", idle_runs + sums().map(|sums| sums.runs).sum::<u64>())?;
    writeln!(out, "           Total run time (msec): {:6} ", Milliseconds(time))?;
    writeln!(out, "    Total scheduling time (msec): {:6}  (x {})", Milliseconds(length), cpus.len())
}

fn write_tasks(lines: &mut Lines<'_, impl Write>, tasks: &[&Task<TaskState>]) -> io::Result<()> {
    let labels = Vec::from_iter(tasks.iter().map(|task| lines.label(task)));
    let (options, width, out) = (lines.options, lines.name_width, &mut lines.out);
    let has_waits = options.state && !options.idle_only;
    let (title, columns) = match has_waits {
        _ if options.idle_only => {
            ("Idle-time", "sched-out    idle-time   min-idle    avg-idle    max-idle  stddev  migrations")
        }
        true => ("Wait-time", " sched-in     run-time      sleep      iowait     preempt       delay"),
        false => ("Runtime", " sched-in     run-time    min-run     avg-run     max-run  stddev  migrations"),
    };
    writeln!(out, "\n{title} summary\n{:>width$}  parent  {columns}", "comm")?;
    let last_unit = if has_waits { "(msec)" } else { "%" };
    writeln!(out, "{0:width$}{1:>19}{2:>13}{2:>11}{2:>12}{2:>12}       {last_unit}", "", "(count)", "(msec)")?;
    writeln!(out, "{}", "-".repeat(117))?;
    for (task, label) in tasks.iter().zip(labels) {
        let sums = &task.state.sums;
        write!(
            out,
            "{label:>width$}   {:5}  {:9} {:12} ",
            task.parent.unwrap_or(-1),
            sums.runs,
            Milliseconds(sums.time)
        )?;
        if has_waits {
            let Waits { asleep, blocked, preempted, delay } = sums.waits;
            let [asleep, blocked, preempted, delay] = [asleep, blocked, preempted, delay].map(Milliseconds);
            writeln!(out, "{asleep:10}  {blocked:10}  {preempted:10}  {delay:10} ")?;
        } else {
            let lengths = &sums.lengths;
            let [least, mean, most] =
                [lengths.least(), lengths.mean(), lengths.most()].map(|it| Milliseconds(it as u64));
            writeln!(
                out,
                "{least:10}  {mean:10}  {most:10}   {:5.2}   {:5}",
                100.0 * lengths.relative_error(),
                sums.migrations
            )?;
        }
    }
    if tasks.is_empty() { writeln!(out, "<no still running tasks>") } else { Ok(()) }
}

fn write_stacks(number: usize, cpu: &Cpu, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "  CPU {number:2}:{:10}  msec", Milliseconds(cpu.idle.time))?;
    writeln!(out, "  Idle time (msec)     Count  Callchains\n  {:-<16}  {:-<8}  {:-<50}", "", "", "")?;
    let mut stacks = Vec::from_iter(&cpu.stacks);
    stacks.sort_by_key(|(stack, (time, _))| (Reverse(*time), *stack));
    for (stack, (time, count)) in stacks {
        writeln!(out, "  {:16}  {count:8}  {stack}", Milliseconds(*time))?;
    }
    writeln!(out)
}
