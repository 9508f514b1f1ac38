//! perf's rules for spelling flags, and the flags of `diff` and `list`.

use super::{fails, run, with_recordings};

#[test]
fn abbreviations_and_opposites_are_read_as_perf_reads_them() {
    let linked = with_recordings();
    let output = |line: &str| run(&linked, &format!("perf {line}")).success();
    for (typed, meant, other) in [
        // perf has only --force, where tachy adds --focus and --fold-recursion.
        ("report --fo --no-children", "report --no-children", "report"),
        ("report --no-chi", "report --no-children", "report"),
        ("report --no-call", "report -g none", "report"),
        ("report parse --kallsyms kallsyms", "report --kallsyms kallsyms parse", "report --kallsyms kallsyms"),
        ("diff -t=", "diff -t =", "diff -t ,"),
        ("evlist -v --no-verbose", "evlist", "evlist -v"),
        ("evlist --no-verb -v", "evlist -v", "evlist"),
        ("evlist -i missing --no-input", "evlist", "evlist -v"),
        ("diff -c ratio perf.data.old perf.data --no-comp", "diff", "diff -c ratio"),
        ("diff -d other --no-dsos --json --no-json", "diff", "diff --json"),
    ] {
        assert_eq!(output(typed), output(meant), "{typed}");
        assert_ne!(output(typed), output(other), "{typed}");
    }
    fails(&linked, "perf diff --for", 129, "`--for` could be `--force` or `--formula`");
    fails(&linked, "perf evlist --no-verbose=1", 129, "unexpected argument");
    fails(&linked, "perf evlist -verbose", 129, "did you mean `--verbose`");
    fails(&linked, "perf report -no-children", 129, "did you mean `--no-children`");
    fails(&linked, "perf diff --no-modules", 129, "--no-modules: not supported");
    fails(&linked, "perf diff --strea", 129, "not supported");
}

#[test]
fn diff_dumps_each_file() {
    let linked = with_recordings();
    let dump = run(&linked, "perf diff -D -m").success();
    assert!(dump.starts_with("# perf.data.old\n") && dump.contains("\n# perf.data\n"), "{dump}");
    assert_eq!(dump.matches("PERF_RECORD_SAMPLE").count(), 8);
    fails(&linked, "perf diff -D -c ratio", 129, "-c is about the table");
}

#[test]
fn list_takes_a_kind_of_core() {
    let linked = with_recordings();
    for (kind, number) in [("core", 4), ("atom", 10)] {
        linked.sh(&format!(
            "mkdir -p sys/bus/event_source/devices/cpu_{kind}; cd sys/bus/event_source/devices/cpu_{kind}
             mkdir format events; echo {number} > type; echo 0 > cpus
             echo config:0-7 > format/event; echo event=1 > events/only-{kind}"
        ));
    }
    let listed = linked.sh("SYSFS_PATH=$PWD/sys perf list --cputype atom");
    assert!(listed.contains("only-atom") && !listed.contains("only-core"), "{listed}");
    fails(&linked, "SYSFS_PATH=$PWD/sys perf list --cputype big", 1, "no PMU `big` or `cpu_big`");
}

#[test]
fn list_has_the_markers_of_cached_programs() {
    let linked = with_recordings();
    fails(&linked, "perf list sdt", 0, "no file in the build-id cache has markers");
    let note = r#".pushsection .note.stapsdt, \"\", %note; .4byte 8, 2f - 1f, 3; .asciz \"stapsdt\"; \
        1: .8byte main, 0, 0; .asciz \"shop\", \"sale\", \"\"; 2: .balign 4; .popsection"#;
    std::fs::write(linked.path("a.c"), format!("__asm__(\"{note}\");\nint main(void) {{ return 0; }}\n")).unwrap();
    linked.sh("cc -Wl,--build-id=0x0101010101010101010101010101010101010101 -o one a.c
               cc -Wl,--build-id=0x0202020202020202020202020202020202020202 -o two a.c
               perf buildid-cache -a one");
    assert_eq!(linked.sh("perf list --raw-dump sdt"), "sdt_shop:sale \n");
    let both = linked.sh("perf buildid-cache -a two; perf list sdt");
    assert!(both.matches("[SDT event]").count() == 2 && both.contains("sdt_shop:sale@/"), "{both}");
}
