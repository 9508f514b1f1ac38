//! The things that are mapped, and what they are called.

use std::sync::{Arc, LazyLock};

use hashbrown::HashMap;
use tachy_format::note::{KEEPS_SYMBOLS, KeptSymbols};
use tachy_format::record::{FileIdentity, Mmap};
use tachy_format::{CpuMode, Header, Label};

use crate::listed::Listed;
use crate::space::Mapping;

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
    /// The functions in such memory that have names, laid end to end.
    Generated,
    /// Other memory with no file behind it.
    Anonymous,
    /// The kernel.
    Kernel,
    /// A kernel module.
    Module,
    /// One function that the kernel made at run time, such as a BPF program. Its name is the function's.
    KernelCode,
    /// A frame that stands for a state, such as `[truncated]`.
    Label,
}

/// A file, or something else that addresses can be in.
#[derive(Debug)]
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
    /// The inode and generation that tell apart the files of one path that have no build id; otherwise zeros.
    pub inode: (u64, u64),
    /// The names that the recording itself has for it.
    pub listed: Listed,
}

impl Dso {
    fn new(id: DsoId, (kind, path, build_id, inode): Key) -> Arc<Self> {
        let name = String::from_utf8_lossy(&path).into_owned();
        Arc::new(Self {
            id,
            kind,
            path,
            short_name: short_name(kind, &name),
            name,
            build_id,
            inode,
            listed: Listed::default(),
        })
    }

    /// Whether addresses in it are given as they are, rather than as offsets.
    #[inline]
    pub fn keeps_addresses(&self) -> bool {
        matches!(self.kind, DsoKind::Jit | DsoKind::Anonymous | DsoKind::Kernel)
    }

    /// A note of its symbols, with none in it yet.
    pub fn note(&self) -> KeptSymbols {
        KeptSymbols {
            path: self.path.to_vec(),
            is_kernel: matches!(self.kind, DsoKind::Kernel | DsoKind::Module),
            build_id: self.build_id.as_deref().unwrap_or_default().to_vec(),
            inode: self.inode.0,
            generation: self.inode.1,
            ..KeptSymbols::default()
        }
    }
}

/// A mapping for each label. They take the first numbers of every recording.
pub(crate) static LABELS: LazyLock<[Mapping; Label::ALL.len()]> = LazyLock::new(|| {
    Label::ALL.map(|label| {
        let dso = Dso::new(DsoId(label as u32), (DsoKind::Label, label.name().as_bytes().into(), None, (0, 0)));
        Mapping {
            start: label.address(),
            end: label.address() + Label::SIZE,
            offset: 0,
            is_data: false,
            is_shared: false,
            dso,
        }
    })
});

type Key = (DsoKind, Box<[u8]>, Option<Box<[u8]>>, (u64, u64));

/// Every [`Dso`] of a recording, each once.
#[derive(Default)]
pub(crate) struct Dsos {
    by_key: HashMap<Key, Arc<Dso>>,
    made: u32,
}

/// Whether a mapping is executable memory with no file behind it.
pub fn is_generated(mmap: &Mmap<'_>) -> bool {
    has_no_file(mmap) && mmap.details.map_or(!mmap.is_data, |details| details.protection & PROT_EXEC != 0)
}

fn has_no_file(mmap: &Mmap<'_>) -> bool {
    // .NET runs its code from a second view of the memory that it writes it to.
    let prefixes = ["/dev/zero", "/anon_hugepage", "[heap]", "[stack", "/SYSV", "/memfd:doublemapper"];
    mmap.path == b"//anon"
        || prefixes.iter().any(|prefix| mmap.path.starts_with(prefix.as_bytes()))
        || mmap.details.is_some_and(|details| details.flags & MAP_HUGETLB != 0)
}

/// The file in which a JIT compiler lists its code, which gives that code its name.
fn map_path(pid: i32) -> Box<[u8]> {
    format!("/tmp/perf-{pid}.map").into_bytes().into()
}

impl Dsos {
    pub fn of_process(&mut self, mmap: &Mmap<'_>, header: &Header) -> Arc<Dso> {
        let (path, build_id) = (mmap.path, build_id(mmap));
        match mmap.details.map(|details| details.file) {
            _ if is_generated(mmap) => self.get(DsoKind::Jit, &map_path(mmap.pid), None),
            _ if has_no_file(mmap) => self.get(DsoKind::Anonymous, path, None),
            _ if path == b"[vdso]" => self.get(DsoKind::Vdso, path, build_id),
            // perf's own mappings of one file disagree on its generation, and it keeps no symbols to choose between.
            Some(FileIdentity::Inode { inode, generation, .. })
                if header.features.tags.get(KEEPS_SYMBOLS).is_some() =>
            {
                self.with_key((DsoKind::File, path.into(), None, (inode, generation)))
            }
            _ => self.get(DsoKind::File, path, build_id),
        }
    }

    /// A new one every time, since a process id may come to run another program.
    pub fn of_generated(&mut self, pid: i32) -> Arc<Dso> {
        Dso::new(self.next_id(), (DsoKind::Generated, map_path(pid), None, (0, 0)))
    }

    pub fn of_note(&mut self, note: &KeptSymbols) -> Arc<Dso> {
        let kind = match (note.is_kernel, &note.path[..]) {
            (true, path) if is_module(path) => DsoKind::Module,
            (true, _) => DsoKind::Kernel,
            (false, b"[vdso]") => DsoKind::Vdso,
            (false, _) => DsoKind::File,
        };
        let build_id = (!note.build_id.is_empty()).then(|| note.build_id[..].into());
        self.with_key((kind, note.path[..].into(), build_id, (note.inode, note.generation)))
    }

    /// Forgets those that nothing else holds.
    pub fn forget_unused(&mut self) {
        self.by_key.retain(|_, dso| Arc::strong_count(dso) > 1);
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
        self.with_key((kind, path.into(), build_id.map(Box::from), (0, 0)))
    }

    fn with_key(&mut self, key: Key) -> Arc<Dso> {
        self.by_key.get(&key).cloned().unwrap_or_else(|| {
            let dso = Dso::new(self.next_id(), key.clone());
            self.by_key.insert(key, dso.clone());
            dso
        })
    }

    fn next_id(&mut self) -> DsoId {
        self.made += 1;
        DsoId(Label::ALL.len() as u32 + self.made - 1)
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
        // An object is named for the calls that allocated it, and `operator/` is no folder.
        (DsoKind::Anonymous, _) if name.starts_with("[heap]") => name.into(),
        _ => base_name(name).into(),
    }
}
