//! ELF files, and the table of functions in Go's.

use tachy_symbols::disassembly::Syntax;
use tachy_symbols::unwind::Arch;
use tachy_symbols::{Loader, RecordedKernel, Request};

use super::super::{Scratch, Target, isolated, words};
use super::check_name;
use super::unwind::{ARM_CODE, X86_CODE, follow, frame_table};

/// The offset and the address of the first section of a seed.
const TEXT: u64 = 0x100;
const X86_64: u64 = 62;
const AARCH64: u64 = 183;

/// A program: its names, lines, types, instructions and unwind rules.
pub const ELF: Target = Target {
    name: "elf",
    run: question,
    seeds: || {
        let symbols = words(&[0, 0, 0, 1 | 0x12 << 32 | 1 << 48, TEXT, 24, 3 | 0x12 << 32 | 1 << 48, TEXT + 24, 0]);
        let seed = |(machine, code, name, table): (u64, &[u8], &str, Vec<u8>)| {
            let sections = [
                (".text", 1, 0, code),
                (".strtab", 3, 0, b"\0f\0_ZN1a1bIiEEvT_\0"),
                (".symtab", 2, 2, &symbols),
                (".dynsym", 11, 2, &symbols),
                (".plt", 1, 0, &b"\xff\x25\xfa\x0f\0\0\x68\0\0\0\0\xe9\0\0\0\0".repeat(2)),
                (".rela.plt", 4, 4, &words(&[0x1000, 1 << 32 | 7, 0])),
                (".note.gnu.build-id", 7, 0, b"\x04\0\0\0\x04\0\0\0\x03\0\0\0GNU\0abcd"),
                (name, 1, 0, &table),
            ];
            program(machine, &sections)
        };
        let kinds = [
            (X86_64, X86_CODE, ".eh_frame", frame_table(true)),
            (X86_64, X86_CODE, ".debug_frame", frame_table(false)),
            (AARCH64, ARM_CODE, ".comment", Vec::new()),
        ];
        kinds.map(seed).into()
    },
};

/// The contents of `.gopclntab`.
pub const GO_TABLE: Target = Target {
    name: "go_table",
    run: |bytes| question(&program(X86_64, &[(".text", 1, 0, X86_CODE), (".gopclntab", 1, 0, bytes)])),
    seeds: || {
        let header = words(&[0x0801_0000_ffff_fff1, 1, 0, TEXT, 72, 0, 0, 80, 88]);
        let functions = words(&[16 << 32, 64, 0, 0, 1, 0, 0, 0]);
        vec![[&header[..], b"main.f\0\0", b"\0\x02\x04\x30\x3c\0\0\0", &functions].concat()]
    },
};

/// Returns whether it has a function at its entry point.
fn question(bytes: &[u8]) -> bool {
    let file = Scratch::with(bytes);
    let request = Request::Open { path: "/program".as_ref(), file: &file.0, build_id: None };
    let loader = Loader::new(tachy_symbols::Settings { symfs: None, ..isolated() }, RecordedKernel::default());
    let (copied, mapped) = (loader.load(request), loader.load(Request::File { path: &file.path(), build_id: None }));
    copied.iter().for_each(|binary| _ = binary.unwind_rules(TEXT, false));
    let Ok(binary) = mapped else { return false };
    _ = (binary.fingerprint(), binary.markers());
    let defined = binary.defined();
    let starts = defined.iter().take(8).filter_map(|symbol| binary.location_of(symbol.address));
    let inside = starts.chain([TEXT]).flat_map(|start| [0, 4, 14].map(|offset| start.wrapping_add(offset)));
    for location in inside.chain((0..8).map(|part| bytes.len() as u64 * part / 8)).chain([u64::MAX]) {
        check_name(&binary, location);
        let is_return = location % 4 != 0;
        follow(binary.arch().unwrap_or(Arch::X86_64), &binary.unwind_rules(location, is_return), bytes);
        _ = (binary.frame_pointer_height(location, is_return), binary.can_return_to(location));
        _ = (binary.source_frames(location), binary.accessed_by(location), binary.global_at(location));
    }
    _ = binary.extent_at(TEXT).map(|function| binary.disassemble(function, Syntax::Att));
    binary.symbol_at(TEXT).is_some()
}

/// A 64-bit program of one segment, from each section's name, type, link and contents.
fn program(machine: u64, sections: &[(&str, u64, u64, &[u8])]) -> Vec<u8> {
    let names = sections.iter().fold("\0".to_owned(), |names, (name, ..)| names + name + "\0");
    let (mut file, mut headers, mut name_at) = (vec![0; TEXT as usize], vec![0; 64], 1);
    for (name, kind, link, contents) in sections.iter().chain([&("", 3, 0, names.as_bytes())]) {
        let (at, flags) = (file.len() as u64, if matches!(*name, ".text" | ".plt") { 6 } else { 2 });
        let entry_size = if *link == 0 { 0 } else { 24 };
        headers.extend(words(&[name_at | kind << 32, flags, at, at, contents.len() as u64, *link, 4, entry_size]));
        file.extend(*contents);
        file.resize(file.len().next_multiple_of(8), 0);
        name_at = (name_at + name.len() as u64 + 1) % names.len() as u64;
    }
    let (size, count) = (file.len() as u64, sections.len() as u64 + 2);
    let (kind, sizes) = (3 | machine << 16 | 1 << 32, 1 | 64 << 16 | count << 32 | (count - 1) << 48);
    let header = [0x0001_0102_464c_457f, 0, kind, 0, 64, size, 64 << 32 | 56 << 48, sizes];
    let start = [words(&header), words(&[1 | 5 << 32, 0, 0, 0, size, size, 4096])].concat();
    file[..start.len()].copy_from_slice(&start);
    [file, headers].concat()
}
