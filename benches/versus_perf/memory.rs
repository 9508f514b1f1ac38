//! Memory profiles: how fast they are read, how often estimates are right, and what making them costs.

#[path = "../../tests/memory/answers.rs"]
mod answers;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use answers::{Answer, CASES, build};
use anyhow::{Context, Result, ensure};
use rustix::mm::{Advice, MapFlags, ProtFlags};

use crate::timing::{Cost, measure, median};
use crate::{Bench, RECORD_RUNS, output};

const PAGES: usize = 350_000;
const REPORT_RUNS: usize = 5;
const TRIES: usize = 10;

/// Faults once in each of many pages.
pub fn fault() -> Result<()> {
    let page = rustix::param::page_size();
    // SAFETY: the mapping is new, and only its own bytes are read.
    unsafe {
        let start = rustix::mm::mmap_anonymous(std::ptr::null_mut(), PAGES * page, ProtFlags::READ, MapFlags::PRIVATE)?;
        rustix::mm::madvise(start, PAGES * page, Advice::LinuxNoHugepage)?;
        (0..PAGES).for_each(|index| _ = start.cast::<u8>().add(index * page).read_volatile());
    }
    Ok(())
}

/// Against perf's one view, both tachy's default and the same table.
pub fn report(bench: &Bench) -> Result<()> {
    let mut record = bench.command(&bench.perf, "record -q -N -e page-faults:u -c 1 -d -W -m 8192 -o perf.data --");
    output(record.arg(std::env::current_exe()?).arg("fault"))?;
    let samples = bench.samples("perf.data")?;
    let works =
        [(&bench.perf, "mem report --stdio"), (&bench.tachy, "mem report"), (&bench.tachy, "report --mem-mode -n")];
    let [theirs, _, ours] = works.map(|(program, args)| -> Result<usize> {
        // A line at a time, since a child's peak memory starts at that of this process.
        let mut child = bench.command(program, args).stdout(Stdio::piped()).spawn()?;
        let lines = BufReader::new(child.stdout.take().context("no pipe")?).lines().map_while(Result::ok);
        let rows = lines.filter(|line| line.contains("% ") && !line.starts_with('#')).count();
        ensure!(child.wait()?.success(), "`{args}` failed");
        Ok(rows)
    });
    let (theirs, ours) = (theirs?, ours?);
    ensure!(ours.abs_diff(theirs) * 1000 < theirs && ours >= PAGES, "perf has {theirs} rows, and tachy {ours}");
    let mut costs = [const { Vec::new() }; 3];
    for ((program, args), index) in (0..REPORT_RUNS).flat_map(|_| works.iter().zip(0..)) {
        costs[index].push(measure(bench.command(program, args).stdout(Stdio::null()))?);
    }
    let [perf, overview, table] = costs.map(|costs| Cost::median(&costs));
    for ((_, args), tachy) in works[1..].iter().zip([overview, table]) {
        let speed = perf.seconds / tachy.seconds;
        println!("| `{args}`, {samples} samples | {perf} | {tachy} | {speed:.1}x faster | {theirs} and {ours} rows |");
    }
    Ok(())
}

pub fn estimates(bench: &Bench) -> Result<()> {
    let mut programs = BTreeMap::new();
    for (source, mode, answer) in CASES {
        let program = programs.entry(source).or_insert_with(|| build(source, bench.folder.path()));
        let right = (0..TRIES).filter(|_| answer.check(program, mode, "0.5").is_ok()).count();
        println!(
            "| `{} record --software` of {source} {mode} | refuses | right in {right} of {TRIES} | | |",
            answer.command()
        );
    }
    Ok(())
}

/// By the work that is done in a fixed time. Each run is set against a bare one just before it.
pub fn slowdown(bench: &Bench) -> Result<()> {
    let chosen = CASES.iter().filter(|(source, mode, _)| {
        *source != "sharing.rs"
            && *source != "sharing.cpp"
            && ["padded", "atomics", "read-only", "hot-field"].contains(mode)
    });
    for (source, mode, answer) in chosen {
        let program = build(source, bench.folder.path());
        let rounds = |command: &mut Command| -> Result<f64> {
            let text = output(command.args([mode, "1"]))?;
            text.lines()
                .find_map(|line| line.strip_prefix("rounds ")?.parse().ok())
                .context("the workload gave no count")
        };
        let record = format!("{} record -q --software -o perf.data --", Answer::command(*answer));
        let percent = |_| {
            Ok(100.0
                * (rounds(&mut Command::new(&program))? / rounds(bench.command(&bench.tachy, &record).arg(&program))?
                    - 1.0))
        };
        let mut percents = (0..RECORD_RUNS).map(percent).collect::<Result<Vec<f64>>>()?;
        let (middle, low, high) = (median(&mut percents), percents[RECORD_RUNS / 4], percents[3 * RECORD_RUNS / 4]);
        println!(
            "| slowdown of {source} {mode}, `{} record --software` | refuses | {middle:.1}% (middle half {low:.1} to {high:.1}) | | |",
            answer.command()
        );
    }
    Ok(())
}
