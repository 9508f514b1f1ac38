//! How often `tachy compare` is wrong on this machine: false alarms between equal commands, and missed slowdowns.
//!
//! `cargo bench --bench compare` takes up to six minutes, and fails if a target is missed.

mod workload;

use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// One kind of comparison, and how often something may or must happen in it.
struct Trial {
    what: &'static str,
    /// The percentage of work that the second command has more.
    extra: u64,
    flags: &'static str,
    times: usize,
    target: std::ops::RangeInclusive<usize>,
    /// Takes the JSON of the comparison with the first command, and the exit status.
    happened: fn(&Value, i32) -> bool,
}

const TRIALS: [Trial; 5] = [
    Trial {
        what: "Equal: a change in any measure",
        extra: 0,
        flags: "--time-limit 1s",
        times: 100,
        target: 0..=10,
        happened: |found, _| {
            let mut results = found["measures"].as_array().into_iter().flatten().map(|measure| &measure["result"]);
            results.any(|result| result == "higher" || result == "lower")
        },
    },
    Trial {
        what: "Equal: exits 1",
        extra: 0,
        flags: "--time-limit 1s --fail-above 5%",
        times: 100,
        target: 0..=2,
        happened: |_, status| status == 1,
    },
    Trial {
        what: "15% more work: found slower",
        extra: 15,
        flags: "--time-limit 3s",
        times: 10,
        target: 9..=10,
        happened: |found, _| found["result"] == "higher",
    },
    Trial {
        what: "15% more work: exits 1",
        extra: 15,
        flags: "--time-limit 3s --fail-above 5%",
        times: 10,
        target: 9..=10,
        happened: |_, status| status == 1,
    },
    Trial {
        what: "15% more work: its function is first, and established",
        extra: 15,
        flags: "--time-limit 6s --functions",
        times: 10,
        target: 9..=10,
        happened: |found, _| {
            let first = &found["functions"][0];
            first["result"] == "higher" && first["name"].as_str().is_some_and(|name| name.ends_with("::planted"))
        },
    },
];

fn main() -> Result<ExitCode> {
    if let [word, extra] = &std::env::args().skip(1).collect::<Vec<_>>()[..]
        && word == "workload"
    {
        workload::run(extra.parse()?);
        return Ok(ExitCode::SUCCESS);
    }
    println!("{} CPUs\n", std::thread::available_parallelism()?);
    println!("| Commands, and what is counted | Flags | Times | Target | Median runs | Median run | Load | Took |");
    println!("|---|---|---|---|---|---|---|---|");
    let met = TRIALS.iter().map(Trial::run).collect::<Result<Vec<_>>>()?;
    Ok(if met.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

impl Trial {
    /// Prints a row, and says whether the target was met.
    fn run(&self) -> Result<bool> {
        let start = Instant::now();
        let reports = (0..self.times).map(|_| self.compare()).collect::<Result<Vec<_>>>()?;
        let count =
            reports.iter().filter(|(report, status)| (self.happened)(&report["comparisons"][0], *status)).count();
        // A comparison that could not have raised an alarm must not pass for one that raised none.
        let blind = reports.iter().filter(|(report, _)| report["comparisons"][0]["result"] == "too_few_runs").count();
        let median = |pointer| {
            let mut values: Vec<_> =
                reports.iter().filter_map(|(report, _)| report.pointer(pointer)?.as_f64()).collect();
            values.sort_by(f64::total_cmp);
            values[values.len() / 2]
        };
        let is_met = self.target.contains(&count) && self.target.contains(&(count + blind).min(self.times));
        let load = std::fs::read_to_string("/proc/loadavg")?;
        println!(
            "| {} | `{}` | {count} of {}{} | {} to {}{} | {} | {:.1} ms | {} | {} s |",
            self.what,
            self.flags,
            self.times,
            if blind > 0 { format!(", and {blind} had too few runs") } else { String::new() },
            self.target.start(),
            self.target.end(),
            if is_met { "" } else { ", MISSED" },
            median("/sides/0/runs"),
            median("/comparisons/0/measures/0/before") / 1e6,
            load.split(' ').next().unwrap_or_default(),
            start.elapsed().as_secs(),
        );
        Ok(is_met)
    }

    fn compare(&self) -> Result<(Value, i32)> {
        let program = std::env::current_exe()?;
        let program = shlex::try_quote(program.to_str().context("the benchmark's path is not UTF-8")?)?;
        let mut command = Command::new(env!("CARGO_BIN_EXE_tachy"));
        command.args(["compare", "--json"]).args(self.flags.split(' ')).env_remove("DEBUGINFOD_URLS");
        let output = command
            .args([0, self.extra].map(|extra| format!("{program} workload {extra}")))
            .stdin(Stdio::null())
            .output()?;
        ensure!(!output.stdout.is_empty(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok((serde_json::from_slice(&output.stdout)?, output.status.code().context("tachy was ended by a signal")?))
    }
}
