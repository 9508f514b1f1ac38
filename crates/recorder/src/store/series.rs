//! A recording in several files, for `--switch-output`.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use jiff::{ToSpan, Zoned};
use tachy_files::{PRIVATE, Place};

use crate::Switching;

/// Each file is written under the one name, and gets its time added when it is whole.
pub(super) struct Series {
    path: PathBuf,
    place: Place,
    when: Switching,
    began: Instant,
    count: usize,
    /// The files that may be removed to make room, oldest first.
    kept: VecDeque<Place>,
    last_stamp: Option<Zoned>,
}

impl Series {
    pub fn new((path, place): (&Path, &Place), when: Switching) -> Self {
        let (path, place) = (path.into(), place.clone());
        Self { path, place, when, began: Instant::now(), count: 0, kept: VecDeque::new(), last_stamp: None }
    }

    pub fn size(&self) -> Option<u64> {
        self.when.size
    }

    pub fn is_due(&self, size: u64) -> bool {
        self.when.size.is_some_and(|most| size >= most)
            || self.when.time.is_some_and(|most| self.began.elapsed() >= most)
    }

    /// Gives the finished file its name. Returns how many there have been, and that name.
    pub fn close_file(&mut self) -> io::Result<(usize, PathBuf)> {
        // Names must sort as the files do, however quickly those come.
        let mut stamp =
            self.last_stamp.take().map(|last| &last + 10.milliseconds()).into_iter().fold(Zoned::now(), Ord::max);
        let (named, place) = loop {
            let time = format!("{}{:02}", stamp.strftime("%Y%m%d%H%M%S"), stamp.millisecond() / 10);
            let place = self.place.with_added_extension(&time);
            if place.metadata()?.is_none() {
                break (self.path.with_added_extension(time), place);
            }
            stamp = &stamp + 10.milliseconds();
        };
        self.place.move_to(&place)?;
        (self.when.on_switch)(&named);
        (self.last_stamp, self.began, self.count) = (Some(stamp), Instant::now(), self.count + 1);
        if let Some(most) = self.when.max_files {
            self.kept.push_back(place);
            // Whatever collects the files may have taken them already.
            self.kept.drain(..self.kept.len().saturating_sub(most)).for_each(|oldest| _ = oldest.remove());
        }
        Ok((self.count, named))
    }

    pub fn create(&self) -> io::Result<File> {
        self.place.create(PRIVATE)
    }
}
