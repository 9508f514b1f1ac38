//! From places to names: each file is opened once, and only when an address in it is asked about.

mod embedded;
mod resolver;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use embedded::Embedded;
use hashbrown::HashMap;
pub use resolver::{Resolver, Symbol};
use tachy_format::{CpuMode, Header};
use tachy_symbols::{Binary, Loader, RecordedKernel, Request, Settings, Unavailable};
use tachy_tasks::{Dso, DsoId, DsoKind, Thread};

use crate::pipeline::lock;

/// Where the names in one [`Dso`] come from.
enum Source {
    Binary(Box<Binary>),
    Embedded(Embedded),
    /// The whole of it is one function.
    OwnName,
    Missing(Unavailable),
    Nameless,
}

struct Loaded {
    dso: Arc<Dso>,
    source: OnceLock<Source>,
}

/// The symbols of a recording's files, shared by all workers.
pub struct Symbols {
    settings: Settings,
    header: Arc<Header>,
    /// Made on first use, since it needs what the kernel's mapping says.
    loader: OnceLock<Loader>,
    embedded: OnceLock<Mutex<HashMap<String, Embedded>>>,
    loaded: Mutex<HashMap<DsoId, Arc<Loaded>>>,
}

impl Symbols {
    pub(crate) fn new(settings: Settings, header: Arc<Header>) -> Self {
        Self { settings, header, loader: OnceLock::new(), embedded: OnceLock::new(), loaded: Mutex::default() }
    }

    fn load(&self, dso: &Arc<Dso>, thread: &Thread, header: &Header) -> Arc<Loaded> {
        let fresh = || Arc::new(Loaded { dso: dso.clone(), source: OnceLock::new() });
        let loaded = lock(&self.loaded).entry(dso.id).or_insert_with(fresh).clone();
        // Outside the lock, so that workers can open different files at once.
        loaded.source.get_or_init(|| self.open(dso, thread, header));
        loaded
    }

    fn open(&self, dso: &Dso, thread: &Thread, header: &Header) -> Source {
        let (path, build_id) = (Path::new(OsStr::from_bytes(&dso.path)), recorded_build_id(dso, header));
        let request = match dso.kind {
            DsoKind::KernelCode => return Source::OwnName,
            DsoKind::Kernel => Some(Request::Kernel),
            DsoKind::Module => Some(Request::Module { path, build_id }),
            DsoKind::Vdso => Some(Request::Vdso { build_id }),
            // Names such as `[vectors]` and `[uprobes]` are not files.
            DsoKind::File if !dso.path.starts_with(b"[") => Some(Request::File { path, build_id }),
            DsoKind::File | DsoKind::Jit | DsoKind::Anonymous => None,
        };
        let binary = request.map(|request| self.loader(thread, header).load(request));
        let embedded = || lock(self.embedded.get_or_init(|| Mutex::new(Embedded::all(&self.header)))).remove(&dso.name);
        match binary {
            // Without a build id, a file of the same name here is less to be trusted than the recording.
            Some(Ok(binary)) if build_id.is_some() && !binary.is_stripped() => Source::Binary(binary.into()),
            _ => match (embedded(), binary) {
                (Some(embedded), _) => Source::Embedded(embedded),
                (None, Some(Ok(binary))) => Source::Binary(binary.into()),
                (None, Some(Err(why))) => Source::Missing(why),
                (None, None) => Source::Nameless,
            },
        }
    }

    fn loader(&self, thread: &Thread, header: &Header) -> &Loader {
        self.loader.get_or_init(|| {
            let image = thread.kernel_image().and_then(|image| recorded_build_id(&image.dso, header));
            let listed = header.features.build_ids.iter().find(|entry| entry.path == b"[kernel.kallsyms]");
            let kernel = RecordedKernel {
                build_id: image.or(listed.map(|entry| &entry.id[..])).map(<[u8]>::to_vec),
                release: header.features.os_release.clone(),
                arch: header.features.arch.clone(),
                reference: thread.kernel_reference().cloned(),
            };
            Loader::new(self.settings.clone(), kernel)
        })
    }

    /// One line for each problem so far: wrong builds first, since they are the surprise, then by file.
    pub(crate) fn problems(&self) -> Vec<String> {
        let problems_of = |loaded: &Arc<Loaded>| match loaded.source.get() {
            Some(Source::Missing(why)) => vec![why.clone()],
            Some(Source::Binary(binary)) => binary.problems(),
            _ => Vec::new(),
        };
        let all: Vec<Unavailable> = lock(&self.loaded).values().flat_map(problems_of).collect();
        let mut lines: Vec<_> =
            all.iter().map(|why| (matches!(why, Unavailable::NotFound { .. }), why.to_string())).collect();
        lines.sort();
        lines.dedup();
        lines.into_iter().map(|(_, line)| line).collect()
    }

    /// Whether the file was found, but has only the names that it exports.
    pub(crate) fn is_stripped(&self, dso: DsoId) -> bool {
        let loaded = lock(&self.loaded).get(&dso).cloned();
        loaded.is_some_and(|loaded| matches!(loaded.source.get(), Some(Source::Binary(binary)) if binary.is_stripped()))
    }
}

/// The mapping's own build id, or else the header's for that path.
fn recorded_build_id<'a>(dso: &'a Dso, header: &'a Header) -> Option<&'a [u8]> {
    let on_host = header
        .features
        .build_ids
        .iter()
        .filter(|entry| !matches!(entry.mode, CpuMode::GuestKernel | CpuMode::GuestUser));
    let listed = || on_host.rev().find(|entry| *entry.path == *dso.path).map(|entry| &entry.id[..]);
    dso.build_id.as_deref().or_else(listed).filter(|id| id.iter().any(|&byte| byte != 0))
}
