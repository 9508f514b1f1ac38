//! Times tachy against stock perf and other peers, and prints tables.
//!
//! `cargo bench --bench versus_perf` runs it all. After `--`, `speed` runs the parts that have targets, and a part's
//! name runs that one. docs/performance.md has the method.
//!
//! | Variable | Value |
//! |---|---|
//! | `TACHY_PERF_6_1`, `TACHY_PERF_6_12`, `TACHY_PERF_LATEST` | stock perf; without any, the one on the `PATH` |
//! | `TACHY_SAMPLY`, `TACHY_INFERNO` | samply, and inferno's folder; otherwise those on the `PATH` |
//! | `TACHY_RUNTIMES` | a folder with `go`; otherwise the one on the `PATH` |
//! | `TACHY_BENCH_RECORDINGS` | a folder in which recordings are kept between runs |
//! | `TACHY_BENCH_SHRINK` | a number to divide the recordings' sizes by, to try the benchmark itself |
//! | `TACHY_BENCH_BINARY` | another build of tachy to time |

mod agreement;
mod catalogue;
mod contest;
mod export;
mod firefox;
mod keys;
mod memory;
mod page;
mod recordings;
mod scaling;
mod slowdown;
mod stacks;
mod synthetic;
mod timing;
mod tracepoints;

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use contest::Peer;
use recordings::Recording;
use tempfile::NamedTempFile;
use timing::{Cost, measure};

const FLAT: &str = "report --stdio --no-children -g none";
const TREES: &str = "report --stdio";
const RUNS: usize = 3;
const RECORD_RUNS: usize = 31;

/// The oldest first.
const PERF_VARIABLES: [&str; 3] = ["TACHY_PERF_6_1", "TACHY_PERF_6_12", "TACHY_PERF_LATEST"];
/// Stands for the parts that have other headings than the usual.
const SPEED: &str = "speed";
const USUAL_HEADINGS: &str = "Work | perf | tachy | Result | Agreement";

/// Each part's name, and the headings of its rows.
const PARTS: [(&str, &str, Part); 16] = [
    ("analysis", contest::HEADINGS, |bench| analysis(bench, bench.frame_pointers()?)),
    ("deep-stacks", contest::HEADINGS, |bench| analysis(bench, bench.deep_stacks()?)),
    ("unwinding", contest::HEADINGS, stacks::unwinding),
    ("firefox", contest::HEADINGS, firefox::run),
    ("mem-report", contest::HEADINGS, memory::report),
    ("scaling", scaling::HEADINGS, scaling::run),
    ("catalogue", USUAL_HEADINGS, catalogue::run),
    ("stat", USUAL_HEADINGS, stat),
    ("record", USUAL_HEADINGS, record),
    ("whole-stacks", USUAL_HEADINGS, stacks::whole_share),
    ("stack-cost", USUAL_HEADINGS, stacks::cost),
    ("tracepoints", USUAL_HEADINGS, tracepoints::run),
    ("whole-build", USUAL_HEADINGS, whole_build),
    ("estimates", USUAL_HEADINGS, memory::estimates),
    ("estimate-cost", USUAL_HEADINGS, memory::slowdown),
    ("views", USUAL_HEADINGS, views),
];

type Part = fn(&Bench) -> Result<()>;
/// Takes perf's output and tachy's, and says how far they agree.
type Comparison = fn(&Path, &Path) -> Result<String>;

struct Bench {
    /// Every stock perf, the oldest first.
    perfs: Vec<Peer>,
    /// The one for the parts that use only one: 6.12 if it is there.
    perf: PathBuf,
    tachy: PathBuf,
    /// New in every run, so no tool finds a cache.
    folder: tempfile::TempDir,
    recordings: PathBuf,
    shrinkage: u64,
}

