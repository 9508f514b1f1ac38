//! What stacks from DWARF cost, and how many of them are whole.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::recordings::LIBRARY_BUILD;
use crate::{Bench, agreement, output, slowdown};

const NOBODY: u32 = 65534;
/// perf's default, and tachy's.
const COPY_SIZES: [u32; 2] = [8192, 65528];

/// The trust summary of a recording.
pub struct Trust(Value);

impl Trust {
    pub fn figure(&self, pointer: &str) -> Result<u64> {
        self.0.pointer(pointer).and_then(Value::as_u64).with_context(|| format!("no {pointer} in {}", self.0))
    }
}

impl Bench {
    pub fn trust(&self, file: &Path) -> Result<Trust> {
        let report = self.command(&self.tachy, "report -f --json -g none -s sym -i").arg(file).output()?;
        Ok(Trust(serde_json::from_slice::<Value>(&report.stdout)?["trust"].take()))
    }

    /// Saves a tool's `script` of perf.data, and returns its samples.
    fn stacks(&self, tool: &Path, flags: &str) -> Result<impl Iterator<Item = Vec<String>> + use<>> {
        let path = self.folder.path().join("stacks.txt");
        let mut script = self.command(tool, &format!("script --no-inline --no-demangle {flags}"));
        script.stdout(std::fs::File::create(&path)?).status()?;
        agreement::samples(&path)
    }
}

pub fn cost(bench: &Bench) -> Result<()> {
    size(bench)?;
    let other_user = rustix::process::geteuid().is_root().then_some(Some(NOBODY));
    for user in [None].into_iter().chain(other_user) {
        let who = if user.is_none() && other_user.is_some() { "root" } else { "a normal user" };
        let event = if who == "root" { "cpu-clock" } else { "cpu-clock:u" };
        for bytes in COPY_SIZES {
            let flags = format!("-e {event} --call-graph dwarf,{bytes}");
            let [perf, tachy] = slowdown::measure(bench, &flags, user)?;
            println!("| slowdown of a workload, `record {flags} -F 999`, as {who} | {perf} | {tachy} | | |");
        }
    }
    Ok(())
}

fn size(bench: &Bench) -> Result<()> {
    let cell = |tool| -> Result<String> {
        let mut record = bench.command(tool, "record -q -N --call-graph dwarf -F 4000 -o perf.data");
        output(record.arg(std::env::current_exe()?).arg("workload"))?;
        let (bytes, samples) = (bench.folder.path().join("perf.data").metadata()?.len(), bench.samples("perf.data")?);
        let frames: usize = bench.stacks(&bench.perf, "-F comm,ip")?.map(|sample| sample.len() - 1).sum();
        Ok(format!("{} bytes, {:.0} frames", bytes / samples, frames as f64 / samples as f64))
    };
    println!("| the file's size for each sample, DWARF | {} | {} | | |", cell(&bench.perf)?, cell(&bench.tachy)?);
    Ok(())
}

/// Without inlined functions, for each of whose addresses perf would ask another program.
pub fn unwinding(bench: &Bench) -> Result<()> {
    let recording = bench.dwarf()?;
    bench.contest(&recording, "report --stdio --no-inline", agreement::unwound_reports, &[])?;
    bench.contest(&recording, "script --no-inline", agreement::unwound_scripts, &[])
}

/// Each tool records the compiler with the largest copy, and is judged by the last frame in its own `script`.
pub fn whole_share(bench: &Bench) -> Result<()> {
    let share = |tool| -> Result<String> {
        bench.record_build(
            tool,
            "--call-graph dwarf,65528 -F 499",
            LIBRARY_BUILD,
            &bench.folder.path().join("perf.data"),
        )?;
        let is_entry = |frame: &String| ["_start", "clone", "clone3"].iter().any(|entry| frame.ends_with(entry));
        let (mut whole, mut all) = (0, 0);
        for sample in bench.stacks(tool, "-F comm,ip,sym --comms rustc")? {
            whole += usize::from(sample.last().is_some_and(is_entry));
            all += 1;
        }
        Ok(format!("{:.1}% of {all}", 100.0 * whole as f64 / all as f64))
    };
    let (perf, tachy) = (share(&bench.perf)?, share(&bench.tachy)?);
    let trust = bench.trust(Path::new("perf.data"))?;
    let [joined, lost] = [trust.figure("/stacks/joined")?, trust.figure("/lost")?];
    println!("| whole stacks of rustc | {perf} | {tachy}, {joined} joined, {lost} samples lost | | |");
    Ok(())
}
