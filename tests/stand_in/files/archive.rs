//! `archive`.

use std::fs::{self, File};

use bzip2::write::BzEncoder;
use tar::{EntryType, Header};

use super::{attempt, fails, with_program};
use crate::support::link::Linked;
use crate::support::recording::Builder;

/// A recording of `app` alone, whose debug file is apart from it.
fn recorded() -> Linked {
    let (home, mut builder) = (with_program(), Builder::new());
    let address = u64::from_str_radix(&home.sh("nm app | grep busy_leaf")[..16], 16).unwrap();
    builder.mapping(1, home.path("app").to_str().unwrap(), 0x10000..0x14000, 0).sample(1, 1, &[0x10000 + address]);
    home.sh("objcopy --only-keep-debug app app.dbg; objcopy --strip-all --add-gnu-debuglink=app.dbg app");
    fs::write(home.path("bare.data"), builder.file().bytes()).unwrap();
    home.sh("perf inject -b -i bare.data -o perf.data; rm -r .debug");
    home
}

#[test]
fn another_home_gets_names_and_lines_with_the_files_gone() {
    let (home, other, third) = (recorded(), Linked::tachy(), Linked::tachy());
    let [there, elsewhere] = [&other, &third].map(|it| it.path("").display().to_string());
    home.sh(&format!(
        "perf archive; cp perf.data perf.data.tar.bz2 {there}; perf archive --all; cp perf.all-*-*.tar.bz2 {elsewhere}"
    ));
    fails(&home, "perf archive bare.data", 1, "inject -b` adds");
    fails(&home, "rm app app.dbg; perf archive", 1, "app: not found");
    for home in [&other, &third] {
        let text = home.sh("perf archive --unpack; perf script -i perf.data -F ip,sym,srcline");
        assert!(text.contains("busy_leaf") && text.contains("app.c:2"), "{text}");
    }
    fails(&third, "echo mine >perf.data; perf archive --unpack", 1, "nothing was unpacked");
    assert_eq!(third.sh("cat perf.data"), "mine\n");
    third.sh(&format!(
        "echo y | perf archive --unpack; cmp perf.data {there}/perf.data; test ! -e perf.symbols.tar.bz2"
    ));
    fails(&other, "cp perf.data.tar.bz2 perf2.tar.bz2; perf archive --unpack", 1, "several archives");
    fails(
        &other,
        "rm -r .debug; head -c -4 perf.data.tar.bz2 >cut; perf archive --unpack cut",
        1,
        "not a whole .tar.bz2",
    );
    assert!(!other.path(".debug").exists());
}

#[test]
fn an_archive_that_reaches_outside_is_refused_whole() {
    let home = Linked::tachy();
    let outside = home.path("escaped").display().to_string();
    let cases = [
        (EntryType::Regular, "../escaped", "", "leads outside"),
        (EntryType::Regular, &outside, "", "leads outside"),
        (EntryType::Link, "a/abcd/elf", "../bin/perf", "leads outside"),
        (EntryType::Symlink, "a", "..", "is not one to a build"),
        (EntryType::Symlink, ".build-id/ab", "../../a/abcd", "is not one to a build"),
        (EntryType::Symlink, ".build-id/ab/ef", "../../../abef", "is not one to a build"),
        (EntryType::Link, "a", ".build-id/ab/cd", "is to no earlier file"),
        (EntryType::Regular, ".profile", "", "no part of a build"),
        (EntryType::Regular, ".build-id/ab/abcd", "", "no part of a build"),
        (EntryType::Fifo, "a/abcd/elf", "", "no file, folder or link"),
    ];
    for (kind, path, target, message) in cases {
        let mut archive =
            tar::Builder::new(BzEncoder::new(File::create(home.path("a.tar.bz2")).unwrap(), Default::default()));
        for (kind, path, target) in [(EntryType::Symlink, ".build-id/ab/cd", "../../a/abcd"), (kind, path, target)] {
            let mut header = Header::new_old();
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
            header.set_entry_type(kind);
            header.set_size(0);
            header.set_mode(0o644);
            header.set_cksum();
            archive.append(&header, &[][..]).unwrap();
        }
        archive.into_inner().unwrap().finish().unwrap();
        fails(&home, "perf archive --unpack a.tar.bz2", 1, message);
        assert_eq!(attempt(&home, "ls -A").stdout, "a.tar.bz2\nbin\n");
    }
}

/// An archive of these files, with every bit of the mode.
fn packed(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(BzEncoder::new(Vec::new(), Default::default()));
    for (path, contents) in files {
        let mut header = Header::new_gnu();
        header.set_size(contents.len() as u64);
        header.set_mode(0o7777);
        archive.append_data(&mut header, path, *contents).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

#[test]
fn only_a_recording_is_unpacked_into_the_current_folder_and_it_is_private() {
    let home = recorded();
    home.sh("perf archive; mkdir empty");
    let [recording, symbols] = ["perf.data", "perf.data.tar.bz2"].map(|name| fs::read(home.path(name)).unwrap());
    let save = |file| fs::write(home.path("all"), packed(&[file, ("perf.symbols.tar.bz2", &symbols)])).unwrap();
    let unpack = "cd empty; perf archive --unpack ../all";
    for file in [("Makefile", &b"all:"[..]), (".profile", &recording), (".git/hooks/data.1", b"")] {
        save(file);
        fails(&home, unpack, 1, "is no part of a recording");
        assert_eq!(home.sh("ls -A empty"), "");
    }
    save(("runs/first", &recording));
    assert_eq!(home.sh(&format!("{unpack}; cmp runs/first ../perf.data; stat -c %a runs/first")), "600\n");
}

#[test]
fn an_archive_that_claims_a_huge_file_is_refused_before_that_is_read() {
    let (home, mut header) = (Linked::tachy(), Header::new_gnu());
    header.set_size(1 << 40);
    let mut archive = tar::Builder::new(BzEncoder::new(Vec::new(), Default::default()));
    archive.append_data(&mut header, "a/abcd/elf", &[][..]).unwrap();
    fs::write(home.path("huge"), archive.into_inner().unwrap().finish().unwrap()).unwrap();
    fails(&home, "perf archive --unpack huge", 1, "over 1,000 times its size");
}

#[test]
fn a_recording_in_a_folder_is_packed_without_what_lies_beside_it() {
    let (home, mut builder) = (recorded(), Builder::new());
    builder.mapping(1, home.path("app").to_str().unwrap(), 0x10000..0x14000, 0).sample(1, 1, &[0x11000]);
    let original = tachy_format::Recording::open(&home.path("perf.data")).unwrap();
    builder.header.features.build_ids.clone_from(&original.header().features.build_ids);
    fs::rename(&builder.directory(None).path, home.path("parts")).unwrap();
    home.sh("ln -s ../app.c parts/notes; perf archive --all parts; mv parts original");
    assert_eq!(home.sh("perf archive --unpack; cmp parts/data.0 original/data.0; ls parts"), "data\ndata.0\n");
    fails(&home, "ln -s ../app.c parts/data.1; perf archive --all parts", 1, "data.1: not a regular file");
}
