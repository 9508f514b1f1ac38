//! The records that are made up for what was there before recording began.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use tachy_format::record::{Comm, Ksymbol, Mmap, Task as Birth};
use tachy_format::{Attr, AttrFlags, ByteOrder, CpuMode, Label, Record, SampleId};
use tachy_kernel::machine::{KernelText, Module};
use tachy_kernel::proc::{self, Maps};
use tachy_kernel::{Plan, Session, Subject, Target, Task, Workload};

use crate::{Settings, Synthesis, moved};

/// The most entries that fit in one record.
const IDS_IN_RECORD: usize = 2000;
const THREADS_IN_RECORD: usize = 2700;
const KSYMBOL_OUT_OF_LINE: u16 = 2;

/// The records that every file starts with, and those of the tasks that are there already.
pub(crate) fn records(
    settings: &Settings,
    plan: &Plan,
    session: &Session<'_>,
    kernel: Option<&KernelText>,
    modules: &[Module],
    cgroups: &[(u64, PathBuf)],
) -> io::Result<[Vec<u8>; 2]> {
    let mut preamble = Preamble::new(plan, settings);
    preamble.add_tasks(&settings.target, session)?;
    let of_tasks = preamble.take();
    preamble.add_places(session)?;
    preamble.add_cgroups(cgroups)?;
    kernel.map(|text| preamble.add_kernel(text, modules)).transpose()?;
    if settings.waiting.is_some() {
        preamble.add_labels()?;
    }
    Ok([preamble.take(), of_tasks])
}

/// Made-up records, end to end.
struct Preamble {
    bytes: Vec<u8>,
    /// Zeros, which readers take for the first event and the beginning of time.
    trailer: Vec<u8>,
    data_mappings: bool,
    synthesis: Synthesis,
    namespaces: bool,
}

impl Preamble {
    pub fn new(plan: &Plan, settings: &Settings) -> Self {
        let attrs: Vec<&Attr> = plan.events().iter().map(|event| &event.attr).collect();
        Self {
            bytes: Vec::new(),
            trailer: SampleId::default().to_bytes(attrs[0], ByteOrder::default()),
            data_mappings: attrs.iter().any(|attr| attr.flags.contains(AttrFlags::MMAP_DATA)),
            synthesis: settings.synthesis,
            namespaces: settings.sampling.namespaces,
        }
    }

    fn add(&mut self, record: &Record<'_>) -> io::Result<()> {
        record.encode(&self.trailer, ByteOrder::default(), &mut self.bytes)
    }

    /// Where the events were opened.
    pub fn add_places(&mut self, session: &Session<'_>) -> io::Result<()> {
        let index = session.id_index();
        index.chunks(IDS_IN_RECORD).try_for_each(|entries| self.add(&Record::IdIndex(entries.to_vec())))?;
        let names: Vec<_> =
            session.tasks().iter().take(THREADS_IN_RECORD + 1).map(|task| (task.tid, name(*task))).collect();
        // A list that is too long for its one record is given as "any"; the index above still has every thread.
        let threads = match names.len() {
            1..=THREADS_IN_RECORD => names.iter().map(|(tid, name)| (i64::from(*tid), &name[..])).collect(),
            _ => vec![(-1, &b""[..])],
        };
        self.add(&Record::ThreadMap(threads))?;
        let mut cpus: Vec<_> = index.iter().map(|entry| entry.cpu as i32).collect();
        cpus.sort_unstable();
        cpus.dedup();
        self.add(&Record::CpuMap(cpus))
    }

    pub fn add_kernel(&mut self, text: &KernelText, modules: &[Module]) -> io::Result<()> {
        let kernel = (format!("{KERNEL_NAME}{}", text.symbol), &text.addresses, text.addresses.start);
        let modules = modules.iter().map(|module| (module_name(module), &module.addresses, 0));
        [kernel].into_iter().chain(modules).try_for_each(|(name, addresses, offset)| {
            self.add(&Record::Mmap(Mmap {
                pid: -1,
                tid: 0,
                start: addresses.start,
                length: addresses.end - addresses.start,
                offset,
                path: name.as_bytes(),
                mode: CpuMode::Kernel,
                is_data: false,
                is_incomplete: false,
                details: None,
            }))
        })
    }

