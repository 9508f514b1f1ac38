//! Chooses where the symbols of the kernel and its modules come from.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::elf::{Elf, symbols};
use crate::files::Files;
use crate::kallsyms::{Kallsyms, lacks_reference};
use crate::layout::Layout;
use crate::search::{Places, Search, verified};
use crate::table::Table;
use crate::{Binary, RecordedKernel, Unavailable, build_id, host};

const MODULE_SUFFIXES: [&str; 4] = [".ko", ".ko.xz", ".ko.zst", ".ko.gz"];

pub(crate) struct Kernel {
    places: Arc<Places>,
    recorded: RecordedKernel,
    is_running: OnceLock<bool>,
    kallsyms: OnceLock<Result<Listing, Unavailable>>,
}

struct Listing {
    kallsyms: Kallsyms,
    /// It is `/proc/kallsyms`, so its modules are those that are loaded now.
    is_live: bool,
}

impl Kernel {
    pub fn new(places: Arc<Places>, recorded: RecordedKernel) -> Self {
        Self { places, recorded, is_running: OnceLock::new(), kallsyms: OnceLock::new() }
    }

    pub fn is_running(&self) -> bool {
        *self.is_running.get_or_init(|| host::is_running(&self.recorded))
    }

    fn reference(&self) -> Option<(&str, u64)> {
        self.recorded.reference.as_ref().map(|(name, address)| (name.as_str(), *address)).filter(|pair| pair.1 != 0)
    }

    fn build_id(&self) -> Option<Vec<u8>> {
        let recorded = build_id::unpadded(self.recorded.build_id.as_deref()).map(<[u8]>::to_vec);
        recorded.or_else(|| self.is_running().then(host::running_kernel_build_id)?)
    }

    pub fn load(&self) -> Result<Binary, Unavailable> {
        let settings = &self.places.settings;
        if settings.ignores_vmlinux {
            let search = Search::new(&self.places, Path::new("[kernel.kallsyms]"), self.build_id().as_deref());
            return Ok(self.listed_kernel(search, self.listing()?, None));
        }
        if let Some(path) = &settings.vmlinux {
            return self.load_given_image(path);
        }
        let search = Search::new(&self.places, Path::new("[kernel.kallsyms]"), self.build_id().as_deref());
        let candidates = self.image_candidates(search.id());
        let image = search.open_each(candidates).find(Elf::has_symtab);
        // An image is no use for names unless the recording says where it was loaded, but kallsyms may be.
        let prefers_image = image.is_some() && self.reference().is_some() && settings.kallsyms.is_none();
        let failure = match (!prefers_image).then(|| self.listing()) {
            Some(Ok(listing)) => return Ok(self.listed_kernel(search, listing, image)),
            Some(Err(failure)) if settings.kallsyms.is_some() => return Err(failure),
            Some(Err(Unavailable::OtherKernel)) | None => None,
            Some(Err(failure)) => Some(failure),
        };
        match image.or_else(|| search.download_debug_file()) {
            Some(image) => self.load_image(search, image),
            None => Err(failure.unwrap_or_else(|| search.problems.first_or(Unavailable::OtherKernel))),
        }
    }

    pub fn load_only_image(&self) -> Result<Binary, Unavailable> {
        if let Some(path) = &self.places.settings.vmlinux {
            return self.load_given_image(path);
        }
        let search = Search::new(&self.places, Path::new("vmlinux"), self.build_id().as_deref());
        let image = search.open_each(self.image_candidates(search.id())).find(Elf::has_symtab);
        match image.or_else(|| search.download_debug_file()) {
            Some(image) => self.load_image(search, image),
            None => Err(Unavailable::NotFound { path: search.path }),
        }
    }

    fn load_given_image(&self, path: &Path) -> Result<Binary, Unavailable> {
        let search = Search::new(&self.places, path, self.recorded.build_id.as_deref());
        // perf looks for it beneath the symfs folder.
        let rooted = self.places.rooted(path);
        let image =
            Elf::open(if rooted.exists() { &rooted } else { path })
                .and_then(|image| verified(image, search.id()))
                .and_then(|image| {
                    if image.has_symtab() { Ok(image) } else { Err(Unavailable::unreadable(path, "it is stripped")) }
                })
                .map_err(|failure| failure.blame("--vmlinux"))?;
        if self.places.settings.kallsyms.is_some() {
            return Ok(self.listed_kernel(search, self.listing()?, Some(image)));
        }
        self.load_image(search, image).map_err(|failure| failure.blame("--vmlinux"))
    }

    fn load_image(&self, mut search: Search, image: Elf) -> Result<Binary, Unavailable> {
        let layout = image_layout(&image, self.reference())?;
        if self.reference().is_none() {
            search.problems.add(Unavailable::UnknownKernelAddress { path: image.path.clone() });
        }
        search.build_id.clone_from(&image.build_id);
        Binary::from_files(search, Files::only(image), Some(layout))
    }

    fn listed_kernel(&self, search: Search, listing: &Listing, image: Option<Elf>) -> Binary {
        let kallsyms = &listing.kallsyms;
        let reference = kallsyms.reference.clone();
        Binary::from_kallsyms(search, kallsyms.kernel(), Layout::Shifted(kallsyms.shift), image, reference)
    }

