//! `script` of tracepoints, each recorded for the benchmark's own processes. It needs root.

use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::{Bench, output};

const RUNS: usize = 5;
const SAMPLES: u64 = 1_400_000;

/// What is recorded, its events, and a command whose last argument is a count.
const WORKS: [(&str, &str, &str); 2] = [
    ("system calls", "raw_syscalls:sys_enter,raw_syscalls:sys_exit", "dd if=/dev/zero of=/dev/null bs=1 count="),
    ("scheduler events", "sched:sched_switch,sched:sched_waking,sched:sched_stat_runtime", "PERF bench sched pipe -l"),
];

pub fn run(bench: &Bench) -> Result<()> {
    for (what, events, command) in WORKS {
        let record = |count: u64| {
            let mut record = bench.command(&bench.perf, &format!("record -q -N -m 4M -e {events} -o perf.data --"));
            for word in format!("{command}{count}").split(' ') {
                record.arg(if word == "PERF" { bench.perf.as_os_str() } else { word.as_ref() });
            }
            output(&mut record).context("recording tracepoints needs root").and_then(|_| bench.samples("perf.data"))
        };
        let trial = 20_000;
        let samples = record(SAMPLES * trial / record(trial)? * 101 / 100)?;
        let agreement = bench.check(Path::new("perf.data"), "script", same_lines)?;
        let [perf, tachy] = bench.time("script", RUNS)?;
        let speed = perf.seconds / tachy.seconds;
        println!("| `script`, {samples} {what} | {perf} | {tachy} | {speed:.1}x faster | {agreement} |");
    }
    let (theirs, ours) = (latency_row(bench, &bench.perf)?, latency_row(bench, &bench.tachy)?);
    ensure!(theirs == ours, "the rows of `sched latency` differ: {theirs} and {ours}");
    let [perf, tachy] = bench.time("sched latency", RUNS)?;
    println!(
        "| `sched latency` of the same | {perf} | {tachy} | {:.1}x faster | the workload's row |",
        perf.seconds / tachy.seconds
    );
    Ok(())
}

/// Other tasks were not recorded, so tachy leaves them out.
fn latency_row(bench: &Bench, tool: &Path) -> Result<String> {
    let table = output(&mut bench.command(tool, "sched latency"))?;
    table
        .lines()
        .find(|line| line.contains("sched-pipe:"))
        .map(Into::into)
        .context("`sched latency` has no row for the workload")
}

fn lines(path: &Path) -> Result<impl Iterator<Item = String>> {
    Ok(BufReader::new(std::fs::File::open(path)?).lines().map_while(Result::ok))
}

fn same_lines(perf: &Path, tachy: &Path) -> Result<String> {
    let all = lines(perf)?.count();
    let same = lines(perf)?.zip(lines(tachy)?).filter(|(theirs, ours)| theirs == ours).count();
    ensure!(same == all && lines(tachy)?.count() == all, "only {same} of {all} lines are the same");
    Ok(format!("all {all} lines"))
}
