//! Reading the lists that JIT compilers left on this machine, for code whose names the recording does not have.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hashbrown::HashSet;
use tachy_files::open_regular;
use tachy_format::note::KEEPS_SYMBOLS;
use tachy_format::{AttrFlags, Header, Record};
use tachy_symbols::jit::{Folder, Listing, Load, is_dump_path};
use tachy_tasks::{Generated, Tasks, is_generated};

const CLOCK_MONOTONIC: i32 = 1;

#[derive(Default)]
pub(super) struct JitLists {
    /// What stands for the recorded machine's root.
    root: PathBuf,
    /// The processes that run generated code, whose map files have been looked for.
    mapped: HashSet<i32>,
    dumped: HashSet<i32>,
    /// A line for each list that leaves names missing or in doubt.
    pub problems: Vec<String>,
}

impl JitLists {
    pub fn new(symfs: Option<PathBuf>) -> Self {
        Self { root: symfs.unwrap_or_else(|| "/".into()), ..Self::default() }
    }

    /// Call after `tasks` has taken the record in.
    pub fn follow(&mut self, record: &Record<'_>, header: &Header, tasks: &mut Tasks) {
        match record {
            Record::Mmap(mmap) if is_generated(mmap) => self.read_map(mmap.pid, header, tasks),
            Record::Mmap(mmap) if is_dump_path(mmap.path) && self.dumped.insert(mmap.pid) => {
                let path = Path::new(OsStr::from_bytes(mmap.path.strip_prefix(b"/").unwrap_or(mmap.path)));
                let roots = [self.root.clone(), format!("/proc/{}/root", mmap.pid).into()];
                let (name, file) =
                    (self.root.join(path), roots.iter().find_map(|root| open_regular(&root.join(path)).ok()));
                if file.is_none() && !keeps_symbols(header) {
                    self.problems.push(format!(
                        "{}: not found, so generated code has no names; give a folder that holds a copy with --symfs",
                        name.display()
                    ));
                }
                self.read(file, Listing::dump, &name, mmap.pid, header, tasks);
            }
            Record::Comm(comm) if comm.is_exec => self.forget(comm.pid),
            Record::Fork(task) if task.pid == task.tid => {
                self.forget(task.pid);
                if !task.is_preexisting && self.mapped.contains(&task.parent_pid) {
                    self.read_map(task.pid, header, tasks);
                }
            }
            _ => {}
        }
    }

    fn forget(&mut self, pid: i32) {
        self.mapped.remove(&pid);
        self.dumped.remove(&pid);
    }

    fn read_map(&mut self, pid: i32, header: &Header, tasks: &mut Tasks) {
        if self.mapped.insert(pid) {
            let folder = self.root.join("tmp");
            let here = Folder::at(&folder, pid).and_then(|folder| folder.open_map());
            let file = here.or_else(|| Folder::of_process(pid).filter(|_| self.root == Path::new("/"))?.open_map());
            self.read(file, Listing::map, &folder.join(format!("perf-{pid}.map")), pid, header, tasks);
        }
    }

    fn read(
        &mut self,
        file: Option<File>,
        kind: fn(File) -> Listing,
        name: &Path,
        pid: i32,
        header: &Header,
        tasks: &mut Tasks,
    ) {
        // The recorder has kept whatever an older list had to say, or found it to be another process's.
        let start = header.features.clock.map(|clock| SystemTime::UNIX_EPOCH + Duration::from_nanos(clock.wall_ns));
        let is_news =
            |file: &File| !keeps_symbols(header) || file.metadata().and_then(|it| it.modified()).ok() >= start;
        let Some(mut listing) = file.filter(is_news).map(kind) else { return };
        let is_monotonic = header.events().first().is_some_and(|event| {
            event.attr.flags.contains(AttrFlags::USE_CLOCKID) && event.attr.clockid == CLOCK_MONOTONIC
        });
        let mut in_doubt = 0;
        for Load { time, address, size, name, unwind_table, code, replaces } in listing.read_new(true) {
            in_doubt += u64::from(replaces && (time.is_none() || !is_monotonic));
            // What replaces nothing holds from the start, whatever the clocks say.
            let time = time.map_or(0, |time| if replaces { time } else { 1 });
            tasks.generate(pid, Generated { time, address, size, name, unwind_table, code });
        }
        let name = name.display();
        self.problems.extend(
            listing.problem.map(|cause| format!("{name}: {cause}, so some names are missing; have it written again")),
        );
        if in_doubt > 0 && !keeps_symbols(header) {
            self.problems.push(format!(
                "{name}: {in_doubt} functions took over the addresses of others, and it is not known when, so names there \
                 may be wrong; record with tachy, or with a jitdump file and -k 1"
            ));
        }
    }
}

fn keeps_symbols(header: &Header) -> bool {
    header.features.tags.get(KEEPS_SYMBOLS) == Some("kept")
}
