//! Times tachy against stock perf, on recordings that perf makes in the same run, and prints a table.
//!
//! `cargo bench` runs it all; `cargo bench --bench versus_perf -- analysis` runs one part. It needs perf, from
//! `TACHY_PERF_6_12` or the `PATH`, and about 10 GiB of memory for perf's call trees.

mod agreement;
mod catalogue;
mod export;
mod keys;
mod memory;
mod page;
mod slowdown;
mod stacks;
mod timing;
mod tracepoints;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use timing::{Cost, measure};

const FLAT: &str = "report --stdio --no-children -g none";
const TREES: &str = "report --stdio";
const LIBRARY_BUILD: &str = "build -q --release -p tachy-format";
const RUNS: usize = 3;
const RECORD_RUNS: usize = 31;

type Part = fn(&Bench) -> Result<()>;
/// Takes perf's output and tachy's, and says how far they agree.
type Comparison = fn(&Path, &Path) -> Result<String>;

struct Bench {
    perf: PathBuf,
    tachy: PathBuf,
    /// New in every run, so neither tool finds a cache.
    folder: tempfile::TempDir,
}

fn main() -> Result<()> {
    let parts: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    if parts == ["workload"] {
        slowdown::workload();
        return Ok(());
    }
    if parts == ["fault"] {
        return memory::fault();
    }
    if let [part, event] = &parts[..]
        && part == "load"
    {
        return catalogue::load(event);
    }
    let bench = Bench {
        perf: std::env::var_os("TACHY_PERF_6_12").map_or("perf".into(), PathBuf::from),
        tachy: env!("CARGO_BIN_EXE_tachy").into(),
        folder: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?,
    };
    let version =
        output(&mut bench.command(&bench.perf, "version")).context("the benchmark needs perf; set TACHY_PERF_6_12")?;
    println!("{}, {} CPUs\n", version.trim(), std::thread::available_parallelism()?);
    println!("| Work | perf | tachy | Result | Agreement |\n|---|---|---|---|---|");
    let all: [(&str, Part); 13] = [
        ("catalogue", catalogue::run),
        ("stat", stat),
        ("record", record),
        ("whole-stacks", stacks::whole_share),
        ("stack-cost", stacks::cost),
        ("unwinding", stacks::script),
        ("analysis", analysis),
        ("tracepoints", tracepoints::run),
        ("whole-build", whole_build),
        ("mem-report", memory::report),
        ("estimates", memory::estimates),
        ("estimate-cost", memory::slowdown),
        ("views", views),
    ];
    let mut chosen = all.iter().filter(|(name, _)| parts.is_empty() || parts.iter().any(|part| part == name));
    chosen.try_for_each(|(_, run)| run(&bench))
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::piped()).output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl Bench {
    fn command(&self, program: &Path, args: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(args.split_whitespace())
            .current_dir(self.folder.path())
            .stdin(Stdio::null())
            .stderr(Stdio::null());
        command.env("PERF_BUILDID_DIR", self.folder.path().join("build-ids")).env_remove("DEBUGINFOD_URLS");
        command
    }

    /// Has a tool record a build of this project from nothing, and returns the number of samples.
    fn record_build(&self, tool: &Path, flags: &str, cargo_args: &str) -> Result<u64> {
        let target = self.folder.path().join("target");
        if target.exists() {
            std::fs::remove_dir_all(&target)?;
        }
        let mut record = self.command(tool, &format!("record -q -N {flags} -o perf.data --"));
        record.arg(env!("CARGO")).args(cargo_args.split(' ')).arg("--target-dir").arg(&target);
        output(record.arg("--manifest-path").arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml")))?;
        self.samples("perf.data")
    }

    /// Has perf record a build, at a rate that gives at least `wanted` samples. Returns how many.
    fn record_samples(&self, flags: &str, mut frequency: u64, cargo_args: &str, wanted: u64) -> Result<u64> {
        loop {
            match self.record_build(&self.perf, &format!("{flags} -F {frequency} --strict-freq"), cargo_args)? {
                samples if samples >= wanted => return Ok(samples),
                samples => frequency = frequency * wanted / samples * 11 / 10,
            }
        }
    }

    /// A recording's samples, as perf counts them.
    fn samples(&self, file: &str) -> Result<u64> {
        let stats = output(&mut self.command(&self.perf, &format!("report -f --stats -i {file}")))?;
        let count = stats.split_once("SAMPLE events:").and_then(|(_, rest)| rest.split_whitespace().next());
        count.and_then(|count| count.parse().ok()).context("no samples were recorded")
    }

    /// Checks that the tools agree. Names stay mangled, since the tools spell them differently.
    fn check(&self, args: &str, compare: Comparison) -> Result<String> {
        let save = |program: &Path, name: &str| {
            let path = self.folder.path().join(name);
            measure(self.command(program, args).arg("--no-demangle").stdout(std::fs::File::create(&path)?))
                .map(|_| path)
        };
        compare(&save(&self.perf, "perf.txt")?, &save(&self.tachy, "tachy.txt")?)
            .with_context(|| format!("the outputs of `{args}` disagree"))
    }

    /// The median costs of perf and of tachy, which take turns.
    fn time(&self, args: &str, runs: usize) -> Result<[Cost; 2]> {
        let mut costs = [Vec::new(), Vec::new()];
        for _ in 0..runs {
            for (program, costs) in [&self.perf, &self.tachy].into_iter().zip(&mut costs) {
                costs.push(measure(self.command(program, args).stdout(Stdio::null()))?);
            }
        }
        Ok(costs.map(|costs| Cost::median(&costs)))
    }
}

fn views(bench: &Bench) -> Result<()> {
    let samples = bench.record_samples("-g", 12_000, LIBRARY_BUILD, 1_000_000)?;
    keys::report(bench, samples)?;
    page::run(bench, Path::new("perf.data"), samples)?;
    export::flame_graph(bench, samples)
}

fn analysis(bench: &Bench) -> Result<()> {
    let samples = bench.record_samples("-g", 12_000, LIBRARY_BUILD, 1_000_000)?;
    let works: [(&str, Comparison); 3] =
        [(TREES, agreement::reports), (FLAT, agreement::reports), ("script", agreement::scripts)];
    for (args, compare) in works {
        let agreement = bench.check(args, compare)?;
        let [perf, tachy] = bench.time(args, RUNS)?;
        let (speed, memory) = (perf.seconds / tachy.seconds, 100.0 * tachy.mebibytes / perf.mebibytes);
        println!(
            "| `{args}`, {samples} samples | {perf} | {tachy} | {speed:.1}x faster, {memory:.0}% of the memory | {agreement} |"
        );
    }
    Ok(())
}

/// perf's call trees for this recording do not fit in memory, so only its flat report is compared.
fn whole_build(bench: &Bench) -> Result<()> {
    let samples = bench.record_samples("-g", 12_000, "build -q --workspace", 2_000_000)?;
    let agreement = bench.check(FLAT, agreement::reports)?;
    let run = |_| measure(bench.command(&bench.tachy, TREES).stdout(Stdio::null()));
    let tachy = Cost::median(&(0..RUNS).map(run).collect::<Result<Vec<_>>>()?);
    println!("| `{TREES}` of a whole `cargo build`, {samples} samples | not run | {tachy} | | flat: {agreement} |");
    Ok(())
}

fn stat(bench: &Bench) -> Result<()> {
    let faults = |program| -> Result<f64> {
        let line = output(&mut bench.command(program, "stat -x, -r 10 -e page-faults:u --log-fd 1 true"))?;
        line.split(',').next().and_then(|count| count.parse().ok()).context("no count of page faults")
    };
    let [theirs, ours] = [faults(&bench.perf)?, faults(&bench.tachy)?];
    ensure!((ours / theirs - 1.0).abs() < 0.1, "perf counts {theirs} page faults of `true`, and tachy {ours}");
    let [perf, tachy] = bench.time("stat true", RECORD_RUNS)?.map(|cost| 1e3 * cost.seconds);
    let share = 100.0 * tachy / perf;
    println!(
        "| `stat true` | {perf:.1} ms | {tachy:.1} ms | {share:.0}% of the time | {theirs} and {ours} page faults |"
    );
    Ok(())
}

fn record(bench: &Bench) -> Result<()> {
    let [perf, tachy] = bench.time("record -o true.data true", RECORD_RUNS)?;
    println!("| `record true` | {perf} | {tachy} | {:.1}x faster | |", perf.seconds / tachy.seconds);
    let [perf, tachy] = slowdown::measure(bench, "-g", None)?;
    println!("| slowdown of a workload, `record -g -F 999` | {perf} | {tachy} | | |");
    Ok(())
}
