//! Writing the directory form.

use std::io;
use std::path::Path;

use tachy_files::{PRIVATE, Place};

use super::Writer;
use crate::header::Header;

/// Writes a recording as a directory of several files, as `perf record --threads` does. It is for tests of readers.
pub struct DirectoryWriter {
    /// The file that has the header, and the records made up before measuring.
    pub main: Writer,
    /// The other files. Write no rounds in them: a round would speak for one file only.
    pub parts: Vec<Writer>,
}

impl DirectoryWriter {
    /// Makes the directory, private to its owner, with `parts` files for records.
    pub fn create(path: &Path, header: &Header, parts: usize, zstd_level: Option<i32>) -> io::Result<Self> {
        let folder = Place::of(path)?.create_folder(0o700)?;
        let create = |name: &str| folder.place(name, None)?.create(PRIVATE);
        let part = |index| Writer::new(create(&format!("data.{index}"))?, header.byte_order, zstd_level);
        Ok(Self {
            main: Writer::file(create("data")?, header, None)?,
            parts: (0..parts).map(part).collect::<io::Result<_>>()?,
        })
    }

    /// Ends the recording, as [`Writer::finish`] does.
    pub fn finish(self, header: &Header) -> io::Result<()> {
        let mut header = header.clone();
        header.features.directory_version = Some(1);
        header.features.compression =
            self.parts.first().and_then(|part| part.compressor.as_ref()).map(|part| part.feature());
        self.parts.into_iter().try_for_each(|mut part| part.flush())?;
        self.main.finish(&header)
    }
}
