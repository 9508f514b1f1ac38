//! Text that depends on earlier records. Another worker may have those, so it is left as a gap until the batch's turn.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use hashbrown::HashMap;
use tachy_analysis::Switches;

use super::prefix::put_time;
use super::text::Text;
use super::{Options, Times};

pub(super) enum Gap {
    /// The `time` field, when it is relative.
    Time(u64),
    /// What pads a `data_src` of this length to the longest so far.
    DataSourcePadding(usize),
    /// The path of the cgroup with this id.
    Cgroup(u64),
    /// No text, but the path that an id has from here on.
    NewCgroup(u64, Vec<u8>),
    /// This thread's line of source, unless it is the last that was printed for it.
    Source(i32, Arc<SourceLine>),
    /// The text up to the next `End` is a sample of this event.
    Start(usize),
    End,
}

/// A line of source, as the `srccode` field has it.
#[derive(PartialEq, Eq)]
pub(super) struct SourceLine {
    pub path: String,
    pub text: String,
}

/// The file that one event's samples go to.
pub struct EventFile {
    file: File,
    /// The text that has not been written yet.
    held: Vec<u8>,
    /// How many samples it has.
    pub samples: u64,
    /// How many bytes those are.
    pub bytes: u64,
}

/// Where text goes.
#[derive(Clone, Copy)]
enum Route {
    Output,
    Nowhere,
    File(usize),
}

/// One worker's gaps, each with its offset in the text.
#[derive(Default)]
pub(super) struct Gaps {
    gaps: Vec<(usize, Gap)>,
    spare: Vec<u8>,
}

/// What the records that have been written leave for later ones.
#[derive(Default)]
pub(super) struct Carry {
    /// What times count from; 0 until a record has had a time.
    origin: u64,
    widest_data_source: usize,
    cgroups: HashMap<u64, Vec<u8>>,
    sources: HashMap<i32, Arc<SourceLine>>,
    switches: Switches,
    /// By event.
    pub files: Vec<EventFile>,
}

impl Gaps {
    pub fn leave(&mut self, text: &[u8], gap: Gap) {
        self.gaps.push((text.len(), gap));
    }

    pub fn is_empty(&self) -> bool {
        self.gaps.is_empty()
    }

    pub fn fill(&mut self, text: &mut Vec<u8>, carry: &mut Carry, options: &Options) -> io::Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        self.spare.clear();
        let (mut copied, mut route, mut entry) = (0, Route::Output, 0);
        for (offset, gap) in self.gaps.drain(..) {
            self.spare.put(&text[copied..offset]);
            copied = offset;
            match (gap, route) {
                (Gap::Start(event), _) => (route, entry) = (carry.route(event), self.spare.len()),
                (Gap::End, Route::Output) => {}
                (Gap::End, _) => {
                    if let Route::File(event) = route {
                        carry.files[event].held.put(&self.spare[entry..]);
                    }
                    self.spare.truncate(entry);
                    route = Route::Output;
                }
                (_, Route::Nowhere) => {}
                (gap, _) => carry.fill(gap, options, &mut self.spare),
            }
        }
        std::mem::swap(self.spare.put(&text[copied..]), text);
        carry.files.iter_mut().try_for_each(EventFile::flush)
    }
}

impl EventFile {
    fn flush(&mut self) -> io::Result<()> {
        self.file.write_all(&self.held)?;
        self.bytes += self.held.len() as u64;
        self.held.clear();
        Ok(())
    }
}

impl Carry {
    pub fn new(options: &Options, files: Vec<File>) -> Self {
        let files = files.into_iter().map(|file| EventFile { file, held: Vec::new(), samples: 0, bytes: 0 }).collect();
        Self { switches: options.filter.switches, files, ..Self::default() }
    }

    /// Whether samples need a [`Gap::Start`] and a [`Gap::End`].
    pub fn routes(&self) -> bool {
        !self.switches.allows_all() || !self.files.is_empty()
    }

    fn route(&mut self, event: usize) -> Route {
        match (self.switches.admits(event), self.files.get_mut(event)) {
            (false, _) => Route::Nowhere,
            (true, None) => Route::Output,
            (true, Some(file)) => {
                file.samples += 1;
                Route::File(event)
            }
        }
    }

    fn fill(&mut self, gap: Gap, options: &Options, out: &mut Vec<u8>) {
        match gap {
            // Records that the recorder made up have no time.
            Gap::Time(0) => put_time(out, 0, false, options),
            Gap::Time(time) => {
                let origin = if self.origin == 0 { time } else { self.origin };
                self.origin = if options.times == Times::SincePrevious { time } else { origin };
                put_time(out, time.abs_diff(origin), time < origin, options);
            }
            Gap::DataSourcePadding(length) => {
                self.widest_data_source = self.widest_data_source.max(length);
                out.spaces(self.widest_data_source - length);
            }
            Gap::Cgroup(id) => _ = out.put(self.cgroups.get(&id).map_or(&b"unknown"[..], Vec::as_slice)),
            Gap::NewCgroup(id, path) => _ = self.cgroups.insert(id, path),
            Gap::Source(thread, line) => {
                if self.sources.insert(thread, line.clone()).is_none_or(|last| last != line) {
                    out.put(&line.text);
                }
            }
            Gap::Start(_) | Gap::End => {}
        }
    }
}
