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

    /// Has perf record a build, at a rate that gives at least `wanted` samples.
    pub fn of_build(&self, name: &str, flags: &str, mut rate: u64, cargo_args: &str, wanted: u64) -> Result<Recording> {
        let (cargo_args, wanted) = (if self.shrinkage > 1 { SHORT_BUILD } else { cargo_args }, wanted / self.shrinkage);
        self.recording(name, |path| {
            loop {
                self.record_build(self.oldest_perf(), &format!("{flags} -F {rate} --strict-freq"), cargo_args, path)?;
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
