//! Checking that two tools did the same work.
//!
//! A few lines differ by design, such as stubs that perf leaves unnamed, so a small share is allowed and reported.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Result, ensure};

const TRUNCATED: &str = "[truncated]";
const LEAST_AGREEMENT: f64 = 98.0;
/// In points. perf drops a whole stack that has a stray value in it, so its totals are a little low.
const TOTALS_WITHIN: f64 = 0.1;

fn lines(path: &Path) -> Result<impl Iterator<Item = String> + use<>> {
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

/// The lines of each sample. perf has no mark for a cut stack, so that is left out.
pub fn samples(path: &Path) -> Result<impl Iterator<Item = Vec<String>> + use<>> {
    let mut lines = lines(path)?.filter(|line| !line.contains(TRUNCATED));
    let mut next = move || lines.by_ref().take_while(|line| !line.is_empty()).collect::<Vec<_>>();
    Ok(std::iter::from_fn(move || Some(next()).filter(|sample| !sample.is_empty())))
}

fn compare_samples(perf: &Path, tachy: &Path, agree: fn(&[String], &[String]) -> bool) -> Result<String> {
    let same = samples(perf)?.zip(samples(tachy)?).filter(|(theirs, ours)| agree(theirs, ours)).count();
    share(same, samples(perf)?.count().max(samples(tachy)?.count()), "samples")
}

/// Sample by sample, byte for byte.
pub fn scripts(perf: &Path, tachy: &Path) -> Result<String> {
    compare_samples(perf, tachy, |theirs, ours| theirs == ours)
}

/// As far as perf gets, which ends a stack that it cannot finish with a frame that is nowhere.
pub fn unwound_scripts(perf: &Path, tachy: &Path) -> Result<String> {
    compare_samples(perf, tachy, |theirs, ours| {
        let is_stray = theirs.last().is_some_and(|frame| frame.ends_with("[unknown] ([unknown])"));
        ours.starts_with(&theirs[..theirs.len() - usize::from(is_stray)])
    })
}

/// Rows, and the branches of trees, by name and in any order.
pub fn reports(perf: &Path, tachy: &Path) -> Result<String> {
    let compare = |what, pick: fn(&str) -> Option<(String, f64)>| {
        let mut figures = HashMap::<String, [Vec<f64>; 2]>::new();
        for (side, path) in [perf, tachy].into_iter().enumerate() {
            lines(path)?
                .filter(|line| !line.contains(TRUNCATED))
                .filter_map(|line| pick(&line))
                .for_each(|(name, total)| figures.entry(name).or_default()[side].push(total));
        }
        let (mut same, mut all) = (0, 0);
        for mut sides in figures.into_values() {
            sides.iter_mut().for_each(|totals| totals.sort_by(|a, b| b.total_cmp(a)));
            same += sides[0]
                .iter()
                .zip(&sides[1])
                .filter(|(theirs, ours)| (*theirs - *ours).abs() <= TOTALS_WITHIN)
                .count();
            all += sides[0].len().max(sides[1].len());
        }
        (all > 0 || what == "rows").then(|| share(same, all, what)).transpose()
    };
    Ok([compare("rows", row)?, compare("branches", branch)?].into_iter().flatten().collect::<Vec<_>>().join(", "))
}

/// As far as perf gets: each of its rows is among tachy's, whose totals may be larger, since its stacks go further.
pub fn unwound_reports(perf: &Path, tachy: &Path) -> Result<String> {
    let mut ours = HashMap::<String, f64>::new();
    for (name, total) in lines(tachy)?.filter_map(|line| row(&line)) {
        ours.entry(name).and_modify(|largest| *largest = largest.max(total)).or_insert(total);
    }
    let theirs: Vec<(String, f64)> = lines(perf)?.filter_map(|line| row(&line)).collect();
    let same = theirs.iter().filter(|(name, total)| ours.get(name).is_some_and(|own| own + TOTALS_WITHIN >= *total));
    // A perf that gave up on most stacks has not done the job.
    ensure!(theirs.len() * 10 >= ours.len() * 9, "it has only {} of {} rows", theirs.len(), ours.len());
    share(same.count(), theirs.len(), "rows")
}

/// Rows of accesses to memory, in any order, by their samples and the address of their data.
pub fn accesses(perf: &Path, tachy: &Path) -> Result<String> {
    let mut counts = HashMap::<(String, String), [usize; 2]>::new();
    for (side, path) in [perf, tachy].into_iter().enumerate() {
        for line in lines(path)?.filter(|line| !line.starts_with('#')) {
            let (samples, data) = (line.split_whitespace().nth(1), line.rsplit_once("[.] "));
            if let Some((samples, address)) = samples.zip(data.and_then(|(_, data)| data.split(' ').next())) {
                counts.entry((samples.into(), address.into())).or_default()[side] += 1;
            }
        }
    }
    let sum = |pick: fn(usize, usize) -> usize| counts.values().map(|[theirs, ours]| pick(*theirs, *ours)).sum();
    share(sum(usize::min), sum(usize::max), "rows")
}

fn percent(text: &str) -> Option<f64> {
    text.strip_suffix('%')?.parse().ok()
}

/// A row's own percentage and cells, which must be equal, and its total. With children, perf gives unnamed callers
/// their run-time address and tachy their offset, so unnamed rows are then left out.
fn row(line: &str) -> Option<(String, f64)> {
    let words: Vec<&str> = line.split_whitespace().collect();
    let total = percent(words.first()?)?;
    match words.get(1).and_then(|word| percent(word)) {
        Some(_) => (!words.last()?.starts_with('0')).then(|| (words[1..].join(" "), total)),
        None => Some((words.join(" "), total)),
    }
}

fn branch(line: &str) -> Option<(String, f64)> {
    let (total, name) = line.trim_start_matches([' ', '|']).strip_prefix("--")?.split_once("--")?;
    (!name.contains("0x")).then_some((name.into(), percent(total)?))
}
