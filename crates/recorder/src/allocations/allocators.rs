//! Finding the files that may hold the target's allocator, and its functions in them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use object::read::ReadCache;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol, SymbolKind};
use tachy_kernel::proc::Maps;
use tachy_kernel::{Task, proc};

use super::call::{FUNCTIONS, Kind};

const LIBRARIES: [&str; 6] = ["libc.so.", "libc.musl", "ld-musl", "libjemalloc.so", "libtcmalloc", "libmimalloc.so"];

/// A file that defines `malloc`.
pub(super) struct Allocator {
    pub file: File,
    /// By file offset, so that a function with two names is here once.
    pub functions: BTreeMap<u64, Kind>,
}

/// The allocators that a program may load. Which it does is not known yet, but a probe in an unused file is free.
pub(super) fn of_command(program: &OsStr) -> Vec<Allocator> {
    let program = tachy_probe::program_on_path(program);
    let preloaded = std::env::var_os("LD_PRELOAD").unwrap_or_default();
    let preloaded = preloaded.as_bytes().split(|byte| b": ".contains(byte)).map(|path| OsStr::from_bytes(path).into());
    let entries = tachy_probe::library_folders().into_iter().flat_map(std::fs::read_dir).flatten().flatten();
    let libraries = entries
        .filter(|entry| LIBRARIES.iter().any(|name| entry.file_name().as_bytes().starts_with(name.as_bytes())))
        .map(|entry| entry.path());
    among(program.into_iter().chain(preloaded).chain(libraries))
}

/// The allocators that running tasks have mapped.
pub(super) fn of_tasks(ids: impl Iterator<Item = i32>) -> Vec<Allocator> {
    let mapped = |id: i32| {
        let maps = Maps::read(&[&[Task { pid: id, tid: id }], &proc::threads(id)[..]].concat());
        let code = maps.iter().flat_map(Maps::iter).filter(|mmap| !mmap.is_data && mmap.path.starts_with(b"/"));
        let path = |start: u64, length| format!("/proc/{id}/map_files/{start:x}-{:x}", start + length).into();
        Vec::from_iter(code.map(|mmap| path(mmap.start, mmap.length)))
    };
    among(ids.flat_map(mapped))
}

fn among(paths: impl Iterator<Item = PathBuf>) -> Vec<Allocator> {
    let identified = |file: File| Some((file.metadata().ok().map(|it| (it.dev(), it.ino()))?, file));
    let files = BTreeMap::from_iter(paths.filter_map(|path| identified(tachy_files::open_regular(&path).ok()?)));
    files.into_values().filter_map(|file| Some(Allocator { functions: functions_in(&file)?, file })).collect()
}

fn functions_in(file: &File) -> Option<BTreeMap<u64, Kind>> {
    let cache = ReadCache::new(file);
    let elf = ElfFile64::<Endianness, _>::parse(&cache).ok()?;
    let own = if cfg!(target_arch = "x86_64") { object::Architecture::X86_64 } else { object::Architecture::Aarch64 };
    let symbols =
        elf.symbols().chain(elf.dynamic_symbols()).filter(|it| it.is_definition() && it.kind() == SymbolKind::Text);
    let functions = BTreeMap::from_iter(symbols.filter_map(|symbol| {
        let (_, kind) = FUNCTIONS.into_iter().find(|(name, _)| symbol.name_bytes() == Ok(name.as_bytes()))?;
        let section = elf.section_by_index(symbol.section_index()?).ok()?;
        Some((symbol.address().checked_sub(section.address())?.checked_add(section.file_range()?.0)?, kind))
    }));
    (elf.architecture() == own && functions.values().any(|kind| *kind == Kind::Malloc)).then_some(functions)
}
