//! The build-id cache, and archives of it.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use object::{Object, ObjectSegment, ObjectSymbol};

use super::frozen::samples::without_names;
use super::frozen::stores::{Entry, archive, archive_with, builds, cached_program, probes};
use super::{compile, lines, run};
use crate::recording::Saved;

/// A program with the frozen build id, and a recording of it that has no names of its own.
fn program_and_recording() -> (Vec<u8>, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    let build_id = format!("-Wl,--build-id=0x{}", "a1".repeat(20));
    compile(folder.path(), "int kept(int n) { return n * n; }\nint main(void) { return kept(0); }\n", &[&build_id]);
    let program = std::fs::read(folder.path().join("program")).unwrap();
    let file = object::read::elf::ElfFile64::<object::Endianness>::parse(&program[..]).unwrap();
    let address = file.symbol_by_name("kept").unwrap().address() + 4;
    let segment = file.segments().find(|it| (it.address()..it.address() + it.size()).contains(&address)).unwrap();
    let recording = without_names(address - segment.address() + segment.file_range().0).file();
    (program, recording)
}

fn fill(root: &Path, entries: &[(String, Entry)]) {
    for (path, entry) in entries {
        let path = root.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        match entry {
            Entry::File(contents) => std::fs::write(path, contents).unwrap(),
            Entry::Link(target) => std::os::unix::fs::symlink(target, path).unwrap(),
        }
    }
}

fn entries_of(archive: &[u8]) -> BTreeMap<String, Entry> {
    let mut entries = BTreeMap::new();
    for entry in tar::Archive::new(bzip2::read::BzDecoder::new(archive)).entries().unwrap() {
        let (mut entry, mut contents) = (entry.unwrap(), Vec::new());
        entry.read_to_end(&mut contents).unwrap();
        let link = entry.link_name().unwrap().map(|target| Entry::Link(target.display().to_string()));
        if !entry.header().entry_type().is_dir() {
            entries.insert(entry.path().unwrap().display().to_string(), link.unwrap_or(Entry::File(contents)));
        }
    }
    entries
}

#[track_caller]
fn assert_named(saved: &Saved) {
    assert_eq!(lines(&run(saved, "export --format folded").success()), ["app;kept;schedule 1000000"]);
}

#[test]
fn the_cache_has_names_and_probes() {
    let (program, recording) = program_and_recording();
    let saved = Saved::from_bytes(&recording);
    fill(&saved.folder.path().join(".debug"), &[builds(&program), vec![probes()]].concat());
    assert_named(&saved);
    let listed = run(&saved, "probe --cache -l").success();
    assert!(listed.contains("/gone/app") && listed.contains("probe_app:entered=kept"), "{listed}");
}

#[test]
fn both_kinds_of_archive_are_unpacked() {
    let (program, recording) = program_and_recording();
    let (builds, homes) = (builds(&program), [Saved::from_bytes(&recording), Saved::new()]);
    for (home, archive) in homes.iter().zip([archive(&builds), archive_with(&recording, &builds)]) {
        std::fs::write(home.folder.path().join("perf.data.tar.bz2"), archive).unwrap();
        run(home, "archive --unpack").success();
        assert_named(home);
    }
}

#[test]
fn the_cache_is_still_written_so() {
    let ((program, _), home) = (program_and_recording(), Saved::new());
    let path = home.folder.path().canonicalize().unwrap().join("app");
    std::fs::write(&path, &program).unwrap();
    run(&home, "buildid-cache -a app").success();
    for (name, frozen) in cached_program(path.to_str().unwrap(), &program) {
        let path = home.folder.path().join(".debug").join(&name);
        let link = std::fs::read_link(&path).map(|target| Entry::Link(target.display().to_string()));
        assert!(link.or_else(|_| std::fs::read(&path).map(Entry::File)).is_ok_and(|now| now == frozen), "{name}");
    }
}

#[test]
fn archives_are_still_written_so() {
    let (program, recording) = program_and_recording();
    let (saved, builds) = (Saved::from_bytes(&recording), builds(&program));
    let (folder, frozen) = (saved.folder.path(), BTreeMap::from_iter(builds.clone()));
    fill(&folder.join(".debug"), &builds);
    let written = |command, start| {
        run(&saved, command).success();
        let mut names = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let name = names.find(|name| name.starts_with(start) && name.ends_with(".tar.bz2")).unwrap();
        entries_of(&std::fs::read(folder.join(name)).unwrap())
    };
    let (plain, all) = (written("archive", "perf.data."), written("archive --all", "perf.all-"));
    assert!(plain == frozen, "{:#?}", plain.keys());
    assert!(all.len() == 2 && all["perf.data"] == Entry::File(recording), "{:#?}", all.keys());
    assert!(matches!(&all["perf.symbols.tar.bz2"], Entry::File(inner) if entries_of(inner) == frozen));
}
