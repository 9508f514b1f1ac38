//! Running tachy as a user with a home of their own, on this machine or one that is stood in.

use std::collections::BTreeSet;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use serde_json::Value;
use tempfile::TempDir;

pub const TACHY: &str = env!("CARGO_BIN_EXE_tachy");
pub const SKYLAKE: &str = "GenuineIntel-6-55-4";
pub const ZEN3: &str = "AuthenticAMD-25-1-1";
pub const NEOVERSE: &str = "0x00000000410fd0c0";

pub struct User {
    home: TempDir,
    cpuid: Option<String>,
    pub sysfs: Option<PathBuf>,
}

pub struct Run {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl User {
    pub fn here() -> Self {
        Self { home: TempDir::new().unwrap(), cpuid: None, sysfs: None }
    }

    pub fn on(cpuid: &str) -> Self {
        Self::here().moved_to(cpuid)
    }

    pub fn moved_to(self, cpuid: &str) -> Self {
        Self { cpuid: Some(cpuid.into()), ..self }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// Adds a PMU to a sysfs tree of the user's own. `files` are `PATH=TEXT`, separated by spaces.
    pub fn add_pmu(&mut self, name: &str, files: &str) {
        self.sysfs = Some(self.path("sys"));
        self.write("sys/devices/system/cpu/online", "0\n");
        for (file, text) in files.split_whitespace().map(|file| file.split_once('=').unwrap()) {
            self.write(&format!("sys/bus/event_source/devices/{name}/{file}"), format!("{text}\n"));
        }
    }

    pub fn command(&self, program: impl AsRef<Path>, args: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(shlex::split(args).unwrap()).current_dir(self.home.path()).stdin(Stdio::null());
        command
            .env("HOME", self.home.path())
            .env_remove("XDG_DATA_HOME")
            .env_remove("PERF_CPUID")
            .env_remove("SYSFS_PATH");
        command
            .envs(self.cpuid.iter().map(|id| ("PERF_CPUID", id)))
            .envs(self.sysfs.iter().map(|root| ("SYSFS_PATH", root)));
        command
    }

    pub fn tachy(&self, args: &str) -> Run {
        run(&mut self.command(TACHY, args))
    }

    #[track_caller]
    pub fn explain(&self, args: &str) -> Value {
        self.tachy(&format!("explain --json {args}")).json()["events"][0].take()
    }
}

pub fn run(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Run { code: output.status.code(), out, err }
}

impl Run {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().out).unwrap()
    }

    #[track_caller]
    pub fn fails(self, parts: &[&str]) {
        assert!(matches!(self.code, Some(1 | 129)), "{:?}: {}", self.code, self.err);
        assert_says(&self.err, parts);
    }
}

/// Line breaks do not matter.
#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    let flowing = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(parts.iter().all(|part| flowing.contains(part)), "{parts:?} is not all in: {text}");
}

pub fn required(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("set {variable}; see docs/architecture.md")).into()
}

/// A type, then `config`, `config1` and `config2`.
pub type Encoding = [u64; 4];

/// The encodings among the attributes that `-vv` printed.
pub fn encodings(verbose: &str) -> BTreeSet<Encoding> {
    let value = |block: &str, name: &str| {
        let word =
            block.lines().find_map(|line| line.trim().strip_prefix(name)?.split_whitespace().next()).unwrap_or("0");
        word.strip_prefix("0x").map_or_else(|| word.parse(), |digits| u64::from_str_radix(digits, 16)).unwrap()
    };
    let blocks = verbose.split("perf_event_attr:").skip(1).map(|block| block.split("-----").next().unwrap());
    blocks
        .map(|block| ["type ", "config ", "{ bp_addr, config1 }", "{ bp_len, config2 }"].map(|name| value(block, name)))
        .collect()
}

/// Puts the command under a seccomp filter that answers `perf_event_open` with this action.
pub fn with_seccomp(mut command: Command, action: u32) -> Command {
    let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut filter = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, 1, libc::SYS_perf_event_open as u32),
        step(libc::BPF_RET | libc::BPF_K, 0, action),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let install = move || {
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
        // SAFETY: the program outlives the calls, which may be made between a fork and an exec.
        let failed = unsafe {
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize) != 0
                || libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER as usize, &raw const program) != 0
        };
        if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
    };
    // SAFETY: the closure only makes system calls.
    unsafe { command.pre_exec(install) };
    command
}

impl User {
    /// What `stat -vv` would open for some events. Nothing really opens, since the machine is only stood in.
    pub fn encoded_by(&self, program: impl AsRef<Path>, events: &str) -> BTreeSet<Encoding> {
        let command = self.command(program, &format!("stat -vv -e '{events}' true"));
        encodings(&run(&mut with_seccomp(command, libc::SECCOMP_RET_ERRNO | libc::ENOENT as u32)).err)
    }

    #[track_caller]
    pub fn encoded(&self, events: &str) -> Vec<Encoding> {
        self.encoded_by(TACHY, events).into_iter().collect()
    }
}
