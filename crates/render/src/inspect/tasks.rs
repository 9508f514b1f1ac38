//! A recording's threads: their tree, their mappings and their counts.

use std::collections::BTreeSet;
use std::io::{self, Write};

use tachy_analysis::task_tree::{Task, TaskTree};
use tachy_analysis::{Events, Tally};

use crate::printable;

/// Deeper threads are indented no further.
const MAX_INDENT: usize = 256;

/// Writes a line for each thread, and under it, if they are wanted, one for each of its mappings.
pub fn write_tasks(out: &mut dyn Write, tree: &TaskTree, with_mappings: bool) -> io::Result<()> {
    writeln!(out, "# {:>8} {:>8} {:>8}  comm", "pid", "tid", "ppid")?;
    for Task { thread, parent, depth } in &tree.tasks {
        let indent = " ".repeat(MAX_INDENT.min(*depth));
        let start = format!("  {:8} {:8} {parent:8} |{indent}", thread.pid, thread.identity.tid);
        writeln!(out, "{start}{}", printable(&thread.name))?;
        for mapping in thread.mappings.iter().filter(|_| with_mappings) {
            let facts = tree.facts(mapping);
            let letter = |(bit, letter): (u32, char)| if facts.protection >> bit & 1 != 0 { letter } else { '-' };
            let allowed: String = (0..).zip("rwx".chars()).map(letter).collect();
            let sharing = if mapping.is_shared { 's' } else { 'p' };
            write!(out, "{:1$}  {2:x}-{3:x} {allowed}{sharing}", "", start.len(), mapping.start, mapping.end)?;
            writeln!(out, " {:08x} {} {}", mapping.offset, facts.inode, printable(&mapping.dso.name))?;
        }
    }
    Ok(())
}

/// Writes what each event counted in each thread: a column for each event or, if `is_raw`, a line.
pub fn write_thread_counts(out: &mut dyn Write, events: &Events, tally: &Tally, is_raw: bool) -> io::Result<()> {
    let counted: BTreeSet<usize> = tally.thread_counts.values().flat_map(|counts| counts.keys().copied()).collect();
    let name = |event: &usize| {
        let name = events.header().events().get(*event).map(|event| events.name(event));
        printable(&name.unwrap_or_else(|| format!("event {event}"))).into_owned()
    };
    let headings = match is_raw {
        true => ["Name", "Raw", "Count"].map(String::from).into(),
        false => Vec::from_iter(counted.iter().map(name)),
    };
    let mut rows = vec![[vec!["PID".into(), "TID".into()], headings].concat()];
    for ((pid, tid), counts) in &tally.thread_counts {
        let row = |cells: Vec<String>| [vec![pid.to_string(), tid.to_string()], cells].concat();
        let count = |event: &usize| counts.get(event).unwrap_or(&0).to_string();
        match is_raw {
            true => rows.extend(counted.iter().map(|event| row(vec![name(event), format!("{event:x}"), count(event)]))),
            false => rows.push(row(counted.iter().map(count).collect())),
        }
    }
    let widest = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows[0].len()).map(widest).collect();
    for (index, row) in rows.iter().enumerate() {
        let cells = row.iter().zip(&widths).map(|(cell, width)| " ".repeat(width - cell.len()) + cell);
        writeln!(out, "{} {}", if index == 0 { '#' } else { ' ' }, cells.collect::<Vec<_>>().join("  "))?;
    }
    Ok(())
}
