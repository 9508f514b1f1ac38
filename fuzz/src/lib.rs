//! What is fuzzed: for each parser, a body that takes any bytes, and inputs to start from.
//!
//! cargo-fuzz runs the bodies through `targets/`. The first tier compiles this same source into `tests/fuzz`.

mod recording;
mod symbols;
mod text;
mod tracepoint;

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tachy_symbols::Settings;

/// One parser, and whatever uses its result.
pub struct Target {
    /// Its name for cargo-fuzz.
    pub name: &'static str,
    /// Panics on a fault. Returns whether the input was free of mistakes, as far as it can tell.
    pub run: fn(&[u8]) -> bool,
    /// Inputs that are free of mistakes.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// Every target.
pub const TARGETS: &[Target] = &[
    recording::PERF_DATA,
    recording::ANALYSIS,
    recording::COUNTS,
    recording::SPE,
    tracepoint::TRACING_DATA,
    tracepoint::TRACEPOINT,
    symbols::ELF,
    symbols::GO_TABLE,
    symbols::UNWIND,
    symbols::JITDUMP,
    symbols::MAP_FILE,
    symbols::KALLSYMS,
    text::EVENTS,
    text::METRICS,
    text::EVENT_TABLES,
    text::PROBES,
    text::CONFIG,
    text::RANGES,
];

impl Target {
    /// The one that has this name.
    pub fn named(name: &str) -> &'static Self {
        TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| panic!("no target is named {name}"))
    }
}

/// A file in memory.
struct Scratch(File);

impl Scratch {
    fn with(bytes: &[u8]) -> Self {
        let file = File::from(rustix::fs::memfd_create("fuzz", rustix::fs::MemfdFlags::CLOEXEC).unwrap());
        file.write_all_at(bytes, 0).unwrap();
        Self(file)
    }

    fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }

    fn reopen(&self) -> File {
        File::options().read(true).write(true).open(self.path()).unwrap()
    }

    fn bytes(&self) -> Vec<u8> {
        std::fs::read(self.path()).unwrap()
    }
}

/// Settings under which the names in an input lead to no file of this machine, and to no server.
fn isolated() -> Settings {
    static KALLSYMS: LazyLock<Scratch> = LazyLock::new(|| Scratch::with(symbols::KERNEL_SYMBOLS.as_bytes()));
    Settings { symfs: Some(Path::new("/nonexistent").into()), kallsyms: Some(KALLSYMS.path()), ..Settings::default() }
}

/// A seed for each line.
fn lines(text: &str) -> Vec<Vec<u8>> {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).map(Vec::from).collect()
}

/// Little-endian words.
fn words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The parts of an input that holds several things. Those that it lacks are empty.
fn parts<const N: usize>(mut bytes: &[u8]) -> [&[u8]; N] {
    std::array::from_fn(|_| {
        let end = bytes.windows(PART_END.len()).position(|window| window == PART_END).unwrap_or(bytes.len());
        let part = &bytes[..end];
        bytes = bytes.get(end + PART_END.len()..).unwrap_or_default();
        part
    })
}

const PART_END: &[u8] = b"\n~~~\n";
