//! Following the lists that JIT compilers write.
//!
//! A map file has no times. Reading it every few milliseconds dates its lines, which is what tells apart the functions
//! that had one address.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use hashbrown::HashMap;
use tachy_format::Record;
use tachy_kernel::machine::{own_offset, time_on};
use tachy_kernel::{peek, proc};
use tachy_symbols::jit::{Folder, Listing, Load, is_dump_path};
use tachy_tasks::{Generated, is_generated};

use crate::batch::MappedFile;

const READ_EVERY: Duration = Duration::from_millis(4);
/// A file's time is that of the last clock tick, and a process's start is known to one.
const CLOCK_SLACK: Duration = Duration::from_millis(50);

/// More warnings than this would not be read.
const MAX_PROBLEMS: usize = 64;

const USUAL_TICK: u64 = 4_000_000;
/// The start of a program whose start was not seen.
const ALREADY_RUNNING: u64 = 1;

/// A process that runs generated code.
struct Process {
    folder: Option<Folder>,
    map: Option<Listing>,
    dump: Option<Listing>,
    /// A map file that is older than this is that of an earlier process with the same id.
    born: SystemTime,
    /// From when it has run its present program, and when its lists were last read, on the samples' clock.
    since: u64,
    read_at: u64,
    has_main_thread: bool,
    /// What its time namespace adds to the times in its jitdump file.
    clock_offset: i64,
}

pub(super) struct Listings {
    clock: i32,
    began: SystemTime,
    /// When each process began its present program, if that was seen.
    starts: HashMap<i32, u64>,
    processes: HashMap<i32, Process>,
    last_read: Instant,
    problems: BTreeSet<String>,
}

impl Listings {
    pub fn new(clock: i32) -> Self {
        let (starts, processes, problems) = Default::default();
        Self { clock, began: SystemTime::now(), starts, processes, last_read: Instant::now(), problems }
    }

    pub fn longest_wait(&self) -> Option<Duration> {
        self.processes.values().any(|process| process.map.is_some()).then_some(READ_EVERY)
    }

    /// Takes in the next record, with its time and any file that it maps.
    pub fn follow(
        &mut self,
        record: &Record<'_>,
        time: u64,
        file: Option<&MappedFile>,
        found: &mut Vec<(i32, Generated)>,
    ) {
        match record {
            Record::Mmap(mmap) if is_generated(mmap) => _ = self.watch(mmap.pid),
            Record::Mmap(mmap) if is_dump_path(mmap.path) => {
                let process = self.watch(mmap.pid);
                process.dump = process.dump.take().or_else(|| Some(Listing::dump(file?.file.try_clone().ok()?)));
            }
            Record::Comm(comm) if comm.is_exec => self.restart(comm.pid, time, found),
            Record::Fork(task) if task.pid == task.tid && !task.is_preexisting => {
                self.restart(task.pid, time, found);
                if self.processes.contains_key(&task.parent_pid) {
                    self.watch(task.pid);
                }
            }
            Record::Exit(task) if task.pid == task.tid => {
                self.starts.remove(&task.pid);
                self.processes.get_mut(&task.pid).into_iter().for_each(|process| process.has_main_thread = false);
            }
            _ => {}
        }
    }

    fn watch(&mut self, pid: i32) -> &mut Process {
        let since = self.starts.get(&pid).map_or(ALREADY_RUNNING, |start| start + 1);
        self.processes.entry(pid).or_insert_with(|| Process {
            folder: Folder::of_process(pid).or_else(|| Folder::at(Path::new("/tmp"), pid)),
            map: None,
            dump: None,
            born: peek::start_time(pid).unwrap_or(self.began) - CLOCK_SLACK,
            since,
            read_at: since,
            has_main_thread: true,
            clock_offset: proc::clock_offsets(pid).map_or(own_offset(libc::CLOCK_MONOTONIC), |[offset, _]| offset),
        })
    }

