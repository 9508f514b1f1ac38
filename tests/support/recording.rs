//! Recordings made by hand, and running `tachy` on them.

// Each test program uses its own part of this.
#![allow(dead_code)]

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tachy_format::record::{Comm, Mmap, Task};
use tachy_format::{
    Attr, AttrFlags, ByteOrder, Context, CpuMode, DirectoryWriter, Event, Features, Header, Record, Sample, SampleId,
    SampleType, Words, Writer,
};
use tempfile::TempDir;

/// The period of every sample that is not given its own.
pub const PERIOD: u64 = 1000;
/// The first record is at 1 s, and each later one this many nanoseconds after the last.
pub const TICK: u64 = 1_000_000;
/// Addresses from here up are the kernel's.
pub const KERNEL_START: u64 = 0xffff_8000_0000_0000;

/// A software event whose samples have an id, address, thread, time, CPU, period and call chain.
pub fn event(name: &str, config: u64) -> Event {
    use SampleType as Field;
    let attr = Attr {
        kind: Attr::SOFTWARE,
        config,
        sample_period: PERIOD,
        sample_type: Field::IDENTIFIER
            | Field::IP
            | Field::TID
            | Field::TIME
            | Field::CPU
            | Field::PERIOD
            | Field::CALLCHAIN,
        flags: AttrFlags::SAMPLE_ID_ALL,
        ..Attr::default()
    };
    Event { attr, ids: Vec::new(), name: Some(name.into()) }
}

/// A recording in the making. The public fields may be changed between records.
pub struct Builder {
    /// Its features may be changed at any time, its byte order before the first record.
    pub header: Header,
    /// The index of the event that writes the next records.
    pub event: usize,
    /// The CPU of the next records.
    pub cpu: u32,
    /// The time of the next record.
    pub time: u64,
    /// The records so far.
    pub records: Vec<u8>,
}

impl Builder {
    /// With the one event `cpu-clock`.
    pub fn new() -> Self {
        Self::with_events([event("cpu-clock", 0)])
    }

    /// Events without ids get 100, 101 and so on.
    pub fn with_events(events: impl IntoIterator<Item = Event>) -> Self {
        let events = events.into_iter().zip(100..).map(|(event, id)| match event.ids.is_empty() {
            true => Event { ids: vec![id], ..event },
            false => event,
        });
        let features = Features { hostname: Some("host".into()), arch: Some("x86_64".into()), ..Features::default() };
        Self { header: Header::new(events, features), event: 0, cpu: 0, time: 1_000_000_000, records: Vec::new() }
    }

    /// Names a thread.
    pub fn thread(&mut self, pid: i32, tid: i32, name: &str) -> &mut Self {
        self.record((pid, tid), Record::Comm(Comm { pid, tid, name: name.as_bytes(), is_exec: false }))
    }

    /// Starts another program in a process.
    pub fn exec(&mut self, pid: i32, name: &str) -> &mut Self {
        self.record((pid, pid), Record::Comm(Comm { pid, tid: pid, name: name.as_bytes(), is_exec: true }))
    }

    /// A new process or thread, made by the main thread of `parent`.
    pub fn fork(&mut self, parent: i32, pid: i32, tid: i32) -> &mut Self {
        self.record((parent, parent), Record::Fork(self.task(parent, pid, tid)))
    }

    /// Ends a thread.
    pub fn exit(&mut self, pid: i32, tid: i32) -> &mut Self {
        self.record((pid, tid), Record::Exit(self.task(pid, pid, tid)))
    }

    /// Maps code from this offset of a file. Process -1 is the kernel, whose own path is `[kernel.kallsyms]_text`.
    pub fn mapping(&mut self, pid: i32, path: &str, addresses: Range<u64>, offset: u64) -> &mut Self {
        self.record((pid, pid), Record::Mmap(mmap(pid, path, addresses, offset)))
    }

    /// A sample with this call stack, leaf first.
    pub fn sample(&mut self, pid: i32, tid: i32, stack: &[u64]) -> &mut Self {
        self.sample_with(stack, Sample { pid, tid, period: PERIOD, ..Sample::default() })
    }

    /// A sample with this call stack. Its id, address, mode, time and CPU are filled in, and the rest is from `fields`.
    pub fn sample_with(&mut self, stack: &[u64], fields: Sample<'_>) -> &mut Self {
        let marker = |address| if address >= KERNEL_START { Context::KERNEL } else { Context::USER };
        let parts = stack.chunk_by(|a, b| marker(*a) == marker(*b));
        let chain = parts.flat_map(|part| std::iter::once(marker(part[0])).chain(part.iter().copied()));
        let chain: Vec<u8> = chain.flat_map(u64::to_ne_bytes).collect();
        let (time, event) = (self.tick(), &self.header.events()[self.event]);
        let sample = Sample {
            misc: if stack[0] >= KERNEL_START { CpuMode::Kernel } else { CpuMode::User } as u16,
            id: event.ids[0],
            ip: stack[0],
            time: Some(time),
            cpu: Some(self.cpu),
            callchain: Words::new(&chain, ByteOrder::NATIVE),
            ..fields
        };
        sample.encode(&event.attr, self.header.byte_order, &mut self.records).unwrap();
        self
    }

