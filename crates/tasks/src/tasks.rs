//! Following threads and processes through a recording.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use tachy_format::note::Note;
use tachy_format::record::{Comm, Ksymbol, Mmap, Task};
use tachy_format::{CpuMode, Header, Label, RawRecord, Record};

use crate::describe::MAP_SHARED;
use crate::dso::{DsoKind, Dsos, kernel_reference};
use crate::generated::{GeneratedSpace, Upcoming};
use crate::listed::Generated;
use crate::space::{AddressSpace, Mapping};
use crate::thread::{KernelSpace, Thread, ThreadIdentity};

const KSYMBOL_REMOVED: u16 = 1;
/// The lowest address that x86-64 gives a module. The images of 32-bit and arm64 kernels are below it too.
const X86_64_MODULES: u64 = 0xffff_ffff_a000_0000;

#[derive(Default)]
pub(crate) struct Process {
    pub mappings: AddressSpace,
    /// What has been mapped since an exec that may still be under way. Until the new program runs, the user frames
    /// of kernel samples are those of the old one, so `mappings` has both.
    pub since_exec: Option<AddressSpace>,
    generated: GeneratedSpace,
}

pub(crate) struct ThreadState {
    pub pid: i32,
    identity: Arc<ThreadIdentity>,
    pub name: Option<Arc<str>>,
    /// When it exited.
    ended: Option<u64>,
    /// The latest view, which is handed out again while nothing changes.
    view: Option<Arc<Thread>>,
}

/// The threads and mappings of a recording, as of the last record applied.
pub struct Tasks {
    pub(crate) threads: HashMap<i32, ThreadState>,
    pub(crate) processes: HashMap<i32, Process>,
    pub(crate) kernel: Arc<KernelSpace>,
    dsos: Dsos,
    upcoming: Upcoming,
    revision: u64,
}

impl Default for Tasks {
    fn default() -> Self {
        let (threads, processes, kernel, dsos, upcoming) = Default::default();
        let mut tasks = Self { threads, processes, kernel, dsos, upcoming, revision: 0 };
        // No record names the idle task.
        tasks.rename(0, 0, "swapper".into());
        tasks
    }
}

impl Tasks {
    /// The state before a recording's first record.
    pub fn of(header: &Header) -> Self {
        let (mut tasks, notes) = (Self::default(), RawRecord::all(&header.features.late_notes, header.byte_order));
        notes.flat_map(Record::parse).for_each(|note| tasks.apply(&note, header));
        tasks
    }

    /// Takes in a record; most kinds change nothing. A thread outlives its EXIT, since it is sampled after that.
    pub fn apply(&mut self, record: &Record<'_>, header: &Header) {
        self.revision += 1;
        match record {
            Record::Mmap(mmap) if mmap.mode == CpuMode::Kernel => self.map_kernel(mmap, header),
            Record::Mmap(Mmap { mode: CpuMode::GuestKernel, .. }) => {}
            Record::Mmap(mmap) => self.map(mmap, header),
            Record::Comm(comm) => self.name(comm),
            Record::Fork(task) => self.fork(task),
            Record::Exit(task) => self.threads.get_mut(&task.tid).into_iter().for_each(|it| it.ended = Some(task.time)),
            Record::Ksymbol(symbol) if symbol.address < Label::LOWEST => self.kernel_code(symbol),
            Record::EventUpdate { .. } => match Note::of(record) {
                Some(Note::Symbols(symbols)) => self.dsos.of_note(&symbols).listed.keep(symbols),
                Some(Note::Code(code)) => code.functions.into_iter().for_each(|function| {
                    let (time, address, size) = (function.time, function.address, function.size);
                    self.generate(
                        code.pid,
                        Generated { time, address, size, name: function.name.into(), ..Generated::default() },
                    );
                }),
                Some(Note::Feature(_)) | None => {}
            },
            _ => {}
        }
    }

    /// Adds a function to a process, once [`advance`](Self::advance) has reached its time.
    pub fn generate(&mut self, pid: i32, function: Generated) {
        self.upcoming.add(pid, function);
    }

