//! Checking that two tools did the same work.
//!
//! A few lines differ by design, such as stubs that perf leaves unnamed, so a small share is allowed and reported.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Result, ensure};

const LEAST_AGREEMENT: f64 = 99.0;

fn lines(path: &Path) -> Result<impl Iterator<Item = String>> {
    Ok(BufReader::new(File::open(path)?)
        .split(b'\n')
        .map_while(Result::ok)
        .map(|line| String::from_utf8_lossy(&line).into_owned()))
}

fn share(same: usize, all: usize, what: &str) -> Result<String> {
    let percent = 100.0 * same as f64 / all.max(1) as f64;
    ensure!(percent >= LEAST_AGREEMENT, "only {same} of {all} {what} are the same");
    // Rounded down, so that 100% means all.
    Ok(format!("{:.2}% of {all} {what}", (percent * 100.0).floor() / 100.0))
}

/// Sample by sample, byte for byte.
pub fn scripts(perf: &Path, tachy: &Path) -> Result<String> {
    let samples = |path| {
        let mut lines = lines(path)?;
        let mut next = move || lines.by_ref().take_while(|line| !line.is_empty()).collect::<Vec<_>>();
        anyhow::Ok(std::iter::from_fn(move || Some(next()).filter(|sample| !sample.is_empty())))
    };
    let same = samples(perf)?.zip(samples(tachy)?).filter(|(theirs, ours)| theirs == ours).count();
    share(same, samples(perf)?.count().max(samples(tachy)?.count()), "samples")
}

/// Rows with their percentages, and the named branches of trees with theirs, in any order.
pub fn reports(perf: &Path, tachy: &Path) -> Result<String> {
    let compare = |what, pick: fn(&str) -> Option<String>| {
        let mut counts = HashMap::<String, [usize; 2]>::new();
        for (side, path) in [perf, tachy].into_iter().enumerate() {
            lines(path)?.filter_map(|line| pick(&line)).for_each(|line| counts.entry(line).or_default()[side] += 1);
        }
        let (same, all) = counts.values().fold((0, 0), |(same, all), [a, b]| (same + a.min(b), all + a.max(b)));
        (all > 0 || what == "rows").then(|| share(same, all, what)).transpose()
    };
    Ok([compare("rows", row)?, compare("branches", branch)?].into_iter().flatten().collect::<Vec<_>>().join(", "))
}

/// Without its mode letter, which perf takes from the sample when a caller is in no mapping.
fn row(line: &str) -> Option<String> {
    let words: Vec<&str> = line.split_whitespace().filter(|word| !matches!(*word, "[.]" | "[k]")).collect();
    words.first()?.strip_suffix('%')?.parse::<f64>().ok().map(|_| words.join(" "))
}

/// perf gives an unnamed frame its address, and tachy its file and offset, so those are left out.
fn branch(line: &str) -> Option<String> {
    let branch = line.trim_start_matches([' ', '|']).strip_prefix("--")?;
    (branch.contains("%--") && !branch.contains("0x")).then(|| branch.into())
}
