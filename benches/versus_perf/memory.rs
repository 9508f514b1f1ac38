//! Memory profiles: how fast they are read, how often estimates are right, and what making them costs.

#[path = "../../tests/memory/answers.rs"]
mod answers;

use std::collections::BTreeMap;
use std::process::Command;

use answers::{Answer, CASES, build};
use anyhow::{Context, Result};
use rustix::mm::{Advice, MapFlags, ProtFlags};

use crate::timing::median;
use crate::{Bench, RECORD_RUNS, agreement, output};

const PAGES: u64 = 350_000;
const TRIES: usize = 10;

/// Faults once in each of many pages.
pub fn fault(pages: usize) -> Result<()> {
    let page = rustix::param::page_size();
    // SAFETY: the mapping is new, and only its own bytes are read.
    unsafe {
        let start = rustix::mm::mmap_anonymous(std::ptr::null_mut(), pages * page, ProtFlags::READ, MapFlags::PRIVATE)?;
        rustix::mm::madvise(start, pages * page, Advice::LinuxNoHugepage)?;
        (0..pages).for_each(|index| _ = start.cast::<u8>().add(index * page).read_volatile());
    }
    Ok(())
}

/// Against perf's one view, which its `mem report` stands for, both the same table and tachy's summary.
pub fn report(bench: &Bench) -> Result<()> {
    let recording = bench.recording("page-faults", |path| {
        // A recording that is kept outlives this build.
        let program = path.with_extension("program");
        std::fs::copy(std::env::current_exe()?, &program)?;
        let mut record = bench.command(bench.oldest_perf(), "record -q -N -e page-faults:u -c 1 -d -W -m 8192 -o");
        output(record.arg(path).arg(program).arg("fault").arg((PAGES / bench.shrinkage).to_string())).map(drop)
    })?;
    bench.contest(&recording, "report --stdio --mem-mode -n", agreement::accesses, &["mem report --stdio"])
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