    /// Call before applying or resolving anything of this time.
    #[inline]
    pub fn advance(&mut self, time: u64) {
        while let Some((pid, function)) = self.upcoming.take_due(time) {
            self.revision += 1;
            self.processes.entry(pid).or_default().generated.insert(pid, function, &mut self.dsos);
        }
    }

    /// While this stays the same, [`thread`](Self::thread) gives the same answer to the same question.
    #[inline]
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Whether a thread is known, and has not exited.
    pub fn is_alive(&self, tid: i32) -> bool {
        self.threads.get(&tid).is_some_and(|state| state.ended.is_none())
    }

    /// Whether a process is known, if only as one that has just ended.
    pub fn has_process(&self, pid: i32) -> bool {
        self.processes.contains_key(&pid)
    }

    /// Frees the threads that exited before `time`, their processes, and the files that nothing holds any more.
    pub fn forget_ended(&mut self, time: u64) {
        self.revision += 1;
        self.threads.retain(|_, state| state.ended.is_none_or(|ended| ended >= time));
        let living: HashSet<i32> = self.threads.values().map(|state| state.pid).collect();
        self.processes.retain(|pid, _| living.contains(pid));
        self.dsos.forget_unused();
    }

    /// Drops a thread's name, as `perf script` does once it has exited.
    pub fn forget(&mut self, tid: i32) {
        self.revision += 1;
        self.threads.remove(&tid);
    }

    /// The thread as it is now. `in_user_mode` says that it was seen running its program, so any exec is over.
    #[inline]
    pub fn thread(&mut self, pid: i32, tid: i32, in_user_mode: bool) -> &Arc<Thread> {
        let state = Self::state(&mut self.threads, pid, tid);
        let process = self.processes.entry(state.pid).or_default();
        if in_user_mode && let Some(fresh) = process.since_exec.take() {
            (process.mappings, self.revision) = (fresh, self.revision + 1);
        }
        self.revision += u64::from(state.view.is_none());
        state.view.take_if(|view| {
            !view.mappings.is_same(&process.mappings)
                || !view.generated.is_same(&process.generated.functions)
                || !Arc::ptr_eq(&view.kernel, &self.kernel)
        });
        state.view.get_or_insert_with(|| {
            Arc::new(Thread {
                pid: state.pid,
                identity: state.identity.clone(),
                name: state.name.clone().unwrap_or_else(|| state.identity.latest_name()),
                is_named: state.name.is_some(),
                mappings: process.mappings.clone(),
                generated: process.generated.functions.clone(),
                kernel: self.kernel.clone(),
            })
        })
    }

    #[inline]
    fn state(threads: &mut HashMap<i32, ThreadState>, pid: i32, tid: i32) -> &mut ThreadState {
        let state = threads.entry(tid).or_insert_with(|| ThreadState::new(pid, tid));
        // A thread that is being reaped has -1 for its ids; otherwise the record knows best.
        if state.pid != pid && pid != -1 {
            (state.pid, state.view) = (pid, None);
        }
        state
    }

    fn rename(&mut self, pid: i32, tid: i32, name: Arc<str>) {
        let state = Self::state(&mut self.threads, pid, tid);
        state.identity.rename(&name);
        (state.name, state.view) = (Some(name), None);
    }

    fn name(&mut self, comm: &Comm<'_>) {
        self.rename(comm.pid, comm.tid, String::from_utf8_lossy(comm.name).into());
        if comm.is_exec {
            let process = self.processes.entry(comm.pid).or_default();
            (process.since_exec, process.generated) = (Some(AddressSpace::default()), GeneratedSpace::default());
            // Another thread that calls exec takes over the id of the main one, which has exited by then.
            Self::state(&mut self.threads, comm.pid, comm.tid).ended = None;
        }
    }

