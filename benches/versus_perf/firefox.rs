//! `export --format firefox`, against `samply import`.
//!
//! Both write JSON that is not compressed. samply writes addresses, and leaves names and inlined functions to a server
//! that the browser asks later; tachy's file has them.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::contest::Winner;
use crate::timing::{measure, reading_time};
use crate::{Bench, output};

const EXPORT: &str = "export --format firefox -o ours.json";
const WITHOUT_INLINED: &str = "export --format firefox --no-inline -o ours.json";

/// What is compared of a processed profile. Threads have stacks of their own in old versions, and share them in new.
#[derive(Deserialize)]
struct Profile {
    threads: Vec<Thread>,
    shared: Option<Shared>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Shared {
    stack_table: Option<Stacks>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    samples: Samples,
    stack_table: Option<Stacks>,
}

#[derive(Deserialize)]
struct Samples {
    stack: Vec<Option<usize>>,
}

#[derive(Deserialize)]
struct Stacks {
    prefix: Vec<Option<usize>>,
}

pub fn run(bench: &Bench) -> Result<()> {
    let samply = std::env::var_os("TACHY_SAMPLY").map_or("samply".into(), PathBuf::from);
    let name = output(&mut bench.command(&samply, "--version"))
        .context("this part needs `cargo install --locked samply`, on the PATH or in TACHY_SAMPLY")?;
    for (recording, ways) in [(bench.frame_pointers()?, &[EXPORT][..]), (bench.dwarf()?, &[EXPORT, WITHOUT_INLINED])] {
        let reading = reading_time(&recording.path)?;
        let mut command = bench.command(&samply, "import --save-only -o theirs.json");
        let costs = vec![measure(command.arg(&recording.path).stdout(Stdio::null()))?];
        measure(&mut bench.reader(&bench.tachy, WITHOUT_INLINED, &recording.path))?;
        let [theirs, ours] = ["theirs.json", "ours.json"].map(|name| count(&bench.folder.path().join(name)));
        let ((their_samples, their_depth), (samples, depth)) = (theirs?, ours?);
        ensure!(
            samples == recording.samples && samples.abs_diff(their_samples) * 50 < samples,
            "of {} samples, samply exported {their_samples} and tachy {samples}",
            recording.samples
        );
        ensure!(depth > 0.9 * their_depth, "samply's stacks have {their_depth:.1} frames, and tachy's {depth:.1}");
        let agreement = format!("{their_samples} samples of {their_depth:.1} frames, and {samples} of {depth:.1}");
        let winner = Winner { name: name.trim(), command, costs, agreement, others: String::new() };
        bench.print_against(winner, &recording, reading, ways)?;
    }
    Ok(())
}

/// A profile's samples, and the mean number of frames in one.
fn count(path: &Path) -> Result<(u64, f64)> {
    let profile: Profile = serde_json::from_reader(BufReader::new(File::open(path)?))?;
    let shared = profile.shared.and_then(|shared| shared.stack_table);
    let (mut samples, mut frames) = (0, 0);
    for thread in &profile.threads {
        let stacks = thread.stack_table.as_ref().or(shared.as_ref()).context("the profile has no stacks")?;
        let depth = |stack: &Option<usize>| std::iter::successors(*stack, |&stack| stacks.prefix[stack]).count();
        samples += thread.samples.stack.len();
        frames += thread.samples.stack.iter().map(depth).sum::<usize>();
    }
    Ok((samples as u64, frames as f64 / samples as f64))
}