    /// Any other record, written by this process and thread.
    pub fn record(&mut self, task: (i32, i32), record: Record<'_>) -> &mut Self {
        let (time, event, order) = (self.tick(), &self.header.events()[self.event], self.header.byte_order);
        let trailer = SampleId {
            task: Some(task),
            time: Some(time),
            id: Some(event.ids[0]),
            stream_id: None,
            cpu: Some(self.cpu),
        };
        record.encode(&trailer.to_bytes(&event.attr, order), order, &mut self.records).unwrap();
        self
    }

    /// Writes the file form.
    pub fn file(&self) -> Saved {
        self.write(Writer::file, None)
    }

    /// Writes the pipe form to a file.
    pub fn pipe(&self) -> Saved {
        self.write(Writer::pipe, None)
    }

    /// Writes with [`Writer::file`] or [`Writer::pipe`], compressed or not.
    pub fn write(&self, start: fn(File, &Header, Option<i32>) -> std::io::Result<Writer>, level: Option<i32>) -> Saved {
        let saved = Saved::new();
        let mut writer = start(File::create(&saved.path).unwrap(), &self.header, level).unwrap();
        writer.write_records(&self.records).unwrap();
        writer.finish(&self.header).unwrap();
        saved
    }

    /// Writes the directory form, with every record in `data.0`.
    pub fn directory(&self, level: Option<i32>) -> Saved {
        let saved = Saved::new();
        let mut writer = DirectoryWriter::create(&saved.path, &self.header, 1, level).unwrap();
        writer.parts[0].write_records(&self.records).unwrap();
        writer.finish(&self.header).unwrap();
        saved
    }

    fn task(&self, parent: i32, pid: i32, tid: i32) -> Task {
        Task { pid, tid, parent_pid: parent, parent_tid: parent, time: self.time, is_preexisting: false }
    }

    fn tick(&mut self) -> u64 {
        self.time += TICK;
        self.time - TICK
    }
}

/// The record that [`Builder::mapping`] writes.
pub fn mmap(pid: i32, path: &str, addresses: Range<u64>, offset: u64) -> Mmap<'_> {
    Mmap {
        pid,
        tid: pid,
        start: addresses.start,
        length: addresses.end - addresses.start,
        offset,
        path: path.as_bytes(),
        mode: if pid == -1 { CpuMode::Kernel } else { CpuMode::User },
        is_data: false,
        is_incomplete: false,
        details: None,
    }
}

/// A `perf.data` in a folder of its own, which is removed with this.
pub struct Saved {
    pub folder: TempDir,
    pub path: PathBuf,
}

impl Saved {
    /// The place for a recording, with nothing in it yet.
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { path: folder.path().join("perf.data"), folder }
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let saved = Self::new();
        std::fs::write(&saved.path, bytes).unwrap();
        saved
    }

    pub fn bytes(&self) -> Vec<u8> {
        std::fs::read(&self.path).unwrap()
    }

    /// Runs `tachy` in the folder, with these space-separated arguments.
    pub fn tachy(&self, args: &str) -> Outcome {
        Outcome::of(tachy().current_dir(self.folder.path()).args(args.split_whitespace()))
    }
}

/// The program under test, with no input and nothing of the user's settings.
pub fn tachy() -> Command {
    command(Path::new(env!("CARGO_BIN_EXE_tachy")))
}

/// Stock perf, from `TACHY_PERF_6_1`, `TACHY_PERF_6_12` or `TACHY_PERF_LATEST`.
pub fn perf(version: &str) -> Command {
    command(&path_from_environment(&format!("TACHY_PERF_{version}")))
}

/// Each recording of `TACHY_CORPUS`, with its number of SAMPLE records.
pub fn corpus() -> Vec<(PathBuf, u64)> {
    let folder = path_from_environment("TACHY_CORPUS");
    let list = std::fs::read_to_string(folder.join("recordings.tsv")).unwrap();
    let rows = list.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>());
    let recordings: Vec<_> =
        rows.map(|row| (folder.join("recordings").join(row[0]), row[1].parse().unwrap())).collect();
    assert!(!recordings.is_empty(), "recordings.tsv lists nothing");
    recordings
}

fn path_from_environment(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("this test needs {variable} to be set")).into()
}

fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.stdin(Stdio::null()).env("TZ", "UTC").env_remove("DEBUGINFOD_URLS");
    command
}

/// How a program ended.
#[derive(Debug)]
pub struct Outcome {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// The output of a run that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self.stdout
    }

    /// The number of SAMPLE records, from the output of `report --stats`.
    #[track_caller]
    pub fn samples(&self) -> u64 {
        let count = self.stdout.split_once(" SAMPLE events:").and_then(|(_, rest)| rest.split_whitespace().next());
        count.unwrap_or_else(|| panic!("no count of samples in {self:?}")).parse().unwrap()
    }
}
