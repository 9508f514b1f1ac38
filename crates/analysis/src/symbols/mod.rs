//! From places to names: each file is opened once, as a rule when an address in it is first asked about.

mod ahead;
mod build_ids;
mod embedded;
mod resolver;
mod span_cache;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use ahead::Ahead;
pub(crate) use build_ids::BuildIds;
use embedded::Embedded;
use hashbrown::HashMap;
use resolver::SharedNames;
pub use resolver::{Resolver, Symbol};
pub use span_cache::SpanCache;
use tachy_format::Header;
use tachy_format::note::KEEPS_SYMBOLS;
use tachy_symbols::jit::runtime_advice;
use tachy_symbols::{Binary, Loader, RecordedKernel, Request, Settings, Unavailable, build_id_of};
use tachy_tasks::{Dso, DsoId, DsoKind, Thread};
use tachy_trust::Unnamed;

use crate::pipeline::{Batch, lock};

/// Where the names in one [`Dso`] come from.
enum Source {
    Binary,
    /// tachy's recorder kept them, or a JIT compiler listed them.
    Listed,
    Embedded(Embedded),
    /// The whole of it is one function.
    OwnName,
    /// Generated code that nothing lists, and what would.
    Unlisted(&'static str),
    Nameless,
}

struct Loaded {
    dso: Arc<Dso>,
    /// What the recording said when it was first hit, since the file may be opened long after.
    build_id: Option<Box<[u8]>>,
    kernel: RecordedKernel,
    source: OnceLock<Source>,
    /// `None` for what is no file.
    binary: OnceLock<Option<Result<Binary, Unavailable>>>,
    /// More than names was asked of the file.
    is_file_needed: AtomicBool,
}

impl Loaded {
    fn binary(&self) -> Option<&Binary> {
        self.binary.get()?.as_ref()?.as_ref().ok()
    }
}

/// The symbols of a recording's files, shared by all workers.
pub struct Symbols {
    settings: Settings,
    header: Arc<Header>,
    /// Made on first use, since it needs what the kernel's mapping says.
    loader: OnceLock<Loader>,
    embedded: OnceLock<Mutex<HashMap<String, Embedded>>>,
    loaded: Mutex<HashMap<DsoId, Arc<Loaded>>>,
    build_ids: Mutex<BuildIds>,
    ahead: Ahead,
    names: Mutex<SharedNames>,
}

impl Symbols {
    pub(crate) fn new(settings: Settings, header: Arc<Header>) -> Self {
        let (loader, embedded, loaded, build_ids, ahead, names) = Default::default();
        Self { settings, header, loader, embedded, loaded, build_ids, ahead, names }
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    fn load(&self, dso: &Arc<Dso>, thread: &Thread, header: &Header) -> Arc<Loaded> {
        let mut is_first = false;
        let fresh = || {
            is_first = true;
            let (source, binary, is_file_needed) = Default::default();
            let ids = &mut *lock(&self.build_ids);
            let (build_id, kernel) = (ids.of(dso, Some(header)).map(Box::from), recorded_kernel(thread, header, ids));
            Arc::new(Loaded { dso: dso.clone(), build_id, kernel, source, binary, is_file_needed })
        };
        let loaded = lock(&self.loaded).entry(dso.id).or_insert_with(fresh).clone();
        if !is_first {
            self.use_the_wait(&loaded, header);
        }
        // Outside the lock, so that workers can open different files at once.
        loaded.source.get_or_init(|| self.choose_source(&loaded, thread));
        loaded
    }

    /// Notes a batch that is on its way to the workers.
    pub(crate) fn expect(&self, batch: &Batch) {
        // Nothing is downloaded on a guess, and tachy's own recordings need no files for their names.
        if self.settings.debuginfod_urls.is_empty() && batch.header().features.tags.get(KEEPS_SYMBOLS).is_none() {
            self.ahead.expect(batch.items().filter_map(|item| item.own_place()));
        }
    }

    /// While another worker opens a file, opens those that later samples are in.
    fn use_the_wait(&self, awaited: &Loaded, header: &Header) {
        while awaited.source.get().is_none()
            && let Some(dso) = self.ahead.next_expected()
        {
            let build_id = lock(&self.build_ids).of(&dso, Some(header)).map(Box::<[u8]>::from);
            self.ahead.open(&dso.path, build_id.as_deref(), self.loader(&awaited.kernel));
        }
    }

    fn choose_source(&self, loaded: &Loaded, thread: &Thread) -> Source {
        let (dso, settings) = (&loaded.dso, &self.settings);
        let is_given = match dso.kind {
            DsoKind::KernelCode | DsoKind::Label => return Source::OwnName,
            DsoKind::Generated => return Source::Listed,
            DsoKind::Jit => return Source::Unlisted(runtime_advice(thread.file_names())),
            DsoKind::Kernel => settings.kallsyms.is_some() || settings.vmlinux.is_some(),
            _ => false,
        };
        let kept = dso.listed.kept().filter(|_| !is_given);
        if kept.is_some_and(|kept| !kept.is_stripped) {
            return Source::Listed;
        }
        let embedded = || lock(self.embedded.get_or_init(|| Mutex::new(Embedded::all(&self.header)))).remove(&dso.name);
        match self.binary(loaded) {
            // Without a build id, a file of the same name here is less to be trusted than the recording.
            Some(binary) if loaded.build_id.is_some() && !binary.is_stripped() => Source::Binary,
            None if kept.is_some() => Source::Listed,
            binary => {
                embedded().map_or(if binary.is_some() { Source::Binary } else { Source::Nameless }, Source::Embedded)
            }
        }
    }

    fn binary<'a>(&self, loaded: &'a Loaded) -> Option<&'a Binary> {
        loaded.binary.get_or_init(|| self.open(loaded));
        loaded.binary()
    }

