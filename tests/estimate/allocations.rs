//! Naming heap objects by the stacks that allocated them.

use std::collections::BTreeSet;

use tachy_format::{Chunk, Record, RecordKind, Recording, Sample};

use crate::folder::{Folder, fails, require_root, succeeded};
use crate::support::{Run, built};

const PROBES: &str = "$(awk '$3 == \"tracefs\" { print $2; exit }' /proc/self/mounts)/uprobe_events";

/// The size and path of each mapping that samples at an address were in, when they were taken.
fn mappings_at(folder: &Folder, run: &Run, name: &str) -> BTreeSet<(u64, String)> {
    let (address, mut current, mut seen) = (run.address(name), None, BTreeSet::new());
    let mut recording = Recording::open(&folder.path("perf.data")).unwrap();
    let chunks = Vec::from_iter(std::iter::from_fn(|| recording.next_chunk().unwrap()));
    for raw in chunks.iter().flat_map(Chunk::records) {
        match Record::parse(raw) {
            Ok(Record::Mmap(mmap)) if (mmap.start..mmap.start + mmap.length).contains(&address) => {
                current = Some((mmap.length, String::from_utf8_lossy(mmap.path).into_owned()));
            }
            _ if raw.kind() == RecordKind::SAMPLE
                && Sample::parse(raw, run.recorded.attr()).unwrap().addr == address =>
            {
                seen.extend(current.clone())
            }
            _ => {}
        }
    }
    seen
}

#[test]
#[ignore = "needs root, for uprobes"]
fn objects_are_mapped_under_their_callers_names() {
    require_root();
    let folder = built("estimate/heap.c", "");
    let run = Run::of(&folder, "$TACHY mem record --software --allocations ./program");
    let expected = [
        ("malloc", 100, "[heap] by_malloc (heap.c:12) < main"),
        ("calloc", 300, "[heap] by_calloc (heap.c:13) < main"),
        ("realloc", 1 << 20, "[heap] by_realloc (heap.c:14) < main"),
        ("inherited", 700, "[heap] by_memalign (heap.c:15) < main"),
        ("thread", 100, "[heap] by_thread (heap.c:16) < in_thread"),
        ("freed", 100, "[heap]"),
    ];
    for (name, size, path) in expected {
        assert_eq!(mappings_at(&folder, &run, name), [(size, path.into())].into(), "{name}: {}", run.messages);
    }
    assert_eq!(run.recorded.names(), ["mem-estimate"]);
}

#[test]
#[ignore = "needs root, for uprobes, and a C++ compiler"]
fn the_standard_libraries_are_left_out_of_names() {
    require_root();
    let cases = [
        ("sharing.cpp", "vector", "[heap] main (sharing.cpp:"),
        ("sharing.rs", "vec", "[heap] sharing::main (sharing.rs:"),
    ];
    for (source, mode, start) in cases {
        let folder = built(&format!("workloads/memory/{source}"), "");
        let run = Run::of(&folder, &format!("$TACHY c2c record --software --allocations ./program {mode} 0.2"));
        // The allocator itself writes there when the object is freed.
        let mappings = Vec::from_iter(mappings_at(&folder, &run, "slots[1]").into_iter().filter(|it| it.1 != "[heap]"));
        assert!(
            matches!(&mappings[..], [(16, path)] if path.starts_with(start) && path.ends_with(')')),
            "{mappings:?}"
        );
    }
}

#[test]
#[ignore = "needs root, for uprobes"]
fn probes_are_removed_even_after_a_recorder_is_killed() {
    require_root();
    let record = "$TACHY mem record --software --allocations";
    let own_group = |file| format!("grep -q tachy_heap_$(cat {file})_ {PROBES}");
    let script = format!(
        "{record} sh -c 'echo $PPID >killed; {} && kill -9 $PPID'; test $? = 137 || exit 1
         {record} sh -c 'echo $PPID >ended' && ! {}",
        own_group("killed").replace('\'', "'\\''"),
        own_group("ended"),
    );
    let folder = Folder::new();
    succeeded(&mut folder.shell(&script));
    succeeded(&mut folder.shell(&format!("! {}", own_group("killed"))));
}

#[test]
fn a_normal_user_is_told_to_be_root() {
    let folder = Folder::new();
    folder.copy_in(crate::folder::TACHY.as_ref(), "tachy");
    let as_user = "chmod 777 .; [ $(id -u) = 0 ] && set -- setpriv --reuid=65534 --regid=65534 --clear-groups";
    let script = format!("{as_user}; exec \"$@\" ./tachy mem record --software --allocations -o data true");
    fails(&mut folder.shell(&script), 1, "only root may set; run as root");
}