    /// The usual places of a vmlinux. Nothing but a build id can show that one found there is the right one.
    fn image_candidates(&self, id: Option<&[u8]>) -> Vec<PathBuf> {
        if id.is_none() {
            return Vec::new();
        }
        let mut usual = vec!["vmlinux".to_owned(), "/boot/vmlinux".to_owned()];
        if let Some(release) = &self.recorded.release {
            usual.extend([
                format!("/boot/vmlinux-{release}"),
                format!("/usr/lib/debug/boot/vmlinux-{release}"),
                format!("/usr/lib/debug/boot/vmlinux-{release}.debug"),
                format!("/lib/modules/{release}/build/vmlinux"),
                format!("/usr/lib/debug/lib/modules/{release}/vmlinux"),
            ]);
        }
        let usual = usual.iter().map(|path| self.places.rooted(path)).collect();
        [self.places.debug_files_by_id(id), self.places.cached(id, "elf"), usual].concat()
    }

    fn listing(&self) -> Result<&Listing, Unavailable> {
        self.kallsyms.get_or_init(|| self.read_kallsyms()).as_ref().map_err(Clone::clone)
    }

    fn read_kallsyms(&self) -> Result<Listing, Unavailable> {
        let read = |path: &Path, is_live| Ok(Listing { kallsyms: Kallsyms::read(path, self.reference())?, is_live });
        if let Some(path) = &self.places.settings.kallsyms {
            return read(path, false).map_err(|failure: Unavailable| failure.blame("--kallsyms"));
        }
        let live =
            if self.is_running() { read(Path::new("/proc/kallsyms"), true) } else { Err(Unavailable::OtherKernel) };
        live.or_else(|failure| {
            let cached = self.places.cached(self.build_id().as_deref(), "kallsyms");
            match cached.iter().find(|path| path.exists()).map(|path| read(path, false)) {
                Some(cached) if cached.is_ok() || failure == Unavailable::OtherKernel => cached,
                _ => Err(failure),
            }
        })
    }

    pub fn load_module(&self, path: &Path, build_id: Option<&[u8]>) -> Result<Binary, Unavailable> {
        let text = path.to_string_lossy();
        let stem = MODULE_SUFFIXES.iter().find_map(|suffix| text.strip_suffix(suffix));
        let name =
            stem.unwrap_or(&text).rsplit('/').next().unwrap_or_default().trim_matches(['[', ']']).replace('-', "_");
        // Debug files are named after the uncompressed module.
        let plain = stem.map_or(path.into(), |stem| PathBuf::from(format!("{stem}.ko")));
        let mut search = Search::new(&self.places, &plain, build_id);

        let settings = &self.places.settings;
        let may_be_here = search.id().is_some() || settings.symfs.is_some() || self.is_running();
        let spellings =
            stem.filter(|_| may_be_here).map(|stem| MODULE_SUFFIXES.map(|suffix| format!("{stem}{suffix}")));
        let copies = spellings.iter().flatten().flat_map(|path| self.places.copies_of(Path::new(path)));
        let image = search.open_each(copies.chain(self.places.cached(search.id(), "elf"))).next();
        let files = Files::gather_nearby(&mut search, image);
        if files.has_symtab() {
            return Binary::from_files(search, files, None);
        }
        let failure = match self.listed_module(&name, search.id()) {
            Ok((table, start)) => {
                return Ok(Binary::from_kallsyms(search, table, Layout::Shifted(start.wrapping_neg()), None, None));
            }
            Err(failure @ Unavailable::GivenFile { .. }) => return Err(failure),
            Err(Unavailable::OtherKernel | Unavailable::NotFound { .. }) => Unavailable::NotFound { path: path.into() },
            Err(failure) => failure,
        };
        match search.download_debug_file() {
            Some(file) => Binary::from_files(search, Files::only(file), None),
            None => Err(search.problems.first_or(failure)),
        }
    }

    fn listed_module(&self, name: &str, id: Option<&[u8]>) -> Result<(Table, u64), Unavailable> {
        let listing = self.listing()?;
        let path = PathBuf::from(format!("[{name}]"));
        let module = listing.kallsyms.module(name).ok_or_else(|| Unavailable::NotFound { path: path.clone() })?;
        match id.filter(|_| listing.is_live).and_then(|id| Some((id, host::loaded_module_build_id(name)?))) {
            Some((id, loaded)) if !build_id::matches(id, &loaded) => {
                Err(Unavailable::BuildIdMismatch { path, recorded: id.to_vec(), found: Some(loaded) })
            }
            _ => Ok(module),
        }
    }
}

/// Places a kernel image by a symbol whose address at the time of the recording is known.
pub(crate) fn image_layout(image: &Elf, reference: Option<(&str, u64)>) -> Result<Layout, Unavailable> {
    let Some((name, address)) = reference else { return Ok(Layout::Shifted(0)) };
    let linked = symbols::value_of(image, name).ok_or_else(|| lacks_reference(&image.path, name))?;
    Ok(Layout::Shifted(address.wrapping_sub(linked)))
}
