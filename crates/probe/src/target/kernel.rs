//! The symbols of the kernel and its modules: from their files if those can be found, and else from kallsyms.

use std::path::{Path, PathBuf};

use tachy_symbols::{Binary, Defined, DefinedKind, Loader, RecordedKernel, Request};

use super::{Kind, Opened, Search};
use crate::Error;

const KALLSYMS: &str = "/proc/kallsyms";
/// Stands in for the size of a function whose address is hidden.
const UNKNOWN_SIZE: u64 = 1 << 20;

impl Search {
    pub(super) fn is_offline(&self) -> bool {
        self.allows_other_kernel && self.settings.vmlinux.is_some()
    }

    fn kernel_loader(&self) -> Loader {
        let build_id = tachy_symbols::running_kernel_build_id().filter(|_| !self.is_offline());
        Loader::new(self.settings.clone(), RecordedKernel { build_id, release: Some(release()), ..Default::default() })
    }
}

fn release() -> String {
    rustix::system::uname().release().to_string_lossy().into()
}

pub(super) fn kernel(search: &Search) -> Result<Opened, Error> {
    let binary = match search.kernel_loader().load(Request::KernelImage) {
        Err(failure) if search.settings.vmlinux.is_some() => return Err(failure.into()),
        loaded => loaded.ok(),
    };
    let (listed, has_addresses) = if search.is_offline() { Default::default() } else { kallsyms(None)? };
    let anchor = ["_text", "_stext"].into_iter().find(|name| listed.iter().any(|symbol| symbol.name == *name));
    let anchor = anchor.filter(|_| has_addresses || binary.is_some());
    let symbols = binary.as_ref().map_or(listed, Binary::defined);
    let anchor = anchor.and_then(|name| Some((name, symbols.iter().find(|symbol| symbol.name == name)?.address)));
    Ok((Kind::Kernel(anchor), binary, symbols))
}

pub(super) fn module(given: &Path, search: &Search) -> Result<Opened, Error> {
    let name_of = |path: &Path| {
        path.file_name().unwrap_or_default().to_string_lossy().split('.').next().unwrap_or_default().replace('-', "_")
    };
    let (name, loader) = (name_of(given), search.kernel_loader());
    let binary = if given.to_string_lossy().contains(['/', '.']) {
        let path = given.canonicalize();
        let path = path.map_err(|error| Error::refused(format!("{}: {error}", given.display()), "correct the path"))?;
        Some(loader.load(Request::Module { path: &path, build_id: None })?)
    } else {
        let folder = Path::new("/lib/modules").join(release());
        let installed = std::fs::read_to_string(folder.join("modules.dep")).unwrap_or_default();
        let mut files = installed.lines().filter_map(|line| Some(folder.join(line.split_once(':')?.0)));
        let build_id = tachy_symbols::loaded_module_build_id(&name);
        let load = |path: PathBuf| loader.load(Request::Module { path: &path, build_id: build_id.as_deref() }).ok();
        files.find(|path| name_of(path) == name).and_then(load)
    };
    let in_file = binary.map(|binary| (binary.defined(), binary)).filter(|(symbols, _)| !symbols.is_empty());
    let (symbols, binary) = match in_file {
        Some((symbols, binary)) => (symbols, Some(binary)),
        None => (kallsyms(Some(&name))?.0, None),
    };
    if symbols.is_empty() {
        return Err(Error::refused(
            format!("no module called {name} is loaded"),
            "load it, or give the path of its file",
        ));
    }
    Ok((Kind::Module(name), binary, symbols))
}

/// The loaded module that has a function of this name.
pub(crate) fn module_with(function: &str) -> Option<String> {
    let text = std::fs::read_to_string(KALLSYMS).ok()?;
    Some(text.split_once(&format!(" {function}\t["))?.1.split_once(']')?.0.into())
}

/// The functions of the kernel or of a module, and whether their addresses are real.
/// Names are enough for a probe, so where the kernel hides the addresses, made-up ones keep the functions apart.
fn kallsyms(module: Option<&str>) -> Result<(Vec<Defined>, bool), Error> {
    let text = std::fs::read_to_string(KALLSYMS)
        .map_err(|error| Error::refused(format!("{KALLSYMS}: {error}"), "give the kernel's image with -k"))?;
    let mut symbols = Vec::from_iter(text.lines().filter_map(|line| {
        let (address, rest) = line.split_once(' ')?;
        let rest = rest.strip_prefix(['t', 'T', 'w', 'W'])?.strip_prefix(' ')?;
        let (name, owner) =
            rest.split_once("\t[").map_or((rest, None), |(name, owner)| (name, owner.strip_suffix(']')));
        let (address, kind) = (u64::from_str_radix(address, 16).ok()?, DefinedKind::Function);
        (owner == module && !name.starts_with('$')).then(|| Defined {
            address,
            name: name.into(),
            size: UNKNOWN_SIZE,
            kind,
        })
    }));
    let has_addresses = symbols.iter().any(|symbol| symbol.address != 0);
    for (symbol, number) in symbols.iter_mut().zip(1..).filter(|_| !has_addresses) {
        symbol.address = number * UNKNOWN_SIZE;
    }
    symbols.sort_by_key(|symbol| symbol.address);
    for index in (1..symbols.len()).rev() {
        let (next, gap) = (symbols[index].size, symbols[index].address - symbols[index - 1].address);
        symbols[index - 1].size = if gap == 0 { next } else { gap };
    }
    Ok((symbols, has_addresses))
}
