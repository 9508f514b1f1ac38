//! Recording the workloads, and reading their accesses back.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use tachy_format::{DataSource, Operation, Sample};

use crate::folder::{Folder, Recorded, stderr, succeeded};

pub const READ: Operation = Operation::LOAD;
pub const WRITE: Operation = Operation::STORE;
pub const BOTH: Operation = READ.union(WRITE);

/// A folder with `./program` in it, built from a source that is given from `tests/`.
pub fn built(source: &str, flags: &str) -> Folder {
    let (folder, path) = (Folder::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(source));
    let compiler = match path.extension().unwrap().to_str().unwrap() {
        "c" => "cc -O2 -g -pthread",
        "cpp" => "c++ -O2 -g -pthread",
        _ => "rustc -O -g",
    };
    let mut words = compiler.split(' ').chain(flags.split_whitespace());
    succeeded(Command::new(words.next().unwrap()).args(words).arg(path).arg("-o").arg(folder.path("program")));
    folder
}

pub fn sharing() -> Folder {
    built("workloads/memory/sharing.c", "")
}

/// A recording, and what was said while it was made.
pub struct Run {
    pub recorded: Recorded,
    pub messages: String,
    printed: BTreeMap<String, u64>,
}

/// What a sample says of its access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub address: u64,
    pub width: u8,
    pub operation: Operation,
    pub is_locked: bool,
}

impl Access {
    pub fn of(sample: &Sample<'_>) -> Self {
        let (source, operation) = (DataSource(sample.data_src), DataSource(sample.data_src).operation());
        Self {
            address: sample.addr,
            width: sample.raw[0],
            operation,
            is_locked: source == DataSource::of(operation, true),
        }
    }
}

impl Run {
    /// Runs a script that makes `perf.data`, and prints names with addresses.
    pub fn of(folder: &Folder, script: &str) -> Self {
        // Most runs keep two CPUs busy, so they take turns.
        static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let _turn = TURN.lock();
        let output = succeeded(&mut folder.shell(&format!("({script}) >stdout")));
        let pair = |line: &str| {
            let (name, digits) = line.split_once(" 0x")?;
            Some((name.to_owned(), u64::from_str_radix(digits, 16).unwrap()))
        };
        let printed = folder.text("stdout").lines().filter_map(pair).collect();
        Self { recorded: folder.read("perf.data"), messages: stderr(&output), printed }
    }

    pub fn address(&self, name: &str) -> u64 {
        self.printed[name]
    }

    pub fn samples(&self, event: &str) -> Vec<Sample<'_>> {
        let event = self.recorded.header.events().iter().find(|it| it.name.as_deref() == Some(event)).unwrap();
        self.recorded.samples().filter(|sample| sample.id == 0 || event.ids.contains(&sample.id)).collect()
    }
}
