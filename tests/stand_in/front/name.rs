//! What changes under the name `perf`, and the flags and commands around the real ones.

use super::{fails, run, with_recordings};
use crate::support::link::Linked;
use crate::support::recording::{Outcome, tachy};

#[test]
fn the_version_is_perfs_only_under_its_name() {
    let linked = Linked::tachy();
    linked.sh("cd bin; for name in perf_6.12 perf-6.12.0 perfect perf-version; do ln -s perf $name; done");
    for line in ["perf --version", "perf -v", "perf version", "perf_6.12 --version", "perf-6.12.0 --no-pager version"] {
        assert_eq!(linked.sh(line), "perf version 6.12.0\n", "{line}");
    }
    let own = Outcome::of(tachy().arg("--version")).success();
    assert_eq!(own, concat!("tachy ", env!("CARGO_PKG_VERSION"), "\n"));
    assert_eq!([linked.sh("perfect --version"), linked.sh("perf-version")], [own.clone(), own]);
}

#[test]
fn features_are_in_perfs_layout() {
    let linked = Linked::tachy();
    let list = linked.sh("perf version --build-options");
    assert_eq!(list, linked.sh("perf -vv"));
    assert!(list.contains("\n                  zstd: [ on  ]  # HAVE_ZSTD_SUPPORT\n"), "{list}");
    assert!(list.contains("\n             libpython: [ OFF ]  # HAVE_LIBPYTHON_SUPPORT\n"), "{list}");
    assert!(list.contains(" bpf: [ OFF ]") && list.contains(" off-cpu: [ on  ]") && !list.contains("SKEL"), "{list}");

    assert_eq!(linked.sh("perf check feature ZSTD,have_libtraceevent").lines().count(), 2);
    let quiet = run(&linked, "perf check feature -q zstd,libpython");
    assert_eq!((quiet.code, quiet.stdout + &quiet.stderr), (Some(1), String::new()));
    fails(&linked, "perf check feature zstdd", 1, "did you mean `zstd`");
    fails(&linked, "perf check feature", 129, "`perf check feature zstd,dwarf`");
}

#[test]
fn help_and_hints_use_the_name_that_was_typed() {
    let linked = Linked::tachy();
    let help = linked.sh("perf --help");
    assert!(help.contains("perf.data") && help.contains("Usage: perf COMMAND") && !help.contains("`tachy "), "{help}");
    fails(&linked, "perf report", 1, "tachy: perf.data does not exist; make it with `perf record`");
    fails(&linked, "perf recrod", 129, "`recrod` is not a perf command (did you mean `record`?)");
    assert_eq!(linked.sh("perf help stat report"), linked.sh("perf stat report -h"));
    assert_eq!(linked.sh("perf --help report"), linked.sh("perf report --help"));
    assert_eq!(linked.sh("perf help stat touch"), linked.sh("perf stat --help"));
    let all = linked.sh("perf help -a");
    assert!(all.contains("timechart") && all.contains("--no-pager"), "{all}");
}

#[test]
fn help_after_h_is_about_those_flags() {
    let linked = Linked::tachy();
    let flags = |line| {
        let help = linked.sh(line);
        let firsts =
            help.lines().filter_map(|line| line.split_whitespace().next().filter(|word| word.starts_with('-')));
        firsts.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(flags("perf evlist -h -g --trace input"), "-g, --trace-fields -i,");
    assert_eq!(flags("perf evlist -h ATTRIBUTE"), "-v,");
    assert!(linked.sh("perf diff -h --stream").contains("Not supported: "));
    assert!(!linked.sh("perf diff -h").contains("--stream") && linked.sh("perf diff --help-all").contains("--stream"));
}

#[test]
fn a_shell_can_complete_commands_flags_and_events() {
    let linked = Linked::tachy();
    for (line, word) in [
        ("perf --list-cmds", "report"),
        ("perf help --list-cmds", "report"),
        ("perf --list-opts", "--no-pager"),
        ("perf stat --list-cmds", "record"),
        ("perf mem --list-cmds", "report"),
        ("perf report --list-opts", "--no-children"),
        ("perf stat report --list-opts", "--per-core"),
        ("perf list --raw-dump sw tracepoint sdt", "page-faults"),
    ] {
        let words = linked.sh(line);
        assert!(words.lines().count() == 1 && words.split(' ').any(|own| own == word), "{line}: {words}");
    }
}

#[test]
fn flags_before_the_command_reach_it() {
    let linked = with_recordings();
    let shown = linked.sh("perf --buildid-dir cache stat -n -o /dev/null printenv PERF_BUILDID_DIR");
    assert_eq!(shown, "cache\n");

    linked.sh("mkdir -p fs/tracing/events/made/up; echo 7 > fs/tracing/events/made/up/id");
    assert!(linked.sh("perf --debugfs-dir fs list 'made:*'").contains("made:up"));

    let [plain, logged] = ["", "--debug-file log"].map(|flag| run(&linked, &format!("perf {flag} report")));
    assert!(plain.stderr.contains("Warning") && logged.stderr.is_empty(), "{plain:?} {logged:?}");
    assert_eq!(linked.sh("cat log"), plain.stderr);
    fails(&linked, "perf --debug-file log report -i missing", 1, "missing does not exist");

    assert_eq!(linked.sh("perf --debug verbose=2 report"), linked.sh("perf report -v"));
    fails(&linked, "perf --debug kmaps report", 129, "`kmaps` is not supported");
    fails(&linked, "perf --no-pagr report", 129, "did you mean `--no-pager`");
    fails(&linked, "perf --buildid-dir", 129, "missing argument");
}