    fn restart(&mut self, pid: i32, time: u64, found: &mut Vec<(i32, Generated)>) {
        self.starts.insert(pid, time);
        if let Some(mut process) = self.processes.remove(&pid) {
            // From now on, its map file is the next program's.
            process.folder = None;
            self.problems.extend(process.read(pid, self.clock, true, found));
        }
    }

    /// Adds what has been listed since the last time.
    pub fn read(&mut self, is_last: bool, found: &mut Vec<(i32, Generated)>) {
        if self.processes.is_empty() || !is_last && self.last_read.elapsed() < READ_EVERY / 2 {
            return;
        }
        self.last_read = Instant::now();
        self.processes.retain(|&pid, process| {
            let has_ended = !process.has_main_thread && proc::threads(pid).len() <= 1;
            self.problems.extend(process.read(pid, self.clock, is_last || has_ended, found));
            !has_ended
        });
        while self.problems.len() > MAX_PROBLEMS {
            self.problems.pop_last();
        }
    }

    pub fn into_problems(self) -> Vec<String> {
        self.problems.into_iter().collect()
    }
}

impl Process {
    /// Returns what is wrong with its list.
    fn read(&mut self, pid: i32, clock: i32, is_last: bool, found: &mut Vec<(i32, Generated)>) -> Option<String> {
        if self.map.is_none() && self.dump.is_none() {
            let is_own =
                |file: &std::fs::File| file.metadata().and_then(|it| it.modified()).is_ok_and(|at| at >= self.born);
            self.map = self.folder.as_ref().and_then(Folder::open_map).filter(is_own).map(Listing::map);
        }
        let now = time_on(clock).unwrap_or(self.read_at);
        let before = std::mem::replace(&mut self.read_at, now);
        let is_map = self.dump.is_none();
        let listing = self.dump.as_mut().or(self.map.as_mut())?;
        let mut loads = listing.read_new(is_last);
        if is_map
            && listing.is_unlinked()
            && let Some(file) = self.folder.as_ref().and_then(Folder::open_map)
        {
            listing.continue_in(file);
            loads.extend(listing.read_new(is_last));
        }
        // What was listed before tachy attached was also replaced before then.
        let is_undated = is_map && before != ALREADY_RUNNING && has_overlaps(&loads);
        // The last line was written within a clock tick of the file's time, and since the last reading. The others
        // are spread over the time before it.
        let age = Some(&*listing).filter(|_| !loads.is_empty()).and_then(|listing| listing.modified()?.elapsed().ok());
        let stamped = now.saturating_sub(age.map_or(0, |age| age.as_nanos() as u64));
        let last = stamped.max(before).midpoint(now.min(stamped + USUAL_TICK));
        let step = (last.saturating_sub(before) / loads.len().max(1) as u64).max(1);
        let shift = || {
            if clock == libc::CLOCK_MONOTONIC {
                0
            } else {
                now.wrapping_sub(time_on(libc::CLOCK_MONOTONIC).unwrap_or(now))
            }
        };
        for (Load { time, address, size, name, unwind_table, code, replaces }, index) in loads.into_iter().zip(1..) {
            // What replaces nothing holds from the start, however late it is listed.
            let made = time.map_or(before + step * index, |time| {
                time.wrapping_add(shift()).wrapping_sub_signed(self.clock_offset)
            });
            let time = if replaces { made.max(self.since + index) } else { self.since };
            found.push((pid, Generated { time, address, size, name, unwind_table, code }));
        }
        let unread = |cause| format!("the list of generated code of process {pid} was not all read: {cause}");
        listing.problem.map(unread).or_else(|| {
            is_undated.then(|| {
                format!(
                    "process {pid} listed several functions for one address at once, so their samples may be mixed up; \
                     have it flush each line of its map, or write a jitdump file"
                )
            })
        })
    }
}

fn has_overlaps(loads: &[Load]) -> bool {
    let mut spans: Vec<_> = loads.iter().map(|load| (load.address, load.size)).collect();
    spans.sort_unstable();
    spans.windows(2).any(|pair| pair[1].0 - pair[0].0 < pair[0].1)
}
