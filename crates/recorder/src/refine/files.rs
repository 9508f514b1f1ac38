//! The files that samples are in, each read once, and only if it is hit.

use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use hashbrown::{HashMap, HashSet};
use tachy_format::{CpuMode, Header};
use tachy_kernel::{descriptors_left, peek};
use tachy_symbols::{Binary, Loader, RecordedKernel, Request, Settings, SourceFrame, running_kernel_build_id};
use tachy_tasks::{Dso, DsoId, DsoKind, Mapping, Place, Thread};

use crate::batch::MappedFile;
use crate::intake::mapped::mapped_file;

/// Listing the kernel's symbols takes longer than this, so a recording that ends sooner does without them.
const BRIEF: Duration = Duration::from_millis(50);
/// How many sweeps a file that nothing maps is kept for, as a build runs the same programs again; and how many such.
const IDLE_SWEEPS: u32 = 10;
const MAX_IDLE: usize = 256;
/// Loading a file takes some descriptors, and so does all else that the recorder opens for a moment.
const LAST_DESCRIPTORS: u64 = 8;

struct Known {
    dso: Arc<Dso>,
    mapped: Option<Arc<MappedFile>>,
    /// `None` until it is asked for.
    binary: Option<Option<Binary>>,
    /// The same with its DWARF, which the copy that `binary` reads lacks.
    whole: Option<Option<Binary>>,
    idle_sweeps: u32,
}

/// The loader of the kernel's modules, and the kernel's own symbols.
type Kernel = (Loader, Option<Binary>);

pub(crate) struct Files {
    known: HashMap<DsoId, Known>,
    machine: RecordedKernel,
    /// The thread that reads the kernel's symbols, until it is waited for.
    reading: Option<JoinHandle<Option<Kernel>>>,
    kernel: Option<Kernel>,
    /// Since the last sweep: the files that were freed, and the unlisted generated code whose instructions were read.
    stale: HashSet<DsoId>,
}

impl Files {
    /// `kernel_start` is a symbol of the kernel and its address, if its names are wanted. The sender of `running` must
    /// be dropped when recording ends.
    pub fn new(header: &Header, kernel_start: Option<(String, u64)>, running: Receiver<()>) -> Self {
        let (release, arch) = (header.features.os_release.clone(), header.features.arch.clone());
        let machine = RecordedKernel { build_id: running_kernel_build_id(), release, arch, reference: kernel_start };
        let reading = machine.reference.is_some().then(|| machine.clone()).map(|machine| {
            std::thread::spawn(move || {
                crate::run::name_thread();
                (running.recv_timeout(BRIEF) == Err(RecvTimeoutError::Timeout)).then(|| {
                    let loader = Loader::new(Settings::default(), machine);
                    let image = loader.load(Request::Kernel).ok();
                    (loader, image)
                })
            })
        });
        Self { known: HashMap::new(), machine, reading, kernel: None, stale: HashSet::new() }
    }

    /// Whether asking about the kernel would have to wait.
    pub fn is_reading_kernel(&self) -> bool {
        self.reading.as_ref().is_some_and(|reading| !reading.is_finished())
    }

    pub fn wait_for_kernel(&mut self) {
        self.kernel = self.kernel.take().or_else(|| self.reading.take()?.join().ok()?);
    }

    /// The files that are gone, and the generated code whose instructions were read and may have changed since.
    pub fn take_stale(&mut self) -> HashSet<DsoId> {
        std::mem::take(&mut self.stale)
    }

    /// Keeps the file of a mapping.
    pub fn add(&mut self, dso: &Arc<Dso>, mapped: Arc<MappedFile>) {
        let known = known(&mut self.known, dso);
        known.binary.take_if(|binary| binary.is_none());
        (known.mapped, known.idle_sweeps) = (Some(mapped), 0);
    }

    pub fn file(&self, dso: DsoId) -> Option<&File> {
        Some(&self.known.get(&dso)?.mapped.as_ref()?.file)
    }

    /// The source lines at a place in a program or library, from its own DWARF or from a debug file beside it.
    pub fn source_frames(&mut self, thread: &Thread, place: &Place<'_>) -> Vec<SourceFrame> {
        let own = place.dso().and_then(|dso| self.known.get_mut(&dso.id)).and_then(|known| {
            let path = format!("/proc/self/fd/{}", known.mapped.as_ref()?.file.as_raw_fd());
            let request = Request::File { path: path.as_ref(), build_id: None };
            let load = || Loader::new(Settings::default(), self.machine.clone()).load(request).ok();
            Some(known.whole.get_or_insert_with(load).as_ref()?.source_frames(place.offset()))
        });
        let beside = || Some(tachy_unwind::Files::binary(self, thread, place)?.source_frames(place.offset()));
        own.filter(|frames| !frames.is_empty()).or_else(beside).unwrap_or_default()
    }

