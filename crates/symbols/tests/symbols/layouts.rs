//! Symbol tables, segments, stubs and build ids of native programs.

use std::io::ErrorKind;

use tachy_symbols::{Binary, Loader, Settings, Unavailable, build_id_of};

use crate::fixture::{Folder, ID, OTHER_ID, assert_marker, id_path, load, name};

fn assert_layout(flags: &str) {
    let folder = Folder::new();
    folder.run(&format!("cc -g -O1 p.c -o p {flags}"));
    let binary = folder.load("p");
    let (marker, main) = (folder.offset("p", "marker"), folder.offset("p", "main"));
    assert_marker(&binary, marker);
    assert_eq!(binary.address_of(marker), Some(folder.address("p", "marker")), "{flags}");
    assert_eq!(binary.source_frames(marker)[0].file.as_deref(), folder.path("p.c").to_str());
    assert_eq!(binary.symbol_at(main + 1).unwrap().start, main);
    let counter = binary.symbol_at(folder.offset("p", "counter") + 3).unwrap();
    assert_eq!((binary.name(counter.id).as_str(), counter.size), ("counter", 4));
    assert_eq!(binary.symbol_at(u64::MAX), None);
    assert!(!binary.is_stripped());
}

fn stubs(folder: &Folder, file: &str) -> Vec<String> {
    [".plt", ".plt.sec", ".plt.got", ".iplt"].iter().flat_map(|section| folder.names_in(file, section)).collect()
}

#[test]
fn the_api_can_be_shared_between_threads() {
    fn shared<T: Send + Sync + 'static>() {}
    shared::<Loader>();
    shared::<Binary>();
    let folder = Folder::new();
    folder.run("cc -g -O1 p.c -o p");
    let (binary, marker) = (folder.load("p"), folder.offset("p", "marker"));
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| assert_marker(&binary, marker)))));
}

#[test]
fn dynamic_layouts() {
    ["-fPIE -pie", "-fno-PIE -no-pie", "-fPIC -shared", "-Wl,-z,noseparate-code"].into_iter().for_each(assert_layout);
}

#[test]
#[ignore = "needs a static libc, lld and gold"]
fn static_layouts_and_other_linkers() {
    ["-static", "-static-pie", "-fuse-ld=lld", "-fuse-ld=lld -no-pie", "-fuse-ld=lld -static", "-fuse-ld=gold"]
        .into_iter()
        .for_each(assert_layout);
}

#[test]
fn a_stripped_file_names_only_its_exports() {
    let folder = Folder::new();
    folder.run("cc -O1 -rdynamic p.c -o whole; cc -O1 -rdynamic -s p.c -o p");
    let binary = folder.load("p");
    assert!(binary.is_stripped());
    assert_eq!(name(&binary, folder.offset("whole", "main")), "main");
    assert_eq!(name(&binary, folder.offset("whole", "marker")), "?");
    assert_eq!(binary.source_frames(folder.offset("whole", "main")), []);
}

#[test]
fn aliases_nesting_and_missing_sizes() {
    let folder = Folder::new();
    folder.write(
        "a.s",
        r#".macro function name, size
           .type \name, %function
           .size \name, \size
           \name:
           .endm
           .text
           .weak weak_and_long; .globl __underscores, plain, plainest, outer, sizeless
           function weak_and_long, 16
           function local_and_long, 16
           function __underscores, 16
           function plain, 16
           function plainest, 16
           .skip 32
           function outer, 32
           .skip 8
           function nested, 8
           .skip 16
           label: .skip 16
           function sizeless, 0
           .skip 16
           .cfi_startproc
           function unexported, 16
           .skip 16
           .cfi_endproc
           .section .other, "ax"
           last: .skip 4
           .section .unnamed, "ax"
           .skip 4
        "#,
    );
    folder.run("cc -shared -nostdlib a.s -o a; cc -shared -nostdlib -s a.s -o stripped");
    let whole = ["plainest", "?", "outer", "nested", "outer", "label", "?", "sizeless", "unexported"];
    assert_eq!(folder.names_in("a", ".text"), whole);
    assert_eq!(folder.names_in("a", ".other"), ["last"]);
    assert_eq!(folder.names_in("a", ".unnamed"), ["?"]);
    assert_eq!(folder.names_in("stripped", ".text"), ["plainest", "?", "outer", "?", "sizeless", "?"]);
}

