//! Files that are not what they should be.

use tachy_symbols::{Settings, Unavailable};

use crate::fixture::{Folder, frames, load, name};

/// Overwrites seeded places in the file, and uses whatever still loads.
fn assert_survives_damage(folder: &Folder, file: &str) {
    let original = folder.read(file);
    let ranges = [".symtab", ".dynsym", ".rela.plt", ".plt", ".eh_frame_hdr", ".gnu_debugdata", ".rela.debug_info"]
        .into_iter()
        .chain([".debug_info", ".debug_abbrev", ".debug_line", ".debug_aranges", ".debug_rnglists"])
        .filter_map(|section| folder.section(file, section))
        .map(|range| range.start as usize..range.end as usize);
    let ranges: Vec<_> = ranges.chain([0..64, 0..800, original.len().saturating_sub(2400)..original.len()]).collect();
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    let mut random = |below: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % below
    };
    let (mut refused, mut named) = (0, 0);
    for _ in 0..600 {
        let mut bytes = original.clone();
        for _ in 0..=random(6) {
            let range = &ranges[random(ranges.len())];
            let fill = [0, 0xff, 0xff, 0x80, random(256) as u8][random(5)];
            let length = [1, 2, 4, 8][random(4)];
            let start = (range.start + random(range.len())) / length * length;
            bytes.iter_mut().skip(start).take(length).for_each(|byte| *byte = fill);
        }
        bytes.truncate(if random(20) == 0 { random(bytes.len()) } else { usize::MAX });
        folder.write("damaged", &bytes);
        let Ok(binary) = load(Settings::default(), folder.path("damaged"), None) else {
            refused += 1;
            continue;
        };
        for location in (0..0x100).chain(0x500..0x800).chain(0x1000..0x1200).step_by(7).chain([u64::MAX]) {
            binary.source_frames(location);
            if let Some(symbol) = binary.symbol_at(location) {
                assert!(symbol.start <= location && location - symbol.start < symbol.size);
                named += usize::from(!binary.name(symbol.id).is_empty());
            }
        }
    }
    assert!(refused > 0 && named > 0, "{file}: {refused} refused, {named} named");
}

#[test]
fn damaged_programs_and_modules() {
    let folder = Folder::new();
    folder.run("cc -g -O1 p.c -o p; cc -O1 -s -rdynamic p.c -o stripped; cc -g -O1 -c p.c");
    ["p", "stripped", "p.o"].into_iter().for_each(|file| assert_survives_damage(&folder, file));
}

#[test]
#[ignore = "needs objcopy with zstd, and xz"]
fn damaged_compressed_sections() {
    let folder = Folder::new();
    folder.run(
        "cc -g -O1 p.c -o p; objcopy --compress-debug-sections=zlib p zlib; objcopy --compress-debug-sections=zstd p zstd
         xz -k p; objcopy -S --add-section .gnu_debugdata=p.xz p mini",
    );
    ["zlib", "zstd", "mini"].into_iter().for_each(|file| assert_survives_damage(&folder, file));
}

#[test]
fn what_is_no_elf_file_is_refused_without_blocking() {
    let folder = Folder::new();
    folder.run("mkfifo fifo; mkdir folder; : > empty; cc p.c -o p; head -c 3000 p > short");
    folder.write("bomb", zstd::encode_all(&vec![0; 64 << 20][..], 1).unwrap());
    let causes = [
        ("fifo", "not a regular file"),
        ("folder", "not a regular file"),
        ("empty", "not an ELF file"),
        ("p.c", "not an ELF file"),
        ("short", "cut short"),
        ("bomb", "expands to more than"),
        ("absent", "not found"),
    ];
    for (file, cause) in causes {
        let message = load(Settings::default(), folder.path(file), None).err().unwrap().to_string();
        assert!(message.starts_with(folder.path(file).to_str().unwrap()) && message.contains(cause), "{message}");
    }
}

#[test]
fn damaged_dwarf_leaves_the_names_and_is_reported() {
    let folder = Folder::new();
    folder.run("cc -g -O1 p.c -o p");
    let (mut bytes, marker) = (folder.read("p"), folder.offset("p", "marker"));
    bytes[folder.section("p", ".debug_info").unwrap().start as usize..][..8].fill(0xfe);
    folder.write("p", bytes);
    let binary = folder.load("p");
    assert_eq!((name(&binary, marker), frames(&binary, marker)), ("private_work".into(), vec![]));
    assert!(matches!(&binary.problems()[..], [Unavailable::Unreadable { cause, .. }] if cause.contains("DWARF")));
}
