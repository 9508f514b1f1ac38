//! The columns against stock perf's.

use std::collections::BTreeMap;

use super::{add, pair, sampled};
use crate::support::recording::{Builder, Outcome, perf};

/// The headings, and the rows in order, each cell trimmed.
fn cells(text: &str) -> (Vec<String>, Vec<Vec<String>>) {
    let split = |line: &str| line.trim_start_matches('#').split('|').map(|cell| cell.trim().into()).collect::<Vec<_>>();
    let mut lines = text.lines().filter(|line| line.contains('|')).map(split);
    (lines.next().unwrap(), lines.collect())
}

#[test]
#[ignore = "needs perf 6.12"]
fn columns_are_perfs() {
    let of = |counts: [usize; 4]| {
        sampled(Builder::new(), &["parse", "eval", "alloc", "copy"].into_iter().zip(counts).collect::<Vec<_>>())
    };
    let saved = pair(&of([600, 230, 100, 70]), &of([800, 900, 210, 90]));
    add(&saved, "third", &of([10, 20, 35, 47]));
    let mut compared = BTreeMap::new();
    for args in [
        "",
        "-c delta -p -F",
        "-c ratio -p -F",
        "-c wdiff:3,2 -F",
        "-o 0 -b -s comm,symbol",
        "-S eval,copy,alloc --percentage relative",
        "-d [kernel.kallsyms]",
        "-o 2 perf.data.old perf.data third",
    ] {
        let line = format!("diff --kallsyms kallsyms -t | {args}");
        let theirs = Outcome::of(perf("6_12").current_dir(saved.folder.path()).args(line.split_whitespace()));
        let ((headings, mut rows), theirs) = (cells(&saved.tachy(&line).success()), cells(&theirs.success()));
        let perfs: Vec<_> = headings.into_iter().filter(|heading| !heading.starts_with("Noise")).collect();
        rows.iter_mut().for_each(|row| row.truncate(perfs.len()));
        compared.insert(args, ((perfs, rows), theirs));
    }
    compared.retain(|_, (ours, theirs)| ours != theirs);
    assert!(compared.is_empty(), "{compared:?}");
}
