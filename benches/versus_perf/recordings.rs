//! The recordings that parts share. Each is made when it is first asked for, unless an earlier run left it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::{Bench, output};

pub const LIBRARY_BUILD: &str = "build -q --release -p tachy-format";
/// What a shrunken run records instead.
const SHORT_BUILD: &str = "build -q --release -p bitflags";

pub struct Recording {
    pub path: PathBuf,
    pub samples: u64,
}

impl std::fmt::Display for Recording {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let bytes = self.path.metadata().map_err(|_| std::fmt::Error)?.len();
        write!(out, "{} samples, {} MB", self.samples, bytes / 1_000_000)
    }
}

impl Bench {
    /// A million samples or more of a build, with call chains from frame pointers.
    pub fn frame_pointers(&self) -> Result<Recording> {
        self.of_build("frame-pointers", "-g", 14_000, LIBRARY_BUILD, 1_000_000)
    }

    /// The same build, with copies of stacks.
    pub fn dwarf(&self) -> Result<Recording> {
        self.of_build("dwarf", "--call-graph dwarf -m 8M", 1_150, LIBRARY_BUILD, 82_000)
    }

    /// A million samples or more of Go's compiler, which has frame pointers and so whole call chains.
    pub fn deep_stacks(&self) -> Result<Recording> {
        let go = std::env::var_os("TACHY_RUNTIMES").map_or("go".into(), |folder| Path::new(&folder).join("go"));
        output(self.command(&go, "version").env("GOTOOLCHAIN", "local"))
            .context("this part needs Go, on the PATH or in TACHY_RUNTIMES")?;
        self.with_samples("go", 20_000, 1_000_000, |rate, path| {
            let (cache, packages) =
                (tempfile::tempdir_in(&self.recordings)?, if self.shrinkage > 1 { "os" } else { "std" });
            let mut record = self.command(self.oldest_perf(), &format!("record -q -N -g -F {rate} --strict-freq -o"));
            record.arg(path).arg("--").arg(&go).args(["build", packages]);
            output(record.env("GOCACHE", cache.path()).env("CGO_ENABLED", "0").env("GOTOOLCHAIN", "local")).map(drop)
        })
    }

    /// Has perf record a build, at a rate that gives at least `wanted` samples.
    pub fn of_build(&self, name: &str, flags: &str, rate: u64, cargo_args: &str, wanted: u64) -> Result<Recording> {
        let cargo_args = if self.shrinkage > 1 { SHORT_BUILD } else { cargo_args };
        self.with_samples(name, rate, wanted, |rate, path| {
            self.record_build(self.oldest_perf(), &format!("{flags} -F {rate} --strict-freq"), cargo_args, path)
        })
    }

    /// Has `record` try higher rates until it gets `wanted` samples.
    fn with_samples(
        &self,
        name: &str,
        mut rate: u64,
        wanted: u64,
        record: impl Fn(u64, &Path) -> Result<()>,
    ) -> Result<Recording> {
        let wanted = wanted / self.shrinkage;
        self.recording(name, |path| {
            loop {
                record(rate, path)?;
                match self.samples(path)? {
                    samples if samples >= wanted => return Ok(()),
                    samples => rate = rate * wanted / samples * 11 / 10,
                }
            }
        })
    }

    /// The recording of this name, which `make` writes to the path that it is given.
    pub fn recording(&self, name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<Recording> {
        let path = self.kept(name, make)?;
        Ok(Recording { samples: self.samples(&path)?, path })
    }

    /// The same, without having perf count its samples.
    pub fn kept(&self, name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let shrunken = if self.shrinkage > 1 { format!("-shrunk-{}", self.shrinkage) } else { String::new() };
        let path = self.recordings.join(format!("{name}{shrunken}.data"));
        if !path.exists() {
            let unfinished = path.with_extension("part");
            make(&unfinished)?;
            std::fs::rename(unfinished, &path)?;
        }
        Ok(path)
    }

    /// Has a tool record a build of this project from nothing. What is built stays beside the file, which refers to it.
    pub fn record_build(&self, tool: &Path, flags: &str, cargo_args: &str, path: &Path) -> Result<()> {
        let target = path.with_extension("target");
        if target.exists() {
            std::fs::remove_dir_all(&target)?;
        }
        // Or it would be kept as a backup.
        if path.exists() {
            std::fs::remove_file(path)?;
        }
        let mut record = self.command(tool, &format!("record -q -N {flags} -o"));
        record.arg(path).args(["--", env!("CARGO")]).args(cargo_args.split(' ')).arg("--target-dir").arg(&target);
        output(record.arg("--manifest-path").arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml"))).map(drop)
    }

    /// A recording's samples, as perf counts them.
    pub fn samples(&self, file: impl AsRef<Path>) -> Result<u64> {
        let stats = output(self.command(&self.perf, "report -f --stats -i").arg(file.as_ref()))?;
        let count = stats.split_once("SAMPLE events:").and_then(|(_, rest)| rest.split_whitespace().next());
        count.and_then(|count| count.parse().ok()).context("no samples were recorded")
    }

    /// A perf cannot read what a newer one wrote, so this one makes the recordings that all are timed on.
    pub fn oldest_perf(&self) -> &Path {
        &self.perfs[0].program
    }
}
