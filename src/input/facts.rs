//! What the file system knows of a recording.

use std::fs;

use tachy_format::Recording;
use tachy_render::inspect::FileFacts;

use super::{Input, standard_input};

/// What the header's text shows that is not in the header.
pub(crate) fn file_facts(input: &Input, recording: &Recording) -> FileFacts {
    let metadata = match input.path() {
        path if path == "-" => standard_input().and_then(|file| file.metadata()),
        path if path.is_dir() => fs::metadata(path.join("data")),
        path => fs::metadata(path),
    };
    FileFacts { modified: metadata.and_then(|metadata| metadata.modified()).ok(), data: recording.data_section() }
}
