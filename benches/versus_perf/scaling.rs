//! What ten times the samples, threads, mappings or processes costs.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::synthetic::{self, Growth};
use crate::timing::{Cost, measure};
use crate::{Bench, FLAT, TREES};

pub const HEADINGS: &str = "Ten times the | Work | Smaller | Larger | Time | Time without the start | Memory";
const WORKS: [&str; 4] = [TREES, FLAT, "script", "export --format firefox"];
const RUNS: usize = 5;

/// What grows, and how many of it the smaller recording has.
const GROWTHS: [(&str, Growth, u64); 4] = [
    ("samples", Growth::Samples, 200_000),
    ("threads", Growth::Threads, 5_000),
    ("mappings", Growth::Mappings, 5_000),
    ("processes", Growth::Processes, 5_000),
];

pub fn run(bench: &Bench) -> Result<()> {
    // Recordings refer to this copy, so those that are kept outlive the build.
    let program = bench.recordings.join("synthetic-program");
    if !program.exists() {
        std::fs::copy(&bench.tachy, &program)?;
    }
    let make = |name: &str, growth, count: u64| {
        let path = bench.kept(&format!("{count}-{name}"), |path| synthetic::write(path, &program, growth, count))?;
        check(bench, &path, growth.samples(count)).map(|()| path)
    };
    let least = make("samples", Growth::Samples, 1)?;
    for (name, growth, count) in GROWTHS {
        let count = count.div_ceil(bench.shrinkage);
        let paths = [least.clone(), make(name, growth, count)?, make(name, growth, 10 * count)?];
        for args in WORKS {
            let mut costs = [const { Vec::new() }; 3];
            for _ in 0..RUNS {
                for (path, costs) in paths.iter().zip(&mut costs) {
                    costs.push(measure(&mut bench.reader(&bench.tachy, args, path))?);
                }
            }
            let [start, small, large] = costs.map(|costs| Cost::median(&costs));
            println!(
                "| {name}, from {count} | `{args}` | {small} | {large} | {:.1}x | {:.1}x | {:.1}x |",
                large.seconds / small.seconds,
                (large.seconds - start.seconds) / (small.seconds - start.seconds),
                large.mebibytes / small.mebibytes,
            );
        }
    }
    Ok(())
}

/// Time would be saved by dropping samples, or by not finding their mappings.
fn check(bench: &Bench, path: &Path, samples: u64) -> Result<()> {
    let trust = bench.trust(path)?;
    let (read, named, all) = (trust.figure("/samples")?, trust.figure("/frames/named")?, trust.figure("/frames/all")?);
    ensure!(read == samples, "{} has {samples} samples, and {read} were read", path.display());
    ensure!(named * 100 >= all * 98, "only {named} of the {all} frames in {} were named", path.display());
    Ok(())
}
