//! From an allocation's callers to its object's name.

use tachy_format::CpuMode;
use tachy_symbols::SourceFrame;
use tachy_symbols::unwind::is_thread_entry;
use tachy_tasks::Thread;
use tachy_unwind::Files as _;

use crate::refine::files::Files;

/// What the path of an object's mapping starts with.
pub(super) const PREFIX: &str = "[heap] ";
const CALLERS: usize = 3;
/// Templates make long names, and a path has 4096 bytes.
const LONGEST_NAME: usize = 120;
/// The standard libraries allocate on their callers' behalf. They are told by file, by source, or by name.
const LIBRARIES: [&str; 6] = ["libc.so", "libc-", "ld-", "libstdc++", "libc++", "libstd-"];
const SOURCES: [&str; 3] = ["/rustc/", "/rustlib/src/", "/include/c++/"];
const NAMES: [&str; 9] =
    ["operator new", "std::", "__gnu_cxx::", "alloc::", "core::", "hashbrown::", "__rust", "__rdl_", "__libc_"];

struct Caller {
    frame: SourceFrame,
    is_standard: bool,
}

/// `[heap] f (file.c:12) < g < main`, given addresses within the calls, innermost first.
pub(super) fn name(calls: &[u64], thread: &Thread, files: &mut Files) -> String {
    let all = Vec::from_iter(calls.iter().flat_map(|address| callers_at(*address, thread, files)));
    let is_entry = |caller: &Caller| caller.frame.function.as_ref().is_some_and(|it| is_thread_entry(it.as_bytes()));
    // A Rust program's `main` is called by the standard library, which a generated `main` calls.
    let is_main = |caller: &Caller| caller.frame.function.as_ref().is_some_and(|name| name.ends_with("::main"));
    let all = &all[..all.iter().position(|it| is_entry(it) || is_main(it)).map_or(all.len(), |last| last + 1)];
    let has_own = all.iter().any(|caller| !caller.is_standard);
    let chosen = all.iter().filter(|caller| !(has_own && caller.is_standard)).take(CALLERS);
    let parts = chosen.enumerate().map(|(index, Caller { frame, .. })| {
        let function = frame.function.as_deref().unwrap_or("[unknown]");
        let function = &function[..function.floor_char_boundary(LONGEST_NAME)];
        match (index, frame.file.as_deref().and_then(|path| path.rsplit('/').next()), frame.line) {
            (0, Some(file), Some(line)) => {
                format!("{function} ({}:{line})", &file[..file.floor_char_boundary(LONGEST_NAME)])
            }
            _ => function.into(),
        }
    });
    format!("{PREFIX}{}", Vec::from_iter(parts).join(" < "))
}

/// The function at an address, after those that are inlined there.
fn callers_at(address: u64, thread: &Thread, files: &mut Files) -> Vec<Caller> {
    let place = thread.locate(CpuMode::User, address);
    let (file, offset) = (place.dso().map(|dso| dso.short_name.as_str()), place.offset());
    let is_library = file.is_some_and(|file| LIBRARIES.iter().any(|library| file.starts_with(library)));
    // The C library's DWARF is large, and would only be read to be passed over.
    let mut frames = if is_library { Vec::new() } else { files.source_frames(thread, &place) };
    if frames.is_empty() {
        let symbol = files.binary(thread, &place).and_then(|binary| Some(binary.name(binary.symbol_at(offset)?.id)));
        let function = symbol.or_else(|| Some(format!("{}+{offset:#x}", file?)));
        frames.push(SourceFrame { function, file: None, line: None });
    }
    frames.into_iter().map(|frame| Caller { is_standard: is_library || is_standard(&frame), frame }).collect()
}

fn is_standard(frame: &SourceFrame) -> bool {
    // A Rust method's name starts with its type, in brackets.
    let name = frame.function.as_deref().unwrap_or_default().trim_start_matches('<');
    NAMES.iter().any(|prefix| name.starts_with(prefix))
        || frame.file.as_ref().is_some_and(|path| SOURCES.iter().any(|folder| path.contains(folder)))
}
