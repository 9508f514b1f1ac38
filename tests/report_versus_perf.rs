//! `report` against perf 6.12's, on recordings from real machines.

mod support {
    pub mod recording;
}

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use support::recording::{Outcome, corpus, perf, tachy};

/// For each table's title: the figures of each row, by its cells.
type Tables = Vec<(String, BTreeMap<Vec<String>, Vec<String>>)>;

fn tables(mut program: Command, recording: &Path, flags: &str) -> (Outcome, Tables) {
    let outcome = Outcome::of(
        program.args(["report", "--stdio", "-g", "none", "-n", "-t", "|", "-i"]).arg(recording).args(flags.split(' ')),
    );
    let mut tables = Tables::new();
    for line in outcome.stdout.lines().filter(|line| !line.is_empty()) {
        if line.starts_with("# Samples:") {
            tables.push((line.into(), BTreeMap::new()));
        } else if let Some((_, rows)) = tables.last_mut().filter(|_| !line.starts_with('#')) {
            let fields: Vec<String> =
                line.split('|').map(|field| field.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
            let (figures, cells) = fields.split_at(fields.len() - 2);
            rows.insert(cells.to_vec(), figures.to_vec());
        }
    }
    (outcome, tables)
}

fn has_module_at_address_zero(recording: &Path) -> bool {
    let text = Outcome::of(tachy().args(["script", "--show-mmap-events", "-F", "pid", "-i"]).arg(recording)).stdout;
    text.lines().any(|line| line.contains("MMAP -1/0: [0(") && line.ends_with(".ko"))
}

#[test]
#[ignore = "needs the corpus and perf 6.12"]
fn threads_and_files_agree_with_perf() {
    let (mut compared, mut differences) = (0, Vec::new());
    for (recording, _) in corpus() {
        // perf cuts names to the width that it has guessed, unless it is given one.
        let (theirs, mut expected) = tables(perf("6_12"), &recording, "--sort comm,dso --no-itrace -w 0,0,200,200,200");
        let (ours, mut found) = tables(tachy(), &recording, "--sort comm,dso");
        assert_eq!(ours.code, Some(0), "{}: {}", recording.display(), ours.stderr);
        if has_module_at_address_zero(&recording) {
            // perf blames that module for every kernel sample that is in no other mapping.
            let is_known = |cells: &Vec<String>| !cells[1].starts_with('[');
            expected.iter_mut().chain(&mut found).for_each(|(_, rows)| rows.retain(|cells, _| is_known(cells)));
        }
        if theirs.code == Some(0) && !expected.is_empty() && !theirs.stderr.contains("failed to process") {
            compared += 1;
            differences.extend((found != expected).then_some(recording));
        }
    }
    assert!(compared > 0 && differences.is_empty(), "of {compared} recordings, these differ: {differences:#?}");
}
