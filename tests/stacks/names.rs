//! Names come from the file that was really mapped, and travel with the recording.

use crate::folder::require_root;
use crate::support::{DWARF, OPTIMISED, SOURCES, built, built_with, has_calls};

#[test]
fn a_recording_needs_no_binaries_unless_asked_to() {
    let folder = built();
    let before = folder.sampled(&format!("{DWARF} ./w sort 200"));
    folder.run(&format!("\"$TACHY\" record -o bare.data --no-symbols {DWARF} ./w sort 200 && rm w && mkdir empty"));
    let (text, _) = folder.run("\"$TACHY\" script --symfs empty -F period,ip,sym");
    assert!(before.through("compare").count() > 20);
    assert_eq!(crate::support::Stacks::parse(&text).0, before.0);
    assert_eq!(folder.stacks("bare.data").through("compare").count(), 0);
}

#[test]
fn a_program_that_deletes_itself_is_named() {
    let folder = built();
    // It waits for the recorder by running, since a file that is gone with its process cannot be had.
    let stacks = folder.sampled(&format!("{DWARF} ./w unlink 1000"));
    assert!(!folder.path("w").exists());
    stacks.assert_share(0.95, "deleted", |frames| has_calls(frames, "spin main"));
}

#[test]
fn each_build_has_its_own_names_when_a_program_is_rebuilt_in_mid_run() {
    for ids in ["-Wl,--build-id", "-Wl,--build-id=none"] {
        let compiler = format!("{OPTIMISED} {ids}");
        let folder = built_with(&compiler);
        folder.run(&format!("{compiler} -pthread -Dspin=other {SOURCES}/workload.c -o next"));
        let stacks = folder.sampled(&format!("{DWARF} sh -c './w spin 600; mv next w; ./w spin 300'"));
        let seconds = |calls| stacks.with(|frames| has_calls(frames, calls)).seconds();
        let (first, second) = (seconds("spin main"), seconds("other main"));
        assert!(second > 0.1 && (1.4..2.8).contains(&(first / second)), "{ids}: {first} s and {second} s");
    }
}

#[test]
fn code_that_was_moved_onto_anonymous_memory_keeps_its_names() {
    let folder = built();
    let is_named = |frames: &[String]| has_calls(frames, "moved_function calls_first main");
    folder.sampled(&format!("{DWARF} ./g moved")).assert_share(0.9, "launched", is_named);
}

#[test]
#[ignore = "needs root, and unshare"]
fn programs_and_maps_in_private_namespaces_are_named() {
    require_root();
    let folder = built();
    let inside = "mount -t tmpfs none /tmp && cp w g /tmp && /tmp/w sort 400 && /tmp/g map";
    let stacks = folder.sampled(&format!("{DWARF} unshare --mount --pid --fork sh -c '{inside}'"));
    for calls in ["compare * sort main", "calls_first main", "calls_second main"] {
        assert!(stacks.with(|frames| has_calls(frames, calls)).count() > 20, "{calls}");
    }
    assert!(stacks.through("first tenant").count() > 20 && stacks.through("second tenant").count() > 20);
}
