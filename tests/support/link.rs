//! A link named `perf`, as users make to put tachy in its place.

// Each test program uses its own part of this.
#![allow(dead_code)]

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// A folder to work in, which is also the home, and whose `bin/perf` is first on the `PATH` of its commands.
pub struct Linked(TempDir);

impl Linked {
    pub fn tachy() -> Self {
        Self::to(env!("CARGO_BIN_EXE_tachy"))
    }

    /// With stock perf 6.12 behind the link, for the second tier.
    pub fn stock() -> Self {
        Self::to(required("TACHY_PERF_6_12"))
    }

    fn to(program: impl AsRef<Path>) -> Self {
        let linked = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(linked.path("bin")).unwrap();
        std::os::unix::fs::symlink(program, linked.path("bin/perf")).unwrap();
        linked
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        let path = format!("{}:{}", self.path("bin").display(), required("PATH"));
        command.current_dir(self.0.path()).env("PATH", path).env("HOME", self.0.path());
        command
    }

    /// Runs a command line in `sh`, which must succeed, and returns its standard output.
    #[track_caller]
    pub fn sh(&self, line: &str) -> String {
        let output = self.command("sh").args(["-ec", line]).output().unwrap();
        let [out, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(output.status.success(), "{line}: {}\n{out}{errors}", output.status);
        out.into_owned()
    }
}

/// A variable that the second tier needs.
pub fn required(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("set {variable}; see Tests in docs/architecture.md"))
}
