//! `script --per-event-dump`.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tachy_analysis::Events;
use tachy_files::{ORDINARY, Place};
use tachy_render::printable;
use tachy_render::script::EventFile;

use crate::input::Input;

/// A path beside the recording for each of its events.
pub(super) fn paths(input: &Input, events: &Events) -> Vec<PathBuf> {
    let recording = input.path().components().as_path().as_os_str();
    let mut paths = Vec::new();
    for (index, event) in events.header().events().iter().enumerate() {
        // The name is the recording's, so it must not choose the folder.
        let name = printable(&events.name(event)).replace('/', "_");
        let path =
            |suffix: String| PathBuf::from([recording, format!(".{name}{suffix}.dump").as_ref()].join("".as_ref()));
        let plain = path(String::new());
        paths.push(if paths.contains(&plain) { path(format!(".{index}")) } else { plain });
    }
    paths
}

/// Makes the file anew, so that a link or FIFO in its place is not written to.
pub(super) fn create(path: &Path) -> Result<File> {
    Place::of(path)
        .and_then(|place| place.recreate(ORDINARY))
        .with_context(|| format!("--per-event-dump: cannot write {}", path.display()))
}

/// A line for each file.
pub(super) fn summary(paths: &[PathBuf], files: &[EventFile]) -> String {
    let line = |(path, file): (&PathBuf, &EventFile)| {
        let size = file.bytes as f64 / f64::from(1 << 20);
        format!(
            "[ perf script: Wrote {size:.3} MB {} ({} samples) ]\n",
            printable(&path.to_string_lossy()),
            file.samples
        )
    };
    paths.iter().zip(files).map(line).collect()
}
