//! Running `record` in a folder of its own, and reading back what it wrote.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Output, Stdio};
use std::sync::{Arc, OnceLock};

use tachy_format::record::Mmap;
use tachy_format::{Attr, Chunk, Header, RawRecord, Record, RecordKind, Recording, Sample};
use tempfile::TempDir;

pub const TACHY: &str = env!("CARGO_BIN_EXE_tachy");
/// Samples every page fault with its address, in buffers that hold all that the workloads make.
pub const FAULTS: &str = "-e page-faults:u -c 1 -d";
/// Defines `say`, which sends a command and waits for its answer. It forks first, since a task that is born just as
/// events are switched can miss that.
pub const SAY: &str = "say() { head -c 5 ack >>acks & echo $* >ctl; wait $!; }\n";
/// Where workload.c touches pages, and how far apart.
const REGION: u64 = 0x20_0000_0000;
const STRIDE: u64 = 65536;
const SLOTS: u64 = 100_000;

/// Builds one of the C files beside this one.
pub fn compiled(source: &str, flags: &str, name: &str) -> PathBuf {
    let built = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let source = format!("{}/tests/record/{source}.c", env!("CARGO_MANIFEST_DIR"));
    // Tests may run in several processes, and none may see half a file.
    let draft = built.with_extension(std::process::id().to_string());
    succeeded(Command::new("cc").args(["-O0", "-pthread", &source]).args(flags.split(' ')).arg("-o").arg(&draft));
    std::fs::rename(draft, &built).unwrap();
    built
}

/// A folder with `./workload` in it.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        static WORKLOAD: OnceLock<PathBuf> = OnceLock::new();
        let workload = WORKLOAD.get_or_init(|| compiled("workload", "-Wl,--build-id", "record-workload"));
        let folder = Self(TempDir::new().unwrap());
        folder.copy_in(workload, "workload");
        folder
    }

    /// By another process, since a file that this one has open for writing could not be run by another test's child.
    pub fn copy_in(&self, from: &Path, name: &str) {
        succeeded(Command::new("cp").arg(from).arg(self.path(name)));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A shell script, in which `$TACHY` is the program under test.
    pub fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]).env("TACHY", TACHY).current_dir(self.0.path()).stdin(Stdio::null());
        command
    }

    /// `tachy record` with arguments in shell syntax, and a standard output that is no pipe.
    pub fn record(&self, arguments: &str) -> Command {
        self.shell(&format!("exec \"$TACHY\" record {arguments} >stdout"))
    }

    /// Records, and returns the recording and the messages.
    pub fn recorded(&self, arguments: &str) -> (Recorded, String) {
        let messages = stderr(&succeeded(&mut self.record(arguments)));
        (self.read("perf.data"), messages)
    }

    pub fn read(&self, name: &str) -> Recorded {
        let mut recording = Recording::open(&self.path(name)).unwrap();
        let chunks = std::iter::from_fn(|| recording.next_chunk().unwrap()).collect();
        assert!(recording.damage().is_empty(), "{:?}", recording.damage());
        Recorded { header: recording.header().clone(), chunks }
    }

    pub fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Starts a script, and waits for it to print `ready`.
    pub fn start(&self, script: &str) -> Running {
        let mut child = self.shell(script).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut running = Running { stdout: BufReader::new(child.stdout.take().unwrap()), child };
        assert_eq!(running.line(), "ready");
        running
    }
}

/// A process that is killed when the test ends.
pub struct Running {
    pub child: Child,
    stdout: BufReader<ChildStdout>,
}

impl Running {
    pub fn line(&mut self) -> String {
        let mut line = String::new();
        self.stdout.read_line(&mut line).unwrap();
        line.trim().into()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub struct Recorded {
    pub header: Arc<Header>,
    chunks: Vec<Chunk>,
}

impl Recorded {
    pub fn attr(&self) -> &Attr {
        &self.header.events()[0].attr
    }

    pub fn names(&self) -> Vec<String> {
        self.header.events().iter().map(|event| event.display_name()).collect()
    }

    fn raw(&self) -> impl Iterator<Item = RawRecord<'_>> {
        self.chunks.iter().flat_map(Chunk::records)
    }

    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        self.raw().filter(|record| record.kind() != RecordKind::SAMPLE).map(|record| Record::parse(record).unwrap())
    }

    pub fn mappings(&self) -> impl Iterator<Item = Mmap<'_>> {
        self.records().filter_map(|record| if let Record::Mmap(mmap) = record { Some(mmap) } else { None })
    }

    pub fn count(&self, kind: RecordKind) -> usize {
        self.raw().filter(|record| record.kind() == kind).count()
    }

    pub fn samples(&self) -> impl Iterator<Item = Sample<'_>> {
        let attr = |record| &self.header.events()[self.header.event_of(record).unwrap()].attr;
        let samples = self.raw().filter(|record| record.kind() == RecordKind::SAMPLE);
        samples.map(move |record| Sample::parse(record, attr(record)).unwrap())
    }

    /// The workload's pages that were sampled, in order and as often as they were.
    pub fn touched(&self) -> Vec<u64> {
        let slots = self.samples().filter_map(|sample| Some(sample.addr.checked_sub(REGION)? / STRIDE));
        let mut slots: Vec<_> = slots.filter(|slot| *slot < SLOTS).collect();
        slots.sort_unstable();
        slots
    }
}

pub fn pages(range: std::ops::Range<u64>) -> Vec<u64> {
    range.collect()
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

#[track_caller]
pub fn succeeded(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}: {}", output.status, stderr(&output));
    output
}

/// Checks the exit code, and that the last line of messages, before any trust summary, has this text.
#[track_caller]
pub fn fails(command: &mut Command, code: i32, text: &str) {
    let output = command.output().unwrap();
    let messages = stderr(&output);
    assert_eq!(output.status.code(), Some(code), "{command:?}: {messages}");
    let last = messages.lines().take_while(|line| !line.starts_with("tachy: Trust:")).last();
    assert!(last.is_some_and(|line| line.contains(text)), "{command:?}: {messages}");
}

pub fn sysctl(name: &str) -> i64 {
    std::fs::read_to_string(format!("/proc/sys/kernel/{name}")).unwrap().trim().parse().unwrap()
}

pub fn require_root() {
    assert_eq!(succeeded(Command::new("id").arg("-u")).stdout, b"0\n", "this test must run as root");
}