fn main() -> Result<()> {
    let parts: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    if parts == ["workload"] {
        slowdown::workload();
        return Ok(());
    }
    if let [part, pages] = &parts[..]
        && part == "fault"
    {
        return memory::fault(pages.parse()?);
    }
    if let [part, event] = &parts[..]
        && part == "load"
    {
        return catalogue::load(event);
    }
    let names = PARTS.map(|(name, ..)| name);
    if let Some(unknown) = parts.iter().find(|part| *part != SPEED && !names.contains(&part.as_str())) {
        bail!("`{unknown}` is not `{SPEED}` or one of {}", names.join(", "));
    }
    let (bench, mut shown, mut failed) = (Bench::new()?, "", Vec::new());
    let peers: Vec<&str> = bench.perfs.iter().map(|perf| perf.name.as_str()).collect();
    println!("{}; {} CPUs", peers.join(", "), std::thread::available_parallelism()?);
    for (name, headings, run) in PARTS {
        if !parts.is_empty() && !parts.iter().any(|part| part == name || part == SPEED && headings != USUAL_HEADINGS) {
            continue;
        }
        if std::mem::replace(&mut shown, headings) != headings {
            println!("\n| {headings} |\n|{}", "---|".repeat(headings.split('|').count()));
        }
        if let Err(error) = run(&bench) {
            eprintln!("{name}: {error:#}");
            failed.push(name);
        }
    }
    ensure!(failed.is_empty(), "these parts failed: {}", failed.join(", "));
    Ok(())
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::piped()).output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl Bench {
    fn new() -> Result<Self> {
        let path = |variable: &str| std::env::var_os(variable).map(std::path::absolute).transpose();
        let mut programs =
            PERF_VARIABLES.into_iter().filter_map(|name| path(name).transpose()).collect::<Result<Vec<_>, _>>()?;
        programs.extend(programs.is_empty().then(|| "perf".into()));
        let peer = |program: PathBuf| {
            let version = output(Command::new(&program).arg("version"));
            let version =
                version.with_context(|| format!("the benchmark needs perf; set {}", PERF_VARIABLES.join(" or ")))?;
            Ok(Peer { name: version.trim().replace("version ", ""), program })
        };
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        let recordings = path("TACHY_BENCH_RECORDINGS")?.unwrap_or_else(|| folder.path().into());
        std::fs::create_dir_all(&recordings).with_context(|| format!("cannot make {}", recordings.display()))?;
        let shrinkage = std::env::var("TACHY_BENCH_SHRINK").map_or(Ok(NonZeroU64::MIN), |text| text.parse());
        Ok(Self {
            perf: path("TACHY_PERF_6_12")?.unwrap_or_else(|| programs[0].clone()),
            perfs: programs.into_iter().map(peer).collect::<Result<_>>()?,
            tachy: path("TACHY_BENCH_BINARY")?.unwrap_or_else(|| env!("CARGO_BIN_EXE_tachy").into()),
            shrinkage: shrinkage.context("TACHY_BENCH_SHRINK is not a whole number above 0")?.get(),
            folder,
            recordings,
        })
    }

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

    /// Checks that [`perf`](Self::perf) and tachy agree.
    fn check(&self, recording: &Path, args: &str, compare: Comparison) -> Result<String> {
        let (theirs, ours) = (self.save(&self.perf, args, recording)?, self.save(&self.tachy, args, recording)?);
        compare(theirs.path(), ours.path()).with_context(|| format!("the outputs of `{args}` disagree"))
    }

    /// A tool's output, for comparing. Names stay mangled, since the tools spell them differently.
    fn save(&self, program: &Path, args: &str, recording: &Path) -> Result<NamedTempFile> {
        let file = NamedTempFile::new_in(self.folder.path())?;
        measure(self.reader(program, args, recording).arg("--no-demangle").stdout(file.reopen()?))?;
        Ok(file)
    }

    /// A command that reads a recording, and whose output goes nowhere.
    fn reader(&self, program: &Path, args: &str, recording: &Path) -> Command {
        let mut command = self.command(program, args);
        command.arg("-i").arg(recording).stdout(Stdio::null());
        command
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
    let recording = bench.frame_pointers()?;
    keys::report(bench, &recording)?;
    page::run(bench, &recording.path, recording.samples)?;
    export::flame_graph(bench, &recording)
}

fn analysis(bench: &Bench, recording: Recording) -> Result<()> {
    bench.contest(&recording, TREES, agreement::reports, &[])?;
    bench.contest(&recording, FLAT, agreement::reports, &[])?;
    bench.contest(&recording, "script", agreement::scripts, &[])
}

/// perf's call trees for this recording do not fit in memory, so only its flat report is compared.
fn whole_build(bench: &Bench) -> Result<()> {
    let recording = bench.of_build("whole-build", "-g", 12_000, "build -q --workspace", 2_000_000)?;
    let agreement = bench.check(&recording.path, FLAT, agreement::reports)?;
    let run = |_| measure(&mut bench.reader(&bench.tachy, TREES, &recording.path));
    let tachy = Cost::median(&(0..RUNS).map(run).collect::<Result<Vec<_>>>()?);
    println!("| `{TREES}` of a whole `cargo build`, {recording} | not run | {tachy} | | flat: {agreement} |");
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
