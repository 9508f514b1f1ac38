//! Separate debug files and MiniDebugInfo.

use tachy_symbols::{Settings, Unavailable};

use crate::fixture::{Folder, ID, assert_marker, frames, id_path, load, name};

/// Leaves `p` stripped and linked to `p.dbg`, and returns the marker's offset.
fn split(folder: &Folder, flags: &str) -> u64 {
    folder.run(&format!("cc -g -O1 p.c -o whole {flags}; objcopy --only-keep-debug whole p.dbg"));
    folder.run("objcopy --strip-all --add-gnu-debuglink=p.dbg whole p");
    folder.offset("whole", "marker")
}

#[test]
fn found_by_build_id() {
    let folder = Folder::new();
    folder.run("cc -g -O1 p.c -o whole $ID; cc -O1 -s p.c -o p $ID");
    let marker = folder.offset("whole", "marker");
    folder.rename("p", "root/bin/p");
    let mut place = "whole".to_owned();
    for next in [format!("root/usr/lib/debug/{}.debug", id_path(&ID)), format!("root/.debug/{}/debug", id_path(&ID))] {
        folder.rename(&std::mem::replace(&mut place, next.clone()), &next);
        let binary = load(folder.symfs("root"), "/bin/p", None).unwrap();
        assert_marker(&binary, marker);
        assert!(!binary.is_stripped());
    }
}

#[test]
#[ignore = "needs objcopy"]
fn found_by_debug_link() {
    for flags in ["$ID", "-Wl,--build-id=none"] {
        for place in ["usr/bin", "usr/bin/.debug", "usr/lib/debug/usr/bin", "usr/lib/debug/bin"] {
            let folder = Folder::new();
            let marker = split(&folder, flags);
            folder.rename("p", "root/usr/bin/p");
            folder.rename("p.dbg", &format!("root/{place}/p.dbg"));
            assert_marker(&load(folder.symfs("root"), "/usr/bin/p", None).unwrap(), marker);
        }
    }
}

#[test]
#[ignore = "needs objcopy"]
fn a_debug_file_of_another_build_is_refused() {
    for (flags, other_flags) in [("$ID", "$OTHER_ID"), ("-Wl,--build-id=none", "-Wl,--build-id=none")] {
        let folder = Folder::new();
        let marker = split(&folder, flags);
        folder.run(&format!("cc -g -O0 p.c -o p.dbg {other_flags}"));
        let binary = folder.load("p");
        assert_eq!((name(&binary, marker), frames(&binary, marker)), ("?".into(), vec![]));
        let problems = binary.problems();
        let [Unavailable::BuildIdMismatch { path, .. } | Unavailable::StaleDebugFile { path }] = &problems[..] else {
            panic!("{problems:?}");
        };
        assert_eq!(*path, folder.path("p.dbg"));
    }
}

#[test]
#[ignore = "needs objcopy, eu-strip, lld and gold"]
fn a_debug_file_is_enough_without_its_program() {
    for flags in ["-pie", "-no-pie", "-fuse-ld=lld", "-fuse-ld=lld -no-pie", "-fuse-ld=gold"] {
        for command in ["objcopy --only-keep-debug whole p.dbg", "eu-strip -f p.dbg -o p whole"] {
            let folder = Folder::new();
            folder.run(&format!("cc -g -O1 p.c -o whole $ID {flags}; {command}"));
            folder.rename("p.dbg", &format!("root/usr/lib/debug/{}.debug", id_path(&ID)));
            let binary = load(folder.symfs("root"), "/bin/gone", Some(&ID)).unwrap();
            assert_marker(&binary, folder.offset("whole", "marker"));
        }
    }
}

#[test]
#[ignore = "needs objcopy"]
fn dwarf_is_found_for_a_program_that_kept_its_symbols() {
    let folder = Folder::new();
    let marker = split(&folder, "$ID");
    folder.run(
        "objcopy --strip-debug --add-gnu-debuglink=p.dbg whole p; objcopy --strip-all --keep-section='.debug*' p.dbg",
    );
    assert_marker(&load(Settings::default(), folder.path("p"), Some(&ID)).unwrap(), marker);
}

#[test]
#[ignore = "needs objcopy and xz"]
fn mini_debug_info_is_merged_with_the_exports() {
    let folder = Folder::new();
    folder.run(
        "cc -O1 -rdynamic p.c -o whole; objcopy --only-keep-debug whole debug
         objcopy -S --keep-symbol=private_work debug mini; xz mini
         objcopy -S --add-section .gnu_debugdata=mini.xz whole p",
    );
    let binary = folder.load("p");
    assert_eq!(name(&binary, folder.offset("whole", "marker")), "private_work");
    assert_eq!(name(&binary, folder.offset("whole", "main")), "main");
    assert!(!binary.is_stripped());
}
