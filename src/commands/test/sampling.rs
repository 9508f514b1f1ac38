//! Checks that record a workload and read it back, by running tachy as a user would.

use std::collections::HashSet;
use std::process::Command;

use anyhow::{Result, ensure};

use super::{Finding, Options};

const SECONDS: &str = "0.4";
const FEWEST_SAMPLES: usize = 20;
/// The rest may be starting and ending.
const LEAST_PERCENT: usize = 70;

/// What the command `read` prints of a workload that the command `record` ran.
fn sampled(record: &str, workload: &str, read: &str) -> Result<String> {
    let (tachy, folder) = (std::env::current_exe()?, tachy_files::temporary_folder()?);
    let run = |command: &mut Command| {
        let output = command.current_dir(folder.path()).env("PERF_CONFIG", "/dev/null").output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    };
    let mut recorder = Command::new(&tachy);
    recorder.args(record.split(' ')).args(["-N", "-o", "perf.data", "--"]);
    run(recorder.arg(&tachy).args(["test", "-w", workload, SECONDS]))?;
    run(Command::new(&tachy).args(read.split(' ')).args(["-i", "perf.data"]))
}

/// Fails unless most of the samples are right.
fn mostly<'a>(
    samples: impl Iterator<Item = &'a str>,
    what: &str,
    is_right: impl Fn(&[&str]) -> bool,
) -> Result<Finding> {
    let samples: Vec<Vec<&str>> = samples.map(|sample| sample.split_whitespace().collect()).collect();
    let right = samples.iter().filter(|words| is_right(words)).count();
    let measured = format!("{right} of {} samples {what}", samples.len());
    ensure!(right >= FEWEST_SAMPLES && right * 100 >= samples.len() * LEAST_PERCENT, measured);
    Ok(Finding::Right(measured))
}

pub(super) fn threads(_: &Options) -> Result<Finding> {
    let text = sampled("record --all-user", "thloop", "script -F tid,ip,sym")?;
    let looping = text.lines().filter(|line| line.ends_with(" test_loop"));
    let threads = looping.filter_map(|line| line.split_whitespace().next()).collect::<HashSet<_>>().len();
    ensure!(threads == 2, "{threads} of 2 threads were seen in test_loop");
    mostly(text.lines(), "are in test_loop", |words| words.contains(&"test_loop"))
}

pub(super) fn children(_: &Options) -> Result<Finding> {
    let text = sampled("record --all-user", "sqrtloop", "script -F ip,sym")?;
    mostly(text.lines(), "are in the child's sqrtloop", |words| words.contains(&"sqrtloop"))
}

pub(super) fn stacks(_: &Options) -> Result<Finding> {
    let text = sampled("record --all-user --call-graph dwarf", "leafloop", "script --no-inline -F ip,sym")?;
    let is_whole = |words: &[&str]| matches!(words, [_, "leaf", _, "parent", outer @ ..] if outer.contains(&"main"));
    mostly(text.split_terminator("\n\n"), "have leaf, parent and main", is_whole)
}

pub(super) fn memory(_: &Options) -> Result<Finding> {
    let text = sampled("mem record --all-user", "datasym", "mem report -q -s symbol_daddr")?;
    let mut named: Vec<&str> = text.split_whitespace().filter(|word| word.starts_with("buf1+")).collect();
    named.sort_unstable();
    named.dedup();
    let measured = format!("the samples name [{}] of the two used bytes", named.join(", "));
    // Which of a short loop's instructions a timer interrupts is up to the CPU, so one of the bytes may be missed.
    ensure!(!named.is_empty() && named.iter().all(|name| ["buf1+0x0", "buf1+0x38"].contains(name)), measured);
    Ok(Finding::Right(measured))
}