const CALLS: &str = "
    void first(void), second(void), taken(void);
    static void chosen(void) {}
    static void (*pick(void))(void) { return chosen; }
    __attribute__((visibility(\"hidden\"), ifunc(\"pick\"))) void indirect(void);
    void *calls(void) { first(); indirect(); second(); taken(); return taken; }";

/// Where the compiler's calls lead, by the displacement in each.
#[cfg(target_arch = "x86_64")]
fn assert_callees(flags: &str) {
    let folder = Folder::new();
    folder.write("c.c", CALLS);
    folder.run(&format!("cc -O1 -fPIC -shared -nostdlib c.c -o c {flags}"));
    let (binary, code) = (folder.load("c"), folder.read("c"));
    let calls = binary.symbol_at(folder.offset("c", "calls")).unwrap();
    let callees: Vec<_> = (calls.start..calls.start + calls.size)
        .filter(|&at| code[at as usize] == 0xe8)
        .map(|at| {
            (at + 5).wrapping_add_signed(i32::from_le_bytes(*code[at as usize + 1..].first_chunk().unwrap()).into())
        })
        .filter(|&to| binary.symbol_at(to).is_some_and(|symbol| symbol.start == to))
        .map(|to| name(&binary, to))
        .filter(|name| !name.contains("get_pc_thunk"))
        .collect();
    assert_eq!(callees, ["first@plt", "indirect@plt", "second@plt", "taken@plt"], "{flags}");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn x86_calls_lead_to_named_stubs() {
    ["-fcf-protection=none", "-Wl,-z,now", "-fcf-protection -Wl,-z,ibtplt"].into_iter().for_each(assert_callees);
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs lld, gold and a compiler that takes -m32"]
fn x86_stubs_of_other_linkers_and_of_i386() {
    [
        "-fuse-ld=lld",
        "-fuse-ld=lld -fcf-protection",
        "-fuse-ld=gold",
        "-m32",
        "-m32 -fcf-protection",
        "-m32 -fuse-ld=lld",
    ]
    .into_iter()
    .for_each(assert_callees);
}

#[test]
fn the_header_and_nameless_stubs_are_named_as_perf_does() {
    let folder = Folder::new();
    folder.write("c.c", CALLS);
    folder.run("cc -O1 -fPIC -shared -nostdlib -s c.c -o c");
    let names = stubs(&folder, "c");
    assert_eq!(names[0], ".plt");
    assert!(names.contains(&"first@plt".into()), "{names:?}");
    let nameless = names.iter().find_map(|name| name.strip_prefix("offset_0x")?.strip_suffix("@plt")).unwrap();
    let offset = u64::from_str_radix(nameless, 16).unwrap();
    assert_eq!(folder.load("c").symbol_at(offset).unwrap().start, offset);
}

#[test]
#[ignore = "needs a static glibc"]
fn a_static_program_has_stubs_for_indirect_functions() {
    let folder = Folder::new();
    folder.run("cc -static p.c -o p");
    assert!(stubs(&folder, "p").contains(&"strlen@plt".into()));
}

#[test]
fn another_build_is_refused_by_name() {
    let folder = Folder::new();
    folder.run("cc p.c -o p $OTHER_ID; cc p.c -o bare -Wl,--build-id=none");
    for (file, found) in [("p", Some(OTHER_ID.to_vec())), ("bare", None)] {
        let error = load(Settings::default(), folder.path(file), Some(&ID)).err().unwrap();
        assert!(error.to_string().starts_with(folder.path(file).to_str().unwrap()));
        assert_eq!(error, Unavailable::BuildIdMismatch { path: folder.path(file), recorded: ID.into(), found });
    }
}

#[test]
fn the_cache_stands_in_for_a_rebuilt_file() {
    let folder = Folder::new();
    folder.run("cc -O1 p.c -o old $ID; cc -O0 p.c -o p $OTHER_ID");
    let marker = folder.offset("old", "marker");
    folder.rename("old", &format!("cache/{}/elf", id_path(&ID)));
    let settings = Settings { build_id_cache: Some(folder.path("cache")), ..Settings::default() };
    let binary = load(settings, folder.path("p"), Some(&ID)).unwrap();
    assert_eq!(name(&binary, marker), "private_work");
    assert!(matches!(&binary.problems()[..], [Unavailable::BuildIdMismatch { path, .. }] if *path == folder.path("p")));
}

#[test]
fn recorded_ids_may_be_padded_or_cut() {
    let folder = Folder::new();
    for size in [8, 12, 16, 32] {
        folder.run(&format!("cc p.c -o p -Wl,--build-id=0x{}", "5a".repeat(size)));
        let mut recorded = build_id_of(&folder.path("p")).unwrap().unwrap();
        assert_eq!(recorded, vec![0x5a; size]);
        recorded.resize(20, 0);
        assert!(load(Settings::default(), folder.path("p"), Some(&recorded)).is_ok());
        recorded[19] ^= 1;
        assert!(load(Settings::default(), folder.path("p"), Some(&recorded)).is_err());
    }
    assert_eq!(build_id_of(&folder.path("p.c")).unwrap_err().kind(), ErrorKind::InvalidData);
}

#[test]
fn a_deleted_file_is_known_only_by_its_build_id() {
    let folder = Folder::new();
    folder.run("cc p.c -o p $ID");
    assert!(load(Settings::default(), folder.path("p (deleted)"), Some(&ID)).is_ok());
    assert!(load(Settings::default(), folder.path("p (deleted)"), None).is_err());
}

#[test]
fn symfs_replaces_the_root() {
    let folder = Folder::new();
    folder.run("cc -g -O1 p.c -o p; mkdir -p tree/opt flat empty; cp p tree/opt; cp p flat");
    for root in ["tree", "flat"] {
        assert_marker(&load(folder.symfs(root), "/opt/p", None).unwrap(), folder.offset("p", "marker"));
    }
    assert!(matches!(load(folder.symfs("empty"), folder.path("p"), None), Err(Unavailable::NotFound { .. })));
}
