//! Finds the files behind a request.

use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use crate::elf::{Elf, Extent};
use crate::files::Files;
use crate::kernel::Kernel;
use crate::search::{Places, Search, path_from, verified};
use crate::{Binary, RecordedKernel, Settings, Unavailable, host};

/// What to load. The kind also decides what a location is.
#[derive(Clone, Copy, Debug)]
pub enum Request<'a> {
    /// A program or library. Locations are file offsets.
    File {
        /// The path as recorded.
        path: &'a Path,
        /// The recorded build id, which may be padded with zeros.
        build_id: Option<&'a [u8]>,
    },
    /// A program or library that is open, and may be changed or removed. Locations are file offsets.
    Open {
        /// Its path, beside which a debug file may be.
        path: &'a Path,
        /// The file. What is needed of it is copied.
        file: &'a File,
        /// The build id that it must have.
        build_id: Option<&'a [u8]>,
    },
    /// The vdso. Locations are offsets from the start of the mapping.
    Vdso {
        /// The recorded build id. Without one, the process is taken to have had the kernel's word size.
        build_id: Option<&'a [u8]>,
    },
    /// The kernel. Locations are addresses as recorded. Those of modules and BPF programs are named too, if the
    /// symbols come from kallsyms.
    Kernel,
    /// The kernel's vmlinux, and never kallsyms. Locations are as for [`Request::Kernel`].
    KernelImage,
    /// A kernel module. Locations are offsets from the start of the mapping.
    Module {
        /// `/lib/modules/.../x.ko`, possibly compressed, or `[x]`.
        path: &'a Path,
        /// The recorded build id.
        build_id: Option<&'a [u8]>,
    },
}

/// Loads the binaries of one recording, from any number of threads.
pub struct Loader {
    pub(crate) places: Arc<Places>,
    pub(crate) kernel: Kernel,
}

impl Loader {
    /// Reads no symbols yet.
    pub fn new(settings: Settings, kernel: RecordedKernel) -> Self {
        let places = Arc::new(Places::new(settings));
        Self { kernel: Kernel::new(places.clone(), kernel), places }
    }

    /// Finds and reads the symbols. Every call does the work anew, except that kallsyms is read once.
    pub fn load(&self, request: Request<'_>) -> Result<Binary, Unavailable> {
        match request {
            Request::File { path, build_id } => self.file(path, build_id),
            Request::Open { path, file, build_id } => {
                let mut search = Search::new(&self.places, path, build_id);
                let image =
                    Elf::snapshot(path, file, Extent::Tables).map_err(|error| Unavailable::unreadable(path, error))?;
                let image = verified(image, search.id())?;
                let files = Files::gather_nearby(&mut search, Some(image));
                Binary::from_files(search, files, None)
            }
            Request::Vdso { build_id } => self.vdso(build_id),
            Request::Kernel => self.kernel.load(),
            Request::KernelImage => self.kernel.load_only_image(),
            Request::Module { path, build_id } => self.kernel.load_module(path, build_id),
        }
    }

    fn file(&self, path: &Path, build_id: Option<&[u8]>) -> Result<Binary, Unavailable> {
        let mut search = Search::new(&self.places, path, build_id);
        // Whatever has taken a deleted file's place is another file, unless its build id says otherwise.
        if let Some((name, _)) = path.as_os_str().as_bytes().strip_suffix(b" (deleted)").zip(search.id()) {
            search.path = path_from(name).into();
        }
        let candidates = [self.places.copies_of(&search.path), self.places.cached(search.id(), "elf")].concat();
        let image = search.open_each(candidates).next();
        match Files::gather(&mut search, image) {
            Some(files) => Binary::from_files(search, files, None),
            None => Err(search.problems.first_or(Unavailable::NotFound { path: self.places.rooted(path) })),
        }
    }

    fn vdso(&self, build_id: Option<&[u8]>) -> Result<Binary, Unavailable> {
        let mut search = Search::new(&self.places, Path::new("[vdso]"), build_id);
        let own = host::own_vdso().filter(|_| search.id().is_some() || self.kernel.is_running());
        let own: Option<Elf> = own.and_then(|own| verified(own, search.id()).ok());
        let image = own.or_else(|| search.open_each(self.places.cached(search.id(), "vdso")).next());
        match Files::gather(&mut search, image) {
            Some(files) => Binary::from_files(search, files, None),
            None => Err(search.problems.first_or(Unavailable::OtherVdso)),
        }
    }
}