    fn loader(&self, kernel: &RecordedKernel) -> &Loader {
        self.loader.get_or_init(|| Loader::new(self.settings.clone(), kernel.clone()))
    }

    fn open(&self, Loaded { dso, build_id, kernel, .. }: &Loaded) -> Option<Result<Binary, Unavailable>> {
        let (path, build_id) = (Path::new(OsStr::from_bytes(&dso.path)), build_id.as_deref());
        let request = match dso.kind {
            DsoKind::Kernel => Request::Kernel,
            DsoKind::Module => Request::Module { path, build_id },
            DsoKind::Vdso => Request::Vdso { build_id },
            // Names such as `[vectors]` and `[uprobes]` are not files.
            DsoKind::File if !dso.path.starts_with(b"[") => Request::File { path, build_id },
            _ => return None,
        };
        let ahead = (dso.kind == DsoKind::File).then(|| self.ahead.take(&dso.path, build_id)).flatten();
        Some(ahead.unwrap_or_else(|| self.loader(kernel).load(request)).and_then(|binary| match dso.listed.kept() {
            Some(kept)
                if dso.kind == DsoKind::File && build_id.is_none() && kept.fingerprint != binary.fingerprint() =>
            {
                Err(Unavailable::OtherBuild { path: path.into() })
            }
            _ => Ok(binary),
        }))
    }

    /// One line for each problem so far: wrong builds first, since they are the surprise, then by file.
    pub(crate) fn problems(&self) -> Vec<String> {
        let problems_of = |loaded: &Arc<Loaded>| match (loaded.source.get(), loaded.binary.get()) {
            // It would have had names that the recording lacks.
            (_, Some(Some(Err(why @ Unavailable::Download { .. })))) => vec![why.clone()],
            (Some(Source::Listed | Source::Embedded(_)), _) if !loaded.is_file_needed.load(Ordering::Relaxed) => {
                Vec::new()
            }
            (_, Some(Some(Err(why)))) => vec![why.clone()],
            _ => loaded.binary().map(Binary::problems).unwrap_or_default(),
        };
        let all: Vec<Unavailable> = lock(&self.loaded).values().flat_map(problems_of).collect();
        let mut lines: Vec<_> =
            all.iter().map(|why| (matches!(why, Unavailable::NotFound { .. }), why.to_string())).collect();
        lines.sort();
        lines.dedup();
        lines.into_iter().map(|(_, line)| line).chain(self.rebuilt_files()).collect()
    }

    /// A line on the files that have been replaced, although the recording has their names.
    fn rebuilt_files(&self) -> Option<String> {
        let is_rebuilt = |loaded: &&Arc<Loaded>| {
            let Dso { kind: DsoKind::File, path, build_id: Some(id), .. } = &*loaded.dso else { return false };
            matches!(loaded.source.get(), Some(Source::Listed))
                && !loaded.is_file_needed.load(Ordering::Relaxed)
                && build_id_of(Path::new(OsStr::from_bytes(path)))
                    .is_ok_and(|now| now.is_none_or(|now| !now.starts_with(id)))
        };
        let all = self.settings.symfs.is_none().then(|| lock(&self.loaded))?;
        let mut names: Vec<&str> = all.values().filter(is_rebuilt).map(|loaded| loaded.dso.name.as_str()).collect();
        names.sort_unstable();
        names.dedup();
        let more = if names.len() > 1 { format!(" and {} more", names.len() - 1) } else { String::new() };
        Some(format!(
            "{}{more}: not used, because its build id is not the recorded one; names come from the recording",
            names.first()?
        ))
    }

