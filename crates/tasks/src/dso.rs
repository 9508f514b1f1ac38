//! The things that are mapped, and what they are called.

use std::sync::Arc;

use hashbrown::HashMap;
use tachy_format::record::{FileIdentity, Mmap};
use tachy_format::{CpuMode, Header};

const KERNEL: &str = "[kernel.kallsyms]";
const PROT_EXEC: u32 = 4;
const MAP_HUGETLB: u32 = 0x40000;

/// A [`Dso`]'s number: they count up from 0 in order of appearance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DsoId(pub u32);

/// What kind of thing is mapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DsoKind {
    /// A program, library or other file.
    File,
    /// The code that the kernel maps into every process.
    Vdso,
    /// Executable memory with no file behind it.
    Jit,
    /// Other memory with no file behind it.
    Anonymous,
    /// The kernel.
    Kernel,
    /// A kernel module.
    Module,
    /// One function that the kernel made at run time, such as a BPF program. Its name is the function's.
    KernelCode,
}

/// A file, or something else that addresses can be in.
#[derive(Debug, PartialEq, Eq)]
pub struct Dso {
    /// Its number.
    pub id: DsoId,
    /// What it is.
    pub kind: DsoKind,
    /// The path as recorded, which need not be UTF-8.
    pub path: Box<[u8]>,
    /// The path as text.
    pub name: String,
    /// The name for tables: `libc.so.6`, `[ext4]`, `[JIT] tid 42`.
    pub short_name: String,
    /// The build id that its mapping carried. The header may have one instead.
    pub build_id: Option<Box<[u8]>>,
}

impl Dso {
    /// Whether addresses in it are given as they are, rather than as offsets.
    #[inline]
    pub fn keeps_addresses(&self) -> bool {
        matches!(self.kind, DsoKind::Jit | DsoKind::Anonymous | DsoKind::Kernel)
    }
}

type Key = (DsoKind, Box<[u8]>, Option<Box<[u8]>>);

/// Every [`Dso`] of a recording, each once.
#[derive(Default)]
pub(crate) struct Dsos(HashMap<Key, Arc<Dso>>);

impl Dsos {
    pub fn of_process(&mut self, mmap: &Mmap<'_>) -> Arc<Dso> {
        let path = mmap.path;
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| path.starts_with(prefix.as_bytes()));
        let has_no_file = path == b"//anon"
            || path == b"[heap]"
            || starts(&["/dev/zero", "/anon_hugepage", "[stack", "/SYSV"])
            || mmap.details.is_some_and(|details| details.flags & MAP_HUGETLB != 0);
        let is_executable = mmap.details.map_or(!mmap.is_data, |details| details.protection & PROT_EXEC != 0);
        match (has_no_file, is_executable) {
            // Named for the file in which a JIT compiler lists its code.
            (true, true) => self.get(DsoKind::Jit, format!("/tmp/perf-{}.map", mmap.pid).as_bytes(), None),
            (true, false) => self.get(DsoKind::Anonymous, path, None),
            _ if path == b"[vdso]" => self.get(DsoKind::Vdso, path, build_id(mmap)),
            _ => self.get(DsoKind::File, path, build_id(mmap)),
        }
    }

    /// The kernel's mapping is named for its reference symbol; the header may name the image instead.
    pub fn of_kernel(&mut self, mmap: &Mmap<'_>, header: &Header) -> Arc<Dso> {
        let in_kernel = header.features.build_ids.iter().filter(|entry| entry.mode == CpuMode::Kernel);
        let image = in_kernel.map(|entry| &entry.path[..]).find(|path| !is_module(path));
        self.get(DsoKind::Kernel, image.unwrap_or(KERNEL.as_bytes()), build_id(mmap))
    }

    pub fn of_module(&mut self, mmap: &Mmap<'_>, header: &Header) -> Arc<Dso> {
        let name = module_name(&String::from_utf8_lossy(mmap.path));
        let in_kernel = header.features.build_ids.iter().filter(|entry| entry.mode == CpuMode::Kernel);
        let listed =
            in_kernel.map(|entry| &entry.path[..]).find(|path| module_name(&String::from_utf8_lossy(path)) == name);
        self.get(DsoKind::Module, listed.unwrap_or(mmap.path), build_id(mmap))
    }

    pub fn get(&mut self, kind: DsoKind, path: &[u8], build_id: Option<&[u8]>) -> Arc<Dso> {
        let id = DsoId(self.0.len() as u32);
        let create = |(_, path, build_id): &Key| {
            let name = String::from_utf8_lossy(path).into_owned();
            Arc::new(Dso {
                id,
                kind,
                path: path.clone(),
                short_name: short_name(kind, &name),
                name,
                build_id: build_id.clone(),
            })
        };
        self.0.entry((kind, path.into(), build_id.map(Box::from))).or_insert_with_key(create).clone()
    }
}

fn build_id<'a>(mmap: &Mmap<'a>) -> Option<&'a [u8]> {
    match mmap.details?.file {
        FileIdentity::BuildId(id) if id.iter().any(|&byte| byte != 0) => Some(id),
        _ => None,
    }
}

/// The reference symbol, if this is the name of the kernel's own mapping.
pub(crate) fn kernel_reference(path: &[u8]) -> Option<&[u8]> {
    // The oldest recordings have the symbol inside the brackets.
    let rest = path.strip_prefix(&KERNEL.as_bytes()[..KERNEL.len() - 1])?;
    Some(rest.get(1..).map_or(rest, |symbol| symbol.strip_suffix(b"]").unwrap_or(symbol)))
}

fn is_module(path: &[u8]) -> bool {
    let name = String::from_utf8_lossy(path);
    module_stem(&name).is_some()
        || (name.starts_with('[')
            && ![KERNEL, "[guest.kernel", "[vdso", "[vsyscall]"].iter().any(|known| name.starts_with(known)))
}

fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or(path)
}

fn module_stem(path: &str) -> Option<&str> {
    [".ko", ".ko.gz", ".ko.xz", ".ko.zst"].iter().find_map(|ending| base_name(path).strip_suffix(ending))
}

/// As the kernel spells it: `/lib/x/snd-hda.ko.xz` is `[snd_hda]`.
fn module_name(path: &str) -> String {
    match module_stem(path) {
        Some(stem) => format!("[{}]", stem.replace('-', "_")),
        None => base_name(path).into(),
    }
}

fn short_name(kind: DsoKind, name: &str) -> String {
    let jit_pid = name.strip_prefix("/tmp/perf-").and_then(|rest| rest.strip_suffix(".map")?.parse::<i32>().ok());
    match (kind, jit_pid) {
        (_, Some(pid)) => format!("[JIT] tid {pid}"),
        (DsoKind::Kernel, _) if name.contains("vmlinux") => "[kernel.vmlinux]".into(),
        (DsoKind::Module, _) => module_name(name),
        _ => base_name(name).into(),
    }
}