    /// The names and mappings of the target's tasks. Changes are being reported already, so none falls in between.
    pub fn add_tasks(&mut self, target: &Target, session: &Session<'_>) -> io::Result<()> {
        let mut processes = BTreeMap::<i32, Vec<Task>>::new();
        match target.subject {
            Subject::Command => {
                let name = Workload::HELD_NAME.to_bytes();
                let named = |&Task { pid, tid }| Record::Comm(Comm { pid, tid, name, is_exec: false });
                return session
                    .tasks()
                    .iter()
                    .try_for_each(|task| self.add(&named(task)).and(self.add_namespaces(*task)));
            }
            _ if !self.synthesis.tasks => {}
            Subject::Cpus(_) => processes.extend(proc::processes().into_iter().map(|pid| (pid, proc::threads(pid)))),
            _ => session.tasks().iter().for_each(|task| processes.entry(task.pid).or_default().push(*task)),
        }
        processes.into_iter().try_for_each(|(pid, threads)| self.add_process(pid, &threads))
    }

    fn add_process(&mut self, pid: i32, threads: &[Task]) -> io::Result<()> {
        // Readers hang mappings on the main thread, so it comes first even when it is not watched.
        let others = threads.iter().copied().filter(|task| task.tid != pid);
        let threads: Vec<_> = [Task { pid, tid: pid }].into_iter().chain(others).collect();
        for &Task { tid, .. } in &threads {
            let Some((name, parent)) = proc::name_and_parent(Task { pid, tid }) else { continue };
            let parent = if tid == pid { parent } else { pid };
            let birth = Birth { pid, tid, parent_pid: parent, parent_tid: parent, time: 0, is_preexisting: true };
            self.add(&Record::Fork(birth))?;
            self.add(&Record::Comm(Comm { pid, tid, name: &name, is_exec: false }))?;
            self.add_namespaces(Task { pid, tid })?;
        }
        let Some(maps) = self.synthesis.mappings.then(|| Maps::read(&threads)).flatten() else { return Ok(()) };
        let (data_mappings, all) = (self.data_mappings, Vec::from_iter(maps.iter()));
        let wanted = (0..all.len()).filter(|index| data_mappings || !all[*index].is_data);
        wanted.map(|index| moved::restored(&all, index)).try_for_each(|mmap| self.add(&Record::Mmap(mmap)))
    }

    fn add_namespaces(&mut self, task @ Task { pid, tid }: Task) -> io::Result<()> {
        if self.namespaces { self.add(&Record::Namespaces { pid, tid, links: proc::namespaces(task) }) } else { Ok(()) }
    }

    /// The paths that samples' cgroup ids stand for.
    pub fn add_cgroups(&mut self, cgroups: &[(u64, PathBuf)]) -> io::Result<()> {
        cgroups
            .iter()
            .try_for_each(|(id, path)| self.add(&Record::Cgroup { id: *id, path: path.as_os_str().as_bytes() }))
    }

    /// Gives perf the names of the frames that say how a thread waited. tachy knows them by their addresses.
    pub fn add_labels(&mut self) -> io::Result<()> {
        Label::ALL.into_iter().try_for_each(|label| {
            let (address, length, name) = (label.address(), Label::SIZE as u32, label.name().as_bytes());
            self.add(&Record::Ksymbol(Ksymbol { address, length, kind: KSYMBOL_OUT_OF_LINE, flags: 0, name }))
        })
    }

    /// The records so far.
    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.bytes)
    }
}

/// What recordings call the kernel.
pub(crate) const KERNEL_NAME: &str = "[kernel.kallsyms]";

/// What recordings call a module whose file they do not name.
pub(crate) fn module_name(module: &Module) -> String {
    format!("[{}]", module.name)
}

fn name(task: Task) -> Vec<u8> {
    proc::name_and_parent(task).unwrap_or_default().0
}