    /// Call after a pass, whose names have been copied, so that what follows can have the memory.
    pub(crate) fn release_pages(&self) {
        lock(&self.loaded).values().filter_map(|loaded| loaded.binary()).for_each(Binary::release_pages);
    }

    /// Asks a file that has been opened.
    pub(crate) fn with_binary<T>(&self, dso: DsoId, ask: impl FnOnce(&Binary) -> Option<T>) -> Option<T> {
        let loaded = lock(&self.loaded).get(&dso).cloned()?;
        ask(loaded.binary()?)
    }

    /// The one user who chose the source paths of every build that has this name.
    pub(crate) fn dwarf_author(&self, name: &str) -> Option<u32> {
        let loaded = lock(&self.loaded);
        let binaries = loaded.values().filter(|it| it.dso.name == name).filter_map(|it| it.binary());
        binaries.map(Binary::dwarf_author).reduce(|one, other| one.filter(|_| one == other))?
    }

    /// Opens a file that was hit, for its code. The error is `None` for what is no file, or not known to be this one.
    pub(crate) fn with_code<T>(
        &self,
        dso: DsoId,
        ask: impl for<'a> FnOnce(Result<&'a Binary, Option<&'a Unavailable>>) -> T,
    ) -> T {
        let loaded = lock(&self.loaded).get(&dso).cloned();
        let is_in_doubt = |it: &Loaded| matches!(it.source.get(), Some(Source::Embedded(_))) && it.build_id.is_none();
        let Some(loaded) = loaded.filter(|loaded| !is_in_doubt(loaded)) else { return ask(Err(None)) };
        ask(match loaded.binary.get_or_init(|| self.open(&loaded)) {
            Some(opened) => opened.as_ref().map_err(Some),
            None => Err(None),
        })
    }

    /// Why an address in this has no name.
    pub(crate) fn why_unnamed(&self, dso: &Dso) -> Unnamed {
        let loaded = lock(&self.loaded).get(&dso.id).cloned();
        match (dso.kind, loaded.as_ref().and_then(|loaded| loaded.source.get())) {
            (DsoKind::Kernel | DsoKind::Module, _) => Unnamed::Kernel,
            (_, Some(Source::Unlisted(advice))) => Unnamed::Generated(advice),
            (DsoKind::Anonymous, _) => Unnamed::Unmapped,
            (_, Some(Source::Nameless) | None) => Unnamed::Missing(dso.name.clone()),
            _ => Unnamed::Stripped(dso.name.clone()),
        }
    }
}

fn recorded_kernel(thread: &Thread, header: &Header, ids: &mut BuildIds) -> RecordedKernel {
    let image = thread.kernel_image().and_then(|image| ids.of(&image.dso, Some(header)));
    RecordedKernel {
        build_id: image.or_else(|| ids.listed(b"[kernel.kallsyms]", header)).map(<[u8]>::to_vec),
        release: header.features.os_release.clone(),
        arch: header.features.arch.clone(),
        reference: thread.kernel_reference().cloned(),
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use tachy_format::record::Mmap;
    use tachy_format::{CpuMode, Record};
    use tachy_tasks::Tasks;

    use super::*;

    /// A thread with a page of each of these files, the first at 0x1000.
    pub fn thread_with(paths: &[&str]) -> Arc<Thread> {
        let mut tasks = Tasks::default();
        for (path, page) in paths.iter().zip(1..) {
            let (start, path, mode) = (page * 0x1000, path.as_bytes(), CpuMode::User);
            let (offset, is_data, is_incomplete, details) = Default::default();
            let mmap =
                Mmap { pid: 1, tid: 1, start, length: 0x1000, offset, path, mode, is_data, is_incomplete, details };
            tasks.apply(&Record::Mmap(mmap), &Header::default());
        }
        tasks.thread(1, 1, true).clone()
    }

    /// Symbols in which some other worker seems to be opening a file.
    pub fn opening(dso: &Arc<Dso>) -> Arc<Symbols> {
        let symbols = Symbols::new(Settings::default(), Arc::default());
        let (build_id, kernel, source, binary, is_file_needed) = Default::default();
        let loaded = Loaded { dso: dso.clone(), build_id, kernel, source, binary, is_file_needed };
        lock(&symbols.loaded).insert(dso.id, Arc::new(loaded));
        Arc::new(symbols)
    }
}
