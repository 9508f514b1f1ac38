//! Scripts of checks in an emulated Arm machine.
//!
//! `TACHY_PMU_VM` is the script that boots it, and `TACHY_VM_BINARY` a static aarch64 build of tachy.

// Each test program uses its own part of this.
#![allow(dead_code)]

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// `check NAME COMMAND...` counts a failure unless the command succeeds.
const PRELUDE: &str = r#"failed=0
check() { name=$1; shift; if "$@"; then echo "ok: $name"; else echo "FAILED: $name"; failed=$((failed + 1)); fi; }"#;

/// A machine that has `tachy` on its `PATH`, and is not yet booted.
pub struct Vm {
    boot: Command,
    folder: TempDir,
}

impl Vm {
    /// With these flags of `pmu-vm run`.
    pub fn new(flags: &str) -> Self {
        let required = |variable| std::env::var(variable).unwrap_or_else(|_| panic!("set {variable}; see {}", file!()));
        let mut vm = Self { boot: Command::new(required("TACHY_PMU_VM")), folder: tempfile::tempdir().unwrap() };
        let tachy = vm.folder.path().join("tachy");
        std::os::unix::fs::symlink(std::fs::canonicalize(required("TACHY_VM_BINARY")).unwrap(), &tachy).unwrap();
        vm.boot.arg("run").args(flags.split_whitespace()).arg("--out").arg(vm.folder.path().join("out"));
        vm.add(tachy)
    }

    /// Puts a file or a folder in `/added`, which is on the `PATH`.
    pub fn add(mut self, path: impl AsRef<Path>) -> Self {
        self.boot.arg("--add").arg(path.as_ref());
        self
    }

    /// Adds a static program that is built from a C file of this project, under the file's stem.
    pub fn compile(self, source: &str, flags: &str) -> Self {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(source);
        let program = self.folder.path().join(source.file_stem().unwrap());
        let mut compile = Command::new("aarch64-linux-gnu-gcc");
        compile.args(["-static", "-pthread"]).args(flags.split_whitespace()).arg(source).arg("-o").arg(&program);
        assert!(compile.status().expect("install aarch64-linux-gnu-gcc").success());
        self.add(program)
    }

    /// Runs a script whose `check`s must all pass. Returns the folder of what it left in `/out`.
    #[track_caller]
    pub fn check(&mut self, script: &str) -> PathBuf {
        let output = self.boot.arg(format!("{PRELUDE}\n{script}\necho \"$failed checks failed\"")).output().unwrap();
        let log = [output.stdout, output.stderr].concat();
        let log = String::from_utf8_lossy(&log);
        println!("{log}");
        assert!(output.status.success() && log.contains("\n0 checks failed"));
        self.folder.path().join("out")
    }
}
