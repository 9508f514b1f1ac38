//! A flame graph of a million samples, against `perf script | inferno`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::recordings::Recording;
use crate::timing::{Cost, measure};
use crate::{Bench, RUNS, output};

const PIPELINE: &str = "set -o pipefail; \"$0\" script -i \"$3\" | \"$1\" | \"$2\" > theirs.svg";
const OTHER_FORMATS: [&str; 5] = ["a.folded", "a.pb.gz", "a.json", "a.speedscope.json", "a.parquet"];

/// An optimised inferno is on the `PATH`, or in `TACHY_INFERNO`.
pub fn flame_graph(bench: &Bench, Recording { path, samples }: &Recording) -> Result<()> {
    let folder = std::env::var_os("TACHY_INFERNO").map(PathBuf::from).unwrap_or_default();
    let inferno = ["inferno-collapse-perf", "inferno-flamegraph"].map(|name| folder.join(name));
    output(Command::new(&inferno[1]).arg("--help"))
        .context("this part needs `cargo install inferno`, on the PATH or with its bin folder in TACHY_INFERNO")?;

    let export = |name: &str| measure(&mut bench.reader(&bench.tachy, &format!("export -o {name}"), path));
    let mut costs = [Vec::new(), Vec::new()];
    for _ in 0..RUNS {
        costs[0].push(measure(
            bench.command(Path::new("bash"), "-c").arg(PIPELINE).arg(&bench.perf).args(&inferno).arg(path),
        )?);
        costs[1].push(export("ours.svg")?);
    }
    let [theirs, ours] = costs.map(|costs| Cost::median(&costs));
    let their_total = number_after(bench, "theirs.svg", "total_samples=\"")?;
    let our_total = number_after(bench, "ours.svg", "data-at=\"0 0 ")?;
    // perf prints no frames for a stack with a stray value in it, and inferno drops such a sample.
    ensure!(
        our_total.abs_diff(their_total) * 20 < our_total,
        "inferno's total is {their_total}, and tachy's {our_total}"
    );
    let (speed, share) = (theirs.seconds / ours.seconds, 100.0 * their_total as f64 / our_total as f64);
    println!(
        "| a flame graph of {samples} samples, against `script \\| inferno` | {theirs} | {ours} | {speed:.1}x faster | \
         inferno's total is {share:.2}% of tachy's |"
    );

    for name in OTHER_FORMATS {
        let cost = Cost::median(&(0..RUNS).map(|_| export(name)).collect::<Result<Vec<_>>>()?);
        let megabytes = bench.folder.path().join(name).metadata()?.len() as f64 / 1e6;
        println!("| `export -o {name}` of the same | | {cost} | {megabytes:.1} MB | |");
    }
    Ok(())
}

fn number_after(bench: &Bench, file: &str, start: &str) -> Result<u64> {
    let text = std::fs::read_to_string(bench.folder.path().join(file))?;
    let number = text.split_once(start).and_then(|(_, rest)| rest.split('"').next()?.parse().ok());
    number.with_context(|| format!("{file} has no total"))
}
