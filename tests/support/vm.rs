//! Scripts of checks in an emulated Arm machine.
//!
//! `TACHY_PMU_VM` is the script that boots it, and `TACHY_VM_BINARY` a static aarch64 build of tachy.

// Each test program uses its own part of this.
#![allow(dead_code)]

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// `check NAME COMMAND...` and `check NAME 'CONDITION'` count a failure unless that succeeds. A script's own `explain`
/// then shows why.
const PRELUDE: &str = r#"failed=0
explain() { :; }
check() {
  name=$1; shift
  [ $# = 1 ] && set -- eval "$1"
  if "$@"; then echo "ok: $name"; else echo "FAILED: $name"; explain; failed=$((failed + 1)); fi
}"#;

fn required(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("set {variable}; see {}", file!())).into()
}

/// A machine that has `tachy` on its `PATH`, and is not yet booted.
pub struct Vm {
    boot: Command,
    folder: TempDir,
}

impl Vm {
    /// With these flags of `pmu-vm run`.
    pub fn new(flags: &str) -> Self {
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

    /// Adds one of this project's examples, which are built beside the binary.
    pub fn add_example(self, name: &str) -> Self {
        self.add(required("TACHY_VM_BINARY").with_file_name("examples").join(name))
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

    /// Runs a script that must succeed, and returns all that it printed.
    #[track_caller]
    pub fn run(&mut self, script: &str) -> String {
        let output = self.boot.arg(script).output().unwrap();
        let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{log}");
        log
    }

    /// The folder of what a script left in `/out`.
    pub fn out(&self) -> PathBuf {
        self.folder.path().join("out")
    }

    /// Runs a script whose `check`s must all pass. Returns [`out`](Self::out).
    #[track_caller]
    pub fn check(&mut self, script: &str) -> PathBuf {
        self.check_all(&[script]);
        self.out()
    }

    /// Runs such scripts in turn, since a boot is dear. Each has a shell of its own, and the machine as the last left it.
    #[track_caller]
    pub fn check_all(&mut self, scripts: &[&str]) -> String {
        let mut commands = String::new();
        for (index, script) in scripts.iter().enumerate() {
            let path = self.folder.path().join(format!("checks-{index}.sh"));
            std::fs::write(&path, format!("{PRELUDE}\n{script}\necho \"$failed checks failed\"")).unwrap();
            self.boot.arg("--add").arg(path);
            commands += &format!("sh /added/checks-{index}.sh\n");
        }
        let log = self.run(&commands);
        println!("{log}");
        assert_eq!(log.lines().filter(|line| *line == "0 checks failed").count(), scripts.len());
        log
    }
}