    /// Whether the kernel's names were left out because the recording was brief.
    pub fn skips_kernel(&self) -> bool {
        self.machine.reference.is_some() && self.reading.is_none() && self.kernel.is_none()
    }

    /// Frees the files that nothing has mapped for a while.
    pub fn sweep(&mut self) {
        // The table of tasks holds each too.
        let is_idle = |known: &Known| Arc::strong_count(&known.dso) <= 2;
        let limit = if self.known.values().filter(|known| is_idle(known)).count() > MAX_IDLE { 1 } else { IDLE_SWEEPS };
        let freed = self.known.extract_if(|_, known| {
            known.idle_sweeps = if is_idle(known) { known.idle_sweeps + 1 } else { 0 };
            known.idle_sweeps > limit
        });
        self.stale.extend(freed.map(|(dso, _)| dso));
    }

    /// Opens a file that is hit and was not held. If descriptors are short, the others are closed until they are hit.
    fn reopen(&mut self, thread: &Thread, mapping: &Mapping) {
        let is_unopened = |known: &Known| known.mapped.is_none() && known.binary.is_none();
        if mapping.is_data || !self.known.get(&mapping.dso.id).is_none_or(is_unopened) {
            return;
        }
        let Some(mapped) = mapped_file(&mapping.to_record(thread.pid)) else { return };
        if descriptors_left(&mapped.file) < LAST_DESCRIPTORS {
            let files = self.known.values_mut().filter(|known| known.mapped.is_some());
            files.for_each(|known| (known.mapped, known.binary, known.whole) = (None, None, None));
        }
        self.add(&mapping.dso, Arc::new(mapped));
    }

    pub fn has(&self, dso: DsoId) -> bool {
        self.known.contains_key(&dso)
    }
}

fn known<'a>(all: &'a mut HashMap<DsoId, Known>, dso: &Arc<Dso>) -> &'a mut Known {
    all.entry(dso.id).or_insert_with(|| Known {
        dso: dso.clone(),
        mapped: None,
        binary: None,
        whole: None,
        idle_sweeps: 0,
    })
}

impl tachy_unwind::Files for Files {
    fn binary(&mut self, thread: &Thread, place: &Place<'_>) -> Option<&Binary> {
        let dso = place
            .dso()
            .filter(|dso| matches!(dso.kind, DsoKind::File | DsoKind::Vdso | DsoKind::Kernel | DsoKind::Module))?;
        if matches!(dso.kind, DsoKind::Kernel | DsoKind::Module) {
            self.wait_for_kernel();
        }
        place
            .mapping
            .filter(|_| dso.kind == DsoKind::File)
            .into_iter()
            .for_each(|mapping| self.reopen(thread, mapping));
        let Known { mapped, binary, .. } = known(&mut self.known, dso);
        let (path, build_id) = (Path::new(OsStr::from_bytes(&dso.path)), dso.build_id.as_deref());
        let open = || {
            if matches!(dso.kind, DsoKind::File | DsoKind::Vdso) {
                let symfs = mapped.as_ref().and_then(|mapped| mapped.root.clone());
                let request = match dso.kind {
                    DsoKind::Vdso => Request::Vdso { build_id },
                    _ => Request::Open { path, file: &mapped.as_ref()?.file, build_id },
                };
                return Loader::new(Settings { symfs, ..Settings::default() }, self.machine.clone()).load(request).ok();
            }
            let (loader, image) = self.kernel.as_mut()?;
            if dso.kind == DsoKind::Kernel {
                image.take()
            } else {
                loader.load(Request::Module { path, build_id }).ok()
            }
        };
        binary.get_or_insert_with(open).as_ref()
    }

    fn read_code(&mut self, thread: &Thread, address: u64, buffer: &mut [u8]) -> usize {
        let dso = thread.locate(CpuMode::User, address).dso();
        self.stale.extend(dso.filter(|dso| dso.kind == DsoKind::Jit).map(|dso| dso.id));
        peek::read_memory(thread.identity.tid, address, buffer).unwrap_or(0)
    }
}