    fn fork(&mut self, task: &Task) {
        let parent = self.threads.get(&task.parent_tid).filter(|parent| parent.pid == task.parent_pid);
        let name = parent.and_then(|parent| parent.name.clone());
        self.threads.insert(task.tid, ThreadState::new(task.pid, task.tid));
        if let Some(name) = name {
            self.rename(task.pid, task.tid, name);
        }
        if task.pid != task.parent_pid && task.pid == task.tid {
            let parent = self.processes.get(&task.parent_pid).filter(|_| !task.is_preexisting);
            let mappings = parent.map(|parent| parent.since_exec.as_ref().unwrap_or(&parent.mappings).clone());
            let generated = parent.map(|parent| parent.generated.forked()).unwrap_or_default();
            self.processes
                .insert(task.pid, Process { mappings: mappings.unwrap_or_default(), since_exec: None, generated });
        }
    }

    fn map(&mut self, mmap: &Mmap<'_>, header: &Header) {
        let dso = self.dsos.of_process(mmap, header);
        let offset = if dso.kind == DsoKind::Vdso { 0 } else { mmap.offset };
        let mapping = Mapping {
            start: mmap.start,
            end: mmap.start.saturating_add(mmap.length),
            offset,
            is_data: mmap.is_data,
            is_shared: mmap.details.is_some_and(|details| details.flags & MAP_SHARED != 0),
            dso,
        };
        let process = self.processes.entry(mmap.pid).or_default();
        if let Some(fresh) = &mut process.since_exec {
            fresh.insert(mapping.clone());
        }
        process.mappings.insert(mapping);
    }

    fn map_kernel(&mut self, mmap: &Mmap<'_>, header: &Header) {
        let kernel = Arc::make_mut(&mut self.kernel);
        let (start, end) = (mmap.start, mmap.start.saturating_add(mmap.length));
        if let Some(symbol) = kernel_reference(mmap.path) {
            // A recorder that may not see the kernel's addresses writes zeros.
            let end = if end == 0 { u64::MAX } else { end };
            kernel.image = Some(Mapping {
                start,
                end,
                offset: 0,
                is_data: false,
                is_shared: false,
                dso: self.dsos.of_kernel(mmap, header),
            });
            kernel.reference = (mmap.offset != 0).then(|| (String::from_utf8_lossy(symbol).into_owned(), mmap.offset));
        } else if start == 0 {
            // A module whose address is hidden. No address is known to be in it, nor to be in the image and not in it.
            if let Some(image) = kernel.image.as_mut().filter(|image| image.start == 0) {
                image.end = image.end.min(X86_64_MODULES);
            }
        } else if matches!(mmap.path.first(), Some(b'/' | b'[')) {
            kernel.others.insert(Mapping {
                start,
                end,
                offset: 0,
                is_data: false,
                is_shared: false,
                dso: self.dsos.of_module(mmap, header),
            });
        } else if let Some(image) = kernel.image.as_ref().filter(|_| mmap.path == b"__entry_SYSCALL_64_trampoline") {
            // x86 kernels of 2018 run their entry code at a second address.
            kernel.others.insert(Mapping {
                start,
                end,
                offset: 0,
                is_data: false,
                is_shared: false,
                dso: image.dso.clone(),
            });
        }
    }

    fn kernel_code(&mut self, symbol: &Ksymbol<'_>) {
        let kernel = Arc::make_mut(&mut self.kernel);
        let (start, end) = (symbol.address, symbol.address.saturating_add(symbol.length.into()));
        if symbol.flags & KSYMBOL_REMOVED == 0 {
            kernel.others.insert(Mapping {
                start,
                end,
                offset: 0,
                is_data: false,
                is_shared: false,
                dso: self.dsos.get(DsoKind::KernelCode, symbol.name, None),
            });
        } else if kernel.others.find(start).is_some_and(|mapping| mapping.dso.kind == DsoKind::KernelCode) {
            kernel.others.remove(start, end);
        }
    }
}

impl ThreadState {
    fn new(pid: i32, tid: i32) -> Self {
        Self { pid, identity: ThreadIdentity::new(tid), name: None, ended: None, view: None }
    }
}
