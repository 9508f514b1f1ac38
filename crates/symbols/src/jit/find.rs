//! Where a process keeps its lists, and what makes it write one.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The start of the name of a file that a run time maps, and how to get its names.
const RUNTIMES: [(&[&str], &str); 10] = [
    (
        &["libjvm.so"],
        "run Java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer, or while it runs, `jcmd PID Compiler.perfmap`",
    ),
    (&["node", "libnode", "electron"], "run Node with --perf-basic-prof --interpreted-frames-native-stack"),
    (&["deno"], "run Deno with --v8-flags=--perf-basic-prof"),
    (&["chrome", "chromium"], "run the browser with --no-sandbox --js-flags=--perf-basic-prof"),
    (&["libcoreclr.so"], "set DOTNET_PerfMapEnabled=1"),
    (&["beam."], "run Erlang with +JPperf true"),
    (&["ruby", "libruby"], "run Ruby with --yjit-perf"),
    (&["libjulia"], "set ENABLE_JITPROFILING=1"),
    (&["wasmtime"], "run Wasmtime with --profile=perfmap"),
    (&["python3", "libpython3"], "run Python 3.12 or later with -X perf"),
];

/// How to make a process that has mapped files of these names list its generated code.
pub fn runtime_advice<'a>(files: impl Iterator<Item = &'a str> + Clone) -> &'static str {
    let is_mapped = |starts: &[&str]| files.clone().any(|name| starts.iter().any(|start| name.starts_with(start)));
    let known = RUNTIMES.iter().find(|(starts, _)| is_mapped(starts));
    known.map_or("have its run time write /tmp/perf-PID.map or a jitdump file", |(_, advice)| advice)
}

/// Whether a mapped file is a jitdump file, which a process maps to say where it is.
pub fn is_dump_path(path: &[u8]) -> bool {
    let path = path.strip_suffix(b" (deleted)").unwrap_or(path);
    let name = Path::new(OsStr::from_bytes(path)).file_name().unwrap_or_default().as_bytes();
    let id = name.strip_prefix(b"jit-").and_then(|rest| rest.strip_suffix(b".dump"));
    id.is_some_and(|id| id.first().is_some_and(u8::is_ascii_digit))
}

/// Whether a file is one that `inject -j` makes for a function.
pub(crate) fn is_image_path(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_bytes();
    name.starts_with(b"jitted-") && name.ends_with(b".so")
}

/// The `/tmp` that a process sees. It stays within reach after the process, and its container, have gone.
pub struct Folder {
    place: tachy_files::Place,
}

impl Folder {
    /// That of a running process.
    pub fn of_process(pid: i32) -> Option<Self> {
        let status = fs::read(format!("/proc/{pid}/status")).ok()?;
        let ids =
            status.split(|byte| *byte == b'\n').find_map(|line| str::from_utf8(line.strip_prefix(b"NSpid:")?).ok());
        let inner = ids.and_then(|ids| ids.split_whitespace().last()?.parse().ok());
        Self::at(Path::new(&format!("/proc/{pid}/root/tmp")), inner.unwrap_or(pid))
    }

    /// The one at `path`, for a process with this id.
    pub fn at(path: &Path, pid: i32) -> Option<Self> {
        let place = tachy_files::Folder::open(path).ok()?.place(format!("perf-{pid}.map"), None).ok()?;
        Some(Self { place })
    }

    /// The process's map file. Anyone may have put something there, so only a plain file is opened.
    pub fn open_map(&self) -> Option<File> {
        self.place.open_regular().ok()
    }
}
