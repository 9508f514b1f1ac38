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
            header.set_cksum();
            archive.append(&header, &[][..]).unwrap();
        }
        archive.into_inner().unwrap().finish().unwrap();
        fails(&home, "perf archive --unpack a.tar.bz2", 1, message);
        assert_eq!(attempt(&home, "ls -A").stdout, "a.tar.bz2\nbin\n");
    }
}
